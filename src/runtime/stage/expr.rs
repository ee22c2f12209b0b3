//! Values that the kernel works out.

use super::number::{Float, InC, Number};
use super::trace::{self, Binding, Handle, Node};
use crate::loops::analysis::Interval;
use std::marker::PhantomData;
use std::panic::Location;

/// A value of the kernel. It is worked out where a statement uses it, not where Rust names it.
///
/// It has `+ - * /`, and an integer `% & | ^ << >>`, with another of its type or a Rust number on either side.
/// Using one outside the closure of [`Kernel::new`](super::Kernel::new) panics.
#[derive(Clone, Copy)]
#[must_use]
pub struct Expr<T>(Handle, PhantomData<T>);

/// A test, for [`when`](super::when) and [`Condition::select`].
pub type Condition = Expr<bool>;

impl<T> Expr<T> {
    #[track_caller]
    pub(super) fn of(node: Node) -> Self {
        let origin = Location::caller();
        Self(trace::with(|trace| trace.add(node, origin)), PhantomData)
    }

    #[track_caller]
    pub(super) fn node(&self) -> Node {
        let origin = Location::caller();
        trace::with(|trace| trace.node(self.0, origin))
    }
}

impl<T: Number> From<T> for Expr<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::of(Node::atom(
            value.literal(),
            value.whole().map_or(Interval::ANY, Interval::point),
        ))
    }
}

macro_rules! comparisons {
    ($($name:ident $symbol:literal),*) => {$(
        #[doc = concat!("`self ", $symbol, " other`")]
        #[track_caller]
        pub fn $name(self, other: impl Into<Self>) -> Condition {
            let (left, right) = (self.node(), other.into().node());
            let text = format!("{} {} {}", left.operand(Binding::Sum), $symbol, right.operand(Binding::Sum));
            Expr::of(Node::over(&[&left, &right], text, Binding::Loose, Interval::ANY))
        }
    )*};
}

impl<T: Number> Expr<T> {
    comparisons!(lt "<", le "<=", gt ">", ge ">=", equals "==", differs "!=");

    /// `self` if it is less than `other`, and else `other`.
    #[track_caller]
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.lt(other)
            .select(self, other)
            .within(self, other, i128::min)
    }

    /// `self` if it is greater than `other`, and else `other`.
    #[track_caller]
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.gt(other)
            .select(self, other)
            .within(self, other, i128::max)
    }

    #[track_caller]
    fn within(self, a: Self, b: Self, pick: fn(i128, i128) -> i128) -> Self {
        let range = a.node().range.corners(b.node().range, pick);
        Self::of(Node {
            range,
            ..self.node()
        })
    }

    /// As Rust's `as`: an integer wraps round, and a fraction is cut off at the ends of the new type.
    #[track_caller]
    pub fn cast<U: Number>(self) -> Expr<U> {
        let (node, all) = (self.node(), U::interval());
        let value = node.operand(Binding::Prefix);
        if let (None, Some((low, high))) = (T::RANGE, U::RANGE) {
            // Each limit is 0 or a power of two, so the fraction's type holds it exactly.
            let (name, below, above) = (
                U::NAME,
                (low as f64).literal(),
                ((high + 1) as f64).literal(),
            );
            let text = format!(
                "({name})({value} >= {above} ? {high}ULL : {value} > {below} ? ({name}){value} : {value} <= {below} ? ({name}){below} : 0)"
            );
            return Expr::of(Node::over(&[&node], text, Binding::Prefix, all));
        }
        let range = if node.range.hull(all) == all {
            node.range
        } else {
            all
        };
        let range = U::RANGE.map_or(Interval::ANY, |_| range);
        Expr::of(Node::over(
            &[&node],
            format!("({}){value}", U::NAME),
            Binding::Prefix,
            range,
        ))
    }
}

macro_rules! mathematics {
    ($($name:ident $function:literal),*) => {$(
        #[doc = concat!("C's `", $function, "`.")]
        #[track_caller]
        pub fn $name(self) -> Self {
            trace::with(|trace| trace.program.uses_mathematics = true);
            let node = self.node();
            let text = format!("{}{}({})", $function, T::suffix(), node.text);
            Self::of(Node::over(&[&node], text, Binding::Atom, Interval::ANY))
        }
    )*};
}

impl<T: Float> Expr<T> {
    mathematics!(abs "fabs", sqrt "sqrt", floor "floor", exp "exp", ln "log", sin "sin", cos "cos", tanh "tanh");
}

impl Condition {
    /// Whether both hold. `other` is only worked out if `self` does.
    #[track_caller]
    pub fn and(self, other: Self) -> Self {
        let first = self.node();
        Self::joined(
            &first,
            "&&",
            &other.node().unless(&format!("!({})", first.text)),
        )
    }

    /// Whether either holds. `other` is only worked out if `self` does not.
    #[track_caller]
    pub fn or(self, other: Self) -> Self {
        let first = self.node();
        Self::joined(
            &first,
            "||",
            &other.node().unless(&format!("({})", first.text)),
        )
    }

    #[track_caller]
    fn joined(first: &Node, symbol: &str, second: &Node) -> Self {
        let text = format!("({}) {symbol} ({})", first.text, second.text);
        Self::of(Node::over(
            &[first, second],
            text,
            Binding::Loose,
            Interval::ANY,
        ))
    }

    /// `then` if it holds, and else `otherwise`. Only that one is worked out.
    #[track_caller]
    pub fn select<T: Number>(
        self,
        then: impl Into<Expr<T>>,
        otherwise: impl Into<Expr<T>>,
    ) -> Expr<T> {
        let test = self.node();
        let then = then.into().node().unless(&format!("!({})", test.text));
        let otherwise = otherwise.into().node().unless(&format!("({})", test.text));
        let text = format!(
            "{} ? {} : {}",
            test.text,
            then.operand(Binding::Sum),
            otherwise.operand(Binding::Sum)
        );
        let range = then.range.hull(otherwise.range);
        Expr::of(Node::over(
            &[&test, &then, &otherwise],
            text,
            Binding::Loose,
            range,
        ))
    }
}

impl std::ops::Not for Condition {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        let node = self.node();
        Self::of(Node::over(
            &[&node],
            format!("!({})", node.text),
            Binding::Prefix,
            Interval::ANY,
        ))
    }
}
