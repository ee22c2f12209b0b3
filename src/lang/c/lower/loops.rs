//! Loops, and recognising those that count.

use super::{Lowered, Lowerer, Role};
use crate::loops::ir::{BinOp, Expr, ExprKind, For, Init, Name, Stmt, StmtKind, Var, While};
use lang_c::ast::{ForInitializer, Statement};
use lang_c::span::Node;
use std::ops::Range;

/// Whether a `break` or a `continue` in the statement belongs to a loop around it.
pub fn leaves(stmt: &Stmt, jump: &StmtKind) -> bool {
    stmt.kind() == jump
        || matches!(stmt.kind(), StmtKind::Opaque { .. })
        || !stmt.is_loop() && stmt.bodies().flatten().any(|inner| leaves(inner, jump))
}

pub fn is_loop(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::For(_) | Statement::While(_) | Statement::DoWhile(_)
    )
}

impl Lowerer<'_> {
    /// The first of `pragmas` that is part of the statement, which it is only of a loop.
    pub(super) fn loop_prefix(&self, node: &Node<Statement>, pragmas: Range<usize>) -> usize {
        let inner = match &node.node {
            Statement::Labeled(labeled) => &labeled.node.statement.node,
            other => other,
        };
        let own = pragmas
            .clone()
            .rev()
            .take_while(|&at| is_loop(inner) && self.text.pragma(at).is_some_and(governs_loop));
        own.last().unwrap_or(pragmas.end)
    }

    pub(super) fn any_loop(
        &mut self,
        node: &Node<Statement>,
        tokens: Range<usize>,
    ) -> Lowered<Vec<Stmt>> {
        let keyword = self.tokens(node.span).start;
        if self.role == Role::Kernel && self.is_marked(keyword) {
            self.tables.seen.nests.push(tokens.clone());
        }
        self.loop_depth += 1;
        let parts = self.scoped(|this| this.parts(node));
        self.loop_depth -= 1;
        let (mut before, mut general, extent) = parts?;
        let text = self.text;
        general.pragmas = (tokens.start..keyword)
            .filter(|&at| text.pragma(at).is_some())
            .map(|at| self.pragma_text(at))
            .collect();
        general.label = (tokens.start..keyword)
            .find(|&at| self.text.word(at + 1) == ":" && !self.file.parsed.hidden[at])
            .map(|at| self.text.word(at).into());
        let length = general.body.len();
        let kind = match countdown(&mut before, &general).or_else(|| counted(&mut before, &general))
        {
            _ if runs_once(&general) => StmtKind::Block(general.body),
            Some(counted) => StmtKind::For(For {
                name: self.loop_name(keyword, &counted.var),
                ..counted
            }),
            None => StmtKind::While(While {
                name: match stepped(&before, &general) {
                    Some(var) => self.loop_name(keyword, &var),
                    None => (self.headless_name(keyword, &general))
                        .or_else(|| self.keyword_name(keyword, &general)),
                },
                ..general
            }),
        };
        let made = Stmt::new(kind.clone(), self.origin(tokens.clone()));
        if !before.is_empty() {
            let before = before
                .iter()
                .map(|stmt| Stmt::new(stmt.kind().clone(), made.origin().clone()));
            return Ok(vec![made.with_kind(StmtKind::Block(
                before.chain([made.clone()]).collect(),
            ))]);
        }
        let has_same_body = made.bodies().all(|body| body.len() == length);
        Ok(vec![self.placed(
            kind,
            tokens,
            if has_same_body {
                vec![extent]
            } else {
                Vec::new()
            },
        )])
    }

    /// What runs before the loop, the loop, and the tokens of its body.
    fn parts(&mut self, node: &Node<Statement>) -> Lowered<(Vec<Stmt>, While, Range<usize>)> {
        let (first, cond, step, body) = match &node.node {
            Statement::For(it) => (
                Some(&it.node.initializer),
                it.node.condition.as_ref(),
                it.node.step.as_ref(),
                &it.node.statement,
            ),
            Statement::While(it) => (None, Some(&it.node.expression), None, &it.node.statement),
            Statement::DoWhile(it) => (None, Some(&it.node.expression), None, &it.node.statement),
            _ => return self.refuse(node.span, "this loop"),
        };
        let before = match first.map(|first| &first.node) {
            Some(ForInitializer::Declaration(declaration)) => self.declaration(declaration)?,
            Some(ForInitializer::Expression(expr)) => sequence(&self.expr(expr)?)
                .into_iter()
                .map(|part| StmtKind::Expr(part).into())
                .collect(),
            _ => Vec::new(),
        };
        let general = While {
            name: None,
            label: None,
            pragmas: Vec::new(),
            cond: cond
                .map_or(Ok(Expr::int(1)), |cond| self.expr(cond))?
                .decayed(),
            tests_first: !matches!(node.node, Statement::DoWhile(_)),
            step: step.map(|step| self.expr(step)).transpose()?,
            body: self.body(body),
        };
        Ok((before, general, self.extent(body)))
    }

    /// Such loops are numbered after the others of their variable, whose names do not depend on them:
    /// first the innermost ones that step with `+=` or its like, then the rest.
    fn headless_name(&mut self, keyword: usize, general: &While) -> Option<Name> {
        if self.role != Role::Kernel || !self.is_marked(keyword) || general.label.is_some() {
            return None;
        }
        let is_innermost = !(general.body.iter()).any(|stmt| stmt.any(&mut Stmt::is_loop));
        let early = tested(general, false).filter(|_| is_innermost);
        let is_early = early.is_some();
        let (var, seen) = (
            early.or_else(|| tested(general, true))?,
            &mut self.tables.seen,
        );
        let sort = if is_early {
            &mut seen.headless
        } else {
            &mut seen.walking
        };
        sort.insert(keyword, var.name.clone());
        let late = self.known.walking.iter().filter(|_| !is_early);
        let all = self
            .known
            .loops
            .iter()
            .chain(&self.known.headless)
            .chain(late);
        let namesakes: Vec<_> = all.filter(|(_, name)| **name == var.name).collect();
        Some(numbered(
            &var.name,
            namesakes.iter().position(|(at, _)| **at == keyword),
            namesakes.len(),
        ))
    }

    /// A loop that no variable names goes by its keyword, which no other name can be.
    fn keyword_name(&mut self, keyword: usize, general: &While) -> Option<Name> {
        let is_idle = general.halts() || general.cond.const_int() == Some(0);
        let is_open = self.role == Role::Kernel && self.is_marked(keyword);
        if !is_open || is_idle || general.label.is_some() {
            return None;
        }
        let word: Name = self.text.word(keyword).into();
        self.tables.seen.nameless.insert(keyword, word.clone());
        let namesakes = || self.known.nameless.iter().filter(|(_, own)| **own == word);
        let position = namesakes().position(|(at, _)| *at == keyword);
        Some(numbered(&word, position, namesakes().count()))
    }

    fn loop_name(&mut self, keyword: usize, var: &Var) -> Option<Name> {
        if self.role != Role::Kernel || !self.is_marked(keyword) {
            return None;
        }
        self.tables.seen.loops.insert(keyword, var.name.clone());
        let namesakes: Vec<_> = self
            .known
            .loops
            .iter()
            .filter(|(_, name)| **name == var.name)
            .map(|(at, _)| *at)
            .collect();
        Some(numbered(
            &var.name,
            namesakes.iter().position(|at| *at == keyword),
            namesakes.len(),
        ))
    }
}

