//! The list of chats.

use std::{cell::Ref, collections::HashSet, rc::Rc};

use super::Library;
use crate::{
    base::{
        error::Result,
        sort_by,
        value::{Record, json},
    },
    chat::{About, ChatKind},
    store::{ChatList, ListedChat},
};

pub(super) struct ListEntry {
    pub name: Rc<str>,
    time: f64,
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
        // Either front end can open a chat that is empty.
        let kind = self.kind.unwrap_or(if self.length == 0 {
            ChatKind::Service
        } else {
            ChatKind::Session
        });
        let entry = Record::new()
            .with("name", self.name.clone())
            .with("kind", kind.as_str())
            .with(
                "title",
                title_of(&self.name, &about, self.default_title.as_ref()),
            )
            .with("updatedAt", time)
            .with("metadata", about.metadata());
        ListEntry {
            name: self.name.clone(),
            time,
            json: json::stringify(&entry),
        }
    }
}

impl Library {
    /// The chats as a JSON array, newest first.
    pub async fn list(&self) -> Result<String> {
        let (list, entries) = (self.current_list().await?, &mut *self.entries.borrow_mut());
        let known: HashSet<_> = entries.iter().map(|entry| entry.name.clone()).collect();
        entries.extend(
            list.chats
                .values()
                .filter(|chat| !known.contains(&chat.name))
                .map(ListedChat::to_entry),
        );
        if entries.len() > known.len() {
            sort_by(entries, |a, b| {
                b.time.total_cmp(&a.time).then_with(|| a.name.cmp(&b.name))
            });
        }
        Ok(format!(
            "[{}]",
            Vec::from_iter(entries.iter().map(|entry| entry.json.as_str())).join(",")
        ))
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
