//! A scripted server for the transport. Its clock jumps to the next timer, so no wait takes time.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    future::{pending, poll_fn},
    rc::Rc,
    task::{Context, Poll, Waker},
};

use chatkeep::{
    base::{
        Buffer,
        error::{Error, Fault, Kind, Result},
        ports::Runtime,
        task::Task,
        value::{Record, Value},
    },
    model::{
        Message, Model, Request,
        openai::{Connection, HttpResponse, OpenAI, Outgoing, Response as Opened},
        reply::{self, Event, Handlers, Labels, Observer, Receiver},
        request::tool_names,
        transport::{Retrying, Settings},
    },
};
use futures_lite::future::BoxedLocal;
use serde_json::{Value as Json, json};

use super::{records, value};

#[derive(Clone)]
pub enum Step {
    Bytes(Rc<[u8]>),
    Wait(u32),
    /// The connection fails with these words.
    Break(&'static str),
    Hang,
}

#[derive(Clone)]
pub struct Reply {
    /// Without one, the first step takes the place of the response.
    status: Option<u16>,
    headers: Vec<(String, String)>,
    steps: VecDeque<Step>,
}

impl Reply {
    pub fn new(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self::in_pieces(status, [body.as_ref()])
    }

    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        Self::new(200, body)
    }

    pub fn in_pieces<'a>(status: u16, pieces: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let steps = pieces.into_iter().map(|piece| Step::Bytes(piece.into()));
        Self {
            status: Some(status),
            headers: Vec::new(),
            steps: steps.collect(),
        }
    }

    pub fn none(instead: Step) -> Self {
        Self {
            status: None,
            headers: Vec::new(),
            steps: [instead].into(),
        }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn then(mut self, step: Step) -> Self {
        self.steps.push_back(step);
        self
    }

    pub fn then_send(self, text: &str) -> Self {
        self.then(Step::Bytes(text.as_bytes().into()))
    }
}

#[derive(Clone, Default)]
struct Clock {
    now: Rc<Cell<f64>>,
    next_timer: Rc<Cell<Option<f64>>>,
    random: Rc<RefCell<Option<fastrand::Rng>>>,
}

impl Runtime for Clock {
    fn now(&self) -> f64 {
        self.now.get()
    }

    fn random(&self) -> u32 {
        let mut rng = self.random.borrow_mut();
        rng.get_or_insert(fastrand::Rng::with_seed(1)).u32(..)
    }

    fn idle(&self, milliseconds: u32) -> BoxedLocal<()> {
        self.sleep(milliseconds)
    }

    /// Dates are written as `at <milliseconds>`.
    fn parse_date(&self, text: &str) -> Option<f64> {
        text.strip_prefix("at ")?.parse().ok()
    }

    fn iso_text(&self, time: f64) -> String {
        time.to_string()
    }

    fn sleep(&self, milliseconds: u32) -> BoxedLocal<()> {
        let (clock, until) = (self.clone(), self.now() + f64::from(milliseconds));
        Box::pin(poll_fn(move |_| {
            if clock.now() >= until {
                return Poll::Ready(());
            }
            let next = clock.next_timer.get().map_or(until, |next| next.min(until));
            clock.next_timer.set(Some(next));
            Poll::Pending
        }))
    }

    fn spawn(&self, _: BoxedLocal<()>) {
        panic!("the transport starts no task");
    }

    fn buffer(&self, _: &[&dyn Buffer]) -> Rc<dyn Buffer> {
        panic!("the transport holds no bytes");
    }

    fn base64(&self, _: &str, _: &dyn Buffer) -> Value {
        panic!("the transport holds no bytes");
    }

    fn log_error(&self, error: Error) {
        panic!("the transport logs nothing, but logged: {error}");
    }

    fn abort_event(&self, _: &Value) -> Task<'static, ()> {
        Box::pin(pending())
    }
}

pub struct Sent {
    pub at: f64,
    pub url: String,
    pub headers: Record,
    pub body: Json,
}

#[derive(Default)]
struct Network {
    clock: Clock,
    replies: RefCell<VecDeque<Reply>>,
    requests: RefCell<Vec<Sent>>,
}

struct Response(Reply, Clock);

impl Connection for Network {
    fn open<'a>(&'a self, request: Outgoing<'a>) -> Task<'a, Opened> {
        self.requests.borrow_mut().push(Sent {
            at: self.clock.now(),
            url: request.url.into(),
            headers: request.headers.clone(),
            body: serde_json::to_value(request.body).unwrap(),
        });
        let mut replies = self.replies.borrow_mut();
        let reply = match replies.len() {
            1 => replies[0].clone(),
            _ => replies.pop_front().unwrap(),
        };
        let mut response = Response(reply, self.clock.clone());
        Box::pin(async move {
            if response.0.status.is_none() {
                response.read().await?;
            }
            Ok(Opened::Http(Box::new(response)))
        })
    }
}

