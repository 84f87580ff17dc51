//! The one way that bytes reach the disk. Sync access handles exist only in dedicated workers.
//!
//! `createWritable` is never used: it copies the whole file, and a kill can leave that empty.

use std::ops::RangeInclusive;

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;
use web_sys::{DomException, FileSystemReadWriteOptions, FileSystemSyncAccessHandle};

use super::handles::{file, resolved};
use crate::store::changed_meanwhile;

/// Cuts the file to `at` bytes, adds `bytes` and flushes. A failed write is cut off again. A file whose size
/// is not among `sizes` is left as it is.
pub async fn write_durably(
    path: &str,
    at: f64,
    bytes: &Uint8Array,
    sizes: RangeInclusive<f64>,
) -> Result<(), JsValue> {
    // Held across the wait: if it is collected meanwhile, Chromium never settles the promise.
    let file = file(path, true).await?;
    let handle: FileSystemSyncAccessHandle = resolved(file.create_sync_access_handle()).await?;
    let outcome = handle.get_size().and_then(|size| {
        if !sizes.contains(&size) {
            return Err(changed_meanwhile().into());
        }
        let outcome = write_at(&handle, size, at, bytes);
        if outcome.is_err() && handle.get_size().is_ok_and(|size| size > at) {
            // The write's own failure is the one to report.
            let _ = handle.truncate_with_f64(at).and_then(|()| handle.flush());
        }
        outcome
    });
    handle.close();
    outcome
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
