//! The send loop.

use std::{collections::VecDeque, rc::Rc};

use super::{
    Context,
    hooks::{self, Target},
    inbox,
    rounds::Rounds,
    run::{Caller, Phase, Run},
    tools::{Runner, can_resume},
};
use crate::{
    activity::Status,
    base::{
        error::{Kind, Result},
        task::Task,
    },
    chat::Entry,
    service::open_chat::TurnGuard,
};

/// Runs with the turn lock held, before anything else of a send. False means that nothing is to be sent.
pub type Prelude = Box<dyn FnOnce(Context, Rc<Run>) -> Task<'static, bool>>;

struct SendLoop {
    context: Context,
    run: Rc<Run>,
}

/// `resends` are those of the loop that this one follows without anyone waiting for it.
pub(super) fn launch(
    context: &Context,
    callers: VecDeque<Caller>,
    prelude: Option<Prelude>,
    resends: f64,
) -> Result<()> {
    let service = &context.service;
    service.check_alive()?;
    let run = Run::new(service.platform.as_ref(), callers)?;
    run.resends.set(resends);
    service.run.replace(Some(run.clone()));
    // Now, so that it comes after the writes made so far and before any later ones.
    let turn = service.chat.begin_turn();
    let prelude = prelude.unwrap_or_else(|| unless_answered_elsewhere(context));
    let send_loop = SendLoop {
        context: context.holding_up_send(),
        run,
    };
    service.runtime.spawn(Box::pin(async move {
        let outcome = send_loop.take_turn(turn, prelude).await;
        send_loop.rest(outcome);
    }));
    service.activity.begin(None);
    Ok(())
}

/// A send whose question another tab has answered meanwhile asks nothing.
fn unless_answered_elsewhere(context: &Context) -> Prelude {
    let service = &context.service;
    let is_loaded = service.activity.state().status != Status::Loading;
    let (head, had_question) = (service.chat.tree().head(), service.has_new_question.get());
    Box::new(move |context, run| {
        let chat = &context.service.chat;
        let is_for_earlier = had_question || (is_loaded && chat.tree().head() != head);
        let is_answered = is_for_earlier
            && chat.was_answered_elsewhere()
            && inbox::due(&context, false).is_empty();
        if is_answered {
            context.service.has_new_question.set(false);
            run.order().reply.replace(chat.last_answer());
        }
        Box::pin(async move { Ok(!is_answered) })
    })
}

impl SendLoop {
    async fn take_turn(
        &self,
        turn: Task<'static, Option<TurnGuard>>,
        prelude: Prelude,
    ) -> Result<()> {
        let chat = &self.context.service.chat;
        let Some(turn) = self.run.attempt().until_aborted(turn).await? else {
            return Ok(());
        };
        if !prelude(self.context.clone(), self.run.clone()).await? {
            return Ok(());
        }
        let branch_point = chat.tree().head();
        let outcome = self.attempts(turn.as_ref()).await;
        // An alternative that came to nothing leaves the old reply in view.
        let Some(head) = self
            .run
            .left_head
            .take()
            .filter(|_| chat.tree().head() == branch_point)
        else {
            return outcome;
        };
        chat.look_from(head.as_deref());
        // A checkpoint may have moved the head in the file too.
        outcome.and(chat.write(vec![Entry::Head(head)]).await)
    }

    async fn attempts(&self, turn: Option<&TurnGuard>) -> Result<()> {
        let Self { context, run } = self;
        let service = &context.service;
        let extension = context.app.extension();
        if let Some(extension) = extension {
            extension.start_send().await?;
        }
        self.drain().await?;
        hooks::fire(context, Target::BeforeSendLoop).await;
        loop {
            let attempt = run.begin_attempt(service.platform.as_ref())?;
            self.drain().await?;
            hooks::fire(context, Target::BeforeSend).await;
            self.drain().await?;
            service.chunks.borrow_mut().clear();
            if let Some(extension) = extension {
                extension.start_attempt(context).await?;
            }

            run.phase.set(Phase::Rounds);
            service.has_new_question.set(false);
            let outcome = Rounds {
                context,
                attempt: &attempt,
                order: run.order(),
            }
            .run()
            .await;
            run.phase.set(Phase::Hooks);
            outcome.and(inbox::drain(context, true).await)?;
            if turn.is_some_and(TurnGuard::is_void) {
                return Err(Kind::TransactionSettled
                    .error("the chat was deleted or replaced during this turn"));
            }

            hooks::fire(context, Target::AfterSend).await;
            if !self.wants_another_attempt()? {
                break;
            }
        }
        hooks::fire(context, Target::AfterSendLoop).await;
        self.drain().await
    }

    /// Calls that were approved come first, since a question would cancel them.
    async fn drain(&self) -> Result<()> {
        let (context, attempt) = (&self.context, &self.run.attempt());
        if !context.service.chat.inbox().is_empty() && !attempt.is_aborted() {
            Runner { context, attempt }.run_open_calls(None).await?;
        }
        inbox::drain(context, false).await
    }

    fn wants_another_attempt(&self) -> Result<bool> {
        let run = &self.run;
        // These two come from outside the loop, and so cannot run away.
        if self.is_awaited() || (run.decided.get() && can_resume(&self.context.service.chat)) {
            return Ok(true);
        }
        let is_wanted = run.resend.get() || run.sent_again.get() || !run.next.borrow().is_empty();
        if is_wanted && !self.count_resend()? {
            return Err(Kind::ResendLimit
                .error("hooks or tools asked for more resends than config.maxResends allows"));
        }
        Ok(is_wanted)
    }

    fn is_awaited(&self) -> bool {
        self.run
            .next
            .borrow()
            .iter()
            .any(|caller| caller.latch.is_some())
    }

    /// False once there have been too many.
    fn count_resend(&self) -> Result<bool> {
        self.run.resends.update(|resends| resends + 1.0);
        Ok(self.run.resends.get() <= self.context.app.settings()?.max_resends)
    }

    /// Whatever was asked too late for this loop, or of one that failed, gets another.
    fn rest(&self, outcome: Result<()>) {
        let Self { context, run } = self;
        let service = &context.service;
        let is_awaited = self.is_awaited();
        let is_asked = !run.next.borrow().is_empty()
            || (run.sent_again.get() && service.has_new_question.get());
        let goes_on = is_awaited || (is_asked && self.count_resend().unwrap_or(false));
        service.run.take();

        let (mut ended, mut next) = (run.served.take(), run.next.take());
        ended.append(&mut run.at_rest.take());
        let must_resume = outcome.is_ok() && run.decided.get() && can_resume(&service.chat);
        if must_resume {
            ended
                .drain(..)
                .rev()
                .for_each(|caller| next.push_front(caller));
        }
        ended
            .into_iter()
            .for_each(|caller| caller.settle(outcome.clone()));
        if outcome.is_err() && service.chat.is_durable() {
            // A failed write may have left calls that nobody will answer.
            context.follow();
        }
        let outcome = match must_resume || goes_on {
            true => launch(
                context,
                next,
                None,
                if is_awaited { 0.0 } else { run.resends.get() },
            )
            .map(|()| service.activity.enter(Status::Waiting)),
            false => outcome.map(|()| service.activity.end(None)),
        };
        if let Err(error) = outcome {
            service.activity.end(Some(&error));
        }
    }
}
