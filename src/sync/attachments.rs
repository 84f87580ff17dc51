//! Attachments travel apart from the text, in pieces, and a transfer goes on from where it was cut off.
//!
//! The entry that brings a message lists its attachments as pending. Any device that has one then sends the pieces
//! that the remote lacks, and another entry says that it is all there.

use std::{cell::Cell, rc::Rc};

use super::{
    Syncer,
    bucket::{Bucket, PIECE, piece_key},
    chat::unreadable,
    index::{ChatUpdate, Listing, Object},
    pass::concerns_one_chat,
};
use crate::{
    base::{Buffer, Bytes, error::Result, hex_digest, number_digest},
    files::unless_damaged,
    store::{Change, File, Outcome, Query, StoredChat, with_chat},
};

/// Attachments share the entry that finishes them until they come to this size, or to this many.
const ENTRY_BYTES: usize = 4 * PIECE;
const ENTRY_FILES: usize = 32;

/// The name of an attachment's object, and the pieces that have come of it.
#[derive(Default)]
pub struct Download(String, Vec<Bytes>);

struct Transfer<'a> {
    syncer: &'a Syncer,
    bucket: &'a Rc<Bucket>,
    /// The chat's hidden name, and its name.
    id: &'a str,
    name: Rc<str>,
    /// A piece has got through since the last failure.
    has_moved: Cell<bool>,
}

/// An attachment's hidden id. It differs from chat to chat, so that deleting one chat never concerns another.
pub async fn tag_of(bucket: &Bucket, chat: &str, attachment: &str) -> Result<String> {
    bucket
        .hidden_name("file", &format!("{chat} {attachment}"))
        .await
}

/// Sends and fetches the attachments of one chat. False if some must wait for its turn to end.
pub async fn transfer(syncer: &Syncer, bucket: &Rc<Bucket>, id: &str) -> Result<bool> {
    let known = syncer.work.borrow().known.get(id).cloned();
    if let Some(name) = known.as_ref().and_then(|known| known.name.clone()) {
        let transfer = Transfer {
            syncer,
            bucket,
            id,
            name,
            has_moved: Cell::new(false),
        };
        loop {
            let version = transfer.listing().version;
            syncer.work.borrow_mut().just_settled.remove(id);
            match transfer.run().await {
                Ok(true)
                    if transfer.listing().version != version
                        || syncer.work.borrow().just_settled.contains(id) => {}
                Ok(true) => break,
                // A link that drops now and then is no reason to wait for the next exchange.
                Err(error) if !concerns_one_chat(&error) && transfer.has_moved.take() => {
                    syncer.check_going()?
                }
                ended => return ended,
            }
        }
    }
    let mut state = syncer.state.borrow_mut();
    state.transfers.remove(id);
    state
        .uploads
        .remove(&known.map(|known| known.digest).unwrap_or_default());
    syncer.work.borrow_mut().downloads.remove(id);
    Ok(true)
}

