//! Other ways that a chat could have gone. Nothing is overwritten: each is a path through the tree.

use std::rc::Rc;

use super::{
    Service,
    open_chat::{Chat, not_loaded},
    options::TurnOptions,
};
use crate::{
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::is_text,
    },
    chat::{Attachment, Message, Role},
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

/// Another version of the question `id`, and the options of its turn. Without `attachments`, it has those of the old one.
pub(super) fn edited(
    service: &Service,
    id: &Rc<str>,
    text: Rc<str>,
    attachments: Option<Vec<Attachment>>,
) -> Result<(Message, TurnOptions)> {
    let tree = service.chat.tree();
    let old = tree.get(id).ok_or_else(|| unknown(id))?;
    let edited = Message {
        attachments: attachments.unwrap_or_else(|| old.attachments.clone()),
        details: old.details.only(&["metadata"]).with("edits", id.clone()),
        ..Message::new(Role::User, text, service.runtime.as_ref())
    };
    if old.role != Role::User {
        return Err(Kind::BadInput.error("only a user's message can be edited"));
    }
    if edited.attachments.is_empty() && !is_text(&edited.content) {
        return Err(Kind::BadInput.error("the edited message must have text or an attachment"));
    }
    // The versions of a reply may have had different models, and the user is looking at this one.
    let in_view = tree.reply_to(id).map_or(id, |reply| &reply.id);
    Ok((edited, service.options_at(Some(in_view))))
}
