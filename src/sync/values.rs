//! The values of the app's own tables. Each key has a listing of its own, and its later change or delete wins.

use std::{collections::BTreeMap, rc::Rc};

use data_encoding::BASE64;
use serde::{Deserialize, Serialize};

use super::{
    Syncer,
    bucket::{Bucket, to_json},
    chat::{Outcome, unreadable},
    index::{ChatUpdate, Listing, Object, ValueVersion},
    state::Known,
};
use crate::{
    base::{
        error::{Kind, Result},
        hex, number_digest,
    },
    files::{Table, unless_damaged},
    store::{self, Change, value_slot},
};

/// A value is held whole in memory, a few times over, while it is sent or fetched.
const MAX_VALUE_BYTES: usize = 32 << 20;

/// The content of a value's object.
#[derive(Serialize, Deserialize)]
struct SentValue {
    key: Rc<str>,
    base64: String,
}

/// What this device last found a value to be. It holds neither the key nor the value, and is kept after a delete.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Noted {
    version: ValueVersion,
    /// The digest of the value, unless that version is a delete.
    digest: Option<u64>,
    /// The store's record of the key's last delete, as it was then.
    removal: Option<Rc<str>>,
    is_sent: bool,
    /// That version is being written over a value with this digest.
    replaces: Option<u64>,
}

/// A value as it is now.
struct Found {
    stored: Noted,
    /// This differs from what is stored if the value has changed since.
    noted: Noted,
    content: Option<Vec<u8>>,
}

fn notes() -> Table {
    Table::of_sync("values")
}

impl Found {
    fn digest(&self) -> Option<u64> {
        self.content.as_deref().map(number_digest)
    }

    /// Whether the store has the version that is noted. It does not after its table was cleared.
    fn is_there(&self) -> bool {
        self.digest() == self.noted.digest
    }

    fn is_unsent(&self) -> bool {
        self.is_there() && !self.noted.is_sent && self.noted.version.time > 0
    }
}

impl Syncer {
    /// Takes word that a value has changed or, without a key, that any of the table may have.
    pub fn note_value(&self, table: &str, key: Option<Rc<str>>) {
        if let Some(table) = self.setup.tables.iter().find(|own| own.name() == table) {
            self.work
                .borrow_mut()
                .touched_values
                .push((table.clone(), key));
        }
    }

    /// The table that has this slot, if it is one that syncs here.
    pub(super) fn table_of(&self, slot: &str) -> Option<&Table> {
        self.setup
            .tables
            .iter()
            .find(|table| slot.starts_with(&value_slot(table, "")))
    }

    /// Looks at the values that have been touched, but for those that are being visited.
    pub(super) async fn scan_values(&self) -> Result<()> {
        let (touched, mut values) = (self.work.borrow().touched_values.clone(), BTreeMap::new());
        for (table, key) in &touched {
            let mut keys = Vec::from_iter(key.clone());
            if key.is_none() {
                let slots = [
                    self.store.keys(notes()).await?,
                    self.store.keys(Table::removals()).await?,
                ]
                .concat();
                for slot in slots
                    .into_iter()
                    .filter(|slot| self.table_of(slot) == Some(table))
                {
                    values.entry(slot).or_insert((table, None));
                }
                keys.extend(
                    self.store
                        .keys(table.clone())
                        .await?
                        .into_iter()
                        .map(Rc::from),
                );
            }
            values.extend(
                keys.into_iter()
                    .map(|key| (value_slot(table, &key), (table, Some(key)))),
            );
        }
        let mut later = Vec::new();
        for (digest, (table, name)) in values {
            let value = Known {
                digest,
                name,
                table: Some(table.clone()),
            };
            let found = self.find_value(&value).await?;
            self.note_change(&value, &found).await?;
            let work = &mut *self.work.borrow_mut();
            if work.active.iter().any(|id| {
                work.known
                    .get(id)
                    .is_some_and(|it| it.digest == value.digest)
            }) {
                later.push((table.clone(), value.name));
                continue;
            }
            work.unsent
                .extend(found.is_unsent().then(|| value.digest.clone()));
            work.found
                .push((value, found.is_unsent() || !found.is_there()));
        }
        self.work
            .borrow_mut()
            .touched_values
            .splice(..touched.len(), later);
        Ok(())
    }

