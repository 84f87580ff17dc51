//! The remote's object `key`, which is the one that is not sealed.
//!
//! It has the newest data key under the user's secret and under any recovery key, and then every earlier data key
//! under the newest. So a change of key writes no chat again, and the old secret opens nothing that comes after.

use std::rc::Rc;

use super::{
    DAMAGED,
    bucket::{PROTOCOL, newer_version},
};
use crate::{
    base::{error::Result, hex},
    files::{
        LOCKED,
        seal::{Crypto, DataKey, Envelope, Secret},
    },
};

pub const KEY: &str = "key";
const MARK: &str = "chatkeep-sync ";

#[derive(Clone, PartialEq, Eq)]
pub struct Keyring {
    /// The revision rises with each change. Protocol 1 had none, and only one envelope.
    pub revision: Option<u64>,
    envelopes: Vec<Envelope>,
}

/// The data keys of a [`Keyring`].
pub struct Keys {
    pub newest: Rc<DataKey>,
    /// The earlier keys, from the newest to the first.
    pub earlier: Vec<Rc<DataKey>>,
}

/// Splits off a line that holds a number.
fn number_line(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (line, rest) = bytes.split_at(memchr::memchr(b'\n', bytes)?);
    Some((str::from_utf8(line).ok()?.parse().ok()?, rest.get(1..)?))
}

impl Keys {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Rc<DataKey>> {
        [&self.newest].into_iter().chain(&self.earlier)
    }

    /// The first key makes all names, so those outlast a change of key.
    pub fn first(&self) -> &DataKey {
        self.earlier.last().unwrap_or(&self.newest)
    }
}

impl Keyring {
    /// `None` if it is damaged.
    pub fn read(object: &[u8]) -> Result<Option<Self>> {
        let (revision, rest) = match object.strip_prefix(MARK.as_bytes()).and_then(number_line) {
            Some((1, rest)) => (None, rest),
            Some((PROTOCOL, rest)) => {
                number_line(rest).map_or((None, &[][..]), |(number, rest)| (Some(number), rest))
            }
            Some((version, _)) if version > PROTOCOL => return Err(newer_version()),
            _ => return Ok(None),
        };
        let envelopes = rest.chunks(Envelope::LENGTH).map(Envelope::read);
        let envelopes: Option<Vec<_>> = envelopes
            .collect::<Result<_>>()
            .map_err(|_| newer_version())?;
        Ok(envelopes
            .filter(|all| !all.is_empty())
            .map(|envelopes| Self {
                revision,
                envelopes,
            }))
    }

    pub fn of_protocol_1(envelope: Envelope) -> Self {
        Self {
            revision: None,
            envelopes: vec![envelope],
        }
    }

    /// The keyring of a new remote.
    pub async fn first(key: &DataKey, secret: &Secret) -> Result<Self> {
        Ok(Self {
            revision: Some(0),
            envelopes: vec![key.wrap(secret).await?],
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = match self.revision {
            Some(revision) => format!("{MARK}{PROTOCOL}\n{revision}\n").into_bytes(),
            None => format!("{MARK}1\n").into_bytes(),
        };
        self.envelopes
            .iter()
            .for_each(|envelope| bytes.extend(envelope.bytes()));
        bytes
    }

    /// The id of the first data key, which tells this remote from every other.
    pub fn space(&self) -> String {
        hex(self.envelopes.last().map_or(&[], Envelope::key_id))
    }

    pub fn has_recovery_key(&self) -> bool {
        self.envelopes.iter().any(Envelope::is_for_recovery)
    }

    /// Whether this is the newest key.
    pub fn holds(&self, key: &DataKey) -> bool {
        self.envelopes
            .first()
            .is_some_and(|newest| newest.holds(key))
    }

    /// Fails with [`LOCKED`] for a wrong secret.
    pub async fn unlock(&self, crypto: &Rc<dyn Crypto>, secret: &Secret) -> Result<Rc<DataKey>> {
        let mut fitting = self
            .envelopes
            .iter()
            .filter(|it| it.is_for_recovery() == secret.is_recovery());
        let envelope = fitting
            .next()
            .ok_or_else(|| LOCKED.error("the remote has no recovery key"))?;
        envelope.open(crypto, secret).await.map(Rc::new)
    }

    pub async fn keys(&self, crypto: &Rc<dyn Crypto>, newest: Rc<DataKey>) -> Result<Keys> {
        let mut earlier = Vec::new();
        for envelope in self
            .envelopes
            .iter()
            .filter(|envelope| !envelope.holds(&newest))
        {
            let key = envelope.open(crypto, &newest.as_secret()).await;
            earlier.push(Rc::new(key.map_err(|_| {
                DAMAGED.error("an earlier key on the remote is damaged")
            })?));
        }
        Ok(Keys { newest, earlier })
    }

    /// The next revision, in which `secret` takes the place of the secret of its kind. `key` is the newest key.
    pub async fn with_secret(&self, key: &DataKey, secret: &Secret) -> Result<Self> {
        let (mut next, envelope) = (self.revised(), key.wrap(secret).await?);
        next.envelopes
            .retain(|old| !old.holds(key) || old.is_for_recovery() != secret.is_recovery());
        next.envelopes
            .insert(usize::from(secret.is_recovery()), envelope);
        Ok(next)
    }

    /// The next revision, with a new data key that only `secrets` open.
    pub async fn with_new_key(
        &self,
        crypto: &Rc<dyn Crypto>,
        keys: &Keys,
        secrets: &[Secret],
    ) -> Result<Self> {
        let (key, mut envelopes) = (DataKey::generate(crypto).await?, Vec::new());
        for secret in secrets {
            envelopes.push(key.wrap(secret).await?);
        }
        for earlier in keys.all() {
            envelopes.push(earlier.wrap(&key.as_secret()).await?);
        }
        Ok(Self {
            envelopes,
            ..self.revised()
        })
    }

    /// The next revision, with the same keys.
    pub fn revised(&self) -> Self {
        Self {
            revision: Some(self.revision.unwrap_or_default().saturating_add(1)),
            ..self.clone()
        }
    }
}
