//! A model as an `ai` object: `fetchRequest` and `streamRequest`.

use std::{cell::RefCell, rc::Rc};

use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        ports::{Runtime, Signal},
        task::Task,
        value::Value,
    },
    model::{
        Message, Model, Request,
        reply::{Event, Handlers, Labels, Observer, Receiver, Reply},
        request::tool_names,
    },
};

/// Whoever asked for a stream counts as having seen its start.
struct StreamCaller;

impl Observer for StreamCaller {
    fn added(&self, _: &Event) -> Result<()> {
        Ok(())
    }
}

/// Reads `request` at once. The task gives a chat completion.
pub fn answer(
    model: Rc<dyn Model>,
    runtime: Rc<dyn Runtime>,
    request: Value,
    streams: bool,
) -> Result<Task<'static, Value>> {
    let mut fields = Fields::of("request", request)?;
    let malformed = || Kind::BadInput.error("request.messages must be a list of plain objects");
    let listed = Value::snapshot_all(
        fields
            .take("messages")
            .into_array()?
            .ok_or_else(malformed)?,
    )?;
    let messages = listed
        .into_iter()
        .map(|message| Message::read(message.into_record()?.ok_or_else(malformed)?))
        .collect::<Result<_>>()?;
    let handlers = Handlers {
        on_response: fields.function("onResponse")?,
        ..Handlers::read(&mut fields)?
    };
    let signal = Signal::read(fields.take("signal"))?;
    signal.check()?;
    let options = fields.rest();
    let handlers = Some(handlers)
        .filter(|_| streams)
        .unwrap_or_default()
        .for_request(options.get("id"), signal.clone(), runtime.as_ref());
    let reply = Rc::new(RefCell::new(Reply::new(
        Labels::Whole,
        tool_names(&options),
    )));
    let receiver = Receiver::new(reply, handlers, streams.then(|| Rc::new(StreamCaller) as _));
    let request = Request {
        messages,
        options,
        signal: signal.clone(),
        streams,
        ..Request::default()
    };
    Ok(Box::pin(async move {
        let work = Box::pin(async {
            model.ask(request, &receiver).await?;
            let completion = receiver
                .reply
                .borrow_mut()
                .conclude(runtime.as_ref())
                .to_completion()?;
            receiver
                .handlers
                .conclude(&completion)
                .await
                .map(|()| completion)
        });
        signal.guard(runtime.as_ref(), work).await
    }))
}
