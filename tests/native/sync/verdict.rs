//! What must hold once the simulation's devices have come to rest.

use std::{collections::BTreeSet, rc::Rc};

use chatkeep::{base::hex_digest, files::Table, store::note_key};

use super::{
    device::{Device, settings},
    devices::Devices,
    history::{Fact, History, facts_in},
    simulation::{CHATS, KEYS},
};
use crate::support::ATTACHMENTS;

/// Gives the number of facts that are left, of those that were deleted, and of the calls that ran.
pub fn check_end(
    devices: &Devices,
    all: &[Rc<Device>],
    newcomer: &Device,
    history: &History,
) -> [usize; 3] {
    assert!(history.unexpected.is_empty(), "{:?}", history.unexpected);
    let mut runs: Vec<_> = all.iter().flat_map(|device| device.runs()).collect();
    runs.sort();
    let is_guarded = |call: &str| {
        !history
            .unsynced_copies
            .iter()
            .any(|copy| copy.contains(&format!("\"{call}\"")))
    };
    let repeats = runs
        .windows(2)
        .filter(|pair| pair[0] == pair[1] && is_guarded(&pair[0]))
        .count();
    assert!(repeats <= history.lost_claims, "a call ran twice");

    let left: BTreeSet<Fact> = CHATS
        .iter()
        .flat_map(|chat| facts_in(newcomer, chat))
        .collect();
    let returned: Vec<_> = left.intersection(&history.deleted).collect();
    assert!(
        returned.is_empty(),
        "what was deleted has returned: {returned:?}"
    );
    let is_lost = |fact: &&Fact| {
        !left.contains(*fact)
            && !history.deleted.contains(*fact)
            && !history.perhaps_deleted.contains(*fact)
    };
    assert_eq!(
        history
            .rows
            .keys()
            .find(is_lost)
            .map(|fact| history.rows[fact].to_string()),
        None,
        "a turn is lost"
    );

    let gone = history
        .deleted_questions()
        .filter_map(|row| row["content"].as_str()?.split('_').next());
    let gone: Vec<_> = gone.map(|text| format!("{text}_")).collect();
    // An edit of a deleted question may have kept its file.
    let kept = attachment_ids(newcomer).filter_map(|id| newcomer.file(&path_of(&id)));
    let kept: Vec<_> = kept.collect();
    let text_in = |plain: &str| {
        gone.iter().find(|text| {
            let file = format!("file of {text}");
            plain.contains(&format!("\"{text}"))
                || (plain.contains(&file) && !kept.iter().any(|it| it.starts_with(file.as_bytes())))
        })
    };
    for (key, object) in devices.objects.borrow().iter() {
        assert_eq!(
            text_in(&devices.plain_text_of(object)),
            None,
            "deleted text is still in {key}"
        );
    }
    for device in all {
        check_same(device, newcomer, history);
        for (path, bytes) in device.files_below("") {
            assert_eq!(
                text_in(&String::from_utf8_lossy(&bytes)),
                None,
                "deleted text is still in {path}"
            );
        }
    }
    check_values(devices, newcomer, history);
    [left.len(), history.deleted.len(), runs.len()]
}

fn values_of(device: &Device) -> Vec<(String, Option<String>)> {
    let notes = CHATS.map(|chat| (Table::memories(), note_key(chat)));
    device.values(
        KEYS.map(|key| (settings(), key.to_owned()))
            .into_iter()
            .chain(notes)
            .collect(),
    )
}

fn check_same(device: &Device, newcomer: &Device, history: &History) {
    assert_eq!(
        values_of(device),
        values_of(newcomer),
        "the devices differ in a value or a note"
    );
    for chat in CHATS {
        assert_eq!(
            device.rows(chat),
            newcomer.rows(chat),
            "the devices differ in {chat}"
        );
        assert_eq!(
            device.title(chat),
            newcomer.title(chat),
            "the devices differ in the title of {chat}"
        );
    }
    // A device may have edited a question whose file it had yet to get, while the device that had the file deleted it.
    let was_deleted = |id: &String| {
        history
            .deleted_questions()
            .any(|row| row["attachments"][0]["id"] == *id)
    };
    for id in attachment_ids(device)
        .filter(|id| !was_deleted(id) || newcomer.file(&path_of(id)).is_some())
    {
        let digests = [device, newcomer].map(|device| {
            device
                .file(&path_of(&id))
                .map(|content| hex_digest(&content))
        });
        assert_eq!(
            digests,
            [Some(id.clone()), Some(id)],
            "an attachment is missing"
        );
    }
}

fn attachment_ids(device: &Device) -> impl Iterator<Item = String> {
    let rows = CHATS.iter().flat_map(|chat| device.rows(chat));
    rows.filter_map(|row| Some(row["attachments"][0]["id"].as_str()?.to_owned()))
}

fn path_of(attachment: &str) -> String {
    format!("{ATTACHMENTS}/{}.value", hex_digest(attachment.as_bytes()))
}

/// What was replaced or deleted is not back, and no note but the one in force is on the remote.
fn check_values(devices: &Devices, newcomer: &Device, history: &History) {
    for (key, value) in values_of(newcomer) {
        assert!(
            value
                .as_ref()
                .is_none_or(|value| !history.replaced.contains(value)),
            "{key} is {value:?} again"
        );
        for old in history
            .values
            .get(&key)
            .into_iter()
            .flatten()
            .filter(|old| Some(*old) != value.as_ref())
        {
            let text = old.rsplit('"').nth(1).unwrap();
            assert!(
                !devices.remote_has(&format!("\"{text}")),
                "the note {text} is still on the remote"
            );
        }
    }
}

/// Once each device has written once more, none has another's id.
pub fn check_ids(devices: &Devices, all: &[Rc<Device>], sync: &dyn Fn(&Device)) {
    let before: Vec<_> = all.iter().map(|device| device.id()).collect();
    for (device, id) in all
        .iter()
        .zip(&before)
        .filter(|(_, id)| before.iter().filter(|other| other == id).count() > 1)
    {
        devices
            .wait(
                device,
                device.set(
                    settings(),
                    &format!("last {}", device.link.device.get()),
                    Some(&format!("{id} {}", devices.clock.now.get())),
                ),
            )
            .unwrap();
        sync(device);
    }
    let ids: BTreeSet<_> = all.iter().map(|device| device.id()).collect();
    assert_eq!(ids.len(), all.len(), "two devices sign alike");
}
