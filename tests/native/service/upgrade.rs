//! A log of version 1, as the first release wrote it.

use super::joining::join;
use chatkeep::service::{branches, tools::decisions::Decision};

use super::{calls::waiting, stored_text};
use crate::support::{
    EMPTYING, Fault, World,
    service::{Tab, started},
};

const RELEASED: &[u8] = include_bytes!("../../fixtures/released/service-1.jsonl");

/// Switches to the edited branch, whose call waits for approval.
fn assert_call_is_still_ours(world: &World, tab: &Tab) {
    let suite = tab
        .service()
        .chat
        .shown()
        .into_iter()
        .find(|message| &*message.content == "The suite")
        .unwrap();
    let loft = branches::siblings(tab.service(), suite.id.clone())
        .unwrap()
        .remove(1);
    world
        .wait(started(branches::switch(tab.service(), loft)))
        .unwrap();
    world
        .wait(tab.decide(waiting(tab, true).remove(0), Decision::Approve(None)))
        .unwrap();
    assert_eq!(tab.app.tool.started.borrow().len(), 1);
}

#[test]
fn a_kill_at_any_write_of_the_upgrade_loses_nothing() {
    let before = World::with_chat(RELEASED).tab().shown();
    for fault in [
        Fault::Failure,
        Fault::Crash(0),
        Fault::Crash(EMPTYING),
        Fault::Crash(1000),
    ] {
        for good_calls in 0.. {
            println!("{fault:?} {good_calls}");
            let world = World::with_chat(RELEASED);
            let tab = world.tab();
            assert_eq!(world.raw_chat().unwrap(), RELEASED, "loading never writes");
            world.disk.plan(good_calls, fault);
            let outcome = world.wait(tab.write("q1"));
            tab.kill();
            let (struck, next) = (world.repair(), world.tab());
            let shown = next.shown();
            assert!(
                shown.starts_with(&before) && (outcome.is_err() || shown[before.len()..] == ["q1"]),
                "{shown:?}"
            );
            assert!(next.service().chat.damage().unwrap().is_empty());
            assert_call_is_still_ours(&world, &next);
            assert!(stored_text(&world).contains(r#""version":2"#));
            if !struck {
                break;
            }
        }
    }
}

#[test]
fn copies_that_were_upgraded_apart_join_with_each_row_once() {
    let [a, b] = [(1, "q1"), (2, "q2")].map(|(device, question)| {
        let world = World::with_chat(RELEASED);
        world.runtime.random.set(device << 20);
        world.wait(world.tab().ask(question)).unwrap();
        world.raw_chat().unwrap()
    });
    let world = World::with_chat(&join(&join(&a, &b), RELEASED));
    let tab = world.tab();
    let question = tab.service().chat.shown().into_iter().rev().nth(1).unwrap();
    assert_eq!(
        branches::siblings(tab.service(), question.id.clone())
            .unwrap()
            .len(),
        2,
        "the two turns are versions of each other"
    );
    assert_eq!(stored_text(&world).matches("Booked cabin").count(), 1);
}
