//! Assertions that stop a variant from being built for a target on which it may be wrong.
//!
//! `int`, `long long` and `int32_t` have one size everywhere, and a nest that has only such types
//! needs none. For one with `long`, `size_t`, `char` or an `enum`, that type is asserted if the proof
//! or the new text depends on what it is.

use super::{lex, pins};
use crate::loops::ir::{
    BinOp, Callee, Dialect, Expr, ExprKind, IntType, Kernel, Origin, Stmt, StmtKind, Type,
};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::ops::Range;

/// What a kernel has of the things that differ between targets.
#[derive(Debug, Default)]
pub struct Reliance {
    pub facts: Vec<Fact>,
    /// Types that left no trace in the IR. That of a cast which changes nothing here comes with its
    /// token; those under a `sizeof` matter to every nest.
    pub unseen: Vec<(Type, Option<usize>)>,
    /// Likewise the `sizeof`s, which are as wide as a pointer.
    pub sizes: Vec<Option<usize>>,
    /// See [`super::branches::guard`].
    pub guard: Vec<String>,
    pub dialect: Dialect,
}

/// Something that is so on this target.
#[derive(Debug)]
pub struct Fact {
    /// The type that it is about.
    pub ty: Type,
    /// A constant expression. `@` stands for a new name.
    pub test: String,
    /// What follows "rewritten for" in the message.
    pub meaning: String,
}

impl Fact {
    /// That the type `name` has the size of `ty`.
    pub fn size(name: &str, ty: Type) -> Self {
        let bytes = ty.bytes().unwrap_or_default();
        Self {
            ty,
            test: format!("sizeof({name}) == {bytes}"),
            meaning: format!("a target where {name} has {} bits", 8 * bytes),
        }
    }
}

impl Reliance {
    /// The lines to go in front of `code`, the text of the statements `added` in place of the tokens
    /// `replaced` of `original`.
    pub fn assertions(
        &self,
        original: &Kernel,
        replaced: &Range<usize>,
        added: &[Stmt],
        code: &[String],
    ) -> Vec<String> {
        let mut relied = Relied::default();
        relied.around(&original.body, replaced);
        added.iter().for_each(|stmt| relied.code(stmt));
        let in_kernel = |at: &usize| tokens(&original.origin).contains(at);
        let matters =
            |at: &Option<usize>| at.is_none_or(|at| replaced.contains(&at) || !in_kernel(&at));
        let unseen = self.unseen.iter().filter(|(_, at)| matters(at));
        relied.proved.extend(unseen.map(|(ty, _)| kind(ty)));
        let long = has_long(&code.join("\n"))
            .then(|| Fact::size("long", Type::Int(self.dialect.model.long)));
        let pointer = (relied.subtracts_pointers || self.sizes.iter().any(matters))
            .then(|| Fact::size("void *", Type::Int(self.dialect.model.ptrdiff)));
        let size = |ty: &Type| Fact::size(&ty.to_string(), ty.clone());
        let sizes: Vec<Fact> = relied.measured.iter().map(size).collect();
        let facts = self.facts.iter().filter(|fact| relied.has(&fact.ty));
        // Each assertion that declares an enumerator needs a name of its own.
        let own = format!("itercomp_{}", replaced.start);
        let lines = facts
            .chain(&long)
            .chain(&pointer)
            .chain(&sizes)
            .map(|fact| pins::assertion(&fact.test.replace('@', &own), &fact.meaning));
        let lines: BTreeSet<String> = lines.collect();
        lines.into_iter().chain(self.guard.clone()).collect()
    }
}

fn tokens(origin: &Origin) -> Range<usize> {
    origin.place().map_or(0..0, |place| place.offset..place.end)
}

/// The types that a rewrite depends on, each as its [`kind`].
#[derive(Default)]
struct Relied {
    /// Those whose range a proof may have used: of counters, bounds and subscripts.
    proved: FxHashSet<Type>,
    /// Those that are written out: of declarations, casts and constants.
    written: FxHashSet<Type>,
    /// The integers in memory. Those of different sizes are taken not to overlap.
    stored: FxHashSet<IntType>,
    subtracts_pointers: bool,
    /// The elements that a rewrite counts by their bytes, unless they have one size everywhere.
    measured: FxHashSet<Type>,
}

impl Relied {
    fn has(&self, ty: &Type) -> bool {
        let ty = kind(ty);
        let is_told_apart = |own: IntType| {
            self.stored.contains(&own)
                && self.stored.iter().any(|other| other.bytes() != own.bytes())
        };
        // `char` is written as `char`, whatever its sign.
        self.proved.contains(&ty)
            || ty != Type::Int(IntType::Char) && self.written.contains(&ty)
            || ty.as_int().is_some_and(is_told_apart)
    }

