//! Results whose text the model gets in one turn, and that no file ever holds.
//!
//! The text lives in the attempt. A turn that goes on after an approval, a failure or a reload asks the tool for it
//! again, so what was erased at its source meanwhile does not come back from memory.

use std::rc::Rc;

use super::{Invocation, Runner, execution::execute};
use crate::{
    base::error::Result,
    chat::{Message, TRANSIENT_RESULT},
    model::Call,
};

impl Runner<'_> {
    /// Takes the text out of a transient tool's result, and keeps it for this attempt.
    pub(super) fn keep_text(&self, result: Message, is_transient: bool) -> Message {
        if is_transient && result.outcome.is_none() {
            self.attempt
                .transient
                .borrow_mut()
                .insert(result.id.clone(), result.content.clone());
        }
        without_text(result, is_transient)
    }

    /// Gets back the text of each transient result in the turn under way.
    pub async fn renew_transient(&self) -> Result<()> {
        for (result, call) in self.transient_without_text() {
            let (tool, arguments) = (self.context.app.tool(&call.name)?, call.parse_arguments());
            let (Some(tool), Ok(arguments)) = (tool.filter(|tool| tool.is_transient()), arguments)
            else {
                continue;
            };
            let service = &self.context.service;
            let invocation = Invocation {
                earlier: Some(result.details.get("data").clone()),
                ..Invocation::new(service, call.id.clone())
            };
            let arguments = service.platform.share(&arguments.into());
            if self.attempt.is_aborted() {
                break;
            }
            let returned = execute(self, tool.as_ref(), &call.name, &arguments, invocation).await?;
            if let Some(returned) = returned.iter().flatten().next() {
                // The hooks see it again, since they may take out of it what the model must not get.
                let renewed = self.reviewed(&call, returned.as_ref()).await;
                self.attempt
                    .transient
                    .borrow_mut()
                    .insert(result.id.clone(), renewed.content);
            }
        }
        Ok(())
    }

    fn transient_without_text(&self) -> Vec<(Rc<Message>, Call)> {
        let (tree, kept) = (
            self.context.service.chat.tree(),
            self.attempt.transient.borrow(),
        );
        let (mut results, mut found) = (Vec::new(), Vec::new());
        for message in tree.last_turn() {
            if message.is_transient() && !kept.contains_key(&message.id) {
                results.push(message.clone());
            }
            for call in &message.calls {
                let own =
                    results.extract_if(.., |result| result.call_id.as_ref() == Some(&call.id));
                found.extend(own.map(|result| (result, call.clone())));
            }
        }
        found
    }
}

/// The result as it may be stored. An error is stored as it is.
pub(super) fn without_text(result: Message, is_transient: bool) -> Message {
    match is_transient && result.outcome.is_none() {
        true => Message {
            content: TRANSIENT_RESULT.into(),
            ..result
        },
        false => result,
    }
}
