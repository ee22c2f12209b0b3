//! The names and declarations of new variables. Their arrays start at 0.

use super::{Printed, Printer};
use crate::lang::fortran::types::CHARACTER;
use crate::loops::ir::{BinOp, Callee, Expr, ExprKind, FloatType, IntType, Type, Var};

/// gfortran gives a larger local array static memory, which two threads would share.
const STACK_BYTES: u64 = 32768;
/// Fortran allows 63 characters, and a number may be added.
const NAME_LENGTH: usize = 56;

/// One statement for each run of variables of one type.
pub fn joined(mut declarations: Vec<(String, String)>) -> Vec<String> {
    let split = |(name, declaration): &(String, String)| {
        let (ty, shape) = declaration.split_once("::").unwrap_or_default();
        (ty.to_owned(), format!("{name}{shape}"))
    };
    declarations.sort_by_key(|own| split(own).0);
    let items: Vec<_> = declarations.iter().map(split).collect();
    let statement = |run: &[(String, String)]| {
        let names: Vec<&str> = run.iter().map(|(_, item)| &**item).collect();
        format!("{} :: {}", run[0].0, names.join(", "))
    };
    items.chunk_by(|a, b| a.0 == b.0).map(statement).collect()
}

impl Printer<'_> {
    pub(super) fn type_name(&self, ty: &Type) -> Printed<String> {
        let ([real, double], bytes) = (self.file.reading.reals, ty.bytes().unwrap_or(0));
        Ok(match ty {
            _ if *ty == CHARACTER => "character".to_owned(),
            Type::Int(IntType::Bool) => "logical(1)".to_owned(),
            Type::Int(IntType::Long32) => "logical".to_owned(),
            Type::Int(IntType::Int) => "integer".to_owned(),
            // See `Printer::congruent`.
            Type::Int(IntType::UInt) => "integer(8)".to_owned(),
            Type::Int(own) if own.is_signed() => format!("integer({bytes})"),
            Type::Struct(complex) => complex.name.to_string(),
            Type::Float(FloatType::LongDouble(_)) => return Err(format!("the type `{ty}`")),
            Type::Float(_) if bytes as i64 == real => "real".to_owned(),
            Type::Float(_) if bytes as i64 == double => "double precision".to_owned(),
            Type::Float(_) => format!("real({bytes})"),
            _ => return Err(format!("the type `{ty}`")),
        })
    }

    /// Declares a name like `hint` that nothing in scope has. Variables that are never in scope
    /// together may share one.
    pub(super) fn name_for(&mut self, hint: &str, ty: &str, shape: &str) -> String {
        let lower = hint.to_lowercase();
        let hint = &lower[..lower.len().min(NAME_LENGTH)];
        let declaration = format!("{ty}::{shape}");
        let (own, reserved) = (self.blocks.len() - 1, &self.analysis.kernel.reserved);
        let is_free = |name: &String| {
            let differs = self.blocks[own]
                .iter()
                .any(|other| other.0 == *name && other.1 != declaration);
            let is_in_scope = self.scope.iter().any(|(_, other)| other == name);
            !differs
                && !is_in_scope
                && !self.outer.contains(name)
                && (name == hint || !reserved.contains(name))
        };
        let mut names = [hint.to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("{hint}_{number}")));
        let name = names.find(is_free).unwrap_or_default();
        if self.blocks[own].iter().all(|other| other.0 != name) {
            self.blocks[own].push((name.clone(), declaration));
        }
        name
    }

    pub(super) fn declare(&mut self, var: &Var, value: Option<&Expr>) -> Printed<()> {
        if let Some((row, value)) = var.ty.element().filter(|_| var.ty.is_pointer()).zip(value) {
            return self.buffer(var, row, value);
        }
        let (extents, element) = var.ty.dimensions();
        let volatile = if var.qualifiers.is_volatile {
            ", volatile"
        } else {
            ""
        };
        let ty = self.type_name(element)? + volatile;
        let (shape, value) = (
            self.shape(&extents)?,
            value.map(|own| self.assigned(own)).transpose()?,
        );
        let name = match var.ty.bytes().is_some_and(|bytes| bytes <= STACK_BYTES) {
            true => self.name_for(&var.name, &ty, &shape),
            false => {
                let name = self.allocatable(var, &ty, extents.len())?;
                self.code(format!("allocate({name}{shape})"));
                name
            }
        };
        value
            .into_iter()
            .for_each(|value| self.code(format!("{name} = {value}")));
        self.scope.push((var.id, name));
        Ok(())
    }

    fn shape(&self, extents: &[&Expr]) -> Printed<String> {
        let range = |extent: &&Expr| Ok(format!("0:{}", self.whole(&(*extent).clone().plus(-1))?));
        let ranges = extents
            .iter()
            .rev()
            .map(range)
            .collect::<Printed<Vec<_>>>()?;
        Ok(if ranges.is_empty() {
            String::new()
        } else {
            format!("({})", ranges.join(", "))
        })
    }

    /// Declares an array that is not allocated from here on. A loop may have been here before.
    fn allocatable(&mut self, var: &Var, ty: &str, rank: usize) -> Printed<String> {
        let name = self.name_for(
            &var.name,
            &format!("{ty}, allocatable"),
            &format!("({})", vec![":"; rank].join(", ")),
        );
        self.code(format!(
            "if ({}({name})) deallocate({name})",
            self.intrinsic("allocated")?
        ));
        Ok(name)
    }

    /// A pointer to memory from `malloc`, which may be asked for only under a test, as an allocatable array.
    fn buffer(&mut self, var: &Var, row: &Type, value: &Expr) -> Printed<()> {
        let unknown = || format!("the pointer `{}`", var.name);
        let (test, call) = match uncast(value).kind() {
            ExprKind::Conditional(test, call, _) => (Some(test), uncast(call)),
            _ => (None, uncast(value)),
        };
        let ExprKind::Call(Callee::Unknown(function), bytes) = call.kind() else {
            return Err(unknown());
        };
        let (mut extents, element) = row.dimensions();
        let count = rows(uncast(&bytes[0]), row)
            .filter(|_| &**function == "__builtin_malloc")
            .ok_or_else(unknown)?;
        extents.insert(0, &count);
        let (shape, test) = (
            self.shape(&extents)?,
            test.map(|own| self.test(own)).transpose()?,
        );
        let name = self.allocatable(var, &self.type_name(element)?, extents.len())?;
        let (status, guard) = (
            self.name_for("status", "integer", ""),
            test.map(|test| format!("if ({test}) ")),
        );
        self.code(format!(
            "{}allocate({name}{shape}, stat={status})",
            guard.unwrap_or_default()
        ));
        self.scope.push((var.id, name));
        Ok(())
    }
}