impl HttpResponse for Response {
    fn status(&self) -> u16 {
        self.0.status.unwrap()
    }

    fn header(&self, name: &str) -> Option<String> {
        let mut headers = self.0.headers.iter();
        Some(headers.find(|(own, _)| own == name)?.1.clone())
    }

    fn read(&mut self) -> Task<'_, Option<Vec<u8>>> {
        Box::pin(async {
            while let Some(step) = self.0.steps.pop_front() {
                match step {
                    Step::Bytes(bytes) => return Ok(Some(bytes.to_vec())),
                    Step::Wait(milliseconds) => self.1.sleep(milliseconds).await,
                    Step::Break(words) => return Err(Kind::Plain.error(words)),
                    Step::Hang => pending().await,
                }
            }
            Ok(None)
        })
    }
}

/// The content and reasoning of each delta, in order, and whether it is reasoning.
#[derive(Default)]
struct Heard(RefCell<Vec<(Rc<str>, bool)>>);

impl Observer for Heard {
    fn added(&self, event: &Event) -> Result<()> {
        self.0.borrow_mut().extend(match event {
            Event::Text(text) => Some((text.clone(), false)),
            Event::Reasoning(text) => Some((text.clone(), true)),
            _ => None,
        });
        Ok(())
    }
}

pub struct Server {
    network: Rc<Network>,
    transport: Retrying,
    heard: Rc<Heard>,
}

impl Server {
    /// It gives `replies` in order, and the last one from then on.
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::with(json!({}), replies)
    }

    /// `options` are those of `openAICompatible`.
    pub fn with(mut options: Json, replies: impl IntoIterator<Item = Reply>) -> Self {
        for (key, default) in [("baseURL", "http://model.test/v1"), ("model", "m")] {
            options
                .as_object_mut()
                .unwrap()
                .entry(key)
                .or_insert(default.into());
        }
        let network = Rc::new(Network::default());
        network.replies.borrow_mut().extend(replies);
        let transport = OpenAI {
            settings: Settings::read(value!(options)).unwrap(),
            connection: network.clone(),
            runtime: Rc::new(network.clock.clone()),
        }
        .with_retries(Rc::default());
        Self {
            network,
            transport,
            heard: Rc::default(),
        }
    }

    pub fn stream(&self) -> Result<Record> {
        self.ask(json!({}), true)
    }

    /// A request without messages gets a question.
    pub fn ask(&self, mut request: Json, streaming: bool) -> Result<Record> {
        let messages = request.as_object_mut().unwrap().remove("messages");
        let messages = records(messages.unwrap_or(json!([{ "role": "user", "content": "Hi" }])));
        let request = Request {
            messages: messages
                .into_iter()
                .map(Message::read)
                .collect::<Result<_>>()?,
            options: value!(request).into_record().unwrap().unwrap(),
            streams: streaming,
            ..Request::default()
        };
        self.heard.0.take();
        let reply = Rc::new(RefCell::new(reply::Reply::new(
            Labels::Whole,
            tool_names(&request.options),
        )));
        let receiver = Receiver::new(
            reply,
            Handlers::default(),
            streaming.then(|| self.heard.clone() as _),
        );
        let mut work = self.transport.ask(request, &receiver);
        let clock = &self.network.clock;
        loop {
            match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(outcome) => {
                    outcome?;
                    let completion = receiver
                        .reply
                        .borrow_mut()
                        .conclude(clock)
                        .to_completion()?;
                    return Ok(completion.into_record()?.unwrap());
                }
                Poll::Pending => clock
                    .now
                    .set(clock.next_timer.take().expect("a timer to end the wait")),
            }
        }
    }

    pub fn now(&self) -> f64 {
        self.network.clock.now()
    }

    pub fn requests(&self) -> std::cell::Ref<'_, Vec<Sent>> {
        self.network.requests.borrow()
    }

    pub fn deltas(&self) -> Vec<(Rc<str>, bool)> {
        self.heard.0.borrow().clone()
    }

    /// The last request's deltas of reasoning, or of content, joined.
    pub fn shown(&self, reasoning: bool) -> String {
        let deltas = self.deltas();
        let wanted = deltas
            .iter()
            .filter(|(_, is_reasoning)| *is_reasoning == reasoning);
        wanted.map(|(text, _)| &**text).collect()
    }
}

/// A property that the transport put on its error.
pub fn detail(error: &Error, key: &str) -> Value {
    match error.fault() {
        Fault::Ours { details, .. } => details.get(key).clone(),
        other => panic!("not an error of ours: {other}"),
    }
}
