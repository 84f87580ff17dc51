//! Something worked out from each chat's file, and kept in memory and on disk until that file changes.
//! The chats are the truth: whatever is missing, stale or corrupt here is worked out again.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::Library;
use crate::{
    base::{
        error::Result,
        task::{Queue, Task, all},
    },
    log::{DERIVED_LOCK, Derived, SHARDS, shard_of},
    store::{FileInfo, Table},
};

/// Changes with the layout of a shard, or with what an item holds.
const LAYOUT: u32 = 3;

/// Changes are told as they happen, so a look at every file is only for what other programs did. It is
/// made each time if it is quick, and otherwise now and then.
const QUICK_SCAN_MS: f64 = 50.0;
const SLOW_SCAN_EVERY_MS: f64 = 10_000.0;

pub trait Derivable: Sized + 'static {
    const KIND: Derived;

    /// `old` is from an earlier state of the file. `None` if the chat is gone.
    fn derive<'a>(
        library: &'a Library,
        chat: &'a str,
        old: Option<Rc<Self>>,
    ) -> Task<'a, Option<Self>>;
    fn encode(&self, out: &mut Vec<u8>);
    fn decode(bytes: &[u8]) -> Option<Self>;
}

/// The sizes and times of a chat's file and of the record beside it.
type Version = [u64; 4];

type Items<T> = BTreeMap<Rc<str>, (Version, Rc<T>)>;

pub struct Cache<T> {
    items: RefCell<Items<T>>,
    changed: RefCell<BTreeSet<Rc<str>>>,
    /// The shards whose files are behind.
    unsaved: RefCell<BTreeSet<usize>>,
    next_scan: Cell<f64>,
    is_loaded: Cell<bool>,
    order: Queue,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self {
            items: RefCell::default(),
            changed: RefCell::default(),
            unsaved: RefCell::default(),
            next_scan: Cell::new(f64::MIN),
            is_loaded: Cell::new(false),
            order: Queue::default(),
        }
    }
}

/// A length and then the bytes.
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

pub fn take_u32(bytes: &mut &[u8]) -> Option<u32> {
    let (number, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*number))
}

pub fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_u32(bytes)?;
    bytes.split_off(..length as usize)
}

fn version(chat: &FileInfo, about: Option<&FileInfo>) -> Version {
    let about = about.cloned().unwrap_or_default();
    [
        chat.size,
        chat.last_modified.to_bits(),
        about.size,
        about.last_modified.to_bits(),
    ]
}

/// Finds a cache within its library, from a task that outlives the borrow.
type Select<T> = fn(&Library) -> &Cache<T>;

impl<T: Derivable> Cache<T> {
    pub fn note_change(&self, chat: Option<&str>) {
        match chat {
            Some(chat) => drop(self.changed.borrow_mut().insert(chat.into())),
            None => self.next_scan.set(f64::MIN),
        }
    }

    /// Every chat's item, up to date.
    pub async fn current(
        library: &Rc<Library>,
        select: Select<T>,
    ) -> Result<Vec<(Rc<str>, Rc<T>)>> {
        let cache = select(library);
        let _turn = cache.order.join().served().await;
        let outcome = Self::refresh(library, select).await;
        if outcome.is_err() {
            cache.next_scan.set(f64::MIN);
        }
        outcome?;
        Ok(cache
            .items
            .borrow()
            .iter()
            .map(|(chat, (_, item))| (chat.clone(), item.clone()))
            .collect())
    }

    async fn refresh(library: &Rc<Library>, select: Select<T>) -> Result<()> {
        let (cache, runtime) = (select(library), library.runtime.as_ref());
        let (changed, started) = (cache.changed.take(), runtime.now());
        let must_scan =
            started >= cache.next_scan.get() || cache.has_lost_files(library, &changed).await?;
        let loads = (0..if cache.is_loaded.replace(true) {
            0
        } else {
            SHARDS
        })
            .map(|shard| {
                let library = library.clone();
                Box::pin(async move { select(&library).load(&library, shard).await }) as Task<()>
            });
        let loaded = all(|task| runtime.spawn(task), loads.collect());
        let versions = Self::versions(library, Some(&changed).filter(|_| !must_scan)).await?;
        if must_scan {
            let is_quick = runtime.now() - started <= QUICK_SCAN_MS;
            cache.next_scan.set(if is_quick {
                f64::MIN
            } else {
                started + SLOW_SCAN_EVERY_MS
            });
        }
        loaded.await?;

        let was_empty = cache.items.borrow().is_empty();
        let is_kept =
            |chat: &Rc<str>| versions.contains_key(chat) || !(must_scan || changed.contains(chat));
        cache.items.borrow_mut().retain(|chat, _| {
            // A program that removed the chat by itself has left its words in the shard.
            if !is_kept(chat) {
                cache.unsaved.borrow_mut().insert(shard_of(chat));
            }
            is_kept(chat)
        });
        let mut stale = vec![Vec::new(); SHARDS];
        for (chat, version) in versions {
            let is_known = cache
                .items
                .borrow()
                .get(&chat)
                .is_some_and(|(known, _)| *known == version);
            if let Some(stale) = stale
                .get_mut(shard_of(&chat))
                .filter(|_| !is_known || changed.contains(&chat))
            {
                stale.push((chat, version));
            }
        }
        // Removing a chat removes its shard's file.
        cache
            .unsaved
            .borrow_mut()
            .extend(changed.iter().map(|chat| shard_of(chat)));
        let updates = stale
            .into_iter()
            .enumerate()
            .filter(|(_, chats)| !chats.is_empty())
            .map(|(shard, chats)| {
                let library = library.clone();
                Box::pin(async move { select(&library).update(&library, shard, chats).await })
                    as Task<()>
            });
        all(|task| runtime.spawn(task), updates.collect()).await?;

        if must_scan && !cache.unsaved.borrow().is_empty() {
            // A failure, such as a full disk, only costs time later.
            let library = library.clone();
            let saved = async move { drop(select(&library).save(&library).await) };
            if was_empty {
                saved.await
            } else {
                runtime.spawn(Box::pin(saved))
            }
        }
        Ok(())
    }

