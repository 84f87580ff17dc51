//! Reading and writing the catalogue's two files.
//!
//! One file holds a checkpoint and the records that came after it. The other, the spare, is empty. A new
//! checkpoint is written to the spare, and counts from the moment when the first file is emptied. A spare
//! that is missing or not empty says that some change was cut short.

use std::rc::Rc;

use futures_lite::future::zip;

use super::{
    LocalStore, StoreLock,
    catalogue::Record,
    frames::{Frames, read_frame, write_frame},
};
use crate::{
    base::error::{Error, Kind, Result},
    files::{FileInfo, Path},
    store::layout::{CATALOGUE, STORE_LOCK},
};

const FORMAT: u32 = 1;

/// A checkpoint is due once this many records, and one for every four chats, are out of date.
const SPARE_RECORDS: usize = 200;

/// No disk keeps times in coarser steps than this.
const TIME_STEP_MS: f64 = 2000.0;

/// How far the catalogue has been read.
#[derive(Clone)]
pub struct Position {
    is_second: bool,
    generation: u64,
    size: u64,
    /// The last frame before `size`.
    end: Vec<u8>,
    records: usize,
    /// The file's time, if that was long past when the file was read. Any later write gives it another.
    settled: Option<f64>,
}

#[derive(Clone, Default)]
pub struct FileState {
    /// `None` if there is no catalogue, or it has not been read.
    position: Option<Position>,
    /// The chats' folder may not agree with the catalogue, and must be compared with it.
    pub is_suspect: bool,
    /// Records were lost, so every chat must be read again.
    pub is_damaged: bool,
    /// The file lacks something that memory has, so the next write must be a checkpoint.
    pub is_behind: bool,
    /// A write failed in a way that leaves it open what the files hold, so they must be read again.
    pub is_unknown: bool,
}

fn path_of(is_second: bool) -> &'static Path {
    let [first, second] = CATALOGUE;
    if is_second { second } else { first }
}

fn unwritten() -> Error {
    Kind::Plain.error("the catalogue could not be written")
}

fn generation_of(file: &[u8]) -> Result<Option<u64>> {
    match read_frame(file) {
        Some((
            Record::Start {
                format: FORMAT,
                generation,
            },
            _,
        )) => Ok(Some(generation)),
        Some((Record::Start { .. }, _)) => Err(Kind::WrongFormat.error(
            "the store was written by a newer version of chatkeep; update the app to open it",
        )),
        _ => Ok(None),
    }
}

impl LocalStore {
    /// Reads what other tabs have written. It takes the store's lock only if the files look wrong, which they
    /// also do in the middle of another tab's checkpoint.
    pub(super) async fn refresh(&self) -> Result<()> {
        if self.read_catalogue(false).await.unwrap_or(false) {
            return Ok(());
        }
        let _lock = self.backend.locks().lock(STORE_LOCK).await?;
        self.read_catalogue(true).await.map(drop)
    }

    /// False, with nothing changed, if what it found can only be judged under the store's lock.
    pub(super) async fn read_catalogue(&self, is_locked: bool) -> Result<bool> {
        let _alone = self.catalogue_io.join().served().await;
        // While this object holds the lock, nobody else writes, and memory may be ahead of the files.
        if self.is_writing.get() {
            return Ok(true);
        }
        let FileState {
            position,
            is_unknown,
            ..
        } = self.file.borrow().clone();
        if let Some(position) = position.filter(|position| !is_unknown && !position.end.is_empty())
            && self.read_new_records(position, is_locked).await?
        {
            return Ok(true);
        }
        let (first, second) = zip(
            self.backend.read_file(path_of(false)),
            self.backend.read_file(path_of(true)),
        )
        .await;
        match (first?, second?) {
            (None, None) => {
                if self.has_catalogue() || is_unknown {
                    self.catalogue.borrow_mut().replace(Vec::new());
                    self.file.take();
                }
                Ok(true)
            }
            (first, second) => self.load([first, second], is_locked),
        }
    }

    /// False if the file is not what was read before, followed by whole writes.
    async fn read_new_records(&self, position: Position, is_locked: bool) -> Result<bool> {
        let file = self.backend.open(path_of(position.is_second)).await?;
        let Some(file) = file.filter(|file| file.info().size >= position.size) else {
            return Ok(false);
        };
        let (
            FileInfo {
                size,
                last_modified,
                ..
            },
            now,
        ) = (file.info(), self.runtime.now());
        if size == position.size && position.settled == Some(last_modified) {
            return Ok(true);
        }
        let bytes = file
            .read(position.size - position.end.len() as u64..file.info().size)
            .await?;
        let Some(added) = bytes.strip_prefix(position.end.as_slice()) else {
            return Ok(false);
        };
        let Frames {
            records,
            finished: (count, size),
            end,
            is_damaged,
        } = Frames::read(added);
        // Without the lock, a write that has no end may be under way.
        if is_damaged || (is_locked && size < added.len() && !self.file.borrow().is_behind) {
            return Ok(false);
        }
        let mut catalogue = self.catalogue.borrow_mut();
        records
            .into_iter()
            .take(count)
            .for_each(|record| catalogue.apply(record));
        self.file.borrow_mut().position = Some(Position {
            size: position.size + size as u64,
            end: if size > 0 { end } else { position.end },
            records: position.records + count,
            settled: Some(last_modified).filter(|time| *time > 0.0 && now - time > TIME_STEP_MS),
            ..position
        });
        Ok(true)
    }

