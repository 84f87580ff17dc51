//! The options that choose among chats, and that cut a page from a list.

use std::ops::Range;

use crate::base::{
    Fields,
    error::Result,
    value::{Record, Value},
};

/// Keys of a chat's metadata, and the values that they must have. Null matches a missing key.
#[derive(Default)]
pub struct Where(Record);

impl Where {
    pub fn take_from(options: &mut Fields) -> Result<Self> {
        let wanted = match options.take("where").snapshot()? {
            Value::Undefined => Record::new(),
            Value::Record(wanted) => wanted,
            _ => return Err(options.must_be("where", "a plain object")),
        };
        Ok(Self(wanted))
    }

    /// `metadata` is called only if there is something to compare, since it may have to parse.
    pub fn accepts<'a>(&self, metadata: impl Fn() -> &'a Record) -> bool {
        self.0.iter().all(|(key, wanted)| {
            let own = metadata().get(key);
            own == wanted || (own.is_nullish() && wanted.is_nullish())
        })
    }
}

/// The places in a list that the options `limit` and `offset` ask for.
pub fn take_page(options: &mut Fields, default_limit: u64) -> Result<Range<usize>> {
    let limit = options.positive("limit")?.unwrap_or(default_limit);
    let offset = match options.take("offset") {
        Value::Undefined => 0,
        offset => offset
            .count()
            .ok_or_else(|| options.must_be("offset", "a whole number, 0 or more"))?,
    };
    let place = |count: u64| usize::try_from(count).unwrap_or(usize::MAX);
    Ok(place(offset)..place(offset.saturating_add(limit)))
}
