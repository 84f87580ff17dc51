//! Stops each operation at every call to the disk, and runs it with every amount of room.

use std::{cell::RefCell, rc::Rc};

use chatkeep::{
    base::error::Result,
    chat::Attachment,
    files::Table,
    service::{editing, inbox},
    store::Action,
};
use serde_json::{Value as Json, json};

use super::{stocked, view};
use crate::{
    library::{samples::with_attachment, shelf::Shelf},
    support::{
        EMPTYING, Fault,
        service::{Tab, started},
        value,
    },
};

type Operation = fn(&Shelf, &[String]) -> Result<()>;

fn open(shelf: &Shelf, name: &str) -> Result<Tab> {
    let tab = Tab::open(
        shelf.world.runtime.clone(),
        Some((shelf.world.chats(), name)),
    );
    shelf.world.wait(tab.service().ready()).map(|()| tab)
}

fn say_with_file(shelf: &Shelf, name: &str) -> Result<()> {
    let tab = open(shelf, name)?;
    let mut question = tab.question("A secret");
    question.attachments.push(Attachment::new(
        "plan.txt",
        Rc::new(b"a secret plan".to_vec()),
    )?);
    let outcome = shelf
        .world
        .wait(started(inbox::write(&tab.context, question)));
    tab.kill();
    outcome
}

fn erase_first(shelf: &Shelf, names: &[String]) -> Result<()> {
    let tab = open(shelf, &names[0])?;
    let first = tab
        .service()
        .chat
        .shown()
        .first()
        .map(|message| message.id.clone());
    let outcome = first.map_or(Ok(true), |id| {
        shelf.world.wait(started(editing::erase(tab.service(), id)))
    });
    tab.kill();
    outcome.map(drop)
}

fn import_two(shelf: &Shelf, _: &[String]) -> Result<()> {
    let file = json!([
        with_attachment("x", "a secret"),
        with_attachment("y", "oilskins")
    ])
    .to_string();
    shelf.import_pieces([file.as_bytes()]).map(drop)
}

/// Each with a word that must be nowhere on the disk unless the user can see it.
const OPERATIONS: [(&str, Operation, &str); 8] = [
    (
        "a message with a file",
        |shelf, names| say_with_file(shelf, &names[1]),
        "secret",
    ),
    (
        "a first message",
        |shelf, _| say_with_file(shelf, "new.jsonl"),
        "secret",
    ),
    ("an import", import_two, "secret"),
    (
        "a title",
        |shelf, names| {
            shelf
                .world
                .run(shelf.library.set_title(&names[1], "A secret"))
        },
        "secret",
    ),
    (
        "metadata",
        |shelf, names| {
            shelf.world.run(
                shelf
                    .library
                    .update(&names[1], value!({ "metadata": { "secret": 1 } })),
            )
        },
        "secret",
    ),
    ("an erasure", erase_first, "oilskins"),
    (
        "a delete",
        |shelf, names| shelf.world.run(shelf.library.delete(&names[0])),
        "oilskins",
    ),
    (
        "a replacement",
        |shelf, names| {
            shelf.world.set(
                &Table::chats(),
                &names[1],
                "{\"role\":\"user\",\"content\":\"Other\"}\n",
                false,
            )
        },
        "word1",
    ),
];

struct Case {
    shelf: Shelf,
    names: Vec<String>,
    operation: Operation,
    word: &'static str,
    /// The views before and after the operation.
    views: [Json; 2],
}

impl Case {
    fn new((_, operation, word): (&str, Operation, &'static str)) -> Self {
        let (shelf, names) = stocked(3);
        let done = Shelf::on(shelf.world.copy());
        operation(&done, &names).unwrap();
        let views = [view(&Shelf::on(shelf.world.copy())), view(&done)];
        assert_ne!(views[0], views[1]);
        Self {
            shelf,
            names,
            operation,
            word,
            views,
        }
    }

    fn fresh(&self) -> Shelf {
        Shelf::on(self.shelf.world.copy())
    }

    /// After a restart, the store is as before or as after, has nothing of the other state, and goes on.
    fn check(&self, mut shelf: Shelf, outcome: &Result<()>, case: &str) {
        shelf.reload();
        let found = view(&shelf);
        assert!(
            found == self.views[1] || (outcome.is_err() && found == self.views[0]),
            "{case}: {outcome:?} leaves {found}"
        );
        if !found["chats"].to_string().contains(self.word) {
            assert_eq!(shelf.world.disk.holders_of(self.word), [""; 0], "{case}");
        }
        if found == self.views[0] {
            (self.operation)(&shelf, &self.names).unwrap_or_else(|error| panic!("{case}: {error}"));
            assert_eq!(view(&shelf), self.views[1], "{case}");
        }
    }
}

#[test]
fn a_crash_or_a_failed_call_leaves_the_old_state_or_the_new() {
    for operation in OPERATIONS {
        let case = Case::new(operation);
        for fault in [
            Fault::Failure,
            Fault::Crash(0),
            Fault::Crash(EMPTYING),
            Fault::Crash(1000),
        ] {
            for good_calls in 0.. {
                let shelf = case.fresh();
                shelf.world.disk.plan(good_calls, fault);
                let outcome = (case.operation)(&shelf, &case.names);
                // What was still under way dies with the page.
                shelf.world.idle(if shelf.world.disk.has_crashed() {
                    300
                } else {
                    0
                });
                if !shelf.world.disk.repair() {
                    break;
                }
                case.check(
                    shelf,
                    &outcome,
                    &format!("{}, {fault:?} at call {good_calls}", operation.0),
                );
            }
        }
    }
}

#[test]
fn a_full_disk_leaves_the_old_state_or_the_new() {
    for operation in OPERATIONS {
        let case = Case::new(operation);
        for room in (0..4000).step_by(37) {
            let shelf = case.fresh();
            shelf
                .world
                .disk
                .quota
                .set(Some(shelf.world.disk.used() + room));
            let outcome = (case.operation)(&shelf, &case.names);
            let name = format!("{} with {room} bytes free", operation.0);
            assert!(case.views.contains(&view(&shelf)), "{name}");
            assert!(
                outcome.is_ok() || (operation.0 != "a delete" && room < 3900),
                "{name}: {outcome:?}"
            );
            shelf.world.disk.quota.set(None);
            case.check(shelf, &outcome, &name);
        }
    }
}

#[test]
fn a_delete_that_has_taken_effect_is_announced_even_if_it_fails() {
    let (stock, names) = stocked(3);
    let mut failed_late = 0;
    for good_calls in 0.. {
        let (shelf, heard) = (Shelf::on(stock.world.copy()), Rc::new(RefCell::new(false)));
        let flag = heard.clone();
        shelf
            .world
            .listeners
            .borrow_mut()
            .push(Rc::new(move |notice| {
                *flag.borrow_mut() |=
                    notice.action == Action::Delete && notice.table_name == "chats"
            }));
        shelf.world.disk.plan(good_calls, Fault::Failure);
        let outcome = shelf.world.run(shelf.library.delete(&names[0]));
        if !shelf.world.disk.repair() {
            break;
        }
        let was_heard = *heard.borrow();
        let is_gone = view(&shelf)["chats"].get(&names[0]).is_none();
        assert_eq!(was_heard, is_gone, "call {good_calls}: {outcome:?}");
        failed_late += usize::from(is_gone && outcome.is_err());
    }
    assert!(failed_late > 0);
}