    /// The statements that are replaced, and the headers of those around them.
    fn around(&mut self, body: &[Stmt], replaced: &Range<usize>) {
        for stmt in body {
            let own = tokens(stmt.origin());
            if replaced.contains(&own.start) {
                self.code(stmt);
            } else if own.contains(&replaced.start) {
                self.own(stmt);
                stmt.bodies().for_each(|inner| self.around(inner, replaced));
            }
        }
    }

    fn code(&mut self, stmt: &Stmt) {
        stmt.walk(&mut |inner| self.own(inner));
    }

    fn own(&mut self, stmt: &Stmt) {
        self.written
            .extend(stmt.declared().map(|var| kind(&var.ty)));
        let is_branch = matches!(stmt.kind(), StmtKind::If(..));
        stmt.own_exprs(&mut |expr| {
            if stmt.is_loop() {
                self.prove(expr);
            }
            expr.walk(&mut |node| {
                let is_named = matches!(node.kind(), ExprKind::Var(_) | ExprKind::Field(..));
                if is_branch && is_named && node.ty().is_int() {
                    self.proved.insert(kind(node.ty()));
                }
                self.node(node)
            });
        });
    }

    fn node(&mut self, node: &Expr) {
        let is_stored = node
            .as_var()
            .map_or(node.is_lvalue(), |var| var.is_static() || var.address_taken);
        let int = node
            .ty()
            .as_int()
            .filter(|int| is_stored && int.bytes() > 1);
        self.stored.extend(int.map(IntType::unsigned));
        match node.kind() {
            ExprKind::Index(_, count) => self.prove(count),
            ExprKind::Binary(BinOp::Sub, _, right) if right.ty().is_pointer() => {
                self.subtracts_pointers = true;
                self.measured.extend(measured(right).cloned());
            }
            ExprKind::Binary(BinOp::Add | BinOp::Sub, _, count)
            | ExprKind::Assign {
                value: count,
                op: Some(_),
                ..
            } if node.ty().is_pointer() => self.prove(count),
            ExprKind::Int(_) if node.origin().place().is_none() => {
                self.proved.insert(kind(node.ty()));
            }
            ExprKind::Int(_) | ExprKind::Float(_) => {
                self.written.insert(kind(node.ty()));
            }
            // A comparison shows a change of sign that C made silently.
            ExprKind::Cast(from)
                if node.origin().place().is_some()
                    || node.ty().as_int().is_some_and(|to| !to.is_signed())
                        && from.const_int().is_none() =>
            {
                self.written.insert(kind(node.ty()));
            }
            ExprKind::Call(Callee::Defined(function), _) => {
                function.body.iter().for_each(|stmt| self.code(stmt))
            }
            _ => {}
        }
    }

    fn prove(&mut self, expr: &Expr) {
        expr.walk(&mut |node| {
            self.proved
                .extend(node.ty().is_int().then(|| kind(node.ty())))
        });
    }
}

/// What a pointer led to before a rewrite made it one to bytes, if its size may change and it has a name.
fn measured(pointer: &Expr) -> Option<&Type> {
    let ExprKind::Cast(inner) = pointer.kind() else {
        return None;
    };
    let element = inner.ty().element()?;
    let may_change = match element {
        Type::Int(int) => matches!(int.unsigned(), IntType::ULong | IntType::ULong32),
        Type::Float(_) => element.is_long_double(),
        _ => element.bytes().is_some() && !element.is_nameless(),
    };
    let is_made = pointer.origin().place().is_none() && pointer.ty().element() != Some(element);
    (is_made && may_change).then_some(element)
}

/// The scalar under any arrays and pointers, without its sign. Plain `char` stays apart.
fn kind(ty: &Type) -> Type {
    match ty {
        Type::Int(IntType::Char | IntType::CharUnsigned) => Type::Int(IntType::Char),
        Type::Int(int) => Type::Int(int.unsigned()),
        _ => ty.element().map_or_else(|| ty.clone(), kind),
    }
}

fn has_long(code: &str) -> bool {
    let words = lex::words(code);
    (0..words.len()).any(|at| is_long(&|at| words.get(at).copied().unwrap_or_default(), at))
}

/// Whether the word at `at` is the keyword or a literal of the type `long`, signed or not.
pub fn is_long<'a>(word: &dyn Fn(usize) -> &'a str, at: usize) -> bool {
    let own = word(at);
    if own == "long" {
        // Specifiers come in any order: `long unsigned long`, `double long`.
        let is_specifier = |word: &&str| {
            matches!(
                *word,
                "long" | "double" | "int" | "signed" | "unsigned" | "const" | "volatile"
            )
        };
        let before = (0..at).rev().map(word).take_while(is_specifier);
        let after = (at + 1..).map(word).take_while(is_specifier);
        return !before
            .chain(after)
            .any(|word| matches!(word, "long" | "double"));
    }
    let exponent = if own.contains(['x', 'X']) {
        ['p', 'P']
    } else {
        ['e', 'E']
    };
    own.starts_with(|c: char| c.is_ascii_digit())
        && !own.contains('.')
        && !own.contains(exponent)
        && own.matches(['l', 'L']).count() == 1
}
