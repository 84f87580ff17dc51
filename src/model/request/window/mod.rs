//! `contextWindow`: shortens old results and attachments, and then leaves out the oldest turns, of a
//! request that would not fit.
//!
//! Both stay as they are until the request is full again, and then move far. In between, each request
//! starts as the one before did, so the server's prompt cache keeps hitting.

mod calibration;
mod cost;
mod state;
mod summary;
mod turn;

use calibration::{Calibration, Report, Size};
use cost::{Candidates, Costed, shorten};
pub use state::WindowState;
pub use summary::{Summary, with_summary};

use super::{Asking, Mark, Omitted, history::Item};
use crate::{
    base::{
        Fields,
        error::Result,
        short_digest,
        value::{Record, Value},
    },
    model::{Message, Role},
};

/// Of the room, how much is kept when a mark moves.
const KEPT_SHARE: f64 = 0.5;
/// Of the room, how much a turn that must be shortened leaves for those before it.
const RESERVED_SHARE: f64 = 0.25;

#[derive(Clone, Default)]
pub struct ContextWindow {
    /// `None` for a chat without one, whose server overflows all the same.
    max_tokens: Option<u64>,
    count_tokens: Option<Value>,
    /// `true`, a function, or neither.
    summarize: Value,
}

impl ContextWindow {
    pub fn read(value: Value) -> Result<Option<Self>> {
        if value.is_nullish() {
            return Ok(None);
        }
        let mut fields = Fields::of("contextWindow", value)?;
        let max_tokens = fields.take("maxTokens").count().filter(|max| *max > 0);
        let window = Self {
            max_tokens: Some(
                max_tokens.ok_or_else(|| fields.must_be("maxTokens", "a whole number above 0"))?,
            ),
            count_tokens: fields.function("countTokens")?,
            summarize: fields.take("summarize"),
        };
        if !matches!(window.summarize, Value::Undefined | Value::Bool(_))
            && !window.summarize.is_function()
        {
            return Err(fields.must_be("summarize", "true, false or a function"));
        }
        fields.finish()?;
        Ok(Some(window))
    }

    pub fn to_record(&self) -> Record {
        Record::new()
            .with("maxTokens", self.max_tokens)
            .with_some("countTokens", self.count_tokens.clone())
            .with("summarize", self.summarize.clone())
    }
}

/// A window at work on one request.
pub(super) struct Fitting<'a> {
    asking: &'a Asking<'a>,
    window: ContextWindow,
    calibration: Calibration,
    /// The server has counted the messages before this position.
    counted_end: usize,
}

impl<'a> Fitting<'a> {
    pub async fn new(asking: &'a Asking<'a>, model: &str, state: &mut WindowState) -> Result<Self> {
        let (window, history) = (asking.window.cloned().unwrap_or_default(), asking.history);
        let basis = short_digest(&format!("{model} {}", window.max_tokens.unwrap_or(0)));
        state.bring_up_to_date(basis.into(), history).await?;
        Ok(Self {
            asking,
            window,
            calibration: state.calibration,
            counted_end: match state.end < history.end() {
                true => state.end,
                false => history.current(),
            },
        })
    }

    fn limit(&self, state: &WindowState) -> Option<f64> {
        let given = self.window.max_tokens.map(|max| max as f64);
        given.into_iter().chain(state.limit).reduce(f64::min)
    }

    /// Takes in that a request of these messages was answered, with the server's count of it if there is one.
    pub async fn learn(
        &self,
        state: &mut WindowState,
        before: &WindowState,
        (system, items): (&[Message], &[Item]),
        counted: Option<u64>,
    ) -> Result<()> {
        state.end = self.asking.history.end();
        let Some((limit, counted)) = self.limit(state).zip(counted.filter(|count| *count > 0))
        else {
            return Ok(());
        };
        let (mut size, mut new_input) = (self.size_of_system(system).await?, Size::default());
        for (at, message) in items {
            let own = self.size(message).await?;
            size = size + own;
            // A reply may have made an image, and its text is taken to be like the rest.
            if *at >= self.counted_end
                && (message.role != Role::Assistant || !message.files.is_empty())
            {
                new_input = new_input + own;
            }
        }
        let report = Report {
            size,
            new_input,
            extends_last: before.end > 0
                && (state.cut.at, state.shortened.at) == (before.cut.at, before.shortened.at)
                && self.counted_end == before.end,
            counted: counted as f64,
        };
        state.calibration.learn(&report, limit);
        // A limit that has just been learnt was measured with the old correction.
        if state.limit != before.limit {
            let tokens = |by: Calibration| by.overhead + by.tokens(size, true);
            let growth = tokens(state.calibration) / tokens(self.calibration).max(1.0);
            state.limit = state.limit.map(|limit| limit * growth.max(1.0));
        }
        Ok(())
    }