    /// Nothing tells a page that its site data was cleared, so one chat is looked for each time.
    async fn has_lost_files(&self, library: &Library, changed: &BTreeSet<Rc<str>>) -> Result<bool> {
        let sample = self
            .items
            .borrow()
            .keys()
            .find(|chat| !changed.contains(*chat))
            .cloned();
        Ok(match sample {
            Some(chat) => library
                .tables
                .file_info(&Table::chats(), &chat)
                .await?
                .is_none(),
            None => false,
        })
    }

    /// Of the chats that exist: all of them, or those among `only`.
    async fn versions(
        library: &Library,
        only: Option<&BTreeSet<Rc<str>>>,
    ) -> Result<BTreeMap<Rc<str>, Version>> {
        let infos = async |table: Table| -> Result<BTreeMap<Rc<str>, FileInfo>> {
            let mut infos = BTreeMap::new();
            let Some(only) = only else {
                infos.extend(
                    library
                        .tables
                        .file_infos(&table)
                        .await?
                        .into_iter()
                        .map(|(key, info)| (key.into(), info)),
                );
                return Ok(infos);
            };
            for chat in only {
                infos.extend(
                    library
                        .tables
                        .file_info(&table, chat)
                        .await?
                        .map(|info| (chat.clone(), info)),
                );
            }
            Ok(infos)
        };
        let chats = infos(Table::chats()).await?;
        let abouts = if T::KIND == Derived::Catalogue {
            infos(Table::about()).await?
        } else {
            BTreeMap::new()
        };
        Ok(chats
            .iter()
            .map(|(chat, info)| (chat.clone(), version(info, abouts.get(chat))))
            .collect())
    }

    /// A version is from before its file is read, so that a change in between is not missed.
    async fn update(
        &self,
        library: &Library,
        shard: usize,
        chats: Vec<(Rc<str>, Version)>,
    ) -> Result<()> {
        self.unsaved.borrow_mut().insert(shard);
        for (chat, version) in chats {
            let old = self.items.borrow_mut().remove(&chat).map(|(_, item)| item);
            if let Some(item) = T::derive(library, &chat, old).await? {
                self.items
                    .borrow_mut()
                    .insert(chat, (version, Rc::new(item)));
            }
        }
        Ok(())
    }

    async fn load(&self, library: &Library, shard: usize) -> Result<()> {
        // Without a lock: a file that is being rewritten fails to read, or fails its checksum.
        let read = async {
            let file = library
                .tables
                .backend()
                .open(&T::KIND.path(shard))
                .await
                .ok()??;
            file.read(0..file.info().size).await.ok()
        };
        let bytes = read.await.unwrap_or_default();
        let mut rest = bytes.as_slice();
        if take_u32(&mut rest) != Some(LAYOUT) || take_u32(&mut rest) != Some(crc32fast::hash(rest))
        {
            return Ok(());
        }
        let next = || {
            let chat = str::from_utf8(take_bytes(&mut rest)?).ok()?;
            let (version, _) = take_bytes(&mut rest)?.as_chunks();
            let version = <[[u8; 8]; 4]>::try_from(version)
                .ok()?
                .map(u64::from_le_bytes);
            Some((
                chat.into(),
                (version, Rc::new(T::decode(take_bytes(&mut rest)?)?)),
            ))
        };
        self.items.borrow_mut().extend(std::iter::from_fn(next));
        Ok(())
    }

    /// Writes only what is still true while no chat can be deleted.
    async fn save(&self, library: &Library) -> Result<()> {
        // Its holder may be a tab that is stopped. The shards are saved another time.
        let Some(_lock) = library.tables.lock_unless_stopped(DERIVED_LOCK).await? else {
            return Ok(());
        };
        let versions = Self::versions(library, None).await?;
        for shard in self.unsaved.take() {
            let mut body = Vec::new();
            for (chat, (version, item)) in self.items.borrow().iter() {
                let is_current =
                    versions.get(chat) == Some(version) && !self.changed.borrow().contains(chat);
                if is_current && shard_of(chat) == shard {
                    let mut encoded = Vec::new();
                    item.encode(&mut encoded);
                    for part in [
                        chat.as_bytes(),
                        version.map(u64::to_le_bytes).as_flattened(),
                        &encoded,
                    ] {
                        put_bytes(&mut body, part);
                    }
                }
            }
            let (backend, path) = (library.tables.backend(), T::KIND.path(shard));
            match body.is_empty() {
                true => backend.remove(&path, false).await.map(drop)?,
                false => {
                    backend
                        .write(
                            &path,
                            0,
                            &[
                                &LAYOUT.to_le_bytes()[..],
                                &crc32fast::hash(&body).to_le_bytes(),
                                &body,
                            ]
                            .concat(),
                        )
                        .await?
                }
            }
        }
        Ok(())
    }
}
