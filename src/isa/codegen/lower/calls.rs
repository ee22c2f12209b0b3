//! Calls: the file's functions are inlined, and the library's become single values.

use super::{Lowering, types};
use crate::hardware::sim::{FloatOp, Op};
use crate::isa::codegen::graph::Value;
use crate::isa::codegen::library;
use crate::loops::ir::{BinOp, Callee, Definition, Expr, MathFn, Origin, Type};
use crate::{Error, Result};

impl Lowering<'_> {
    pub(super) fn call(
        &mut self,
        callee: &Callee,
        arguments: &[Expr],
        origin: &Origin,
    ) -> Result<Value> {
        let values = arguments.iter().map(|argument| self.value(argument));
        let values = values.collect::<Result<Vec<_>>>()?;
        match callee {
            Callee::Math(function) => self
                .math(function, &values)
                .map_err(|error| error.at(origin)),
            Callee::Defined(function) if function.definition == Definition::Intrinsic => {
                Err(Error::input(format!(
                    "the model cannot run `{}`, which needs a real compiler; use `--evaluator native`, \
                     or `--evaluator binary` with a `--machine` that the code is for",
                    function.name
                ))
                .at(origin))
            }
            Callee::Defined(function) => {
                let is_library = function.definition == Definition::Library;
                let was_in_library = std::mem::replace(&mut self.is_in_library, is_library);
                for (param, &value) in function.params.iter().zip(&values) {
                    self.bind(param, value);
                }
                let result = self.function_body(&function.body)?;
                self.is_in_library = was_in_library;
                for param in &function.params {
                    self.vars[param.id.0 as usize] = Value::ZERO;
                }
                Ok(result)
            }
            Callee::Unknown(name) => Err(self.unseen(name).at(origin)),
        }
    }

    fn unseen(&self, name: &str) -> Error {
        let unreadable = &self.workload.source().kernel().surroundings.unreadable;
        match unreadable.iter().find(|(own, _)| **own == *name) {
            Some((_, why)) => Error::input(format!(
                "the model cannot run `{name}` ({why}); use `--evaluator native`"
            )),
            None => unknown(name),
        }
    }

    fn math(&mut self, function: &MathFn, values: &[Value]) -> Result<Value> {
        let [a, b, c] = [0, 1, 2].map(|index| values.get(index).copied().unwrap_or(Value::ZERO));
        let ty = &function.operand;
        let double = match function.family {
            "abs" => {
                let negative = self.comparison(BinOp::Lt, ty, a, Value::ZERO);
                let negated = self.integer(BinOp::Sub, ty, Value::ZERO, a);
                return Ok(self.graph.select(negative, negated, a));
            }
            "fabs" => return Ok(self.graph.float_op(FloatOp::Abs, false, a, b)),
            "fmin" | "fmax" => {
                let order = if function.family == "fmin" {
                    BinOp::Lt
                } else {
                    BinOp::Gt
                };
                let test = self.comparison(order, ty, a, b);
                return Ok(self.graph.select(test, a, b));
            }
            "fma" => self.fused(a, b, c),
            family => {
                let routine = library::math(family).ok_or_else(|| unknown(&function.name))?;
                self.graph.call(&routine.function, a, b, self.depth())
            }
        };
        if types::is_wide(&function.result) && function.result.is_float() {
            return Ok(double);
        }
        Ok(self.convert(double, &Type::DOUBLE, &function.result))
    }

    /// `a * b + c` with the rounding errors of both operations added back, since an instruction
    /// has only two operands.
    fn fused(&mut self, a: Value, b: Value, c: Value) -> Value {
        let graph = &mut self.graph;
        let product = graph.float_op(FloatOp::Mul, false, a, b);
        let sum = graph.float_op(FloatOp::Add, false, product, c);
        let lost_in_product = graph.pure(Op::Apply(&library::PRODUCT_ERROR), a, b);
        let lost_in_sum = graph.pure(Op::Apply(&library::SUM_ERROR), product, c);
        let lost = graph.float_op(FloatOp::Add, false, lost_in_product, lost_in_sum);
        graph.float_op(FloatOp::Add, false, sum, lost)
    }
}

fn unknown(name: &str) -> Error {
    Error::input(format!(
        "the model cannot run `{name}`, whose body it does not see; name its C file with \
         `--source FILE` (`kernel.sources`), or if it is a library's, use `--evaluator native -- -lNAME`"
    ))
}
