//! The app's writes to the chat and the queue, and the chat as JSON.

use std::{collections::HashSet, rc::Rc};

use super::{Operation, Service, run::Phase};
use crate::{
    base::{
        error::{Kind, Result},
        new_id,
        task::Task,
        value::{Record, Value},
    },
    service::chat::{Attachment, Entry, Message},
};

impl Service {
    /// From a message as JSON, whose id and time may be missing.
    pub fn read_message(&self, message: Value) -> Result<Message> {
        let mut record = message.snapshot()?.as_record().cloned().unwrap_or_default();
        let time = match record.get("createdAt") {
            Value::Undefined => Some(self.runtime.now()),
            date => self.platform.time_of(date),
        };
        record.set("createdAt", time);
        record.set(
            "id",
            record
                .get("id")
                .text()
                .unwrap_or_else(|| new_id(self.runtime.as_ref())),
        );
        let attachments = record
            .take("attachments")
            .items()
            .iter()
            .map(|file| match self.platform.buffer(file.field("data")) {
                Some(data) => {
                    Attachment::new(file.field("name").as_str().unwrap_or_default(), data)
                }
                None => Attachment::read(file).ok_or_else(|| {
                    Kind::BadInput
                        .error("an attachment must be a Blob or an attachment's description")
                }),
            })
            .collect::<Result<_>>()?;
        Message::read(&record)
            .map(|message| Message {
                attachments,
                runs_calls: false,
                details: Record::new(),
                ..message
            })
            .map_err(|problem| Kind::BadInput.error(format!("a message cannot be used: {problem}")))
    }

    pub fn enqueue(&self, messages: impl IntoIterator<Item = Message>) -> Task<'static, ()> {
        self.chat.enqueue(messages.into_iter().collect(), false)
    }

    /// Without the system prompt, which the facade adds.
    pub fn to_json(&self) -> Record {
        let to_json = |message: &Rc<Message>| {
            let mut record = self.message_record(message);
            record.set(
                "createdAt",
                self.platform.iso_text(message.created_at).as_str(),
            );
            if !message.attachments.is_empty() {
                record.set(
                    "attachments",
                    message
                        .attachments
                        .iter()
                        .map(|file| {
                            file.describe().with_some(
                                "data",
                                file.content
                                    .borrow()
                                    .as_ref()
                                    .map(|data| self.runtime.base64("", data.as_ref())),
                            )
                        })
                        .collect::<Vec<_>>(),
                );
            }
            // An echo that only names its endpoint is not worth a field that the contract lacks.
            record.with_some(
                "echo",
                message.echo.clone().filter(|echo| echo.keys().count() > 1),
            )
        };
        let messages: Vec<Record> = self.chat.messages().iter().map(to_json).collect();
        Record::new()
            .with("sessionId", self.chat.session_id())
            .with("messages", messages)
    }

    /// Replaces the messages with those of `json`, or with none. Changes nothing if any is bad.
    pub fn restart_chat(&self, json: Option<Value>) -> Result<Task<'static, ()>> {
        let (mut messages, mut ids, mut session_id) = (Vec::new(), HashSet::new(), None);
        if let Some(json) = json {
            let listed = json.member("messages")?.into_array()?;
            for message in Value::snapshot_all(
                listed.ok_or_else(|| Kind::BadInput.error("messages must be an array"))?,
            )? {
                let mut message = self.read_message(message)?;
                if !ids.insert(message.id.clone()) {
                    message.id = new_id(self.runtime.as_ref());
                }
                messages.push(message);
            }
            session_id = json.member("sessionId")?.text();
        }
        // The reply under way answers a chat that is gone. Between rounds, a hook may be rebuilding it.
        if let Some(run) = self
            .current_run()
            .filter(|run| run.phase.get() == Phase::Rounds)
        {
            run.attempt().abort();
        }
        self.init.rearm();
        self.window.take();
        Ok(self.chat.restart(messages, session_id))
    }

    /// The core's part of `service.clear()`.
    pub fn reset(&self) {
        if let Some(run) = self.current_run() {
            run.stop();
        }
        let queued: Vec<_> = self
            .chat
            .inbox()
            .iter()
            .map(|queued| queued.message.id.clone())
            .collect();
        if !queued.is_empty() {
            drop(self.chat.erase(queued));
        }
        self.resets.set(self.resets.get() + 1);
        self.hooks.replace_json(Vec::new());
        self.chunks.borrow_mut().summaries.clear();
        if self.activity.state().has_failed {
            self.activity.end(None);
        }
    }
}

impl Operation {
    /// The messages are in the chat at once. The task ends when they are written and their hooks have run.
    pub fn add(&self, messages: Vec<Message>) -> Task<'static, ()> {
        self.add_shared(messages.into_iter().map(Rc::new).collect())
    }

    pub(super) async fn drain(&self) -> Result<()> {
        self.add_shared(
            self.chat
                .inbox()
                .into_iter()
                .map(|queued| queued.message)
                .collect(),
        )
        .await
    }

    fn add_shared(&self, messages: Vec<Rc<Message>>) -> Task<'static, ()> {
        if messages.is_empty() {
            return Box::pin(async { Ok(()) });
        }
        let (service, written) = (
            self.clone(),
            self.chat
                .write(messages.iter().cloned().map(Entry::Message).collect()),
        );
        Box::pin(async move {
            written.await?;
            let hooks = async {
                for message in &messages {
                    service.fire_message(message).await;
                }
            };
            service.chat.lingering_through(hooks).await;
            Ok(())
        })
    }
}
