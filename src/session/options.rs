//! The options of a session's constructor.

use std::rc::Rc;

use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        value::Value,
    },
    model::{
        Model,
        request::{ContextWindow, RequestOptions},
    },
};

pub struct Options {
    /// The bindings check its shape.
    pub ai: Option<Value>,
    pub chat: Option<Value>,
    pub ai_name: Option<Rc<str>>,
    /// Only the bindings can tell whether these two are what they should be.
    pub entity: Option<Value>,
    pub storage: Option<Value>,
    pub file_name: Option<Rc<str>>,
    pub load_existing: bool,
    pub memory: bool,
    pub system_prompt: Rc<str>,
    pub request: RequestOptions,
    pub context_builder: Option<Value>,
    pub context_window: Option<ContextWindow>,
}

/// The app's objects, which a session borrows for one operation and never keeps. They may refer
/// back to the session, and the garbage collector cannot see a cycle that runs through wasm.
#[derive(Clone)]
pub struct Lent {
    /// It reads the transport's options, which the app may change, for each request.
    pub model: Rc<dyn Fn() -> Result<Rc<dyn Model>>>,
    pub request: RequestOptions,
    /// Awaited before each user turn. It may call back into the session. A throw fails the turn.
    pub context_builder: Option<Value>,
    pub context_window: Option<ContextWindow>,
}

impl Options {
    pub fn read(options: Value) -> Result<Self> {
        let mut fields = Fields::optional("options", options)?;
        let mut given = |key| Some(fields.take(key)).filter(|value| !value.is_nullish());
        let (ai, entity) = (given("ai"), given("chatEntity"));
        let (storage, context_builder) = (given("storage"), given("contextBuilder"));
        fields.take("responseLength");

        if ai.is_some() && !fields.peek("chat").is_undefined() {
            return Err(Kind::AmbiguousProvider.error("give either ai or chat, not both"));
        }
        let file_name = fields.string("chatFileName")?;
        if file_name.as_deref() == Some("") {
            return Err(fields.must_be("chatFileName", "a nonempty string"));
        }
        let load_existing = fields.boolean("loadExisting")?;
        if load_existing == Some(true) && file_name.is_none() && entity.is_none() {
            return Err(Kind::BadInput.error("loadExisting needs a chatFileName or a chatEntity"));
        }
        let options = Self {
            ai,
            chat: fields.function("chat")?,
            ai_name: fields.string("aiName")?,
            entity,
            storage,
            load_existing: load_existing.unwrap_or(file_name.is_some()),
            file_name,
            memory: fields.boolean("memory")?.unwrap_or(true),
            system_prompt: fields.string("systemPrompt")?.unwrap_or_default(),
            request: RequestOptions::read(fields.take("request"))?,
            context_builder,
            context_window: ContextWindow::read(fields.take("contextWindow"))?,
        };
        fields.finish()?;
        Ok(options)
    }
}

impl Lent {
    /// The faults that reject `ready()` instead of throwing.
    pub(super) fn check(&self) -> Result<()> {
        if self
            .context_builder
            .as_ref()
            .is_some_and(|f| !f.is_function())
        {
            return Err(Kind::BadInput.error("options.contextBuilder must be a function"));
        }
        self.request.check_tools()
    }
}
