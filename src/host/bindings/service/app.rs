//! The app, through the object of src/js/core/service/app.ts.

use std::{cell::Cell, rc::Rc};

use super::{
    input::{plain_json, read_request},
    tool::JsTool,
};
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    compat::{FileLoader, Paths, PromptFiles, read_openai_config},
    host::{
        iteration::{AbortOnDrop, Iteration},
        provider::model_of,
        value::to_js,
    },
    model::{
        Items,
        request::{ContextWindow, RequestOptions},
    },
    service::{
        App, Extension, Prepared, ServiceSettings, Source, StepSettings, options::OutputSchema,
        tools::Tool,
    },
};

const DEFAULT_ROUNDS: f64 = 10.0;
const DEFAULT_RESENDS: f64 = 25.0;

pub struct JsApp {
    pub object: AppObject,
    pub relays: Rc<Cell<bool>>,
    pub loader: FileLoader,
}

/// The object through which the facade lends the app's callbacks and settings.
pub struct AppObject(pub Value);

pub fn read_settings(config: &Value) -> Result<ServiceSettings> {
    let limit = |name, default| match config.member(name)? {
        Value::Undefined => Ok(default),
        Value::Number(limit) if limit >= 0.0 => Ok(limit),
        _ => Err(Kind::BadInput.error(format!("config.{name} must be a number, 0 or more"))),
    };
    let execution = config.member("toolExecution")?;
    if !execution.is_undefined() && !matches!(execution.as_str(), Some("sequential" | "parallel")) {
        return Err(Kind::BadInput.error("config.toolExecution must be 'sequential' or 'parallel'"));
    }
    for name in ["prepare", "prepareStep", "stopWhen", "onEvent"] {
        let callback = config.member(name)?;
        if !callback.is_nullish() && !callback.is_function() {
            return Err(Kind::BadInput.error(format!("config.{name} must be a function")));
        }
    }
    Ok(ServiceSettings {
        max_rounds: limit("maxToolCallRounds", DEFAULT_ROUNDS)?,
        max_resends: limit("maxResends", DEFAULT_RESENDS)?,
        trims_messages: config.member("trimMessages")?.is_truthy(),
        runs_tools_in_parallel: execution.as_str() == Some("parallel"),
        window: ContextWindow::read(config.member("contextWindow")?)?,
    })
}

/// The fields of what a callback returned, which may be nothing.
fn result_fields(what: &'static str, result: Value) -> Result<Fields> {
    Fields::optional(
        what,
        Some(result)
            .filter(|result| !result.is_nullish())
            .unwrap_or_default(),
    )
}

/// An option that a callback leaves undefined must not hide the turn's or the service's, least of all the model.
fn read_defined(request: Value) -> Result<Record> {
    let mut defined = Record::new();
    for (name, value) in read_request(request)?
        .iter()
        .filter(|(_, value)| !value.is_undefined())
    {
        defined.push(name.to_owned(), value.clone());
    }
    Ok(defined)
}

fn read_prepared(prepared: Value) -> Result<Prepared> {
    let mut fields = result_fields("the result of prepare", prepared)?;
    let context = match fields.take("context") {
        context @ (Value::Undefined | Value::Null | Value::String(_)) => context.text(),
        _ => return Err(fields.must_be("context", "a string")),
    };
    let sources = match plain_json(&fields.take("sources"))? {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(sources)) => sources,
        Some(_) => return Err(fields.must_be("sources", "an array")),
    };
    let request = read_defined(fields.take("request"))?;
    fields.finish().map(|()| Prepared {
        context,
        sources,
        request,
    })
}

