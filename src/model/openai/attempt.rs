//! One request, from sending it to the end of its reply.

use futures_lite::future::or;

use super::{
    HttpRequest, HttpResponse, Transport,
    failure::{Failure, Head},
    stall::Stall,
};
use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
        value::{Record, Value, json},
    },
    model::{
        reply::{Assembled, Assembler, Body, Complaint, Delta, Event, Stencil},
        request::Endpoint,
    },
};

const MAX_ERROR_BYTES: usize = 64 << 10;

/// Hears a reply as it arrives. It is awaited, and its error ends the request.
pub trait Listener {
    /// `chunk` is the server's JSON, unless the reply came as one document.
    fn hear<'a>(&'a self, chunk: Option<&'a str>, deltas: Vec<Delta>) -> Task<'a, ()>;

    /// It has heard all that has arrived so far.
    fn caught_up(&self) {}
}

pub struct Completion {
    /// Its `id`, `model`, `usage` and the like.
    pub envelope: Record,
    pub choices: Vec<Assembled>,
    pub endpoint: Endpoint,
}

/// The outer error is the app's own, or a limit, and is final. The inner one may be tried again.
type Outcome<T> = Result<Result<T, Failure>>;

pub struct Attempt<'a> {
    transport: &'a Transport,
    listener: Option<&'a dyn Listener>,
    headers: Record,
    request: &'a str,
    stall: Stall<'a>,
    head: Head,
    body: Body,
    assembler: Assembler,
    /// Of the last chunk that was parsed.
    stencil: Option<Stencil>,
    /// How many chunks in a row had to be.
    parsed: u32,
    /// The last chunk, if it had no choices: it may say why nothing followed.
    odd_chunk: String,
    has_shown_output: bool,
    /// The server has said that nothing follows.
    is_done: bool,
}

impl<'a> Attempt<'a> {
    pub async fn new(
        transport: &'a Transport,
        request: &'a str,
        options: &Record,
        listener: Option<&'a dyn Listener>,
    ) -> Result<Self> {
        Ok(Self {
            transport,
            listener,
            headers: transport.settings.headers(listener.is_some()).await?,
            request,
            stall: Stall::new(transport.runtime.as_ref(), transport.settings.stall_ms),
            head: Head::default(),
            body: Body::default(),
            assembler: Assembler::for_request(options),
            stencil: None,
            parsed: 0,
            odd_chunk: String::new(),
            has_shown_output: false,
            is_done: false,
        })
    }

    pub async fn run(&mut self) -> Outcome<()> {
        let Transport {
            http,
            runtime,
            settings,
            ..
        } = self.transport;
        let request = HttpRequest {
            url: &settings.url,
            headers: &self.headers,
            body: self.request,
        };
        let mut response = match self.unless_stalled(http.post(request), Kind::Network).await {
            Ok(response) => response,
            Err(failure) => return Ok(Err(failure)),
        };
        self.head = Head::of(response.as_ref(), http.as_ref(), runtime.now());
        if !(200..300).contains(&response.status()) {
            return Ok(Err(self
                .head
                .refused(self.read_refusal(response.as_mut()).await)));
        }
        let mut has_ended = false;
        while !self.is_done && !has_ended {
            let events = match self.unless_stalled(response.read(), Kind::StreamCut).await {
                Ok(Some(bytes)) => self.body.feed(&bytes)?,
                Ok(None) => {
                    has_ended = true;
                    self.body.finish()?
                }
                // All that can be missing is the token count.
                Err(_) if self.assembler.is_finished() => break,
                Err(failure) => return Ok(Err(failure)),
            };
            let mut outcome = Ok(Ok(()));
            for event in events {
                outcome = self.read_event(event).await;
                if !matches!(outcome, Ok(Ok(()))) {
                    break;
                }
            }
            self.listener
                .iter()
                .for_each(|listener| listener.caught_up());
            if let Err(failure) = outcome? {
                return Ok(Err(failure));
            }
        }
        Ok(self.check_end())
    }

    pub fn has_shown_output(&self) -> bool {
        self.has_shown_output
    }

    pub fn secrets(&self) -> Vec<&str> {
        self.transport.settings.secrets(&self.headers)
    }

    pub fn conclude(self, endpoint: Endpoint) -> Completion {
        let (envelope, choices) = self.assembler.finish(self.transport.runtime.as_ref());
        Completion {
            envelope,
            choices,
            endpoint,
        }
    }

    /// Any byte starts the wait afresh, that of a keep-alive comment too.
    async fn unless_stalled<T>(&self, network: Task<'_, T>, kind: Kind) -> Result<T, Failure> {
        let stalled = async {
            self.stall.elapsed().await;
            Err(self.head.failed(Kind::Stalled, ""))
        };
        let failed = |error: crate::base::error::Error| self.head.failed(kind, &error.describe());
        or(async { network.await.map_err(failed) }, stalled).await
    }

