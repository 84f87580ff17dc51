//! The little that a store without a key knows of sealing.

use super::Backend;
use crate::base::{
    error::{Error, Fault, Kind, Result},
    ports::Runtime,
};

const SEALED: &str = ".chatkeep.sealed";
pub(super) const SEALED_FILES: &str = ".chatkeep.sealed/files";

/// Every sealed store has this file.
pub(super) const FIRST_KEY_FILE: &str = ".chatkeep.sealed/key-0";

const DAMAGED_CODE: &str = "APP_DATA_DAMAGED";

pub const LOCKED: Kind = Kind::Coded("APP_DATA_LOCKED");
pub const DAMAGED: Kind = Kind::Coded(DAMAGED_CODE);

/// Another tab may seal the store at any time. So this is also asked before a file is made or removed, and
/// before one that was moved could pass for missing.
pub async fn check_unsealed(backend: &dyn Backend) -> Result<()> {
    match backend.open(FIRST_KEY_FILE).await? {
        Some(_) => Err(LOCKED.error("the store is encrypted; open it with the option encryption")),
        None => Ok(()),
    }
}

/// Whether sealed bytes were found changed. Sealing may run in another wasm instance.
pub fn is_damage(error: &Error) -> bool {
    match error.fault() {
        Fault::Thrown(thrown) => {
            thrown.member("code").unwrap_or_default().as_str() == Some(DAMAGED_CODE)
        }
        _ => error.kind() == Some(DAMAGED),
    }
}

/// Removes a sealed store without its key. The key goes last, so that a crash leaves a store which is
/// still locked, and not one that looks empty and has files which can never be read.
pub async fn erase_sealed(backend: &dyn Backend) -> Result<()> {
    backend.remove(SEALED_FILES, true).await?;
    backend.remove(SEALED, true).await.map(drop)
}

/// Logs damage and counts the value as missing, which suits a value that a chat can go on without.
pub fn unless_damaged<T>(runtime: &dyn Runtime, read: Result<Option<T>>) -> Result<Option<T>> {
    match read {
        Err(error) if is_damage(&error) => {
            runtime.log_error(error);
            Ok(None)
        }
        read => read,
    }
}
