//! What to change after a server has refused a request: the output format, the history, or the window's limit.

use super::{
    history::Item,
    output_format::{Ladder, MAX_STEPS_DOWN},
    reduction::{REDUCTIONS, Reduction},
};
use crate::{
    base::error::{Error, Kind},
    model::transport::{Failure, ServerError},
};

/// What is left of the limit after each overflow in a row, if the server does not say that it is less.
const AFTER_OVERFLOW: [f64; 4] = [0.8, 0.5, 0.5, 0.25];
/// The most extra requests that one reply may take, besides a transport's own retries.
pub const MAX_EXTRA_REQUESTS: usize = REDUCTIONS.len() + AFTER_OVERFLOW.len() + MAX_STEPS_DOWN;

/// What has been tried for one reply.
#[derive(Default)]
pub(super) struct Remedies {
    pub formats: Ladder,
    /// The reductions that were added for this reply, each with its reach.
    pub reductions: Vec<(Reduction, usize)>,
    /// The last step, if that was a reduction. It alone is known to be needed.
    pub cure: Option<(Reduction, usize)>,
    pub overflows: usize,
    /// How many of [`REDUCTIONS`] have been tried or passed over.
    passed: usize,
}

/// The request that was refused.
pub(super) struct Refused<'a> {
    pub items: &'a [Item],
    pub current: usize,
    pub has_summary: bool,
}

pub(super) enum Remedy {
    /// The window is to keep this share of the request.
    Shrink(f64),
    /// The format or the reductions have changed.
    Changed,
}

impl Refused<'_> {
    pub fn has_media(&self) -> bool {
        let mut files = self.items.iter().flat_map(|(_, message)| &message.files);
        files.any(|file| !file.is_text())
    }
}

impl Remedies {
    pub fn new(formats: Ladder) -> Self {
        Self {
            formats,
            ..Self::default()
        }
    }

    /// `None` if nothing is left that could help.
    pub fn next(&mut self, error: &Error, request: &Refused) -> Option<Remedy> {
        let (kind, status, words) = Failure::classify(error);
        if kind == Kind::ContextOverflow {
            return self.after_overflow(&words, request);
        }
        // A server that names a time to come back has not refused the request for what it holds.
        if error
            .context::<Failure>()
            .and_then(Failure::asked_wait)
            .is_some()
        {
            return None;
        }
        let is_refusal = matches!(kind, Kind::RequestRejected | Kind::Plain) || status == Some(500);
        if is_refusal && self.formats.is_suspect(&words) && self.formats.step_down(&words) {
            self.cure = None;
            return Some(Remedy::Changed);
        }
        let may_cure = |reduction: Reduction| match kind {
            Kind::RequestRejected => true,
            // What llama.cpp answers to an image that it cannot take. An outage must cost nobody's words.
            Kind::ServerError => status == Some(500) && reduction <= Reduction::ToolRounds,
            Kind::EmptyReply => {
                words.mentions("filter") && reduction == Reduction::UnansweredQuestions
            }
            // An engine on the device has no statuses.
            Kind::Plain => reduction == Reduction::Attachments,
            _ => false,
        };
        self.reduce(request, &may_cure).or_else(|| {
            // The history was not the cause, so the format may be, whatever the server's words.
            (self.reductions, self.cure) = (Vec::new(), None);
            (kind == Kind::RequestRejected && self.formats.step_down(&words))
                .then_some(Remedy::Changed)
        })
    }

    fn after_overflow(&mut self, words: &ServerError, request: &Refused) -> Option<Remedy> {
        // A PDF may cost a hundred times our guess, so earlier ones go before any text does.
        if self.passed == 0
            && request.has_media()
            && let Some(remedy) = self.reduce(request, &|it| it == Reduction::Attachments)
        {
            return Some(remedy);
        }
        let Some(share) = AFTER_OVERFLOW.get(self.overflows) else {
            return self.reduce(request, &|it| it == Reduction::AllTurns);
        };
        (self.overflows, self.cure) = (self.overflows + 1, None);
        Some(Remedy::Shrink(share * words.stated_share().unwrap_or(1.0)))
    }

    fn reduce(
        &mut self,
        request: &Refused,
        may_cure: &dyn Fn(Reduction) -> bool,
    ) -> Option<Remedy> {
        let mut untried = REDUCTIONS.into_iter().enumerate().skip(self.passed);
        let (at, cure) = untried.find_map(|(at, reduction)| {
            let reach = reduction.reach(request.items, request.current, request.has_summary);
            Some((at, (reduction, reach.filter(|_| may_cure(reduction))?)))
        })?;
        (self.passed, self.cure) = (at + 1, Some(cure));
        self.reductions.push(cure);
        Some(Remedy::Changed)
    }
}
