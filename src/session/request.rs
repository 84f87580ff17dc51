//! A session's rows and a turn's input as the source of a request.

use std::rc::Rc;

use super::{entity::ChatEntity, message::Input, rows::View};
use crate::{
    base::{error::Result, value::Record},
    model::{Message, Role, request::History},
};

pub struct TurnHistory<'a> {
    entity: &'a ChatEntity,
    /// The rows that are read from the entity, only as far as they are sent.
    settled: usize,
    /// The rounds that are still raw, and the input.
    rest: Vec<Message>,
    current: usize,
}

impl<'a> TurnHistory<'a> {
    /// `context` goes just before a question.
    pub fn new(entity: &'a ChatEntity, context: Option<Rc<str>>, input: &Input) -> Result<Self> {
        let (settled, raw) = entity.look(|chat| {
            (
                chat.settled_count(),
                chat.messages_from(chat.settled_count(), View::Session),
            )
        });
        let mut history = Self {
            entity,
            settled,
            rest: raw.into_iter().map(Message::read).collect::<Result<_>>()?,
            current: 0,
        };
        // Results go on with the turn that the last question began.
        let is_question = |at: &usize| {
            history
                .message(*at)
                .is_some_and(|message| message.role == Role::User)
        };
        history.current = match input.question {
            Some(_) => history.end(),
            None => (0..history.end()).rfind(is_question).unwrap_or(0),
        };
        history
            .rest
            .extend(context.map(|context| Message::new(Role::User, context)));
        for message in &input.outgoing {
            history.rest.push(Message::read(message.clone())?);
        }
        Ok(history)
    }
}

impl History for TurnHistory<'_> {
    fn end(&self) -> usize {
        self.settled + self.rest.len()
    }

    fn current(&self) -> usize {
        self.current
    }

    fn message(&self, at: usize) -> Option<Message> {
        match at.checked_sub(self.settled) {
            Some(at) => self.rest.get(at).cloned(),
            None => self
                .entity
                .look(|chat| Some(chat.rows().get(at)?.for_request())),
        }
    }

    fn stored_window(&self) -> Option<Record> {
        self.entity.look(|chat| chat.rows().last()?.window.clone())
    }

    fn key(&self, at: usize) -> Option<Rc<str>> {
        self.message(at)?.content.string()
    }
}
