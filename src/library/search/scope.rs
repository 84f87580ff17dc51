//! Which messages a search may find.

use std::{collections::HashSet, rc::Rc};

use super::{
    described::Described,
    layout::{Layout, Spot},
};
use crate::{
    base::{Fields, error::Result, value::Value},
    library::filter::Where,
};

pub struct Scope {
    filter: Where,
    /// Only these chats, if there is a list.
    pub names: Option<HashSet<Rc<str>>>,
    /// Never this chat.
    pub except: Option<Rc<str>>,
    /// The first and the last time, in epoch milliseconds.
    from: Option<f64>,
    to: Option<f64>,
}

impl Scope {
    /// Takes the options `where`, `names`, `from` and `to`.
    pub fn take_from(options: &mut Fields) -> Result<Self> {
        let mut time = |key| match options.take(key) {
            Value::Undefined => Ok(None),
            Value::Number(time) if !time.is_nan() => Ok(Some(time)),
            _ => Err(options.must_be(key, "a time in epoch milliseconds")),
        };
        let (from, to) = (time("from")?, time("to")?);
        let names = match options.take("names").snapshot()? {
            Value::Undefined => None,
            names => {
                let listed = names
                    .items()
                    .iter()
                    .map(Value::string)
                    .collect::<Option<_>>();
                let listed = listed.filter(|_| matches!(names, Value::Array(_)));
                Some(listed.ok_or_else(|| options.must_be("names", "an array of strings"))?)
            }
        };
        Ok(Self {
            filter: Where::take_from(options)?,
            names,
            except: None,
            from,
            to,
        })
    }

    /// A test of hits, which looks at each chat only once.
    pub fn test<'a>(
        &'a self,
        layout: &'a Layout,
        described: &'a Described,
    ) -> impl FnMut(Spot) -> bool + 'a {
        let mut verdicts = vec![None; layout.chats.len()];
        let has_chat = |name: &Rc<str>| {
            self.except.as_ref() != Some(name)
                && self.names.as_ref().is_none_or(|names| names.contains(name))
                && described.meets(name, &self.filter)
        };
        move |spot| {
            let time = || {
                layout
                    .message_at(spot)
                    .map_or(f64::NAN, |(_, message)| message.time)
            };
            let verdict = layout
                .run_at(spot)
                .and_then(|run| verdicts.get_mut(run.chat));
            verdict.is_some_and(|verdict| {
                *verdict.get_or_insert_with(|| {
                    layout
                        .chat_at(spot)
                        .is_some_and(|chat| has_chat(&chat.name))
                })
            }) && self.has_time(time)
        }
    }

    /// A message without a time has NaN, which is in no period.
    pub fn has_time(&self, time: impl Fn() -> f64) -> bool {
        self.from.is_none_or(|from| time() >= from) && self.to.is_none_or(|to| time() <= to)
    }
}
