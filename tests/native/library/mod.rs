//! `ChatLibrary`, on the test disk.

mod backups;
mod damaged_exports;
mod damaged_fields;
mod exports;
mod filters;
mod forks;
mod from_chatgpt;
mod from_claude;
mod from_lists;
mod from_open_webui;
mod from_others;
mod import_limits;
mod import_reports;
mod import_streams;
mod listing;
mod metadata;
mod paging;
mod recall;
pub mod samples;
mod search;
pub mod shelf;
mod status;
mod usage;
mod words;
