//! Which back end `auto` picks. It must never show an empty store in place of the app's data.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Opfs,
    IndexedDb,
}

/// What a look at one back end found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    Data,
    Nothing,
    /// It is missing or refused, so there is no telling.
    Unknown,
}

/// `noted` is where the app's data went before, as far as IndexedDB remembers. `None` means that it
/// is free to go to OPFS if a real write works there, and else to IndexedDB.
pub fn bound_engine(noted: Option<Engine>, opfs: Holding, indexed_db: Holding) -> Option<Engine> {
    use {Engine::*, Holding::*};
    match (noted, opfs, indexed_db) {
        (Some(IndexedDb), _, Data) => Some(IndexedDb),
        (_, Data, _) | (Some(Opfs), Unknown, _) => Some(Opfs),
        // Opening it then fails, which is the point.
        (_, _, Data | Unknown) | (Some(IndexedDb), ..) => Some(IndexedDb),
        (Some(Opfs) | None, _, Nothing) => None,
    }
}
