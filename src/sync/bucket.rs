//! The remote's objects: their names, and their sealing.

use std::rc::Rc;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::NEWER_VERSION;
use crate::{
    base::{
        error::{Error, Kind, Result},
        hex,
        task::Task,
    },
    files::seal::{Crypto, DataKey},
};

pub const PROTOCOL: u32 = 1;

/// An object store. Its objects are never changed.
pub trait Remote {
    fn get<'a>(&'a self, key: &'a str) -> Task<'a, Option<Vec<u8>>>;

    /// False if `if_absent` and the key exists.
    fn put<'a>(&'a self, key: &'a str, bytes: &'a [u8], if_absent: bool) -> Task<'a, bool>;

    /// One page of keys, in order. Empty at the end.
    fn list<'a>(&'a self, prefix: &'a str, after: Option<&'a str>) -> Task<'a, Vec<String>>;

    fn delete<'a>(&'a self, key: &'a str) -> Task<'a, ()>;
}

pub enum Fetched<T> {
    Found(T),
    Missing,
    Damaged,
}

impl<T> Fetched<T> {
    pub fn found(self) -> Option<T> {
        match self {
            Self::Found(content) => Some(content),
            _ => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    protocol: u32,
    body: T,
}

pub fn newer_version() -> Error {
    NEWER_VERSION.error("another device syncs with a newer version of chatkeep; update the app")
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|error| Kind::Plain.error(error.to_string()))
}

pub struct Bucket {
    pub remote: Rc<dyn Remote>,
    pub key: DataKey,
    /// The folder of all that is sealed under this key, so that a remote which starts afresh shares nothing
    /// with its past.
    pub space: String,
    crypto: Rc<dyn Crypto>,
}

impl Bucket {
    pub fn new(remote: Rc<dyn Remote>, crypto: Rc<dyn Crypto>, key: DataKey) -> Rc<Self> {
        Rc::new(Self {
            remote,
            space: hex(key.id()),
            key,
            crypto,
        })
    }

    pub fn random_name(&self) -> String {
        hex(&self.crypto.random(8))
    }

    /// The same on every device, and random to anyone else.
    pub async fn hidden_name(&self, purpose: &str, text: &str) -> Result<String> {
        Ok(hex(&self
            .key
            .digest(&format!("{purpose} {text}"), 12)
            .await?))
    }

    pub fn folder(&self, name: &str) -> String {
        format!("{}/{name}/", self.space)
    }

    pub fn entry_key(&self, number: u64) -> String {
        format!("{}{number:012}", self.folder("feed"))
    }

    /// Counted down, so that the newest is listed first.
    pub fn checkpoint_key(&self, number: u64) -> String {
        format!("{}{:012}", self.folder("index"), 999_999_999_999 - number)
    }

    pub fn object_key(&self, chat: &str, name: &str) -> String {
        format!("{}{chat}/{name}", self.folder("chats"))
    }

    pub async fn get_bytes(&self, key: &str) -> Result<Fetched<Vec<u8>>> {
        let Some(sealed) = self.remote.get(key).await? else {
            return Ok(Fetched::Missing);
        };
        Ok(self
            .key
            .open(key.as_bytes(), &sealed)
            .await?
            .map_or(Fetched::Damaged, Fetched::Found))
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Fetched<T>> {
        Ok(match self.get_bytes(key).await? {
            // It is authentic, so what cannot be read was written by a later release.
            Fetched::Found(bytes) => match serde_json::from_slice(&bytes) {
                Ok(Versioned {
                    protocol: PROTOCOL,
                    body,
                }) => Fetched::Found(body),
                _ => return Err(newer_version()),
            },
            Fetched::Missing => Fetched::Missing,
            Fetched::Damaged => Fetched::Damaged,
        })
    }

    /// False if the key exists, which it also does when an earlier try of this very write got through.
    pub async fn put_bytes(&self, key: &str, bytes: &[u8]) -> Result<bool> {
        let sealed = self.key.seal(key.as_bytes(), bytes).await?;
        self.remote.put(key, &sealed, true).await
    }

    pub async fn put(&self, key: &str, body: &impl Serialize) -> Result<bool> {
        self.put_bytes(
            key,
            &to_json(&Versioned {
                protocol: PROTOCOL,
                body,
            })?,
        )
        .await
    }

    pub async fn list_all(&self, prefix: &str, after: Option<String>) -> Result<Vec<String>> {
        let mut keys: Vec<String> = Vec::new();
        loop {
            let last = keys.last().or(after.as_ref());
            let page = self.remote.list(prefix, last.map(String::as_str)).await?;
            // Anything else would list for ever, or have another folder's objects deleted.
            if page
                .iter()
                .any(|key| Some(key) <= last || !key.starts_with(prefix))
            {
                return Err(super::UNSUPPORTED.error("the remote's list must give whole keys that start with the prefix and come after `after`"));
            }
            if page.is_empty() {
                return Ok(keys);
            }
            keys.extend(page);
        }
    }
}

/// The number of a feed entry, or of the entry that an object was first meant for.
pub fn number_in(key: &str) -> Option<u64> {
    key.rsplit('/').next()?.split('-').next()?.parse().ok()
}
