//! Sync between devices that run real services and sessions, through a remote in memory.

mod attachments;
mod branches;
mod cipher;
mod clock;
mod copies;
mod costs;
mod deletes;
mod device;
mod devices;
mod failures;
mod history;
mod keys;
mod merging;
mod network;
mod pace;
mod simulation;
mod upheavals;
mod values;
mod verdict;
