//! Asks a model about a conversation and, if the server refuses or overflows, asks again with less.

use std::rc::Rc;

use super::{
    ContextWindow, History, Lessons, Omitted, Orphans, RequestOptions,
    files::{move_media_out_of_results, read_files},
    history::Item,
    pair_calls,
    reduction::{REDUCTIONS, Reduction},
    window::{Fitting, with_summary},
};
use crate::{
    base::{
        error::{Error, Kind, Result},
        ports::Runtime,
        sort,
        value::{Value, is_text},
    },
    model::{
        Message, Model, Request,
        openai::ServerError,
        reply::{Answer, Receiver, Usage},
    },
};

/// What is left of the limit after each overflow in a row, if the server does not say that it is less.
const AFTER_OVERFLOW: [f64; 4] = [0.8, 0.5, 0.5, 0.25];
/// For one reply, besides a transport's own retries.
pub const MAX_EXTRA_REQUESTS: usize = REDUCTIONS.len() + AFTER_OVERFLOW.len();

pub struct Asking<'a> {
    pub model: &'a dyn Model,
    pub runtime: &'a dyn Runtime,
    pub history: &'a dyn History,
    pub window: Option<&'a ContextWindow>,
    /// Its messages are the system's, which always stay.
    pub request: Request,
    /// Without it, calls and results are sent as the history has them.
    pub orphans: Option<Orphans>,
    /// Several servers refuse earlier calls in a request that offers no tools.
    pub tells_rounds_as_text: bool,
    /// It runs tools of its own, so only a request that it turned away at the door may be made again.
    pub is_agent: bool,
}

impl Asking<'_> {
    pub async fn ask(
        &self,
        lessons: &mut Lessons,
        receiver: &Rc<Receiver>,
    ) -> Result<(Answer, Omitted)> {
        let name = self.model.name(&self.request.options);
        let fitting = Fitting::new(self, &name, &mut lessons.window);
        let window_before = lessons.window.clone();
        let mut reductions = lessons.reductions(&name, self.history);
        reductions.extend(
            self.tells_rounds_as_text
                .then_some((Reduction::ToolRounds, usize::MAX)),
        );
        let (mut untried, mut overflows) = (REDUCTIONS.iter(), AFTER_OVERFLOW.iter());
        let (mut first_error, mut cure, mut refused_tokens) = (None::<Error>, None, f64::MAX);
        loop {
            let (mut summary, mut items, mut omitted) = fitting.fit(&mut lessons.window).await?;
            sort(&mut reductions);
            for (reduction, reach) in &reductions {
                reduction.apply(&mut items, *reach, self.history.current(), &mut omitted);
                // The summary is of turns that are older still.
                summary.take_if(|_| reduction.leaves_out_turns() && *reach > 0);
            }
            let system = with_summary(&self.request.messages, summary.as_ref());

            // Counting may be costly, so it waits for an overflow.
            let is_shrunk = overflows.len() < AFTER_OVERFLOW.len() && cure.is_none();
            if is_shrunk && fitting.tokens(&system, &items).await? >= refused_tokens {
                return Err(first_error.unwrap_or_else(|| {
                    Kind::ContextOverflow.error("the request cannot be made smaller")
                }));
            }

            let error = match self
                .send(
                    system.clone(),
                    items.clone(),
                    &mut omitted,
                    first_error.is_some(),
                    receiver,
                )
                .await
            {
                Ok(answer) => {
                    lessons.note_reply(name, cure, self.history);
                    return Ok((answer, omitted));
                }
                Err(error) if receiver.has_shown() => return Err(error),
                Err(error) => error,
            };
            self.request.signal.check()?;
            let (kind, status, words) = ServerError::classify(&error);
            if self.is_agent && !matches!(status, Some(400..500)) {
                return Err(error);
            }
            let may_cure = |reduction: Reduction| match kind {
                Kind::RequestRejected => true,
                // What llama.cpp answers to an image that it cannot take. An outage must cost nobody's words.
                Kind::ServerError => status == Some(500) && reduction <= Reduction::ToolRounds,
                Kind::ContextOverflow => reduction == Reduction::AllTurns,
                Kind::EmptyReply => {
                    words.mentions("filter") && reduction == Reduction::UnansweredQuestions
                }
                // An engine on the device has no statuses.
                Kind::Plain => reduction == Reduction::Attachments,
                _ => false,
            };
            if kind == Kind::ContextOverflow
                && let Some(share) = overflows.next()
            {
                refused_tokens = fitting.tokens(&system, &items).await?;
                let limit = refused_tokens * share * words.stated_share().unwrap_or(1.0);
                lessons.window.lower_limit(limit, &window_before);
                cure = None;
            } else {
                let reach = |reduction: &Reduction| {
                    Some((
                        *reduction,
                        reduction
                            .reach(&items, self.history.current(), summary.is_some())
                            .filter(|_| may_cure(*reduction))?,
                    ))
                };
                cure = untried.find_map(reach);
                let is_same_trouble = matches!(
                    kind,
                    Kind::RequestRejected | Kind::ServerError | Kind::ContextOverflow
                );
                let Some(cure) = cure else {
                    return Err(first_error.filter(|_| is_same_trouble).unwrap_or(error));
                };
                reductions.push(cure);
            }
            first_error.get_or_insert(error);
            let usage = receiver.reply.borrow_mut().conclude(self.runtime).usage;
            if usage.to_record().is_some() {
                self.history.note_usage(usage);
            }
            receiver.restart();
        }
    }

    async fn send(
        &self,
        mut messages: Vec<Message>,
        mut items: Vec<Item>,
        omitted: &mut Omitted,
        is_probe: bool,
        receiver: &Rc<Receiver>,
    ) -> Result<Answer> {
        read_files(&mut items, self.history, self.runtime, omitted).await?;
        messages.extend(items.into_iter().map(|(_, message)| message));
        if let Some(orphans) = self.orphans {
            messages = move_media_out_of_results(pair_calls(messages, orphans));
        }
        let request = Request {
            messages,
            is_probe,
            is_paired: self.orphans.is_some(),
            ..self.request.clone()
        };
        self.model.ask(request, receiver).await?;
        let answer = receiver.reply.borrow_mut().conclude(self.runtime);
        answer.check_not_empty().map(|()| answer)
    }
}

/// A request of our own, such as for a note, beside a turn with this `request`. It gives no text if the answer is
/// blank, a refusal or cut short.
pub async fn ask_aside(
    model: &dyn Model,
    runtime: &dyn Runtime,
    request: &Request,
    messages: Vec<Message>,
) -> Result<(Option<Rc<str>>, Usage)> {
    let options = RequestOptions(request.options.clone()).for_side_request();
    let receiver = Rc::new(Receiver::default());
    model
        .ask(
            Request {
                messages,
                options,
                signal: request.signal.clone(),
                ..Request::default()
            },
            &receiver,
        )
        .await?;
    let answer = receiver.reply.borrow_mut().conclude(runtime);
    let is_whole = !answer.is_cut() && !Value::is_truthy(answer.finish.extras.get("refusal"));
    Ok((
        Some(answer.content).filter(|text| is_whole && is_text(text)),
        answer.usage,
    ))
}
