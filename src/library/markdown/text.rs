//! Plain text within Markdown.

use crate::chat::one_line;

/// In a fence that nothing in it can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let language = language.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"+#-".contains(c),
        "",
    );
    format!("{fence}{language}\n{text}\n{fence}")
}

fn is_special(c: char) -> bool {
    "\\`*_[]<>#&~|$".contains(c)
}

fn escaped(line: &str) -> String {
    let marker = line.len() - line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let mut text = String::with_capacity(line.len());
    let mut start = 0;
    for word in line.split_inclusive(' ') {
        // Where a renderer finds an address in plain text, it would keep the backslashes.
        let has_escapes = word.contains(is_special);
        for (at, c) in word.char_indices() {
            let starts_block =
                start + at == marker && if marker == 0 { "-+=:" } else { ".)" }.contains(c);
            if is_special(c) || starts_block || (has_escapes && ":.@".contains(c)) {
                text.push('\\');
            }
            text.push(c);
        }
        start += word.len();
    }
    text
}

/// For a title or a name.
pub fn escaped_line(text: &str) -> String {
    escaped(&one_line(text, 1000))
}

/// What a person typed. Only a code block keeps indents and runs of spaces, so text that has any goes in one.
pub fn as_typed(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = text.trim_end().trim_start_matches('\n');
    let lines = || text.lines().map(str::trim_end);
    let is_spaced = |line: &str| {
        line.starts_with(char::is_whitespace) || line.contains('\t') || line.contains("   ")
    };
    if lines().any(is_spaced) {
        return fenced("", text);
    }
    let lines: Vec<_> = lines().map(escaped).collect();
    let paragraphs = lines
        .split(String::is_empty)
        .filter(|lines| !lines.is_empty());
    paragraphs
        .map(|lines| lines.join("  \n"))
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn is_web_url(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// As it can stand between a link's round brackets.
pub fn destination(url: &str) -> String {
    let encoded = |c: char| match c.is_ascii_control() || " ()<>\\`\"|".contains(c) {
        true => format!("%{:02X}", c as u32),
        false => c.to_string(),
    };
    url.chars().map(encoded).collect()
}

/// A link by its title or else its host. Without a web address, only the title.
pub fn link(url: Option<&str>, title: Option<&str>) -> String {
    let title = title.map(escaped_line).filter(|title| !title.is_empty());
    let Some(url) = url.filter(|url| is_web_url(url)) else {
        return title.unwrap_or_default();
    };
    let host = || {
        escaped_line(
            url.split(['/', '?', '#'])
                .nth(2)
                .unwrap_or(url)
                .trim_start_matches("www."),
        )
    };
    format!("[{}]({})", title.unwrap_or_else(host), destination(url))
}

/// As it stands after the sentence that it backs.
pub fn citation(url: Option<&str>, title: Option<&str>) -> String {
    Some(link(url, title))
        .filter(|link| !link.is_empty())
        .map(|link| format!("({link})"))
        .unwrap_or_default()
}
