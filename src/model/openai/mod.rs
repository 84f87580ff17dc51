//! The adapter for OpenAI's chat API, over `fetch` or through a client that takes such requests.

mod attempt;
mod chunks;
mod connection;
mod reasoning;
mod stencil;

use std::rc::Rc;

use attempt::Exchange;
pub use chunks::ChunkReader;
pub use connection::{Connection, HttpResponse, Outgoing, Response};
pub use reasoning::TEXT_FIELDS;
pub use stencil::Stencil;

use super::{
    Message, Model, Request,
    reply::Receiver,
    request::{Endpoint, plain_options},
    transport::{Adjustments, Client, REASONING_EFFORT, Retrying, STREAM_OPTIONS, Settings},
};
use crate::base::{error::Result, ports::Runtime, task::Task, value::Record};

pub struct OpenAI {
    pub settings: Settings,
    pub connection: Rc<dyn Connection>,
    pub runtime: Rc<dyn Runtime>,
}

impl Model for OpenAI {
    fn name(&self, options: &Record) -> Rc<str> {
        self.settings.name_of(self.model_id(options))
    }

    fn model_id(&self, options: &Record) -> Option<Rc<str>> {
        options.get("model").text().or(self.settings.model.clone())
    }

    fn ask<'a>(&'a self, request: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()> {
        Box::pin(self.complete(request, receiver))
    }
}

impl OpenAI {
    pub fn with_retries(self, adjustments: Rc<Adjustments>) -> Retrying {
        Retrying {
            runtime: self.runtime.clone(),
            max_retries: self.settings.max_retries,
            adjustable: match self.is_verbatim() {
                true => &[],
                false => &[STREAM_OPTIONS, REASONING_EFFORT],
            },
            adjustments,
            model: Box::new(self),
        }
    }

    fn is_verbatim(&self) -> bool {
        self.settings.client == Some(Client::Verbatim)
    }

    async fn complete(&self, mut request: Request, receiver: &Receiver) -> Result<()> {
        let name = self.name(&request.options);
        let given = plain_options(std::mem::take(&mut request.options), self.is_verbatim())?;
        let mut options = Record::new()
            .with_some("model", self.settings.model.clone())
            .overlay(given)
            .with_some("stream", request.streams.then_some(true));
        if !request.streams || options.get(STREAM_OPTIONS).is_nullish() {
            options.take(STREAM_OPTIONS);
        }
        let mut endpoint = Endpoint::new(&name, &options);
        let messages = endpoint.valid_messages(&mut request, !self.is_verbatim());
        let messages: Vec<_> = messages.into_iter().map(Message::into_record).collect();
        let exchange = Exchange::new(self, &request, &options, receiver).await?;
        let body = options.only(&["model"]).with("messages", messages);
        exchange.run(&body.overlay(options).into(), &endpoint).await
    }
}
