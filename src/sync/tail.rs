//! Pushing what a long chat has added, without reading the rest of it or its ledger.
//!
//! Beside the ledger is a file of lines that only grows. Each push adds one with its upload, and one with a
//! [`Tip`]. As long as the chat and its listing are as the last tip expects, that is all a push needs.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{
    bucket::to_json,
    chat::{Outcome, Step, Visit},
    index::{ChatUpdate, Object},
    items::{Item, about_items, items_of, size_of},
    local::{Local, order_of_note},
    push::merged_count,
    turns::Turns,
    upload::Parcel,
};
use crate::{
    base::error::Result,
    chat::{ChatKind, RowSet, key_of, read_stretch},
    files::{Table, unless_damaged},
    store::{Query, Relation, StoredChat, Version, with_chat},
};

/// A chat of fewer bytes is compared whole, which costs no more than keeping a tip.
const SHORTEST: u64 = 32 << 10;

/// A tip keeps no more stretches than this, and so is well within this many bytes.
const MOST_STRETCHES: usize = 32;
const TIP_BYTES: u64 = 5 << 10;

/// Segments from other devices or from a whole comparison cannot be merged here. Once this many of them are
/// due, the chat is compared whole.
const MOST_UNMERGED: usize = 8;

/// The remote has all of one version of the chat, provided that its listing is as this says.
#[derive(Serialize, Deserialize)]
pub struct Tip {
    space: String,
    /// The version of the listing whose scrubs have been dealt with.
    listing: u64,
    /// A digest of the names of the listing's objects.
    objects: u64,
    chat: Version,
    /// The place of a session's last turn.
    order: u64,
    /// A digest of the title and the metadata, and the place and id of the note.
    about: u64,
    note: Option<(u64, u64)>,
    /// The size of the file of the chat's deletions.
    deletions: u64,
    /// The listing's last segments, as far as each holds just the rows from one byte of the chat to the next's.
    stretches: Vec<Stretch>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stretch {
    segment: String,
    start: u64,
    /// The place of the session's turn before it.
    after: u64,
}

/// The rows or turns from some byte of a chat to its end.
#[derive(Default)]
struct Rest {
    items: Vec<Item>,
    rows: RowSet,
    turns: Turns,
}

fn names_digest<'a>(objects: impl Iterator<Item = &'a Object>) -> u64 {
    key_of(&Vec::from_iter(objects.map(|object| object.name.as_str())).join("\n"))
}

fn line_of(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok([to_json(value)?, vec![b'\n']].concat())
}

impl Rest {
    /// `None` if they can be understood only with the rest of the chat.
    async fn read(chat: &StoredChat<'_>, start: u64, after: u64) -> Result<Option<Self>> {
        let (mut rest, range) = (Self::default(), start..chat.version.length());
        if chat.outline.kind == Some(ChatKind::Service) {
            read_stretch(chat.bytes(), range, &mut |line| rest.rows.add_line(line)).await?;
        } else {
            rest.turns = Turns::read(&chat.bytes().read(range).await?, after, [].iter())?;
        }
        rest.items = [items_of(&rest.rows), rest.turns.items.clone()].concat();
        let is_plain =
            rest.rows.stands_alone() && !rest.rows.may_need_claims() && !rest.turns.needs_earlier;
        Ok(is_plain.then_some(rest))
    }
}

