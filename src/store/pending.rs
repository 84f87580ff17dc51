//! Changes to a log that take several steps. A marker names the log before the first, so that whatever a
//! failure or a crash leaves can be found and removed.

use super::{Tables, check_unsealed, files::lock_name, layout::Location};
use crate::base::{error::Result, hex_digest};

impl Tables {
    /// Call it under the log's lock, before storing anything that only the log's next change will own.
    pub async fn begin_change(&self, key: &str) -> Result<()> {
        if self.is_changing(key) {
            return Ok(());
        }
        let (backend, marker) = (self.backend(), self.marker(key));
        check_unsealed(backend).await?;
        if backend.open(&marker).await?.is_some() {
            self.clean_up(key).await?;
        }
        self.changing.borrow_mut().push(key.to_owned());
        backend.write(&marker, 0, key.as_bytes()).await
    }

    /// Ends what [`Self::begin_change`] began, if it did. If this fails too, the marker stays.
    pub async fn end_change(&self, key: &str, has_leftovers: bool) -> Result<()> {
        if !self.is_changing(key) {
            return Ok(());
        }
        self.forget_change(key);
        match has_leftovers {
            true => self.clean_up(key).await,
            false => self
                .backend()
                .remove(&self.marker(key), false)
                .await
                .map(drop),
        }
    }

    /// Removes what crashes left. A change whose lock is held is still under way.
    pub async fn recover(&self) -> Result<()> {
        let folder = self.markers();
        for name in self.files.file_names(&folder).await?.unwrap_or_default() {
            let marker = format!("{folder}/{name}");
            let key = self.files.read_record(&marker).await.unwrap_or_default();
            let key = String::from_utf8_lossy(&key);
            if self.marker(&key) != marker {
                // It was cut short, so nothing came after it.
                self.backend().remove(&marker, false).await?;
            } else if let Some(_lock) = self
                .backend()
                .try_lock(&lock_name(&self.log_at(&key)?.value))
                .await?
            {
                self.clean_up(&key).await?;
            }
        }
        Ok(())
    }

    /// The digests of the keys that have a marker.
    pub async fn pending_changes(&self) -> Result<Vec<String>> {
        Ok(self
            .files
            .file_names(&self.markers())
            .await?
            .unwrap_or_default())
    }

    pub(super) fn forget_change(&self, key: &str) {
        self.changing.borrow_mut().retain(|other| other != key);
    }

    pub(super) fn log_at(&self, key: &str) -> Result<Location> {
        Location::of(&self.files.logs.table(), key)
    }

    async fn clean_up(&self, key: &str) -> Result<()> {
        let (at, backend) = (self.log_at(key)?, self.backend());
        let file = self.files.open(&at).await?;
        match &file {
            None => drop(self.files.remove(&at).await?),
            Some(file) => {
                backend.remove(&at.first, false).await?;
                if !file.unswitched {
                    backend.remove(&at.next, false).await?;
                    let (size, whole) = (file.reader.info().size, file.committed.length);
                    if whole < size {
                        backend.append(&at.value, size, whole, &[]).await?;
                        return Box::pin(self.clean_up(key)).await;
                    }
                }
            }
        }
        self.files
            .logs
            .release_unused(self, key, file.as_ref())
            .await?;
        backend.remove(&self.marker(key), false).await.map(drop)
    }

    fn is_changing(&self, key: &str) -> bool {
        self.changing.borrow().iter().any(|other| other == key)
    }

    fn markers(&self) -> String {
        format!("{}/pending", self.files.logs.table().records())
    }

    fn marker(&self, key: &str) -> String {
        format!("{}/{}", self.markers(), hex_digest(key.as_bytes()))
    }
}
