//! Statements and branches. What is not understood is opaque, and stays as it is.

use super::{Lowered, Lowerer, Position, loops};
use crate::lang::fortran::intrinsics;
use crate::lang::fortran::syntax::construct::{Arm, Piece};
use crate::lang::fortran::syntax::expression::{Argument, Node, arguments, parse};
use crate::lang::fortran::syntax::kind::{self, Kind, after};
use crate::lang::fortran::syntax::text;
use crate::lang::fortran::syntax::unit::{Meaning, Sort};
use crate::loops::ir::{BinOp, Callee, Expr, ExprKind, Stmt, StmtKind, Type};
use std::ops::Range;

/// The most branches of a construct, and values of a branch, for the sake of all that walks the tree.
const MAX_CASES: usize = 100;

/// Whether a statement that is not understood may go to a label.
fn may_jump(text: &str) -> bool {
    let is_arithmetic_if = matches!(kind::of(text), Kind::If(_, action) if action.starts_with(|c: char| c.is_ascii_digit()));
    let returns_elsewhere =
        text.contains("call") && ["(*", ",*", ",&"].iter().any(|mark| text.contains(mark));
    is_arithmetic_if
        || returns_elsewhere
        || ["goto", "assign", "err=", "end=", "eor="]
            .iter()
            .any(|mark| text.contains(mark))
}

/// Whether it only writes to a file.
fn only_prints(text: &str) -> bool {
    text.starts_with("print")
        || after(text, "write")
            .is_some_and(|(control, _)| !control.contains("err=") && !control.contains("stat="))
}

