//! A new chat that starts as a copy of another.

use std::rc::Rc;

use super::{
    Library,
    chat_file::{ChatFile, ChatKind, Said},
    page::Walk,
    service_writer::ServiceWriter,
};
use crate::{
    chat::Message,
    entity::new_file_name,
    error::Result,
    message::Fields,
    storage::{BOM, MARKER, Table},
    value::{Record, Value},
};

/// The file up to `end`, without the markers that would hide a turn which is cut there.
async fn session_up_to(file: &ChatFile, end: u64) -> Result<Vec<u8>> {
    let (mut bytes, mut lines) = (Vec::new(), file.lines(0..end));
    while let Some((_, line)) = lines.next().await? {
        let line = line.strip_prefix(BOM).unwrap_or(&line);
        bytes.extend_from_slice(line.strip_prefix(MARKER.as_bytes()).unwrap_or(line));
    }
    Ok(bytes)
}

impl Library {
    /// Copies the branch that ends at `upTo`, by default the active one. Gives the new name.
    pub async fn fork(&self, name: &str, options: Value) -> Result<Rc<str>> {
        let mut options = Fields::optional("options", options)?;
        let up_to = options.text("upTo")?;
        options.finish()?;
        let copy = new_file_name(self.runtime.as_ref());
        let title = self.about(name).await?.get("title").text();
        if let Err(error) = self.copy_branch(name, up_to, &copy).await {
            return self.abandon(&copy).await.and(Err(error));
        }
        if let Some(title) = title {
            self.set_about(&copy, Record::new().with("title", title))
                .await?;
        }
        Ok(copy)
    }

    async fn copy_branch(&self, name: &str, up_to: Option<Rc<str>>, copy: &str) -> Result<()> {
        let file = self.open(name).await?;
        let (walk, last) = match up_to {
            Some(id) => Walk::from(&file, &id)
                .await
                .map(|(walk, last)| (walk, Some(last)))?,
            None => (Walk::from_end(&file), None),
        };
        let bytes = match file.kind {
            ChatKind::Session => session_up_to(&file, walk.end_of_line()).await?,
            ChatKind::Service => {
                let mut writer = ServiceWriter::new_file(self);
                for said in walk.collect().await?.into_iter().chain(last) {
                    // A call that is still open belongs to the original, which alone may run it.
                    if let Said::Message(message) = said {
                        writer.add(
                            writer.tree.head(),
                            Rc::new(Message {
                                runs_calls: false,
                                ..Message::clone(&message)
                            }),
                        );
                    }
                }
                writer.keep_attachments(self, copy).await?;
                writer.to_bytes()?
            }
        };
        drop(file);
        self.tables
            .create(&Table::chats(), copy, &bytes)
            .await
            .map(drop)
    }
}
