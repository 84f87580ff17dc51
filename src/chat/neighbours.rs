//! What was said before and after a message, read from the rows around its own.

use std::ops::Range;

use super::{
    ChatBytes, ChatKind, Contents, Line, Outline, Shown, read_stretch, shown::in_session_line,
};
use crate::base::{error::Result, value::is_text};

/// How many bytes on each side of the row are read first, and at most.
const NEAR: u64 = 16 << 10;
const FAR: u64 = 1 << 20;

pub struct Neighbours {
    /// The nearest questions or replies that have text.
    pub before: Option<Shown>,
    pub after: Option<Shown>,
    /// The message is known to be on a branch that is not the active one.
    pub is_set_aside: bool,
}

/// The neighbours on the active branch or, for a message that is not on it, on the newest branch through the message.
/// `None` if the message is not at that place any more.
pub async fn neighbours(
    file: &dyn ChatBytes,
    outline: &Outline,
    id: &str,
    place: Range<u64>,
) -> Result<Option<Neighbours>> {
    let length = file.length();
    let place = if place.is_empty() {
        outline.settled_until()..length
    } else {
        place
    };
    // Only the end of the file tells which branch is the active one.
    let (mut back, mut ahead) = (
        NEAR,
        if outline.branch_points.is_empty() {
            NEAR
        } else {
            FAR
        },
    );
    loop {
        let stretch =
            outline.readable(place.start.saturating_sub(back)..length.min(place.end + ahead));
        let (branch, is_set_aside) = branch_through(file, outline, id, stretch.clone()).await?;
        let Some(at) = branch.iter().position(|message| **message.id() == *id) else {
            return Ok(None);
        };
        let is_said = |other: &&Shown| {
            matches!(other.role(), "user" | "assistant") && is_text(other.content())
        };
        let before = branch.iter().take(at).rfind(is_said).cloned();
        let after = branch.iter().skip(at + 1).find(is_said).cloned();
        if before.is_none() && stretch.start > 0 && back < FAR {
            back *= 8;
        } else if after.is_none() && stretch.end < length && ahead < FAR {
            ahead *= 8;
        } else {
            return Ok(Some(Neighbours {
                before,
                after,
                is_set_aside: is_set_aside && stretch.end == length,
            }));
        }
    }
}

/// The branch as far as the stretch has it, and whether another one is active at the stretch's end.
async fn branch_through(
    file: &dyn ChatBytes,
    outline: &Outline,
    id: &str,
    stretch: Range<u64>,
) -> Result<(Vec<Shown>, bool)> {
    if outline.kind != Some(ChatKind::Service) {
        let mut rows = Vec::new();
        let mut add = |line: Line| rows.extend(in_session_line(line).map(|found| found.message));
        return read_stretch(file, stretch, &mut add)
            .await
            .map(|_| (rows, false));
    }
    let mut tree = Contents::of_stretch(file, stretch).await?.0.tree;
    tree.rest();
    let (is_on_path, is_next) = (
        tree.depth_of(id).is_some(),
        tree.draft().is_some_and(|draft| *draft.id == *id),
    );
    for entry in tree
        .switch_to(id)
        .filter(|_| !is_on_path)
        .into_iter()
        .flatten()
    {
        tree.apply(entry, &"".into(), 0..0);
    }
    Ok((
        tree.path().cloned().map(Shown::Message).collect(),
        !is_on_path && !is_next,
    ))
}
