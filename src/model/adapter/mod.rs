//! A model behind an adapter in JavaScript, which is given typed messages and yields typed events.
//! src/js/providers/port.ts has the types of both.

mod messages;
mod reading;

use std::{cell::Cell, rc::Rc};

use reading::Reading;

use super::{
    Items, Model, Purpose, Request,
    reply::Receiver,
    request::{Endpoint, plain_options},
    transport::{Adjustments, REASONING_EFFORT, Retrying, Settings},
};
use crate::base::{
    error::{Kind, Result},
    ports::Runtime,
    task::Task,
    value::Record,
};

/// Gives the adapter a request. Dropping its events cancels that.
pub type Connect = Box<dyn Fn(Record) -> Result<Box<dyn Items>>>;

pub struct Adapter {
    pub settings: Settings,
    pub connect: Connect,
    pub runtime: Rc<dyn Runtime>,
    /// Whether the adapter speaks to a back end with a model and tools of its own.
    pub is_agent: bool,
}

/// A reply that was picked up, and that nobody has read yet.
struct Replay {
    name: Rc<str>,
    reading: Cell<Option<Reading>>,
}

impl Adapter {
    pub fn with_retries(self, adjustments: Rc<Adjustments>) -> Retrying {
        Retrying {
            runtime: self.runtime.clone(),
            max_retries: self.settings.max_retries,
            adjustable: match self.is_agent {
                true => &[],
                false => &[REASONING_EFFORT],
            },
            adjustments,
            model: Box::new(self),
        }
    }

    fn open(&self, mut request: Request, resumes: bool) -> Result<Reading> {
        let options = plain_options(request.options.clone(), false)?;
        let mut endpoint = match self.is_agent {
            // The ids that a back end gave stay its own, whichever model it is asked to use.
            true => Endpoint::agent(&self.settings.name_of(None)),
            false => Endpoint::new(&self.name(&options), &options),
        };
        let valid = endpoint.valid_messages(&mut request, !self.is_agent);
        let (purpose, replaced) = match request.purpose {
            _ if resumes => ("resume", None),
            Purpose::Reply => ("reply", None),
            Purpose::Regenerate(reply) => {
                let id = reply.and_then(|reply| endpoint.own_id_of(&reply));
                ("regenerate", id)
            }
            Purpose::Edit(question) => ("reply", Some(question)),
            Purpose::Aside => ("aside", None),
        };
        let typed: Vec<_> = valid.into_iter().map(messages::typed).collect();
        let asked = Record::new()
            .with("purpose", purpose)
            .with_some("replaces", replaced)
            .with("messages", typed)
            .with("options", options);
        Ok(Reading::new(self, (self.connect)(asked)?, endpoint))
    }
}

impl Model for Adapter {
    fn name(&self, options: &Record) -> Rc<str> {
        self.settings.name_of(self.model_id(options))
    }

    fn model_id(&self, options: &Record) -> Option<Rc<str>> {
        options.get("model").text().or(self.settings.model.clone())
    }

    fn is_agent(&self) -> bool {
        self.is_agent
    }

    fn ask<'a>(&'a self, request: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()> {
        Box::pin(async { self.open(request, false)?.play(receiver).await })
    }

    fn reconnect(&self, request: Request) -> Task<'_, Option<Rc<dyn Model>>> {
        Box::pin(async {
            if !self.is_agent {
                return Ok(None);
            }
            let name = self.name(&request.options);
            let mut reading = self.open(request, true)?;
            Ok(reading.is_resumed().await?.then(|| {
                let reading = Cell::new(Some(reading));
                Rc::new(Replay { name, reading }) as _
            }))
        })
    }
}

impl Model for Replay {
    fn name(&self, _: &Record) -> Rc<str> {
        self.name.clone()
    }

    fn ask<'a>(&'a self, _: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()> {
        Box::pin(async {
            let played = || Kind::StreamCut.error("the resumed reply has been read already");
            self.reading.take().ok_or_else(played)?.play(receiver).await
        })
    }
}
