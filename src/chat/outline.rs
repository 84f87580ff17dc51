//! What a chat's whole file comes to, without its messages.
//!
//! The catalogue keeps an outline of each chat. It gives the list a title, a time, a status and a usage, and it tells a
//! reader of one part of the file what lies outside that. It is brought up to date from the rows that were added.

use std::{ops::Range, rc::Rc};

use serde::{Deserialize, Serialize};

use super::{
    BranchPoint, ChatBytes, ChatKind, Contents, Ending, Header, Line, Link, Role, Shown, Tally,
    Tree, VERSION, kind_of_file, lines::without_bom, read_stretch, shown::in_session_line,
};
use crate::base::{error::Result, ports::Runtime, sort};

const TITLE_CHARS: usize = 80;

/// The `whole_until` of a file that can only ever be read from its start.
const ALWAYS: u64 = u32::MAX as u64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// `None` until some row tells. Either front end can open such a file.
    pub kind: Option<ChatKind>,
    pub header: Option<Header>,
    /// How many bytes and lines it describes, and their weight, for the limits on a chat.
    pub length: u64,
    pub lines: u32,
    pub weight: u64,
    title: Option<Title>,
    /// When the last message was written.
    pub time: Option<f64>,
    /// The ids of the attachments that its messages have, sorted.
    pub attachments: Vec<Rc<str>>,
    pub branch: ActiveBranch,
    /// See [`Tree::other_branch`].
    pub other_branch: Option<Rc<str>>,
    /// Where the oldest row starts that belongs to a queued message or to a reply without an end.
    pub unfinished_from: Option<u64>,
    /// Where the row starts that has the active branch's calls without a result.
    open_calls_from: Option<u64>,
    pub ending: Ending,
    pub tally: Tally,
    pub branch_points: Vec<BranchPoint>,
    /// A reader that starts before this byte must read the whole file to get the same result.
    pub whole_until: u64,
    /// Every row about a message ends within this many bytes of that message's own row.
    pub reach: u64,
    pub erasures: u64,
    pub is_amended: bool,
    pub has_asked: bool,
    pub has_summary: bool,
}

/// The active branch of a service's chat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ActiveBranch {
    pub head: Option<Rc<str>>,
    /// The head's row ends at or before this byte.
    pub end: u64,
    /// How many messages it has, and how many of those are the user's.
    pub depth: usize,
    pub turns: usize,
}

/// The default title: the first question on the active branch or, without one, the first reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Title {
    text: Rc<str>,
    /// How many messages come before the one that it is from.
    depth: usize,
    asks: bool,
}

/// The text on one line, cut after `chars` characters.
pub fn one_line(text: &str, chars: usize) -> String {
    let spaced = text
        .split_whitespace()
        .flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut spaced = spaced.skip(1).filter(|c| !c.is_control());
    let line: String = spaced.by_ref().take(chars).collect();
    if spaced.next().is_some() {
        line + "…"
    } else {
        line
    }
}

impl ActiveBranch {
    pub fn link(&self) -> Link {
        Link {
            id: self.head.clone(),
            before: Some(self.end),
            is_amended: false,
        }
    }
}

impl Title {
    /// Takes the message as the title if it is better than the one so far.
    fn consider(title: &mut Option<Self>, message: &Shown, depth: usize) {
        let asks = message.role() == Role::User.as_str();
        let is_better = match title {
            Some(title) => asks && !title.asks,
            None => asks || message.role() == Role::Assistant.as_str(),
        };
        if is_better {
            let text = one_line(message.content(), TITLE_CHARS);
            if !text.is_empty() {
                *title = Some(Self {
                    text: text.into(),
                    depth,
                    asks,
                });
            }
        }
    }
}

impl Outline {
    /// Rises whenever the fields or their meaning change. An outline of another version is made again.
    pub const VERSION: u32 = 4;

    /// Stands in for the outline of a file that is past a limit, so that it can be listed and deleted.
    pub fn unreadable(length: u64) -> Self {
        Self {
            length,
            whole_until: ALWAYS,
            ..Self::default()
        }
    }

