//! What a chat's requests have cost.

use chatkeep::{
    base::{error::Kind, value::Record},
    model::request::ContextWindow,
    service::editing,
};
use serde_json::json;

use super::shelf::*;
use crate::support::{
    CHAT,
    service::{Piece, Tab, started},
};

/// The requests, the input tokens and the output tokens.
fn usage(shelf: &Shelf) -> [u64; 3] {
    let listed = shelf.list();
    ["requests", "inputTokens", "outputTokens"].map(|key| listed[0]["usage"][key].as_u64().unwrap())
}

fn counting_tab(shelf: &Shelf) -> Tab {
    let tab = shelf.world.tab();
    tab.app
        .model
        .set(|_| vec![Piece::Text("Yes".into()), Piece::Usage(10, 1)]);
    tab
}

#[test]
fn every_request_counts_once_whatever_becomes_of_its_reply() {
    let shelf = Shelf::new();
    let (world, tab) = (&shelf.world, counting_tab(&shelf));
    world.wait(tab.ask("q1")).unwrap();
    world.wait(tab.regenerate(None)).unwrap();
    assert_eq!(usage(&shelf), [2, 20, 2]);

    tab.app.model.will([
        Piece::Text("Cut".into()),
        Piece::Usage(10, 1),
        Piece::Finish("length"),
    ]);
    world.wait(tab.ask("q2")).unwrap();
    world.wait(tab.continue_reply()).unwrap();
    world
        .wait(started(editing::erase(
            tab.service(),
            tab.last().id.clone(),
        )))
        .unwrap();
    assert_eq!(usage(&shelf), [4, 40, 4]);

    let failure = Piece::Fail(Kind::Plain.error("refused"));
    for pieces in [
        vec![failure.clone()],
        vec![Piece::Text("Half".into()), failure],
        vec![Piece::Usage(10, 0)],
    ] {
        tab.app.model.will(pieces);
        drop(world.wait(tab.ask("q3")));
    }
    assert_eq!(
        usage(&shelf),
        [6, 50, 4],
        "only a request that gave nothing at all is free"
    );
}

#[test]
fn summaries_count() {
    let shelf = Shelf::new();
    let tab = counting_tab(&shelf);
    let window = Record::new()
        .with("maxTokens", 1000u64)
        .with("summarize", true);
    tab.app
        .window
        .replace(ContextWindow::read(window.into()).unwrap());
    for _ in 0..6 {
        shelf.world.wait(tab.ask(&"word ".repeat(150))).unwrap();
    }
    let requests = tab.app.model.requests.borrow().len() as u64;
    assert!(requests > 6);
    assert_eq!(usage(&shelf), [requests, requests * 10, requests]);
}

#[test]
fn the_replies_of_a_release_without_usage_rows_count_for_themselves() {
    let shelf = Shelf::new();
    let reply = |clock: u64, tokens: u64, extends: Option<&str>| {
        json!({
            "type": "message", "id": format!("r{clock}"), "parent": null, "role": "assistant", "content": "Yes", "createdAt": 1,
            "finishReason": "stop", "usage": { "inputTokens": tokens, "outputTokens": 0 }, "extends": extends, "clock": clock, "by": "old",
        })
    };
    let header =
        json!({ "format": "chatkeep-service", "version": 2, "sessionId": "s", "copy": "c" });
    shelf.write(
        CHAT,
        &format!(
            "{header}\n{}\n{}\n",
            reply(1, 100, None),
            reply(2, 300, Some("r1"))
        ),
        false,
    );
    assert_eq!(usage(&shelf), [2, 300, 0]);
    let tab = counting_tab(&shelf);
    for expected in [[3, 310, 1], [4, 320, 2]] {
        shelf.world.wait(tab.ask("q")).unwrap();
        assert_eq!(usage(&shelf), expected);
    }
}
