//! What befalls whole devices and the remote in the simulation: copies, restores, sign-outs, moves and new keys.

use std::collections::BTreeMap;

use chatkeep::{
    files::{Table, seal::Secret},
    sync::Reason,
};

use super::{
    device::passphrase,
    history::trace,
    simulation::{Simulation, Without},
};

type Profile = Vec<(String, Vec<u8>)>;

const ID: &str = ".chatkeep/chats/store/id";

pub struct Past {
    /// Each device may have an earlier state of its files here.
    profiles: Vec<Option<Profile>>,
    /// An earlier state of the remote, under the key that is in force.
    bucket: Option<BTreeMap<String, Vec<u8>>>,
    /// How often the key has been changed.
    keys: usize,
    /// Each device maps to the id that it was copied with.
    copied_ids: BTreeMap<usize, Vec<u8>>,
}

impl Past {
    pub fn new(devices: usize) -> Self {
        Self {
            profiles: vec![None; devices],
            bucket: None,
            keys: 0,
            copied_ids: BTreeMap::new(),
        }
    }
}

impl Simulation {
    /// The secret that is in force.
    pub fn secret(&self) -> Secret {
        match self.past.borrow().keys {
            0 => passphrase("right"),
            count => passphrase(&format!("changed {count}")),
        }
    }

    pub fn upheaval(&self, number: usize) {
        match self.below(20) {
            0..3 => {
                trace!("{number} is backed up");
                self.past.borrow_mut().profiles[number] = Some(self.closed_profile(number));
            }
            3..6 => {
                let profile = self.past.borrow().profiles[number].clone();
                profile.inspect(|profile| self.replace_profile(number, profile));
            }
            6..8 => self.copy(number, (number + 1) % self.all.len()),
            8..10 => self.past.borrow_mut().bucket = Some(self.devices.objects.borrow().clone()),
            10..12 => self.restore_bucket(),
            12 => self.change_key(number),
            13 => self.move_all(),
            14..16 => self.sign_out(number),
            _ => self.catch_up_with_upheavals(number),
        }
    }

    /// The user gives the device the secret that is in force, and lets it move.
    pub fn catch_up_with_upheavals(&self, number: usize) {
        self.all[number].secret.replace(self.secret());
        self.all[number].moves.set(true);
        self.restart(number);
    }

    /// A profile is copied while its browser is closed, and loses its files' times. Sync has seen what it changed.
    fn closed_profile(&self, number: usize) -> Profile {
        self.restart(number);
        let (device, syncer) = (&self.all[number], self.all[number].app().syncer.clone());
        drop(
            self.devices
                .wait(device, Box::pin(async move { syncer.count_unsent().await })),
        );
        let profile = device.files_below("");
        if device.files_below(Table::remote().directory()).is_empty() {
            let texts = profile
                .iter()
                .map(|(_, bytes)| String::from_utf8_lossy(bytes));
            self.history
                .borrow_mut()
                .unsynced_copies
                .push(texts.collect());
        }
        self.restart(number);
        profile
    }

    /// What the device alone had is gone with its files, so it first sends all that it can.
    fn replace_profile(&self, number: usize, profile: &Profile) {
        if self.flush(number) {
            trace!("{number} gets another profile");
            self.all[number].restore(profile);
            self.past.borrow_mut().copied_ids.remove(&number);
            self.restart(number);
        }
    }

    fn copy(&self, from: usize, to: usize) {
        if !self.flush(to) {
            return;
        }
        trace!("{from} is copied to {to}");
        let profile = self.closed_profile(from);
        self.all[to].restore(&profile);
        if let Some((_, id)) = profile.iter().find(|(path, _)| path == ID) {
            self.past
                .borrow_mut()
                .copied_ids
                .extend([from, to].map(|number| (number, id.clone())));
        }
        self.restart(to);
    }

    pub fn undo_detection(&self, number: usize) {
        if let Some(id) = self
            .past
            .borrow()
            .copied_ids
            .get(&number)
            .filter(|_| self.without == Without::CopyDetection)
        {
            self.all[number].disk.put(ID, id);
        }
    }

    fn sign_out(&self, number: usize) {
        if self.flush(number) {
            trace!("{number} signs out");
            let (device, store) = (&self.all[number], self.all[number].app().store.clone());
            self.devices
                .wait(device, Box::pin(async move { store.clear_all().await }))
                .unwrap();
            assert_eq!(device.files_below(Table::remote().directory()), []);
            self.past.borrow_mut().copied_ids.remove(&number);
            self.restart(number);
        }
    }

    /// Sends what the device has not, and has the next device fetch it, since the remote may yet be put back or left.
    /// False if either has failed, and then the user goes no further.
    fn flush(&self, number: usize) -> bool {
        let next = (number + 1) % self.all.len();
        [number, next].into_iter().all(|number| {
            let device = &self.all[number];
            device.disk.repair();
            self.restart(number);
            let is_sent = (0..2).all(|_| {
                self.devices
                    .wait(device, device.exchange(Reason::Asked))
                    .is_ok()
            });
            is_sent && device.app().syncer.unsent() == 0
        })
    }

    /// The remote is away for some minutes, and comes back as it was.
    fn restore_bucket(&self) {
        let Some(objects) = self.past.borrow().bucket.clone() else {
            return;
        };
        trace!("the remote is put back");
        self.outage();
        let claims = self.devices.keys("/claims/");
        self.history.borrow_mut().lost_claims += claims
            .iter()
            .filter(|key| !objects.contains_key(*key))
            .count();
        self.devices.objects.replace(objects);
    }

    fn outage(&self) {
        let were_offline: Vec<_> = self
            .all
            .iter()
            .map(|device| device.link.is_offline.replace(true))
            .collect();
        self.pass(5000);
        self.devices.clock.now.update(|now| now + 600_000);
        self.all
            .iter()
            .zip(were_offline)
            .for_each(|(device, was)| device.link.is_offline.set(was));
    }

    /// The user tries until it has worked.
    fn change_key(&self, number: usize) {
        trace!("{number} changes the key");
        let device = &self.all[number];
        device.disk.repair();
        device.link.is_offline.set(false);
        self.catch_up_with_upheavals(number);
        self.past.borrow_mut().keys += 1;
        let (syncer, secret) = (device.app().syncer.clone(), self.secret());
        let has_changed = (0..50).any(|_| {
            let (syncer, secret) = (syncer.clone(), secret.clone());
            self.devices
                .wait(
                    device,
                    Box::pin(async move { syncer.change_key(secret).await }),
                )
                .is_ok()
        });
        assert!(has_changed, "the key cannot be changed");
        device.secret.replace(secret);
        self.past.borrow_mut().bucket = None;
    }

    /// The remote is replaced by an empty one. Each device goes there once its user lets it.
    fn move_all(&self) {
        trace!("the remote is replaced");
        self.outage();
        self.devices.objects.borrow_mut().clear();
        self.past.borrow_mut().bucket = None;
        for number in 0..self.all.len() {
            self.all[number].secret.replace(self.secret());
            self.all[number].moves.set(false);
            self.restart(number);
        }
    }
}
