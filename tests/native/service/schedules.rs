//! The send loop under seeded random schedules: two tabs type, send, decide, interrupt and die at any moment,
//! while hooks write and the model fails.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    rc::Rc,
};

use chatkeep::{
    activity::Status,
    base::{error::Kind, ports::Runtime, task::Task},
    model::Role,
    service::{
        hooks::Target,
        tools::decisions::{Decision, decide},
    },
};
use fastrand::Rng;

use super::calls::{answer, waiting};
use crate::support::{
    World,
    service::{Piece, Tab, answering, started},
};

struct Simulation {
    world: World,
    rng: Rc<RefCell<Rng>>,
    /// Also those that were killed.
    all_tabs: RefCell<Vec<Tab>>,
    /// The questions whose write resolved.
    stored: Rc<RefCell<Vec<String>>>,
    is_calm: Rc<Cell<bool>>,
}

impl Simulation {
    fn open(&self) -> Tab {
        let (tab, rng, is_calm) = (self.world.tab(), self.rng.clone(), self.is_calm.clone());
        tab.app.is_parallel.set(rng.borrow_mut().bool());
        tab.app.model.set(move |request| {
            let (mut pieces, rng) = (answering(request), &mut rng.borrow_mut());
            let at = rng.usize(..=pieces.len());
            match rng.u8(..10) {
                _ if is_calm.get() => {}
                0 => pieces.insert(at, Piece::Fail(Kind::Network.error("offline"))),
                1 => pieces.insert(at, Piece::Wait(1200)),
                _ => {}
            }
            pieces
        });
        for target in [
            Target::BeforeSend,
            Target::AfterSend,
            Target::AfterSendLoop,
            Target::ToolBefore,
        ] {
            let (rng, runtime, is_calm) = (
                self.rng.clone(),
                self.world.runtime.clone(),
                self.is_calm.clone(),
            );
            tab.hook(target, move |tab| {
                let choice = rng.borrow_mut().u8(..16);
                let pause = runtime.sleep(if choice < 4 { 60 } else { 0 });
                match choice {
                    _ if is_calm.get() => {}
                    4 => tab.service().set_needs_resend(),
                    5 => tab.service().interrupt(true),
                    6 => return tab.send(),
                    _ => {}
                }
                Box::pin(async {
                    pause.await;
                    Ok(())
                })
            });
        }
        self.all_tabs.borrow_mut().push(tab.clone());
        tab
    }

    fn act(&self, tab: &mut Tab, number: usize, unsettled: &Rc<Cell<usize>>) {
        let mut rng = self.rng.borrow_mut().fork();
        let question = format!(
            "q{number} {}",
            rng.choice(["", "", "tide", "tide tide", "book tide", "pick"])
                .unwrap()
        );
        let note = |written: Task<'static, ()>| -> Task<'static, ()> {
            let (stored, question) = (self.stored.clone(), question.clone());
            Box::pin(async move { written.await.map(|()| stored.borrow_mut().push(question)) })
        };
        let decision = |for_approval, decision| {
            waiting(tab, for_approval)
                .pop()
                .map(|id| started(decide(&tab.context, id, decision)))
        };
        let work = match rng.u8(..14) {
            0..4 => {
                let asked = tab.ask(&question);
                Some(note(Box::pin(async { asked.await.map(drop) })))
            }
            4 => Some(note(tab.write(&question))),
            5 => Some(note(tab.enqueue(&question))),
            6 | 7 => Some(tab.send()),
            8 => decision(true, Decision::Approve(None)),
            9 => decision(true, Decision::Deny(None)),
            10 => decision(false, answer("red")),
            11 | 12 => {
                tab.service().interrupt(rng.bool());
                None
            }
            _ => {
                tab.kill();
                *tab = self.open();
                None
            }
        };
        if let Some(work) = work {
            unsettled.update(|count| count + 1);
            let unsettled = unsettled.clone();
            // Dropped when it ends, or with its tab.
            let settle = chatkeep::base::task::OnDrop(move || unsettled.update(|count| count - 1));
            tab.spawn(async move {
                let _settle = settle;
                if let Err(error) = work.await {
                    assert!(
                        matches!(
                            error.kind(),
                            Some(Kind::Network | Kind::Aborted | Kind::ResendLimit)
                        ),
                        "{error}"
                    );
                }
            });
        }
        self.world
            .idle(rng.choice([0, 0, 3, 15, 40, 120, 400]).unwrap());
    }
}

fn check(seed: u64) {
    let simulation = Simulation {
        world: World::new(),
        rng: Rc::new(RefCell::new(Rng::with_seed(seed))),
        all_tabs: RefCell::default(),
        stored: Rc::default(),
        is_calm: Rc::default(),
    };
    let (world, unsettled) = (&simulation.world, Rc::new(Cell::new(0)));
    let mut tabs = [simulation.open(), simulation.open()];
    for number in 0..20 {
        let at = usize::from(simulation.rng.borrow_mut().u8(..4) == 0);
        simulation.act(&mut tabs[at], number, &unsettled);
    }
    simulation.is_calm.set(true);
    world.wait(async {
        while unsettled.get() > 0
            || tabs
                .iter()
                .any(|tab| tab.service().activity.state().status != Status::Idle)
        {
            world.runtime.sleep(10).await;
        }
    });

    let last = world.wait(tabs[0].ask("q99")).unwrap().message.unwrap();
    world.idle(200);
    let shown = world.tab().shown();
    assert_eq!(&*last.content, "a99", "the chat goes on: {shown:?}");
    assert!(
        tabs.iter()
            .all(|tab| tab.shown() == shown && tab.queued().is_empty()),
        "the tabs agree"
    );
    for question in simulation.stored.borrow().iter() {
        assert_eq!(
            shown.iter().filter(|text| *text == question).count(),
            1,
            "{question} in {shown:?}"
        );
    }

    let (mut open, mut asked) = (Vec::new(), "");
    let messages = tabs[0].service().chat.shown();
    for message in &messages {
        match message.role {
            Role::Tool => assert!(
                open.extract_if(.., |id| Some(&*id) == message.call_id.as_ref())
                    .count()
                    == 1,
                "one result for a call: {shown:?}"
            ),
            Role::User => asked = message.content.split(' ').next().unwrap(),
            _ if message.interrupted.is_some() || !message.calls.is_empty() => {}
            _ => assert_eq!(
                message.content[1..],
                *asked.get(1..).unwrap_or_default(),
                "an answer follows its question: {shown:?}"
            ),
        }
        assert!(
            message.role != Role::User || open.is_empty(),
            "no question comes between a call and its result: {shown:?}"
        );
        open.extend(message.calls.iter().map(|call| call.id.clone()));
    }
    let mut started = HashSet::new();
    for tab in simulation.all_tabs.borrow().iter() {
        assert!(
            tab.app
                .tool
                .started
                .borrow()
                .iter()
                .all(|(id, _)| started.insert(id.clone())),
            "a call ran twice"
        );
    }
    assert!(
        world.runtime.logged.borrow().is_empty(),
        "{:?}",
        world.runtime.logged.borrow()
    );
}

#[test]
fn nothing_is_lost_doubled_or_out_of_place() {
    for seed in 0..std::env::var("SEEDS").map_or(150, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        check(seed);
    }
}
