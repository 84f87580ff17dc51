//! Remotes that fail, lose objects or go back in time. No device loses anything by it.

use std::rc::Rc;

use super::{
    device::{Device, passphrase},
    devices::Devices,
};
use chatkeep::{
    files::{LOCKED, Table},
    sync::{CONFLICT, DAMAGED, NEWER_VERSION, OTHER_REMOTE, UNSUPPORTED},
};

const CHAT: &str = "service.jsonl";
const WHOLE: [&str; 6] = ["q1", "a1", "q2", "a2", "q3", "a3"];

/// A device that has sent three turns, one at a time.
fn with_three_turns() -> (Devices, Rc<Device>) {
    let devices = Devices::new(1);
    let a = devices.add();
    for text in ["q1", "q2", "q3"] {
        devices
            .wait(&a, a.say(CHAT, text, (text == "q1").then(|| "file".into())))
            .unwrap();
        devices.sync_all(&[&a]);
    }
    (devices, a)
}

#[test]
fn a_wrong_passphrase_or_a_newer_protocol_is_refused_and_changes_nothing() {
    let (devices, _) = with_three_turns();
    let (b, before) = (devices.add(), devices.keys(""));
    devices.say(&b, CHAT, "q9");
    b.secret.replace(passphrase("wrong"));
    b.restart();
    assert_eq!(devices.sync(&b).unwrap_err().kind(), Some(LOCKED));
    devices
        .objects
        .borrow_mut()
        .insert("key".into(), b"chatkeep-sync 3\nlater".to_vec());
    assert_eq!(devices.sync(&b).unwrap_err().kind(), Some(NEWER_VERSION));
    assert_eq!(
        (devices.keys(""), devices.shown(&b, CHAT).len()),
        (before, 2)
    );
}

#[test]
fn a_remote_that_overwrites_is_refused() {
    let devices = Devices::new(1);
    let a = devices.add();
    devices.say(&a, CHAT, "q1");
    a.link.overwrites.set(Some(""));
    assert_eq!(
        (devices.sync(&a).unwrap_err().kind(), devices.keys("")),
        (Some(UNSUPPORTED), vec![])
    );
}

#[test]
fn a_write_whose_answer_was_lost_is_neither_lost_nor_doubled() {
    for part in ["key", "/chats/", "/feed/"] {
        let devices = Devices::new(1);
        let (a, b) = (devices.add(), devices.add());
        devices.say(&a, "session", "q1");
        a.link.loses_answer_to.set(Some(part));
        devices.sync(&a).unwrap_err();
        devices.sync_all(&[&a, &b]);
        assert_eq!(devices.shown(&b, "session"), ["q1", "a1"]);
        assert_eq!(
            [devices.keys("/chats/").len(), devices.keys("/feed/").len()],
            [1, 1]
        );
    }
}

#[test]
fn any_one_object_that_is_damaged_or_missing_is_mended_by_a_device_that_has_it() {
    let mut reported = 0;
    for (at, is_missing) in
        (0..with_three_turns().0.keys("").len()).flat_map(|at| [(at, false), (at, true)])
    {
        let (devices, a) = with_three_turns();
        let (b, key) = (devices.add(), devices.keys("").remove(at));
        match is_missing {
            true => drop(devices.objects.borrow_mut().remove(&key)),
            false => {
                *devices
                    .objects
                    .borrow_mut()
                    .get_mut(&key)
                    .unwrap()
                    .last_mut()
                    .unwrap() ^= 1
            }
        }
        if let Err(error) = devices.sync(&b) {
            assert_eq!(error.kind(), Some(DAMAGED), "{key}");
            reported += 1;
        }
        a.restart();
        for device in [&a, &b] {
            assert!(devices.sync(device).is_ok(), "{key}, missing: {is_missing}");
            assert_eq!(
                devices.shown(device, CHAT),
                WHOLE,
                "{key}, missing: {is_missing}"
            );
            assert!(device.attachment("file").is_some());
        }
    }
    // A missing key or last entry looks like a remote that never had it.
    assert_eq!(reported, 2 * with_three_turns().0.keys("").len() - 2);
}

#[test]
fn a_damaged_chat_holds_up_no_other() {
    let (devices, a) = with_three_turns();
    devices
        .keys("/chats/")
        .iter()
        .for_each(|key| drop(devices.objects.borrow_mut().remove(key)));
    devices.say(&a, "session", "q4");
    devices.sync_all(&[&a]);
    let b = devices.add();
    assert_eq!(devices.sync(&b).unwrap_err().kind(), Some(DAMAGED));
    assert_eq!(devices.shown(&b, "session"), ["q4", "a4"]);
}

#[test]
fn a_remote_that_is_put_back_is_filled_again_and_one_that_is_emptied_after_a_move() {
    for is_emptied in [true, false] {
        let (devices, a) = with_three_turns();
        let (b, earlier) = (devices.add(), devices.objects.borrow().clone());
        devices.say(&a, CHAT, "q4");
        devices.sync_all(&[&a, &b]);
        devices.objects.replace(if is_emptied {
            Default::default()
        } else {
            earlier
        });
        devices.say(&b, CHAT, "q5");
        if is_emptied {
            assert_eq!(devices.sync(&b).unwrap_err().kind(), Some(OTHER_REMOTE));
            assert_eq!(devices.keys(""), [""; 0]);
            b.restart_moving();
        }
        devices.sync_all(&[&b]);
        let c = devices.add();
        devices.sync_all(&[&c]);
        assert_eq!(devices.shown(&c, CHAT).len(), 10);
        assert_eq!(devices.keys("/feed/000000000001").len(), 1);
        a.moves.set(is_emptied);
        a.restart();
        devices.sync_all(&[&a]);
        assert_eq!(a.rows(CHAT), c.rows(CHAT));
    }
}

#[test]
fn two_kinds_of_chat_under_one_name_are_both_kept() {
    let (devices, _) = with_three_turns();
    let (b, row) = (devices.add(), b"{\"role\":\"user\",\"content\":\"mine\"}\n");
    let store = b.app().store.clone();
    devices
        .wait(
            &b,
            Box::pin(async move {
                store
                    .write(Table::chats(), CHAT.into(), row.to_vec().into())
                    .await
            }),
        )
        .unwrap();
    assert_eq!(devices.sync(&b).unwrap_err().kind(), Some(CONFLICT));
    assert_eq!(b.file(&format!("chats/{CHAT}")).unwrap(), row);
    devices.wait(&b, b.delete(CHAT)).unwrap();
    devices.sync_all(&[&b]);
    assert_eq!(devices.shown(&b, CHAT), WHOLE);
}
