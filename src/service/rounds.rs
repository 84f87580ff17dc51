//! The rounds of one attempt: a reply, its tools, and the next reply.

use std::rc::Rc;

use super::{
    Context, inbox,
    reply::stream_reply,
    run::{Attempt, Order},
    tools::Runner,
};
use crate::{
    base::error::Result,
    chat::{Message, Origin, Role},
};

const WRAP_UP: &str = "The limit on tool rounds has been reached. Call no more tools: say what has \
    been done and what remains, and answer as well as you can.";
const CUT_OFF: &str = "the reply was cut off, so this call was not run";

pub struct Rounds<'a> {
    pub context: &'a Context,
    pub attempt: &'a Rc<Attempt>,
    pub order: Rc<Order>,
}

impl Rounds<'_> {
    pub async fn run(&self) -> Result<()> {
        let Self {
            context,
            attempt,
            order,
        } = self;
        let (service, tools) = (&context.service, Runner { context, attempt });
        let is_erased =
            |id: &Rc<str>| service.chat.tree().knows(id) && service.chat.tree().get(id).is_none();
        if order.question.as_ref().is_some_and(is_erased) {
            return Ok(());
        }
        // Another tab may have taken its question from the inbox, together with one before it.
        if let Some(answer) = service
            .chat
            .last_answer()
            .filter(|_| order.question.is_some() && order.reply.borrow().is_none())
        {
            order.reply.replace(Some(answer));
            return Ok(());
        }
        // Calls that were approved, or may be repeated, since the loop last rested.
        tools.run_open_calls(None).await?;
        let mut round = 0.0;
        while service.chat.tree().open_calls().is_empty() && (round == 0.0 || !attempt.is_aborted())
        {
            if round == 0.0 {
                tools.renew_transient().await?;
                self.prepare().await?;
            }
            let (epoch, is_last) = (service.chat.epoch(), attempt.is_wrapping_up.get());
            let is_over_limit = is_last || round >= context.app.settings()?.max_rounds;
            let Some(ending) = stream_reply(self, !is_over_limit).await? else {
                break;
            };
            if !ending.has_calls || is_last || service.chat.epoch() != epoch {
                break;
            }
            if is_over_limit {
                let notice = Message {
                    origin: Origin::System,
                    ..Message::new(Role::User, WRAP_UP, service.runtime.as_ref())
                };
                inbox::add(context, vec![Rc::new(notice)]).await?;
                attempt.is_wrapping_up.set(true);
            } else {
                tools
                    .run_open_calls(ending.is_cut.then_some(CUT_OFF))
                    .await?;
                if ending.is_cut {
                    break;
                }
            }
            round += 1.0;
        }
        Ok(())
    }

    async fn prepare(&self) -> Result<()> {
        let service = &self.context.service;
        let messages = || {
            service
                .chat
                .messages()
                .iter()
                .map(|message| service.message_record(message))
                .collect()
        };
        if !self.attempt.is_aborted() {
            let _calling = self.context.calling_tool();
            let prepared = self
                .attempt
                .until_aborted(self.context.app.prepare(&messages, &self.attempt.signal()))
                .await?;
            self.attempt.prepared.replace(prepared.unwrap_or_default());
        }
        Ok(())
    }
}
