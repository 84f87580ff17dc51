//! Requests and bytes, counted.

use std::rc::Rc;

use chatkeep::files::Table;

use super::{device::Device, devices::Devices};
use crate::{
    library::samples::session_row,
    long_chats::many_messages,
    store::costs::{LENGTHS, assert_no_dearer, window},
    support::{Work, World},
};

/// Its requests, and the bytes that it sent.
fn cost_of_sync(devices: &Devices, device: &Device) -> (Vec<String>, usize) {
    device.link.requests.take();
    device.link.bytes_sent.take();
    devices.sync(device).unwrap();
    (device.link.requests.take(), device.link.bytes_sent.take())
}

#[test]
fn an_idle_poll_is_one_request_and_each_push_at_most_three() {
    for chat in ["service", "session"] {
        let devices = Devices::new(1);
        let a = devices.add();
        devices.sync_all(&[&a]);
        let (mut sizes, mut upkeep) = (Vec::new(), 0);
        for turn in 100..200 {
            devices.say(&a, chat, &format!("q{turn}"));
            let (requests, bytes) = cost_of_sync(&devices, &a);
            assert!(requests.len() <= 3, "{requests:?}");
            assert_eq!(cost_of_sync(&devices, &a).0.len(), 1);
            sizes.push(bytes);
            devices.poll(&a);
            upkeep += a.link.requests.take().len() - 1;
        }
        assert!(upkeep < 150, "{upkeep} requests of upkeep for 100 pushes");
        assert!(
            sizes.iter().sum::<usize>() < 100 * 3 * sizes[0],
            "{sizes:?}"
        );
        assert!(devices.keys("/chats/").len() < 30);
    }
}

#[test]
fn a_new_device_pays_by_chats_and_gets_the_newest_first() {
    let requests = [2, 40].map(|turns| {
        let devices = Devices::new(1);
        let a = devices.add();
        for chat in 0..8 {
            for turn in 0..turns {
                devices.say(&a, &format!("session{chat}"), &format!("q{turn}"));
                devices.sync_all(&[&a]);
                devices.poll(&a);
            }
        }
        let b = devices.add();
        let requests = cost_of_sync(&devices, &b).0;
        let first = requests
            .iter()
            .find(|request| request.contains("/chats/"))
            .unwrap();
        let object = devices.objects.borrow()[first.trim_start_matches("get ")].clone();
        devices
            .objects
            .replace([("first".to_owned(), object)].into());
        assert!(devices.remote_has("session7"));
        requests.len()
    });
    assert!(requests[1] < 3 * requests[0], "{requests:?}");
}

#[test]
fn a_start_with_nothing_new_reads_no_chat() {
    let devices = Devices::new(1);
    let a = devices.add();
    devices.say(&a, "session", "q1");
    for _ in 0..2 {
        devices.sync_all(&[&a]);
        // The store itself reads a chat for as long as that is marked as touched.
        devices.pass(70_000);
        a.restart();
    }
    a.disk.chat_bytes_read.take();
    devices.sync_all(&[&a]);
    assert_eq!(a.disk.chat_bytes_read.get(), 0);
}

/// A device that has synced the chat with this file, and has been started again since.
fn device_with(devices: &Devices, chat: &str, file: &[u8]) -> Rc<Device> {
    let device = devices.add();
    device.disk.put(&format!("chats/{chat}"), file);
    devices.sync_all(&[&device]);
    devices.pass(70_000);
    device.restart();
    device
}

#[test]
fn a_send_and_its_push_cost_no_more_in_a_long_chat() {
    assert_no_dearer(LENGTHS.map(|length| {
        let (devices, world) = (Devices::new(1), World::new());
        world
            .run(world.service_chat().write(many_messages(length)))
            .unwrap();
        let a = device_with(&devices, "service", &world.raw_chat().unwrap());
        devices
            .wait(&a, a.tab("service"))
            .unwrap()
            .app
            .window
            .replace(window());
        a.disk.work.take();
        for turn in 0..20 {
            devices.say(&a, "service", &format!("q{turn} tide"));
            devices.sync_all(&[&a]);
        }
        assert!(devices.remote_has("\"a19"));
        let work = a.disk.work.take();
        Work {
            calls: work.calls / 20,
            ..work
        }
    }));
}

#[test]
fn a_sessions_push_costs_no_more_in_a_long_chat() {
    assert_no_dearer(LENGTHS.map(|length| {
        let (devices, rows) = (
            Devices::new(1),
            (0..length as u64).map(|time| session_row("user", &"Kelp Bay ".repeat(10), time)),
        );
        let a = device_with(&devices, "session", rows.collect::<String>().as_bytes());
        devices.say(&a, "session", "q1");
        a.disk.work.take();
        devices.sync_all(&[&a]);
        assert!(devices.remote_has("\"a1"));
        a.disk.work.take()
    }));
}

#[test]
fn pushes_from_a_tail_are_merged_and_give_another_device_the_whole_chat() {
    for chat in ["service", "session"] {
        let devices = Devices::new(1);
        let (a, b) = (devices.add(), devices.add());
        devices.say(&a, chat, &format!("q0 {}", "~".repeat(40_000)));
        for turn in 1..100 {
            devices
                .wait(
                    &a,
                    a.say(
                        chat,
                        &format!("q{turn}"),
                        (turn == 50).then(|| "a file".into()),
                    ),
                )
                .unwrap();
            if turn % 30 == 0 {
                devices
                    .wait(&a, a.rename(chat, &format!("title {turn}")))
                    .unwrap();
            }
            devices.pass(200);
            devices.sync_all(&[&a]);
            devices.poll(&a);
        }
        assert_eq!(a.files_below(Table::pushes().directory()).len(), 1);
        assert!(devices.keys("/chats/").len() < 30);
        devices.sync_all(&[&b]);
        assert_eq!(
            (b.rows(chat), b.title(chat), b.attachment("a file")),
            (
                a.rows(chat),
                Some("title 90".into()),
                a.attachment("a file")
            )
        );

        devices.wait(&a, a.delete(chat)).unwrap();
        devices.sync_all(&[&a, &b]);
        assert_eq!(
            (b.rows(chat), devices.keys("/chats/")),
            (vec![], vec![]),
            "a delete covers all that was pushed"
        );
    }
}
