//! Which remote a store belongs to, opening that remote's key, and changing it.

use std::rc::Rc;

use serde::Deserialize;

use super::{
    DAMAGED, OTHER_REMOTE, STALE, Syncer, UNSUPPORTED,
    bucket::{Bucket, entry_key},
    keyring::{KEY, Keyring},
    stale,
};
use crate::{
    base::error::{Error, Result},
    files::{
        LOCKED, Table,
        seal::{DataKey, Envelope, Secret},
    },
};

/// Another device may change the key at the same moment, and then a change is made again.
const MOST_TRIES: usize = 4;

/// Version 0.2 kept the remote's envelope in its state.
#[derive(Deserialize)]
struct OldState {
    envelope: Vec<u8>,
}

impl Syncer {
    /// The key of the remote that the store belongs to, as it was last seen.
    pub(super) async fn own_keyring(&self) -> Result<Option<Keyring>> {
        if let Some(bytes) = self.read_own(Table::remote(), KEY).await? {
            return Keyring::read(&bytes);
        }
        let old = self
            .read_own(Table::old_remote(), "state")
            .await?
            .unwrap_or_default();
        let envelope =
            serde_json::from_slice(&old).map_or(Vec::new(), |old: OldState| old.envelope);
        Ok(Envelope::read(&envelope)?.map(Keyring::of_protocol_1))
    }

    /// Finds or makes the remote's key, and opens it. From then on the store belongs to that remote.
    pub(super) async fn connect(&self) -> Result<Rc<Bucket>> {
        self.mark_tables().await?;
        let (own, object) = (self.own_keyring().await?, self.setup.remote.get(KEY).await?);
        let found = Keyring::read(object.as_deref().unwrap_or_default())?;
        let space_in_use = self
            .bucket
            .borrow()
            .as_ref()
            .map(|bucket| bucket.space.clone());
        // Another tab may have moved the store since this one connected, and must not be undone.
        let may_move = own.as_ref().is_none_or(|own| {
            self.setup.moves && space_in_use.is_none_or(|space| space == own.space())
        });
        let (keyring, mut key) = match (&found, &own) {
            (Some(found), Some(own)) if found.space() == own.space() => {
                (self.newest_of(found, own)?, None)
            }
            // A new device has made a key where only the key was lost.
            (Some(found), Some(own)) if !may_move => match self.has_feed(own).await? {
                true => (found.clone(), None),
                false => return Err(self.other_remote()),
            },
            (Some(found), _) => (found.clone(), None),
            (None, Some(own)) if self.has_feed(own).await? => (self.newest_of(own, own)?, None),
            _ if object.is_some() => {
                return Err(DAMAGED.error("the remote's key is damaged; start sync on a device that has synced before, which mends it, or empty the remote"));
            }
            _ if may_move => self
                .make_key()
                .await
                .map(|(keyring, key)| (keyring, Some(key)))?,
            _ => return Err(self.other_remote()),
        };
        if key.is_none()
            && found.as_ref() != Some(&keyring)
            && !self
                .setup
                .remote
                .put(KEY, &keyring.to_bytes(), object.is_none())
                .await?
        {
            return Err(stale());
        }
        let open = self
            .bucket
            .borrow()
            .as_ref()
            .map(|bucket| bucket.keys.newest.clone());
        key = key.or(open.filter(|open| keyring.holds(open)));
        let key = match key {
            Some(key) => key,
            None => self.unlock(&keyring).await?,
        };
        let keys = keyring.keys(&self.crypto, key).await?;
        let bucket = Bucket::new(
            self.setup.remote.clone(),
            self.crypto.clone(),
            keyring,
            keys,
        );
        self.belong_to(&bucket, own).await?;
        Ok(bucket)
    }

    /// This remote has none of what the state says was sent, so all of that counts as unsent from here on.
    fn other_remote(&self) -> Error {
        self.start_afresh();
        OTHER_REMOTE.error("this store has synced with another remote, or its remote has been emptied, so nothing was sent; start sync with move: true to send its chats here")
    }

