//! A streamed request: what the provider reports on the way must match what it ends with.

use std::{cell::RefCell, rc::Rc};

use crate::{
    activity::Activity,
    base::{
        Fields,
        error::{Error, Kind, Result},
        value::Value,
    },
    model::{
        Provider, Request, StreamHandlers, check_call_count,
        openai::{Handlers, Transport},
        reply::Observed,
    },
    session::message::{Delivery, Reply, ToolCall},
};

/// A checked reply, and the arguments for `onToolCall` that follow each call of its first choice.
pub struct Answer {
    pub reply: Reply,
    extra_arguments: Vec<Vec<Value>>,
}

struct ObservedCall {
    choice: u64,
    id: Rc<str>,
    call: Value,
    extra_arguments: Vec<Value>,
}

#[derive(Default)]
struct ObservedCalls(RefCell<Vec<ObservedCall>>);

impl Answer {
    pub async fn fetch(provider: &dyn Provider, request: Request) -> Result<Self> {
        Self::whole(provider.fetch(request).await?)
    }

    pub async fn stream(
        provider: &dyn Provider,
        request: Request,
        handlers: &StreamHandlers,
        activity: &Rc<Activity>,
    ) -> Result<Self> {
        if !provider.can_stream()? {
            let id = Some(request.options.get("id").clone()).filter(|id| !id.is_undefined());
            let reply = provider.fetch(request).await?;
            if let Some(handler) = &handlers.on_data_result {
                handler
                    .call(&Value::Undefined, &[reply.clone(), id.into()])
                    .await?;
            }
            return Self::whole(reply);
        }
        let (calls, activity) = (Rc::new(ObservedCalls::default()), activity.clone());
        let noted = calls.clone();
        let show = move |delta| {
            activity.add(&delta);
            Ok(())
        };
        let observed = Rc::new(Observed::new(
            Box::new(show),
            Box::new(move |arguments| noted.observe(arguments)),
        ));
        let returned = provider.stream(request, handlers, observed.clone()).await?;
        calls.match_with(Reply::read(observed.reply(returned)?, Delivery::Streamed)?)
    }

    /// As the two above, without turning the chat into the app's objects and back. With `handlers`, it streams.
    pub async fn from_transport(
        transport: &Transport,
        Request {
            mut options,
            messages,
        }: Request,
        handlers: Option<&StreamHandlers>,
        activity: &Rc<Activity>,
    ) -> Result<Self> {
        if let Some(handlers) = handlers {
            options = options
                .with_some("onChunk", handlers.on_chunk.clone())
                .with_some("onDataChunk", handlers.on_data_chunk.clone())
                .with_some("onDataResult", handlers.on_data_result.clone());
        }
        let mut fields = Fields::of("request", options.into())?;
        let own = Handlers::read(&mut fields, transport, Some(activity.clone()))?;
        let request = Request {
            options: fields.rest(),
            messages,
        };
        let mut answer = Self::whole(
            transport
                .answer_to(request, &own, handlers.is_some())
                .await?,
        )?;
        answer.extra_arguments = vec![vec![own.display_id.clone()]; answer.reply.first.calls.len()];
        Ok(answer)
    }

    fn whole(reply: Value) -> Result<Self> {
        Ok(Self {
            reply: Reply::read(reply, Delivery::Whole)?,
            extra_arguments: Vec::new(),
        })
    }

    pub async fn deliver_calls(&self, on_tool_call: &Value) -> Result<()> {
        for (index, call) in self.reply.first.raw_calls().iter().enumerate() {
            let mut arguments = vec![call.clone()];
            arguments.extend(self.extra_arguments.get(index).cloned().unwrap_or_default());
            on_tool_call.call(&Value::Undefined, &arguments).await?;
        }
        Ok(())
    }
}

fn mismatch(problem: &str) -> Error {
    Kind::StreamToolCallMismatch.error(format!("the provider's stream {problem}"))
}

impl ObservedCalls {
    fn observe(&self, arguments: Vec<Value>) -> Result<()> {
        let mut arguments = arguments.into_iter();
        let call = arguments.next().unwrap_or_default().snapshot()?;
        let id = ToolCall::read(&call)?.id;
        let extra_arguments: Vec<Value> = arguments.collect();
        let choice = match extra_arguments.get(1) {
            Some(details) => details.member("choiceIndex")?.count().unwrap_or(0),
            None => 0,
        };
        let mut calls = self.0.borrow_mut();
        if calls
            .iter()
            .any(|seen| seen.choice == choice && seen.id == id)
        {
            return Err(mismatch(&format!("reported the call {id} twice")));
        }
        check_call_count(calls.len() + 1)?;
        calls.push(ObservedCall {
            choice,
            id,
            call,
            extra_arguments,
        });
        Ok(())
    }

    fn match_with(&self, reply: Reply) -> Result<Answer> {
        let calls = self.0.take();
        let of_choice = |choice| calls.iter().filter(move |seen| seen.choice == choice);
        let mut matched = 0;
        for (choice, message) in (0..).zip([&reply.first].into_iter().chain(&reply.others)) {
            if of_choice(choice)
                .map(|seen| &seen.call)
                .eq(message.raw_calls())
            {
                matched += message.calls.len();
            }
        }
        if matched != calls.len() {
            return Err(mismatch(
                "reported other tool calls than its final reply holds",
            ));
        }
        let extra_arguments = of_choice(0).map(|seen| seen.extra_arguments.clone());
        Ok(Answer {
            extra_arguments: extra_arguments.collect(),
            reply,
        })
    }
}
