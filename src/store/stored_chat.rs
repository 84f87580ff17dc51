//! One version of a stored chat, which can be read in any order from any thread.

use std::{future::ready, ops::Range, rc::Rc};

use super::{ChatLock, Query, Relation, Store, Version, Wanted};
use crate::{
    base::{
        SLICE,
        error::{Error, Kind, Result},
        task::Task,
    },
    chat::{About, ChatBytes, Outline, Viewer},
    files::changed_meanwhile,
};

/// A read fails with this if the chat was rewritten since it was opened. The reader then starts again.
const CHANGED: Kind = Kind::Coded("CHAT_CHANGED");

/// Only a chat that is rewritten without a pause makes a reader start again this often.
pub(super) const MOST_TRIES: usize = 50;

pub(super) fn has_changed(error: &Error) -> bool {
    error.kind() == Some(CHANGED)
}

pub struct StoredChat<'a> {
    store: &'a dyn Store,
    pub name: Rc<str>,
    pub version: Version,
    /// What has become of the file since the version in the query.
    pub relation: Relation,
    /// The outline is empty unless the query asked for it.
    pub outline: Outline,
    /// The chat's title and metadata, as they are stored.
    pub about: Rc<str>,
    pub edits: u32,
    pub restored_at: u64,
    /// The bytes that came with the first answer, and where they start.
    first: (u64, Vec<u8>),
}

impl Query {
    /// Asks for a chat and its last `bytes`.
    pub fn last(name: &str, bytes: u64) -> Self {
        Self {
            name: name.into(),
            since: Version::default(),
            wanted: Wanted::Last(bytes),
            with_outline: false,
            to_write: false,
        }
    }

    /// Asks for a chat from its start.
    pub fn whole(name: &str) -> Self {
        Self {
            wanted: Wanted::Added,
            ..Self::last(name, 0)
        }
    }

    pub fn with_outline(self) -> Self {
        Self {
            with_outline: true,
            ..self
        }
    }
}

/// Does `work` on the chat, and again if the chat is rewritten meanwhile. `None` if there is no such chat.
pub async fn with_chat<T>(
    store: &dyn Store,
    query: Query,
    mut work: impl AsyncFnMut(StoredChat) -> Result<T>,
) -> Result<Option<T>> {
    for _ in 0..MOST_TRIES {
        let Some(chat) = StoredChat::open(store, query.clone()).await? else {
            return Ok(None);
        };
        match work(chat).await {
            Err(error) if has_changed(&error) => {}
            outcome => return outcome.map(Some),
        }
    }
    Err(changed_meanwhile())
}

impl<'a> StoredChat<'a> {
    /// `None` if there is no such chat.
    pub async fn open(store: &'a dyn Store, query: Query) -> Result<Option<Self>> {
        let name = query.name.clone();
        Ok(store.read_chat(query).await?.map(|slice| Self {
            store,
            name,
            version: slice.version,
            relation: slice.relation,
            outline: slice.outline.unwrap_or_default(),
            about: slice.about,
            edits: slice.edits,
            restored_at: slice.restored_at,
            first: (slice.start, slice.bytes.into_vec()),
        }))
    }

    /// The chat as it was at a known version, without asking the store.
    pub fn assumed(
        store: &'a dyn Store,
        name: Rc<str>,
        version: Version,
        relation: Relation,
    ) -> Self {
        Self {
            store,
            name,
            version,
            relation,
            outline: Outline::default(),
            about: "".into(),
            edits: 0,
            restored_at: 0,
            first: (0, Vec::new()),
        }
    }

    pub fn bytes(&self) -> &dyn ChatBytes {
        self
    }

    pub fn about(&self) -> About {
        About::parse(&self.about)
    }

    /// Fails if the file is of a later release.
    pub fn check_format(&self) -> Result<()> {
        match self.outline.is_newer() {
            true => Err(Kind::WrongFormat.error(format!(
                "{} was written by a newer version of chatkeep",
                self.name
            ))),
            false => Ok(()),
        }
    }

    /// Finds out whether what is unfinished at the end of this version was cut short.
    pub async fn viewer(&self) -> Result<Viewer> {
        let is_answering = self
            .store
            .locks()
            .is_locked(&ChatLock::Turn.name(&self.name))
            .await?;
        // The turn may have ended just now.
        if !is_answering && self.ask(0..0).await?.1 != self.version {
            return Err(CHANGED.error("the chat has grown"));
        }
        Ok(Viewer {
            store: self.store.identity(false).await?,
            is_answering,
        })
    }

    /// Gives at most a slice of `range`, and the version that the file has now.
    fn ask(&self, range: Range<u64>) -> Task<'_, (Vec<u8>, Version)> {
        let query = Query {
            since: self.version,
            wanted: Wanted::Range(range),
            ..Query::last(&self.name, 0)
        };
        let asked = self.store.read_chat(query);
        Box::pin(async {
            let slice = asked
                .await?
                .filter(|slice| slice.relation == Relation::Continues);
            let slice =
                slice.ok_or_else(|| CHANGED.error("the chat was rewritten while it was read"))?;
            Ok((slice.bytes.into_vec(), slice.version))
        })
    }
}

impl ChatBytes for StoredChat<'_> {
    fn length(&self) -> u64 {
        self.version.length()
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        let (start, first) = &self.first;
        let within = range
            .start
            .checked_sub(*start)
            .map(|from| from as usize..(range.end - start) as usize);
        if let Some(bytes) = within.and_then(|within| first.get(within)) {
            return Box::pin(ready(Ok(bytes.to_vec())));
        }
        let asked: Vec<_> = range
            .clone()
            .step_by(SLICE)
            .map(|at| self.ask(at..range.end))
            .collect();
        Box::pin(async {
            let mut bytes = Vec::new();
            for slice in asked {
                let (slice, _) = slice.await?;
                if bytes.is_empty() {
                    bytes = slice
                } else {
                    bytes.extend(slice)
                }
            }
            Ok(bytes)
        })
    }
}
