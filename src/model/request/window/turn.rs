//! Makes the turn under way fit, when its own rounds are too much. Its question always stays whole.

use super::{
    Fitting,
    cost::{Costed, cut_result, shorten},
};
use crate::{
    base::error::Result,
    base::sort_by,
    model::{Message, Role, request::Omitted},
};

/// Of the room that the question leaves, how much the earlier rounds may take from the newest.
const EARLIER_SHARE: f64 = 0.5;
/// For the line that says how much of a result is left out.
const NOTE_TOKENS: f64 = 64.0;

fn total<'a>(items: impl IntoIterator<Item = &'a Costed>) -> f64 {
    items.into_iter().map(|item| item.whole).sum()
}

impl Fitting<'_> {
    /// Gives the tokens of `sent` after it. `skipped_results` have been left out of it already.
    pub(super) async fn fit_turn(
        &self,
        sent: &mut Vec<Costed>,
        skipped_results: u64,
        room: f64,
        omitted: &mut Omitted,
    ) -> Result<f64> {
        let current = self.asking.history.current();
        let is_call = |item: &Costed| item.at > current && !item.message.calls.is_empty();
        let (Some(first), Some(last)) = (
            sent.iter().position(is_call),
            sent.iter().rposition(is_call),
        ) else {
            return Ok(total(&*sent));
        };
        if total(&*sent) <= room {
            return Ok(total(&*sent));
        }
        let mut newest = sent.split_off(last);
        let mut earlier = sent.split_off(first);
        let steering = earlier
            .iter()
            .filter(|item| item.message.role == Role::User);
        let room = room - total(&*sent) - total(steering) - NOTE_TOKENS;

        let (allowed, mut tokens) = (
            (room - total(&newest)).max(room * EARLIER_SHARE),
            total(&earlier),
        );
        let dropped = earlier
            .iter()
            .take_while(|item| {
                let goes = tokens > allowed || !is_call(item);
                tokens -= if goes { item.whole } else { 0.0 };
                goes
            })
            .count();
        let mut dropped: Vec<_> = earlier.drain(..dropped).collect();
        // What the user has said to steer the turn stays, as its question does.
        sent.extend(dropped.extract_if(.., |item| item.message.role == Role::User));
        let dropped = dropped
            .iter()
            .filter(|item| item.message.role == Role::Tool);
        // Those that were shortened have been counted.
        let (calls, uncounted) =
            dropped.fold((skipped_results, skipped_results), |(calls, new), item| {
                (
                    calls + 1,
                    new + u64::from(!item.message.text().ends_with("left out.]")),
                )
            });
        omitted.results += uncounted;
        if let Some(next) = earlier
            .iter_mut()
            .chain(&mut newest)
            .next()
            .filter(|_| calls > 0)
        {
            let mut note = Message::new(
                Role::Assistant,
                format!("[{calls} earlier tool calls of this turn are left out.]"),
            );
            note.join(vec![std::mem::take(&mut next.message.content)], "\n");
            next.message.content = note.content;
        }

        self.fit_round(&mut newest, room - total(&earlier), omitted)
            .await?;
        sent.extend(earlier.into_iter().chain(newest));
        Ok(total(&*sent) + NOTE_TOKENS)
    }

    /// Small results stay whole, and the others share what is left.
    async fn fit_round(
        &self,
        round: &mut [Costed],
        mut room: f64,
        omitted: &mut Omitted,
    ) -> Result<()> {
        if total(&*round) <= room {
            return Ok(());
        }
        let mut results = Vec::new();
        for item in round {
            if item.message.role == Role::Tool {
                results.push(item);
                continue;
            }
            if item.whole > room / 2.0 && shorten(&mut item.message, omitted) {
                item.whole = item.short;
            }
            room -= item.whole;
        }
        sort_by(&mut results, |a, b| b.whole.total_cmp(&a.whole));
        while let Some(item) = results.pop() {
            let share = room / (results.len() + 1) as f64;
            if item.whole > share {
                let besides = (item.whole - self.count(item.message.text()).await?).max(0.0);
                match share - besides - NOTE_TOKENS {
                    tokens if tokens > 0.0 => {
                        let bytes = self.within(item.message.text(), tokens).await?.len();
                        cut_result(&mut item.message, bytes);
                        omitted.results += 1;
                    }
                    _ => drop(shorten(&mut item.message, omitted)),
                }
                item.whole = self.cost(&item.message).await?;
            }
            room -= item.whole;
        }
        Ok(())
    }
}
