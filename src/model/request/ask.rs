//! Asks a model about a conversation and, if the server refuses or overflows, asks again with less.

use std::rc::Rc;

use super::{
    ContextWindow, History, Mark, Omitted, Orphans, RequestOptions, Summary,
    files::{move_media_out_of_results, read_files},
    history::Item,
    pair_calls,
    reduction::{REDUCTIONS, Reduction},
    window::{Fitting, WindowState},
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
        reply::{Answer, Receiver},
    },
};

/// What is left of the limit after each overflow in a row, if the server does not say that it is less.
const AFTER_OVERFLOW: [f64; 4] = [0.8, 0.5, 0.5, 0.25];
/// For one reply, besides a transport's own retries.
pub const MAX_EXTRA_REQUESTS: usize = REDUCTIONS.len() + AFTER_OVERFLOW.len();

/// What a chat has learnt of the models that it has asked. Keep it only if the turn is kept: a huge input
/// that fails must not cost the chat its context.
#[derive(Clone, Default)]
pub struct Lessons {
    window: WindowState,
    /// By the model's name, each with where it ends, if it does.
    reductions: Vec<(Rc<str>, Reduction, Option<Mark>)>,
}

impl Lessons {
    pub fn summary(&mut self) -> &mut Option<Summary> {
        &mut self.window.summary
    }
}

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
}

impl Asking<'_> {
    pub async fn ask(
        &self,
        lessons: &mut Lessons,
        receiver: &Rc<Receiver>,
    ) -> Result<(Answer, Omitted)> {
        let name = self.model.name(&self.request.options);
        let fitting = Fitting::new(self, &name, &mut lessons.window);
        let known = lessons
            .reductions
            .iter()
            .filter(|(model, ..)| *model == name);
        let mut reductions: Vec<_> = known
            .map(|(_, reduction, end)| {
                (
                    *reduction,
                    end.as_ref()
                        .map_or(usize::MAX, |end| end.position(self.history)),
                )
            })
            .collect();
        reductions.extend(
            self.tells_rounds_as_text
                .then_some((Reduction::ToolRounds, usize::MAX)),
        );
        let (mut untried, mut overflows) = (REDUCTIONS.iter(), AFTER_OVERFLOW.iter());
        let (mut first_error, mut cure, mut refused_tokens) = (None::<Error>, None, f64::MAX);
        loop {
            let (system, mut items, mut omitted) = fitting.fit(&mut lessons.window).await?;
            sort(&mut reductions);
            for (reduction, reach) in &reductions {
                reduction.apply(&mut items, *reach, self.history.current(), &mut omitted);
            }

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
                    // Only the last step is known to be needed.
                    lessons.reductions.extend(cure.map(|(reduction, reach)| {
                        (
                            name,
                            reduction,
                            (reach < usize::MAX).then(|| Mark::new(self.history, reach)),
                        )
                    }));
                    return Ok((answer, omitted));
                }
                Err(error) if receiver.has_shown() => return Err(error),
                Err(error) => error,
            };
            self.request.signal.check()?;
            let (kind, status, words) = ServerError::classify(&error);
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
                lessons.window.limit =
                    Some(refused_tokens * share * words.stated_share().unwrap_or(1.0));
                cure = None;
            } else {
                let reach = |reduction: &Reduction| {
                    Some((
                        *reduction,
                        reduction
                            .reach(&items, self.history.current())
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
            ..self.request.clone()
        };
        self.model.ask(request, receiver).await?;
        let answer = receiver.reply.borrow_mut().conclude(self.runtime);
        answer.check_not_empty().map(|()| answer)
    }
}

/// A request of our own, such as for a note, beside a turn with this `request`. `None` if the answer is
/// blank, a refusal or cut short.
pub async fn ask_aside(
    model: &dyn Model,
    runtime: &dyn Runtime,
    request: &Request,
    messages: Vec<Message>,
) -> Result<Option<Rc<str>>> {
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
    Ok(Some(answer.content).filter(|text| is_whole && is_text(text)))
}
