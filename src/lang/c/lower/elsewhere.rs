//! Callees that another of the user's files defines.
//!
//! Each file has its own names and types, and so its own tables. What the files share is the count
//! of variables, and the variables that are visible to all of them.

use super::types::{Signature, lack};
use super::{Lowerer, Role, Seen, Symbol, Tables, key, mentions};
use crate::lang::Foreign;
use crate::lang::KernelSpec;
use crate::lang::c::file::{File, Others};
use crate::lang::c::parse::Item;
use crate::lang::link::{Linked, Shown};
use crate::loops::ir::{Callee, Kernel, Storage, Type, Var, VarId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::sync::Arc;

/// It travels with the lowering, from one file's tables to the next.
#[derive(Default)]
pub(super) struct Elsewhere {
    /// None while the kernel's own file is lowered.
    others: Option<Arc<Others>>,
    /// The tables of the files that have been left, and the files that are being lowered.
    left: FxHashMap<usize, Tables>,
    entered: FxHashSet<usize>,
    /// The variables with external linkage, by their symbols.
    shared: FxHashMap<String, Symbol>,
}

impl Lowerer<'_> {
    /// The function `name` of another file, if it can be lowered and is what this file `declared`.
    pub(super) fn linked_callee(&mut self, name: &str, declared: &Signature) -> Callee {
        let unknown = Callee::Unknown(name.into());
        let known = self.tables.callees.get(name).cloned();
        let callee = known
            .or_else(|| self.enter(name))
            .unwrap_or(unknown.clone());
        self.tables.callees.insert(name.to_owned(), callee.clone());
        let (Callee::Defined(function), Some(params)) = (&callee, &declared.params) else {
            return unknown;
        };
        let is_alike = |a: &Type, b: &Type| a == b || a.is_pointer() && b.is_pointer();
        let agrees = is_alike(&function.returns, &declared.returns)
            && function.params.len() == params.len()
            && (function.params.iter().zip(params)).all(|(own, ty)| is_alike(&own.ty, ty));
        if agrees { callee } else { unknown }
    }

    fn enter(&mut self, name: &str) -> Option<Callee> {
        let outer = self.tables.elsewhere.others.clone();
        let others = outer.clone().unwrap_or_else(|| self.file.others.clone());
        let (number, file) = others.defining(name)?;
        if !self.tables.elsewhere.entered.insert(number) {
            return None;
        }
        if outer.is_none() {
            let symbols = &self.file.symbols;
            self.share_variables(|var| {
                var.storage == Storage::Global || symbols.symbol(&var.name) != &*var.name
            });
        }
        let spec = others.linked.units[number].spec(&others.spec);
        let mut first = Tables::default();
        first.elsewhere.others = Some(Arc::default());
        lower_in(&spec, file, name, &Seen::default(), &mut first);

        let mut own = (self.tables.elsewhere.left.remove(&number)).unwrap_or_default();
        hand_over(self.tables, &mut own);
        own.elsewhere.others = Some(others.clone());
        let callee = lower_in(&spec, file, name, &first.seen, &mut own);
        hand_over(&mut own, self.tables);

        let elsewhere = &mut self.tables.elsewhere;
        elsewhere.others = outer;
        elsewhere.entered.remove(&number);
        elsewhere.left.insert(number, own);
        Some(callee)
    }

    /// What a variable with static storage is to the kernel, if another file declares it: one that
    /// is known already, or else itself with no name that the kernel's file could use.
    pub(super) fn seen_from_kernel(&self, var: Var) -> Result<Var, Symbol> {
        let symbol = self.file.symbols.symbol(&var.name);
        let shared = self.tables.elsewhere.shared.get(symbol);
        let shared = shared
            .filter(|_| var.storage == Storage::Global || var.is_static() && symbol != &*var.name);
        if self.tables.elsewhere.others.is_none() || !var.is_static() {
            let is_twice = matches!(shared, Some(Symbol::Var(known)) if known.id != var.id);
            if is_twice {
                let what = format!("`{}`, declared after a call into its file,", var.name);
                return Err(Symbol::Unsupported(what));
            }
            return Ok(var);
        }
        match shared {
            Some(Symbol::Var(known)) if known.ty != var.ty && lack(&var.ty).is_none() => {
                let what = format!("`{}`, which has another type in another file,", var.name);
                Err(Symbol::Unsupported(what))
            }
            Some(known) => Err(known.clone()),
            None => Ok(var.with(|var| {
                (var.storage, var.resizable) = (Storage::LocalStatic, false);
                (var.address_taken, var.used_elsewhere) = (true, true);
            })),
        }
    }

    /// The kernel's other files, whichever is being lowered.
    pub(super) fn linked(&self) -> &Linked {
        &(self.tables.elsewhere.others.as_ref())
            .unwrap_or(&self.file.others)
            .linked
    }

    /// The kernel's variables that only other files declare, outside their functions, and that may change.
    pub(super) fn foreign_variables(&self, kernel: &Kernel) -> BTreeMap<VarId, Foreign> {
        let (elsewhere, linked) = (&self.tables.elsewhere, self.linked());
        let foreign = |var: &Var| {
            let is_it = |symbol: &Symbol| matches!(symbol, Symbol::Var(own) if own.id == var.id);
            if let Some((name, _)) = elsewhere.shared.iter().find(|(_, own)| is_it(own)) {
                return linked.definer(name).map(|_| Foreign::Global(name.clone()));
            }
            let declares = |tables: &Tables| {
                tables.scopes[0]
                    .get(&*var.name)
                    .is_some_and(|(own, _)| is_it(own))
            };
            let (&number, _) =
                (elsewhere.left.iter()).find(|(_, own)| !own.scopes.is_empty() && declares(own))?;
            Some(Foreign::Static(Shown {
                file: linked.units[number].path.clone(),
                name: var.name.to_string(),
            }))
        };
        let is_state = |var: &&Var| {
            var.storage == Storage::LocalStatic && !var.qualifiers.is_const && !var.is_per_thread
        };
        let state = kernel.globals.iter().filter(is_state);
        state
            .filter_map(|var| Some((var.id, foreign(var)?)))
            .collect()
    }

    /// Notes the variables that the file has just declared, for the files that are entered later.
    fn share_variables(&mut self, is_external: impl Fn(&Var) -> bool) {
        for (name, (symbol, _)) in &self.tables.scopes[0] {
            if matches!(symbol, Symbol::Var(var) if is_external(var)) {
                let shared = self
                    .tables
                    .elsewhere
                    .shared
                    .entry(self.file.symbols.symbol(name).to_owned());
                shared.or_insert_with(|| symbol.clone());
            }
        }
        for (name, var) in &self.tables.externs {
            let shared = self
                .tables
                .elsewhere
                .shared
                .entry(self.file.symbols.symbol(name).to_owned());
            shared.or_insert_with(|| Symbol::Var(var.clone()));
        }
    }
}

