//! The objects of one change: naming them, noting them, and uploading them.

use std::rc::Rc;

use super::{
    chat::{Outcome, Visit},
    index::{ChatUpdate, Object},
    items::{Item, Segment, size_of},
    ledger::Upload,
};
use crate::base::error::Result;

/// The most that goes into one object.
const MAX_SEGMENT: usize = 4 << 20;

/// A change, and the objects that it is to add, each with its name.
pub struct Parcel {
    pub change: ChatUpdate,
    /// The ids of attachments.
    files: Vec<(String, Rc<str>)>,
    pub segments: Vec<(String, Segment)>,
}

impl Parcel {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.segments.is_empty() && self.change.dropped.is_empty()
    }

    /// The names of its objects, in the order in which a listing gets them.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.files
            .iter()
            .map(|(name, _)| name)
            .chain(self.segments.iter().map(|(name, _)| name))
    }

    pub fn to_upload(&self) -> Upload {
        let marks = |(name, segment): &(String, Segment)| {
            (
                name.clone(),
                segment.items.iter().map(|item| item.mark).collect(),
            )
        };
        Upload {
            token: self.change.token.clone().unwrap_or_default(),
            segments: self.segments.iter().map(marks).collect(),
            deletes: self.change.deletes,
        }
    }
}

impl Visit<'_> {
    pub fn parcel(
        &self,
        change: ChatUpdate,
        name: &Rc<str>,
        session_id: &Rc<str>,
        items: Vec<Item>,
        files: Vec<Rc<str>>,
    ) -> Parcel {
        let number = self.syncer.state.borrow().index.position + 1;
        let new_name = || format!("{number}-{}", self.bucket.random_name());
        let (mut segments, mut size) = (Vec::<(String, Segment)>::new(), 0);
        for item in items {
            size += item.text.len();
            match segments.last_mut().filter(|_| size <= MAX_SEGMENT) {
                Some((_, segment)) => segment.items.push(item),
                None => {
                    size = item.text.len();
                    segments.push((
                        new_name(),
                        Segment {
                            name: name.clone(),
                            session_id: session_id.clone(),
                            items: vec![item],
                        },
                    ));
                }
            }
        }
        Parcel {
            change: ChatUpdate {
                token: Some(self.bucket.random_name()),
                ..change
            },
            files: files.into_iter().map(|id| (new_name(), id)).collect(),
            segments,
        }
    }

    pub async fn note_upload(&mut self, parcel: &Parcel) -> Result<()> {
        self.ledger.outgoing = Some(parcel.to_upload());
        self.save_ledger().await
    }

    pub async fn send(&mut self, parcel: Parcel) -> Result<Outcome> {
        self.note_upload(&parcel).await?;
        self.upload(parcel).await
    }

    /// The parcel must have been noted, in the ledger or beside it.
    pub async fn upload(
        &self,
        Parcel {
            mut change,
            files,
            segments,
        }: Parcel,
    ) -> Result<Outcome> {
        let bucket = self.bucket;
        let uploads = async {
            for (name, id) in files {
                // It is gone if the chat has changed since, and then another push follows.
                if let Some(content) = self.syncer.store.attachment(id.clone()).await? {
                    let (key, file) = (
                        bucket.object_key(self.id, &name),
                        self.tags.get(&id).cloned(),
                    );
                    change.added.push(Object {
                        name,
                        size: content.size(),
                        file,
                        ..Object::default()
                    });
                    bucket.put_bytes(&key, &content.contents()).await?;
                }
            }
            for (name, segment) in segments {
                let key = bucket.object_key(self.id, &name);
                change.added.push(Object {
                    name,
                    size: size_of(&segment.items),
                    ..Object::default()
                });
                bucket.put(&key, &segment).await?;
            }
            Ok(())
        };
        match uploads.await {
            Ok(()) => Ok(Outcome::Change(Box::new(change))),
            Err(error) => {
                self.syncer.discard(bucket, &[change], 0);
                Err(error)
            }
        }
    }
}
