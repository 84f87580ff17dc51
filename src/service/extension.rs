//! The one place where a layer above joins the send loop. The llm-chat interface is built on it.

use std::any::Any;

use super::{Context, hooks::Target};
use crate::base::{task::Task, value::Record};

pub trait Extension {
    /// Runs once for each send, before its first hook.
    fn start_send(&self) -> Task<'_, ()>;

    /// Runs before each attempt, after the hooks, which may have cleared the chat.
    fn start_attempt<'a>(&'a self, context: &'a Context) -> Task<'a, ()>;
}

/// What a hook of the extension does when it fires, where a hook of the app would run its callback.
pub trait Reaction: Any {
    /// `variables` describe the event, as text.
    fn run(&self, context: &Context, target: Target, variables: Record);
}
