//! What a server says that one request has cost.

use crate::base::value::{Record, Value, json};

/// xAI counts the cost in these parts of a dollar.
const TICKS_PER_DOLLAR: f64 = 1e10;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cached: Option<u64>,
    pub reasoning: Option<u64>,
    /// The price in the server's own unit, which is usually US dollars.
    pub cost: Option<f64>,
}

/// Some servers write a price as text.
fn price(value: &Value) -> Option<f64> {
    let number = value
        .number()
        .or_else(|| json::parse(value.as_str()?).ok()?.number());
    number.filter(|price| price.is_finite() && *price >= 0.0)
}

impl Usage {
    /// Reads OpenAI's form, and the names that other servers add to it.
    pub fn of_openai(usage: &Value) -> Self {
        let at = |path: &str| path.split('.').fold(usage, Value::field);
        // A gateway may fill OpenAI's field with 0 and pass on the real count under its first name.
        let count = |paths: &[&str]| paths.iter().filter_map(|path| at(path).count()).max();
        let costs = ["cost", "cost.total_cost", "estimated_cost"];
        let cost = costs.into_iter().find_map(|path| price(at(path)));
        Self {
            input: count(&["prompt_tokens"]),
            output: count(&["completion_tokens"]),
            cached: count(&[
                "prompt_tokens_details.cached_tokens",
                "prompt_cache_hit_tokens",
                "cached_tokens",
                "num_cached_tokens",
                "cache_read_input_tokens",
            ]),
            reasoning: count(&[
                "completion_tokens_details.reasoning_tokens",
                "reasoning_tokens",
            ]),
            cost: cost.or_else(|| Some(price(at("cost_in_usd_ticks"))? / TICKS_PER_DOLLAR)),
        }
    }

    /// Gives OpenAI's form, or `None` if there are no counts.
    pub fn to_openai(self) -> Option<Record> {
        self.input.or(self.output)?;
        let details = |key, count: Option<u64>| count.map(|count| Record::new().with(key, count));
        let total = self.input.unwrap_or(0) + self.output.unwrap_or(0);
        let usage = Record::new()
            .with_some("prompt_tokens", self.input)
            .with_some("completion_tokens", self.output)
            .with("total_tokens", total)
            .with_some(
                "prompt_tokens_details",
                details("cached_tokens", self.cached),
            )
            .with_some(
                "completion_tokens_details",
                details("reasoning_tokens", self.reasoning),
            );
        Some(usage.with_some("cost", self.cost))
    }

    /// Reads the form that [`Self::to_record`] gives.
    pub fn of_record(usage: &Value) -> Self {
        Self {
            input: usage.field("inputTokens").count(),
            output: usage.field("outputTokens").count(),
            cached: usage.field("cachedTokens").count(),
            reasoning: usage.field("reasoningTokens").count(),
            cost: price(usage.field("cost")),
        }
    }

    /// Gives the form of a message's `usage`, or `None` if there are neither counts nor a cost.
    pub fn to_record(self) -> Option<Record> {
        let counts = Record::new()
            .with("inputTokens", self.input.unwrap_or(0))
            .with("outputTokens", self.output.unwrap_or(0))
            .with_some("cachedTokens", self.cached)
            .with_some("reasoningTokens", self.reasoning)
            .with_some("cost", self.cost);
        (self.input.or(self.output).is_some() || self.cost.is_some()).then_some(counts)
    }
}
