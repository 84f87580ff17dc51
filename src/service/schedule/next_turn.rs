//! The choice of the next turn: when the loop has its lock, and after each attempt.

use std::mem::take;

use super::{Ask, Calls, ChatView, Effects, Next, Phase, QueuedKind, Schedule, Way};

impl Schedule {
    pub(super) fn begin_loop(&mut self, chat: &ChatView, effects: &mut Effects) {
        self.phase = Phase::Starting;
        if self.is_halted || self.waiting.is_empty() {
            return;
        }
        let first = self
            .first_sent(chat)
            .filter(|first| first.kind == QueuedKind::Sent);
        let was_foreign = first.is_some_and(|first| !self.is_own(&first.id));
        self.adopt(chat);
        // A tab that left questions in line was most likely answering when it closed, so that turn goes first.
        let is_abandoned = was_foreign && first.is_some_and(|first| self.is_own(&first.id));
        if is_abandoned && chat.is_unfinished && self.first().and_then(Ask::question).is_some() {
            effects.next = Next::Turn(Way::Send);
            return;
        }
        self.begin_next_turn(chat, effects);
        self.openers
            .extend(self.serving.extract_if(.., |ask| ask.is_bare));
    }

    pub(super) fn end_attempt(&mut self, chat: &ChatView, effects: &mut Effects) {
        if self.is_closed {
            return;
        }
        let serving = self.serving.len();
        self.serve(effects, &|way| *way == Way::Decision);
        if self.serving.len() > serving && chat.can_resume {
            effects.next = Next::Resume;
            return;
        }
        // The decisions belong to the turn that has ended, and not to one that begins now.
        effects.joined.clear();

        // A bare send asks for one more attempt, as a resend does, so one attempt serves both.
        let wants_resend = self.resend.is_flagged || self.resend.is_sent;
        if !wants_resend || self.waiting.first().is_some_and(|ask| ask.is_bare) {
            self.begin_next_turn(chat, effects);
        }
        if wants_resend && effects.next == Next::Rest {
            // A bare send settles with its own attempt, and any other ask goes on through the resends.
            let served = self.serving.extract_if(.., |ask| ask.is_bare);
            effects.settled.extend(served.map(|ask| ask.id));
            self.is_halted = false;
            effects.next = self.counted(Next::Resend, chat);
        }
    }

    /// Begins the next turn, if there is one that this loop may take.
    fn begin_next_turn(&mut self, chat: &ChatView, effects: &mut Effects) {
        self.drop_answered(chat);
        let Some(way) = self.next_way(chat) else {
            return;
        };
        let is_question = matches!(way, Way::Question(_));
        let has_own_ask = is_question && self.has_ask_for(&way);
        // With no turn to finish, a send without text is for the first question of the inbox.
        let is_for_first = !is_question || self.first().is_some_and(|ask| ask.way == Way::Send);
        if !has_own_ask && !is_for_first {
            self.served.append(&mut self.serving);
            effects.next = Next::Turn(way);
            return;
        }
        let earlier = [take(&mut self.served), take(&mut self.serving)].concat();
        match has_own_ask {
            true => self.serve(effects, &|own| *own == way),
            false => self.serve_first(effects),
        }
        self.is_halted = false;
        effects.next = Next::Turn(way);
        if self.phase != Phase::Starting && !self.serving.iter().any(|ask| ask.is_awaited) {
            effects.next = self.counted(take(&mut effects.next), chat);
        }
        match effects.next {
            Next::TooManyResends => self.serving.extend(earlier),
            _ => effects.settled.extend(earlier.iter().map(|ask| ask.id)),
        }
    }

    fn next_way(&self, chat: &ChatView) -> Option<Way> {
        let queued = self.first_sent(chat);
        let is_edit = queued.is_some_and(|queued| queued.kind == QueuedKind::Edit);
        let own_turn = queued
            .filter(|queued| self.may_take(queued))
            .filter(|_| chat.calls != Calls::Waiting || is_edit)
            .map(|queued| Way::Question(queued.id.clone()));
        match self.waiting.first().map(|ask| &ask.way) {
            None => own_turn.filter(|_| !self.is_halted),
            // An edit leaves the branch, and with it any turn that is unfinished there.
            Some(Way::Send) if !chat.is_unfinished || is_edit => own_turn.or(Some(Way::Send)),
            Some(Way::Question(id)) if chat.is_queued(id) => own_turn,
            Some(Way::Question(_)) if chat.calls == Calls::Waiting => None,
            way => way.cloned(),
        }
    }

    /// Ends the asks that have nothing left to do: another tab has answered their question, or it was erased.
    fn drop_answered(&mut self, chat: &ChatView) {
        let is_over = |ask: &Ask| match &ask.way {
            Way::Question(id) => !chat.is_queued(id) && !chat.unanswered.contains(id),
            Way::Decision => !chat.can_resume && chat.calls == Calls::None,
            Way::Send | Way::Redo => false,
        };
        let over = self.take_leading(&is_over);
        self.served.extend(over);
    }

    pub(super) fn has_ask_for(&self, way: &Way) -> bool {
        self.waiting.iter().any(|ask| ask.way == *way)
    }

    /// Counts an attempt that nobody waits for, so that hooks cannot keep the loop going for ever.
    fn counted(&mut self, next: Next, chat: &ChatView) -> Next {
        self.resend.count += 1;
        match self.resend.count > chat.max_resends {
            true => Next::TooManyResends,
            false => next,
        }
    }
}
