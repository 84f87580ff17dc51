//! One request, from sending it to the end of its reply.

use super::{ChunkReader, HttpResponse, OpenAI, Outgoing, Response, Stencil};
use crate::{
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::{Record, Value, json},
    },
    model::{
        Items, Request,
        reply::{Event, Receiver},
        request::Endpoint,
        transport::{Body, Failure, Frame, Head, ServerError, Stall},
    },
};

const MAX_ERROR_BYTES: usize = 64 << 10;

/// Why an attempt ended early.
enum Stop {
    /// The app's own error, or a limit.
    Final(Error),
    /// It may be tried again.
    Failed(Box<Failure>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}

pub struct Exchange<'a> {
    transport: &'a OpenAI,
    request: &'a Request,
    receiver: &'a Receiver,
    headers: Record,
    stall: Stall<'a>,
    head: Head,
    reader: ChunkReader,
    /// The stencil of the last chunk that was parsed.
    stencil: Option<Stencil>,
    /// How many chunks in a row were parsed in full.
    parsed: u32,
    /// The last chunk, if it had no choices: it may say why nothing followed.
    odd_chunk: String,
    /// The server has said that nothing follows.
    is_done: bool,
}

impl<'a> Exchange<'a> {
    pub async fn new(
        transport: &'a OpenAI,
        request: &'a Request,
        options: &Record,
        receiver: &'a Receiver,
    ) -> Result<Self> {
        Ok(Self {
            transport,
            request,
            receiver,
            headers: transport.settings.headers(request.streams).await?,
            stall: Stall::new(transport.runtime.as_ref(), transport.settings.stall_ms),
            head: Head::default(),
            reader: ChunkReader::new(
                options.get("n").count() > Some(1),
                transport.settings.client.is_some(),
            ),
            stencil: None,
            parsed: 0,
            odd_chunk: String::new(),
            is_done: false,
        })
    }

    pub async fn run(mut self, body: &Value, endpoint: &Endpoint) -> Result<()> {
        let outcome = self.exchange(body, endpoint).await;
        self.receiver.caught_up();
        outcome.map_err(|stop| match stop {
            Stop::Failed(failure) => {
                failure.into_error(&self.transport.settings.url, &self.headers)
            }
            Stop::Final(error) => error,
        })
    }

    async fn exchange(&mut self, body: &Value, endpoint: &Endpoint) -> Result<(), Stop> {
        let OpenAI {
            connection,
            runtime,
            settings,
            ..
        } = self.transport;
        let request = Outgoing {
            url: &settings.url,
            headers: &self.headers,
            body,
            signal: self.request.signal.value(),
        };
        // A client has timeouts and errors of its own.
        let response = match settings.client {
            Some(_) => connection.open(request).await.map_err(Failure::thrown)?,
            None => {
                self.unless_stalled(connection.open(request), Kind::Network)
                    .await?
            }
        };
        match response {
            Response::Http(response) => self.read_body(response).await?,
            Response::Chunks(chunks) => self.read_chunks(chunks).await?,
        }
        let last = std::mem::take(&mut self.reader).finish(
            endpoint,
            &self.receiver.reply.borrow(),
            runtime.as_ref(),
        )?;
        Ok(self.receiver.deliver(last, None).await?)
    }

    /// Any byte starts the wait afresh, that of a keep-alive comment too.
    async fn unless_stalled<T>(&self, network: Task<'_, T>, kind: Kind) -> Result<T, Failure> {
        self.stall.guard(network, self.head, kind).await
    }

    async fn read_body(&mut self, mut response: Box<dyn HttpResponse>) -> Result<(), Stop> {
        self.head = Head::of(
            response.status(),
            &|name| response.header(name),
            self.transport.runtime.as_ref(),
        );
        if !(200..300).contains(&response.status()) {
            return Err(self
                .head
                .refused(self.read_refusal(response.as_mut()).await)
                .into());
        }
        let (mut body, mut has_ended) = (Body::default(), false);
        while !self.is_done && !has_ended {
            let frames = match self.unless_stalled(response.read(), Kind::StreamCut).await {
                Ok(Some(bytes)) => body.feed(&bytes)?,
                Ok(None) => {
                    has_ended = true;
                    body.finish()?
                }
                // All that can be missing is the token count.
                Err(_) if self.reader.is_finished() => break,
                Err(failure) => return Err(failure.into()),
            };
            for frame in frames {
                let (events, text) = match frame {
                    _ if self.is_done => break,
                    Frame::Done => {
                        self.is_done = true;
                        break;
                    }
                    Frame::Error(text) => {
                        return Err(self.head.refused(ServerError::read(&text)).into());
                    }
                    Frame::Document(text) => (self.parse(&text, false)?, None),
                    Frame::Chunk(text) => (self.read_chunk(&text)?, Some(text)),
                };
                let chunk = || {
                    self.transport
                        .connection
                        .parse_chunk(text.as_deref().unwrap_or_default())
                };
                self.receiver
                    .deliver(events, text.as_ref().map(|_| &chunk as _))
                    .await?;
            }
            self.receiver.caught_up();
        }
        self.check_end(body.stray())?;
        response.complete();
        Ok(())
    }

