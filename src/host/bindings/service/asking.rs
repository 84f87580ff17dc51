//! The ways of asking. Each takes the options that [`read_ask`] reads.

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::{
    ServiceCore, id,
    input::{plain_json, read_ask, read_attachments, read_when_busy},
    messages::sent,
    tool::read_returned,
};
use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
        value::Value,
    },
    host::bindings::{arg, promise},
    service::{
        Context,
        asking::{self, AskOptions},
        output::Sent,
        redo::RedoWay,
        tools::decisions::{Decision, check_arguments},
    },
};

impl ServiceCore {
    fn ask(
        &self,
        app: JsValue,
        options: JsValue,
        ask: impl FnOnce(&Context, AskOptions) -> Result<Task<'static, Sent>>,
    ) -> Result<Promise> {
        let asked = ask(&self.with(app), read_ask(&arg(options)?)?)?;
        Ok(sent(self.service.chat.clone(), asked))
    }

    fn ask_again(&self, app: JsValue, options: JsValue, way: RedoWay) -> Result<Promise> {
        self.ask(app, options, |context, options| {
            asking::ask_again(context, way, options)
        })
    }

    fn decide(
        &self,
        app: JsValue,
        options: JsValue,
        call: JsValue,
        decision: Decision,
    ) -> Result<Promise> {
        self.ask(app, options, |context, options| {
            asking::decide(context, id(call)?, decision, options)
        })
    }
}

#[wasm_bindgen]
impl ServiceCore {
    #[wasm_bindgen(js_name = sendBare)]
    pub fn send_bare(&self, app: JsValue) -> Result<Promise> {
        asking::send(&self.with(app)).map(promise)
    }

    pub fn send(
        &self,
        app: JsValue,
        options: JsValue,
        question: JsValue,
        when_busy: JsValue,
    ) -> Result<Promise> {
        let when_busy = read_when_busy(arg(when_busy)?)?;
        self.ask(app, options, |context, options| {
            match question.is_undefined() {
                true => asking::send_without_text(context, options),
                false => {
                    asking::send_question(context, self.message(question)?, when_busy, options)
                }
            }
        })
    }

    pub fn steer(&self, app: JsValue, options: JsValue, message: JsValue) -> Result<Promise> {
        self.ask(app, options, |context, options| {
            asking::steer(context, id(message)?, options)
        })
    }

    pub fn edit(
        &self,
        app: JsValue,
        options: JsValue,
        message: JsValue,
        text: JsValue,
        attachments: JsValue,
    ) -> Result<Promise> {
        let text = arg(text)?
            .string()
            .ok_or_else(|| Kind::BadInput.error("the edited message must be text"))?;
        let attachments = Some(arg(attachments)?)
            .filter(Value::is_truthy)
            .map(read_attachments)
            .transpose()?;
        self.ask(app, options, |context, options| {
            asking::edit(context, id(message)?, text, attachments, options)
        })
    }

    pub fn regenerate(&self, app: JsValue, options: JsValue, message: JsValue) -> Result<Promise> {
        let message = Some(message).filter(|message| !message.is_undefined());
        self.ask_again(
            app,
            options,
            RedoWay::Regenerate(message.map(id).transpose()?),
        )
    }

    #[wasm_bindgen(js_name = continueReply)]
    pub fn continue_reply(&self, app: JsValue, options: JsValue) -> Result<Promise> {
        self.ask_again(app, options, RedoWay::Continue)
    }

    pub fn retry(&self, app: JsValue, options: JsValue) -> Result<Promise> {
        self.ask_again(app, options, RedoWay::Retry)
    }

    pub fn resume(&self, app: JsValue, options: JsValue) -> Result<Promise> {
        self.ask(app, options, asking::resume)
    }

    pub fn approve(
        &self,
        app: JsValue,
        options: JsValue,
        call: JsValue,
        arguments: JsValue,
    ) -> Result<Promise> {
        let arguments = match plain_json(&arg(arguments)?)? {
            None => return self.decide(app, options, call, Decision::Approve(None)),
            Some(Value::Record(arguments)) => arguments,
            Some(_) => return Err(Kind::BadInput.error("args must be a JSON object")),
        };
        self.ask(app, options, |context, options| {
            let (context, call) = (context.clone(), id(call)?);
            Ok(Box::pin(async move {
                let arguments = check_arguments(&context, &call, arguments).await?;
                asking::decide(&context, call, Decision::Approve(Some(arguments)), options)?.await
            }))
        })
    }

    pub fn deny(
        &self,
        app: JsValue,
        options: JsValue,
        call: JsValue,
        reason: JsValue,
    ) -> Result<Promise> {
        self.decide(app, options, call, Decision::Deny(arg(reason)?.text()))
    }

    pub fn respond(
        &self,
        app: JsValue,
        options: JsValue,
        call: JsValue,
        returned: JsValue,
    ) -> Result<Promise> {
        let output = read_returned(arg(returned)?)?.read()?;
        self.decide(app, options, call, Decision::Respond(output))
    }
}
