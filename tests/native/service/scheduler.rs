//! The scheduler by itself: events go in and effects come out, with no task, clock or file.

use std::rc::Rc;

use chatkeep::service::schedule::{
    Ask, AskId, Calls, ChatView, DrainPoint, Event, Next, Phase, QueuedKind, QueuedView, Schedule,
    Way,
};
use fastrand::Rng;

fn ask(id: AskId, way: Way) -> Ask {
    Ask {
        id,
        way,
        is_bare: false,
        is_awaited: true,
    }
}

fn question(id: &str) -> Way {
    Way::Question(id.into())
}

fn chat(inbox: &[(&str, QueuedKind)]) -> ChatView {
    let queued = |(id, kind): &(&str, QueuedKind)| QueuedView {
        id: (*id).into(),
        kind: *kind,
        is_question: true,
    };
    ChatView {
        inbox: inbox.iter().map(queued).collect(),
        max_resends: 2,
        ..ChatView::default()
    }
}

fn ended(chat: ChatView) -> Event {
    Event::LoopEnded {
        has_failed: false,
        chat,
    }
}

/// A schedule in the steps of ask 1, which is for the question `q1`.
fn answering() -> Schedule {
    let mut schedule = Schedule::default();
    assert_eq!(
        schedule.handle(Event::Asked(ask(1, question("q1")))).next,
        Next::Launch
    );
    let locked = ChatView {
        unanswered: vec!["q1".into()],
        ..chat(&[])
    };
    assert_eq!(
        schedule.handle(Event::Locked(locked)).next,
        Next::Turn(question("q1"))
    );
    schedule.handle(Event::AttemptBegan);
    schedule.handle(Event::StepsBegan);
    schedule
}

#[test]
fn a_question_waits_behind_a_call_and_has_its_turn_after_the_decision() {
    let mut schedule = answering();
    schedule.handle(Event::Asked(ask(2, question("q2"))));
    let queued = chat(&[("q2", QueuedKind::Sent)]);
    let blocked = ChatView {
        calls: Calls::Waiting,
        ..queued.clone()
    };
    assert!(schedule.due(&blocked, DrainPoint::StepsEnded).is_empty());
    assert_eq!(
        schedule.handle(Event::AttemptEnded(blocked.clone())).next,
        Next::Rest
    );
    let rested = schedule.handle(ended(blocked));
    assert_eq!((rested.settled, rested.next), (vec![1, 2], Next::Rest));

    schedule.handle(Event::Asked(ask(3, Way::Decision)));
    let decided = ChatView {
        calls: Calls::Due,
        can_resume: true,
        ..queued.clone()
    };
    assert_eq!(
        schedule.handle(Event::Locked(decided)).next,
        Next::Turn(Way::Decision)
    );
    let next = schedule.handle(Event::AttemptEnded(queued));
    assert_eq!(
        (next.next, next.joined),
        (Next::Turn(question("q2")), vec![])
    );
}

#[test]
fn questions_that_nobody_waits_for_get_a_turn_each_until_the_user_stops() {
    let inbox = ["q1", "q2", "q3"].map(|id| (id, QueuedKind::Sent));
    let mut schedule = Schedule::default();
    schedule.handle(Event::Asked(ask(1, Way::Send)));
    assert_eq!(
        schedule.handle(Event::Locked(chat(&inbox))).next,
        Next::Turn(question("q1"))
    );
    assert_eq!(
        schedule.due(&chat(&inbox), DrainPoint::TurnBegins(&question("q1"))),
        [Rc::from("q1")]
    );
    schedule.handle(Event::AttemptBegan);
    assert_eq!(
        schedule.handle(Event::AttemptEnded(chat(&inbox[1..]))).next,
        Next::Turn(question("q2"))
    );
    assert!(schedule.handle(Event::Interrupted { resend: false }).aborts);
    assert_eq!(
        schedule.handle(Event::AttemptEnded(chat(&inbox[2..]))).next,
        Next::Rest
    );
}

#[test]
fn the_loop_gives_way_to_another_tabs_earlier_question() {
    let mut schedule = answering();
    schedule.handle(Event::Asked(ask(2, question("ours"))));
    let both = chat(&[("theirs", QueuedKind::Sent), ("ours", QueuedKind::Sent)]);
    assert_eq!(
        schedule.handle(Event::AttemptEnded(both.clone())).next,
        Next::Rest
    );
    assert_eq!(schedule.handle(ended(both.clone())).next, Next::Launch);
    // That tab had its place in line before us, so it must have died.
    assert_eq!(
        schedule.handle(Event::Locked(both)).next,
        Next::Turn(question("theirs"))
    );
}

#[test]
fn a_resend_comes_before_the_next_question_and_is_limited() {
    let mut schedule = answering();
    schedule.handle(Event::Asked(ask(2, question("q2"))));
    let nexts = [(); 3].map(|()| {
        schedule.handle(Event::ResendWanted);
        schedule
            .handle(Event::AttemptEnded(chat(&[("q2", QueuedKind::Sent)])))
            .next
    });
    assert_eq!(nexts, [Next::Resend, Next::Resend, Next::TooManyResends]);
}

