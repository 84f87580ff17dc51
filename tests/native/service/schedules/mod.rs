//! The send loop under seeded random schedules: two tabs ask in every way, decide, stop and die at any moment,
//! while hooks ask for more and the model fails.

mod checks;
mod ledger;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use chatkeep::{
    activity::Status,
    base::{
        error::Kind,
        ports::{Runtime, Signal},
        task::{OnDrop, Task},
        value::Record,
    },
    model::Role,
    service::{
        asking::{self, AskOptions, WhenBusy},
        hooks::Target,
        output::Sent,
        redo::RedoWay,
        tools::decisions::Decision,
    },
};
use fastrand::Rng;
use ledger::{KEY, Ledger};

use super::calls::{answer, waiting};
use crate::support::{
    TestSignal, World,
    service::{Piece, Tab, answering, started, with_request},
};

struct Simulation {
    world: World,
    rng: Rc<RefCell<Rng>>,
    /// Every tab that was opened, also those that were killed.
    all_tabs: RefCell<Vec<Tab>>,
    ledger: Rc<RefCell<Ledger>>,
    /// Nothing fails or is stopped while this is set, though tabs may still die.
    is_calm: Rc<Cell<bool>>,
    unsettled: Rc<Cell<usize>>,
    signals: RefCell<Vec<TestSignal>>,
}

