//! JSON text to and from [`Value`].

use std::{borrow::Cow, fmt};

use serde::{
    Serialize, Serializer,
    de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor},
};

use super::{Budget, Halves, MAX_DEPTH, Record, Value, ValueError};

pub use serde_json::Error;

/// Past a limit, the error is one of data and not of syntax.
pub fn parse(text: &str) -> Result<Value, Error> {
    parse_with(text, Halves::Replace)
}

/// For a chunk whose strings will go into [`super::Fragments`].
pub fn parse_fragments(text: &str) -> Result<Value, Error> {
    parse_with(text, Halves::Keep)
}

pub fn is_well_formed(text: &str) -> bool {
    serde_json::from_str::<de::IgnoredAny>(text).is_ok()
}

fn parse_with(text: &str, halves: Halves) -> Result<Value, Error> {
    parse_strict(text).or_else(|error| match mend_surrogates(text, halves) {
        Some(mended) => parse_strict(&mended),
        None => Err(error),
    })
}

/// As `JSON.stringify`, but that a reference to a caller's object becomes `null`.
pub fn stringify(value: &impl Serialize) -> String {
    // Writing to memory cannot fail, and every key is a string.
    serde_json::to_string(value).unwrap_or_default()
}

fn parse_strict(text: &str) -> Result<Value, Error> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    // `Reader` has its own limit, the same as for the caller's objects.
    deserializer.disable_recursion_limit();
    let reader = ValueReader {
        budget: &mut Budget::default(),
        depth: 1,
    };
    let value = reader.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// JavaScript writes half an emoji as a lone `\ud83d`, which serde_json refuses. Gives the text with
/// each such escape replaced, or `None` if it has none.
fn mend_surrogates(text: &str, halves: Halves) -> Option<String> {
    let unit_at = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let (mut mended, mut copied, mut next) = (String::new(), 0, 0);
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 12,
            (Some(unit @ 0xd800..=0xdfff), _) => {
                mended += text.get(copied..at)?;
                halves.write(unit, &mut mended);
                copied = at + 6;
            }
            _ => {}
        }
    }
    text.get(copied..)
        .filter(|_| copied > 0)
        .map(|rest| mended + rest)
}

struct ValueReader<'a> {
    budget: &'a mut Budget,
    depth: usize,
}

impl ValueReader<'_> {
    fn check_depth<E: de::Error>(&self) -> Result<(), E> {
        if self.depth > MAX_DEPTH {
            return Err(E::custom(ValueError::TooDeep));
        }
        Ok(())
    }

    fn child<E: de::Error>(&mut self) -> Result<ValueReader<'_>, E> {
        self.budget.spend_values(1).map_err(E::custom)?;
        Ok(ValueReader {
            budget: self.budget,
            depth: self.depth + 1,
        })
    }
}

impl<'de> DeserializeSeed<'de> for ValueReader<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueReader<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, string: &str) -> Result<Value, E> {
        Ok(string.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        self.check_depth()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self.child()?)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        self.check_depth()?;
        let mut record = Record::with_room(if self.depth == 1 { 8 } else { 0 });
        while let Some(key) = access.next_key_seed(Key)? {
            record.push(key, access.next_value_seed(self.child()?)?);
        }
        Ok(record.into())
    }
}

/// Reads a key, with no allocation for those that every row or chunk has.
struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Cow<'static, str>;

    fn deserialize<D: de::Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key {
    type Value = Cow<'static, str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        const COMMON: [&str; 17] = [
            "clock",
            "by",
            "role",
            "content",
            "timestamp",
            "id",
            "type",
            "parent",
            "createdAt",
            "origin",
            "object",
            "created",
            "model",
            "choices",
            "index",
            "delta",
            "finish_reason",
        ];
        let common = COMMON.iter().find(|common| **common == key);
        Ok(common.map_or_else(|| key.to_owned().into(), |common| (*common).into()))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Undefined | Self::Null | Self::Host(_) => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            // Without the ".0" that Rust gives a whole float.
            Self::Number(number) if Self::Number(number.abs()).count().is_some() => {
                serializer.serialize_i64(*number as i64)
            }
            Self::Number(number) => serializer.serialize_f64(*number),
            Self::String(string) => serializer.serialize_str(string),
            Self::Array(items) => items.serialize(serializer),
            Self::Record(record) => record.serialize(serializer),
        }
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().filter(|(_, value)| !value.is_undefined()))
    }
}
