//! Attachments that are large, refused or cut off, and the text that must not wait for them.

use std::rc::Rc;

use chatkeep::{base::ports::Runtime, sync::Reason};

use super::{device::Device, devices::Devices, network::REFUSED};

const CHAT: &str = "service.jsonl";
const SIZE: usize = 4_000_000;

/// Two devices, the first of which has yet to send a question with a large file.
fn with_a_large_file() -> (Devices, Rc<Device>, Rc<Device>, String) {
    let (devices, file) = (Devices::new(1), format!("regret{}", "~".repeat(SIZE)));
    let (a, b) = (devices.add(), devices.add());
    devices.sync_all(&[&a, &b]);
    devices
        .wait(&a, a.say(CHAT, "q1", Some(file.clone())))
        .unwrap();
    devices.pass(200);
    (devices, a, b, file)
}

fn start_exchange(device: &Device) {
    let exchange = device.exchange(Reason::Asked);
    device
        .runtime
        .spawn(Box::pin(async move { drop(exchange.await) }));
}

#[test]
fn one_that_is_refused_holds_up_neither_its_text_nor_an_erasure() {
    let (devices, a, b, _) = with_a_large_file();
    a.link.largest_body.set(100_000);
    devices.say(&a, CHAT, "q2");
    assert_eq!(devices.sync(&a).unwrap_err().kind(), Some(REFUSED));
    let syncer = a.app().syncer.clone();
    assert_eq!(
        (syncer.problems()[0].0.as_deref(), syncer.unsent()),
        (Some(CHAT), 1)
    );
    devices.sync_all(&[&b]);
    assert_eq!(devices.shown(&b, CHAT), ["q1", "a1", "q2", "a2"]);

    devices.erase_first(&a, CHAT);
    devices.sync_all(&[&a, &b]);
    assert_eq!(devices.shown(&b, CHAT), ["a1", "q2", "a2"]);
    assert_eq!((syncer.problems().len(), syncer.unsent()), (0, 0));
}

#[test]
fn an_upload_that_is_killed_again_and_again_resumes() {
    let (devices, a, b, file) = with_a_large_file();
    a.link.bytes_per_ms.set(500);
    for _ in 0..4 {
        start_exchange(&a);
        devices.pass(2000);
        a.restart();
    }
    devices.sync_all(&[&b]);
    assert!(b.attachment(&file).is_none());
    devices.sync_all(&[&a, &b]);
    assert!(
        b.attachment(&file)
            .is_some_and(|bytes| bytes == file.as_bytes())
    );
    assert!(
        a.link.bytes_sent.get() < SIZE * 3 / 2,
        "{:?}",
        a.link.bytes_sent
    );
}

#[test]
fn a_turn_passes_an_upload_of_its_own_chat() {
    let (devices, a, b, file) = with_a_large_file();
    a.link.bytes_per_ms.set(100);
    start_exchange(&a);
    devices.pass(3000);
    devices.say(&a, CHAT, "q2");
    devices.pass(2000);
    devices.sync_all(&[&b]);
    assert_eq!(
        (devices.shown(&b, CHAT).len(), b.attachment(&file).is_some()),
        (4, false)
    );
}

#[test]
fn a_turn_passes_the_first_upload_of_old_chats() {
    let devices = Devices::new(1);
    let a = devices.add();
    (0..60).for_each(|chat| {
        devices.say(
            &a,
            &format!("session{chat}"),
            &format!("q0 {}", "~".repeat(50_000)),
        )
    });
    a.link.bytes_per_ms.set(20);
    start_exchange(&a);
    devices.pass(3000);
    devices.say(&a, "session", "q1");
    devices.pass(2000);
    let b = devices.add();
    devices.sync_all(&[&b]);
    assert_eq!(devices.shown(&b, "session"), ["q1", "a1"]);
    assert!(a.app().syncer.unsent() > 20);
}

#[test]
fn a_delete_takes_along_the_pieces_of_an_upload_that_was_killed() {
    let (devices, a, _, _) = with_a_large_file();
    a.link.bytes_per_ms.set(500);
    start_exchange(&a);
    devices.pass(2000);
    a.restart();
    assert!(devices.remote_has("regret"));
    devices.wait(&a, a.delete(CHAT)).unwrap();
    devices.sync_all(&[&a]);
    assert_eq!(devices.keys("/chats/"), [""; 0]);
}
