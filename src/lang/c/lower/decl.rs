//! Declarations: of the file, of parameters, and of a function's own variables.

use super::bit_fields::has_bit_fields;
use super::statics::{has_call, in_scalars};
use super::types::{Declared, Qualified, Specified, lack, lacking};
use super::{Lowered, Lowerer, Role, Symbol, key};
use crate::lang::c::parse::declared_name;
use crate::lang::c::standard::Standard;
use crate::loops::ir::{
    Expr, ExprKind, Init, Record, Shape, Stmt, StmtKind, Storage, Type, Var, VarData,
};
use lang_c::ast::{
    Declaration, DeclarationSpecifier, Declarator, ExternalDeclaration, InitDeclarator,
    Initializer, StorageClassSpecifier as Class,
};
use lang_c::span::{Node, Span};
use std::ops::Range;
use std::sync::Arc;

impl Lowerer<'_> {
    /// Puts what the current item declares into the file's scope.
    pub(super) fn declare_item(&mut self) {
        match &self.item.tree {
            // What fails is bound as unsupported, and reported where it is used.
            Ok(ExternalDeclaration::Declaration(declaration)) => {
                drop(self.declaration(declaration))
            }
            Ok(ExternalDeclaration::FunctionDefinition(function)) => {
                let base = self.specified(&function.node.specifiers).base;
                if let (Declared::Function(signature), Some(name)) = (
                    self.declared(base, Some(&function.node.declarator)),
                    declared_name(&function.node.declarator.node),
                ) {
                    self.bind(
                        self.word(name),
                        Symbol::Function(signature),
                        self.tokens(name).start,
                    );
                }
            }
            _ => {}
        }
    }

    /// Binds every name, whatever fails, and gives the statements for those that are local variables.
    pub(super) fn declaration(&mut self, declaration: &Node<Declaration>) -> Lowered<Vec<Stmt>> {
        let mut specified = self.specified(&declaration.node.specifiers);
        let tokens = self.with_attributes(self.tokens(declaration.span));
        // The parser is shown `__thread` as `static`, which would hide an `extern` before it.
        if self.text.words(tokens.clone()).any(|word| word == "extern") {
            specified.class = Some(Class::Extern);
        }
        let specifiers = declaration.node.specifiers.iter();
        let words: Vec<_> = specifiers.map(|it| self.word(it.span)).collect();
        if words.contains(&"constexpr")
            && self.tables.scopes.len() == 1
            && self.file.parsed.standard.has_c23_keywords()
        {
            specified.class = Some(Class::Static);
        }
        if let Some(ty) = self.inferred(&declaration.node, &specified) {
            (specified.base.ty, specified.spelling) = (ty, None);
        }
        if let Some(vector) = self.vector(&specified, tokens.clone()) {
            specified.base.ty = vector;
        } else if let Some(attribute) = (self.file.parsed.attribute(tokens.clone(), &[], self.text))
            .filter(|_| !self.is_aside())
        {
            specified.base.ty = lacking(&format!("attribute `{attribute}`"));
        }
        if specified.class == Some(Class::Typedef) {
            let names = declaration
                .node
                .declarators
                .iter()
                .filter_map(|one| declared_name(&one.node.declarator.node));
            names.for_each(|name| {
                self.note_typedef_alignment(self.tokens(name).start, tokens.clone())
            });
        }
        let made: Vec<_> = declaration
            .node
            .declarators
            .iter()
            .map(|one| self.declare(&specified, one))
            .collect();
        Ok(made.into_iter().collect::<Lowered<Vec<_>>>()?.concat())
    }

    /// The type of a typedef with `vector_size`.
    fn vector(&mut self, specified: &Specified, mut tokens: Range<usize>) -> Option<Type> {
        let lane = &specified.base.ty;
        if specified.class != Some(Class::Typedef) || !lane.is_arithmetic() {
            return None;
        }
        let at = tokens.find(|&at| self.has_attribute([at], "vector_size"))?;
        let size = self.expression_aside(&self.text.quote(at + 2..self.text.closing(at + 1)?));
        let bytes = u64::try_from(size.ok()?.const_int()?)
            .ok()
            .filter(|&bytes| bytes <= 64)?;
        let lanes = lane
            .clone()
            .array(Expr::int((bytes / lane.bytes()?) as i64));
        Some(self.composite("", Shape::Vector, bytes, &[("", lanes)]))
    }

    /// The type that `auto` or `__auto_type` takes from the initialiser.
    fn inferred(&mut self, declaration: &Declaration, specified: &Specified) -> Option<Type> {
        let keyword =
            lack(&specified.base.ty).filter(|it| matches!(*it, "auto" | "__auto_type"))?;
        let [one] = &declaration.declarators[..] else {
            return None;
        };
        let Initializer::Expression(value) = &one.node.initializer.as_ref()?.node else {
            return None;
        };
        let ty = self
            .unevaluated(|this| this.expr(value))
            .ok()?
            .decayed()
            .ty()
            .clone();
        // To some compilers of the draft, `auto` still declares an `int`.
        let is_sure =
            keyword != "auto" || self.file.parsed.standard == Standard::C23 || ty == Type::INT;
        (is_sure && one.node.declarator.node.derived.is_empty()).then_some(ty)
    }

    /// The tokens, with the attributes in front that the parser did not see.
    pub(super) fn with_attributes(&self, tokens: Range<usize>) -> Range<usize> {
        let is_attribute = |at: &usize| self.is_hidden(*at) && self.text.pragma(*at).is_none();
        (0..tokens.start)
            .rev()
            .take_while(is_attribute)
            .last()
            .unwrap_or(tokens.start)..tokens.end
    }

    fn declare(&mut self, specified: &Specified, one: &Node<InitDeclarator>) -> Lowered<Vec<Stmt>> {
        let Some(span) = declared_name(&one.node.declarator.node) else {
            return Ok(Vec::new());
        };
        let (name, token) = (self.word(span), self.tokens(span).start);
        self.tables.seen.declarations.insert(token);
        let symbol = match self.declared(specified.base.clone(), Some(&one.node.declarator)) {
            declared if specified.class == Some(Class::Typedef) => {
                Symbol::Type(named(declared.object(), name))
            }
            Declared::Function(signature) => Symbol::Function(signature),
            declared => return self.variable(specified, declared, one, span),
        };
        self.bind(name, symbol, token);
        Ok(Vec::new())
    }

    fn variable(
        &mut self,
        specified: &Specified,
        declared: Declared,
        one: &Node<InitDeclarator>,
        span: Span,
    ) -> Lowered<Vec<Stmt>> {
        let (name, token) = (self.word(span), self.tokens(span).start);
        let at_file_scope = self.tables.scopes.len() == 1;
        let storage = match (&specified.class, at_file_scope) {
            (Some(Class::Static), true) => Storage::FileStatic,
            (Some(Class::Static), false) => Storage::LocalStatic,
            (Some(Class::Extern), _) | (_, true) => Storage::Global,
            _ => Storage::Local,
        };
        let earlier = match self.tables.scopes[0].get(name) {
            Some((Symbol::Var(var), _))
                if matches!(storage, Storage::Global | Storage::FileStatic) =>
            {
                Some(var.clone())
            }
            _ if storage == Storage::Global => self.tables.externs.get(name).cloned(),
            _ => None,
        };
        if let (Declared::Unsized(element), None, None) =
            (&declared, &one.node.initializer, &earlier)
            && element.qualifiers.is_const
        {
            let ty = self
                .file
                .model
                .pointer(element.ty.clone(), element.qualifiers);
            self.bind(name, Symbol::Table(ty), token);
            return Ok(Vec::new());
        }
        let mut object = match (declared, &one.node.initializer, &earlier) {
            (Declared::Unsized(element), Some(init), _) => self.sized_by(element, init),
            (Declared::Unsized(_), None, Some(var)) => Qualified {
                ty: var.ty.clone(),
                qualifiers: var.qualifiers,
            },
            (declared, ..) => declared.object(),
        };
        // Its bit-fields are given their first values by assignments.
        object.qualifiers.is_const &= storage != Storage::Local || !has_bit_fields(&object.ty);
        let var = match earlier {
            Some(var) if at_file_scope => var.with(|var| var.ty = object.ty),
            Some(var) => var,
            None => self.new_variable(object, storage, specified, span),
        };
        let mut var = match self.seen_from_kernel(var) {
            Ok(var) => var,
            Err(known) => {
                self.bind(name, known, token);
                return Ok(Vec::new());
            }
        };
        if storage == Storage::Global && !self.tables.scopes[0].contains_key(name) && !at_file_scope
        {
            self.tables.externs.insert(name.to_owned(), var.clone());
        }
        self.note_extents(&var, one, specified);
        self.bind(name, Symbol::Var(var.clone()), token);
        if storage == Storage::Local {
            return self.local(&var, one);
        }
        if specified.class != Some(Class::Extern) || one.node.initializer.is_some() {
            self.tables.defined.insert(var.id);
        }
        if let Some(init) = &one.node.initializer {
            match self
                .unevaluated(|this| this.initial(&var.ty, init))
                .ok()
                .and_then(|init| in_scalars(&var.ty, init))
                .filter(|init| var.qualifiers.is_const || !has_call(init, &var.ty))
            {
                Some(init) => var = var.with(|var| var.init = Some(init)),
                None => {
                    self.bind(
                        name,
                        Symbol::Unsupported(format!(
                            "the initialiser of `{name}` ({})",
                            self.text.place(token)
                        )),
                        token,
                    );
                    return Ok(Vec::new());
                }
            }
            self.bind(name, Symbol::Var(var), token);
        }
        Ok(Vec::new())
    }

    fn local(&mut self, var: &Var, one: &Node<InitDeclarator>) -> Lowered<Vec<Stmt>> {
        self.require(&var.ty, one.node.declarator.span)?;
        if !self.has_steady_extents(&var.ty, one.span) {
            let (name, what) = (
                var.name.clone(),
                format!("the array `{}`, whose extent may change,", var.name),
            );
            self.bind(&name, Symbol::Unsupported(what.clone()), key(var));
            return self.refuse(one.span, what);
        }
        let declare = |init| Stmt::from(StmtKind::Decl(var.clone(), init));
        let Some(init) = &one.node.initializer else {
            return Ok(vec![declare(None)]);
        };
        match self.initial(&var.ty, init) {
            Ok(list @ Init::List(_)) if has_bit_fields(&var.ty) => {
                let assignments = self.assignments(var.expr(), &list, false, one.span)?;
                let stmts = assignments
                    .into_iter()
                    .map(|own| StmtKind::Expr(own).into());
                Ok([declare(Some(Init::List(Vec::new())))]
                    .into_iter()
                    .chain(stmts)
                    .collect())
            }
            Ok(Init::Value(value))
                if self.role == Role::Kernel
                    && self.loop_depth == 0
                    && let Some(stmts) = self.allocation(var, &value, one.span) =>
            {
                Ok(stmts)
            }
            Ok(init)
                if self.role != Role::Kernel
                    || self.is_in_region(key(var))
                    || !self
                        .known
                        .kept
                        .leaves_out(&declare(Some(init.clone())), key(var)) =>
            {
                Ok(vec![declare(Some(init))])
            }
            made => {
                let what = match &init.node {
                    Initializer::Expression(call) => {
                        format!("the call `{}`", self.brief(call.span))
                    }
                    Initializer::List(_) => format!("a call in the initialiser of `{}`", var.name),
                };
                let why = made
                    .and(self.refuse::<()>(init.span, what))
                    .err()
                    .unwrap_or_default();
                let matters = !var.ty.dimensions().1.is_float()
                    && self.is_used_by_loops(&var.name, self.tokens(one.span).end);
                Ok(vec![
                    declare(None),
                    self.opaque(self.tokens(one.span), why, matters),
                ])
            }
        }
    }

    /// `T *p = malloc(bytes)` as a local array, which can be simulated. The opaque statement keeps
    /// the real text in the output.
    fn allocation(&mut self, pointer: &Var, value: &Expr, span: Span) -> Option<Vec<Stmt>> {
        let (bytes, is_zeroed) = super::inputs::allocated_bytes(value)?;
        let element = pointer.ty.element()?;
        let ty = element.clone().array(Expr::binary(
            crate::loops::ir::BinOp::Div,
            bytes,
            element.bytes_expr(),
        ));
        if !self.has_steady_extents(&ty, span) {
            return None;
        }
        let block: Var =
            VarData::local(self.new_id(), format!("{}_block", pointer.name).into(), ty).into();
        let why = self.refuse::<()>(span, "rewriting an allocation").err()?;
        let declaration =
            StmtKind::Decl(block.clone(), is_zeroed.then_some(Init::List(Vec::new())));
        Some(vec![
            declaration.into(),
            Stmt::declare(pointer, Some(block.expr())),
            StmtKind::Opaque {
                why: why.into(),
                skippable: true,
            }
            .into(),
        ])
    }

    /// Whether the extents in `ty` keep the value that they have at `span`.
    pub(super) fn has_steady_extents(&self, ty: &Type, span: Span) -> bool {
        let is_later = |var: &Var, at: usize| {
            at >= self.tokens(span).start || self.loop_depth > 0 || var.is_static()
        };
        let may_change = |expr: &Expr| match expr.kind() {
            ExprKind::Var(var) => {
                self.known
                    .assigned
                    .get(&key(var))
                    .is_some_and(|&at| is_later(var, at))
                    || var.address_taken && !var.is_static()
                    || self.is_declared_in_loop(var)
            }
            kind => matches!(kind, ExprKind::Index(..) | ExprKind::Call(..)) && self.loop_depth > 0,
        };
        match ty {
            Type::Array(_, extent) if extent.any(&mut |expr| may_change(expr)) => false,
            _ => ty
                .element()
                .is_none_or(|element| self.has_steady_extents(element, span)),
        }
    }

    fn is_declared_in_loop(&self, var: &Var) -> bool {
        self.loop_depth > 0 && self.lookup(&var.name).is_some_and(|(_, depth)| depth > 1)
    }

    pub(super) fn parameter(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        declarator: Option<&Node<Declarator>>,
    ) -> Var {
        let specified = self.specified(specifiers);
        let (object, extent) = self.adjusted(specified.base.clone(), declarator);
        let Some(span) = declarator.and_then(|it| declared_name(&it.node)) else {
            return VarData::local(self.new_id(), "".into(), object.ty).into();
        };
        let var = self
            .new_variable(object, Storage::Param, &specified, span)
            .with(|var| var.declared_extent = extent);
        self.bind(self.word(span), Symbol::Var(var.clone()), key(&var));
        var
    }
}

/// The type of a typedef: a `struct` with no tag takes its name.
fn named(mut object: Qualified, name: &str) -> Qualified {
    if let Type::Struct(record) = &object.ty
        && (record.name.is_empty() || record.name.contains('{'))
    {
        object.ty = Type::Struct(Arc::new(Record {
            name: name.into(),
            ..Record::clone(record)
        }));
    }
    object
}
