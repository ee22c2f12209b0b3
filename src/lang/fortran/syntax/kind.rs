//! Telling executable statements apart.

use super::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind<'a> {
    /// The two sides of `=`. The right side of a pointer assignment starts with `>`.
    Assignment(&'a str, &'a str),
    /// The label of its last statement, and what follows that.
    Do(Option<u32>, &'a str),
    IfThen(&'a str),
    /// `else if` with its test, or `else`.
    Else(Option<&'a str>),
    /// The test, and the statement after it.
    If(&'a str, &'a str),
    Select(&'a str),
    /// The values, or none for `case default`.
    Case(Option<&'a str>),
    Block,
    /// The start of any other construct.
    Opening,
    /// The end of any construct.
    Closing,
    Other,
}

const CLOSINGS: [&str; 9] = [
    "enddo",
    "endif",
    "endselect",
    "endblock",
    "endwhere",
    "endforall",
    "endassociate",
    "endcritical",
    "endteam",
];

/// The construct's name in front of a statement, and the rest.
pub fn named(text: &str) -> (Option<&str>, &str) {
    let (name, rest) = text::name(text);
    match rest.strip_prefix(':') {
        Some(rest) if !name.is_empty() && !rest.starts_with(':') => (Some(name), rest),
        _ => (None, text),
    }
}

/// The two sides, if it assigns. `do 10 i = 1, 5` differs from `do10i = 1.5` only by its comma.
pub fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, mut rest) = text::name(text);
    loop {
        rest = match (text::bracketed(rest), rest.strip_prefix('%')) {
            (Some((_, rest)), _) => rest,
            (_, Some(component)) => text::name(component).1,
            _ => break,
        };
    }
    let value = rest.strip_prefix('=')?;
    (!name.is_empty() && text::cut(value, ",").is_none())
        .then(|| (&text[..text.len() - rest.len()], value))
}

/// What is in the brackets after a keyword, and what follows them.
pub fn after<'a>(text: &'a str, keyword: &str) -> Option<(&'a str, &'a str)> {
    text::bracketed(text.strip_prefix(keyword)?)
}

pub fn of(text: &str) -> Kind<'_> {
    let (_, text) = named(text);
    let opens = |keyword: &&str| after(text, keyword).is_some_and(|(_, rest)| rest.is_empty());
    let others = [
        "where",
        "forall",
        "associate",
        "selecttype",
        "selectrank",
        "critical",
        "changeteam",
    ];
    match text {
        _ if let Some((target, value)) = assignment(text) => Kind::Assignment(target, value),
        _ if CLOSINGS.iter().any(|word| text.starts_with(word)) => Kind::Closing,
        _ if let Some((test, rest)) = after(text, "if") => match rest {
            "then" => Kind::IfThen(test),
            _ => Kind::If(test, rest),
        },
        _ if let Some((test, _)) = after(text, "elseif") => Kind::Else(Some(test)),
        _ if text.starts_with("else") => Kind::Else(None),
        _ if let Some((selector, _)) = after(text, "selectcase") => Kind::Select(selector),
        _ if let Some((values, _)) = after(text, "case") => Kind::Case(Some(values)),
        _ if text.starts_with("casedefault") => Kind::Case(None),
        "block" => Kind::Block,
        _ if text == "critical" || others.iter().any(opens) => Kind::Opening,
        _ if let Some(rest) = text.strip_prefix("do") => {
            let (label, control) = text::digits(rest);
            Kind::Do(
                label.parse().ok(),
                control.strip_prefix(',').unwrap_or(control),
            )
        }
        _ => Kind::Other,
    }
}
