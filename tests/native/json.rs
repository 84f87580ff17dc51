use chatkeep::base::value::{MAX_DEPTH, MAX_VALUES, Value, is_text, json};

#[test]
fn half_an_emoji_becomes_a_replacement_character() {
    for (text, expected) in [
        (r#""a\ud83db""#, "a\u{fffd}b"),
        (r#""\udc00\ud83d""#, "\u{fffd}\u{fffd}"),
        (r#""\ud83d\ud83c\udf0a""#, "\u{fffd}🌊"),
        (r#""\\ud83d \uD83D""#, "\\ud83d \u{fffd}"),
    ] {
        assert_eq!(json::parse(text).unwrap(), expected.into());
    }
}

#[test]
fn keys_keep_their_order_and_whole_numbers_their_form() {
    let text = r#"{"z":1790000000000,"__proto__":[-3,0.5,null],"a":true}"#;
    assert_eq!(json::stringify(&json::parse(text).unwrap()), text);
}

#[test]
fn the_last_of_two_equal_keys_counts() {
    let parsed = json::parse(r#"{"a":1,"a":2}"#).unwrap();
    assert_eq!(parsed.member("a").unwrap(), Value::Number(2.0));
}

#[test]
fn equality_heeds_the_order_of_items_but_not_of_keys() {
    let parse = |text| json::parse(text).unwrap();
    assert_eq!(parse(r#"{"a":1,"b":[1,2]}"#), parse(r#"{"b":[1,2],"a":1}"#));
    assert_ne!(parse("[1,2]"), parse("[2,1]"));
    assert_ne!(parse(r#"{"a":1}"#), parse(r#"{"a":1,"b":null}"#));
}

#[test]
fn nesting_and_size_are_refused_just_past_their_limits() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(json::parse(&nested(MAX_DEPTH)).unwrap().snapshot().is_ok());
    assert!(
        json::parse(&nested(MAX_DEPTH + 1))
            .unwrap_err()
            .to_string()
            .contains("nested")
    );
    assert!(
        json::parse(&format!("[{}0]", "0,".repeat(MAX_VALUES)))
            .unwrap_err()
            .to_string()
            .contains("items")
    );
}

#[test]
fn blank_means_what_it_does_in_javascript() {
    assert!(!is_text(" \t\u{a0}\u{feff}\u{2028}"));
    assert!(is_text("\u{85}"));
}
