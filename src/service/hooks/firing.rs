//! Runs the hooks for an event. A hook's failure is logged, and stops nothing.

use std::rc::Rc;

use super::{Action, Definition, Hook, Target};
use crate::{
    base::{
        error::Result,
        value::{Record, Value, json},
    },
    service::{
        Operation,
        chat::{Message, Origin, Role},
        chunks::Chunk,
    },
};

impl Operation {
    pub async fn fire(&self, phase: Target) {
        for hook in self.hooks.matching(phase, "") {
            self.run_and_wait(&hook, &Vec::new, &Record::new).await;
        }
    }

    pub async fn fire_message(&self, message: &Message) {
        for hook in self.hooks.matching(Target::Message, message.role.as_str()) {
            // Or a JSON hook that queues a message would answer itself for ever.
            if message.origin == Origin::Hook && matches!(hook.action, Action::Run(_)) {
                continue;
            }
            let (array, whole) = match hook
                .pattern
                .as_ref()
                .map(|pattern| pattern.first(&message.content))
            {
                Some(None) => continue,
                Some(Some(found)) => (
                    found.array,
                    message.content.get(found.bytes).unwrap_or_default(),
                ),
                None => (vec![message.content.clone()].into(), &*message.content),
            };
            let arguments = || vec![self.message_record(message).into(), array.clone()];
            let variables = || {
                let variables = Record::new().with("role", message.role.as_str());
                variables
                    .with("content", message.content.clone())
                    .with("match", whole)
            };
            self.run_and_wait(&hook, &arguments, &variables).await;
        }
    }

    /// Not awaited, so that a slow hook cannot hold up the stream.
    pub fn fire_chunk(&self, chunk: &Chunk) {
        for hook in self.hooks.matching(Target::Chunk, chunk.kind.as_str()) {
            let matches = match (
                &hook.pattern,
                hook.scanners.borrow_mut().get_mut(chunk.kind as usize),
            ) {
                (Some(pattern), Some(scanner)) => scanner
                    .push(&chunk.text, pattern.as_ref())
                    .into_iter()
                    .map(Some)
                    .collect(),
                _ => vec![None],
            };
            for found in matches {
                let arguments = || vec![chunk.to_record(self.platform.as_ref()).into()];
                let variables = || {
                    Record::new()
                        .with("type", chunk.kind.as_str())
                        .with(chunk.text_key(), chunk.text.clone())
                        .with_some("toolCallId", chunk.details.get("toolCallId").text())
                        .with_some("match", found.clone())
                };
                let _calling = self.calling_hook();
                match self.run(&hook, &arguments, &variables) {
                    Ok(returned) => self.platform.detach(&returned, true),
                    Err(error) => self.runtime.log_error(error),
                }
            }
        }
    }

    /// `subject` is the arguments, the result or the error.
    pub async fn fire_tool(&self, target: Target, name: &Rc<str>, subject: &Value) {
        for hook in self.hooks.matching(target, name) {
            let arguments = || match target {
                Target::ToolAfter => vec![subject.clone()],
                _ => vec![name.clone().into(), subject.clone()],
            };
            let variables = || {
                let (key, value) = match target {
                    Target::ToolBefore => ("args", Ok(subject.clone())),
                    Target::ToolAfter => ("result", subject.member("result")),
                    _ => ("error", subject.member("message")),
                };
                let text = value.and_then(Value::into_text).unwrap_or_default();
                Record::new()
                    .with("event", target.as_str())
                    .with("name", name.clone())
                    .with(key, text)
            };
            self.run_and_wait(&hook, &arguments, &variables).await;
        }
    }

    async fn run_and_wait(
        &self,
        hook: &Hook,
        arguments: &dyn Fn() -> Vec<Value>,
        variables: &dyn Fn() -> Record,
    ) {
        let _calling = self.calling_hook();
        let finished = async { Ok(self.run(hook, arguments, variables)?.awaited().await?) };
        if let Err(error) = finished.await {
            self.runtime.log_error(error);
        }
    }

    fn run(
        &self,
        hook: &Hook,
        arguments: &dyn Fn() -> Vec<Value>,
        variables: &dyn Fn() -> Record,
    ) -> Result<Value> {
        match &hook.action {
            _ if !hook.take_firing() => {}
            Action::Call(number) => {
                return self
                    .app
                    .ask("callHook", &[u64::from(*number).into(), arguments().into()]);
            }
            Action::Run(definition) => self.run_steps(
                definition,
                &definition.identity(hook.target).overlay(variables()),
            ),
        }
        Ok(Value::Undefined)
    }

    fn run_steps(&self, definition: &Definition, variables: &Record) {
        for step in &definition.steps {
            let message = || Definition::message(step, variables);
            match step.field("type").as_str() {
                Some(method @ ("log" | "warn" | "info" | "debug")) => {
                    self.platform.console(method, &message())
                }
                Some("interrupt") => self.filter_out(step.field("resend").is_truthy()),
                Some("queue-resend") => self.set_needs_resend(),
                Some("queue-message") => {
                    let role = Role::named(step.field("role"))
                        .filter(|role| role.usual_origin() != Origin::System);
                    let role = role.unwrap_or(Role::Assistant);
                    drop(self.enqueue(
                        [
                            Message {
                                origin: Origin::Hook,
                                call_id: (role == Role::Tool).then(|| {
                                    format!("inject-{}", self.runtime.now() as u64).into()
                                }),
                                ..Message::new(role, message(), self.runtime.as_ref())
                            },
                        ],
                    ));
                }
                _ => {
                    let (label, kind) = (
                        json::stringify(variables.get("label")),
                        json::stringify(step.field("type")),
                    );
                    return self.warn(&format!(
                        "the JSON hook {label} stops at the unknown action {kind}"
                    ));
                }
            }
        }
    }
}