    fn load(&self, [first, second]: [Option<Vec<u8>>; 2], is_locked: bool) -> Result<bool> {
        let rank = |file: &Option<Vec<u8>>| {
            let file = file.as_deref().unwrap_or_default();
            Result::<_>::Ok((file.is_empty(), generation_of(file)?))
        };
        let ((is_empty, generation), other) = (rank(&first)?, rank(&second)?);
        let is_second =
            (other.0, other.1.unwrap_or(u64::MAX)) < (is_empty, generation.unwrap_or(u64::MAX));
        let (file, spare, generation) = if is_second {
            (second, first, other.1)
        } else {
            (first, second, generation)
        };
        let file = file.unwrap_or_default();
        let Frames {
            mut records,
            finished: (count, size),
            end,
            is_damaged,
        } = Frames::read(&file);
        let is_damaged = is_damaged || generation.is_none() || size < file.len();
        let is_suspect = is_damaged || spare.is_none_or(|spare| !spare.is_empty());
        if is_suspect && !is_locked {
            return Ok(false);
        }
        // The last write may have been whole, and lost only its end.
        if !is_damaged {
            records.truncate(count);
        }
        let position = Position {
            is_second,
            generation: generation.unwrap_or(0),
            size: size as u64,
            end,
            records: count,
            settled: None,
        };
        self.catalogue.borrow_mut().replace(records);
        self.file.replace(FileState {
            position: Some(position),
            is_suspect,
            is_damaged,
            is_behind: is_suspect,
            is_unknown: false,
        });
        Ok(true)
    }

    pub(super) fn has_catalogue(&self) -> bool {
        self.file.borrow().position.is_some()
    }

    /// The name of the spare file. `None` if there is no catalogue.
    pub(super) fn spare_name(&self) -> Option<&'static str> {
        let is_second = self.file.borrow().position.as_ref()?.is_second;
        path_of(!is_second).rsplit('/').next()
    }

    /// Makes `records` durable, and then applies them.
    pub(super) async fn record(&self, lock: &StoreLock<'_>, records: Vec<Record>) -> Result<()> {
        let chats = self.catalogue.borrow().chats.len();
        let FileState {
            position,
            is_behind,
            ..
        } = self.file.borrow().clone();
        match position {
            Some(position)
                if !is_behind && position.records > chats + chats / 4 + SPARE_RECORDS =>
            {
                // The records may fit where a checkpoint does not.
                drop(self.checkpoint(lock).await);
            }
            Some(_) if !is_behind => {}
            _ => self.checkpoint(lock).await?,
        }
        let FileState {
            position,
            is_unknown,
            ..
        } = self.file.borrow().clone();
        let position = position.filter(|_| !is_unknown).ok_or_else(unwritten)?;
        let (bytes, end) = self.frames_of(records.iter().cloned());
        self.backend
            .append(
                path_of(position.is_second),
                position.size,
                position.size,
                &bytes,
            )
            .await?;
        let (size, count) = (
            position.size + bytes.len() as u64,
            position.records + records.len(),
        );
        self.file.borrow_mut().position = Some(Position {
            size,
            end,
            records: count,
            settled: None,
            ..position
        });
        let mut catalogue = self.catalogue.borrow_mut();
        records
            .into_iter()
            .for_each(|record| catalogue.apply(record));
        Ok(())
    }

    /// Writes all that memory has, and leaves no byte of what it no longer has. After a failure the spare
    /// is missing, which has the next start compare the catalogue with the folder.
    pub(super) async fn checkpoint(&self, _: &StoreLock<'_>) -> Result<()> {
        let FileState {
            position: old,
            is_unknown,
            ..
        } = self.file.borrow().clone();
        if is_unknown {
            return Err(unwritten());
        }
        let (is_second, generation) =
            old.map_or((false, 1), |old| (!old.is_second, old.generation + 1));
        let start = Record::Start {
            format: FORMAT,
            generation,
        };
        let (bytes, end) =
            self.frames_of([start].into_iter().chain(self.catalogue.borrow().records()));
        // A list may read further while this is written, and what it learns is not in these bytes.
        let ahead: Vec<_> = (self.catalogue.borrow().chats.values())
            .filter(|entry| entry.is_ahead)
            .map(|entry| (entry.name.clone(), entry.derived.clone()))
            .collect();
        let written = async {
            self.backend.write(path_of(is_second), 0, &bytes).await?;
            // The other file is the only copy of the titles, and is about to be emptied.
            match self.backend.read_file(path_of(is_second)).await? {
                Some(read) if read == bytes => Ok(()),
                _ => Err(Kind::Plain.error("the catalogue did not read back as it was written")),
            }
        };
        if let Err(error) = written.await {
            let is_removed = self.backend.remove(path_of(is_second), false).await.is_ok();
            self.file.borrow_mut().is_unknown = !is_removed;
            return Err(error);
        }
        let emptied = self.backend.write(path_of(!is_second), 0, &[]).await;
        let catalogue = &mut *self.catalogue.borrow_mut();
        let records = catalogue.chats.len() + catalogue.segments.len();
        let position = Position {
            is_second,
            generation,
            size: bytes.len() as u64,
            end,
            records,
            settled: None,
        };
        self.file.replace(FileState {
            position: Some(position),
            is_unknown: emptied.is_err(),
            ..FileState::default()
        });
        for (name, saved) in ahead {
            if let Some(entry) = catalogue.chats.get_mut(&name) {
                entry.is_ahead &=
                    entry.derived.as_ref().map(Rc::as_ptr) != saved.as_ref().map(Rc::as_ptr);
            }
        }
        emptied
    }

    /// The bytes of one write, and its last frame.
    fn frames_of(&self, records: impl Iterator<Item = Record>) -> (Vec<u8>, Vec<u8>) {
        let (mut bytes, mut end) = (Vec::new(), Vec::new());
        records.for_each(|record| write_frame(&mut bytes, &record));
        write_frame(&mut end, &Record::End(self.random()));
        bytes.extend_from_slice(&end);
        (bytes, end)
    }
}