    /// Whether the file's messages could not be read, so that it may have attachments which are not listed.
    pub fn is_opaque(&self) -> bool {
        self.is_newer() || (self.kind.is_none() && self.whole_until == ALWAYS)
    }

    pub fn title(&self) -> Option<&Rc<str>> {
        self.title.as_ref().map(|title| &title.text)
    }

    /// Whether a later release wrote the file, so that this one must not try to understand it.
    pub fn is_newer(&self) -> bool {
        self.header
            .as_ref()
            .is_some_and(|header| header.version > VERSION)
    }

    /// The messages before this byte are as they will stay. A reply after it may grow, and a call may get other arguments.
    pub fn settled_until(&self) -> u64 {
        let starts = self.unfinished_from.into_iter().chain(self.open_calls_from);
        starts.fold(self.length, u64::min)
    }

    /// The stretch to read in order to understand the rows in `range`.
    pub fn readable(&self, range: Range<u64>) -> Range<u64> {
        match range.start < self.whole_until {
            true => 0..self.length,
            false => range,
        }
    }

    /// The outline of `file`, which starts with the bytes that this one describes. It reads what was
    /// added, and further back only if those rows lead there.
    pub async fn updated(&self, file: &dyn ChatBytes, runtime: &dyn Runtime) -> Result<Self> {
        let kind = match self.kind {
            None if self.length < file.length() => kind_of_file(file).await?,
            kind => kind,
        };
        let mut outline = match kind {
            _ if self.length == file.length() => self.clone(),
            Some(ChatKind::Service) => self.of_service(file).await?,
            _ => self.of_session(file, runtime).await?,
        };
        (outline.kind, outline.length) = (kind, file.length());
        // The rows of a file that was saved as one JSON array need not be lines.
        if self.kind.is_none() && is_array(file).await? {
            outline.whole_until = ALWAYS;
        }
        Ok(outline)
    }

    async fn of_session(&self, file: &dyn ChatBytes, runtime: &dyn Runtime) -> Result<Self> {
        let mut outline = if self.kind.is_some() {
            self.clone()
        } else {
            Self::default()
        };
        let added = outline.length..file.length();
        let mut note = |line: Line| {
            for shown in in_session_line(line) {
                Title::consider(&mut outline.title, &shown.message, 0);
                outline.time = shown.message.time(runtime).or(outline.time);
            }
        };
        let (lines, weight) = read_stretch(file, added, &mut note).await?;
        (outline.lines, outline.weight) = (outline.lines + lines, outline.weight + weight);
        Ok(outline)
    }

    async fn of_service(&self, file: &dyn ChatBytes) -> Result<Self> {
        let length = file.length();
        let open_points = self
            .branch_points
            .iter()
            .filter(|point| point.is_open(self.branch.head.as_ref()));
        let mut start = self.kind.map_or(0, |_| {
            open_points
                .map(|point| point.start)
                .fold(self.settled_until(), u64::min)
        });
        let mut added = None;
        loop {
            start = self.readable(start..length).start;
            let (contents, size) = Contents::of_stretch(file, start..length).await?;
            if start == 0 {
                return Ok(Self::of_contents(contents, size));
            }
            if added.is_none() {
                added = Some(match start == self.length {
                    true => (size, contents.tree.tally),
                    false => {
                        let (added, size) = Contents::of_stretch(file, self.length..length).await?;
                        (size, added.tree.tally)
                    }
                });
            }
            if let Some(outline) = self.continued(contents, added.unwrap_or_default()) {
                return Ok(outline);
            }
            start = start.saturating_sub((3 * (length - start)).max(16 << 10));
        }
    }

    /// The outline of a whole file, which has these contents, this count of lines and this weight.
    pub(super) fn of_contents(mut contents: Contents, (lines, weight): (u32, u64)) -> Self {
        contents.tree.rest();
        let is_irregular = contents.is_untidy;
        let mut outline = Self {
            kind: Some(ChatKind::Service),
            header: contents.header.clone(),
            lines,
            weight,
            whole_until: if is_irregular {
                ALWAYS
            } else {
                contents.irregular_until
            },
            erasures: contents.tree.erasures(),
            tally: contents.tree.tally,
            ..Self::default()
        };
        if !outline.is_newer() {
            outline.add(&mut contents.tree, (0, 0));
        }
        outline
    }

