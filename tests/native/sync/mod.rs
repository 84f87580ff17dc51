//! Sync between devices that run real services and sessions, through a remote in memory.

mod cipher;
mod clock;
mod costs;
mod device;
mod failures;
mod history;
mod merging;
mod network;
mod pace;
mod simulation;
mod upheavals;
mod verdict;
