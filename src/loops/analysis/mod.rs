//! What a kernel does, as far as that can be told without a compiler.
//!
//! [`Counted`] reads a loop's header. Given the kernel's [`Inputs`], [`RangeAnalysis`] bounds every
//! value and access at once, whatever the sizes, and [`interpret`] runs the kernel where that
//! leaves a doubt.

mod assignments;
mod counted;
mod interpreter;
mod interval;
mod ranges;

pub use assignments::{assigns, definition, targets};
pub use counted::{Bound, Counted};
pub use interpreter::{Address, Profile, Stop, interpret};
pub use interval::Interval;
pub use ranges::{Input, Place, RangeAnalysis, Reach, Value};

use super::ir::{Constant, Type, Var};

/// The most memory that all of a kernel's arrays together may take.
pub const MAX_BYTES: u64 = 2 << 30;

/// The arguments and the memory that a kernel starts with. A region is a global, or all that one
/// pointer leads to. Its leaves are the scalar members of its elements. Both are numbered from 0.
pub trait Inputs {
    fn region_count(&self) -> usize;
    fn leaf_count(&self, region: usize) -> usize;
    /// The region that is the global `var`, or that the parameter `var` leads to.
    fn region_of(&self, var: &Var) -> Option<usize>;
    /// How far into that region a parameter points.
    fn offset_of(&self, _param: &Var) -> i128 {
        0
    }
    /// The value of an arithmetic argument or global.
    fn scalar(&self, var: &Var) -> Option<Constant>;
    /// The offsets of a region's first byte and of that after its last, if its size is known.
    fn span(&self, region: usize) -> Option<(i128, i128)>;
    /// The leaf that an access of this type finds at an offset.
    fn leaf_at(&self, region: usize, offset: i128, ty: &Type) -> Option<usize>;
    /// What a load finds before any store. A pointer is a packed [`Address`].
    fn first_value(&self, region: usize, group: u64, offset: i128, ty: &Type) -> Option<Constant>;
    /// What a load may find in a leaf, which the kernel may have written.
    fn range(&self, region: usize, leaf: usize, ty: &Type, is_written: bool) -> Option<Value>;
}
