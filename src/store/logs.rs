//! The table whose values are append-only logs. What their rows mean is for the layer above.

use super::{
    Action, ByteSink, Bytes, FileReader, Guard, Table, Tables, files::OpenFile, layout::Location,
};
use crate::base::{error::Result, ports::Runtime, task::Task};

/// What the layer above decides about its logs.
pub trait LogRules {
    fn table(&self) -> Table;

    /// No reader sees what lies past this, and the next append cuts it off.
    fn committed<'a>(&self, file: &'a dyn FileReader) -> Task<'a, Committed>;

    /// Before a log is locked in order to be replaced or removed. The guard is held until that is done.
    fn before_change<'a>(&self, tables: &'a Tables, key: &'a str) -> Task<'a, Guard>;

    /// Under the log's lock.
    fn before_removal<'a>(&self, tables: &'a Tables, key: &'a str) -> Task<'a, ()>;
}

/// Where a log's whole appends end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Committed {
    pub length: u64,
    /// The last line has no line break, so it would swallow the next row.
    pub mid_line: bool,
}

/// Tells a log from another that takes its name and, after a `+`, from itself before it was rewritten.
/// It is empty for a file that another program wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub Vec<u8>);

impl Stamp {
    pub(super) fn new(runtime: &dyn Runtime, had: Option<&Self>) -> Self {
        let random = format!("{}-{}", runtime.random(), runtime.random()).into_bytes();
        Self(had.map_or(random.clone(), |had| {
            [had.lineage(), b"+", &random].concat()
        }))
    }

    pub fn lineage(&self) -> &[u8] {
        self.0
            .split(|byte| *byte == b'+')
            .next()
            .unwrap_or_default()
    }
}

/// A log under its lock.
pub struct LogFile<'a> {
    tables: &'a Tables,
    at: Location,
    file: Option<OpenFile>,
    stamp: Stamp,
    _locks: (Guard, Option<Guard>),
}

impl Tables {
    pub async fn open_log(&self, key: &str) -> Result<LogFile<'_>> {
        self.reopen_log(key, None, false).await
    }

    /// `known` is a stamp and a length at which a whole append and its line ended.
    pub async fn reopen_log(
        &self,
        key: &str,
        known: Option<(&Stamp, u64)>,
        to_rewrite: bool,
    ) -> Result<LogFile<'_>> {
        let at = Location::of(&self.files.logs.table(), key)?;
        let outer = if to_rewrite {
            self.before_change(&at).await?
        } else {
            None
        };
        let lock = self.files.lock(&at).await?;
        let (file, stamp) = self.files.open_log(&at, known).await?;
        Ok(LogFile {
            tables: self,
            at,
            file,
            stamp,
            _locks: (lock, outer),
        })
    }
}

impl LogFile<'_> {
    /// `None` if there is no file.
    pub fn reader(&self) -> Option<&dyn FileReader> {
        self.file.as_ref().map(|file| file.reader.as_ref())
    }

    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    pub fn committed(&self) -> Committed {
        self.file
            .as_ref()
            .map(|file| file.committed)
            .unwrap_or_default()
    }

    pub async fn read_from(&self, start: u64, sink: ByteSink<'_>) -> Result<()> {
        match &self.file {
            Some(file) => file.read_from(start, sink).await,
            None => Ok(()),
        }
    }

    /// Gives the stamp that it has now.
    pub async fn append(self, bytes: &[u8]) -> Result<Stamp> {
        let stamp = self.tables.files.append(&self.at, self.file, bytes).await?;
        self.tables.changed(&self.at, Action::Append);
        Ok(stamp.unwrap_or(self.stamp))
    }

    /// Replaces its bytes, all or none, and keeps its lineage. It must have been opened to rewrite.
    pub async fn rewrite(self, bytes: &[u8]) -> Result<()> {
        self.tables
            .files
            .replace(&self.at, Bytes::Here(bytes), Some(&self.stamp))
            .await?;
        self.tables.changed(&self.at, Action::Write);
        Ok(())
    }
}
