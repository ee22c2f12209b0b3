//! From lang-c's trees to the IR.
//!
//! A variable's properties depend on code that follows its declaration, so the file is lowered
//! twice: the second pass knows what the first one saw.

mod assembly;
mod bit_fields;
mod braced;
mod builtin;
mod bytes;
mod call;
mod complex;
mod composite;
mod decl;
mod elsewhere;
mod expr;
mod generic;
mod indirect;
mod init;
mod inline;
mod inputs;
mod intrinsic;
mod jumps;
mod kept;
mod layout;
mod library;
mod literal;
mod loops;
mod objects;
mod openmp;
mod operators;
mod records;
mod spelling;
mod stand_in;
mod statics;
mod stepping;
mod stmt;
mod switch;
mod target_types;
mod types;
mod variables;
mod wide;

use super::file::File;
use super::lex::Kind;
use super::parse::Item;
use super::pins::Pin;
use super::preprocess::Expanded;
use super::reliance::Reliance;
use crate::lang::{Inputs, KernelSpec};
use crate::loops::ir::{
    Callee, Expr, ExprKind, Kernel, Name, Origin, Place, Stmt, StmtKind, Surroundings, Type, Var,
    VarId,
};
use crate::{Error, Result};
use kept::Kept;
use lang_c::span::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ops::Range;
use types::Qualified;

/// The result of lowering something that may not be supported. The error is a whole message.
type Lowered<T> = std::result::Result<T, String>;

/// The kernel, and all else that lowering found out.
pub struct Analysis {
    pub kernel: Kernel,
    pub outline: Outline,
    pub pins: Vec<Pin>,
    pub reliance: Reliance,
    pub inputs: Inputs,
}

/// Where the parts of the kernel lie among the tokens.
#[derive(Debug, Default)]
pub struct Outline {
    /// The function's body, with its braces.
    pub body: Range<usize>,
    /// For each statement whose bodies can be edited in place, by its tokens: those of the bodies.
    pub bodies: FxHashMap<Range<usize>, Vec<Range<usize>>>,
    /// What lies between statements and has no node: typedefs, `static` variables, `#pragma scop`.
    pub unlisted: Vec<Range<usize>>,
    /// What the proof of a rewrite may rest on: the body, the callees and the constant globals.
    pub relied_on: Vec<Range<usize>>,
    /// For each array, the extents in each of its declarations.
    pub extents: FxHashMap<VarId, Vec<Vec<Range<usize>>>>,
}

/// What a pass saw. Variables go by the token that first declares them.
#[derive(Default)]
struct Seen {
    address_taken: FxHashSet<usize>,
    /// With the token of the last assignment.
    assigned: FxHashMap<usize, usize>,
    named_by_opaque: FxHashSet<usize>,
    set_by_opaque: FxHashSet<usize>,
    named_by_callee: FxHashSet<usize>,
    /// The tokens that are the names in declarations.
    declarations: FxHashSet<usize>,
    /// Arrays with a declaration whose extents cannot be edited.
    fixed: FxHashSet<usize>,
    /// The variable of each loop in the region, by the loop's token.
    loops: BTreeMap<usize, Name>,
    /// Likewise of the innermost loops that have no header to start their variable.
    headless: BTreeMap<usize, Name>,
    /// Likewise of the other loops that test a variable and step it.
    walking: BTreeMap<usize, Name>,
    /// The keyword of each loop that is left.
    nameless: BTreeMap<usize, Name>,
    /// The tokens of the region's loops.
    nests: Vec<Range<usize>>,
    /// The names that the kernel declares.
    local_names: FxHashSet<String>,
    /// What the compiler says that its built-in functions give, by the text of a call.
    built_in_types: FxHashMap<String, Option<Type>>,
    kept: Kept,
}

#[derive(Clone)]
enum Symbol {
    Var(Var),
    /// A typedef, or a tag under a name such as `struct point`.
    Type(Qualified),
    Enumerator(Expr),
    Function(types::Signature),
    /// A constant array whose size the file does not tell, as the type of its address.
    Table(Type),
    /// Why it cannot be used.
    Unsupported(String),
}

