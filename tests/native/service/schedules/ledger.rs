//! What the simulated user has asked for, against which each request and reply is checked as it happens.

use std::{collections::HashMap, rc::Rc};

use chatkeep::{
    chat::Message,
    model::{Request, Role},
};

pub const KEY: &str = "sk-never-stored";

#[derive(Default)]
pub struct Ledger {
    /// The texts whose promises resolved.
    pub accepted: Vec<String>,
    /// The texts that were sent for turns of their own, in order and each with its tab.
    pub sent: Vec<(String, usize)>,
    pub steering: Vec<String>,
    /// The models that each question's turn may go to. One that is not here may go to any.
    chosen: HashMap<String, Vec<String>>,
    /// The texts that a model has been asked about, or whose turn a dying tab cut short.
    pub asked: Vec<String>,
    /// The calls that were on show when a question was written.
    pub seen_calls: Vec<Rc<str>>,
    /// Some turn may have failed or been stopped.
    pub had_trouble: bool,
}

impl Ledger {
    pub fn note_sent(&mut self, text: &str, tab: usize, model: &str) {
        self.sent.push((text.to_owned(), tab));
        self.chosen.insert(text.to_owned(), vec![model.to_owned()]);
    }

    /// An edit goes where the turn of the old question went, unless another question shared that turn.
    pub fn note_edit(&mut self, text: &str, old: &str, shown: &[Rc<Message>]) {
        let mut later = shown
            .iter()
            .skip_while(|message| *message.content != *old)
            .skip(1);
        let is_shared = later.next().is_some_and(|next| next.is_question());
        if let Some(models) = self.chosen.get(old).cloned().filter(|_| !is_shared) {
            self.chosen.insert(text.to_owned(), models);
        }
    }

    /// The user has chosen another model for the turn that `reply` is in.
    pub fn note_choice(&mut self, model: &str, reply: &Message, shown: &[Rc<Message>]) {
        let earlier = shown
            .iter()
            .rev()
            .skip_while(|message| message.id != reply.id);
        let texts = earlier
            .filter(|message| message.is_question())
            .map(|message| &*message.content);
        if let Some(models) = self
            .question_of(texts)
            .and_then(|text| self.chosen.get_mut(text))
        {
            models.push(model.to_owned());
        }
    }

    /// A tab has died, and with it the turn of any question that has left the inbox.
    pub fn note_kill(&mut self, file: &str) {
        let rows = file
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        let joined = rows.filter(|row| row["type"] == "message");
        self.asked
            .extend(joined.map(|row| row["content"].as_str().unwrap().to_owned()));
    }

    /// The question that began the turn, given the user's texts from the newest back.
    fn question_of<'a>(&self, mut texts: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        texts.find(|text| !self.steering.iter().any(|steering| steering == text))
    }

    pub fn check_request(&mut self, request: &Request, is_calm: bool) {
        let texts = request
            .messages
            .iter()
            .rev()
            .filter(|message| message.role == Role::User);
        let texts: Vec<_> = texts
            .map(|message| message.text())
            .filter(|text| text.starts_with('q'))
            .collect();
        let model = request
            .options
            .get("model")
            .as_str()
            .unwrap_or("the default");
        if let Some(models) = self
            .question_of(texts.iter().copied())
            .and_then(|text| self.chosen.get(text))
        {
            assert!(
                models.iter().any(|own| own == model),
                "{texts:?} went to {model}, not to {models:?}"
            );
        }
        let is_new = |text: &&&str| {
            self.sent.iter().any(|(sent, _)| sent == **text)
                && !self.asked.iter().any(|asked| asked == **text)
        };
        let new = texts.iter().filter(is_new).count();
        assert!(
            new <= 1 || !is_calm || self.had_trouble,
            "each question has a turn of its own: {texts:?}"
        );
        self.asked.extend(texts.into_iter().map(str::to_owned));
    }

    /// A send may get the answer to a later text that joined its turn, but never that of another send.
    pub fn check_reply(&self, question: &str, reply: &Message) {
        let answered = format!("q{} ", reply.content.trim_start_matches('a'));
        let is_other =
            |(text, _): &(String, usize)| text != question && text.starts_with(&answered);
        assert!(
            !reply.is_answer() || !self.sent.iter().any(is_other),
            "{question} got {}",
            reply.content
        );
    }
}
