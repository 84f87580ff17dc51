//! Runs the model's calls. Each gets a result whatever happens, and none is started twice unless its
//! tool says that it may be.

use std::rc::Rc;

use super::{Invocation, Output, Returned, Tool, coercion::parse_json_texts, execution::execute};
use crate::{
    activity::Status,
    base::{
        error::{Error, Fault, Kind, Result},
        new_id,
        task::{Task, all},
        value::{Record, Value},
    },
    chat::{CallEvent, Entry, Message, OpenCall, Outcome, Role},
    model::Call,
    service::{
        Context, Service,
        hooks::{self, Target},
        inbox,
        turn::Attempt,
    },
};

pub struct Runner<'a> {
    pub context: &'a Context,
    pub attempt: &'a Rc<Attempt>,
}

/// What becomes of a call for now.
enum Verdict {
    Returned(Vec<Box<dyn Returned>>),
    Abandoned,
    Waiting,
}

/// An error result that the tool did not give itself.
struct ErrorResult(Rc<str>, Value);

impl Returned for ErrorResult {
    fn subject(&self) -> Result<Value, Value> {
        Err(self.1.clone())
    }

    fn read(&self) -> Result<Output> {
        Ok(Output {
            text: self.0.clone(),
            ..Output::default()
        })
    }
}

pub(super) fn failure(service: &Service, error: &Error) -> Box<dyn Returned> {
    let problem = error.describe();
    let subject = match error.fault() {
        Fault::Thrown(thrown) if !error.facts().name.is_empty() => thrown.clone(),
        _ => service.platform.error(&problem),
    };
    Box::new(ErrorResult(format!("Error: {problem}").into(), subject))
}

pub fn result_message(
    service: &Service,
    call: &Call,
    output: Output,
    outcome: Option<Outcome>,
) -> Message {
    let details = Record::new()
        .with("name", call.name.clone())
        .with_some("data", output.data);
    let message = Message::new(Role::Tool, output.text, service.runtime.as_ref());
    Message {
        details,
        attachments: output.attachments,
        ..message
    }
    .answering(call.id.clone(), outcome)
}

pub(super) fn result_of(service: &Service, call: &Call, returned: &dyn Returned) -> Message {
    match returned.read() {
        Ok(output) => result_message(
            service,
            call,
            output,
            returned.subject().is_err().then_some(Outcome::Error),
        ),
        Err(error) => result_of(service, call, failure(service, &error).as_ref()),
    }
}

pub(super) fn no_such_tool(name: &str) -> Error {
    Kind::Plain.error(format!("there is no tool named \"{name}\""))
}

