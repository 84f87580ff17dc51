//! A long chat that was opened from its end, and loading more of it when that is needed.

use std::{cell::Cell, rc::Rc};

use super::Chat;
use crate::{
    base::error::{Error, Kind, Result},
    chat::{ChatKind, Outline, Tree, VERSION},
};

/// About how many bytes to fetch for each message, before the chat's own average is known.
const USUAL_MESSAGE_BYTES: u64 = 1 << 10;
const LEAST_BYTES: u64 = 16 << 10;

/// How much of the file's end is read.
pub struct Tail {
    messages: u64,
    /// The next read starts at or before this byte.
    start: Cell<u64>,
    /// The file's length when it was last read afresh.
    length: Cell<u64>,
}

pub fn not_loaded(what: &str) -> Error {
    Kind::NotLoaded.error(format!(
        "{what} needs a part of the chat that is not loaded; call loadEarlier first, or open the chat without last"
    ))
}

impl Tail {
    pub fn new(messages: usize) -> Self {
        Self {
            messages: messages as u64,
            start: Cell::new(u64::MAX),
            length: Cell::new(0),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.messages
            .saturating_mul(USUAL_MESSAGE_BYTES)
            .max(LEAST_BYTES)
    }

    /// Where to start reading the file that has this outline. It never moves towards the end.
    pub fn start_in(&self, outline: &Outline) -> u64 {
        let length = outline.length;
        let average = outline.branch.end / (outline.branch.depth as u64 + 1);
        // A quarter more, since the messages that are shown need the turn before them too.
        let bytes = self
            .messages
            .saturating_add(4)
            .saturating_mul(average + average / 4)
            .max(LEAST_BYTES);
        let wanted = outline
            .branch
            .end
            .saturating_sub(bytes)
            .min(outline.unfinished_from.unwrap_or(length));
        let start = match outline.kind {
            // A file of an older version is rewritten by the next write, which needs all of it.
            Some(ChatKind::Service)
                if outline
                    .header
                    .as_ref()
                    .is_some_and(|header| header.version == VERSION) =>
            {
                outline.readable(wanted.min(self.start.get())..length).start
            }
            _ => 0,
        };
        self.start.set(start);
        self.length.set(length);
        start
    }

    /// Has the next read take four times as much.
    pub fn grow(&self) {
        let start = self.start.get().min(self.length.get());
        self.start
            .set(start.saturating_sub(3 * (self.length.get() - start).max(LEAST_BYTES)));
    }

    pub fn take_all(&self) {
        self.start.set(0);
    }

    /// The file is another one now.
    pub fn reset(&self) {
        self.start.set(u64::MAX);
    }
}

impl Chat {
    /// Whether the active branch has messages before those that are shown.
    pub fn has_earlier(&self) -> bool {
        self.state.borrow().view_start() > 0
    }

    /// Shows `count` more of the messages before those that are shown.
    pub async fn load_earlier(self: &Rc<Self>, count: usize) -> Result<()> {
        self.state.borrow_mut().show_earlier(count);
        self.load_view().await?;
        (self.tell)(super::ChatChange::Updated);
        Ok(())
    }

    /// Loads all that is to be shown, which may be more than before once the head has moved.
    pub async fn load_view(self: &Rc<Self>) -> Result<()> {
        self.load_until(&|_| self.state.borrow().has_read_view())
            .await
    }

    /// Whether the message `id` is written, and was read with all of its versions.
    pub fn has_loaded(&self, id: &str) -> bool {
        self.tree().get(id).is_some() && self.tree().is_placed(id)
    }

    /// Loads the message `id`, with all of its versions, if the chat has it.
    pub async fn load_message(self: &Rc<Self>, id: &str) -> Result<()> {
        let is_leftover = || {
            self.state
                .borrow()
                .leftovers
                .iter()
                .any(|message| *message.id == *id)
        };
        self.load_until(&|tree| tree.is_placed(id) || is_leftover() || tree.is_queued(id))
            .await
    }

    pub async fn load_all(self: &Rc<Self>) -> Result<()> {
        self.file
            .iter()
            .flat_map(|file| &file.tail)
            .for_each(Tail::take_all);
        self.load_until(&|_| false).await
    }

    /// Reads further and further back, until `is_enough` or until the whole file has been read.
    pub async fn load_until(self: &Rc<Self>, is_enough: &dyn Fn(&Tree) -> bool) -> Result<()> {
        let Some((file, tail)) = self
            .file
            .as_ref()
            .and_then(|file| Some((file, file.tail.as_ref()?)))
        else {
            return Ok(());
        };
        while !self.tree().is_whole() && !is_enough(&self.tree()) {
            tail.grow();
            file.follower.reread();
            self.follow().await?;
        }
        Ok(())
    }
}