fn numbered(name: &Name, position: Option<usize>, count: usize) -> Name {
    match position {
        Some(position) if count > 1 => format!("{name}#{}", position + 1).into(),
        _ => name.clone(),
    }
}
/// The variable that a loop tests and steps: the `n` of `do ... while (--n)`, the `p` of
/// `while (p != end) *p++ = 0;`. With `spelled_out`, `p = p + 1` is a step too.
fn tested(general: &While, spelled_out: bool) -> Option<Var> {
    let mut found = None;
    Stmt::from(StmtKind::While(general.clone())).walk_exprs(&mut |expr| {
        if let ExprKind::Assign {
            op, target, value, ..
        } = expr.kind()
            && let Some(var) = target.as_var().filter(|var| general.cond.mentions(var))
        {
            let is_sum = |own: &Expr| {
                matches!(own.kind(), ExprKind::Binary(BinOp::Add | BinOp::Sub, ..))
                    && own.mentions(var)
            };
            let is_step = match op {
                Some(op) => matches!(op, BinOp::Add | BinOp::Sub),
                None => spelled_out && !var.ty.is_float() && value.any(&mut |own| is_sum(own)),
            };
            found = found.take().or(is_step.then(|| var.clone()));
        }
    });
    found
}

fn governs_loop(pragma: &str) -> bool {
    let mut words = pragma.split([' ', '(']).filter(|word| !word.is_empty());
    match words.next() {
        // `cancel for` and `critical(loop)` only speak of one.
        Some("omp") if pragma.contains("cancel") || pragma.contains("critical") => false,
        Some("omp") => words.any(|word| {
            matches!(
                word,
                "for" | "simd" | "loop" | "distribute" | "taskloop" | "tile" | "unroll"
            )
        }),
        Some("GCC" | "clang") => {
            matches!(words.next(), Some("ivdep" | "unroll" | "novector" | "loop"))
        }
        first => !matches!(
            first,
            Some("scop" | "endscop" | "STDC" | "message" | "pack") | None
        ),
    }
}