fn read_step_settings(settings: Value) -> Result<StepSettings> {
    let mut fields = result_fields("the result of prepareStep", settings)?;
    let active_tools = match fields.take("activeTools").snapshot()? {
        Value::Undefined => Some(None),
        Value::Array(names) => names
            .iter()
            .map(Value::string)
            .collect::<Option<_>>()
            .map(Some),
        _ => None,
    };
    let settings = StepSettings {
        active_tools: active_tools
            .ok_or_else(|| fields.must_be("activeTools", "an array of names"))?,
        request: read_defined(fields.take("request"))?,
        system_prompt: fields.string("systemPrompt")?,
    };
    fields.finish().map(|()| settings)
}

impl AppObject {
    fn ask(&self, method: &str, arguments: &[Value]) -> Result<Value> {
        Ok(self.0.invoke(method, arguments)?)
    }

    /// Calls it at once.
    fn wait_for(&self, method: &str, arguments: &[Value]) -> Task<'static, Value> {
        let called = self.ask(method, arguments);
        Box::pin(async { Ok(called?.awaited().await?) })
    }

    fn run(&self, method: &str, arguments: &[Value]) -> Task<'static, ()> {
        let done = self.wait_for(method, arguments);
        Box::pin(async { done.await.map(drop) })
    }

    fn has_callback(&self, name: &str) -> bool {
        self.setting(name)
            .is_ok_and(|callback| callback.is_function())
    }

    /// Calls one of the callbacks in the config at once. Without one, `argument` is not asked and the result is undefined.
    fn call_back(&self, name: &str, argument: &dyn Fn() -> Record) -> Task<'static, Value> {
        match self.has_callback(name) {
            true => self.wait_for(name, &[argument().into()]),
            false => Box::pin(async { Ok(Value::Undefined) }),
        }
    }

    fn setting(&self, name: &str) -> Result<Value> {
        Ok(self.ask("config", &[])?.member(name)?)
    }
}

impl App for JsApp {
    fn settings(&self) -> Result<ServiceSettings> {
        read_settings(&self.object.ask("config", &[])?)
    }

    fn system_prompt(&self) -> Result<Option<Rc<str>>> {
        match self.object.setting("systemPrompt")? {
            Value::String(prompt) if !prompt.is_empty() => Ok(Some(prompt)),
            _ => Ok(self.object.ask("systemText", &[])?.text()),
        }
    }

    fn source(&self) -> Result<Source> {
        let provider = self.object.ask("provider", &[])?;
        if provider.is_undefined() {
            return Err(Kind::Unavailable.error("there is no model to ask: pass ai or chat to ChatService.create, or implement createStream"));
        }
        let (options, style) = match provider.member("openAI")? {
            Value::Undefined => Default::default(),
            config => read_openai_config(&|name| Ok(config.member(name)?))?,
        };
        let options = options.overlay(RequestOptions::read(self.object.setting("request")?)?.0);
        Ok(Source {
            model: model_of(&provider, Some(self.relays.clone()))?,
            options,
            style,
        })
    }

