//! Finds out how the values of the app's own tables have changed on this device.

use std::{collections::BTreeMap, rc::Rc};

use serde::{Deserialize, Serialize};

use super::{Syncer, bucket::to_json, index::ValueVersion, state::Known};
use crate::{
    base::{error::Result, hex, number_digest},
    files::{Table, unless_damaged},
    store::{Change, value_slot},
};

/// What this device last found a value to be. It holds neither the key nor the value, and is kept after a delete.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Noted {
    pub version: ValueVersion,
    /// The digest of the value, unless that version is a delete.
    pub digest: Option<u64>,
    /// The store's record of the key's last delete, as it was then.
    pub removal: Option<Rc<str>>,
    pub is_sent: bool,
    /// The noted version is being written over a value with this digest.
    pub replaces: Option<u64>,
}

/// A value as it is now.
pub struct Found {
    pub stored: Noted,
    /// What is noted differs from what is stored if the value has changed since.
    pub noted: Noted,
    pub content: Option<Vec<u8>>,
}

fn notes() -> Table {
    Table::of_sync("values")
}

impl Found {
    pub fn digest(&self) -> Option<u64> {
        self.content.as_deref().map(number_digest)
    }

    /// Whether the store has the version that is noted. It does not after its table was cleared.
    pub fn is_there(&self) -> bool {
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

    pub(super) async fn find_value(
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

    pub(super) async fn note(&self, value: &Known, noted: &Noted) -> Result<()> {
        self.write_own(notes(), &value.digest, to_json(noted)?)
            .await
    }
}
