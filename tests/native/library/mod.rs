//! `ChatLibrary`, on the test disk.

mod backups;
mod exports;
mod forks;
mod import_limits;
mod import_streams;
mod listing;
mod metadata;
mod paging;
mod samples;
mod search;
mod shelf;
