//! A listed chat's status. The agreement test compares it with a service's after random programs.

use futures_lite::future::poll_once;

use super::shelf::*;
use crate::support::{CHAT, service::Piece};

fn status(shelf: &Shelf) -> String {
    column(&shelf.list(), "status").remove(0)
}

#[test]
fn it_follows_a_turn_until_its_tab_dies() {
    let shelf = Shelf::new();
    let (world, tab) = (&shelf.world, shelf.world.tab());
    world.wait(tab.ask("q1")).unwrap();
    assert_eq!(status(&shelf), "idle");

    tab.app
        .model
        .will([Piece::Text("Well".into()), Piece::Wait(60_000)]);
    let asked = tab.ask("q2");
    tab.spawn(async { drop(asked.await) });
    for wait in [50, 2000] {
        world.idle(wait);
        assert_eq!(status(&shelf), "answering");
    }
    let mut ended = Box::pin(shelf.library.turn_ended(CHAT));
    assert!(world.run(poll_once(&mut ended)).is_none());
    tab.kill();
    world.wait(ended).unwrap();
    assert_eq!(status(&shelf), "interrupted");

    world.wait(world.tab().ask("q3")).unwrap();
    assert_eq!(status(&shelf), "idle");
}

#[test]
fn a_call_waits_only_in_the_store_that_made_it() {
    for (question, waiting) in [("q1 book", "approval"), ("q1 pick", "pending")] {
        let (mut shelf, other) = (Shelf::new(), Shelf::new());
        shelf.world.wait(shelf.world.tab().ask(question)).unwrap();
        assert_eq!(status(&shelf), waiting);
        shelf.world.idle(70_000);
        shelf.reload();
        shelf.world.disk.chat_bytes_read.take();
        assert_eq!(
            (
                status(&shelf).as_str(),
                shelf.world.disk.chat_bytes_read.take()
            ),
            (waiting, 0)
        );

        other.world.runtime.random.set(1 << 24);
        other.restore(&shelf.back_up(&[CHAT])).unwrap();
        assert_eq!(status(&other), "interrupted");
    }
}
