//! Why an attempt failed, whether another may succeed, and what to tell the app.

use super::{Http, HttpResponse};
use crate::{
    base::{
        error::{Error, Kind},
        value::{Record, json, shortened},
    },
    model::reply::Complaint,
};

const FIRST_BACKOFF_MS: f64 = 500.0;
const MAX_BACKOFF_MS: f64 = 8_000.0;
/// A server that asks for longer gets the usual backoff: nobody watches a chat wait that long.
const MAX_ASKED_WAIT_MS: f64 = 60_000.0;
const MAX_QUOTED_BYTES: usize = 2_000;

/// What a response said before its body.
#[derive(Clone, Copy, Default)]
pub struct Head {
    pub status: Option<u16>,
    retry_after_ms: Option<f64>,
    should_retry: Option<bool>,
}

pub struct Failure {
    kind: Kind,
    head: Head,
    complaint: Complaint,
}

impl Head {
    pub fn of(response: &dyn HttpResponse, http: &dyn Http, now: f64) -> Self {
        let number = |name| json::parse(&response.header(name)?).ok()?.number();
        let date = || Some(http.parse_date(&response.header("retry-after")?)? - now);
        let retry_after_ms =
            number("retry-after-ms").or_else(|| Some(number("retry-after")? * 1000.0));
        Self {
            status: Some(response.status()),
            retry_after_ms: retry_after_ms.or_else(date).map(|wait| wait.max(0.0)),
            should_retry: response
                .header("x-should-retry")
                .and_then(|flag| flag.parse().ok()),
        }
    }

    pub fn failed(self, kind: Kind, text: &str) -> Failure {
        Failure {
            kind,
            head: self,
            complaint: Complaint::read(text),
        }
    }

    pub fn refused(self, complaint: Complaint) -> Failure {
        let kind = match complaint.kind(self.status.unwrap_or_default()) {
            // OpenRouter's 402 for credit that other requests are holding.
            Kind::QuotaSpent if self.status == Some(402) && self.retry_after_ms.is_some() => {
                Kind::RateLimited
            }
            kind => kind,
        };
        Failure {
            kind,
            head: self,
            complaint,
        }
    }
}

impl Failure {
    pub fn refuses(&self, option: &str) -> bool {
        self.kind == Kind::RequestRejected && self.complaint.mentions(option)
    }

    /// `None` if trying again is pointless. `retries` have been made so far.
    pub fn wait_before_retry(&self, retries: u32, random: u32) -> Option<u32> {
        let status = self
            .complaint
            .effective_status(self.head.status.unwrap_or_default());
        let may_pass = match self.kind {
            Kind::QuotaSpent | Kind::ContextOverflow => return None,
            Kind::RateLimited | Kind::Network | Kind::Stalled | Kind::StreamCut => true,
            _ => matches!(status, 408 | 409 | 500..),
        };
        let backoff = (FIRST_BACKOFF_MS * f64::from(1 << retries.min(8))).min(MAX_BACKOFF_MS);
        // Jitter keeps clients that failed together from coming back together.
        let backoff = backoff * (1.0 - 0.25 * f64::from(random) / f64::from(u32::MAX));
        let wait = self
            .asked_wait()
            .filter(|wait| *wait <= MAX_ASKED_WAIT_MS)
            .unwrap_or(backoff);
        self.head
            .should_retry
            .unwrap_or(may_pass)
            .then_some(wait.ceil() as u32)
    }

    /// It has no `cause`, since what `fetch` throws may quote the request's headers.
    pub fn into_error(self, address: &str, secrets: Vec<&str>) -> Error {
        let hidden = |text: String, secret| text.replace(secret, "[hidden]");
        let text = secrets
            .into_iter()
            .fold(self.complaint.text.clone(), hidden);
        let text = shortened(&text, MAX_QUOTED_BYTES);
        let advice = match self.kind {
            Kind::ContextOverflow => {
                "the conversation does not fit in the model's context. Set contextWindow, lower its maxTokens, or send less"
            }
            Kind::RateLimited => "the server's rate limit was reached. Wait, then try again",
            Kind::QuotaSpent => {
                "the account's quota or credit is spent. Add to it; waiting will not help"
            }
            Kind::Authentication => {
                "the server refused access. Check the API key, and that it may use this model"
            }
            Kind::RequestRejected => {
                "the server refused the request. Check baseURL, the model's name and the request's options"
            }
            Kind::Network => {
                "the server could not be reached. Check baseURL and the network, and that the server is running and allows this page's origin (CORS)"
            }
            Kind::Stalled => {
                "the server sent nothing for too long. Try again, or raise stallTimeout"
            }
            Kind::StreamCut => "the reply was cut off before its end. Try again",
            Kind::InvalidResponse => {
                "the reply is not a chat completion. Check baseURL, which often ends in /v1"
            }
            _ => "the server failed. Try again later",
        };
        let status = self
            .head
            .status
            .map(|status| format!(", status {status}"))
            .unwrap_or_default();
        let colon = if text.is_empty() { "" } else { ": " };
        let details = Record::new()
            .with_some("status", self.head.status.map(u64::from))
            .with("detail", text)
            .with_some("retryAfter", self.asked_wait());
        self.kind.detailed(
            format!("{advice} ({address}{status}){colon}{text}"),
            details,
        )
    }

    fn asked_wait(&self) -> Option<f64> {
        self.head
            .retry_after_ms
            .or_else(|| self.complaint.retry_delay())
    }
}
