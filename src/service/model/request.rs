//! The chat and the configuration as a request.

use std::rc::Rc;

use super::attachments::with_attachments;
use crate::{
    base::{
        error::Result,
        value::{Record, Value},
    },
    model::{
        Request,
        request::{Orphans, RequestOptions, pair_calls, plain},
    },
    service::{
        Operation, Platform,
        chat::{Message, Role},
    },
};

/// The fields of `OpenAIChatServiceConfiguration`, by their names in the body.
const OPENAI_OPTIONS: [(&str, &str); 8] = [
    ("temperature", "temperature"),
    ("max_completion_tokens", "maxCompletionTokens"),
    ("max_tokens", "maxTokens"),
    ("stop", "stop"),
    ("top_p", "topP"),
    ("reasoning_effort", "reasoningEffort"),
    ("tool_choice", "toolChoice"),
    ("verbosity", "verbosity"),
];

/// What is left of a reply's message without the parts that a chat message has itself.
pub fn echo_of(mut message: Record) -> Option<Record> {
    let calls = message.take("tool_calls");
    message.remove(&["role", "content", "refusal"]);
    let extras_of = |call: &Value| {
        let mut call = call.as_record().cloned().unwrap_or_default();
        let mut function = call
            .take("function")
            .as_record()
            .cloned()
            .unwrap_or_default();
        call.remove(&["id", "type"]);
        function.remove(&["name", "arguments"]);
        call.with_some(
            "function",
            Some(function).filter(|function| !function.is_empty()),
        )
    };
    let extras: Vec<Record> = calls.items().iter().map(extras_of).collect();
    let has_extras = extras.iter().any(|extras| !extras.is_empty());
    Some(message.with_some("tool_calls", has_extras.then_some(extras)))
        .filter(crate::model::request::Endpoint::is_tagged)
}

fn with_echo(message: Record, calls: &[Value], echo: Option<&Record>) -> Record {
    let mut echo = echo.cloned().unwrap_or_default();
    let extras = echo.take("tool_calls");
    let with_extras = |(at, call): (usize, &Value)| {
        let record = |value: &Value| value.as_record().cloned().unwrap_or_default();
        let extras = extras.items().get(at).unwrap_or(&Value::Undefined);
        let function = record(call.field("function")).overlay(record(extras.field("function")));
        let mut call = record(call).overlay(record(extras));
        call.set("function", function);
        call
    };
    let calls: Vec<Record> = calls.iter().enumerate().map(with_extras).collect();
    echo.overlay(message)
        .with_some("tool_calls", Some(calls).filter(|calls| !calls.is_empty()))
}

/// Local time, as `2026-01-31T09:30:00.000+01:00`.
fn local_time(time: f64, platform: &dyn Platform) -> String {
    let offset = platform.utc_offset(time);
    let (sign, minutes) = (if offset < 0.0 { '-' } else { '+' }, offset.abs() as u32);
    let shifted = platform.iso_text(time + offset * 60_000.0);
    format!(
        "{}{sign}{:02}:{:02}",
        shifted.trim_end_matches('Z'),
        minutes / 60,
        minutes % 60
    )
}

impl Operation {
    /// Also gives where the turn under way starts in its messages. Each call is next to its results.
    pub(super) fn request(
        &self,
        provider: &Value,
        signal: Value,
        without_tools: bool,
    ) -> Result<(Request, usize)> {
        let openai = provider.member("openAI")?;
        let tools = self.app.ask("toolDefinitions", &[])?.snapshot()?;
        let has_tools = !tools.items().is_empty();
        let mut options = Record::new()
            .with_some("model", openai.member("model")?.text())
            .with_some("tools", has_tools.then_some(tools));
        for (key, setting) in OPENAI_OPTIONS {
            let is_replaced =
                key == "max_tokens" && !options.get("max_completion_tokens").is_undefined();
            options = options.with_some(
                key,
                Some(openai.member(setting)?).filter(|value| !value.is_nullish() && !is_replaced),
            );
        }
        let mut options = RequestOptions::read(provider.member("request")?)?
            .0
            .overlay(options);
        if without_tools && has_tools {
            options.take("toolChoice");
            options.set("tool_choice", "none");
        }

        let chat = self.chat.messages();
        let messages = pair_calls(
            self.wire_messages(&chat, &openai, has_tools)?,
            Orphans::GiveACall,
        )?;
        // Notices and hooks speak as the user too, but do not start a turn.
        let later = chat
            .iter()
            .rev()
            .take_while(|message| !message.is_question())
            .filter(|message| message.role == Role::User);
        let mut questions = messages
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, message)| message.get("role").as_str() == Some("user"));
        let current = questions.nth(later.count()).map_or(0, |(at, _)| at);
        let options =
            options.with_some("signal", Some(signal).filter(|signal| !signal.is_nullish()));
        Ok((Request { options, messages }, current))
    }

    fn wire_messages(
        &self,
        chat: &[Rc<Message>],
        openai: &Value,
        has_tools: bool,
    ) -> Result<Vec<Record>> {
        let has_times = openai.member("prefixWithTimestamp")?.is_truthy();
        let sends_reasoning = openai.member("filterReasoning")? == false.into();
        let timed = |role: Role, content: &Rc<str>, time| match has_times {
            true => plain(
                role.as_str(),
                format!("{}: {content}", local_time(time, self.platform.as_ref())),
            ),
            false => plain(role.as_str(), content.clone()),
        };
        let system_role = if openai.member("useDeveloperRole")?.is_truthy() {
            Role::Developer
        } else {
            Role::System
        };
        let system = self
            .app
            .system_prompt()?
            .map(|prompt| timed(system_role, &prompt, self.runtime.now()));
        let to_wire = |message: &Rc<Message>| {
            let role = if message.role == Role::Reasoning {
                Role::Assistant
            } else {
                message.role
            };
            let record = timed(role, &message.content, message.created_at)
                .with_some("tool_call_id", message.call_id.clone());
            // Only a conversation with tools is ever refused for want of its reasoning.
            let echo = message
                .echo
                .as_ref()
                .filter(|_| has_tools || !message.calls.is_empty());
            with_echo(
                with_attachments(record, &message.attachments),
                &message
                    .calls
                    .iter()
                    .map(|call| call.to_record().into())
                    .collect::<Vec<_>>(),
                echo,
            )
        };
        let sent = chat
            .iter()
            .filter(|message| sends_reasoning || message.role != Role::Reasoning);
        Ok(system.into_iter().chain(sent.map(to_wire)).collect())
    }
}
