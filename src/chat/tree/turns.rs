//! The turns of the active branch, and what they were asked with.

use std::rc::Rc;

use super::Tree;
use crate::chat::{Entry, Message, Origin, RequestRow, Role};

impl Tree {
    /// The messages of the last turn, newest first and ending with its question.
    pub fn last_turn(&self) -> impl Iterator<Item = &Rc<Message>> {
        let mut is_over = false;
        self.path()
            .rev()
            .take_while(move |message| !std::mem::replace(&mut is_over, message.starts_turn()))
    }

    /// The message that holds the options which are in force at the message `id`. A question or a whole reply
    /// without any was asked with none.
    pub fn options_holder(&self, id: &str) -> Option<&Rc<Message>> {
        let above = std::iter::successors(self.position(id), |at| self.nodes.get(*at)?.parent);
        above
            .filter_map(|at| Some(&self.nodes.get(at)?.message))
            .find(|message| message.is_sent() || message.is_question() || message.ends_step())
    }

    /// The last reply in the turn that has the question `id`, if that is on the active branch.
    pub fn reply_to(&self, id: &str) -> Option<&Rc<Message>> {
        let mut reply = None;
        for message in self.path_from(self.depth_of(id)? + 1) {
            if message.starts_turn() && (reply.is_some() || message.is_sent()) {
                break;
            }
            reply = Some(message)
                .filter(|message| message.role == Role::Assistant)
                .or(reply);
        }
        reply
    }

    /// The message after which a remote agent's last response begins, unless that has ended. Then it is the head.
    pub fn before_unfinished_response(&self) -> Option<Rc<str>> {
        let mut results = Vec::new();
        for message in self.path().rev() {
            let is_unfinished =
                message.origin == Origin::Model && message.details.get("finishReason").is_nullish();
            match message.role {
                Role::Tool => results.push(message),
                Role::Assistant | Role::Reasoning if is_unfinished && !message.is_answer() => {
                    results.clear()
                }
                _ => {
                    // The response begins with the results of the calls that were approved for it.
                    let is_of_request = |result: &&Rc<Message>| {
                        let is_remote = result
                            .call_id
                            .as_ref()
                            .is_some_and(|id| message.has_remote_call(id));
                        !is_remote || result.is_refusal()
                    };
                    return Some(
                        results
                            .into_iter()
                            .find(is_of_request)
                            .unwrap_or(message)
                            .id
                            .clone(),
                    );
                }
            }
        }
        None
    }

    /// The ids of the questions that the next reply would answer: those after the last whole answer, back to the last that was sent.
    pub fn unanswered_questions(&self) -> Vec<Rc<str>> {
        let mut ids = Vec::new();
        for message in self.path().rev().take_while(|message| !message.is_answer()) {
            ids.extend(message.is_question().then(|| message.id.clone()));
            if message.starts_turn() && message.is_sent() {
                break;
            }
        }
        ids
    }

    /// The last request for another reply, if nothing came of it and its branch is still in view.
    pub fn unmet_request(&self) -> Option<&RequestRow> {
        let (head, request) = self.unmet.as_ref()?;
        (*head == self.head()).then_some(request)
    }

    /// The entries that put a question into the chat. An edit starts a branch beside the question that it edits.
    pub fn entries_to_join(&self, message: &Rc<Message>) -> Vec<Entry> {
        let Some(edited) = message.edited_id() else {
            return vec![Entry::Message(message.clone())];
        };
        let gap = || Some(self.id_at(*self.gaps.get(&edited)?));
        let parent = self.get(&edited).map(|_| self.parent_of(&edited));
        let joined = Message {
            details: message.details.without(&["edits"]),
            ..Message::clone(message)
        };
        let head = parent.or_else(gap).map(Entry::Head);
        head.into_iter().chain([joined.into()]).collect()
    }

    pub(super) fn note_request(&mut self, request: RequestRow) {
        let id = request
            .message
            .clone()
            .filter(|_| request.changes_message());
        if let Some(message) = id.and_then(|id| self.message_mut(&id)) {
            // Snapshots do not show the options, so the message keeps its identity.
            let details = request.options.stamp(&message.details);
            Rc::make_mut(message).details = details;
        }
        if request.redo.is_some() {
            self.unmet = Some((self.head(), request));
        }
    }
}
