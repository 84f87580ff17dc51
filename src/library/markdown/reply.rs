//! A model's Markdown, changed just enough that it cannot hide or forge the rest of a file: its HTML
//! becomes text, its images links, its headings rank below a turn's, its link definitions are its own,
//! and an open code block is closed.

use std::collections::HashSet;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag};

use super::{
    edits::{Edit, apply, insert, masked},
    math::math_edits,
    signs::{break_edits, header_edits, literal_edits, row_edits, underline_edits},
    text::{destination, escaped_line, fenced, is_web_url},
};

/// What follows a reply in the file.
const NEXT_TURN: &str = "\n\n## Next\n";

/// What stays as it is after a `<`: a line break, which tables need, and a link.
fn is_harmless(rest: &str) -> bool {
    let inner = rest.split(['<', ' ', '\n', '`']).next().unwrap_or_default();
    ["br>", "br/>", "br />"]
        .iter()
        .any(|tag| rest.starts_with(tag))
        || (is_web_url(inner) && inner.contains('>'))
}

/// A definition holds for the whole file, so each link gets its address in place. One that no link
/// uses stays, as text.
fn inlined_links(text: &str) -> Vec<Edit> {
    let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    let (mut edits, mut used) = (Vec::new(), Vec::new());
    for (event, range) in &mut events {
        if let Event::Start(
            Tag::Link {
                link_type,
                dest_url,
                title,
                id,
            }
            | Tag::Image {
                link_type,
                dest_url,
                title,
                id,
            },
        ) = event
        {
            let (source, end) = (text.get(range.clone()).unwrap_or_default(), range.end);
            let label = match link_type {
                LinkType::Reference => range.start + source.rfind('[').unwrap_or_default()..end,
                // The parser's range leaves out its `[]`.
                LinkType::Collapsed => end..end + 2,
                LinkType::Shortcut => end..end,
                _ => continue,
            };
            let title =
                Some(escaped_line(&title).replace('"', "&quot;")).filter(|title| !title.is_empty());
            let title = title
                .map(|title| format!(" \"{title}\""))
                .unwrap_or_default();
            edits.push((label, format!("({}{title})", destination(&dest_url))));
            used.push(id);
        }
    }
    let definitions = events.reference_definitions();
    let used: HashSet<_> = used
        .iter()
        .filter_map(|id| Some(definitions.get(id)?.span.start))
        .collect();
    for span in definitions
        .iter()
        .map(|(_, definition)| definition.span.clone())
    {
        edits.push(match used.contains(&span.start) {
            true => (span, String::new()),
            false => insert(span.start, "\\"),
        });
    }
    edits
}

