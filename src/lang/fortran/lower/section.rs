//! Array assignments, as loops over the target's section.
//!
//! ```fortran
//! a(2:n, j) = b(1:n-1) + c    =>    do a_1 = 2, n;  a(a_1, j) = b(a_1 - 1) + c;  end do
//! ```
//!
//! The right side has its value before anything is assigned. The loops give the same only if they read
//! no element that an earlier iteration wrote, so any other assignment is left as it is.

use super::{Bounds, Lowered, Lowerer, Position, Symbol};
use crate::lang::fortran::syntax::expression::{Argument, Node};
use crate::lang::fortran::syntax::unit::{Meaning, Program, Unit};
use crate::lang::fortran::syntax::{kind, text};
use crate::lang::fortran::types::{is_complex, is_number, is_truth};
use crate::loops::ir::{BinOp, Effects, Expr, ExprKind, For, Origin, Stmt, StmtKind, Var};

/// The loop over one dimension of the target.
#[derive(Clone)]
pub struct Walk {
    counter: Var,
    first: Expr,
    last: Expr,
    step: i64,
}

/// Whether one of the unit's statements looks like an array assignment.
pub fn may_be_in(program: &Program, unit: &Unit) -> bool {
    let assignments = program.statements[unit.body.clone()]
        .iter()
        .filter_map(|own| kind::assignment(&own.text));
    assignments
        .map(|(target, _)| text::name(target))
        .any(|(name, rest)| match program.meaning(unit.scope, name) {
            Meaning::Declared(scope, name) => {
                let is_array = program
                    .entity(scope, &name)
                    .is_some_and(|own| !own.shape.is_empty());
                is_array && (rest.is_empty() || rest.contains(':'))
            }
            _ => false,
        })
}

/// Whether another name may lead to its memory.
pub fn may_overlap(var: &Var) -> bool {
    var.address_taken || var.ty.is_pointer() && !var.qualifiers.is_restrict
}

/// The subscripts of an element, first to last.
fn indices(element: &Expr) -> Vec<&Expr> {
    match element.kind() {
        ExprKind::Index(array, index) => [vec![index], indices(array)].concat(),
        _ => Vec::new(),
    }
}

impl Walk {
    /// The subscript that goes with the counter, in a section that starts at `first`.
    fn along(&self, first: Expr, step: i64) -> Expr {
        let counter = self.counter.expr();
        let ahead = first
            .const_int()
            .zip(self.first.const_int())
            .and_then(|(a, b)| a.checked_sub(b));
        match ahead {
            Some(ahead) if step == self.step => return counter.plus(ahead),
            None if step == self.step && first == self.first => return counter,
            _ => {}
        }
        let by = |op, value, factor: i64| {
            if factor == 1 {
                value
            } else {
                Expr::binary(op, value, Expr::int(factor))
            }
        };
        let way = Expr::binary(BinOp::Sub, counter, self.first.clone());
        let way = match step.checked_rem(self.step) {
            Some(0) => by(BinOp::Mul, way, step / self.step),
            _ => by(BinOp::Mul, by(BinOp::Div, way, self.step), step),
        };
        Expr::binary(BinOp::Add, first, way)
    }
}