    /// This outline with the rows at the end of the file. `None` if more of it must be read.
    fn continued(
        &self,
        mut contents: Contents,
        ((lines, weight), tally): ((u32, u64), Tally),
    ) -> Option<Self> {
        let has_lost_head = contents.has_head && contents.tree.has_lost_head();
        if contents.needs_whole_file()
            || contents.looks_back_until > self.length
            || has_lost_head
            || self.is_newer()
        {
            return None;
        }
        let tree = &mut contents.tree;
        if !contents.has_head {
            tree.follow(&self.branch.link());
        }
        tree.rest();
        let (head, old_head) = (tree.head(), self.branch.head.as_ref());
        let settled = old_head.filter(|_| !self.ending.has_open_calls());
        if !tree.has_read_ending(settled) || tree.branches_unread(self.length, old_head) {
            return None;
        }
        let above = match tree.unread_link() {
            None => (0, 0),
            // What is above the part is known only for the branch that was active before.
            Some(unread) => {
                tree.follow(&self.branch.link());
                tree.unread_link().filter(|old| old.id == unread.id)?;
                let depth = self.branch.depth.checked_sub(tree.path().count())?;
                let turns = self.branch.turns.checked_sub(tree.read_turns())?;
                tree.move_head(head.as_deref());
                (depth, turns)
            }
        };
        let mut outline = Self {
            lines: self.lines + lines,
            weight: self.weight + weight,
            ..self.clone()
        };
        outline.title.take_if(|title| title.depth >= above.0);
        outline.tally.add_later(tally);
        outline.add(tree, above);
        // A reply further up may be the title, now that the branch has left its first question.
        let has_lost_question = self.title.as_ref().is_some_and(|title| title.asks)
            && outline.title.as_ref().is_none_or(|title| !title.asks);
        (!has_lost_question || above.0 == 0).then_some(outline)
    }

    /// Takes in what was read. The active branch has `depth` messages and `turns` turns above that.
    fn add(&mut self, tree: &mut Tree, (depth, turns): (usize, usize)) {
        for (at, message) in tree.path().enumerate() {
            Title::consider(
                &mut self.title,
                &Shown::Message(message.clone()),
                depth + at,
            );
        }
        let head = tree.head();
        self.branch = ActiveBranch {
            end: head
                .as_ref()
                .and_then(|head| tree.end_of(head))
                .unwrap_or_default(),
            head,
            depth: depth + tree.path().count(),
            turns: turns + tree.read_turns(),
        };
        if tree.other.is_some() {
            self.other_branch = tree.other_branch();
        }
        let messages = || tree.messages().map(|(message, _)| message);
        self.time = messages()
            .next_back()
            .map(|last| last.created_at)
            .or(self.time);
        let queued = tree.inbox.iter().map(|queued| &queued.message);
        let files = messages()
            .chain(queued)
            .flat_map(|message| &message.attachments);
        self.attachments.extend(files.map(|file| file.id.clone()));
        sort(&mut self.attachments);
        self.attachments.dedup();
        self.unfinished_from = tree.unfinished_from();
        self.reach = self.reach.max(tree.reach);
        self.is_amended |= tree.is_amended;
        self.has_asked |= tree.has_asked();
        self.has_summary |= tree.summary.is_some();
        self.branch_points
            .retain(|point| point.start < tree.start());
        self.branch_points.extend(tree.branch_points());
        self.open_calls_from = tree.open_calls_from();
        self.ending = Ending::of(tree, self.header.as_ref().map(|header| &header.copy));
    }
}

pub(super) async fn is_array(file: &dyn ChatBytes) -> Result<bool> {
    let start = file.read(0..file.length().min(512)).await?;
    Ok(without_bom(&start).trim_ascii_start().starts_with(b"["))
}