#[test]
fn a_steering_message_joins_the_turn_or_else_has_the_next_one() {
    let inbox = chat(&[("q2", QueuedKind::Sent), ("s", QueuedKind::Steering)]);
    let mut schedule = answering();
    schedule.handle(Event::Asked(ask(2, question("q2"))));
    schedule.handle(Event::Asked(ask(3, question("s"))));
    let late = schedule.clone().handle(Event::AttemptEnded(inbox.clone()));
    assert_eq!(
        (late.next, late.joined),
        (Next::Turn(question("s")), vec![3])
    );
    let steering = schedule.steering(&inbox);
    assert_eq!(schedule.handle(Event::StepBegan { steering }).joined, [3]);
}

/// Plays the send loop's part with any events from outside between its own, and counts how often each ask settles.
struct Play {
    schedule: Schedule,
    rng: Rng,
    chat: ChatView,
    settled: Vec<u32>,
    actions_left: u32,
}

impl Play {
    fn handle(&mut self, event: Event) -> Next {
        let effects = self.schedule.handle(event);
        for id in effects
            .settled
            .iter()
            .chain(&effects.failed)
            .filter(|id| **id > 0)
        {
            self.settled[*id as usize - 1] += 1;
        }
        effects.next
    }

    fn act(&mut self) -> Next {
        let id = self.settled.len() as AskId + 1;
        let way = match self.rng.u8(..12) {
            0..4 => {
                let kind = self
                    .rng
                    .choice([QueuedKind::Sent, QueuedKind::Sent, QueuedKind::Steering])
                    .unwrap();
                self.chat
                    .inbox
                    .extend(chat(&[(&id.to_string(), kind)]).inbox);
                question(&id.to_string())
            }
            4..6 => Way::Send,
            6 => Way::Decision,
            7 => match self.settled.iter().rposition(|count| *count == 0) {
                Some(at) => return self.handle(Event::Cancelled(at as AskId + 1)),
                None => Way::Redo,
            },
            8 => return self.handle(Event::ResendWanted),
            9 => {
                let event = self
                    .rng
                    .choice([Event::Cleared, Event::Closed, Event::HookStuck])
                    .unwrap();
                return self.handle(event);
            }
            _ => {
                let resend = self.rng.bool();
                return self.handle(Event::Interrupted { resend });
            }
        };
        self.settled.push(0);
        let (is_bare, is_awaited) = (way == Way::Send && self.rng.bool(), self.rng.u8(..4) > 0);
        self.handle(Event::Asked(Ask {
            id,
            way,
            is_bare,
            is_awaited,
        }))
    }

    fn after_actions(&mut self, event: fn(ChatView) -> Event) -> Next {
        while self.actions_left > 0 && self.rng.bool() {
            self.actions_left -= 1;
            assert_eq!(self.act(), Next::Rest, "one loop runs at a time");
        }
        self.handle(event(self.chat.clone()))
    }

    fn run_loop(&mut self) -> Next {
        let mut next = self.after_actions(Event::Locked);
        for attempts in 0.. {
            assert!(attempts < 200, "the loop ends");
            if let Next::Turn(way) = &next {
                let due = self.schedule.due(&self.chat, DrainPoint::TurnBegins(way));
                self.chat.inbox.retain(|queued| !due.contains(&queued.id));
            }
            if matches!(next, Next::Rest | Next::TooManyResends) || self.rng.u8(..10) == 0 {
                break;
            }
            self.after_actions(|_| Event::AttemptBegan);
            self.after_actions(|_| Event::StepsBegan);
            self.chat.calls = self
                .rng
                .choice([Calls::None, Calls::None, Calls::Waiting])
                .unwrap();
            self.chat.can_resume = self.rng.bool();
            self.after_actions(|_| Event::StepsEnded);
            next = self.after_actions(Event::AttemptEnded);
        }
        self.after_actions(match next {
            Next::Rest => ended,
            _ => |chat| Event::LoopEnded {
                has_failed: true,
                chat,
            },
        })
    }
}

#[test]
fn every_ask_settles_once_whatever_comes_between() {
    for seed in 0..5000 {
        let mut play = Play {
            schedule: Schedule::default(),
            rng: Rng::with_seed(seed),
            chat: chat(&[]),
            settled: Vec::new(),
            actions_left: 20,
        };
        while play.actions_left > 0 {
            play.actions_left -= 1;
            let (mut next, mut loops) = (play.act(), 0);
            while next == Next::Launch {
                (next, loops) = (play.run_loop(), loops + 1);
                assert!(loops < 100, "seed {seed}: the loops end");
            }
            assert_eq!(play.schedule.phase(), Phase::Idle, "seed {seed}");
            assert!(
                play.settled.iter().all(|count| *count == 1),
                "seed {seed}: {:?}",
                play.settled
            );
        }
    }
}
