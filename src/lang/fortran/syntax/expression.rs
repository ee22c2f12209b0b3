//! Expressions, as trees with no types yet.

use super::text;

/// The most operators and brackets above an operand, for the sake of all that walks the tree.
const MAX_HEIGHT: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub enum Node<'a> {
    /// Its digits, point and exponent, and the kind after `_`.
    Number(&'a str, Option<&'a str>),
    Logical(bool),
    /// What is between the quotes.
    Text(&'a str),
    Name(&'a str),
    /// An element, a section or a call.
    Apply(&'a str, Vec<Argument<'a>>),
    Bracketed(Box<Self>),
    /// `(re, im)`
    Complex(Box<Self>, Box<Self>),
    Unary(&'static str, Box<Self>),
    /// A comparison has its symbol, however it was written.
    Binary(&'static str, Box<Self>, Box<Self>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument<'a> {
    Value(Node<'a>),
    Keyword(&'a str, Node<'a>),
    /// `first:last:step`
    Range([Option<Node<'a>>; 3]),
}

pub const NOT: u8 = 3;
pub const COMPARISON: u8 = 4;
pub const SUM: u8 = 5;
pub const PRODUCT: u8 = 6;
pub const POWER: u8 = 7;

/// How each is written, what it is, and how tightly it binds. Longer ones come first.
pub const OPERATORS: [(&str, &str, u8); 22] = [
    (".eqv.", ".eqv.", 0),
    (".neqv.", ".neqv.", 0),
    (".xor.", ".neqv.", 0),
    (".or.", ".or.", 1),
    (".and.", ".and.", 2),
    (".eq.", "==", COMPARISON),
    (".ne.", "/=", COMPARISON),
    (".le.", "<=", COMPARISON),
    (".ge.", ">=", COMPARISON),
    (".lt.", "<", COMPARISON),
    (".gt.", ">", COMPARISON),
    ("==", "==", COMPARISON),
    ("/=", "/=", COMPARISON),
    ("<=", "<=", COMPARISON),
    (">=", ">=", COMPARISON),
    ("<", "<", COMPARISON),
    (">", ">", COMPARISON),
    ("+", "+", SUM),
    ("-", "-", SUM),
    ("**", "**", POWER),
    ("*", "*", PRODUCT),
    ("/", "/", PRODUCT),
];

/// The error names what is not understood.
pub type Parsed<T> = Result<T, String>;

pub fn parse(text: &str) -> Parsed<Node<'_>> {
    whole(text, 0)
}

/// The items of a list of subscripts or arguments.
pub fn arguments(text: &str) -> Parsed<Vec<Argument<'_>>> {
    list(text, 0)
}

fn whole(text: &str, height: usize) -> Parsed<Node<'_>> {
    match binding(text, 0, height)? {
        (node, "") => Ok(node),
        (_, rest) => Err(misfit(rest)),
    }
}

fn misfit(rest: &str) -> String {
    match rest.chars().next() {
        Some('%') => "a component of a derived type".to_owned(),
        Some('[') => "an array constructor or a coarray".to_owned(),
        Some('/') => "an array constructor or `//`".to_owned(),
        Some('(') => "a substring".to_owned(),
        Some('>') => "a pointer assignment".to_owned(),
        _ => format!("`{}`", &rest[..rest.len().min(20)]),
    }
}

/// The longest expression at the start whose operators bind at least as tightly as `least`.
fn binding(text: &str, least: u8, mut height: usize) -> Parsed<(Node<'_>, &str)> {
    let too_high = || format!("nesting more than {MAX_HEIGHT} operators");
    if height > MAX_HEIGHT {
        return Err(too_high());
    }
    let signs = [(".not.", NOT), ("-", PRODUCT), ("+", PRODUCT)];
    let (mut left, mut rest) = match signs.into_iter().find(|(sign, _)| text.starts_with(sign)) {
        // After `*` and `**`, compilers take a sign for that of the next factor alone.
        Some((sign, level)) => {
            let level = if least > PRODUCT { POWER } else { level };
            let (operand, rest) = binding(&text[sign.len()..], level, height + 1)?;
            (Node::Unary(sign, operand.into()), rest)
        }
        None => primary(text, height)?,
    };
    while let Some(&(written, op, level)) = OPERATORS.iter().find(|(own, ..)| rest.starts_with(own))
        && level >= least
    {
        height += 1;
        let (right, after) = binding(&rest[written.len()..], (level + 1).min(POWER), height)?;
        (left, rest) = (Node::Binary(op, left.into(), right.into()), after);
    }
    Ok((left, rest))
}

fn primary(text: &str, height: usize) -> Parsed<(Node<'_>, &str)> {
    for (word, value) in [(".true.", true), (".false.", false)] {
        if let Some(rest) = text.strip_prefix(word) {
            return Ok((Node::Logical(value), rest));
        }
    }
    if text.starts_with(['\'', '"']) {
        let (end, _) = text::unquoted(text).nth(1).ok_or_else(|| misfit(text))?;
        return Ok((Node::Text(&text[1..end]), &text[end + 1..]));
    }
    let (name, rest) = text::name(text);
    match (
        name,
        text::bracketed(rest).filter(|_| rest.starts_with('(')),
    ) {
        ("", Some((inside, rest))) => {
            let part = |text| whole(text, height + 2).map(Box::new);
            let node = match text::cut(inside, ",").filter(|_| !inside.starts_with('/')) {
                Some((re, im)) => Node::Complex(part(re)?, part(im)?),
                None => Node::Bracketed(part(inside)?),
            };
            Ok((node, rest))
        }
        ("", None) => number(text).ok_or_else(|| misfit(text)),
        (_, Some((inside, rest))) => Ok((Node::Apply(name, list(inside, height + 4)?), rest)),
        (_, None) => Ok((Node::Name(name), rest)),
    }
}

fn number(text: &str) -> Option<(Node<'_>, &str)> {
    let (_, mut rest) = text::digits(text);
    // The point of `1.eq.n` belongs to the operator.
    if let Some(fraction) = rest.strip_prefix('.')
        && !OPERATORS.iter().any(|(own, ..)| rest.starts_with(own))
    {
        rest = text::digits(fraction).1;
    }
    if !text[..text.len() - rest.len()].contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    if let Some(exponent) = rest.strip_prefix(['e', 'd', 'q']) {
        rest = text::digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)).1;
    }
    let value = &text[..text.len() - rest.len()];
    Some(match rest.strip_prefix('_') {
        Some(kind) => {
            let (kind, rest) =
                kind.split_at(kind.find(|c| !text::is_name_part(c)).unwrap_or(kind.len()));
            (Node::Number(value, Some(kind)), rest)
        }
        None => (Node::Number(value, None), rest),
    })
}

fn list(text: &str, height: usize) -> Parsed<Vec<Argument<'_>>> {
    text::items(text)
        .into_iter()
        .map(|item| argument(item, height))
        .collect()
}

fn argument(text: &str, height: usize) -> Parsed<Argument<'_>> {
    let (name, rest) = text::name(text);
    if let Some(value) = rest
        .strip_prefix('=')
        .filter(|value| !value.starts_with('='))
    {
        return Ok(Argument::Keyword(name, whole(value, height)?));
    }
    let parts = text::split(text, ":");
    if parts.len() == 1 {
        return whole(text, height).map(Argument::Value);
    }
    let part = |at: usize| {
        let given = parts.get(at).filter(|part| !part.is_empty());
        given.map(|part| whole(part, height)).transpose()
    };
    Ok(Argument::Range([part(0)?, part(1)?, part(2)?]))
}

