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

pub struct Archive {
    key: Rc<DataKey>,
    header: Vec<u8>,
}

impl Archive {
    pub const HEADER: usize = MARK.len() + Envelope::LENGTH + ID;
    /// Every piece but the last holds this much of the zip.
    pub const PIECE: usize = 256 << 10;
    pub const OVERHEAD: usize = NONCE + TAG;

    pub(super) fn of(key: Rc<DataKey>, envelope: &Envelope) -> Self {
        let header = [MARK, envelope.bytes(), &key.crypto.random(ID)].concat();
        Self { key, header }
    }

    pub async fn create(crypto: &Rc<dyn Crypto>, secret: &Secret) -> Result<Self> {
        let key = DataKey::generate(crypto).await?;
        let envelope = key.wrap(secret).await?;
        Ok(Self::of(Rc::new(key), &envelope))
    }

    /// `own` is the key of the store, which opens that store's backups without a secret.
    pub async fn open(
        crypto: &Rc<dyn Crypto>,
        header: Vec<u8>,
        secret: Option<&Secret>,
        own: Option<Rc<DataKey>>,
    ) -> Result<Self> {
        let envelope = header
            .strip_prefix(MARK)
            .and_then(|rest| rest.get(..Envelope::LENGTH));
        let envelope = Envelope::read(envelope.unwrap_or_default())?.ok_or_else(|| {
            Kind::WrongFormat.error("the start of the encrypted backup is damaged")
        })?;
        let key = match (secret, own.filter(|own| envelope.holds(own))) {
            (Some(secret), _) => Rc::new(envelope.open(crypto, secret).await?),
            (None, Some(own)) => own,
            (None, None) => {
                return Err(
                    LOCKED.error("the backup is encrypted; import it with the option encryption")
                );
            }
        };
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
