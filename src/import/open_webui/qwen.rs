//! A reply from Qwen Chat, which leaves `content` empty and lists the phases of its work in `content_list`.

use crate::{
    base::value::Value,
    import::{
        reading::{either, paragraphs, text_in},
        turn::{ForeignTurn, output_text},
    },
    library::markdown::text::is_web_url,
};

/// A summary of thinking has a list of titles, and a thought for each.
fn summary_in(extra: &Value) -> String {
    let [titles, thoughts] =
        ["summary_title", "summary_thought"].map(|key| extra.field(key).field("content").items());
    let pairs =
        (0..titles.len().max(thoughts.len())).flat_map(|at| [titles.get(at), thoughts.get(at)]);
    paragraphs(pairs.map(|text| text?.as_str()))
}

pub fn read(turn: &mut ForeignTurn, phases: &[Value]) {
    for phase in phases {
        let (text, call) = (
            output_text(phase.field("content")),
            phase.field("function_call"),
        );
        turn.reasoning(&summary_in(phase.field("extra")));
        match text_in(phase, "phase") {
            "think" | "thinking_summary" => turn.reasoning(&text),
            name if !call.is_nullish() || text_in(phase, "role") == "function" => {
                let name = either(call, &["name"]).as_str().unwrap_or(name);
                turn.call(name, call.field("arguments"), &text, None);
            }
            "image_gen" | "image_edit" | "video_gen" if is_web_url(&text) => {
                turn.file_at("image", &text)
            }
            _ => turn.text(&text),
        }
    }
    let pages = phases
        .iter()
        .flat_map(|phase| phase.field("extra").field("web_search_info").items());
    for page in pages {
        turn.source(page.field("url").as_str(), page.field("title").as_str());
    }
}
