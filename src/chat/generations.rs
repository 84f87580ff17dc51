//! Tells work that was meant for a file which has since been deleted or replaced from work that came
//! after. Word of such a change may come before or after a read finds it.

use std::cell::Cell;

#[derive(Default)]
pub struct Generations {
    current: Cell<u32>,
    /// The newest whose file a read has looked at.
    checked: Cell<u32>,
    oldest_valid: Cell<u32>,
}

impl Generations {
    /// Work takes this when it is accepted, and a read when it begins.
    pub fn current(&self) -> u32 {
        self.current.get()
    }

    pub fn is_valid(&self, generation: u32) -> bool {
        generation >= self.oldest_valid.get()
    }

    /// Word has come that the file may be another one.
    pub fn announce(&self) {
        self.current.set(self.current() + 1);
    }

    pub fn mark_checked(&self, generation: u32) {
        self.checked.set(self.checked.get().max(generation));
    }

    /// It is another one. Work that was accepted after the word came is meant for the new file.
    pub fn retire(&self) {
        if self.checked.get() == self.current() {
            self.announce();
        }
        self.mark_checked(self.current());
        self.oldest_valid.set(self.current());
    }
}
