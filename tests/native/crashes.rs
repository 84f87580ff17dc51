//! What a crash or a failed call can leave behind, at every point where it can happen.

use chatkeep::{base::error::Kind, files::Table};

use crate::support::{CHAT, EMPTYING, Fault, World, asks, call, plain_json, says, value};

/// A file of four turns, and after each its length and its count of rows.
fn sample() -> (Vec<u8>, Vec<(usize, usize)>) {
    let world = World::new();
    let session = world.session();
    let calls = value!({ "message": { "content": "One moment ⛵", "tool_calls": [call("a", "Checking")] } });
    let result = value!({ "message": { "role": "tool", "tool_call_id": "a", "content": "raw" } });
    let mut ends = vec![(0, 0)];
    for (input, reply) in [
        (asks("Hi"), says("Ahoy")),
        (asks("Swim?"), calls),
        (result, says("Wait")),
        (asks("Ok"), says("Bye")),
    ] {
        world.model.will_reply(reply);
        world.send(&session, input).unwrap();
        ends.push((
            world.raw_chat().unwrap().len(),
            session.entity().transcript().len(),
        ));
    }
    (world.raw_chat().unwrap(), ends)
}

#[test]
fn a_file_cut_at_any_byte_loads_as_whole_turns_and_takes_the_next() {
    let (bytes, ends) = sample();
    let all_rows = World::with_chat(&bytes).session().entity().transcript();
    for cut in 0..=bytes.len() {
        let world = World::with_chat(&bytes[..cut]);
        let session = world.session();
        // A turn is whole at its closing brace, one byte before its line break.
        let (_, rows) = ends.iter().rfind(|(end, _)| *end <= cut + 1).unwrap();
        assert_eq!(
            session.entity().transcript(),
            all_rows[..*rows],
            "cut at {cut}"
        );
        assert_eq!(
            world.raw_chat().unwrap(),
            bytes[..cut],
            "loading wrote at {cut}"
        );

        world.model.will_reply(says("Still here"));
        world.send(&session, asks("Again")).unwrap();
        let reloaded = world.session().entity().transcript();
        assert_eq!(reloaded, session.entity().transcript(), "cut at {cut}");
        assert_eq!(reloaded.len(), rows + 2, "cut at {cut}");
    }
}

#[test]
fn an_unfinished_turn_longer_than_the_first_look_back_is_hidden() {
    let (whole, _) = sample();
    let world = World::with_chat(&whole);
    world.model.will_reply(says(&"a".repeat(100_000)));
    world
        .send(&world.session(), asks(&"q".repeat(100_000)))
        .unwrap();
    let bytes = world.raw_chat().unwrap();
    let cut = World::with_chat(&bytes[..bytes.len() - 2]);
    assert_eq!(cut.get(&Table::chats(), CHAT).unwrap().as_bytes(), whole);
}

#[test]
fn a_replaced_value_is_the_old_or_the_new_one_wherever_it_stops() {
    let table = Table::chats();
    for key in ["plain.jsonl", "needs/mapping"] {
        for old in [None, Some(""), Some("old value")] {
            for fault in [Fault::Failure, Fault::Crash(500), Fault::Crash(EMPTYING)] {
                for good_calls in 0.. {
                    let world = World::new();
                    let set = |text: &str| world.set(&table, key, text, false);
                    old.map(set).transpose().unwrap();
                    world.disk.plan(good_calls, fault);
                    let outcome = set("new value");
                    let struck = world.repair();

                    let (found, case) = (
                        world.get(&table, key),
                        format!("{key} {old:?} {fault:?} {good_calls}"),
                    );
                    // A fault in a step that only tidies up fails nothing.
                    assert!(struck || outcome.is_ok(), "{case}");
                    match (outcome.is_err(), fault) {
                        (false, _) => assert_eq!(found.as_deref(), Some("new value"), "{case}"),
                        (true, Fault::Failure) => assert_eq!(found.as_deref(), old, "{case}"),
                        (true, _) => assert!(
                            [old, Some("new value")].contains(&found.as_deref()),
                            "{case}"
                        ),
                    }
                    let keys = world.keys(&table);
                    assert_eq!(keys, Vec::from_iter(found.as_ref().map(|_| key)), "{case}");

                    world.set(&table, key, "!", true).unwrap();
                    assert_eq!(
                        world.get(&table, key),
                        Some(found.unwrap_or_default() + "!"),
                        "{case}"
                    );
                    world.delete(&table, key).unwrap();
                    assert_eq!(world.get(&table, key), None, "{case}");
                    if !struck {
                        break;
                    }
                }
            }
        }
    }
}

#[test]
fn a_failed_read_is_an_error_and_never_an_empty_chat() {
    let world = World::with_chat(&sample().0);
    let session = world.session();
    let rows = session.entity().transcript();
    for good_calls in 0..2 {
        // A single failure would only be tried again.
        world.disk.plan(good_calls, Fault::Crash(0));
        assert!(world.run(session.entity().load()).is_err());
        assert!(world.repair());
        assert_eq!(session.entity().transcript(), rows);
    }
}

#[test]
fn a_replacement_of_the_same_length_is_noticed() {
    let world = World::new();
    let session = world.session();
    world.model.will_reply(says("Noted"));
    world.send(&session, asks("secret")).unwrap();
    let redacted = world
        .get(&Table::chats(), CHAT)
        .unwrap()
        .replace("secret", "******");
    world.set(&Table::chats(), CHAT, &redacted, false).unwrap();

    world.model.will_reply(says("Fine"));
    world.send(&session, asks("Next")).unwrap();
    assert_eq!(
        plain_json(&world.model.requests.borrow()[1])[0]["content"],
        "******"
    );
}

#[test]
fn a_late_write_does_not_bring_back_a_deleted_chat() {
    let world = World::with_chat(&sample().0);
    let entity = world.session().entity().clone();
    let add = |text: &str| world.run(entity.add_user_message(&text.into(), value!({})).unwrap());
    world.delete(&Table::chats(), CHAT).unwrap();

    assert_eq!(
        add("late").unwrap_err().kind(),
        Some(Kind::TransactionSettled)
    );
    assert_eq!(world.raw_chat(), None);
    assert!(add("afresh").unwrap());
    assert_eq!(world.session().entity().transcript().len(), 1);
}
