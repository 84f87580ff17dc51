//! A conversation of a Claude export: a tree in newer exports, and a list in older ones.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    conversation::Foreign,
    reading::{Times, either, id_of, paragraphs, role_of, text_in},
    tags::{Span, split},
    tree::{Turns, link_of},
    turn::{ForeignTurn, NOT_IN_EXPORT},
    unread::Layout,
};
use crate::{
    base::{sort_by, value::Value},
    chat::{Outcome, Role, one_line},
    library::markdown::text::{citation, is_web_url},
};

const CHAT: Layout = Layout {
    text: &["/name"],
    whole: &["chat_messages", "summary", "account", "project", "settings"],
};

const MESSAGE: Layout = Layout {
    text: &[
        "/text",
        "/content",
        "/content/text",
        "/content/thinking",
        "/content/content",
        "/content/content/text",
        "/attachments",
        "/attachments/extracted_content",
        "/files",
        "/files_v2",
    ],
    whole: &[
        "input",
        "citations",
        "title",
        "summaries",
        "prompt",
        "message",
        "display_content",
        "metadata",
        "meta",
        "context",
        "flags",
        "approval_options",
        "approval_key",
        "links",
        "subtitles",
        "is_citable",
        "prompt_context_metadata",
        "structured_content",
        "source",
        "file_kind",
        "file_path",
        "thumbnail_asset",
        "preview_asset",
        "document_asset",
        "sync_sources",
        "input_mode",
    ],
};

/// Each artifact's title and language, which only the call that creates it gives.
type Artifacts = BTreeMap<String, (String, Option<String>)>;

pub fn read(conversation: &Value, times: Times) -> Result<Foreign, String> {
    let Value::Array(listed) = conversation.field("chat_messages") else {
        return Err("its chat_messages are not a list".to_owned());
    };
    let mut listed: Vec<_> = listed.iter().enumerate().collect();
    let is_tree = listed
        .iter()
        .any(|(_, given)| !given.field("parent_message_uuid").is_blank());
    let time_of = |given: &Value| times.read(given.field("created_at"));
    if !is_tree && listed.iter().all(|(_, given)| time_of(given).is_some()) {
        // A question and its answer often have one time. Where several pairs do, they alternate.
        let mut seen = BTreeMap::new();
        let mut keyed: Vec<_> = listed
            .into_iter()
            .map(|(at, given)| {
                let key = (
                    time_of(given).unwrap_or_default() as u64,
                    role_of(given.field("sender")) != Ok(Role::User),
                );
                let pair: &mut u32 = seen.entry(key).or_default();
                *pair += 1;
                ((key.0, *pair, key.1), (at, given))
            })
            .collect();
        sort_by(&mut keyed, |a, b| a.0.cmp(&b.0));
        listed = keyed.into_iter().map(|(_, item)| item).collect();
    }
    let (mut turns, mut artifacts) = (Turns::default(), Artifacts::new());
    for (at, given) in listed {
        let id = id_of(given.field("uuid")).unwrap_or_else(|| at.to_string().into());
        let parent = match given.field("parent_message_uuid") {
            link if is_tree => link_of(link),
            _ => turns.last_id(),
        };
        let role = role_of(given.field("sender"));
        let mut turn = turns.begin((id, parent), role, given.field("created_at"), times);
        turn.model = given
            .field("model")
            .text()
            .or(conversation.field("model").text());
        read_message(&mut turn, given, &mut artifacts);
        turn.account_for(given, &MESSAGE);
        turns.push(turn);
    }
    Ok(Foreign {
        source: "claude",
        id: id_of(conversation.field("uuid")),
        title: conversation.field("name").text(),
        turns,
        head: id_of(conversation.field("current_leaf_message_uuid")),
        time: times.read(conversation.field("created_at")),
        lost: CHAT.loss_in(conversation),
        ..Foreign::default()
    })
}

