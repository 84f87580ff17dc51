//! Joins the scheduler to the world: it shows it the chat, and carries out its effects.

use std::{collections::HashMap, mem::take, rc::Rc};

use super::{
    Service,
    open_chat::Chat,
    options::OptionChanges,
    schedule::{AskId, Calls, ChatView, Event, Next, QueuedKind, QueuedView, Schedule},
    tools::can_resume,
    turn::{Attempt, Turn},
};
use crate::{
    base::{
        error::Error,
        task::{Latch, Task},
    },
    chat::{OpenCall, Queued},
};

/// The scheduler's state, and the things that its asks and turns stand for.
#[derive(Default)]
pub(super) struct Dispatcher {
    pub schedule: Schedule,
    callers: HashMap<AskId, Caller>,
    last_id: AskId,
    pub turn: Rc<Turn>,
    /// `None` while no loop runs.
    pub attempt: Option<Rc<Attempt>>,
}

/// The turn that answered an ask. It is `None` if this tab took none for it.
pub(super) type Answered = Option<Rc<Turn>>;

struct Caller {
    /// `None` once the caller has stopped waiting.
    latch: Option<Latch<Answered>>,
    changes: OptionChanges,
    turn: Answered,
}

impl Dispatcher {
    /// Gives the id for a new ask, and a task that ends when the scheduler settles it.
    pub fn add_caller(&mut self, changes: OptionChanges) -> (AskId, Task<'static, Answered>) {
        let (latch, answered) = Latch::new();
        self.last_id += 1;
        let caller = Caller {
            latch: Some(latch),
            changes,
            turn: None,
        };
        self.callers.insert(self.last_id, caller);
        (self.last_id, answered)
    }
}

impl Service {
    /// Tells the scheduler of an event, and carries out all its effects but the one for the send loop.
    pub(super) fn dispatch(&self, event: Event) -> Next {
        self.dispatch_failing(event, None)
    }

    /// Dispatches an event that may fail some asks. Those get `error`.
    pub(super) fn dispatch_failing(&self, event: Event, error: Option<&Error>) -> Next {
        let mut state = self.dispatcher.borrow_mut();
        let effects = state.schedule.handle(event);
        if matches!(effects.next, Next::Launch | Next::Turn(_)) {
            state.turn = Rc::default();
        }
        let turn = state.turn.clone();
        for id in &effects.joined {
            if let Some(caller) = state
                .callers
                .get_mut(id)
                .filter(|_| effects.next != Next::Launch)
            {
                turn.changes.borrow_mut().push(take(&mut caller.changes));
                caller.turn = Some(turn.clone());
            }
        }
        for id in &effects.released {
            let latch = state
                .callers
                .get_mut(id)
                .and_then(|caller| caller.latch.take());
            latch.into_iter().for_each(|latch| latch.settle(Ok(None)));
        }
        let settled = effects.settled.iter().map(|id| (id, None));
        for (id, error) in settled.chain(effects.failed.iter().map(|id| (id, error))) {
            if let Some(Caller {
                latch: Some(latch),
                turn,
                ..
            }) = state.callers.remove(id)
            {
                latch.settle(error.cloned().map_or(Ok(turn), Err));
            }
        }
        let aborted = state.attempt.clone().filter(|_| effects.aborts);
        // The signal's listeners are the app's, and may call back into the service.
        drop(state);
        aborted.iter().for_each(|attempt| attempt.abort());
        effects.next
    }
}

/// The chat as the scheduler sees it, without the limit on resends.
pub(super) fn view_of(chat: &Chat) -> ChatView {
    let (inbox, tree) = (chat.inbox(), chat.tree());
    ChatView {
        calls: state_of(&tree.open_calls(), &inbox),
        inbox: inbox.iter().map(queued_view).collect(),
        can_resume: can_resume(chat),
        is_unfinished: tree
            .path()
            .next_back()
            .is_some_and(|last| !last.is_answer())
            && (can_resume(chat) || !tree.has_open_calls()),
        unanswered: tree.unanswered_questions(),
        max_resends: u32::MAX,
    }
}

/// Only the calls that a question would deny or cancel count.
pub(super) fn state_of(open: &[OpenCall], inbox: &[Queued]) -> Calls {
    let lasting = || open.iter().filter(|call| call.outlives_its_turn());
    let was_seen = |call: &OpenCall| {
        let mut questions = inbox.iter().filter(|queued| queued.message.is_question());
        questions.any(|queued| queued.seen.as_ref() == Some(&call.message))
    };
    match () {
        () if !lasting().all(OpenCall::is_waiting) => Calls::Due,
        () if lasting().all(was_seen) => Calls::None,
        () => Calls::Waiting,
    }
}

fn queued_view(
    Queued {
        message, is_held, ..
    }: &Queued,
) -> QueuedView {
    QueuedView {
        id: message.id.clone(),
        is_question: message.is_question(),
        kind: match () {
            () if !is_held => QueuedKind::Loose,
            () if message.edited_id().is_some() => QueuedKind::Edit,
            () if message.steers() => QueuedKind::Steering,
            () if message.is_sent() => QueuedKind::Sent,
            () => QueuedKind::Held,
        },
    }
}
