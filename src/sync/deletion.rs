//! A delete removes the items that its device had seen, from the remote and then from each other device.

use std::collections::HashSet;

use super::{
    chat::{Outcome, Step, Visit, step},
    index::ChatUpdate,
    items::{Item, Sort, about_in, attachments_in, has_sort, rows_of, survivors},
    local::Local,
    pull::check_one_kind,
    turns::Turns,
};
use crate::{
    base::{error::Result, random_short_id},
    chat::ChatCopy,
    files::Table,
    store::{Change, files_to_store, note_key},
};

impl Visit<'_> {
    /// Leaves the remote with what this device had not seen. A new chat of the same name is sent afterwards.
    pub async fn spread_deletion(&mut self) -> Result<Outcome> {
        let seen = self.ledger.seen();
        let known = self
            .ledger
            .segments
            .iter()
            .filter(|(_, marks)| marks.iter().all(|mark| seen.contains(&mark.id())));
        let known: HashSet<String> = known.map(|(name, _)| name.clone()).collect();
        if let Err(outcome) = self
            .fetch_segments(&|object| !known.contains(&object.name))
            .await?
        {
            return Ok(outcome);
        }
        let (mut unseen, mut change) = (
            self.fetched(),
            ChatUpdate {
                scrubs: true,
                deletes: true,
                time: self.listing.time,
                ..self.new_change()
            },
        );
        let count = unseen.len();
        unseen.retain(|item| !seen.contains(&item.mark.id()));
        let name = self
            .segments
            .values()
            .flatten()
            .map(|segment| segment.name.clone())
            .next()
            .unwrap_or_default();
        if unseen.len() == count
            && self
                .listing
                .segments()
                .all(|object| !known.contains(&object.name))
        {
            // The remote has nothing of what was deleted, but for what an unfinished push may have left.
            return self
                .send(self.parcel(change, &name, &name, Vec::new(), Vec::new()))
                .await;
        }

        let items = survivors(&unseen, &[]);
        let mut named = HashSet::new();
        for id in attachments_in(&items) {
            named.insert(self.tag_of(&id).await?);
        }
        let dropped = self
            .listing
            .objects
            .iter()
            .filter(|object| object.file.as_ref().is_none_or(|tag| !named.contains(tag)));
        change.dropped = dropped.map(|object| object.name.clone()).collect();
        change.spared = self
            .segments
            .iter()
            .filter(|(_, segment)| segment.is_none())
            .map(|(name, _)| name.clone())
            .collect();
        self.send(self.parcel(change, &name, &self.fetched_session_id(), items, Vec::new()))
            .await
    }

    /// Leaves the chat with `remote`, which is all that the remote has, and with what was never sent. Gives
    /// its items, whose title and note the caller stores.
    pub async fn apply_deletion(
        &self,
        name: &str,

        local: Local,
        remote: Vec<Item>,
    ) -> Step<Vec<Item>> {
        let doomed = self
            .ledger
            .segments
            .iter()
            .filter(|(name, _)| !self.listing.spared.contains(name));
        let sent: HashSet<u64> = doomed
            .flat_map(|(_, marks)| marks)
            .map(|mark| mark.id())
            .collect();
        let unsent: Vec<_> = local
            .items
            .iter()
            .filter(|item| !sent.contains(&item.mark.id()))
            .cloned()
            .collect();
        let mut items = survivors(&unsent, &remote);
        items.extend(remote);
        check_one_kind(name, &items)?;
        let (store, after) = (self.syncer.store.as_ref(), local.stored.version);
        if items.is_empty() {
            if local.stored.exists {
                step!(
                    self.commit(Change::Delete {
                        name: name.into(),
                        after: Some(after),
                        spreads: false
                    })
                    .await
                );
            }
            return Ok(Ok(items));
        }

        let (file, named) = match has_sort(&items, Sort::Row) {
            true => {
                let session_id = Some(self.fetched_session_id()).filter(|id| !id.is_empty());
                let mut chat = ChatCopy::Service(rows_of(
                    &items,
                    &session_id.unwrap_or(local.rows.session_id()),
                ));
                chat.tidy();
                // It stays the same copy, whose calls are its own.
                let own = local
                    .rows
                    .header()
                    .map(|header| header.copy)
                    .filter(|copy| !copy.is_empty());
                let named = chat.attachments();
                (
                    chat.into_file(
                        own.unwrap_or_else(|| random_short_id(self.syncer.runtime.as_ref()).into()),
                    )?,
                    named,
                )
            }
            false => (Turns::default().file_with(&items), Default::default()),
        };
        store
            .delete(Table::memories(), vec![note_key(name).into()])
            .await?;
        // The title changes in one step, so that a kill loses none that was never sent.
        let about = about_in(&items).to_text()?;
        if local.stored.exists && *about != *local.stored.about {
            step!(
                self.commit(Change::Describe {
                    name: name.into(),
                    old: local.stored.about,
                    new: about.into()
                })
                .await
            );
        }
        let files = files_to_store(store, named, &async |id: &str| Ok(self.attachment(id))).await?;
        step!(
            self.commit(Change::Replace {
                name: name.into(),
                after,
                bytes: file.into(),
                files
            })
            .await
        );
        Ok(Ok(items))
    }
}
