//! How a call is written when the source has something other than `name(arguments)`.
//!
//! The IR has no node for inline assembly, a statement expression, a bit-field or a product of complex
//! numbers. Each is a call of a function whose body says what it does, and whose form says how it is
//! written. So the analyses, the rewrites and the model need to know none of them.

use super::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Text that binds as tightly as a call.
    Postfix(Vec<Part>),
    /// As tightly as a cast.
    Prefix(Vec<Part>),
    /// Text that needs parentheses as an operand.
    Infix(Vec<Part>),
    /// A statement, which leaves the call's value in its [`Part::Result`]. If it `updates` that, the
    /// first argument is the value before.
    Statement { parts: Vec<Part>, updates: bool },
    /// A statement expression: each parameter is declared with its argument, and the body follows.
    Braced,
}

/// A piece of a form. The numbers are positions of arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Text(Name),
    /// An argument between brackets or commas, with its own type.
    Value(usize),
    /// Likewise, where a prototype converts it.
    Converted(usize),
    /// An argument beside an operator.
    Operand(usize),
    /// What an argument points to.
    Object(usize),
    /// A member of that.
    Member(usize, Name),
    /// The address of a pointer that has the argument's value, and that the real function moves on by so
    /// many elements. The argument `(p += 4) - 4` is written `&p`.
    Stepped(usize, i64),
    Result,
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
