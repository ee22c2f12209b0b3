//! OpenMP's directives: their text as the user wrote it, and the statements that they govern.

use super::{Lowerer, Symbol, key};
use crate::lang::c::lex;
use crate::loops::ir::{Name, Stmt, StmtKind};
use lang_c::ast::Statement;
use lang_c::span::Node;
use std::ops::Range;

/// Directives that are statements by themselves.
#[rustfmt::skip]
const STAND_ALONE: [&str; 9] = [
    "barrier", "flush", "taskwait", "taskyield", "cancel", "cancellation", "depobj", "interop", "scan",
];
/// Directives that are no statements at all.
#[rustfmt::skip]
const DECLARATIVE: [&str; 9] = [
    "threadprivate", "declare", "allocate", "requires", "begin", "end", "assumes", "nothing", "error",
];
/// Clauses that name variables, and read them only where the construct's own code does.
#[rustfmt::skip]
const LISTS: [&str; 6] = ["private", "firstprivate", "lastprivate", "shared", "reduction", "default"];
/// Macros that stand for each other end before this.
const MOST_ALIASES: usize = 16;

#[derive(PartialEq)]
pub(super) enum Reach {
    Alone,
    NextStatement,
}

/// Each word of a directive, with the clause in whose brackets it stands.
fn by_clause<'a>(words: &[&'a str]) -> Vec<(&'a str, Option<&'a str>)> {
    let (mut depth, mut clause) = (0, "");
    let place = |&word: &&'a str| {
        depth += i32::from(word == "(") - i32::from(word == ")");
        if depth == 0 {
            clause = word;
        }
        (word, (depth > 0).then_some(clause))
    };
    words.iter().map(place).collect()
}

impl Lowerer<'_> {
    /// What the pragma at a token governs, if it is an OpenMP directive that is run.
    pub(super) fn reach(&self, at: usize) -> Option<Reach> {
        let words = lex::words(self.text.pragma(at)?);
        match words[..] {
            ["omp", name, ..] if DECLARATIVE.contains(&name) => None,
            ["omp", name, ..] if STAND_ALONE.contains(&name) => Some(Reach::Alone),
            ["omp", "ordered", "depend" | "doacross", ..]
            | ["omp", "target", "update" | "enter" | "exit", ..] => Some(Reach::Alone),
            ["omp", _, ..] => Some(Reach::NextStatement),
            _ => None,
        }
    }

    /// The construct of the directive at a token that stands alone.
    pub(super) fn lone_construct(&mut self, at: usize) -> Stmt {
        Stmt::construct(self.pragma_text(at), Vec::new(), self.origin(at..at + 1))
    }

    /// The construct whose directive is the first of `tokens`. The others are `node`'s, with any further pragmas.
    pub(super) fn construct(&mut self, node: &Node<Statement>, tokens: Range<usize>) -> Stmt {
        let (directive, inner) = (self.pragma_text(tokens.start), tokens.start + 1..tokens.end);
        let mut body = self.scoped(|this| match &node.node {
            Statement::Compound(items) if this.text.word(inner.start) == "{" => {
                this.items(items, inner.clone())
            }
            _ => this.statement_from(node, inner.start),
        });
        // With no body it would stand alone, and take the next statement.
        if body.is_empty() {
            body.push(Stmt::new(
                StmtKind::Block(Vec::new()),
                self.origin(inner.clone()),
            ));
        }
        let made = Stmt::construct(directive, body, Default::default());
        self.placed(made.kind().clone(), tokens, vec![inner])
    }

    /// What follows `#pragma` at a token. A preprocessor expands the macros of OpenMP's only under
    /// `-fopenmp`, so those are taken from the file.
    pub(super) fn pragma_text(&mut self, at: usize) -> Name {
        let given = self.text.pragma(at).unwrap_or_default();
        if lex::words(given).first() != Some(&"omp") {
            return given.into();
        }
        let text = self.as_written(at).unwrap_or_else(|| given.to_owned());
        self.note_reads(&text);
        text.into()
    }

    /// None if a macro makes the directive or one of its clauses.
    fn as_written(&self, at: usize) -> Option<String> {
        let bytes = self.file.map.bytes_of(&(at..at + 1));
        let bytes = bytes.filter(|_| std::ptr::eq(self.text, &self.file.expanded))?;
        let line = str::from_utf8(&self.file.bytes[bytes]).ok()?;
        let line = line
            .strip_prefix('#')?
            .trim_start()
            .strip_prefix("pragma")?;
        let (tokens, words) = (lex::tokens(line.as_bytes()), lex::words(line));
        let (mut text, mut end) = (String::new(), 0);
        for (token, (word, clause)) in tokens.iter().zip(by_clause(&words)) {
            text.extend((token.bytes.start > end && !text.is_empty()).then_some(' '));
            end = token.bytes.end;
            text += match clause {
                None if self.text.macros.at(word, at).is_some() => return None,
                // A rewrite holds for this number of loops alone.
                Some("collapse" | "ordered") => self.meaning(word, at),
                _ => word,
            };
        }
        Some(text)
    }

    /// The one word that a macro stands for, or else the word itself.
    fn meaning<'w>(&'w self, word: &'w str, at: usize) -> &'w str {
        let next = |word: &&'w str| match lex::words(&self.text.macros.at(word, at)?.body)[..] {
            [only] | ["(", only, ")"] => Some(only),
            _ => None,
        };
        let chain = std::iter::successors(Some(word), next);
        chain.take(MOST_ALIASES).last().unwrap_or(word)
    }

    /// The IR does not show that `num_threads(k)` reads `k`, so a loop that works `k` out must not lose it.
    fn note_reads(&mut self, directive: &str) {
        let (text, words) = (self.text, lex::words(directive));
        let is_read = |clause: &str| !LISTS.contains(&clause);
        let read = by_clause(&words).into_iter();
        let read = read.filter_map(|(word, clause)| clause.is_some_and(is_read).then_some(word));
        let read: Vec<&str> = read.collect();
        let bodies = text.macros.reach(read.iter().copied()).into_iter();
        let bodies = bodies.flat_map(|name| text.macros.definitions(name));
        let hidden = bodies.flat_map(|definition| lex::words(&definition.body));
        for name in hidden.chain(read.iter().copied()) {
            let is_set =
                (self.uses_of(name, self.item.tokens.clone())).any(|at| self.is_assigned(at));
            if let Some((Symbol::Var(var), _)) = self.lookup(name).filter(|_| is_set) {
                let token = key(var);
                self.tables.seen.named_by_opaque.insert(token);
            }
        }
    }
}
