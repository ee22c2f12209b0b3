//! Constraints such as `unroll <= tile && tile % 4 == 0`.

use super::Domain;
use crate::base::error::suggestion;
use crate::base::syntax::{Expression, Fault, Grammar, Kind, Level, Parsed, Scanner, is_word_part};
use crate::base::value::Value;
use std::ops::Range;

/// How many defines one constraint may expand, which ends those that name each other.
const EXPANSION_LIMIT: usize = 32;

#[derive(Clone, Debug)]
pub struct Constraint {
    text: String,
    pub(super) root: Node,
}

pub(super) type Node = Expression<Leaf>;

#[derive(Clone, Debug)]
pub enum Leaf {
    Constant(Value),
    Parameter(usize),
    /// What a define stands for. It takes the leaf's place once the constraint is read.
    Expansion(Box<Node>),
}

impl Constraint {
    /// `defines` has the values of the names that are no parameters.
    pub fn parse(
        text: &str,
        names: &[String],
        domains: &[Domain],
        defines: &toml::Table,
    ) -> Parsed<Self> {
        let mut reader = Reader {
            scanner: Scanner::formula(text),
            names,
            domains,
            defines,
            expansions: 0,
        };
        let mut root = reader.formula()?;
        root.expand(None);
        reader.check_types(&root, true)?;
        let text = text.to_owned();
        Ok(Self { text, root })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn names(&self, parameter: usize) -> bool {
        (self.root).any_leaf(&mut |leaf| matches!(leaf, Leaf::Parameter(own) if *own == parameter))
    }

    /// A division by zero has no value, and neither has a comparison with it: the point is left out.
    pub fn holds(&self, values: &[Value]) -> bool {
        self.root.number(values).is_some_and(|number| number != 0.0)
    }
}

impl Node {
    /// Writes each define out, with the place of its name.
    fn expand(&mut self, place: Option<&Range<usize>>) {
        self.span = place.unwrap_or(&self.span).clone();
        match &mut self.kind {
            Kind::Leaf(Leaf::Expansion(inner)) => {
                inner.expand(Some(&self.span));
                self.kind = inner.kind.clone();
            }
            Kind::Leaf(_) => {}
            Kind::Apply(_, operands) => operands.iter_mut().for_each(|own| own.expand(place)),
        }
    }

    fn value(&self, values: &[Value]) -> Option<Value> {
        match &self.kind {
            Kind::Leaf(Leaf::Constant(value)) => Some(value.clone()),
            Kind::Leaf(Leaf::Parameter(index)) => Some(values[*index].clone()),
            Kind::Leaf(Leaf::Expansion(inner)) => inner.value(values),
            Kind::Apply(..) => self.number(values).map(Value::Float),
        }
    }

    pub(super) fn number(&self, values: &[Value]) -> Option<f64> {
        let Kind::Apply(operator, operands) = &self.kind else {
            return as_number(&self.value(values)?);
        };
        let is_true = |node: &Self| Some(node.number(values)? != 0.0);
        let (left, right) = (&operands[0], operands.last()?);
        let truth = match *operator {
            "-" if operands.len() == 1 => return Some(-left.number(values)?),
            "!" | "not" => !is_true(left)?,
            "||" | "or" => is_true(left)? || is_true(right)?,
            "&&" | "and" => is_true(left)? && is_true(right)?,
            "==" | "!=" => {
                are_equal(&left.value(values)?, &right.value(values)?) == (*operator == "==")
            }
            "in" => contains(&right.value(values)?, &left.value(values)?),
            _ => return calculate(operator, left.number(values)?, right.number(values)?),
        };
        Some(truth.into())
    }
}

pub(super) fn as_number(value: &Value) -> Option<f64> {
    match *value {
        Value::Bool(switch) => Some(switch.into()),
        _ => value.as_f64(),
    }
}

fn are_equal(left: &Value, right: &Value) -> bool {
    match (as_number(left), as_number(right)) {
        (Some(left), Some(right)) => left == right,
        _ => left.cell_key() == right.cell_key(),
    }
}

pub(super) fn contains(list: &Value, item: &Value) -> bool {
    match list {
        Value::List(items) => items.iter().any(|other| are_equal(other, item)),
        single => are_equal(single, item),
    }
}

fn calculate(operator: &str, left: f64, right: f64) -> Option<f64> {
    let result = match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        "%" => left % right,
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "min" => left.min(right),
        _ => left.max(right),
    };
    result.is_finite().then_some(result)
}

