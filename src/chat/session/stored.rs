//! What one row of a file means, in today's format or any older one.

use std::rc::Rc;

use super::{Role, SessionRow, ToolCall};
use crate::{
    base::value::{Record, Value, json},
    model::MAX_CALLS,
};

/// Bookkeeping that stored rows may carry and providers must never see.
pub const LOCAL_FIELDS: &[&str] = &[
    "timestamp",
    "ui_hidden",
    "memory_excluded",
    "persistence_excluded",
    "persistence_message",
    "persistence_name",
    "persistence_status",
];

pub enum StoredRow {
    System(Rc<str>),
    Text(SessionRow),
    Calls(Box<RawCalls>),
    Result(Box<RawResult>),
    /// An assistant's turn without words.
    Silence,
    Ignored,
    Damaged(String),
}

pub struct RawCalls {
    /// Its text, then a request for each valid call.
    pub rows: Vec<SessionRow>,
    pub valid_ids: Vec<Rc<str>>,
    /// The message to send back, or why it cannot be.
    pub message: Result<Record, String>,
}

pub struct RawResult {
    pub id: Option<Rc<str>>,
    pub summary: Option<SessionRow>,
    /// `None` if its content is blank.
    pub message: Option<Record>,
}

impl StoredRow {
    /// Its part of the transcript, which does not depend on the rows around it.
    pub fn into_shown(self) -> Vec<SessionRow> {
        match self {
            Self::Text(row) => vec![row],
            Self::Calls(calls) => calls.rows,
            Self::Result(result) => result.summary.into_iter().filter(|row| row.shown).collect(),
            _ => Vec::new(),
        }
    }

    /// `value` holds no references: it was parsed, or copied with [`Value::snapshot`].
    pub fn read(value: Result<Value, String>) -> Self {
        match value {
            Ok(Value::Record(record)) => read_record(record).unwrap_or_else(Self::Damaged),
            Ok(_) => Self::Damaged("it is not a JSON object".to_owned()),
            Err(reason) => Self::Damaged(reason),
        }
    }
}

fn read_record(record: Record) -> Result<StoredRow, String> {
    if record.get("persistence_excluded").is_true() {
        return Ok(StoredRow::Ignored);
    }
    let role = match record.get("role").as_str() {
        Some("system") => {
            return Ok(content(&record)?.map_or(StoredRow::Ignored, StoredRow::System));
        }
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool") if record.get("tool_call_id").is_nullish() => Role::Tool,
        Some("tool") => return Ok(read_result(record)),
        _ => return Err("its role is not system, user, assistant or tool".to_owned()),
    };
    let row = content(&record)?.map(|content| SessionRow {
        name: record.get("name").text().filter(|_| role != Role::User),
        status: record.get("status").text().filter(|_| role == Role::Tool),
        memory_excluded: record.get("memory_excluded").is_true(),
        window: record.get("window").as_record().cloned(),
        ..SessionRow::new(role, content, record.get("timestamp").clone())
    });
    let has_calls = match record.get("tool_calls") {
        Value::Array(calls) => !calls.is_empty(),
        other => !other.is_nullish(),
    };
    Ok(match (role, row) {
        (Role::Assistant, row) if has_calls => read_calls(record, row),
        (_, Some(row)) => StoredRow::Text(row),
        (Role::Assistant, None) => StoredRow::Silence,
        (_, None) => StoredRow::Ignored,
    })
}

fn content(record: &Record) -> Result<Option<Rc<str>>, String> {
    match record.get("content") {
        number @ Value::Number(_) => Ok(Some(json::stringify(number).into())),
        text @ (Value::String(_) | Value::Null | Value::Undefined) => Ok(text.text()),
        _ => Err("its content is not text".to_owned()),
    }
}

fn read_calls(mut message: Record, text: Option<SessionRow>) -> StoredRow {
    let content = text.as_ref().map(|row| row.content.clone());
    message.set("content", content.unwrap_or_default());
    let (mut rows, mut valid_ids, mut problem) = (Vec::from_iter(text), Vec::new(), None);
    match message.get("tool_calls") {
        Value::Array(calls) if calls.len() <= MAX_CALLS => {
            for call in calls {
                match ToolCall::read(call) {
                    Ok(call) if valid_ids.contains(&call.id) => {
                        problem = Some(format!("two of its calls have the id {}", call.id));
                    }
                    Ok(call) => {
                        rows.push(SessionRow::requested(
                            &call,
                            message.get("timestamp").clone(),
                        ));
                        valid_ids.push(call.id);
                    }
                    Err(error) => problem = Some(error.to_string()),
                }
            }
        }
        _ => {
            problem = Some(format!(
                "tool_calls is not a list of at most {MAX_CALLS} calls"
            ))
        }
    }
    message.remove(LOCAL_FIELDS);
    StoredRow::Calls(Box::new(RawCalls {
        rows,
        valid_ids,
        message: problem.map_or(Ok(message), Err),
    }))
}

fn read_result(mut message: Record) -> StoredRow {
    let either = |public: &str, own: &str| message.get(public).text().or(message.get(own).text());
    let summary = either("persistence_message", "message").map(|summary| SessionRow {
        name: either("persistence_name", "name"),
        status: either("persistence_status", "status"),
        shown: message.get("persistence_message").text().is_some(),
        ..SessionRow::new(Role::Tool, summary, message.get("timestamp").clone())
    });
    message.remove(LOCAL_FIELDS);
    message.remove(&["message", "name", "status"]);
    StoredRow::Result(Box::new(RawResult {
        id: message.get("tool_call_id").text(),
        summary,
        message: message.get("content").text().map(|_| message),
    }))
}
