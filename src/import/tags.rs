//! The tags that some apps keep in a reply's text, for thinking, calls and documents. They are not HTML:
//! a body may hold anything, and ends at the first closing tag.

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
        let mut pieces = self.attributes.split('"');
        while let (Some(key), Some(value)) = (pieces.next(), pieces.next()) {
            if key.trim().strip_suffix('=') == Some(name) {
                return unescaped(value);
            }
        }
        String::new()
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
