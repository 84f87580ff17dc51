//! A back end that can be closed for good, so that nothing writes to a store once that has been erased.

use std::{cell::Cell, future::ready, rc::Rc};

use super::{Backend, DirEntry, FileReader, Locks, Path};
use crate::base::{Buffer, error::Kind, task::Task};

pub const ERASED: Kind = Kind::Coded("APP_DATA_ERASED");

pub struct Gate {
    inner: Rc<dyn Backend>,
    is_closed: Cell<bool>,
}

impl Gate {
    pub fn new(inner: Rc<dyn Backend>) -> Rc<Self> {
        Rc::new(Self {
            inner,
            is_closed: Cell::new(false),
        })
    }

    pub fn close(&self) {
        self.is_closed.set(true);
    }

    fn pass<'a, T: 'a>(&'a self, call: impl FnOnce(&'a dyn Backend) -> Task<'a, T>) -> Task<'a, T> {
        match self.is_closed.get() {
            true => Box::pin(ready(Err(
                ERASED.error("the store has been erased; open it again to start afresh")
            ))),
            false => call(self.inner.as_ref()),
        }
    }
}

impl Backend for Gate {
    fn locks(&self) -> Rc<dyn Locks> {
        self.inner.locks()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        self.pass(|inner| inner.open(path))
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.pass(|inner| inner.write(path, at, bytes))
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.pass(|inner| inner.append(path, size, at, bytes))
    }

    fn write_buffer<'a>(&'a self, path: &'a Path, buffer: &'a dyn Buffer) -> Task<'a, ()> {
        self.pass(|inner| inner.write_buffer(path, buffer))
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        self.pass(|inner| inner.rename(from, to))
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        self.pass(|inner| inner.remove(path, recursive))
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        self.pass(|inner| inner.list(path))
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        self.pass(|inner| inner.create_directory(path))
    }
}
