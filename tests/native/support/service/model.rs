//! A model that answers by a function of the request.

use std::{cell::RefCell, rc::Rc};

use chatkeep::{
    base::{
        error::{Error, Result},
        ports::Runtime,
        random_short_id,
        task::Task,
        value::Record,
    },
    model::{
        Call, Message, Model, Request, Role,
        reply::{CallDelta, Event, Finish, Receiver, Usage},
    },
};
use serde_json::Value as Json;

use super::super::plain_json;

#[derive(Clone)]
pub enum Piece {
    Text(String),
    /// Of this tool, with a new id.
    Call(&'static str),
    Reasoning(&'static str),
    /// The tokens of the input and of the output.
    Usage(u64, u64),
    Wait(u32),
    Fail(Error),
    /// Without one, a reply ends with `stop`.
    Finish(&'static str),
}

type Script = Rc<dyn Fn(&Request) -> Vec<Piece>>;

pub struct ScriptedModel {
    runtime: Rc<dyn Runtime>,
    script: RefCell<Script>,
    /// The messages of each.
    pub requests: RefCell<Vec<Json>>,
}

/// Answers the last question `q…` with `a…`, in two pieces. A question `q… tool tool` first has those called.
pub fn answering(request: &Request) -> Vec<Piece> {
    let last_question = request
        .messages
        .iter()
        .rfind(|message| message.role == Role::User);
    let question = last_question
        .and_then(|message| message.text().lines().last())
        .unwrap_or("q");
    let calls: Vec<_> = question
        .split(' ')
        .filter_map(|word| {
            ["tide", "book", "pick"]
                .into_iter()
                .find(|tool| *tool == word)
        })
        .map(Piece::Call)
        .collect();
    if !calls.is_empty() && request.messages.last().unwrap().role != Role::Tool {
        return calls;
    }
    let number = question.split(' ').next().unwrap().trim_start_matches('q');
    vec![
        Piece::Wait(20),
        Piece::Text("a".into()),
        Piece::Wait(20),
        Piece::Text(number.into()),
    ]
}

impl ScriptedModel {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self {
            runtime,
            script: RefCell::new(Rc::new(answering)),
            requests: RefCell::default(),
        }
    }

    pub fn set(&self, script: impl Fn(&Request) -> Vec<Piece> + 'static) {
        self.script.replace(Rc::new(script));
    }

    /// For the next request alone.
    pub fn will(&self, pieces: impl Into<Vec<Piece>>) {
        let (next, later) = (
            RefCell::new(Some(pieces.into())),
            self.script.borrow().clone(),
        );
        self.set(move |request| next.take().unwrap_or_else(|| later(request)));
    }

    /// The text of each message of the last request.
    pub fn last_texts(&self) -> Vec<String> {
        let requests = self.requests.borrow();
        let text = |message: &Json| {
            message["content"]
                .as_str()
                .map_or_else(|| message["content"].to_string(), str::to_owned)
        };
        requests
            .last()
            .unwrap()
            .as_array()
            .unwrap()
            .iter()
            .map(text)
            .collect()
    }

    async fn play(&self, pieces: Vec<Piece>, receiver: &Receiver) -> Result<()> {
        let mut reason = "stop";
        for piece in pieces {
            match piece {
                Piece::Text(text) => receiver.push(Event::Text(text.into()))?,
                Piece::Call(name) => receiver.push(Event::Call(CallDelta::whole(Call::new(
                    &random_short_id(self.runtime.as_ref()),
                    name,
                    "{}".into(),
                ))))?,
                Piece::Reasoning(text) => receiver.push(Event::Reasoning(text.into()))?,
                Piece::Usage(input, output) => receiver.push(Event::Usage(Usage {
                    input: Some(input),
                    output: Some(output),
                    ..Usage::default()
                }))?,
                Piece::Wait(milliseconds) => self.runtime.sleep(milliseconds).await,
                Piece::Fail(error) => return Err(error),
                Piece::Finish(own) => reason = own,
            }
            receiver.caught_up();
        }
        receiver.push(Event::Finish(Box::new(Finish {
            reason: Some(reason.into()),
            ..Finish::default()
        })))
    }
}

impl Model for ScriptedModel {
    fn name(&self, options: &Record) -> Rc<str> {
        options.get("model").text().unwrap_or_default()
    }

    fn ask<'a>(&'a self, request: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()> {
        let messages: Vec<_> = request
            .messages
            .iter()
            .cloned()
            .map(Message::into_record)
            .collect();
        self.requests.borrow_mut().push(plain_json(&messages));
        let script = self.script.borrow().clone();
        Box::pin(self.play(script(&request), receiver))
    }
}
