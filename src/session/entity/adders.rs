//! The entity's ways to add rows without asking a model. Each checks its input at once, shows the
//! rows at once, and takes them back if the write fails.

use std::rc::Rc;

use super::{ChatEntity, Extractor};
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        task::Task,
        value::{Record, Value, is_text, json},
    },
    model::plain,
    session::{
        message::{Assistant, Input, agreed_persist},
        rows::{Author, Turn, check_answers, check_retention},
    },
};

/// Resolves whether the rows were written.
type Added = Result<Task<'static, bool>>;

/// Takes a turn off the accepted list, however its write ends.
struct Accepted(Rc<ChatEntity>, Rc<Turn>);

impl Drop for Accepted {
    fn drop(&mut self) {
        let mut state = self.0.state.borrow_mut();
        if let Some(at) = state
            .accepted
            .iter()
            .position(|turn| Rc::ptr_eq(turn, &self.1))
        {
            state.accepted.remove(at);
        }
        drop(state);
        self.0.rows_changed();
    }
}

/// The first two adders throw plain errors.
fn plain_error<T>(result: Result<T>) -> Result<T> {
    result.map_err(|error| match error.kind() {
        Some(Kind::BadInput) => Kind::Plain.error(error.to_string()),
        _ => error,
    })
}

/// Text as it is, anything else as JSON.
fn encoded(fields: &mut Fields, key: &str) -> Result<Rc<str>> {
    Value::from(fields.take(key).into_text()?)
        .text()
        .ok_or_else(|| fields.must_be(key, "text or a JSON value"))
}

impl ChatEntity {
    pub fn add_user_message(self: &Rc<Self>, text: &Value, options: Value) -> Added {
        let (input, persist) = plain_error((|| {
            let text = text
                .string()
                .ok_or_else(|| Kind::Plain.error("a user message must be text"))?;
            let mut options = Fields::optional("options", options)?;
            let input = Input {
                question: Some(text).filter(|text| is_text(text)),
                memory_excluded: options.boolean("hidden")?.unwrap_or(false),
                ..Input::default()
            };
            Ok((input, options.boolean("persist")?.unwrap_or(true)))
        })())?;
        // A blank row would not be read back, so none is written.
        let persist = persist && input.question.is_some();
        self.accept(Turn::new(&input, self.runtime.now()), persist, None)
    }

    pub fn add_ai_message(self: &Rc<Self>, text: Value, options: Value, ask: Extractor) -> Added {
        let (text, author, persist) = plain_error((|| {
            let text = match text {
                Value::Number(n) if n.is_finite() => Some(json::stringify(&text).into()),
                text => text.string(),
            };
            let text =
                text.ok_or_else(|| Kind::Plain.error("an AI message must be text or a number"))?;
            let mut options = Fields::optional("options", options)?;
            let author = Author {
                name: self.author_name(&mut options)?,
                memory_excluded: !options.boolean("extractMemory")?.unwrap_or(true),
            };
            Ok((text, author, options.boolean("persist")?.unwrap_or(true)))
        })())?;
        if !is_text(&text) {
            return self.accept(
                Turn::new(&Input::default(), self.runtime.now()),
                false,
                None,
            );
        }
        let reply = Assistant::added(plain("assistant", text).into())?;
        let extractor = (!author.memory_excluded).then_some(ask);
        let turn = Turn::new(&Input::default(), self.runtime.now()).with_reply(&reply, author);
        self.accept(turn, persist, extractor)
    }

    pub fn add_tool_exchange(self: &Rc<Self>, exchange: Value) -> Added {
        let mut exchange = Fields::of("exchange", exchange)?;
        let id = exchange.required_text("id")?;
        let function = Record::new()
            .with("name", exchange.required_text("name")?)
            .with("arguments", encoded(&mut exchange, "arguments")?);
        let call = Record::new()
            .with("id", id.clone())
            .with("type", "function")
            .with("function", function);
        let message = plain("assistant", "").with("tool_calls", vec![call]);
        let call = Assistant::added(message.into())?;
        let result = plain("tool", encoded(&mut exchange, "result")?).with("tool_call_id", id);
        let persist = exchange.boolean("persist")?.unwrap_or(true);
        let turn = Turn::exchange(&call, result, self.runtime.now());
        self.accept(turn, persist, None)
    }

    /// `ask` is given the turn's `memoryRequest`, if it has one.
    pub fn add_turn(
        self: &Rc<Self>,
        turn: Value,
        ask: &dyn Fn(Option<Value>) -> Extractor,
    ) -> Added {
        let mut fields = Fields::of("turn", turn)?;
        let input = Input::read(&mut fields, "requestMessage", "requestMessages")?;
        let reply = Assistant::added(fields.take("assistantMessage"))?;
        let persist = fields.boolean("messagePersist")?.or(input.persist);
        let persist = agreed_persist(persist.unwrap_or(true), input.persist)?;
        let persist = agreed_persist(persist, fields.boolean("responsePersist")?)?;
        let extract = fields.boolean("extractMemory")?.unwrap_or(true) && reply.calls.is_empty();
        let extractor = ask(fields.function("memoryRequest")?);
        let author = Author {
            name: self.author_name(&mut fields)?,
            memory_excluded: false,
        };
        let turn = Turn::new(&input, self.runtime.now()).with_reply(&reply, author);
        self.accept(turn, persist, extract.then_some(extractor))
    }

    fn author_name(&self, options: &mut Fields) -> Result<Option<Rc<str>>> {
        let name = options.string("name")?.unwrap_or_else(|| self.ai_name());
        Ok(Value::from(name).text())
    }

    fn accept(self: &Rc<Self>, turn: Turn, persist: bool, extractor: Option<Extractor>) -> Added {
        check_answers(&self.pending(), &turn.answers)?;
        check_retention(&turn.answers, persist)?;
        if !persist || !self.persist().is_truthy() {
            return Ok(Box::pin(async { Ok(false) }));
        }
        let turn = Rc::new(turn);
        let mut state = self.state.borrow_mut();
        state.accepted.push_back(turn.clone());
        state.saved = None;
        drop(state);
        let accepted = Accepted(self.clone(), turn);
        let written = self.in_order(async move |entity, binding| {
            entity
                .write(binding, Some(Turn::clone(&accepted.1)))
                .await?;
            drop(accepted);
            if let Some(extractor) = extractor {
                entity.remember_later(extractor);
            }
            Ok(true)
        });
        self.rows_changed();
        Ok(written)
    }
}
