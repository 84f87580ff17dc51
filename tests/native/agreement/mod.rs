//! Random programs on two copies of a chat. After each step, every reader of the chat must agree.
//! `AGREEMENT_SEEDS=500` runs more seeds, and `AGREEMENT_SEEDS=17..18` runs one.

mod readers;

use chatkeep::{
    base::{task::Task, value::Record},
    chat::Role,
    service::{
        branches, editing,
        tools::decisions::{Decision, waiting_calls},
    },
};
use fastrand::Rng;
use serde_json::json;

use crate::{
    library::shelf::Shelf,
    support::{
        CHAT,
        service::{Piece, Tab, answering, started},
    },
};

const STEPS: usize = 24;

struct Device {
    shelf: Shelf,
    tab: Tab,
    /// The words of the messages that were erased here.
    erased: Vec<String>,
}

fn open_tab(shelf: &Shelf, rng: &mut Rng) -> Tab {
    let tab = shelf
        .world
        .tab_on(CHAT, rng.choice([None, Some(1), Some(3)]).unwrap());
    // Each reply has words of its own, and lasts long enough for a draft of it to be stored.
    let runtime = shelf.world.runtime.clone();
    tab.app.model.set(move |request| match answering(request) {
        calls if matches!(calls[0], Piece::Call(_)) => calls,
        _ => {
            let word = |_| {
                Piece::Text(format!(
                    " w{}x ",
                    runtime.random.replace(runtime.random.get() + 1)
                ))
            };
            let words = (0..3).map(word).flat_map(|word| [word, Piece::Wait(600)]);
            let thought = runtime
                .random
                .get()
                .is_multiple_of(3)
                .then_some(Piece::Reasoning("Hm"));
            thought
                .into_iter()
                .chain(words)
                .chain([Piece::Usage(7, 3)])
                .collect()
        }
    });
    tab
}

fn unit<T: 'static>(task: Task<'static, T>) -> Task<'static, ()> {
    Box::pin(async { task.await.map(drop) })
}

impl Device {
    fn new(number: u32, rng: &mut Rng) -> Self {
        let shelf = Shelf::new();
        shelf.world.runtime.random.set(number << 24);
        Self {
            tab: open_tab(&shelf, rng),
            shelf,
            erased: Vec::new(),
        }
    }

    /// What the user asks for next. It may be refused, as when there is nothing to continue.
    fn request(&mut self, rng: &mut Rng) -> Task<'static, ()> {
        let (tab, service) = (&self.tab, self.tab.service());
        // Long questions put the start of the chat out of the reach of a first read of its end.
        let text = format!(
            "w{}x {} {}",
            rng.u32(1 << 30..),
            "~".repeat(rng.usize(..3) * 6000),
            rng.choice(["", "", "tide", "book", "tide book", "pick"])
                .unwrap()
        );
        let waiting = waiting_calls(&service.chat, true)
            .pop()
            .and_then(|call| call.get("id").string());
        let choice = rng.u8(..16);
        let Some(message) = rng.choice(service.chat.shown()) else {
            return unit(tab.ask(&text));
        };
        println!("{choice} on {} {:.20}", message.id, message.content);
        let id = message.id.clone();
        match (choice, waiting) {
            (0..6, Some(call)) => tab.decide(call, Decision::Approve(None)),
            (6, Some(call)) => tab.decide(call, Decision::Deny(None)),
            (7..10, _) if message.role == Role::User => tab.edit(id, &text),
            (7..9, _) => tab.regenerate(Some(id)),
            (10..12, _) => {
                self.erased
                    .extend(readers::words_of(&message.content).last());
                unit(started(editing::erase(service, id)))
            }
            (12, _) => unit(tab.continue_reply()),
            (13, _) => {
                let other = rng.choice(branches::siblings(service, id.clone()).unwrap_or_default());
                unit(started(branches::switch(service, other.unwrap_or(id))))
            }
            (14, _) => {
                let service = service.clone();
                Box::pin(async move {
                    editing::annotate(&service, id, Record::new().with("vote", true)).await
                })
            }
            _ => unit(tab.ask(&text)),
        }
    }

    /// A request that runs to its end, or is stopped, or whose tab is killed.
    fn act(&mut self, rng: &mut Rng) {
        let erased = self.erased.len();
        let (request, world) = (self.request(rng), &self.shelf.world);
        let (ending, moment) = (
            if self.erased.len() > erased {
                0
            } else {
                rng.u8(..6)
            },
            rng.choice([3, 30, 70, 700, 1500]).unwrap(),
        );
        println!("ending {ending} at {moment}");
        if ending < 4 {
            return world.wait(request).unwrap_or_else(|error| {
                println!("{error}");
                self.erased.truncate(erased);
            });
        }
        self.tab.spawn(async { drop(request.await) });
        world.idle(moment);
        if ending == 4 {
            self.tab.service().interrupt(false);
            return world.idle(300);
        }
        self.tab.kill();
        world.idle(200);
        self.shelf.reload();
        self.tab = open_tab(&self.shelf, rng);
    }

    fn join(&mut self, other: &Self) {
        if other.shelf.world.raw_chat().is_some() {
            let outcomes = self.shelf.restore(&other.shelf.back_up(&[CHAT])).unwrap();
            assert!(
                outcomes == json!([{ "name": CHAT }]) || outcomes[0]["kind"] == "duplicate",
                "{outcomes}"
            );
            self.erased.extend(other.erased.clone());
        }
    }
}

#[test]
fn every_reader_agrees_and_every_message_can_be_reached() {
    let seeds = std::env::var("AGREEMENT_SEEDS").unwrap_or("24".into());
    let (start, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    let mut seen = readers::Seen::default();
    for seed in start.parse().unwrap()..end.parse().unwrap() {
        let rng = &mut Rng::with_seed(seed);
        let [mut device, mut other] = [1, 2].map(|number| Device::new(number, rng));
        device.shelf.world.wait(device.tab.ask("w100000x")).unwrap();
        other.join(&device);
        for step in 0..STEPS {
            if rng.u8(..3) == 0 {
                std::mem::swap(&mut device, &mut other);
            }
            println!(
                "seed {seed}, step {step}, device {}",
                device.shelf.world.runtime.random.get() >> 24
            );
            match rng.u8(..6) {
                0 => device.join(&other),
                _ => device.act(rng),
            }
            device.shelf.world.idle(150);
            readers::check(&device.shelf, &device.tab, &device.erased, rng, &mut seen);
        }
        [device, other].iter().for_each(|device| device.tab.kill());
    }
    let readers::Seen {
        cut_short,
        waiting,
        hidden,
        partly_loaded,
    } = seen;
    assert!(
        [cut_short, waiting, hidden, partly_loaded]
            .iter()
            .all(|count| *count > 0),
        "the programs do too little"
    );
}
