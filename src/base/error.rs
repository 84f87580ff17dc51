//! Every way an operation can fail, and the class and code that JavaScript sees for it.

use std::{any::Any, cell::OnceCell, rc::Rc};

use crate::base::value::{Record, Value, ValueError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One pointer wide, since nearly every function returns it and each `?` copies it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Rc<Shared>);

#[derive(Debug, thiserror::Error)]
#[error("{fault}")]
struct Shared {
    fault: Fault,
    /// The caller's form of it, so that a rejection and a snapshot hold the same object.
    exported: OnceCell<Value>,
    /// What the layer that made it knows besides. JavaScript never sees this.
    context: OnceCell<Box<dyn Any>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{message}")]
    Ours {
        kind: Kind,
        message: String,
        cause: Option<Error>,
        /// More properties for the error object.
        details: Record,
    },
    /// From the caller's code or the browser. It reaches the caller unchanged.
    #[error("an error from outside the library")]
    Thrown(Value),
    /// A chat could not be read. The error keeps its class, and gains a code if it has none.
    #[error(transparent)]
    Read(Error),
}

/// What errors usually say of themselves.
pub struct Facts {
    pub name: String,
    pub message: String,
    pub code: String,
    pub status: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    BadInput,
    Plain,
    NotFound,
    LimitExceeded,

    Unavailable,
    Aborted,
    AmbiguousProvider,
    Busy,
    InvalidResponse,
    InvalidOpeningResponse,
    OpeningExists,
    PersistenceUnavailable,
    InvalidToolCall,
    ToolMessageRequired,
    InvalidToolMessage,
    ToolResultRequired,
    StreamToolCallMismatch,
    IncoherentPersistence,
    TransactionSettled,
    MemoryTimeout,
    ResendLimit,
    WrongFormat,

    ContextOverflow,
    RateLimited,
    QuotaSpent,
    Authentication,
    RequestRejected,
    ServerError,
    Network,
    Redirected,
    Stalled,
    StreamCut,
    EmptyReply,
    InvalidOutput,
    AttachmentMissing,
    Disposed,
    NotLoaded,
    RouterMessageRequired,

