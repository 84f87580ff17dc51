//! Two tabs on one chat.

use chatkeep::{activity::Status, base::error::Kind};

use crate::support::{
    World,
    service::{Piece, Tab},
};

fn two_tabs(world: &World) -> (Tab, Tab) {
    let (first, second) = (world.tab(), world.tab());
    first
        .app
        .model
        .will([Piece::Wait(500), Piece::Text("a1".into())]);
    let asked = first.ask("q1");
    first.spawn(async { drop(asked.await) });
    world.idle(200);
    (first, second)
}

#[test]
fn a_turn_is_elsewhere_before_its_first_word_and_until_it_ends() {
    let world = World::new();
    let (_, second) = two_tabs(&world);
    assert!(second.service().chat.is_elsewhere() && world.tab().service().chat.is_elsewhere());
    world.idle(600);
    assert!(!second.service().chat.is_elsewhere());
    assert_eq!(second.shown(), ["q1", "a1"]);
}

#[test]
fn a_killed_turn_is_nowhere() {
    let world = World::new();
    let (first, second) = two_tabs(&world);
    first.kill();
    world.idle(100);
    assert!(!second.service().chat.is_elsewhere());
    world.wait(second.send()).unwrap();
    assert_eq!(second.shown(), ["q1", "a1"]);
}

#[test]
fn a_send_whose_question_was_answered_meanwhile_asks_nothing() {
    let world = World::new();
    let (_, second) = two_tabs(&world);
    world.wait(second.send()).unwrap();
    assert!(second.app.model.requests.borrow().is_empty());
    assert_eq!(second.shown(), ["q1", "a1"]);
}

#[test]
fn a_new_question_waits_for_the_other_turn() {
    let world = World::new();
    let (first, second) = two_tabs(&world);
    world.wait(second.ask("q2")).unwrap();
    world.idle(100);
    assert_eq!(first.shown(), ["q1", "a1", "q2", "a2"]);
}

#[test]
fn a_question_is_on_disk_while_it_waits_for_the_other_turn() {
    let world = World::new();
    let (_, second) = two_tabs(&world);
    let start = world.runtime.now.get();
    world.wait(second.write("q2")).unwrap();
    assert!(
        world.runtime.now.get() - start < 200.0,
        "it did not wait for the turn"
    );
    second.kill();
    world.idle(600);
    assert_eq!(world.tab().shown(), ["q1", "a1", "q2"]);
}

#[test]
fn an_interrupt_ends_the_wait_for_a_lock() {
    let world = World::new();
    let (first, second) = (world.tab(), world.tab());
    first.app.model.will([Piece::Wait(100_000)]);
    let asked = first.ask("q1");
    first.spawn(async { drop(asked.await) });
    world.idle(200);
    let sent = second.send();
    let written = chatkeep::service::inbox::write(
        &second.context,
        chatkeep::service::chat::Message {
            role: chatkeep::model::Role::Assistant,
            ..second.question("aside")
        },
    )
    .unwrap();
    world.idle(50);
    second.service().interrupt(false);
    world.wait(sent).unwrap();
    assert_eq!(world.wait(written).unwrap_err().kind(), Some(Kind::Aborted));
    assert!(
        world.runtime.now.get() < 5000.0
            && second.service().activity.state().status == Status::Idle
    );
}
