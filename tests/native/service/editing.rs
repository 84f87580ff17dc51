//! Stopping, continuing, annotating and erasing.

use chatkeep::{
    base::{error::Kind, value::Record},
    service::{
        branches::siblings,
        editing::{annotate, erase},
    },
};

use super::stored_text;
use crate::support::{
    Fault, World,
    service::{Piece, Tab, started},
    value,
};

/// `q1`, and a reply that was stopped after two checkpoints.
fn stopped(world: &World) -> Tab {
    let tab = world.tab();
    tab.app.model.will([
        Piece::Text("Secret".into()),
        Piece::Wait(1100),
        Piece::Text(" cove".into()),
        Piece::Wait(100_000),
    ]);
    let asked = tab.ask("q1");
    tab.spawn(async { drop(asked.await) });
    world.idle(2500);
    tab.service().interrupt(false);
    world.idle(100);
    assert_eq!(tab.shown(), ["q1", "Secret cove…"]);
    tab
}

#[test]
fn a_follow_up_sees_the_stopped_text_and_a_retry_does_not() {
    let (world, other) = (World::new(), World::new());
    let (following, retrying) = (stopped(&world), stopped(&other));
    world.wait(following.ask("q2")).unwrap();
    other.wait(retrying.send()).unwrap();
    assert_eq!(
        following.app.model.last_texts(),
        ["q1", "Secret cove", "q2"]
    );
    assert_eq!(retrying.app.model.last_texts(), ["q1"]);
}

#[test]
fn continue_extends_the_reply_and_leaves_no_instruction_in_the_chat() {
    let world = World::new();
    let tab = stopped(&world);
    tab.app.model.will([Piece::Text(" at low tide".into())]);
    world.wait(tab.continue_reply()).unwrap();
    assert_eq!(tab.app.model.last_texts()[..2], ["q1", "Secret cove"]);
    assert_eq!(world.tab().shown(), ["q1", "Secret cove at low tide"]);
    world
        .wait(started(erase(tab.service(), tab.last().id.clone())))
        .unwrap();
    assert!(
        !stored_text(&world).contains("Secret"),
        "the shorter version goes too"
    );
}

#[test]
fn text_that_was_continued_after_a_reload_is_erased_with_the_reply() {
    let world = World::new();
    let tab = stopped(&world);
    tab.app.model.will([
        Piece::Text(" at".into()),
        Piece::Wait(1100),
        Piece::Text(" low".into()),
        Piece::Wait(100_000),
    ]);
    let continued = tab.continue_reply();
    tab.spawn(async { drop(continued.await) });
    world.idle(2500);
    tab.kill();

    let next = world.tab();
    next.app.model.will([Piece::Text(" tide".into())]);
    world.wait(next.continue_reply()).unwrap();
    assert_eq!(next.shown(), ["q1", "Secret cove at low tide"]);
    world
        .wait(started(erase(next.service(), next.last().id.clone())))
        .unwrap();
    assert_eq!(next.shown(), ["q1"]);
    assert!(!stored_text(&world).contains("Secret"));
}

#[test]
fn later_turns_stay_in_view_when_an_earlier_version_is_erased() {
    let world = World::new();
    let tab = stopped(&world);
    tab.app.model.will([Piece::Text(" at low tide".into())]);
    world.wait(tab.continue_reply()).unwrap();
    let versions = siblings(tab.service(), tab.last().id.clone()).unwrap();
    for question in ["q2", "q3"] {
        world.wait(tab.ask(question)).unwrap();
    }
    let later = tab.shown()[2..].to_vec();
    world
        .wait(started(erase(tab.service(), versions[0].clone())))
        .unwrap();
    for tab in [&tab, &world.tab()] {
        assert_eq!((&*tab.shown()[0], &tab.shown()[1..]), ("q1", &later[..]));
    }
    assert!(!stored_text(&world).contains("Secret"));
}

#[test]
fn another_version_comes_into_view_when_the_shown_one_is_erased() {
    let world = World::new();
    let tab = world.tab();
    world.wait(tab.ask("q1")).unwrap();
    tab.app.model.will([Piece::Text("Secret".into())]);
    world.wait(tab.regenerate(None)).unwrap();
    world.wait(tab.continue_reply()).unwrap();
    world
        .wait(started(erase(tab.service(), tab.last().id.clone())))
        .unwrap();
    for tab in [&tab, &world.tab()] {
        assert_eq!(tab.shown(), ["q1", "a1"]);
    }
}

#[test]
fn a_continuation_that_fails_leaves_the_reply_as_it_was() {
    let world = World::new();
    let tab = stopped(&world);
    tab.app
        .model
        .will([Piece::Fail(Kind::RateLimited.error("later"))]);
    assert!(world.wait(tab.continue_reply()).is_err());
    assert_eq!(world.tab().shown(), ["q1", "Secret cove…"]);
}

