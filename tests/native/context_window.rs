//! `contextWindow`: what leaves the request, when, and what stands in for it.

use std::{cell::RefCell, rc::Rc};

use chatkeep::{
    base::{
        error::{Error, Kind, Result},
        value::{Record, Value, ValueError},
    },
    model::request::{ContextWindow, MAX_EXTRA_REQUESTS},
    session::{Lent, Session},
};

use crate::support::{CHAT, TestSignal, World, asks, call, function, says, value};

const MAX_TOKENS: usize = 1000;
/// A token is a byte here, and a message costs four more. So a turn costs 100.
const LENGTH: usize = 46;

struct Chat {
    world: World,
    session: Rc<Session>,
    lent: Lent,
}

fn text(message: &Record) -> &str {
    message.get("content").as_str().unwrap()
}

fn tokens(request: &[Record]) -> usize {
    request.iter().map(|message| text(message).len() + 4).sum()
}

fn overflow(words: &str) -> Error {
    Kind::ContextOverflow.error(words)
}

impl Chat {
    fn new(summarize: impl Into<Value>) -> Self {
        let world = World::new();
        let session = world.session_with(
            value!({ "chatFileName": CHAT, "memory": false, "systemPrompt": "Be brief" }),
        );
        let count = function(|text| Ok((text.as_str().unwrap().len() as u64).into()));
        let window = Record::new()
            .with("maxTokens", MAX_TOKENS as u64)
            .with("countTokens", count)
            .with("summarize", summarize);
        let lent = Lent {
            context_window: ContextWindow::read(window.into()).unwrap(),
            ..world.lent()
        };
        Self {
            world,
            session,
            lent,
        }
    }

    fn send(&self, input: Value) -> Result<Record> {
        self.world.model.requests.take();
        self.world
            .run(self.session.send(self.lent.clone(), input, None)?)
    }

    fn requests(&self) -> Vec<Vec<Record>> {
        self.world.model.requests.borrow().clone()
    }

    /// One ordinary turn. Gives its last request.
    fn turn(&self) -> Vec<Record> {
        let n = self.session.history().len() / 2;
        self.world
            .model
            .will_reply(says(&format!("{:.<LENGTH$}", format!("a{n}"))));
        self.send(asks(&format!("{:.<LENGTH$}", format!("q{n}"))))
            .unwrap();
        self.requests().pop().unwrap()
    }

    fn turns(&self, count: usize) -> Vec<Vec<Record>> {
        (0..count).map(|_| self.turn()).collect()
    }
}

#[test]
fn whole_turns_leave_from_the_oldest_end_and_the_stored_chat_stays_whole() {
    let chat = Chat::new(false);
    for _ in 0..40 {
        let request = chat.turn();
        let history = chat.session.history();
        assert!(tokens(&request) <= MAX_TOKENS);
        assert_eq!(text(&request[0]), "Be brief");
        assert!(text(&request[1]).starts_with('q'));
        assert!(history[..history.len() - 1].ends_with(&request[1..]));
    }
    assert_eq!(chat.session.history().len(), 81);
    assert_eq!(chat.world.session().entity().transcript().len(), 80);
}

#[test]
fn the_cut_moves_in_steps_and_only_when_the_request_is_full() {
    let requests = Chat::new(false).turns(40);
    let moves = (1..40).filter(|n| !requests[*n].starts_with(&requests[n - 1]));
    // Nine turns fit beside the question, and a move keeps four.
    assert_eq!(moves.collect::<Vec<_>>(), [10, 16, 22, 28, 34]);
}

#[test]
fn a_call_stays_with_its_results_and_its_question() {
    let chat = Chat::new(false);
    chat.turns(5);
    chat.world
        .model
        .will_reply(value!({ "message": { "tool_calls": [call("c", "m")] } }));
    chat.send(asks("Tide?")).unwrap();
    chat.world.model.will_reply(says("Low"));
    let result = value!({ "message": { "role": "tool", "tool_call_id": "c", "content": "x".repeat(2 * MAX_TOKENS) } });
    chat.send(result).unwrap();
    let request = chat.requests().remove(0);
    let roles: Vec<_> = request
        .iter()
        .map(|message| message.get("role").as_str().unwrap())
        .collect();
    assert_eq!(
        roles,
        ["system", "user", "assistant", "user", "assistant", "tool"]
    );
    assert_eq!(text(&request[3]), "Tide?");
    assert!(tokens(&request) <= MAX_TOKENS && text(&request[5]).ends_with("left out.]"));
}

