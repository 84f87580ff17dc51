//! The chat as the history that a request is made from.

use std::rc::Rc;

use super::{Context, Style, open_chat::Chat, turn::Attempt};
use crate::{
    base::{
        Buffer,
        task::Task,
        value::{Record, Value, is_text},
    },
    chat::{self, Attachment, Entry, Outcome, Role},
    model::{
        Call, Decision, Message,
        reply::Usage,
        request::{History, Unread},
    },
};

/// The prompt files, the active branch, and then any messages of this request alone.
pub(super) struct ChatHistory<'a> {
    pub context: &'a Context,
    pub attempt: &'a Attempt,
    pub preamble: Vec<Rc<chat::Message>>,
    /// The position after the branch.
    pub stored: usize,
    pub more: Vec<Message>,
    pub current: usize,
    /// From `prepare`. It goes before the question.
    pub retrieved: Option<Rc<str>>,
    pub style: Style,
    /// Only a conversation with tools is ever refused for want of its reasoning.
    pub keeps_echoes: bool,
}

/// Counts one request towards its turn, whether or not its provider counted the tokens, and gives its entry.
pub fn usage_entry(attempt: &Attempt, usage: Usage) -> Entry {
    let usage = chat::Usage::of_request(&usage.to_record().unwrap_or_default());
    attempt.progress.borrow_mut().usage.add(usage);
    Entry::Usage(usage)
}

/// Gives `text`, which is the message's role and content as they are sent, all else that `stored` has.
pub(super) fn for_request(stored: &chat::Message, text: Message, keeps_echo: bool) -> Message {
    let mut extras = stored
        .echo
        .clone()
        .filter(|_| keeps_echo || !stored.calls.is_empty())
        .unwrap_or_default();
    let of_calls = extras.take("tool_calls");
    let with_extras = |(at, call): (usize, &Call)| {
        let echoed = of_calls
            .items()
            .get(at)
            .and_then(Value::as_record)
            .cloned()
            .unwrap_or_default();
        Call {
            extras: call.extras.clone().overlay(echoed),
            ..call.clone()
        }
    };
    let is_denied = stored.outcome == Some(Outcome::Denied);
    Message {
        id: Some(stored.id.clone()),
        files: stored.attachments.iter().map(Attachment::to_file).collect(),
        calls: stored.calls.iter().enumerate().map(with_extras).collect(),
        call_id: stored.call_id.clone(),
        outcome: stored.outcome,
        decision: is_denied.then(|| Decision::Denied(stored.denial_reason().map(Rc::from))),
        extras,
        ..text
    }
}

impl ChatHistory<'_> {
    pub fn chat(&self) -> &Chat {
        &self.context.service.chat
    }

    fn stored_at(&self, at: usize) -> Option<Rc<chat::Message>> {
        match at.checked_sub(self.preamble.len()) {
            Some(depth) if depth < self.chat().tree().unread_depth() => None,
            Some(depth) => self
                .chat()
                .tree()
                .path_from(depth)
                .next()
                .filter(|_| at < self.stored)
                .cloned(),
            None => self.preamble.get(at).cloned(),
        }
    }

    pub fn plain(&self, role: Role, text: &Rc<str>, time: f64) -> Message {
        Message::new(
            role,
            self.style
                .timed(text, time, self.context.service.platform.as_ref()),
        )
    }
}

impl History for ChatHistory<'_> {
    fn end(&self) -> usize {
        self.stored + self.more.len()
    }

    fn current(&self) -> usize {
        self.current
    }

    fn message(&self, at: usize) -> Option<Message> {
        let Some(stored) = self.stored_at(at) else {
            return self.more.get(at.checked_sub(self.stored)?).cloned();
        };
        // A follow-up is about the text that the user saw. A retry asks afresh.
        let is_followed_up = || {
            self.stored_at(at + 1)
                .is_some_and(|next| next.is_question())
                && is_text(&stored.content)
        };
        let role = match stored.role {
            _ if stored.interrupted.is_some() && !is_followed_up() => return None,
            Role::Reasoning => self.style.sends_reasoning.then_some(Role::Assistant)?,
            role => role,
        };
        let transient = self.attempt.transient.borrow().get(&stored.id).cloned();
        let content = transient
            .filter(|_| at > self.current)
            .unwrap_or(stored.content.clone());
        let text = self.plain(role, &content, stored.created_at);
        let mut message = for_request(&stored, text, self.keeps_echoes);
        if let Some(retrieved) = self.retrieved.clone().filter(|_| at == self.current) {
            let question = std::mem::replace(&mut message.content, retrieved.into());
            message.join(vec![question], "\n\n");
        }
        Some(message)
    }

    fn role_in_step(&self, at: usize) -> Option<Role> {
        let stored = self.stored_at(at)?;
        Some(stored.role).filter(|role| *role == Role::Tool || !stored.calls.is_empty())
    }

    fn key(&self, at: usize) -> Option<Rc<str>> {
        Some(self.stored_at(at)?.id.clone())
    }

    fn unread(&self) -> Unread {
        let tree = self.chat().tree();
        Unread {
            end: tree.unread_depth(),
            turns: tree.unread_turns(),
        }
    }

    fn load(&self, from: usize) -> Task<'_, ()> {
        let chat = &self.context.service.chat;
        Box::pin(async move {
            match from {
                0 => chat.load_all().await,
                _ => chat.load_until(&|tree| tree.unread_depth() <= from).await,
            }
        })
    }

    fn stored_window(&self) -> Option<Record> {
        let tree = self.chat().tree();
        let has_ended =
            |reply: &&Rc<chat::Message>| !reply.details.get("finishReason").is_nullish();
        tree.path()
            .rev()
            .find(has_ended)?
            .details
            .get("window")
            .as_record()
            .cloned()
    }

    fn note_usage(&self, usage: Usage) {
        let entry = usage_entry(self.attempt, usage);
        if let Entry::Usage(usage) = &entry {
            self.attempt.progress.borrow_mut().aside.add(*usage);
        }
        drop(self.context.service.chat.write(vec![entry]));
    }

    fn file<'a>(&'a self, id: &'a str) -> Task<'a, Option<Rc<dyn Buffer>>> {
        Box::pin(self.chat().attachment(id))
    }
}
