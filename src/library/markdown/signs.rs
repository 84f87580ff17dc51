//! What a renderer would drop of a reply, though a chat shows it: line breaks, footnotes, a table's extra cells,
//! and stars and tildes that are only arithmetic.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::edits::{Edit, Verbatim, around, insert, masked};
use crate::base::value::shortened;

/// The bars of a row that are not escaped, each with whether it is in code. Those at its two ends part no cells.
fn bars_of(row: &str) -> Vec<(usize, bool)> {
    let (start, end) = (
        row.len() - row.trim_start_matches([' ', '>']).len(),
        row.trim_end().len(),
    );
    let spans = row.matches('`').count() / 2;
    let (mut bars, mut ticks) = (Vec::new(), 0);
    for (at, sign) in row.match_indices(['|', '`']) {
        let before = around(row, at).0;
        match sign {
            "`" => ticks += usize::from(!before.ends_with('`')),
            _ if before.ends_with('\\') || at == start || at + 1 == end => {}
            _ => bars.push((at, ticks % 2 == 1 && ticks / 2 < spans)),
        }
    }
    bars
}

fn is_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| "|-: >".contains(c))
}

/// Models do not escape the bars in code and maths. A header that has such a bar would make no table.
pub fn header_edits(text: &str) -> Vec<Edit> {
    let (verbatim, mut edits, mut start) = (Verbatim::of(text), Vec::new(), 0);
    for (header, next) in text.split('\n').zip(text.split('\n').skip(1)) {
        let end = start + header.len();
        if is_rule(next) && !verbatim.has(end) && bars_of(header).len() > bars_of(next).len() {
            let in_code = bars_of(header)
                .into_iter()
                .filter(|(_, is_in_code)| *is_in_code);
            edits.extend(in_code.map(|(at, _)| insert(start + at, "\\")));
        }
        start = end + 1;
    }
    edits
}

/// A table drops the cells that its header has no column for, so those become part of the last cell.
pub fn row_edits(text: &str) -> Vec<Edit> {
    let (masked, mut edits, mut columns) = (masked(text), Vec::new(), 0);
    for (event, range) in Parser::new_ext(&masked, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::Table(alignments)) => columns = alignments.len(),
            Event::Start(Tag::TableRow) => {
                let mut cells = 1;
                for (at, is_in_code) in bars_of(text.get(range.clone()).unwrap_or_default()) {
                    cells += usize::from(!is_in_code);
                    edits.extend(
                        (is_in_code || cells > columns).then(|| insert(range.start + at, "\\")),
                    );
                }
            }
            _ => {}
        }
    }
    edits
}

/// Whether the sign that `rest` starts with is text to a reader, and would be markup to a renderer.
fn is_literal(before: &str, rest: &str) -> bool {
    let is_operand = |c: char| c.is_ascii_alphanumeric();
    let is_letter = |c: char| c.is_ascii_alphabetic();
    match rest.as_bytes() {
        // A footnote's number holds for the whole file, and one that is not referred to is dropped.
        [b'[', b'^', ..] => !rest
            .split([' ', '\n', '['])
            .nth(1)
            .is_some_and(|label| label.contains("](")),
        // GitHub strikes out what is between two single tildes, as in "1~2 or 3~4".
        [b'~', ..] => {
            !before.ends_with('~')
                && !rest.starts_with("~~")
                && before.ends_with(|c: char| !c.is_whitespace())
        }
        [b'*', ..] => {
            let (base, exponent) = (before.trim_end_matches('*'), rest.trim_start_matches('*'));
            let stars = before.len() - base.len() + rest.len() - exponent.len();
            // Two stars after a word make it bold, and after a number or a single letter they are a power.
            let is_word = base
                .strip_suffix(is_letter)
                .is_some_and(|rest| rest.ends_with(|c| is_letter(c) || c == '*'));
            // Stars may also end what the same stars began at the start of the word, as in "*n*th".
            let word = base.rsplit([' ', '\n', '(']).next().unwrap_or_default();
            let stem = word.trim_start_matches('*');
            let is_closing = word.len() - stem.len() == stars && !stem.contains('*');
            !is_closing
                && base.ends_with(|c| is_operand(c) || c == ')' || c == ']')
                && exponent.starts_with(|c| is_operand(c) || c == '(')
                && (stars == 1 || (stars == 2 && !is_word))
        }
        // Python's "__init__" is not bold.
        _ => {
            let name = rest.trim_start_matches('_');
            let word = name.split(|c| !is_operand(c) && c != '_').next();
            let marks = before.len() - before.trim_end_matches('_').len() + rest.len() - name.len();
            marks == 2 && word.is_some_and(|word| word.ends_with("__"))
        }
    }
}

pub fn literal_edits(text: &str) -> Vec<Edit> {
    /// Only so much around a sign is looked at, so that a long run of signs takes no longer than other text.
    const CONTEXT: usize = 64;
    let verbatim = Verbatim::of(text);
    let is_escaped = |&(at, _): &(usize, &str)| {
        let (before, rest) = around(text, at);
        let start = (at.saturating_sub(CONTEXT)..at).find(|start| text.is_char_boundary(*start));
        let (before, rest) = (
            around(before, start.unwrap_or(at)).1,
            shortened(rest, CONTEXT),
        );
        !verbatim.has(at) && !before.ends_with('\\') && is_literal(before, rest)
    };
    let signs = text
        .match_indices(['[', '~', '*', '_'])
        .filter(|(at, sign)| *sign != "[" || around(text, *at).1.starts_with("[^"));
    signs
        .filter(is_escaped)
        .map(|(at, _)| insert(at, "\\"))
        .collect()
}

/// A line that is only `=` or `-` belongs to a sum, and is too short to underline a heading.
pub fn underline_edits(text: &str) -> Vec<Edit> {
    let (verbatim, mut edits, mut start) = (Verbatim::of(text), Vec::new(), 0);
    for line in text.split('\n') {
        let sign = line.trim_start_matches([' ', '>']);
        let at = start + line.len() - sign.len();
        if matches!(sign.trim_end(), "=" | "==" | "-" | "--" | "+" | "*") && !verbatim.has(at) {
            edits.push(insert(at, "\\"));
        }
        start += line.len() + 1;
    }
    edits
}

/// A chat shows each line break, as of an address or a poem. Markdown needs two spaces before one.
pub fn break_edits(text: &str) -> Vec<Edit> {
    let (masked, mut edits, mut is_heading) = (masked(text), Vec::new(), false);
    for (event, range) in Parser::new_ext(&masked, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => is_heading = true,
            Event::End(TagEnd::Heading(_)) => is_heading = false,
            Event::SoftBreak if !is_heading => edits.push(insert(range.start, "  ")),
            _ => {}
        }
    }
    edits
}
