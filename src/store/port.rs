//! All that can be asked of a store, and how a call reaches one in another thread or wasm instance.

use std::{ops::Range, rc::Rc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Change, Outcome, Relation, Stamp, Version};
use crate::{
    base::{
        Bytes,
        error::{Kind, Result},
        task::Task,
        wire::Packet,
    },
    chat::{ChatKind, Ending, Identity, Outline, Usage},
    files::{DAMAGED, ERASED, FileInfo, LOCKED, Locks, Table},
};

/// Which of a chat's bytes a query asks for. One answer has at most about a megabyte of them.
#[derive(Clone, Serialize, Deserialize)]
pub enum Wanted {
    /// The bytes after the version `since` or, if the file does not continue that, from its start.
    Added,
    Last(u64),
    Range(Range<u64>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Query {
    pub name: Rc<str>,
    pub since: Version,
    pub wanted: Wanted,
    pub with_outline: bool,
    /// An append is likely to follow, so the store takes the chat's lock now and keeps it for a moment.
    pub to_write: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Slice {
    pub version: Version,
    /// What has become of the file since the version in the query.
    pub relation: Relation,
    /// Where `bytes` start in the file.
    pub start: u64,
    pub bytes: Bytes,
    pub outline: Option<Outline>,
    /// The chat's title and metadata, as [`crate::chat::About::to_text`] gives them.
    pub about: Rc<str>,
    /// Rises with each change to the title, the metadata or the memory note.
    pub edits: u32,
    /// The chat was imported, restored or forked at this time. It is 0 for any other chat.
    pub restored_at: u64,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    Chat(Rc<str>),
    Segment(Rc<str>),
}

/// How far a caller has followed a store's changes. The default is before all of them.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ChangesCursor {
    pub(super) store: u64,
    pub(super) change: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ListedChat {
    pub name: Rc<str>,
    pub stamp: Stamp,
    pub length: u64,
    pub edits: u32,
    pub about: Rc<str>,
    pub kind: Option<ChatKind>,
    /// The title that it has unless one was set.
    pub default_title: Option<Rc<str>>,
    /// When its last message was written or, without one, its file.
    pub time: f64,
    pub ending: Ending,
    pub usage: Usage,
    /// Some row changes a message above it, so a message's own row may not be all there is to it.
    pub is_amended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentInfo {
    pub id: Rc<str>,
    /// How many of its first bytes are its head, and how many it has in all.
    pub head: u64,
    pub size: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Changes {
    pub cursor: ChangesCursor,
    /// The cursor was not this store's, so `chats` are all that there are.
    pub is_whole: bool,
    pub chats: Vec<ListedChat>,
    pub removed: Vec<Rc<str>>,
    /// All the segments of the index.
    pub segments: Vec<SegmentInfo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Removal {
    Removed,
    Absent,
    NotEmpty,
}

/// Defines [`Store`], its implementation by [`RemoteStore`], and the other end of that, from one list.
macro_rules! store_port {
    ($($(#[$doc:meta])* fn $method:ident($($argument:ident: $type:ty),*) -> $result:ty;)+) => {
        pub trait Store {
            /// The locks that every tab with this store shares.
            fn locks(&self) -> Rc<dyn Locks>;

            $($(#[$doc])* fn $method(&self, $($argument: $type),*) -> Task<'_, $result>;)+
        }

        #[expect(non_camel_case_types, reason = "the variants are the methods' names")]
        enum Method { $($method),+ }

        impl Store for RemoteStore {
            fn locks(&self) -> Rc<dyn Locks> {
                self.locks.clone()
            }

            $(fn $method(&self, $($argument: $type),*) -> Task<'_, $result> {
                opened(self.call(Method::$method, Packet::of(&($($argument,)*))))
            })+
        }

        fn dispatch(store: &dyn Store, method: u8, request: Packet) -> Result<Task<'_, Packet>> {
            $(if method == Method::$method as u8 {
                let ($($argument,)*): ($($type,)*) = request.open()?;
                return Ok(packed(store.$method($($argument),*)));
            })+
            Err(Kind::Plain.error("the store has no such method"))
        }
    };
}

store_port! {
    /// Makes each change durable, or refuses it as outdated. Each is all or nothing by itself.
    fn commit(changes: Vec<Change>) -> Vec<Outcome>;

    /// The chats that have changed since `cursor`, in any tab.
    fn changes_since(cursor: ChangesCursor) -> Changes;

    /// Lists the folder, so that the next changes have the chats that other programs have put there.
    fn discover() -> ();

    /// `None` if there is no such chat. It takes no lock, unless the query is `to_write`.
    fn read_chat(query: Query) -> Option<Slice>;

    /// Reads all the ranges side by side. One whose file has changed or gone gives other bytes, or `None`.
    fn read_ranges(ranges: Vec<(Source, Range<u64>)>) -> Vec<Option<Bytes>>;

    fn attachment(id: Rc<str>) -> Option<Bytes>;

    /// Whether an attachment is there, without reading it.
    fn has_attachment(id: Rc<str>) -> bool;

    /// The store has no id until that is asked for with `creates`.
    fn identity(creates: bool) -> Identity;

    /// A key's value, or with a `range` that part of it. `None` if it is missing.
    fn read(table: Table, key: Rc<str>, range: Option<Range<u64>>) -> Option<(FileInfo, Bytes)>;

    /// Replaces a key's value, all or nothing.
    fn write(table: Table, key: Rc<str>, bytes: Bytes) -> ();

    /// Adds to a key's value. False, with nothing written, unless that has `size` bytes.
    fn append(table: Table, key: Rc<str>, size: u64, bytes: Bytes) -> bool;

    fn delete(table: Table, keys: Vec<Rc<str>>) -> ();

    /// The table's keys, sorted.
    fn keys(table: Table) -> Vec<String>;

    /// Deletes every key of the table and, with `removes`, the table too.
    fn clear(table: Table, removes: bool) -> ();

    fn clear_all() -> ();

    fn create_table(table: Table) -> ();

    fn remove_empty_table(table: Table) -> Removal;

    /// With `stored`, the tables that exist, sorted. Otherwise those that were read from or written to.
    fn tables(stored: bool) -> Vec<Table>;
}

/// Takes a call to [`serve`] and brings back its answer. The call must be under way when this returns.
pub trait Channel {
    fn call(&self, method: u8, request: Packet) -> Task<'static, Packet>;
}

/// A store in another thread or wasm instance.
pub struct RemoteStore {
    pub channel: Rc<dyn Channel>,
    pub locks: Rc<dyn Locks>,
}

/// The kinds of error that a caller on the far side can still tell apart. An answer's last byte is its
/// place in this list, or [`SUCCESS`].
const KINDS: [Kind; 8] = [
    Kind::BadInput,
    Kind::NotFound,
    Kind::LimitExceeded,
    Kind::WrongFormat,
    Kind::TransactionSettled,
    LOCKED,
    DAMAGED,
    ERASED,
];
const SUCCESS: u8 = u8::MAX;

impl RemoteStore {
    fn call(&self, method: Method, request: Packet) -> Task<'static, Packet> {
        let answered = self.channel.call(method as u8, request);
        Box::pin(async {
            let mut answer = answered.await?;
            match answer
                .message
                .pop()
                .and_then(|status| KINDS.get(usize::from(status)))
            {
                Some(kind) => Err(kind.error(String::from_utf8_lossy(&answer.message))),
                None => Ok(answer),
            }
        })
    }
}

/// Answers one call of a [`RemoteStore`].
pub async fn serve(store: &dyn Store, method: u8, request: Packet) -> Result<Packet> {
    let (mut answer, status) = match dispatch(store, method, request)?.await {
        Ok(answer) => (answer, SUCCESS),
        Err(error) => {
            let Some(status) = KINDS.iter().position(|kind| error.kind() == Some(*kind)) else {
                return Err(error);
            };
            (
                Packet {
                    message: error.describe().into_bytes(),
                    ..Packet::default()
                },
                status as u8,
            )
        }
    };
    answer.message.push(status);
    Ok(answer)
}

fn opened<T: DeserializeOwned + 'static>(answer: Task<'static, Packet>) -> Task<'static, T> {
    Box::pin(async { answer.await?.open() })
}

fn packed<'a, T: Serialize + 'a>(result: Task<'a, T>) -> Task<'a, Packet> {
    Box::pin(async { Ok(Packet::of(&result.await?)) })
}
