//! What the file and the experiment say about the values that the kernel is called with.

use super::{Lowerer, Role, Symbol, key};
use crate::lang::c::preprocess::Home;
use crate::lang::{InitArgument, Inputs, KernelSpec, Literal};
use crate::loops::ir::{
    BinOp, Callee, Constant, Expr, ExprKind, Function, Init, Kernel, Name, StmtKind, Type, Var,
    VarId,
};
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// What is known of the variables at a call.
#[derive(Clone, Default)]
struct Site {
    arguments: Vec<Expr>,
    values: FxHashMap<VarId, Constant>,
    bytes: FxHashMap<VarId, u64>,
}

impl Site {
    fn value(&self, expr: &Expr) -> Option<Constant> {
        expr.eval(&|var| {
            self.values
                .get(&var.id)
                .copied()
                .or_else(|| match &var.init {
                    Some(Init::Value(value)) => value.const_value(),
                    _ => None,
                })
        })
    }

    fn bytes(&self, pointer: &Expr) -> Option<u64> {
        match pointer.kind() {
            _ if pointer.ty().is_array() => pointer.ty().bytes_with(&|var| self.value(&var.expr())),
            _ if let Some((bytes, _)) = allocated_bytes(pointer) => {
                u64::try_from(self.value(&bytes)?.as_int()?).ok()
            }
            ExprKind::Cast(inner) => self.bytes(inner),
            _ => self.bytes.get(&pointer.as_var()?.id).copied(),
        }
    }

    /// A value that is not constant leaves the earlier one: that is the default of an option.
    fn assign(&mut self, var: &Var, value: &Expr) {
        self.values
            .extend(self.value(value).map(|value| (var.id, value)));
        self.bytes
            .extend(self.bytes(value).map(|bytes| (var.id, bytes)));
    }

    /// Follows `function` up to its first call of `callee`, or else to its end.
    fn of(function: &Function, callee: &str) -> Self {
        let (mut site, mut found) = (Self::default(), None);
        for stmt in &function.body {
            stmt.walk(&mut |stmt| {
                stmt.own_exprs(&mut |expr| {
                    expr.walk(&mut |expr| match expr.kind() {
                        ExprKind::Assign {
                            op: None,
                            target,
                            value,
                            ..
                        } => target
                            .as_var()
                            .into_iter()
                            .for_each(|var| site.assign(var, value)),
                        ExprKind::Call(called, arguments)
                            if called.name() == callee && found.is_none() =>
                        {
                            found = Some(Self {
                                arguments: arguments.clone(),
                                ..site.clone()
                            });
                        }
                        _ => {}
                    })
                });
                if let StmtKind::Decl(var, Some(Init::Value(value))) = stmt.kind() {
                    site.assign(var, value);
                }
            });
        }
        found.unwrap_or(site)
    }
}

