//! Other ways that a chat could have gone. Nothing is overwritten: each is a path through the tree.

use std::rc::Rc;

use super::{
    Context, Service, hooks,
    open_chat::{Chat, not_loaded},
    send::start,
};
use crate::{
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::is_text,
    },
    chat::{Attachment, Entry, Message, Role, Tree},
};

pub(super) fn unknown(id: &str) -> Error {
    Kind::BadInput.error(format!("no stored message has the id {id}"))
}

/// The ids of the message and its alternatives, oldest first.
pub fn siblings(service: &Service, id: Rc<str>) -> Result<Vec<Rc<str>>> {
    let chat = &service.chat;
    let next = chat.next_message().filter(|next| next.id == id);
    let tree = chat.tree();
    // A prompt file, or a message after one that is not written yet, has none.
    let is_unwritten = || {
        next.is_none()
            && tree.get(&id).is_none()
            && chat.shown().iter().any(|message| message.id == id)
    };
    match chat.versions(&id) {
        Some(versions) => Ok(versions),
        None if is_unwritten() => Ok(vec![id]),
        None if tree.is_whole() => Err(unknown(&id)),
        None => Err(not_loaded("branches()")),
    }
}

pub fn switch(service: &Service, id: Rc<str>) -> Result<Task<'static, bool>> {
    service.check_idle()?;
    // What a crash left is stored first, since the branch may end in it. If that fails, so does this.
    drop(service.chat.write(Vec::new()));
    let (chat, is_loaded) = (service.chat.clone(), service.chat.tree().is_placed(&id));
    let wanted = id.clone();
    let switch = move |chat: &Rc<Chat>| {
        chat.write_with(move |tree| tree.switch_to(&id).ok_or_else(|| unknown(&id)))
    };
    // Unless it must load first, it takes its place among the writes now.
    let switched = if is_loaded {
        switch(&chat)
    } else {
        let chat = chat.clone();
        Box::pin(async move {
            chat.load_message(&wanted).await?;
            switch(&chat).await
        })
    };
    Ok(Box::pin(async move {
        let has_switched = switched.await?;
        chat.load_view().await.map(|()| has_switched)
    }))
}

/// Without `attachments`, it has those of the old message.
pub fn edit(
    context: &Context,
    id: Rc<str>,
    text: Rc<str>,
    attachments: Option<Vec<Attachment>>,
) -> Result<Task<'static, ()>> {
    start(
        context,
        Box::new(move |context, _| {
            Box::pin(async move {
                let Service { chat, runtime, .. } = &*context.service;
                chat.load_message(&id).await?;
                let old = chat.tree().get(&id).cloned().ok_or_else(|| unknown(&id))?;
                let edited = Rc::new(Message {
                    attachments: attachments.unwrap_or_else(|| old.attachments.clone()),
                    details: old.details.only(&["metadata"]),
                    ..Message::new(Role::User, text, runtime.as_ref())
                });
                if old.role != Role::User {
                    return Err(Kind::BadInput.error("only a user's message can be edited"));
                }
                if edited.attachments.is_empty() && !is_text(&edited.content) {
                    return Err(
                        Kind::BadInput.error("the edited message must have text or an attachment")
                    );
                }
                let parent = chat.tree().parent_of(&id);
                let entries = vec![Entry::Head(parent), Entry::Message(edited.clone())];
                chat.write_with(move |_| Ok(entries.clone())).await?;
                chat.load_view().await?;
                hooks::fire_message(&context, &edited).await;
                Ok(true)
            })
        }),
    )
}

/// Without an id, it is an alternative to the last reply.
pub fn regenerate(context: &Context, id: Option<Rc<str>>) -> Result<Task<'static, ()>> {
    start(
        context,
        Box::new(move |context, run| {
            Box::pin(async move {
                let chat = &context.service.chat;
                if let Some(id) = &id {
                    chat.load_message(id).await?;
                }
                let point = regeneration_point(&chat.tree(), id.as_deref())?;
                run.left_head.replace(Some(chat.tree().head()));
                chat.look_from(point.as_deref());
                chat.load_view().await?;
                Ok(true)
            })
        }),
    )
}

/// What the new reply goes after.
fn regeneration_point(tree: &Tree, id: Option<&str>) -> Result<Option<Rc<str>>> {
    let message = match id {
        Some(id) => tree.get(id).ok_or_else(|| unknown(id))?,
        None => tree
            .path()
            .next_back()
            .ok_or_else(|| Kind::BadInput.error("there is nothing to regenerate"))?,
    };
    Ok(match message.role {
        Role::Assistant | Role::Reasoning => tree.before_reply(&message.id),
        // The tools of that round are not run again, and keep their results.
        Role::Tool => tree.last_result_after(&message.id),
        _ => Some(message.id.clone()),
    })
}
