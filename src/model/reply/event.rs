//! What comes out of a model.

use std::rc::Rc;

use super::{CallDelta, Reply, Usage};
use crate::{
    base::value::{Record, Value},
    model::Outcome,
};

pub enum Event {
    Text(Rc<str>),
    Reasoning(Rc<str>),
    Call(CallDelta),
    /// The arguments that the call with this id has in the end, if they are not those that were streamed.
    Arguments(Rc<str>, Rc<str>),
    Result(ServerResult),
    /// Whether the server holds the call with this id until the user approves it.
    Approval(Rc<str>, bool),
    /// `{ url?, title?, … }`.
    Source(Value),
    /// A generated file, or something for the UI from a remote agent. One with the `type` and `id` of an earlier one replaces it.
    Data(Value),
    /// A piece of the reply begins that its provider may want back. [`super::Opaque`] says more of these three.
    Block(Record),
    BlockUpdate(Record),
    /// Fields for the provider's note on the reply or, with an id, on one of its calls or messages.
    Note(Option<Rc<str>>, Record),
    /// A remote agent begins a step, so all that came before is final.
    Step,
    /// A remote agent takes back all since its step began.
    Reset,
    Usage(Usage),
    Finish(Box<Finish>),
}

/// The result of a call that the server ran itself.
#[derive(Clone)]
pub struct ServerResult {
    pub call_id: Rc<str>,
    pub output: Value,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Default)]
pub struct Finish {
    /// `None` if the stream just stopped.
    pub reason: Option<Rc<str>>,
    /// The completion's `id`, `model`, `usage` and the like.
    pub envelope: Record,
    /// The message's fields besides its text and calls, marked with their endpoint if they must go back.
    pub extras: Record,
    /// The choices after the first.
    pub other_choices: Vec<Record>,
    /// An injected provider's own object, all of it read again, and if it streamed, what it gave to `onToolCall`.
    pub response: Option<Value>,
    pub whole: Option<Reply>,
    pub reported_calls: Option<Vec<(Vec<Value>, u64)>>,
    /// Fields for the stored message, from our own `createStream` on its way through a subclass's.
    pub stored: Option<Record>,
}

impl Event {
    /// A file that the model has made. Its URL usually holds its content.
    pub fn file(url: Rc<str>) -> Self {
        let media_type = url
            .strip_prefix("data:")
            .and_then(|rest| rest.split([';', ',']).next());
        let media_type = Value::from(media_type.unwrap_or("image/*"));
        let file = Record::new().with("url", url).with("mediaType", media_type);
        Self::Data(Record::new().with("type", "file").with("data", file).into())
    }
}

/// The URL of a data part, if that is a file which the model has made.
pub fn file_url(part: &Value) -> Option<&str> {
    let url = part.field("data").field("url").as_str();
    url.filter(|_| part.field("type").as_str() == Some("file"))
}
