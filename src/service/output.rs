//! What a way of asking resolves, and the check of a reply against its output schema.

use std::rc::Rc;

use super::{Context, options::OutputSchema, turn::Turn};
use crate::{
    base::{
        error::{Kind, Result},
        value::{Record, Value, json, trim},
    },
    chat::Message,
    model::schema::drop_added_nulls,
};

#[derive(Default)]
pub struct Sent {
    pub message: Option<Rc<Message>>,
    pub output: Option<Value>,
    /// `stopWhen` ended the turn.
    pub is_stopped: bool,
}

/// Fails if the turn's answer does not fit its schema. Each answer is checked once, however many ask.
pub(super) async fn result_of(context: &Context, turn: &Turn) -> Result<Sent> {
    let (message, schema) = (
        turn.reply.borrow().clone(),
        turn.options.borrow().output.clone(),
    );
    let mut output = None;
    if let Some((answer, schema)) = message
        .as_ref()
        .filter(|reply| reply.is_answer())
        .zip(schema)
    {
        let known = turn
            .checked
            .borrow()
            .clone()
            .filter(|(id, _)| *id == answer.id);
        let checked = match known {
            Some((_, checked)) => checked,
            None => read_output(context, answer, &schema).await,
        };
        turn.checked
            .replace(Some((answer.id.clone(), checked.clone())));
        output = Some(checked?);
    }
    Ok(Sent {
        message,
        output,
        is_stopped: turn.is_stopped.get(),
    })
}

pub(super) async fn read_output(
    context: &Context,
    answer: &Message,
    schema: &OutputSchema,
) -> Result<Value> {
    // Models put JSON in a code block even when they are told not to.
    let text = trim(&answer.content);
    let fenced = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    let problem = match json::parse(fenced.map_or(text, |(_, inside)| inside)) {
        Ok(mut value) => {
            drop_added_nulls(&mut value, &schema.json);
            match context.app.check_output(schema, value).await? {
                Ok(output) => return Ok(output),
                Err(problems) => problems,
            }
        }
        Err(error) => format!("it is not JSON ({error})"),
    };
    Err(Kind::InvalidOutput.detailed(
        format!("the reply does not fit the output schema: {problem}"),
        Record::new().with("reply", context.service.message_record(answer)),
    ))
}
