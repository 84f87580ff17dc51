//! The port through which a transport reaches its server.

use crate::{
    base::{
        task::Task,
        value::{Record, Value, json},
    },
    model::Items,
};

pub struct Outgoing<'a> {
    pub url: &'a str,
    /// Strings, by lower-case name.
    pub headers: &'a Record,
    /// A request of OpenAI's chat API. The only references in it are strings.
    pub body: &'a Value,
    /// The caller's own.
    pub signal: Option<Value>,
}

pub enum Response {
    Http(Box<dyn HttpResponse>),
    /// From a client that has parsed them: chunks, or one whole completion.
    Chunks(Box<dyn Items>),
}

pub trait Connection {
    /// Dropping the future or the response cancels the request.
    fn open<'a>(&'a self, request: Outgoing<'a>) -> Task<'a, Response>;

    /// A chunk as the app is given it. A host's own parser can keep half an emoji for the next chunk
    /// to complete.
    fn parse_chunk(&self, text: &str) -> Value {
        json::parse(text).unwrap_or_default()
    }
}

pub trait HttpResponse {
    fn status(&self) -> u16;

    /// Across origins, `None` unless the server exposes it.
    fn header(&self, name: &str) -> Option<String>;

    /// The next bytes, or `None` at the end.
    fn read(&mut self) -> Task<'_, Option<Vec<u8>>>;

    /// The reply is whole, so there is nothing to abort.
    fn complete(&mut self) {}
}
