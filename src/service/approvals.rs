//! Calls that wait for a person. The question and the decision are rows of the chat, so they outlive
//! the page, and the first decision from any tab is the one that counts.

use std::rc::Rc;

use super::{Operation, Service, tools::parse_arguments};
use crate::{
    base::{
        error::{Kind, Result},
        task::{Latch, Task},
        value::{Record, Value},
    },
    service::chat::{CallEvent, OpenCall, Role, Tree},
};

impl Service {
    pub fn pending_approvals(&self) -> Vec<Record> {
        let describe = |call: OpenCall| {
            Record::new()
                .with("id", call.facts.approval)
                .with("name", call.call.name)
                .with(
                    "args",
                    parse_arguments(&call.call.arguments).unwrap_or_default(),
                )
        };
        self.chat
            .pending_approvals()
            .into_iter()
            .map(describe)
            .collect()
    }

    /// Whether decisions have left the loop something to do.
    pub(super) fn can_resume(&self) -> bool {
        let tree = self.chat.tree();
        match tree.open_calls().as_slice() {
            [] => tree
                .path()
                .next_back()
                .is_some_and(|last| last.role == Role::Tool),
            open => !open.iter().all(OpenCall::awaits_approval),
        }
    }
}

impl Operation {
    /// The approval goes by the call's id, unless an earlier one did: a late click on that one must
    /// not approve this.
    pub(super) async fn ask_approval(&self, call: &OpenCall) -> Result<()> {
        let approval = match self.chat.tree().has_approval(&call.call.id) {
            true => format!("{}-{}", call.call.id, call.message).into(),
            false => call.call.id.clone(),
        };
        self.chat
            .write(vec![call.entry(CallEvent::Asked { approval })])
            .await
    }

    /// Without `refusal`, it approves. A refusal holds the reason, if one was given.
    pub fn decide(
        &self,
        id: &Value,
        refusal: Option<Option<Rc<str>>>,
    ) -> Result<Task<'static, ()>> {
        let id = id
            .text()
            .ok_or_else(|| Kind::BadInput.error("an approval's id must be a string"))?;
        let (verdict, must_send) = Latch::new();
        let rested = match self.current_run() {
            None => Some(self.start(Some(Box::new(|_| must_send)))?),
            Some(_) => None,
        };
        // Now, so that decisions are written in the order in which they were made.
        let (service, recorded) = (self.clone(), self.record_decision(id, refusal));
        let is_from_hook = self.hooks_awaited.get() > 0;
        Ok(Box::pin(async move {
            let recorded = recorded.await;
            if let Some(rested) = rested {
                // Its failure is this caller's alone: other decisions may have joined the loop.
                verdict.settle(Ok(recorded.as_ref().is_ok_and(|is_new| *is_new)));
                return recorded.and(rested.await);
            }
            let is_new = recorded?;
            let Some(run) = service.current_run() else {
                return match is_new && service.can_resume() {
                    true => service.start(None)?.await,
                    false => Ok(()),
                };
            };
            run.decided.set(run.decided.get() || is_new);
            if is_from_hook {
                return Ok(());
            }
            let (caller, rested) = Latch::new();
            run.at_rest.borrow_mut().push(caller);
            drop(run);
            rested.await
        }))
    }

    /// False if it was decided before.
    fn record_decision(
        &self,
        id: Rc<str>,
        refusal: Option<Option<Rc<str>>>,
    ) -> Task<'static, bool> {
        let (result_id, now) = (
            crate::base::new_id(self.runtime.as_ref()),
            self.runtime.now(),
        );
        self.chat.write_with(move |tree: &Tree| {
            if !tree.has_approval(&id) {
                return Err(Kind::BadInput.error(format!("no approval has the id {id}")));
            }
            let mut open = tree.open_calls().into_iter();
            let call = open
                .find(|call| call.awaits_approval() && call.facts.approval.as_ref() == Some(&id));
            Ok(Vec::from_iter(call.map(|call| match refusal {
                Some(reason) => call.denied(reason.as_deref(), result_id, now).into(),
                None => call.entry(CallEvent::Approved),
            })))
        })
    }
}