    /// Has the store record the deletes from what syncs.
    async fn mark_tables(&self) -> Result<()> {
        for table in self.setup.tables.iter().chain([&Table::chats()]) {
            if !self.has_own(Table::synced_tables(), table.name()).await? {
                self.write_own(Table::synced_tables(), table.name(), b"\n".to_vec())
                    .await?;
            }
        }
        Ok(())
    }

    /// The object may be behind, after a change of key that was cut short or a restore of the remote.
    fn newest_of(&self, found: &Keyring, own: &Keyring) -> Result<Keyring> {
        let in_feed =
            Keyring::read(&self.state.borrow().index.key)?.filter(|it| it.space() == found.space());
        let all = in_feed.iter().chain([own, found]);
        Ok(all
            .max_by_key(|keyring| keyring.revision)
            .unwrap_or(found)
            .clone())
    }

    async fn has_feed(&self, keyring: &Keyring) -> Result<bool> {
        Ok(self
            .setup
            .remote
            .get(&entry_key(&keyring.space(), 1))
            .await?
            .is_some())
    }

    async fn make_key(&self) -> Result<(Keyring, Rc<DataKey>)> {
        let secret = self
            .secrets
            .borrow()
            .first()
            .cloned()
            .filter(|secret| !secret.is_recovery());
        let secret = secret.ok_or_else(|| {
            LOCKED.error("the remote is empty, so there is nothing for a recovery key to open")
        })?;
        let (remote, key) = (&self.setup.remote, DataKey::generate(&self.crypto).await?);
        let keyring = Keyring::first(&key, &secret).await?;
        let object = keyring.to_bytes();
        if !remote.put(KEY, &object, true).await? {
            return Err(stale());
        }
        // Nothing is safe on a remote that overwrites.
        if remote.put(KEY, &object, true).await? {
            remote.delete(KEY).await?;
            return Err(UNSUPPORTED.error("the remote overwrites an object in spite of ifAbsent; use one that supports conditional writes"));
        }
        Ok((keyring, Rc::new(key)))
    }

    async fn unlock(&self, keyring: &Keyring) -> Result<Rc<DataKey>> {
        let (secrets, mut cause) = (self.secrets.borrow().clone(), String::new());
        for secret in secrets.into_iter().rev() {
            match keyring.unlock(&self.crypto, &secret).await {
                Err(error) if error.kind() == Some(LOCKED) => cause = error.to_string(),
                opened => return opened.inspect(|_| drop(self.secrets.replace(vec![secret]))),
            }
        }
        Err(LOCKED.error(format!("the synced chats cannot be opened, since {cause}; give the one that the other devices use now")))
    }

    async fn belong_to(&self, bucket: &Rc<Bucket>, before: Option<Keyring>) -> Result<()> {
        if let Some(old) = before.as_ref().filter(|old| old.space() != bucket.space)
            && !self.has_feed(old).await?
        {
            // A write that was under way when the remote was emptied may have left these.
            for key in bucket.list_all(&format!("{}/", old.space()), None).await? {
                bucket.remote.delete(&key).await?;
            }
        }
        if before.as_ref() != Some(&bucket.keyring) {
            self.write_own(Table::remote(), KEY, bucket.keyring.to_bytes())
                .await?;
            self.store.clear(Table::old_remote(), true).await?;
        }
        if before.is_none() || self.state.borrow().space != bucket.space {
            self.start_afresh();
            self.state.borrow_mut().space.clone_from(&bucket.space);
        }
        self.bucket.replace(Some(bucket.clone()));
        Ok(())
    }

    /// Fails unless the remote still has this key.
    pub(super) async fn check_key(&self, bucket: &Bucket) -> Result<()> {
        let found = Keyring::read(&bucket.remote.get(KEY).await?.unwrap_or_default())?;
        (found.as_ref() == Some(&bucket.keyring))
            .then_some(())
            .ok_or_else(stale)
    }

