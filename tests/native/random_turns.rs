//! Random turns from two tabs, with aborts, retention choices and storage faults, against a model
//! that is only a list of rows.

use std::rc::Rc;

use chatkeep::{
    base::{
        error::Kind,
        ports::Runtime,
        value::{Record, Value},
    },
    files::Table,
    session::Session,
};
use fastrand::Rng;
use futures_lite::future::{yield_now, zip};
use serde_json::{Value as Json, json};

use crate::support::{CHAT, Fault, TestSignal, World, call, plain_json, value};

const SEEDS: u64 = 150;
const STEPS: usize = 40;

struct Tab {
    session: Rc<Session>,
    /// How many rows of the file it has seen.
    seen: usize,
    pending: Option<Pending>,
}

#[derive(Clone)]
struct Pending {
    ids: Vec<String>,
    message: Json,
    /// The rows that the raw message stands for.
    rows: std::ops::Range<usize>,
}

/// One turn, and what it should do if it is retained.
struct Plan {
    input: Json,
    outgoing: Vec<Json>,
    reply: Json,
    call_ids: Vec<String>,
    input_rows: Vec<Json>,
    reply_rows: Vec<Json>,
    persist: bool,
}

fn plan(rng: &mut Rng, step: usize, now: u64, pending: Option<&Pending>) -> Plan {
    let persist = pending.is_some() || rng.u8(..6) > 0;
    let (mut outgoing, mut input_rows, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for id in pending.iter().flat_map(|pending| pending.ids.iter().rev()) {
        let mut result =
            json!({ "role": "tool", "tool_call_id": id, "content": format!("raw {id}") });
        outgoing.push(result.clone());
        if rng.bool() {
            result["message"] = json!(format!("summary {id}"));
            input_rows
                .push(json!({ "role": "tool", "content": result["message"], "timestamp": now }));
        }
        results.push(result);
    }
    let input = if pending.is_some() {
        json!({ "messages": results })
    } else {
        let content = format!("question {step} \"⛵\"\n");
        outgoing.push(json!({ "role": "user", "content": content }));
        input_rows.push(json!({ "role": "user", "content": content, "timestamp": now }));
        json!({ "message": { "content": content, "persist": persist } })
    };

    let call_ids: Vec<_> = (0..rng.usize(..6).saturating_sub(3))
        .map(|n| format!("c{step}-{n}"))
        .collect();
    let mut reply = json!({ "role": "assistant", "content": "", "reasoning_content": "thinking" });
    let mut reply_rows = Vec::new();
    if rng.u8(..4) > 0 {
        reply["content"] = json!(format!("answer {step}"));
        reply_rows
            .push(json!({ "role": "assistant", "content": reply["content"], "timestamp": now }));
    }
    if !call_ids.is_empty() {
        reply["tool_calls"] = call_ids.iter().map(|id| call(id, id)).collect();
    }
    for id in &call_ids {
        reply_rows.push(json!({ "role": "tool", "content": id, "name": "tide", "status": "requested", "timestamp": now }));
    }
    Plan {
        input,
        outgoing,
        reply,
        call_ids,
        input_rows,
        reply_rows,
        persist,
    }
}

fn history(rows: &[Json], pending: Option<&Pending>) -> Vec<Json> {
    let settled = rows
        .iter()
        .enumerate()
        .filter(|(at, _)| !pending.is_some_and(|p| p.rows.contains(at)));
    let entry = |(_, row): (usize, &Json)| {
        let role = if row["role"] == "user" {
            "user"
        } else {
            "assistant"
        };
        json!({ "role": role, "content": row["content"] })
    };
    settled
        .map(entry)
        .chain(pending.map(|p| p.message.clone()))
        .collect()
}

#[derive(Default, Debug)]
struct Outcomes {
    retained: usize,
    unretained: usize,
    aborted: usize,
    storage_failed: usize,
    crashed: usize,
}

struct Run {
    world: World,
    rng: Rng,
    rows: Vec<Json>,
    tabs: Vec<Tab>,
}

impl Run {
    fn open_tab(&self) -> Tab {
        Tab {
            session: self.world.session(),
            seen: self.rows.len(),
            pending: None,
        }
    }

    fn file_rows(&self) -> Vec<Json> {
        let text = self.world.get(&Table::chats(), CHAT).unwrap_or_default();
        // A turn of one row that a crash cut is a damaged line, and not a row.
        text.lines().flat_map(serde_json::from_str).collect()
    }

    fn turn(&mut self, step: usize, outcomes: &mut Outcomes) {
        let Self { world, rng, .. } = self;
        world.pass(1.0);
        world.model.reset();
        let tab = rng.usize(..self.tabs.len());
        let (session, pending) = (
            self.tabs[tab].session.clone(),
            self.tabs[tab].pending.clone(),
        );
        let plan = plan(rng, step, world.runtime.now() as u64, pending.as_ref());

        let (model_fails, entity_is_on) = (rng.u8(..10) == 0, rng.u8(..10) > 0);
        match model_fails {
            true => world.model.will_fail(),
            false => world.model.will_reply(value!({ "message": plan.reply })),
        }
        session.entity().set_persist(entity_is_on.into());
        let fault = [Fault::Failure, Fault::Crash(rng.usize(..=1000))][rng.usize(..2)];
        if rng.u8(..3) == 0 {
            world.disk.plan(rng.usize(..9), fault);
        }
        let (signal, abort_after) = (TestSignal::default(), rng.usize(..30));
        let Value::Record(input) = value!(plan.input) else {
            unreachable!()
        };
        let turn = session.send(
            world.lent(),
            input.with("signal", signal.value()).into(),
            None,
        );
        let abort = async {
            for _ in 0..abort_after {
                yield_now().await;
            }
            signal.0.set(true);
        };
        let (outcome, ()) = world.run(zip(turn.unwrap(), abort));
        let struck = world.repair();

        if let Some(request) = world.model.requests.borrow().first() {
            let expected = [history(&self.rows, pending.as_ref()), plan.outgoing.clone()].concat();
            assert_eq!(plain_json(request), json!(expected), "the request");
            self.tabs[tab].seen = self.rows.len();
        }
        let should_retain = plan.persist && entity_is_on;
        match outcome.as_ref().map_err(|error| error.kind()) {
            Ok(result) => {
                // The store may get past a failed call, and then the file must have the turn.
                assert!(!model_fails, "a failure went unreported");
                assert_eq!(*result.get("retained"), should_retain.into());
                *if should_retain {
                    &mut outcomes.retained
                } else {
                    &mut outcomes.unretained
                } += 1;
            }
            Err(Some(Kind::Aborted)) => outcomes.aborted += 1,
            Err(_) => {
                assert!(struck || model_fails, "failed without a cause: {outcome:?}");
                outcomes.storage_failed += usize::from(struck);
            }
        }

        let crashed = struck && fault != Fault::Failure;
        let added = plan.input_rows.len() + plan.reply_rows.len();
        // A crash after the last brace leaves a turn that is whole, though never acknowledged.
        let survived = crashed && self.file_rows().len() == self.rows.len() + added;
        if should_retain && (outcome.is_ok() || survived) {
            self.commit(tab, plan);
        }
        if crashed {
            outcomes.crashed += 1;
            self.tabs[tab] = self.open_tab();
        }
    }

    fn commit(&mut self, tab: usize, plan: Plan) {
        self.rows.extend(plan.input_rows);
        let start = self.rows.len();
        self.rows.extend(plan.reply_rows);
        self.tabs[tab].seen = self.rows.len();
        self.tabs[tab].pending = (!plan.call_ids.is_empty()).then_some(Pending {
            ids: plan.call_ids,
            message: plan.reply,
            rows: start..self.rows.len(),
        });
    }

    fn check(&mut self) {
        assert_eq!(self.file_rows(), self.rows, "the file");
        for tab in &mut self.tabs {
            let transcript: Vec<Record> = tab.session.entity().transcript();
            // A turn that failed before its request may or may not have caught up.
            if transcript.len() == self.rows.len() {
                tab.seen = self.rows.len();
            }
            let rows = &self.rows[..tab.seen];
            assert_eq!(plain_json(&transcript), json!(rows), "the transcript");
            let expected = history(rows, tab.pending.as_ref());
            assert_eq!(
                plain_json(&tab.session.history()),
                json!(expected),
                "the history"
            );
        }
    }
}

#[test]
fn history_transcript_and_file_agree_in_whole_turns() {
    let mut outcomes = Outcomes::default();
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut run = Run {
            world: World::new(),
            rng: Rng::with_seed(seed),
            rows: Vec::new(),
            tabs: Vec::new(),
        };
        run.tabs = vec![run.open_tab(), run.open_tab()];
        for step in 0..STEPS {
            run.turn(step, &mut outcomes);
            if run.rng.u8(..20) == 0 {
                run.tabs[0] = run.open_tab();
            }
            run.check();
        }
    }
    let Outcomes {
        retained,
        unretained,
        aborted,
        storage_failed,
        crashed,
    } = outcomes;
    let rarest = [retained, unretained, aborted, storage_failed, crashed]
        .into_iter()
        .min();
    assert!(
        rarest > Some(200),
        "a kind of turn was hardly tried: {outcomes:?}"
    );
}
