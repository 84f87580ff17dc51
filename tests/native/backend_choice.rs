//! What `auto` picks, for everything that it can find.

use chatkeep::files::{
    Engine::{IndexedDb, Opfs},
    Holding::{Data, Nothing, Unknown},
    bound_engine,
};

#[test]
fn auto_is_free_to_choose_only_when_no_data_can_be_hidden_by_it() {
    let (o, i, free) = (Some(Opfs), Some(IndexedDb), None);
    // In OPFS, in IndexedDB, and the choice if the note names neither, OPFS and IndexedDB.
    let table = [
        (Nothing, Nothing, [free, free, i]),
        (Nothing, Data, [i, i, i]),
        (Nothing, Unknown, [i, i, i]),
        (Data, Nothing, [o, o, o]),
        (Data, Data, [o, o, i]),
        (Data, Unknown, [o, o, o]),
        (Unknown, Nothing, [free, o, i]),
        (Unknown, Data, [i, o, i]),
        (Unknown, Unknown, [i, o, i]),
    ];
    for (opfs, indexed_db, expected) in table {
        let chosen = [None, o, i].map(|noted| bound_engine(noted, opfs, indexed_db));
        assert_eq!(chosen, expected, "{opfs:?}, {indexed_db:?}");
    }
}
