//! The list of a store so large that it is not looked through at each start.

use std::rc::Rc;

use chatkeep::store::{Backend, Table};
use serde_json::{Value as Json, json};

use super::{samples::*, shelf::*};
use crate::support::{Fault, value};

const TOUCHED: &str = ".chatkeep/chats/touched";

fn many(count: u64) -> Shelf {
    let mut shelf = Shelf::new();
    for at in 0..count {
        shelf.write(&format!("c{at}"), &session_row("user", "Hi", at), false);
    }
    shelf.list();
    shelf.reload();
    shelf
}

fn finish_background_work(shelf: &Shelf) {
    shelf.world.idle(3000);
}

/// The list that the chats themselves give.
fn true_list(shelf: &Shelf) -> Json {
    let mut copy = Shelf::new();
    let (from, to) = (&shelf.world, &copy.world);
    for table in [Table::chats(), Table::about()] {
        for key in from.run(from.tables.keys(&table)).unwrap() {
            let text = from.get(&table, &key).unwrap();
            to.run(to.tables.write(&table, &key, text.as_bytes(), false))
                .unwrap();
        }
    }
    copy.reload();
    copy.list()
}

#[test]
fn after_a_turn_and_a_reload_it_costs_the_same_in_a_store_of_any_size() {
    let calls = [150, 600].map(|count| {
        let mut shelf = many(count);
        shelf.write("c3", &session_row("user", "Again", 9000), true);
        shelf.reload();
        shelf.world.disk.work.take();
        let calls = shelf.world.run(async {
            let list = shelf.library.list().await.unwrap();
            assert_eq!(list[0].get("name").as_str(), Some("c3"));
            assert_eq!(list.len() as u64, count);
            shelf.world.disk.work.take().calls
        });
        assert_eq!(shelf.files_in(TOUCHED).len(), 1);
        finish_background_work(&shelf);
        assert!(shelf.files_in(TOUCHED).is_empty());
        calls
    });
    assert_eq!(calls[0], calls[1]);
}

#[test]
fn what_another_program_appends_is_found_in_the_background() {
    let mut shelf = many(150);
    let (old, new) = (session_row("user", "Hi", 3), session_row("user", "?", 9000));
    let files = &shelf.world.disk.files;
    let appended = files.write("chats/c3", old.len() as u64, new.as_bytes());
    shelf.world.run(appended).unwrap();
    shelf.list();
    finish_background_work(&shelf);
    shelf.reload();
    assert_eq!(shelf.list()[0]["name"], "c3");
}

#[test]
fn a_mark_goes_with_its_chat() {
    let shelf = many(1);
    shelf.write("c0", &session_row("user", "Again", 5), true);
    assert_eq!(shelf.files_in(TOUCHED).len(), 1);
    shelf.delete("c0");
    assert!(shelf.files_in(TOUCHED).is_empty());
}

/// Writes land at every point of the background work, of two tabs that do not hear of them.
#[test]
fn the_first_list_is_right_after_any_changes_and_crashes() {
    for seed in 0..12 {
        let (mut shelf, mut rng) = (many(120), fastrand::Rng::with_seed(seed));
        let mut other = Rc::clone(&shelf.library);
        for step in 0..25 {
            let (world, library) = (&shelf.world, &shelf.library);
            world.pass(11_000.0);
            world.run(other.list()).unwrap();
            world.idle(rng.u32(..1200));
            if rng.u8(..3) == 0 {
                world.disk.plan(rng.usize(..25), Fault::Crash(0));
            }
            let (name, chats) = (format!("c{}", rng.u8(115..125)), Table::chats());
            let row = session_row("user", &format!("Step {step}"), 1000 + step);
            let write = |append| world.tables.write(&chats, &name, row.as_bytes(), append);
            // It fails if the disk crashes, or the chat is not there.
            let _ = match rng.u8(..6) {
                0 => world.run(library.delete(&name)),
                1 => world.run(write(false)),
                2 => world.run(library.set_title(&name, &format!("Title {step}"))),
                3 => world.run(library.update(&name, value!({ "metadata": { "step": step } }))),
                _ => world.run(write(true)),
            };
            world.disk.repair();
            world.run(world.tables.recover()).unwrap();
            if rng.bool() {
                other = Rc::clone(library);
            }
            shelf.reload();
            let without_times = |mut list: Json| {
                let chats = list.as_array_mut().unwrap();
                // An empty chat has its file's time.
                chats.retain(|chat| chat["title"] != chat["name"]);
                json!(chats)
            };
            let listed = without_times(shelf.list());
            assert_eq!(listed, without_times(true_list(&shelf)), "{seed}, {step}");
        }
    }
}