#[test]
fn a_failed_or_unretained_turn_leaves_the_window_as_it_was() {
    let chat = Chat::new(false);
    let before = chat.turns(12).pop().unwrap();
    let huge = "x".repeat(MAX_TOKENS);
    chat.world.model.will_fail_with(overflow("too long"));
    chat.send(asks(&huge)).unwrap_err();
    chat.world.model.will_reply(says("ok"));
    chat.send(value!({ "message": { "content": huge, "persist": false } }))
        .unwrap();
    assert_eq!(chat.requests()[0].len(), 2);
    assert!(chat.turn().starts_with(&before));
}

#[test]
fn an_overflow_is_tried_once_more_with_less_and_the_limit_is_learnt() {
    let from_a_client = Error::thrown(value!({ "status": 400, "code": "context_length_exceeded" }));
    for error in [overflow("too long"), from_a_client] {
        let chat = Chat::new(false);
        chat.turns(8);
        chat.world.model.will_fail_with(error);
        chat.turn();
        let [refused, taken] = &chat.requests()[..] else {
            panic!("two requests")
        };
        assert!(tokens(taken) < tokens(refused));
        assert!(
            chat.turns(12)
                .iter()
                .all(|later| tokens(later) < tokens(refused))
        );
    }
}

#[test]
fn the_servers_own_counts_set_the_new_limit() {
    for (words, largest) in [
        ("too long", 662),
        (
            "request (4000 tokens) exceeds the context size (2000 tokens)",
            262,
        ),
        (
            "the limit is 131,072 tokens, but you sent 262,144 tokens",
            262,
        ),
        (
            "the limit is 2000 tokens. You sent 4000 tokens, with 7 tokens of tools. Request 99999999",
            262,
        ),
    ] {
        let chat = Chat::new(false);
        chat.turns(8);
        chat.world.model.will_fail_with(overflow(words));
        let later = chat.turns(12);
        assert_eq!(
            later.iter().map(|request| tokens(request)).max(),
            Some(largest),
            "{words}"
        );
    }
}

#[test]
fn overflows_that_go_on_fail_the_turn_once_the_question_stands_alone() {
    let chat = Chat::new(false);
    chat.turns(8);
    (0..=MAX_EXTRA_REQUESTS).for_each(|_| chat.world.model.will_fail_with(overflow("too long")));
    assert_eq!(
        chat.send(asks("q")).unwrap_err().kind(),
        Some(Kind::ContextOverflow)
    );
    let sizes: Vec<_> = chat.requests().iter().map(Vec::len).collect();
    assert!(
        sizes.is_sorted_by(|a, b| a > b) && sizes.last() == Some(&2),
        "{sizes:?}"
    );
}

#[test]
fn without_a_window_or_token_counts_an_overflow_is_not_repeated() {
    let mut chat = Chat::new(false);
    chat.lent.context_window = None;
    chat.turns(8);
    chat.world
        .model
        .will_fail_with(Error::thrown(value!({ "status": 413 })));
    let (taken, refused) = (chat.turn(), chat.requests().remove(0));
    assert!(taken.len() < refused.len() && chat.turn().len() < refused.len());
}

#[test]
fn nothing_is_sent_again_unchanged_or_for_a_rate_limit() {
    let rate_limit = Error::thrown(value!({ "status": 429, "message": "Reduce the length" }));
    for (turns, error) in [
        (0, overflow("too long")),
        (8, rate_limit),
        (8, Kind::RateLimited.error("reduce the length")),
    ] {
        let chat = Chat::new(false);
        chat.turns(turns);
        chat.world.model.will_fail_with(error);
        chat.send(asks("q")).unwrap_err();
        assert_eq!(chat.requests().len(), 1);
    }
}

