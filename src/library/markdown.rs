//! A chat's active branch as Markdown, for people to read.

use super::{
    Library, catalogue::Entry, chat_file::Readable, derived::Item, no_such_chat, one_line,
    page::Walk,
};
use crate::{base::error::Result, service::chat::Outcome};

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

fn blocks_of(item: &Readable) -> Vec<String> {
    let Readable::Message(message) = item else {
        return vec![closed(item.content())];
    };
    let mut blocks = vec![if item.role() == "tool" {
        fenced(item.content())
    } else {
        closed(item.content())
    }];
    blocks.extend(
        message
            .attachments
            .iter()
            .map(|file| format!("*Attached: {}*", escaped(&file.name))),
    );
    for call in &message.calls {
        blocks.extend([
            format!("*Calls {}:*", escaped(&call.name)),
            fenced(&call.arguments),
        ]);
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
        for item in Walk::from_end(&file).collect().await? {
            let (first, rest) = item.role().split_at_checked(1).unwrap_or_default();
            text += &format!("## {}{rest}", first.to_ascii_uppercase());
            text.extend(
                item.to_record()
                    .get("name")
                    .as_str()
                    .map(|name| format!(" ({})", escaped(name))),
            );
            text.extend(
                self.time_of(&item.time())
                    .map(|time| format!(", {}", self.calendar.iso_text(time))),
            );
            for block in blocks_of(&item).iter().filter(|block| !block.is_empty()) {
                text += "\n\n";
                text += block;
            }
            text += "\n\n";
        }
        Ok(text)
    }
}
