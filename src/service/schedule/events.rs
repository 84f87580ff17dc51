//! What goes into the scheduler, and what comes out.

use std::rc::Rc;

pub type AskId = u32;

/// One call of `send`, `edit`, `approve` or any other way of asking.
#[derive(Clone, Debug)]
pub struct Ask {
    pub id: AskId,
    pub way: Way,
    /// It is a `send()` without options.
    pub is_bare: bool,
    /// Its caller waits for its turn. A hook or tool does not, so such asks count as resends.
    pub is_awaited: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Way {
    /// Asks for a reply to the chat as it stands.
    Send,
    /// Asks for a reply to the question with this id, which may still be queued.
    Question(Rc<str>),
    /// Asks for another version of a reply.
    Redo,
    /// Goes on with the turn whose call was approved, denied or answered.
    Decision,
}

/// What the scheduler needs to know of the chat.
#[derive(Clone, Debug, Default)]
pub struct ChatView {
    pub inbox: Vec<QueuedView>,
    pub calls: Calls,
    /// Decisions have left the last turn something to do.
    pub can_resume: bool,
    /// The last turn lacks its answer, and waits for no decision.
    pub is_unfinished: bool,
    /// The ids of the questions in the chat that the next reply would answer.
    pub unanswered: Vec<Rc<str>>,
    pub max_resends: u32,
}

/// The state of the calls that have no result. Those that a queued question may set aside do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Calls {
    #[default]
    None,
    /// Some call is ready to run.
    Due,
    /// Every call waits for a person, the app or a claim.
    Waiting,
}

#[derive(Clone, Debug)]
pub struct QueuedView {
    pub id: Rc<str>,
    pub kind: QueuedKind,
    pub is_question: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueuedKind {
    /// `queue()` wrote it, so it joins the chat between any two attempts.
    Loose,
    /// `chat().user()` wrote it, so it joins when the turn under way has ended.
    Held,
    /// It was sent, so it gets a turn of its own.
    Sent,
    /// It was sent to join the turn under way. If it comes too late for that, its turn is the next.
    Steering,
    /// It starts another branch, so neither calls nor other questions hold it up.
    Edit,
}

pub enum Event {
    Asked(Ask),
    /// The app wrote a question. `held` is its id if it waits in the inbox for this tab.
    QuestionWritten {
        held: Option<Rc<str>>,
    },
    /// With the lock in hand, the first ask has turned out to need this way, or nothing.
    Planned(Option<Way>),
    Locked(ChatView),
    AttemptBegan,
    StepsBegan,
    /// The model is about to be asked, and the messages with these ids have joined the turn.
    StepBegan {
        steering: Vec<Rc<str>>,
    },
    StepsEnded,
    AttemptEnded(ChatView),
    LoopEnded {
        has_failed: bool,
        chat: ChatView,
    },
    Cancelled(AskId),
    ResendWanted,
    Interrupted {
        resend: bool,
    },
    /// The service was cleared.
    Cleared,
    /// The chat is gone, or the service is disposed.
    Closed,
    /// A hook still holds up the loop after an interrupt, so it may be waiting for an ask of its own.
    HookStuck,
}

#[derive(Debug, Default)]
pub struct Effects {
    pub next: Next,
    /// The attempt under way is to be interrupted.
    pub aborts: bool,
    /// These asks belong to the turn under way from now on, or to the one that `next` begins.
    pub joined: Vec<AskId>,
    /// These asks are over.
    pub settled: Vec<AskId>,
    /// These asks are over, and get the loop's failure.
    pub failed: Vec<AskId>,
    /// The callers of these asks wait no longer, though their turns are still to come.
    pub released: Vec<AskId>,
}

/// What the send loop is to do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Next {
    /// There is nothing more for it to do.
    #[default]
    Rest,
    /// A new loop is to wait for the lock.
    Launch,
    Turn(Way),
    /// The turn under way gets another attempt, since a hook or tool asked for that.
    Resend,
    /// The turn under way gets another attempt, since one of its calls was decided.
    Resume,
    TooManyResends,
}

impl Ask {
    /// A bare send whose caller has had its answer. No caller has the id 0.
    pub(super) fn of_nobody() -> Self {
        Self {
            id: 0,
            way: Way::Send,
            is_bare: true,
            is_awaited: false,
        }
    }

    pub(super) fn question(&self) -> Option<&Rc<str>> {
        match &self.way {
            Way::Question(id) => Some(id),
            _ => None,
        }
    }

    /// Whether it is a bare send that follows no queued question.
    pub(super) fn is_plain_send(&self) -> bool {
        self.is_bare && self.way == Way::Send
    }
}
