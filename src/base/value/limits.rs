//! How much of one value is read before it is refused. Running out of stack or memory would trap.

use super::{Halves, Value};

pub const MAX_DEPTH: usize = 128;
pub const MAX_VALUES: usize = 1_000_000;
pub const MAX_TEXT: usize = 64 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ValueError {
    #[error("the value contains itself or is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the value holds more than {MAX_VALUES} items or {MAX_TEXT} characters")]
    TooLarge,
    #[error("a callback is not a function")]
    NotCallable,
    /// What the caller's own getter or callback threw.
    #[error("the caller's code threw")]
    Thrown(Value),
}

/// What is left to spend on one value. It also bounds a graph whose parts are shared, which is far
/// larger as a tree than in the caller's memory.
pub struct Budget {
    values: usize,
    text: usize,
    pub halves: Halves,
}

impl Default for Budget {
    fn default() -> Self {
        Self::with(Halves::Replace)
    }
}

impl Budget {
    pub fn with(halves: Halves) -> Self {
        Self {
            values: MAX_VALUES,
            text: MAX_TEXT,
            halves,
        }
    }

    pub fn spend_values(&mut self, count: usize) -> Result<(), ValueError> {
        self.values = self.values.checked_sub(count).ok_or(ValueError::TooLarge)?;
        Ok(())
    }

    pub fn spend_text(&mut self, length: usize) -> Result<(), ValueError> {
        self.text = self.text.checked_sub(length).ok_or(ValueError::TooLarge)?;
        Ok(())
    }
}
