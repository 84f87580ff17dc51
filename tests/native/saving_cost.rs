//! Saving a turn does the same storage work however long the chat is.

use chatkeep::service::chat::{Entry, Message, Role};

use crate::support::{Work, World, asks, says};

const LENGTHS: [usize; 2] = [100, 100_000];

fn assert_same([short, long]: [Work; 2]) {
    println!("{short:?}");
    assert!(short.calls > 0 && short.bytes_written > 0);
    assert_eq!(short, long);
}

#[test]
fn in_a_session() {
    assert_same(LENGTHS.map(|length| {
        let row = "{\"role\":\"user\",\"content\":\"Can I swim at Kelp Bay?\",\"timestamp\":1}\n";
        let world = World::with_chat(row.repeat(length).as_bytes());
        let session = world.session();
        assert!(world.disk.work.take().bytes_read > 0, "reads are counted");
        world.model.will_reply(says("Yes"));
        world.send(&session, asks("And now?")).unwrap();
        assert_eq!(session.history().len(), length + 2);
        world.disk.work.take()
    }));
}

#[test]
fn in_a_service() {
    assert_same(LENGTHS.map(|length| {
        let world = World::new();
        // Ids of one width, and no random ones, so that the file's stamp is the same.
        let message = |number: usize, role| {
            let id = format!("{number:06}").into();
            Entry::from(Message::with_id(id, role, "Kelp Bay".into(), 1000.0))
        };
        let earlier = (0..length).map(|n| message(n, Role::Assistant)).collect();
        world.run(world.service_chat().write(earlier)).unwrap();
        // Past the clocks of those rows, so that the next have as many digits.
        world.pass(1e6);
        let chat = world.service_chat();
        assert!(world.disk.work.take().bytes_read > 0, "reads are counted");
        world
            .run(chat.write(vec![message(length, Role::User)]))
            .unwrap();
        let _turn = world.run(chat.begin_turn()).unwrap();
        world
            .run(chat.write(vec![message(length + 1, Role::Assistant)]))
            .unwrap();
        assert_eq!(chat.messages().len(), length + 2);
        world.disk.work.take()
    }));
}