impl Lowerer<'_> {
    /// Does `work` on something that has one value for the whole assignment.
    pub(super) fn as_scalar<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        match self.at.section.is_empty() {
            true => work(self),
            false => self.from(
                Position {
                    section: Vec::new(),
                    ..self.at.clone()
                },
                work,
            ),
        }
    }

    /// The value of each subscript. The error has `{}` for the reference.
    pub(super) fn subscripts(
        &mut self,
        var: &Var,
        bounds: &[Bounds],
        subscripts: &[Argument],
    ) -> Lowered<Vec<Expr>> {
        let misfit = || "the array `{}` in this place".to_owned();
        let ranges = subscripts
            .iter()
            .filter(|own| matches!(own, Argument::Range(_)))
            .count();
        if subscripts.len() != bounds.len() || ranges != 0 && ranges != self.at.section.len() {
            return Err(misfit());
        }
        let mut walks = self.at.section.clone().into_iter();
        self.as_scalar(|this| {
            let index = |(dimension, subscript): (usize, &Argument)| match subscript {
                Argument::Value(value) => this.integer(value),
                Argument::Range([first, _, step]) => {
                    let first = this.end(first, var, bounds, dimension, "lbound")?;
                    Ok(walks
                        .next()
                        .ok_or_else(misfit)?
                        .along(first, this.stride(step)?))
                }
                Argument::Keyword(..) => Err(misfit()),
            };
            subscripts.iter().enumerate().map(index).collect()
        })
    }

    /// One end of a range: as given, or else the array's `lbound` or `ubound`.
    pub(super) fn end(
        &mut self,
        given: &Option<Node>,
        var: &Var,
        bounds: &[Bounds],
        dimension: usize,
        which: &str,
    ) -> Lowered<Expr> {
        if let Some(node) = given {
            return self.integer(node);
        }
        let Bounds { low, high } = bounds.get(dimension).ok_or("that dimension")?;
        let end = if which == "lbound" {
            Some(low)
        } else {
            high.as_ref()
        };
        let is_steady =
            |own: &&Expr| !own.any(&mut |part| part.as_var().is_some_and(|var| var.set_elsewhere));
        let end = end
            .filter(is_steady)
            .ok_or_else(|| format!("the `{which}` of `{}`", var.name))?;
        let named = self.named.get(&var.id).filter(|own| !own.has_descriptor);
        let is_visible = self
            .keys
            .get(&var.id)
            .is_some_and(|key| !self.program.is_block(key.0));
        // The bounds of a dimension are constant only if both are.
        let is_constant =
            low.const_int().is_some() && high.as_ref().and_then(Expr::const_int).is_some();
        if let Some((named, value)) = named
            .zip(end.const_int())
            .filter(|_| is_constant && is_visible)
        {
            self.rely_on(format!(
                "{which}({}, {}) == {value}",
                named.text,
                dimension + 1
            ));
        }
        Ok(end.clone())
    }

    fn stride(&mut self, step: &Option<Node>) -> Lowered<i64> {
        let Some(node) = step else { return Ok(1) };
        let step = self
            .integer(node)?
            .const_int()
            .filter(|step| (1..1 << 31).contains(&step.unsigned_abs()));
        step.ok_or_else(|| format!("a section with the stride `{node}`"))
    }

    /// The loops over the target, first dimension first. There are none if it is a scalar.
    fn walks(&mut self, target: &Node) -> Lowered<Vec<Walk>> {
        let (Node::Name(name) | Node::Apply(name, _)) = target else {
            return Err(format!("an assignment to `{target}`"));
        };
        let Symbol::Array(var, bounds) = self.symbol(name)? else {
            return Ok(Vec::new());
        };
        let subscripts = match target {
            Node::Apply(_, subscripts) => subscripts.clone(),
            _ => vec![Argument::Range([None, None, None]); bounds.len()],
        };
        let mut walks = Vec::new();
        for (dimension, subscript) in subscripts.iter().enumerate() {
            if let Argument::Range([first, last, step]) = subscript {
                let first = self.end(first, &var, &bounds, dimension, "lbound")?;
                let last = self.end(last, &var, &bounds, dimension, "ubound")?;
                let counter = self.variable(
                    &format!("{name}_{}", dimension + 1),
                    first.ty().common(last.ty()),
                );
                walks.push(Walk {
                    counter,
                    first,
                    last,
                    step: self.stride(step)?,
                });
            }
        }
        Ok(walks)
    }

    pub(super) fn assignment(&mut self, target: &Node, value: &Node) -> Lowered<Stmt> {
        let walks = self.walks(target)?;
        let position = Position {
            section: walks.clone(),
            ..self.at.clone()
        };
        let (object, made) = self.from(position, |this| {
            Ok::<_, String>((this.expr(target)?, this.expr(value)?))
        })?;
        let sort = |own: &Expr| (is_number(own) || is_complex(own), is_truth(own));
        let var = object
            .root()
            .filter(|_| object.is_lvalue() && sort(&object) == sort(&made));
        let var = var.ok_or_else(|| format!("this assignment to `{target}`"))?;
        let is_allocatable = self
            .named
            .get(&var.id)
            .is_some_and(|own| own.holder == "allocatable");
        if is_allocatable
            && matches!(target, Node::Name(_))
            && walks.iter().any(|own| made.mentions(&own.counter))
        {
            return Err(format!(
                "an assignment that may allocate `{target}` (`{target}(:)` would not)"
            ));
        }
        if !walks.is_empty() && !is_elementwise(var, &object, &made, &walks) {
            return Err(format!(
                "an array assignment that may read what it writes of `{}`",
                var.name
            ));
        }
        self.note_assigned(&object);
        let (made, origin) = (
            self.converted(made, object.ty())?,
            Origin::from(self.here()),
        );
        let innermost = Stmt::new(
            StmtKind::Expr(Expr::assign(object, made).at(origin.clone())),
            origin.clone(),
        );
        Ok(walks.into_iter().fold(
            innermost,
            |body,
             Walk {
                 counter,
                 first,
                 last,
                 step,
             }| {
                let test = Expr::binary(
                    if step > 0 { BinOp::Le } else { BinOp::Ge },
                    counter.expr(),
                    last,
                );
                let name = self.loop_name(&counter);
                Stmt::new(
                    StmtKind::For(For {
                        name,
                        ..For::new(counter, first, test, step, vec![body])
                    }),
                    origin.clone(),
                )
            },
        ))
    }
}

/// Whether each iteration reads of `var` only what no earlier one writes.
fn is_elementwise(var: &Var, target: &Expr, value: &Expr, walks: &[Walk]) -> bool {
    let is_walked = |index: &&Expr| walks.iter().any(|own| index.mentions(&own.counter));
    let is_hazard = |part: &Expr| match part.kind() {
        ExprKind::Call(callee, _) => callee.effects() != Effects::None,
        ExprKind::Var(other) => other.id != var.id && may_overlap(var) && may_overlap(other),
        ExprKind::Index(..) if !part.ty().is_array() && part.root() == Some(var) => indices(target)
            .iter()
            .zip(indices(part))
            .any(|(own, other)| is_walked(own) && *own != other),
        _ => false,
    };
    let mut places = indices(target)
        .into_iter()
        .chain(walks.iter().flat_map(|own| [&own.first, &own.last]));
    !places.any(|own| own.mentions(var) || own.any(&mut |part| is_hazard(part)))
        && !value.any(&mut |part| is_hazard(part))
}
