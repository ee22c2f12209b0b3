//! Procedures, and calls of them.

use super::{Lowered, Lowerer, Position, Symbol};
use crate::lang::fortran::syntax::construct;
use crate::lang::fortran::syntax::expression::{Argument, Node, parse};
use crate::lang::fortran::syntax::scope::Entity;
use crate::lang::fortran::syntax::unit::{Meaning, Sort, Unit};
use crate::lang::fortran::types::{CHARACTER, is_logical, is_truth};
use crate::loops::ir::{
    Callee, Definition, Expr, ExprKind, Function, Stmt, StmtKind, Storage, Type, Var,
};

/// The most calls in a row that are followed.
const MAX_CALLS: usize = 8;

impl Lowerer<'_> {
    /// The unit's dummies, the type of its result, and its body. The error is a whole message.
    pub(super) fn procedure(&mut self, unit: &Unit) -> Lowered<(Vec<Var>, Type, Vec<Stmt>)> {
        let statements = &self.program.statements;
        if let Some(entry) = statements[unit.start..unit.body.end]
            .iter()
            .find(|own| is_entry(&own.text))
        {
            return Err(format!("{}: `entry` is not supported", entry.place()));
        }
        if self.callers.len() == 1 {
            self.define_constants();
        }
        let dummies = unit
            .dummies
            .iter()
            .map(|name| self.dummy(name))
            .collect::<Lowered<Vec<_>>>();
        let dummies = dummies.map_err(|what| self.refusal(&format!("{what} as an argument")))?;
        let result = self
            .result()
            .map_err(|what| self.refusal(&format!("{what} as a result")))?;
        let pieces = construct::pieces(self.program, unit.body.clone());
        let pieces = pieces.map_err(|at| {
            format!(
                "{}: constructs are nested too deeply",
                statements[at].place()
            )
        })?;
        let mut body = self.list(&pieces);
        body.extend(self.landing(unit.body.end));
        let returns = result.as_ref().map_or(Type::Void, |own| own.ty().clone());
        let end = self.origin(unit.body.end..unit.body.end);
        body.extend(result.map(|value| Stmt::new(StmtKind::Return(Some(value)), end)));
        Ok((
            dummies,
            returns,
            [self.declarations(unit.scope, unit.start), body].concat(),
        ))
    }

    /// The declarations of the variables that a scope has used. They have no statement of their own.
    pub(super) fn declarations(&mut self, scope: usize, at: usize) -> Vec<Stmt> {
        let origin = self.origin(at..at);
        let own = self.locals.extract_if(.., |(own, _)| *own == scope);
        own.map(|(_, var)| Stmt::new(StmtKind::Decl(var, None), origin.clone()))
            .collect()
    }

    /// The variable that holds the value of the function that is being lowered.
    pub(super) fn result(&mut self) -> Lowered<Option<Expr>> {
        let name = self.program.unit_of(self.at.scope).result.as_deref();
        name.map(|name| self.expr(&Node::Name(name))).transpose()
    }

    fn dummy(&mut self, name: &str) -> Lowered<Var> {
        let entity = self.entity(&(self.at.scope, name.to_owned()));
        let is_any_string = entity
            .ty
            .is_some_and(|ty| ty.base == "character" && ty.size.as_deref() == Some("*"));
        match self.symbol(name) {
            Ok(Symbol::Array(var, _)) => Ok(var),
            Ok(Symbol::Scalar(object)) => object.root().cloned().ok_or_else(|| format!("`{name}`")),
            // No statement that uses it is understood, and one letter will do for a call.
            Err(_) if is_any_string && entity.shape.is_empty() && self.at.is_own => Ok(self
                .variable(name, CHARACTER)
                .with(|var| var.storage = Storage::Param)),
            other => Err(other.err().unwrap_or_else(|| format!("`{name}`"))),
        }
    }

    /// A call of a function, or of a subroutine.
    pub(super) fn function(
        &mut self,
        name: &str,
        arguments: &[Argument],
        node: &Node,
    ) -> Lowered<Expr> {
        let (meaning, none) = (self.program.meaning(self.at.scope, name), Entity::default());
        let entity = match &meaning {
            Meaning::Procedure(unit) => return self.call(*unit, arguments, node),
            Meaning::Declared(scope, own) => self.program.entity(*scope, own).unwrap_or(&none),
            _ => &none,
        };
        if let Some((formals, value)) = entity.formals.as_ref().zip(entity.value.as_ref()) {
            return self.statement_function(name, formals, value, arguments);
        }
        let is_string =
            entity.ty.as_ref().is_some_and(|ty| ty.base == "character") && !entity.has("external");
        if entity.has("dummy") || entity.has("generic") || entity.has("pointer") || is_string {
            return Err(format!("`{node}`"));
        }
        if !entity.has("external")
            && let Some(made) = self.intrinsic(name, arguments)?
        {
            return Ok(made);
        }
        let is_procedure = |unit: &usize| {
            matches!(
                self.program.units[*unit].sort,
                Sort::Function | Sort::Subroutine
            )
        };
        match self.program.outermost(name).filter(is_procedure) {
            Some(unit) if !matches!(meaning, Meaning::Hidden(_)) && !entity.has("intrinsic") => {
                self.call(unit, arguments, node)
            }
            _ => Err(format!("the call of `{name}`, whose body is not known,")),
        }
    }

    /// Its value with the arguments in place.
    fn statement_function(
        &mut self,
        name: &str,
        formals: &[String],
        value: &str,
        arguments: &[Argument],
    ) -> Lowered<Expr> {
        let unfit = || format!("this call of `{name}`");
        if self.depth >= MAX_CALLS || formals.len() != arguments.len() {
            return Err(unfit());
        }
        let mut position = Position {
            formals: Vec::new(),
            ..self.at.clone()
        };
        for (formal, argument) in formals.iter().zip(arguments) {
            let Argument::Value(node) = argument else {
                return Err(unfit());
            };
            let given = self.expr(&Node::Bracketed(node.clone().into()))?;
            position.formals.push((
                formal.clone(),
                Some(given)
                    .filter(|own| !own.has_side_effects())
                    .ok_or_else(unfit)?,
            ));
        }
        let (body, key) = (
            Node::Bracketed(parse(value)?.into()),
            self.key(name).ok_or_else(unfit)?,
        );
        self.depth += 1;
        let made = self.from(position, |this| this.expr(&body));
        self.depth -= 1;
        let ty = self.element_type(&key)?;
        self.converted(made?, &ty)
    }

    fn call(&mut self, unit: usize, arguments: &[Argument], node: &Node) -> Lowered<Expr> {
        let Callee::Defined(function) = self.callee(unit)? else {
            return Err(format!("`{node}`"));
        };
        // The name that a module gives it here may be another.
        if !matches!(node, Node::Apply(name, _) | Node::Name(name) if **name == *function.name)
            || arguments.len() != function.params.len()
        {
            return Err(format!("`{node}`"));
        }
        let mut values = Vec::new();
        for (argument, param) in arguments.iter().zip(&function.params) {
            let Argument::Value(given) = argument else {
                return Err(format!("`{node}`"));
            };
            let passed = self.as_scalar(|this| this.passed(given, param))?;
            values.push(
                passed.ok_or_else(|| format!("`{given}` as an argument of `{}`", function.name))?,
            );
        }
        let returns = function.returns.clone();
        Ok(self.quoted(
            Expr::new(ExprKind::Call(Callee::Defined(function), values), returns),
            node,
        ))
    }

    /// None if the types differ.
    fn passed(&mut self, given: &Node, param: &Var) -> Lowered<Option<Expr>> {
        let Some(target) = param.ty.element() else {
            let value = self.expr(given)?;
            let fits = *value.ty() == param.ty || is_truth(&value) && is_logical(&param.ty);
            return Ok(fits.then(|| value.cast(&param.ty)));
        };
        let address = match given {
            Node::Name(name) if let Symbol::Array(var, _) = self.symbol(name)? => {
                var.expr().decayed()
            }
            Node::Name(_) | Node::Apply(..) => self.expr(given)?.address(),
            _ => return Ok(None),
        };
        let Some(var) = address.root().filter(|_| {
            address
                .ty()
                .element()
                .is_some_and(|own| own.dimensions().1 == target.dimensions().1)
        }) else {
            return Ok(None);
        };
        if self
            .keys
            .get(&param.id)
            .is_some_and(|key| self.seen.assigned.contains(key))
        {
            self.note_assigned(&address);
        }
        self.seen.addressed.extend(
            self.keys
                .get(&var.id)
                .filter(|_| var.ty.element().is_none())
                .cloned(),
        );
        let is_contiguous = self
            .named
            .get(&var.id)
            .is_none_or(|own| !own.has_descriptor || own.holder == "allocatable");
        // The bounds in the parameter's type are the callee's variables, which mean nothing here.
        let is_closed = target.bytes().is_some();
        Ok(is_contiguous.then(|| {
            if is_closed {
                address.clone().cast(&param.ty)
            } else {
                address.clone()
            }
        }))
    }

    fn callee(&mut self, number: usize) -> Lowered<Callee> {
        let (unit, key) = (&self.program.units[number], number.to_string());
        if self.callers.contains(&number) || self.callers.len() > MAX_CALLS {
            return Err(format!(
                "the recursive or deeply nested call of `{}`",
                unit.name
            ));
        }
        if !self.callees.contains_key(&key) {
            self.callers.push(number);
            let position = Position {
                scope: unit.scope,
                statement: unit.start,
                ..Position::default()
            };
            let made = self.from(position, |this| this.procedure(unit)).and_then(
                |(params, returns, body)| {
                    let mut why = None;
                    body.iter()
                        .for_each(|stmt| stmt.walk(&mut |own| why = why.take().or(obstacle(own))));
                    let function = Function::new(
                        unit.name.as_str().into(),
                        params,
                        returns,
                        body,
                        Definition::Prototyped,
                    );
                    why.map_or(Ok(Callee::Defined(function.into())), Err)
                },
            );
            self.callers.pop();
            self.callees.insert(
                key.clone(),
                made.map_err(|why| format!("the call of `{}` ({why})", unit.name)),
            );
        }
        self.callees[&key].clone()
    }
}

fn is_entry(text: &str) -> bool {
    use crate::lang::fortran::syntax::kind;
    text.starts_with("entry") && kind::assignment(text).is_none() && kind::named(text).0.is_none()
}

/// Why the statement cannot be in a function's body.
fn obstacle(stmt: &Stmt) -> Option<String> {
    let mut found = match stmt.kind() {
        StmtKind::Opaque { why, .. } => Some(why.to_string()),
        _ => None,
    };
    stmt.own_exprs(&mut |expr| {
        if let ExprKind::Call(Callee::Unknown(text), _) = expr.kind() {
            found = Some(format!("{}: `{text}` is not supported", stmt.origin()));
        }
    });
    found
}
