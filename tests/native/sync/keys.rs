//! A change of the remote's key, its recovery key, and remotes that are not the store's own.

use std::rc::Rc;

use chatkeep::{
    files::{LOCKED, seal::Secret},
    sync::OTHER_REMOTE,
};

use super::{
    device::{Device, passphrase},
    devices::Devices,
};

const CHAT: &str = "session.jsonl";

fn with_two_devices() -> (Devices, Rc<Device>, Rc<Device>) {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    devices.say(&a, CHAT, "q1");
    devices.sync_all(&[&a, &b]);
    (devices, a, b)
}

/// Gives the new recovery key, if there is one.
fn change_key(devices: &Devices, device: &Device) -> Option<Rc<str>> {
    let syncer = device.app().syncer.clone();
    device.secret.replace(passphrase("next"));
    devices
        .wait(
            device,
            Box::pin(async move { syncer.change_key(passphrase("next")).await }),
        )
        .unwrap()
}

/// How many messages a new device gets with this secret. `None` if it is locked out.
fn messages_for(devices: &Devices, secret: Secret) -> Option<usize> {
    let device = devices.add_with(&[], secret);
    let refusal = devices
        .sync(&device)
        .inspect_err(|error| assert_eq!(error.kind(), Some(LOCKED)));
    refusal.ok().map(|()| devices.shown(&device, CHAT).len())
}

#[test]
fn a_change_of_key_locks_the_other_devices_out_until_they_have_it_and_they_lose_nothing() {
    let (devices, a, b) = with_two_devices();
    devices.say(&b, CHAT, "q2");
    assert_eq!(change_key(&devices, &a), None);
    devices.say(&a, CHAT, "q3");
    devices.sync_all(&[&a]);
    assert_eq!(devices.sync(&b).unwrap_err().kind(), Some(LOCKED));
    assert_eq!(
        (devices.remote_has("\"q2"), devices.shown(&b, CHAT).len()),
        (false, 4)
    );

    b.secret.replace(passphrase("next"));
    b.restart();
    devices.sync_all(&[&b, &a]);
    assert_eq!(
        devices.shown(&a, CHAT),
        ["q1", "a1", "q2", "a2", "q3", "a3"]
    );
    assert_eq!(
        ["right", "next"].map(|text| messages_for(&devices, passphrase(text))),
        [None, Some(6)]
    );
}

#[test]
fn the_old_secret_and_the_old_key_object_open_nothing_that_is_written_afterwards() {
    let (devices, a, _) = with_two_devices();
    let old = devices.objects.borrow()["key"].clone();
    change_key(&devices, &a);
    devices.say(&a, CHAT, "q2");
    devices.sync_all(&[&a]);
    devices.objects.borrow_mut().insert("key".into(), old);
    assert_eq!(messages_for(&devices, passphrase("right")), None);
}

#[test]
fn a_remote_that_is_put_back_to_before_a_change_of_key_gets_the_new_key_again() {
    let (devices, a, _) = with_two_devices();
    let earlier = devices.objects.borrow().clone();
    change_key(&devices, &a);
    devices.objects.replace(earlier);
    devices.say(&a, CHAT, "q2");
    devices.sync_all(&[&a]);
    assert_eq!(
        ["right", "next"].map(|text| messages_for(&devices, passphrase(text))),
        [None, Some(4)]
    );
}

#[test]
fn a_recovery_key_opens_the_remote_until_the_key_is_changed() {
    let (devices, a, b) = with_two_devices();
    let syncer = a.app().syncer.clone();
    let first = devices
        .wait(
            &a,
            Box::pin(async move { syncer.create_recovery_key().await }),
        )
        .unwrap();
    devices.sync_all(&[&b]);
    let recovered = devices.add_with(
        &[],
        Secret::Recovery(first.to_lowercase().replace('-', " ").into()),
    );
    let second = change_key(&devices, &recovered).unwrap();
    assert_eq!(
        [first, second].map(|text| messages_for(&devices, Secret::Recovery(text))),
        [None, Some(2)]
    );
}

#[test]
fn a_store_sends_nothing_to_the_remote_of_another_user_unless_it_moves() {
    let (devices, a, _) = with_two_devices();
    devices.objects.borrow_mut().clear();
    let other = devices.add();
    devices.say(&other, "session-other", "q9");
    devices.sync_all(&[&other]);
    let before = devices.objects.borrow().clone();
    for _ in 0..2 {
        devices.say(&a, CHAT, "q2");
        assert_eq!(devices.sync(&a).unwrap_err().kind(), Some(OTHER_REMOTE));
        assert!(*devices.objects.borrow() == before && a.rows("session-other").is_empty());
        a.restart();
    }
    a.restart_moving();
    devices.sync_all(&[&a, &other]);
    assert_eq!(devices.shown(&other, CHAT).len(), 6);
}
