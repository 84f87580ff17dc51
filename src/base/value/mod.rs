//! Values from callers, providers and files, in a form that the core can check without JavaScript.

mod halves;
pub mod json;
mod limits;
mod record;

use std::{any::Any, fmt::Debug, rc::Rc};

use futures_lite::future::BoxedLocal;

pub use halves::{Fragments, Halves};
pub use limits::{Budget, MAX_DEPTH, MAX_TEXT, MAX_VALUES, ValueError};
pub use record::Record;

/// JSON, plus the two things that JavaScript adds: `undefined` and references.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    String(Rc<str>),
    Array(Vec<Value>),
    Record(Record),
    /// The caller's own object. It keeps its identity, and is only read as far as a rule needs.
    Host(Rc<dyn HostValue>),
}

/// An object or function that lives outside the core. Any method may run the caller's code, so no
/// `RefCell` may be borrowed while one is called.
pub trait HostValue: Any + Debug {
    /// The top level of an array or plain object; `None` for anything else.
    fn open(&self, budget: &mut Budget) -> Result<Option<Value>, ValueError>;
    /// One property, own or inherited.
    fn member(&self, key: &str) -> Result<Value, ValueError>;
    fn is_function(&self) -> bool;
    fn call(&self, this: &Value, args: &[Value]) -> Result<Value, ValueError>;
    /// What `await` gives for it.
    fn awaited(&self) -> BoxedLocal<Result<Value, ValueError>>;
    /// What `JSON.stringify` gives for it.
    fn to_json(&self) -> Result<Value, ValueError>;
    fn is(&self, other: &dyn HostValue) -> bool;
}

/// Whether JavaScript's `trim` would leave anything.
pub fn is_text(string: &str) -> bool {
    !trim(string).is_empty()
}

