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
fn questions_from_several_tabs_each_get_their_own_answer() {
    for seed in 0..60 {
        let (world, mut rng) = (World::new(), fastrand::Rng::with_seed(seed));
        let tabs = [(); 4].map(|()| world.tab());
        let mut asked = Vec::new();
        for number in 0..10 {
            asked.push((
                number,
                rng.choice(&tabs).unwrap().ask(&format!("q{number}")),
            ));
            world.idle(rng.choice([0, 0, 1, 3, 10, 40]).unwrap());
        }
        for (number, sent) in asked {
            let answer = world.wait(sent).unwrap().message.unwrap();
            let shown = world.tab().shown();
            let turn = [format!("q{number}"), answer.content.to_string()];
            assert!(
                shown.chunks(2).any(|own| own == turn),
                "seed {seed}: {turn:?} in {shown:?}"
            );
        }
    }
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
    let next = world.tab();
    assert_eq!(next.queued(), ["q2"]);
    world.wait(next.send()).unwrap();
    assert_eq!(next.shown(), ["q1", "a1", "q2", "a2"]);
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
        chatkeep::chat::Message {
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
