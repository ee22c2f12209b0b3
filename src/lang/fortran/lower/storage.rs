//! Where a variable lives, what else may reach it, and its first value.

use super::{Key, Lowered, Lowerer};
use crate::lang::fortran::syntax::expression::parse;
use crate::lang::fortran::syntax::scope::{Entity, Scope};
use crate::lang::fortran::syntax::text;
use crate::lang::fortran::syntax::unit::Sort;
use crate::loops::ir::{Expr, Init, Storage, Type, Var};

impl Lowerer<'_> {
    /// Whether a procedure within the variable's own unit, other than the kernel, names it.
    fn is_named_within(&self, (scope, name): &Key) -> bool {
        let host = self.program.scopes[*scope].unit;
        let mut inner = self
            .program
            .units
            .iter()
            .filter(|unit| unit.host == Some(host));
        inner.any(|unit| {
            let mut declarations = self.program.statements[unit.declarations.clone()].iter();
            let is_named = unit.mentions.contains(name)
                || declarations.any(|own| text::words(&own.text).any(|(_, word)| word == name));
            is_named && self.program.entity(unit.scope, name).is_none()
        })
    }

    pub(super) fn storage(&self, key: &Key, entity: &Entity) -> Storage {
        let (scope, unit) = (&self.program.scopes[key.0], self.program.unit_of(key.0));
        let is_saved = entity.has("save") || entity.value.is_some() || scope.saves_all;
        let is_hosts = !self.callers.contains(&scope.unit);
        let is_mains = unit.sort == Sort::Program
            && (!entity.shape.is_empty() || is_saved || self.is_named_within(key));
        match () {
            () if entity.has("dummy") && !is_hosts => Storage::Param,
            () if entity.has("parameter") => Storage::LocalStatic,
            () if entity.common.is_some()
                || is_hosts
                || is_mains && !self.program.is_block(key.0) =>
            {
                Storage::Global
            }
            () if is_saved && unit.result.as_ref() != Some(&key.1) => Storage::LocalStatic,
            () => Storage::Local,
        }
    }

    /// Whether `equivalence`, or another declaration of its `common` block, may give its memory a second name.
    fn has_alias(&self, key: &Key, entity: &Entity) -> bool {
        let is_visible = |unit: usize| {
            let mut hosts =
                std::iter::successors(Some(self.kernel), |&own| self.program.units[own].host);
            self.program.units[unit].sort == Sort::Module || hosts.any(|own| own == unit)
        };
        let mut visible = self
            .program
            .scopes
            .iter()
            .enumerate()
            .filter(|(_, own)| is_visible(own.unit));
        let shares = |(at, scope): (usize, &Scope)| {
            let mut members = scope
                .entities
                .values()
                .filter(|own| own.common == entity.common);
            members.any(|own| at != key.0 || own.has("equivalence"))
        };
        entity.has("equivalence") || entity.common.is_some() && visible.any(shares)
    }

    /// A variable that is no pointer in the IR.
    pub(super) fn object(&mut self, key: &Key, entity: &Entity, ty: Type) -> Lowered<Var> {
        let storage = self.storage(key, entity);
        let is_static = !matches!(storage, Storage::Param | Storage::Local);
        if is_static && (ty.bytes().is_none() || self.program.is_block(key.0)) {
            return Err(format!("the way in which `{}` is saved", key.1));
        }
        let init = entity
            .value
            .as_deref()
            .and_then(|text| self.first_value(text, &ty));
        if entity.has("parameter") && init.is_none() {
            return Err(format!("the value of `{}`", key.1));
        }
        let has_alias = self.has_alias(key, entity);
        let is_hidden = entity.has("namelist") || !is_static && self.is_named_within(key);
        let var = self.declared(key, ty).with(|var| {
            (var.storage, var.init, var.has_alias) = (storage, init, has_alias);
            var.qualifiers.is_const = entity.has("parameter");
            var.qualifiers.is_volatile = entity.has("volatile");
            var.is_per_thread = entity.has("threadprivate");
            var.address_taken =
                has_alias || entity.has("target") || self.known.addressed.contains(key);
            var.used_elsewhere = is_hidden || is_static || self.known.named_by_opaque.contains(key);
            var.set_elsewhere =
                (is_hidden || self.known.set_by_opaque.contains(key)) && !entity.has("intent(in)");
        });
        match storage {
            Storage::Param => {}
            Storage::Local => self.locals.push((key.0, var.clone())),
            _ => self.globals.push(var.clone()),
        }
        Ok(var)
    }

    /// A constant, or a list of constants for an array of one dimension.
    fn first_value(&mut self, text: &str, ty: &Type) -> Option<Init> {
        let Type::Array(element, extent) = ty else {
            let value = self.expr(&parse(text).ok()?).ok()?.const_value()?;
            return Expr::constant(value, ty).map(Init::Value);
        };
        let items = text::items(text::bracketed(text)?.0.trim_matches('/'));
        let is_whole = extent.const_int() == i64::try_from(items.len()).ok();
        let values = items
            .into_iter()
            .map(|item| self.first_value(item, element).filter(|_| is_whole));
        values.collect::<Option<_>>().map(Init::List)
    }
}
