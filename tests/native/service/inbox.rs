//! Typing while a reply is under way.

use std::cell::Cell;

use chatkeep::{base::error::Kind, service::hooks::Target};

use crate::support::{
    World,
    service::{Piece, Tab},
};

/// With `q1` under way.
fn answering(world: &World, question: &str) -> Tab {
    let tab = world.tab();
    tab.app.model.set(|request| {
        [
            vec![Piece::Wait(200)],
            crate::support::service::answering(request),
        ]
        .concat()
    });
    tab.app.tool.milliseconds.set(200);
    let asked = tab.ask(question);
    tab.spawn(async { drop(asked.await) });
    world.idle(150);
    tab
}

#[test]
fn a_message_during_a_reply_shows_at_once_and_is_answered_after_it() {
    for write in [Tab::write, Tab::enqueue] {
        let world = World::new();
        let tab = answering(&world, "q1");
        let written = write(&tab, "q2");
        assert_eq!(tab.queued(), ["q2"]);
        world.wait(written).unwrap();
        assert_eq!(world.tab().queued(), ["q2"], "it is on disk");
        world.wait(tab.send()).unwrap();
        assert_eq!(tab.shown(), ["q1", "a1", "q2", "a2"]);
        assert_eq!(tab.app.model.last_texts(), ["q1", "a1", "q2"]);
    }
}

#[test]
fn each_send_gets_the_answer_to_its_own_question() {
    let world = World::new();
    let tab = answering(&world, "q1");
    let (second, third) = (tab.ask("q2"), tab.ask("q3"));
    let answers = world.wait(futures_lite::future::zip(second, third));
    assert_eq!(
        [answers.0, answers.1].map(|sent| sent.unwrap().message.unwrap().content.to_string()),
        ["a2", "a3"]
    );
    assert_eq!(world.tab().shown(), ["q1", "a1", "q2", "a2", "q3", "a3"]);
}

#[test]
fn a_message_during_a_tool_outlives_the_failure_of_that_turn() {
    let world = World::new();
    let tab = answering(&world, "q1 tide");
    world.idle(150);
    tab.app
        .model
        .will([Piece::Fail(Kind::RateLimited.error("later"))]);
    world.wait(tab.ask("q2")).unwrap();
    assert_eq!(
        world.tab().shown(),
        ["q1 tide", "tide()", "done", "q2", "a2"]
    );
}

#[test]
fn a_message_outlives_a_kill_and_is_answered_by_the_next_send() {
    let world = World::new();
    let tab = answering(&world, "q1");
    world.wait(tab.write("q2")).unwrap();
    tab.kill();
    let next = world.tab();
    world.wait(next.send()).unwrap();
    assert_eq!(
        (next.shown(), next.queued().len()),
        (["q1", "q2", "a2"].map(String::from).to_vec(), 0)
    );
}

#[test]
fn a_message_during_the_last_hook_is_answered() {
    let world = World::new();
    let (tab, runtime, is_first) = (world.tab(), world.runtime.clone(), Cell::new(true));
    tab.hook(Target::AfterSendLoop, move |_| {
        let pause = chatkeep::base::ports::Runtime::sleep(
            runtime.as_ref(),
            if is_first.take() { 1000 } else { 0 },
        );
        Box::pin(async {
            pause.await;
            Ok(())
        })
    });
    let first = tab.ask("q1");
    tab.spawn(async { drop(first.await) });
    world.idle(600);
    world.wait(tab.enqueue("q2")).unwrap();
    world.wait(tab.send()).unwrap();
    world.idle(2000);
    assert_eq!(tab.shown(), ["q1", "a1", "q2", "a2"]);
}