    /// The status is the news, so a body that breaks off gives what there is of it.
    async fn read_refusal(&self, response: &mut dyn HttpResponse) -> ServerError {
        let mut text = Vec::new();
        while text.len() < MAX_ERROR_BYTES
            && let Ok(Some(bytes)) = self.unless_stalled(response.read(), Kind::StreamCut).await
        {
            text.extend(bytes.into_iter().take(MAX_ERROR_BYTES));
        }
        ServerError::in_body(&text)
    }

    fn read_chunk(&mut self, text: &str) -> Result<Vec<Event>, Stop> {
        match self.stencil.as_ref().and_then(|stencil| stencil.read(text)) {
            Some(event) => {
                self.parsed = 0;
                Ok(Vec::from_iter(event))
            }
            None => self.parse(text, true),
        }
    }

    fn parse(&mut self, text: &str, is_chunk: bool) -> Result<Vec<Event>, Stop> {
        let invalid = || self.head.failed(Kind::InvalidResponse, text).into();
        let reply = match json::parse_fragments(text) {
            Ok(reply) => reply,
            Err(error) if error.is_data() => {
                return Err(Kind::LimitExceeded
                    .error(format!("the server's reply: {error}"))
                    .into());
            }
            Err(error) if error.is_eof() && !is_chunk => {
                return Err(self.head.failed(Kind::StreamCut, "").into());
            }
            Err(_) => return Err(invalid()),
        };
        ServerError::find(&reply).map_or(Ok(()), |error| Err(self.head.refused(error)))?;
        let has_message = reply
            .field("choices")
            .items()
            .iter()
            .any(|choice| choice.field("message").is_truthy());
        let (Value::Record(reply), true) = (reply, is_chunk || has_message) else {
            return Err(invalid());
        };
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
        let events = self.reader.read(reply, &self.receiver.reply.borrow())?;
        // With none, it was of another choice than the first.
        self.stencil = stencil.filter(|_| events.len() == 1);
        Ok(events)
    }

    fn check_end(&self, stray: String) -> Result<(), Failure> {
        if let Some(error) = ServerError::among(&stray) {
            return Err(self.head.refused(error));
        }
        match (
            self.reader.is_empty(),
            self.is_done || self.reader.is_finished(),
        ) {
            (false, true) => Ok(()),
            (true, true) => Err(self.head.failed(
                Kind::ServerError,
                &format!("the reply was empty {}{stray}", self.odd_chunk),
            )),
            (true, false) if !stray.is_empty() => {
                Err(self.head.failed(Kind::InvalidResponse, &stray))
            }
            (_, false) => Err(self
                .head
                .failed(Kind::StreamCut, &(stray + &self.odd_chunk))),
        }
    }

    /// A client hides the end marker, so only a finish reason shows that the reply is whole. After that,
    /// only a request for token counts has anything to wait for.
    async fn read_chunks(&mut self, mut chunks: Box<dyn Items>) -> Result<(), Stop> {
        let is_verbatim = self.transport.is_verbatim();
        while !(is_verbatim && self.reader.is_finished())
            && let Some(chunk) = chunks.next().await.map_err(Failure::thrown)?
        {
            ServerError::find(&chunk).map_or(Ok(()), |error| Err(self.head.refused(error)))?;
            let record = chunk
                .as_record()
                .cloned()
                .ok_or_else(|| self.head.failed(Kind::InvalidResponse, ""))?;
            self.is_done = chunk.field("choices").items().iter().any(|choice| {
                choice.field("delta").is_nullish() && choice.field("message").is_truthy()
            });
            let events = self.reader.read(record, &self.receiver.reply.borrow())?;
            self.receiver
                .deliver(events, Some(&|| chunk.clone()))
                .await?;
            self.receiver.caught_up();
        }
        match self.is_done || self.reader.is_finished() || self.reader.is_empty() {
            true => {
                chunks.complete();
                Ok(())
            }
            false => Err(self.head.failed(Kind::StreamCut, "").into()),
        }
    }
}
