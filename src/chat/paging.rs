//! Reads a branch a page at a time, at a cost that follows the page and not the chat.
//!
//! A page is read by the same code as a whole file, from a stretch that is just long enough. The chat's
//! [`Outline`] says how long that is.

use std::ops::Range;

use super::{
    ChatBytes, ChatKind, Contents, Entry, Identity, Link, Located, Outline, Role, Shown, Tree,
    read_stretch, shown::in_session_line, status::owner_in,
};
use crate::base::error::{Error, Kind, Result};

const FIRST_STRETCH: u64 = 32 << 10;

/// What decides how the end of an unfinished turn is shown.
pub struct Viewer {
    pub store: Identity,
    /// Some tab is in a turn, so what is unfinished was not cut short.
    pub is_answering: bool,
}

/// Where a page ends. The default is the end of the active branch.
#[derive(Clone, Copy, Default)]
pub struct PageEnd<'a> {
    /// The page ends before this message: an id, or what [`Page::before`] gave.
    pub before: Option<&'a str>,
    /// The page ends with that message itself.
    pub includes: bool,
    /// The newest branch through this message takes the place of the active one.
    pub through: Option<&'a str>,
}

#[derive(Default)]
pub struct Page {
    /// The messages, oldest first.
    pub messages: Vec<Shown>,
    /// What to pass as `before` for the page before. `None` at the start of the chat.
    pub before: Option<String>,
    /// The page ends in a turn that has not ended.
    pub is_unfinished: bool,
}

/// Keeps the stretch that it read last, since the page before is often in it too. Use each pager
/// with only one version of one file.
#[derive(Default)]
pub struct Pager {
    /// The tree, and the byte up to which its messages have all the rows that are about them.
    last: Option<(Tree, u64)>,
}

/// A message, and a byte at or before which its row ends.
type Placed = (Shown, u64);

pub fn unknown_message(id: &str) -> Error {
    Kind::BadInput.error(format!("the chat has no message {id}"))
}

/// Splits what [`Page::before`] gave. A bare id has no offset.
fn split_place(place: &str) -> (&str, Option<u64>) {
    let split = place
        .rsplit_once('@')
        .and_then(|(id, end)| Some((id, Some(end.parse().ok()?))));
    split.unwrap_or((place, None))
}

impl<'a> PageEnd<'a> {
    /// The page ends with this message or, without one, with the active branch.
    pub fn at(message: Option<&'a str>) -> Self {
        Self {
            before: message,
            includes: true,
            through: None,
        }
    }
}

impl Pager {
    /// The last `count` messages up to the given end.
    pub async fn read(
        &mut self,
        file: &dyn ChatBytes,
        outline: &Outline,
        viewer: &Viewer,
        PageEnd {
            before,
            includes,
            through,
        }: PageEnd<'_>,
        count: usize,
    ) -> Result<Page> {
        let from = before.map(split_place);
        let skipped = usize::from(from.is_some() && !includes);
        // One more than the page tells whether there is a page before it.
        let wanted = count.saturating_add(skipped + 1);
        let (mut newest_first, is_unfinished) = match outline.kind {
            Some(ChatKind::Service) => {
                self.of_service(file, outline, viewer, from, through, wanted)
                    .await?
            }
            _ => {
                // A session has one branch, which goes through every message that is there.
                if let Some(id) = through
                    && of_session(file, outline, through, 1).await?.is_empty()
                {
                    return Err(unknown_message(id));
                }
                (
                    of_session(file, outline, from.map(|(id, _)| id), wanted).await?,
                    false,
                )
            }
        };
        if let Some((id, _)) = from.filter(|(id, _)| {
            newest_first
                .first()
                .is_none_or(|(first, _)| **first.id() != **id)
        }) {
            return Err(unknown_message(id));
        }
        let has_more = newest_first.len() >= wanted;
        newest_first.truncate(wanted - 1);
        let oldest = newest_first.last().filter(|_| has_more);
        Ok(Page {
            before: oldest.map(|(message, end)| format!("{}@{end}", message.id())),
            messages: newest_first
                .into_iter()
                .skip(skipped)
                .rev()
                .map(|(message, _)| message)
                .collect(),
            is_unfinished,
        })
    }

    /// At least `count` messages if there are so many, newest first, from `from` or else from the head.
    async fn of_service(
        &mut self,
        file: &dyn ChatBytes,
        outline: &Outline,
        viewer: &Viewer,
        from: Option<(&str, Option<u64>)>,
        through: Option<&str>,
        count: usize,
    ) -> Result<(Vec<Placed>, bool)> {
        let (length, mut messages, mut is_unfinished) = (file.length(), Vec::new(), false);
        let mut size = FIRST_STRETCH
            .max(outline.reach)
            .max((count as u64).saturating_mul(length / (outline.branch.depth as u64 + 1)));
        let mut next = outline.branch.link();

        // What a crash left has no row, and is found after the head.
        if from.is_none_or(|(_, end)| end.is_none_or(|end| end >= length)) {
            if let Some(id) = through {
                next = self.head_through(file, outline, id, &mut size).await?;
            }
            let tree = self
                .tree_with(file, outline, &next, &mut size, true)
                .await?;
            let copy = outline.header.as_ref().map_or("", |header| &header.copy);
            tree.owner = owner_in(&viewer.store.id, copy);
            tree.standing.is_synced = viewer.store.is_synced;
            let mut leftovers = tree.leftovers();
            // Without an unfinished reply the stretch may stop early, before the row that gave up a draft.
            leftovers
                .retain(|message| message.role == Role::Tool || outline.unfinished_from.is_some());
            is_unfinished = !leftovers.is_empty();
            // One that an earlier page has named must be found, even if a turn has begun since.
            let shown = leftovers
                .into_iter()
                .rev()
                .filter(|_| !viewer.is_answering || from.is_some());
            let shown = shown.skip_while(|message| from.is_some_and(|(id, _)| *message.id != *id));
            messages.extend(shown.map(|message| (Shown::Message(message), length)));
        }
        if let Some((id, before)) = from.filter(|_| messages.is_empty()) {
            next = Link {
                id: Some(id.into()),
                before,
                ..Link::default()
            };
        }
        while next.id.is_some() && messages.len() < count {
            let tree = self
                .tree_with(file, outline, &next, &mut size, false)
                .await?;
            let cut = results_without_call(tree);
            for message in tree.path_from(cut).rev().take(count - messages.len()) {
                let end = tree.end_of(&message.id).unwrap_or(length);
                messages.push((Shown::Message(message.clone()), end));
            }
            let last_result = tree.path().take(cut).last().map(|result| result.id.clone());
            next = match last_result {
                Some(id) => tree.link(Some(id), true),
                None => tree.unread_link().unwrap_or_default(),
            };
        }
        Ok((messages, is_unfinished))
    }

