//! Runs the model's calls. Each gets a result whatever happens, and none is started twice unless its
//! tool says that it may be.

use std::rc::Rc;

use futures_lite::future::or;

use super::{Operation, hooks::Target, run::Attempt};
use crate::{
    activity::Status,
    base::{
        error::{Error, Fault, Kind, Result},
        new_id,
        value::{Record, Value, json, shortened, trim},
    },
    service::chat::{CallEvent, Message, OpenCall, Outcome, Role},
};

/// After an interrupt, how long a tool has to return. It may have made that interrupt itself.
const GRACE_MS: u32 = 250;

/// One of the results that a tool gave.
struct Output {
    text: Rc<str>,
    /// For the after hooks, or for the error hooks.
    subject: Result<Value, Value>,
}

pub fn parse_arguments(text: &str) -> Result<Value, String> {
    match json::parse(if trim(text).is_empty() { "{}" } else { text }) {
        Ok(arguments @ Value::Record(_)) => Ok(arguments),
        Ok(_) => Err("the arguments are not a JSON object".to_owned()),
        Err(error) => Err(format!("the arguments are not valid JSON ({error})")),
    }
}

impl Operation {
    pub(super) fn tool_names(&self) -> Result<Vec<Rc<str>>> {
        let names = self
            .app
            .ask("toolNames", &[])?
            .into_array()?
            .unwrap_or_default();
        Ok(names.iter().filter_map(Value::text).collect())
    }

    /// Settles the calls that have no result, in turn, but for those that wait for approval. With a
    /// `refusal`, none is run.
    pub(super) async fn run_open_calls(
        &self,
        attempt: &Attempt,
        refusal: Option<&str>,
    ) -> Result<()> {
        let epoch = self.chat.epoch();
        while self.chat.epoch() == epoch {
            let open = self.chat.tree().open_calls();
            let Some(call) = open
                .into_iter()
                .find(|call| attempt.is_aborted() || !call.awaits_approval())
            else {
                break;
            };
            self.activity.enter(Status::Tools);
            let results = match refusal {
                _ if attempt.is_aborted() || call.facts.started == Some(false) => {
                    self.abandon(&call)
                }
                Some(refusal) => self.report(&call, vec![self.failure(refusal)]).await,
                None => self.run_call(call, attempt).await?,
            };
            if self.chat.epoch() == epoch {
                self.add(results).await?;
            }
        }
        Ok(())
    }

    /// Gives no results if it now waits for approval.
    async fn run_call(&self, mut call: OpenCall, attempt: &Attempt) -> Result<Vec<Message>> {
        let tool = self.app.ask("tool", &[call.call.name.clone().into()])?;
        let arguments = match tool.is_nullish() {
            true => Err(format!("there is no tool named \"{}\"", call.call.name)),
            false => parse_arguments(&call.call.arguments),
        };
        let arguments = match arguments {
            Ok(arguments) => arguments,
            Err(problem) => return Ok(self.report(&call, vec![self.failure(&problem)]).await),
        };
        let idempotent = tool.member("idempotent").is_ok_and(|flag| flag.is_true());
        // It was safe to repeat when it started, but the app has changed since.
        if call.facts.started.is_some() && !idempotent {
            return Ok(self.abandon(&call));
        }
        if !call.facts.is_approved && call.facts.started.is_none() {
            let calling = self.calling_tool();
            let subject = [tool.clone(), arguments.clone()];
            let asked = Box::pin(self.app.wait_for("needsApproval", &subject));
            let needed = attempt.until_aborted(asked).await;
            drop(calling);
            match needed {
                Ok(None) => return Ok(self.abandon(&call)),
                Ok(Some(needed)) if needed.is_truthy() => {
                    return self.ask_approval(&call).await.map(|()| Vec::new());
                }
                Ok(Some(_)) => {}
                // In doubt, it does not run.
                Err(error) => return Ok(self.report(&call, vec![self.thrown(&error)]).await),
            }
        }

        let arguments = self.platform.share(&arguments);
        self.fire_tool(Target::ToolBefore, &call.call.name, &arguments)
            .await;
        if !attempt.is_aborted() {
            self.chat
                .write(vec![call.entry(CallEvent::Started { idempotent })])
                .await?;
        }
        if attempt.is_aborted() {
            return Ok(self.abandon(&call));
        }
        call.facts.started = Some(false);
        let context = Record::new()
            .with("signal", attempt.signal.clone())
            .with("callId", call.call.id.clone());
        let given_up = async {
            attempt.interrupted.fired().await;
            self.runtime.sleep(GRACE_MS).await;
            None
        };
        Ok(
            match or(
                async { Some(self.execute(&tool, arguments, context).await) },
                given_up,
            )
            .await
            {
                Some(outputs) => self.report(&call, outputs).await,
                None => self.abandon(&call),
            },
        )
    }