/// The `do { ... } while (0)` of a macro.
fn runs_once(general: &While) -> bool {
    let jumps = |stmt| leaves(stmt, &StmtKind::Break) || leaves(stmt, &StmtKind::Continue);
    !general.tests_first
        && general.cond.const_int() == Some(0)
        && general.pragmas.is_empty()
        && !general.body.iter().any(jumps)
}

/// The operands of a chain of commas.
fn sequence(expr: &Expr) -> Vec<Expr> {
    match expr.kind() {
        ExprKind::Binary(BinOp::Comma, first, second) => {
            [sequence(first), sequence(second)].concat()
        }
        _ => vec![expr.clone()],
    }
}

/// The variable that a `for` starts, tests and assigns to in its third clause.
fn stepped(before: &[Stmt], general: &While) -> Option<Var> {
    let target = |step: &Expr| match step.kind() {
        ExprKind::Assign { target, .. } => target.as_var().cloned(),
        _ => None,
    };
    let is_own =
        |var: &Var| general.cond.mentions(var) && before.iter().any(|stmt| stmt.mentions(var));
    sequence(general.step.as_ref()?)
        .iter()
        .filter_map(target)
        .find(is_own)
}

/// The loop as a counted one, if a step at its end advances a variable that its condition tests.
/// The variable's first value moves from `before` into the header.
fn counted(before: &mut Vec<Stmt>, general: &While) -> Option<For> {
    let mut body = general.body.clone();
    let mut steps = match &general.step {
        Some(step) => sequence(step),
        None => match body.pop()?.kind() {
            StmtKind::Expr(last) => vec![last.clone()],
            _ => return None,
        },
    };
    let (position, (var, step, down)) = steps.iter().enumerate().find_map(|(position, step)| {
        Some((
            position,
            advance(step).filter(|(var, ..)| general.cond.mentions(var))?,
        ))
    })?;
    let later = &steps.split_off(position)[1..];
    let commutes = later.is_empty()
        || step.const_int().is_some()
            && later.iter().all(|other| !other.mentions(&var))
            && !var.is_static()
            && !var.address_taken;
    let moves_steps = general.step.is_none() || !steps.is_empty() || !later.is_empty();
    if !general.tests_first
        || !commutes
        || moves_steps && body.iter().any(|stmt| leaves(stmt, &StmtKind::Continue))
    {
        return None;
    }
    // A step that was the body's last statement may name what the body declares.
    if body
        .iter()
        .filter_map(Stmt::declared)
        .any(|declared| step.mentions(declared))
    {
        return None;
    }
    body.extend(
        steps
            .iter()
            .chain(later)
            .map(|other| Stmt::new(StmtKind::Expr(other.clone()), other.origin().clone())),
    );
    let (init, declares) = take_start(before, &var).unzip();
    let While {
        label,
        pragmas,
        cond,
        ..
    } = general.clone();
    Some(For {
        name: None,
        label,
        pragmas,
        var,
        declares: declares.unwrap_or(false),
        init,
        cond,
        step,
        down,
        body,
    })
}

