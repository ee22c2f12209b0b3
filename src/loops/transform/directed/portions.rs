//! Dealing a shared loop out in portions. The directive stays, word for word, over all iterations, and a
//! portion is a loop like any other, which steps can rewrite.
//!
//! ```c
//! #pragma omp for nowait                #pragma omp for nowait
//! for (i = 0; i < 9; i++)       =>      for (int i_first = 0; i_first < 9; i_first += 4) {
//!     S(i);                                 const int i_end = i_first + 4 < 9 ? i_first + 4 : 9;
//!                                           for (int i = i_first; i < i_end; i++) S(i);
//!                                       }
//! ```

use crate::loops::analysis::Counted;
use crate::loops::dependence::Memory;
use crate::loops::ir::{
    BinOp, Expr, ExprKind, For, IntType, Kernel, Name, Qualifiers, Stmt, StmtKind, Type,
};
use crate::loops::transform::lift::shares;
use crate::loops::transform::openmp::{Directive, covered_loops, words};
use crate::loops::transform::state::twin;

/// A portion of a loop that only computes has at least so many iterations, so that a compiler still vectorises it.
const LEAST_OF_PLAIN_LOOP: u32 = 64;
/// No portion and no step is larger, so that their product and a bound have room in 64 bits.
pub const LARGEST: u32 = 1 << 15;

/// A loop whose iterations an `omp for` or an `omp parallel for` shares among threads.
pub struct Shared {
    pub stmt: Stmt,
    /// Why it cannot be dealt out in portions, if it cannot.
    pub obstacle: Option<Name>,
}

/// Of a `collapse`, only the innermost loop is among them.
pub fn shared_loops(kernel: &Kernel, memory: &Memory) -> Vec<Shared> {
    let mut found = Vec::new();
    kernel.walk(&mut |owner| {
        let [text] = owner.pragmas() else { return };
        let mut nest =
            std::iter::successors(Some(owner), |outer| match &outer.as_for()?.body[..] {
                [inner] => Some(inner),
                _ => None,
            });
        let inner = nest.nth(covered_loops(text).saturating_sub(1));
        if let Some((directive, inner)) = Directive::of_shared_loop(text).zip(inner) {
            let checked = shares::check(kernel, memory, &directive, [owner, inner]);
            found.push(Shared {
                stmt: inner.clone(),
                obstacle: checked
                    .and_then(|()| check_form(inner))
                    .err()
                    .map(Name::from),
            });
        }
    });
    found
}

fn check_form(stmt: &Stmt) -> Result<(), String> {
    let header = Header::of(stmt).ok_or(
        "only a loop with a constant step and one bound is dealt out anew, and with a 64-bit counter only from a constant start",
    )?;
    let mut why = None;
    for inner in stmt.bodies().flatten() {
        inner.walk(&mut |inner| {
            let names_counter = |text: &&Name| words(text).any(|word| *word == *header.name);
            if let StmtKind::Opaque { why: own, .. } = inner.kind() {
                why.get_or_insert(own.to_string());
            } else if let Some(text) = inner.pragmas().iter().find(names_counter) {
                why.get_or_insert(format!("`#pragma {text}` within it names its counter"));
            }
        });
    }
    why.map_or(Ok(()), Err)
}

/// `for (name = first; name op limit; name += stride)`
struct Header {
    name: Name,
    first: Expr,
    op: BinOp,
    limit: Expr,
    stride: i64,
}

impl Header {
    fn of(stmt: &Stmt) -> Option<Self> {
        let counted = Counted::of(stmt)?;
        let ([bound], []) = (&counted.bounds[..], &counted.other_tests[..]) else {
            return None;
        };
        let stride = counted
            .stride()
            .filter(|it| it.unsigned_abs() <= LARGEST.into())?;
        let op = match (bound.op, stride) {
            (BinOp::Ne, 1) => BinOp::Lt,
            (BinOp::Ne, -1) => BinOp::Gt,
            (BinOp::Lt | BinOp::Le, 1..) | (BinOp::Gt | BinOp::Ge, ..0) => bound.op,
            _ => return None,
        };
        let own = counted.var.ty.as_int()?;
        // From a small start, a 64-bit counter never gets to where a portion's end overflows.
        let starts_small = (counted.first.const_int())
            .is_some_and(|first| stride > 0 && (0..1 << 32).contains(&first));
        let is_alike = bound.limit.ty().as_int()?.is_signed() || !own.is_signed() || starts_small;
        let has_room = own.bytes() < 8 && bound.limit.ty().bytes()? < 8 || starts_small;
        let is_plain = bound.shift.is_none() && !bound.is_converted;
        (is_plain && is_alike && has_room && !bound.limit.has_side_effects()).then(|| Self {
            name: counted.var.name.clone(),
            first: counted.first.clone(),
            op,
            limit: bound.limit.clone(),
            stride,
        })
    }

