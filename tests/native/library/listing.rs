//! The list, and titles.

use super::{samples::*, shelf::*};
use chatkeep::base::error::Kind;
use serde_json::json;

fn two_chats() -> Shelf {
    let shelf = Shelf::new();
    let rows = [
        session_row("assistant", "Welcome", 1),
        session_row("user", " High\n tide? ", 9),
    ];
    shelf.write("a", &rows.concat(), false);
    shelf.write(
        "b",
        &(HEADER.to_owned() + &service_row("m", None, "Low tide?")),
        false,
    );
    shelf
}

#[test]
fn it_is_newest_first_and_titled_by_the_first_question() {
    let shelf = two_chats();
    let usage = json!({ "requests": 0, "inputTokens": 0, "outputTokens": 0, "cachedTokens": 0, "reasoningTokens": 0 });
    let expected = json!([
        { "name": "a", "kind": "session", "title": "High tide?", "updatedAt": 9, "metadata": {}, "status": "idle", "usage": usage },
        { "name": "b", "kind": "service", "title": "Low tide?", "updatedAt": 5, "metadata": {}, "status": "idle", "usage": usage },
    ]);
    assert_eq!(shelf.list(), expected);
    shelf.set_title("b", "Mine");
    assert_eq!(column(&shelf.list(), "title"), ["High tide?", "Mine"]);
    shelf.set_title("b", " ");
    assert_eq!(shelf.list(), expected);
    let missing = shelf.world.run(shelf.library.set_title("c", "None"));
    assert_eq!(missing.unwrap_err().kind(), Some(Kind::NotFound));
}
