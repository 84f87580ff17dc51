//! The store: an app's tables and chats, behind one port. docs/format.md has its files.
//!
//! Only [`LocalStore`] knows how to survive a crash. Everyone else says [`Store::commit`] and asks
//! [`Store::changes_since`], in the same thread or through a [`RemoteStore`].

mod changes;
mod chat_list;
mod chat_store;
mod follower;
mod join;
mod layout;
mod local;
mod notice;
mod port;
mod postings;
mod records;
pub mod segment;
mod stored_chat;
mod stored_chats;
mod version;

pub use changes::{Change, File, NewChat, NewSegment, NoteBasis, Outcome};
pub use chat_list::ChatList;
pub use chat_store::{ChatLock, ChatStore, Cursor, OpenLog, Purpose, Start, open_store, replaced};
pub use follower::{Follower, Reader, Replica, Writer};
pub use join::{Joined, files_to_store, is_readable, join_chat, join_into, repeat_erasures};
pub use layout::{CHAT_LOCKS, CLAIM_LOCKS, STORE_LOCK, has_store_lock, note_key, value_slot};
pub use local::LocalStore;
pub use notice::{Action, Notice, Publish};
pub use port::{
    Changes, ChangesCursor, Channel, ListedChat, Query, RemoteStore, Removal, SegmentInfo, Slice,
    Source, Store, Wanted, serve,
};
pub use records::{no_such_chat, time_of_note};
pub use stored_chat::{StoredChat, with_chat};
pub use stored_chats::StoredChats;
pub use version::{Relation, Stamp, Version};
