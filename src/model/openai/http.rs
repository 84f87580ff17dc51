//! The port through which the transport reaches the network.

use crate::base::{
    task::Task,
    value::{Record, Value, json},
};

pub struct HttpRequest<'a> {
    pub url: &'a str,
    /// Strings, by lower-case name.
    pub headers: &'a Record,
    pub body: &'a str,
}

pub trait Http {
    /// Dropping the future or the response cancels the request.
    fn post<'a>(&'a self, request: HttpRequest<'a>) -> Task<'a, Box<dyn HttpResponse>>;

    /// Milliseconds since the epoch.
    fn parse_date(&self, text: &str) -> Option<f64>;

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
}
