//! What each device shows after turns were taken apart.

use std::rc::Rc;

use chatkeep::service::tools::decisions::{Decision, can_resume};

use super::{device::Device, devices::Devices};

const CHAT: &str = "service.jsonl";

/// The text of the last message of the branch on which another device has gone on.
fn other_branch(devices: &Devices, device: &Rc<Device>) -> Option<String> {
    let tab = devices.wait(device, device.tab(CHAT)).unwrap();
    let tree = tab.service().chat.tree();
    tree.other_branch()
        .map(|id| tree.get(&id).unwrap().content.to_string())
}

#[test]
fn each_device_stays_on_its_branch_and_a_new_one_takes_the_longest() {
    let devices = Devices::new(1);
    let (laptop, phone) = (devices.add(), devices.add());
    devices.say(&phone, CHAT, "q0");
    devices.sync_all(&[&phone, &laptop]);
    (1..=10).for_each(|turn| devices.say(&phone, CHAT, &format!("q{turn}")));
    devices.say(&laptop, CHAT, "q99");
    devices.sync_all(&[&phone, &laptop, &phone]);
    let newcomer = devices.add();
    devices.sync_all(&[&newcomer]);
    for _ in 0..2 {
        let all = [&laptop, &phone, &newcomer];
        assert_eq!(
            all.map(|device| devices.shown(device, CHAT).len()),
            [4, 22, 22]
        );
        assert_eq!(
            all.map(|device| other_branch(&devices, device).unwrap()),
            ["a10", "a99", "a99"]
        );
        all.into_iter().for_each(Device::restart);
    }
}

#[test]
fn a_device_follows_the_turns_that_go_on_from_its_own_and_sees_no_other_branch() {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    for (device, text) in [(&a, "q1"), (&b, "q2"), (&a, "q3")] {
        devices.say(device, CHAT, text);
        devices.sync_all(&[device, &a, &b]);
    }
    for device in [&a, &b] {
        assert_eq!(
            (
                devices.shown(device, CHAT).len(),
                other_branch(&devices, device)
            ),
            (6, None)
        );
    }
}

#[test]
fn while_a_result_is_on_its_way_the_other_devices_wait_and_offer_no_retry() {
    let devices = Devices::new(1);
    let (a, b) = (devices.add(), devices.add());
    devices.say(&a, CHAT, "q1 book");
    devices.sync_all(&[&a, &b]);
    devices
        .wait(&a, a.tab(CHAT))
        .unwrap()
        .app
        .tool
        .milliseconds
        .set(20_000);
    for device in [&a, &b] {
        devices
            .wait(device, device.decide(CHAT, Decision::Approve(None)))
            .unwrap();
    }
    devices.sync_all(&[&a, &b, &b]);
    let tab = devices.wait(&b, b.tab(CHAT)).unwrap();
    assert_eq!(
        (a.runs().len(), tab.shown()),
        (1, vec!["q1 book".into(), "book()".into()])
    );
    assert!(!can_resume(&tab.service().chat));
    devices.pass(30_000);
    devices.sync_all(&[&a, &b]);
    assert_eq!(
        (b.runs().len(), tab.shown()[2..].join(" ")),
        (0, "done a1".into())
    );
}