impl Transfer<'_> {
    fn listing(&self) -> Listing {
        self.syncer.state.borrow().index.listing_of(self.id)
    }

    /// Whether the object is still as it was. It may have been finished by another device, or erased.
    fn is_listed(&self, object: &Object) -> bool {
        let chats = &self.syncer.state.borrow().index.chats;
        chats
            .get(self.id)
            .and_then(|listing| listing.find(&object.name))
            == Some(object)
    }

    fn note_progress(&self) {
        self.has_moved.set(true);
        self.syncer.work.borrow_mut().has_worked = true;
    }

    /// One that fails holds up no other.
    async fn run(&self) -> Result<bool> {
        let (syncer, listing) = (self.syncer, self.listing());
        let Some(chat) = StoredChat::open(
            syncer.store.as_ref(),
            Query::last(&self.name, 0).with_outline(),
        )
        .await?
        else {
            return Ok(true);
        };
        let files = listing.files().map(|file| (&file.name, file.is_pending));
        let mark =
            number_digest(format!("{:?} {:?}", chat.version, Vec::from_iter(files)).as_bytes());
        if syncer.work.borrow().transferred.get(self.id) == Some(&mark) {
            return Ok(true);
        }
        let (mut finished, mut outcome) = (Vec::new(), Ok(true));
        for file in &chat.outline.attachments {
            let Some(object) = listing.file(&tag_of(self.bucket, self.id, file).await?) else {
                continue;
            };
            let moved = match (
                object.is_pending,
                syncer.store.has_attachment(file.clone()).await?,
            ) {
                (true, true) => self
                    .upload(file, object, &mut finished)
                    .await
                    .map(|()| true),
                (false, false) => self.download(file, object).await,
                (is_pending, _) => {
                    if is_pending {
                        syncer.work.borrow_mut().expected_at = Some(syncer.runtime.now());
                    }
                    Ok(true)
                }
            };
            syncer.check_going()?;
            outcome = outcome.and_then(|is_done| Ok(moved? && is_done));
            if finished.len() >= ENTRY_FILES
                || finished.iter().map(|(_, size)| size).sum::<usize>() >= ENTRY_BYTES
            {
                self.finish(&mut finished).await?;
            }
        }
        self.finish(&mut finished).await?;
        if matches!(outcome, Ok(true)) {
            syncer
                .work
                .borrow_mut()
                .transferred
                .insert(self.id.to_owned(), mark);
        }
        outcome
    }

    async fn finish(&self, finished: &mut Vec<(String, usize)>) -> Result<()> {
        match finished.is_empty() {
            true => Ok(()),
            false => {
                self.report(ChatUpdate {
                    finished: std::mem::take(finished),
                    ..ChatUpdate::default()
                })
                .await
            }
        }
    }

    async fn report(&self, change: ChatUpdate) -> Result<()> {
        let (syncer, change) = (
            self.syncer,
            ChatUpdate {
                chat: self.id.to_owned(),
                ..change
            },
        );
        syncer.confirm(self.bucket).await?;
        let committed = syncer.commit(self.bucket, vec![change], Vec::new()).await;
        committed.map(drop).inspect_err(|error| syncer.halt(error))
    }

    async fn upload(
        &self,
        file: &Rc<str>,
        object: &Object,
        finished: &mut Vec<(String, usize)>,
    ) -> Result<()> {
        let (syncer, bucket) = (self.syncer, self.bucket);
        let read = syncer.store.attachment(file.clone()).await;
        let Some(content) = unless_damaged(syncer.runtime.as_ref(), read)? else {
            return Ok(());
        };
        let whole = bucket.object_key(self.id, object);
        let there = match content.size() > PIECE {
            true => bucket.pieces_of(&whole).await?,
            false => Vec::new(),
        };
        for (number, start) in (0..content.size()).step_by(PIECE).enumerate() {
            let key = piece_key(&whole, number);
            if there.contains(&key) {
                continue;
            }
            syncer.confirm(bucket).await?;
            if !self.is_listed(object) {
                break;
            }
            if bucket
                .put_bytes(&key, &content.slice(start..start + PIECE))
                .await?
            {
                self.note_progress();
            }
        }
        // A piece may have landed after the sweep that followed an erasure.
        match self.listing().find(&object.name) {
            Some(_) => finished.extend(
                self.is_listed(object)
                    .then(|| (object.name.clone(), content.size())),
            ),
            None => syncer.sweep(bucket, self.id, &self.listing()).await?,
        }
        Ok(())
    }

    /// False if it must wait for the chat's turn to end.
    async fn download(&self, file: &Rc<str>, object: &Object) -> Result<bool> {
        let syncer = self.syncer;
        let earlier = syncer.work.borrow_mut().downloads.remove(self.id);
        let mut download = earlier
            .filter(|it| it.0 == object.name)
            .unwrap_or_else(|| Download(object.name.clone(), Vec::new()));
        let stored = async {
            if self.fetch(object, &mut download.1).await? {
                let pieces: Vec<&dyn Buffer> = download.1.iter().map(|piece| &**piece).collect();
                let content = Bytes(syncer.runtime.buffer(&pieces));
                let bytes = content.contents();
                if hex_digest(&bytes) == **file {
                    let is_text = str::from_utf8(&bytes).is_ok();
                    return self.store(file, content.clone(), is_text).await;
                }
            }
            download.1.clear();
            // An object that cannot be read has usually just been erased.
            syncer
                .poll(self.bucket)
                .await
                .inspect_err(|error| syncer.halt(error))?;
            match (self.is_listed(object), object.is_lost) {
                (false, _) => return Ok(true),
                (true, false) => {
                    self.report(ChatUpdate {
                        lost: vec![object.name.clone()],
                        ..ChatUpdate::default()
                    })
                    .await?
                }
                (true, true) => {}
            }
            Err(unreadable())
        };
        let stored = stored.await;
        if !matches!(stored, Ok(true)) && !download.1.is_empty() {
            syncer
                .work
                .borrow_mut()
                .downloads
                .insert(self.id.to_owned(), download);
        }
        stored
    }

    /// Adds to `pieces` those that are missing. False if one cannot be read.
    async fn fetch(&self, object: &Object, pieces: &mut Vec<Bytes>) -> Result<bool> {
        let whole = self.bucket.object_key(self.id, object);
        let keys: Vec<_> = match object.is_in_pieces {
            true => (0..object.size.div_ceil(PIECE))
                .map(|number| piece_key(&whole, number))
                .collect(),
            false => vec![whole],
        };
        for key in keys.iter().skip(pieces.len()) {
            self.syncer.check_going()?;
            let Some(piece) = self.bucket.get_bytes(key).await?.found() else {
                return Ok(false);
            };
            pieces.push(Bytes(self.syncer.runtime.buffer(&[&piece])));
            self.note_progress();
        }
        Ok(true)
    }

    /// Search has indexed the message without its attachment, so a chat that gets a text is written anew.
    async fn store(&self, file: &Rc<str>, content: Bytes, is_text: bool) -> Result<bool> {
        let store = self.syncer.store.as_ref();
        let _turn = match is_text {
            true => match self.syncer.lock_turn(&self.name).await? {
                None => return Ok(false),
                turn => turn,
            },
            false => None,
        };
        let change_for = async |chat: StoredChat<'_>| {
            let (name, after) = (self.name.clone(), chat.version);
            let files = vec![File {
                id: file.clone(),
                content: Some(content.clone()),
                mends: false,
            }];
            Ok(match (chat.outline.attachments.contains(file), is_text) {
                (false, _) => None,
                (true, true) => Some(Change::Rewrite {
                    name,
                    after,
                    bytes: chat.bytes().read_all().await?.into(),
                    files,
                }),
                (true, false) => Some(Change::Append {
                    name,
                    after,
                    bytes: Vec::new().into(),
                    files,
                }),
            })
        };
        loop {
            let query = Query {
                to_write: true,
                ..Query::last(&self.name, 0).with_outline()
            };
            match with_chat(store, query, &change_for).await?.flatten() {
                Some(change) => {
                    if store.commit_one(change).await? != Outcome::Outdated {
                        return Ok(true);
                    }
                }
                None => return Ok(true),
            }
        }
    }
}
