//! One damaged message costs no source its chat, and ordinary files are not refused.

use serde_json::{Value as Json, json};

use super::{samples::*, shelf::*};

fn roles_of(file: Json) -> (String, Json) {
    let (messages, lost) = Shelf::new().imported(file);
    (column(&messages, "role").join(" "), lost)
}

/// Each row names a fixture, and has the JSON pointers of its last question and of that question's role and parent.
const QUESTIONS: [(&str, &str, &str, &str); 4] = [
    (
        "chatgpt",
        "/0/mapping/n8",
        "/message/author/role",
        "/parent",
    ),
    (
        "claude",
        "/0/chat_messages/2",
        "/sender",
        "/parent_message_uuid",
    ),
    ("deepseek-3", "/messages/2", "/role", "/parent_id"),
    (
        "librechat-flat",
        "/messages/2",
        "/isCreatedByUser",
        "/parentMessageId",
    ),
];

#[test]
fn a_message_without_its_role_or_parent_keeps_its_place() {
    for (name, message, role, parent) in QUESTIONS {
        let file = &export_fixtures()[name];
        for (key, value) in [
            (role, json!(null)),
            (parent, json!("gone")),
            (parent, json!("")),
        ] {
            let mut damaged = file.clone();
            *damaged.pointer_mut(&format!("{message}{key}")).unwrap() = value;
            assert_eq!(roles_of(damaged).0, roles_of(file.clone()).0, "{name}{key}");
        }
    }
}

#[test]
fn a_guess_is_named() {
    let mut file = chatgpt("c", &["Q", "A", "Q2"]);
    file["mapping"]["n2"]["message"]["author"]["role"] = "critic".into();
    file["mapping"]["n3"]["parent"] = "gone".into();
    let lost = json!([
        "a message's link to the one before it is lost, so it is placed by its time",
        "a message is taken for the assistant's, since its role is unknown: \"critic\"",
    ]);
    assert_eq!(roles_of(file), ("user assistant user".to_owned(), lost));
}

#[test]
fn another_version_of_the_first_question_is_no_stray() {
    for parent in [
        json!(null),
        json!("00000000-0000-4000-8000-000000000000"),
        json!("root"),
    ] {
        let said = |id: &str, parent: &Json, sender, time: u32| json!({ "uuid": id, "parent_message_uuid": parent, "sender": sender, "text": id, "created_at": time });
        let messages = [
            said("Q", &parent, "human", 1),
            said("A", &json!("Q"), "assistant", 2),
            said("Edit", &parent, "human", 3),
        ];
        assert_eq!(
            roles_of(json!({ "chat_messages": messages })),
            ("user".to_owned(), json!([]))
        );
    }
}

#[test]
fn a_role_may_be_in_any_case() {
    let mut file = chatgpt("c", &["Q", "A"]);
    file["mapping"]["n1"]["message"]["author"]["role"] = "USER".into();
    file["mapping"]["n2"]["message"]["author"]["role"] = "Assistant".into();
    let claude = json!({ "chat_messages": [{ "sender": "HUMAN", "text": "Q" }, { "sender": "ASSISTANT", "text": "A" }] });
    let list =
        json!([{ "role": "USER", "content": "Q" }, { "role": " Assistant", "content": "A" }]);
    for file in [file, claude, list] {
        assert_eq!(roles_of(file), ("user assistant".to_owned(), json!([])));
    }
}

