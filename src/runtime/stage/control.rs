//! Statements: variables, loops and branches.

use super::expr::{Condition, Expr};
use super::number::Number;
use super::trace::{self, Binding, Node};
use crate::loops::analysis::Interval;
use std::ops;
use std::panic::Location;

/// A variable of the kernel. It has `+=`, `-=` and `*=`.
#[derive(Clone, Copy)]
pub struct Var<T>(Expr<T>);

/// A loop of a kernel, for a [`Step`](super::Step) to name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop(pub(super) String);

impl Loop {
    /// A loop that a step made of this one, such as its `"tile"` or `"rest"`.
    pub fn part(&self, part: &str) -> Self {
        Self(format!("{}.{part}", self.0))
    }
}

/// Its name in the kernel's C, and in an experiment.
impl std::fmt::Display for Loop {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Declares a variable that starts as `first`.
#[track_caller]
pub fn var<T: Number>(first: impl Into<Expr<T>>) -> Var<T> {
    let node = declare(T::NAME, "v", &first.into().node());
    Var(Expr::of(Node {
        range: T::interval(),
        varies: true,
        ..node
    }))
}

/// A new variable with this value. Where a test keeps the value from being worked out, it is 0.
#[track_caller]
pub(super) fn declare(ty: &str, hint: &str, value: &Node) -> Node {
    let origin = Location::caller();
    trace::with(|trace| {
        let name = trace.fresh(hint);
        let first = if value.tests.is_empty() {
            &value.text
        } else {
            "0"
        };
        trace.line(format!("{ty} {name} = {first};"), Vec::new(), origin);
        if !value.tests.is_empty() {
            trace.line(
                format!("{name} = {};", value.text),
                value.tests.clone(),
                origin,
            );
        }
        let range = value.range.hull(Interval::point(0));
        Node {
            block: trace.block(),
            ..Node::atom(name, range)
        }
    })
}

/// `place = value`, or with `+`, `-` or `*` before the `=`.
#[track_caller]
pub(super) fn assign<T: Number>(place: Expr<T>, operator: &str, value: Expr<T>) {
    let (place, value, origin) = (place.node(), value.node(), Location::caller());
    let operand = match T::RANGE.is_some() && !operator.is_empty() {
        true => format!("({}){}", T::unsigned(), value.operand(Binding::Prefix)),
        false => value.text.clone(),
    };
    let text = format!("{} {operator}= {operand};", place.text);
    let statement = Node::over(&[&value, &place], text, Binding::Loose, Interval::ANY);
    trace::with(|trace| trace.line(statement.text, statement.tests, origin));
}

impl<T: Number> Var<T> {
    /// Its value at the statement that uses this.
    pub fn get(self) -> Expr<T> {
        self.0
    }

    /// Assigns it.
    #[track_caller]
    pub fn set(self, value: impl Into<Expr<T>>) {
        assign(self.0, "", value.into());
    }
}

impl<T: Number> From<Var<T>> for Expr<T> {
    fn from(var: Var<T>) -> Self {
        var.0
    }
}

macro_rules! updates {
    ($($name:ident $method:ident $symbol:literal),*) => {$(
        impl<T: Number, Value: Into<Expr<T>>> ops::$name<Value> for Var<T> {
            #[track_caller]
            fn $method(&mut self, value: Value) {
                assign(self.0, $symbol, value.into());
            }
        }
    )*};
}

updates!(AddAssign add_assign "+", SubAssign sub_assign "-", MulAssign mul_assign "*");

/// A loop of the kernel from `from` up to, but not including, `to`. Both are worked out once.
#[track_caller]
pub fn each(
    from: impl Into<Expr<i32>>,
    to: impl Into<Expr<i32>>,
    body: impl FnOnce(Expr<i32>),
) -> Loop {
    let (from, to, origin) = (from.into().node(), to.into().node(), Location::caller());
    let fixed = |end: Node| match end.varies || !end.tests.is_empty() {
        true => declare("int", "end", &end),
        false => end,
    };
    let (from, to) = (fixed(from), fixed(to));
    let counter = trace::with(|trace| {
        let name = trace.fresh(["i", "j", "k"][trace.loops.len() % 3]);
        trace.begin(
            format!(
                "for (int {name} = {}; {name} < {}; {name}++)",
                from.text,
                to.operand(Binding::Sum)
            ),
            origin,
        );
        trace.loops.push(name.clone());
        let range = Interval::new(from.range.low, from.range.low.max(to.range.high - 1));
        Node {
            block: trace.block(),
            ..Node::atom(name, range)
        }
    });
    let handle = Loop(counter.text.clone());
    body(Expr::of(counter));
    trace::with(|trace| trace.end(origin));
    handle
}

/// What `then` does happens only if the condition holds.
#[track_caller]
pub fn when(condition: Condition, then: impl FnOnce()) {
    let test = condition.node();
    let test = if test.tests.is_empty() {
        test
    } else {
        declare("int", "holds", &test)
    };
    branch(format!("if ({})", test.text), then);
}

/// Like [`when`], with `otherwise` for where it does not hold.
#[track_caller]
pub fn either(condition: Condition, then: impl FnOnce(), otherwise: impl FnOnce()) {
    when(condition, then);
    branch("else".to_owned(), otherwise);
}

#[track_caller]
fn branch(head: String, body: impl FnOnce()) {
    let origin = Location::caller();
    trace::with(|trace| trace.begin(head, origin));
    body();
    trace::with(|trace| trace.end(origin));
}
