//! Each write leaves a piece of its own, and each piece costs a call to decrypt. So a log that has very many
//! is written again in full pieces. Its plain bytes stay the same, and nobody who follows it can tell.

use std::rc::Rc;

use super::{
    Sealed,
    pieces::{OVERHEAD, Offset},
};
use crate::{
    base::{SLICE, error::Result},
    files::{Backend, FileReader, Location, lock_name},
};

/// A log may have this many pieces, and one more for each [`BYTES_PER_PIECE`]. The longer it is, the more
/// writes come between two packings, so their cost for each write is the same at any length.
const FREE_PIECES: u64 = 128;
const BYTES_PER_PIECE: u64 = 6 << 10;

fn is_fragmented(end: Offset) -> bool {
    end.sealed.saturating_sub(end.plain) / OVERHEAD > FREE_PIECES + end.plain / BYTES_PER_PIECE
}

impl Sealed {
    /// After an append that left the file at `path` with this end.
    pub(super) fn pack_later(&self, path: &str, end: Offset) {
        let key = path
            .strip_prefix(self.logs.table.directory())
            .and_then(|rest| rest.strip_prefix('/'));
        let at = key
            .filter(|_| is_fragmented(end))
            .and_then(|key| Location::of(&self.logs.table, key).ok());
        let Some((at, sealed)) = at.zip(self.this.upgrade()) else {
            return;
        };
        if self.packing.borrow_mut().insert(at.value.clone()) {
            self.runtime.spawn(Box::pin(pack(sealed, at)));
        }
    }
}

/// A log that is damaged, or for whose copy there is no room, is not tried again until the next start.
async fn pack(sealed: Rc<Sealed>, at: Location) {
    let packed = async {
        let _lock = sealed.inner.locks().lock(&lock_name(&at.value)).await?;
        let Some(file) = sealed
            .open_file(&at.value)
            .await?
            .filter(|file| is_fragmented(file.end))
        else {
            return Ok(());
        };
        // As any replacement: the `next` file counts only once the old one is gone.
        if let Err(error) = copy(&sealed, &file.without_filler(), &at.next).await {
            return sealed.remove(&at.next, false).await.and(Err(error));
        }
        sealed.rename(&at.next, &at.value).await
    };
    if packed.await.is_ok() {
        sealed.packing.borrow_mut().remove(&at.value);
    }
}

async fn copy(sealed: &Sealed, file: &dyn FileReader, to: &str) -> Result<()> {
    let size = file.info().size;
    for at in (0..size).step_by(SLICE) {
        sealed
            .write(to, at, &file.read(at..size.min(at + SLICE as u64)).await?)
            .await?;
    }
    Ok(())
}