    /// The type that holds a portion's start and end, also past the limit.
    fn wide(&self) -> Type {
        let is_small = |expr: &Expr| {
            expr.const_int()
                .is_some_and(|it| it.unsigned_abs() < 1 << 30)
        };
        match self.limit.ty() {
            _ if is_small(&self.first) && is_small(&self.limit) => Type::INT,
            ty if ty.bytes() == Some(8) => ty.clone(),
            _ => Type::Int(IntType::LongLong),
        }
    }
}

/// The kernel with each of these loops in portions of a multiple of so many iterations.
pub fn in_portions(source: &Kernel, loops: &[(&Stmt, u32)]) -> Kernel {
    fn list(stmts: &[Stmt], loops: &[(&Stmt, u32)], kernel: &mut Kernel) -> Vec<Stmt> {
        let one = |stmt: &Stmt| {
            if !stmt.any(&mut |inner| loops.iter().any(|(own, _)| own.is(inner))) {
                return stmt.clone();
            }
            let made = stmt.map_bodies(&mut |body| list(body, loops, kernel));
            let size = loops.iter().find(|(own, _)| own.is(stmt));
            (size.and_then(|(_, size)| portioned(&made, *size, kernel))).unwrap_or(made)
        };
        stmts.iter().map(one).collect()
    }
    let mut kernel = source.clone();
    kernel.body = list(&source.body, loops, &mut kernel);
    kernel
}

fn portioned(stmt: &Stmt, size: u32, kernel: &mut Kernel) -> Option<Stmt> {
    let (header, source) = (Header::of(stmt)?, stmt.as_for()?);
    let (wide, own) = (header.wide(), &source.var.ty);
    let mut is_plain = !source.body.iter().any(|it| it.any(&mut Stmt::is_loop));
    stmt.walk_exprs(&mut |node| is_plain &= !matches!(node.kind(), ExprKind::Call(..)));
    let size = match is_plain {
        true => LEAST_OF_PLAIN_LOOP.next_multiple_of(size),
        false => size,
    };
    let length = i64::from(size) * header.stride;
    let first = kernel.fresh(&format!("{}_first", header.name), wide.clone());
    // The bound keeps the type in which the source compares, so it stays in range.
    let end = kernel.fresh(&format!("{}_end", header.name), header.limit.ty().clone());
    let end = end.with(|var| var.qualifiers = Qualifiers::CONST);
    let is_inclusive = matches!(header.op, BinOp::Le | BinOp::Ge);
    let reach = length - i64::from(is_inclusive) * header.stride.signum();
    let nearer = if length > 0 { BinOp::Min } else { BinOp::Max };
    let limit = header.limit.clone().cast(&wide);
    let stop = Expr::binary(nearer, first.expr().plus(reach), limit.clone());
    let counter = twin(kernel, &source.var);
    let body = source
        .body
        .iter()
        .map(|it| it.rename(&source.var, &counter));
    let inner = For {
        name: source.name.clone(),
        label: source.label.clone(),
        ..For::new(
            counter.clone(),
            first.expr().cast(own),
            Expr::binary(header.op, counter.expr(), end.expr()),
            header.stride,
            body.collect(),
        )
    };
    let body = vec![
        Stmt::declare(&end, Some(stop.cast(&end.ty))),
        stmt.with_kind(StmtKind::For(inner)),
    ];
    let test = Expr::binary(header.op, first.expr(), limit);
    Some(stmt.with_kind(StmtKind::For(For {
        pragmas: source.pragmas.clone(),
        ..For::new(first, header.first, test, length, body)
    })))
}
