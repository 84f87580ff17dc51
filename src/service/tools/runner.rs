//! Runs the model's calls. Each gets a result whatever happens, and none is started twice unless its
//! tool says that it may be.

use std::rc::Rc;

use futures_lite::future::or;

use super::{Invocation, Output, Returned, Tool, transient::without_text};
use crate::{
    activity::Status,
    base::{
        error::{Error, Fault, Kind, Result},
        new_id,
        task::{Task, all},
        value::{Record, Value, shortened},
    },
    chat::{Amendment, CallEvent, Entry, Message, OpenCall, Outcome, Role},
    model::Call,
    service::{
        Context, Service,
        hooks::{self, Target},
        inbox,
        run::Attempt,
    },
};

/// After an interrupt, how long a tool has to return. It may have made that interrupt itself.
const GRACE_MS: u32 = 250;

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

fn failure(service: &Service, error: &Error) -> Box<dyn Returned> {
    let problem = error.describe();
    let subject = match error.fault() {
        Fault::Thrown(thrown) if !error.facts().name.is_empty() => thrown.clone(),
        _ => service.platform.error(&problem),
    };
    Box::new(ErrorResult(format!("Error: {problem}").into(), subject))
}

pub(super) fn result_message(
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

fn result_of(service: &Service, call: &Call, returned: &dyn Returned) -> Message {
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

/// At least one result.
pub(super) async fn execute(
    context: &Context,
    tool: &dyn Tool,
    arguments: &Value,
    call: Invocation,
) -> Vec<Box<dyn Returned>> {
    let _calling = context.calling_tool();
    let error = match tool.execute(arguments, call).await {
        Ok(results) if !results.is_empty() => return results,
        Ok(_) => Kind::Plain.error("the tool ran but returned no result"),
        Err(error) => error,
    };
    vec![failure(&context.service, &error)]
}

fn no_such_tool(name: &str) -> Error {
    Kind::Plain.error(format!("there is no tool named \"{name}\""))
}

impl Runner<'_> {
    /// Settles the calls that have no result, but for those that wait. With a `refusal`, none is run.
    pub async fn run_open_calls(&self, refusal: Option<&'static str>) -> Result<()> {
        let service = &self.context.service;
        let epoch = service.chat.epoch();
        while service.chat.epoch() == epoch {
            let mut due = service.chat.tree().open_calls();
            due.retain(|call| self.attempt.is_aborted() || !call.is_waiting());
            // A result answers every call with its id.
            due.dedup_by(|a, b| a.call.id == b.call.id);
            if due.is_empty() {
                break;
            }
            service.activity.enter(Status::Tools);
            if !self.context.app.settings()?.runs_tools_in_parallel {
                self.settle(due.swap_remove(0), refusal, epoch).await?;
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
        let written = (service.chat.epoch() == epoch)
            .then(|| inbox::add(self.context, results.into_iter().map(Rc::new).collect()));
        service
            .activity
            .set_progress(&call.call.id, Value::Undefined);
        match written {
            Some(written) => written.await,
            None => Ok(()),
        }
    }

    /// The message for what a tool returned, once the hooks have seen that.
    pub(super) async fn reviewed(&self, call: &Call, returned: &dyn Returned) -> Message {
        let (target, subject) = match returned.subject() {
            Ok(result) => (Target::ToolAfter, result),
            Err(error) => (Target::ToolError, error),
        };
        hooks::fire_tool(self.context, target, &call.name, &subject).await;
        result_of(&self.context.service, call, returned)
    }

    fn failed(&self, error: &Error) -> Verdict {
        Verdict::Returned(vec![failure(&self.context.service, error)])
    }

    /// The hooks go first, so that what is checked, approved, stored and run is one and the same.
    async fn run(&self, call: &mut OpenCall) -> Result<Verdict> {
        let Self { context, attempt } = self;
        let service = &context.service;
        let Some(tool) = context.app.tool(&call.call.name)? else {
            return Ok(self.failed(&no_such_tool(&call.call.name)));
        };
        let arguments = match call.call.parse_arguments() {
            Ok(arguments) => service.platform.share(&arguments.into()),
            Err(problem) => return Ok(self.failed(&Kind::Plain.error(problem))),
        };
        // It was safe to repeat when it started, but the app has changed since.
        if call.facts.started.is_some() && !tool.is_idempotent() {
            return Ok(Verdict::Abandoned);
        }
        let mut entries = Vec::new();
        let mut needs_approval = false;
        if !call.facts.is_approved && call.facts.started.is_none() && !call.is_wanted {
            let before = arguments.to_json()?;
            hooks::fire_tool(context, Target::ToolBefore, &call.call.name, &arguments).await;
            let _calling = context.calling_tool();
            let examined = attempt.until_aborted(Box::pin(async {
                let edited = arguments
                    .to_json()?
                    .string()
                    .filter(|after| before.as_str() != Some(after));
                tool.check(&arguments).await?;
                Ok((edited, tool.needs_approval(&arguments).await?))
            }));
            let edited;
            (edited, needs_approval) = match examined.await {
                Ok(Some(examined)) => examined,
                Ok(None) => return Ok(Verdict::Abandoned),
                // In doubt, it does not run.
                Err(error) => return Ok(self.failed(&error)),
            };
            entries.extend(edited.map(|arguments| {
                Entry::Amend(
                    call.message.clone(),
                    Amendment::Arguments {
                        call: call.call.id.clone(),
                        arguments,
                    },
                )
            }));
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
            () if call.facts.needs_claim => CallEvent::Wanted,
            () => CallEvent::Started {
                idempotent: tool.is_idempotent(),
            },
        };
        let starts = matches!(event, CallEvent::Started { .. });
        entries.push(call.entry(event));
        service.chat.write(entries).await?;
        match () {
            () if !starts => return Ok(Verdict::Waiting),
            () if attempt.is_aborted() => return Ok(Verdict::Abandoned),
            () => call.facts.started = Some(false),
        }

        let (activity, call_id) = (service.activity.clone(), call.call.id.clone());
        let progress = Rc::new(move |progress| activity.set_progress(&call_id, progress));
        let invocation = Invocation {
            progress,
            ..Invocation::new(service, call.call.id.clone(), attempt.signal())
        };
        let given_up = async {
            attempt.interrupted.fired().await;
            service.runtime.sleep(GRACE_MS).await;
            Verdict::Abandoned
        };
        Ok(or(
            async {
                Verdict::Returned(execute(context, tool.as_ref(), &arguments, invocation).await)
            },
            given_up,
        )
        .await)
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

/// Runs a tool without hooks, and queues the call and its results together.
pub async fn inject_call(context: &Context, name: &str, arguments: Value) -> Result<()> {
    let service = &context.service;
    let runtime = service.runtime.as_ref();
    let tool = context.app.tool(name)?.ok_or_else(|| no_such_tool(name))?;
    let arguments = if arguments.is_nullish() {
        service.platform.share(&Record::new().into())
    } else {
        arguments
    };
    let id = format!(
        "{name}-{}-{}",
        runtime.now() as u64,
        shortened(&new_id(runtime), 6)
    );
    let call = Call::new(&id, name, arguments.to_json()?.string().unwrap_or_default());
    let (resets, signal) = (
        service.resets.get(),
        service.platform.abort_controller()?.signal(),
    );
    let invocation = Invocation::new(service, call.id.clone(), signal);
    let returned = execute(context, tool.as_ref(), &arguments, invocation).await;
    if service.resets.get() != resets {
        return Ok(());
    }
    let message = Message {
        calls: vec![call.clone()],
        ..Message::new(Role::Assistant, "", runtime)
    };
    let results = returned
        .iter()
        .map(|one| without_text(result_of(service, &call, one.as_ref()), tool.is_transient()));
    inbox::enqueue(context, [message].into_iter().chain(results).collect())?.await
}
