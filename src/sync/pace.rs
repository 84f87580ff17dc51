//! When the next exchange is due.

use super::Report;
use crate::base::error::Result;

/// The wait after a change is long enough for a question's answer to have begun, so that a turn is sent as one.
const AFTER_CHANGE_MS: u32 = 500;

/// The wait for a poll doubles with each exchange that finds nothing or fails.
const SHORTEST_POLL_MS: u32 = 2000;
const LONGEST_POLL_MS: u32 = 60_000;
const LONGEST_UNWATCHED_POLL_MS: u32 = 600_000;

/// The waits that follow an exchange, in milliseconds.
#[derive(Debug, PartialEq, Eq)]
pub struct Next {
    /// The wait for the next poll. `None` if the poll that was planned before still stands.
    pub poll: Option<u32>,
    /// The wait from a change to its exchange. `None` after a failure, when changes too wait for the poll.
    pub after_change: Option<u32>,
}

#[derive(Default)]
pub struct Pace {
    pause: u32,
}

impl Pace {
    /// `is_watched` tells whether someone has looked at any tab lately. `random` keeps devices out of step.
    pub fn after(&mut self, outcome: &Result<Report>, is_watched: bool, random: u32) -> Next {
        let after_change = outcome.is_ok().then_some(AFTER_CHANGE_MS);
        let longest = if is_watched {
            LONGEST_POLL_MS
        } else {
            LONGEST_UNWATCHED_POLL_MS
        };
        self.pause = match outcome {
            Ok(report) if !report.has_pulled => {
                return Next {
                    poll: None,
                    after_change,
                };
            }
            Ok(report) if report.had_work => SHORTEST_POLL_MS,
            _ => longest.min(2 * self.pause.max(SHORTEST_POLL_MS)),
        };
        Next {
            poll: Some(self.pause / 10 * 9 + random % (self.pause / 5)),
            after_change,
        }
    }
}
