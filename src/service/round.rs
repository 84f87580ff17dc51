//! The rounds of one attempt: a reply, its tools, and the next reply.

use std::rc::Rc;

use super::{Operation, reply::Reply, run::Attempt};
use crate::{
    activity::Status,
    base::{error::Result, value::trim},
    service::chat::{Message, Origin, Role},
};

const WRAP_UP: &str = "The limit on tool rounds has been reached. Call no more tools: say what has \
been done and what remains, and answer as well as you can.";
const CUT_OFF: &str = "the reply was cut off, so this call was not run";

impl Operation {
    pub(super) async fn rounds(&self, attempt: &Rc<Attempt>) -> Result<()> {
        // Calls that were approved, or may be repeated, since the loop last rested.
        self.run_open_calls(attempt, None).await?;
        let mut round = 0.0;
        while self.chat.tree().open_calls().is_empty() && (round == 0.0 || !attempt.is_aborted()) {
            let (epoch, is_last) = (self.chat.epoch(), attempt.is_wrapping_up.get());
            let Some(reply) = self.stream_reply(attempt).await? else {
                break;
            };
            let is_over_limit = is_last || round >= self.app.max_rounds()?;
            let has_calls = !reply.calls.is_empty() && reply.unfinished.is_none();
            let is_cut = reply.is_cut();
            self.store_reply(reply, !is_over_limit, epoch).await?;
            if !has_calls || is_last || self.chat.epoch() != epoch {
                break;
            }
            if is_over_limit {
                let notice = Message::new(Role::User, WRAP_UP, self.runtime.as_ref());
                self.add(vec![Message {
                    origin: Origin::System,
                    ..notice
                }])
                .await?;
                attempt.is_wrapping_up.set(true);
            } else {
                self.run_open_calls(attempt, is_cut.then_some(CUT_OFF))
                    .await?;
                if is_cut {
                    break;
                }
            }
            round += 1.0;
        }
        Ok(())
    }

    async fn store_reply(&self, reply: Reply, with_calls: bool, epoch: u32) -> Result<()> {
        let trims = self.app.setting("trimMessages")?.is_truthy();
        let stored = |text: &Rc<str>| {
            if trims {
                trim(text).into()
            } else {
                text.clone()
            }
        };
        let (reasoning, content) = (stored(&reply.reasoning), stored(&reply.content));
        if !reasoning.is_empty() && self.chat.epoch() == epoch {
            self.activity.clear_reasoning();
            self.add(vec![Message::new(
                Role::Reasoning,
                reasoning,
                self.runtime.as_ref(),
            )])
            .await?;
        }
        if let Some(partial) = reply.unfinished {
            return self.keep_interrupted(partial, epoch).await;
        }
        let calls = if with_calls { reply.calls } else { Vec::new() };
        // The message takes the draft's place in one step.
        self.activity.enter_quietly(Status::Waiting);
        if self.chat.epoch() != epoch || (content.is_empty() && calls.is_empty()) {
            return self.discard_draft().await;
        }
        self.add(vec![Message {
            runs_calls: !calls.is_empty(),
            calls,
            echo: reply.echo,
            ..Message::with_id(reply.id, Role::Assistant, content, self.runtime.now())
        }])
        .await
    }
}
