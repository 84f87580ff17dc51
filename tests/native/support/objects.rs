//! What an app hands to a session: its model, its abort signal and its callbacks.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    future::{pending, ready},
    rc::Rc,
};

use chatkeep::{
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::{Budget, HostValue, Record, Value, ValueError},
    },
    model::{Callback, Provider, reply::Handlers},
};
use futures_lite::future::{BoxedLocal, yield_now};

/// Gives its scripted replies in order, and records what it was asked.
#[derive(Default)]
pub struct Model {
    replies: RefCell<VecDeque<Option<Result<Value>>>>,
    pub requests: RefCell<Vec<Vec<Record>>>,
    pub options: RefCell<Vec<Record>>,
}

impl Model {
    pub fn will_reply(&self, reply: Value) {
        self.replies.borrow_mut().push_back(Some(Ok(reply)));
    }

    pub fn will_fail(&self) {
        self.will_fail_with(Kind::Plain.error("the model failed"));
    }

    pub fn will_fail_with(&self, failure: Error) {
        self.replies.borrow_mut().push_back(Some(Err(failure)));
    }

    pub fn will_hang(&self) {
        self.replies.borrow_mut().push_back(None);
    }

    pub fn reset(&self) {
        self.replies.take();
        self.requests.take();
    }
}

impl Provider for Model {
    fn fetch(&self, mut request: Record) -> Task<'_, Value> {
        let messages = request.take("messages");
        self.requests.borrow_mut().push(
            messages
                .items()
                .iter()
                .map(|message| message.as_record().unwrap().clone())
                .collect(),
        );
        self.options.borrow_mut().push(request);
        let reply = self.replies.borrow_mut().pop_front();
        Box::pin(async {
            yield_now().await;
            match reply.expect("a scripted reply") {
                Some(reply) => reply,
                None => pending().await,
            }
        })
    }

    fn can_stream(&self) -> Result<bool> {
        Ok(false)
    }

    fn stream<'a>(
        &'a self,
        request: Record,
        _: &'a Handlers,
        _: Rc<dyn Fn(Callback)>,
    ) -> Task<'a, Value> {
        self.fetch(request)
    }
}

/// It stands for its own listener methods too.
#[derive(Clone, Debug, Default)]
pub struct TestSignal(pub Rc<Cell<bool>>);

impl TestSignal {
    pub fn value(&self) -> Value {
        Value::Host(Rc::new(self.clone()))
    }
}

impl HostValue for TestSignal {
    fn open(&self, _: &mut Budget) -> Result<Option<Value>, ValueError> {
        Ok(None)
    }

    fn member(&self, key: &str) -> Result<Value, ValueError> {
        Ok(match key {
            "aborted" => self.0.get().into(),
            _ => self.value(),
        })
    }

    fn is_function(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, _: &[Value]) -> Result<Value, ValueError> {
        Ok(Value::Undefined)
    }

    fn awaited(&self) -> BoxedLocal<Result<Value, ValueError>> {
        Box::pin(ready(Ok(Value::Undefined)))
    }

    fn to_json(&self) -> Result<Value, ValueError> {
        Ok(Value::Undefined)
    }

    fn is(&self, _: &dyn HostValue) -> bool {
        false
    }
}

type Body = dyn Fn(&Value) -> Result<Value, ValueError>;

struct Function(Box<Body>);

/// A callback of one argument.
pub fn function(body: impl Fn(&Value) -> Result<Value, ValueError> + 'static) -> Value {
    Value::Host(Rc::new(Function(Box::new(body))))
}

impl std::fmt::Debug for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("function")
    }
}

impl HostValue for Function {
    fn open(&self, _: &mut Budget) -> Result<Option<Value>, ValueError> {
        Ok(None)
    }

    fn member(&self, _: &str) -> Result<Value, ValueError> {
        Ok(Value::Undefined)
    }

    fn is_function(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: &[Value]) -> Result<Value, ValueError> {
        self.0(args.first().unwrap_or(&Value::Undefined))
    }

    fn awaited(&self) -> BoxedLocal<Result<Value, ValueError>> {
        Box::pin(ready(Ok(Value::Undefined)))
    }

    fn to_json(&self) -> Result<Value, ValueError> {
        Ok(Value::Undefined)
    }

    fn is(&self, _: &dyn HostValue) -> bool {
        false
    }
}
