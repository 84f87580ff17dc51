//! Calls that run side by side, and calls that wait.

use chatkeep::service::tools::{
    Output,
    decisions::{Decision, waiting_calls},
};

use crate::support::{World, service::Tab};

pub fn waiting(tab: &Tab, for_approval: bool) -> Vec<std::rc::Rc<str>> {
    waiting_calls(&tab.service().chat, for_approval)
        .iter()
        .map(|call| call.get("id").string().unwrap())
        .collect()
}

pub fn answer(text: &str) -> Decision {
    Decision::Respond(Output {
        text: text.into(),
        ..Output::default()
    })
}

#[test]
fn parallel_calls_all_start_before_any_ends() {
    for is_parallel in [false, true] {
        let world = World::new();
        let tab = world.tab();
        tab.app.is_parallel.set(is_parallel);
        tab.app.tool.milliseconds.set(500);
        world.wait(tab.ask("q1 tide tide tide")).unwrap();
        let started = tab.app.tool.started.borrow();
        assert_eq!(started[2].1 - started[0].1 < 500.0, is_parallel);
        assert_eq!(
            tab.shown(),
            [
                "q1 tide tide tide",
                "tide()tide()tide()",
                "done",
                "done",
                "done",
                "a1"
            ]
        );
    }
}

#[test]
fn a_kill_at_any_moment_starts_no_parallel_call_twice() {
    for moment in (0..400).step_by(3) {
        let world = World::new();
        let tab = world.tab();
        tab.app.is_parallel.set(true);
        let asked = tab.ask("q1 tide tide tide");
        tab.spawn(async { drop(asked.await) });
        world.idle(moment);
        tab.kill();
        let next = world.tab();
        world.wait(next.send()).unwrap();
        let (before, after) = (
            tab.app.tool.started.borrow(),
            next.app.tool.started.borrow(),
        );
        assert!(
            before
                .iter()
                .all(|(id, _)| after.iter().all(|(other, _)| other != id)),
            "at {moment}"
        );
        let may_have_run = next
            .shown()
            .iter()
            .filter(|text| ["done", "unknown"].contains(&text.as_str()))
            .count();
        assert!(
            may_have_run >= before.len() + after.len(),
            "at {moment}: {:?}",
            next.shown()
        );
    }
}

#[test]
fn a_call_waits_for_the_app_through_a_reload_and_the_first_answer_counts() {
    let world = World::new();
    world.wait(world.tab().ask("q1 pick")).unwrap();
    let (first, second) = (world.tab(), world.tab());
    let id = waiting(&first, false).remove(0);
    let answers = [(&first, "red"), (&second, "blue")]
        .map(|(tab, text)| tab.decide(id.clone(), answer(text)));
    let [a, b] = answers;
    let (a, b) = world.wait(futures_lite::future::zip(a, b));
    a.and(b).unwrap();
    assert_eq!(world.tab().shown(), ["q1 pick", "pick()", "red", "a1"]);
}

#[test]
fn approved_arguments_are_what_is_stored() {
    let world = World::new();
    let tab = world.tab();
    world.wait(tab.ask("q1 book")).unwrap();
    let edited = Decision::Approve(Some(r#"{"seats":2}"#.into()));
    world
        .wait(tab.decide(waiting(&tab, true).remove(0), edited))
        .unwrap();
    assert_eq!(
        &*world.tab().service().chat.shown()[1].calls[0].arguments,
        r#"{"seats":2}"#
    );
}

#[test]
fn a_new_question_settles_the_calls_that_wait() {
    let world = World::new();
    let tab = world.tab();
    world.wait(tab.ask("q1 book pick")).unwrap();
    world.wait(tab.ask("q2")).unwrap();
    assert_eq!(
        tab.shown(),
        [
            "q1 book pick",
            "book()pick()",
            "denied",
            "cancelled",
            "q2",
            "a2"
        ]
    );
    assert!(tab.app.tool.started.borrow().is_empty());
}
