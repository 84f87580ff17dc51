//! What devices make of each other's changes.

use std::rc::Rc;

use super::{device::Device, devices::Devices};
use chatkeep::{
    base::value::Record,
    chat::Outcome,
    files::Table,
    service::{
        editing::{annotate, erase},
        tools::decisions::Decision,
    },
};

use crate::library::shelf::Backup;
use crate::support::{Fault, service::started};

const SERVICE: &str = "service.jsonl";
const SESSION: &str = "session.jsonl";

#[test]
fn turns_taken_apart_become_versions_in_a_service_and_follow_each_other_in_a_session() {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    for chat in [SERVICE, SESSION] {
        devices.say(&a, chat, "q1");
        devices.sync_all(&[&a, &b]);
        devices.say(&b, chat, "q2");
        devices.say(&a, chat, "q3");
        devices.sync_all(&[&a, &b, &a]);
    }
    for (device, own) in [(&a, ["q3", "a3"]), (&b, ["q2", "a2"])] {
        assert_eq!(
            devices.shown(device, SESSION),
            ["q1", "a1", "q2", "a2", "q3", "a3"]
        );
        assert_eq!(devices.shown(device, SERVICE), [["q1", "a1"], own].concat());
        // Each turn is a question, the usage of its request, and an answer.
        assert_eq!(device.rows(SERVICE).len(), 9);
    }
}

#[test]
fn a_turn_from_a_clock_that_is_behind_stays_after_those_that_it_had_seen() {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    b.runtime.skew.set(-1e10);
    for chat in [SERVICE, SESSION] {
        for (device, text) in [(&a, "q1"), (&b, "q2"), (&b, "q3"), (&a, "q4")] {
            devices.say(device, chat, text);
            devices.sync_all(&[device, &a, &b]);
        }
        assert_eq!(
            devices.shown(&b, chat),
            ["q1", "a1", "q2", "a2", "q3", "a3", "q4", "a4"]
        );
    }
}

#[test]
fn a_delete_removes_what_its_device_had_seen_and_spares_the_rest() {
    for chat in [SERVICE, SESSION] {
        for is_sent_first in [true, false] {
            let devices = Devices::new(1);
            let (a, b) = (devices.add(), devices.add());
            devices
                .wait(&a, a.say(chat, "q1", Some("old file".into())))
                .unwrap();
            devices.wait(&a, a.rename(chat, "old title")).unwrap();
            devices.sync_all(&[&a, &b]);
            devices.say(&b, chat, "q2");
            devices.wait(&a, a.delete(chat)).unwrap();
            devices.sync_all(&if is_sent_first {
                [&b, &a, &b, &a]
            } else {
                [&a, &b, &a, &b]
            });
            for device in [&a, &b] {
                assert_eq!(devices.shown(device, chat), ["q2", "a2"]);
                assert_eq!(
                    (device.title(chat), device.attachment("old file")),
                    (None, None)
                );
            }
            assert_eq!(
                ["\"q1", "old title", "old file", "\"q2"].map(|text| devices.remote_has(text)),
                [false, false, false, true]
            );
        }
    }
}

#[test]
fn a_delete_that_a_kill_cuts_short_brings_back_nothing_that_another_device_deleted() {
    for good_calls in 0.. {
        let devices = Devices::new(1);
        let (a, b) = (devices.add(), devices.add());
        devices.say(&a, SERVICE, "q1");
        devices.sync_all(&[&a, &b]);
        devices.wait(&b, b.delete(SERVICE)).unwrap();
        devices.sync_all(&[&b]);
        a.disk.plan(good_calls, Fault::Crash(0));
        drop(devices.wait(&a, a.delete(SERVICE)));
        if !a.disk.repair() {
            break;
        }
        a.restart();
        devices.sync_all(&[&a, &b, &a]);
        assert_eq!(
            [&a, &b].map(|device| device.rows(SERVICE).len()),
            [0, 0],
            "call {good_calls}"
        );
    }
}

