//! A kernel's parameters: one description gives both the closure's values and the types of the call.

use super::array::Array;
pub use super::call::Dimension;
use super::call::{Function, LONGEST, Passed, Signature, Slot, View, ViewMut};
use super::expr::Expr;
use super::number::Number;
use super::trace::{self, Node};
use crate::base::error::{Error, Result};
use crate::loops::analysis::Interval;
use std::marker::PhantomData;
use std::panic::Location;

/// A [`scalar`], an [`input`] or an [`output`]; a tuple of up to eight of these; or a `Vec` of one kind.
pub trait Parameters: Sealed {
    /// What the kernel's closure gets.
    type Staged;
    /// What a call takes.
    type Arguments<'a>;

    #[doc(hidden)]
    fn declare(&self, signature: &mut Signature) -> Self::Staged;

    /// False if a list has another length than the parameters'.
    #[doc(hidden)]
    fn pass(&self, arguments: Self::Arguments<'_>, passed: &mut Vec<Passed>) -> bool;
}

/// The safety of a call rests on the two methods above, so only this crate gives them.
pub trait Sealed: Clone {}

/// The description of a scalar parameter.
#[derive(Clone)]
pub struct ScalarOf<T>(Name, PhantomData<T>);

/// The description of an array parameter.
#[derive(Clone)]
pub struct ArrayOf<T, const RANK: usize, const WRITES: bool>(
    Name,
    [Dimension; RANK],
    PhantomData<T>,
);

#[derive(Clone)]
struct Name(String, &'static Location<'static>);

/// One [`Dimension`], or a tuple of up to four. Each is a `usize` or a name.
pub trait Shape<const RANK: usize> {
    /// Them all.
    fn list(self) -> [Dimension; RANK];
}

/// A number that the call gives.
#[track_caller]
pub fn scalar<T: Number>(name: &str) -> ScalarOf<T> {
    ScalarOf(Name(name.to_owned(), Location::caller()), PhantomData)
}

/// An array that the kernel reads, as in `input::<f32, 2>("a", ("n", 3))`.
#[track_caller]
pub fn input<T: Number, const RANK: usize>(
    name: &str,
    shape: impl Shape<RANK>,
) -> ArrayOf<T, RANK, false> {
    ArrayOf(
        Name(name.to_owned(), Location::caller()),
        shape.list(),
        PhantomData,
    )
}

/// An array that it may read and write.
#[track_caller]
pub fn output<T: Number, const RANK: usize>(
    name: &str,
    shape: impl Shape<RANK>,
) -> ArrayOf<T, RANK, true> {
    ArrayOf(
        Name(name.to_owned(), Location::caller()),
        shape.list(),
        PhantomData,
    )
}

impl From<usize> for Dimension {
    fn from(length: usize) -> Self {
        Self::Fixed(length)
    }
}

impl From<&str> for Dimension {
    fn from(name: &str) -> Self {
        Self::Named(name.to_owned())
    }
}

impl<A: Into<Dimension>> Shape<1> for A {
    fn list(self) -> [Dimension; 1] {
        [self.into()]
    }
}

macro_rules! shapes {
    ($($rank:literal: $($ty:ident $at:tt)*;)*) => {$(
        impl<$($ty: Into<Dimension>),*> Shape<$rank> for ($($ty,)*) {
            fn list(self) -> [Dimension; $rank] {
                [$(self.$at.into()),*]
            }
        }
    )*};
}

shapes!(2: A 0 B 1; 3: A 0 B 1 C 2; 4: A 0 B 1 C 2 D 3;);

/// The name as a value of the kernel. It goes into C, so it must be nothing but a name.
fn named<T>(name: &str, origin: &Location, range: Interval, is_new: bool) -> Expr<T> {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    trace::with(|trace| match () {
        () if !is_word || name.starts_with("itercomp") => trace.fail(
            origin,
            format_args!("{name:?} is no name: use a letter, and then letters, digits and `_`"),
        ),
        () if is_new && !trace.claim(name) => {
            trace.fail(origin, format_args!("`{name}` names two things"))
        }
        () => {}
    });
    Expr::of(Node::atom(name.to_owned(), range))
}

impl Dimension {
    fn declare(&self, origin: &Location, signature: &mut Signature) -> Expr<i32> {
        match self {
            Self::Fixed(length @ 1..=LONGEST) => Expr::from(*length as i32),
            Self::Fixed(length) => {
                trace::with(|trace| {
                    trace.fail(
                        origin,
                        format_args!("a length is from 1 to {LONGEST}, not {length}"),
                    )
                });
                Expr::from(1)
            }
            Self::Named(name) => {
                let is_new = !signature.lengths.contains(name);
                signature.lengths.extend(is_new.then(|| name.clone()));
                named(name, origin, Interval::new(0, LONGEST as i128), is_new)
            }
        }
    }
}

impl<T: Number> Sealed for ScalarOf<T> {}

impl<T: Number> Parameters for ScalarOf<T> {
    type Staged = Expr<T>;
    type Arguments<'a> = T;