    ScopeInvalid,
    ScopeMismatch,
    StorageUnavailable,
    /// For a layer with codes of its own, which an app that does not use it need not download.
    Coded(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Error,
    TypeError,
    RangeError,
    /// An `Error` with this name.
    Named(&'static str),
}

impl Kind {
    pub fn error(self, message: impl AsRef<str>) -> Error {
        self.build(message.as_ref(), None, Record::new())
    }

    pub fn caused_by(self, message: impl AsRef<str>, cause: Error) -> Error {
        self.build(message.as_ref(), Some(cause), Record::new())
    }

    pub fn detailed(self, message: impl AsRef<str>, details: Record) -> Error {
        self.build(message.as_ref(), None, details)
    }

    fn build(self, message: &str, cause: Option<Error>, details: Record) -> Error {
        Error::of(Fault::Ours {
            kind: self,
            message: message.to_owned(),
            cause,
            details,
        })
    }

    pub fn class_and_code(self) -> (Class, Option<&'static str>) {
        use Class::{Error, Named, RangeError, TypeError};
        let (class, code) = match self {
            Self::BadInput => return (TypeError, None),
            Self::Plain => return (Error, None),
            Self::NotFound => return (Named("NotFoundError"), None),
            Self::LimitExceeded => (RangeError, "AI_CHAT_LIMIT_EXCEEDED"),
            Self::Unavailable => (Error, "AI_CHAT_UNAVAILABLE"),
            Self::Aborted => (Named("AbortError"), "AI_CHAT_ABORTED"),
            Self::AmbiguousProvider => (TypeError, "AI_CHAT_AMBIGUOUS_PROVIDER"),
            Self::Busy => (Error, "AI_CHAT_BUSY"),
            Self::InvalidResponse => (TypeError, "AI_CHAT_INVALID_RESPONSE"),
            Self::InvalidOpeningResponse => (TypeError, "AI_CHAT_INVALID_OPENING_RESPONSE"),
            Self::OpeningExists => (Error, "AI_CHAT_OPENING_EXISTS"),
            Self::PersistenceUnavailable => (Error, "AI_CHAT_PERSISTENCE_UNAVAILABLE"),
            Self::InvalidToolCall => (TypeError, "AI_CHAT_INVALID_TOOL_CALL"),
            Self::ToolMessageRequired => (TypeError, "AI_CHAT_TOOL_MESSAGE_REQUIRED"),
            Self::InvalidToolMessage => (TypeError, "AI_CHAT_INVALID_TOOL_MESSAGE"),
            Self::ToolResultRequired => (TypeError, "AI_CHAT_TOOL_RESULT_REQUIRED"),
            Self::StreamToolCallMismatch => (TypeError, "AI_CHAT_STREAM_TOOL_CALL_MISMATCH"),
            Self::IncoherentPersistence => (TypeError, "AI_CHAT_INCOHERENT_PERSISTENCE"),
            Self::TransactionSettled => (Error, "AI_CHAT_TRANSACTION_SETTLED"),
            Self::MemoryTimeout => (Error, "AI_CHAT_MEMORY_TIMEOUT"),
            Self::ResendLimit => (Error, "AI_CHAT_RESEND_LIMIT"),
            Self::WrongFormat => (Error, "AI_CHAT_WRONG_FORMAT"),
            Self::ContextOverflow => (Error, "AI_CHAT_CONTEXT_OVERFLOW"),
            Self::RateLimited => (Error, "AI_CHAT_RATE_LIMITED"),
            Self::QuotaSpent => (Error, "AI_CHAT_QUOTA_SPENT"),
            Self::Authentication => (Error, "AI_CHAT_AUTHENTICATION"),
            Self::RequestRejected => (Error, "AI_CHAT_REQUEST_REJECTED"),
            Self::ServerError => (Error, "AI_CHAT_SERVER_ERROR"),
            Self::Network => (Error, "AI_CHAT_NETWORK"),
            Self::Redirected => (Error, "AI_CHAT_REDIRECTED"),
            Self::Stalled => (Error, "AI_CHAT_STALLED"),
            Self::StreamCut => (Error, "AI_CHAT_STREAM_CUT"),
            Self::EmptyReply => (Error, "AI_CHAT_EMPTY_REPLY"),
            Self::InvalidOutput => (Error, "AI_CHAT_INVALID_OUTPUT"),
            Self::AttachmentMissing => (Error, "AI_CHAT_ATTACHMENT_MISSING"),
            Self::Disposed => (Error, "AI_CHAT_DISPOSED"),
            Self::NotLoaded => (Error, "AI_CHAT_NOT_LOADED"),
            Self::RouterMessageRequired => (Error, "AI_TOOL_MESSAGE_REQUIRED"),
            Self::ScopeInvalid => (Error, "APP_DATA_SCOPE_INVALID"),
            Self::ScopeMismatch => (Error, "APP_DATA_SCOPE_MISMATCH"),
            Self::StorageUnavailable => (Error, "APP_DATA_STORAGE_UNAVAILABLE"),
            Self::Coded(code) => (Error, code),
        };
        (class, Some(code))
    }
}

impl Error {
    fn of(fault: Fault) -> Self {
        Self(Rc::new(Shared {
            fault,
            exported: OnceCell::new(),
            context: OnceCell::new(),
        }))
    }

    pub fn thrown(value: Value) -> Self {
        Self::of(Fault::Thrown(value))
    }

    /// Attaches `context`, unless the error has one already.
    pub fn with_context(self, context: impl Any) -> Self {
        drop(self.0.context.set(Box::new(context)));
        self
    }

    pub fn context<T: Any>(&self) -> Option<&T> {
        self.0.context.get()?.downcast_ref()
    }

    pub fn fault(&self) -> &Fault {
        &self.0.fault
    }

    /// Calls `export` only the first time.
    pub fn exported(&self, export: impl FnOnce(&Fault) -> Value) -> Value {
        let exported = self
            .0
            .exported
            .get()
            .cloned()
            .unwrap_or_else(|| export(self.fault()));
        self.0.exported.get_or_init(|| exported).clone()
    }

    /// `None` for an error that is not ours.
    pub fn kind(&self) -> Option<Kind> {
        match self.fault() {
            Fault::Ours { kind, .. } => Some(*kind),
            Fault::Thrown(_) => None,
            Fault::Read(error) => error.kind(),
        }
    }

    /// Its message, for use in that of an error that it causes.
    pub fn describe(&self) -> String {
        self.facts().message
    }

    /// The one place where the core looks into what was thrown.
    pub fn facts(&self) -> Facts {
        let field = |key| match self.fault() {
            Fault::Thrown(thrown) => thrown.member(key).unwrap_or_default(),
            Fault::Ours { details, .. } => details.get(key).clone(),
            Fault::Read(_) => Value::Undefined,
        };
        let text = |key| field(key).text().map(|text| text.to_string());
        Facts {
            name: text("name").unwrap_or_default(),
            message: text("message").unwrap_or_else(|| self.to_string()),
            code: ["code", "type"]
                .into_iter()
                .filter_map(text)
                .collect::<Vec<_>>()
                .join(" "),
            status: field("status")
                .count()
                .or(field("statusCode").count())
                .map(|status| status as u16),
        }
    }

    /// Whether it says that some data cannot be used, and not that storage has failed. It may have come from
    /// the facade.
    pub fn is_about_data(&self) -> bool {
        let code = self.facts().code;
        [Kind::WrongFormat, Kind::LimitExceeded]
            .iter()
            .any(|kind| self.kind() == Some(*kind) || kind.class_and_code().1 == Some(&code))
    }

    pub fn while_reading(self) -> Self {
        Self::of(Fault::Read(self))
    }
}

impl From<ValueError> for Error {
    fn from(error: ValueError) -> Self {
        match error {
            ValueError::Thrown(thrown) => Self::thrown(thrown),
            ValueError::NotCallable => Kind::BadInput.error(error.to_string()),
            ValueError::TooDeep | ValueError::TooLarge => {
                Kind::LimitExceeded.error(error.to_string())
            }
        }
    }
}
