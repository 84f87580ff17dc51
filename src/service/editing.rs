//! Changes to a chat that ask no model: metadata, erasure, and starting afresh.

use std::{collections::HashSet, rc::Rc};

use super::{
    Service,
    branches::unknown,
    open_chat::Chat,
    schedule::{Event, Phase},
};
use crate::{
    base::{error::Result, new_id, task::Task, value::Record},
    chat::{Amendment, Attachment, Message, StoredOptions},
};

pub async fn annotate(service: &Service, id: Rc<str>, changes: Record) -> Result<()> {
    service.check_alive()?;
    let amend = || {
        service
            .chat
            .amend(id.clone(), Amendment::Metadata(changes.clone()))
    };
    if amend().await? {
        return Ok(());
    }
    // It may be shown and not written yet, or written and not loaded.
    service.chat.load_message(&id).await?;
    service.chat.write(Vec::new()).await?;
    if amend().await? {
        Ok(())
    } else {
        Err(unknown(&id))
    }
}

/// A message of the inbox can be erased during a send too.
pub fn erase(service: &Service, id: Rc<str>) -> Result<Task<'static, bool>> {
    let is_queued = service
        .chat
        .inbox()
        .iter()
        .any(|queued| queued.message.id == id);
    match is_queued {
        true => service.check_alive()?,
        false => service.check_idle()?,
    }
    service.chunks.take();
    // What a crash left is stored first, since it may be that.
    drop(service.chat.write(Vec::new()));
    let erase = move |chat: &Rc<Chat>| {
        chat.erase_with(move |tree| match tree.erased_with(&id) {
            Some(ids) => Ok(ids),
            None if tree.is_unwritten(&id) => Ok(vec![id.clone()]),
            None if tree.knows(&id) => Ok(Vec::new()),
            None => Err(unknown(&id)),
        })
    };
    let chat = service.chat.clone();
    if is_queued || chat.tree().is_whole() {
        let erased = erase(&chat);
        if !is_queued && !chat.is_durable() {
            chat.rest();
        }
        return Ok(erased);
    }
    // What goes with a message, such as the reply that it continues, may be anywhere.
    Ok(Box::pin(async move {
        chat.load_all().await?;
        erase(&chat).await
    }))
}

/// Replaces the messages.
pub fn restart(
    service: &Service,
    mut messages: Vec<Message>,
    session_id: Option<Rc<str>>,
) -> Result<Task<'static, ()>> {
    service.check_alive()?;
    let mut ids = HashSet::new();
    for message in messages
        .iter_mut()
        .filter(|message| !ids.insert(message.id.clone()))
    {
        message.id = new_id(service.runtime.as_ref());
    }
    // The reply under way answers a chat that is gone. Between rounds, a hook may be rebuilding it.
    if service.phase() == Phase::Steps {
        service.attempt()?.abort();
    }
    service.restarts.update(|restarts| restarts + 1);
    service.lessons.take();
    Ok(service.chat.restart(messages, session_id))
}

/// The core's part of `service.clear()`.
pub fn reset(service: &Service) {
    service.dispatch(Event::Cleared);
    let queued: Vec<_> = service
        .chat
        .inbox()
        .iter()
        .map(|queued| queued.message.id.clone())
        .collect();
    if !queued.is_empty() {
        // Nobody can await it. A send that follows fails if it does.
        drop(service.chat.erase(queued));
    }
    service.resets.update(|resets| resets + 1);
    service.hooks.replace_reactions(Vec::new());
    service.chunks.borrow_mut().summaries.clear();
    if service.activity.state().has_failed {
        service.activity.end(None);
    }
}

/// Without the system prompt, which the facade adds.
pub fn to_json(service: &Service) -> Result<Record> {
    service.chat.check_whole("toJSON()")?;
    // With its content, if that is nowhere else.
    let with_data = |file: &Attachment| {
        let content = file.content.borrow().clone();
        file.describe().with_some(
            "data",
            content.map(|content| service.runtime.base64("", content.as_ref())),
        )
    };
    let to_json = |message: &Rc<Message>| {
        let mut record = service.message_record(message);
        record.set(
            "createdAt",
            service.platform.iso_text(message.created_at).as_str(),
        );
        if !message.attachments.is_empty() {
            record.set(
                "attachments",
                message
                    .attachments
                    .iter()
                    .map(with_data)
                    .collect::<Vec<_>>(),
            );
        }
        if let Some(options) = message
            .options()
            .filter(|options| *options != StoredOptions::default())
        {
            record = options.stamp(&record);
        }
        // An echo that only names its endpoint is not worth a field that llm-chat lacks.
        record.with_some(
            "echo",
            message.echo.clone().filter(|echo| echo.keys().count() > 1),
        )
    };
    let messages: Vec<Record> = service.chat.loaded_messages().iter().map(to_json).collect();
    Ok(Record::new()
        .with("sessionId", service.chat.session_id())
        .with("messages", messages))
}
