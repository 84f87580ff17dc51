//! A service's messages as the objects of its snapshots and results.

use std::rc::Rc;

use js_sys::{Array, Date, Promise, Reflect};
use wasm_bindgen::prelude::*;

use crate::{
    base::{
        crc32,
        task::Task,
        value::{Record, Value},
    },
    chat::Message,
    host::{
        bindings::{js, promise, snapshot::MessageArray},
        value::opaque,
    },
    service::{open_chat::Chat, output::Sent},
};

/// A message, and its versions if it has alternatives.
type Versioned = (Rc<Message>, Option<Vec<Rc<str>>>);

fn versioned(chat: &Chat, message: Rc<Message>) -> Versioned {
    let versions = chat.versions(&message.id);
    (message, versions.filter(|versions| versions.len() > 1))
}

/// Without their dates the messages are JSON, which crosses over in one piece.
fn with_dates(messages: &[Versioned]) -> JsValue {
    let records = messages.iter().map(|(message, versions)| {
        message
            .to_record(Value::Null)
            .with_some("versions", versions.clone())
            .with_some("steers", message.steers().then_some(true))
    });
    let (objects, key) = (js(records.collect::<Vec<_>>()), "createdAt".into());
    for (object, (message, _)) in objects.unchecked_ref::<Array>().iter().zip(messages) {
        drop(Reflect::set(
            &object,
            &key,
            &Date::new(&message.created_at.into()),
        ));
    }
    objects
}

pub fn update(list: &mut MessageArray, chat: &Chat, (unchanged, rest): (usize, Vec<Rc<Message>>)) {
    fn identify((message, versions): &Versioned) -> (&Rc<str>, u32) {
        (
            &message.id,
            versions
                .as_ref()
                .map_or(0, |ids| crc32(ids.concat().as_bytes())),
        )
    }
    let rest = rest.into_iter().map(|message| versioned(chat, message));
    list.update((unchanged, rest.collect()), identify, with_dates);
}

pub fn sent(chat: Rc<Chat>, sent: Task<'static, Sent>) -> Promise {
    promise(async move {
        let Sent {
            message,
            output,
            is_stopped,
        } = sent.await?;
        let message = message.map(|message| versioned(&chat, message));
        let message =
            message.map(|message| opaque(with_dates(&[message]).unchecked_ref::<Array>().get(0)));
        Ok(Record::new()
            .with("message", message)
            .with_some("output", output)
            .with_some("stopped", is_stopped.then_some(true)))
    })
}