    async fn find_value(
        &self,
        Known {
            digest: slot,
            name,
            table,
        }: &Known,
    ) -> Result<Found> {
        let (store, runtime) = (self.store.as_ref(), self.runtime.as_ref());
        let stored = self.read_own(notes(), slot).await?.unwrap_or_default();
        let stored: Noted = serde_json::from_slice(&stored).unwrap_or_default();
        let mut removal = store.read_text(runtime, Table::removals(), slot).await?;
        // The value and the record of its delete must be those of one moment.
        let read = loop {
            let read = match table.clone().zip(name.clone()) {
                Some((table, key)) => unless_damaged(runtime, store.read(table, key, None).await)?,
                None => None,
            };
            let before = std::mem::replace(
                &mut removal,
                store.read_text(runtime, Table::removals(), slot).await?,
            );
            if before == removal {
                break read;
            }
        };
        let (modified, content) = read
            .map(|(file, bytes)| (file.last_modified as u64, bytes.into_vec()))
            .unzip();
        let digest = content.as_deref().map(number_digest);
        let changed_at = match digest {
            Some(_) => modified.filter(|_| digest != stored.digest && digest != stored.replaces),
            None if removal == stored.removal => None,
            None => removal
                .as_ref()
                .and_then(|record| record.split(' ').next()?.parse().ok()),
        };
        let noted = match changed_at {
            Some(time) => {
                let version = ValueVersion {
                    time: time.max(stored.version.time + 1),
                    token: hex(&self.crypto.random(8)),
                };
                Noted {
                    version,
                    digest,
                    removal,
                    is_sent: false,
                    replaces: None,
                }
            }
            None => Noted {
                removal,
                replaces: stored.replaces.filter(|_| digest != stored.digest),
                ..stored.clone()
            },
        };
        Ok(Found {
            stored,
            noted,
            content,
        })
    }

    /// Notes a change as soon as it is found, since a copy of the profile may not keep the file's time. A visit that has
    /// noted anything meanwhile knows better.
    async fn note_change(&self, value: &Known, Found { stored, noted, .. }: &Found) -> Result<()> {
        if noted.version == stored.version {
            return Ok(());
        }
        let old = (*stored != Noted::default())
            .then(|| to_json(stored))
            .transpose()?;
        let (key, old, new) = (
            value.digest.as_str().into(),
            old.as_deref().map(number_digest),
            Some(to_json(noted)?.into()),
        );
        self.store
            .commit_one(Change::Value {
                table: notes(),
                key,
                old,
                new,
            })
            .await
            .map(drop)
    }

    async fn note(&self, value: &Known, noted: &Noted) -> Result<()> {
        self.write_own(notes(), &value.digest, to_json(noted)?)
            .await
    }
}

/// Brings one value into step with its listing.
pub async fn reconcile(
    syncer: &Syncer,
    bucket: &Rc<Bucket>,
    id: &str,
    listing: Listing,
) -> Result<Outcome> {
    let (slot, theirs) = listing.value.clone().unwrap_or_default();
    let known = syncer.work.borrow().known.get(id).cloned();
    let value = known.unwrap_or_else(|| Known {
        table: syncer.table_of(&slot).cloned(),
        digest: slot,
        name: None,
    });
    syncer
        .work
        .borrow_mut()
        .known
        .insert(id.to_owned(), value.clone());
    let mut found = syncer.find_value(&value).await?;
    let is_lost = listing.objects.iter().any(|object| object.is_lost);
    found.noted.is_sent = found.noted.version == theirs && !is_lost;
    if found.noted != found.stored {
        syncer.note(&value, &found.noted).await?;
    }
    let visit = ValueVisit {
        syncer,
        bucket,
        id,
        listing,
        value,
    };
    match () {
        () if found.is_there() && found.noted.is_sent => Ok(Outcome::Done),
        () if found.is_there() && found.noted.version >= theirs => visit.send(found).await,
        () if visit.listing.value.is_none() => Ok(Outcome::Done),
        () => visit.take(found, theirs).await,
    }
}

