//! Scalars, vectors and matrices, whose operators delay calls of the built-in components.

use super::component::{Block, Component};
use super::layout::Shape;
use super::library;
use super::world::{Operand, World};
use crate::base::error::Result;
use std::ops::{Add, Div, Mul, Sub};
use std::rc::Rc;

/// A value of so many dimensions, which may not have been worked out yet. It never changes, and a clone shares it.
///
/// It has `+` and `-` with its like, and `*` after a scalar or an `f64`. A matrix has `*` with a vector, and a
/// scalar `/`. If the shapes do not fit, the error comes when a value is needed.
#[derive(Clone)]
#[must_use]
pub struct Value<const DIMENSIONS: usize>(Operand);

/// A number that all ranks share.
pub type Scalar = Value<0>;
/// A vector that is spread over the ranks.
pub type Vector = Value<1>;
/// A matrix that is spread over the ranks.
pub type Matrix = Value<2>;

impl World {
    /// Delays a call of any component: `world.call(clip, [x.operand()])`.
    pub fn call<const DIMENSIONS: usize>(
        &self,
        component: impl Into<Rc<Component>>,
        operands: impl Into<Vec<Operand>>,
    ) -> Value<DIMENSIONS> {
        Value(self.delay(component.into(), operands.into(), DIMENSIONS))
    }

    /// A number that every rank gives alike.
    pub fn constant(&self, value: f64) -> Scalar {
        self.call(library::source(Shape::Scalar, move |_, _| value), [])
    }

    /// The sum of what each rank gives.
    pub fn shared(&self, addend: f64) -> Scalar {
        self.call(library::shared(addend), [])
    }

    /// Each rank asks `element` for those that it holds.
    pub fn vector(&self, length: usize, element: impl Fn(usize) -> f64 + 'static) -> Vector {
        self.call(
            library::source(Shape::Vector(length), move |at, _| element(at)),
            [],
        )
    }

    /// Like [`vector`](Self::vector), by row and column.
    pub fn matrix(
        &self,
        rows: usize,
        columns: usize,
        element: impl Fn(usize, usize) -> f64 + 'static,
    ) -> Matrix {
        self.call(library::source(Shape::Matrix(rows, columns), element), [])
    }
}

impl<const DIMENSIONS: usize> Value<DIMENSIONS> {
    /// The world that it belongs to.
    pub fn world(&self) -> &World {
        &self.0.0.world
    }

    /// It, for [`World::call`].
    pub fn operand(&self) -> Operand {
        self.0.clone()
    }

    /// This rank's part. Unless that has been worked out, every rank must ask at the same point of the program.
    pub fn block(&self) -> Result<Rc<Block>> {
        self.world().need(&self.0.0)
    }

    /// All its elements, row by row, on every rank. All must ask.
    pub fn to_vec(&self) -> Result<Vec<f64>> {
        let block = self.then::<DIMENSIONS>(library::gather()).block()?;
        Ok(Rc::unwrap_or_clone(block).values)
    }

    fn then<const RESULT: usize>(&self, component: Component) -> Value<RESULT> {
        self.world().call(component, [self.operand()])
    }

    fn with<const OTHER: usize, const RESULT: usize>(
        &self,
        component: Component,
        other: &Value<OTHER>,
    ) -> Value<RESULT> {
        self.world()
            .call(component, [self.operand(), other.operand()])
    }
}

impl Scalar {
    /// The number. As with [`block`](Self::block), every rank must ask.
    pub fn get(&self) -> Result<f64> {
        Ok(self.block()?.values[0])
    }

    /// Its square root.
    pub fn sqrt(&self) -> Self {
        self.then(library::square_root())
    }
}

impl Vector {
    /// The sum of its elements.
    pub fn sum(&self) -> Scalar {
        self.then(library::total("sum", 1))
    }

    /// The inner product.
    pub fn dot(&self, other: &Self) -> Scalar {
        self.with(library::total("dot", 2), other)
    }

    /// Its Euclidean length.
    pub fn norm(&self) -> Scalar {
        self.dot(self).sqrt()
    }

    /// The product of each two elements in the same place.
    pub fn times(&self, other: &Self) -> Self {
        self.with(library::pairwise("times", 1, f64::mul, Mul::mul), other)
    }
}

impl Matrix {
    /// Rows become columns.
    pub fn transposed(&self) -> Self {
        self.then(library::transpose())
    }

    /// Each element becomes the sum of those around it, weighted by a square mask, row by row. The border becomes 0.
    pub fn convolved(&self, mask: &[f64]) -> Self {
        self.then(library::convolution(mask))
    }
}

/// An operator for values and for references to them.
macro_rules! operator {
    ($generics:tt $name:ident $method:ident, $left:ty, $right:ty => $result:ty, $component:expr) => {
        operator!(@one $generics $name $method, $left, $right => $result, $component);
        operator!(@one $generics $name $method, &$left, $right => $result, $component);
        operator!(@one $generics $name $method, $left, &$right => $result, $component);
        operator!(@one $generics $name $method, &$left, &$right => $result, $component);
    };
    (@one [$($generics:tt)*] $name:ident $method:ident, $left:ty, $right:ty => $result:ty, $component:expr) => {
        impl<$($generics)*> $name<$right> for $left {
            type Output = $result;

            fn $method(self, other: $right) -> $result {
                self.world().call($component, [self.operand(), other.operand()])
            }
        }
    };
}

operator!([const N: usize] Add add, Value<N>, Value<N> => Value<N>, library::pairwise("add", N, f64::add, Add::add));
operator!([const N: usize] Sub sub, Value<N>, Value<N> => Value<N>, library::pairwise("subtract", N, f64::sub, Sub::sub));
operator!([const N: usize] Mul mul, Scalar, Value<N> => Value<N>, library::scale(N));
operator!([] Mul mul, Matrix, Vector => Vector, library::product());
operator!([] Div div, Scalar, Scalar => Scalar, library::pairwise("divide", 0, f64::div, Div::div));

impl<const N: usize> Mul<&Value<N>> for f64 {
    type Output = Value<N>;

    fn mul(self, other: &Value<N>) -> Value<N> {
        other.world().constant(self) * other
    }
}

impl<const N: usize> Mul<Value<N>> for f64 {
    type Output = Value<N>;

    fn mul(self, other: Value<N>) -> Value<N> {
        self * &other
    }
}
