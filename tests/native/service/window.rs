//! A service under a `contextWindow`.

use std::{cell::Cell, rc::Rc};

use chatkeep::{
    base::{
        error::Kind,
        value::{Record, Value},
    },
    model::{Request, Role, request::ContextWindow},
    service::editing::erase,
};

use super::stored_text;
use crate::support::{
    World, function,
    service::{Piece, Tab, answering, started},
};

fn set_window(tab: &Tab, max_tokens: u64, summarize: impl Into<Value>) {
    let window = Record::new()
        .with("maxTokens", max_tokens)
        .with("summarize", summarize);
    tab.app
        .window
        .replace(ContextWindow::read(window.into()).unwrap());
}

fn tokens(request: &Request) -> usize {
    request
        .messages
        .iter()
        .map(|message| message.text().len() / 3 + 4)
        .sum()
}

#[test]
fn the_last_turn_stays_whenever_it_fits() {
    let world = World::new();
    let tab = world.tab();
    set_window(&tab, 8000, false);
    tab.app
        .model
        .set(|_| vec![Piece::Text("x".repeat(3 * 4300))]);
    for number in 0..6 {
        world.wait(tab.ask(&format!("q{number}"))).unwrap();
        assert_eq!(
            tab.app.model.last_texts().len(),
            if number == 0 { 1 } else { 3 }
        );
    }
}

#[test]
fn old_results_are_shortened_before_anything_that_people_said_is_left_out() {
    let world = World::new();
    let tab = world.tab();
    set_window(&tab, 3000, false);
    tab.app.tool.result.replace("r".repeat(6000).into());
    for number in 0..5 {
        world.wait(tab.ask(&format!("q{number} tide"))).unwrap();
    }
    let (texts, omitted) = (
        tab.app.model.last_texts(),
        tab.last().details.get("omitted").clone(),
    );
    assert_eq!(
        (texts[0].as_str(), texts.last().unwrap().len()),
        ("q0 tide", 6000)
    );
    assert_eq!(
        (
            omitted.field("turns").count(),
            omitted.field("results").count()
        ),
        (Some(0), Some(4))
    );
}

#[test]
fn a_turn_of_200_rounds_finishes_within_the_window_with_its_task_in_view() {
    for result_bytes in [300, 20_000] {
        let world = World::new();
        let (tab, rounds) = (Tab::open(world.runtime.clone(), None), Cell::new(0));
        set_window(&tab, 2000, false);
        tab.app.max_rounds.set(300.0);
        tab.app.tool.milliseconds.set(0);
        tab.app.tool.result.replace("r".repeat(result_bytes).into());
        tab.app.model.set(move |request| {
            assert!(
                tokens(request) <= 2000 && request.messages[0].text() == "The task",
                "{} tokens",
                tokens(request)
            );
            vec![if rounds.replace(rounds.get() + 1) < 200 {
                Piece::Call("tide")
            } else {
                Piece::Text("Finished".into())
            }]
        });
        assert_eq!(
            &*world
                .wait(tab.ask("The task"))
                .unwrap()
                .message
                .unwrap()
                .content,
            "Finished"
        );
    }
}

#[test]
fn without_a_window_a_turn_that_overflows_is_shortened_and_finishes() {
    let world = World::new();
    let tab = world.tab();
    tab.app.tool.result.replace("r".repeat(30_000).into());
    tab.app.model.set(|request| {
        if tokens(request) > 2000 {
            vec![Piece::Fail(Kind::ContextOverflow.error("too long"))]
        } else {
            answering(request)
        }
    });
    assert_eq!(
        &*world
            .wait(tab.ask("q1 tide"))
            .unwrap()
            .message
            .unwrap()
            .content,
        "a1"
    );
    assert!(
        stored_text(&world).contains(&"r".repeat(30_000)),
        "the stored result stays whole"
    );
}

#[test]
fn a_larger_window_takes_effect_at_once() {
    let world = World::new();
    let tab = world.tab();
    set_window(&tab, 300, false);
    for number in 0..12 {
        world
            .wait(tab.ask(&format!("q{number} {}", "x".repeat(100))))
            .unwrap();
    }
    assert!(tab.app.model.last_texts().len() < 12);
    set_window(&tab, 30_000, false);
    world.wait(tab.ask("q12")).unwrap();
    assert_eq!(tab.app.model.last_texts().len(), 25);
}

#[test]
fn a_summary_is_paid_for_once_and_goes_with_an_erasure() {
    let (world, summaries) = (World::new(), Rc::new(Cell::new(0)));
    let open = || {
        let (tab, summaries) = (world.tab(), summaries.clone());
        set_window(
            &tab,
            600,
            function(move |_| {
                Ok(
                    format!("Summary {}.", summaries.replace(summaries.get() + 1))
                        .as_str()
                        .into(),
                )
            }),
        );
        tab
    };
    let tab = open();
    while summaries.get() == 0 {
        world
            .wait(tab.ask(&format!("q0 {}", "x".repeat(100))))
            .unwrap();
    }
    let reloaded = open();
    world.wait(reloaded.ask("q1")).unwrap();
    assert!(summaries.get() == 1 && reloaded.app.model.last_texts()[0].ends_with("Summary 0."));

    let first = reloaded
        .service()
        .chat
        .shown()
        .into_iter()
        .find(|message| message.role == Role::User)
        .unwrap();
    world
        .wait(started(erase(reloaded.service(), first.id.clone())))
        .unwrap();
    world.wait(reloaded.ask("q2")).unwrap();
    assert!(
        !stored_text(&world).contains("Summary 0.")
            && !reloaded.app.model.last_texts()[0].contains("Summary 0.")
    );
}

#[test]
fn a_summary_that_the_server_refuses_is_left_out() {
    let world = World::new();
    let tab = world.tab();
    set_window(&tab, 300, function(|_| Ok("forbidden".into())));
    tab.app.model.set(
        |request| match request.messages[0].text().contains("forbidden") {
            true => vec![Piece::Fail(Kind::RequestRejected.error("no"))],
            false => answering(request),
        },
    );
    for number in 0..20 {
        world
            .wait(tab.ask(&format!("q{number} {}", "x".repeat(100))))
            .unwrap();
    }
    assert!(stored_text(&world).contains("forbidden"));
}

#[test]
fn a_stretch_that_is_longer_than_the_window_is_summarised_whole() {
    let world = World::new();
    let tab = world.tab();
    for number in 0..40 {
        world
            .wait(tab.ask(&format!("q{number} {}", "x".repeat(200))))
            .unwrap();
    }
    set_window(&tab, 1000, true);
    tab.app.model.requests.take();
    tab.app.model.set(|request| {
        assert!(tokens(request) <= 1000);
        vec![Piece::Text("s".repeat(2000))]
    });
    world.wait(tab.ask("q40")).unwrap();
    let seen = format!("{:?}", tab.app.model.requests.take());
    assert!((0..40).all(|number| seen.contains(&format!("q{number} "))));
}
