//! The work on the disk, counted. It must not grow with the chat, nor with the number of chats.

use chatkeep::{base::value::Value, files::Table, model::request::ContextWindow};

use super::stocked;
use crate::{
    library::{samples::session_row, shelf::Shelf},
    long_chats::many_messages,
    support::{CHAT, Work, World, asks, says, value},
};

pub const LENGTHS: [usize; 2] = [100, 100_000];

/// A short file is read whole, so the long chat may even cost less. Its numbers have a few more digits.
pub fn assert_no_dearer([short, long]: [Work; 2]) {
    let is_counted = short.calls > 0 && short.bytes_read > 0 && short.bytes_written > 0;
    let is_within = long.calls <= short.calls + 4
        && long.bytes_read <= short.bytes_read * 5 / 4
        && long.bytes_written <= short.bytes_written * 5 / 4;
    assert!(
        is_counted && is_within,
        "{short:?} for the short chat, and {long:?} for the long"
    );
}

pub fn window() -> Option<ContextWindow> {
    let window: Value = value!({ "maxTokens": 1000 });
    ContextWindow::read(window).unwrap()
}

#[test]
fn a_sessions_turn() {
    assert_no_dearer(LENGTHS.map(|length| {
        let world = World::with_chat(
            session_row("user", "Can I swim at Kelp Bay?", 1)
                .repeat(length)
                .as_bytes(),
        );
        let session = world.session();
        world.disk.work.take();
        world.model.will_reply(says("Yes"));
        world.send(&session, asks("And now?")).unwrap();
        assert_eq!(session.history().len(), length + 2);
        world.disk.work.take()
    }));
}

#[test]
fn opening_a_services_end_and_sending_under_a_window() {
    assert_no_dearer(LENGTHS.map(|length| {
        let mut shelf = Shelf::new();
        shelf
            .world
            .run(shelf.world.service_chat().write(many_messages(length)))
            .unwrap();
        shelf.world.idle(3000);
        shelf.reload();
        let world = &shelf.world;
        world.disk.work.take();
        let tab = world.tab_on(CHAT, Some(20));
        tab.app.window.replace(window());
        world.wait(tab.ask("q1 tide")).unwrap();
        assert_eq!(tab.shown().last().unwrap(), "a1");
        world.disk.work.take()
    }));
}

#[test]
fn a_start_a_list_and_a_turn_make_as_many_calls_in_a_store_of_any_size() {
    let calls = [150, 600].map(|count| {
        let (mut shelf, names) = stocked(count);
        shelf
            .world
            .wait(shelf.world.tab_on(&names[3], None).ask("q1"))
            .unwrap();
        shelf.world.listeners.take();
        shelf.world.pass(200.0);
        shelf.world.disk.work.take();
        shelf.reload();
        assert_eq!(shelf.list().as_array().unwrap().len(), count);
        shelf
            .world
            .wait(shelf.world.tab_on(&names[4], None).ask("q2"))
            .unwrap();
        shelf.world.disk.work.take().calls
    });
    assert_eq!(calls[0], calls[1]);
}

#[test]
fn deleting_all_chats_takes_work_in_proportion_to_their_number() {
    let [few, many] = [300, 1200].map(|count| {
        let (shelf, _) = stocked(count);
        shelf.world.disk.work.take();
        shelf
            .world
            .run(shelf.world.store().clear(Table::chats(), false))
            .unwrap();
        assert_eq!(shelf.world.disk.holders_of("harbour"), [""; 0]);
        shelf.world.disk.work.take()
    });
    assert!(
        many.calls <= few.calls * 4 && many.bytes_read < few.bytes_read * 5,
        "{few:?} {many:?}"
    );
}