#[test]
fn an_empty_reply_that_was_cut_is_an_error_and_a_cut_one_keeps_its_reason() {
    let world = World::new();
    let tab = world.tab();
    for reason in [
        "length",
        "content_filter",
        "function_call_filter: MALFORMED_FUNCTION_CALL",
    ] {
        tab.app.model.set(move |_| vec![Piece::Finish(reason)]);
        assert_eq!(
            world
                .wait(tab.ask("q"))
                .err()
                .and_then(|error| error.kind()),
            Some(Kind::EmptyReply),
            "{reason}"
        );
    }
    tab.app
        .model
        .will([Piece::Text("Half".into()), Piece::Finish("length")]);
    world.wait(tab.send()).unwrap();
    assert_eq!(
        world.tab().last().details.get("finishReason").as_str(),
        Some("length")
    );
}

#[test]
fn metadata_merges_by_key_reaches_other_tabs_and_never_the_model() {
    let world = World::new();
    let (tab, other) = (world.tab(), world.tab());
    world.wait(tab.ask("q1")).unwrap();
    let id = tab.last().id.clone();
    for (tab, changes) in [
        (&tab, value!({ "vote": 1, "pin": true })),
        (&other, value!({ "pin": null, "tag": "hush" })),
    ] {
        world
            .wait(annotate(
                tab.service(),
                id.clone(),
                changes.as_record().cloned().unwrap(),
            ))
            .unwrap();
    }
    world.idle(50);
    for tab in [&tab, &other, &world.tab()] {
        assert_eq!(
            *tab.last().details.get("metadata"),
            value!({ "vote": 1, "tag": "hush" })
        );
    }
    world.wait(tab.ask("q2")).unwrap();
    assert!(
        !tab.app.model.requests.borrow()[1]
            .to_string()
            .contains("hush")
    );
    assert_eq!(
        world
            .wait(annotate(tab.service(), "none".into(), Record::new()))
            .unwrap_err()
            .kind(),
        Some(Kind::BadInput)
    );
}

#[test]
fn a_call_and_its_results_are_erased_together_and_the_rest_keep_their_ids() {
    for at in [1, 2, 3] {
        let world = World::new();
        let tab = world.tab();
        world.wait(tab.ask("q1 tide tide")).unwrap();
        let ids = |tab: &Tab| {
            tab.service()
                .chat
                .shown()
                .iter()
                .map(|message| message.id.clone())
                .collect::<Vec<_>>()
        };
        let before = ids(&tab);
        world
            .wait(started(erase(tab.service(), before[at].clone())))
            .unwrap();
        assert_eq!(ids(&world.tab()), [before[0].clone(), before[4].clone()]);
        assert!(!stored_text(&world).contains("done"));
    }
}

#[test]
fn an_erasure_that_fails_at_any_write_leaves_all_of_the_message_or_none() {
    for fault in [Fault::Failure, Fault::Crash(500)] {
        for good_calls in 0.. {
            let world = World::new();
            let tab = stopped(&world);
            let id = tab.last().id.clone();
            world
                .wait(annotate(
                    tab.service(),
                    id.clone(),
                    Record::new().with("note", "Secret too"),
                ))
                .unwrap();
            world.wait(tab.ask("q2")).unwrap();
            world.disk.plan(good_calls, fault);
            let outcome = world.wait(started(erase(tab.service(), id)));
            tab.kill();
            let (struck, next) = (world.repair(), world.tab());
            world.wait(next.ask("q3")).unwrap();
            match next.shown().len() {
                6 => assert!(
                    outcome.is_err() && next.shown()[1] == "Secret cove…",
                    "{fault:?} {good_calls}"
                ),
                _ => assert!(
                    next.shown() == ["q1", "q2", "a2", "q3", "a3"]
                        && !stored_text(&world).contains("Secret"),
                    "{fault:?} {good_calls}"
                ),
            }
            if !struck {
                break;
            }
        }
    }
}

#[test]
fn a_disposed_service_keeps_what_it_had_and_refuses_more() {
    let world = World::new();
    let tab = world.tab();
    tab.app
        .model
        .will([Piece::Text("Half".into()), Piece::Wait(100_000)]);
    let asked = tab.ask("q1");
    tab.spawn(async { drop(asked.await) });
    world.idle(200);
    tab.service().dispose();
    assert_eq!(
        world
            .wait(tab.ask("q2"))
            .err()
            .and_then(|error| error.kind()),
        Some(Kind::Disposed)
    );
    world.idle(100);
    assert_eq!(world.tab().shown(), ["q1", "Half…"]);
}