    /// Runs a tool without hooks, and queues the call and its results together.
    pub async fn inject_call(&self, name: Value, arguments: Value) -> Result<()> {
        let tool = self.app.ask("tool", std::slice::from_ref(&name))?;
        let name = name.as_str().unwrap_or_default();
        if tool.is_nullish() {
            return Err(Kind::Plain.error(format!("there is no tool named \"{name}\"")));
        }
        let arguments = if arguments.is_nullish() {
            Record::new().into()
        } else {
            arguments
        };
        let function = Record::new()
            .with("name", name)
            .with("arguments", arguments.to_json()?);
        let random = new_id(self.runtime.as_ref());
        let id: Rc<str> = format!(
            "{name}-{}-{}",
            self.runtime.now() as u64,
            shortened(&random, 6)
        )
        .into();
        let signal = self.platform.abort_controller()?.member("signal")?;
        let resets = self.resets.get();
        let outputs = self
            .execute(
                &tool,
                arguments,
                Record::new()
                    .with("signal", signal)
                    .with("callId", id.clone()),
            )
            .await;
        if self.resets.get() != resets {
            return Ok(());
        }

        let call = Record::new()
            .with("id", id.clone())
            .with("type", "function")
            .with("function", function);
        let message = Message {
            calls: vec![crate::model::Call::read(&call.into())],
            ..Message::new(Role::Assistant, "", self.runtime.as_ref())
        };
        self.enqueue(
            [message]
                .into_iter()
                .chain(outputs.iter().map(|output| self.result(&id, output))),
        )
        .await
    }

    /// At least one output.
    async fn execute(&self, tool: &Value, arguments: Value, context: Record) -> Vec<Output> {
        let _calling = self.calling_tool();
        let outputs = async {
            let results = tool
                .invoke("execute", &[arguments, context.into()])?
                .awaited()
                .await?;
            results
                .into_array()?
                .unwrap_or_default()
                .into_iter()
                .map(|result| self.output(result))
                .collect()
        };
        match outputs.await {
            Ok::<Vec<_>, Error>(outputs) if outputs.is_empty() => {
                vec![self.failure("the tool ran but returned no result")]
            }
            Ok(outputs) => outputs,
            Err(error) => vec![self.thrown(&error)],
        }
    }

    fn output(&self, result: Value) -> Result<Output> {
        let text = result.member("result")?.into_text()?;
        if result.member("status")?.as_str() != Some("error") {
            return Ok(Output {
                text,
                subject: Ok(result),
            });
        }
        let error = result.member("error")?;
        let is_error = error.member("message")?.as_str().is_some();
        Ok(Output {
            subject: Err(if is_error {
                error
            } else {
                self.platform.error(&text)
            }),
            text,
        })
    }

    fn failure(&self, problem: &str) -> Output {
        Output {
            text: format!("Error: {problem}").into(),
            subject: Err(self.platform.error(problem)),
        }
    }

    fn thrown(&self, error: &Error) -> Output {
        let output = self.failure(&error.describe());
        match error.fault() {
            Fault::Thrown(thrown)
                if thrown.member("message").is_ok_and(|m| m.as_str().is_some()) =>
            {
                Output {
                    subject: Err(thrown.clone()),
                    ..output
                }
            }
            _ => output,
        }
    }

    /// Fires each output's hooks, and gives the tool messages. An after hook may edit its result.
    async fn report(&self, call: &OpenCall, outputs: Vec<Output>) -> Vec<Message> {
        let mut results = Vec::new();
        for mut output in outputs {
            match &output.subject {
                Ok(result) => {
                    self.fire_tool(Target::ToolAfter, &call.call.name, result)
                        .await;
                    output.text = result
                        .member("result")
                        .and_then(Value::into_text)
                        .unwrap_or(output.text);
                }
                Err(error) => {
                    self.fire_tool(Target::ToolError, &call.call.name, error)
                        .await
                }
            }
            results.push(self.result(&call.call.id, &output));
        }
        results
    }

    fn result(&self, call_id: &Rc<str>, output: &Output) -> Message {
        let outcome = output.subject.is_err().then_some(Outcome::Error);
        Message::new(Role::Tool, output.text.clone(), self.runtime.as_ref())
            .answering(call_id.clone(), outcome)
    }

    fn abandon(&self, call: &OpenCall) -> Vec<Message> {
        vec![call.abandoned(new_id(self.runtime.as_ref()), self.runtime.now())]
    }
}
