//! Functions whose body is written here in C, for the analyses and the model. It is never printed.

use super::{Lowered, Lowerer, Role, Symbol};
use crate::lang::c::preprocess::Expanded;
use crate::loops::ir::{
    Callee, Definition, Effect, Expr, ExprKind, Form, Function, Stmt, StmtKind, Storage, Subject,
    Type, Var, VarData,
};
use lang_c::ast::ExternalDeclaration;
use lang_c::span::Span;
use std::sync::Arc;

/// A function, with its body in C.
#[derive(Debug)]
pub struct Recipe {
    pub params: Vec<Type>,
    pub returns: Type,
    /// The variables that the body may use without declaring them.
    locals: Vec<(char, Type)>,
    /// Statements. The parameters are `$a`, `$b` and so on, and `@` stands for `__builtin_`. With no
    /// `return`, the result is the last expression, or the variable `$r` if it is a record.
    body: String,
    pub form: Option<Form>,
    pub definition: Definition,
    /// What it does that the body does not show.
    pub effects: Vec<Effect>,
    /// Whether it reaches no further than the record that its first argument points at.
    pub is_confined: bool,
    /// Whether it may reach any distance from its arguments, so that no run can size their data.
    pub is_unbounded: bool,
}

impl Recipe {
    pub fn new(params: &[Type], returns: &Type, body: impl Into<String>) -> Self {
        Self {
            params: params.to_vec(),
            returns: returns.clone(),
            locals: Vec::new(),
            body: body.into(),
            form: None,
            definition: Definition::Library,
            effects: Vec::new(),
            is_confined: false,
            is_unbounded: false,
        }
    }

    /// A function that leaves no trace in the program's data.
    pub fn idle(arguments: &[Expr]) -> Self {
        Self::new(&types(arguments), &Type::Void, "")
    }

    /// One whose value only real code gives. The body shows the memory that it uses.
    pub fn intrinsic(params: &[Type], returns: &Type, body: impl Into<String>) -> Self {
        let mut recipe = Self::new(params, returns, body);
        recipe.definition = Definition::Intrinsic;
        recipe
    }

    pub fn with(mut self, letter: char, ty: Type) -> Self {
        self.locals.push((letter, ty));
        self
    }

    pub fn written(mut self, form: Form) -> Self {
        self.form = Some(form);
        self
    }

    pub fn writing(mut self, on: Option<Subject>) -> Self {
        self.effects
            .extend(on.map(|on| Effect { on, writes: true }));
        self
    }

    /// The body as plain C, and whether that has the variable `$r`.
    fn statements(&self) -> (String, bool) {
        let is_complete = self.body.contains("return")
            || self.returns == Type::Void
            || self.definition == Definition::Intrinsic;
        let has_result = self.returns.as_record().is_some() && self.body.contains("$r");
        let text = match self.body.rsplit_once(';') {
            _ if self.body.is_empty() => String::new(),
            _ if is_complete => format!("{};", self.body),
            _ if has_result => format!("{}; return $r;", self.body),
            Some((first, last)) => format!("{first}; return {last};"),
            None => format!("return {};", self.body),
        };
        (
            text.replace('$', "__").replace('@', "__builtin_"),
            has_result,
        )
    }
}

pub fn types(arguments: &[Expr]) -> Vec<Type> {
    arguments.iter().map(|own| own.ty().clone()).collect()
}

impl Lowerer<'_> {
    pub(super) fn call_by_recipe(
        &mut self,
        name: &str,
        recipe: &Recipe,
        arguments: &[Expr],
        span: Span,
    ) -> Lowered<Expr> {
        if arguments.len() != recipe.params.len() {
            return self.refuse(
                span,
                format!("calling `{name}` with {} arguments", arguments.len()),
            );
        }
        let key = format!("{name} {recipe:?}");
        if !self.tables.callees.contains_key(&key) {
            // What is seen of the file goes by its tokens, which those of the body must not be taken for.
            let seen = std::mem::take(&mut self.tables.seen);
            let function = self.scoped(|this| this.cooked(name, recipe, span));
            self.tables.seen = seen;
            let callee = Callee::Defined(Arc::new(function?));
            self.tables.callees.insert(key.clone(), callee);
        }
        let pairs = arguments.iter().zip(&recipe.params);
        let converted = pairs.map(|(own, ty)| own.clone().cast(ty)).collect();
        let call = ExprKind::Call(self.tables.callees[&key].clone(), converted);
        Ok(Expr::new(call, recipe.returns.clone()))
    }

    fn cooked(&mut self, name: &str, recipe: &Recipe, span: Span) -> Lowered<Function> {
        let (text, has_result) = recipe.statements();
        let params = (recipe.params.iter().zip('a'..))
            .map(|(ty, letter)| self.own_variable(letter, ty, Storage::Param))
            .collect();
        let result = has_result.then(|| ('r', recipe.returns.clone()));
        let mut body: Vec<Stmt> = (recipe.locals.iter().chain(&result))
            .map(|(letter, ty)| {
                Stmt::declare(&self.own_variable(*letter, ty, Storage::Local), None)
            })
            .collect();
        body.extend(self.statements_aside(&text, &recipe.returns, span)?);
        if recipe.is_unbounded {
            let call = ExprKind::Call(Callee::Unknown(name.into()), Vec::new());
            body.push(StmtKind::Expr(Expr::new(call, Type::Void)).into());
        }
        let mut function = Function::new(
            name.into(),
            params,
            recipe.returns.clone(),
            body,
            recipe.definition,
        );
        function.form = recipe.form.clone();
        for effect in &mut function.touches {
            if recipe.is_confined && effect.on == Subject::Behind(0) {
                effect.on = Subject::Record(0);
            }
        }
        Ok((recipe.effects.iter().cloned()).fold(function, Function::touching))
    }

    fn own_variable(&mut self, letter: char, ty: &Type, storage: Storage) -> Var {
        let name = format!("__{letter}");
        let var = Var::from(VarData {
            storage,
            ..VarData::local(self.new_id(), name.as_str().into(), ty.clone())
        });
        if let Some(scope) = self.tables.scopes.last_mut() {
            scope.insert(name, (Symbol::Var(var.clone()), 0));
        }
        var
    }

    /// Lowers statements that are not in the file. Messages about them name the line of `span`.
    fn statements_aside(&mut self, text: &str, returns: &Type, span: Span) -> Lowered<Vec<Stmt>> {
        let place = self.place(self.tokens(span));
        let text = format!(
            "# {} {:?}\nvoid __aside(void) {{ {text} }}",
            place.line, place.file
        );
        let text = Expanded::new(text.as_bytes());
        let item = self.file.parsed.aside(&text);
        let ExternalDeclaration::FunctionDefinition(definition) = item.tree.as_ref()? else {
            return self.refuse(span, format!("`{}`", self.brief(span)));
        };
        let mut lowerer = self.within(&text, &item, Role::Caller);
        lowerer.returns = returns.clone();
        let body = lowerer.body(&definition.node.statement);
        match first_obstacle(&body) {
            Some(why) => Err(why),
            None => lowerer.settled(body, definition.span),
        }
    }
}

/// Why the first opaque statement is so, without the advice that suits only the kernel's own loops.
pub fn first_obstacle(body: &[Stmt]) -> Option<String> {
    let mut found = None;
    for stmt in body {
        stmt.walk(&mut |stmt| {
            if let StmtKind::Opaque { why, .. } = stmt.kind() {
                found.get_or_insert(why.split("; keep it").next().unwrap_or_default().to_owned());
            }
        });
    }
    found
}