    /// Has the feed say what the key is, since that is how other devices learn of a change before they write.
    /// A remote of protocol 1 gets its first revision here, which locks out the devices that still speak that.
    pub(super) async fn announce_key(&self, bucket: &Rc<Bucket>) -> Result<()> {
        let in_feed =
            Keyring::read(&self.state.borrow().index.key)?.and_then(|keyring| keyring.revision);
        let secret = self
            .secrets
            .borrow()
            .first()
            .cloned()
            .filter(Secret::has_other_spaces);
        let keyring = match (bucket.keyring.revision, secret) {
            (Some(revision), _) if revision <= in_feed.unwrap_or_default() => return Ok(()),
            (Some(_), _) => bucket.keyring.clone(),
            (None, Some(secret)) => {
                bucket
                    .keyring
                    .with_secret(&bucket.keys.newest, &secret)
                    .await?
            }
            (None, None) => bucket.keyring.revised(),
        };
        self.commit(bucket, Vec::new(), keyring.to_bytes())
            .await
            .and(Err(stale()))
    }

    /// Makes a new data key under `secret`. If there was a recovery key, it gives the text of a new one.
    pub async fn change_key(self: &Rc<Self>, secret: Secret) -> Result<Option<Rc<str>>> {
        let (recovery, mut has_recovery) = (Secret::new_recovery_key(self.crypto.as_ref()), false);
        self.revise_key(&mut async |bucket| {
            has_recovery = bucket.keyring.has_recovery_key();
            let mut secrets = vec![secret.clone()];
            secrets.extend(has_recovery.then(|| Secret::Recovery(recovery.clone())));
            self.secrets.borrow_mut().push(secret.clone());
            bucket
                .keyring
                .with_new_key(&self.crypto, &bucket.keys, &secrets)
                .await
        })
        .await?;
        Ok(has_recovery.then_some(recovery))
    }

    /// Gives the text of a new recovery key, which takes the place of any earlier one.
    pub async fn create_recovery_key(self: &Rc<Self>) -> Result<Rc<str>> {
        let text = Secret::new_recovery_key(self.crypto.as_ref());
        let secret = Secret::Recovery(text.clone());
        self.revise_key(&mut async |bucket| {
            bucket
                .keyring
                .with_secret(&bucket.keys.newest, &secret)
                .await
        })
        .await
        .map(|()| text)
    }

    /// The entry in the feed is what makes the change, so of two that are made at once only one counts. Any device
    /// that reads it then writes the object.
    async fn revise_key(
        self: &Rc<Self>,
        revise: &mut impl AsyncFnMut(&Bucket) -> Result<Keyring>,
    ) -> Result<()> {
        let _alone = self.begin().await?;
        for _ in 0..MOST_TRIES {
            let bucket = self.verify().await?;
            let revised = revise(&bucket).await?.to_bytes();
            self.verified_at.set(None);
            let committed = self.commit(&bucket, Vec::new(), revised.clone()).await;
            if self.state.borrow().index.key == revised {
                // The change has been made, so the caller must get its recovery key. The next exchange does what fails here.
                drop(self.write_own(Table::remote(), KEY, revised).await);
                for _ in 0..MOST_TRIES {
                    if self.verify().await.is_ok() {
                        break;
                    }
                }
                return Ok(());
            }
            match committed {
                Err(error) if error.kind() != Some(STALE) => return Err(error),
                _ => {}
            }
        }
        Err(stale())
    }

    /// Has the store belong to no remote. It keeps its chats, and goes on recording deletes in case it comes back.
    pub async fn leave(&self) -> Result<()> {
        let _alone = self.store.locks().lock(super::exchange::LOCK).await?;
        for table in [Table::old_remote(), Table::remote()] {
            self.store.clear(table, true).await?;
        }
        Ok(())
    }
}
