//! Renders a system prompt tree, given as its JSON.

use crate::base::value::{Value, is_text};

const INDENT: &str = "\n    ";

pub fn render_prompt(node: &Value) -> String {
    let body = match node.field("components") {
        Value::Array(children) => {
            let rendered: Vec<String> = children
                .iter()
                .filter(|child| has_text(child))
                .map(render_prompt)
                .collect();
            if rendered.is_empty() {
                return String::new();
            }
            rendered.join("\n")
        }
        _ => node
            .field("content")
            .as_str()
            .unwrap_or_default()
            .to_owned(),
    };
    match node.field("title").as_str().unwrap_or_default() {
        "" => body,
        title => format!("{title}{INDENT}{}", body.replace('\n', INDENT)),
    }
}

fn has_text(node: &Value) -> bool {
    node.field("content").as_str().is_some_and(is_text)
        || node.field("components").items().iter().any(has_text)
}
