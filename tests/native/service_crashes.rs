//! What a crash or a failed call can leave of a service's chat, at every point where it can happen.

use chatkeep::{
    base::error::Result,
    chat::{CallEvent, Entry, Message, Role},
    files::Backend,
    model::Call,
    service::open_chat::Chat,
};
use std::rc::Rc;

use crate::support::{Fault, World};

fn message(id: &str, role: Role) -> Message {
    Message::with_id(id.into(), role, id.into(), 1000.0)
}

/// Each write of a chat, and what a load shows if it was the last.
fn steps() -> Vec<(Vec<Entry>, &'static str)> {
    let says = |id, role| Entry::from(message(id, role));
    let draft = |content: &str| Entry::Draft {
        id: "Ahoy⛵".into(),
        content: content.into(),
        reasoning: "".into(),
        at: 1000.0,
        extends: None,
    };
    let calls = Message {
        calls: ["a", "b"]
            .map(|id| Call::new(id, "tide", "{}".into()))
            .into(),
        runs_calls: true,
        ..message("Wait", Role::Assistant)
    };
    let event = |call: &str, event| Entry::Call {
        message: "Wait".into(),
        call: call.into(),
        event,
    };
    let started = || CallEvent::Started { idempotent: false };
    let asked = CallEvent::Asked {
        approval: "b".into(),
    };
    let result = |text, call: &str| {
        message(text, Role::Tool)
            .answering(call.into(), None)
            .into()
    };
    vec![
        (vec![says("Hi", Role::User)], "Hi"),
        (vec![draft("Ah")], "Hi Ah…"),
        (vec![draft("oy⛵")], "Hi Ahoy⛵…"),
        (vec![says("Ahoy⛵", Role::Assistant)], "Hi Ahoy⛵"),
        (vec![Entry::Head(None), says("Swim?", Role::User)], "Swim?"),
        (vec![calls.into()], "Swim? Wait cancelled cancelled"),
        (vec![event("a", started())], "Swim? Wait unknown cancelled"),
        (
            vec![result("Low", "a"), result("Calm", "a")],
            "Swim? Wait Low Calm cancelled",
        ),
        (vec![event("b", asked)], "Swim? Wait Low Calm [b]"),
        (vec![event("b", CallEvent::Approved)], "Swim? Wait Low Calm"),
        (vec![event("b", started())], "Swim? Wait Low Calm unknown"),
        (vec![result("Booked", "b")], "Swim? Wait Low Calm Booked"),
        (vec![Entry::Head(Some("Ahoy⛵".into()))], "Hi Ahoy⛵"),
    ]
}

/// The messages, then the pending approvals in brackets.
fn shown(chat: &Chat) -> String {
    let word = |message: Rc<Message>| match (message.outcome, &message.interrupted) {
        (Some(outcome), _) => outcome.as_str().to_owned(),
        (_, Some(_)) => format!("{}…", message.content),
        _ => message.content.to_string(),
    };
    let approvals = chat
        .open_calls()
        .into_iter()
        .filter(|call| call.awaits_approval());
    let words = chat.shown().into_iter().map(word);
    let words: Vec<_> = words
        .chain(approvals.map(|call| format!("[{}]", call.call.id)))
        .collect();
    words.join(" ")
}

fn write_in_one_turn(
    world: &World,
    chat: &Rc<Chat>,
    mut after_each: impl FnMut(&'static str),
) -> Result<()> {
    let _turn = world.run(chat.begin_turn())?;
    for (entries, expected) in steps() {
        world.run(chat.write(entries))?;
        after_each(expected);
    }
    Ok(())
}

fn assert_goes_on(world: &World, chat: &Rc<Chat>, before: &str, case: &str) {
    let turn = world.run(chat.begin_turn()).unwrap();
    for (id, role) in [("Again", Role::User), ("Here", Role::Assistant)] {
        world
            .run(chat.write(vec![message(id, role).into()]))
            .unwrap();
    }
    drop(turn);
    // A question settles the call that was asked about or approved.
    let expected = format!("{} Again Here", before.replace("[b]", "denied"))
        .replace("Calm Again", "Calm cancelled Again");
    assert_eq!(shown(chat), expected.trim_start(), "{case}");
    assert_eq!(
        shown(&world.service_chat()),
        expected.trim_start(),
        "{case}"
    );
}

#[test]
fn a_file_cut_at_any_byte_loads_as_whole_steps_and_takes_the_next_turn() {
    let (world, mut ends) = (World::new(), vec![(0, "")]);
    let note_end = |expected| ends.push((world.raw_chat().unwrap().len(), expected));
    write_in_one_turn(&world, &world.service_chat(), note_end).unwrap();
    let (bytes, store_id) = (
        world.raw_chat().unwrap(),
        world.run(world.store().identity(false)).unwrap().id,
    );
    println!("{} bytes", bytes.len());

    for cut in 0..=bytes.len() {
        let (world, case) = (World::with_chat(&bytes[..cut]), format!("cut at {cut}"));
        world
            .run(
                world
                    .disk
                    .files
                    .write(".chatkeep/chats/store/id", 0, store_id.as_bytes()),
            )
            .unwrap();
        let chat = world.service_chat();
        // A write is whole at its closing brace, one byte before its line break.
        let (_, expected) = ends.iter().rfind(|(end, _)| *end <= cut + 1).unwrap();
        assert_eq!(shown(&chat), *expected, "{case}");
        assert_eq!(
            world.raw_chat().unwrap(),
            bytes[..cut],
            "loading wrote, {case}"
        );
        assert_goes_on(&world, &chat, expected, &case);
    }
}

#[test]
fn after_any_failed_call_the_chat_is_as_its_last_write_left_it_and_goes_on() {
    for fault in [Fault::Failure, Fault::Crash(500)] {
        for good_calls in 0.. {
            let (world, mut expected) = (World::new(), "");
            let chat = world.service_chat();
            world.disk.plan(good_calls, fault);
            let outcome = write_in_one_turn(&world, &chat, |shown| expected = shown);
            let (struck, case) = (world.repair(), format!("{fault:?} {good_calls}"));
            assert!(struck || outcome.is_ok(), "{case}");
            assert_eq!(shown(&world.service_chat()), expected, "{case}");
            assert_goes_on(&world, &chat, expected, &case);
            if !struck {
                break;
            }
        }
    }
}
