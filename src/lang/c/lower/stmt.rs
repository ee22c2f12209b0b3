//! Statements. One that cannot be lowered becomes opaque, and lowering goes on.

use super::loops::is_loop;
use super::openmp::Reach;
use super::stand_in::Recipe;
use super::{Lowered, Lowerer, Role, Symbol, key};
use crate::loops::ir::{Expr, ExprKind, Form, Place, Stmt, StmtKind, Type};
use lang_c::ast::{
    BlockItem, DeclarationSpecifier, Expression, IfStatement, Label, Statement, TypeSpecifier,
};
use lang_c::span::{Node, Span};
use std::ops::Range;

impl Lowerer<'_> {
    /// The body of a loop or an `if`.
    pub(super) fn body(&mut self, node: &Node<Statement>) -> Vec<Stmt> {
        self.scoped(|this| this.unscoped_body(node))
    }

    pub(super) fn unscoped_body(&mut self, node: &Node<Statement>) -> Vec<Stmt> {
        let tokens = self.tokens(node.span);
        match &node.node {
            Statement::Compound(items) if self.pragmas_before(tokens.start).is_empty() => {
                self.items(items, tokens)
            }
            _ => self.statement(node),
        }
    }

    /// The tokens of a body, as [`Self::body`] lowers it.
    pub(super) fn extent(&self, node: &Node<Statement>) -> Range<usize> {
        let tokens = self.with_attributes(self.tokens(node.span));
        self.pragmas_before(tokens.start).start..tokens.end
    }

    pub(super) fn items(&mut self, items: &[Node<BlockItem>], braces: Range<usize>) -> Vec<Stmt> {
        let mut made = self.items_with_jumps(items);
        made.extend(self.stray_pragmas(self.pragmas_before(braces.end - 1)));
        made
    }

    pub(super) fn block_item(&mut self, item: &Node<BlockItem>) -> Vec<Stmt> {
        let tokens = self.with_attributes(self.tokens(item.span));
        let lowered = match &item.node {
            BlockItem::Statement(statement) => return self.statement(statement),
            BlockItem::Declaration(declaration) => {
                let once = Some(tokens.clone()).filter(|_| declaration.node.declarators.len() == 1);
                let (literals, lowered) =
                    self.with_literals(once, |this| this.declaration(declaration));
                lowered.map(|stmts| [literals, stmts].concat())
            }
            BlockItem::StaticAssert(_) => Ok(self.static_assertion(item.span)),
        };
        let mut made = self.stray_pragmas(self.pragmas_before(tokens.start));
        let mut lowered = lowered.unwrap_or_else(|why| {
            self.hide_declared(tokens.clone(), &why);
            vec![self.opaque(tokens.clone(), why, false)]
        });
        if lowered.is_empty() && self.tables.scopes.len() == 2 {
            self.unlist(tokens.clone());
        } else if self.is_printed()
            && let Some(what) = self.unprintable(item, &lowered)
        {
            let why = format!(
                "{}: rewriting {what} is not supported; move it to the top of the function",
                self.text.place(tokens.start)
            );
            lowered.push(self.marker(tokens.clone(), why));
        }
        made.extend(lowered.iter().map(|stmt| match stmt.hides_jump() {
            true => stmt.clone(),
            false => Stmt::new(stmt.kind().clone(), self.origin(tokens.clone())),
        }));
        made
    }

    /// What an item is, if it cannot be printed again from its statements.
    fn unprintable(&self, item: &Node<BlockItem>, lowered: &[Stmt]) -> Option<&'static str> {
        let tokens = self.with_attributes(self.tokens(item.span));
        let is_aligned =
            |word: &str| matches!(word.trim_matches('_'), "Alignas" | "alignas" | "aligned");
        // Each declaration then defines a type of its own, so only members can be assigned.
        let repeats_type = |var: &crate::loops::ir::Var| {
            let mut uses = self.uses_of(&var.name, tokens.end..self.item.tokens.end);
            (var.ty.as_record()).is_some_and(|record| record.name.contains('{'))
                && (lowered.len() == 1 || uses.all(|at| self.text.word(at + 1) == "."))
        };
        match &item.node {
            BlockItem::StaticAssert(_) => lowered
                .is_empty()
                .then_some("a `static_assert` about a local variable"),
            _ if defines_type(&item.node)
                && (lowered.is_empty()
                    || !lowered.iter().filter_map(Stmt::declared).all(repeats_type)) =>
            {
                Some("the definition of a type")
            }
            _ if lowered.is_empty() => {
                Some("a `typedef`, a prototype or a `static` or `extern` variable")
            }
            _ => self
                .text
                .words(tokens)
                .any(is_aligned)
                .then_some("the definition of an aligned variable"),
        }
    }

    /// A statement that does nothing and is printed as it was, unless it names what a rewrite may rename.
    fn static_assertion(&mut self, span: Span) -> Vec<Stmt> {
        let tokens = self.tokens(span);
        let is_local = |word| self.lookup(word).is_some_and(|(_, depth)| depth > 1);
        if !self.is_printed()
            || self.tables.scopes.len() == 2
            || self.text.words(tokens.clone()).any(is_local)
        {
            return Vec::new();
        }
        let parts = vec![self.text.quote(tokens).trim_end_matches([';', ' ']).into()];
        let recipe = Recipe::idle(&[]).written(Form::Statement {
            parts,
            updates: false,
        });
        let call = self.call_by_recipe("static_assert", &recipe, &[], span);
        call.map(|call| StmtKind::Expr(call).into())
            .into_iter()
            .collect()
    }

    /// Keeps the variables of a declaration that failed from being used without one.
    fn hide_declared(&mut self, tokens: Range<usize>, why: &str) {
        let Some(scope) = self.tables.scopes.last_mut() else {
            return;
        };
        for (name, (symbol, token)) in scope {
            if tokens.contains(token)
                && matches!(symbol, Symbol::Var(var) if super::types::lack(&var.ty).is_none())
            {
                *symbol = Symbol::Unsupported(format!("`{name}` ({why}), so its use"));
            }
        }
    }

    fn unlist(&mut self, tokens: Range<usize>) {
        if self.role == Role::Kernel {
            self.tables.outline.unlisted.push(tokens);
        }
    }

    pub(super) fn pragmas_before(&self, token: usize) -> Range<usize> {
        (0..token)
            .rev()
            .take_while(|&at| self.text.pragma(at).is_some())
            .last()
            .unwrap_or(token)..token
    }

    /// Pragmas that do not belong to a loop. All but `scop` hold their place with a marker.
    pub(super) fn stray_pragmas(&mut self, tokens: Range<usize>) -> Vec<Stmt> {
        let mut made = Vec::new();
        for at in tokens {
            match self.text.pragma(at).unwrap_or_default() {
                "scop" | "endscop" => self.unlist(at..at + 1),
                _ if self.reach(at) == Some(Reach::Alone) => made.push(self.lone_construct(at)),
                _ if self.role != Role::Kernel => {}
                other => made.push(self.marker(
                    at..at + 1,
                    format!(
                        "{}: rewriting code around `#pragma {other}` is not supported",
                        self.text.place(at)
                    ),
                )),
            }
        }
        made
    }

    /// Something that does nothing when it runs, but must stay where it is.
    fn marker(&self, tokens: Range<usize>, why: String) -> Stmt {
        Stmt::new(
            StmtKind::Opaque {
                why: why.into(),
                skippable: true,
            },
            self.origin(tokens),
        )
    }

    /// The statement for tokens that cannot be lowered. The IR cannot do without it if it is in the
    /// region, or `matters` as it is, or may set an integer or a pointer that a loop uses.
    pub(super) fn opaque(&mut self, tokens: Range<usize>, why: String, mut matters: bool) -> Stmt {
        let is_assembly = self
            .text
            .words(tokens.clone())
            .any(|word| word.trim_matches('_') == "asm");
        for at in tokens.clone() {
            matters |= self.note_opaque_use(at, tokens.end, is_assembly);
        }
        let is_inside = self.is_in_region(tokens.start)
            || self.file.has_loop(tokens.clone()) && self.is_marked(tokens.start);
        let holds_region = tokens
            .clone()
            .any(|at| self.text.pragma(at) == Some("scop"));
        let is_assertion = self
            .text
            .words(tokens.clone())
            .any(|word| word.starts_with("__assert"));
        let is_jump = |word: &&str| {
            *word == "goto" || self.loop_depth > 0 && matches!(*word, "break" | "continue")
        };
        let jump = self.text.words(tokens.clone()).find(is_jump);
        let place = Place {
            text: jump.map(Into::into),
            ..self.place(tokens)
        };
        let why = match (is_inside, is_assertion) {
            (false, _) => why,
            (true, false) if why.contains("; ") => why,
            (true, false) => why + "; keep it outside the loops, or outside `#pragma scop`",
            (true, true) => why + "; switch `assert` off with `NDEBUG` in `defines` (-D NDEBUG)",
        };
        Stmt::new(
            StmtKind::Opaque {
                why: why.into(),
                skippable: !(is_inside || holds_region || matters),
            },
            place.into(),
        )
    }

    /// Notes what an opaque statement up to `end` may do to the variable at a token, if one is
    /// there. Gives whether that may change an integer or a pointer that a loop uses.
    fn note_opaque_use(&mut self, at: usize, end: usize, is_assembly: bool) -> bool {
        let Some((Symbol::Var(var), _)) = self.lookup(self.text.word(at)) else {
            return false;
        };
        let (var, token, is_assigned) = (var.clone(), key(var), self.is_assigned(at));
        let is_addressed = self.follows_ampersand(at) && self.text.word(at + 1) != "[";
        let seen = &mut self.tables.seen;
        seen.named_by_opaque.insert(token);
        seen.set_by_opaque
            .extend((is_assigned || is_assembly).then_some(token));
        seen.address_taken
            .extend((is_addressed && var.ty.is_scalar()).then_some(token));
        seen.assigned
            .extend((is_assigned && at != token).then_some((token, at)));
        (is_assigned || is_addressed)
            && (var.ty.is_int() || var.ty.is_pointer())
            && self.known.loops.values().all(|name| *name != var.name)
            && self.is_used_by_loops(&var.name, end)
    }

    /// Whether the name at a token is assigned to, in parentheses or not.
    pub(super) fn is_assigned(&self, at: usize) -> bool {
        let around = |step| (self.text.word(at - step), self.text.word(at + step));
        let mut pairs = (1..=at).map(around);
        let (before, after) = pairs.find(|pair| *pair != ("(", ")")).unwrap_or_default();
        let is_step = matches!(before, "++" | "--") || matches!(after, "++" | "--");
        let is_store = after.ends_with('=') && !matches!(after, "==" | "!=" | "<=" | ">=");
        (is_step || is_store) && !matches!(before, "if" | "while")
    }

    /// Whether `name` is used in the region after `token`.
    pub(super) fn is_used_by_loops(&self, name: &str, token: usize) -> bool {
        self.uses_of(name, token..self.item.tokens.end)
            .any(|at| self.known.nests.iter().any(|nest| nest.contains(&at)))
    }

    /// Whether a token lies under `#pragma scop`, or the function has none.
    pub(super) fn is_marked(&self, token: usize) -> bool {
        self.scops.is_empty() || self.scops.iter().any(|scop| scop.contains(&token))
    }

    /// Whether what is being lowered is part of the region: under `#pragma scop`, or else in a loop.
    pub(super) fn is_in_region(&self, token: usize) -> bool {
        self.is_marked(token) && (self.loop_depth > 0 || !self.scops.is_empty())
    }

    pub(super) fn statement(&mut self, node: &Node<Statement>) -> Vec<Stmt> {
        self.statement_from(node, self.extent(node).start)
    }

    /// The statement with the pragmas before it from the token `first` on.
    pub(super) fn statement_from(&mut self, node: &Node<Statement>, first: usize) -> Vec<Stmt> {
        let own = self.with_attributes(self.tokens(node.span));
        let pragmas = first..own.start;
        let start = self.loop_prefix(node, pragmas.clone());
        if let Some(at) = (first..start).find(|&at| self.reach(at) == Some(Reach::NextStatement)) {
            let before = self.stray_pragmas(first..at);
            return [before, vec![self.construct(node, at..own.end)]].concat();
        }
        let mut made = self.stray_pragmas(pragmas.start..start);
        let tokens = start..own.end;
        let once = Some(own)
            .filter(|_| matches!(node.node, Statement::Expression(_) | Statement::Return(_)));
        let (literals, lowered) = self.with_literals(once, |this| {
            this.deeper(node.span, |this| this.bare_statement(node, tokens.clone()))
        });
        match lowered {
            Ok(stmts) => {
                let origin = self.origin(tokens);
                made.extend(
                    literals
                        .iter()
                        .map(|own| Stmt::new(own.kind().clone(), origin.clone())),
                );
                made.extend(stmts)
            }
            Err(why) => made.push(self.opaque(tokens, why, false)),
        }
        made
    }

    /// `tokens` are the statement's, and those of the label and the pragmas of a loop.
    pub(super) fn bare_statement(
        &mut self,
        node: &Node<Statement>,
        tokens: Range<usize>,
    ) -> Lowered<Vec<Stmt>> {
        let (kind, bodies) = match &node.node {
            Statement::For(_) | Statement::While(_) | Statement::DoWhile(_) => {
                return self.any_loop(node, tokens);
            }
            Statement::Labeled(labeled) => {
                return self.labeled(&labeled.node.label, &labeled.node.statement, tokens);
            }
            Statement::Expression(None) => return Ok(Vec::new()),
            Statement::Expression(Some(expr)) => (self.effect(expr)?, Vec::new()),
            Statement::Compound(items) => (
                StmtKind::Block(self.scoped(|this| this.items(items, this.tokens(node.span)))),
                vec![self.tokens(node.span)],
            ),
            Statement::If(choice) => self.choice(&choice.node)?,
            Statement::Switch(switch) => (self.switch(switch)?, Vec::new()),
            Statement::Continue => (StmtKind::Continue, Vec::new()),
            Statement::Break => (StmtKind::Break, Vec::new()),
            Statement::Return(value) => {
                let value = value.as_ref().map(|value| self.expr(value)).transpose()?;
                (
                    StmtKind::Return(value.map(|value| value.cast(&self.returns))),
                    Vec::new(),
                )
            }
            Statement::Goto(label) => (self.jump(label.span)?, Vec::new()),
            Statement::Asm(assembly) => (
                StmtKind::Expr(self.assembly(&assembly.node, node.span)?),
                Vec::new(),
            ),
        };
        let stmt = self.placed(kind, tokens.clone(), bodies);
        if self.role == Role::Kernel
            && !self.is_in_region(tokens.start)
            && matches!(stmt.kind(), StmtKind::Expr(_) | StmtKind::Return(_))
            && self.known.kept.leaves_out(&stmt, tokens.start)
        {
            return self.refuse(
                node.span,
                format!("rewriting the call in `{}`", self.brief(node.span)),
            );
        }
        Ok(vec![stmt])
    }

    /// An expression whose value is not used.
    fn effect(&mut self, node: &Node<Expression>) -> Lowered<StmtKind> {
        let tokens = self.tokens(node.span);
        if let Some(call) = self.assertion(node)? {
            return Ok(StmtKind::Expr(call.at(self.origin(tokens))));
        }
        if let Expression::Statement(block) = &node.node
            && self.loop_depth > 0
            && !self.file.has_loop(tokens.clone())
        {
            return Ok(StmtKind::Block(self.body(block)));
        }
        let is_hint = self
            .text
            .words(tokens)
            .any(|word| word == "__builtin_assume_aligned");
        let is_idle = |expr: &Expr| {
            is_hint
                && matches!(expr.kind(), ExprKind::Assign { op: None, target, value, .. } if target == value && !value.has_side_effects())
        };
        let effect = discarded(self.expr(node)?).filter(|expr| !is_idle(expr));
        Ok(effect.map_or(StmtKind::Block(Vec::new()), StmtKind::Expr))
    }

    /// The statement, with a note of where its bodies lie if they can be edited in place.
    pub(super) fn placed(
        &mut self,
        kind: StmtKind,
        tokens: Range<usize>,
        bodies: Vec<Range<usize>>,
    ) -> Stmt {
        if self.role == Role::Kernel && !bodies.is_empty() {
            self.tables.outline.bodies.insert(tokens.clone(), bodies);
        }
        Stmt::new(kind, self.origin(tokens))
    }

    fn choice(&mut self, choice: &IfStatement) -> Lowered<(StmtKind, Vec<Range<usize>>)> {
        let test = self.expr(&choice.condition)?.decayed();
        let then = self.body(&choice.then_statement);
        let otherwise = choice
            .else_statement
            .as_ref()
            .map(|other| self.body(other))
            .unwrap_or_default();
        let bodies = [&choice.then_statement]
            .into_iter()
            .chain(&choice.else_statement)
            .map(|body| self.extent(body))
            .collect();
        Ok((StmtKind::If(test, then, otherwise), bodies))
    }

    fn labeled(
        &mut self,
        label: &Node<Label>,
        inner: &Node<Statement>,
        tokens: Range<usize>,
    ) -> Lowered<Vec<Stmt>> {
        let Label::Identifier(name) = &label.node else {
            return self.refuse(label.span, "a `case` inside another statement");
        };
        let name = self.word(name.span);
        let is_target = self
            .uses_of(name, self.item.tokens.clone())
            .any(|at| matches!(self.text.word(at - 1), "goto" | "&&"));
        let inner_start = self.extent(inner).start;
        if !is_target
            && self.loop_prefix(inner, inner_start..self.tokens(inner.span).start) == inner_start
            && is_loop(&inner.node)
        {
            return self.any_loop(inner, tokens);
        }
        let why = format!(
            "{}: rewriting code around the label `{name}` is not supported",
            self.text.place(tokens.start)
        );
        Ok([
            vec![self.marker(tokens.start..inner_start, why)],
            self.statement(inner),
        ]
        .concat())
    }
}

/// What remains to be done of an expression whose value is not used.
fn discarded(expr: Expr) -> Option<Expr> {
    match expr.kind() {
        ExprKind::Cast(inner) if *expr.ty() == Type::Void && !inner.has_side_effects() => None,
        _ => Some(expr),
    }
}

fn defines_type(item: &BlockItem) -> bool {
    let BlockItem::Declaration(declaration) = item else {
        return false;
    };
    declaration
        .node
        .specifiers
        .iter()
        .any(|specifier| match &specifier.node {
            DeclarationSpecifier::TypeSpecifier(Node {
                node: TypeSpecifier::Struct(record),
                ..
            }) => record.node.declarations.is_some(),
            DeclarationSpecifier::TypeSpecifier(Node {
                node: TypeSpecifier::Enum(list),
                ..
            }) => !list.node.enumerators.is_empty(),
            _ => false,
        })
}
