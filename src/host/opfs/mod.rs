//! The OPFS back end. Any thread can read it, and only a dedicated worker can write to it.

mod handles;
mod names;
mod read;
mod write;

use std::rc::Rc;

use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{
    FileSystemDirectoryHandle, FileSystemHandle, FileSystemHandleKind, FileSystemRemoveOptions,
};

use handles::{children, directory, file, forget, found, in_parent, with_file};
pub use names::{VERBATIM_MARK, with_safe_names};
use read::OpfsFile;
use write::{Writer, Writing};

use super::{
    buffer::array_of,
    locks::{check_locks, locks_of},
    value::global,
};
use crate::{
    base::{
        Buffer,
        error::{Error, Kind, Result},
        task::Task,
    },
    files::{Backend, DirEntry, Engine, FileReader, Locks, Path},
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
    /// The app's folder, from the root of the file system.
    folder: String,
    writer: Rc<Writer>,
    locks: Rc<dyn Locks>,
}

impl Opfs {
    /// With `is_successor`, it takes the place of a worker that has died, whose files may still be open.
    pub fn new(app_id: &str, is_successor: bool) -> Self {
        let (folder, writer) = (
            Engine::Opfs.scope(app_id),
            Rc::new(Writer::new(is_successor)),
        );
        let closing = writer.clone();
        Self {
            locks: locks_of(&folder, Some(Rc::new(move || closing.close_files()))),
            folder,
            writer,
        }
    }

    /// Fails with the reason why it cannot be used. `no_worker` is why this is not running in a worker.
    pub async fn check(&self, no_worker: Option<Error>) -> Result<()> {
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
        match no_worker {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    pub async fn directory_handle(&self, path: &Path) -> Result<Option<JsValue>> {
        Ok(found(directory(&self.absolute(path), false).await)?.map(Into::into))
    }

    fn write_array<'a>(
        &'a self,
        path: &'a Path,
        size: Option<u64>,
        at: u64,
        bytes: Uint8Array,
    ) -> Task<'a, ()> {
        Box::pin(async move {
            check_locks()?;
            Ok(self
                .writer
                .write(&self.absolute(path), Writing { size, at, bytes })
                .await?)
        })
    }

    fn absolute(&self, path: &Path) -> String {
        format!("{}/{path}", self.folder)
    }
}

impl Backend for Opfs {
    fn locks(&self) -> Rc<dyn Locks> {
        self.locks.clone()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async move {
            let path = self.absolute(path);
            let opened = with_file(&path, false, |file| file.get_file()).await;
            Ok(found(opened)?.map(|file| Box::new(OpfsFile::new(file.unchecked_into())) as _))
        })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.write_array(path, None, at, bytes.into())
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.write_array(path, Some(size), at, bytes.into())
    }

    fn write_buffer<'a>(&'a self, path: &'a Path, buffer: &'a dyn Buffer) -> Task<'a, ()> {
        self.write_array(path, None, 0, array_of(buffer))
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        Box::pin(async move {
            let (from, to) = (self.absolute(from), self.absolute(to));
            forget(&from);
            forget(&to);
            let moved: MovableFile = file(&from, false).await?.unchecked_into();
            let move_to = |folder: &FileSystemDirectoryHandle, name: &str| {
                check_locks()?;
                moved.move_to(folder, name)
            };
            Ok(self
                .writer
                .when_closed(async || in_parent(&to, true, &move_to).await)
                .await
                .map(drop)?)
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
            let removed = self
                .writer
                .when_closed(async || in_parent(&path, false, &remove).await)
                .await;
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

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        Box::pin(async move { Ok(directory(&self.absolute(path), true).await.map(drop)?) })
    }
}
