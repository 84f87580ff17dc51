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
mod metadata;
mod paging;
pub mod samples;
mod search;
pub mod shelf;
