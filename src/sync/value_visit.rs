//! Sends or fetches one value of the app's own tables. Each key has a listing of its own, and its later change or delete wins.

use std::rc::Rc;

use data_encoding::BASE64;
use serde::{Deserialize, Serialize};

use super::{
    Syncer,
    bucket::Bucket,
    chat::{Outcome, unreadable},
    index::{ChatUpdate, Listing, Object, ValueVersion},
    state::Known,
    values::{Found, Noted},
};
use crate::{
    base::{
        error::{Kind, Result},
        number_digest,
    },
    store::{self, Change},
};

/// A value is held whole in memory, a few times over, while it is sent or fetched.
const MAX_VALUE_BYTES: usize = 32 << 20;

/// The content of a value's object.
#[derive(Serialize, Deserialize)]
struct SentValue {
    key: Rc<str>,
    base64: String,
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
            // The new version is noted first, or a kill could make the old value or the new one pass for a change made here.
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