impl Runner<'_> {
    /// Settles the calls that have no result, but for those that wait. With a `refusal`, none is run.
    pub async fn run_open_calls(&self, refusal: Option<&'static str>) -> Result<()> {
        let service = &self.context.service;
        let epoch = service.chat.epoch();
        let is_due = |call: &OpenCall| self.attempt.is_aborted() || !call.is_waiting();
        while service.chat.epoch() == epoch {
            let mut due = service.chat.tree().open_calls();
            due.retain(is_due);
            // A result answers every call with its id.
            due.dedup_by(|a, b| a.call.id == b.call.id);
            if due.is_empty() {
                break;
            }
            service.activity.enter(Status::Tools);
            if !self.context.app.settings()?.runs_tools_in_parallel {
                for call in due {
                    // A hook or an earlier tool may have decided it, or cleared the chat.
                    let call = service.chat.tree().still_open(&call);
                    if let Some(call) =
                        call.filter(|call| service.chat.epoch() == epoch && is_due(call))
                    {
                        self.settle(call, refusal, epoch).await?;
                    }
                }
                continue;
            }
            let settle = |call| {
                let (context, attempt) = (self.context.clone(), self.attempt.clone());
                Box::pin(async move {
                    Runner {
                        context: &context,
                        attempt: &attempt,
                    }
                    .settle(call, refusal, epoch)
                    .await
                }) as Task<()>
            };
            all(
                |task| service.runtime.spawn(task),
                due.into_iter().map(settle).collect(),
            )
            .await?;
        }
        Ok(())
    }

    async fn settle(&self, mut call: OpenCall, refusal: Option<&str>, epoch: u32) -> Result<()> {
        let service = &self.context.service;
        if call.is_waiting() {
            return self.cancel_waiting(call).await;
        }
        // This is asked first, since a hook may take the tool away while it runs.
        let is_transient = self
            .context
            .app
            .tool(&call.call.name)?
            .is_some_and(|tool| tool.is_transient());
        let verdict = match refusal {
            _ if self.attempt.is_aborted()
                || call.facts.started == Some(false)
                || call.is_foreign =>
            {
                Verdict::Abandoned
            }
            Some(refusal) => self.failed(&Kind::Plain.error(refusal)),
            None if call.is_remote => self.hold(&call).await?,
            None => self.run(&mut call).await?,
        };
        let mut results = Vec::new();
        match verdict {
            Verdict::Waiting => {}
            Verdict::Abandoned => results
                .push(call.abandoned(new_id(service.runtime.as_ref()), service.runtime.now())),
            Verdict::Returned(returned) => {
                for one in returned {
                    let result = self.reviewed(&call.call, one.as_ref()).await;
                    results.push(self.keep_text(result, is_transient));
                }
            }
        }
        let in_line = self.attempt.writes.join().served().await;
        let results: Vec<_> = results
            .into_iter()
            .filter(|_| service.chat.epoch() == epoch)
            .map(Rc::new)
            .collect();
        let entries: Vec<_> = results.iter().cloned().map(Entry::Message).collect();
        let written = (!entries.is_empty()).then(|| service.chat.write(entries));
        service
            .activity
            .set_progress(&call.call.id, Value::Undefined);
        let Some(written) = written else {
            return Ok(());
        };
        let written = async {
            let _in_line = in_line;
            written.await
        };
        inbox::with_hooks(self.context, Box::pin(written), results).await
    }

    /// A decision on the call may be on its way to the file, and then that counts.
    pub async fn cancel_waiting(&self, call: OpenCall) -> Result<()> {
        let runtime = self.context.service.runtime.as_ref();
        let result = Rc::new(call.abandoned(new_id(runtime), runtime.now()));
        let entry = Entry::Message(result.clone());
        let written = self.context.service.chat.write_with(move |tree| {
            Ok(Vec::from_iter(
                tree.still_open(&call).map(|_| entry.clone()),
            ))
        });
        if written.await? {
            hooks::fire_message(self.context, &result).await;
        }
        Ok(())
    }

    /// The message for what a tool returned, once the hooks have seen that.
    pub(super) async fn reviewed(&self, call: &Call, returned: &dyn Returned) -> Message {
        let (target, subject) = match returned.subject() {
            Ok(result) => (Target::ToolAfter, result),
            Err(error) => (Target::ToolError, error),
        };
        hooks::fire_tool(self.context, target, call, &subject).await;
        result_of(&self.context.service, call, returned)
    }

    fn failed(&self, error: &Error) -> Verdict {
        Verdict::Returned(vec![failure(&self.context.service, error)])
    }

    /// A call that a remote agent runs needs only its approval here and, in a chat that syncs, a claim.
    async fn hold(&self, call: &OpenCall) -> Result<Verdict> {
        let event = match call.facts.is_approved {
            true => CallEvent::Wanted,
            false => CallEvent::Asked {
                approval: self.id_to_ask_by(call),
            },
        };
        let _in_line = self.attempt.writes.join().served().await;
        self.context
            .service
            .chat
            .write(vec![call.entry(event)])
            .await?;
        Ok(Verdict::Waiting)
    }

    /// The hooks go first, so that what is checked, approved, stored and run is one and the same.
    async fn run(&self, call: &mut OpenCall) -> Result<Verdict> {
        let Self { context, attempt } = self;
        let service = &context.service;
        let Some(tool) = context.app.tool(&call.call.name)? else {
            return Ok(self.failed(&no_such_tool(&call.call.name)));
        };
        let is_new = !call.facts.is_approved && call.facts.started.is_none() && !call.is_wanted;
        if is_new && !attempt.offers(&call.call.name) {
            let problem = format!(
                "the tool \"{}\" is not on offer in this step",
                call.call.name
            );
            return Ok(self.failed(&Kind::Plain.error(problem)));
        }
        let given = match call.call.parse_arguments() {
            Ok(given) => given,
            Err(problem) => return Ok(self.failed(&Kind::Plain.error(problem))),
        };
        // It was safe to repeat when it started, but the app has changed since.
        if call.facts.started.is_some() && !tool.is_idempotent() {
            return Ok(Verdict::Abandoned);
        }
        let mut arguments = service.platform.share(&given.clone().into());
        let mut entries = Vec::new();
        let mut needs_approval = false;
        if is_new {
            let before = arguments.to_json()?;
            arguments = self
                .with_texts_parsed(tool.as_ref(), &given)
                .await?
                .unwrap_or(arguments);
            hooks::fire_tool(context, Target::ToolBefore, &call.call, &arguments).await;
            let _calling = context.calling_tool();
            let examined = attempt.until_aborted(Box::pin(async {
                let edited = arguments
                    .to_json()?
                    .string()
                    .filter(|after| before.as_str() != Some(after));
                tool.check(&arguments).await?;
                Ok((
                    edited,
                    tool.needs_approval(&arguments, &call.call.id).await?,
                ))
            }));
            let edited;
            (edited, needs_approval) = match examined.await {
                Ok(Some(examined)) => examined,
                Ok(None) => return Ok(Verdict::Abandoned),
                // In doubt, it does not run.
                Err(error) => return Ok(self.failed(&error)),
            };
            entries.extend(edited.map(|arguments| call.with_arguments(arguments)));
        }
        if attempt.is_aborted() {
            return Ok(Verdict::Abandoned);
        }

        let event = match () {
            () if needs_approval => CallEvent::Asked {
                approval: self.id_to_ask_by(call),
            },
            () if tool.is_answered_by_app() => CallEvent::Pending {
                id: self.id_to_ask_by(call),
            },
            () if call.needs_claim => CallEvent::Wanted,
            () => CallEvent::Started {
                idempotent: tool.is_idempotent(),
            },
        };
        let starts = matches!(event, CallEvent::Started { .. });
        if starts && call.facts.claim.is_some() && call.facts.started.is_none() {
            // Another device may have approved other arguments, in a row that sorts before this start.
            entries.push(call.with_arguments(call.call.arguments.clone()));
        }
        entries.push(call.entry(event));
        let in_line = attempt.writes.join().served().await;
        service.chat.write(entries).await?;
        drop(in_line);
        match () {
            () if !starts => return Ok(Verdict::Waiting),
            () if attempt.is_aborted() => return Ok(Verdict::Abandoned),
            () => call.facts.started = Some(false),
        }

        let (activity, call_id) = (service.activity.clone(), call.call.id.clone());
        let progress = Rc::new(move |progress| activity.set_progress(&call_id, progress));
        let invocation = Invocation {
            progress,
            ..Invocation::new(service, call.call.id.clone())
        };
        let returned =
            execute(self, tool.as_ref(), &call.call.name, &arguments, invocation).await?;
        Ok(returned.map_or(Verdict::Abandoned, Verdict::Returned))
    }

    /// The arguments with their JSON texts parsed, if they have any and that makes them fit the tool's schema.
    async fn with_texts_parsed(&self, tool: &dyn Tool, given: &Record) -> Result<Option<Value>> {
        let Some(parsed) = tool
            .schema()
            .and_then(|schema| parse_json_texts(given, &schema))
        else {
            return Ok(None);
        };
        let parsed = self.context.service.platform.share(&parsed.into());
        let fits = async { Ok(tool.check(&parsed).await.is_ok()) };
        let fits = self.attempt.until_aborted(Box::pin(fits)).await?;
        Ok((fits == Some(true)).then_some(parsed))
    }

    /// The call's own, unless an earlier call had it: a late click on that one must not decide this.
    fn id_to_ask_by(&self, call: &OpenCall) -> Rc<str> {
        match &call.facts.approval {
            Some(own) => own.clone(),
            None if self
                .context
                .service
                .chat
                .tree()
                .may_have_asked(&call.call.id) =>
            {
                format!("{}-{}", call.call.id, call.message).into()
            }
            None => call.call.id.clone(),
        }
    }
}
