//! Maths goes between the delimiters that GitHub typesets: `` $`…`$ `` in a line, and a `math` code block on its
//! own. Any other renderer shows both as code, so no sign of a formula is taken for Markdown.

use super::edits::{Edit, Verbatim, around};

/// A longer stretch is no formula. The bound also keeps the search for a closing delimiter short.
const MAX_FORMULA_BYTES: usize = 8 << 10;

/// The ends of the names of those environments of TeX that are a displayed formula without any other delimiters.
const ENVIRONMENTS: [&str; 9] = [
    "align", "aligned", "alignat", "array", "cases", "equation", "gather", "matrix", "multline",
];

struct Formula<'a> {
    /// The formula's length in the source, with its delimiters.
    length: usize,
    tex: &'a str,
    is_displayed: bool,
}

/// Tells whether there are two letters in a row that are no operand, as those of `2 * km` are.
fn has_words(text: &str) -> bool {
    let mut is_operand = false;
    text.split_inclusive([' ', '+', '*', '<', '>'])
        .any(|piece| {
            let is_word = !is_operand && piece.chars().filter(|c| c.is_alphabetic()).count() > 1;
            if piece != " " {
                is_operand = piece.ends_with(['+', '*', '<', '>']) || matches!(piece, "- " | "/ ");
            }
            is_word
        })
}

/// Tells whether the text lies between two dollars that do not belong together, as in "($) or ($)" and "$PATH/$HOME".
fn is_fragment(text: &str) -> bool {
    let (start, end) = (text.trim_start(), text.trim_end());
    let after_sign = start.strip_prefix([')', ',', '.', ';', '/']);
    let before_sign = end.strip_suffix(['(', '/', ':']);
    after_sign.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        || before_sign.is_some_and(|rest| !rest.ends_with('\\') && !rest.ends_with("\\right"))
        || !text.contains(|c: char| c.is_alphanumeric() || !c.is_ascii() || "\\*+<=>|~".contains(c))
}

/// Tells whether the text has a command or a relation, which prose between two prices hardly has.
fn has_tex(text: &str) -> bool {
    text.contains(['\\', '^', '_', '=', '<', '>', '+'])
}

/// Tells whether the text reads as a stretch of a sentence or a table's row. A formula with words has a command for them.
fn is_prose(text: &str) -> bool {
    let is_word = |word: &&str| {
        word.len() > 1
            && word
                .trim_end_matches([',', '.'])
                .chars()
                .all(char::is_alphabetic)
    };
    let is_wide_sign = |c| matches!(c, '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ffef}');
    let first_bracket = text.chars().find(|c| "()[]".contains(*c));
    !text.contains('\\')
        && (text.split(' ').filter(is_word).count() > 2
            || text.contains(is_wide_sign)
            || text.contains("**")
            || first_bracket == Some(')'))
}

/// A dollar is more often money or a variable, so a single one needs good evidence.
fn is_inline_math(before: &str, text: &str, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_padded = text.starts_with(' ')
        && text.ends_with(' ')
        && has_tex(text)
        && !before.trim_end().ends_with(is_digit);
    let is_closed =
        (text.trim() == text || is_padded) && !after.starts_with(|c| c == '$' || is_digit(c));
    let after_number = text.trim_start_matches(|c| is_digit(c) || c == '.' || c == ',');
    let is_price_then_words = text.starts_with(is_digit)
        && !text.contains(['\\', '^', '_', '='])
        && after_number
            .split_once([' ', ';', ')', '/', '–', '-'])
            .is_some_and(|(unit, _)| unit.len() < 2 && has_words(after_number));
    let ending = after
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .next();
    let ends_word = matches!(ending, Some("" | "st" | "nd" | "rd" | "th" | "s"));
    is_closed
        && !(is_fragment(text) || is_prose(text) || is_price_then_words)
        && (text.starts_with(['\\', '^', '_']) || (ends_word && !before.ends_with(is_digit)))
}

/// Two dollars also rate a restaurant's prices. `line` is what stands before them on their line.
fn is_displayed_math(line: &str, text: &str, after: &str) -> bool {
    let is_block = text.trim_start_matches(' ').starts_with('\n');
    let closes_alone = text
        .rsplit('\n')
        .next()
        .is_some_and(|last| marks_of(last) == last);
    match () {
        () if text.starts_with('$') || after.starts_with('$') => false,
        () if is_block && marks_of(line) == line => true,
        () if is_block => closes_alone,
        () if text.contains("\n\n") || is_fragment(text) => false,
        () if text.starts_with(' ') || text.contains('\n') => {
            (has_tex(text) && !is_prose(text)) || !(has_words(text) || text.contains(['|', '\n']))
        }
        () => true,
    }
}

/// Gives the TeX up to `closing`. A backslash protects the sign after it, as in `\$` and `\\`.
fn up_to<'a>(text: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    let (mut at, bytes) = (0, text.as_bytes());
    loop {
        let rest = bytes.get(at..).filter(|_| at < MAX_FORMULA_BYTES)?;
        at += match rest.first()? {
            _ if rest.starts_with(closing.as_bytes()) => return text.get(..at),
            _ if rest.starts_with(opening.as_bytes()) => return None,
            b'`' => return None,
            b'\\' if rest.get(1) != Some(&b'`') => 2,
            _ => 1,
        };
    }
}

