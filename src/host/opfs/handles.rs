//! Finding files and folders in the origin private file system.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use gloo_utils::errors::JsError;
use js_sys::{Date, IteratorNext, Promise};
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

const MAX_RECENT_FOLDERS: usize = 24;
const MAX_RECENT_FILES: usize = 64;
/// For this long after a handle has worked, what is missing from it is missing. Later, the site's data
/// may have been cleared.
const FRESH_MS: f64 = 100.0;

#[derive(Clone)]
struct Folder {
    path: String,
    handle: FileSystemDirectoryHandle,
    /// When a handle from the same root was last known to work.
    worked_at: Rc<Cell<f64>>,
}

thread_local! {
    /// Each step of a path is a round trip to another process. A handle stands for a path, and not
    /// for what was there when it was made.
    static RECENT_FOLDERS: RefCell<Vec<Folder>> = RefCell::default();
 static RECENT_FILES: RefCell<Vec<(String, FileSystemFileHandle)>> = RefCell::default();
}

pub async fn resolved<T: JsCast>(promise: Promise) -> Result<T, JsValue> {
    Ok(JsFuture::from(promise).await?.unchecked_into())
}

impl Folder {
    async fn root() -> Result<Self, JsValue> {
        Ok(Self {
            path: String::new(),
            worked_at: Rc::new(Date::now().into()),
            handle: resolved(get_directory()?).await?,
        })
    }

    /// The known one that is closest to `path`, on the way there.
    fn towards(path: &str) -> Option<Self> {
        RECENT_FOLDERS.with_borrow(|recent| {
            let above = recent.iter().filter(|folder| is_within(path, &folder.path));
            above.max_by_key(|folder| folder.path.len()).cloned()
        })
    }

    async fn down_to(mut self, path: &str, create: bool) -> Result<Self, JsValue> {
        let options = FileSystemGetDirectoryOptions::new();
        options.set_create(create);
        let rest = path.get(self.path.len()..).unwrap_or_default();
        for name in rest.split('/').filter(|name| !name.is_empty()) {
            self.handle = resolved(
                self.handle
                    .get_directory_handle_with_options(name, &options),
            )
            .await?;
            self.path += if self.path.is_empty() { "" } else { "/" };
            self.path += name;
            RECENT_FOLDERS.with_borrow_mut(|recent| {
                recent.retain(|other| other.path != self.path);
                recent.truncate(MAX_RECENT_FOLDERS - 1);
                recent.insert(0, self.clone());
            });
        }
        Ok(self)
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Call it when `path` has been removed or moved.
pub fn forget(path: &str) {
    RECENT_FILES.with_borrow_mut(|recent| recent.retain(|(file, _)| !is_within(file, path)));
    RECENT_FOLDERS.with_borrow_mut(|recent| recent.retain(|folder| !is_within(&folder.path, path)));
}

/// `path` starts at the root of the file system.
pub async fn directory(path: &str, create: bool) -> Result<FileSystemDirectoryHandle, JsValue> {
    Ok(Folder::root().await?.down_to(path, create).await?.handle)
}

/// Calls `act` with the folder that holds `path` and its name there, and awaits that.
pub async fn in_parent(
    path: &str,
    create: bool,
    act: &dyn Fn(&FileSystemDirectoryHandle, &str) -> Result<Promise, JsValue>,
) -> Result<JsValue, JsValue> {
    let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
    let mut known = Folder::towards(parent);
    loop {
        let now = Date::now();
        let is_fresh = |folder: &Folder| (0.0..FRESH_MS).contains(&(now - folder.worked_at.get()));
        // Where something is to be made, a failure may only mean that the folder was removed since.
        let is_final = known
            .as_ref()
            .is_none_or(|folder| !create && is_fresh(folder));
        let start = match known.take() {
            Some(folder) => folder,
            None => Folder::root().await?,
        };
        let worked_at = start.worked_at.clone();
        let acted =
            async { resolved(act(&start.down_to(parent, create).await?.handle, name)?).await };
        match acted.await {
            Err(_) if !is_final => {}
            outcome => return outcome.inspect(|_| worked_at.set(now.max(worked_at.get()))),
        }
    }
}

pub async fn file(path: &str, create: bool) -> Result<FileSystemFileHandle, JsValue> {
    let options = FileSystemGetFileOptions::new();
    options.set_create(create);
    let open = |folder: &FileSystemDirectoryHandle, name: &str| {
        Ok(folder.get_file_handle_with_options(name, &options))
    };
    Ok(in_parent(path, create, &open).await?.unchecked_into())
}

/// Calls `act` with the file, and awaits that. The file is looked up only if it was not used lately.
pub async fn with_file(
    path: &str,
    create: bool,
    act: fn(&FileSystemFileHandle) -> Promise,
) -> Result<JsValue, JsValue> {
    let known =
        RECENT_FILES.with_borrow_mut(|recent| recent.extract_if(.., |(own, _)| own == path).next());
    let mut known = known.map(|(_, handle)| handle);
    loop {
        let is_final = known.is_none();
        // The handle is held across the wait. If it is collected meanwhile, Chromium may never settle the promise.
        let handle = match known.take() {
            Some(handle) => handle,
            None => file(path, create).await?,
        };
        match resolved(act(&handle)).await {
            Err(_) if !is_final => {}
            outcome => {
                RECENT_FILES.with_borrow_mut(|recent| {
                    recent.truncate(MAX_RECENT_FILES - 1);
                    recent.insert(0, (path.to_owned(), handle));
                });
                return outcome;
            }
        }
    }
}

/// `None` if there is no such folder.
pub async fn children(path: &str) -> Result<Option<Vec<FileSystemHandle>>, JsValue> {
    let (values, mut handles) = (RefCell::new(None), Vec::new());
    let start = |folder: &FileSystemDirectoryHandle, _: &str| {
        values.borrow_mut().insert(folder.values()).next()
    };
    let first = found(in_parent(&format!("{}/", path.trim_end_matches('/')), false, &start).await)?;
    let Some((first, values)) = first.zip(values.take()) else {
        return Ok(None);
    };
    let mut next: IteratorNext = first.unchecked_into();
    while !next.done() {
        handles.push(next.value().unchecked_into());
        next = resolved(values.next()?).await?;
    }
    Ok(Some(handles))
}

pub fn is_named(error: &JsValue, name: &str) -> bool {
    JsError::try_from(error.clone()).is_ok_and(|error| error.name == name)
}

/// Only "not found" means missing. Any other failure must not pass for an empty store.
pub fn found<T>(outcome: Result<T, JsValue>) -> Result<Option<T>, JsValue> {
    outcome.map(Some).or_else(|error| {
        if is_named(&error, "NotFoundError") {
            Ok(None)
        } else {
            Err(error)
        }
    })
}
