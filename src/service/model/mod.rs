//! Where a service's replies come from: the app's own `createStream`, or a provider that we ask.

mod attachments;
mod client;
mod events;
mod injected;
mod request;

use std::{cell::Cell, rc::Rc};

use super::{Operation, run::Attempt};
use crate::{
    activity::Activity,
    base::{
        error::{Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    model::{
        Provider, Request, StreamHandlers, StreamObserver,
        openai::{Listener, Transport},
        reply::{Assembled, AssembledCall, Delta},
        request::{ContextWindow, Endpoint, Windowed, plain},
    },
};

/// Takes each piece of a reply. An error ends the reply.
pub type Hear = Rc<dyn Fn(Delta) -> Result<()>>;

/// How a reply ended.
#[derive(Default)]
pub struct Ending {
    /// `None` if the stream just stopped.
    pub reason: Option<Rc<str>>,
    /// Each is `None` if it is to be put together from the pieces.
    pub content: Option<Rc<str>>,
    pub calls: Option<Vec<AssembledCall>>,
    pub echo: Option<Record>,
    /// Servers have many words for a normal end, so a reason that we do not know counts as one.
    pub is_from_server: bool,
}

enum Way {
    /// Our own transport, used directly so that a call with bad arguments can be answered.
    Transport(Box<Transport>),
    /// An object with `chat.completions.create`.
    Client(Value),
    Injected(Rc<dyn Provider>),
}

struct Source<'a> {
    service: &'a Operation,
    way: Way,
    /// What the facade says of it: src/js/service/app.ts.
    description: Value,
}

struct Relay<'a>(Hear, &'a Activity);

impl Listener for Relay<'_> {
    fn hear<'a>(&'a self, _: Option<&'a str>, deltas: Vec<Delta>) -> Task<'a, ()> {
        Box::pin(async { self.1.gathering(|| hear_all(deltas, &self.0)) })
    }

    fn caught_up(&self) {
        self.1.tell_gathered();
    }
}

/// The pieces of one chunk. The contract puts its content first, whatever order they are in.
fn hear_all(mut deltas: Vec<Delta>, hear: &Hear) -> Result<()> {
    let content = deltas.iter().position(|it| matches!(it, Delta::Content(_)));
    let content = content.map(|at| deltas.remove(at));
    content.into_iter().chain(deltas).try_for_each(&**hear)
}

impl Ending {
    pub fn for_reason(reason: &str) -> Self {
        Self {
            reason: Some(reason.into()),
            ..Self::default()
        }
    }

    fn of(choices: Vec<Assembled>, endpoint: &Endpoint) -> Self {
        let Some(choice) = choices.into_iter().next() else {
            return Self::default();
        };
        Self {
            echo: request::echo_of(endpoint.incoming(&choice)),
            reason: choice.finish_reason,
            // As in a session, the reply has the last word: a wrapper may have edited what it streamed.
            content: choice.message.get("content").text(),
            calls: Some(choice.calls),
            is_from_server: true,
        }
    }
}

impl Operation {
    pub(super) async fn ask_model(&self, attempt: &Attempt, hear: Hear) -> Result<Ending> {
        let without_tools = attempt.is_wrapping_up.get();
        let options = Record::new().with_some("toolChoice", without_tools.then_some("none"));
        match self
            .app
            .ask("ownStream", &[attempt.signal.clone(), options.into()])?
        {
            Value::Undefined => {
                self.ask_provider(attempt.signal.clone(), hear, without_tools)
                    .await
            }
            stream => {
                self.read_events(stream.member("events")?.awaited().await?, hear)
                    .await
            }
        }
    }

