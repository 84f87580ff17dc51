//! Setting a chat's title and metadata.

use super::Library;
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        value::{Value, json, trim},
    },
    chat::About,
};

const MAX_TITLE_BYTES: usize = 1000;
/// Every chat's metadata is in each `list()`.
pub const MAX_METADATA_BYTES: usize = 64 << 10;

/// Null for a blank one, which goes back to the default.
fn checked_title(title: &str) -> Result<Value> {
    if title.len() > MAX_TITLE_BYTES {
        return Err(
            Kind::LimitExceeded.error(format!("a title has at most {MAX_TITLE_BYTES} bytes"))
        );
    }
    Ok(Some(trim(title)).filter(|title| !title.is_empty()).into())
}

fn check_metadata(about: &About) -> Result<()> {
    if json::stringify(&about.metadata()).len() > MAX_METADATA_BYTES {
        return Err(Kind::LimitExceeded.error(format!(
            "a chat's metadata has at most {MAX_METADATA_BYTES} bytes as JSON"
        )));
    }
    Ok(())
}

impl Library {
    pub async fn set_title(&self, chat: &str, title: &str) -> Result<()> {
        let title = checked_title(title)?;
        self.store
            .change_about(chat, false, &|about| {
                about.set("title", title.clone(), self.runtime.now());
                Ok(())
            })
            .await
            .map(drop)
    }

    /// Takes `{ title, metadata }`, and makes the chat if it is not there.
    pub async fn update(&self, chat: &str, changes: Value) -> Result<()> {
        let mut changes = Fields::of("changes", changes)?;
        let title = match changes.take("title") {
            Value::Undefined => None,
            Value::Null => Some(Value::Null),
            Value::String(title) => Some(checked_title(&title)?),
            _ => return Err(changes.must_be("title", "a string")),
        };
        let metadata = match changes.take("metadata").snapshot()? {
            Value::Undefined => Default::default(),
            Value::Record(metadata) => metadata,
            _ => return Err(changes.must_be("metadata", "a plain object")),
        };
        changes.finish()?;
        self.store
            .change_about(chat, true, &|about| {
                if let Some(title) = &title {
                    about.set("title", title.clone(), self.runtime.now());
                }
                about.set_metadata(&metadata, self.runtime.now());
                check_metadata(about)
            })
            .await
            .map(drop)
    }
}
