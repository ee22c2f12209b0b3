//! C's tokens, for the user's file and the preprocessor's output alike.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// A string or a character constant.
    Quoted,
    Punctuator,
    /// A whole line that starts with `#`.
    Directive,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub bytes: Range<usize>,
}

const PUNCTUATORS: [&str; 28] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "::", "<:", ":>", "<%", "%>",
];

/// The tokens of any bytes at all. Comments and white space give none.
pub fn tokens(text: &[u8]) -> Vec<Token> {
    let (mut tokens, mut at, mut starts_line) = (Vec::new(), 0, true);
    while at < text.len() {
        if let Some(end) = blank(text, at) {
            starts_line |= is_newline(text[at]);
            at = end;
            continue;
        }
        let (kind, end) = if starts_line && text[at] == b'#' {
            (Kind::Directive, directive(text, at))
        } else {
            token(text, at)
        };
        tokens.push(Token {
            kind,
            bytes: at..end,
        });
        (at, starts_line) = (end, false);
    }
    tokens
}

/// The text of each token.
pub fn words(text: &str) -> Vec<&str> {
    tokens(text.as_bytes())
        .into_iter()
        .filter_map(|token| text.get(token.bytes))
        .collect()
}

/// The comments in a part of the text that has no tokens.
pub fn comments(text: &[u8], part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let from = |at: usize| Some(at..blank(text, at)?);
    std::iter::successors(from(part.start), move |last| from(last.end))
        .take_while(move |own| own.end <= part.end)
        .filter(|own| text[own.start] == b'/')
}

/// A directive's name, and the rest of its text.
pub fn split_directive(line: &[u8]) -> (&[u8], &[u8]) {
    let mut at = 1;
    while let Some(end) = blank(line, at) {
        at = end;
    }
    let end = word(line, at);
    (&line[at..end], line[end..].trim_ascii())
}

/// Whether the text is an identifier or a keyword.
pub fn is_word(text: &str) -> bool {
    text.bytes()
        .next()
        .is_some_and(|first| is_letter(first) && !first.is_ascii_digit())
        && !text.ends_with(['"', '\''])
}

pub fn is_newline(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The end of the white space, comment or joined line at `at`.
fn blank(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [b'/', b'*', rest @ ..] => Some(
            rest.windows(2)
                .position(|pair| pair == b"*/")
                .map_or(text.len(), |end| at + end + 4),
        ),
        [b'/', b'/', ..] => Some(line_end(text, at)),
        [0 | b'\t'..=b'\r' | b' ', ..] => Some(at + 1),
        _ => joined(text, at),
    }
}

/// The start of the next line, if a backslash at `at` joins it to this one.
fn joined(text: &[u8], at: usize) -> Option<usize> {
    let rest = text[at..].strip_prefix(b"\\")?;
    let spaces = rest
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t'))
        .count();
    match rest[spaces..] {
        [b'\r', b'\n', ..] => Some(at + spaces + 3),
        [b'\r' | b'\n', ..] => Some(at + spaces + 2),
        _ => None,
    }
}

fn line_end(text: &[u8], mut at: usize) -> usize {
    while at < text.len() && !is_newline(text[at]) {
        at = joined(text, at).unwrap_or(at + 1);
    }
    at
}

fn directive(text: &[u8], mut at: usize) -> usize {
    while at < text.len() && !is_newline(text[at]) {
        at = blank(text, at).unwrap_or_else(|| token(text, at).1);
    }
    at
}

fn token(text: &[u8], at: usize) -> (Kind, usize) {
    match text[at..] {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number(text, at)),
        [b'"' | b'\'', ..] => (Kind::Quoted, quoted(text, at)),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => (Kind::Quoted, quoted(text, at + 1)),
        [b'u', b'8', b'"', ..] => (Kind::Quoted, quoted(text, at + 2)),
        _ if word(text, at) > at => (Kind::Word, word(text, at)),
        _ => {
            let long = PUNCTUATORS.iter().find(|long| {
                long.as_bytes()[0] == text[at] && text[at..].starts_with(long.as_bytes())
            });
            (Kind::Punctuator, at + long.map_or(1, |long| long.len()))
        }
    }
}

fn word(text: &[u8], mut at: usize) -> usize {
    while at < text.len() && (is_letter(text[at]) || matches!(text[at..], [b'\\', b'u' | b'U', ..]))
    {
        at += 1;
    }
    at
}

fn number(text: &[u8], mut at: usize) -> usize {
    loop {
        at += match text[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'\'', digit, ..] if digit.is_ascii_hexdigit() => 2,
            [byte, ..] if is_letter(byte) || byte == b'.' => 1,
            _ => return at,
        };
    }
}

fn quoted(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < text.len() && text[at] != text[start] && !is_newline(text[at]) {
        at = joined(text, at).unwrap_or(at + 1 + usize::from(text[at] == b'\\'));
    }
    (at + usize::from(text.get(at) == Some(&text[start]))).min(text.len())
}

/// The position of the bracket that closes the one at `open`, among `count` tokens.
pub fn closing<'a>(open: usize, count: usize, text: impl Fn(usize) -> &'a [u8]) -> Option<usize> {
    let opener = text(open);
    let closer: &[u8] = match opener {
        b"(" => b")",
        b"[" => b"]",
        b"{" => b"}",
        _ => return None,
    };
    let mut depth = 0;
    (open..count).find(|&at| {
        depth += i32::from(text(at) == opener) - i32::from(text(at) == closer);
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn comments_and_joined_lines_give_no_tokens() {
        assert_eq!(
            words("a /* b */ <<= 1e+3f // c \\\r\n d\n L'\\''\\\n;"),
            ["a", "<<=", "1e+3f", "L'\\''", ";"]
        );
    }

    #[test]
    fn a_directive_is_one_token_to_the_end_of_its_logical_line() {
        assert_eq!(
            words("/**/ #define A \\\n 1 /*\n*/ \"/*\"\nb # c"),
            ["#define A \\\n 1 /*\n*/ \"/*\"", "b", "#", "c"]
        );
    }
}
