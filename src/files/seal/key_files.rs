//! A store's envelope, kept twice, so that neither a crash nor a damaged byte loses the key.

use std::{cell::RefCell, rc::Rc};

use super::{Crypto, DataKey, Envelope, Secret};
use crate::{
    base::error::Result,
    files::{
        Backend, DAMAGED, LOCKED,
        sealed_mark::{FIRST_KEY_FILE, SEALED_FILES, erase_sealed},
    },
};

const PATHS: [&str; 2] = [FIRST_KEY_FILE, ".chatkeep.sealed/key-1"];

/// Held to write the key files, and to seal what is plain.
pub const LOCK: &str = "seal";

pub struct KeyFiles {
    backend: Rc<dyn Backend>,
    pub key: Rc<DataKey>,
    /// The key was made just now, so this is the call that begins to seal the store.
    pub is_new: bool,
    /// The last one that was seen.
    envelope: RefCell<Envelope>,
}

async fn read(backend: &dyn Backend, path: &str) -> Result<Option<Envelope>> {
    match backend.open(path).await? {
        Some(file) => Envelope::read(&file.read(0..file.info().size.min(4096)).await?),
        None => Ok(None),
    }
}

impl KeyFiles {
    /// Makes a key if the store has none. With a wrong secret it writes nothing.
    pub async fn open(
        backend: Rc<dyn Backend>,
        crypto: &Rc<dyn Crypto>,
        secret: &Secret,
    ) -> Result<Self> {
        let of = |key, envelope| Self {
            backend: backend.clone(),
            key: Rc::new(key),
            is_new: false,
            envelope: RefCell::new(envelope),
        };
        let mut lock = None;
        // The lock is only taken if there is something to write, since its holder may be a stopped tab.
        loop {
            let mut found = Vec::new();
            for path in PATHS {
                match read(backend.as_ref(), path).await {
                    Err(_) if lock.is_none() => {}
                    envelope => found.extend(envelope?),
                }
            }
            let is_settled = matches!(&found[..], [first, second] if first == second);
            if !is_settled && lock.is_none() {
                lock = Some(backend.locks().lock(LOCK).await?);
                continue;
            }
            found.dedup();
            let mut refusal = None;
            // They differ after a crash in a change of key. The one that is opened next stays.
            for envelope in found {
                match envelope.open(crypto, secret).await {
                    Ok(key) => {
                        let files = of(key, envelope.clone());
                        if !is_settled {
                            // One copy opens the store, as it must on a full disk. The next start tries again.
                            drop(files.write(envelope).await);
                        }
                        return Ok(files);
                    }
                    Err(error) => refusal = Some(error),
                }
            }
            if let Some(refusal) = refusal {
                return Err(refusal);
            }
            if backend.list(SEALED_FILES).await?.is_some() {
                return Err(DAMAGED.error("both copies of the store's key are damaged or missing"));
            }
            let key = DataKey::generate(crypto).await?;
            let envelope = key.wrap(secret).await?;
            let files = Self {
                is_new: true,
                ..of(key, envelope.clone())
            };
            let written = files.write(envelope).await;
            if written.is_err() {
                // Nothing is sealed yet, and a part of a key would lock the store with or without the secret.
                drop(erase_sealed(backend.as_ref()).await);
            }
            return written.map(|()| files);
        }
    }

    pub async fn change(&self, secret: &Secret) -> Result<()> {
        let envelope = self.key.wrap(secret).await?;
        self.current().await?;
        let _lock = self.backend.locks().lock(LOCK).await?;
        self.write(envelope).await
    }

    /// The envelope as it is now. If the site's data was cleared under this page, it is put back, since
    /// what is written next could otherwise never be read.
    pub async fn current(&self) -> Result<Envelope> {
        for path in PATHS {
            // Without a lock, a read may fail while the file is written. The other is then whole.
            match read(self.backend.as_ref(), path).await {
                Ok(Some(envelope)) if envelope.holds(&self.key) => {
                    self.envelope.replace(envelope.clone());
                    return Ok(envelope);
                }
                Ok(Some(_)) => {
                    return Err(
                        LOCKED.error("the store has been erased and encrypted anew; open it again")
                    );
                }
                Err(error) if path != FIRST_KEY_FILE => return Err(error),
                _ => {}
            }
        }
        let envelope = self.envelope.borrow().clone();
        self.write(envelope.clone()).await.map(|()| envelope)
    }

    /// A file that holds it already is not touched, so one is whole at every moment.
    async fn write(&self, envelope: Envelope) -> Result<()> {
        for path in PATHS {
            if read(self.backend.as_ref(), path).await?.as_ref() != Some(&envelope) {
                self.backend.write(path, 0, envelope.bytes()).await?;
            }
        }
        self.envelope.replace(envelope);
        Ok(())
    }
}
