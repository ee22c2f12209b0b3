//! Buffers on the heap. They are allocated around the nest, and the original runs if that fails.

use super::{Emitter, all_of};
use crate::loops::dependence::{Affine, Flow, Memory, Writes};
use crate::loops::ir::{
    BinOp, Callee, Expr, ExprKind, Kernel, Qualifiers, Stmt, StmtKind, Type, Var,
};
use crate::loops::refusal::{Action, Attempt, Cause, Result};
use crate::loops::transform::assume::is_testable;
use crate::loops::transform::state::{HeapBuffer, Nest};

/// The statements around a nest for one buffer.
pub struct Allocation {
    /// It stands for the buffer, under the same identity.
    pub pointer: Var,
    pub before: Vec<Stmt>,
    pub after: Stmt,
}

/// The buffers that the nest uses, unless it cannot have any.
pub fn of_nest<'a>(
    nest: &Nest,
    all: &'a [HeapBuffer],
    kernel: &Kernel,
    memory: &Memory,
) -> Result<Vec<&'a HeapBuffer>> {
    let is_used = |own: &&HeapBuffer| nest.nodes.iter().any(|node| node.mentions(&own.var));
    let used: Vec<_> = all.iter().filter(is_used).collect();
    if used.is_empty() {
        return Ok(used);
    }
    let writes = Writes::of_nodes(memory, &nest.nodes);
    let mut lengths = used.iter().flat_map(|own| &own.extents);
    let why = if !lengths.all(|(_, length)| is_testable(length, &nest.nodes, &writes)) {
        "its size is not known before the nest"
    } else if Flow::of_all(&nest.original).leaves() {
        "the nest may be left before it is freed"
    } else if kernel.surroundings.reads_errno {
        "`malloc` may set `errno`, which the file reads"
    } else {
        return Ok(used);
    };
    Err(Attempt::new(Action::Any, &[], nest.origin()).refuse(Cause::NoHeap(why)))
}

/// A call of the C library under the name for which GCC and Clang need no header.
fn call(function: &str, argument: Expr, returns: Type) -> Expr {
    let callee = Callee::Unknown(format!("__builtin_{function}").into());
    Expr::new(ExprKind::Call(callee, vec![argument]), returns)
}

impl Emitter<'_> {
    pub(super) fn allocation(&mut self, buffer: &HeapBuffer) -> Option<Allocation> {
        let (extents, element) = buffer.var.ty.dimensions();
        let signed = self.kernel.model.ptrdiff;
        let mut fixed = extents.iter().filter_map(|extent| extent.const_int());
        let unit = fixed.try_fold(i128::from(element.bytes()?), |bytes, extent| {
            Some(bytes * i128::from(extent)).filter(|bytes| signed.holds(*bytes))
        })?;
        // The product of lengths up to this cannot overflow.
        let most = 1 << ((signed.max() / unit).ilog2() / buffer.extents.len().max(1) as u32);
        let (mut before, mut tests) = (Vec::new(), Vec::new());
        let mut bytes = Expr::int_of(unit, signed);
        for (var, length) in &buffer.extents {
            let mut kept = length.clone();
            if self.ranges.of(length).high > most {
                tests.push(self.not_negative(&Affine::from(most).minus(length))?);
                kept = length.min(&most.into());
            }
            before.push(Stmt::declare(var, Some(self.fitting(&kept, signed)?)));
            bytes = Expr::binary(BinOp::Mul, var.expr(), bytes);
        }
        let ty = buffer
            .var
            .ty
            .element()?
            .clone()
            .pointer_with(Qualifiers::default());
        let untyped = Type::Void.pointer();
        let mut memory = call(
            "malloc",
            bytes.cast(&Type::Int(signed.unsigned())),
            untyped.clone(),
        );
        if let Some(fits) = all_of(tests) {
            memory = Expr::conditional(fits, memory, Expr::int(0).cast(&untyped));
        }
        let pointer = buffer.var.with(|var| var.ty = ty);
        before.push(Stmt::declare(&pointer, Some(memory)));
        let after = StmtKind::Expr(call("free", pointer.expr(), Type::Void)).into();
        Some(Allocation {
            pointer,
            before,
            after,
        })
    }
}