    /// The end of the newest branch through this message. Finding it takes all the rows after the message.
    async fn head_through(
        &mut self,
        file: &dyn ChatBytes,
        outline: &Outline,
        id: &str,
        size: &mut u64,
    ) -> Result<Link> {
        self.last
            .take_if(|(_, sure_until)| *sure_until < file.length());
        let link = Link {
            id: Some(id.into()),
            ..Link::default()
        };
        let tree = self.tree_with(file, outline, &link, size, true).await?;
        if let Some([Entry::Head(head), ..]) = tree.switch_to(id).as_deref() {
            return Ok(tree.link(head.clone(), true));
        }
        // The results that a crash left are shown, and have no rows yet.
        tree.move_head(outline.branch.head.as_deref());
        match tree.leftovers().iter().any(|message| *message.id == *id) {
            true => Ok(outline.branch.link()),
            false => Err(unknown_message(id)),
        }
    }

    /// A tree whose head is the message that `link` names, or whose branch is empty if that is not there.
    /// With `is_head`, the tree also has all that is unfinished after that message.
    async fn tree_with(
        &mut self,
        file: &dyn ChatBytes,
        outline: &Outline,
        link: &Link,
        size: &mut u64,
        is_head: bool,
    ) -> Result<&mut Tree> {
        let length = file.length();
        let unfinished = outline.unfinished_from.filter(|_| is_head);
        let mut end = link
            .before
            .filter(|_| unfinished.is_none())
            .map_or(length, |end| end.min(length));
        loop {
            if let Some((mut tree, sure_until)) = self.last.take() {
                let is_whole = tree.is_whole() && sure_until == length;
                let is_read = link
                    .id
                    .as_ref()
                    .is_none_or(|id| tree.end_of(id).is_none_or(|end| end <= sure_until));
                let is_found = tree.move_head(link.id.as_deref());
                let has_turn = !is_head
                    || !outline.has_asked
                    || tree.unread_link().is_none()
                    || tree.path().any(|message| message.is_question());
                let has_message = link.id.is_none()
                    || tree.unread_link().is_none()
                    || tree.path().count() > results_without_call(&tree);
                let has_unfinished =
                    unfinished.is_none_or(|start| tree.start() <= start && sure_until == length);
                if is_whole || (is_found && is_read && has_message && has_turn && has_unfinished) {
                    if !is_found {
                        tree.move_head(None);
                    }
                    return Ok(&mut self.last.insert((tree, sure_until)).0);
                }
                // An editor may have moved the rows, so the offset in a link is only a hint.
                if tree.is_whole() && sure_until >= end {
                    end = length;
                }
            }
            let start = end.saturating_sub(*size).min(unfinished.unwrap_or(length));
            let stretch = outline.readable(start..length.min(end + outline.reach));
            let sure_until = if stretch.end == length { length } else { end };
            self.last = Some((
                Contents::of_stretch(file, stretch).await?.0.tree,
                sure_until,
            ));
            *size = size.saturating_mul(4);
        }
    }
}

/// How many results start the part of the branch that was read. What a result says depends on its call,
/// which is further up.
fn results_without_call(tree: &Tree) -> usize {
    let results = tree.path().take_while(|message| message.role == Role::Tool);
    tree.unread_link().map_or(0, |_| results.count())
}

/// At least `count` messages if there are so many, newest first, from the one with the id `from`.
async fn of_session(
    file: &dyn ChatBytes,
    outline: &Outline,
    from: Option<&str>,
    count: usize,
) -> Result<Vec<Placed>> {
    let length = file.length();
    let middle = match from {
        Some(id) => id
            .split('.')
            .next()
            .and_then(|start| start.parse().ok())
            .ok_or_else(|| unknown_message(id))?,
        None => length,
    };
    let (middle, mut size) = (length.min(middle), FIRST_STRETCH);
    loop {
        let stretch: Range<u64> =
            outline.readable(middle.saturating_sub(size)..length.min(middle + size / 8));
        let mut found: Vec<Located> = Vec::new();
        read_stretch(file, stretch.clone(), &mut |line| {
            found.extend(in_session_line(line))
        })
        .await?;
        let end = match from {
            Some(id) => found
                .iter()
                .position(|found| **found.message.id() == *id)
                .map(|at| at + 1),
            None => Some(found.len()),
        };
        if stretch == (0..length) || end.is_some_and(|end| end >= count || stretch.start == 0) {
            found.truncate(end.unwrap_or_default());
            return Ok(found
                .into_iter()
                .rev()
                .map(|found| (found.message, found.place.end))
                .collect());
        }
        size *= 4;
    }
}
