//! The app's callbacks for a streamed request. All are optional, all are awaited, and any may call back.

use crate::base::{
    Fields,
    error::Result,
    ports::{Runtime, Signal},
    value::{Value, json},
};

#[derive(Clone, Default)]
pub struct Handlers {
    pub on_chunk: Option<Value>,
    pub on_data_chunk: Option<Value>,
    pub on_data_result: Option<Value>,
    pub on_response: Option<Value>,
    pub on_tool_call: Option<Value>,
    pub id: Value,
    pub display_id: Value,
    pub signal: Signal,
}

impl Handlers {
    /// Takes the four that a session's `stream` has.
    pub fn read(fields: &mut Fields) -> Result<Self> {
        Ok(Self {
            on_chunk: fields.function("onChunk")?,
            on_data_chunk: fields.function("onDataChunk")?,
            on_data_result: fields.function("onDataResult")?,
            on_tool_call: fields.function("onToolCall")?,
            ..Self::default()
        })
    }

    /// `id` is the request's, if it has one.
    pub fn for_request(self, id: &Value, signal: Signal, runtime: &dyn Runtime) -> Self {
        let id = if id.is_nullish() {
            runtime.now().into()
        } else {
            id.clone()
        };
        let shown = id
            .as_str()
            .map_or_else(|| json::stringify(&id), str::to_owned);
        Self {
            display_id: format!("M-{shown}").as_str().into(),
            id,
            signal,
            ..self
        }
    }

    /// A reply that has already arrived would otherwise go on calling after an abort.
    pub(super) async fn call(&self, handler: &Option<Value>, args: &[Value]) -> Result<()> {
        if let Some(handler) = handler {
            self.signal.check()?;
            handler.call(&Value::Undefined, args).await?;
        }
        Ok(())
    }

    pub async fn data_result(&self, reply: &Value, id: Value) -> Result<()> {
        let id = if id.is_undefined() { Value::Null } else { id };
        self.call(&self.on_data_result, &[reply.clone(), id]).await
    }

    /// Ends a stream as the provider protocol has it.
    pub async fn conclude(&self, completion: &Value) -> Result<()> {
        self.data_result(completion, self.id.clone()).await?;
        self.call(
            &self.on_response,
            &[completion.clone(), self.id.clone(), false.into()],
        )
        .await?;
        for choice in completion.field("choices").items().iter().take(1) {
            for call in choice.field("message").field("tool_calls").items() {
                self.call(&self.on_tool_call, &[call.clone(), self.display_id.clone()])
                    .await?;
            }
        }
        self.signal.check()
    }
}