struct Reader<'a> {
    scanner: Scanner<'a>,
    names: &'a [String],
    domains: &'a [Domain],
    defines: &'a toml::Table,
    expansions: usize,
}

impl<'a> Grammar<'a> for Reader<'a> {
    type Leaf = Leaf;
    /// As in Python, with C's spellings too.
    const LEVELS: &'static [Level] = &[
        Level::Infix(&["||", "or"]),
        Level::Infix(&["&&", "and"]),
        Level::Prefix(&["not"]),
        Level::Comparison(&["==", "!=", "<=", ">=", "<", ">", "in"]),
        Level::Infix(&["+", "-"]),
        Level::Infix(&["*", "/", "%"]),
        Level::Prefix(&["-", "!"]),
    ];
    const FUNCTIONS: &'static [(&'static str, usize)] = &[("min", 2), ("max", 2)];

    fn scanner(&mut self) -> &mut Scanner<'a> {
        &mut self.scanner
    }

    fn leaf(&mut self, token: &str) -> Result<Leaf, String> {
        if let Some(index) = self.names.iter().position(|name| name == token) {
            return Ok(Leaf::Parameter(index));
        }
        if let Some(value) = self.defines.get(token) {
            return self.define(value).ok_or_else(|| {
                format!("`{token}` is {value}, which a constraint cannot work out: give it as a number, or write that here")
            });
        }
        match (
            token,
            c_integer(token).map_or_else(|| Value::parse(token), Value::Int),
        ) {
            ("$", _) => Err("write a parameter's name without `$` here".to_owned()),
            ("'" | "\"", _) => Err("this quote is never closed".to_owned()),
            _ if token.starts_with(['\'', '"']) => {
                let text = token[1..token.len() - 1].to_owned();
                Ok(Leaf::Constant(Value::Text(text)))
            }
            (_, Value::Text(_) | Value::List(_)) => Err(format!(
                "unknown parameter `{token}` (a macro counts only if it is in `kernel.defines`): {}",
                suggestion(token, self.names.iter().chain(self.defines.keys()))
            )),
            (_, constant) => Ok(Leaf::Constant(constant)),
        }
    }
}

/// A whole number with C's `0x` or suffixes, such as `0x40` or `72UL`.
fn c_integer(token: &str) -> Option<i64> {
    let digits = token
        .trim_end_matches(['u', 'U', 'l', 'L'])
        .to_ascii_lowercase();
    match digits.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}

impl Reader<'_> {
    /// A number, a word such as `float`, or a formula of other defines and `$parameters`.
    fn define(&mut self, value: &toml::Value) -> Option<Leaf> {
        let Some(text) = value.as_str() else {
            return value.clone().try_into().ok().map(Leaf::Constant);
        };
        self.expansions += 1;
        let formula = text.replace(['$', '{', '}'], "");
        let mut inner = Reader {
            scanner: Scanner::formula(&formula),
            ..*self
        };
        // C rounds a quotient, and reads a number with a leading zero as octal.
        let is_octal = |word: &str| {
            word.starts_with('0') && word[1..].starts_with(|c: char| c.is_ascii_digit())
        };
        let differs_in_c =
            text.contains('/') || text.split(|c| !is_word_part(c) && c != '.').any(is_octal);
        if differs_in_c || self.expansions > EXPANSION_LIMIT {
            return None;
        }
        let node = inner.formula();
        self.expansions = inner.expansions;
        let is_words =
            text.chars().all(|c| is_word_part(c) || c == ' ') && self.expansions <= EXPANSION_LIMIT;
        match node {
            Ok(node) => Some(Leaf::Expansion(Box::new(node))),
            Err(_) => is_words.then(|| Leaf::Constant(Value::Text(text.to_owned()))),
        }
    }

    fn check_types(&self, node: &Node, needs_number: bool) -> Parsed<()> {
        let name = match &node.kind {
            Kind::Apply(operator, operands) => {
                let needs_number = !["==", "!=", "in"].contains(operator);
                return (operands.iter()).try_for_each(|own| self.check_types(own, needs_number));
            }
            _ if !needs_number => return Ok(()),
            Kind::Leaf(Leaf::Constant(Value::Text(text))) => text,
            Kind::Leaf(Leaf::Parameter(index)) if !self.domains[*index].is_numeric() => {
                &self.names[*index]
            }
            Kind::Leaf(_) => return Ok(()),
        };
        let message = format!("`{name}` is not a number: use it with `==`, `!=` or `in`");
        Err(Fault(node.span.clone(), message))
    }
}

