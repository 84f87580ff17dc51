//! The tags that some apps keep in a reply's text, for thinking, calls and documents. They are not HTML:
//! a body may hold anything, and ends at the first closing tag.

use std::borrow::Cow;

use crate::library::markdown::text::escaped_line;

const WRITING: &str = ":::writing";

pub struct Tag<'a> {
    pub name: &'static str,
    attributes: &'a str,
    pub body: &'a str,
    /// With both of its tags.
    pub whole: &'a str,
}

pub enum Span<'a> {
    Text(&'a str),
    Tag(Tag<'a>),
}

/// The entities that those apps write.
pub fn unescaped(text: &str) -> String {
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#x27;", "'"),
        ("&#39;", "'"),
        ("&amp;", "&"),
    ];
    entities
        .iter()
        .fold(text.to_owned(), |text, (entity, plain)| {
            text.replace(entity, plain)
        })
}

impl Tag<'_> {
    /// Empty if it has none.
    pub fn attribute(&self, name: &str) -> String {
        attribute_in(self.attributes, name)
            .map(unescaped)
            .unwrap_or_default()
    }
}

/// A tag that is not closed runs to the end, as in a reply that was cut.
fn tag_at<'a>(text: &'a str, name: &'static str) -> Option<Tag<'a>> {
    let rest = text
        .strip_prefix('<')?
        .strip_prefix(name)
        .filter(|rest| rest.starts_with([' ', '\n', '>']))?;
    let mut is_quoted = false;
    let ends_tag = |c| {
        is_quoted ^= c == '"';
        c == '>' && !is_quoted
    };
    let (attributes, rest) = rest.split_once(ends_tag).unwrap_or((rest, ""));
    let (body, after) = rest.split_once(&format!("</{name}>")).unwrap_or((rest, ""));
    let whole = text.get(..text.len() - after.len())?;
    Some(Tag {
        name,
        attributes,
        body,
        whole,
    })
}

/// A tag within code is text.
pub fn split<'a>(text: &'a str, names: &[&'static str]) -> Vec<Span<'a>> {
    let (mut pieces, mut start, mut is_code) = (Vec::new(), 0, false);
    for (at, sign) in text.match_indices(['<', '`']) {
        if at < start {
            continue;
        }
        is_code ^= sign == "`";
        let rest = text.get(at..).filter(|_| !is_code);
        if let Some(tag) = names.iter().find_map(|name| tag_at(rest?, name)) {
            pieces.extend(text.get(start..at).map(Span::Text));
            start = at + tag.whole.len();
            pieces.push(Span::Tag(tag));
        }
    }
    pieces.extend(text.get(start..).map(Span::Text));
    pieces
}

/// The value of `name="…"` among a tag's or a fence's attributes.
fn attribute_in<'a>(attributes: &'a str, name: &str) -> Option<&'a str> {
    let mut pieces = attributes.split('"');
    while let (Some(key), Some(value)) = (pieces.next(), pieces.next()) {
        if key.trim().strip_suffix('=') == Some(name) {
            return Some(value);
        }
    }
    None
}

/// Finds `:::writing{…}` in a line. Gives what is before it, its attributes, and what is after it.
fn opening_in(line: &str) -> Option<(&str, String, &str)> {
    let (before, rest) = line.split_once(WRITING)?;
    let Some(rest) = rest.strip_prefix('{') else {
        return (before.trim().is_empty() && rest.trim().is_empty())
            .then(|| ("", String::new(), ""));
    };
    let (mut is_quoted, mut previous) = (false, ' ');
    let ends = |c| {
        is_quoted ^= c == '"' && previous != '\\';
        previous = c;
        c == '}' && !is_quoted
    };
    let (attributes, after) = rest.split_once(ends).or(rest.split_once('}'))?;
    let is_code = before.matches('`').count() % 2 == 1;
    (!is_code).then(|| (before, attributes.replace("\\\"", "&quot;"), after))
}

/// OpenAI's models put a letter or an essay between `:::writing{…}` and `:::`, which their page shows as a box.
/// Gives the text without those marks, and with the heading that the box had.
pub fn without_writing_fences(text: &str) -> Cow<'_, str> {
    const HEADINGS: [(&str, &str); 5] = [
        ("title", ""),
        ("recipient", "To: "),
        ("cc", "Cc: "),
        ("bcc", "Bcc: "),
        ("subject", "Subject: "),
    ];
    if !text.contains(WRITING) {
        return text.into();
    }
    let (mut shown, mut is_open, mut is_code) = (String::new(), false, false);
    let end_paragraph = |shown: &mut String| {
        shown.truncate(shown.trim_end().len());
        shown.push_str("\n\n");
    };
    for mut line in text.split_inclusive('\n') {
        is_code ^= line.trim_start().starts_with("```");
        if let Some((before, attributes, after)) = opening_in(line).filter(|_| !is_code) {
            shown += before;
            end_paragraph(&mut shown);
            for (name, label) in HEADINGS {
                let value =
                    attribute_in(&attributes, name).filter(|value| !value.trim().is_empty());
                shown
                    .extend(value.map(|value| {
                        format!("**{label}{}**\n\n", escaped_line(&unescaped(value)))
                    }));
            }
            (line, is_open) = (after.trim_start(), true);
        }
        match line.trim_end().strip_suffix(":::") {
            Some(last) if is_open && !is_code => {
                shown += last;
                end_paragraph(&mut shown);
                is_open = false;
            }
            _ if line == "\n" && !is_code && shown.ends_with("\n\n") => {}
            _ => shown += line,
        }
    }
    shown.trim().to_owned().into()
}
