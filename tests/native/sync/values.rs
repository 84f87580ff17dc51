//! The app's own tables.

use chatkeep::files::Table;

use super::{device::settings, devices::Devices};

#[test]
fn the_later_change_or_delete_of_each_key_wins() {
    for (first, later) in [
        (Some("dark"), Some("light")),
        (Some("dark"), None),
        (None, Some("light")),
    ] {
        for is_sent_first in [true, false] {
            let devices = Devices::new(1);
            let (a, b) = (devices.add(), devices.add());
            devices
                .wait(&a, a.set(settings(), "theme", Some("plain")))
                .unwrap();
            devices.sync_all(&[&a, &b]);
            for (device, value) in [(&a, first), (&b, later)] {
                devices
                    .wait(device, device.set(settings(), "theme", value))
                    .unwrap();
                devices.pass(1000);
            }
            devices
                .wait(&a, a.set(settings(), "font", Some("serif")))
                .unwrap();
            devices.sync_all(&if is_sent_first {
                [&b, &a, &b]
            } else {
                [&a, &b, &a]
            });
            for device in [&a, &b] {
                let values = ["theme", "font"].map(|key| device.value(settings(), key));
                assert_eq!(values, [later.map(str::to_owned), Some("serif".into())]);
            }
            assert_eq!(
                devices.keys("/chats/").len(),
                1 + usize::from(later.is_some())
            );
        }
    }
}

#[test]
fn a_table_that_is_not_named_stays_on_its_device() {
    let devices = Devices::new(1);
    let a = devices.add();
    devices
        .wait(&a, a.set(Table::known("secrets"), "key", Some("sk")))
        .unwrap();
    devices.sync_all(&[&a]);
    assert_eq!(devices.keys(""), ["key"]);
}

#[test]
fn a_table_that_is_cleared_is_fetched_again_and_a_large_value_goes_in_pieces() {
    let (devices, large) = (Devices::new(1), "~".repeat(2_000_000));
    let a = devices.add();
    devices
        .wait(&a, a.set(settings(), "theme", Some(&large)))
        .unwrap();
    devices.sync_all(&[&a]);
    let store = a.app().store.clone();
    devices
        .wait(
            &a,
            Box::pin(async move { store.clear(settings(), false).await }),
        )
        .unwrap();
    assert_eq!(a.value(settings(), "theme"), None);
    devices.sync_all(&[&a]);
    assert!(a.value(settings(), "theme") == Some(large));
}