/// The size that a call of `malloc` or its like asks for, and whether the memory is zeroed.
pub fn allocated_bytes(expr: &Expr) -> Option<(Expr, bool)> {
    match expr.kind() {
        ExprKind::Cast(inner) => allocated_bytes(inner),
        ExprKind::Call(Callee::Unknown(name), arguments) => match (&**name, &arguments[..]) {
            ("malloc", [bytes]) | ("aligned_alloc", [_, bytes]) => Some((bytes.clone(), false)),
            ("calloc", [count, size]) => {
                Some((Expr::binary(BinOp::Mul, count.clone(), size.clone()), true))
            }
            _ => None,
        },
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn inputs(&mut self, spec: &KernelSpec, kernel: &Kernel) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        self.note_others(kernel, &mut inputs);
        if spec.capture.is_some() {
            inputs.foreign = self.foreign_variables(kernel);
        }
        let function = |param: &Var| Some((param.id, self.function_for(param)?));
        inputs.functions = kernel.params.iter().filter_map(function).collect();
        if !inputs.functions.is_empty() {
            let all = 0..self.text.tokens.len();
            let is_passed = |name: &&str| {
                self.uses_of(name, all.clone())
                    .any(|at| self.text.word(at + 1) != "(")
            };
            let names = self.file.functions().map(|(name, _)| name);
            inputs.passable = names.filter(is_passed).map(String::from).collect();
        }
        self.scoped(|this| {
            kernel
                .params
                .iter()
                .for_each(|param| this.bind(&param.name, Symbol::Var(param.clone()), key(param)));
            inputs.args = this.expressions("args", &spec.args)?;
            this.expressions("extents", &spec.extents)
                .map(|extents| inputs.extents = extents)
        })?;
        let caller = self.caller(&kernel.name);
        let site = caller
            .as_ref()
            .map(|caller| Site::of(caller, &kernel.name))
            .unwrap_or_default();
        let globals = kernel.globals.iter().map(|global| (global, global.expr()));
        for (var, argument) in kernel
            .params
            .iter()
            .zip(site.arguments.iter().cloned())
            .chain(globals)
        {
            inputs
                .passed
                .extend(site.value(&argument).map(|value| (var.id, value)));
            inputs
                .passed_bytes
                .extend(site.bytes(&argument).map(|bytes| (var.id, bytes)));
        }
        if let Some(name) = &spec.init {
            let item = self.file.function(spec, "init", name)?;
            let init = self
                .within(self.text, item, Role::Caller)
                .function()
                .map_err(Error::input)?;
            let own = caller
                .map(|caller| Site::of(&caller, name))
                .unwrap_or_default();
            let arguments = init.params.iter().enumerate().map(|(position, param)| {
                init_argument(param, own.arguments.get(position), &own, &site, kernel)
            });
            let arguments = arguments.collect::<Result<_>>()?;
            let set = Site::of(&init, "");
            for global in &kernel.globals {
                inputs
                    .passed
                    .extend(set.values.get(&global.id).map(|value| (global.id, *value)));
                inputs
                    .passed_bytes
                    .extend(set.bytes.get(&global.id).map(|bytes| (global.id, *bytes)));
            }
            inputs.init = Some((init, arguments));
        }
        Ok(inputs)
    }

    fn expressions(
        &mut self,
        table: &str,
        entries: &BTreeMap<String, Literal>,
    ) -> Result<BTreeMap<String, Expr>> {
        let lower = |(name, text): (&String, &Literal)| {
            let text = text.to_string();
            let expr = self
                .expression_aside(self.file.map.expansion(&text))
                .ok()
                .filter(|expr| expr.ty().is_arithmetic() && !expr.has_side_effects());
            let message = || {
                format!(
                    "`{table}`: the value of `{name}`, `{text}`, is not a number or a C expression of the file's macros and the kernel's arguments"
                )
            };
            Ok((name.clone(), expr.ok_or_else(|| Error::input(message()))?))
        };
        entries.iter().map(lower).collect()
    }

    /// What the file leaves to others, and which of that they have.
    fn note_others(&self, kernel: &Kernel, inputs: &mut Inputs) {
        let linked = &self.file.others.linked;
        for global in &kernel.globals {
            let symbol = self.file.symbols.symbol(&global.name);
            if self.tables.defined.contains(&global.id) {
            } else if !linked.provides(symbol) {
                inputs.undefined.insert(global.id);
            } else if let Some(bytes) = linked.initial(symbol) {
                inputs.initial.insert(global.id, bytes.into());
            }
        }
        inputs.idle_calls = self.idle_calls(kernel);
        inputs.idle_calls.retain(|name| !linked.provides(name));
        for name in &inputs.idle_calls {
            if let Some((Symbol::Function(signature), _)) = self.tables.scopes[0].get(name)
                && matches!(signature.returns, Type::Float(_) | Type::Struct(_))
            {
                (inputs.idle_results).insert(name.clone(), signature.returns.clone());
            }
        }
        for (name, (symbol, _)) in &self.tables.scopes[0] {
            if let Symbol::Var(var) = symbol
                && (linked.own.contains(name) || linked.mentions(name))
                && (self.tables.defined.contains(&var.id) || linked.provides(name))
                && !var.qualifiers.is_const
                && var.ty.bytes().is_some_and(|bytes| bytes > 0)
                && super::types::lack(&var.ty).is_none()
                && kernel.globals.iter().all(|global| global.id != var.id)
            {
                inputs.mentioned.push(var.clone());
            }
        }
        inputs.mentioned.sort_by_key(key);
        inputs.linked = linked.clone();
    }

    fn idle_calls(&self, kernel: &Kernel) -> Vec<String> {
        let mut names = std::collections::BTreeSet::new();
        kernel.walk(&mut |stmt| {
            if let (
                StmtKind::Opaque {
                    skippable: true, ..
                },
                Some(place),
            ) = (stmt.kind(), stmt.origin().place())
            {
                names.extend(self.text.words(place.offset..place.end));
            }
        });
        let is_idle = |name: &&str| match self.tables.scopes[0].get(*name) {
            Some((Symbol::Function(signature), token)) => {
                self.text.tokens[*token].home != Home::System
                    && !signature.returns.is_pointer()
                    && self.file.functions().all(|(own, _)| own != *name)
            }
            _ => false,
        };
        names
            .into_iter()
            .filter(is_idle)
            .map(String::from)
            .collect()
    }

    /// `main` if it calls the kernel, or else the first function that does.
    fn caller(&mut self, callee: &Name) -> Option<Function> {
        let file = self.file;
        let calls = |(name, item): &(&str, &crate::lang::c::parse::Item)| {
            *name != &**callee && self.uses_of(callee, item.tokens.clone()).next().is_some()
        };
        let (_, item) = file
            .functions()
            .filter(calls)
            .min_by_key(|(name, _)| *name != "main")?;
        self.within(&file.expanded, item, Role::Caller)
            .function()
            .ok()
    }
}

/// Matches a parameter of `init` to the kernel's variable that the file passes the same, or that has its name.
fn init_argument(
    param: &Var,
    given: Option<&Expr>,
    own: &Site,
    site: &Site,
    kernel: &Kernel,
) -> Result<InitArgument> {
    let variables = || kernel.params.iter().chain(&kernel.globals);
    let root = |expr: &Expr| expr.unwidened().root().map(|var| var.id);
    let passed = given.and_then(root).and_then(|id| {
        let position = site
            .arguments
            .iter()
            .position(|argument| root(argument) == Some(id));
        position
            .and_then(|position| kernel.params.get(position))
            .or_else(|| kernel.globals.iter().find(|global| global.id == id))
    });
    let constant = given.and_then(|given| Expr::constant(own.value(given)?, &param.ty));
    match (
        passed.or_else(|| variables().find(|var| var.name == param.name)),
        constant,
    ) {
        (Some(var), _)
            if var.ty.is_arithmetic()
                && matches!(&param.ty, Type::Pointer(target, ..) if **target == var.ty) =>
        {
            Ok(InitArgument::Address(var.clone()))
        }
        (Some(var), _) if var.ty.is_arithmetic() == param.ty.is_arithmetic() => {
            Ok(InitArgument::Same(var.clone()))
        }
        (_, Some(constant)) => Ok(InitArgument::Value(constant)),
        _ => Err(Error::input(format!(
            "{}: `init` takes `{}`, but the kernel has no such argument; give the two the same name",
            param.origin, param.name
        ))),
    }
}