impl Lowerer<'_> {
    pub(super) fn list(&mut self, pieces: &[Piece]) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        for (position, piece) in pieces.iter().enumerate() {
            self.at.statement = piece.statements.start;
            stmts.extend(self.landing(piece.statements.start));
            let next = pieces
                .get(position + 1)
                .map(|next| &*self.program.statements[next.statements.start].text);
            let made = self.piece(piece);
            self.at.statement = piece.statements.start;
            stmts.extend(made.unwrap_or_else(|what| {
                let text = &self.program.statements[piece.statements.start].text;
                // A report of bad arguments, as with BLAS's `xerbla`.
                let reports =
                    text.starts_with("call") && self.at.nesting > 0 && next == Some("return");
                vec![self.opaque(
                    piece.statements.clone(),
                    &what,
                    reports && self.at.loops.is_empty(),
                )]
            }));
        }
        stmts
    }

    /// An opaque statement in front of statement `at`, if a jump that is not understood may land there.
    pub(super) fn landing(&self, at: usize) -> Option<Stmt> {
        let statement = self
            .program
            .statements
            .get(at)
            .filter(|own| !own.text.starts_with("format("))?;
        let label = statement
            .label
            .filter(|own| self.at.is_own && self.known.labels.contains(own))?;
        let why = format!(
            "{}: a jump to the label {label} is not supported",
            statement.place()
        )
        .into();
        Some(Stmt::new(
            StmtKind::Opaque {
                why,
                skippable: false,
            },
            self.origin(at..at),
        ))
    }

    fn opaque(&mut self, statements: Range<usize>, what: &str, skippable: bool) -> Stmt {
        statements
            .clone()
            .for_each(|at| self.note_hidden(&self.program.statements[at].text));
        self.marker(statements, what, skippable)
    }

    fn marker(&self, statements: Range<usize>, what: &str, skippable: bool) -> Stmt {
        Stmt::new(
            StmtKind::Opaque {
                why: self.refusal(what).into(),
                skippable,
            },
            self.origin(statements),
        )
    }

    /// Notes what text that is not understood may use, set, allocate and jump to.
    pub(super) fn note_hidden(&mut self, text: &str) {
        let action = after(text, "if").map_or(text, |(_, action)| action);
        let reshapes = ["allocate(", "deallocate(", "nullify(", "callmove_alloc("]
            .iter()
            .any(|own| action.starts_with(own));
        let pointer = kind::assignment(action)
            .filter(|(_, value)| value.starts_with('>'))
            .map(|(own, _)| text::name(own).0);
        let target = kind::assignment(action).map(|(own, _)| text::name(own).0);
        let is_plain =
            target.is_some() && pointer.is_none() || only_prints(action) && !action.contains('=');
        let may_set_any = !is_plain || self.may_call(text);
        let jumps = self.at.is_own && may_jump(text);
        for word in text::mentions(text) {
            let key = text::is_name(word).then(|| self.key(word)).flatten();
            // A statement function names more than its call shows.
            let value = key
                .as_ref()
                .map(|key| self.entity(key))
                .filter(|own| own.formals.is_some())
                .and_then(|own| own.value);
            let within = text::mentions(value.as_deref().unwrap_or_default())
                .filter_map(|word| self.key(word));
            let within: Vec<_> = within.collect();
            self.seen
                .reshaped
                .extend(key.clone().filter(|_| reshapes || pointer == Some(word)));
            self.seen
                .set_by_opaque
                .extend(key.clone().filter(|_| may_set_any || target == Some(word)));
            self.seen
                .named_by_opaque
                .extend(key.into_iter().chain(within));
            self.seen
                .labels
                .extend(word.parse::<u32>().ok().filter(|_| jumps));
        }
    }

    /// Whether the text may call a function of the user's, which may set its arguments.
    fn may_call(&self, text: &str) -> bool {
        let mut applied = text::words(text)
            .filter(|(at, word)| *at > 0 && text[at + word.len()..].starts_with('('));
        applied.any(|(_, name)| {
            let is_intrinsic = intrinsics::only_reads(name)
                && matches!(
                    self.program.meaning(self.at.scope, name),
                    Meaning::Implicit(_)
                );
            !is_intrinsic && !self.is_array(name)
        })
    }

    pub(super) fn stmt(&self, kind: StmtKind) -> Stmt {
        Stmt::new(kind, self.here().into())
    }

    /// Does `work` one construct further in.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.at.nesting += 1;
        let made = work(self);
        self.at.nesting -= 1;
        made
    }

    fn piece(&mut self, piece: &Piece) -> Lowered<Vec<Stmt>> {
        let (statement, origin) = (
            &self.program.statements[piece.statements.start],
            self.origin(piece.statements.clone()),
        );
        let made = match piece.kind {
            _ if loops::marker(statement).is_some() => {
                self.marker(piece.statements.clone(), "a loop around this marker", true)
            }
            _ if statement.is_directive => self.opaque(
                piece.statements.clone(),
                "a loop around this directive",
                true,
            ),
            Kind::Do(_, control) => return self.do_loop(piece, control),
            Kind::IfThen(_) => self.branches(piece, &piece.arms, None)?,
            Kind::Select(selector) => {
                let selector =
                    Some(self.expr(&parse(selector)?)?).filter(|own| !own.has_side_effects());
                self.branches(
                    piece,
                    &piece.arms[1..],
                    Some(&selector.ok_or("a selector with side effects")?),
                )?
            }
            Kind::Block => Stmt::new(StmtKind::Block(self.block(piece)?), origin),
            Kind::If(_, labels) if !text::digits(labels).0.is_empty() => {
                return Err("an arithmetic `if`".to_owned());
            }
            Kind::If(test, action) => {
                let test = self.test(&parse(test)?)?;
                let then = self.nested(|this| this.action(action))?;
                Stmt::new(StmtKind::If(test, then, Vec::new()), origin)
            }
            _ => return self.action(kind::named(&statement.text).1),
        };
        let last = piece.statements.end - 1;
        Ok([made]
            .into_iter()
            .chain(self.landing(last).filter(|_| last > piece.statements.start))
            .collect())
    }

    fn block(&mut self, piece: &Piece) -> Lowered<Vec<Stmt>> {
        let at = piece.statements.start;
        let (scope, _) = *self.program.blocks.get(&at).ok_or("this `block`")?;
        if !self.program.scopes[scope].uses.is_empty() {
            return Err("`use` in a `block`".to_owned());
        }
        let outer = std::mem::replace(&mut self.at.scope, scope);
        // A variable that only opaque statements use is never lowered, and so nor are its bounds.
        for entity in self.program.scopes[scope].entities.values() {
            let sizes = entity
                .shape
                .iter()
                .chain(entity.ty.iter().flat_map(|ty| &ty.size));
            let keys = Vec::from_iter(
                sizes
                    .flat_map(|own| text::words(own))
                    .filter_map(|(_, word)| self.key(word)),
            );
            self.seen.named_by_opaque.extend(keys);
        }
        let body = self.nested(|this| this.list(&piece.arms[0].body));
        self.at.scope = outer;
        Ok([self.declarations(scope, at), body].concat())
    }

    /// A test that is not understood is a call that may do anything, so that the loops under it are still seen.
    pub(super) fn any_test(&mut self, text: &str) -> Expr {
        parse(text)
            .and_then(|node| self.test(&node))
            .unwrap_or_else(|_| self.unknown(text))
    }

    pub(super) fn unknown(&mut self, text: &str) -> Expr {
        self.note_hidden(text);
        Expr::new(
            ExprKind::Call(Callee::Unknown(text.into()), Vec::new()),
            Type::INT,
        )
        .at(self.here().into())
    }

    /// A chain of `if`s. Each later one has the place from its own arm to the end.
    fn branches(&mut self, piece: &Piece, arms: &[Arm], selector: Option<&Expr>) -> Lowered<Stmt> {
        let (mut tested, mut otherwise) = (Vec::new(), Vec::new());
        for arm in arms {
            self.at.statement = arm.at;
            let test = match (arm.kind, selector) {
                (Kind::IfThen(test) | Kind::Else(Some(test)), _) => Some(self.any_test(test)),
                (Kind::Case(Some(values)), Some(selector)) => Some(self.matches(selector, values)?),
                _ => None,
            };
            let body = self.nested(|this| this.list(&arm.body));
            match test {
                Some(test) => tested.push((arm.at, test, body)),
                None => otherwise = body,
            }
        }
        if tested.is_empty() || tested.len() > MAX_CASES {
            return Err("a construct with that many branches".to_owned());
        }
        tested[0].0 = piece.statements.start;
        let chain = tested
            .into_iter()
            .rfold(otherwise, |rest, (at, test, body)| {
                vec![Stmt::new(
                    StmtKind::If(test, body, rest),
                    self.origin(at..piece.statements.end),
                )]
            });
        Ok(chain[0].clone())
    }

    fn matches(&mut self, selector: &Expr, values: &str) -> Lowered<Expr> {
        let mut tests = Vec::new();
        for value in arguments(values)? {
            let parts = match value {
                Argument::Value(node) => vec![("==", Some(node))],
                Argument::Range([low, high, None]) => vec![(">=", low), ("<=", high)],
                _ => Vec::new(),
            };
            let mut both = Vec::new();
            for (op, node) in parts.into_iter().filter_map(|(op, node)| Some((op, node?))) {
                let limit = self.expr(&node)?;
                both.push(self.binary(op, selector.clone(), limit)?);
            }
            tests.extend(
                both.into_iter()
                    .reduce(|a, b| Expr::binary(BinOp::And, a, b).at(self.here().into())),
            );
        }
        if tests.len() > MAX_CASES {
            return Err("a `case` with that many values".to_owned());
        }
        let any = tests
            .into_iter()
            .reduce(|a, b| Expr::binary(BinOp::Or, a, b).at(self.here().into()));
        any.ok_or_else(|| "this `case`".to_owned())
    }

    /// A statement that may follow a logical `if`.
    fn action(&mut self, text: &str) -> Lowered<Vec<Stmt>> {
        let (own, unit) = (
            self.at.statement..self.at.statement + 1,
            self.program.unit_of(self.at.scope),
        );
        let (keyword, _) = text::name(&self.program.statements[own.start].written);
        Ok(vec![match text {
            _ if let Some((target, value)) = kind::assignment(text) => {
                self.assignment(&parse(target)?, &parse(value)?)?
            }
            "continue" => return Ok(Vec::new()),
            "return" => {
                let result = self.result()?;
                self.stmt(StmtKind::Return(result))
            }
            "stop"
                if unit.sort == Sort::Program
                    && own.end == unit.body.end
                    && self.at.nesting == 0 =>
            {
                self.marker(own, "`stop`", true)
            }
            _ if ["exit", "cycle", "goto"]
                .iter()
                .any(|word| text.starts_with(word)) =>
            {
                return self.jump(text);
            }
            _ if let Some(call) = text.strip_prefix("call") => {
                let made = match &parse(call)? {
                    node @ Node::Apply(name, given) => self.function(name, given, node)?,
                    node @ Node::Name(name) => self.function(name, &[], node)?,
                    _ => return Err("this call".to_owned()),
                };
                self.stmt(StmtKind::Expr(made))
            }
            _ if let Some((list, "")) = after(text, "allocate").filter(|_| self.at.is_own) => {
                let declarations = self.allocate(list)?;
                return Ok([declarations, vec![self.marker(own, "`allocate`", true)]].concat());
            }
            _ if let Some((list, "")) = after(text, "deallocate") => {
                text::items(list)
                    .into_iter()
                    .try_for_each(|name| self.own_allocatable(name).map(drop))?;
                self.marker(own, "`deallocate`", true)
            }
            _ if text.starts_with("format(") || text.starts_with("data") => {
                self.marker(own, "a loop around `format` or `data`", true)
            }
            _ if only_prints(text) => self.opaque(own, "output in a loop", true),
            _ if keyword.eq_ignore_ascii_case("if") => {
                return Err(format!("`{}` after `if`", text::name(text).0));
            }
            _ => return Err(format!("`{}`", keyword.to_lowercase())),
        }])
    }

    /// Does `work` in the scope of a unit.
    pub(super) fn in_unit<T>(&mut self, unit: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = &self.program.units[unit];
        self.callers.push(unit);
        let made = self.from(
            Position {
                scope: own.scope,
                statement: own.start,
                ..Position::default()
            },
            work,
        );
        self.callers.pop();
        made
    }
}
