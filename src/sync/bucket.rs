//! The remote's objects: their names, their sealing, and their pieces.

use std::rc::Rc;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    NEWER_VERSION,
    index::Object,
    keyring::{Keyring, Keys},
};
use crate::{
    base::{
        error::{Error, Kind, Result},
        hex, hex_digest,
        task::Task,
    },
    files::seal::Crypto,
};

pub const PROTOCOL: u64 = 2;

/// What is large goes up in pieces of this size, so that a connection which drops costs no more than one.
pub const PIECE: usize = 256 << 10;

/// No object is larger than this and its seal, since nginx and others refuse a body of over 1 MB by default.
const LARGEST_WHOLE: usize = 900_000;

/// An object store. Its objects are never changed, but for the key.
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

/// What an object holds: its body or, if that is too large for one, where to find that.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    protocol: u64,
    body: Option<T>,
    /// The body is in this many pieces, whose keys start with the object's own and this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pieces: Option<(String, usize)>,
}

pub fn newer_version() -> Error {
    NEWER_VERSION.error("another device syncs with a newer version of chatkeep; update the app")
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|error| Kind::Plain.error(error.to_string()))
}

pub struct Bucket {
    pub remote: Rc<dyn Remote>,
    pub keyring: Keyring,
    pub keys: Keys,
    /// The folder of all objects but the key, so that a remote which starts afresh shares nothing with its past.
    pub space: String,
    crypto: Rc<dyn Crypto>,
}

pub fn entry_key(space: &str, number: u64) -> String {
    format!("{space}/feed/{number:012}")
}

pub fn piece_key(whole: &str, number: usize) -> String {
    format!("{whole}-{number}")
}

impl Bucket {
    pub fn new(
        remote: Rc<dyn Remote>,
        crypto: Rc<dyn Crypto>,
        keyring: Keyring,
        keys: Keys,
    ) -> Rc<Self> {
        Rc::new(Self {
            remote,
            space: keyring.space(),
            keyring,
            keys,
            crypto,
        })
    }

    pub fn random_name(&self) -> String {
        hex(&self.crypto.random(8))
    }

    /// The same on every device, and random to anyone else.
    pub async fn hidden_name(&self, purpose: &str, text: &str) -> Result<String> {
        let text = format!("{purpose} {text}");
        Ok(hex(&self.keys.first().digest(&text, 12).await?))
    }

    pub fn folder(&self, name: &str) -> String {
        format!("{}/{name}/", self.space)
    }

    pub fn entry_key(&self, number: u64) -> String {
        entry_key(&self.space, number)
    }

    /// Counted down, so that the newest is listed first.
    pub fn checkpoint_key(&self, number: u64) -> String {
        format!("{}{:012}", self.folder("index"), 999_999_999_999 - number)
    }

    /// The folder of all objects that hold anything of this chat or value.
    pub fn chat_folder(&self, chat: &str) -> String {
        format!("{}{chat}/", self.folder("chats"))
    }

    pub fn object_key(&self, chat: &str, object: &Object) -> String {
        match object.deletion {
            Some(_) => format!("{}{chat}/{}", self.folder("deletes"), object.name),
            None => self.chat_folder(chat) + &object.name,
        }
    }

    pub async fn get_bytes(&self, key: &str) -> Result<Fetched<Vec<u8>>> {
        let Some(sealed) = self.remote.get(key).await? else {
            return Ok(Fetched::Missing);
        };
        for data_key in self.keys.all() {
            if let Some(bytes) = data_key.open(key.as_bytes(), &sealed).await? {
                return Ok(Fetched::Found(bytes));
            }
        }
        Ok(Fetched::Damaged)
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Fetched<T>> {
        let mut bytes = match self.get_bytes(key).await? {
            Fetched::Found(bytes) => bytes,
            Fetched::Missing => return Ok(Fetched::Missing),
            Fetched::Damaged => return Ok(Fetched::Damaged),
        };
        loop {
            // It is authentic, so what cannot be read was written by a later release.
            bytes = match serde_json::from_slice(&bytes) {
                Ok(Versioned {
                    protocol: 1..=PROTOCOL,
                    body: Some(body),
                    ..
                }) => return Ok(Fetched::Found(body)),
                Ok(Versioned {
                    protocol: PROTOCOL,
                    pieces: Some((name, count)),
                    ..
                }) => match self.get_pieces(&format!("{key}-{name}"), count).await? {
                    Some(whole) => whole,
                    None => return Ok(Fetched::Damaged),
                },
                _ => return Err(newer_version()),
            }
        }
    }

    async fn get_pieces(&self, whole: &str, count: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        for number in 0..count {
            match self.get_bytes(&piece_key(whole, number)).await?.found() {
                Some(piece) => bytes.extend(piece),
                None => return Ok(None),
            }
        }
        Ok(Some(bytes))
    }

    /// False if the key exists, which it also does when an earlier try of this very write got through.
    pub async fn put_bytes(&self, key: &str, bytes: &[u8]) -> Result<bool> {
        let sealed = self.keys.newest.seal(key.as_bytes(), bytes).await?;
        self.remote.put(key, &sealed, true).await
    }

    pub async fn put(&self, key: &str, body: &impl Serialize) -> Result<bool> {
        let json = to_json(&Versioned {
            protocol: PROTOCOL,
            body: Some(body),
            pieces: None,
        })?;
        self.put_json(key, json).await
    }

    /// The pieces are named by their content, so a later try sends only those that are missing.
    async fn put_json(&self, key: &str, mut json: Vec<u8>) -> Result<bool> {
        if json.len() > LARGEST_WHOLE {
            let name = self.hidden_name("pieces", &hex_digest(&json)).await?;
            let whole = format!("{key}-{name}");
            let there = self.pieces_of(&whole).await?;
            for (number, piece) in json.chunks(PIECE).enumerate() {
                let key = piece_key(&whole, number);
                if !there.contains(&key) {
                    self.put_bytes(&key, piece).await?;
                }
            }
            let pieces = Some((name, json.len().div_ceil(PIECE)));
            json = to_json(&Versioned::<()> {
                protocol: PROTOCOL,
                body: None,
                pieces,
            })?;
        }
        self.put_bytes(key, &json).await
    }

    /// The keys of the pieces that the remote has of this object.
    pub async fn pieces_of(&self, whole: &str) -> Result<Vec<String>> {
        self.list_all(&format!("{whole}-"), None).await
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

/// The number at the end of the key of a feed entry or a checkpoint. `None` for a piece of one.
pub fn number_in(key: &str) -> Option<u64> {
    key.rsplit('/').next()?.parse().ok()
}
