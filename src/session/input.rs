//! The arguments of `send`, `stream` and `open`.

use crate::{
    base::{Fields, error::Result, ports::Signal, value::Value},
    model::{plain, reply::Handlers, request::RequestOptions},
    session::message::{Input, agreed_persist},
};

pub struct TurnInput {
    pub input: Input,
    pub persist: bool,
    pub request: RequestOptions,
    pub signal: Signal,
}

impl TurnInput {
    pub fn for_send(value: Value) -> Result<Self> {
        let mut fields = Fields::of("input", value)?;
        let input = Input::read(&mut fields, "message", "messages")?;
        let mut response = Fields::optional("response", fields.take("response"))?;
        let response_persist = response.boolean("persist")?;
        response.finish()?;
        let persist = agreed_persist(input.persist.unwrap_or(true), response_persist)?;
        Self::finish(input, persist, fields)
    }

    pub fn for_open(value: Value) -> Result<Self> {
        let mut fields = Fields::of("input", value)?;
        let mut message = Fields::of("message", fields.take("message"))?;
        let bootstrap = message.required_text("content")?;
        if message.string("role")?.is_some_and(|role| &*role != "user") {
            return Err(message.must_be("role", "\"user\""));
        }
        if message.boolean("persist")? == Some(true) {
            return Err(message.must_be("persist", "false, as an opening's prompt is never kept"));
        }
        message.finish()?;
        let input = Input {
            outgoing: vec![plain("user", bootstrap.clone())],
            question: Some(bootstrap),
            ..Input::default()
        };
        Self::finish(input, false, fields)
    }

    fn finish(input: Input, persist: bool, mut fields: Fields) -> Result<Self> {
        let request = RequestOptions::read(fields.take("request"))?;
        let signal = Signal::read(fields.take("signal"))?;
        fields.finish()?;
        Ok(Self {
            input,
            persist,
            request,
            signal,
        })
    }
}

pub fn read_handlers(value: Value) -> Result<Handlers> {
    let mut fields = Fields::optional("handlers", value)?;
    let handlers = Handlers::read(&mut fields)?;
    fields.finish().map(|()| handlers)
}
