//! Asks a model about a conversation and, if the server refuses or overflows, asks again with less.

use std::rc::Rc;

use super::{
    ContextWindow, History, Lessons, Omitted, Orphans, RequestOptions,
    files::{move_media_to_user, read_files},
    history::Item,
    output_format::Ladder,
    pair_calls,
    reduction::Reduction,
    remedies::{Refused, Remedies, Remedy},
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
        Message, Model, Purpose, Request,
        reply::{Answer, Receiver, Usage},
        transport::Failure,
    },
};

pub struct Asking<'a> {
    pub model: &'a dyn Model,
    pub runtime: &'a dyn Runtime,
    pub history: &'a dyn History,
    pub window: Option<&'a ContextWindow>,
    /// Its messages are the system's, which always stay.
    pub request: Request,
    /// The JSON Schema that the reply must fit.
    pub output: Option<Value>,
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
        let fitting = Fitting::new(self, &name, &mut lessons.window).await?;
        let window_before = lessons.window.clone();
        let mut standing = lessons.reductions(&name, self.history);
        standing.extend(
            self.tells_rounds_as_text
                .then_some((Reduction::ToolRounds, usize::MAX)),
        );
        let mut remedies = Remedies::new(self.formats(&name, lessons));
        let (mut first_error, mut refused_tokens) = (None::<Error>, None);
        let (current, mut overflowed_with_media) = (self.history.current(), false);
        loop {
            let mut request = remedies.formats.apply(self.request.clone());
            let (mut summary, mut items, mut omitted) =
                fitting.fit(&request.messages, &mut lessons.window).await?;
            let mut reductions = [standing.as_slice(), &remedies.reductions].concat();
            sort(&mut reductions);
            for (reduction, reach) in reductions {
                reduction.apply(&mut items, reach, current, &mut omitted);
                // The summary is of turns that are older still.
                summary.take_if(|_| reduction.leaves_out_turns() && reach > 0);
            }
            let system = with_summary(&request.messages, summary.as_ref());
            (request.messages, request.is_probe) = (system.clone(), first_error.is_some());

            // Counting may be costly, so it waits for an overflow.
            if let Some(refused) = refused_tokens.take()
                && fitting.tokens(&system, &items).await? >= refused
            {
                return Err(first_error.unwrap_or_else(|| {
                    Kind::ContextOverflow.error("the request cannot be made smaller")
                }));
            }

            let error = match self
                .send(request, items.clone(), &mut omitted, receiver)
                .await
            {
                Ok(mut answer) => {
                    // What media cost says nothing of how much text the model takes.
                    if overflowed_with_media {
                        lessons.window.return_to(&window_before);
                    }
                    let is_one_request = answer.sources.is_empty()
                        && answer.results.is_empty()
                        && !receiver.has_earlier_steps();
                    let reported = answer.usage.input.filter(|_| is_one_request);
                    let window = &mut lessons.window;
                    fitting
                        .learn(window, &window_before, (&system, &items), reported)
                        .await?;
                    answer.window = window.to_stored();
                    if let Some((schema, format)) =
                        self.output.as_ref().zip(remedies.formats.lesson())
                    {
                        lessons.note_format(Ladder::key(&name, schema), format);
                    }
                    lessons.note_reply(name, remedies.cure, self.history);
                    return Ok((answer, omitted));
                }
                Err(error) if receiver.has_shown() => return Err(error),
                Err(error) => error,
            };
            self.request.signal.check()?;
            let (kind, status, _) = Failure::classify(&error);
            // An agent runs tools of its own, so only a request that it turned away at the door may be made again.
            if self.model.is_agent() && !matches!(status, Some(400..500)) {
                return Err(error);
            }
            let refused = Refused {
                items: &items,
                current,
                has_summary: summary.is_some(),
            };
            match remedies.next(&error, &refused) {
                Some(Remedy::Shrink(share)) => {
                    let tokens = fitting.tokens(&system, &items).await?;
                    lessons.window.lower_limit(tokens * share, &window_before);
                    (refused_tokens, overflowed_with_media) = (Some(tokens), refused.has_media());
                }
                Some(Remedy::Changed) => {}
                None => {
                    let is_same_trouble = matches!(
                        kind,
                        Kind::RequestRejected | Kind::ServerError | Kind::ContextOverflow
                    );
                    return Err(first_error.filter(|_| is_same_trouble).unwrap_or(error));
                }
            }
            first_error.get_or_insert(error);
            let usage = receiver.reply.borrow_mut().conclude(self.runtime).usage;
            if usage.to_record().is_some() {
                self.history.note_usage(usage);
            }
            receiver.restart();
        }
    }

    fn formats(&self, model: &str, lessons: &Lessons) -> Ladder {
        match &self.output {
            None => Ladder::default(),
            Some(schema) if self.model.is_agent() => Ladder::for_agent(schema),
            Some(schema) => {
                let known = lessons.format(&Ladder::key(model, schema));
                Ladder::new(schema, model, &self.request.options, known)
            }
        }
    }

    /// The request has the system's messages, and `items` follow those.
    async fn send(
        &self,
        mut request: Request,
        mut items: Vec<Item>,
        omitted: &mut Omitted,
        receiver: &Rc<Receiver>,
    ) -> Result<Answer> {
        read_files(&mut items, self.history, self.runtime, omitted).await?;
        request
            .messages
            .extend(items.into_iter().map(|(_, message)| message));
        if let Some(orphans) = self.orphans {
            request.messages =
                move_media_to_user(pair_calls(request.messages, orphans), self.model.is_agent());
            request.is_paired = true;
        }
        self.model.ask(request, receiver).await?;
        receiver.answer(self.runtime)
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
                purpose: Purpose::Aside,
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