fn environment_at(rest: &str) -> Option<Formula<'_>> {
    let name = rest.strip_prefix("\\begin{")?;
    let name = up_to(name, "{", "}").filter(|name| {
        ENVIRONMENTS
            .iter()
            .any(|end| name.trim_end_matches('*').ends_with(end))
    })?;
    let (opening, closing) = (format!("\\begin{{{name}}}"), format!("\\end{{{name}}}"));
    let body = up_to(rest.get(opening.len()..)?, &opening, &closing)?;
    let length = opening.len() + body.len() + closing.len();
    let tex = rest.get(..length)?;
    Some(Formula {
        length,
        tex,
        is_displayed: true,
    })
}

/// `line` is what stands before `rest` on its line.
fn formula_at<'a>(line: &str, rest: &'a str) -> Option<Formula<'a>> {
    let pairs = [("\\[", "\\]"), ("\\(", "\\)"), ("$$", "$$"), ("$", "$")];
    let Some((opening, closing)) = pairs
        .into_iter()
        .find(|(opening, _)| rest.starts_with(opening))
    else {
        return environment_at(rest);
    };
    let tex =
        up_to(rest.get(opening.len()..)?, opening, closing).filter(|tex| !tex.trim().is_empty())?;
    let length = tex.len() + 2 * opening.len();
    let is_block = tex.trim_start_matches(' ').starts_with('\n');
    let is_one_paragraph = !tex.contains("\n\n");
    let is_math = match opening {
        "\\(" => is_one_paragraph,
        // Escaped brackets around a word or a number, as in "\[1\]", are only brackets.
        "\\[" => {
            is_block
                || (is_one_paragraph
                    && (tex.contains(['\\', '^', '_', '=', '+', '<', '>']) || tex.starts_with(' ')))
        }
        "$$" => is_displayed_math(line, tex, rest.get(length..)?),
        _ => !tex.contains('\n') && is_inline_math(line, tex, rest.get(length..)?),
    };
    let is_displayed = matches!(opening, "\\[" | "$$");
    is_math.then_some(Formula {
        length,
        tex,
        is_displayed,
    })
}

/// The marks of the quotes and lists that a line starts with.
fn marks_of(line: &str) -> &str {
    let mut rest = line;
    loop {
        let inner = rest.trim_start_matches([' ', '\t', '>']);
        let number = inner.trim_start_matches(|c: char| c.is_ascii_digit());
        let marker: &[char] = if number.len() < inner.len() {
            &['.', ')']
        } else {
            &['-', '+', '*']
        };
        match number
            .strip_prefix(marker)
            .filter(|item| item.starts_with(' '))
        {
            Some(item) => rest = item,
            None => return around(line, line.len() - inner.len()).0,
        }
    }
}

/// The lines of a formula, without the marks of the quotes and lists that it is in.
fn lines_of<'a>(tex: &'a str, marks: &str) -> impl Iterator<Item = &'a str> {
    let quotes = marks.matches('>').count();
    let unquoted = move |(at, line): (usize, &'a str)| {
        let strip = |line: &'a str, _| line.trim_start().strip_prefix('>').unwrap_or(line);
        (0..if at == 0 { 0 } else { quotes })
            .fold(line, strip)
            .trim()
    };
    tex.lines()
        .enumerate()
        .map(unquoted)
        .filter(|line| !line.is_empty())
}

/// `line` is what stands before the formula on its first line, and `after` all that follows it.
fn written(formula: &Formula, line: &str, after: &str) -> String {
    let marks = marks_of(line);
    let lines: Vec<_> = lines_of(formula.tex, marks).collect();
    let after = after.trim_start_matches(' ');
    let (starts_line, ends_line) = (
        marks.len() == line.len(),
        after.is_empty() || after.starts_with('\n'),
    );
    if !formula.is_displayed || !(formula.tex.contains('\n') || (starts_line && ends_line)) {
        return format!("$`{}`$", lines.join(" "));
    }
    let indent = marks.replace(|c| c != '>' && c != '\t', " ");
    let fenced = [if starts_line { None } else { Some("") }, Some("```math")];
    let lines = fenced.into_iter().flatten().chain(lines).chain(["```"]);
    let lines: Vec<_> = lines.chain((!ends_line).then_some("")).collect();
    lines.join(&format!("\n{indent}"))
}

pub fn math_edits(text: &str) -> Vec<Edit> {
    let (verbatim, mut edits, mut resume, mut line_start) = (Verbatim::of(text), Vec::new(), 0, 0);
    for (at, sign) in text.match_indices(['$', '\\', '\n']) {
        if sign == "\n" {
            line_start = at + 1;
        }
        if at < resume || sign == "\n" || verbatim.has(at) {
            continue;
        }
        let (before, rest) = around(text, at);
        let line = around(before, line_start).1;
        // A backslash protects the sign after it, and the rest of a run of dollars opens nothing either.
        resume = at
            + if sign == "$" {
                rest.len() - rest.trim_start_matches('$').len()
            } else {
                2
            };
        if let Some(formula) =
            formula_at(line, rest).filter(|_| !line.ends_with('`') || sign != "$")
        {
            resume = at + formula.length;
            let after = around(text, resume).1;
            edits.push((at..resume, written(&formula, line, after)));
        }
    }
    edits
}
