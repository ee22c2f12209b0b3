//! Arrays, as a kernel's closure sees them.

use super::control::assign;
use super::expr::Expr;
use super::number::Number;
use super::program::Test;
use super::trace::{Binding, Node};

/// An array of `RANK` dimensions, whose last runs fastest.
#[derive(Clone, Copy)]
pub struct Array<T, const RANK: usize, const WRITES: bool> {
    pub(super) name: Expr<T>,
    pub(super) shape: [Expr<i32>; RANK],
}

/// An array that the kernel only reads.
pub type Input<T, const RANK: usize> = Array<T, RANK, false>;
/// One that it may read and write.
pub type Output<T, const RANK: usize> = Array<T, RANK, true>;

/// One subscript, or a tuple of up to four. Each is an `i32` of the kernel or of Rust.
pub trait Subscripts<const RANK: usize> {
    /// Them all, as the kernel's values.
    fn list(self) -> [Expr<i32>; RANK];
}

impl<A: Into<Expr<i32>>> Subscripts<1> for A {
    fn list(self) -> [Expr<i32>; 1] {
        [self.into()]
    }
}

macro_rules! tuples {
    ($($rank:literal: $($ty:ident $at:tt)*;)*) => {$(
        impl<$($ty: Into<Expr<i32>>),*> Subscripts<$rank> for ($($ty,)*) {
            fn list(self) -> [Expr<i32>; $rank] {
                [$(self.$at.into()),*]
            }
        }
    )*};
}

tuples!(2: A 0 B 1; 3: A 0 B 1 C 2; 4: A 0 B 1 C 2 D 3;);

impl<T: Number, const RANK: usize, const WRITES: bool> Array<T, RANK, WRITES> {
    /// The length of a dimension, where 0 is the first.
    #[track_caller]
    pub fn len(self, dimension: usize) -> Expr<i32> {
        self.shape[dimension]
    }

    /// The lengths of all its dimensions.
    pub fn shape(self) -> [Expr<i32>; RANK] {
        self.shape
    }

    /// An element. Subscripts that cannot be proved in range are tested when the kernel runs.
    #[track_caller]
    pub fn at(self, subscripts: impl Subscripts<RANK>) -> Expr<T> {
        let (name, mut nodes, mut limits) = (self.name.node(), Vec::new(), Vec::new());
        let mut text = name.text.clone();
        for (subscript, length) in subscripts.list().into_iter().zip(self.shape) {
            let node = subscript.node();
            let value = node.operand(Binding::Sum);
            limits.push(format!("{value} >= 0 && {value} < {}", length.node().text));
            text += &format!("[{}]", node.text);
            nodes.push(node);
        }
        let operands = Vec::from_iter(nodes.iter().chain([&name]));
        let mut node = Node::over(&operands, text.clone(), Binding::Atom, T::interval());
        node.tests.push(Test {
            condition: limits.join(" && "),
            element: Some(text),
        });
        Expr::of(node)
    }
}

impl<T: Number, const RANK: usize> Output<T, RANK> {
    /// Assigns an element.
    #[track_caller]
    pub fn set(self, subscripts: impl Subscripts<RANK>, value: impl Into<Expr<T>>) {
        assign(self.at(subscripts), "", value.into());
    }

    /// Adds to an element.
    #[track_caller]
    pub fn add_to(self, subscripts: impl Subscripts<RANK>, value: impl Into<Expr<T>>) {
        assign(self.at(subscripts), "+", value.into());
    }
}
