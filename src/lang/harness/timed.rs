//! The program in which a kernel is timed. Its compiler should know of the arguments just what it knows in
//! the user's file: a loop with constant bounds may be several times as fast as the same loop without.

use super::Program;
use crate::loops::ir::{Var, VarId};

/// What a compiler knows about the kernel's input where the user's file calls it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sight {
    /// The arguments and globals whose values it knows, and the pointers that it knows to overlap no other.
    known: Vec<VarId>,
}

/// A [`Program`] in two parts. It need only define `itercomp_load` and `itercomp_call`.
pub struct Timed {
    pub program: Program,
    /// C that is compiled apart, and is the same for all variants.
    pub support: String,
}

impl Sight {
    /// In a probe's assembly, a variable's number follows this, and then 1 if the compiler knew it.
    pub const MARK: &str = "itercomp_knows";

    /// Reads the assembly of a [probe](crate::lang::Source::probe). One copy of the kernel that knows is enough:
    /// that is the one that the file calls.
    pub fn read(assembly: &str) -> Self {
        let known = assembly.split(Self::MARK).skip(1).filter_map(|rest| {
            let mut words = rest.split_whitespace();
            let id = VarId(words.next()?.parse().ok()?);
            words.next()?.starts_with('1').then_some(id)
        });
        Self {
            known: known.collect(),
        }
    }

    pub fn knows(&self, var: &Var) -> bool {
        self.known.contains(&var.id)
    }

    pub fn is_blind(&self) -> bool {
        self.known.is_empty()
    }
}