fn hand_over(from: &mut Tables, to: &mut Tables) {
    to.var_count = from.var_count;
    to.elsewhere = std::mem::take(&mut from.elsewhere);
    to.unreadable = std::mem::take(&mut from.unreadable);
    to.has_composite_numbers |= from.has_composite_numbers;
    to.defined = std::mem::take(&mut from.defined);
}

fn lower_in(
    spec: &KernelSpec,
    file: &File,
    name: &str,
    known: &Seen,
    tables: &mut Tables,
) -> Callee {
    let Some((_, item)) = file.functions().find(|(own, _)| *own == name) else {
        return Callee::Unknown(name.into());
    };
    // No function of this file is the kernel, so an empty item takes its place.
    let (mentions, nothing) = (mentions(file), Item::empty());
    let mut lowerer = Lowerer::new(spec, file, &nothing, &mentions, known, tables);
    if lowerer.tables.scopes.is_empty() {
        lowerer.tables.scopes.push(FxHashMap::default());
        for other in &file.parsed.items {
            lowerer
                .within(&file.expanded, other, Role::Caller)
                .declare_item();
        }
        lowerer.share_variables(|var| {
            !is_static(file, var) || file.symbols.symbol(&var.name) != &*var.name
        });
    }
    lowerer
        .within(&file.expanded, item, Role::Callee)
        .defined(name)
}

/// Whether the variable's declaration has the keyword `static`.
fn is_static(file: &File, var: &Var) -> bool {
    let tokens = file.item_at(key(var)).unwrap_or_default();
    file.expanded.words(tokens).any(|word| word == "static")
}
