//! Calling compiled code: all that its proofs took for granted is checked first.

use super::number::Number;
use crate::base::error::{Error, Result};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::Location;

/// The longest that a dimension may be. It leaves room to add to a counter without overflow.
pub const LONGEST: usize = 1 << 30;

/// It takes the address of each C argument's value or first element, and that of the result.
pub type Entry = unsafe extern "C" fn(arguments: *const *mut c_void, result: *mut c_void);

/// The argument for an input: its elements and its shape.
#[derive(Clone, Copy)]
pub struct View<'a, T, const RANK: usize>(pub(super) &'a [T], pub(super) [usize; RANK]);

/// The argument for an output.
pub struct ViewMut<'a, T, const RANK: usize>(pub(super) &'a mut [T], pub(super) [usize; RANK]);

/// The elements as an array of this shape, whose last dimension runs fastest.
pub fn view<T, const RANK: usize>(elements: &[T], shape: [usize; RANK]) -> View<'_, T, RANK> {
    View(elements, shape)
}

/// Like [`view`], for an output.
pub fn view_mut<T, const RANK: usize>(
    elements: &mut [T],
    shape: [usize; RANK],
) -> ViewMut<'_, T, RANK> {
    ViewMut(elements, shape)
}

/// A length: a number, or the name that stands for it in all arrays that must agree.
#[derive(Clone, Debug, PartialEq)]
pub enum Dimension {
    /// Known when the kernel is built.
    Fixed(usize),
    /// Known at the call.
    Named(String),
}

/// The C parameters: first the named lengths, then the slots.
#[derive(Clone, Default)]
pub struct Signature {
    pub lengths: Vec<String>,
    pub slots: Vec<Slot>,
}

#[derive(Clone)]
pub struct Slot {
    pub name: String,
    pub element: &'static str,
    /// Empty for a scalar.
    pub shape: Vec<Dimension>,
    pub writes: bool,
}

/// An argument.
pub enum Passed {
    /// A number in the first bytes of a word.
    Scalar(u64),
    Array {
        bytes: Range<*mut u8>,
        elements: usize,
        shape: Vec<usize>,
    },
}

/// A compiled kernel that takes the arguments for `P`, and gives an `R`.
pub struct Function<P, R = ()> {
    pub(super) entry: Entry,
    pub(super) signature: Signature,
    pub(super) origins: Vec<&'static Location<'static>>,
    pub(super) parameters: P,
    pub(super) result: PhantomData<fn() -> R>,
}

impl Passed {
    pub fn scalar<T: Number>(value: T) -> Self {
        let mut word = 0u64;
        // SAFETY: no `Number` is larger than a `u64`, or needs more alignment.
        unsafe { (&raw mut word).cast::<T>().write(value) };
        Self::Scalar(word)
    }

    pub fn array<T>(Range { start, end }: Range<*mut T>, elements: usize, shape: &[usize]) -> Self {
        let (bytes, shape) = (start.cast()..end.cast(), shape.to_vec());
        Self::Array {
            bytes,
            elements,
            shape,
        }
    }
}

impl<P, R: Default> Function<P, R> {
    /// `passed` must borrow its arrays for the call, and the outputs mutably. `R` must be the kernel's result type.
    pub(super) fn run(&self, mut passed: Vec<Passed>) -> Result<R> {
        let mut lengths = self.signature.lengths(&passed)?;
        self.signature.check_apart(&passed)?;
        let (mut result, mut fault) = (R::default(), 0i32);
        let address = |own: &mut Passed| match own {
            Passed::Scalar(word) => (&raw mut *word).cast(),
            Passed::Array { bytes, .. } => bytes.start.cast(),
        };
        let lengths = lengths.iter_mut().map(|length| (&raw mut *length).cast());
        let all = lengths
            .chain(passed.iter_mut().map(address))
            .chain([(&raw mut fault).cast()]);
        // SAFETY: the arrays have the shapes that the kernel declares, and no output overlaps another array. Each
        // subscript is proved or tested to lie in its shape, and the steps keep what the kernel does.
        unsafe { (self.entry)(Vec::from_iter(all).as_ptr(), (&raw mut result).cast()) };
        match fault {
            0 => Ok(result),
            line => Err(Error::failed(format!(
                "{}: a subscript is out of range, or an integer division has no result; the outputs are incomplete",
                self.origins[line as usize - 1]
            ))),
        }
    }
}

