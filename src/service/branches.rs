//! Other ways that a chat could have gone. Nothing is overwritten: each is a path through the tree.

use std::rc::Rc;

use super::{Operation, Service};
use crate::{
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::Value,
    },
    service::chat::{Entry, Message, Role, Tree},
};

fn unknown(id: &str) -> Error {
    Kind::BadInput.error(format!("no stored message has the id {id}"))
}

fn id_of(id: &Value) -> Result<Rc<str>> {
    id.text()
        .ok_or_else(|| Kind::BadInput.error("a message's id must be a string"))
}

/// What the new reply goes after. Without an id, it is an alternative to the last reply.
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

impl Service {
    pub fn branches(&self, id: &Value) -> Result<Vec<Rc<str>>> {
        let id = id_of(id)?;
        let siblings = self.chat.tree().siblings(&id);
        let next = self.chat.next_message().filter(|next| next.id == id);
        let siblings = siblings.or_else(|| Some(self.chat.tree().siblings_of_next(&*next?)));
        // A prompt file, or a message after one that is not written yet, has none.
        let alone = || {
            self.chat
                .shown()
                .iter()
                .any(|message| message.id == id)
                .then(|| vec![id.clone()])
        };
        siblings.or_else(alone).ok_or_else(|| unknown(&id))
    }

    pub fn switch_branch(&self, id: &Value) -> Result<Task<'static, bool>> {
        let id = id_of(id)?;
        self.check_idle()?;
        // What a crash left is stored first, since the branch may end in it. If that fails, so does this.
        drop(self.chat.write(Vec::new()));
        Ok(self.chat.write_with(move |tree| {
            let head = tree.newest_below(&id).ok_or_else(|| unknown(&id))?;
            Ok(vec![Entry::Head(Some(head))])
        }))
    }

    /// A regeneration that gave no message leaves the old reply in view.
    pub(super) async fn return_if_barren(
        &self,
        branch_point: Option<Rc<str>>,
        old_head: Option<Rc<str>>,
    ) -> Result<()> {
        if !self.is_regenerating.replace(false) || self.chat.tree().head() != branch_point {
            return Ok(());
        }
        self.chat.look_from(old_head.as_deref());
        // A checkpoint may have moved the head in the file too.
        self.chat.write(vec![Entry::Head(old_head)]).await
    }

    fn check_idle(&self) -> Result<()> {
        match self.current_run() {
            Some(_) => {
                Err(Kind::Busy.error("a send is under way; interrupt it and wait for it first"))
            }
            None => Ok(()),
        }
    }
}

impl Operation {
    pub fn edit(&self, id: &Value, text: &Value) -> Result<Task<'static, ()>> {
        let id = id_of(id)?;
        let text = text
            .text()
            .ok_or_else(|| Kind::BadInput.error("the edited message must be text"))?;
        self.check_idle()?;
        self.start(Some(Box::new(move |service| {
            Box::pin(async move {
                let attachments = service
                    .chat
                    .tree()
                    .get(&id)
                    .map(|old| old.attachments.clone())
                    .unwrap_or_default();
                let edited = Rc::new(Message {
                    attachments,
                    ..Message::new(Role::User, text, service.runtime.as_ref())
                });
                let entry = Entry::Message(edited.clone());
                let branch =
                    move |tree: &Tree| match tree.get(&id).ok_or_else(|| unknown(&id))?.role {
                        Role::User => Ok(vec![
                            Entry::Head(tree.parent_of(&id).map(|parent| parent.id.clone())),
                            entry,
                        ]),
                        _ => Err(Kind::BadInput.error("only a user's message can be edited")),
                    };
                service.chat.write_with(branch).await?;
                service.fire_message(&edited).await;
                Ok(true)
            })
        })))
    }

    pub fn regenerate(&self, id: &Value) -> Result<Task<'static, ()>> {
        let id = Some(id)
            .filter(|id| !id.is_nullish())
            .map(id_of)
            .transpose()?;
        self.check_idle()?;
        self.start(Some(Box::new(move |service| {
            Box::pin(async move {
                let point = regeneration_point(&service.chat.tree(), id.as_deref())?;
                service.is_regenerating.set(true);
                service.chat.look_from(point.as_deref());
                Ok(true)
            })
        })))
    }
}
