use std::ops::Range;

use chatkeep::{
    base::value::{Record, json},
    compat::{fill_template, render_prompt, settings_from},
    service::{Match, Pattern, hooks::Scanner},
};

/// Stands for the pattern `tide\d*`.
struct Tide;

impl Pattern for Tide {
    fn first(&self, _: &str) -> Option<Match> {
        unreachable!("a scanner asks for all matches")
    }

    fn all(&self, text: &str, from: usize) -> Vec<Range<usize>> {
        assert!(text.len() < 10_000, "old text is forgotten");
        let whole = |(at, _)| {
            let start = from + at;
            let digits = text[start + 4..].bytes().take_while(u8::is_ascii_digit);
            start..start + 4 + digits.count()
        };
        text[from..].match_indices("tide").map(whole).collect()
    }
}

#[test]
fn the_scanner_reports_each_match_once_however_the_text_is_split() {
    let text: Vec<char> = "🌊 tide12 größe tidetide ti de "
        .repeat(600)
        .chars()
        .collect();
    for size in [1, 2, 3, 7, 500] {
        let mut scanner = Scanner::default();
        let found = text
            .chunks(size)
            .flat_map(|piece| scanner.push(&String::from_iter(piece), &Tide));
        assert_eq!(found.count(), 1800, "in pieces of {size}");
    }
}

#[test]
fn a_template_is_filled_in_one_pass() {
    let variables = Record::new().with("a", "{{b}}").with("b", "ö");
    for (template, expected) in [
        ("{{a}}{{b}}", "{{b}}ö"),
        ("{{{b}}}", "{ö}"),
        (
            "{{c}} {{ b }} {{}} {{ö}} {{b",
            "{{c}} {{ b }} {{}} {{ö}} {{b",
        ),
    ] {
        assert_eq!(fill_template(template, &variables), expected);
    }
}

#[test]
fn a_prompt_is_indented_below_titles_and_leaves_out_what_has_no_text() {
    let tree = r#"{"title":"","components":[
        {"title":"empty","components":[{"title":"blank","content":" \n"}]},
        {"title":"A","components":[{"title":"B","content":"1\n\n2"},{"title":"","content":"3"}]}
    ]}"#;
    assert_eq!(
        render_prompt(&json::parse(tree).unwrap()),
        "A\n    B\n        1\n        \n        2\n    3"
    );
}

#[test]
fn variables_set_only_the_fields_that_can_be_read() {
    let variables = Record::new()
        .with("LLM_CHAT_MAX_TOOL_CALL_ROUNDS", "-3")
        .with("LLM_CHAT_USER_PROMPTS", "a, ,b")
        .with("LLM_CHAT_OPENAI_TEMPERATURE", " .5 ")
        .with("LLM_CHAT_OPENAI_TOP_P", "most")
        .with("LLM_CHAT_OPENAI_MAX_TOKENS", "0")
        .with("LLM_CHAT_OPENAI_VERBOSITY", "LOW");
    let read = |for_openai| {
        json::stringify(
            &settings_from(&|name| Ok(variables.get(name).clone()), for_openai).unwrap(),
        )
    };
    assert_eq!(
        read(false),
        r#"{"maxToolCallRounds":1,"userPromptPaths":["a","b"]}"#
    );
    assert_eq!(read(true), r#"{"temperature":0.5,"verbosity":"low"}"#);
}
