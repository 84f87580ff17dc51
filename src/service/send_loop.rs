//! The send loop. It runs the turns that the scheduler gives it, in the order that docs/service.md describes.

use std::rc::Rc;

use futures_lite::future::zip;

use super::{
    Context,
    dispatch::view_of,
    hooks::{self, Target},
    inbox,
    open_chat::TurnGuard,
    options::{OptionChanges, TurnOptions},
    output::result_of,
    redo::{self, Alternative, Plan, RedoWay},
    request::TOOL_CHOICE,
    resume::{self, Resumed},
    schedule::{Calls, ChatView, DrainPoint, Event, Next, Way},
    steps::Steps,
    tools::Runner,
    turn::{Attempt, Turn},
};
use crate::{
    activity::Status,
    base::{
        error::{Error, Kind, Result},
        task::Task,
    },
    chat::{Entry, Redo},
};

/// The write of what an ask has asked for.
pub(super) enum Opening {
    Nothing,
    Written(Task<'static, ()>),
    /// The write of a decision, which gives false if the call had been decided before.
    IfNew(Task<'static, bool>),
    /// The write of a request whose plan can only be made with the lock in hand.
    Redo(RedoWay, Task<'static, ()>),
    /// The write of what a crash left of a reply that has been picked up.
    Resume(Resumed, Task<'static, ()>),
}

struct SendLoop {
    context: Context,
    /// The head when the loop was launched. It is `None` if the chat had not been loaded.
    first_head: Option<Option<Rc<str>>>,
    /// The options that the first turn was planned with, until it begins.
    planned: Option<TurnOptions>,
    /// Where the turn under way makes another version of a reply, if it does.
    alternative: Option<Alternative>,
    /// Why the last turn's answer does not fit its output schema.
    misfit: Option<Error>,
}

impl Opening {
    /// Waits for the write. False if the ask has nothing to do.
    pub async fn written(self) -> Result<bool> {
        match self {
            Self::Nothing => Ok(true),
            Self::Written(written) | Self::Redo(_, written) | Self::Resume(_, written) => {
                written.await.map(|()| true)
            }
            Self::IfNew(is_new) => is_new.await,
        }
    }
}

pub(super) fn launch(context: &Context, opening: Opening) {
    let service = &context.service;
    let mut send_loop = SendLoop {
        context: context.holding_up_send(),
        first_head: service.is_loaded().then(|| service.chat.tree().head()),
        planned: None,
        alternative: None,
        misfit: None,
    };
    // The first attempt's signal is made now, so that an interrupt which comes before that attempt counts.
    let attempt = send_loop.renew_attempt();
    // The lock is asked for now, so that the turn comes after the writes made so far and before any later ones.
    let lock = service.chat.begin_turn();
    service.runtime.spawn(Box::pin(async move {
        let outcome = async { send_loop.run(&*attempt?, lock, opening).await }.await;
        send_loop.rest(outcome);
    }));
    service.activity.begin(None);
}

impl SendLoop {
    async fn run(
        &mut self,
        first: &Attempt,
        lock: Task<'static, Option<TurnGuard>>,
        opening: Opening,
    ) -> Result<()> {
        let context = self.context.clone();
        // The plan is not polled until the lock is in hand.
        let (plan, opening): (Option<Task<Plan>>, _) = match opening {
            Opening::Redo(way, written) => (
                Some(Box::pin(redo::plan(&context, way))),
                Opening::Written(written),
            ),
            Opening::Resume(resumed, written) => (
                Some(Box::pin(resume::plan(&context, resumed))),
                Opening::Written(written),
            ),
            other => (None, other),
        };
        let (lock, is_wanted) = zip(first.until_aborted(lock), opening.written()).await;
        let (is_wanted, Some(lock)) = (is_wanted?, lock?) else {
            return Ok(());
        };
        self.plan(is_wanted, plan).await?;
        let Next::Turn(way) = context.service.dispatch(Event::Locked(self.view()?)) else {
            return Ok(());
        };
        let outcome = self.turns(way, lock.as_ref()).await;
        outcome.and(self.leave_alternative().await)
    }

    /// Works out what the first ask needs, now that no other tab can change the chat.
    async fn plan(&mut self, is_wanted: bool, plan: Option<Task<'_, Plan>>) -> Result<()> {
        let service = self.context.service.clone();
        let plan = match plan {
            Some(plan) => plan.await?,
            None if !is_wanted => Plan::Nothing,
            None if self.was_answered_elsewhere() => {
                let turn = service.turn();
                turn.reply.replace(service.chat.last_answer());
                turn.options.replace(service.options_at_head());
                Plan::Nothing
            }
            None => return Ok(()),
        };
        let way = match plan {
            Plan::Nothing => None,
            Plan::Send(options) => {
                self.planned = options;
                Some(Way::Send)
            }
            Plan::Alternative(alternative) => {
                self.planned = Some(alternative.options.clone());
                self.alternative = Some(alternative);
                Some(Way::Redo)
            }
        };
        service.dispatch(Event::Planned(way));
        Ok(())
    }

    /// Whether the first ask is a send whose question another tab has answered while it waited for the lock.
    fn was_answered_elsewhere(&self) -> bool {
        let service = &self.context.service;
        let (schedule, chat) = (service.schedule(), &service.chat);
        let has_moved = self
            .first_head
            .as_ref()
            .is_some_and(|head| *head != chat.tree().head());
        schedule.first().is_some_and(|ask| ask.way == Way::Send)
            && (schedule.has_new_question() || has_moved)
            && chat.was_answered_elsewhere()
            && chat.inbox().is_empty()
    }

    async fn turns(&mut self, first: Way, lock: Option<&TurnGuard>) -> Result<()> {
        let context = self.context.clone();
        let (service, extension) = (&context.service, context.app.extension());
        if let Some(extension) = extension {
            extension.start_send().await?;
        }
        self.begin_turn(&first).await?;
        hooks::fire(&context, Target::BeforeSendLoop).await;
        let mut resumes = first == Way::Decision;
        service.dispatch(Event::AttemptBegan);
        loop {
            self.attempt(resumes, lock).await?;
            let next = service.dispatch(Event::AttemptEnded(self.view()?));
            match next {
                Next::TooManyResends => {
                    return Err(Kind::ResendLimit.error(
                        "hooks or tools asked for more resends than config.maxResends allows",
                    ));
                }
                Next::Rest | Next::Launch => break,
                Next::Turn(_) | Next::Resend | Next::Resume => drop(self.renew_attempt()?),
            }
            service.dispatch(Event::AttemptBegan);
            resumes = matches!(next, Next::Resume | Next::Turn(Way::Decision));
            match next {
                Next::Turn(way) => {
                    self.alternative = None;
                    self.begin_turn(&way).await?
                }
                _ => self.enter_alternative().await?,
            }
        }
        hooks::fire(&context, Target::AfterSendLoop).await;
        inbox::drain(&context, DrainPoint::LoopEnds).await
    }

    /// Brings the turn's question into the chat, and finds its options.
    async fn begin_turn(&mut self, way: &Way) -> Result<()> {
        let (context, attempt) = (&self.context.clone(), &self.context.service.attempt()?);
        let (service, turn) = (&context.service, context.service.turn());
        if let Some(alternative) = &mut self.alternative {
            turn.extends.replace(alternative.extends.clone());
            turn.purpose.replace(alternative.purpose.clone());
            turn.replay.replace(alternative.replay.take());
        }
        self.enter_alternative().await?;
        let (of_earlier_turn, head) = (service.options_at_head(), service.chat.tree().head());
        // Calls that were approved come first, since no question may pass them.
        let (view, goes_on) = (view_of(&service.chat), *way == Way::Decision);
        if view.calls == Calls::Due && !view.inbox.is_empty() && !goes_on && !attempt.is_aborted() {
            Runner { context, attempt }.run_open_calls(None).await?;
        }
        inbox::drain(context, DrainPoint::TurnBegins(way)).await?;
        service
            .chat
            .load_until(&|tree| tree.last_turn().any(|message| message.starts_turn()))
            .await?;
        let options = match way {
            Way::Question(id) if service.chat.tree().get(id).is_some() => {
                service.options_at(Some(id))
            }
            Way::Decision => of_earlier_turn,
            _ => service.options_at_head(),
        };
        // A question that has joined meanwhile begins another turn than the one that was planned.
        let is_same_turn = *way == Way::Redo || service.chat.tree().head() == head;
        let planned = self.planned.take().filter(|_| is_same_turn);
        turn.options.replace(planned.unwrap_or(options));
        Ok(())
    }

    /// One pass from `beforeSend` to `afterSend`. With `resumes`, it goes on from calls that waited.
    async fn attempt(&mut self, resumes: bool, lock: Option<&TurnGuard>) -> Result<()> {
        let context = &self.context.clone();
        let service = &context.service;
        let (attempt, turn) = (&service.attempt()?, service.turn());
        inbox::drain(context, DrainPoint::BetweenHooks).await?;
        hooks::fire(context, Target::BeforeSend).await;
        inbox::drain(context, DrainPoint::BetweenHooks).await?;
        service.chunks.borrow_mut().clear();
        if let Some(extension) = context.app.extension() {
            extension.start_attempt(context).await?;
        }

        self.store_request(&turn).await?;
        service.dispatch(Event::StepsBegan);
        let steps = Steps {
            context,
            attempt,
            turn: &turn,
        };
        let outcome = steps.run(resumes).await;
        service.dispatch(Event::StepsEnded);
        let outcome = outcome.and(self.leave_alternative().await);
        outcome.and(inbox::drain(context, DrainPoint::StepsEnded).await)?;
        if lock.is_some_and(TurnGuard::is_void) {
            return Err(
                Kind::TransactionSettled.error("the chat was deleted or replaced during this turn")
            );
        }

        hooks::fire(context, Target::AfterSend).await;
        self.misfit = result_of(context, &turn).await.err();
        Ok(())
    }

    /// Makes sure that the chat says what the model is about to be asked, in case nothing comes of it.
    async fn store_request(&self, turn: &Turn) -> Result<()> {
        let service = &self.context.service;
        let forces = |changes: &OptionChanges| !changes.request.only(&TOOL_CHOICE).is_empty();
        if turn.changes.borrow().iter().any(forces) {
            turn.forced_from.set(service.chat.tree().depth());
        }
        turn.take_changes();
        let (options, last) = (turn.options.borrow().clone(), service.chat.last_written());
        let has_answer = last.as_ref().is_none_or(|last| last.is_answer());
        let entry = match has_answer && self.alternative.is_none() {
            true => Some(service.request_entry(
                last.map(|last| last.id.clone()),
                Some(Redo::Send),
                &options,
            )),
            false => service.entry_for_head(&options),
        };
        match entry {
            Some(entry) => service.chat.write(vec![entry]).await,
            None => Ok(()),
        }
    }

    /// Moves the head to where the new version goes, unless the chat has gone on.
    async fn enter_alternative(&mut self) -> Result<()> {
        let service = &self.context.service;
        let head = service.chat.tree().head();
        match self.alternative.as_ref().filter(|it| it.left == head) {
            Some(alternative) => {
                service.chat.look_from(alternative.point.as_deref());
                service.chat.load_view().await
            }
            None => {
                service.turn().extends.take();
                Ok(())
            }
        }
    }

    /// An alternative that gave no text and no call leaves the old reply in view, and can be retried.
    async fn leave_alternative(&self) -> Result<()> {
        let service = &self.context.service;
        let is_unused = |it: &&Alternative| {
            let tree = service.chat.tree();
            it.has_come_to_nothing(&tree) || resume::has_fallen_behind(it, &tree)
        };
        let Some(Alternative { left, request, .. }) = self.alternative.as_ref().filter(is_unused)
        else {
            return Ok(());
        };
        service.turn().reply.take();
        service.chat.look_from(left.as_deref());
        // A checkpoint may have moved the head in the file too.
        let mut entries = vec![Entry::Head(left.clone())];
        entries.extend(request.clone().map(Entry::Request));
        service.chat.write(entries).await
    }

    fn renew_attempt(&self) -> Result<Rc<Attempt>> {
        let service = &self.context.service;
        let attempt = Attempt::new(service.platform.as_ref())?;
        service.dispatcher.borrow_mut().attempt = Some(attempt.clone());
        Ok(attempt)
    }

    fn view(&self) -> Result<ChatView> {
        let service = &self.context.service;
        let view = view_of(&service.chat);
        Ok(ChatView {
            max_resends: self.context.app.settings()?.max_resends as u32,
            // The results that `stopWhen` has held back wait for a later send.
            can_resume: view.can_resume && !service.turn().is_stopped.get(),
            ..view
        })
    }

    /// Settles this loop's callers. It launches another loop if an ask came too late for this one.
    fn rest(&self, outcome: Result<()>) {
        let service = &self.context.service;
        let error = outcome.err();
        let ended = Event::LoopEnded {
            has_failed: error.is_some(),
            // Settings that cannot be read have failed this loop, and will fail the next.
            chat: self.view().unwrap_or_default(),
        };
        service.dispatcher.borrow_mut().attempt = None;
        let next = service.dispatch_failing(ended, error.as_ref());
        if error.is_some() && service.chat.is_durable() {
            // A failed write may have left calls that nobody will answer.
            self.context.follow();
        }
        if next == Next::Launch {
            launch(&self.context, Opening::Nothing);
            service.activity.enter(Status::Waiting);
        } else {
            service
                .activity
                .end(error.as_ref().or(self.misfit.as_ref()));
        }
    }
}
