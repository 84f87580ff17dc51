//! Hooks that are written as JSON.

use std::{any::Any, rc::Rc};

use crate::{
    base::value::{Record, Value, json},
    chat::{Message, Origin, Role},
    service::{
        Context, Platform, Reaction, Service,
        chunks::ChunkType,
        hooks::{Filters, Hook, HookAction, Target},
        inbox,
    },
};

struct Definition {
    label: Rc<str>,
    steps: Vec<Value>,
}

/// Gives the file's hooks, and for each that is left out the reason.
pub fn read_hook_file(text: &str, platform: &dyn Platform) -> Vec<Result<Hook, String>> {
    let definitions = match json::parse(text) {
        Ok(Value::Array(definitions)) => definitions,
        Ok(definition) => vec![definition],
        Err(error) => return vec![Err(format!("it is not JSON ({error})"))],
    };
    let enabled = definitions
        .iter()
        .filter(|definition| *definition.field("enabled") != false.into());
    enabled
        .map(|definition| read_hook(definition, platform))
        .collect()
}

fn read_hook(definition: &Value, platform: &dyn Platform) -> Result<Hook, String> {
    let unknown = |key: &str, value: &Value| format!("{key} cannot be {}", json::stringify(value));
    let event = Some(definition.field("event")).filter(|event| !event.is_nullish());
    let (target, key, is_known): (_, _, fn(&Value) -> bool) =
        match definition.field("target").as_str() {
            Some("chat") => (Target::Message, "roles", |role| Role::named(role).is_some()),
            Some("stream") => (Target::Chunk, "chunks", |kind| {
                ChunkType::named(kind).is_some()
            }),
            Some("tool") => {
                let target = event
                    .map_or(Some(Target::ToolAfter), Target::named)
                    .filter(|target| target.group() == "tool");
                (
                    target.ok_or_else(|| unknown("event", definition.field("event")))?,
                    "tools",
                    |name| name.as_str().is_some(),
                )
            }
            _ => return Err(unknown("target", definition.field("target"))),
        };
    // A filter that is mistyped must not come to match everything.
    let only = listed(definition.field(key));
    if let Some(name) = only.iter().find(|name| !is_known(name)) {
        return Err(unknown(key, name));
    }
    let mut steps = listed(definition.field("actions")).to_vec();
    if definition.field("actions").is_nullish() {
        steps.push(Record::new().with("type", "log").into());
    }
    let label = definition
        .field("label")
        .as_str()
        .unwrap_or_default()
        .into();
    let only = only
        .iter()
        .filter_map(|name| name.as_str().map(Rc::from))
        .collect();
    let filters = Filters {
        only,
        regex: definition.field("regex").clone(),
        max_triggers: definition.field("maxTriggers").clone(),
    };
    Hook::new(
        target,
        filters,
        HookAction::Run(Rc::new(Definition { label, steps })),
        platform,
    )
    .map_err(|error| error.describe())
}

/// One value stands for a list of it.
fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Undefined | Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// The label and target of each JSON hook that the service has.
pub fn describe_json_hooks(service: &Service) -> Vec<Record> {
    let describe = |(target, reaction): (Target, Rc<dyn Reaction>)| {
        Some(
            (reaction.as_ref() as &dyn Any)
                .downcast_ref::<Definition>()?
                .identity(target),
        )
    };
    service
        .hooks
        .reactions()
        .into_iter()
        .filter_map(describe)
        .collect()
}

impl Definition {
    fn identity(&self, target: Target) -> Record {
        Record::new()
            .with("label", self.label.clone())
            .with("target", target.group())
    }
}

impl Reaction for Definition {
    fn run(&self, context: &Context, target: Target, variables: Record) {
        let (service, variables) = (&context.service, self.identity(target).overlay(variables));
        // First, so that no other step makes the text show.
        if self
            .steps
            .iter()
            .any(|step| step.field("type").as_str() == Some("interrupt"))
        {
            service.filter_reply();
        }
        for step in &self.steps {
            let message = || match step.field("message").as_str() {
                Some(template) => fill_template(template, &variables),
                None => json::stringify(&variables),
            };
            match step.field("type").as_str() {
                Some(method @ ("log" | "warn" | "info" | "debug")) => {
                    service.platform.console(method, &message())
                }
                Some("interrupt") => service.interrupt(step.field("resend").is_truthy()),
                Some("queue-resend") => service.set_needs_resend(),
                Some("queue-message") => {
                    let role = Role::named(step.field("role"))
                        .filter(|role| Origin::usual_for(*role) != Origin::System)
                        .unwrap_or(Role::Assistant);
                    let call_id = (role == Role::Tool)
                        .then(|| format!("inject-{}", service.runtime.now() as u64).into());
                    let message = Message {
                        origin: Origin::Hook,
                        call_id,
                        ..Message::new(role, message(), service.runtime.as_ref())
                    };
                    // Nobody can await it.
                    drop(inbox::enqueue(context, vec![message]));
                }
                _ => {
                    let (label, kind) = (
                        json::stringify(&self.label),
                        json::stringify(step.field("type")),
                    );
                    return service.warn(&format!(
                        "the JSON hook {label} stops at the unknown action {kind}"
                    ));
                }
            }
        }
    }
}

/// Fills in each `{{name}}` that is known. What is filled in is not looked at again.
pub fn fill_template(mut rest: &str, variables: &Record) -> String {
    let mut message = String::new();
    while let Some((before, after)) = rest.split_once("{{") {
        message += before;
        let end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let named = end.and_then(|end| after.split_at_checked(end));
        let known = named.and_then(|(name, after)| {
            Some((variables.get(name).as_str()?, after.strip_prefix("}}")?))
        });
        let (text, after) =
            known.unwrap_or(("{", rest.get(before.len() + 1..).unwrap_or_default()));
        message += text;
        rest = after;
    }
    message + rest
}