    /// The status is the news, so a body that breaks off gives what there is of it.
    async fn read_refusal(&self, response: &mut dyn HttpResponse) -> Complaint {
        let mut text = Vec::new();
        while text.len() < MAX_ERROR_BYTES
            && let Ok(Some(bytes)) = self.unless_stalled(response.read(), Kind::StreamCut).await
        {
            text.extend(bytes.into_iter().take(MAX_ERROR_BYTES));
        }
        Complaint::in_body(&text)
    }

    async fn read_event(&mut self, event: Event) -> Outcome<()> {
        let (text, is_chunk) = match event {
            _ if self.is_done => return Ok(Ok(())),
            Event::Done => {
                self.is_done = true;
                return Ok(Ok(()));
            }
            Event::Error(text) => return Ok(Err(self.head.refused(Complaint::read(&text)))),
            Event::Chunk(text) => (text, true),
            Event::Document(text) => (text, false),
        };
        let deltas = match self
            .stencil
            .as_ref()
            .and_then(|stencil| stencil.read(&text))
        {
            Some(delta) => {
                self.parsed = 0;
                Vec::from_iter(self.assembler.add_alike(delta)?)
            }
            None => match self.parse(&text, is_chunk)? {
                Ok(deltas) => deltas,
                Err(failure) => return Ok(Err(failure)),
            },
        };
        if let Some(listener) = self.listener {
            self.has_shown_output |= !deltas.is_empty();
            listener.hear(is_chunk.then_some(&text), deltas).await?;
        }
        Ok(Ok(()))
    }

    fn parse(&mut self, text: &str, is_chunk: bool) -> Outcome<Vec<Delta>> {
        let reply = match json::parse_fragments(text) {
            Ok(reply) => reply,
            Err(error) if error.is_data() => {
                return Err(Kind::LimitExceeded.error(format!("the server's reply: {error}")));
            }
            Err(error) if error.is_eof() && !is_chunk => {
                return Ok(Err(self.head.failed(Kind::StreamCut, "")));
            }
            Err(_) => return Ok(Err(self.head.failed(Kind::InvalidResponse, text))),
        };
        if let Some(complaint) = Complaint::find(&reply) {
            return Ok(Err(self.head.refused(complaint)));
        }
        let Value::Record(reply) = reply else {
            return Ok(Err(self.head.failed(Kind::InvalidResponse, text)));
        };
        let has_message = reply
            .get("choices")
            .items()
            .iter()
            .any(|choice| choice.field("message").is_truthy());
        if !is_chunk && !has_message {
            return Ok(Err(self.head.failed(Kind::InvalidResponse, text)));
        }
        self.is_done = !is_chunk;
        self.odd_chunk.clear();
        if ["choices", "usage"]
            .iter()
            .all(|key| reply.get(key).is_nullish())
        {
            self.odd_chunk += text;
        }
        // Where no two chunks are alike, a stencil is tried ever less often.
        self.parsed += 1;
        let stencil = self
            .parsed
            .is_power_of_two()
            .then(|| Stencil::of(text, &reply))
            .flatten();
        let deltas = self.assembler.add(reply)?;
        // With none, it was of another choice than the first.
        self.stencil = stencil.filter(|_| deltas.len() == 1);
        Ok(Ok(deltas))
    }

    fn check_end(&self) -> Result<(), Failure> {
        let stray = self.body.stray();
        if let Some(complaint) = Complaint::among(&stray) {
            return Err(self.head.refused(complaint));
        }
        match (
            self.assembler.is_empty(),
            self.is_done || self.assembler.is_finished(),
        ) {
            (false, true) => Ok(()),
            (true, true) => {
                let text = format!("the reply was empty {}{stray}", self.odd_chunk);
                Err(self.head.failed(Kind::ServerError, &text))
            }
            (true, false) if !stray.is_empty() => {
                Err(self.head.failed(Kind::InvalidResponse, &stray))
            }
            (_, false) => Err(self
                .head
                .failed(Kind::StreamCut, &(stray + &self.odd_chunk))),
        }
    }
}

impl Completion {
    /// As OpenAI's. Fails if any call cannot be run.
    pub fn to_record(&self) -> Result<Record> {
        let mut choices = Vec::new();
        for (index, choice) in (0u64..).zip(&self.choices) {
            choice.calls.iter().try_for_each(|call| call.check())?;
            let record = Record::new()
                .with("index", index)
                .with("message", self.endpoint.incoming(choice));
            choices.push(record.with("finish_reason", choice.finish_reason.clone()));
        }
        Ok(self
            .envelope
            .clone()
            .with("object", "chat.completion")
            .with("choices", choices))
    }
}