    /// The summary if one is sent, and as much of the history as fits after `system`.
    pub async fn fit(
        &self,
        system: &[Message],
        state: &mut WindowState,
    ) -> Result<(Option<Summary>, Vec<Item>, Omitted)> {
        let history = self.asking.history;
        let Some(limit) = self.limit(state) else {
            let items = (0..history.end()).filter_map(|at| Some((at, history.message(at)?)));
            return Ok((None, items.collect(), Omitted::default()));
        };
        let room = limit - self.tokens(system, &[]).await?;
        let current = history.current();
        let (mut cut, mut shortened) = (
            state.cut.position(history),
            state.shortened.position(history),
        );
        if cut == 0 || cut > current {
            (cut, state.turns_cut) = (0, 0);
        }
        state
            .summary
            .take_if(|summary| summary.end.position(history) == 0 || summary.end.at > current);
        let Candidates {
            newest_first: costs,
            is_all,
            skipped_results,
        } = self.costs_from_end(cut, room).await?;
        let summary = self.summary_cost(state.summary.as_ref()).await?;
        let total = |cut: usize, shortened: usize| {
            let sent = costs.iter().filter(|item| item.at >= cut);
            sent.map(|item| item.cost(shortened)).sum::<f64>() + if cut > 0 { summary } else { 0.0 }
        };

        // After a reload, a stored summary shows where the cut was.
        let summarized = state.summary.as_ref().map_or(0, |summary| summary.end.at);
        let reaches = |at: usize| is_all || costs.last().is_some_and(|oldest| oldest.at < at);
        let fits = |cut, shortened| reaches(cut) && total(cut, shortened) <= room;
        let old_cut = cut;
        // The newest messages, which stay, may be denser than the average that they are costed at.
        let Calibration {
            scale, new_scale, ..
        } = self.calibration;
        let kept_share = KEPT_SHARE.min(scale / new_scale);
        let far_back = |shortened, at_question| {
            far_back(&costs, current, (room, kept_share), shortened, at_question)
        };
        if !fits(cut, shortened) {
            shortened = shortened.max(far_back(usize::MIN, false).min(last_round(&costs, current)));
        }
        if !fits(cut, shortened) {
            cut = match summarized > cut && fits(summarized, shortened) {
                true => summarized,
                false => far_back(shortened, true).max(cut),
            };
        }
        let unread = history.unread();
        state.turns_cut += if old_cut < unread.end {
            unread.turns as u64
        } else {
            0
        };
        state.turns_cut += (old_cut.max(unread.end)..cut)
            .filter_map(|at| history.message(at))
            .filter(|message| message.role == Role::User)
            .count() as u64;
        (state.cut, state.shortened) = (Mark::new(history, cut), Mark::new(history, shortened));
        let is_restored = std::mem::take(&mut state.is_restored);
        if cut > summarized && (cut > old_cut || is_restored) {
            self.summarize(&mut state.summary, cut, room).await?;
        }

        let mut omitted = Omitted {
            turns: state.turns_cut,
            ..Omitted::default()
        };
        let mut sent: Vec<Costed> = costs
            .into_iter()
            .rev()
            .filter(|item| item.at >= cut)
            .collect();
        omitted.turns += sent.iter().filter(|item| item.is_left_out).count() as u64;
        for item in sent
            .iter_mut()
            .filter(|item| item.at < shortened && item.at != current)
        {
            shorten(&mut item.message, &mut omitted);
            item.whole = item.short;
        }
        let used = self
            .fit_turn(&mut sent, skipped_results, room, &mut omitted)
            .await?;
        let summary = state.summary.as_ref().filter(|_| cut > 0);
        let has_room = used + self.summary_cost(summary).await? <= room;
        let items = sent.into_iter().map(|item| (item.at, item.message));
        Ok((
            summary.filter(|_| has_room).cloned(),
            items.collect(),
            omitted,
        ))
    }
}

/// Where the turn's newest call is, whose results are the last to be shortened.
fn last_round(newest_first: &[Costed], current: usize) -> usize {
    let call = newest_first
        .iter()
        .find(|item| item.at > current && !item.message.calls.is_empty());
    call.map_or(current, |item| item.at)
}

/// The earliest position from which the rest takes its share of `room`. The turn before the current one
/// is within it if it fits at all. With `at_question`, a turn starts there.
fn far_back(
    newest_first: &[Costed],
    current: usize,
    (room, kept_share): (f64, f64),
    shortened: usize,
    at_question: bool,
) -> usize {
    let turn: f64 = newest_first
        .iter()
        .filter(|item| item.at >= current)
        .map(|item| item.cost(shortened))
        .sum();
    // A turn that will be shortened to fit need not push out all the others.
    let counted = if turn > room && last_round(newest_first, current) > current {
        room * (1.0 - RESERVED_SHARE)
    } else {
        turn
    };
    let (mut best, mut tokens, mut questions) =
        (if at_question { current } else { usize::MAX }, 0.0, 0);
    for item in newest_first {
        let is_earlier = item.at < current;
        tokens += item.cost(shortened);
        let fits = match is_earlier {
            false => at_question || tokens <= room * kept_share,
            true => {
                tokens - turn <= (room - counted) * if questions == 0 { 1.0 } else { kept_share }
            }
        };
        let is_question = is_earlier && item.message.role == Role::User;
        if !fits {
            break;
        }
        if !at_question || is_question || (is_earlier && item.at == 0) {
            best = item.at;
        }
        questions += u32::from(is_question);
    }
    best
}
