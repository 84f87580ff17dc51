//! How a server is told of the schema that its reply must fit. Servers differ in what they take, so there is a
//! ladder of formats, from the one that enforces most to the one that any server takes.

use std::rc::Rc;

use crate::{
    base::{
        short_digest,
        value::{Record, Value, json},
    },
    model::{
        Request, add_to_system,
        schema::{Bounds, strict},
        transport::ServerError,
    },
};

/// The number of formats below the first.
pub const MAX_STEPS_DOWN: usize = 4;
const INSTRUCTION: &str =
    "Give your answer as JSON alone, with no other text. It must fit this JSON Schema:";
/// A refusal with one of these words is about the schema itself.
const OF_THE_SCHEMA: [&str; 6] = [
    " schema",
    ".schema",
    "strict",
    "additionalproperties",
    "grammar",
    "required",
];
/// A refusal with only these is about the kind of format.
const OF_THE_KIND: [&str; 5] = [
    "response_format",
    "responseformat",
    "json_schema",
    "json_object",
    "structured output",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Strict,
    /// The strict schema, with bounds such as `maxItems` only described.
    Unbounded,
    /// The schema as the app gave it.
    Loose,
    /// The server ensures JSON, and the system prompt has the schema.
    JsonMode,
    Prompt,
}

/// The formats to try for one reply.
#[derive(Default)]
pub(super) struct Ladder {
    schema: Value,
    /// Each format, with its `response_format`.
    rungs: Vec<(Format, Option<Record>)>,
    at: usize,
    /// Every rung was refused, so the trouble lies elsewhere.
    is_spent: bool,
}

fn schema_format(schema: Value, is_strict: bool) -> Option<Record> {
    let schema = Record::new().with("name", "output").with("schema", schema);
    let schema = schema.with_some("strict", is_strict.then_some(true));
    Some(
        Record::new()
            .with("type", "json_schema")
            .with("json_schema", schema),
    )
}

impl Ladder {
    /// Tells apart what is learnt for each model and schema.
    pub fn key(model: &str, schema: &Value) -> Rc<str> {
        short_digest(&format!("{model} {}", json::stringify(schema))).into()
    }

    /// `known` is the format that this model has taken for this schema before.
    pub fn new(schema: &Value, model: &str, options: &Record, known: Option<Format>) -> Self {
        let asked = options
            .get("response_format")
            .member("type")
            .unwrap_or_default();
        let usual = match () {
            () if asked.as_str() == Some("json_object") => Format::JsonMode,
            // Anthropic refuses most bounds.
            () if model.to_ascii_lowercase().contains("claude") => Format::Unbounded,
            () => Format::Strict,
        };
        let mut rungs = Vec::new();
        let (bounded, unbounded) = (
            strict(schema, Bounds::Keep),
            strict(schema, Bounds::Describe),
        );
        let bounded = bounded.filter(|bounded| Some(bounded) != unbounded.as_ref());
        rungs.extend(bounded.map(|schema| (Format::Strict, schema_format(schema, true))));
        rungs.extend(unbounded.map(|schema| (Format::Unbounded, schema_format(schema, true))));
        rungs.push((Format::Loose, schema_format(schema.clone(), false)));
        // JSON mode always gives an object.
        if schema
            .field("type")
            .as_str()
            .is_none_or(|name| name == "object")
        {
            rungs.push((
                Format::JsonMode,
                Some(Record::new().with("type", "json_object")),
            ));
        }
        rungs.push((Format::Prompt, None));
        rungs.retain(|(format, _)| *format >= usual.max(known.unwrap_or(usual)));
        Self {
            schema: schema.clone(),
            rungs,
            ..Self::default()
        }
    }

    /// A remote agent gets the schema as the app gave it, since it makes the requests to its model itself.
    pub fn for_agent(schema: &Value) -> Self {
        Self {
            rungs: vec![(Format::Loose, schema_format(schema.clone(), false))],
            ..Self::default()
        }
    }

    /// The format in use, if the first had to be given up.
    pub fn lesson(&self) -> Option<Format> {
        Some(self.rungs.get(self.at).filter(|_| self.at > 0)?.0)
    }

    /// The request in the format that is to be tried now.
    pub fn apply(&self, mut request: Request) -> Request {
        let Some((format, option)) = self.rungs.get(self.at) else {
            return request;
        };
        request.options.take("response_format");
        request.options = request.options.with_some("response_format", option.clone());
        if *format >= Format::JsonMode {
            let text = format!("{INSTRUCTION}\n{}", json::stringify(&self.schema));
            add_to_system(&mut request.messages, &text);
        }
        request
    }

    /// Whether the format is the first thing to change after this refusal.
    pub fn is_suspect(&self, words: &ServerError) -> bool {
        let mut signs = OF_THE_SCHEMA.iter().chain(&OF_THE_KIND);
        self.at > 0 || signs.any(|sign| words.mentions(sign))
    }

    /// False if no format is left. The first one is then used again.
    pub fn step_down(&mut self, words: &ServerError) -> bool {
        let mentions = |signs: &[&str]| signs.iter().any(|sign| words.mentions(sign));
        let takes_no_schema = mentions(&OF_THE_KIND) && !mentions(&OF_THE_SCHEMA);
        let may_do = |at: &usize| {
            let format = self.rungs.get(*at).map(|(format, _)| *format);
            !self.is_spent && (!takes_no_schema || format >= Some(Format::JsonMode))
        };
        let next = (self.at + 1..self.rungs.len()).find(may_do);
        (self.at, self.is_spent) = (next.unwrap_or(0), next.is_none());
        next.is_some()
    }
}