    /// What the built-in `createStream` does, for a subclass that calls it through `super`.
    pub async fn stream_events(&self, signal: Value, emit: Value) -> Result<Record> {
        // Not an argument, since an override may pass on only the signal.
        let without_tools = self
            .current_run()
            .is_some_and(|run| run.attempt().is_wrapping_up.get());
        let hear = move |delta| {
            Ok(emit
                .call_now(&Value::Undefined, &[events::to_event(delta).into()])
                .map(drop)?)
        };
        let asked = Box::pin(self.ask_provider(signal.clone(), Rc::new(hear), without_tools));
        let ending = crate::base::ports::Signal::read(signal)?
            .guard(self.runtime.as_ref(), asked)
            .await?;
        Ok(Record::new()
            .with("reason", ending.reason)
            .with("echo", ending.echo))
    }

    async fn ask_provider(&self, signal: Value, hear: Hear, without_tools: bool) -> Result<Ending> {
        let source = Source::of(self)?;
        let (request, current) = self.request(&source.description, signal, without_tools)?;
        let window = ContextWindow::read(self.app.setting("contextWindow")?)?;
        let windowed = Windowed {
            window: window.as_ref(),
            state: self.window.borrow().clone(),
            provider: &source,
            runtime: self.runtime.as_ref(),
        };
        let has_shown = Rc::new(Cell::new(false));
        let hear: Hear = {
            let has_shown = has_shown.clone();
            Rc::new(move |delta| {
                has_shown.set(true);
                hear(delta)
            })
        };
        let send = async |request| source.complete(request, hear.clone()).await;
        let (ending, window) = windowed
            .ask(request, current, send, || has_shown.get())
            .await?;
        self.window.replace(window.unwrap_or_default());
        Ok(ending)
    }
}

impl<'a> Source<'a> {
    fn of(service: &'a Operation) -> Result<Self> {
        let description = service.app.ask("provider", &[])?;
        let [core, client, ai, chat] =
            ["core", "client", "ai", "chat"].map(|key| description.member(key).unwrap_or_default());
        let way = if core.is_truthy() {
            Way::Transport(Box::new(
                service
                    .platform
                    .transport(description.member("options")?, core)?,
            ))
        } else if client.is_truthy() {
            Way::Client(client)
        } else if ai.is_truthy() || chat.is_truthy() {
            Way::Injected(service.platform.injected(ai, chat))
        } else {
            return Err(Kind::Unavailable.error("there is no model to ask: pass ai or chat to ChatService.create, or implement createStream"));
        };
        Ok(Self {
            service,
            way,
            description,
        })
    }

    async fn complete(&self, mut request: Request, hear: Hear) -> Result<Ending> {
        attachments::load_attachments(
            &mut request.messages,
            &self.service.chat,
            self.service.runtime.as_ref(),
        )
        .await?;
        match &self.way {
            Way::Transport(transport) => {
                let completion = transport
                    .complete(request, Some(&Relay(hear, &self.service.activity)))
                    .await?;
                Ok(Ending::of(completion.choices, &completion.endpoint))
            }
            Way::Client(client) => self.service.ask_client(client, request, hear).await,
            Way::Injected(provider) => {
                let is_ai = self.description.member("ai")?.is_truthy();
                self.service
                    .ask_injected(provider.as_ref(), is_ai, request, hear)
                    .await
            }
        }
    }
}

/// For the context window's summaries.
impl Provider for Source<'_> {
    fn fetch(&self, request: Request) -> Task<'_, Value> {
        Box::pin(async {
            let text = Rc::new(Cell::new(String::new()));
            let collected = text.clone();
            let collect = move |delta| {
                if let Delta::Content(more) = delta {
                    collected.set(collected.take() + &more);
                }
                Ok(())
            };
            self.complete(request, Rc::new(collect)).await?;
            Ok(Record::new()
                .with("message", plain("assistant", text.take()))
                .into())
        })
    }

    fn can_stream(&self) -> Result<bool> {
        Ok(false)
    }

    fn stream<'a>(
        &'a self,
        request: Request,
        _: &'a StreamHandlers,
        _: Rc<dyn StreamObserver>,
    ) -> Task<'a, Value> {
        self.fetch(request)
    }
}