/// One of Claude's messages holds a whole turn: thinking, text, calls and their results.
fn read_message(turn: &mut ForeignTurn, given: &Value, artifacts: &mut Artifacts) {
    let blocks = given.field("content").items();
    let mut results: Vec<_> = blocks
        .iter()
        .filter(|block| text_in(block, "type") == "tool_result")
        .collect();
    for block in blocks {
        match text_in(block, "type") {
            "thinking" => turn.reasoning(
                either(block, &["thinking", "text"])
                    .as_str()
                    .unwrap_or_default(),
            ),
            "tool_use" => {
                let id = block.field("id").as_str();
                let is_own = |result: &&Value| {
                    result
                        .field("tool_use_id")
                        .as_str()
                        .is_none_or(|own| id.is_none_or(|id| id == own))
                };
                let result = results.iter().position(is_own).map(|at| results.remove(at));
                read_call(turn, block, result, artifacts);
            }
            "tool_result" | "injected_prompt_block" | "token_budget" => {}
            _ if block.field("text").as_str().is_some() => read_text(turn, block),
            _ => turn.lose_part(block.field("type")),
        }
    }
    if !results.is_empty() {
        turn.lose_call();
    }
    if !turn.has_own_text() && !only_repeats_steps(given) {
        read_text(turn, given);
    }
    if text_in(given, "stop_reason") == "max_tokens" {
        turn.cut_short();
    }
    let mut attached = BTreeSet::new();
    for file in given.field("attachments").items() {
        let name = file
            .field("file_name")
            .text()
            .unwrap_or("pasted.txt".into());
        match file.field("extracted_content").text() {
            Some(text) => turn.extracted_text(&name, &text),
            None => turn.missing_file(&name, NOT_IN_EXPORT),
        }
        attached.insert(name);
    }
    let files = ["files", "files_v2"].map(|key| given.field(key).items());
    for file in files
        .into_iter()
        .find(|files| !files.is_empty())
        .unwrap_or_default()
    {
        let name = file.field("file_name").text().unwrap_or("file".into());
        if !attached.contains(&name) {
            turn.missing_file(&name, NOT_IN_EXPORT);
        }
    }
}

/// A message's `text` repeats its thinking, and has a placeholder for each call and result.
fn only_repeats_steps(given: &Value) -> bool {
    const PLACEHOLDER: &str = "This block is not supported on your current device yet.";
    let blocks = given.field("content").items().iter();
    let thinking: BTreeSet<_> = blocks
        .flat_map(|block| text_in(block, "thinking").lines())
        .map(str::trim)
        .collect();
    let mut lines = text_in(given, "text").lines().map(str::trim);
    lines.all(|line| matches!(line, "" | "```" | PLACEHOLDER) || thinking.contains(line))
}

fn read_text(turn: &mut ForeignTurn, block: &Value) {
    if turn.role == Role::User {
        return turn.text(text_in(block, "text"));
    }
    let citations = block.field("citations").items();
    let text = with_citations(text_in(block, "text"), citations);
    let pieces = split(&text, &["antThinking", "antArtifact"]);
    // The page hid the thinking, so the text around it was one answer.
    for piece in &pieces {
        if let Span::Tag(tag) = piece
            && tag.name == "antThinking"
        {
            turn.reasoning(tag.body);
        }
    }
    for piece in &pieces {
        match piece {
            Span::Text(text) => turn.text(text.trim()),
            Span::Tag(tag) if tag.name == "antArtifact" => {
                let (kind, language) = (tag.attribute("type"), tag.attribute("language"));
                turn.document(
                    &tag.attribute("title"),
                    language_of(&kind, &language),
                    tag.body,
                );
            }
            Span::Tag(_) => {}
        }
    }
    for (url, title) in citations.iter().map(page_of) {
        turn.source(url, title);
    }
}

fn page_of(cited: &Value) -> (Option<&str>, Option<&str>) {
    let field = |key| {
        cited
            .field("details")
            .field(key)
            .as_str()
            .or(cited.field(key).as_str())
    };
    (field("url"), field("title"))
}

