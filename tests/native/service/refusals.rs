//! Servers that refuse something in the history, in words that we cannot know.

use std::rc::Rc;

use chatkeep::{
    base::task::Task,
    base::{
        error::{Error, Kind},
        value::Record,
    },
    chat::{self, Attachment},
    model::{Message, Request, Role, request::MAX_EXTRA_REQUESTS},
    service::output::Sent,
};
use fastrand::Rng;

use crate::support::{
    World,
    service::{Piece, Tab, answering},
    value,
};

fn ask_with_image(tab: &Tab, text: &str) -> Task<'static, Sent> {
    let image =
        Attachment::new("cove.png", Rc::new([b"\x89PNG", text.as_bytes()].concat())).unwrap();
    let question = chat::Message {
        attachments: vec![image],
        ..tab.question(text)
    };
    tab.send_with(question, Record::new())
}

fn images(request: &Request) -> usize {
    request
        .messages
        .iter()
        .flat_map(|message| message.content.items())
        .filter(|part| part.field("text").is_undefined())
        .count()
}

fn earlier(request: &Request) -> &[Message] {
    &request.messages[..request
        .messages
        .iter()
        .rposition(|message| message.role == Role::User)
        .unwrap()]
}

fn refusing(tab: &Tab, refuses: impl Fn(&Request) -> bool + 'static, error: Error) {
    tab.app.model.set(move |request| {
        if refuses(request) {
            vec![Piece::Fail(error.clone())]
        } else {
            answering(request)
        }
    });
}

/// How many requests a plain question takes, and what its reply says was left out.
fn ask(world: &World, tab: &Tab, question: &str) -> (usize, Record) {
    tab.app.model.requests.take();
    let reply = world.wait(tab.ask(question)).unwrap().message.unwrap();
    assert_eq!(reply.content[1..], question[1..]);
    (
        tab.app.model.requests.borrow().len(),
        reply
            .details
            .get("omitted")
            .as_record()
            .cloned()
            .unwrap_or_default(),
    )
}

#[test]
fn a_question_is_never_answered_without_its_own_image_and_the_next_goes_on() {
    let world = World::new();
    let tab = world.tab();
    refusing(
        &tab,
        |request| images(request) > 0,
        Kind::RequestRejected.error("nein"),
    );
    assert_eq!(
        world
            .wait(ask_with_image(&tab, "q1"))
            .err()
            .and_then(|error| error.kind()),
        Some(Kind::RequestRejected)
    );
    assert_eq!(tab.shown(), ["q1"]);
    let (requests, omitted) = ask(&world, &tab, "q2");
    assert_eq!(
        (requests, omitted.into()),
        (2, value!({ "turns": 0, "attachments": 1, "results": 0 }))
    );
    assert_eq!(ask(&world, &tab, "q3").0, 1, "what worked is remembered");

    tab.app.model.set(answering);
    let other_model = Record::new().with("model", "sees");
    world
        .wait(tab.send_with(tab.question("q4"), other_model))
        .unwrap();
    assert!(
        tab.app.model.last_texts()[0].contains("image_url"),
        "and only for that model"
    );
}

#[test]
fn a_wrong_key_a_spent_quota_or_a_rate_limit_leaves_nothing_out() {
    for kind in [
        Kind::Authentication,
        Kind::QuotaSpent,
        Kind::RateLimited,
        Kind::Network,
    ] {
        let world = World::new();
        let tab = world.tab();
        world.wait(ask_with_image(&tab, "q1")).unwrap();
        refusing(&tab, |_| true, kind.error("no"));
        assert_eq!(
            world
                .wait(tab.ask("q2"))
                .err()
                .and_then(|error| error.kind()),
            Some(kind)
        );
        assert_eq!(tab.app.model.requests.borrow().len(), 2);
    }
}

#[test]
fn earlier_calls_are_told_as_text_when_no_tools_are_offered() {
    let world = World::new();
    let tab = world.tab();
    world.wait(tab.ask("q1 tide")).unwrap();
    tab.app.has_tools.set(false);
    refusing(
        &tab,
        |request| {
            request
                .messages
                .iter()
                .any(|message| message.role == Role::Tool || !message.calls.is_empty())
        },
        Kind::RequestRejected.error("no"),
    );
    assert_eq!(ask(&world, &tab, "q2").0, 1);
    assert!(tab.app.model.last_texts().join("").contains("done"));
}

