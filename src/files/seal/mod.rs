//! Encryption at rest: a back end that wraps another, and the keys that backups and sync use too.
//! docs/format.md has the layout.

mod archive;
mod backend;
mod cipher;
mod key;
mod key_files;
mod migration;
mod names;
mod packing;
mod partly;
mod pieces;
mod reader;
mod secret;

pub use archive::Archive;
pub use backend::{Sealed, SealedLogs};
pub use cipher::{Cipher, CipherJob, Crypto, Mac, NONCE, TAG};
pub use key::{DataKey, Envelope};
pub use migration::seal_plain_files;
pub use secret::Secret;
