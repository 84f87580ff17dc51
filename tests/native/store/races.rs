//! A list that runs while the same store rewrites its catalogue.

use chatkeep::files::Table;
use futures_lite::future::{yield_now, zip};
use serde_json::Value as Json;

use crate::library::{
    samples::session_row,
    shelf::{Shelf, column},
};

/// Three chats, of which `grown` has a turn that the catalogue has not seen.
fn three_chats() -> Shelf {
    let mut shelf = Shelf::new();
    for name in ["grown", "changed", "other"] {
        shelf.write(name, &session_row("user", "Hi", 1), false);
    }
    shelf.list();
    shelf.world.idle(3000);
    shelf.write("grown", &session_row("user", "Again", 9000), true);
    shelf.reload();
    shelf
}

/// Starts the list `lead` steps after the change or, if that is negative, before it.
fn list_during(shelf: &Shelf, lead: i32, change: impl Future) -> Json {
    let after = async |steps: i32| {
        for _ in 0..steps {
            yield_now().await;
        }
    };
    let listed = async {
        after(lead).await;
        shelf.library.list(Default::default()).await.unwrap()
    };
    let changed = async {
        after(-lead).await;
        change.await
    };
    serde_json::from_str(&shelf.world.wait(zip(listed, changed)).0).unwrap()
}

#[test]
fn what_a_list_learns_during_a_checkpoint_is_saved_before_the_mark_goes() {
    for lead in -20..40 {
        let mut shelf = three_chats();
        list_during(&shelf, lead, shelf.library.delete("changed"));
        shelf.world.idle(70_000);
        shelf.reload();
        assert_eq!(shelf.list()[0]["updatedAt"], 9000, "{lead}");
    }
}

#[test]
fn a_list_has_a_chat_that_is_rewritten_meanwhile() {
    for lead in -20..40 {
        let shelf = three_chats();
        let (store, row) = (shelf.world.store(), session_row("user", "Other", 2));
        let rewritten = store.write(Table::chats(), "changed".into(), row.into_bytes().into());
        let listed = list_during(&shelf, lead, rewritten);
        assert_eq!(column(&listed, "name").len(), 3, "{lead}");
    }
}
