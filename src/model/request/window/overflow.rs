//! Reads a server's word that a request was too long.

use crate::{
    base::error::{Error, Fault, Kind},
    model::reply::Complaint,
};

/// Also knows the overflows of an injected provider, such as the `openai` client.
pub fn overflow_text(error: &Error) -> Option<String> {
    let Fault::Thrown(thrown) = error.fault() else {
        return (error.kind() == Some(Kind::ContextOverflow)).then(|| error.describe());
    };
    let field = |key| thrown.member(key).unwrap_or_default();
    let text = ["code", "type", "message"]
        .map(|key| field(key).text().unwrap_or_default())
        .join(" ");
    let status = field("status").count().unwrap_or(400) as u16;
    let is_overflow = match field("code")
        .as_str()
        .filter(|code| code.starts_with("AI_CHAT_"))
    {
        Some(code) => Kind::ContextOverflow.class_and_code().1 == Some(code),
        None => Complaint::read(&text).kind(status) == Kind::ContextOverflow,
    };
    is_overflow.then_some(text)
}

/// From words such as "request (3000 tokens) exceeds the context (2048 tokens)", the share that fits.
pub fn stated_share(text: &str) -> Option<f64> {
    let text = text.replace(',', "");
    let count_before = |(at, _)| {
        let digits = text
            .get(..at)?
            .rsplit(|c: char| !c.is_ascii_digit())
            .next()?;
        digits.parse::<u32>().ok().filter(|count| *count > 0)
    };
    // Any later ones are parts of the request.
    let mut counts = text.match_indices(" token").filter_map(count_before);
    let (first, second) = (counts.next()?, counts.next()?);
    Some(f64::from(first.min(second)) / f64::from(first.max(second)))
}