struct ValueVisit<'a> {
    syncer: &'a Syncer,
    bucket: &'a Rc<Bucket>,
    id: &'a str,
    listing: Listing,
    value: Known,
}

impl ValueVisit<'_> {
    async fn send(self, Found { noted, content, .. }: Found) -> Result<Outcome> {
        let Self {
            syncer,
            bucket,
            id,
            listing,
            value,
        } = self;
        let mut change = ChatUpdate::to(id, &listing);
        change
            .dropped
            .extend(listing.objects.iter().map(|object| object.name.clone()));
        syncer.confirm(bucket).await?;
        if let Some((key, content)) = value.name.zip(content) {
            if content.len() > MAX_VALUE_BYTES {
                return Err(Kind::LimitExceeded.error(format!("{key} is not synced, since a value that syncs has at most {MAX_VALUE_BYTES} bytes")));
            }
            // The name is the same at each try, so that an upload in pieces resumes.
            let (name, sent) = (
                listing.name_for(&noted.version.token),
                SentValue {
                    key,
                    base64: BASE64.encode(&content),
                },
            );
            let object = Object {
                name,
                size: sent.base64.len(),
                is_records: true,
                ..Object::default()
            };
            bucket.put(&bucket.object_key(id, &object), &sent).await?;
            change.added.push(object);
        }
        (change.time, change.value) = (noted.version.time, Some((value.digest, noted.version)));
        Ok(Outcome::Change(Box::new(change)))
    }

    async fn take(self, found: Found, version: ValueVersion) -> Result<Outcome> {
        let Self {
            syncer,
            bucket,
            id,
            listing,
            mut value,
        } = self;
        let mut new = None;
        if let Some(object) = listing.objects.first() {
            let sent: Option<SentValue> = bucket.get(&bucket.object_key(id, object)).await?.found();
            match sent
                .and_then(|sent| Some((sent.key, BASE64.decode(sent.base64.as_bytes()).ok()?)))
            {
                Some((key, content)) => (value.name, new) = (Some(key), Some(content)),
                None if object.is_lost => return Err(unreadable()),
                None => {
                    let lost = vec![object.name.clone()];
                    return Ok(Outcome::Change(Box::new(ChatUpdate {
                        lost,
                        ..ChatUpdate::to(id, &listing)
                    })));
                }
            }
        }
        syncer
            .work
            .borrow_mut()
            .known
            .insert(id.to_owned(), value.clone());
        let (old, digest) = (found.digest(), new.as_deref().map(number_digest));
        let noted = Noted {
            version,
            digest,
            is_sent: true,
            replaces: None,
            ..found.noted.clone()
        };
        if let Some((table, key)) = value
            .table
            .clone()
            .zip(value.name.clone())
            .filter(|_| old != digest)
        {
            // This is noted first, or a kill could make the old value or the new one pass for a change made here.
            syncer
                .note(
                    &value,
                    &Noted {
                        replaces: old,
                        ..noted.clone()
                    },
                )
                .await?;
            let change = Change::Value {
                table,
                key,
                old,
                new: new.map(Into::into),
            };
            if syncer.store.commit_one(change).await? == store::Outcome::Outdated {
                return syncer
                    .note(&value, &found.noted)
                    .await
                    .map(|()| Outcome::Again);
            }
        }
        syncer.note(&value, &noted).await.map(|()| Outcome::Done)
    }
}