#[test]
fn a_question_that_a_filter_refused_costs_only_itself() {
    let world = World::new();
    let tab = world.tab();
    refusing(
        &tab,
        |request| {
            request
                .messages
                .iter()
                .any(|message| message.text().contains("forbidden"))
        },
        Kind::RequestRejected.error("no"),
    );
    ask(&world, &tab, "q1");
    assert!(world.wait(tab.ask("q2 forbidden")).is_err());
    assert_eq!(ask(&world, &tab, "q3").1.get("turns").count(), Some(1));
    ask(&world, &tab, "q4");
    assert_eq!(tab.app.model.last_texts(), ["q1", "a1", "q3", "a3", "q4"]);
}

type Rule = fn(&Request) -> bool;

const RULES: [Rule; 7] = [
    |request| images(request) > 0,
    |request| images(request) > 2,
    |request| {
        earlier(request)
            .iter()
            .any(|message| message.role == Role::Tool)
    },
    |request| {
        request
            .messages
            .iter()
            .any(|message| message.text().contains("forbidden"))
    },
    |request| request.messages.len() > 7,
    |request| {
        request
            .messages
            .iter()
            .map(|message| message.text().len())
            .sum::<usize>()
            > 3000
    },
    |request| {
        earlier(request)
            .iter()
            .any(|message| message.text().contains("a3"))
    },
];

#[test]
fn whatever_a_server_refuses_a_plain_question_is_answered_within_the_bound() {
    for seed in 0..200 {
        println!("seed {seed}");
        let (world, mut rng) = (World::new(), Rng::with_seed(seed));
        let tab = Tab::open(world.runtime.clone(), None);
        let draw_server = |rng: &mut Rng| {
            let rules: Vec<Rule> = RULES.into_iter().filter(|_| rng.u8(..3) == 0).collect();
            let words: String = (0..rng.usize(..30))
                .map(|_| {
                    rng.choice("abcdefghij  é".chars().collect::<Vec<_>>())
                        .unwrap()
                })
                .collect();
            let error = match rng.u8(..4) {
                0 => Kind::RequestRejected.error(words),
                _ => Error::thrown(
                    value!({ "status": rng.choice([400, 404, 413, 415, 422]), "message": words }),
                ),
            };
            refusing(
                &tab,
                move |request| rules.iter().any(|refuses| refuses(request)),
                error,
            );
        };
        for number in 0..rng.usize(1..14) {
            if rng.u8(..5) == 0 {
                draw_server(&mut rng);
            }
            let question = format!(
                "q{number} {}",
                rng.choice(["", "tide", "forbidden", &"long ".repeat(300)])
                    .unwrap()
            );
            drop(world.wait(if rng.u8(..3) == 0 {
                ask_with_image(&tab, &question)
            } else {
                tab.ask(&question)
            }));
        }
        draw_server(&mut rng);
        for question in ["q20", "q21"] {
            assert!(ask(&world, &tab, question).0 <= 1 + MAX_EXTRA_REQUESTS);
        }
    }
}

#[test]
fn turns_come_back_after_a_refusal_that_passes_and_a_lasting_one_is_remembered_longer() {
    let world = World::new();
    let tab = world.tab();
    (0..6).for_each(|number| drop(ask(&world, &tab, &format!("q{number}"))));
    tab.app
        .model
        .will([Piece::Fail(Kind::RequestRejected.error("no"))]);
    assert_eq!(ask(&world, &tab, "q6").1.get("turns").count(), Some(3));
    let omitted = ["q7", "q7", "q7"].map(|question| ask(&world, &tab, question).1.is_empty());
    assert_eq!(omitted, [false, false, true]);

    refusing(
        &tab,
        |request| request.messages[0].text() == "q0",
        Kind::RequestRejected.error("no"),
    );
    let requests = (8..20).map(|number| ask(&world, &tab, &format!("q{number}")).0);
    assert_eq!(
        requests.collect::<Vec<_>>(),
        [2, 1, 1, 1, 1, 1, 1, 1, 1, 2, 1, 1]
    );
}

#[test]
fn a_question_that_was_too_long_costs_only_itself() {
    for bytes in [7_000, 30_000] {
        let world = World::new();
        let tab = world.tab();
        let size = |request: &Request| -> usize {
            request
                .messages
                .iter()
                .map(|message| message.text().len())
                .sum()
        };
        refusing(
            &tab,
            move |request| size(request) > 6000,
            Kind::ContextOverflow.error("no"),
        );
        ask(&world, &tab, "q1");
        assert!(
            world
                .wait(tab.ask(&format!("q2 {}", "x".repeat(bytes))))
                .is_err()
        );
        assert_eq!(ask(&world, &tab, "q3").1.get("turns").count(), Some(1));
        assert_eq!(tab.app.model.last_texts()[..2], ["q1", "a1"]);
    }
}
