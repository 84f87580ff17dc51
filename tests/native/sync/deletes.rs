//! What was deleted, erased or replaced stays away, whatever comes back from the past.

use std::rc::Rc;

use chatkeep::{files::Table, service::tools::decisions::Decision, store::note_key};

use super::{device::Device, devices::Devices};
use crate::library::shelf::Backup;

const SERVICE: &str = "service.jsonl";
const SESSION: &str = "session.jsonl";

/// Two devices that both have one turn of this chat, its title and its note.
fn with_a_chat(chat: &str) -> (Devices, Rc<Device>, Rc<Device>) {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    devices.say(&a, chat, "q1 regret");
    devices.wait(&a, a.rename(chat, "regret title")).unwrap();
    set_note(&devices, &a, chat, Some("regret note"));
    devices.sync_all(&[&a, &b]);
    (devices, a, b)
}

fn set_note(devices: &Devices, device: &Device, chat: &str, text: Option<&str>) {
    let note = text.map(|text| format!(r#"{{"timestamp":{},"memory":"{text}"}}"#, device.time()));
    devices
        .wait(
            device,
            device.set(Table::memories(), &note_key(chat), note.as_deref()),
        )
        .unwrap();
}

fn assert_gone(devices: &Devices, all: &[&Rc<Device>], text: &str) {
    assert!(!devices.remote_has(text), "the remote has {text}");
    for (path, bytes) in all.iter().flat_map(|device| device.files_below("")) {
        assert!(
            !String::from_utf8_lossy(&bytes).contains(text),
            "{path} has {text}"
        );
    }
}

#[test]
fn an_old_profile_or_a_copy_of_one_brings_no_deleted_chat_back() {
    for (chat, is_deleter) in [
        (SERVICE, true),
        (SERVICE, false),
        (SESSION, true),
        (SESSION, false),
    ] {
        let (devices, a, b) = with_a_chat(chat);
        let restored = if is_deleter { &a } else { &b };
        let (profile, copy) = (restored.files_below(""), devices.copy(restored));
        devices.wait(&a, a.delete(chat)).unwrap();
        devices.sync_all(&[&a, &b]);
        restored.restore(&profile);
        devices.sync_all(&[restored, &copy, &a, &b]);
        assert_gone(&devices, &[&a, &b, &copy], "regret");
    }
}

#[test]
fn an_old_remote_brings_no_deleted_chat_back() {
    for chat in [SERVICE, SESSION] {
        let (devices, a, b) = with_a_chat(chat);
        let earlier = devices.objects.borrow().clone();
        devices.wait(&a, a.delete(chat)).unwrap();
        devices.sync_all(&[&a]);
        devices.objects.replace(earlier);
        a.restart();
        devices.sync_all(&[&b, &a, &b]);
        assert_gone(&devices, &[&a, &b], "regret");
    }
}

#[test]
fn a_move_brings_no_deleted_chat_back() {
    for chat in [SERVICE, SESSION] {
        let (devices, a, b) = with_a_chat(chat);
        devices.wait(&a, a.delete(chat)).unwrap();
        devices.sync_all(&[&a]);
        devices.objects.borrow_mut().clear();
        a.restart_moving();
        b.restart_moving();
        devices.sync_all(&[&b, &a, &b]);
        assert_gone(&devices, &[&a, &b], "regret");
    }
}

#[test]
fn a_reply_that_another_device_has_continued_goes_with_its_chat() {
    let (devices, a, b) = with_a_chat(SERVICE);
    let tab = devices.wait(&b, b.tab(SERVICE)).unwrap();
    devices.wait(&b, tab.continue_reply()).unwrap();
    devices.wait(&a, a.delete(SERVICE)).unwrap();
    devices.sync_all(&[&b, &a, &b, &a]);
    assert_gone(&devices, &[&a, &b], "\"a1");
}

#[test]
fn a_backup_revives_a_deleted_chat_but_not_what_was_erased_in_it() {
    let (devices, a, b) = with_a_chat(SERVICE);
    let backup = backup_of(&devices, &a);
    devices.erase_first(&a, SERVICE);
    devices.wait(&a, a.delete(SERVICE)).unwrap();
    devices.sync_all(&[&a, &b]);
    restore(&devices, &b, backup);
    assert_gone(&devices, &[&b], "q1 regret");
    devices.sync_all(&[&b, &a, &b]);
    assert_eq!(devices.shown(&a, SERVICE), ["a1"]);
    assert_gone(&devices, &[&a, &b], "q1 regret");
}

#[test]
fn a_deleted_note_stays_away_and_its_chat_stays() {
    let (devices, a, b) = with_a_chat(SESSION);
    set_note(&devices, &a, SESSION, None);
    devices.say(&b, SESSION, "q2");
    devices.sync_all(&[&b, &a, &b, &a]);
    assert_gone(&devices, &[&a, &b], "regret note");
    assert_eq!(devices.shown(&a, SESSION).len(), 4);
}

#[test]
fn a_replaced_title_and_note_leave_the_remote_in_the_exchange_that_replaces_them() {
    let (devices, a, _) = with_a_chat(SESSION);
    devices.wait(&a, a.rename(SESSION, "new title")).unwrap();
    set_note(&devices, &a, SESSION, Some("new note"));
    devices.sync(&a).unwrap();
    let texts = ["regret title", "regret note", "new title", "new note"];
    assert_eq!(
        texts.map(|text| devices.remote_has(text)),
        [false, false, true, true]
    );
}

#[test]
fn a_note_from_a_fast_clock_gives_way_to_the_next() {
    let (devices, a, b) = with_a_chat(SESSION);
    a.runtime.skew.set(3e10);
    for (device, text) in [(&a, "early note"), (&b, "late note")] {
        set_note(&devices, device, SESSION, Some(text));
        devices.sync_all(&[device, &a, &b]);
    }
    assert!(
        a.value(Table::memories(), &note_key(SESSION))
            .unwrap()
            .contains("late note")
    );
    assert_gone(&devices, &[&a, &b], "early note");
}

fn backup_of(devices: &Devices, device: &Device) -> Backup {
    let library = device.app().library.clone();
    devices
        .wait(
            device,
            Box::pin(async move { Backup::of(&library, &[SERVICE]).await }),
        )
        .unwrap()
}

fn restore(devices: &Devices, device: &Device, backup: Backup) {
    devices.pass(1000);
    devices
        .wait(
            device,
            Box::pin(backup.restore_in(device.app().library.clone())),
        )
        .unwrap();
    devices.pass(1000);
}

#[test]
fn a_restore_outlasts_an_earlier_delete_of_which_its_device_had_not_heard() {
    let (devices, a, b) = with_a_chat(SERVICE);
    let backup = backup_of(&devices, &a);
    devices.wait(&a, a.delete(SERVICE)).unwrap();
    devices.sync_all(&[&a]);
    restore(&devices, &b, backup);
    devices.sync_all(&[&b, &a]);
    assert_eq!(devices.shown(&a, SERVICE), ["q1 regret", "a1"]);
}

#[test]
fn a_restore_that_is_sent_late_gives_way_to_a_later_delete() {
    for is_sent_first in [true, false] {
        let (devices, a, b) = with_a_chat(SERVICE);
        let backups = [&a, &b].map(|device| (device, backup_of(&devices, device)));
        devices.wait(&a, a.delete(SERVICE)).unwrap();
        devices.sync_all(&[&a, &b]);
        backups
            .into_iter()
            .for_each(|(device, backup)| restore(&devices, device, backup));
        devices.wait(&a, a.delete(SERVICE)).unwrap();
        devices.sync_all(&if is_sent_first {
            [&b, &a, &b]
        } else {
            [&a, &b, &a]
        });
        assert_gone(&devices, &[&a, &b], "regret");
    }
}

#[test]
fn an_erasure_that_is_unsent_outlasts_a_clearing_of_the_chats() {
    let (devices, a, b) = with_a_chat(SERVICE);
    devices.erase_first(&a, SERVICE);
    let store = a.app().store.clone();
    devices
        .wait(
            &a,
            Box::pin(async move { store.clear(Table::chats(), false).await }),
        )
        .unwrap();
    devices.sync_all(&[&a, &b]);
    assert_eq!(devices.shown(&a, SERVICE), ["a1"]);
    assert_gone(&devices, &[&a, &b], "q1 regret");
}

#[test]
fn a_restored_call_does_not_run_again_under_its_old_claim() {
    let devices = Devices::new(1);
    let a = devices.add();
    devices.say(&a, SERVICE, "q1 book");
    devices.sync_all(&[&a]);
    let approve = || {
        devices
            .wait(&a, a.decide(SERVICE, Decision::Approve(None)))
            .unwrap();
        devices.sync_all(&[&a, &a]);
    };
    let backup = backup_of(&devices, &a);
    approve();
    devices.wait(&a, a.delete(SERVICE)).unwrap();
    devices.sync_all(&[&a]);
    restore(&devices, &a, backup);
    approve();
    assert_eq!(
        (a.runs().len(), devices.shown(&a, SERVICE).join(" ")),
        (1, "q1 book book() unknown".into())
    );
}

#[test]
fn a_note_that_is_replaced_and_deleted_under_a_slow_clock_stays_away() {
    let (devices, a, b) = with_a_chat(SESSION);
    b.runtime.skew.set(-3e10);
    set_note(&devices, &b, SESSION, Some("brief note"));
    set_note(&devices, &b, SESSION, None);
    devices.sync_all(&[&b, &a, &b]);
    assert_gone(&devices, &[&a, &b], "regret note");
}
