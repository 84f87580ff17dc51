//! The send loop.

use super::{
    Operation,
    hooks::Target,
    run::{Attempt, Phase, Run},
};
use crate::{
    activity::Status,
    base::{
        error::{Kind, Result},
        task::{Latch, Task},
    },
    service::chat::Turn,
};

/// Runs with the turn lock held, before anything else of a send. False means that nothing is to be sent.
pub type Prelude = Box<dyn FnOnce(Operation) -> Task<'static, bool>>;

impl Operation {
    pub fn send(&self) -> Result<Task<'static, ()>> {
        let Some(run) = self.current_run() else {
            return self.start(None);
        };
        if run.phase.get() == Phase::Starting && run.attempt().is_aborted() {
            run.attempt.replace(Attempt::new(self.platform.as_ref())?);
        }
        run.sent_again.set(true);
        // The caller may be that very hook or tool.
        if self.hooks_awaited.get() + self.tools_awaited.get() > 0 {
            return Ok(Box::pin(async { Ok(()) }));
        }
        let (caller, served) = Latch::new();
        run.next.borrow_mut().push(caller);
        Ok(served)
    }

    /// The task ends when the loop rests.
    pub(super) fn start(&self, prelude: Option<Prelude>) -> Result<Task<'static, ()>> {
        let (caller, rested) = Latch::new();
        self.launch(vec![caller], prelude)?;
        Ok(rested)
    }

    fn launch(&self, waiting: Vec<Latch<()>>, prelude: Option<Prelude>) -> Result<()> {
        let run = Run::new(self.platform.as_ref(), waiting)?;
        self.run.replace(Some(run.clone()));
        // Now, so that it comes after the writes made so far and before any later ones.
        let turn = self.chat.begin_turn();
        let service = self.holding_up_send();
        self.runtime.spawn(Box::pin(async move {
            let outcome = service.take_turn(&run, turn, prelude).await;
            service.rest(&run, outcome);
        }));
        self.activity.begin(None);
        Ok(())
    }

    async fn take_turn(
        &self,
        run: &Run,
        turn: Task<'static, Option<Turn>>,
        prelude: Option<Prelude>,
    ) -> Result<()> {
        let Some(lease) = run.attempt().until_aborted(turn).await? else {
            return Ok(());
        };
        let head = self.chat.tree().head();
        if let Some(prelude) = prelude
            && !prelude(self.clone()).await?
        {
            return Ok(());
        }
        let branch_point = self.chat.tree().head();
        let outcome = self.send_loop(run, lease.as_ref()).await;
        outcome.and(self.return_if_barren(branch_point, head).await)
    }

    async fn send_loop(&self, run: &Run, lease: Option<&Turn>) -> Result<()> {
        self.app.wait_for("init", &[]).await?;
        self.drain().await?;
        self.fire(Target::BeforeSendLoop).await;
        let mut resends = 0.0;
        loop {
            let attempt = run.begin_attempt(self.platform.as_ref())?;
            self.drain().await?;
            self.fire(Target::BeforeSend).await;
            self.drain().await?;

            self.chunks.borrow_mut().clear();
            // A hook may have cleared the chat.
            self.init().await?;
            run.phase.set(Phase::Rounds);
            self.rounds(&attempt).await?;
            run.phase.set(Phase::Hooks);
            if lease.is_some_and(Turn::is_void) {
                return Err(Kind::TransactionSettled
                    .error("the chat was deleted or replaced during this turn"));
            }

            self.fire(Target::AfterSend).await;
            if !self.wants_another_attempt(run, &mut resends)? {
                break;
            }
        }
        self.fire(Target::AfterSendLoop).await;
        self.drain().await
    }

    fn wants_another_attempt(&self, run: &Run, resends: &mut f64) -> Result<bool> {
        // These two come from outside the loop, and so cannot run away.
        if !run.next.borrow().is_empty() || (run.decided.get() && self.can_resume()) {
            return Ok(true);
        }
        if !run.resend.get() && !run.sent_again.get() {
            return Ok(false);
        }
        *resends += 1.0;
        if *resends > self.app.max_resends()? {
            let problem = "hooks or tools asked for more resends than config.maxResends allows";
            return Err(Kind::ResendLimit.error(problem));
        }
        Ok(true)
    }

    fn rest(&self, run: &Run, outcome: Result<()>) {
        self.run.take();
        let (mut ended, mut next) = (run.at_rest.take(), run.next.take());
        ended.append(&mut run.served.take());
        let must_resume = outcome.is_ok() && run.decided.get() && self.can_resume();
        if must_resume {
            next.append(&mut ended);
        }
        ended
            .into_iter()
            .for_each(|caller| caller.settle(outcome.clone()));
        if outcome.is_err() && self.chat.is_durable() {
            // A failed write may have left calls that nobody will answer.
            self.follow();
        }
        let outcome = match must_resume || !next.is_empty() {
            true => self
                .launch(next, None)
                .map(|()| self.activity.enter(Status::Waiting)),
            false => outcome.map(|()| self.activity.end(None)),
        };
        if let Err(error) = outcome {
            self.activity.end(Some(&error));
        }
    }
}