/// `for (i = n; i-- > 0;)` or `while (n--)` as a loop that starts one lower and steps at its end.
fn countdown(before: &mut Vec<Stmt>, general: &While) -> Option<For> {
    let zero = Expr::int(0);
    let (decrement, op, limit) = match general.cond.kind() {
        ExprKind::Binary(op, left, limit) => (left, *op, limit),
        _ => (&general.cond, BinOp::Ne, &zero),
    };
    let is_postfix = matches!(
        decrement.kind(),
        ExprKind::Assign {
            op: Some(BinOp::Sub),
            yields_old: true,
            ..
        }
    );
    let (var, ..) = advance(decrement)
        .filter(|_| is_postfix && general.tests_first && general.step.is_none())?;
    let ty = var.ty.as_int().filter(|ty| ty.promoted() == *ty)?;
    let cond = match op {
        _ if limit.mentions(&var)
            || limit.has_side_effects()
            || var.is_static()
            || var.address_taken =>
        {
            return None;
        }
        BinOp::Gt if ty.is_signed() => Expr::binary(BinOp::Ge, var.expr(), limit.clone()),
        BinOp::Gt | BinOp::Ne if limit.const_int() == Some(0) => {
            Expr::binary(BinOp::Ne, var.expr(), Expr::int(-1))
        }
        _ => return None,
    };
    let start = take_start(before, &var);
    before.extend(
        start
            .is_none()
            .then(|| StmtKind::Expr(decrement.clone()).into()),
    );
    let (init, declares) = start.map_or((None, false), |(init, declares)| {
        (Some(Expr::binary(BinOp::Sub, init, Expr::int(1))), declares)
    });
    let While {
        label,
        pragmas,
        body,
        ..
    } = general.clone();
    Some(For {
        name: None,
        label,
        pragmas,
        var,
        declares,
        init,
        cond,
        step: Expr::int(1),
        down: true,
        body,
    })
}

/// The variable, the amount and the direction of `i++`, `i -= k`, `i = i + k` or `i = k + i`.
fn advance(expr: &Expr) -> Option<(Var, Expr, bool)> {
    let ExprKind::Assign {
        op, target, value, ..
    } = expr.kind()
    else {
        return None;
    };
    let var = target
        .as_var()
        .filter(|var| var.ty.is_int() && !var.qualifiers.is_volatile)?;
    let unconverted = |expr: &Expr| match expr.kind() {
        ExprKind::Cast(inner) if expr.origin().place().is_none() => inner.clone(),
        _ => expr.clone(),
    };
    let (op, amount) = match (op, unconverted(value).kind()) {
        (Some(op), _) => (*op, unconverted(value)),
        (None, ExprKind::Binary(op, left, right)) if unconverted(left) == *target => {
            (*op, unconverted(right))
        }
        (None, ExprKind::Binary(BinOp::Add, left, right)) if unconverted(right) == *target => {
            (BinOp::Add, unconverted(left))
        }
        _ => return None,
    };
    let is_step = matches!(op, BinOp::Add | BinOp::Sub)
        && amount.ty().is_int()
        && !amount.mentions(var)
        && !amount.has_side_effects();
    is_step.then(|| (var.clone(), amount, op == BinOp::Sub))
}

/// Removes the statement that starts `var`, if it can go last, and tells whether it was a declaration.
fn take_start(before: &mut Vec<Stmt>, var: &Var) -> Option<(Expr, bool)> {
    let position = before.iter().rposition(|stmt| stmt.mentions(var))?;
    let start = match before[position].kind() {
        StmtKind::Decl(declared, Some(Init::Value(value))) if declared == var => {
            (value.clone(), true)
        }
        StmtKind::Expr(expr) => match expr.kind() {
            ExprKind::Assign {
                op: None,
                target,
                value,
                ..
            } if target.as_var() == Some(var) => (value.clone(), false),
            _ => return None,
        },
        _ => return None,
    };
    let can_move = position + 1 == before.len()
        || start.0.const_int().is_some() && !var.is_static() && !var.address_taken;
    can_move.then(|| before.remove(position)).map(|_| start)
}