fn uncast(expr: &Expr) -> &Expr {
    match expr.kind() {
        ExprKind::Cast(inner) => uncast(inner),
        _ => expr,
    }
}

fn factors(product: &Expr) -> Vec<&Expr> {
    match uncast(product).kind() {
        ExprKind::Binary(BinOp::Mul, left, right) => [factors(left), factors(right)].concat(),
        _ => vec![uncast(product)],
    }
}

/// How many rows there are in `bytes`, a product that has the row's extents among its factors.
fn rows(bytes: &Expr, row: &Type) -> Option<Expr> {
    let (fixed, mut open): (Vec<_>, Vec<_>) = factors(bytes)
        .into_iter()
        .partition(|own| own.const_int().is_some());
    let mut count = fixed
        .iter()
        .try_fold(1i64, |product, own| product.checked_mul(own.const_int()?))?;
    let (extents, element) = row.dimensions();
    count = count.checked_div(element.bytes()?.try_into().ok()?)?;
    for extent in extents {
        match extent.const_int() {
            Some(length) => count = count.checked_div(length)?,
            None => drop(open.remove(open.iter().position(|own| *own == uncast(extent))?)),
        }
    }
    let all = open
        .into_iter()
        .cloned()
        .chain((count != 1).then(|| Expr::int(count)));
    Some(
        all.reduce(|a, b| Expr::binary(BinOp::Mul, a, b))
            .unwrap_or_else(|| Expr::int(1)),
    )
}
