//! How a chat's messages are worded in a request, where an app has asked for something unusual.

use std::rc::Rc;

use super::Platform;
use crate::model::Role;

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// Tool rounds are sent as they are stored, even in a request that offers no tools.
    pub is_verbatim: bool,
    pub sends_reasoning: bool,
    pub has_times: bool,
    pub has_developer_role: bool,
}

impl Style {
    pub fn system_role(self) -> Role {
        if self.has_developer_role {
            Role::Developer
        } else {
            Role::System
        }
    }

    /// With `has_times`, the text follows its local time, written as `2026-01-31T09:30:00.000+01:00`.
    pub fn timed(self, text: &Rc<str>, time: f64, platform: &dyn Platform) -> Rc<str> {
        if !self.has_times {
            return text.clone();
        }
        let offset = platform.utc_offset(time);
        let (sign, minutes) = (if offset < 0.0 { '-' } else { '+' }, offset.abs() as u32);
        let shifted = platform.iso_text(time + offset * 60_000.0);
        format!(
            "{}{sign}{:02}:{:02}: {text}",
            shifted.trim_end_matches('Z'),
            minutes / 60,
            minutes % 60
        )
        .into()
    }
}
