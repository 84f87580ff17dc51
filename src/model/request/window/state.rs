//! What a window remembers from one request to the next. Each reply stores it, so that after a reload a request
//! still starts as the one before did.

use std::rc::Rc;

use super::{Summary, calibration::Calibration};
use crate::{
    base::{
        error::Result,
        short_digest,
        value::{Record, Value},
    },
    model::request::{History, Mark},
};

#[derive(Clone, Default)]
pub struct WindowState {
    /// A digest of the model and the window that the rest was worked out for.
    pub(super) basis: Rc<str>,
    /// The limit that was learnt from an overflow. It is not stored, since the overflow may have been a passing fault.
    pub(super) limit: Option<f64>,
    /// The messages before this mark are left out.
    pub(super) cut: Mark,
    pub(super) turns_cut: u64,
    /// The messages before this mark are sent in their short form.
    pub(super) shortened: Mark,
    pub(super) calibration: Calibration,
    /// The position after the last request's messages.
    pub(super) end: usize,
    /// The cut was read from the chat, so its summary may not have been written here.
    pub(super) is_restored: bool,
    pub summary: Option<Summary>,
}

impl WindowState {
    /// Another model or another window starts afresh. It keeps the summary, and the correction as its best guess, since
    /// tokenizers differ less than texts do. A later state may be in the chat, from before a reload or from another tab.
    pub(super) async fn bring_up_to_date(
        &mut self,
        basis: Rc<str>,
        history: &dyn History,
    ) -> Result<()> {
        if self.basis != basis {
            *self = Self {
                basis,
                summary: self.summary.take(),
                calibration: self.calibration,
                ..Self::default()
            };
        }
        let stored = Value::from(history.stored_window().unwrap_or_default());
        let end = stored.field("end").count().unwrap_or(0) as usize;
        if end <= self.end {
            return Ok(());
        }
        self.calibration = Calibration::read(&stored);
        if stored.field("for").as_str() == Some(&self.basis) {
            self.cut = read_mark(stored.field("cut"), history).await?;
            self.shortened = read_mark(stored.field("shortened"), history).await?;
            self.turns_cut = stored.field("turns").count().unwrap_or(0);
            (self.end, self.is_restored) = (end, true);
        }
        Ok(())
    }

    /// `None` if there is nothing that a reload would miss.
    pub fn to_stored(&self) -> Option<Record> {
        let shortened = Some(&self.shortened).filter(|mark| mark.at > self.cut.at);
        let is_telling = self.cut.at > 0 || shortened.is_some() || self.calibration.is_telling();
        is_telling.then(|| {
            Record::new()
                .with("for", self.basis.clone())
                .with("end", self.end as u64)
                .with_some("cut", stored_mark(&self.cut))
                .with_some("turns", Some(self.turns_cut).filter(|turns| *turns > 0))
                .with_some("shortened", shortened.and_then(stored_mark))
                .overlay(self.calibration.to_record())
        })
    }

    /// Forgets what the requests since `before` have changed, but for the summary, which is paid for.
    pub fn return_to(&mut self, before: &Self) {
        *self = Self {
            summary: self.summary.take(),
            ..before.clone()
        };
    }

    /// The marks go back to where they were `before` the requests that failed, since a lower limit may
    /// make room: a question that no longer fits at all stops pushing out the others.
    pub fn lower_limit(&mut self, limit: f64, before: &Self) {
        self.return_to(before);
        self.limit = Some(limit);
    }
}

/// A key may be the text of a message, so only its digest is stored.
fn stored_mark(mark: &Mark) -> Option<Vec<Value>> {
    let digest = short_digest(mark.key.as_ref()?);
    Some(vec![(mark.at as u64).into(), digest.as_str().into()])
}

/// Gives the start if the chat before the mark has changed.
async fn read_mark(stored: &Value, history: &dyn History) -> Result<Mark> {
    let at = stored.items().first().and_then(Value::count).unwrap_or(0) as usize;
    if at == 0 || at > history.end() {
        return Ok(Mark::default());
    }
    if at <= history.unread().end {
        history.load(at - 1).await?;
    }
    let mark = Mark::new(history, at);
    let is_same = stored_mark(&mark).is_some_and(|now| now == stored.items());
    Ok(if is_same { mark } else { Mark::default() })
}
