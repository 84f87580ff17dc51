//! Why an attempt failed, whether another may succeed, and what to tell the app.

use super::{ServerError, secrets_in};
use crate::base::{
    error::{Error, Kind},
    ports::Runtime,
    value::{Record, json, shortened},
};

const FIRST_BACKOFF_MS: f64 = 500.0;
const MAX_BACKOFF_MS: f64 = 8_000.0;
/// Nobody watches a chat wait for longer, so a longer wait is reported and not made.
const MAX_ASKED_WAIT_MS: f64 = 60_000.0;
const MAX_QUOTED_BYTES: usize = 2_000;

/// What a response said before its body.
#[derive(Clone, Copy, Default)]
pub struct Head {
    pub status: Option<u16>,
    retry_after_ms: Option<f64>,
    should_retry: Option<bool>,
}

/// A failure stays attached to the error that it becomes, for those who decide whether to ask again.
pub struct Failure {
    kind: Kind,
    head: Head,
    reported: ServerError,
    /// A client's own error, which reaches the app unchanged.
    thrown: Option<Error>,
}

impl Head {
    pub fn of(status: u16, header: &dyn Fn(&str) -> Option<String>, runtime: &dyn Runtime) -> Self {
        let number = |name| json::parse(&header(name)?).ok()?.number();
        let date = || Some(runtime.parse_date(&header("retry-after")?)? - runtime.now());
        let retry_after_ms =
            number("retry-after-ms").or_else(|| Some(number("retry-after")? * 1000.0));
        Self {
            status: Some(status),
            retry_after_ms: retry_after_ms.or_else(date).map(|wait| wait.max(0.0)),
            should_retry: header("x-should-retry").and_then(|flag| flag.parse().ok()),
        }
    }

    pub fn failed(self, kind: Kind, text: &str) -> Failure {
        Failure {
            kind,
            head: self,
            reported: ServerError::read(text),
            thrown: None,
        }
    }

    pub fn refused(self, reported: ServerError) -> Failure {
        let kind = match reported.kind(self.status.unwrap_or_default()) {
            // A browser hides a redirect that it did not follow behind the status 0.
            _ if matches!(self.status, Some(0 | 301..=303 | 307 | 308)) => Kind::Redirected,
            // OpenRouter's 402 for credit that other requests are holding.
            Kind::QuotaSpent if self.status == Some(402) && self.retry_after_ms.is_some() => {
                Kind::RateLimited
            }
            kind => kind,
        };
        Failure {
            kind,
            head: self,
            reported,
            thrown: None,
        }
    }
}

impl Failure {
    pub fn thrown(error: Error) -> Self {
        let (kind, status, reported) = ServerError::classify(&error);
        Self {
            kind,
            head: Head {
                status,
                ..Head::default()
            },
            reported,
            thrown: Some(error),
        }
    }

    /// What any error says: its kind, its HTTP status if it has one, and the server's words.
    pub fn classify(error: &Error) -> (Kind, Option<u16>, ServerError) {
        match error.context::<Self>() {
            Some(own) => (own.kind, own.head.status, own.reported.clone()),
            None => ServerError::classify(error),
        }
    }

    pub fn refuses(&self, option: &str) -> bool {
        self.kind == Kind::RequestRejected && self.reported.mentions(option)
    }

    /// `None` if trying again is pointless. `retries` have been made so far.
    pub fn wait_before_retry(&self, retries: u32, random: u32, is_probe: bool) -> Option<u32> {
        let status = self
            .reported
            .effective_status(self.head.status.unwrap_or_default());
        let may_pass = match self.kind {
            Kind::QuotaSpent | Kind::ContextOverflow | Kind::Redirected => return None,
            Kind::ServerError if is_probe => return None,
            Kind::RateLimited | Kind::Network | Kind::Stalled | Kind::StreamCut => true,
            _ => matches!(status, 408 | 409 | 500..),
        };
        let backoff = (FIRST_BACKOFF_MS * f64::from(1 << retries.min(8))).min(MAX_BACKOFF_MS);
        // Jitter keeps clients that failed together from coming back together.
        let backoff = backoff * (1.0 - 0.25 * f64::from(random) / f64::from(u32::MAX));
        let wait = self.asked_wait().unwrap_or(backoff);
        let is_wanted = self.head.should_retry.unwrap_or(may_pass);
        (is_wanted && wait <= MAX_ASKED_WAIT_MS).then_some(wait.ceil() as u32)
    }

    /// It has no `cause`, since what `fetch` throws may quote the request's headers.
    pub fn into_error(mut self, url: &str, headers: &Record) -> Error {
        if let Some(thrown) = self.thrown.take() {
            return thrown.with_context(self);
        }
        let hidden = |text: String, secret| text.replace(secret, "[hidden]");
        let secrets = secrets_in(url, headers).into_iter();
        let text = secrets.fold(self.reported.text.clone(), hidden);
        // The query may hold a key.
        let address = url.split('?').next().unwrap_or_default();
        let text = shortened(&text, MAX_QUOTED_BYTES);
        let advice = match self.kind {
            Kind::ContextOverflow => {
                "the request is too large for this model. Send less, or use a model with more context"
            }
            Kind::RateLimited => "the server's rate limit was reached. Wait, then try again",
            Kind::QuotaSpent => {
                "the account's quota or credit is spent. Add to it; waiting will not help"
            }
            Kind::Authentication => {
                "the server refused access. Check the API key, and that it may use this model"
            }
            Kind::RequestRejected => {
                "the server refused the request. Check the server's address, the model's name and the request's options"
            }
            Kind::Network => {
                "the server could not be reached. Check its address and the network, and that the server is running and allows this page's origin (CORS)"
            }
            Kind::Redirected => {
                "the server answered with a redirect, which is not followed, since it could take the key and the chat to another origin. Give the address that it leads to"
            }
            Kind::Stalled => "the server sent nothing for too long. Try again",
            Kind::StreamCut => "the reply was cut off before its end. Try again",
            Kind::InvalidResponse => {
                "the reply is not a chat completion. Check the server's address, which often ends in /v1"
            }
            _ => "the server failed. Try again later",
        };
        let status = self
            .head
            .status
            .map(|status| format!(", status {status}"))
            .unwrap_or_default();
        let wait = self.asked_wait().map(|wait| (wait / 1000.0).ceil() as u64);
        let wait = wait.map(|seconds| format!(", retry after {seconds} s"));
        let wait = wait.unwrap_or_default();
        let colon = if text.is_empty() { "" } else { ": " };
        let details = Record::new()
            .with_some("status", self.head.status.map(u64::from))
            .with("detail", text)
            .with_some("retryAfter", self.asked_wait());
        let message = format!("{advice} ({address}{status}{wait}){colon}{text}");
        self.kind.detailed(message, details).with_context(self)
    }

    /// How many milliseconds the server asked to wait.
    pub fn asked_wait(&self) -> Option<f64> {
        self.head
            .retry_after_ms
            .or_else(|| self.reported.retry_delay())
    }
}