/// Each link goes after the word in which its passage ends.
fn with_citations(text: &str, citations: &[Value]) -> String {
    let end_of = |cited: &Value| cited.field("end_index").count().unwrap_or(u64::MAX);
    let links: BTreeSet<_> = citations
        .iter()
        .filter_map(|cited| {
            Some((
                end_of(cited),
                page_of(cited).0.filter(|url| is_web_url(url))?,
            ))
        })
        .collect();
    let (mut links, mut shown) = (links.into_iter().peekable(), String::new());
    for (at, c) in (0..).zip(text.chars().map(Some).chain([None])) {
        while let Some((_, url)) =
            links.next_if(|(end, _)| c.is_none_or(|c| *end <= at && !c.is_alphanumeric()))
        {
            shown = shown + " " + &citation(Some(url), None);
        }
        shown.extend(c);
    }
    shown
}

/// `None` for Markdown.
fn language_of<'a>(kind: &str, language: &'a str) -> Option<&'a str> {
    Some(match kind {
        "text/markdown" => return None,
        "text/html" => "html",
        "image/svg+xml" => "svg",
        "application/vnd.ant.mermaid" => "mermaid",
        "application/vnd.ant.react" => "jsx",
        _ => language,
    })
}

fn read_call(
    turn: &mut ForeignTurn,
    call: &Value,
    result: Option<&Value>,
    artifacts: &mut Artifacts,
) {
    let (name, input) = (text_in(call, "name"), call.field("input"));
    let outcome = match result {
        Some(result) => result.field("is_error").is_true().then_some(Outcome::Error),
        None => Some(Outcome::Unknown),
    };
    if outcome != Some(Outcome::Error) && read_document(turn, name, input, artifacts).is_some() {
        return;
    }
    let content = result.map_or(&Value::Undefined, |result| {
        either(result, &["content", "text"])
    });
    // A page that a search found was shown by its title, and its text was for the model.
    let shown = |part: &Value| match part.field("url").as_str() {
        Some(url) => Some(format!("{} {url}", text_in(part, "title"))),
        None => part.field("text").as_str().map(str::to_owned),
    };
    let parts: Vec<_> = content.items().iter().map(shown).collect();
    turn.call(
        name,
        input,
        &paragraphs(parts.iter().map(Option::as_deref).chain([content.as_str()])),
        outcome,
    );
    if content
        .items()
        .iter()
        .any(|part| text_in(part, "type") == "image")
    {
        turn.lose(format!(
            "an image from the tool {} {NOT_IN_EXPORT}",
            one_line(name, 60)
        ));
    }
}

/// `None` if the call does not write a document.
fn read_document(
    turn: &mut ForeignTurn,
    tool: &str,
    input: &Value,
    artifacts: &mut Artifacts,
) -> Option<()> {
    let (title, language) = match tool {
        "artifacts" => {
            let known = artifacts.entry(text_in(input, "id").to_owned());
            let known =
                known.or_insert_with(|| (text_in(input, "id").to_owned(), Some(String::new())));
            if let Some(title) = input.field("title").text() {
                known.0 = title.to_string();
            }
            if let Some(kind) = input.field("type").text() {
                known.1 = language_of(&kind, text_in(input, "language")).map(str::to_owned);
            }
            known.clone()
        }
        "create_file" | "str_replace" => {
            let name = text_in(input, "path").rsplit('/').next()?;
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            (
                name.to_owned(),
                (extension != "md").then(|| extension.to_owned()),
            )
        }
        _ => return None,
    };
    match either(input, &["content", "file_text"]).as_str() {
        Some(body) => turn.document(&title, language.as_deref(), body),
        None => turn.edit(
            &title,
            input.field("old_str").as_str()?,
            text_in(input, "new_str"),
        ),
    }
    Some(())
}
