//! The objects of one change: naming them, and uploading those that an earlier try has not.

use std::{collections::HashSet, rc::Rc};

use super::{
    bucket::PIECE,
    chat::{Outcome, Visit},
    deletion::SentDeletion,
    index::{ChatUpdate, Object},
    items::{Item, ItemMark, Segment, size_of},
    ledger::Upload,
};
use crate::{
    base::{error::Result, task::side_by_side},
    chat::key_of,
};

/// How many of one chat's segments are uploaded at once.
const AT_ONCE: usize = 3;

/// A change, and the objects that are to be uploaded for it.
pub struct Parcel {
    /// The change does not have those objects yet.
    change: ChatUpdate,
    pub segments: Vec<(Object, Segment)>,
    deletions: Vec<(Object, String)>,
    /// The keys that the remote has from an earlier try.
    uploaded: HashSet<String>,
}

fn marks_of(segment: &Segment) -> Vec<ItemMark> {
    segment.items.iter().map(|item| item.mark).collect()
}

impl Parcel {
    pub fn is_empty(&self) -> bool {
        self.added().next().is_none() && self.change.dropped.is_empty()
    }

    /// Gives the parcel's objects, in the order in which a listing gets them.
    pub fn added(&self) -> impl Iterator<Item = &Object> {
        let (segments, deletions) = (
            self.segments.iter().map(|it| &it.0),
            self.deletions.iter().map(|it| &it.0),
        );
        self.change.added.iter().chain(segments).chain(deletions)
    }

    pub fn drops(&self, object: &Object) -> bool {
        self.change.dropped.contains(&object.name)
    }

    pub fn to_upload(&self) -> Upload {
        let segments = self
            .segments
            .iter()
            .map(|(object, segment)| (object.name.clone(), marks_of(segment)));
        Upload {
            segments: segments.collect(),
            ..Upload::default()
        }
    }
}

impl Visit<'_> {
    pub fn new_object(&self) -> Object {
        Object {
            name: self.listing.name_for(&self.bucket.random_name()),
            ..Object::default()
        }
    }

    /// The records must come last among `items`, and get segments of their own.
    pub fn parcel(
        &self,
        change: ChatUpdate,
        session_id: &Rc<str>,
        items: Vec<Item>,
        deletions: Vec<String>,
    ) -> Parcel {
        let mut segments = Vec::<(Object, Segment)>::new();
        for item in items {
            let (size, is_records) = (size_of([&item]), !item.mark.is_of_log());
            let fits = |(object, _): &&mut (Object, _)| {
                object.size + size <= PIECE && object.is_records == is_records
            };
            match segments.last_mut().filter(fits) {
                Some((object, segment)) => {
                    object.size += size;
                    segment.items.push(item);
                }
                None => {
                    let (name, session_id) =
                        (self.name.clone().unwrap_or_default(), session_id.clone());
                    let object = Object {
                        size,
                        is_records,
                        ..self.new_object()
                    };
                    segments.push((
                        object,
                        Segment {
                            name,
                            session_id,
                            items: vec![item],
                        },
                    ));
                }
            }
        }
        let of_line = |line: String| {
            (
                Object {
                    size: line.len(),
                    deletion: Some(key_of(&line)),
                    ..self.new_object()
                },
                line,
            )
        };
        Parcel {
            change,
            segments,
            deletions: deletions.into_iter().map(of_line).collect(),
            uploaded: HashSet::new(),
        }
    }

    /// Gives the parcel's segments the names that they had in the last upload, if that never reached the feed. The rest
    /// of that upload becomes garbage. Tells whether there was such an upload.
    pub async fn resume(&mut self, parcel: &mut Parcel) -> Result<bool> {
        let mut earlier = self.ledger.outgoing.take().unwrap_or_default().segments;
        let (had_any, mut resumed) = (!earlier.is_empty(), 0);
        for (object, segment) in parcel.segments.iter_mut().filter(|_| had_any) {
            let marks = marks_of(segment);
            let same = earlier
                .iter()
                .find(|(name, old)| **old == marks && self.listing.may_get(name));
            if let Some(name) = same.map(|(name, _)| name.clone()) {
                earlier.remove(&name);
                (object.name, resumed) = (name, resumed + object.size);
            }
        }
        // An unused segment's size is not known, so it may have pieces.
        let unused = |(name, marks): (String, Vec<ItemMark>)| Object {
            name,
            is_in_pieces: true,
            is_records: marks.iter().any(|mark| !mark.is_of_log()),
            ..Object::default()
        };
        self.syncer.discard(
            self.bucket,
            self.id,
            &Vec::from_iter(earlier.into_iter().map(unused)),
            true,
        );
        // Less than this is sent again sooner than it is looked for.
        if resumed > PIECE / 8 {
            let prefix = self.bucket.chat_folder(self.id) + &self.listing.name_for("");
            parcel
                .uploaded
                .extend(self.bucket.list_all(&prefix, None).await?);
        }
        Ok(had_any)
    }

    /// The parcel must have been noted, in the ledger or beside it.
    pub async fn upload(&self, parcel: Parcel) -> Result<Outcome> {
        let (syncer, bucket) = (self.syncer, self.bucket);
        // A listing that has moved on takes no such change, so the rest need not be sent.
        let is_outdated = async || {
            syncer.confirm(bucket).await?;
            Result::<_>::Ok(syncer.state.borrow().index.version_of(self.id) != self.listing.version)
        };
        let put_segment = async |(object, segment): &(Object, Segment)| {
            let key = bucket.object_key(self.id, object);
            if !parcel.uploaded.contains(&key) && !is_outdated().await? {
                bucket.put(&key, segment).await?;
            }
            Ok(())
        };
        side_by_side(AT_ONCE, &parcel.segments, put_segment).await?;
        if is_outdated().await? {
            return Ok(Outcome::Again);
        }
        for (object, line) in &parcel.deletions {
            let deletion = SentDeletion {
                digest: self.digest.clone(),
                line: line.clone(),
            };
            bucket
                .put(&bucket.object_key(self.id, object), &deletion)
                .await?;
        }
        let added = parcel.added().cloned().collect();
        Ok(Outcome::Change(Box::new(ChatUpdate {
            added,
            ..parcel.change
        })))
    }
}