/// As messages quote it.
impl std::fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number(value, None) | Self::Name(value) => f.write_str(value),
            Self::Number(value, Some(kind)) => write!(f, "{value}_{kind}"),
            Self::Logical(value) => write!(f, ".{value}."),
            Self::Text(text) => write!(f, "'{text}'"),
            Self::Apply(name, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(Argument::quoted).collect();
                write!(f, "{name}({})", arguments.join(", "))
            }
            Self::Bracketed(inner) => write!(f, "({inner})"),
            Self::Complex(re, im) => write!(f, "({re}, {im})"),
            Self::Unary(op, operand) => write!(f, "{op}{operand}"),
            Self::Binary(op, left, right) => write!(f, "{left} {op} {right}"),
        }
    }
}

impl Argument<'_> {
    fn quoted(&self) -> String {
        match self {
            Self::Value(value) => value.to_string(),
            Self::Keyword(name, value) => format!("{name}={value}"),
            Self::Range(parts) => {
                let count = if parts[2].is_some() { 3 } else { 2 };
                let part =
                    |part: &Option<Node>| part.as_ref().map(Node::to_string).unwrap_or_default();
                parts[..count]
                    .iter()
                    .map(part)
                    .collect::<Vec<_>>()
                    .join(":")
            }
        }
    }
}
