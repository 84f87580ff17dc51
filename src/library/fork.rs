//! A new chat that starts as a copy of another.

use std::rc::Rc;

use super::{
    Library,
    catalogue::title_of_fork,
    chat_file::{ChatFile, ChatKind, Readable},
    new_chat::NewChat,
    one_line,
    page::Walk,
};
use crate::{
    base::uuid,
    base::{
        Fields,
        error::Result,
        value::{Record, Value},
    },
    log::{BOM, MARKER},
    session::entity::new_file_name,
    store::{Bytes, Table},
};

/// The file up to `end`, without the markers that would hide a turn which is cut there.
async fn session_up_to(file: &ChatFile<'_>, end: u64) -> Result<Vec<u8>> {
    let (mut bytes, mut lines) = (Vec::new(), file.lines(0..end));
    while let Some((_, line)) = lines.next().await? {
        let line = line.strip_prefix(BOM).unwrap_or(&line);
        bytes.extend_from_slice(line.strip_prefix(MARKER.as_bytes()).unwrap_or(line));
    }
    Ok(bytes)
}

impl Library {
    /// Copies the branch that ends at `upTo`, by default the active one. Gives the new name.
    pub async fn fork(self: &Rc<Self>, name: &str, options: Value) -> Result<Rc<str>> {
        let mut options = Fields::optional("options", options)?;
        let up_to = options.text("upTo")?;
        options.finish()?;
        let copy = new_file_name(self.runtime.as_ref());

        self.copy_branch(name, up_to, &copy).await?;
        self.copy_about(name, &copy).await?;
        let (base, number) = self.free_title(&copy).await?;
        let made = Record::new().with("forkedAt", self.runtime.now());
        // A default title is the chat's first question, and must go when that is erased.
        if self.about(&copy).await?.get("title").is_nullish() {
            self.join_about(&copy, &made.with("fork", number).into())
                .await?;
        } else {
            self.set_title(&copy, &title_of_fork(&base, number)).await?;
            self.join_about(&copy, &made.into()).await?;
        }
        Ok(copy)
    }

    /// Its title without the mark of a fork, and the first number that no fork with that title has.
    async fn free_title(self: &Rc<Self>, copy: &str) -> Result<(String, u64)> {
        let titles = self.titles().await?;
        let own = titles.get(copy).map_or("", |title| title);
        let is_mark = |end: &str| {
            end.strip_suffix(')')
                .is_some_and(|number| number.trim().bytes().all(|byte| byte.is_ascii_digit()))
        };
        let base = own
            .rsplit_once(" (fork")
            .filter(|(_, end)| is_mark(end))
            .map_or(own, |(base, _)| base);
        let base = one_line(base, 200);
        let is_free = |number: &u64| {
            let title = title_of_fork(&base, *number);
            titles.values().all(|taken| **taken != *title)
        };
        let number = (1..).find(is_free).unwrap_or(1);
        Ok((base, number))
    }

    async fn copy_branch(&self, name: &str, up_to: Option<Rc<str>>, copy: &str) -> Result<()> {
        let file = self.open(name).await?;
        let (walk, last) = match up_to {
            Some(id) => Walk::from(&file, &id)
                .await
                .map(|(walk, last)| (walk, Some(last)))?,
            None => (Walk::from_end(&file), None),
        };
        if file.kind == ChatKind::Session {
            let bytes = session_up_to(&file, walk.end_of_line()).await?;
            drop(file);
            return self
                .tables
                .create(&Table::chats(), copy, Bytes::Here(&bytes))
                .await
                .map(drop);
        }
        let (mut chat, mut parent) = (NewChat::default(), None);
        for item in walk.collect(last).await? {
            if let Readable::Message(message) = item {
                chat.add(
                    parent.replace(message.id.clone()),
                    Rc::unwrap_or_clone(message),
                );
            }
        }
        drop(file);
        chat.store(self, copy, uuid(self.runtime.as_ref()), &Value::Null)
            .await
            .map(drop)
    }
}
