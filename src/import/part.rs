//! One of our messages while an importer builds it.

use std::rc::Rc;

use super::reading::paragraphs;
use crate::{
    base::Buffer,
    chat::{Attachment, Message, Role, file_name, one_line},
};

/// A file that may be in the export's zip.
pub struct Asset {
    pub id: Rc<str>,
    pub name: Rc<str>,
}

pub struct Part {
    /// The message's id is set when the tree is flattened, and so is its time if it has none.
    pub message: Message,
    pub assets: Vec<Asset>,
}

impl Part {
    pub fn add_text(&mut self, text: &str) {
        self.message.content = paragraphs([Some(&*self.message.content), Some(text)]).into();
    }

    /// A file that cannot be attached leaves its name in the text. Gives the loss, if it is one.
    pub fn attach(
        &mut self,
        name: &str,
        content: Result<Rc<dyn Buffer>, String>,
    ) -> Option<String> {
        let name = file_name(&one_line(name, usize::MAX));
        let attachment = content
            .map_err(|cause| match name.as_str() {
                "image" => format!("an image {cause}"),
                _ => format!("the file {name} {cause}"),
            })
            .and_then(|content| Attachment::new(&name, content).map_err(|error| error.describe()));
        match attachment {
            Ok(attachment) => self.message.attachments.push(attachment),
            Err(loss) => {
                self.add_text(&format!("[{name}]"));
                return Some(loss);
            }
        }
        None
    }

    /// Tells whether the message has no text, call or file. Such a message is kept only for the app's data on it.
    pub fn says_nothing(&self) -> bool {
        let message = &self.message;
        message.role != Role::Tool
            && message.content.is_empty()
            && message.calls.is_empty()
            && message.attachments.is_empty()
            && self.assets.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.says_nothing() && self.message.details.is_empty()
    }
}
