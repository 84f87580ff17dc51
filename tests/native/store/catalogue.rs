//! Damage to the catalogue and to the index, and chats that other versions have written to.

use chatkeep::base::hex_digest;
use fastrand::Rng;

use super::{RECORDS, catalogue_of, stocked, view};
use crate::{
    library::shelf::{Shelf, column},
    support::{Fault, attachment_path},
};

#[test]
fn a_damaged_record_costs_only_itself() {
    let (shelf, names) = stocked(4);
    shelf.set_title(&names[2], "Renamed");
    let (before, (path, bytes), mut lost) = (view(&shelf), catalogue_of(&shelf), 0);
    for at in 0..bytes.len() {
        let (mut copy, mut damaged) = (Shelf::on(shelf.world.copy()), bytes.clone());
        damaged[at] ^= 1 << (at % 8);
        copy.world.disk.put(&path, &damaged);
        copy.reload();
        let mut after = view(&copy);
        let retitled: Vec<_> = names
            .iter()
            .filter(|name| after["chats"][name]["title"] != before["chats"][name]["title"])
            .collect();
        assert!(retitled.len() <= 1, "byte {at} costs {retitled:?}");
        for name in retitled {
            after["chats"][name]["title"] = before["chats"][name]["title"].clone();
            lost += 1;
        }
        assert_eq!(after, before, "byte {at}");
        copy.set_title(&names[1], "Afterwards");
        copy.reload();
        assert!(
            column(&copy.list(), "title").contains(&"Afterwards".into()),
            "byte {at}"
        );
    }
    assert!(lost > 0, "the damage never met a title");
}

#[test]
fn without_any_catalogue_every_chat_lists_opens_and_keeps_its_attachments() {
    let (mut shelf, names) = stocked(4);
    let mut before = view(&shelf);
    ["catalogue-0", "catalogue-1"]
        .iter()
        .for_each(|name| shelf.world.disk.unlink(&format!("{RECORDS}/{name}")));
    shelf.reload();
    shelf.world.idle(3000);
    for name in &names {
        before["chats"][name]["title"] = before["chats"][name]["texts"][0].clone();
    }
    assert_eq!(view(&shelf), before);
    shelf.delete(&names[0]);
    assert_eq!(shelf.world.disk.holders_of("oilskins"), [""; 0]);
}

#[test]
fn a_segment_that_is_lost_or_damaged_is_made_again() {
    let (mut shelf, _) = stocked(4);
    let (before, mut rng) = (view(&shelf), Rng::with_seed(1));
    for round in 0..30 {
        let segments = shelf.world.disk.files_below(&format!("{RECORDS}/index"));
        assert!(!segments.is_empty(), "round {round}");
        for (path, mut bytes) in segments {
            let at = rng.usize(..bytes.len());
            bytes[at] ^= 1 << rng.u8(..8);
            match round % 3 {
                0 => shelf.world.disk.unlink(&path),
                1 => shelf.world.disk.put(&path, &bytes[..at]),
                _ => shelf.world.disk.put(&path, &bytes),
            }
        }
        shelf.reload();
        assert_eq!(view(&shelf), before, "round {round}");
        shelf.world.idle(11_000);
    }
}

#[test]
fn a_replaced_title_leaves_the_catalogue_when_the_store_is_idle() {
    let (shelf, names) = stocked(2);
    shelf.set_title(&names[1], "Old secret");
    shelf.set_title(&names[1], "New");
    shelf.world.idle(3000);
    assert_eq!(shelf.world.disk.holders_of("Old secret"), [""; 0]);
}

#[test]
fn a_chat_of_a_later_version_keeps_its_attachments_until_it_is_deleted() {
    let (mut shelf, names) = stocked(2);
    let newer = shelf
        .file(&names[0])
        .replacen("\"version\":2", "\"version\":99", 1);
    let disk = shelf.world.disk.clone();
    disk.put(&format!("chats/{}", names[0]), newer.as_bytes());
    let (path, mut bytes) = catalogue_of(&shelf);
    bytes.pop();
    disk.put(&path, &bytes);
    shelf.reload();
    shelf.delete(&names[1]);
    assert!(disk.file(&attachment_path("oilskins")).is_some());
    shelf.delete(&names[0]);
    assert_eq!(disk.holders_of("oilskins"), [""; 0]);
}

#[test]
fn a_file_that_an_old_tab_attached_survives_a_crash_while_it_is_taken_in() {
    let (shelf, names) = stocked(2);
    shelf.world.idle(3000);
    let [known, added] = ["oilskins", "sou'west"].map(|text| hex_digest(text.as_bytes()));
    let file = shelf.file(&names[0]);
    let row = file.lines().last().unwrap().replace(&known, &added);
    let row = row.replacen("\"id\":\"", "\"id\":\"later-", 1);
    for good_calls in 0.. {
        let mut copy = Shelf::on(shelf.world.copy());
        copy.list();
        // The old tab adds a message with a file, and its list takes the chat's mark off.
        let disk = copy.world.disk.clone();
        disk.put(
            &format!("chats/{}", names[0]),
            format!("{file}{row}\n").as_bytes(),
        );
        disk.put(&format!("{RECORDS}/attachments/{added}"), b"sou'west");
        disk.put(&format!("{RECORDS}/derived/catalogue-0"), b"{}");
        disk.plan(good_calls, Fault::Crash(0));
        drop(copy.world.run(copy.library.list(Default::default())));
        let was_struck = copy.repair();
        copy.list();
        assert!(
            disk.file(&attachment_path("sou'west")).is_some(),
            "{good_calls}"
        );
        if !was_struck {
            break;
        }
    }
}
