//! The list of chats.

use std::{cell::Ref, rc::Rc};

use super::Library;
use crate::{
    base::{error::Result, sort_by, value::Record},
    chat::{About, ChatKind},
    store::{ChatList, ListedChat},
};

/// As in "Tides (fork)", and then "Tides (fork 2)".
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

    /// Its time, and its entry in the list.
    fn to_entry(&self) -> (f64, Record) {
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
        (time, entry)
    }
}

impl Library {
    /// The chats, newest first.
    pub async fn list(&self) -> Result<Vec<Record>> {
        let list = self.current_list().await?;
        let mut entries: Vec<_> = list
            .chats
            .values()
            .map(|chat| (chat.to_entry(), &chat.name))
            .collect();
        sort_by(&mut entries, |((a, _), first), ((b, _), second)| {
            b.total_cmp(a).then_with(|| first.cmp(second))
        });
        Ok(entries.into_iter().map(|((_, entry), _)| entry).collect())
    }

    pub async fn current_list(&self) -> Result<Ref<'_, ChatList>> {
        let cursor = self.list.borrow().cursor;
        let changes = self.store.changes_since(cursor).await?;
        self.list.borrow_mut().update(changes);
        Ok(self.list.borrow())
    }

    /// Whether the chat was in the list when that was last brought up to date.
    pub fn was_listed(&self, name: &str) -> bool {
        self.list.borrow().chats.contains_key(name)
    }
}
