//! A chat's active branch as Markdown, for people to read.

mod edits;
mod math;
mod reply;
mod signs;
pub mod text;

use reply::contained;
use text::{as_typed, escaped_line, fenced, link};

use super::{Library, listing::title_of, reading::read_page};
use crate::{
    base::{
        error::Result,
        value::{Record, Value, json},
    },
    chat::{Message, Outcome, PageEnd, Pager, Shown},
    model::{Call, reply::is_cut},
    store::{Query, StoredChat, no_such_chat, with_chat},
};

/// Arguments of several lines, such as code, are given as they read.
fn blocks_of_call(call: &Call) -> Vec<String> {
    let mut blocks = vec![format!("*Calls {}:*", escaped_line(&call.name))];
    let arguments = call.parse_arguments().unwrap_or_default();
    let is_long =
        |(_, value): &(&str, &Value)| value.as_str().is_some_and(|text| text.contains('\n'));
    let long: Vec<_> = arguments.iter().filter(is_long).collect();
    let rest = arguments.without(&long.iter().map(|(key, _)| *key).collect::<Vec<_>>());
    match (long.is_empty(), rest.is_empty()) {
        (true, _) => blocks.push(fenced("json", &call.arguments)),
        (_, false) => blocks.push(fenced("json", &json::stringify(&rest))),
        _ => {}
    }
    for (key, value) in long {
        blocks.extend([
            format!("{}:", escaped_line(key)),
            fenced("", value.as_str().unwrap_or_default()),
        ]);
    }
    blocks
}

fn blocks_after_text(message: &Message, record: &Record) -> Vec<String> {
    let files = message.attachments.iter();
    let mut blocks: Vec<_> = files
        .map(|file| format!("*Attached:* {}", escaped_line(&file.name)))
        .collect();
    blocks.extend(message.calls.iter().flat_map(blocks_of_call));
    let sources = record.get("sources").items().iter();
    let sources =
        sources.map(|source| link(source.field("url").as_str(), source.field("title").as_str()));
    let sources: Vec<_> = sources.filter(|link| !link.is_empty()).collect();
    blocks.extend((!sources.is_empty()).then(|| format!("*Sources:* {}", sources.join(", "))));
    let cut = match record.get("finishReason").as_str() {
        Some("length") => Some("cut off at the token limit"),
        Some("content_filter") => Some("cut off by a filter"),
        Some(reason) if is_cut(reason) => Some("cut off"),
        _ => message.interrupted.as_ref().map(|_| "interrupted"),
    };
    blocks.extend(
        message
            .outcome
            .map(Outcome::as_str)
            .or(cut)
            .map(|note| format!("*({note})*")),
    );
    blocks
}

fn blocks_of(item: &Shown, record: &Record) -> Vec<String> {
    // A reply that was interrupted has its thinking in it, and not in a message before it.
    let thinking = record.get("reasoning").text();
    let thinking = thinking.map(|text| {
        [
            "*Thinking:*".to_owned(),
            contained(&text),
            "*Answer:*".to_owned(),
        ]
    });
    let mut blocks: Vec<_> = thinking.into_iter().flatten().collect();
    blocks.push(match item.role() {
        _ if item.content().trim().is_empty() => String::new(),
        "tool" => fenced("", item.content()),
        "assistant" | "reasoning" => contained(item.content()),
        _ => as_typed(item.content()),
    });
    if let Shown::Message(message) = item {
        blocks.extend(blocks_after_text(message, record));
    }
    blocks
}

impl Library {
    pub async fn markdown(&self, name: &str) -> Result<String> {
        let read = async |chat: StoredChat| {
            let page =
                read_page(&chat, &mut Pager::default(), PageEnd::default(), usize::MAX).await?;
            Ok((
                title_of(&chat.name, &chat.about(), chat.outline.title()),
                page.messages,
            ))
        };
        let read = with_chat(self.store.as_ref(), Query::whole(name).with_outline(), read).await?;
        let (title, messages) = read.ok_or_else(|| no_such_chat(name))?;
        let mut text = format!("# {}\n\n", escaped_line(&title));
        for item in messages {
            let record = item.to_record();
            let (first, rest) = item.role().split_at_checked(1).unwrap_or_default();
            text += &format!("## {}{rest}", first.to_ascii_uppercase());
            let name = record.get("name").text().or(record.get("model").text());
            text.extend(name.map(|name| format!(" ({})", escaped_line(&name))));
            text.extend(
                item.time(self.runtime.as_ref())
                    .and_then(|time| self.readable_time(time)),
            );
            for block in blocks_of(&item, &record)
                .iter()
                .filter(|block| !block.is_empty())
            {
                text.extend(["\n\n", block]);
            }
            text += "\n\n";
        }
        Ok(text)
    }

    /// As in ", 1 March 2025, 10:01 UTC".
    fn readable_time(&self, time: f64) -> Option<String> {
        const MONTHS: &str =
            "January February March April May June July August September October November December";
        let text = self.runtime.iso_text(time);
        let (date, clock) = text.split_once('T')?;
        let mut numbers = date.split('-').map(|number| number.parse::<usize>().ok());
        let (year, month, day) = (numbers.next()??, numbers.next()??, numbers.next()??);
        let month = MONTHS.split(' ').nth(month.checked_sub(1)?)?;
        Some(format!(", {day} {month} {year}, {} UTC", clock.get(..5)?))
    }
}