/// JavaScript's `trim`, which differs from Rust's on two characters.
pub fn trim(string: &str) -> &str {
    string.trim_matches(|c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}

/// The start of `text`, at most `bytes` long and in whole characters.
pub fn shortened(text: &str, bytes: usize) -> &str {
    let mut ends = (0..=bytes.min(text.len())).rev();
    ends.find_map(|end| text.get(..end)).unwrap_or_default()
}

impl Value {
    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined)
    }

    pub fn is_nullish(&self) -> bool {
        matches!(self, Self::Undefined | Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Undefined | Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::String(string) => !string.is_empty(),
            Self::Array(_) | Self::Record(_) | Self::Host(_) => true,
        }
    }

    /// As servers leave a field that says nothing.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::String(text) => text.is_empty(),
            Self::Array(items) => items.is_empty(),
            value => value.is_nullish(),
        }
    }

    pub fn is_function(&self) -> bool {
        matches!(self, Self::Host(host) if host.is_function())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(string) => Some(string),
            _ => None,
        }
    }

    pub fn string(&self) -> Option<Rc<str>> {
        match self {
            Self::String(string) => Some(string.clone()),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// This and the next two are for plain data: they do not look into a caller's object.
    pub fn as_record(&self) -> Option<&Record> {
        match self {
            Self::Record(record) => Some(record),
            _ => None,
        }
    }

    /// `undefined` if it is not a record.
    pub fn field(&self, key: &str) -> &Value {
        self.as_record()
            .map_or(&Self::Undefined, |record| record.get(key))
    }

    /// None if it is not a record.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.as_record().into_iter().flat_map(Record::iter)
    }

    /// Empty if it is not an array.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    /// The string, unless it is all whitespace.
    pub fn text(&self) -> Option<Rc<str>> {
        match self {
            Self::String(string) if is_text(string) => Some(string.clone()),
            _ => None,
        }
    }

    /// The number, if it is a safe integer and not negative.
    pub fn count(&self) -> Option<u64> {
        const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
        match self {
            Self::Number(n) if (0.0..=MAX_SAFE_INTEGER).contains(n) && n.fract() == 0.0 => {
                Some(*n as u64)
            }
            _ => None,
        }
    }

    /// A property of any object; `undefined` for other values.
    pub fn member(&self, key: &str) -> Result<Value, ValueError> {
        match self {
            Self::Record(record) => Ok(record.get(key).clone()),
            Self::Host(host) => host.member(key),
            _ => Ok(Self::Undefined),
        }
    }

    pub fn call_now(&self, this: &Value, args: &[Value]) -> Result<Value, ValueError> {
        match self {
            Self::Host(host) if host.is_function() => host.call(this, args),
            _ => Err(ValueError::NotCallable),
        }
    }

    /// Calls it and awaits the result.
    pub async fn call(&self, this: &Value, args: &[Value]) -> Result<Value, ValueError> {
        self.call_now(this, args)?.awaited().await
    }

    /// Calls one of its methods.
    pub fn invoke(&self, method: &str, args: &[Value]) -> Result<Value, ValueError> {
        self.member(method)?.call_now(self, args)
    }

    pub async fn awaited(self) -> Result<Value, ValueError> {
        match self {
            Self::Host(host) => host.awaited().await,
            value => Ok(value),
        }
    }

    /// The JSON text as a string, or `undefined` for what JSON cannot hold.
    pub fn to_json(&self) -> Result<Value, ValueError> {
        match self {
            Self::Undefined => Ok(Self::Undefined),
            Self::Host(host) => host.to_json(),
            data => Ok(json::stringify(&data.as_json_data()?).as_str().into()),
        }
    }

    /// A copy in which each of the caller's objects is what its own JSON says.
    fn as_json_data(&self) -> Result<Value, ValueError> {
        Ok(match self {
            Self::Host(host) => match host.to_json()?.as_str() {
                Some(text) => json::parse(text).map_err(|_| ValueError::TooLarge)?,
                None => Self::Undefined,
            },
            Self::Array(items) => Self::Array(
                items
                    .iter()
                    .map(Self::as_json_data)
                    .collect::<Result<_, _>>()?,
            ),
            Self::Record(fields) => {
                let mut copy = Record::new();
                for (key, value) in fields.iter() {
                    copy.push(key.to_owned(), value.as_json_data()?);
                }
                copy.into()
            }
            scalar => scalar.clone(),
        })
    }

    /// A string as it is, and anything else as JSON.
    pub fn into_text(self) -> Result<Rc<str>, ValueError> {
        match self {
            Self::String(text) => Ok(text),
            other => Ok(other.to_json()?.as_str().unwrap_or_default().into()),
        }
    }

    pub fn into_record(self) -> Result<Option<Record>, ValueError> {
        Ok(match self.open(&mut Budget::default())? {
            Self::Record(record) => Some(record),
            _ => None,
        })
    }

    pub fn into_array(self) -> Result<Option<Vec<Value>>, ValueError> {
        Ok(match self.open(&mut Budget::default())? {
            Self::Array(items) => Some(items),
            _ => None,
        })
    }

    /// A deep copy of the plain data, safe from later changes by the caller.
    pub fn snapshot(self) -> Result<Value, ValueError> {
        self.copy(1, &mut Budget::default())
    }

    /// As [`Self::snapshot`], for a chunk whose strings will go into [`Fragments`].
    pub fn snapshot_fragments(self) -> Result<Value, ValueError> {
        self.copy(1, &mut Budget::with(Halves::Keep))
    }

    /// As [`Self::snapshot`] for each, within the limits of one value.
    pub fn snapshot_all(values: Vec<Value>) -> Result<Vec<Value>, ValueError> {
        let budget = &mut Budget::default();
        values.into_iter().map(|v| v.copy(1, budget)).collect()
    }

    fn open(self, budget: &mut Budget) -> Result<Value, ValueError> {
        match &self {
            Self::Host(host) => Ok(host.open(budget)?.unwrap_or(self)),
            _ => Ok(self),
        }
    }

    fn copy(self, depth: usize, budget: &mut Budget) -> Result<Value, ValueError> {
        let mut value = self.open(budget)?;
        let mut copy_child = |child: &mut Value| {
            *child = std::mem::take(child).copy(depth + 1, budget)?;
            Ok(())
        };
        match &mut value {
            // A cycle ends here too.
            Self::Array(_) | Self::Record(_) if depth > MAX_DEPTH => Err(ValueError::TooDeep),
            Self::Array(items) => items.iter_mut().try_for_each(&mut copy_child),
            Self::Record(record) => record.values_mut().try_for_each(&mut copy_child),
            _ => Ok(()),
        }?;
        Ok(value)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undefined, Self::Undefined) | (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Record(a), Self::Record(b)) => a == b,
            (Self::Host(a), Self::Host(b)) => a.is(b.as_ref()),
            _ => false,
        }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::Number(count as f64)
    }
}

impl From<&str> for Value {
    fn from(string: &str) -> Self {
        Self::String(string.into())
    }
}

impl From<Rc<str>> for Value {
    fn from(string: Rc<str>) -> Self {
        Self::String(string)
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        Self::Record(record)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::Undefined
    }
}
