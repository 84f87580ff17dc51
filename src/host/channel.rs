//! Calls to a store in another thread or wasm instance. A packet travels as an array of `Uint8Array`s: its
//! message, and then its buffers.

use std::rc::Rc;

use js_sys::{Array, Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::{buffer::array_of, lent_locks::LentLocks, locks::check_locks, value::opaque};
use crate::{
    base::{Buffer, error::Error, task::Task, wire::Packet},
    store::{Channel, RemoteStore, Store},
};

/// Holds a function that takes a method's number and a packet, and resolves a packet.
pub struct JsChannel(pub Function);

pub fn packet_to_js(packet: Packet) -> Array {
    let buffers = packet
        .buffers
        .iter()
        .map(|buffer| array_of(buffer.as_ref()));
    [Uint8Array::from(packet.message.as_slice())]
        .into_iter()
        .chain(buffers)
        .collect()
}

pub fn packet_from_js(parts: &Array) -> Packet {
    let mut parts = parts.iter().map(Uint8Array::unchecked_from_js);
    Packet {
        message: parts
            .next()
            .map(|message| message.to_vec())
            .unwrap_or_default(),
        buffers: parts
            .map(|buffer| Rc::new(buffer) as Rc<dyn Buffer>)
            .collect(),
    }
}

impl Channel for JsChannel {
    fn call(&self, method: u8, request: Packet) -> Task<'static, Packet> {
        let ask = |()| {
            self.0
                .call2(&JsValue::UNDEFINED, &method.into(), &packet_to_js(request))
                .map_err(Error::from)
        };
        let asked = check_locks()
            .and_then(ask)
            .map(|answer| JsFuture::from(answer.unchecked_into::<Promise>()));
        Box::pin(async { Ok(packet_from_js(asked?.await?.unchecked_ref())) })
    }
}

/// A store as the wasm that is loaded on demand gets it: as a function for each of [`JsChannel`] and [`LentLocks`].
pub fn lent_store(call: Function, locks: Function) -> Rc<dyn Store> {
    Rc::new(RemoteStore {
        channel: Rc::new(JsChannel(call)),
        locks: Rc::new(LentLocks(opaque(locks.into()))),
    })
}
