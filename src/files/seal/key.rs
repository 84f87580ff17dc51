//! A random data key, and the envelope in which the user's secret wraps it.

use std::rc::Rc;

use super::{Cipher, CipherJob, Crypto, Mac, NONCE, Secret, TAG, secret::RECOVERY_ROUNDS};
use crate::{
    base::{
        crc32,
        error::{Kind, Result},
    },
    files::LOCKED,
};

const VERSION: u8 = 1;

const ID: usize = 8;
const SALT: usize = 16;
/// One half encrypts, and the other makes names.
const KEY: usize = 64;
const HEAD: usize = 1 + ID + 4 + SALT;
const CHECKSUM: usize = 4;

/// A store's key has an id that starts with this, unless version 0.2 made it. The id is authenticated with the key.
const STORE_ID: [u8; 3] = *b"ck3";

/// The version, the key's id, PBKDF2's rounds (0 for a key, and 1 for a recovery key) and salt, the wrapped key, and a checksum that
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
        self.key_id() == key.id
    }

    pub fn key_id(&self) -> &[u8] {
        self.part(1, ID)
    }

    pub fn is_for_recovery(&self) -> bool {
        self.rounds() == RECOVERY_ROUNDS
    }

    /// Fails with [`LOCKED`] for a wrong secret.
    pub async fn open(&self, crypto: &Rc<dyn Crypto>, secret: &Secret) -> Result<DataKey> {
        Ok(self.open_telling(crypto, secret).await?.0)
    }

    /// Also tells whether it opened only with the very spaces in the passphrase, and so should be made anew.
    pub(super) async fn open_telling(
        &self,
        crypto: &Rc<dyn Crypto>,
        secret: &Secret,
    ) -> Result<(DataKey, bool)> {
        let derivation = (self.part(HEAD - SALT, SALT), self.rounds());
        for keeps_spaces in [false]
            .into_iter()
            .chain(secret.has_other_spaces().then_some(true))
        {
            let cipher = secret
                .cipher(crypto.as_ref(), derivation, keeps_spaces)
                .await?;
            let (head, wrapped) = (self.part(0, HEAD), self.part(HEAD, NONCE + KEY + TAG));
            if let Some(raw) = open_with(cipher.as_ref(), head, wrapped).await? {
                return Ok((
                    DataKey::of(crypto, self.key_id().to_vec(), raw).await?,
                    keeps_spaces,
                ));
            }
        }
        Err(LOCKED.error("the passphrase or key is wrong"))
    }

    fn rounds(&self) -> u32 {
        self.part(1 + ID, 4)
            .try_into()
            .map_or(0, u32::from_le_bytes)
    }

    fn part(&self, start: usize, length: usize) -> &[u8] {
        self.0.get(start..start + length).unwrap_or_default()
    }
}

impl DataKey {
    pub async fn generate(crypto: &Rc<dyn Crypto>) -> Result<Self> {
        Self::of(crypto, crypto.random(ID), crypto.random(KEY)).await
    }

    pub(super) async fn generate_for_store(crypto: &Rc<dyn Crypto>) -> Result<Self> {
        let id = [&STORE_ID[..], &crypto.random(ID - STORE_ID.len())].concat();
        Self::of(crypto, id, crypto.random(KEY)).await
    }

    /// Whether a store with this key proves, while it is being sealed, that its plain files are its own.
    pub(super) fn vouches_for_sealing(&self) -> bool {
        self.id.starts_with(&STORE_ID)
    }

    /// This key as the secret that wraps another.
    pub fn as_secret(&self) -> Secret {
        Secret::Key(self.cipher.clone())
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
        let rounds = secret.rounds();
        let cipher = secret.cipher(crypto, (&salt, rounds), false).await?;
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
