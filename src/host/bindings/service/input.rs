//! The app's messages, files and options, as the core takes them.

use js_sys::Date;

use crate::{
    base::{
        error::{Kind, Result},
        new_id,
        ports::{Runtime, Signal},
        value::{Record, Value, json},
    },
    chat::{Attachment, DETAILS, Message, check_attachments},
    host::{buffer, value::to_js},
    model::request::{RequestOptions, without_credentials},
    service::{
        asking::{AskOptions, WhenBusy},
        options::{OptionChanges, OutputChange, OutputSchema},
    },
};

/// What `JSON.stringify` keeps of it.
pub fn plain_json(value: &Value) -> Result<Option<Value>> {
    let parse =
        |text| json::parse(text).map_err(|error| Kind::LimitExceeded.error(error.to_string()));
    value.to_json()?.as_str().map(parse).transpose()
}

pub fn read_metadata(metadata: &Value) -> Result<Record> {
    match plain_json(metadata)? {
        Some(Value::Record(metadata)) => Ok(metadata),
        _ => Err(Kind::BadInput.error("metadata must be a JSON object")),
    }
}

/// Each is `{ name, data }`, or the description of one that is stored.
pub fn read_attachments(files: Value) -> Result<Vec<Attachment>> {
    let read = |file: &Value| match buffer::read(&to_js(file.field("data"))) {
        Some(data) => Attachment::new(file.field("name").as_str().unwrap_or_default(), data),
        None => Attachment::read(file).ok_or_else(|| {
            Kind::BadInput.error("an attachment must be a Blob or an attachment's description")
        }),
    };
    let files = files
        .snapshot()?
        .items()
        .iter()
        .map(read)
        .collect::<Result<Vec<_>>>()?;
    check_attachments(&files.iter().map(|file| file.size).collect::<Vec<_>>()).map(|()| files)
}

/// From a message as JSON, whose id and time may be missing.
pub fn read_message(message: Value, runtime: &dyn Runtime) -> Result<Message> {
    let mut record = message.into_record()?.unwrap_or_default();
    let metadata = Some(record.take("metadata")).filter(|metadata| !metadata.is_nullish());
    let attachments = read_attachments(record.take("attachments"))?;
    let time = match record.get("createdAt") {
        Value::Undefined => Some(runtime.now()),
        date @ (Value::String(_) | Value::Number(_)) => Some(Date::new(&to_js(date)).get_time()),
        date => date
            .invoke("getTime", &[])
            .ok()
            .and_then(|time| time.number()),
    };
    record.set("createdAt", time.filter(|time| time.is_finite()));
    record.set(
        "id",
        record.get("id").text().unwrap_or_else(|| new_id(runtime)),
    );
    let record = Value::from(record)
        .snapshot()?
        .into_record()?
        .unwrap_or_default();
    let message = Message::read(&record)
        .map_err(|problem| Kind::BadInput.error(format!("a message cannot be used: {problem}")))?;
    let mut details = message.details.only(&DETAILS).with_some(
        "metadata",
        metadata.as_ref().map(read_metadata).transpose()?,
    );
    if let Some(mut options) = message.options() {
        options.request = without_credentials(&options.request);
        details = options.stamp(&details);
    }
    Ok(Message {
        attachments,
        runs_calls: false,
        details,
        ..message
    })
}

/// A copy, since the service keeps it for the rest of the turn.
pub fn read_request(request: Value) -> Result<Record> {
    Ok(RequestOptions::read(request.snapshot()?)?.0)
}

/// From `{ request, output, signal, isFromCallback }`, where `output` is missing, null or `{ json, number }`.
pub fn read_ask(options: &Value) -> Result<AskOptions> {
    let output = match options.member("output")? {
        Value::Undefined => OutputChange::Keep,
        Value::Null => OutputChange::Remove,
        schema => OutputChange::Replace(OutputSchema {
            json: plain_json(&schema.member("json")?)?.unwrap_or_default(),
            number: schema.member("number")?.count(),
        }),
    };
    let request = read_request(options.member("request")?)?;
    Ok(AskOptions {
        changes: OptionChanges { request, output },
        signal: Signal::read(options.member("signal")?)?,
        is_from_callback: options.member("isFromCallback")?.is_true(),
    })
}

pub fn read_when_busy(when_busy: Value) -> Result<WhenBusy> {
    match when_busy.as_str() {
        Some("steer") => Ok(WhenBusy::Steer),
        Some("queue") => Ok(WhenBusy::Queue),
        _ if when_busy.is_undefined() => Ok(WhenBusy::Queue),
        _ => Err(Kind::BadInput.error("whenBusy must be 'queue' or 'steer'")),
    }
}