#[test]
fn a_deleted_chat_leaves_no_object_and_can_be_restored_from_a_backup() {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    devices.say(&a, SERVICE, "q1");
    devices.sync_all(&[&a, &b]);
    let library = a.app().library.clone();
    let backup = devices
        .wait(
            &a,
            Box::pin(async move { Backup::of(&library, &[SERVICE]).await }),
        )
        .unwrap();
    devices.wait(&a, a.delete(SERVICE)).unwrap();
    devices.sync_all(&[&a, &b]);
    assert_eq!(
        (devices.keys("/chats/"), b.file(&format!("chats/{SERVICE}"))),
        (vec![], None)
    );
    assert_eq!(
        [&a, &b].map(|device| device.files_below(".chatkeep/chats/ledgers").len()),
        [0, 0]
    );

    let library = a.app().library.clone();
    devices
        .wait(&a, Box::pin(backup.restore_in(library)))
        .unwrap();
    devices.sync_all(&[&a, &b]);
    assert_eq!(devices.shown(&b, SERVICE), ["q1", "a1"]);
}

#[test]
fn an_erasure_takes_along_what_another_device_has_made_of_that_message() {
    for (continues, is_sent_first) in [(false, false), (false, true), (true, false), (true, true)] {
        let devices = Devices::new(1);
        let (a, b) = (devices.add(), devices.add());
        devices.say(&a, SERVICE, "q777");
        devices.sync_all(&[&a, &b]);
        let [ours, theirs] =
            [&a, &b].map(|device| devices.wait(device, device.tab(SERVICE)).unwrap());
        let reply = ours.last().id.clone();
        devices
            .wait(&a, started(erase(ours.service(), reply.clone())))
            .unwrap();
        let made = async move {
            match continues {
                true => theirs.continue_reply().await.map(drop),
                false => {
                    annotate(theirs.service(), reply, Record::new().with("note", "a777")).await
                }
            }
        };
        devices.wait(&b, Box::pin(made)).unwrap();
        devices.sync_all(&if is_sent_first {
            [&b, &a, &b, &a]
        } else {
            [&a, &b, &a, &b]
        });
        for device in [&a, &b] {
            assert_eq!(devices.shown(device, SERVICE), ["q777"]);
            assert!(
                !device
                    .rows(SERVICE)
                    .iter()
                    .any(|row| row.to_string().contains("a777"))
            );
        }
        assert!(!devices.remote_has("a777"));
    }
}

#[test]
fn an_erasure_reaches_every_device_and_the_remote() {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    devices
        .wait(
            &a,
            a.say(SERVICE, "q1 regret", Some("regretted file".into())),
        )
        .unwrap();
    for text in ["q2", "q3", "q4", "q5"] {
        devices.sync_all(&[&a, &b]);
        devices.say(&a, SERVICE, text);
    }
    assert!(b.attachment("regretted file").is_some());
    let tab = devices.wait(&b, b.tab(SERVICE)).unwrap();
    devices
        .wait(
            &b,
            started(erase(
                tab.service(),
                tab.service().chat.shown()[0].id.clone(),
            )),
        )
        .unwrap();
    devices.sync_all(&[&a, &b]);
    assert!(!devices.remote_has("regret"));
    devices.sync_all(&[&a]);
    assert_eq!(devices.shown(&a, SERVICE)[..2], ["a1", "q2"]);
    assert_eq!(a.attachment("regretted file"), None);
}

#[test]
fn a_store_that_is_cleared_removes_nothing_and_gets_its_chats_again() {
    for clears_all in [true, false] {
        let devices = Devices::new(1);
        let (a, b) = (devices.add(), devices.add());
        devices
            .wait(&a, a.say(SERVICE, "q1", Some("file".into())))
            .unwrap();
        devices.wait(&a, a.rename(SERVICE, "title")).unwrap();
        devices.sync_all(&[&a, &b]);
        let store = a.app().store.clone();
        let clearing = async move {
            if clears_all {
                store.clear_all().await
            } else {
                store.clear(Table::chats(), false).await
            }
        };
        devices.wait(&a, Box::pin(clearing)).unwrap();
        devices.sync_all(&[&a, &b]);
        for device in [&a, &b] {
            assert_eq!(devices.shown(device, SERVICE), ["q1", "a1"]);
            assert!(device.title(SERVICE).is_some() && device.attachment("file").is_some());
        }
    }
}

