//! LibreChat's nested export has each message in the `children` of the one before, so a long chat is deeper than
//! any value may be. Its text is made flat before it is parsed, in one pass and without recursion.

use memchr::memmem;

use crate::base::{
    Nesting,
    value::{Value, json},
};

const LEVEL: &str = "nestingLevel";
const CHILD: &str = "child";

/// A list of messages that is open in the text.
struct OpenList {
    /// The nesting of its items.
    depth: usize,
    /// The place of its current item among all that have begun.
    item: usize,
}

/// Gives how many messages were around an item of the flat list, and its message.
pub fn level_of(item: &Value) -> (usize, &Value) {
    match item.field(LEVEL).count() {
        Some(level) => (level as usize, item.field(CHILD)),
        None => (0, item),
    }
}

fn flat_list(items: Vec<(usize, Vec<u8>)>) -> Vec<u8> {
    let items = items
        .into_iter()
        .filter(|(_, text)| !text.trim_ascii().is_empty());
    let wrapped = items.map(|(level, text)| match level {
        0 => text,
        _ => [
            format!("{{\"{LEVEL}\":{level},\"{CHILD}\":").as_bytes(),
            &text,
            b"}",
        ]
        .concat(),
    });
    wrapped.collect::<Vec<_>>().join(&b',')
}

/// Gives the JSON with each nested message after its parent, in the outermost list. `None` for any other text.
pub fn unnested(text: &str) -> Option<String> {
    let has = |key: &str| memmem::find(text.as_bytes(), key.as_bytes()).is_some();
    if !has("\"isCreatedByUser\"") || !has("\"children\"") || !json::is_well_formed(text) {
        return None;
    }
    let (mut outer, mut items, mut lists) = (Vec::new(), Vec::new(), Vec::<OpenList>::new());
    let mut nesting = Nesting::default();
    for byte in text.bytes() {
        let (depth, is_sign) = (nesting.depth(), !nesting.in_string);
        nesting.scan(byte);
        let written = match lists.last() {
            Some(list) => items
                .get_mut(list.item)
                .map(|(_, text): &mut (usize, Vec<u8>)| text)?,
            None => &mut outer,
        };
        let follows = |key: &str| {
            let before = written.trim_ascii_end().strip_suffix(b":");
            before.is_some_and(|before| before.trim_ascii_end().ends_with(key.as_bytes()))
        };
        let opens_list = || match lists.last() {
            Some(list) => depth == list.depth + 1 && follows("\"children\""),
            None => follows("\"messagesTree\"") || follows("\"messages\""),
        };
        let is_between_items = is_sign && lists.last().is_some_and(|list| list.depth == depth);
        match byte {
            b'[' if is_sign && opens_list() => {
                written.extend_from_slice(if lists.is_empty() { b"[" } else { b"[]" });
                items.push((lists.len(), Vec::new()));
                lists.push(OpenList {
                    depth: depth + 1,
                    item: items.len() - 1,
                });
            }
            b',' if is_between_items => {
                items.push((lists.len() - 1, Vec::new()));
                lists.last_mut()?.item = items.len() - 1;
            }
            b']' if is_between_items => {
                lists.pop();
                if lists.is_empty() {
                    outer.extend(flat_list(std::mem::take(&mut items)));
                    outer.push(byte);
                }
            }
            _ => written.push(byte),
        }
    }
    String::from_utf8(outer).ok()
}
