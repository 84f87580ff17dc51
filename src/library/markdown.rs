//! A chat's active branch as Markdown, for people to read.

use super::{
    Library, catalogue::Entry, chat_file::Said, derived::Item, no_such_chat, one_line, page::Walk,
};
use crate::{chat::Outcome, error::Result};

/// For a title or a name, which must stay text.
fn escaped(text: &str) -> String {
    let escape = |c| {
        matches!(
            c,
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '&' | '~'
        )
        .then_some('\\')
        .into_iter()
        .chain([c])
    };
    one_line(text, 1000).chars().flat_map(escape).collect()
}

/// In a fence that nothing in it can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// Closes a code block that a cut reply left open, which would swallow the messages after it.
fn closed(text: &str) -> String {
    let mut open: Option<&str> = None;
    for line in text.lines().map(str::trim_start) {
        let mark = line
            .chars()
            .next()
            .filter(|first| matches!(first, '`' | '~'));
        let fence =
            mark.and_then(|mark| line.get(..line.len() - line.trim_start_matches(mark).len()));
        open = match (open, fence.filter(|fence| fence.len() >= 3)) {
            (Some(open), Some(fence)) if fence.starts_with(open) && line.trim_end() == fence => {
                None
            }
            (open, fence) => open.or(fence),
        };
    }
    open.map_or_else(|| text.to_owned(), |fence| format!("{text}\n{fence}"))
}

fn blocks_of(said: &Said) -> Vec<String> {
    let Said::Message(message) = said else {
        return vec![closed(said.content())];
    };
    let mut blocks = vec![if said.role() == "tool" {
        fenced(said.content())
    } else {
        closed(said.content())
    }];
    blocks.extend(
        message
            .attachments
            .iter()
            .map(|file| format!("*Attached: {}*", escaped(&file.name))),
    );
    for function in message.calls.iter().map(|call| call.field("function")) {
        let [name, arguments] =
            ["name", "arguments"].map(|key| function.field(key).as_str().unwrap_or_default());
        blocks.extend([format!("*Calls {}:*", escaped(name)), fenced(arguments)]);
    }
    let note = message
        .outcome
        .map(Outcome::as_str)
        .or(message.interrupted.as_ref().map(|_| "interrupted"));
    blocks.extend(note.map(|note| format!("*({note})*")));
    blocks
}

impl Library {
    pub async fn markdown(&self, name: &str) -> Result<String> {
        let entry = Entry::derive(self, name, None)
            .await?
            .ok_or_else(|| no_such_chat(name))?;
        let mut text = format!("# {}\n\n", escaped(&entry.title));
        let file = self.open(name).await?;
        for said in Walk::from_end(&file).collect().await? {
            let (first, rest) = said.role().split_at_checked(1).unwrap_or_default();
            text += &format!("## {}{rest}", first.to_ascii_uppercase());
            text.extend(
                said.to_record()
                    .get("name")
                    .as_str()
                    .map(|name| format!(" ({})", escaped(name))),
            );
            text.extend(
                self.time_of(&said.time())
                    .map(|time| format!(", {}", self.calendar.iso_text(time))),
            );
            for block in blocks_of(&said).iter().filter(|block| !block.is_empty()) {
                text += "\n\n";
                text += block;
            }
            text += "\n\n";
        }
        Ok(text)
    }
}
