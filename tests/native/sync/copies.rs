//! A profile that was copied to another machine, and both of which go on.

use chatkeep::service::tools::decisions::{Decision, waiting_calls};

use super::{device::Device, devices::Devices};
use crate::support::service::Tab;

const CHAT: &str = "service.jsonl";

#[test]
fn a_copy_takes_a_new_id_and_both_keep_their_turns() {
    let devices = Devices::new(1);
    let a = devices.add();
    devices.say(&a, "session", "q1");
    devices.sync_all(&[&a]);
    let copy = devices.copy(&a);
    assert_eq!(copy.id(), a.id());
    devices.say(&a, "session", "q2");
    devices.say(&copy, "session", "q3");
    devices.sync_all(&[&a, &copy, &a]);
    assert_ne!(copy.id(), a.id());
    assert_eq!(
        [&a, &copy].map(|device| devices.shown(device, "session").len()),
        [6, 6]
    );
}

#[test]
fn a_store_that_is_only_started_again_keeps_its_id() {
    let devices = Devices::new(1);
    let a = devices.add();
    devices.sync_all(&[&a]);
    let id = a.id();
    for turn in 0..3 {
        devices.say(&a, "session", &format!("q{turn}"));
        devices.sync_all(&[&a]);
        a.restart();
    }
    assert_eq!(a.id(), id);
}

#[test]
fn a_call_runs_once_on_a_profile_and_its_copy() {
    for (was_sent, was_approved) in [(true, true), (true, false), (false, false)] {
        let devices = Devices::new(1);
        let a = devices.add();
        devices.sync_all(&[&a]);
        devices.say(&a, CHAT, "q1 book");
        if was_sent {
            devices.sync_all(&[&a]);
        }
        if was_approved {
            devices
                .wait(&a, a.decide(CHAT, Decision::Approve(None)))
                .unwrap();
        }
        let copy = devices.copy(&a);
        a.restart();
        for device in [&a, &copy] {
            devices
                .wait(device, device.decide(CHAT, Decision::Approve(None)))
                .unwrap();
        }
        devices.sync_all(&[&a, &copy, &a, &copy, &a, &copy]);
        assert_eq!(
            a.runs().len() + copy.runs().len(),
            1,
            "sent: {was_sent}, approved: {was_approved}"
        );
        for device in [&a, &copy] {
            assert_eq!(
                devices.shown(device, CHAT),
                ["q1 book", "book()", "done", "a1"]
            );
        }
    }
}

fn approve_in(devices: &Devices, device: &Device, tab: &Tab) {
    let tab = tab.clone();
    let approved = Box::pin(async move {
        tab.service().ready().await?;
        let id = waiting_calls(&tab.service().chat, true)[0]
            .get("id")
            .string();
        tab.decide(id.unwrap(), Decision::Approve(None)).await
    });
    devices.wait(device, approved).unwrap();
}

#[test]
fn a_call_runs_whichever_of_two_tabs_closes_as_its_claim_arrives() {
    for closed in 0..2 {
        let devices = Devices::new(1);
        let a = devices.add();
        devices.say(&a, CHAT, "q1 book");
        devices.sync_all(&[&a]);
        a.restart();
        let open = || Tab::open(a.runtime.clone(), Some((a.app().chats.clone(), CHAT)));
        let first = open();
        approve_in(&devices, &a, &first);
        let tabs = [first, open()];
        tabs[1].context.follow();
        devices.pass(500);
        devices.sync_all(&[&a]);
        tabs[closed].service().chat.stop_claiming();
        tabs[1 - closed].context.follow();
        devices.pass(500);
        assert_eq!(
            tabs[1 - closed].shown(),
            ["q1 book", "book()", "done", "a1"]
        );
    }
}

#[test]
fn a_claim_that_one_tab_has_won_serves_the_other_tabs_of_its_store_and_no_copy() {
    let devices = Devices::new(1);
    let a = devices.add();
    devices.say(&a, CHAT, "q1 book");
    devices.sync_all(&[&a]);
    a.restart();
    // The winner hears of no change until the end, as a tab in the background may not.
    let winner = Tab::open(a.runtime.clone(), Some((a.app().chats.clone(), CHAT)));
    approve_in(&devices, &a, &winner);
    devices.sync_all(&[&a]);

    let copy = devices.copy(&a);
    for device in [&copy, &a] {
        devices
            .wait(device, device.tab(CHAT))
            .unwrap()
            .context
            .follow();
        devices.pass(500);
    }
    assert_eq!(devices.shown(&a, CHAT), ["q1 book", "book()", "done", "a1"]);
    winner.context.follow();
    devices.pass(500);
    assert_eq!(winner.shown(), devices.shown(&a, CHAT));
    assert_eq!([a.runs().len(), copy.runs().len()], [1, 0]);
    assert!(winner.app.tool.started.borrow().is_empty());
}

#[test]
fn the_chat_records_the_arguments_that_ran() {
    for winner_decides_first in [true, false] {
        let devices = Devices::new(1);
        let (a, b) = (devices.add(), devices.add());
        devices.say(&a, CHAT, "q1 book");
        devices.sync_all(&[&a, &b]);
        let mut decisions = [(&a, r#"{"euros":1}"#), (&b, r#"{"euros":500}"#)];
        if !winner_decides_first {
            decisions.reverse();
        }
        for (device, arguments) in decisions {
            devices
                .wait(
                    device,
                    device.decide(CHAT, Decision::Approve(Some(arguments.into()))),
                )
                .unwrap();
            devices.pass(200);
        }
        devices.sync_all(&[&a, &a, &b, &a, &b]);
        assert_eq!([a.runs().len(), b.runs().len()], [1, 0]);
        for device in [&a, &b] {
            let tab = devices.wait(device, device.tab(CHAT)).unwrap();
            assert_eq!(
                &*tab.service().chat.shown()[1].calls[0].arguments,
                r#"{"euros":1}"#
            );
        }
    }
}
