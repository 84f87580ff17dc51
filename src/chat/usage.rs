//! What a chat's requests have cost, in tokens and in money.
//!
//! Each request has a row of its own, which has no text. So the count outlasts an erasure, two copies of a
//! chat join to the sum of theirs, and a fork, which copies only messages, starts at zero.

use serde::{Deserialize, Serialize};

use super::Message;
use crate::base::value::Record;

const TOKEN_FIELDS: [&str; 4] = [
    "inputTokens",
    "outputTokens",
    "cachedTokens",
    "reasoningTokens",
];

/// Prices are added up in whole parts of their unit, so that the sum is the same in any order.
const PARTS_PER_UNIT: f64 = 1e12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    requests: u64,
    /// The counts that [`TOKEN_FIELDS`] names.
    tokens: [u64; 4],
    cost_in_parts: u64,
}

/// The usage of the rows that were read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    of_rows: Usage,
    /// Version 0.2 wrote no usage rows, so the replies before the first such row count for themselves.
    of_replies: Usage,
}

impl Usage {
    /// One request, from a record with the fields of a message's `usage`.
    pub fn of_request(counts: &Record) -> Self {
        Self {
            requests: 1,
            tokens: TOKEN_FIELDS.map(|key| counts.get(key).count().unwrap_or(0)),
            cost_in_parts: (counts.get("cost").number().unwrap_or(0.0) * PARTS_PER_UNIT).round()
                as u64,
        }
    }

    /// `None` unless a server has named a price.
    fn cost(self) -> Option<f64> {
        (self.cost_in_parts > 0).then(|| self.cost_in_parts as f64 / PARTS_PER_UNIT)
    }

    /// The fields of a usage row, which leaves out the counts that are zero.
    pub(super) fn to_row(self) -> Record {
        let mut row = Record::new();
        for (key, count) in TOKEN_FIELDS.into_iter().zip(self.tokens) {
            row = row.with_some(key, Some(count).filter(|count| *count > 0));
        }
        row.with_some("cost", self.cost())
    }

    pub fn to_record(self) -> Record {
        let mut record = Record::new().with("requests", self.requests);
        for (key, count) in TOKEN_FIELDS.into_iter().zip(self.tokens) {
            record.set(key, count);
        }
        record.with_some("cost", self.cost())
    }

    /// The request for a reply, and those that were made on the way to it.
    pub fn of_step(reply: &Message) -> Self {
        let mut usage = Self::of_reply(reply);
        if let Some(aside) = reply.details.get("aside").as_record() {
            let requests = aside.get("requests").count().unwrap_or(0);
            usage.add(Self {
                requests,
                ..Self::of_request(aside)
            });
        }
        usage
    }

    fn of_reply(reply: &Message) -> Self {
        Self::of_request(
            reply
                .details
                .get("usage")
                .as_record()
                .unwrap_or(&Record::new()),
        )
    }

    pub fn add(&mut self, other: Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.cost_in_parts = self.cost_in_parts.saturating_add(other.cost_in_parts);
        for (own, more) in self.tokens.iter_mut().zip(other.tokens) {
            *own = own.saturating_add(more);
        }
    }
}

impl Tally {
    pub fn total(mut self) -> Usage {
        self.of_rows.add(self.of_replies);
        self.of_rows
    }

    pub(super) fn add_row(&mut self, usage: Usage) {
        self.of_rows.add(usage);
    }

    /// Takes in a message that a service wrote. A reply's `usage` includes that of the reply which it `extends`.
    pub(super) fn add_message(&mut self, message: &Message, extends: Option<&Message>) {
        if self.of_rows.requests > 0 || message.details.get("finishReason").is_nullish() {
            return;
        }
        let (mut usage, earlier) = (Usage::of_reply(message), extends.map(Usage::of_reply));
        for (own, earlier) in usage
            .tokens
            .iter_mut()
            .zip(earlier.unwrap_or_default().tokens)
        {
            *own = own.saturating_sub(earlier);
        }
        self.of_replies.add(usage);
    }

    /// Takes in the tally of the rows that follow.
    pub(super) fn add_later(&mut self, later: Self) {
        if self.of_rows.requests == 0 {
            self.of_replies.add(later.of_replies);
        }
        self.of_rows.add(later.of_rows);
    }
}
