//! A sealed backup: a header with the envelope, and then the zip in numbered pieces of one size.

use std::rc::Rc;

use super::{Crypto, DataKey, Envelope, NONCE, Secret, TAG};
use crate::{
    base::error::{Kind, Result},
    files::LOCKED,
};

const MARK: &[u8] = b"chatkeep-sealed\n";
/// Random, so that a piece of one backup does not open in another.
const ID: usize = 16;

/// This byte follows the mark if a [`BackupKey`] does. Otherwise one envelope follows, whose first byte is 1.
const TWO_ENVELOPES: u8 = 2;

/// The key of a sealed store's backup, which is never the store's own: under the user's secret, and under the
/// store's key, so that the store still opens the backup once that secret has been changed.
pub struct BackupKey {
    by_secret: Envelope,
    by_store: Envelope,
}

pub struct Archive {
    key: Rc<DataKey>,
    header: Vec<u8>,
}

impl BackupKey {
    const LENGTH: usize = 2 * Envelope::LENGTH;

    pub(super) async fn generate(store: &DataKey, secret: &Secret) -> Result<Self> {
        let key = DataKey::generate(&store.crypto).await?;
        Ok(Self {
            by_secret: key.wrap(secret).await?,
            by_store: key.wrap(&store.as_secret()).await?,
        })
    }

    /// `None` if it is damaged.
    pub(super) fn read(bytes: &[u8]) -> Result<Option<Self>> {
        let (first, second) = bytes.split_at_checked(Envelope::LENGTH).unwrap_or_default();
        let both = Envelope::read(first)?.zip(Envelope::read(second)?);
        Ok(both.map(|(by_secret, by_store)| Self {
            by_secret,
            by_store,
        }))
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        [self.by_secret.bytes(), self.by_store.bytes()].concat()
    }
}

impl Archive {
    /// Every piece but the last holds this much of the zip.
    pub const PIECE: usize = 256 << 10;
    pub const OVERHEAD: usize = NONCE + TAG;

    fn of(key: DataKey, envelopes: &[u8]) -> Self {
        let header = [MARK, envelopes, &key.crypto.random(ID)].concat();
        Self {
            key: Rc::new(key),
            header,
        }
    }

    pub(super) async fn of_store(store: &DataKey, key: BackupKey) -> Result<Self> {
        let opened = key.by_store.open(&store.crypto, &store.as_secret()).await?;
        Ok(Self::of(
            opened,
            &[&[TWO_ENVELOPES], &key.to_bytes()[..]].concat(),
        ))
    }

    pub async fn create(crypto: &Rc<dyn Crypto>, secret: &Secret) -> Result<Self> {
        let key = DataKey::generate(crypto).await?;
        let envelope = key.wrap(secret).await?;
        Ok(Self::of(key, envelope.bytes()))
    }

    /// `header` is the start of the file, and may go on past its header. `own` is the key of the store, which opens
    /// that store's backups without a secret.
    pub async fn open(
        crypto: &Rc<dyn Crypto>,
        mut header: Vec<u8>,
        secret: Option<&Secret>,
        own: Option<Rc<DataKey>>,
    ) -> Result<Self> {
        let (found, length) = match header.strip_prefix(MARK).unwrap_or_default() {
            [TWO_ENVELOPES, rest @ ..] => {
                let key = BackupKey::read(rest.get(..BackupKey::LENGTH).unwrap_or_default())?;
                (
                    key.map(|key| (key.by_secret, Some(key.by_store))),
                    1 + BackupKey::LENGTH,
                )
            }
            rest => {
                let envelope = Envelope::read(rest.get(..Envelope::LENGTH).unwrap_or_default())?;
                (envelope.map(|envelope| (envelope, None)), Envelope::LENGTH)
            }
        };
        let (by_secret, by_store) = found.ok_or_else(|| {
            Kind::WrongFormat.error("the start of the encrypted backup is damaged")
        })?;
        header.truncate(MARK.len() + length + ID);
        let key = match (secret, own, by_store) {
            (Some(secret), ..) => Some(Rc::new(by_secret.open(crypto, secret).await?)),
            (None, Some(own), Some(by_store)) => by_store
                .open(crypto, &own.as_secret())
                .await
                .ok()
                .map(Rc::new),
            // Version 0.2 sealed a store's backups under the store's own key.
            (None, own, _) => own.filter(|own| by_secret.holds(own)),
        };
        let key = key.ok_or_else(|| {
            LOCKED.error("the backup is encrypted; import it with the option encryption")
        })?;
        Ok(Self { key, header })
    }

    pub fn header(&self) -> &[u8] {
        &self.header
    }

    pub async fn seal_piece(&self, number: u32, is_last: bool, bytes: &[u8]) -> Result<Vec<u8>> {
        self.key.seal(&self.context(number, is_last), bytes).await
    }

    /// A damaged piece comes back as zeros, so that it costs only the files of the zip that it touches.
    pub async fn open_piece(&self, number: u32, is_last: bool, sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = self
            .key
            .open(&self.context(number, is_last), sealed)
            .await?;
        Ok(opened.unwrap_or_else(|| vec![0; sealed.len().saturating_sub(Self::OVERHEAD)]))
    }

    fn context(&self, number: u32, is_last: bool) -> Vec<u8> {
        [&self.header[..], &number.to_le_bytes(), &[is_last.into()]].concat()
    }
}
