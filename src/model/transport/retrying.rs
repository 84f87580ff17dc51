//! Asks any model again: after a failure that may pass, or with another value for an option that it refused.

use std::{cell::RefCell, rc::Rc};

use super::Failure;
use crate::{
    base::{
        error::Result,
        ports::Runtime,
        task::Task,
        value::{Record, Value},
    },
    model::{
        Decision, Model, Request,
        reply::{Receiver, Retry},
    },
};

/// A stream asks for token counts with this option, unless the server refuses it.
pub const STREAM_OPTIONS: &str = "stream_options";
/// Some models refuse tools unless this option is `none`.
pub const REASONING_EFFORT: &str = "reasoning_effort";

/// The adjustments that each model has been found to need.
pub type Adjustments = RefCell<Vec<(Rc<str>, &'static str)>>;

pub struct Retrying {
    pub model: Box<dyn Model>,
    pub runtime: Rc<dyn Runtime>,
    pub max_retries: u32,
    /// The options that are chosen here if the app does not, and chosen otherwise if a refusal names them.
    pub adjustable: &'static [&'static str],
    pub adjustments: Rc<Adjustments>,
}

impl Model for Retrying {
    fn name(&self, options: &Record) -> Rc<str> {
        self.model.name(options)
    }

    fn model_id(&self, options: &Record) -> Option<Rc<str>> {
        self.model.model_id(options)
    }

    fn is_agent(&self) -> bool {
        self.model.is_agent()
    }

    fn ask<'a>(&'a self, request: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()> {
        Box::pin(self.ask_until_answered(request, receiver))
    }

    fn reconnect(&self, request: Request) -> Task<'_, Option<Rc<dyn Model>>> {
        self.model.reconnect(request)
    }
}

impl Retrying {
    async fn ask_until_answered(&self, request: Request, receiver: &Rc<Receiver>) -> Result<()> {
        let name = self.name(&request.options);
        let is_open = |key: &&str| {
            request.options.get(key).is_undefined() && (request.streams || *key != STREAM_OPTIONS)
        };
        let open: Vec<_> = self.adjustable.iter().copied().filter(is_open).collect();
        let mut adjusted = open.clone();
        adjusted.retain(|key| self.adjustments.borrow().contains(&(name.clone(), key)));
        // A back end would run an approved call once for each request that reached it.
        let mut decisions = request.messages.iter().map(|message| &message.decision);
        let max_retries = match decisions.any(|it| *it == Some(Decision::Approved)) {
            true => 0,
            false => self.max_retries,
        };

        let mut retries = 0;
        loop {
            let mut attempt = request.clone();
            for key in &open {
                if let Some(value) = value_of(key, adjusted.contains(key)) {
                    attempt.options.set(key, value);
                }
            }
            let Err(cause) = self.model.ask(attempt, receiver).await else {
                break;
            };
            let Some(failure) = cause.context::<Failure>().filter(|_| !receiver.has_shown()) else {
                return Err(cause);
            };
            let refused = open
                .iter()
                .find(|key| !adjusted.contains(key) && failure.refuses(key));
            let wait = failure.wait_before_retry(retries, self.runtime.random(), request.is_probe);
            match (refused, wait) {
                (Some(key), _) => adjusted.push(key),
                (_, Some(milliseconds)) if retries < max_retries => {
                    retries += 1;
                    receiver.retrying(Some(Retry {
                        cause,
                        at: self.runtime.now() + f64::from(milliseconds),
                        number: retries,
                    }));
                    self.runtime.sleep(milliseconds).await;
                    receiver.retrying(None);
                }
                _ => return Err(cause),
            }
            receiver.restart();
        }
        // An adjustment is only now known to be needed, since a refusal may merely quote the whole request.
        let mut known = self.adjustments.borrow_mut();
        known.retain(|(other, key)| *other != name || !adjusted.contains(key));
        known.extend(adjusted.into_iter().map(|key| (name.clone(), key)));
        Ok(())
    }
}

fn value_of(option: &str, is_adjusted: bool) -> Option<Value> {
    match (option, is_adjusted) {
        (STREAM_OPTIONS, false) => Some(Record::new().with("include_usage", true).into()),
        (REASONING_EFFORT, true) => Some("none".into()),
        _ => None,
    }
}
