//! Some servers leave a model's reasoning at the start of its text, between tags such as `<think>`.

use std::rc::Rc;

use crate::base::value::{is_text, json};

/// The tags that open and close reasoning.
const TAGS: [(&str, &str); 7] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    Inside,
    /// Between the closing tag and the first word.
    After,
    Text,
}

#[derive(Clone, Default)]
pub struct ThinkTags {
    place: Place,
    /// This text may be the start of a tag.
    held: String,
    /// The tags that the text began with.
    found: Option<(&'static str, &'static str)>,
    /// How many bytes have come between the tags.
    inside: usize,
    /// The space between the closing tag and the first word.
    gap: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The model came to its own end, and called no tool. So it has given an answer.
    Answer,
    Other,
}

/// The text of a reply that has ended.
pub struct Words {
    pub reasoning: Rc<str>,
    pub content: Rc<str>,
    /// Some of the reasoning was taken out of the text.
    pub was_split: bool,
}

impl ThinkTags {
    /// Whether all that follows is text.
    pub fn is_past(&self) -> bool {
        self.place == Place::Text
    }

    pub fn has_any(&self) -> bool {
        self.found.is_some() || !self.held.is_empty()
    }

    /// Gives the reasoning and the text that `more` settles. With `is_last`, nothing is held back.
    pub fn split(&mut self, more: &str, is_last: bool) -> (String, String) {
        let mut rest = std::mem::take(&mut self.held) + more;
        if self.place == Place::Start && is_text(&rest) {
            let start = rest.trim_start();
            self.found = TAGS.into_iter().find(|(open, _)| start.starts_with(open));
            if let Some(inside) = self.found.and_then(|(open, _)| start.strip_prefix(open)) {
                (rest, self.place) = (inside.to_owned(), Place::Inside);
            } else if !is_last && TAGS.iter().any(|(open, _)| open.starts_with(start)) {
                self.held = std::mem::take(&mut rest);
            } else {
                self.place = Place::Text;
            }
        }
        let mut reasoning = String::new();
        if let Some((_, close)) = self.found.filter(|_| self.place == Place::Inside) {
            if let Some((inside, after)) = rest.split_once(close) {
                (reasoning, rest, self.place) = (inside.to_owned(), after.to_owned(), Place::After);
            } else {
                let may_close = |at: &usize| {
                    !is_last && rest.get(*at..).is_some_and(|end| close.starts_with(end))
                };
                let at = (rest.len().saturating_sub(close.len())..rest.len()).find(may_close);
                self.held = rest.split_off(at.unwrap_or(rest.len()));
                reasoning = std::mem::take(&mut rest);
            }
            self.inside += reasoning.len();
        }
        if self.place == Place::After {
            let words = rest.split_off(rest.len() - rest.trim_start().len());
            self.gap += &std::mem::replace(&mut rest, words);
            self.place = if rest.is_empty() {
                Place::After
            } else {
                Place::Text
            };
        }
        (reasoning, rest)
    }

    /// Corrects what was streamed, where only the whole reply shows whether a tag marks reasoning or is spoken of.
    pub fn settle(&self, reasoning: &str, content: &str, ending: Ending) -> Words {
        let words = |reasoning: &str, content: &str, was_split| Words {
            reasoning: reasoning.into(),
            content: content.into(),
            was_split,
        };
        let Some((open, close)) = self.found else {
            // A server that gives reasoning apart has taken its tags out.
            let lone = reasoning
                .is_empty()
                .then(|| split_at_lone_tag(content, ending));
            return match lone.flatten() {
                Some((reasoning, content)) => words(reasoning, content, true),
                None => words(reasoning, content, false),
            };
        };
        let at = reasoning.len().saturating_sub(self.inside);
        let (apart, inside) = reasoning.split_at_checked(at).unwrap_or(("", reasoning));
        let is_spoken_of = match self.place {
            // As in "<think> opens the reasoning."
            Place::Inside => !inside.starts_with(['\n', '\r']),
            // As in "<think> and </think> enclose it", or "<think>…</think> encloses it".
            _ => {
                let is_in_sentence =
                    inside.starts_with(' ') && inside.ends_with(' ') && !inside.contains('\n');
                let goes_on = !self.gap.contains('\n') && !content.starts_with(char::is_uppercase);
                matches!(inside, "..." | "…") || (is_in_sentence && goes_on && is_text(inside))
            }
        };
        match (ending, self.place) {
            (Ending::Answer, Place::Inside) if is_spoken_of => {
                words(apart, &format!("{open}{content}{inside}"), false)
            }
            (Ending::Answer, _) if is_spoken_of => words(
                apart,
                &format!("{open}{inside}{close}{}{content}", self.gap),
                false,
            ),
            _ => words(reasoning, content.trim_start(), true),
        }
    }
}

/// Where a chat template opens the reasoning, only the closing tag arrives. Gives the reasoning and the text,
/// unless the reply has no such tag or only quotes one.
fn split_at_lone_tag(content: &str, ending: Ending) -> Option<(&str, &str)> {
    let split = |(open, close): &(&str, &str)| {
        content
            .split_once(close)
            .filter(|(before, _)| !before.contains(open))
    };
    let (before, after) = TAGS.iter().find_map(split)?;
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_open = |text: &str, mark| text.matches(mark).count() % 2 == 1;
    let is_quoted = is_open(before, "```")
        || is_open(before, "~~~")
        || is_open(line, "`")
        || before.trim_end().ends_with(':');
    let ends_reasoning = line.is_empty()
        || line.ends_with(['.', '!', '?', '。', '！', '？'])
        || line.ends_with(char::is_alphanumeric)
        || (after.starts_with("\n\n") && !line.ends_with(' '));
    let starts_answer = match after.trim_start_matches(' ').chars().next() {
        _ if !is_text(after) => ending == Ending::Other,
        Some('\n' | '\r') => true,
        Some(first) if after.starts_with(' ') => first.is_uppercase(),
        first => first.is_some_and(|first| !"\"'`)>,.;:”’".contains(first)),
    };
    let is_real = !is_quoted && ends_reasoning && starts_answer && !json::is_well_formed(content);
    is_real.then(|| (before.trim_end(), after.trim_start()))
}

/// Reads a whole text that no model is streaming, such as one that the app adds itself.
pub fn words_of(text: &str) -> Words {
    let mut tags = ThinkTags::default();
    let (reasoning, content) = tags.split(text, true);
    tags.settle(&reasoning, &content, Ending::Answer)
}
