//! `ChatLibrary`, on the test disk.

mod backups;
mod exports;
mod forks;
mod from_chatgpt;
mod from_claude;
mod from_others;
mod import_limits;
mod import_reports;
mod import_streams;
mod listing;
mod many_chats;
mod metadata;
mod paging;
mod samples;
mod search;
mod shelf;