/// Its summary is the one before, and the number of each question that it is given.
fn list_questions(dropped: &Value) -> Result<Value, ValueError> {
    let mut summary = dropped
        .field("summary")
        .as_str()
        .unwrap_or_default()
        .to_owned();
    for message in dropped.field("messages").items() {
        let words = message.field("content").as_str().unwrap();
        summary.extend(
            words
                .strip_prefix('q')
                .map(|n| format!("{},", n.trim_end_matches('.'))),
        );
    }
    Ok(summary.as_str().into())
}

/// The summary and the turns after it have every question once.
fn assert_covers_all(request: &[Record]) {
    let first_kept: usize = text(&request[1])[1..]
        .trim_end_matches('.')
        .parse()
        .unwrap();
    let listed: String = (0..first_kept).map(|n| format!("{n},")).collect();
    let system = text(&request[0]);
    assert!(
        system.starts_with("Be brief") && system.ends_with(&format!("\n{listed}")),
        "{system}"
    );
}

#[test]
fn a_rolling_summary_stands_in_for_what_left() {
    let chat = Chat::new(function(list_questions));
    for request in &chat.turns(40)[10..] {
        assert_covers_all(request);
        assert!(tokens(request) <= MAX_TOKENS);
    }
    assert_eq!(text(&chat.session.history()[0]), "Be brief");
}

#[test]
fn a_summary_outlives_a_turn_that_fills_the_window() {
    let mut chat = Chat::new(function(list_questions));
    chat.lent.context_builder = Some(function(|_| Ok("Context".into())));
    chat.turns(12);
    chat.world.model.will_reply(says("ok"));
    chat.send(asks(&"x".repeat(MAX_TOKENS - 40))).unwrap();
    assert!(tokens(&chat.requests()[0]) <= MAX_TOKENS);
    chat.lent.context_builder = None;
    assert!(text(&chat.turn()[0]).ends_with("\n0,1,2,3,4,5,6,7,8,9,10,11,"));
}

#[test]
fn a_summary_that_is_too_long_is_shortened() {
    let chat = Chat::new(function(|_| Ok("é".repeat(MAX_TOKENS).as_str().into())));
    for request in &chat.turns(25)[10..] {
        assert!(text(&request[0]).ends_with('é') && tokens(request) <= MAX_TOKENS);
        assert!(request.len() > 8);
    }
}

#[test]
fn a_failed_summary_is_logged_and_made_up_for_by_the_next() {
    let failure = RefCell::new(Some(ValueError::Thrown("no".into())));
    let chat = Chat::new(function(move |dropped| {
        failure.take().map_or_else(|| list_questions(dropped), Err)
    }));
    assert_eq!(text(&chat.turns(11)[10][0]), "Be brief");
    assert_eq!(chat.world.runtime.logged.borrow().len(), 1);
    assert_covers_all(&chat.turns(6)[5]);
}

#[test]
fn an_abort_during_the_summary_ends_the_turn_there() {
    let signal = TestSignal::default();
    let aborted = signal.0.clone();
    let chat = Chat::new(function(move |_| {
        aborted.set(true);
        Err(ValueError::Thrown("aborted".into()))
    }));
    chat.turns(10);
    chat.world.model.will_reply(says("unused"));
    let input = Record::new()
        .with("message", value!({ "content": "q" }))
        .with("signal", signal.value());
    assert_eq!(
        chat.send(input.into()).unwrap_err().kind(),
        Some(Kind::Aborted)
    );
    assert!(chat.requests().is_empty() && chat.world.runtime.logged.borrow().is_empty());
}

#[test]
fn the_model_writes_the_summary_from_requests_that_fit_too() {
    let chat = Chat::new(true);
    chat.turns(10);
    for summary in ["We spoke.", "We spoke of tides."] {
        chat.world.model.will_reply(says(summary));
    }
    let request = chat.turn();
    assert!(text(&request[0]).ends_with("We spoke of tides."));
    let asked = chat.requests();
    let (first, second) = (text(&asked[0][1]), text(&asked[1][1]));
    assert!(first.contains("q0.") && second.contains("We spoke."));
    assert!(second.contains("a5.") && !second.contains("q6."));
    assert!(asked.iter().all(|request| tokens(request) <= MAX_TOKENS));
}
