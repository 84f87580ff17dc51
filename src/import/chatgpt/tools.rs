//! ChatGPT's calls, and what its owner saw of their results.

use super::{FileIndex, files::files_of, is_hidden, kind_of, markers, words_of};
use crate::{
    base::value::{Value, json},
    chat::Outcome,
    import::{
        reading::{paragraphs, text_in},
        turn::ForeignTurn,
    },
};

/// Scraped pages, errors and the notes of image tools were for the model alone.
pub fn shown_text(result: &Value) -> Option<String> {
    let (tool, kind) = (text_in(result.field("author"), "name"), kind_of(result));
    let is_for_model = is_hidden(result)
        || kind == "system_error"
        || ["tether_", "sonic_"]
            .iter()
            .any(|start| kind.starts_with(start))
        || [
            "dalle",
            "t2uay3k",
            "image_gen",
            "file_search",
            "myfiles_browser",
        ]
        .iter()
        .any(|start| tool.starts_with(start));
    (!is_for_model).then(|| words_of(result).replace("<<ImageDisplayed>>", ""))
}

pub fn read_call(
    turn: &mut ForeignTurn,
    tool: &str,
    call: &Value,
    results: &[&Value],
    index: &FileIndex,
) {
    let input = words_of(call);
    let has_failed = results
        .iter()
        .any(|result| kind_of(result) == "system_error");
    let is_canvas = !has_failed && read_canvas(turn, tool, &input, results).is_some();
    let has_files = results.iter().any(|result| !files_of(result).is_empty());
    if !is_canvas && (has_files || !is_hidden(call)) {
        add_call(
            turn,
            tool,
            &input,
            results,
            has_failed.then_some(Outcome::Error),
            index,
        );
    }
    results.iter().for_each(|result| read_report(turn, result));
}

/// Most results without a call are context for the model, such as the text of an upload.
pub fn read_lone_result(turn: &mut ForeignTurn, result: &Value, index: &FileIndex) {
    let tool = text_in(result.field("author"), "name");
    let is_page = matches!(tool, "file_search" | "myfiles_browser");
    if kind_of(result) == "execution_output" || (!is_page && !files_of(result).is_empty()) {
        add_call(turn, tool, "", &[result], None, index);
    }
    read_report(turn, result);
}

fn add_call(
    turn: &mut ForeignTurn,
    tool: &str,
    input: &str,
    results: &[&Value],
    outcome: Option<Outcome>,
    index: &FileIndex,
) {
    let texts: Vec<_> = results.iter().map(|result| shown_text(result)).collect();
    turn.call(
        tool,
        &input.into(),
        paragraphs(texts.iter().map(Option::as_deref)).trim_end(),
        outcome,
    );
    results
        .iter()
        .for_each(|result| index.add_files(turn, result));
}

/// Deep Research keeps its report in the state of a widget.
fn read_report(turn: &mut ForeignTurn, result: &Value) {
    let state = result
        .field("metadata")
        .field("chatgpt_sdk")
        .field("widget_state");
    let parsed = state.as_str().and_then(|state| json::parse(state).ok());
    let report = parsed.as_ref().unwrap_or(state).field("report_message");
    markers::add_answer(turn, &words_of(report), report.field("metadata"));
    if !state.is_blank() && words_of(report).is_empty() {
        turn.lose("an app's widget cannot be shown".to_owned());
    }
}

/// `None` if it is not a change to a canvas, or one that cannot be read.
fn read_canvas(turn: &mut ForeignTurn, tool: &str, input: &str, results: &[&Value]) -> Option<()> {
    let action = tool.strip_prefix("canmore.")?;
    let input = json::parse(input).ok()?;
    let mut canvases = results
        .iter()
        .map(|result| result.field("metadata").field("canvas"));
    let canvas = canvases
        .find(|canvas| !canvas.is_nullish())
        .unwrap_or(&Value::Undefined);
    let title = input
        .field("name")
        .as_str()
        .or(canvas.field("title").as_str())
        .unwrap_or("the canvas");
    let kind = input
        .field("type")
        .as_str()
        .unwrap_or(text_in(canvas, "textdoc_type"));
    let language = (kind != "document").then(|| kind.strip_prefix("code/").unwrap_or_default());
    match action {
        "create_textdoc" => turn.document(title, language, input.field("content").as_str()?),
        "update_textdoc" if !input.field("updates").items().is_empty() => {
            for update in input.field("updates").items() {
                match (text_in(update, "pattern"), text_in(update, "replacement")) {
                    (".*" | "^.*$" | "(?s).*" | "[\\s\\S]*", whole) => {
                        turn.document(title, language, whole)
                    }
                    (pattern, new) => turn.edit(title, pattern, new),
                }
            }
        }
        "comment_textdoc" if !input.field("comments").items().is_empty() => {
            for comment in input.field("comments").items() {
                turn.document(
                    &format!("Comment on {}", text_in(comment, "pattern")),
                    None,
                    text_in(comment, "comment"),
                );
            }
        }
        _ => return None,
    }
    Some(())
}
