//! A delete removes the items that its device had seen, from the remote and then from each other device.

use std::collections::HashSet;

use super::{
    chat::{ChatLocks, Outcome, Visit},
    index::ChatUpdate,
    items::{Item, Sort, attachments_in, items_of, of_sort, rows_of, survivors},
    local::Local,
    pull::check_one_kind,
};
use crate::{
    base::{error::Result, random_short_id},
    library::ChatCopy,
    log::{About, note_key},
    service::chat::{Header, join::tidy},
    store::Table,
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
                .send(change, &name, &name, Vec::new(), Vec::new())
                .await;
        }

        let items = survivors(&unseen, &[]);
        let mut named = HashSet::new();
        for id in attachments_in(&items).1 {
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
        self.send(change, &name, &self.fetched_session_id(), items, Vec::new())
            .await
    }

    /// Leaves the chat with `remote`, which is all that the remote has, and with what was never sent. Gives
    /// its items, whose title and note the caller stores.
    pub async fn apply_deletion(
        &self,
        name: &str,
        held: ChatLocks<'_>,
        local: Local,
        remote: Vec<Item>,
    ) -> Result<Vec<Item>> {
        let (syncer, ChatLocks { log, _turn }) = (self.syncer, held);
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
        if items.is_empty() {
            return if local.exists {
                log.remove().await.map(|()| items)
            } else {
                Ok(items)
            };
        }

        syncer
            .tables
            .delete(&Table::memories(), &note_key(name))
            .await?;
        let mut about = About::default();
        of_sort(&items, Sort::About).for_each(|item| about.join(About::read(&item.value())));
        if of_sort(&items, Sort::Row).next().is_none() {
            self.replace_about(name, &local, about).await?;
            return log
                .rewrite(&Local::default().session_file(&items), true)
                .await
                .map(|()| items);
        }
        let session_id = Some(self.fetched_session_id())
            .filter(|id| !id.is_empty())
            .unwrap_or(local.session_id.clone());
        let mut rows = rows_of(&items, &session_id);
        tidy(&mut rows);
        let named = attachments_in(&items_of(&rows)).1.into_iter().collect();
        // It stays the same copy, whose calls are its own.
        let own = local
            .rows
            .headers
            .first()
            .map(|header| Header::read(header).copy)
            .filter(|copy| !copy.is_empty());
        let (file, _) = ChatCopy::Service(rows)
            .into_file(own.unwrap_or_else(|| random_short_id(syncer.runtime.as_ref()).into()))?;
        self.replace_about(name, &local, about).await?;
        syncer
            .library
            .keep_attachments(name, named, async |id: &str| Ok(self.attachment(id)))
            .await?;
        log.rewrite(&file, true).await.map(|()| items)
    }

    /// In one step, so that a kill loses no title that was never sent.
    async fn replace_about(&self, name: &str, local: &Local, about: About) -> Result<()> {
        match local.exists {
            true => self.syncer.library.replace_about(name, &about).await,
            false => Ok(()),
        }
    }
}
