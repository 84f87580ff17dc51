//! Requests and bytes, counted.

use super::device::{Device, Devices};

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
        let mut sizes = Vec::new();
        for turn in 100..200 {
            devices.say(&a, chat, &format!("q{turn}"));
            let (requests, bytes) = cost_of_sync(&devices, &a);
            assert!(requests.len() <= 3, "{requests:?}");
            assert_eq!(cost_of_sync(&devices, &a).0.len(), 1);
            sizes.push(bytes);
        }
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
        a.restart();
    }
    a.disk.chat_bytes_read.take();
    devices.sync_all(&[&a]);
    assert_eq!(a.disk.chat_bytes_read.get(), 0);
}