impl Visit<'_> {
    /// The digest of the listing's objects once `parcel` has got through.
    fn objects_after(&self, parcel: &Parcel) -> u64 {
        let kept = self
            .listing
            .objects
            .iter()
            .filter(|object| !parcel.drops(object));
        names_digest(kept.chain(parcel.added()))
    }

    /// The tip of a chat that was compared whole. `None` if the chat needs none.
    pub fn first_tip(&self, local: &Local, parcel: &Parcel) -> Option<Tip> {
        let chat = local.stored.version;
        (chat.length() >= SHORTEST && !chat.end.mid_line).then(|| Tip {
            space: self.bucket.space.clone(),
            listing: self.listing.version,
            objects: self.objects_after(parcel),
            chat,
            order: local.turns.end().unwrap_or_default(),
            about: key_of(&local.stored.about),
            note: local.note().map(|note| note.mark.rank()),
            deletions: self.deletions.stored.len() as u64,
            stretches: Vec::new(),
        })
    }

    /// The ledger must have been saved.
    pub async fn start_pushes(&self, tip: Tip) -> Result<()> {
        self.syncer
            .write_own(Table::pushes(), &self.digest, line_of(&tip)?)
            .await
    }

    /// The last tip, if the listing is as it expects, and the size of its file.
    async fn read_tip(&self) -> Result<Option<(Tip, u64)>> {
        let syncer = self.syncer;
        let Some(size) = syncer.own_size(Table::pushes(), &self.digest).await? else {
            return Ok(None);
        };
        let range = Some(size.saturating_sub(TIP_BYTES)..size);
        let end = syncer
            .store
            .read(Table::pushes(), self.digest.as_str().into(), range)
            .await;
        let end = unless_damaged(syncer.runtime.as_ref(), end)?
            .map(|(_, bytes)| bytes.into_vec())
            .unwrap_or_default();
        let line = end
            .strip_suffix(b"\n")
            .and_then(|lines| lines.rsplit(|byte| *byte == b'\n').next());
        let listing = &self.listing;
        let tip = serde_json::from_slice::<Tip>(line.unwrap_or_default())
            .ok()
            .filter(|tip| {
                tip.space == self.bucket.space
                    && listing.scrubbed <= tip.listing
                    && listing.objects.iter().all(|object| !object.is_lost)
                    && names_digest(listing.objects.iter()) == tip.objects
            });
        Ok(tip.map(|tip| (tip, size)))
    }

    /// Ends the visit, unless the chat must be compared whole.
    pub async fn push_tail(&mut self, name: &Rc<str>) -> Step<()> {
        let syncer = self.syncer;
        let Some((mut tip, size)) = self.read_tip().await? else {
            return Ok(Ok(()));
        };
        let Some(turn) = syncer.lock_turn(name).await? else {
            return Ok(Err(Outcome::Busy));
        };
        let query = Query {
            since: tip.chat,
            to_write: true,
            ..Query::whole(name).with_outline()
        };
        let packed = with_chat(syncer.store.as_ref(), query, async |chat| {
            self.pack_tail(&chat, &mut tip).await
        })
        .await?;
        drop(turn);
        let Some(parcel) = packed.flatten() else {
            return Ok(Ok(()));
        };
        let deletions = syncer.own_size(Table::deletes(), &self.digest).await?;
        if deletions.unwrap_or_default() != tip.deletions || self.askers().await?.is_some() {
            return Ok(Ok(()));
        }
        if parcel.is_empty() {
            return Ok(Err(Outcome::Done));
        }
        let (key, lines) = (
            self.digest.as_str().into(),
            [line_of(&parcel.to_upload())?, line_of(&tip)?].concat(),
        );
        match syncer
            .store
            .append(Table::pushes(), key, size, lines.into())
            .await?
        {
            true => self.upload(parcel).await.map(Err),
            false => Ok(Ok(())),
        }
    }

    /// Packs what the chat has added since `tip`, and moves that on. `None` if the chat must be compared whole.
    async fn pack_tail(&self, chat: &StoredChat<'_>, tip: &mut Tip) -> Result<Option<Parcel>> {
        if chat.relation != Relation::Continues || chat.version.end.mid_line {
            return Ok(None);
        }
        let Some(mut rest) = Rest::read(chat, tip.chat.length(), tip.order).await? else {
            return Ok(None);
        };
        let stored = self.syncer.describe(chat).await?;
        // Where a note comes or goes, only the ledger knows what place it must have.
        if stored.note.is_some() != tip.note.is_some() {
            return Ok(None);
        }
        let note = stored.note.clone().zip(tip.note).map(|(text, last)| {
            let order = order_of_note(self.syncer.runtime.as_ref(), &text, last);
            Item::of_note(text, order)
        });
        let (about, rank) = (
            key_of(&stored.about),
            note.as_ref().map(|note| note.mark.rank()),
        );

        let (size, log) = (
            size_of(&rest.items),
            Vec::from_iter(self.listing.segments().filter(|it| !it.is_records)),
        );
        let is_stretch = |object: &Object| {
            tip.stretches
                .iter()
                .any(|stretch| stretch.segment == object.name)
        };
        let count = merged_count(&log, size, &is_stretch);
        if merged_count(&log, size, &|_| true) >= count + MOST_UNMERGED {
            return Ok(None);
        }
        let (kept, merged) =
            tip.stretches
                .split_at(
                    tip.stretches
                        .len()
                        .saturating_sub(if size > 0 { count } else { 0 }),
                );
        let (mut start, mut after) = (tip.chat.length(), tip.order);
        if let Some(first) = merged.first() {
            (start, after) = (first.start, first.after);
            let Some(longer) = Rest::read(chat, start, after).await? else {
                return Ok(None);
            };
            rest = longer;
        }

        let mut change = ChatUpdate {
            time: rest.rows.time().unwrap_or(rest.turns.time),
            dropped: merged
                .iter()
                .map(|stretch| stretch.segment.clone())
                .collect(),
            ..self.new_change()
        };
        if (about, rank) != (tip.about, tip.note) {
            let old = self.listing.segments().filter(|object| object.is_records);
            change.dropped.extend(old.map(|object| object.name.clone()));
            rest.items
                .extend(about_items(&stored.about).into_iter().chain(note));
        }
        self.announce_files(rest.rows.attachments(), &mut change)
            .await?;
        let header = chat.outline.header.as_ref();
        let session_id = header
            .map(|header| header.session_id.clone())
            .unwrap_or_default();
        let parcel = self.parcel(change, &session_id, rest.items, Vec::new());
        let new = parcel
            .segments
            .iter()
            .filter(|(object, _)| !object.is_records);
        let stretches = match Vec::from_iter(new).as_slice() {
            [] => kept.to_vec(),
            [(object, _)] => [
                kept,
                &[Stretch {
                    segment: object.name.clone(),
                    start,
                    after,
                }],
            ]
            .concat(),
            // Segments that are this large are never merged, and so neither are those before them.
            _ => Vec::new(),
        };
        *tip = Tip {
            space: self.bucket.space.clone(),
            listing: self.listing.version,
            objects: self.objects_after(&parcel),
            chat: chat.version,
            order: rest.turns.end().unwrap_or(tip.order),
            about,
            note: rank,
            deletions: tip.deletions,
            stretches: stretches
                .rchunks(MOST_STRETCHES)
                .next()
                .unwrap_or_default()
                .to_vec(),
        };
        self.note_visit(&stored);
        Ok(Some(parcel))
    }
}
