//! Follows just enough of a JSON text, a byte at a time, to tell where a value ends.

#[derive(Clone, Default)]
pub struct Nesting {
    depth: usize,
    pub in_string: bool,
    /// The last byte was a backslash in a string.
    pub escaped: bool,
}

impl Nesting {
    pub fn scan(&mut self, byte: u8) {
        match (std::mem::take(&mut self.escaped), self.in_string, byte) {
            (true, ..) => {}
            (_, true, b'\\') => self.escaped = true,
            (_, _, b'"') => self.in_string = !self.in_string,
            (_, false, b'{' | b'[') => self.depth += 1,
            (_, false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    /// How many objects and arrays are open.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Whether no string, object or array is open.
    pub fn is_at_top(&self) -> bool {
        self.depth == 0 && !self.in_string
    }
}
