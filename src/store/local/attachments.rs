//! Attachments are stored once, by their content, and stay while any chat has them.

use std::{collections::HashSet, rc::Rc};

use super::{LocalStore, StoreLock, upgrade::OLD_ATTACHMENTS};
use crate::{
    base::{
        Bytes,
        error::{Kind, Result},
        hex_digest,
    },
    chat::is_attachment_id,
    files::{FileReader, child},
    store::{File, layout::ATTACHMENTS},
};

const WHOLE: &str = "value";
/// An attachment's file has this ending until all of it is durable.
const PARTIAL: &str = "next";

fn name_of(id: &str, ending: &str) -> String {
    format!("{}.{ending}", hex_digest(id.as_bytes()))
}

pub fn attachment_path(id: &str) -> String {
    child(ATTACHMENTS, &name_of(id, WHOLE))
}

impl LocalStore {
    pub(super) async fn open_attachment(&self, id: &str) -> Result<Option<Box<dyn FileReader>>> {
        if !is_attachment_id(id) {
            return Ok(None);
        }
        // An upgrade may have yet to move it, or be moving it just now.
        for path in [
            attachment_path(id),
            child(OLD_ATTACHMENTS, id),
            attachment_path(id),
        ] {
            if let Some(file) = self.backend.open(&path).await? {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    pub(super) async fn read_attachment(&self, id: &str) -> Result<Option<Bytes>> {
        match self.open_attachment(id).await? {
            Some(file) => Ok(Some(Bytes(file.read_buffer(self.runtime.as_ref()).await?))),
            None => Ok(None),
        }
    }

    /// The catalogue must say already that a change is under way, so that a crash leaves none behind.
    pub(super) async fn store_attachments(&self, _: &StoreLock<'_>, files: &[File]) -> Result<()> {
        for File { id, content, mends } in files {
            if !is_attachment_id(id) {
                return Err(Kind::BadInput.error("that is not the id of an attachment"));
            }
            let Some(content) = content else {
                continue;
            };
            if *mends || self.backend.open(&attachment_path(id)).await?.is_none() {
                let partial = child(ATTACHMENTS, &name_of(id, PARTIAL));
                self.backend.write_buffer(&partial, &**content).await?;
                self.backend.rename(&partial, &attachment_path(id)).await?;
            }
        }
        Ok(())
    }

    /// Removes those of `candidates` that no chat has. Without candidates, it looks at every attachment.
    pub(super) async fn release_attachments(
        &self,
        lock: &StoreLock<'_>,
        candidates: Option<Vec<Rc<str>>>,
    ) -> Result<()> {
        let stored = match &candidates {
            Some(ids) => ids.iter().map(|id| name_of(id, WHOLE)).collect(),
            None => self
                .backend
                .file_names(ATTACHMENTS)
                .await?
                .unwrap_or_default(),
        };
        if stored.is_empty() {
            return Ok(());
        }
        let marks = self.marks().await?;
        self.read_due_chats(&marks, Some(lock)).await?;
        let (used, is_unsure): (HashSet<Rc<str>>, _) = {
            let catalogue = self.catalogue.borrow();
            let outlines = catalogue.chats.values().filter_map(|entry| entry.outline());
            let used = outlines.clone().flat_map(|outline| &outline.attachments);
            (
                used.cloned().collect(),
                outlines.clone().any(|outline| outline.is_opaque()),
            )
        };
        let unused: Vec<String> = match candidates {
            Some(ids) => {
                let unused = ids.iter().filter(|id| !used.contains(*id));
                unused
                    .flat_map(|id| [child(OLD_ATTACHMENTS, id), attachment_path(id)])
                    .collect()
            }
            None => {
                let used: HashSet<String> = used.iter().map(|id| name_of(id, WHOLE)).collect();
                // A chat that cannot be read may have any of them, so they stay until it has gone.
                stored
                    .iter()
                    .filter(|name| !used.contains(*name) && (!is_unsure || name.ends_with(PARTIAL)))
                    .map(|name| child(ATTACHMENTS, name))
                    .collect()
            }
        };
        self.remove_files(unused).await
    }
}
