//! Finding files and folders in the origin private file system.

use std::cell::RefCell;

use gloo_utils::errors::JsError;
use js_sys::{IteratorNext, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    FileSystemDirectoryHandle, FileSystemFileHandle, FileSystemGetDirectoryOptions,
    FileSystemGetFileOptions, FileSystemHandle,
};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "storage"], js_name = getDirectory)]
    fn get_directory() -> Result<Promise, JsValue>;
}

const MAX_RECENT_FOLDERS: usize = 16;

thread_local! {
    /// Each step of a path is a round trip to another process. A handle stands for a path, and not
    /// for what was there when it was made.
    static RECENT_FOLDERS: RefCell<Vec<(String, FileSystemDirectoryHandle)>> = RefCell::default();
}

pub async fn resolved<T: JsCast>(promise: Promise) -> Result<T, JsValue> {
    Ok(JsFuture::from(promise).await?.unchecked_into())
}

/// `path` starts at the root of the file system.
pub async fn directory(path: &str, create: bool) -> Result<FileSystemDirectoryHandle, JsValue> {
    let options = FileSystemGetDirectoryOptions::new();
    options.set_create(create);
    let mut folder: FileSystemDirectoryHandle = resolved(get_directory()?).await?;
    for name in path.split('/').filter(|name| !name.is_empty()) {
        folder = resolved(folder.get_directory_handle_with_options(name, &options)).await?;
    }
    Ok(folder)
}

/// The folder that holds `path`, and its name there.
pub async fn parent(
    path: &str,
    create: bool,
) -> Result<(FileSystemDirectoryHandle, &str), JsValue> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    Ok((directory(folder, create).await?, name))
}

pub async fn file(path: &str, create: bool) -> Result<FileSystemFileHandle, JsValue> {
    let (folder_path, name) = path.rsplit_once('/').unwrap_or(("", path));
    let options = FileSystemGetFileOptions::new();
    options.set_create(create);
    let file_in = |folder: &FileSystemDirectoryHandle| {
        resolved(folder.get_file_handle_with_options(name, &options))
    };
    let known = RECENT_FOLDERS.with_borrow(|recent| {
        let found = recent.iter().find(|(path, _)| path == folder_path);
        found.map(|(_, folder)| file_in(folder))
    });
    // A failure may only mean that the folder was removed since, so it is never the last word.
    if let Some(opening) = known
        && let Ok(file) = opening.await
    {
        return Ok(file);
    }
    let folder = directory(folder_path, create).await?;
    let opening = file_in(&folder);
    RECENT_FOLDERS.with_borrow_mut(|recent| {
        recent.retain(|(path, _)| path != folder_path);
        recent.truncate(MAX_RECENT_FOLDERS - 1);
        recent.insert(0, (folder_path.to_owned(), folder));
    });
    opening.await
}

/// `None` if there is no such folder.
pub async fn children(path: &str) -> Result<Option<Vec<FileSystemHandle>>, JsValue> {
    let Some(folder) = found(directory(path, false).await)? else {
        return Ok(None);
    };
    let (values, mut handles) = (folder.values(), Vec::new());
    loop {
        let next: IteratorNext = resolved(values.next()?).await?;
        if next.done() {
            return Ok(Some(handles));
        }
        handles.push(next.value().unchecked_into());
    }
}

/// Only "not found" means missing. Any other failure must not pass for an empty store.
pub fn found<T>(outcome: Result<T, JsValue>) -> Result<Option<T>, JsValue> {
    outcome
        .map(Some)
        .or_else(|error| match JsError::try_from(error.clone()) {
            Ok(error) if error.name == "NotFoundError" => Ok(None),
            _ => Err(error),
        })
}
