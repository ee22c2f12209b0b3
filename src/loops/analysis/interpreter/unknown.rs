//! Values that the run cannot work out, such as those of inline assembly.
//!
//! They seldom decide where a kernel reaches. So the run goes on with them, takes both ways at a test
//! of one, and gives up only where one is an address or ends a loop.

use super::{Flow, Interpreter, Run, Stop};
use crate::loops::ir::{BinOp, Constant, Definition, Expr, ExprKind, Function, Stmt, Type};

/// The address of an object that could be any of several.
pub const NOWHERE: i128 = i128::MIN;
/// No number of C and no address has this value.
pub const UNKNOWN: Constant = Constant::Int(NOWHERE);

/// How sure it is that the kernel really runs the current statement.
#[derive(Default)]
pub struct Doubt {
    /// The number of unknown tests around it.
    tests: usize,
    /// Whether its function, or one that called it, may have returned already.
    may_have_returned: bool,
    /// The registers that were set under those tests.
    assigned: Vec<usize>,
}

impl Doubt {
    pub fn is_sure(&self) -> bool {
        self.tests == 0 && !self.may_have_returned
    }
}

pub fn converted(value: Constant, ty: &Type) -> Constant {
    value
        .convert(ty)
        .filter(|_| value != UNKNOWN)
        .unwrap_or(UNKNOWN)
}

impl Interpreter<'_> {
    pub(super) fn known(&mut self, expr: &Expr) -> Run<Constant> {
        Some(self.value(expr)?)
            .filter(|value| *value != UNKNOWN)
            .ok_or(Stop::Undecided)
    }

    pub(super) fn set(&mut self, register: usize, value: Constant) {
        self.registers[register] = value;
        if self.doubt.tests > 0 {
            self.doubt.assigned.push(register);
        }
    }

    /// A literal, a conversion, or an operator that is no arithmetic on two values.
    pub(super) fn operate(&mut self, expr: &Expr) -> Run<Constant> {
        let is_test = matches!(
            expr.kind(),
            ExprKind::Conditional(..) | ExprKind::Binary(BinOp::And | BinOp::Or, ..)
        );
        let mut evaluated = 0;
        let outcome = expr.operate(None, |operand| {
            evaluated += 1;
            Some(self.value(operand)?)
                .filter(|value| *value != UNKNOWN)
                .ok_or(None)
        });
        match outcome {
            Ok(value) => return Ok(value),
            Err(Some(stop)) => return Err(stop),
            Err(None) => {}
        }
        for arm in expr
            .children()
            .skip(1)
            .filter(|_| is_test && evaluated == 1)
        {
            self.perhaps(|this| this.value(arm))?;
        }
        Ok(UNKNOWN)
    }

    /// Runs what the kernel may or may not run. All that it sets is unknown afterwards.
    fn perhaps<T>(&mut self, work: impl FnOnce(&mut Self) -> Run<T>) -> Run<T> {
        let earlier = self.doubt.assigned.len();
        self.doubt.tests += 1;
        let outcome = work(self);
        self.doubt.tests -= 1;
        for register in self.doubt.assigned.split_off(earlier) {
            self.registers[register] = UNKNOWN;
        }
        outcome
    }

    pub(super) fn both_bodies(&mut self, bodies: [&[Stmt]; 2]) -> Run<Flow> {
        for body in bodies {
            match self.perhaps(|this| this.block(body))? {
                Flow::Next => {}
                Flow::Return => self.doubt.may_have_returned = true,
                Flow::Break | Flow::Continue => return Err(Stop::Undecided),
            }
        }
        Ok(Flow::Next)
    }

    /// Runs a function whose parameters are set, and gives its value.
    pub(super) fn body_of(&mut self, function: &Function) -> Run<Constant> {
        let is_intrinsic = function.definition == Definition::Intrinsic;
        let before = self.doubt.may_have_returned;
        self.doubt.may_have_returned |= is_intrinsic;
        let outcome = self.block(&function.body);
        let after = std::mem::replace(&mut self.doubt.may_have_returned, before);
        outcome.map(|_| {
            if is_intrinsic || after {
                UNKNOWN
            } else {
                self.returned
            }
        })
    }

    /// What is undefined is the kernel's fault only if it is sure to happen.
    pub(super) fn fault<T>(&self, at: &Expr, what: String) -> Run<T> {
        if !self.doubt.is_sure() {
            return Err(Stop::Undecided);
        }
        let text = (at.origin().text()).map_or_else(|| at.to_string(), String::from);
        Err(Stop::Fault(format!("{}: `{text}` {what}", at.origin())))
    }
}