impl Signature {
    /// The value of each named length, on which all arrays must agree.
    fn lengths(&self, passed: &[Passed]) -> Result<Vec<i32>> {
        let mut lengths: Vec<Option<(usize, &str)>> = vec![None; self.lengths.len()];
        for (slot, passed) in self.slots.iter().zip(passed) {
            let Passed::Array {
                elements, shape, ..
            } = passed
            else {
                continue;
            };
            let wrong = |why: String| {
                Err(Error::input(format!(
                    "`{}` has the shape {shape:?}, but {why}",
                    slot.name
                )))
            };
            if shape
                .iter()
                .try_fold(1, |count: usize, own| count.checked_mul(*own))
                != Some(*elements)
            {
                return wrong(format!("{elements} elements"));
            }
            for (dimension, &given) in slot.shape.iter().zip(shape) {
                match dimension {
                    _ if given > LONGEST => {
                        return wrong(format!("no dimension may exceed {LONGEST}"));
                    }
                    Dimension::Fixed(length) if *length != given => {
                        return wrong(format!(
                            "the kernel was built for {length} in place of {given}"
                        ));
                    }
                    Dimension::Fixed(_) => {}
                    Dimension::Named(name) => {
                        let at = self
                            .lengths
                            .iter()
                            .position(|own| own == name)
                            .expect("it was declared");
                        let (known, by) = *lengths[at].get_or_insert((given, &slot.name));
                        if known != given {
                            return wrong(format!("`{name}` is {known} in `{by}`"));
                        }
                    }
                }
            }
        }
        Ok(lengths.iter().flatten().map(|own| own.0 as i32).collect())
    }

    /// Safe Rust cannot pass an output twice, but slices that were made from pointers can.
    pub fn check_apart(&self, passed: &[Passed]) -> Result<()> {
        let arrays = || {
            self.slots
                .iter()
                .zip(passed)
                .filter_map(|(slot, passed)| match passed {
                    Passed::Array { bytes, .. } if !bytes.is_empty() => Some((slot, bytes)),
                    _ => None,
                })
        };
        for (output, own) in arrays().filter(|(slot, _)| slot.writes) {
            let mut others = arrays().filter(|(other, _)| other.name != output.name);
            if let Some((other, _)) =
                others.find(|(_, bytes)| bytes.start < own.end && own.start < bytes.end)
            {
                return Err(Error::input(format!(
                    "the output `{}` overlaps `{}`",
                    output.name, other.name
                )));
            }
        }
        Ok(())
    }

    /// The C function of type [`Entry`] that calls `function`.
    pub fn entry(
        &self,
        name: &str,
        function: &str,
        returns: Option<&str>,
        has_tests: bool,
    ) -> String {
        let lengths = self.lengths.iter().map(|_| "*(int *)".to_owned());
        let slots = self.slots.iter().map(|slot| match slot.shape.is_empty() {
            true => format!("*({} *)", slot.element),
            false => String::new(),
        });
        let all = lengths
            .chain(slots)
            .chain(has_tests.then(String::new))
            .enumerate();
        let arguments =
            Vec::from_iter(all.map(|(at, cast)| format!("{cast}arguments[{at}]"))).join(", ");
        let result = returns.map_or("(void)result; ".to_owned(), |ty| {
            format!("*({ty} *)result = ")
        });
        format!(
            "void {name}(void **arguments, void *result)\n{{\n    (void)arguments;\n    {result}{function}({arguments});\n}}\n"
        )
    }
}
