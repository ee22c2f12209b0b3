//! Taking apart the text of a statement, which is ASCII.

pub fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

/// The name that `text` starts with, which may be empty, and the rest.
pub fn name(text: &str) -> (&str, &str) {
    match text.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true => text.split_at(text.find(|c| !is_name_part(c)).unwrap_or(text.len())),
        false => ("", text),
    }
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name(text).1.is_empty()
}

/// Likewise for digits.
pub fn digits(text: &str) -> (&str, &str) {
    text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    )
}

/// The characters that are in no string, with their places. Of a string, its quotes remain.
pub fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut open = None;
    text.char_indices().filter(move |&(_, c)| {
        match open {
            Some(quote) if quote != c => return false,
            Some(_) => open = None,
            None => open = Some(c).filter(|c| matches!(c, '\'' | '"')),
        }
        true
    })
}

/// Those that are in no brackets either. Of a pair of brackets, the closing one remains.
fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0;
    unquoted(text).filter(move |(_, c)| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        depth == 0
    })
}

/// What is within the brackets that `text` starts with, and what follows them.
pub fn bracketed(text: &str) -> Option<(&str, &str)> {
    let (end, _) = outermost(text)
        .next()
        .filter(|_| text.starts_with(['(', '[']))?;
    Some((&text[1..end], &text[end + 1..]))
}

/// The text before and after the first `mark` that is in no brackets.
pub fn cut<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let (at, _) = outermost(text).find(|(at, _)| text[*at..].starts_with(mark))?;
    Some((&text[..at], &text[at + mark.len()..]))
}

/// The pieces between the `mark`s that are in no brackets.
pub fn split<'a>(mut text: &'a str, mark: &str) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    while let Some((piece, rest)) = cut(text, mark) {
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}

/// The items of a list with commas, which may have none.
pub fn items(text: &str) -> Vec<&str> {
    let mut items = split(text, ",");
    items.retain(|item| !item.is_empty());
    items
}

/// The names and numbers outside strings, with their places.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts =
        move |&(at, c): &(usize, char)| is_name_part(c) && !text[..at].ends_with(is_name_part);
    unquoted(text).filter(starts).map(|(at, _)| {
        let rest = &text[at..];
        (
            at,
            &rest[..rest.find(|c| !is_name_part(c)).unwrap_or(rest.len())],
        )
    })
}

/// The keywords that a name or a label may follow with nothing between.
const JOINED: [&str; 13] = [
    "call",
    "print",
    "read",
    "stop",
    "errorstop",
    "return",
    "goto",
    "do",
    "rewind",
    "backspace",
    "endfile",
    "flush",
    "pause",
];

/// Every word that may be a name or a label in a statement that is not understood.
pub fn mentions(text: &str) -> impl Iterator<Item = &str> {
    words(text).flat_map(move |(at, word)| {
        let is_first = at == 0 || text[..at].ends_with([')', ':']);
        let rests = JOINED
            .iter()
            .filter_map(move |keyword| word.strip_prefix(keyword));
        let parts = rests
            .filter(move |_| is_first)
            .flat_map(|rest| <[&str; 2]>::from(digits(rest)));
        parts.chain([word]).filter(|word| !word.is_empty())
    })
}
