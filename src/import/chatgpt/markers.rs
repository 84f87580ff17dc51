//! The markers in ChatGPT's answers, which its page shows as citations, names and widgets.

use std::collections::BTreeMap;

use crate::{
    base::value::{Value, json},
    chat::one_line,
    import::{
        reading::{either, text_in},
        tags::without_writing_fences,
        turn::ForeignTurn,
    },
    library::markdown::text::citation,
};

const START: char = '\u{e200}';
const END: char = '\u{e201}';
const SEPARATOR: char = '\u{e202}';

fn is_marker(c: char) -> bool {
    matches!(c, '\u{e200}'..='\u{e20f}')
}

/// The marker that `text` starts with, if it does.
fn marker_at(text: &str) -> Option<&str> {
    let first = text.chars().next()?;
    let rest = text.get(first.len_utf8()..)?;
    let (stop, last) = match first {
        START => (rest.find([START, END]), END),
        '【' => (rest.find(['【', '】', '\n']), '】'),
        _ => return None,
    };
    let inner = stop
        .and_then(|stop| rest.split_at_checked(stop))
        .filter(|(_, after)| after.starts_with(last));
    let length = match inner {
        Some((inner, _)) if first == START || inner.contains('†') => {
            inner.len() + last.len_utf8()
        }
        // The reply was cut in the middle of it.
        None if first == START => rest
            .find(|c: char| c.is_whitespace() || c == START)
            .unwrap_or(rest.len()),
        _ => return None,
    };
    text.get(..first.len_utf8() + length)
}

/// The pages or files that a reference names, as a URL and a title each.
fn pages_of(reference: &Value) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
    let items = reference.field("items").items();
    let own = items.is_empty().then_some(reference);
    let pages = items.iter().chain(own);
    let pages = pages
        .filter(|page| page.field("url").as_str().is_some() || text_in(page, "type") == "file");
    pages.map(|page| {
        (
            page.field("url").as_str(),
            either(page, &["title", "name"]).as_str(),
        )
    })
}

fn replacement(marker: &str, reference: &Value, turn: &mut ForeignTurn) -> String {
    let mut fields = marker.trim_matches([START, END]).split(SEPARATOR);
    let (kind, argument) = (
        fields.next().unwrap_or_default(),
        fields.next().unwrap_or_default(),
    );
    let cited: Vec<_> = pages_of(reference)
        .map(|(url, title)| citation(url, title))
        .collect();
    match reference.field("alt").text() {
        Some(alt) => alt.replace(is_marker, ""),
        None if kind.ends_with("entity") => {
            let entity = json::parse(argument).unwrap_or_default();
            entity
                .items()
                .get(1)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        }
        None if !cited.is_empty() => cited.join(" "),
        None if kind.ends_with("cite") || !marker.starts_with(START) => {
            turn.lose("the source of a citation is not in the export".to_owned());
            String::new()
        }
        None => {
            turn.lose(format!(
                "a widget of the type \"{}\" cannot be shown",
                one_line(kind, 40)
            ));
            String::new()
        }
    }
}

/// Adds an answer with its markers as links or plain words, and its sources.
pub fn add_answer(turn: &mut ForeignTurn, text: &str, metadata: &Value) {
    let references = metadata.field("content_references").items();
    let by_text: BTreeMap<_, _> = references
        .iter()
        .map(|it| (text_in(it, "matched_text"), it))
        .collect();
    // The newest exports have only a list, with an entry for each marker.
    let is_positional = by_text.keys().eq([&""]) && references.len() == text.matches(START).count();
    let mut in_order = references.iter().filter(|_| is_positional);
    let older = metadata.field("citations").items().iter();
    let by_offset: BTreeMap<_, _> = older
        .map(|it| (it.field("start_ix").count(), it.field("metadata")))
        .collect();

    let (mut shown, mut used) = (String::new(), Vec::new());
    let mut resume = 0;
    // The offsets count code points.
    for (offset, (at, c)) in (0..).zip(text.char_indices()) {
        if at < resume {
            continue;
        }
        let Some(marker) = text.get(at..).and_then(marker_at) else {
            shown.extend(Some(c).filter(|c| !is_marker(*c)));
            continue;
        };
        let placed = match c {
            START => in_order.next(),
            _ => by_offset
                .get(&Some(offset))
                .copied()
                .filter(|it| !it.is_nullish()),
        };
        let reference = placed
            .or(by_text.get(marker).copied())
            .unwrap_or(&Value::Undefined);
        let words = replacement(marker, reference, turn);
        resume = at + marker.len();
        let is_before_word = text
            .get(resume..)
            .is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
        if words.is_empty() && !is_before_word {
            shown.truncate(shown.trim_end_matches(' ').len());
        } else if words.starts_with('(') && !shown.ends_with(char::is_whitespace) {
            shown.push(' ');
        }
        shown += &words;
        used.push(reference);
    }
    let shown = if used.is_empty() {
        &shown
    } else {
        shown.trim_end()
    };
    turn.text(&without_writing_fences(shown));
    for (url, title) in used.into_iter().flat_map(pages_of) {
        turn.source(url, title);
    }
    if text.contains("](sandbox:") {
        turn.lose("the files that Python made for download are not in the export".to_owned());
    }
}
