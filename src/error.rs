//! Every way an operation can fail, and the class and code that JavaScript sees for it.

use std::rc::Rc;

use crate::value::{Value, ValueError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One pointer wide, since nearly every function returns it and each `?` copies it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Rc<Fault>);

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{message}")]
    Ours {
        kind: Kind,
        message: String,
        cause: Option<Error>,
    },
    /// From the caller's code or the browser. It reaches the caller unchanged.
    #[error("an error from outside the library")]
    Thrown(Value),
    /// A chat could not be read. The error keeps its class, and gains a code if it has none.
    #[error(transparent)]
    Read(Error),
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

    RouterMessageRequired,

    ScopeInvalid,
    ScopeMismatch,
    StorageUnavailable,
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
        self.build(message.as_ref(), None)
    }

    pub fn caused_by(self, message: impl AsRef<str>, cause: Error) -> Error {
        self.build(message.as_ref(), Some(cause))
    }

    fn build(self, message: &str, cause: Option<Error>) -> Error {
        Error(Rc::new(Fault::Ours {
            kind: self,
            message: message.to_owned(),
            cause,
        }))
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
            Self::RouterMessageRequired => (Error, "AI_TOOL_MESSAGE_REQUIRED"),
            Self::ScopeInvalid => (Error, "APP_DATA_SCOPE_INVALID"),
            Self::ScopeMismatch => (Error, "APP_DATA_SCOPE_MISMATCH"),
            Self::StorageUnavailable => (Error, "APP_DATA_STORAGE_UNAVAILABLE"),
        };
        (class, Some(code))
    }
}

impl Error {
    pub fn thrown(value: Value) -> Self {
        Self(Rc::new(Fault::Thrown(value)))
    }

    pub fn fault(&self) -> &Fault {
        &self.0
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
        let message = match self.fault() {
            Fault::Thrown(thrown) => thrown.member("message").unwrap_or_default().text(),
            _ => None,
        };
        message.map_or_else(|| self.to_string(), |message| message.to_string())
    }

    pub fn while_reading(self) -> Self {
        Self(Rc::new(Fault::Read(self)))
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
