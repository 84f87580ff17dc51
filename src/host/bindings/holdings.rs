//! What is lent to another wasm instance, under a number until that lets go of it.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

#[derive(Default)]
pub struct Holdings {
    issued: Cell<u32>,
    held: RefCell<HashMap<u32, Rc<dyn Any>>>,
}

impl Holdings {
    pub fn keep(&self, held: impl Any) -> u64 {
        self.issued.update(|issued| issued.wrapping_add(1));
        self.held
            .borrow_mut()
            .insert(self.issued.get(), Rc::new(held));
        self.issued.get().into()
    }

    pub fn get<T: Any>(&self, number: u32) -> Option<Rc<T>> {
        self.held.borrow().get(&number)?.clone().downcast().ok()
    }

    pub fn release(&self, number: u32) {
        // Dropping it may call back in, so the borrow ends first.
        let released = self.held.borrow_mut().remove(&number);
        drop(released);
    }
}
