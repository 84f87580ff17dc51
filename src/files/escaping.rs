//! Gives a disk only names that every disk keeps apart and lists back unchanged: short, lower-case ASCII.

use std::rc::Rc;

use super::{Backend, DirEntry, FileReader, Locks, Path, child};
use crate::base::{Buffer, error::Result, hex, task::Task};

/// This folder is in an app's OPFS folder once the names there are escaped.
pub const ESCAPED_MARK: &str = ".chatkeep.escaped";

/// Starts every name that is not stored as it is.
const ESCAPED: &str = "%%";
/// Ends a folder that holds the rest of a long name.
const CONTINUED: char = '+';
const LONGEST: usize = 240;

pub struct Escaped {
    inner: Rc<dyn Backend>,
    /// The folder of `inner` that holds all the files.
    root: String,
}

fn is_plain(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-')
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    matches!(
        stem.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    )
}

/// A long name becomes a path of several parts.
fn escape(name: &str) -> String {
    // Windows drops a dot at the end of a name.
    let is_kept = |at: usize, byte: u8| is_plain(byte) && (byte != b'.' || at + 1 < name.len());
    let mut text = String::new();
    for (at, byte) in name.bytes().enumerate() {
        match is_kept(at, byte) {
            true => text.push(byte.into()),
            false => text.extend(["%", &hex(&[byte])]),
        }
    }
    if text.len() == name.len() && name.len() <= LONGEST && !is_windows_device(name) {
        return text;
    }
    let parts = text
        .as_bytes()
        .chunks(LONGEST)
        .map(|part| format!("{ESCAPED}{}", String::from_utf8_lossy(part)));
    parts.collect::<Vec<_>>().join(&format!("{CONTINUED}/"))
}

/// `None` for a name that escaping does not give, such as one that another program put there.
fn unescape(stored: &str) -> Option<String> {
    let text = stored.replace(&format!("{CONTINUED}/{ESCAPED}"), "");
    let mut parts = text.strip_prefix(ESCAPED).unwrap_or(&text).split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend_from_slice(rest.as_bytes());
    }
    String::from_utf8(bytes)
        .ok()
        .filter(|name| escape(name) == stored)
}

fn is_continued(entry: &DirEntry) -> bool {
    entry.is_directory && entry.name.starts_with(ESCAPED) && entry.name.ends_with(CONTINUED)
}

impl Escaped {
    pub fn new(inner: Rc<dyn Backend>, root: &str) -> Self {
        Self {
            inner,
            root: escape(root),
        }
    }

    /// First renames what version 0.1 stored under the keys themselves. A crash only delays that. `compose`
    /// gives a name in Unicode's composed form: Apple's disks list a name decomposed, however its key was
    /// spelled, and keys are nearly always composed.
    pub async fn adopt(inner: Rc<dyn Backend>, compose: &dyn Fn(&str) -> String) -> Result<Self> {
        if inner.list(ESCAPED_MARK).await?.is_none() {
            let _lock = inner.locks().lock("escaping").await?;
            if inner.list(ESCAPED_MARK).await?.is_none() {
                rename_all(inner.as_ref(), "", "", compose).await?;
                inner.create_directory(ESCAPED_MARK).await?;
            }
        }
        Ok(Self::new(inner, ""))
    }

    fn stored(&self, path: &Path) -> String {
        let names = path.split('/').filter(|name| !name.is_empty());
        names.fold(self.root.clone(), |folder, name| {
            child(&folder, &escape(name))
        })
    }

    /// The entries of a stored folder, each with its whole stored name.
    async fn entries(&self, folder: &Path) -> Result<Option<Vec<DirEntry>>> {
        let Some(listed) = self.inner.list(folder).await? else {
            return Ok(None);
        };
        let mut entries = Vec::new();
        for entry in listed {
            if !is_continued(&entry) {
                entries.push(entry);
                continue;
            }
            for rest in Box::pin(self.entries(&child(folder, &entry.name)))
                .await?
                .unwrap_or_default()
            {
                entries.push(DirEntry {
                    name: child(&entry.name, &rest.name),
                    ..rest
                });
            }
        }
        Ok(Some(entries))
    }

    /// The folders of a long name hold a part of it, and so go with it.
    async fn remove_empty_parts(&self, mut path: &Path) {
        while let Some((folder, _)) = path.rsplit_once('/')
            && folder.ends_with(CONTINUED)
            && self.inner.remove(folder, false).await.unwrap_or(false)
        {
            path = folder;
        }
    }
}

async fn rename_all(
    backend: &dyn Backend,
    folder: &Path,
    target: &Path,
    compose: &dyn Fn(&str) -> String,
) -> Result<()> {
    let entries = backend.list(folder).await?.unwrap_or_default();
    for entry in entries.into_iter().filter(|entry| !is_continued(entry)) {
        let name = unescape(&entry.name)
            .map_or_else(|| escape(&compose(&entry.name)), |_| entry.name.clone());
        let (from, to) = (child(folder, &entry.name), child(target, &name));
        match entry.is_directory {
            true if from == to => Box::pin(rename_all(backend, &from, &to, compose)).await?,
            true => {
                backend.create_directory(&to).await?;
                Box::pin(rename_all(backend, &from, &to, compose)).await?;
                backend.remove(&from, false).await?;
            }
            false if from == to => {}
            false => backend.rename(&from, &to).await?,
        }
    }
    Ok(())
}

impl Backend for Escaped {
    fn locks(&self) -> Rc<dyn Locks> {
        self.inner.locks()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async { self.inner.open(&self.stored(path)).await })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(async move { self.inner.write(&self.stored(path), at, bytes).await })
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(async move { self.inner.append(&self.stored(path), size, at, bytes).await })
    }

    fn write_buffer<'a>(&'a self, path: &'a Path, buffer: &'a dyn Buffer) -> Task<'a, ()> {
        Box::pin(async move { self.inner.write_buffer(&self.stored(path), buffer).await })
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        Box::pin(async {
            let from = self.stored(from);
            self.inner.rename(&from, &self.stored(to)).await?;
            self.remove_empty_parts(&from).await;
            Ok(())
        })
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        Box::pin(async move {
            let path = self.stored(path);
            let existed = self.inner.remove(&path, recursive).await?;
            self.remove_empty_parts(&path).await;
            Ok(existed)
        })
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        Box::pin(async {
            let plain = |entry: DirEntry| {
                Some(DirEntry {
                    name: unescape(&entry.name)?,
                    ..entry
                })
            };
            let entries = self.entries(&self.stored(path)).await?;
            Ok(entries.map(|entries| entries.into_iter().filter_map(plain).collect()))
        })
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        Box::pin(async { self.inner.create_directory(&self.stored(path)).await })
    }
}
