//! A cache's files. A saved item of the catalogue is current unless its chat is marked as touched, since
//! replacing or removing a chat removes its shards. The index has no marks of its own, and scans.

use std::rc::Rc;

use futures_lite::future::zip;

use super::{
    Cache, Derivable, FEW_CHATS, Select, shard,
    versions::{Names, Version, Versions, by_shard, versions},
};
use crate::{
    base::{
        error::Result,
        hex_digest,
        task::{Task, all},
    },
    library::Library,
    log::{DERIVED_LOCK, Derived, SHARDS, shard_of},
    store::Table,
};

fn is_among(digests: &Names, chat: &str) -> bool {
    !digests.is_empty() && digests.contains(hex_digest(chat.as_bytes()).as_str())
}

impl<T: Derivable> Cache<T> {
    /// Reads the saved items, and notes which of them cannot be relied on.
    pub(super) async fn load(library: &Rc<Library>, select: Select<T>) -> Result<()> {
        let (cache, tables) = (select(library), &library.tables);
        let read = |shard| {
            let library = library.clone();
            Box::pin(async move { select(&library).read(&library, shard).await }) as Task<()>
        };
        let read_all = || {
            let reads = (0..SHARDS).map(read).collect();
            all(|task| library.runtime.spawn(task), reads)
        };
        if T::KIND == Derived::Index {
            cache.must_scan.set(true);
            return read_all().await.map(drop);
        }
        // The marks first, since another tab takes one off after it has saved its shard.
        let saved = async {
            let touched = tables.touched_logs().await?;
            read_all().await.map(|_| touched)
        };
        let (touched, names) = zip(saved, tables.keys(&Table::chats())).await;
        let (touched, names) = (touched?, names?);
        if names.len() <= FEW_CHATS {
            cache.must_scan.set(true);
            return Ok(());
        }
        let (items, mut changed) = (cache.items.borrow(), cache.changed.borrow_mut());
        let is_gone = |chat: &&Rc<str>| names.binary_search_by(|name| (**name).cmp(chat)).is_err();
        changed.extend(items.keys().filter(is_gone).cloned());
        let is_stale = |name: &&String| !items.contains_key(&***name) || is_among(&touched, name);
        changed.extend(names.iter().filter(is_stale).map(|name| (**name).into()));
        Ok(())
    }

    /// Without a lock: a file that is being rewritten fails to read, or fails its checksum.
    async fn read(&self, library: &Library, shard: usize) -> Result<()> {
        let bytes = library.tables.read_record(&T::KIND.path(shard)).await;
        let bytes = bytes.unwrap_or_default();
        self.items.borrow_mut().extend(shard::decode(&bytes));
        Ok(())
    }

    /// Looks at every file, unless that was just done and there is nothing to write. It writes only what is
    /// still true while no chat can be deleted.
    pub(super) async fn save(&self, library: &Library, has_scanned: bool) -> Result<()> {
        let tables = &library.tables;
        if !has_scanned && self.unsaved.get() == 0 {
            self.scan(library).await?;
        }
        if self.unsaved.get() == 0 {
            return Ok(());
        }
        // Its holder may be a tab that is stopped. The shards are saved another time.
        let Some(_lock) = tables.lock_unless_stopped(DERIVED_LOCK).await? else {
            return Ok(());
        };
        let found = self.scan(library).await?;
        // In a small store the marks stay, which spares writers from making them again.
        let touched = match T::KIND == Derived::Catalogue && found.len() > FEW_CHATS {
            true => tables.touched_logs().await?,
            false => Names::new(),
        };
        let (unsaved, shards) = (self.unsaved.take(), by_shard(found));
        for (shard, chats) in shards
            .iter()
            .enumerate()
            .filter(|(shard, _)| unsaved & 1 << shard != 0)
        {
            let (backend, path) = (tables.backend(), T::KIND.path(shard));
            match self.encode(chats) {
                Some(bytes) => backend.write(&path, 0, &bytes).await?,
                None => drop(backend.remove(&path, false).await?),
            }
            for (chat, version) in chats.iter().filter(|(chat, _)| is_among(&touched, chat)) {
                let is_unchanged = async || {
                    let only = Names::from([chat.clone()]);
                    let now = versions(tables, T::KIND, Some(&only)).await?;
                    Ok(now.get(chat) == Some(version) && !self.changed.borrow().contains(chat))
                };
                tables.untouch_log(chat, is_unchanged).await?;
            }
        }
        Ok(())
    }

    /// Notes each chat whose files are not as its item has them.
    async fn scan(&self, library: &Library) -> Result<Versions> {
        let found = versions(&library.tables, T::KIND, None).await?;
        for chat in found.keys().chain(self.items.borrow().keys()) {
            if found.get(chat).copied() != self.version_of(chat) {
                self.changed.borrow_mut().insert(chat.clone());
                self.note_unsaved(shard_of(chat));
            }
        }
        Ok(found)
    }

    /// The items that are of these versions.
    fn encode(&self, chats: &[(Rc<str>, Version)]) -> Option<Vec<u8>> {
        let (items, changed) = (self.items.borrow(), self.changed.borrow());
        shard::encode(chats.iter().filter_map(|(chat, version)| {
            let (own, item) = items.get(chat)?;
            (own == version && !changed.contains(chat)).then_some((&**chat, version, &**item))
        }))
    }
}
