//! An app with three tools: `tide` runs, `book` needs approval, and `pick` is answered by the app.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{super::value, ScriptedModel};
use chatkeep::{
    base::{
        error::Result,
        ports::Runtime,
        task::Task,
        value::{Record, Value},
    },
    model::{Items, Model, request::ContextWindow},
    service::{
        App, Extension, Prepared, ServiceSettings, Source, StepSettings, Style,
        options::OutputSchema,
        tools::{Invocation, Output, Returned, Tool},
    },
};

type Hook = Rc<dyn Fn() -> Task<'static, ()>>;

pub struct TestApp {
    pub model: Rc<ScriptedModel>,
    /// Asked instead of `model`.
    pub other_model: RefCell<Option<Rc<dyn Model>>>,
    pub tool: Rc<TestTool>,
    pub has_tools: Cell<bool>,
    pub is_parallel: Cell<bool>,
    pub max_rounds: Cell<f64>,
    pub window: RefCell<Option<ContextWindow>>,
    pub hooks: RefCell<Vec<Hook>>,
}

/// What the tools do when they run.
pub struct TestTool {
    runtime: Rc<dyn Runtime>,
    pub milliseconds: Cell<u32>,
    pub result: RefCell<Rc<str>>,
    /// The id of each call that was started, and when.
    pub started: RefCell<Vec<(Rc<str>, f64)>>,
}

struct Named(String, Rc<TestTool>);

struct Text(Rc<str>);

impl Returned for Text {
    fn subject(&self) -> Result<Value, Value> {
        Ok(Value::Null)
    }

    fn read(&self) -> Result<Output> {
        Ok(Output {
            text: self.0.clone(),
            ..Output::default()
        })
    }
}

fn at_once<T: 'static>(value: T) -> Task<'static, T> {
    Box::pin(async { Ok(value) })
}

impl Tool for Named {
    fn is_idempotent(&self) -> bool {
        false
    }

    fn is_answered_by_app(&self) -> bool {
        self.0 == "pick"
    }

    fn check(&self, _: &Value) -> Task<'_, ()> {
        at_once(())
    }

    fn needs_approval(&self, _: &Value, _: &Rc<str>) -> Task<'_, bool> {
        at_once(self.0 == "book")
    }

    fn execute(&self, _: &Value, call: Invocation) -> Task<'_, Vec<Box<dyn Returned>>> {
        let tool = &self.1;
        tool.started
            .borrow_mut()
            .push((call.call_id, tool.runtime.now()));
        Box::pin(async {
            tool.runtime.sleep(tool.milliseconds.get()).await;
            Ok(vec![Box::new(Text(tool.result.borrow().clone())) as _])
        })
    }
}

impl TestApp {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self {
            model: Rc::new(ScriptedModel::new(runtime.clone())),
            other_model: RefCell::default(),
            tool: Rc::new(TestTool {
                runtime,
                milliseconds: Cell::new(50),
                result: RefCell::new("done".into()),
                started: RefCell::default(),
            }),
            has_tools: Cell::new(true),
            is_parallel: Cell::new(false),
            max_rounds: Cell::new(10.0),
            window: RefCell::default(),
            hooks: RefCell::default(),
        }
    }
}

impl App for TestApp {
    fn settings(&self) -> Result<ServiceSettings> {
        Ok(ServiceSettings {
            max_rounds: self.max_rounds.get(),
            max_resends: 25.0,
            trims_messages: false,
            runs_tools_in_parallel: self.is_parallel.get(),
            window: self.window.borrow().clone(),
        })
    }

    fn system_prompt(&self) -> Result<Option<Rc<str>>> {
        Ok(None)
    }

    fn source(&self) -> Result<Source> {
        let model = self
            .other_model
            .borrow()
            .clone()
            .unwrap_or(self.model.clone());
        Ok(Source {
            model,
            options: Record::new(),
            style: Style::default(),
        })
    }

    fn own_stream(&self, _: &Value, _: bool) -> Result<Option<Task<'static, Box<dyn Items>>>> {
        Ok(None)
    }

    fn has_own_stream(&self) -> bool {
        false
    }

    fn prepare(&self, _: &dyn Fn() -> Vec<Record>, _: &Value) -> Task<'static, Prepared> {
        at_once(Prepared::default())
    }

    fn prepare_step(&self, _: &dyn Fn() -> Record) -> Task<'static, StepSettings> {
        at_once(StepSettings::default())
    }

    fn stop_when(&self, _: &dyn Fn() -> Record) -> Task<'static, bool> {
        at_once(false)
    }

    fn check_output(&self, _: &OutputSchema, value: Value) -> Task<'static, Result<Value, String>> {
        at_once(Ok(value))
    }

    fn has_listener(&self) -> bool {
        false
    }

    fn tell(&self, _: Record) {}

    fn tool(&self, name: &str) -> Result<Option<Rc<dyn Tool>>> {
        Ok(Some(Rc::new(Named(name.into(), self.tool.clone()))))
    }

    fn tool_definitions(&self) -> Result<Value> {
        let offered = ["tide", "book", "pick"]
            .into_iter()
            .filter(|_| self.has_tools.get());
        Ok(Value::Array(
            offered
                .map(|name| value!({ "function": { "name": name } }))
                .collect(),
        ))
    }

    fn call_hook(&self, number: u32, _: Vec<Value>) -> Task<'static, ()> {
        let hook = self.hooks.borrow()[number as usize - 1].clone();
        hook()
    }

    fn notify_hook(&self, number: u32, _: Value) {
        drop(self.call_hook(number, Vec::new()));
    }

    fn extension(&self) -> Option<&dyn Extension> {
        None
    }
}