    fn own_stream(
        &self,
        signal: &Value,
        without_tools: bool,
    ) -> Result<Option<Task<'static, Box<dyn Items>>>> {
        let options = Record::new().with_some("toolChoice", without_tools.then_some("none"));
        if !self.has_own_stream() {
            return Ok(None);
        }
        let events = self
            .object
            .wait_for("createStream", &[signal.clone(), options.into()]);
        Ok(Some(Box::pin(async {
            Ok(Box::new(Iteration::over(
                &to_js(&events.await?),
                AbortOnDrop::default(),
            )?) as _)
        })))
    }

    fn has_own_stream(&self) -> bool {
        self.object
            .ask("hasOwnStream", &[])
            .is_ok_and(|has| has.is_true())
    }

    fn prepare(
        &self,
        messages: &dyn Fn() -> Vec<Record>,
        signal: &Value,
    ) -> Task<'static, Prepared> {
        let argument = || {
            Record::new()
                .with("messages", messages())
                .with("signal", signal.clone())
        };
        let called = self.object.call_back("prepare", &argument);
        Box::pin(async { read_prepared(called.await?) })
    }

    fn prepare_step(&self, step: &dyn Fn() -> Record) -> Task<'static, StepSettings> {
        let (called, object) = (
            self.object.call_back("prepareStep", step),
            AppObject(self.object.0.clone()),
        );
        Box::pin(async move {
            let settings = read_step_settings(called.await?)?;
            object.run("loadTools", &[]).await.map(|()| settings)
        })
    }

    fn stop_when(&self, step: &dyn Fn() -> Record) -> Task<'static, bool> {
        let called = self.object.call_back("stopWhen", step);
        Box::pin(async { Ok(called.await?.is_truthy()) })
    }

    fn check_output(
        &self,
        schema: &OutputSchema,
        value: Value,
    ) -> Task<'static, Result<Value, String>> {
        let checked = self.object.wait_for(
            "checkOutput",
            &[schema.json.clone(), schema.number.into(), value],
        );
        Box::pin(async {
            let checked = checked.await?;
            Ok(match checked.member("problems")?.as_str() {
                Some(problems) => Err(problems.to_owned()),
                None => Ok(checked.member("value")?),
            })
        })
    }

    fn has_listener(&self) -> bool {
        self.object.has_callback("onEvent")
    }

    fn tell(&self, event: Record) {
        drop(self.object.ask("onEvent", &[event.into()]));
    }

    fn tool(&self, name: &str) -> Result<Option<Rc<dyn Tool>>> {
        Ok(Some(self.object.ask("tool", &[name.into()])?)
            .filter(Value::is_truthy)
            .map(|handle| Rc::new(JsTool(handle)) as _))
    }

    fn tool_definitions(&self) -> Result<Value> {
        self.object.ask("toolDefinitions", &[])
    }

    fn call_hook(&self, number: u32, arguments: Vec<Value>) -> Task<'static, ()> {
        self.object
            .run("callHook", &[u64::from(number).into(), arguments.into()])
    }

    fn notify_hook(&self, number: u32, argument: Value) {
        drop(
            self.object
                .ask("notifyHook", &[u64::from(number).into(), argument]),
        );
    }

    fn extension(&self) -> Option<&dyn Extension> {
        Some(&self.loader)
    }
}

impl PromptFiles for AppObject {
    fn init(&self) -> Task<'_, ()> {
        self.run("init", &[])
    }

    fn paths(&self) -> Result<Paths> {
        let user_prompts = self
            .setting("userPromptPaths")?
            .into_array()?
            .unwrap_or_default();
        Ok(Paths {
            prompt_directory: self.setting("systemPromptDir")?.text(),
            is_chosen: self.ask("promptDirIsChosen", &[])?.is_truthy(),
            user_prompts: user_prompts
                .iter()
                .map(|path| path.string().unwrap_or_default())
                .collect(),
            hooks_directory: self.setting("hooksDir")?.text(),
        })
    }

    fn list<'a>(&'a self, directory: &'a str) -> Task<'a, Option<Vec<Rc<str>>>> {
        Box::pin(async move {
            Ok(self
                .wait_for("listFiles", &[directory.into()])
                .await?
                .into_array()?
                .map(|names| names.iter().filter_map(Value::text).collect()))
        })
    }

    fn read<'a>(&'a self, path: &'a str) -> Task<'a, Option<Rc<str>>> {
        Box::pin(async move { Ok(self.wait_for("readFile", &[path.into()]).await?.string()) })
    }

    fn create<'a>(&'a self, directory: &'a str, names: Vec<Rc<str>>) -> Task<'a, ()> {
        self.run("createFiles", &[directory.into(), names.into()])
    }

    fn set_prompts(&self, prompts: Vec<Record>) -> Result<()> {
        self.ask("setFilePrompts", &[prompts.into()]).map(drop)
    }

    fn load_all(&self) -> Task<'_, ()> {
        self.run("loadFiles", &[])
    }
}
