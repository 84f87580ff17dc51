//! A new chat that starts as a copy of another.

use std::rc::Rc;

use super::{
    Library, Outcomes, Unstored,
    listing::{title_of, title_of_fork},
    reading::read_page,
};
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        random_short_id, uuid,
        value::{Record, Value},
    },
    chat::{
        About, ChatCopy, ChatKind, Contents, InMemory, NewChat, Outline, PageEnd, Pager, Shown,
        session::copy_up_to,
    },
    session::entity::new_file_name,
    store::{File, Query, StoredChat, no_such_chat, with_chat},
};

impl Library {
    /// Copies the branch that ends at `upTo`, by default the active one. Gives the new name.
    pub async fn fork(self: &Rc<Self>, name: &str, options: Value) -> Result<Rc<str>> {
        let mut options = Fields::optional("options", options)?;
        let up_to = options.text("upTo")?;
        options.finish()?;

        let read = async |chat: StoredChat| {
            Ok((
                self.copy_branch(&chat, up_to.as_deref()).await?,
                chat.about(),
            ))
        };
        let copied = with_chat(
            self.store.as_ref(),
            Query::last(name, 0).with_outline(),
            read,
        )
        .await?;
        let (copy, original) = copied.ok_or_else(|| no_such_chat(name))?;
        let files = copy
            .attachments()
            .into_iter()
            .map(|id| File {
                id,
                content: None,
                mends: false,
            })
            .collect();
        let (name, bytes) = (
            new_file_name(self.runtime.as_ref()),
            copy.into_file(random_short_id(self.runtime.as_ref()).into())?,
        );
        let about = self.about_of_fork(&name, &bytes, &original).await?;

        let mut outcomes = Outcomes::new(self.clone());
        let chat = Unstored {
            name: name.clone(),
            bytes,
            about,
            files,
            note: None,
        };
        outcomes
            .add(
                chat,
                Record::new(),
                Record::new().with("reason", "its name is taken"),
            )
            .await?;
        match outcomes
            .finish()
            .await?
            .first()
            .and_then(|outcome| outcome.get("reason").text())
        {
            Some(reason) => {
                Err(Kind::Plain.error(format!("the fork was not made, since {reason}")))
            }
            None => Ok(name),
        }
    }

    async fn copy_branch(&self, chat: &StoredChat<'_>, up_to: Option<&str>) -> Result<ChatCopy> {
        if chat.outline.kind != Some(ChatKind::Service) {
            return copy_up_to(chat, up_to).await.map(ChatCopy::Session);
        }
        let (mut copy, mut parent) = (NewChat::default(), None);
        let page = read_page(chat, &mut Pager::default(), PageEnd::at(up_to), usize::MAX).await?;
        let mut messages = Vec::new();
        for shown in page.messages {
            if let Shown::Message(message) = shown {
                messages.push(message);
            }
        }
        // The options of a turn that has no reply yet may be in a row after the page.
        if let Some(last) = messages
            .iter_mut()
            .rfind(|last| last.interrupted.is_none())
            .filter(|last| !last.is_answer())
        {
            let contents = Contents::of_file(chat).await?;
            *last = contents.tree.get(&last.id).unwrap_or(last).clone();
        }
        for message in messages {
            copy.add(
                parent.replace(message.id.clone()),
                Rc::unwrap_or_clone(message),
            )?;
        }
        Ok(ChatCopy::Service(
            copy.into_rows(uuid(self.runtime.as_ref())),
        ))
    }

    /// The original's metadata, and its title with the first number that no fork with that title has.
    async fn about_of_fork(&self, name: &Rc<str>, file: &[u8], original: &About) -> Result<About> {
        let mut about = About::read(&original.to_record().only(&["title", "metadata"]).into());
        let outline = Outline::default()
            .updated(&InMemory(file), self.runtime.as_ref())
            .await?;
        let own = title_of(name, &about, outline.title());
        let is_mark = |end: &str| {
            end.strip_suffix(')')
                .is_some_and(|number| number.trim().bytes().all(|byte| byte.is_ascii_digit()))
        };
        let base = own
            .rsplit_once(" (fork")
            .filter(|(_, end)| is_mark(end))
            .map_or(&*own, |(base, _)| base);
        let base = crate::chat::one_line(base, 200);
        let taken: Vec<_> = self
            .current_list()
            .await?
            .chats
            .values()
            .map(|chat| chat.title())
            .collect();
        let is_free = |number: &u64| !taken.contains(&title_of_fork(&base, *number).into());
        let (number, now) = ((1..).find(is_free).unwrap_or(1), self.runtime.now());
        // A default title is the chat's first question, and must go when that is erased.
        let made = match about.get("title").is_nullish() {
            true => Record::new().with("fork", number),
            false => {
                about.set("title", title_of_fork(&base, number).as_str().into(), now);
                Record::new()
            }
        };
        about.join(About::read(&made.with("forkedAt", now).into()));
        Ok(about)
    }
}