/// What the function being lowered is to the kernel.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Kernel,
    /// A statement expression in the kernel: it is printed again, but its loops are not rewritten.
    Braced,
    Callee,
    /// Only the values that it passes matter.
    Caller,
}

/// What outlives the lowering of one function.
#[derive(Default)]
struct Tables {
    /// File scope first. Each symbol comes with the token that declares it.
    scopes: Vec<FxHashMap<String, (Symbol, usize)>>,
    /// The globals that only an `extern` within a function declares. Another may name the same.
    externs: FxHashMap<String, Var>,
    var_count: u32,
    callees: FxHashMap<String, Callee>,
    /// See [`crate::loops::ir::Surroundings::unreadable`].
    unreadable: BTreeMap<Name, Name>,
    /// By its token, the alignment of each typedef that has its own, if that can be read.
    aligned: FxHashMap<usize, Option<u64>>,
    has_composite_numbers: bool,
    literal_count: usize,
    /// Globals that the file defines, and does not only declare.
    defined: FxHashSet<VarId>,
    seen: Seen,
    outline: Outline,
    pins: Vec<Pin>,
    reliance: Reliance,
    /// The tokens whose macros the kernel's meaning depends on.
    relied_on: Vec<Range<usize>>,
    elsewhere: elsewhere::Elsewhere,
}

struct Lowerer<'a> {
    spec: &'a KernelSpec,
    file: &'a File,
    kernel: &'a Item,
    /// Where each word occurs outside the system headers.
    mentions: &'a FxHashMap<&'a str, Vec<usize>>,
    known: &'a Seen,
    tables: &'a mut Tables,
    /// The file's tokens, or those of a piece of C aside from it.
    text: &'a Expanded,
    item: &'a Item,
    role: Role,
    returns: Type,
    /// The stretches of the function from `#pragma scop` to `#pragma endscop`.
    scops: Vec<Range<usize>>,
    loop_depth: usize,
    depth: usize,
    /// The tokens of the whole expression that is being lowered.
    whole: Option<Range<usize>>,
    literals: objects::Literals,
    /// The labels ahead that a `goto` may lead to.
    labels: Vec<jumps::Landing>,
}

/// Where each word occurs outside the system headers.
fn mentions(file: &File) -> FxHashMap<&str, Vec<usize>> {
    let mut mentions: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (at, token) in file.expanded.tokens.iter().enumerate() {
        if token.kind == Kind::Word && token.home != super::preprocess::Home::System {
            mentions.entry(file.expanded.word(at)).or_default().push(at);
        }
    }
    mentions
}

/// Lowers the kernel twice, and again while that shows more to be worth keeping. Gives what the last
/// pass knew, and what it made.
fn passes(
    file: &File,
    spec: &KernelSpec,
    item: &Item,
    mentions: &FxHashMap<&str, Vec<usize>>,
) -> Result<(Seen, Tables, Kernel)> {
    let mut kept = Kept::default();
    loop {
        let pass = |known: &Seen| {
            let mut tables = Tables::default();
            let kernel =
                Lowerer::new(spec, file, item, mentions, known, &mut tables).lower_kernel(spec);
            tables.seen.kept = kept.clone();
            kernel.map(|kernel| (tables, kernel)).map_err(Error::input)
        };
        let (first, _) = pass(&Seen {
            kept: kept.clone(),
            ..Seen::default()
        })?;
        let (second, kernel) = pass(&first.seen)?;
        if !kept.grow(&kernel) {
            return Ok((first.seen, second, kernel));
        }
    }
}

/// Whether a step may find a loop to work on.
fn has_open_loop(kernel: &Kernel, seen: &Seen) -> bool {
    let is_opaque = |stmt: &Stmt| matches!(stmt.kind(), StmtKind::Opaque { .. });
    let mut found = !seen.loops.is_empty();
    kernel.walk(&mut |stmt| {
        found |= matches!(stmt.kind(), StmtKind::While(own) if own.name.is_some())
            && !stmt.any(&mut &is_opaque)
    });
    found
}

