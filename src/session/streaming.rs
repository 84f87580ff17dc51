//! A reply, checked. What a provider reported on the way must match what it ends with.

use super::message::{CheckedReply, Delivery, ToolCall};
use crate::{
    base::{
        error::{Error, Kind, Result},
        value::{Record, Value},
    },
    model::reply::{Answer, Handlers},
};

/// A reply, and the arguments for `onToolCall` that follow each call of its first choice.
pub struct Checked {
    pub reply: CheckedReply,
    extra_arguments: Vec<Vec<Value>>,
}

fn mismatch(problem: &str) -> Error {
    Kind::StreamToolCallMismatch.error(format!("the provider's stream {problem}"))
}

impl Checked {
    /// With `handlers`, it was streamed.
    pub async fn read(
        mut answer: Answer,
        handlers: Option<&Handlers>,
        omitted: Option<Record>,
    ) -> Result<Self> {
        let Some(response) = answer.finish.response.take() else {
            // Our own transport leaves the end of the provider protocol to its caller.
            let completion = answer.to_completion()?;
            if let Some(handlers) = handlers {
                handlers.conclude(&completion).await?;
            }
            let reply = CheckedReply::read(completion, &answer, Delivery::Whole)?.omitting(omitted);
            let display_id = handlers
                .map(|handlers| handlers.display_id.clone())
                .unwrap_or_default();
            return Ok(Self {
                extra_arguments: vec![vec![display_id]; reply.first.calls.len()],
                reply,
            });
        };
        let reported = answer.finish.reported_calls.take();
        let delivery = if reported.is_some() {
            Delivery::Streamed
        } else {
            Delivery::Whole
        };
        let (reported, mut seen) = (reported.unwrap_or_default(), Vec::new());
        for (arguments, choice) in &reported {
            let call = (
                ToolCall::read(arguments.first().unwrap_or(&Value::Undefined))?.id,
                choice,
            );
            if seen.contains(&call) {
                return Err(mismatch(&format!("reported the call {} twice", call.0)));
            }
            seen.push(call);
        }
        let reply = CheckedReply::read(response, &answer, delivery)?.omitting(omitted);
        let of_choice = |choice| {
            reported
                .iter()
                .filter(move |(_, own)| *own == choice)
                .filter_map(|(arguments, _)| arguments.split_first())
        };
        let choices = (0..).zip([&reply.first].into_iter().chain(&reply.others));
        let matching = choices.filter(|(choice, message)| {
            of_choice(*choice)
                .map(|(call, _)| call)
                .eq(message.raw_calls())
        });
        if matching
            .map(|(_, message)| message.calls.len())
            .sum::<usize>()
            != reported.len()
        {
            return Err(mismatch(
                "reported other tool calls than its final reply holds",
            ));
        }
        Ok(Self {
            extra_arguments: of_choice(0).map(|(_, rest)| rest.to_vec()).collect(),
            reply,
        })
    }

    pub async fn deliver_calls(&self, on_tool_call: &Value) -> Result<()> {
        for (index, call) in self.reply.first.raw_calls().iter().enumerate() {
            let mut arguments = vec![call.clone()];
            arguments.extend(self.extra_arguments.get(index).cloned().unwrap_or_default());
            on_tool_call.call(&Value::Undefined, &arguments).await?;
        }
        Ok(())
    }
}