#[test]
fn a_nested_librechat_export_may_be_of_any_length() {
    let opening = |at: usize| {
        format!(
            r#"{{"messageId":"m{at}","isCreatedByUser":{}, "children" : [ "#,
            at.is_multiple_of(2)
        )
    };
    let closing = |at: usize| format!(r#" ],"text":"\"children\":[ {at},"}}"#);
    let nested: String = (0..5000)
        .map(opening)
        .chain((0..5000).rev().map(closing))
        .collect();
    let shelf = Shelf::new();
    let outcomes = shelf.import(&format!(r#"{{"messagesTree":[{nested}],"title":"Long"}}"#));
    let page = shelf.page(&column(&outcomes, "name")[0], json!({ "last": 9000 }));
    let texts: Vec<_> = (0..5000)
        .map(|at| format!("\"children\":[ {at},"))
        .collect();
    assert_eq!(column(&page["messages"], "content"), texts);
    assert_eq!(
        [&outcomes[0]["title"], &outcomes[0]["lost"]],
        [&json!("Long"), &json!([])]
    );
}

#[test]
fn a_calls_own_children_are_not_messages() {
    let call = json!({ "type": "tool_call", "tool_call": { "name": "tree", "args": { "children": [{ "a": 1 }] }, "output": "Ok" } });
    let file = json!({ "messagesTree": [{ "isCreatedByUser": false, "content": [call], "children": [] }] });
    let lines = lines(&Shelf::new().imported(file).0);
    assert_eq!(
        lines,
        [r#"assistant: <tree {"children":[{"a":1}]}>"#, "tool: Ok"]
    );
}

#[test]
fn a_writing_block_is_its_text_under_its_heading() {
    for (given, shown) in [
        (
            "Here.\n:::writing{variant=\"email\" id=\"1\" subject=\"Keys\"}\nHello,\n\nAnn\n:::\n\nMore?",
            "Here.\n\n**Subject: Keys**\n\nHello,\n\nAnn\n\nMore?",
        ),
        (
            "So: :::writing{subject=\"Re: \\\"a}\\\"\"} Hi Tom. :::\nMore?",
            "So:\n\n**Subject: Re: \"a}\"**\n\nHi Tom.\n\nMore?",
        ),
        (
            ":::writing\nOne :::\n:::writing{id=\"2\"}\nCut",
            "One\n\nCut",
        ),
        (
            "```\n:::writing{}\n:::\n```\n:::note\nA\n:::",
            "```\n:::writing{}\n:::\n```\n:::note\nA\n:::",
        ),
    ] {
        assert_eq!(
            Shelf::new().imported(chatgpt("c", &["Q", given])).0[1]["content"],
            shown
        );
    }
}

#[test]
fn strays_of_one_lost_parent_are_versions_whatever_the_order_of_the_file() {
    let node = |parent, role, time| chatgpt_node(parent, role, "word", time);
    let mapping = json!({
        "a": node("b", "assistant", 1.0), "b": node("root", "user", 1.0),
        "c": node("d", "assistant", 3.0), "d": node("gone", "user", 3.0),
        "e": node("gone", "user", 4.0),
    });
    for (head, branch) in [("c", &["b", "a", "d", "c"][..]), ("e", &["b", "a", "e"])] {
        let (messages, _) =
            Shelf::new().imported(json!({ "current_node": head, "mapping": mapping }));
        assert_eq!(column(&messages, "id"), branch);
    }
}

#[test]
fn an_answer_beside_a_call_is_read_from_the_copy_of_the_text() {
    let call = json!({ "type": "tool_call", "tool_call": { "name": "tide", "output": "Low" } });
    let librechat = |text| json!({ "messages": [{ "isCreatedByUser": false, "text": text, "content": [call] }] });
    let blocks = json!([{ "type": "thinking", "thinking": "Hm" }, { "type": "tool_use", "name": "tide" }, { "type": "text", "text": "" }]);
    let claude = |text| json!({ "chat_messages": [{ "sender": "assistant", "text": text, "content": blocks }] });
    for (file, roles) in [
        (librechat("Nine"), "assistant tool assistant"),
        (claude("Nine"), "reasoning assistant tool assistant"),
        (
            claude("Hm\n```\nThis block is not supported on your current device yet.\n```"),
            "reasoning assistant tool",
        ),
    ] {
        assert_eq!(roles_of(file), (roles.to_owned(), json!([])));
    }
}
