//! The list of chats.

use std::{cell::Ref, collections::HashSet, rc::Rc};

use futures_lite::future::try_zip;

use super::{
    Library,
    filter::{Where, take_page},
};
use crate::{
    base::{
        Fields,
        error::Result,
        sort_by,
        value::{Record, Value, json},
    },
    chat::{About, ChatKind, ChatStatus, Ending},
    store::{ChatList, ChatLock, ListedChat},
};

pub(super) struct ListEntry {
    pub name: Rc<str>,
    time: f64,
    metadata: Record,
    ending: Ending,
    /// The entry as JSON, without its status and its closing brace.
    json: String,
}

/// A fork's default title, such as "Tides (fork)" and then "Tides (fork 2)".
pub(super) fn title_of_fork(base: &str, number: u64) -> String {
    match number {
        1 => format!("{base} (fork)"),
        _ => format!("{base} (fork {number})"),
    }
}

/// The title that was set or else the default one. A chat without either goes by its name.
pub(super) fn title_of(name: &Rc<str>, about: &About, default: Option<&Rc<str>>) -> Rc<str> {
    let default = || match about.get("fork").count() {
        Some(number) => default.map(|base| title_of_fork(base, number).into()),
        None => default.cloned(),
    };
    about
        .get("title")
        .text()
        .or_else(default)
        .unwrap_or_else(|| name.clone())
}

impl ListedChat {
    pub fn title(&self) -> Rc<str> {
        title_of(
            &self.name,
            &About::parse(&self.about),
            self.default_title.as_ref(),
        )
    }

    fn to_entry(&self) -> ListEntry {
        let about = About::parse(&self.about);
        // A fork is new, though its messages are old.
        let time = self
            .time
            .max(about.get("forkedAt").number().unwrap_or(f64::MIN));
        let kind = ChatKind::or_assumed(self.kind, self.length);
        let metadata = about.metadata();
        let entry = Record::new()
            .with("name", self.name.clone())
            .with("kind", kind.as_str())
            .with(
                "title",
                title_of(&self.name, &about, self.default_title.as_ref()),
            )
            .with("updatedAt", time)
            .with("usage", self.usage.to_record())
            .with("metadata", metadata.clone());
        let mut json = json::stringify(&entry);
        json.pop();
        ListEntry {
            name: self.name.clone(),
            time,
            metadata,
            ending: self.ending.clone(),
            json,
        }
    }
}

impl Library {
    /// The chats as a JSON array, newest first. It takes `{ where, limit, offset }`.
    pub async fn list(&self, options: Value) -> Result<String> {
        let mut options = Fields::optional("options", options)?;
        let (filter, page) = (
            Where::take_from(&mut options)?,
            take_page(&mut options, u64::MAX)?,
        );
        options.finish()?;

        // A turn may begin or end while the chats are read. What it has left unfinished there was not cut short.
        let (locks, prefix) = (self.store.locks(), ChatLock::Answering.name(""));
        let mut answering = locks.held(&prefix).await?;
        self.update_entries().await?;
        let is_unfinished = |entry: &ListEntry| entry.ending != Ending::default();
        let mut identity = Default::default();
        if self.entries.borrow().iter().any(is_unfinished) {
            let later;
            (later, identity) = try_zip(locks.held(&prefix), self.store.identity(false)).await?;
            answering.extend(later);
        }

        let entries = self.entries.borrow();
        let chosen = entries
            .iter()
            .filter(|entry| filter.accepts(|| &entry.metadata));
        let mut json = String::from("[");
        for entry in chosen.skip(page.start).take(page.len()) {
            let status = match answering.contains(&entry.name) {
                true => ChatStatus::Answering,
                false => entry.ending.status(&identity),
            };
            let comma = if json.len() > 1 { "," } else { "" };
            json.extend([
                comma,
                &entry.json,
                r#","status":""#,
                status.as_str(),
                r#""}"#,
            ]);
        }
        Ok(json + "]")
    }

    /// Waits until the turn that some tab has under way in this chat ends, or that tab does.
    pub async fn turn_ended(&self, chat: &str) -> Result<()> {
        self.store
            .locks()
            .released(&ChatLock::Answering.name(chat))
            .await
    }

    pub(super) async fn update_entries(&self) -> Result<()> {
        drop(self.current_list().await?);
        let (list, entries) = (self.list.borrow(), &mut *self.entries.borrow_mut());
        if entries.len() == list.chats.len() {
            return Ok(());
        }
        let known: HashSet<_> = entries.iter().map(|entry| entry.name.clone()).collect();
        entries.extend(
            list.chats
                .values()
                .filter(|chat| !known.contains(&chat.name))
                .map(ListedChat::to_entry),
        );
        sort_by(entries, |a, b| {
            b.time.total_cmp(&a.time).then_with(|| a.name.cmp(&b.name))
        });
        Ok(())
    }

    pub async fn current_list(&self) -> Result<Ref<'_, ChatList>> {
        let cursor = self.list.borrow().cursor;
        let changes = self.store.changes_since(cursor).await?;
        let changed = self.list.borrow_mut().update(changes);
        if !self.entries.borrow().is_empty() {
            let changed: HashSet<_> = changed.into_iter().collect();
            self.entries
                .borrow_mut()
                .retain(|entry| !changed.contains(&entry.name));
        }
        Ok(self.list.borrow())
    }

    /// Whether the chat was in the list when that was last brought up to date.
    pub fn was_listed(&self, name: &str) -> bool {
        self.list.borrow().chats.contains_key(name)
    }
}
