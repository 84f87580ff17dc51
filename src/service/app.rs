//! What the facade holds for a service, and lends to it for each operation: the app's objects may
//! refer back to the service, and the garbage collector cannot see a cycle through wasm.

use std::rc::Rc;

use crate::base::{
    error::{Kind, Result},
    value::Value,
};

const DEFAULT_ROUNDS: f64 = 10.0;
const DEFAULT_RESENDS: f64 = 25.0;

/// src/js/service/app.ts has its members.
#[derive(Clone)]
pub struct App(pub Value);

impl App {
    /// Calls a member, which may call back into the service.
    pub fn ask(&self, member: &str, args: &[Value]) -> Result<Value> {
        Ok(self.0.invoke(member, args)?)
    }

    pub async fn wait_for(&self, member: &str, args: &[Value]) -> Result<Value> {
        Ok(self.ask(member, args)?.awaited().await?)
    }

    /// A field of the configuration, which is read at each use.
    pub fn setting(&self, name: &str) -> Result<Value> {
        Ok(self.ask("config", &[])?.member(name)?)
    }

    pub fn max_rounds(&self) -> Result<f64> {
        self.limit("maxToolCallRounds", DEFAULT_ROUNDS)
    }

    pub fn max_resends(&self) -> Result<f64> {
        self.limit("maxResends", DEFAULT_RESENDS)
    }

    pub fn system_prompt(&self) -> Result<Option<Rc<str>>> {
        match self.setting("systemPrompt")? {
            Value::String(prompt) if !prompt.is_empty() => Ok(Some(prompt)),
            _ => Ok(self.ask("systemText", &[])?.text()),
        }
    }

    fn limit(&self, name: &str, default: f64) -> Result<f64> {
        match self.setting(name)? {
            Value::Undefined => Ok(default),
            Value::Number(limit) if limit >= 0.0 => Ok(limit),
            _ => Err(Kind::BadInput.error(format!("config.{name} must be a number, 0 or more"))),
        }
    }
}