fn edits_for(text: &str) -> Vec<Edit> {
    let masked = masked(text) + NEXT_TURN;
    let (mut edits, mut code) = (Vec::new(), Vec::new());
    let (mut scanned, mut is_in_address) = (0, false);
    for (event, range) in Parser::new_ext(&masked, Options::ENABLE_TABLES).into_offset_iter() {
        let (source, start) = (masked.get(range.clone()).unwrap_or_default(), range.start);
        match event {
            _ if start >= text.len() => {}
            Event::Code(_) => {
                // A renderer that finds addresses in text would take the backtick for part of one.
                let since = masked.get(scanned..start).unwrap_or_default();
                let word = since.rsplit([' ', '\n']).next().unwrap_or_default();
                is_in_address = (is_in_address && word == since)
                    || word.contains("://")
                    || word.contains("www.");
                scanned = start;
                if is_in_address {
                    let start = start - usize::from(word.ends_with('$'));
                    edits.push(insert(start, " "));
                }
                code.push(range);
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                if matches!(kind, CodeBlockKind::Fenced(_)) && range.end == masked.len() {
                    let fence = source.trim_start();
                    let fence = fence.chars().take_while(|c| fence.starts_with(*c));
                    edits.push((
                        text.len()..text.len(),
                        ['\n'].into_iter().chain(fence).collect(),
                    ));
                }
                code.push(range);
            }
            Event::Start(Tag::Heading { level, .. }) if level <= HeadingLevel::H4 => {
                match source.trim_end().rfind('\n') {
                    None => edits.push(insert(start, "##")),
                    Some(underline) => {
                        edits.push((start..start, "#".repeat(level as usize + 2) + " "));
                        edits.push((
                            start + underline..start + source.trim_end().len(),
                            "\n".to_owned(),
                        ));
                    }
                }
            }
            _ => {}
        }
    }
    let mut code = code.into_iter().peekable();
    for (at, sign) in text.match_indices(['<', '!', '`']) {
        while code.next_if(|range| range.end <= at).is_some() {}
        let (before, rest) = (
            text.get(..at).unwrap_or_default(),
            text.get(at + 1..).unwrap_or_default(),
        );
        let is_escaped = (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
        let starts_line = before.trim_end_matches(' ').ends_with('\n') || at == 0;
        // A line that is only a tag starts a block of HTML.
        let stays = is_harmless(rest) && !(starts_line && rest.starts_with("br"));
        let (stays, entity) = match sign {
            "!" => (!rest.starts_with('['), "&#33;"),
            // Renderers differ on which code follows a backtick that has no partner.
            "`" => (false, "&#96;"),
            _ => (stays && !is_escaped, "&lt;"),
        };
        if !stays && code.peek().is_none_or(|range| range.start > at) {
            // Not a backslash, which an address before it would swallow.
            edits.push((at - usize::from(is_escaped)..at + 1, entity.to_owned()));
        }
    }
    edits
}

/// Some renderers let a link end within a code span, at a `](` whose `[` is not in that span.
fn may_end_link(code: &str) -> bool {
    let mut before_ends = code.rsplit("](").skip(1);
    before_ends.any(|before| {
        before.matches('[').count() <= before.matches(']').count() || before.contains("\\[")
    })
}

/// Renderers differ on tables, so it must hold with and without them.
fn is_contained(text: &str) -> bool {
    let text = text.to_owned() + NEXT_TURN;
    [Options::empty(), Options::ENABLE_TABLES]
        .into_iter()
        .all(|options| {
            let mut turns = Vec::new();
            let mut events = Parser::new_ext(&text, options).into_offset_iter();
            let is_plain = events.all(|(event, range)| match event {
                Event::Start(Tag::Heading { level, .. }) if level <= HeadingLevel::H2 => {
                    turns.push(range.end);
                    true
                }
                // A renderer may end a paragraph, and so its code, at another line than we do.
                Event::Code(code) if code.contains('<') => {
                    !may_end_link(&code)
                        && text.get(range).is_some_and(|source| !source.contains('\n'))
                }
                Event::InlineHtml(tag) => tag.get(1..).is_some_and(is_harmless),
                Event::Start(Tag::Link {
                    link_type: LinkType::Autolink,
                    dest_url,
                    ..
                }) => is_web_url(&dest_url),
                Event::Start(Tag::HtmlBlock | Tag::Image { .. }) => false,
                _ => true,
            });
            let defines_links = events.reference_definitions().iter().next().is_some();
            is_plain && !defines_links && turns == [text.len()]
        })
}

/// What cannot be made safe as Markdown is shown as code.
pub fn contained(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = text.trim_end();
    // Each step changes what the next one parses.
    let steps: [fn(&str) -> Vec<Edit>; 8] = [
        math_edits,
        header_edits,
        row_edits,
        underline_edits,
        literal_edits,
        inlined_links,
        edits_for,
        break_edits,
    ];
    let edited = steps.iter().fold(text.to_owned(), |text, step| {
        apply(text.trim_end(), step(text.trim_end()))
    });
    if is_contained(&edited) {
        edited
    } else {
        fenced("", text)
    }
}
