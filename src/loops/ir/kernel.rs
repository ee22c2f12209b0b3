//! A kernel, and the functions that it calls.

use super::{
    DataModel, Effect, Expr, Form, Name, Origin, Stmt, StmtKind, Type, Var, VarData, VarId,
};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The function under study: the original, or a variant of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub name: Name,
    pub params: Vec<Var>,
    /// The global and `static` variables that it or its callees use, in declaration order.
    pub globals: Vec<Var>,
    pub returns: Type,
    /// The whole body, outside the region too.
    pub body: Vec<Stmt>,
    /// The user's word that pointer arguments overlap neither each other nor a global.
    pub no_alias: bool,
    /// The user's word that floating-point reductions may be reordered.
    pub reassociate: bool,
    /// The target's types, for which every proof about it holds.
    pub model: DataModel,
    pub origin: Origin,
    /// Every [`VarId`] in use is below this.
    pub var_count: u32,
    /// The names that a new variable must not take: the file's identifiers and all macros.
    pub reserved: Reserved,
    pub surroundings: Surroundings,
}

/// What the rest of the file does that a rewrite must respect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Surroundings {
    /// It reads `errno`, which the C library's mathematics may set.
    pub reads_errno: bool,
    /// It may set the rounding mode, or read the flags that arithmetic raises.
    pub uses_float_environment: bool,
    /// It calls `omp_get_thread_num`, so any value may tell one thread from another.
    pub asks_thread_number: bool,
    /// An `omp for` may count on getting the same iterations for each thread as another did, with no barrier between.
    pub may_pair_loops: bool,
    /// The macros that are more than a number. The text of a pragma has them unexpanded.
    pub active_macros: Reserved,
    /// The functions that it defines and that the IR cannot show, each with the reason.
    pub unreadable: Vec<(Name, Name)>,
}

/// A set of names that is the same for all variants of a kernel, and so is not hashed.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Reserved(Arc<BTreeSet<String>>);

impl std::hash::Hash for Reserved {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl std::fmt::Debug for Reserved {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} names", self.0.len())
    }
}

impl FromIterator<String> for Reserved {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        Self(Arc::new(names.into_iter().collect()))
    }
}

impl Reserved {
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// `hint`, or it with a number, such that it is neither reserved nor `taken`.
    pub fn unused(&self, hint: &str, taken: impl Fn(&str) -> bool) -> Name {
        let (mut name, mut number) = (hint.to_owned(), 1);
        while self.0.contains(&name) || taken(&name) {
            number += 1;
            name = format!("{hint}_{number}");
        }
        name.into()
    }
}

/// What a function may do besides giving a value, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Effects {
    /// Nothing: the value depends on the arguments' values and on constant tables alone.
    None,
    /// It reads globals, or through pointers.
    Reads,
    /// It may write them too.
    Writes,
}

/// A function of the file that the kernel calls. Its body holds nothing opaque. [`Function::new`] makes one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: Name,
    pub params: Vec<Var>,
    pub returns: Type,
    pub body: Vec<Stmt>,
    /// The sum of `touches`.
    pub effects: Effects,
    pub touches: Vec<Effect>,
    pub definition: Definition,
    /// How a call is written, unless by its name.
    pub form: Option<Form>,
}

/// Where a function's body comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Prototyped,
    /// The file defines it with no prototype, so a call does not convert its arguments.
    OldStyle,
    /// The compiler or the C library has it. The body is a stand-in, which is never printed.
    Library,
    /// Inline assembly, or an instruction of the compiler's. Only real code gives its value: the body
    /// shows no more than the memory that it uses.
    Intrinsic,
}

impl Kernel {
    /// A new local variable, named after `hint` but like nothing in the file or its macros. Two
    /// may get the same name: the printer tells them apart.
    pub fn fresh(&mut self, hint: &str, ty: Type) -> Var {
        self.var_count += 1;
        VarData::local(
            VarId(self.var_count - 1),
            self.reserved.unused(hint, |_| false),
            ty,
        )
        .into()
    }

    /// A new local variable of the same type as `model`, written the same way (`size_t`).
    pub fn fresh_like(&mut self, hint: &str, model: &Var) -> Var {
        self.fresh(hint, model.ty.clone())
            .with(|var| var.origin = model.origin.clone())
    }

    /// A new local variable that holds values of the object `model`, or points to them, with their
    /// type written the same way (`q31_t`).
    pub fn fresh_for(&mut self, hint: &str, ty: Type, model: &Expr) -> Var {
        let spelling = model.declaration().map(Origin::only_spelling);
        self.fresh(hint, ty)
            .with(|var| var.origin = spelling.unwrap_or_default())
    }

    /// Visits every statement, in source order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        self.body.iter().for_each(|stmt| stmt.walk(visit));
    }

    /// The message of the first construct that keeps the kernel from being simulated.
    pub fn unsupported(&self) -> Option<&str> {
        let mut found = None;
        self.walk(&mut |stmt| {
            if let StmtKind::Opaque {
                why,
                skippable: false,
            } = stmt.kind()
            {
                found.get_or_insert(&**why);
            }
        });
        found
    }

    /// Gives `var` another type in its declaration and every use, as padding an array does. The
    /// output's declaration changes with it.
    pub fn retype(&mut self, var: &Var, ty: Type) -> Var {
        let new = var.with(|var| var.ty = ty);
        for declared in self
            .params
            .iter_mut()
            .chain(&mut self.globals)
            .filter(|declared| declared.id == var.id)
        {
            *declared = new.clone();
        }
        for stmt in self.body.iter_mut().filter(|stmt| stmt.mentions(var)) {
            *stmt = stmt.rename(var, &new);
        }
        new
    }
}
