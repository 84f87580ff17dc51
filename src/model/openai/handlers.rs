//! The transport as an `ai` object: `fetchRequest` and `streamRequest`.

use std::rc::Rc;

use super::{Http, Listener, Transport};
use crate::{
    activity::Activity,
    base::{
        Fields,
        error::{Kind, Result},
        ports::Signal,
        task::Task,
        value::{Record, Value, json},
    },
    model::{Request, reply::Delta},
};

/// The callbacks of a streamed request, all optional and all awaited.
pub struct Handlers {
    /// Shows the reply under way.
    activity: Option<Rc<Activity>>,
    on_chunk: Option<Value>,
    on_data_chunk: Option<Value>,
    on_data_result: Option<Value>,
    on_response: Option<Value>,
    on_tool_call: Option<Value>,
    id: Value,
    pub display_id: Value,
    signal: Signal,
    http: Rc<dyn Http>,
}

impl Handlers {
    /// Takes its fields out of a request.
    pub fn read(
        fields: &mut Fields,
        transport: &Transport,
        activity: Option<Rc<Activity>>,
    ) -> Result<Self> {
        let id = Some(fields.take("id"))
            .filter(|id| !id.is_nullish())
            .unwrap_or_else(|| transport.runtime.now().into());
        let shown_id = id
            .as_str()
            .map_or_else(|| json::stringify(&id), str::to_owned);
        Ok(Self {
            activity,
            on_chunk: fields.function("onChunk")?,
            on_data_chunk: fields.function("onDataChunk")?,
            on_data_result: fields.function("onDataResult")?,
            on_response: fields.function("onResponse")?,
            on_tool_call: fields.function("onToolCall")?,
            display_id: format!("M-{shown_id}").as_str().into(),
            id,
            signal: Signal::read(fields.take("signal"))?,
            http: transport.http.clone(),
        })
    }

    fn show(&self, delta: &Delta) {
        if let Some(activity) = &self.activity {
            activity.gathering(|| activity.add(delta));
        }
    }

    /// A reply that has already arrived would otherwise go on calling after an abort.
    async fn call(&self, handler: &Option<Value>, args: &[Value]) -> Result<()> {
        if let Some(handler) = handler {
            // The handler may take any time, and subscribers must not wait for it.
            self.caught_up();
            self.signal.check()?;
            handler.call(&Value::Undefined, args).await?;
        }
        Ok(())
    }

    async fn conclude(&self, completion: &Value) -> Result<()> {
        self.call(&self.on_data_result, &[completion.clone(), self.id.clone()])
            .await?;
        self.call(
            &self.on_response,
            &[completion.clone(), self.id.clone(), false.into()],
        )
        .await?;
        let first = completion
            .field("choices")
            .items()
            .first()
            .unwrap_or(&Value::Undefined);
        for call in first.field("message").field("tool_calls").items() {
            self.call(&self.on_tool_call, &[call.clone(), self.display_id.clone()])
                .await?;
        }
        self.signal.check()
    }
}

impl Listener for Handlers {
    fn hear<'a>(&'a self, chunk: Option<&'a str>, mut deltas: Vec<Delta>) -> Task<'a, ()> {
        Box::pin(async move {
            // A handler finds in the draft what it is told of: a call by its chunk, and text by itself.
            let is_call = |delta: &mut Delta| matches!(delta, Delta::Call(_));
            deltas
                .extract_if(.., is_call)
                .for_each(|call| self.show(&call));
            if let Some(chunk) = chunk.filter(|_| self.on_data_chunk.is_some()) {
                let chunk = self.http.parse_chunk(chunk);
                self.call(&self.on_data_chunk, &[chunk, self.id.clone()])
                    .await?;
            }
            for delta in deltas {
                self.show(&delta);
                let (text, is_thinking) = match delta {
                    _ if self.on_chunk.is_none() => continue,
                    Delta::Content(text) => (text, false),
                    Delta::Reasoning(text) => (text, true),
                    Delta::Call(_) => continue,
                };
                self.call(
                    &self.on_chunk,
                    &[text.into(), self.display_id.clone(), is_thinking.into()],
                )
                .await?;
            }
            Ok(())
        })
    }

    fn caught_up(&self) {
        self.activity
            .iter()
            .for_each(|activity| activity.tell_gathered());
    }
}

impl Transport {
    /// Reads `request` at once. The task gives a chat completion.
    pub fn answer(self, request: Value, streaming: bool) -> Result<Task<'static, Value>> {
        let mut fields = Fields::of("request", request)?;
        let messages = fields
            .take("messages")
            .into_array()?
            .map(Value::snapshot_all)
            .transpose()?;
        let messages =
            messages.and_then(|all| all.iter().map(|one| one.as_record().cloned()).collect());
        let messages: Vec<Record> = messages.ok_or_else(|| {
            Kind::BadInput.error("request.messages must be a list of plain objects")
        })?;
        let handlers = Handlers::read(&mut fields, &self, None)?;
        handlers.signal.check()?;
        let request = Request {
            options: fields.rest(),
            messages,
        };
        Ok(Box::pin(async move {
            let work = self.answer_to(request, &handlers, streaming);
            handlers.signal.guard(self.runtime.as_ref(), work).await
        }))
    }

    /// As [`Self::answer`], for a caller that watches the signal itself.
    pub fn answer_to<'a>(
        &'a self,
        request: Request,
        handlers: &'a Handlers,
        streaming: bool,
    ) -> Task<'a, Value> {
        Box::pin(async move {
            handlers.signal.check()?;
            let listener = streaming.then_some(handlers as &dyn Listener);
            let completion = self.complete(request, listener).await?.to_record()?.into();
            if streaming {
                handlers.conclude(&completion).await?;
            }
            Ok(completion)
        })
    }
}