#[test]
fn a_call_that_has_left_its_device_waits_for_a_claim_which_one_device_wins() {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    devices.say(&a, SERVICE, "q1 book");
    devices.sync_all(&[&a, &b]);
    for device in [&a, &b] {
        devices
            .wait(device, device.decide(SERVICE, Decision::Approve(None)))
            .unwrap();
    }
    assert_eq!([a.runs().len(), b.runs().len()], [0, 0]);
    devices.sync_all(&[&b, &a, &b, &a]);
    assert_eq!([a.runs().len(), b.runs().len()], [0, 1]);
    assert_eq!(
        devices.shown(&a, SERVICE),
        ["q1 book", "book()", "done", "a1"]
    );
}

#[test]
fn a_refusal_from_a_device_that_had_not_seen_the_call_run_does_not_say_that_it_never_did() {
    for (is_denial, refuses_first) in [(true, true), (true, false), (false, true), (false, false)] {
        let devices = Devices::new(1);
        let (a, b) = (devices.add(), devices.add());
        devices.say(&a, SERVICE, "q1 book");
        devices.sync_all(&[&a, &b]);
        let decide = |device: &Rc<Device>, decision| {
            devices.pass(200);
            devices
                .wait(device, device.decide(SERVICE, decision))
                .unwrap()
        };
        let refuse = || match is_denial {
            true => decide(&b, Decision::Deny(None)),
            false => devices.say(&b, SERVICE, "q2"),
        };
        let run = || {
            decide(&a, Decision::Approve(None));
            devices.sync_all(&[&a, &a]);
            devices.pass(200);
        };
        let steps: [&dyn Fn(); 2] = if refuses_first {
            [&refuse, &run]
        } else {
            [&run, &refuse]
        };
        steps.iter().for_each(|step| step());
        devices.sync_all(&[&b, &a, &b]);
        assert_eq!([a.runs().len(), b.runs().len()], [1, 0]);
        for device in [&a, &b] {
            let rows = device.rows(SERVICE);
            let refusal = rows.iter().find(|row| row["outcome"] == "denied").unwrap();
            let tab = devices.wait(device, device.tab(SERVICE)).unwrap();
            let tree = tab.service().chat.tree();
            let shown = tree.get(refusal["id"].as_str().unwrap()).unwrap();
            assert_eq!(shown.outcome, Some(Outcome::Unknown));
            assert!(shown.content.contains("may have taken effect"));

            let (library, up_to) = (device.app().library.clone(), shown.id.clone());
            let forking = Box::pin(async move {
                let options = Record::new().with("upTo", up_to);
                library.fork(SERVICE, options.into()).await
            });
            let copied = device.rows(&devices.wait(device, forking).unwrap());
            assert_eq!(copied.last().unwrap()["outcome"], "unknown");
            assert_eq!(copied.last().unwrap()["content"], *shown.content);
        }
    }
}

#[test]
fn a_call_that_has_not_left_needs_no_claim() {
    let devices = Devices::new(1);
    let a = devices.add();
    devices.sync_all(&[&a]);
    a.link.is_offline.set(true);
    a.restart();
    devices.say(&a, SERVICE, "q1 book");
    devices.sync(&a).unwrap_err();
    devices
        .wait(&a, a.decide(SERVICE, Decision::Approve(None)))
        .unwrap();
    assert_eq!(a.runs().len(), 1);
}

#[test]
fn a_call_whose_claim_went_with_the_remote_is_not_run_again() {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    devices.say(&a, SERVICE, "q1 book");
    devices.sync_all(&[&a, &b]);
    for device in [&a, &b] {
        devices
            .wait(device, device.decide(SERVICE, Decision::Approve(None)))
            .unwrap();
    }
    devices.sync_all(&[&a]);
    devices.objects.borrow_mut().clear();
    b.restart_moving();
    devices.wait(&b, b.tab(SERVICE)).unwrap();
    devices.sync_all(&[&b, &b, &b]);
    assert_eq!([a.runs().len(), b.runs().len()], [1, 0]);
    assert_eq!(devices.shown(&b, SERVICE), ["q1 book", "book()", "unknown"]);
}
