//! The one way that bytes reach the disk. Sync access handles exist only in dedicated workers.
//!
//! `createWritable` is never used: it copies the whole file, and a kill can leave that empty.

use std::cell::RefCell;

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;
use web_sys::{DomException, FileSystemReadWriteOptions, FileSystemSyncAccessHandle};

use super::handles::{is_named, with_file};
use crate::{base::task::Queue, files::changed_meanwhile, host::runtime::runtime};

/// The browser closes the files of a tab or worker that has ended a moment after it lets go of its locks. A
/// file that is in use is tried again after this pause: a few times, or many after a worker's death.
const CLOSING_PAUSE_MS: u32 = 50;
const TRIES: usize = 4;
const SUCCESSOR_TRIES: usize = 100;

/// Cuts a file to `at` bytes, and adds `bytes`. With a `size`, the file must have that.
pub struct Writing {
    pub size: Option<u64>,
    pub at: u64,
    pub bytes: Uint8Array,
}

/// A file that is open for writing, and is closed when this is dropped.
struct OpenFile(FileSystemSyncAccessHandle);

pub struct Writer {
    /// The files that were appended to, by their paths. Opening a file costs several times an append.
    kept: RefCell<Vec<(String, OpenFile)>>,
    tries: usize,
    /// Writes that found no room are tried again one at a time.
    retries: Queue,
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Writer {
    pub fn new(is_successor: bool) -> Self {
        Self {
            kept: RefCell::default(),
            retries: Queue::default(),
            tries: if is_successor { SUCCESSOR_TRIES } else { TRIES },
        }
    }

    pub fn close_files(&self) {
        self.kept.take();
    }

    /// Does what the browser refuses to do to a file that is open.
    pub async fn when_closed(
        &self,
        act: impl AsyncFn() -> Result<JsValue, JsValue>,
    ) -> Result<JsValue, JsValue> {
        self.close_files();
        self.patiently(act).await
    }

    async fn patiently(
        &self,
        act: impl AsyncFn() -> Result<JsValue, JsValue>,
    ) -> Result<JsValue, JsValue> {
        for _ in 1..self.tries {
            match act().await {
                Err(error) if is_named(&error, "NoModificationAllowedError") => {}
                outcome => return outcome,
            }
            runtime().sleep(CLOSING_PAUSE_MS).await;
            self.close_files();
        }
        act().await
    }

    /// Writes and flushes. A failed write is cut off again.
    pub async fn write(&self, path: &str, writing: Writing) -> Result<(), JsValue> {
        match self.try_write(path, &writing).await {
            // Chromium counts a mebibyte against the quota for each file that is open, or has just been closed.
            Err(error) if is_named(&error, "QuotaExceededError") => {
                self.close_files();
                let _alone = self.retries.join().served().await;
                runtime().sleep(CLOSING_PAUSE_MS).await;
                // The first try has cut the file already.
                self.try_write(
                    path,
                    &Writing {
                        size: writing.size.map(|_| writing.at),
                        ..writing
                    },
                )
                .await
            }
            outcome => outcome,
        }
    }

    async fn try_write(&self, path: &str, writing: &Writing) -> Result<(), JsValue> {
        let kept = self
            .kept
            .borrow_mut()
            .extract_if(.., |(own, _)| own == path)
            .next();
        let open = match kept {
            Some((_, open)) => open,
            None => {
                let open =
                    async || with_file(path, true, |file| file.create_sync_access_handle()).await;
                OpenFile(self.patiently(open).await?.unchecked_into())
            }
        };
        let (handle, at, expected) = (&open.0, writing.at as f64, writing.size);
        let size = handle.get_size()?;
        if size < at || expected.is_some_and(|expected| expected as f64 != size) {
            return Err(changed_meanwhile().into());
        }
        if let Err(error) = write_at(handle, size, at, &writing.bytes) {
            if handle.get_size().is_ok_and(|size| size > at) {
                // The write's own failure is the one to report.
                let _ = handle.truncate_with_f64(at).and_then(|()| handle.flush());
            }
            return Err(error);
        }
        if expected.is_some() {
            self.kept.borrow_mut().push((path.to_owned(), open));
        }
        Ok(())
    }
}

fn write_at(
    handle: &FileSystemSyncAccessHandle,
    size: f64,
    at: f64,
    bytes: &Uint8Array,
) -> Result<(), JsValue> {
    if size > at {
        handle.truncate_with_f64(at)?;
    }
    let options = FileSystemReadWriteOptions::new();
    options.set_at(at);
    // With the quota full, Firefox writes nothing and does not throw.
    if handle.write_with_js_u8_array_and_options(bytes, &options)? != f64::from(bytes.length()) {
        return Err(failure(
            "QuotaExceededError",
            "the browser has no room for this write",
        ));
    }
    handle.flush()
}

fn failure(name: &str, message: &str) -> JsValue {
    DomException::new_with_message_and_name(message, name).map_or_else(|error| error, Into::into)
}
