//! A store's envelopes. Each is kept twice, so that neither a crash nor a damaged byte loses the key.

use std::{cell::RefCell, rc::Rc};

use super::{Crypto, DataKey, Envelope, Secret, archive::BackupKey};
use crate::{
    base::error::Result,
    files::{
        Backend, DAMAGED, LOCKED,
        sealed_mark::{FIRST_KEY_FILE, SEALED_FILES, erase_sealed},
    },
};

type Paths = [&'static str; 2];

const KEY: Paths = [FIRST_KEY_FILE, ".chatkeep.sealed/key-1"];
const RECOVERY: Paths = [".chatkeep.sealed/recovery-0", ".chatkeep.sealed/recovery-1"];

/// A change of key leaves a [`BackupKey`] here, after its envelope, for the tabs that do not have the new secret.
const SPARE_BACKUP_KEY: &str = ".chatkeep.sealed/backup-key";

/// This file is there, sealed, from before the key is stored until the last plain file has been sealed.
pub(super) const SEALING: &str = ".chatkeep.sealed/sealing";

/// Held to write the key files, and to seal what is plain.
pub const LOCK: &str = "seal";

pub struct KeyFiles {
    backend: Rc<dyn Backend>,
    pub key: Rc<DataKey>,
    /// The key was made just now, so this is the call that begins to seal the store.
    pub is_new: bool,
    /// The secret that this object was last given, and its envelope.
    own: RefCell<(Secret, Envelope)>,
    /// The last envelope that was seen in the key files. Without one, the store was opened with its recovery key.
    seen: RefCell<Option<Envelope>>,
}

fn paths_for(secret: &Secret) -> Paths {
    if secret.is_recovery() { RECOVERY } else { KEY }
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
        let of = |key, envelope: &Envelope| Self {
            backend: backend.clone(),
            key: Rc::new(key),
            is_new: false,
            own: RefCell::new((secret.clone(), envelope.clone())),
            seen: RefCell::new(Some(envelope.clone()).filter(|_| !secret.is_recovery())),
        };
        let (mut lock, paths) = (None, paths_for(secret));
        // The lock is only taken if there is something to write, since its holder may be a stopped tab.
        loop {
            let mut found = Vec::new();
            for path in paths {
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
                match envelope.open_telling(crypto, secret).await {
                    Ok((key, is_outdated)) => {
                        // One copy opens the store, as it must on a full disk. The next start tries these writes again.
                        let files = of(key, &envelope);
                        if !is_settled {
                            drop(files.write(paths, &envelope).await);
                        }
                        drop(lock);
                        if is_outdated {
                            drop(files.change(secret).await);
                        }
                        return Ok(files);
                    }
                    Err(error) => refusal = Some(error),
                }
            }
            if let Some(refusal) = refusal {
                return Err(refusal);
            }
            if secret.is_recovery() {
                return Err(LOCKED.error("the store has no recovery key"));
            }
            if backend.list(SEALED_FILES).await?.is_some() {
                return Err(DAMAGED.error("both copies of the store's key are damaged or missing"));
            }
            let key = DataKey::generate_for_store(crypto).await?;
            let envelope = key.wrap(secret).await?;
            let files = Self {
                is_new: true,
                ..of(key, &envelope)
            };
            let written = async {
                backend
                    .write(SEALING, 0, &files.key.seal(SEALING.as_bytes(), &[]).await?)
                    .await?;
                files.write(KEY, &envelope).await
            };
            if let Err(error) = written.await {
                // Nothing is sealed yet, and a part of a key would lock the store with or without the secret.
                drop(erase_sealed(backend.as_ref()).await);
                return Err(error);
            }
            return Ok(files);
        }
    }

    /// Whether the store proves that it is still being sealed.
    pub async fn is_sealing(&self) -> Result<bool> {
        let proof = self.backend.read_file(SEALING).await?.unwrap_or_default();
        Ok(self.key.open(SEALING.as_bytes(), &proof).await?.is_some())
    }

    /// Wraps the key in `secret`, in place of the passphrase or key or else of the recovery key.
    pub async fn change(&self, secret: &Secret) -> Result<()> {
        let envelope = self.key.wrap(secret).await?;
        let spare = match secret.is_recovery() {
            true => None,
            false => Some(BackupKey::generate(&self.key, secret).await?),
        };
        self.current().await?;
        let _lock = self.backend.locks().lock(LOCK).await?;
        if let Some(spare) = spare {
            let bytes = [envelope.bytes(), &spare.to_bytes()].concat();
            self.backend.write(SPARE_BACKUP_KEY, 0, &bytes).await?;
        }
        self.write(paths_for(secret), &envelope).await?;
        if !secret.is_recovery() {
            self.seen.replace(Some(envelope.clone()));
        }
        if !secret.is_recovery() || self.own.borrow().0.is_recovery() {
            self.own.replace((secret.clone(), envelope));
        }
        Ok(())
    }

    /// A key for one backup, which the secret that is in force opens.
    pub async fn backup_key(&self) -> Result<BackupKey> {
        let (current, (secret, own)) = (self.current().await?, self.own.borrow().clone());
        if read(self.backend.as_ref(), paths_for(&secret)[0]).await? == Some(own) {
            return BackupKey::generate(&self.key, &secret).await;
        }
        let spare = self
            .backend
            .read_file(SPARE_BACKUP_KEY)
            .await?
            .unwrap_or_default();
        let spare = current.and_then(|current| spare.strip_prefix(current.bytes()));
        BackupKey::read(spare.unwrap_or_default())?.ok_or_else(|| {
            LOCKED.error("the store's secret has been changed in another tab; open it again")
        })
    }

    /// The envelope as it is now. If the site's data was cleared under this page, it is put back, since
    /// what is written next could otherwise never be read.
    pub async fn current(&self) -> Result<Option<Envelope>> {
        for path in KEY {
            // Without a lock, a read may fail while the file is written. The other is then whole.
            match read(self.backend.as_ref(), path).await {
                Ok(Some(envelope)) if envelope.holds(&self.key) => {
                    self.seen.replace(Some(envelope.clone()));
                    return Ok(Some(envelope));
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
        let (seen, (secret, own)) = (self.seen.borrow().clone(), self.own.borrow().clone());
        if secret.is_recovery() {
            self.write(RECOVERY, &own).await?;
        }
        // The first file is what shows that the store is sealed, so any envelope is better there than none.
        self.write(KEY, seen.as_ref().unwrap_or(&own))
            .await
            .map(|()| seen)
    }

    /// A file that holds it already is not touched, so one is whole at every moment.
    async fn write(&self, paths: Paths, envelope: &Envelope) -> Result<()> {
        for path in paths {
            if read(self.backend.as_ref(), path).await?.as_ref() != Some(envelope) {
                self.backend.write(path, 0, envelope.bytes()).await?;
            }
        }
        Ok(())
    }
}
