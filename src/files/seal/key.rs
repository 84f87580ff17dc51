//! A random data key, and the envelope in which the user's secret wraps it.

use std::rc::Rc;

use super::{Cipher, CipherJob, Crypto, Mac, NONCE, TAG};
use crate::{
    base::{
        crc32,
        error::{Kind, Result},
    },
    files::LOCKED,
};

const VERSION: u8 = 1;
const ROUNDS: u32 = 600_000;
/// An envelope may come from a file or a server, and must not be able to hang the page.
const MAX_ROUNDS: u32 = 20_000_000;

const ID: usize = 8;
const SALT: usize = 16;
/// One half encrypts, and the other makes names.
const KEY: usize = 64;
const HEAD: usize = 1 + ID + 4 + SALT;
const CHECKSUM: usize = 4;

pub enum Secret {
    Passphrase(Rc<str>),
    Key(Rc<dyn Cipher>),
}

/// The version, the key's id, PBKDF2's rounds (0 for a key) and salt, the wrapped key, and a checksum that
/// tells damage from a wrong secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Envelope(Vec<u8>);

pub struct DataKey {
    pub(super) crypto: Rc<dyn Crypto>,
    pub(super) cipher: Rc<dyn Cipher>,
    mac: Rc<dyn Mac>,
    id: Vec<u8>,
    raw: Vec<u8>,
}

/// The nonce, and the ciphertext with its tag.
async fn seal_with(
    crypto: &dyn Crypto,
    cipher: &dyn Cipher,
    context: &[u8],
    bytes: &[u8],
) -> Result<Vec<u8>> {
    let nonce = crypto.random(NONCE);
    let sealed = cipher
        .encrypt(&[CipherJob {
            context: context.to_vec(),
            nonce: &nonce,
            bytes,
        }])
        .await?;
    Ok([nonce, sealed.concat()].concat())
}

async fn open_with(cipher: &dyn Cipher, context: &[u8], sealed: &[u8]) -> Result<Option<Vec<u8>>> {
    let Some((nonce, bytes)) = sealed
        .split_at_checked(NONCE)
        .filter(|(_, bytes)| bytes.len() >= TAG)
    else {
        return Ok(None);
    };
    Ok(cipher
        .decrypt(&[CipherJob {
            context: context.to_vec(),
            nonce,
            bytes,
        }])
        .await?
        .pop()
        .flatten())
}

impl Secret {
    async fn cipher(
        &self,
        crypto: &dyn Crypto,
        salt: &[u8],
        rounds: u32,
    ) -> Result<Rc<dyn Cipher>> {
        match self {
            Self::Key(cipher) if rounds == 0 => Ok(cipher.clone()),
            Self::Passphrase(text) if (1..=MAX_ROUNDS).contains(&rounds) => {
                crypto.derive(text, salt, rounds).await
            }
            Self::Key(_) => Err(LOCKED.error("it was encrypted with a passphrase, not with a key")),
            Self::Passphrase(_) => {
                Err(LOCKED.error("it was encrypted with a key, not with a passphrase"))
            }
        }
    }
}

impl Envelope {
    pub const LENGTH: usize = HEAD + NONCE + KEY + TAG + CHECKSUM;

    /// `None` if it is damaged.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>> {
        match bytes.split_last_chunk() {
            Some((body, sum)) if crc32(body) == u32::from_le_bytes(*sum) && !body.is_empty() => {
                match body.first() == Some(&VERSION) && bytes.len() == Self::LENGTH {
                    true => Ok(Some(Self(bytes.to_vec()))),
                    false => Err(Kind::WrongFormat
                        .error("it was encrypted by a newer version of chatkeep; update the app")),
                }
            }
            _ => Ok(None),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn holds(&self, key: &DataKey) -> bool {
        self.part(1, ID) == key.id
    }

    /// Fails with [`LOCKED`] for a wrong secret.
    pub async fn open(&self, crypto: &Rc<dyn Crypto>, secret: &Secret) -> Result<DataKey> {
        let rounds = self
            .part(1 + ID, 4)
            .try_into()
            .map_or(0, u32::from_le_bytes);
        let cipher = secret
            .cipher(crypto.as_ref(), self.part(HEAD - SALT, SALT), rounds)
            .await?;
        let raw = open_with(
            cipher.as_ref(),
            self.part(0, HEAD),
            self.part(HEAD, NONCE + KEY + TAG),
        )
        .await?;
        let raw = raw.ok_or_else(|| LOCKED.error("the passphrase or key is wrong"))?;
        DataKey::of(crypto, self.part(1, ID).to_vec(), raw).await
    }

    fn part(&self, start: usize, length: usize) -> &[u8] {
        self.0.get(start..start + length).unwrap_or_default()
    }
}

impl DataKey {
    pub async fn generate(crypto: &Rc<dyn Crypto>) -> Result<Self> {
        Self::of(crypto, crypto.random(ID), crypto.random(KEY)).await
    }

    async fn of(crypto: &Rc<dyn Crypto>, id: Vec<u8>, raw: Vec<u8>) -> Result<Self> {
        let (first, second) = raw.split_at(raw.len() / 2);
        let (cipher, mac) = (crypto.cipher(first).await?, crypto.mac(second).await?);
        Ok(Self {
            crypto: crypto.clone(),
            cipher,
            mac,
            id,
            raw,
        })
    }

    /// Random, and no secret.
    pub fn id(&self) -> &[u8] {
        &self.id
    }

    pub async fn wrap(&self, secret: &Secret) -> Result<Envelope> {
        let (crypto, salt) = (self.crypto.as_ref(), self.crypto.random(SALT));
        let rounds = if matches!(secret, Secret::Passphrase(_)) {
            ROUNDS
        } else {
            0
        };
        let cipher = secret.cipher(crypto, &salt, rounds).await?;
        let mut bytes = [&[VERSION], &self.id[..], &rounds.to_le_bytes(), &salt].concat();
        bytes.extend(seal_with(crypto, cipher.as_ref(), &bytes, &self.raw).await?);
        bytes.extend(crc32(&bytes).to_le_bytes());
        Ok(Envelope(bytes))
    }

    /// Under a random nonce. It opens only with the same `context`.
    pub async fn seal(&self, context: &[u8], bytes: &[u8]) -> Result<Vec<u8>> {
        seal_with(self.crypto.as_ref(), self.cipher.as_ref(), context, bytes).await
    }

    /// `None` if it is not authentic.
    pub async fn open(&self, context: &[u8], sealed: &[u8]) -> Result<Option<Vec<u8>>> {
        open_with(self.cipher.as_ref(), context, sealed).await
    }

    /// The first `length` bytes of a digest that only the key's holders can compute.
    pub async fn digest(&self, text: &str, length: usize) -> Result<Vec<u8>> {
        let mut digest = self.mac.sign(text.as_bytes()).await?;
        digest.truncate(length);
        Ok(digest)
    }
}
