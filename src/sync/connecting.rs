//! The remote's key, and the check that the remote is still the one that this device knows.

use std::rc::Rc;

use super::{
    DAMAGED, Syncer, UNSUPPORTED,
    bucket::{Bucket, PROTOCOL, newer_version},
};
use crate::{
    base::error::{Kind, Result},
    files::{
        LOCKED,
        seal::{DataKey, Envelope},
    },
};

/// The one object that is not sealed: this mark, the protocol's version, a line break and the envelope.
const KEY: &str = "key";
const MARK: &str = "chatkeep-sync ";

fn key_object(envelope: &Envelope) -> Vec<u8> {
    [format!("{MARK}{PROTOCOL}\n").as_bytes(), envelope.bytes()].concat()
}

/// `None` if it is damaged.
fn envelope_in(object: &[u8]) -> Result<Option<Envelope>> {
    let mut parts = object
        .strip_prefix(MARK.as_bytes())
        .unwrap_or_default()
        .splitn(2, |byte| *byte == b'\n');
    let version = String::from_utf8_lossy(parts.next().unwrap_or_default()).parse::<u32>();
    match version {
        Ok(PROTOCOL) => {
            Envelope::read(parts.next().unwrap_or_default()).map_err(|_| newer_version())
        }
        Ok(version) if version > PROTOCOL => Err(newer_version()),
        _ => Ok(None),
    }
}

impl Syncer {
    /// Finds or makes the remote's key. If that is not the key from before, the state starts afresh.
    pub(super) async fn connect(&self) -> Result<Rc<Bucket>> {
        let saved = Envelope::read(&self.state.borrow().envelope)?;
        let found = self.remote.get(KEY).await?;
        let envelope = match found.as_deref().map(envelope_in).transpose()?.flatten() {
            Some(envelope) => envelope,
            None => self.replace_key(saved.as_ref(), found.is_some()).await?,
        };
        let bucket = self.unlock(&envelope).await?;
        if let Some(old) = saved.as_ref().filter(|saved| !saved.holds(&bucket.key)) {
            self.remove_stray_writes(old).await?;
        }
        if saved.as_ref() != Some(&envelope) {
            *self.state.borrow_mut() = Default::default();
            self.state.borrow_mut().envelope = envelope.bytes().to_vec();
            self.work.borrow_mut().start_afresh();
        }
        self.bucket.replace(Some(bucket.clone()));
        self.key_seen_at.set(self.runtime.now());
        Ok(bucket)
    }

    /// False if the remote was emptied, or has another key by now.
    pub(super) async fn has_its_key(&self, bucket: &Bucket) -> Result<bool> {
        let found = self.remote.get(KEY).await?.unwrap_or_default();
        self.key_seen_at.set(self.runtime.now());
        Ok(envelope_in(&found)?.is_some_and(|envelope| envelope.holds(&bucket.key)))
    }

    async fn unlock(&self, envelope: &Envelope) -> Result<Rc<Bucket>> {
        let open = self.bucket.borrow().clone();
        if let Some(bucket) = open.filter(|bucket| envelope.holds(&bucket.key)) {
            return Ok(bucket);
        }
        match envelope.open(&self.crypto, &self.secret).await {
            Ok(key) => Ok(Bucket::new(self.remote.clone(), self.crypto.clone(), key)),
            Err(error) if error.kind() == Some(LOCKED) => Err(LOCKED.error(format!(
                "the synced chats cannot be opened, since {error}; give the one that the first device used"
            ))),
            Err(error) => Err(error),
        }
    }

    /// The bucket of an earlier key, and whether its feed still has its start.
    async fn look_back(&self, old: Option<&Envelope>) -> Result<Option<(Rc<Bucket>, bool)>> {
        let bucket = match old {
            Some(old) => self.unlock(old).await.ok(),
            None => None,
        };
        let Some(bucket) = bucket else {
            return Ok(None);
        };
        let is_there = self.remote.get(&bucket.entry_key(1)).await?.is_some();
        Ok(Some((bucket, is_there)))
    }

    /// Puts the saved key back if it alone was lost. Otherwise the remote is new.
    async fn replace_key(&self, saved: Option<&Envelope>, is_damaged: bool) -> Result<Envelope> {
        if let Some((saved, (_, true))) = saved.zip(self.look_back(saved).await?) {
            if self
                .remote
                .put(KEY, &key_object(saved), !is_damaged)
                .await?
            {
                return Ok(saved.clone());
            }
        } else if !is_damaged {
            let key = DataKey::generate(&self.crypto).await?;
            let envelope = key.wrap(&self.secret).await?;
            let object = key_object(&envelope);
            // Nothing is safe on a remote that overwrites.
            if self.remote.put(KEY, &object, true).await?
                && self.remote.put(KEY, &object, true).await?
            {
                self.remote.delete(KEY).await?;
                return Err(UNSUPPORTED.error("the remote overwrites an object in spite of ifAbsent; use one that supports conditional writes"));
            }
            self.bucket.replace(Some(Bucket::new(
                self.remote.clone(),
                self.crypto.clone(),
                key,
            )));
        }
        match self.remote.get(KEY).await? {
            Some(object) => envelope_in(&object)?.ok_or_else(|| {
                DAMAGED.error("the remote's key is damaged; start sync on a device that has synced before, which mends it, or empty the remote")
            }),
            None => Err(Kind::Plain.error("the remote does not give back what was put there")),
        }
    }

    /// What this device sent after the remote was emptied, and before it noticed.
    async fn remove_stray_writes(&self, old: &Envelope) -> Result<()> {
        if let Some((bucket, false)) = self.look_back(Some(old)).await? {
            for key in bucket.list_all(&format!("{}/", bucket.space), None).await? {
                self.remote.delete(&key).await?;
            }
        }
        Ok(())
    }
}