    fn declare(&self, signature: &mut Signature) -> Expr<T> {
        let Name(name, origin) = &self.0;
        signature.slots.push(Slot {
            name: name.clone(),
            element: T::NAME,
            shape: Vec::new(),
            writes: false,
        });
        named(name, origin, T::interval(), true)
    }

    fn pass(&self, value: T, passed: &mut Vec<Passed>) -> bool {
        passed.push(Passed::scalar(value));
        true
    }
}

impl<T: Number, const RANK: usize, const WRITES: bool> ArrayOf<T, RANK, WRITES> {
    fn staged(&self, signature: &mut Signature) -> Array<T, RANK, WRITES> {
        let (Name(name, origin), shape) = (&self.0, &self.1);
        signature.slots.push(Slot {
            name: name.clone(),
            element: T::NAME,
            shape: shape.to_vec(),
            writes: WRITES,
        });
        let name = named::<T>(name, origin, Interval::ANY, true).node();
        Array {
            name: Expr::of(Node {
                varies: WRITES,
                ..name
            }),
            shape: shape.each_ref().map(|own| own.declare(origin, signature)),
        }
    }
}

impl<T: Number, const RANK: usize, const WRITES: bool> Sealed for ArrayOf<T, RANK, WRITES> {}

impl<T: Number, const RANK: usize> Parameters for ArrayOf<T, RANK, false> {
    type Staged = Array<T, RANK, false>;
    type Arguments<'a> = View<'a, T, RANK>;

    fn declare(&self, signature: &mut Signature) -> Self::Staged {
        self.staged(signature)
    }

    fn pass(&self, View(elements, shape): View<T, RANK>, passed: &mut Vec<Passed>) -> bool {
        let range = elements.as_ptr_range();
        passed.push(Passed::array(
            range.start.cast_mut()..range.end.cast_mut(),
            elements.len(),
            &shape,
        ));
        true
    }
}

impl<T: Number, const RANK: usize> Parameters for ArrayOf<T, RANK, true> {
    type Staged = Array<T, RANK, true>;
    type Arguments<'a> = ViewMut<'a, T, RANK>;

    fn declare(&self, signature: &mut Signature) -> Self::Staged {
        self.staged(signature)
    }

    fn pass(&self, ViewMut(elements, shape): ViewMut<T, RANK>, passed: &mut Vec<Passed>) -> bool {
        let count = elements.len();
        passed.push(Passed::array(elements.as_mut_ptr_range(), count, &shape));
        true
    }
}

impl<P: Parameters> Sealed for Vec<P> {}

impl<P: Parameters> Parameters for Vec<P> {
    type Staged = Vec<P::Staged>;
    type Arguments<'a> = Vec<P::Arguments<'a>>;

    fn declare(&self, signature: &mut Signature) -> Self::Staged {
        self.iter().map(|own| own.declare(signature)).collect()
    }

    fn pass(&self, arguments: Self::Arguments<'_>, passed: &mut Vec<Passed>) -> bool {
        self.len() == arguments.len()
            && self
                .iter()
                .zip(arguments)
                .all(|(own, argument)| own.pass(argument, passed))
    }
}

macro_rules! tuples {
    ($($($ty:ident $at:tt)*;)*) => {$(
        impl<$($ty: Parameters),*> Sealed for ($($ty,)*) {}

        impl<$($ty: Parameters),*> Parameters for ($($ty,)*) {
            type Staged = ($($ty::Staged,)*);
            type Arguments<'a> = ($($ty::Arguments<'a>,)*);

            fn declare(&self, signature: &mut Signature) -> Self::Staged {
                ($(self.$at.declare(signature),)*)
            }

            fn pass(&self, arguments: Self::Arguments<'_>, passed: &mut Vec<Passed>) -> bool {
                $(self.$at.pass(arguments.$at, passed))&&*
            }
        }
    )*};
}

tuples!(A 0 B 1; A 0 B 1 C 2; A 0 B 1 C 2 D 3; A 0 B 1 C 2 D 3 E 4; A 0 B 1 C 2 D 3 E 4 F 5;
    A 0 B 1 C 2 D 3 E 4 F 5 G 6; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;);

impl<P: Parameters, R: Default> Function<P, R> {
    /// Runs the kernel. It is an error if the shapes are not those declared, an output overlaps another array,
    /// or a subscript that could not be proved in range is not.
    pub fn call(&self, arguments: P::Arguments<'_>) -> Result<R> {
        let mut passed = Vec::with_capacity(self.signature.slots.len());
        match self.parameters.pass(arguments, &mut passed) {
            true => self.run(passed),
            false => Err(Error::input(
                "a list of arguments is not as long as that of its parameters",
            )),
        }
    }
}
