//! The events of a `createStream`.

use std::rc::Rc;

use super::{Ending, Hear};
use crate::{
    base::{
        error::{Kind, Result},
        value::{Record, Value},
    },
    model::reply::{CallDelta, Delta},
    service::{Operation, Platform, chunks::ChunkType},
};

/// A `for await` loop. If it is left early, the iterator is told so.
pub struct Iteration<'a> {
    platform: &'a dyn Platform,
    iterator: Value,
    is_done: bool,
}

impl<'a> Iteration<'a> {
    pub fn over(iterable: &Value, platform: &'a dyn Platform) -> Result<Option<Self>> {
        Ok(platform.iterator(iterable)?.map(|iterator| Self {
            platform,
            iterator,
            is_done: false,
        }))
    }

    pub async fn next(&mut self) -> Result<Option<Value>> {
        let step = self.iterator.invoke("next", &[])?.awaited().await?;
        self.is_done = step.member("done")?.is_truthy();
        Ok(Some(step.member("value")?).filter(|_| !self.is_done))
    }
}

impl Drop for Iteration<'_> {
    fn drop(&mut self) {
        // Not awaited: a generator that hangs would only get to it afterwards.
        if !self.is_done
            && let Ok(closing) = self.iterator.invoke("return", &[])
        {
            self.platform.detach(&closing, false);
        }
    }
}

pub fn to_event(delta: Delta) -> Record {
    let of_type = |kind: ChunkType| Record::new().with("type", kind.as_str());
    let given = |text: Rc<str>| Some(text).filter(|text| !text.is_empty());
    match delta {
        Delta::Content(text) => of_type(ChunkType::Content).with("text", text),
        Delta::Reasoning(text) => of_type(ChunkType::Reasoning).with("text", text),
        Delta::Call(call) => of_type(ChunkType::Call)
            .with("index", call.index.unwrap_or_default() as f64)
            .with_some("id", given(call.id))
            .with_some("name", given(call.name))
            .with_some("arguments", given(call.arguments)),
    }
}

impl Operation {
    pub(super) async fn read_events(&self, stream: Value, hear: Hear) -> Result<Ending> {
        let events = Iteration::over(&stream, self.platform.as_ref())?;
        let mut events = events
            .ok_or_else(|| Kind::BadInput.error("createStream must return an async iterable"))?;
        while let Some(given) = events.next().await? {
            let Value::Record(event) = given.clone().snapshot_fragments()? else {
                return Err(Kind::InvalidResponse.error("createStream must yield plain objects"));
            };
            let text = || Rc::from(event.get("text").as_str().unwrap_or_default());
            match ChunkType::named(event.get("type")) {
                Some(ChunkType::Content) => hear(Delta::Content(text()))?,
                Some(ChunkType::Reasoning) => hear(Delta::Reasoning(text()))?,
                Some(ChunkType::Call) => hear(Delta::Call(CallDelta::read(event)))?,
                Some(ChunkType::Finish) => {
                    // Our own createStream puts it there, and does not list it.
                    let echo = given.member("echo")?.snapshot()?;
                    return Ok(Ending {
                        reason: event.get("reason").text(),
                        is_from_server: !echo.is_undefined(),
                        echo: echo.as_record().cloned(),
                        ..Ending::default()
                    });
                }
                None => {}
            }
        }
        Ok(Ending::default())
    }
}
