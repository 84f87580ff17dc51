//! Asks through the `openai` client, or anything else with `chat.completions.create`.

use super::{Ending, Hear, Relay, events::Iteration, hear_all};
use crate::{
    base::{
        error::{Kind, Result},
        value::{Record, Value},
    },
    model::{
        Request,
        reply::{Assembler, Complaint},
        request::Endpoint,
    },
    service::Operation,
};

/// Gives a chunk or a whole completion to `assembler`, unless it reports a failure.
pub fn assemble(assembler: &mut Assembler, reply: Value, hear: &Hear) -> Result<()> {
    if let Some(complaint) = Complaint::find(&reply) {
        return Err(complaint.kind(200).error(format!(
            "the provider reported a failure: {}",
            complaint.text
        )));
    }
    match reply {
        Value::Record(reply) => hear_all(assembler.add(reply)?, hear),
        _ => Err(Kind::InvalidResponse.error("the provider's reply is not a chat completion")),
    }
}

impl Operation {
    pub(super) async fn ask_client(
        &self,
        client: &Value,
        request: Request,
        hear: Hear,
    ) -> Result<Ending> {
        let Request {
            mut options,
            messages,
        } = request;
        let call_options = Record::new().with("signal", options.take("signal"));
        let address = client.member("baseURL")?;
        let endpoint = Endpoint::new(
            address.as_str().unwrap_or_default(),
            options.get("model").as_str().unwrap_or_default(),
        )
        .offering(&options);
        let mut assembler = Assembler::for_request(&options);
        let tools = Record::new().with("tools", options.get("tools").clone());
        let model = Record::new().with("model", options.take("model"));
        let body = model
            .with("messages", endpoint.outgoing(messages))
            .overlay(options)
            .with("stream", true);

        let completions = client.member("chat")?.member("completions")?;
        let pending = completions.invoke("create", &[body.into(), call_options.into()])?;
        // The `openai` client hides the end marker, and with it whether a reply is whole.
        if pending.member("asResponse")?.is_function() {
            let response = pending.invoke("asResponse", &[])?.awaited().await?;
            let reader = self.app.ask("readerOf", &[response, client.clone()])?;
            let reader = self
                .platform
                .transport(reader.member("options")?, reader.member("core")?)?;
            let unsent = Request {
                options: tools.with("stream_options", Value::Null),
                messages: Vec::new(),
            };
            return Ok(Ending::of(
                reader
                    .complete(unsent, Some(&Relay(hear, &self.activity)))
                    .await?
                    .choices,
                &endpoint,
            ));
        }
        let reply = pending.awaited().await?;
        match Iteration::over(&reply, self.platform.as_ref())? {
            None => assemble(&mut assembler, reply.snapshot_fragments()?, &hear)?,
            Some(mut chunks) => {
                while assembler.finish_reason().is_none() {
                    match chunks.next().await? {
                        Some(chunk) => {
                            assemble(&mut assembler, chunk.snapshot_fragments()?, &hear)?
                        }
                        None if assembler.is_empty() => break,
                        None => {
                            return Err(Kind::StreamCut
                                .error("the reply was cut off before its end. Try again"));
                        }
                    }
                }
            }
        }
        Ok(Ending::of(
            assembler.finish(self.runtime.as_ref()).1,
            &endpoint,
        ))
    }
}
