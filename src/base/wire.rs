//! Values as bytes, for another thread or wasm instance, and for the store's own files.

use std::{cell::RefCell, rc::Rc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{
    Buffer, Bytes,
    error::{Kind, Result},
};

/// An encoded value, and the [`Bytes`] in it, which travel beside it so that they need not enter wasm.
#[derive(Default)]
pub struct Packet {
    pub message: Vec<u8>,
    pub buffers: Vec<Rc<dyn Buffer>>,
}

thread_local! {
    /// The buffers of the packet that is being encoded or decoded. serde has no way to pass them down.
    static BUFFERS: RefCell<Vec<Rc<dyn Buffer>>> = RefCell::default();
}

/// Encodes a value that has no [`Bytes`] in it.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    // Writing to memory cannot fail.
    postcard::to_allocvec(value).unwrap_or_default()
}

/// The value at the start of `bytes`, and what follows it.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).ok()
}

impl Packet {
    pub fn of(value: &impl Serialize) -> Self {
        let message = encode(value);
        Self {
            message,
            buffers: BUFFERS.take(),
        }
    }

    pub fn open<T: de::DeserializeOwned>(self) -> Result<T> {
        BUFFERS.set(self.buffers);
        let value = decode(&self.message).map(|(value, _)| value);
        BUFFERS.take();
        value.ok_or_else(|| {
            Kind::Plain.error("a message from another part of chatkeep cannot be read")
        })
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let place = BUFFERS.with_borrow_mut(|buffers| {
            buffers.push(self.0.clone());
            buffers.len() - 1
        });
        place.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let place = usize::deserialize(deserializer)?;
        let buffer = BUFFERS.with_borrow(|buffers| buffers.get(place).cloned());
        buffer
            .map(Self)
            .ok_or_else(|| de::Error::custom("a buffer is missing"))
    }
}
