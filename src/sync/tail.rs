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
    items::{Item, items_of, size_of},
    ledger::Push,
    local::Local,
    push::merged_count,
    turns::Turns,
    upload::Parcel,
};
use crate::{
    base::{error::Result, number_digest},
    chat::{ChatKind, RowSet, read_stretch},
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
    /// The version of the listing whose deletes and scrubs have been dealt with.
    listing: u64,
    /// A digest of the names of the listing's objects.
    objects: u64,
    /// The token of the last upload.
    token: Option<String>,
    chat: Version,
    /// The place of a session's last turn.
    order: u64,
    /// A digest of the title, the metadata and the note.
    records: u64,
    /// The listing's last segments, as far as each holds just the rows from one byte of the chat to the next's.
    stretches: Vec<Stretch>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stretch {
    segment: String,
    start: u64,
    /// The place of the session's turn before it.
    after: u64,
    has_records: bool,
}

/// The rows or turns from some byte of a chat to its end.
#[derive(Default)]
struct Rest {
    items: Vec<Item>,
    rows: RowSet,
    turns: Turns,
}

fn digest_of<'a>(texts: impl Iterator<Item = &'a str>) -> u64 {
    number_digest(texts.collect::<Vec<_>>().join("\n").as_bytes())
}

fn records_digest(records: &[Item]) -> u64 {
    digest_of(records.iter().map(|item| &*item.text))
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
            .map(|object| &object.name)
            .filter(|name| !parcel.change.dropped.contains(name));
        digest_of(kept.chain(parcel.names()).map(String::as_str))
    }

    /// The tip of a chat that was compared whole. `None` if the chat needs none.
    pub fn first_tip(&self, local: &Local, parcel: &Parcel) -> Option<Tip> {
        let chat = local.stored.version;
        (chat.length() >= SHORTEST && !chat.end.mid_line && self.ledger.joining.is_empty()).then(
            || Tip {
                space: self.bucket.space.clone(),
                listing: self.listing.version,
                objects: self.objects_after(parcel),
                token: if parcel.is_empty() {
                    self.ledger.token()
                } else {
                    parcel.change.token.clone()
                },
                chat,
                order: local.turns.end().unwrap_or_default(),
                records: records_digest(&local.stored.records()),
                stretches: Vec::new(),
            },
        )
    }

    /// The ledger must have been saved.
    pub async fn start_pushes(&self, tip: Tip) -> Result<()> {
        self.syncer
            .store
            .write(
                Table::pushes(),
                self.digest.as_str().into(),
                line_of(&tip)?.into(),
            )
            .await
    }

    /// The last tip, if the listing is as it expects, and the size of its file.
    async fn read_tip(&self, digest: &str) -> Result<Option<(Tip, u64)>> {
        let read = async |range| {
            unless_damaged(
                self.syncer.runtime.as_ref(),
                self.syncer
                    .store
                    .read(Table::pushes(), digest.into(), Some(range))
                    .await,
            )
        };
        let Some((file, _)) = read(0..0).await? else {
            return Ok(None);
        };
        let end = read(file.size.saturating_sub(TIP_BYTES)..file.size)
            .await?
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
                    && listing.deleted.max(listing.scrubbed) <= tip.listing
                    && listing.objects.iter().all(|object| !object.is_lost)
                    && digest_of(listing.objects.iter().map(|object| object.name.as_str()))
                        == tip.objects
            });
        Ok(tip.map(|tip| (tip, file.size)))
    }

    /// Ends the visit, unless the chat must be compared whole.
    pub async fn push_tail(&mut self, name: &Rc<str>, digest: &str) -> Step<()> {
        let syncer = self.syncer;
        let Some((mut tip, size)) = self.read_tip(digest).await? else {
            return Ok(Ok(()));
        };
        let Some(turn) = syncer.lock_turn(name).await? else {
            return Ok(Err(Outcome::Busy));
        };
        let (after, query) = (
            tip.token.clone(),
            Query {
                since: tip.chat,
                to_write: true,
                ..Query::whole(name).with_outline()
            },
        );
        let packed = with_chat(syncer.store.as_ref(), query, async |chat| {
            self.pack_tail(&chat, &mut tip).await
        })
        .await?;
        drop(turn);
        let Some(parcel) = packed.flatten() else {
            return Ok(Ok(()));
        };
        if syncer.is_deleted(digest).await? || !syncer.has_own(Table::ledgers(), digest).await? {
            return Ok(Ok(()));
        }
        if parcel.is_empty() {
            return Ok(Err(Outcome::Done));
        }
        let lines = [
            line_of(&Push {
                after,
                upload: parcel.to_upload(),
            })?,
            line_of(&tip)?,
        ]
        .concat();
        match syncer
            .store
            .append(Table::pushes(), digest.into(), size, lines.into())
            .await?
        {
            true => self.upload(parcel).await.map(Err),
            false => Ok(Ok(())),
        }
    }

    /// Packs what the chat has added since `tip`, and moves that on. `None` if the chat must be compared whole.
    async fn pack_tail(&mut self, chat: &StoredChat<'_>, tip: &mut Tip) -> Result<Option<Parcel>> {
        if chat.relation != Relation::Continues || chat.version.end.mid_line {
            return Ok(None);
        }
        let Some(mut rest) = Rest::read(chat, tip.chat.length(), tip.order).await? else {
            return Ok(None);
        };
        let stored = self.syncer.describe(chat).await?;
        let records = stored.records();
        let has_records = records_digest(&records) != tip.records;
        let mut new = Stretch {
            segment: String::new(),
            start: tip.chat.length(),
            after: tip.order,
            has_records,
        };

        let (size, segments) = (
            size_of(&rest.items) + size_of(records.iter().filter(|_| has_records)),
            Vec::from_iter(self.listing.segments()),
        );
        let is_stretch = |object: &Object| {
            tip.stretches
                .iter()
                .any(|stretch| stretch.segment == object.name)
        };
        let count = merged_count(&segments, size, &is_stretch);
        if merged_count(&segments, size, &|_| true) >= count + MOST_UNMERGED {
            return Ok(None);
        }
        let (kept, merged) =
            tip.stretches
                .split_at(
                    tip.stretches
                        .len()
                        .saturating_sub(if size > 0 { count } else { 0 }),
                );
        if let Some(first) = merged.first() {
            new = Stretch {
                has_records: has_records || merged.iter().any(|stretch| stretch.has_records),
                ..first.clone()
            };
            let Some(longer) = Rest::read(chat, new.start, new.after).await? else {
                return Ok(None);
            };
            rest = longer;
        }

        let mut change = ChatUpdate {
            time: rest
                .rows
                .time()
                .unwrap_or(rest.turns.time.max(self.listing.time)),
            dropped: merged
                .iter()
                .map(|stretch| stretch.segment.clone())
                .collect(),
            ..self.new_change()
        };
        let files = self
            .files_to_send(rest.rows.attachments(), &mut change)
            .await?;
        let session_id = chat
            .outline
            .header
            .as_ref()
            .map(|header| header.session_id.clone())
            .unwrap_or_default();
        rest.items
            .extend(records.iter().filter(|_| new.has_records).cloned());
        let parcel = self.parcel(change, &chat.name, &session_id, rest.items, files);
        let stretches = match parcel.segments.as_slice() {
            [(segment, _)] => [
                kept,
                &[Stretch {
                    segment: segment.clone(),
                    ..new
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
            token: parcel.change.token.clone(),
            chat: chat.version,
            order: rest.turns.end().unwrap_or(tip.order),
            records: records_digest(&records),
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
