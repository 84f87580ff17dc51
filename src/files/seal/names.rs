//! Names of files and folders. Each is encrypted under a nonce that is its path's keyed digest, so a path
//! always has the same sealed form, and a folder can be listed without opening its files.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use data_encoding::BASE32_DNSSEC as BASE32;

use super::{CipherJob, DataKey, NONCE, TAG};
use crate::{
    base::error::Result,
    files::{Path, child, sealed_mark::SEALED_FILES},
};

/// A name is padded to a multiple of this, to hide its length.
const PADDING: usize = 16;
const MAX_REMEMBERED: usize = 100_000;

pub struct Names {
    key: Rc<DataKey>,
    /// By plain path, its last sealed name.
    sealed: RefCell<HashMap<String, Rc<str>>>,
    /// By the plain folder and a sealed name in it, the plain name.
    plain: RefCell<HashMap<String, Rc<str>>>,
}

fn context(folder: &Path) -> Vec<u8> {
    format!("name {folder}").into_bytes()
}

impl Names {
    pub fn new(key: Rc<DataKey>) -> Self {
        Self {
            key,
            sealed: RefCell::default(),
            plain: RefCell::default(),
        }
    }

    pub async fn seal(&self, path: &Path) -> Result<String> {
        let (mut sealed, mut folder) = (SEALED_FILES.to_owned(), String::new());
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let path = child(&folder, name);
            let known = self.sealed.borrow().get(&path).cloned();
            sealed.push('/');
            sealed += &match known {
                Some(known) => known,
                None => self.seal_name(&folder, name).await?,
            };
            folder = path;
        }
        Ok(sealed)
    }

    /// `None` for one that is not a sealed name of this folder.
    pub async fn open(&self, folder: &Path, names: &[&str]) -> Result<Vec<Option<Rc<str>>>> {
        let known = |name: &&str| self.plain.borrow().get(&child(folder, name)).cloned();
        let mut opened: Vec<_> = names.iter().map(known).collect();
        let unknown = opened
            .iter_mut()
            .zip(names)
            .filter(|(plain, _)| plain.is_none());
        let decoded: Vec<_> = unknown
            .filter_map(|(slot, name)| Some((slot, *name, BASE32.decode(name.as_bytes()).ok()?)))
            .filter(|(.., bytes)| bytes.len() > NONCE + TAG)
            .collect();
        let pieces: Vec<_> = decoded
            .iter()
            .map(|(.., bytes)| bytes.split_at(NONCE))
            .map(|(nonce, bytes)| CipherJob {
                context: context(folder),
                nonce,
                bytes,
            })
            .collect();
        let texts = self.key.cipher.decrypt(&pieces).await?;
        for ((slot, sealed, _), text) in decoded.into_iter().zip(texts) {
            *slot = text.map(|text| String::from_utf8_lossy(&text).trim_end_matches('\0').into());
            if let Some(plain) = slot {
                self.remember(folder, plain.clone(), sealed.into());
            }
        }
        Ok(opened)
    }

    async fn seal_name(&self, folder: &Path, name: &str) -> Result<Rc<str>> {
        let mut bytes = name.as_bytes().to_vec();
        bytes.resize(name.len().next_multiple_of(PADDING), 0);
        let nonce = self
            .key
            .digest(&format!("name {}", child(folder, name)), NONCE)
            .await?;
        let piece = CipherJob {
            context: context(folder),
            nonce: &nonce,
            bytes: &bytes,
        };
        let sealed = self.key.cipher.encrypt(&[piece]).await?.concat();
        let sealed: Rc<str> = BASE32.encode(&[nonce, sealed].concat()).into();
        self.remember(folder, name.into(), sealed.clone());
        Ok(sealed)
    }

    fn remember(&self, folder: &Path, plain: Rc<str>, sealed: Rc<str>) {
        for (known, from, to) in [
            (&self.sealed, &plain, &sealed),
            (&self.plain, &sealed, &plain),
        ] {
            let mut known = known.borrow_mut();
            if known.len() >= MAX_REMEMBERED {
                known.clear();
            }
            known.insert(child(folder, from), to.clone());
        }
    }
}