impl Simulation {
    fn open(&self) -> Tab {
        let (tab, rng) = (self.world.tab(), self.rng.clone());
        let (is_calm, ledger) = (self.is_calm.clone(), self.ledger.clone());
        tab.app.is_parallel.set(rng.borrow_mut().bool());
        tab.app.model.set(move |request| {
            ledger.borrow_mut().check_request(request, is_calm.get());
            let (mut pieces, rng) = (answering(request), &mut rng.borrow_mut());
            let at = rng.usize(..=pieces.len());
            match rng.u8(..10) {
                0 if !is_calm.get() => {
                    pieces.insert(at, Piece::Fail(Kind::Network.error("offline")))
                }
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

    /// Options with a signal that may fire later and, with a `model`, with that and a key.
    fn options(&self, model: Option<&str>) -> AskOptions {
        let request = model.map(|model| Record::new().with("model", model).with("apiKey", KEY));
        let signal = TestSignal::default();
        self.signals.borrow_mut().push(signal.clone());
        AskOptions {
            signal: Signal::read(signal.value()).unwrap(),
            ..with_request(request.unwrap_or_default())
        }
    }

    /// Notes the text as accepted once `work` has resolved.
    fn accepting<T: 'static>(&self, text: &str, work: Task<'static, T>) -> Task<'static, ()> {
        let (ledger, text) = (self.ledger.clone(), text.to_owned());
        Box::pin(async move { work.await.map(|_| ledger.borrow_mut().accepted.push(text)) })
    }

    /// Sends a question to a model of its own, and checks that it gets no other question's answer.
    fn send(&self, tab: &Tab, at: usize, text: &str) -> Task<'static, ()> {
        let model = format!("model of {text}");
        self.ledger.borrow_mut().note_sent(text, at, &model);
        let (question, options) = (tab.question(text), self.options(Some(&model)));
        let sent = started(asking::send_question(
            &tab.context,
            question,
            WhenBusy::Queue,
            options,
        ));
        let (ledger, own) = (self.ledger.clone(), text.to_owned());
        self.accepting(
            text,
            Box::pin(async move {
                let Sent { message, .. } = sent.await?;
                message
                    .iter()
                    .for_each(|reply| ledger.borrow().check_reply(&own, reply));
                Ok(())
            }),
        )
    }

    fn act(&self, tab: &mut Tab, at: usize, number: usize) {
        let mut rng = self.rng.borrow_mut().fork();
        let tools = rng.choice(["", "", "tide", "tide tide", "book tide", "pick"]);
        let text = format!("q{number} {}", tools.unwrap());
        let (context, shown) = (&tab.context, tab.service().chat.shown());
        let mut pick = |role| {
            rng.choice(
                shown
                    .iter()
                    .filter(|message| message.role == role)
                    .collect::<Vec<_>>(),
            )
            .cloned()
        };
        let (question, reply) = (pick(Role::User), pick(Role::Assistant));
        let is_busy = tab.service().activity.state().status != Status::Idle
            || tab.service().chat.is_elsewhere();
        let unit =
            |asked| Some(Box::pin(async { started::<Sent>(asked).await.map(drop) }) as Task<()>);
        let again = |way| unit(asking::ask_again(context, way, self.options(None)));
        let decision = |for_approval, decision| {
            unit(asking::decide(
                context,
                waiting(tab, for_approval).pop()?,
                decision,
                self.options(None),
            ))
        };
        let choice = rng.u8(..22);
        println!(
            "  tab {at} does {choice} with {text} on {:?} and {:?}",
            tab.shown(),
            tab.queued()
        );
        if choice < 7 && !is_busy {
            let on_show = [waiting(tab, true), waiting(tab, false)].concat();
            self.ledger.borrow_mut().seen_calls.extend(on_show);
        }
        let work = match choice {
            0..4 => Some(self.send(tab, at, &text)),
            4 => Some(self.accepting(&text, tab.write(&text))),
            5 => Some(self.accepting(&text, tab.enqueue(&text))),
            6 if is_busy => {
                self.ledger.borrow_mut().steering.push(text.clone());
                let steered = asking::send_question(
                    context,
                    tab.question(&text),
                    WhenBusy::Steer,
                    self.options(None),
                );
                Some(self.accepting(&text, started(steered)))
            }
            6..9 => Some(tab.send()),
            9 | 10 => decision(true, Decision::Approve(None)),
            11 => decision(true, Decision::Deny(None)),
            12 => decision(false, answer("red")),
            13 => question
                .filter(|old| tab.service().chat.has_loaded(&old.id))
                .map(|old| {
                    self.ledger
                        .borrow_mut()
                        .note_edit(&text, &old.content, &shown);
                    let edited = asking::edit(
                        context,
                        old.id.clone(),
                        text.as_str().into(),
                        None,
                        self.options(None),
                    );
                    self.accepting(&text, started(edited))
                }),
            14 => reply.and_then(|reply| {
                let model = rng.bool().then(|| format!("other {number}"));
                model
                    .iter()
                    .for_each(|model| self.ledger.borrow_mut().note_choice(model, &reply, &shown));
                let way = RedoWay::Regenerate(Some(reply.id.clone()));
                unit(asking::ask_again(
                    context,
                    way,
                    self.options(model.as_deref()),
                ))
            }),
            15 => again(RedoWay::Continue),
            16 | 17 => again(RedoWay::Retry),
            18..21 if self.is_calm.get() => None,
            18 => {
                self.signals
                    .borrow_mut()
                    .pop()
                    .iter()
                    .for_each(|signal| signal.0.set(true));
                None
            }
            19 | 20 => {
                tab.service().interrupt(rng.bool());
                None
            }
            _ => {
                tab.kill();
                let on_disk = String::from_utf8(self.world.raw_chat().unwrap_or_default()).unwrap();
                self.ledger.borrow_mut().note_kill(&on_disk);
                *tab = self.open();
                None
            }
        };
        work.into_iter().for_each(|work| self.watch(tab, work));
        self.world
            .idle(rng.choice([0, 0, 3, 15, 40, 120, 400]).unwrap());
    }

    /// Counts `work` as unsettled until it ends, or its tab dies.
    fn watch(&self, tab: &Tab, work: Task<'static, ()>) {
        let unsettled = self.unsettled.clone();
        unsettled.update(|count| count + 1);
        let settle = OnDrop(move || unsettled.update(|count| count - 1));
        tab.spawn(async move {
            let _settle = settle;
            if let Err(error) = work.await {
                let is_expected = matches!(
                    error.kind(),
                    Some(Kind::Network | Kind::Aborted | Kind::ResendLimit | Kind::Busy)
                );
                assert!(
                    is_expected
                        || ["no reply to continue", "follows no question"]
                            .iter()
                            .any(|words| error.to_string().contains(words)),
                    "{error}"
                );
            }
        });
    }

    /// Waits until every promise has settled, and the tabs are at rest.
    fn rest(&self, tabs: &[Tab]) {
        let is_busy = |tab: &Tab| tab.service().activity.state().status != Status::Idle;
        let limit = self.world.runtime.now() + 300_000.0;
        self.world.wait(async {
            while self.unsettled.get() > 0 || tabs.iter().any(is_busy) {
                assert!(self.world.runtime.now() < limit, "every promise settles");
                self.world.runtime.sleep(10).await;
            }
        });
        self.world.idle(200);
    }
}

fn check(seed: u64) {
    let simulation = Simulation {
        world: World::new(),
        rng: Rc::new(RefCell::new(Rng::with_seed(seed))),
        all_tabs: RefCell::default(),
        ledger: Rc::default(),
        is_calm: Rc::new(Cell::new(seed.is_multiple_of(3))),
        unsettled: Rc::default(),
        signals: RefCell::default(),
    };
    let mut tabs = [simulation.open(), simulation.open()];
    for number in 0..24 {
        let at = usize::from(simulation.rng.borrow_mut().u8(..4) == 0);
        simulation.act(&mut tabs[at], at, number);
    }
    simulation.ledger.borrow_mut().had_trouble = !simulation.is_calm.replace(true);
    simulation.rest(&tabs);

    // The last question waits behind any calls that the queued ones lead to.
    let on_show = |tab| [waiting(tab, true), waiting(tab, false)].concat();
    simulation
        .ledger
        .borrow_mut()
        .seen_calls
        .extend(on_show(&tabs[0]));
    let last = simulation.send(&tabs[0], 0, "q99");
    simulation.watch(&tabs[0], last);
    simulation.rest(&tabs);
    while !on_show(&tabs[1]).is_empty() {
        let decided = match waiting(&tabs[1], true).pop() {
            Some(id) => tabs[1].decide(id, Decision::Approve(None)),
            None => tabs[1].decide(waiting(&tabs[1], false).remove(0), answer("red")),
        };
        simulation.watch(&tabs[1], decided);
        simulation.rest(&tabs);
    }
    checks::check_all(&simulation, &tabs);
}

#[test]
fn nothing_is_lost_doubled_out_of_place_or_sent_elsewhere() {
    let count = |name, usual| std::env::var(name).map_or(usual, |count| count.parse().unwrap());
    for seed in count("FIRST_SEED", 0)..count("SEEDS", 300) {
        println!("seed {seed}");
        check(seed);
    }
}
