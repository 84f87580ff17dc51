//! The memory back end, able to count its work and to fail or crash at its Nth call.

use std::{
    cell::{Cell, RefCell},
    ops::Range,
    pin::pin,
    rc::Rc,
    task::{Context, Poll, Waker},
};

use chatkeep::{
    base::{
        error::{Error, Kind, Result},
        ports::Runtime,
        task::Task,
    },
    files::{
        Backend, DirEntry, FileInfo, FileReader, Locks, MemoryBackend, Path, changed_meanwhile,
        child,
    },
};
use futures_lite::future::yield_now;

use super::value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// One call fails and has no effect.
    Failure,
    /// One call stops part of the way, in thousandths, and every later one fails.
    Crash(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    pub calls: usize,
    pub bytes_read: u64,
    pub bytes_written: usize,
}

struct CountedFile {
    file: Box<dyn FileReader>,
    work: Rc<RefCell<Work>>,
    chat_bytes_read: Option<Rc<Cell<u64>>>,
}

impl FileReader for CountedFile {
    fn info(&self) -> FileInfo {
        self.file.info()
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        let mut work = self.work.borrow_mut();
        work.calls += 1;
        work.bytes_read += range.end - range.start;
        if let Some(read) = &self.chat_bytes_read {
            read.set(read.get() + range.end - range.start);
        }
        self.file.read(range)
    }
}

/// The progress at which a crash leaves the target of a rename empty, and not removed.
pub const EMPTYING: usize = 300;

pub struct Disk {
    pub files: MemoryBackend,
    pub work: Rc<RefCell<Work>>,
    pub chat_bytes_read: Rc<Cell<u64>>,
    /// The most bytes that its files may have together.
    pub quota: Cell<Option<u64>>,
    calls_until_fault: Cell<Option<(usize, Fault)>>,
    crashed: Cell<bool>,
    struck: Cell<bool>,
}

impl Disk {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self {
            files: MemoryBackend::new(runtime),
            work: Rc::default(),
            chat_bytes_read: Rc::default(),
            quota: Cell::new(None),
            calls_until_fault: Cell::new(None),
            crashed: Cell::new(false),
            struck: Cell::new(false),
        }
    }

    pub fn plan(&self, good_calls: usize, fault: Fault) {
        self.calls_until_fault.set(Some((good_calls, fault)));
    }

    pub fn has_crashed(&self) -> bool {
        self.crashed.get()
    }

    /// Makes it work again, and tells whether the planned fault happened.
    pub fn repair(&self) -> bool {
        self.calls_until_fault.set(None);
        self.crashed.set(false);
        self.struck.replace(false)
    }

    /// The path and the bytes of every file below `folder`, sorted. It is no call, and cannot fail.
    pub fn files_below(&self, folder: &str) -> Vec<(String, Vec<u8>)> {
        let mut files = Vec::new();
        for entry in at_once(self.files.list(folder)).unwrap_or_default() {
            let path = child(folder, &entry.name);
            match self.file(&path) {
                Some(bytes) => files.push((path, bytes)),
                None => files.extend(self.files_below(&path)),
            }
        }
        files.sort();
        files
    }

    pub fn file(&self, path: &str) -> Option<Vec<u8>> {
        let file = at_once(self.files.open(path))?;
        Some(at_once(file.read(0..file.info().size)))
    }

    /// Writes a file as another program would.
    pub fn put(&self, path: &str, bytes: &[u8]) {
        at_once(self.files.write(path, 0, bytes));
    }

    pub fn unlink(&self, path: &str) {
        at_once(self.files.remove(path, true));
    }

    pub fn used(&self) -> u64 {
        self.files_below("")
            .iter()
            .map(|(_, bytes)| bytes.len() as u64)
            .sum()
    }

    /// The paths of the files that have `text` in their names or their bytes.
    pub fn holders_of(&self, text: &str) -> Vec<String> {
        let holds = |(path, bytes): &(String, Vec<u8>)| {
            path.contains(text) || String::from_utf8_lossy(bytes).contains(text)
        };
        self.files_below("")
            .into_iter()
            .filter(holds)
            .map(|(path, _)| path)
            .collect()
    }

    async fn size_of(&self, path: &Path) -> u64 {
        self.files
            .open(path)
            .await
            .unwrap()
            .map_or(0, |file| file.info().size)
    }

    async fn check_room(&self, path: &Path, size: u64) -> Result<()> {
        let growth = size.saturating_sub(self.size_of(path).await);
        match self
            .quota
            .get()
            .is_some_and(|quota| growth > 0 && self.used() + growth > quota)
        {
            true => Err(Error::thrown(
                value!({ "name": "QuotaExceededError", "message": "the disk is full" }),
            )),
            false => Ok(()),
        }
    }

    /// `Some` if this call is the one that crashes.
    async fn begin(&self) -> Result<Option<usize>> {
        self.work.borrow_mut().calls += 1;
        // Real storage lets other tasks run.
        yield_now().await;
        match self.calls_until_fault.take() {
            _ if self.crashed.get() => Err(broken()),
            None => Ok(None),
            Some((0, fault)) => {
                self.struck.set(true);
                self.crashed.set(fault != Fault::Failure);
                match fault {
                    Fault::Failure => Err(broken()),
                    Fault::Crash(progress) => Ok(Some(progress)),
                }
            }
            Some((left, fault)) => {
                self.calls_until_fault.set(Some((left - 1, fault)));
                Ok(None)
            }
        }
    }

    fn whole<'a, T>(&'a self, call: impl FnOnce() -> Task<'a, T> + 'a) -> Task<'a, T> {
        Box::pin(async move {
            match self.begin().await? {
                Some(_) => Err(broken()),
                None => call().await,
            }
        })
    }
}

fn at_once<T>(task: Task<'_, T>) -> T {
    match pin!(task).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome.unwrap(),
        Poll::Pending => panic!("the memory back end never waits"),
    }
}

fn broken() -> Error {
    Kind::Plain.error("the disk failed")
}

impl Backend for Disk {
    fn locks(&self) -> Rc<dyn Locks> {
        self.files.locks()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async {
            let file = self.whole(|| self.files.open(path)).await?;
            let chat_bytes_read = path
                .starts_with("chats/")
                .then(|| self.chat_bytes_read.clone());
            Ok(file.map(|file| {
                Box::new(CountedFile {
                    file,
                    work: self.work.clone(),
                    chat_bytes_read,
                }) as _
            }))
        })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(async move {
            self.work.borrow_mut().bytes_written += bytes.len();
            self.check_room(path, at + bytes.len() as u64).await?;
            let Some(progress) = self.begin().await? else {
                return self.files.write(path, at, bytes).await;
            };
            let start = &bytes[..bytes.len() * progress / 1000];
            self.files.write(path, at, start).await?;
            Err(broken())
        })
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(async move {
            match self.size_of(path).await == size {
                true => self.write(path, at, bytes).await,
                false => Err(changed_meanwhile()),
            }
        })
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        Box::pin(async move {
            match self.begin().await? {
                None => return self.files.rename(from, to).await,
                // As Firefox does, which drops a file's bytes before its entry.
                Some(EMPTYING) if self.files.open(to).await?.is_some() => {
                    self.files.write(to, 0, b"").await?
                }
                Some(_) => drop(self.files.remove(to, false).await?),
            }
            Err(broken())
        })
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        self.whole(move || self.files.remove(path, recursive))
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        self.whole(|| self.files.list(path))
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        self.whole(|| self.files.create_directory(path))
    }
}
