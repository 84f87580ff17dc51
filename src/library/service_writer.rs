//! Writes a service's file, or more rows for one, without a service.

use std::rc::Rc;

use super::Library;
use crate::{
    chat::{Attachment, Entry, Message, Tree, header, uuid},
    error::Result,
    storage::check_lines,
    value::json,
};

#[derive(Default)]
pub struct ServiceWriter {
    pub tree: Tree,
    pub lines: Vec<String>,
    /// Of the end of the last line, counted generously: it is only ever used as an upper bound.
    pub offset: u64,
    attachments: Vec<Attachment>,
}

impl ServiceWriter {
    pub fn new_file(library: &Library) -> Self {
        let mut writer = Self::default();
        writer.push(json::stringify(&header(uuid(library.runtime.as_ref()))));
        writer
    }

    pub fn add(&mut self, parent: Option<Rc<str>>, message: Rc<Message>) {
        self.attachments.extend(message.attachments.iter().cloned());
        self.tree.move_head(parent.as_deref());
        let entry = Entry::Message(message);
        self.push(json::stringify(
            &entry.to_row(self.tree.link(parent, false)),
        ));
        self.tree.apply(entry, self.offset);
    }

    pub fn move_head(&mut self, id: Option<Rc<str>>) {
        if self.tree.head() != id && self.tree.move_head(id.as_deref()) {
            self.push(json::stringify(
                &Entry::Head(None).to_row(self.tree.link(id, true)),
            ));
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        check_lines(self.lines.len() as u32)?;
        let ended: Vec<&str> = self.lines.iter().flat_map(|line| [line, "\n"]).collect();
        Ok(ended.concat().into_bytes())
    }

    /// Before the rows, so that no message is ever without its attachment.
    pub async fn keep_attachments(&self, library: &Library, chat: &str) -> Result<()> {
        for attachment in &self.attachments {
            let content = attachment.content.borrow().clone();
            library
                .tables
                .keep_attachment(chat, &attachment.id, content.as_deref())
                .await?;
        }
        Ok(())
    }

    fn push(&mut self, line: String) {
        self.offset += line.len() as u64 + 1;
        self.lines.push(line);
    }
}