#[cfg(test)]
mod tests {
    use crate::explore::experiment::space::tests::space;

    const ONE_POINT: &str =
        "tile = 12\nunroll = 4\nfast = true\ncc = 'gcc'\nflags = [['-a', '-b']]";

    #[test]
    fn operators_mean_what_they_do_in_c_and_python() {
        for (text, holds) in [
            ("tile % unroll == 0 && tile / 8 > 1", true),
            ("1 + 2 * unroll == 9 and -tile < 0", true),
            ("not tile < 20 or !fast", false),
            ("min(tile, unroll) == 4 && max(tile, 2.5) == 12", true),
            ("cc == 'gcc' && '-b' in flags && not \"-c\" in flags", true),
            ("fast == true && fast + 1 == 2", true),
            ("tile / (unroll - 4) != 1", false),
            ("unroll == 4 || tile % (unroll - 4) == 0", true),
        ] {
            assert_eq!(
                space(ONE_POINT, &[text]).grid().count() == 1,
                holds,
                "{text}"
            );
        }
    }

    #[test]
    fn defines_and_arguments_stand_for_their_values() {
        let kernel = "args = { n = 24 }\n[defines]\nN = 72\nM = '$tile'\nK = '(2 * N + ${tile})'\nX = '0x40UL'\nON = true\n\
                      REAL = 'long double'\nHALF = 'N / 5'\nA = 'B + 1'\nB = 'A + A'\nOCT = '010'\ntile = 5";
        let with = |text: &str| {
            let mut space = space(ONE_POINT, &[]);
            space.know_defines(&kernel.parse().unwrap());
            space.add_constraint(text).map(|()| space.grid().count())
        };
        for text in [
            "N % tile == 0 && n == 2 * M",
            "K == 156 && X == 64 && ON",
            "REAL == 'long double'",
        ] {
            assert_eq!(with(text).unwrap(), 1, "{text}");
        }
        assert_eq!(with("N % 5 == 0").unwrap(), 0);
        for (text, reason) in [
            ("1 < HALF", "cannot work out"),
            ("1 < A", "cannot work out"),
            ("1 < OCT", "cannot work out"),
            ("1 < REAL", "not a number"),
            ("1 < SIZE", "`kernel.defines`"),
        ] {
            let fault = with(text).unwrap_err();
            assert!(fault.0.start == 4 && fault.1.contains(reason), "{fault:?}");
        }
    }

    #[test]
    fn faults_have_their_place() {
        let deep = "(".repeat(5000);
        for (text, offset, reason) in [
            ("unroll <= tiel", 10, "did you mean `tile`"),
            ("tile = 4", 5, "`==`"),
            ("1 < tile < 9", 9, "do not chain"),
            ("(tile > 1", 9, "expected `)`"),
            ("tile >", 6, "ends"),
            ("tile > 1 && cc < 2", 12, "not a number"),
            ("$tile > 1", 0, "without `$`"),
            (&deep, 65, "split it"),
        ] {
            let fault = space(ONE_POINT, &[]).add_constraint(text).unwrap_err();
            assert!(
                fault.0.start == offset && fault.1.contains(reason),
                "{text}: {fault:?}"
            );
        }
    }
}