/// Lowers the kernel of `file`.
pub fn analyse(file: &File, spec: &KernelSpec) -> Result<Analysis> {
    let (item, mentions) = (file.kernel(spec)?, mentions(file));
    let (known, mut tables, kernel) = passes(file, spec, item, &mentions)?;
    if let Some(why) = kernel
        .unsupported()
        .filter(|_| !has_open_loop(&kernel, &tables.seen))
    {
        return Err(Error::input(why));
    }
    let mut lowerer = Lowerer::new(spec, file, item, &mentions, &known, &mut tables);
    lowerer.pin_macros(&kernel);
    let (outline, pins) = (
        std::mem::take(&mut lowerer.tables.outline),
        std::mem::take(&mut lowerer.tables.pins),
    );
    let reliance = std::mem::take(&mut lowerer.tables.reliance);
    let inputs = lowerer.inputs(spec, &kernel)?;
    Ok(Analysis {
        kernel,
        outline,
        pins,
        reliance,
        inputs,
    })
}

impl<'a> Lowerer<'a> {
    fn new(
        spec: &'a KernelSpec,
        file: &'a File,
        kernel: &'a Item,
        mentions: &'a FxHashMap<&str, Vec<usize>>,
        known: &'a Seen,
        tables: &'a mut Tables,
    ) -> Self {
        let (text, returns) = (&file.expanded, Type::Void);
        Self {
            spec,
            file,
            kernel,
            mentions,
            known,
            tables,
            text,
            item: kernel,
            role: Role::Caller,
            returns,
            scops: Vec::new(),
            loop_depth: 0,
            depth: 0,
            whole: None,
            labels: Vec::new(),
            literals: objects::Literals::default(),
        }
    }

