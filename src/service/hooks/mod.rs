//! The hooks of the app and of the extension, in one list and in the order in which they were added.

mod firing;
mod scanner;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

pub(crate) use firing::{fire, fire_chunk, fire_message, fire_tool};
pub use scanner::Scanner;

use super::{Pattern, Platform, Reaction};
use crate::base::{
    error::{Kind, Result},
    named,
    value::Value,
};

named!(pub Target {
    BeforeSendLoop = "beforeSendLoop",
    BeforeSend = "beforeSend",
    AfterSend = "afterSend",
    AfterSendLoop = "afterSendLoop",
    Message = "message",
    Chunk = "chunk",
    ToolBefore = "before",
    ToolAfter = "after",
    ToolError = "error",
});

pub struct Hook {
    target: Target,
    /// Roles, chunk types or tool names. Empty means all.
    only: Vec<Rc<str>>,
    pattern: Option<Rc<dyn Pattern>>,
    firings_left: Cell<f64>,
    action: HookAction,
    /// For a pattern on the stream: one for each type of chunk.
    scanners: RefCell<[Scanner; 4]>,
}

/// As the app gave them.
#[derive(Default)]
pub struct Filters {
    pub only: Vec<Rc<str>>,
    pub regex: Value,
    pub max_triggers: Value,
}

pub(crate) enum HookAction {
    /// The facade holds the callback under this number.
    Call(u32),
    Run(Rc<dyn Reaction>),
}

#[derive(Default)]
pub struct Hooks {
    list: RefCell<Vec<Rc<Hook>>>,
    issued: Cell<u32>,
}

impl Target {
    /// What a JSON hook calls it, and what clears it.
    pub fn group(self) -> &'static str {
        match self {
            Self::Message => "chat",
            Self::Chunk => "stream",
            Self::ToolBefore | Self::ToolAfter | Self::ToolError => "tool",
            _ => "service",
        }
    }
}

impl Hook {
    pub(crate) fn new(
        target: Target,
        filters: Filters,
        action: HookAction,
        platform: &dyn Platform,
    ) -> Result<Self> {
        let pattern = Some(filters.regex).filter(|regex| !regex.is_nullish());
        let firings_left = match filters.max_triggers {
            Value::Undefined | Value::Null => f64::INFINITY,
            Value::Number(count) => count,
            _ => return Err(Kind::BadInput.error("maxTriggers must be a number")),
        };
        Ok(Self {
            target,
            only: filters.only,
            pattern: pattern
                .map(|pattern| platform.pattern(&pattern))
                .transpose()?,
            firings_left: Cell::new(firings_left),
            action,
            scanners: RefCell::default(),
        })
    }

    /// Counts a firing, if it has any left.
    fn take_firing(&self) -> bool {
        let left = self.firings_left.get();
        self.firings_left.set(left - 1.0);
        left > 0.0
    }
}

impl Hooks {
    /// Gives the hook's number.
    pub fn add_code(
        &self,
        target: Target,
        filters: Filters,
        platform: &dyn Platform,
    ) -> Result<u32> {
        self.issued.set(self.issued.get() + 1);
        let hook = Hook::new(
            target,
            filters,
            HookAction::Call(self.issued.get()),
            platform,
        )?;
        // As in llm-chat, a chat hook with no filter never fires.
        if target != Target::Message || !hook.only.is_empty() || hook.pattern.is_some() {
            self.list.borrow_mut().push(Rc::new(hook));
        }
        Ok(self.issued.get())
    }

    pub fn remove_code(&self, number: u32) {
        self.remove(&|hook| matches!(hook.action, HookAction::Call(own) if own == number));
    }

    pub fn remove_group(&self, group: &str) {
        self.remove(&|hook| hook.target.group() == group);
    }

    /// Puts `hooks` in place of the extension's earlier ones.
    pub fn replace_reactions(&self, hooks: Vec<Hook>) {
        self.remove(&|hook| matches!(hook.action, HookAction::Run(_)));
        self.list
            .borrow_mut()
            .extend(hooks.into_iter().map(Rc::new));
    }

    pub fn reactions(&self) -> Vec<(Target, Rc<dyn Reaction>)> {
        let reaction = |hook: &Rc<Hook>| match &hook.action {
            HookAction::Run(reaction) => Some((hook.target, reaction.clone())),
            HookAction::Call(_) => None,
        };
        self.list.borrow().iter().filter_map(reaction).collect()
    }

    /// Patterns on the stream match within one round.
    pub fn begin_round(&self) {
        for hook in self.list.borrow().iter() {
            hook.scanners.take();
        }
    }

    /// A copy, since a hook may add or remove hooks.
    fn matching(&self, target: Target, name: &str) -> Vec<Rc<Hook>> {
        let takes = |hook: &&Rc<Hook>| {
            hook.target == target
                && (hook.only.is_empty() || hook.only.iter().any(|only| **only == *name))
        };
        self.list.borrow().iter().filter(takes).cloned().collect()
    }

    fn remove(&self, is_removed: &dyn Fn(&Hook) -> bool) {
        self.list.borrow_mut().retain(|hook| {
            let is_removed = is_removed(hook);
            if is_removed {
                // It may be in a copy that is being fired.
                hook.firings_left.set(0.0);
            }
            !is_removed
        });
    }
}
