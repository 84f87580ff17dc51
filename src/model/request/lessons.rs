//! What a chat has learnt of the models that it has asked.

use std::rc::Rc;

use super::{
    History, Mark, Summary, output_format::Format, reduction::Reduction, window::WindowState,
};

/// For how many replies a reduction is first kept.
const FIRST_TERM: u32 = 8;
/// Whole turns are missed most, so they are tried again soonest.
const FIRST_TERM_OF_TURNS: u32 = 2;
/// Of its term, each time that it is needed again.
const GROWTH: u32 = 4;

/// Keep it only if the turn is kept: a huge input that fails must not cost the chat its context.
#[derive(Clone, Default)]
pub struct Lessons {
    pub(super) window: WindowState,
    reductions: Vec<Learnt>,
    /// The output format that a model has taken for a schema, after it refused a stricter one.
    formats: Vec<(Rc<str>, Format)>,
}

/// A refusal may have been a passing fault, which anything would have cured. So each reduction lapses.
#[derive(Clone)]
struct Learnt {
    model: Rc<str>,
    reduction: Reduction,
    /// Where it ends, if it does.
    end: Option<Mark>,
    term: u32,
    replies_left: u32,
}

impl Lessons {
    pub fn summary(&mut self) -> &mut Option<Summary> {
        &mut self.window.summary
    }

    pub(super) fn format(&self, key: &str) -> Option<Format> {
        let (_, format) = self.formats.iter().rfind(|(other, _)| **other == *key)?;
        Some(*format)
    }

    pub(super) fn note_format(&mut self, key: Rc<str>, format: Format) {
        self.formats.push((key, format));
    }

    /// Those that hold for the next reply, each with its reach.
    pub(super) fn reductions(&self, model: &str, history: &dyn History) -> Vec<(Reduction, usize)> {
        let mut holding = Vec::new();
        for learnt in &self.reductions {
            if *learnt.model == *model && learnt.replies_left > 0 {
                let end = learnt.end.as_ref();
                let reach = end.map_or(usize::MAX, |end| end.position(history));
                holding.push((learnt.reduction, reach));
            }
        }
        holding
    }

    /// `cure` is the last step that the reply took, which alone is known to be needed.
    pub(super) fn note_reply(
        &mut self,
        model: Rc<str>,
        cure: Option<(Reduction, usize)>,
        history: &dyn History,
    ) {
        let mut earlier = None;
        for (at, learnt) in self.reductions.iter_mut().enumerate() {
            if learnt.model == model {
                learnt.replies_left = learnt.replies_left.saturating_sub(1);
                if cure.is_some_and(|(reduction, _)| reduction == learnt.reduction) {
                    earlier = Some(at);
                }
            }
        }
        let Some((reduction, reach)) = cure else {
            return;
        };
        let term = match earlier.map(|at| self.reductions.swap_remove(at)) {
            Some(earlier) => earlier.term.saturating_mul(GROWTH),
            None if reduction.leaves_out_turns() => FIRST_TERM_OF_TURNS,
            None => FIRST_TERM,
        };
        self.reductions.push(Learnt {
            model,
            reduction,
            end: (reach < usize::MAX).then(|| Mark::new(history, reach)),
            term,
            replies_left: term,
        });
    }
}