    /// A lowerer for another item, which shares the tables.
    fn within<'b>(&'b mut self, text: &'b Expanded, item: &'b Item, role: Role) -> Lowerer<'b> {
        let fresh = Lowerer::new(
            self.spec,
            self.file,
            self.kernel,
            self.mentions,
            self.known,
            self.tables,
        );
        let find =
            |pragma, from| (from..item.tokens.end).find(|&at| text.pragma(at) == Some(pragma));
        let starts = item
            .tokens
            .clone()
            .filter(|&at| role == Role::Kernel && text.pragma(at) == Some("scop"));
        let scops = starts
            .map(|start| start..find("endscop", start).unwrap_or(item.tokens.end))
            .collect();
        Lowerer {
            text,
            item,
            role,
            scops,
            depth: self.depth,
            ..fresh
        }
    }

    fn lower_kernel(&mut self, spec: &KernelSpec) -> Lowered<Kernel> {
        let (file, item) = (self.file, self.kernel);
        self.tables.scopes.push(FxHashMap::default());
        for other in &file.parsed.items {
            self.within(&file.expanded, other, Role::Caller)
                .declare_item();
        }
        self.tables.outline.body = item.body.clone().unwrap_or_default();
        let function = self.within(&file.expanded, item, Role::Kernel).function()?;
        let words = file
            .expanded
            .tokens
            .iter()
            .enumerate()
            .filter(|(_, token)| token.kind == Kind::Word);
        let words: FxHashSet<&str> = words.map(|(at, _)| file.expanded.word(at)).collect();
        let kernel = Kernel {
            globals: globals(&function.body),
            name: function.name,
            params: function.params,
            returns: function.returns,
            body: function.body,
            no_alias: spec.no_alias,
            reassociate: spec.reassociate,
            model: file.model,
            origin: self.origin(item.tokens.clone()),
            var_count: self.tables.var_count,
            surroundings: Surroundings {
                unreadable: self.tables.unreadable.clone().into_iter().collect(),
                ..super::surroundings::surroundings(&file.expanded)
            },
            reserved: words
                .into_iter()
                .map(String::from)
                .chain(file.expanded.macros.names().cloned())
                .collect(),
        };
        Ok(kernel)
    }

    fn tokens(&self, span: Span) -> Range<usize> {
        self.item.tokens_of(span)
    }

    /// The first token under `span`, as text.
    fn word(&self, span: Span) -> &'a str {
        self.text.word(self.tokens(span).start)
    }

    /// Whether a variant may have the current code printed afresh.
    fn is_printed(&self) -> bool {
        matches!(self.role, Role::Kernel | Role::Braced)
    }

    fn is_aside(&self) -> bool {
        !std::ptr::eq(self.text, &self.file.expanded)
    }

    fn place(&self, tokens: Range<usize>) -> Place {
        let (file, line) = self
            .text
            .tokens
            .get(tokens.start)
            .map(|first| (first.file.clone(), first.line))
            .unwrap_or_default();
        // Nodes are told apart by their tokens, so those of C aside from the file come after its own.
        let shift = if self.is_aside() {
            self.file.expanded.tokens.len()
        } else {
            0
        };
        Place {
            file,
            line,
            text: None,
            spelling: None,
            offset: tokens.start + shift,
            end: tokens.end + shift,
            is_borrowed: false,
        }
    }

    fn origin(&self, tokens: Range<usize>) -> Origin {
        self.place(tokens).into()
    }

    /// "k.c:7: `goto` is not supported"
    fn refuse<T>(&self, span: Span, what: impl std::fmt::Display) -> Lowered<T> {
        Err(format!(
            "{}: {what} is not supported",
            self.text.place(self.tokens(span).start)
        ))
    }

    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.tables.scopes.push(FxHashMap::default());
        let made = work(self);
        self.tables.scopes.pop();
        made
    }

    /// Does `work` one level down in the tree, whose height is limited for the sake of all that walks it.
    fn deeper<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        const MAX_DEPTH: usize = 500;
        if self.depth >= MAX_DEPTH {
            return self.refuse(
                span,
                format!("nesting more than {MAX_DEPTH} statements and operators"),
            );
        }
        self.depth += 1;
        let made = work(self);
        self.depth -= 1;
        made
    }

    /// The symbol, and the depth of its scope: 0 for the file's.
    fn lookup(&self, name: &str) -> Option<(&Symbol, usize)> {
        self.tables
            .scopes
            .iter()
            .enumerate()
            .rev()
            .find_map(|(depth, scope)| Some((&scope.get(name)?.0, depth)))
    }

    fn bind(&mut self, name: &str, symbol: Symbol, token: usize) {
        if self.is_printed() {
            self.tables.seen.local_names.insert(name.to_owned());
        }
        if let Some(scope) = self.tables.scopes.last_mut() {
            scope.insert(name.to_owned(), (symbol, token));
        }
    }
}

/// The token that first declares a variable.
fn key(var: &Var) -> usize {
    var.origin.place().map_or(0, |place| place.offset)
}

/// The static variables that `body` uses, through calls and initialisers too, in declaration order.
fn globals(body: &[Stmt]) -> Vec<Var> {
    let (mut found, mut called) = (BTreeMap::new(), FxHashSet::default());
    let mut open: Vec<&Expr> = Vec::new();
    body.iter()
        .for_each(|stmt| stmt.walk_exprs(&mut |expr| open.push(expr)));
    while let Some(expr) = open.pop() {
        match expr.kind() {
            ExprKind::Var(var)
                if var.is_static() && found.insert((key(var), var.id), var.clone()).is_none() =>
            {
                let values = var.init.iter().flat_map(|init| init.values(&var.ty));
                values.for_each(|(_, value)| value.walk(&mut |expr| open.push(expr)));
            }
            ExprKind::Call(Callee::Defined(function), _)
                if called.insert(std::sync::Arc::as_ptr(function)) =>
            {
                function
                    .body
                    .iter()
                    .for_each(|stmt| stmt.walk_exprs(&mut |expr| open.push(expr)));
            }
            _ => {}
        }
    }
    found.into_values().collect()
}
