//! Which messages of the inbox are this tab's to take, and when each may join the chat.

use std::rc::Rc;

use super::{Ask, Calls, ChatView, QueuedKind, QueuedView, Schedule, Way};

/// A point in the loop at which queued messages join the chat.
#[derive(Clone, Copy)]
pub enum DrainPoint<'a> {
    TurnBegins(&'a Way),
    BetweenHooks,
    StepsEnded,
    LoopEnds,
}

impl ChatView {
    pub(super) fn is_queued(&self, id: &Rc<str>) -> bool {
        self.inbox.iter().any(|queued| queued.id == *id)
    }
}

impl Schedule {
    /// The ids of the messages that join the chat now, in order.
    pub fn due(&self, chat: &ChatView, point: DrainPoint) -> Vec<Rc<str>> {
        let (question, mut takes_held) = match point {
            // The held messages go before a question only if it has waited in line behind them.
            DrainPoint::TurnBegins(Way::Question(id)) => {
                let mut in_line = chat
                    .inbox
                    .iter()
                    .filter(|queued| self.kind_of(queued) == QueuedKind::Sent);
                (Some(id), in_line.any(|queued| queued.id == *id))
            }
            DrainPoint::TurnBegins(way) => (None, *way == Way::Send),
            DrainPoint::BetweenHooks => (None, false),
            DrainPoint::StepsEnded | DrainPoint::LoopEnds => (None, true),
        };
        let (mut due, mut is_behind_call) = (Vec::new(), false);
        for queued in &chat.inbox {
            // A question would deny the calls, which its writer has not seen.
            is_behind_call |= queued.is_question && chat.calls != Calls::None;
            let is_due = match self.kind_of(queued) {
                QueuedKind::Loose => !matches!(point, DrainPoint::StepsEnded),
                // A resend may follow the steps, and would answer a stopped question with another turn's options.
                QueuedKind::Held
                    if matches!(point, DrainPoint::StepsEnded)
                        && self.stopped.contains(&queued.id) =>
                {
                    takes_held = false;
                    false
                }
                QueuedKind::Held => takes_held && self.is_own(&queued.id),
                _ => {
                    takes_held = false;
                    question == Some(&queued.id)
                }
            };
            if is_due && (!is_behind_call || queued.kind == QueuedKind::Edit) {
                due.push(queued.id.clone());
            }
        }
        due
    }

    /// The ids of the messages that join the turn under way before its next request. Any tab's may.
    pub fn steering(&self, chat: &ChatView) -> Vec<Rc<str>> {
        let steers = |queued: &&QueuedView| self.kind_of(queued) == QueuedKind::Steering;
        let steering = chat.inbox.iter().filter(steers);
        steering.map(|queued| queued.id.clone()).collect()
    }

    /// The question that a send without text is for: this tab's last, if that waits in the inbox and was never sent.
    pub fn unsent_question(&self, chat: &ChatView) -> Option<Rc<str>> {
        let last = chat.inbox.iter().rfind(|queued| self.is_own(&queued.id))?;
        let is_unsent =
            last.kind == QueuedKind::Held && !self.has_ask_for(&Way::Question(last.id.clone()));
        is_unsent.then(|| last.id.clone())
    }

    /// Takes over the held messages that no other tab will answer. Tabs get the lock in the order of their
    /// questions, so one that is still ahead of ours has no tab waiting for it.
    pub(super) fn adopt(&mut self, chat: &ChatView) {
        let ahead = match self.waiting.first().and_then(Ask::question) {
            Some(own) => chat.inbox.iter().position(|queued| queued.id == *own),
            None => Some(chat.inbox.len()),
        };
        let adopted = chat.inbox.iter().take(ahead.unwrap_or(0));
        let adopted: Vec<_> = adopted.map(|queued| queued.id.clone()).collect();
        self.own
            .retain(|id| chat.is_queued(id) && !adopted.contains(id));
        self.own.extend(adopted);
        self.stopped.retain(|id| chat.is_queued(id));
    }

    /// The queued question whose turn is the next, in this tab or another.
    pub(super) fn first_sent<'a>(&self, chat: &'a ChatView) -> Option<&'a QueuedView> {
        let is_urgent = |queued: &&QueuedView| {
            matches!(
                self.kind_of(queued),
                QueuedKind::Steering | QueuedKind::Edit
            ) && self.may_take(queued)
        };
        let is_sent = |queued: &&QueuedView| {
            !matches!(self.kind_of(queued), QueuedKind::Loose | QueuedKind::Held)
        };
        let inbox = || chat.inbox.iter();
        inbox().find(is_urgent).or_else(|| inbox().find(is_sent))
    }

    /// A steering message is for the turn that has just ended, whichever tab wrote it.
    pub(super) fn may_take(&self, queued: &QueuedView) -> bool {
        queued.kind == QueuedKind::Steering || self.is_own(&queued.id)
    }

    pub(super) fn is_own(&self, id: &Rc<str>) -> bool {
        self.own.contains(id)
            || self.stopped.contains(id)
            || self.has_ask_for(&Way::Question(id.clone()))
            || self.all_serving().any(|ask| ask.question() == Some(id))
    }

    pub(super) fn all_serving(&self) -> impl Iterator<Item = &Ask> {
        self.serving.iter().chain(&self.openers)
    }

    /// A question counts as sent from the moment of its ask, and no longer once that was stopped.
    fn kind_of(&self, queued: &QueuedView) -> QueuedKind {
        let mut asks = self.waiting.iter().chain(self.all_serving());
        match queued.kind {
            _ if self.stopped.contains(&queued.id) => QueuedKind::Held,
            QueuedKind::Held if asks.any(|ask| ask.question() == Some(&queued.id)) => {
                QueuedKind::Sent
            }
            kind => kind,
        }
    }
}
