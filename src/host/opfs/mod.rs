//! The OPFS back end. It reads where it is called, and writes in a worker.

mod handles;
mod write;

use std::{cell::RefCell, ops::Range, rc::Rc};

use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{
    File, FileSystemDirectoryHandle, FileSystemFileHandle, FileSystemHandle, FileSystemHandleKind,
    FileSystemRemoveOptions,
};

use handles::{children, directory, file, forget, found, in_parent, resolved};
use wasm_bindgen_futures::JsFuture;
pub use write::write_durably;

use super::{
    buffer::array_of,
    locks::{WebLocks, check_locks},
    value::{global, opaque},
};
use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        ports::Runtime,
        task::Task,
        value::Value,
    },
    store::{Backend, DirEntry, FileInfo, FileReader, Guard, Locks, Path},
};

#[wasm_bindgen]
extern "C" {
    type MovableFile;

    // Not in web-sys. WebKit only knows the form with both arguments.
    #[wasm_bindgen(method, catch, js_name = "move")]
    fn move_to(
        this: &MovableFile,
        folder: &FileSystemDirectoryHandle,
        name: &str,
    ) -> Result<Promise, JsValue>;
}

pub struct Opfs {
    app_id: Rc<RefCell<Rc<str>>>,
    /// Calls [`write_durably`] in the storage worker. `None` if this thread can do so itself.
    writer: RefCell<Option<Value>>,
}

impl Opfs {
    /// `app_id` must be final by the time of [`Self::start`].
    pub fn new(app_id: Rc<RefCell<Rc<str>>>) -> Self {
        Self {
            app_id,
            writer: RefCell::default(),
        }
    }

    /// `start_worker` gives the function that writes in a worker.
    pub async fn start(&self, start_worker: Task<'_, Value>) -> Result<()> {
        if !global()
            .member("navigator")?
            .member("storage")?
            .member("getDirectory")?
            .is_function()
        {
            return Err(Kind::Plain.error("this browser does not have it"));
        }
        // Private windows often have it and refuse it.
        directory("", false).await?;
        if !global().member("FileSystemSyncAccessHandle")?.is_function() {
            let writer = start_worker.await?;
            self.writer.replace(Some(writer));
        }
        Ok(())
    }

    pub async fn directory_handle(&self, path: &Path) -> Result<Option<JsValue>> {
        Ok(found(directory(&self.absolute(path), false).await)?.map(Into::into))
    }

    async fn write_array(
        &self,
        path: &Path,
        size: Option<u64>,
        at: u64,
        bytes: Uint8Array,
    ) -> Result<()> {
        check_locks()?;
        let path = self.absolute(path);
        let (least, most) = (
            size.unwrap_or(at) as f64,
            size.map_or(f64::MAX, |size| size as f64),
        );
        let Some(writer) = self.writer.borrow().clone() else {
            return Ok(write_durably(&path, at as f64, &bytes, least..=most).await?);
        };
        let args = [
            path.as_str().into(),
            at.into(),
            opaque(bytes.into()),
            least.into(),
            most.into(),
        ];
        Ok(writer.call(&Value::Undefined, &args).await.map(drop)?)
    }

    fn absolute(&self, path: &Path) -> String {
        format!("{}/{path}", self.scope())
    }
}

impl FileReader for File {
    fn info(&self) -> FileInfo {
        FileInfo {
            last_modified: self.last_modified(),
            size: self.size() as u64,
            media_type: self.type_(),
        }
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        // Begun now, so that the browser reads while the caller parses the slice before.
        let slice = match range == (0..self.size() as u64) {
            // Slicing is a round trip to another process.
            true => Ok(self.clone().into()),
            false => self.slice_with_f64_and_f64(range.start as f64, range.end as f64),
        };
        let reading = slice.map(|slice| JsFuture::from(slice.array_buffer()));
        Box::pin(async { Ok(Uint8Array::new(&reading?.await?).to_vec()) })
    }

    fn read_buffer<'a>(&'a self, _: &'a dyn Runtime) -> Task<'a, Rc<dyn Buffer>> {
        Box::pin(async {
            Ok(Rc::new(Uint8Array::new(&JsFuture::from(self.array_buffer()).await?)) as _)
        })
    }
}

impl Locks for Opfs {
    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        WebLocks(self.scope()).try_lock(name)
    }

    fn lock(&self, name: &str) -> Task<'static, Guard> {
        WebLocks(self.scope()).lock(name)
    }
}

impl Backend for Opfs {
    fn scope(&self) -> String {
        format!("apps/{}", self.app_id.borrow())
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async move {
            let path = self.absolute(path);
            let opened = async { resolved::<File>(file(&path, false).await?.get_file()).await };
            Ok(found(opened.await)?.map(|file| Box::new(file) as _))
        })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(self.write_array(path, None, at, bytes.into()))
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(self.write_array(path, Some(size), at, bytes.into()))
    }

    fn write_buffer<'a>(&'a self, path: &'a Path, buffer: &'a dyn Buffer) -> Task<'a, ()> {
        Box::pin(self.write_array(path, None, 0, array_of(buffer)))
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        Box::pin(async move {
            let (from, to) = (self.absolute(from), self.absolute(to));
            let moved: MovableFile = file(&from, false).await?.unchecked_into();
            let move_to = |folder: &FileSystemDirectoryHandle, name: &str| {
                check_locks()?;
                moved.move_to(folder, name)
            };
            Ok(in_parent(&to, true, &move_to).await.map(drop)?)
        })
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        Box::pin(async move {
            let (path, options) = (self.absolute(path), FileSystemRemoveOptions::new());
            options.set_recursive(recursive);
            let remove = |folder: &FileSystemDirectoryHandle, name: &str| {
                check_locks()?;
                Ok(folder.remove_entry_with_options(name, &options))
            };
            let removed = in_parent(&path, false, &remove).await;
            forget(&path);
            Ok(found(removed)?.is_some())
        })
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        Box::pin(async move {
            let listed = |handle: FileSystemHandle| DirEntry {
                name: handle.name(),
                is_directory: handle.kind() == FileSystemHandleKind::Directory,
            };
            Ok(children(&self.absolute(path))
                .await?
                .map(|handles| handles.into_iter().map(listed).collect()))
        })
    }

    /// All are asked for at once, which is several times quicker than one after another.
    fn file_infos<'a>(&'a self, path: &'a Path) -> Task<'a, Vec<(String, FileInfo)>> {
        Box::pin(async move {
            let handles = children(&self.absolute(path)).await?.into_iter().flatten();
            let files = handles.filter(|handle| handle.kind() == FileSystemHandleKind::File);
            let opening: Vec<_> = files
                .map(|file| {
                    JsFuture::from(file.unchecked_into::<FileSystemFileHandle>().get_file())
                })
                .collect();
            let mut infos = Vec::new();
            for file in opening {
                infos.extend(
                    found(file.await)?
                        .map(File::unchecked_from_js)
                        .map(|file| (file.name(), file.info())),
                );
            }
            Ok(infos)
        })
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        Box::pin(async move { Ok(directory(&self.absolute(path), true).await.map(drop)?) })
    }
}
