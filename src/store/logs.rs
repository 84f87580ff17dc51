//! The table whose values are append-only logs. What their rows mean is for the layer above.

use futures_lite::future::zip;

use super::{
    Action, ByteSink, Bytes, FileReader, Guard, Table, Tables, files::OpenFile, layout::Location,
};
use crate::base::{error::Result, ports::Runtime, task::Task};

/// What the layer above decides about its logs.
pub trait LogRules {
    fn table(&self) -> Table;

    /// No reader sees what lies past this, and the next append cuts it off.
    fn committed<'a>(&self, file: &'a dyn FileReader) -> Task<'a, Committed>;

    /// Under the log's lock, before it is replaced or removed. The guard is held until that is done.
    fn before_change<'a>(&self, tables: &'a Tables, key: &'a str) -> Task<'a, Guard>;

    /// Under the log's lock.
    fn before_removal<'a>(&self, tables: &'a Tables, key: &'a str) -> Task<'a, ()>;

    /// Under the log's lock, when someone deletes this very key, as opposed to emptying the table.
    fn note_deletion<'a>(&self, tables: &'a Tables, key: &'a str, stamp: &'a Stamp)
    -> Task<'a, ()>;

    /// Under the log's lock. Removes what was stored for it and is not named in `file`.
    fn release_unused<'a>(
        &self,
        tables: &'a Tables,
        key: &'a str,
        file: Option<&'a OpenFile>,
    ) -> Task<'a, ()>;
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
    is_touched: bool,
    _lock: Option<Guard>,
}

impl Tables {
    /// Only to read it.
    pub async fn open_log(&self, key: &str) -> Result<LogFile<'_>> {
        let at = self.log_at(key)?;
        let lock = self.lock_to_read(&at).await?;
        self.opened_log(at, None, lock).await
    }

    /// `known` is a stamp and a length at which a whole append and its line ended.
    pub async fn lock_log(&self, key: &str, known: Option<(&Stamp, u64)>) -> Result<LogFile<'_>> {
        let at = self.log_at(key)?;
        let lock = self.lock_to_write(&at).await?;
        let log = self.opened_log(at.clone(), known, Some(lock));
        let (log, is_touched) = zip(log, self.is_touched(&at)).await;
        Ok(LogFile {
            is_touched: is_touched?,
            ..log?
        })
    }

    async fn opened_log(
        &self,
        at: Location,
        known: Option<(&Stamp, u64)>,
        lock: Option<Guard>,
    ) -> Result<LogFile<'_>> {
        let (file, stamp) = self.files.open_log(&at, known).await?;
        Ok(LogFile {
            tables: self,
            at,
            file,
            stamp,
            is_touched: false,
            _lock: lock,
        })
    }

    /// `is_new` if there is no file yet. The caller holds the lock.
    pub(super) async fn replace_log(
        &self,
        at: &Location,
        bytes: Bytes<'_>,
        had: Option<&Stamp>,
        is_new: bool,
        releases: bool,
    ) -> Result<()> {
        let replaced = async {
            let _guard = match is_new {
                true => None,
                false => Some(self.files.logs.before_change(self, &at.key).await?),
            };
            self.begin_change(&at.key).await?;
            self.files.replace(at, bytes, had).await
        };
        let outcome = replaced.await;
        let ended = self.end_change(&at.key, releases || outcome.is_err()).await;
        outcome?;
        self.changed(at, Action::Write);
        // What was to be released must not pass for gone.
        if releases { ended } else { Ok(()) }
    }

    /// Whether there was one. The caller holds the lock.
    pub(super) async fn remove_log(&self, at: &Location, is_named: bool) -> Result<bool> {
        let (rules, key) = (self.files.logs, &at.key);
        let _guard = rules.before_change(self, key).await?;
        // A full disk takes neither note, and deleting is how room is made.
        if self.begin_change(key).await.is_err() {
            rules.release_unused(self, key, None).await?;
        }
        let stamp = self.files.stamp(at).await?;
        let is_noted = !is_named || rules.note_deletion(self, key, &stamp).await.is_ok();
        rules.before_removal(self, key).await?;
        let existed = self.files.remove(at).await?;
        self.end_change(key, true).await?;
        if !is_noted {
            rules.note_deletion(self, key, &stamp).await?;
        }
        Ok(existed)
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

    /// Its whole appends. Empty if there is no file.
    pub async fn read_all(&self) -> Result<Vec<u8>> {
        match &self.file {
            Some(file) => file.read_all().await,
            None => Ok(Vec::new()),
        }
    }

    /// Gives the stamp that it has now.
    pub async fn append(mut self, bytes: &[u8]) -> Result<Stamp> {
        let Self {
            tables,
            at,
            file,
            stamp,
            is_touched,
            ..
        } = &mut self;
        let appended = async {
            if file.is_some() && !*is_touched {
                tables.touch(at).await?;
            }
            tables.files.append(at, file.take(), bytes).await
        };
        let outcome = appended.await;
        // The append's own outcome is the one to report.
        let _ = tables.end_change(&at.key, outcome.is_err()).await;
        let stamp = outcome?.unwrap_or(std::mem::take(stamp));
        tables.changed(at, Action::Append);
        Ok(stamp)
    }

    /// Replaces its bytes, all or none, and keeps its lineage. With `releases`, it has lost something that
    /// was stored for it.
    pub async fn rewrite(self, bytes: &[u8], releases: bool) -> Result<()> {
        let (bytes, is_new) = (Bytes::Here(bytes), self.file.is_none());
        self.tables
            .replace_log(&self.at, bytes, Some(&self.stamp), is_new, releases)
            .await
    }

    /// Removes it without a note of deletion.
    pub async fn remove(self) -> Result<()> {
        self.tables.remove_log(&self.at, false).await?;
        self.tables.changed(&self.at, Action::Delete);
        Ok(())
    }
}
