//! Marks on the logs that have changed in place. Whoever keeps something worked out from every log finds
//! the stale ones by these, without opening the rest, and takes a mark off once it has caught up.

use std::{collections::HashSet, rc::Rc};

use super::{Tables, files::lock_name, layout::Location};
use crate::base::error::Result;

impl Tables {
    /// The digests of the keys that have a mark.
    pub async fn touched_logs(&self) -> Result<HashSet<Rc<str>>> {
        let folder = self.files.logs.table().touched();
        let names = self.files.file_names(&folder).await?;
        Ok(names.into_iter().flatten().map(Into::into).collect())
    }

    /// Call it under the log's lock, before it or something that is stored beside it changes.
    pub async fn touch_log(&self, key: &str) -> Result<()> {
        let at = self.log_at(key)?;
        match self.is_touched(&at).await? {
            true => Ok(()),
            false => self.touch(&at).await,
        }
    }

    /// `is_unchanged` is asked while no one can write. A log that is in use keeps its mark.
    pub async fn untouch_log(
        &self,
        key: &str,
        is_unchanged: impl AsyncFnOnce() -> Result<bool>,
    ) -> Result<()> {
        let at = self.log_at(key)?;
        let lock = self.backend().try_lock(&lock_name(&at.value)).await?;
        if lock.is_some() && is_unchanged().await? {
            self.backend().remove(&at.touched, false).await?;
        }
        Ok(())
    }

    pub(super) async fn is_touched(&self, at: &Location) -> Result<bool> {
        Ok(self.backend().open(&at.touched).await?.is_some())
    }

    pub(super) async fn touch(&self, at: &Location) -> Result<()> {
        self.backend().write(&at.touched, 0, &[]).await
    }
}
