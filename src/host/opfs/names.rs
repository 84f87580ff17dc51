//! Safari's names in OPFS are the disk's, on which two spellings can be one file. There they are escaped.

use std::rc::Rc;

use futures_lite::future::zip;
use js_sys::JsString;
use wasm_bindgen::JsValue;

use super::{
    Opfs,
    handles::{directory, forget, resolved},
};
use crate::{
    base::{error::Result, uuid},
    files::{Backend, ESCAPED_MARK, Escaped},
    host::runtime::runtime,
};

/// This folder is in an app's folder once its disk is known to keep names apart. It spares each start the trial.
pub const VERBATIM_MARK: &str = ".chatkeep.verbatim";

pub async fn with_safe_names(opfs: Rc<Opfs>) -> Result<Rc<dyn Backend>> {
    let entries = opfs.list("").await?;
    let has = |mark: &str| entries.iter().flatten().any(|entry| entry.name == mark);
    if has(ESCAPED_MARK) {
        return Ok(Rc::new(Escaped::new(opfs, "")));
    }
    match if has(VERBATIM_MARK) {
        None
    } else {
        folds_names().await
    } {
        Some(true) => {
            let compose = |name: &str| JsString::from(name).normalize("NFC").into();
            return Ok(Rc::new(Escaped::adopt(opfs, &compose).await?));
        }
        // Without the mark, the next start only tries again.
        Some(false) if entries.is_some() => drop(opfs.create_directory(VERBATIM_MARK).await),
        _ => {}
    }
    Ok(opfs)
}

/// Makes a folder, and looks for it under other spellings. `None` if there is no room for it.
async fn folds_names() -> Option<bool> {
    let stem = format!(".chatkeep-{}-", uuid(runtime().as_ref()));
    let name = format!("{stem}\u{e9}");
    directory(&name, true).await.ok()?;
    forget(&name);
    let root = directory("", false).await.ok()?;
    let finds = async |name: String| {
        resolved::<JsValue>(root.get_directory_handle(&name))
            .await
            .is_ok()
    };
    let found = zip(
        finds(format!("{stem}e\u{301}")),
        finds(format!("{}\u{c9}", stem.to_ascii_uppercase())),
    )
    .await;
    drop(resolved::<JsValue>(root.remove_entry(&name)).await);
    Some(found != (false, false))
}
