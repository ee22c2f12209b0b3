//! What a name stands for: a variable with its place in memory, or a constant.

use super::{Bounds, Key, Lowered, Lowerer, Named, Position, Symbol};
use crate::lang::fortran::syntax::expression::parse;
use crate::lang::fortran::syntax::scope::Entity;
use crate::lang::fortran::syntax::text;
use crate::lang::fortran::syntax::unit::{Meaning, Sort};
use crate::lang::fortran::types::is_number;
use crate::loops::ir::{BinOp, DataModel, Expr, Qualifiers, Storage, Type, Var};

/// The most declarations in a row that each need the next.
const MAX_DEPTH: usize = 16;

impl Bounds {
    /// The number of elements, unless the upper bound is `*`.
    pub fn extent(&self) -> Option<Expr> {
        let high = self.high.clone()?;
        let made = match self.low.const_int() {
            Some(low) => high.plus(1i64.checked_sub(low)?),
            None => Expr::binary(BinOp::Sub, high, self.low.clone()).plus(1),
        };
        Some(
            made.const_int()
                .map_or(made, |count| Expr::int(count.max(0))),
        )
    }
}

/// An array of `element` with these dimensions. None if one has no end.
pub fn array_type(element: Type, bounds: &[Bounds]) -> Option<Type> {
    bounds
        .iter()
        .try_fold(element, |ty, own| Some(ty.array(own.extent()?)))
}

fn holder(entity: &Entity) -> &'static str {
    ["allocatable", "pointer"]
        .into_iter()
        .find(|own| entity.has(own))
        .unwrap_or_default()
}

fn has_descriptor(entity: &Entity) -> bool {
    entity.shape.iter().any(|own| own.ends_with(':'))
}

impl Lowerer<'_> {
    /// None if it is no variable of a scope that was read.
    pub(super) fn key(&self, name: &str) -> Option<Key> {
        match self.program.meaning(self.at.scope, name) {
            Meaning::Declared(scope, own) => Some((scope, own)),
            Meaning::Implicit(scope) => Some((scope, name.to_owned())),
            _ => None,
        }
    }

    pub(super) fn entity(&self, (scope, name): &Key) -> Entity {
        let at = self.program.unit_of(*scope).start;
        self.program
            .entity(*scope, name)
            .cloned()
            .unwrap_or(Entity {
                at,
                ..Entity::default()
            })
    }

    pub(super) fn symbol(&mut self, name: &str) -> Lowered<Symbol> {
        if let Some((_, value)) = self.at.formals.iter().find(|(own, _)| own == name) {
            return Ok(Symbol::Value(value.clone()));
        }
        let key = match self.program.meaning(self.at.scope, name) {
            Meaning::Declared(scope, own) => (scope, own),
            Meaning::Implicit(scope) => (scope, name.to_owned()),
            Meaning::Kind(kind) => return Ok(Symbol::Value(Expr::int(kind))),
            Meaning::Procedure(_) => return Err(format!("the procedure `{name}` as a value")),
            Meaning::Hidden(module) => {
                return Err(format!(
                    "`{name}`, which may come from `{module}`, a module whose source is not known,"
                ));
            }
        };
        let symbol = self.defined(&key)?;
        let var = match &symbol {
            Symbol::Value(value) => {
                return Ok(Symbol::Value(self.named_constant(value, name, &key)));
            }
            Symbol::Array(var, _) => var.clone(),
            Symbol::Scalar(object) => object.root().cloned().ok_or("an object with no name")?,
        };
        let is_kernels = self.program.scopes[self.at.scope].unit == self.kernel;
        let is_foreign = self.program.scopes[key.0].unit != self.program.scopes[self.at.scope].unit;
        let may_overlap = self.entity(&key).common.is_some();
        if !is_kernels && (is_foreign && !var.is_static() || may_overlap) {
            return Err(format!("`{name}` outside the kernel"));
        }
        if is_kernels {
            self.note_name(name, &key, &var, &symbol);
        }
        Ok(symbol)
    }

    fn note_name(&mut self, name: &str, key: &Key, var: &Var, symbol: &Symbol) {
        let entity = self.entity(key);
        let bounds = match symbol {
            Symbol::Array(_, bounds) => bounds.clone(),
            _ => Vec::new(),
        };
        let is_mains =
            self.program.unit_of(key.0).sort == Sort::Program && !self.program.is_block(key.0);
        self.rely_on_type(
            name,
            key,
            &entity,
            var.ty.element().map_or(&var.ty, |own| own.dimensions().1),
        );
        self.named.entry(var.id).or_insert(Named {
            text: name.to_owned(),
            bounds,
            holder: holder(&entity),
            has_descriptor: has_descriptor(&entity),
            is_undeclared: is_mains && entity.ty.is_none(),
            is_implicit: self.program.entity(key.0, &key.1).is_none(),
        });
    }

    /// A macro or a named kind may give a variable another type. Its number of digits tells them all apart.
    fn rely_on_type(&mut self, name: &str, key: &Key, entity: &Entity, element: &Type) {
        let size = entity
            .ty
            .as_ref()
            .and_then(|ty| ty.size.as_deref())
            .unwrap_or_default();
        let may_change =
            self.file.reading.is_preprocessed || size.contains(|c: char| c.is_ascii_alphabetic());
        let is_data = !element.is_int() || !entity.shape.is_empty();
        let fact = match (element, element.bytes().unwrap_or(0)) {
            _ if !may_change || !is_data || self.program.is_block(key.0) => return,
            (Type::Struct(_), bytes) => format!("kind({name}) == {}", bytes / 2),
            (Type::Float(_), bytes) => {
                format!("digits({name}) == {}", if bytes == 4 { 24 } else { 53 })
            }
            (_, bytes) if is_number(&Expr::int(0).cast(element)) => {
                format!("digits({name}) == {}", 8 * bytes - 1)
            }
            _ => return,
        };
        self.rely_on(fact);
    }

    fn named_constant(&mut self, value: &Expr, name: &str, key: &Key) -> Expr {
        let Some(constant) = value.const_value() else {
            return self.inexact_constant(value, name);
        };
        if !self.program.is_block(key.0) {
            let suffix = value.ty().bytes().unwrap_or(0);
            self.rely_on(match (is_number(value), constant.as_int()) {
                (true, Some(whole)) if value.ty().bytes() == Some(4) => {
                    format!("{name} == {whole}")
                }
                (true, Some(whole)) => format!("{name} == {whole}_{suffix}"),
                (true, None) if suffix == 4 => {
                    format!("abs({name} - ({:?}_4)) <= 0", constant.as_f64() as f32)
                }
                (true, None) => format!("abs({name} - ({:?}_8)) <= 0", constant.as_f64()),
                _ if value.ty().bytes() == Some(4) => {
                    format!("({name} .eqv. .{}.)", constant.is_true())
                }
                _ => format!("transfer({name}, 0_1) == {}", constant.as_f64()),
            });
        }
        self.spelled(value.clone(), name)
    }

    fn defined(&mut self, key: &Key) -> Lowered<Symbol> {
        if let Some(known) = self.symbols.get(key) {
            return known.clone();
        }
        if self.depth >= MAX_DEPTH {
            return Err(format!("a chain of over {MAX_DEPTH} declarations"));
        }
        let entity = self.entity(key);
        let position = Position {
            scope: key.0,
            statement: entity.at,
            ..Position::default()
        };
        self.symbols.insert(
            key.clone(),
            Err(format!("`{}` in its own declaration", key.1)),
        );
        self.depth += 1;
        let made = self.from(position, |this| this.define(key, &entity));
        self.depth -= 1;
        self.symbols.insert(key.clone(), made.clone());
        made
    }

    /// Defines the named constants of every scope in the order of their statements, so that a long
    /// chain of them is no deep recursion.
    pub(super) fn define_constants(&mut self) {
        let scopes = self.program.scopes.iter().enumerate();
        let entities = scopes.flat_map(|(scope, own)| {
            own.entities
                .iter()
                .map(move |(name, entity)| (entity, scope, name))
        });
        let mut constants: Vec<_> = entities
            .filter(|(entity, ..)| entity.has("parameter") && entity.shape.is_empty())
            .collect();
        constants.sort_by_key(|(entity, ..)| entity.at);
        for (_, scope, name) in constants {
            self.defined(&(scope, name.clone())).ok();
        }
    }

    pub(super) fn element_type(&mut self, (scope, name): &Key) -> Lowered<Type> {
        let spec = self
            .program
            .type_of(*scope, name)
            .ok_or_else(|| format!("`{name}`, which has no type,"))?;
        self.resolved(&spec)
            .map_err(|what| format!("{what} (`{name}`)"))
    }

    fn define(&mut self, key: &Key, entity: &Entity) -> Lowered<Symbol> {
        let (name, element) = (&key.1, self.element_type(key)?);
        let owner = self.program.scopes[key.0].unit;
        let is_procedure = matches!(
            self.program.units[owner].sort,
            Sort::Subroutine | Sort::Function
        );
        if is_procedure && !self.callers.contains(&owner) && !entity.has("parameter") {
            return Err(format!("`{name}`, a variable of the procedure around,"));
        }
        let odd = [
            "external",
            "generic",
            "enumerator",
            "codimension",
            "asynchronous",
        ];
        if let Some(attribute) = odd.into_iter().find(|own| entity.has(own)) {
            return Err(format!("the {attribute} `{name}`"));
        }
        match (entity.shape.is_empty(), entity.has("parameter")) {
            (true, true) => {
                let value = self.expr(&parse(entity.value.as_deref().unwrap_or_default())?)?;
                let value = self.converted(value, &element)?;
                Ok(Symbol::Value(
                    value
                        .const_value()
                        .and_then(|own| Expr::constant(own, &element))
                        .unwrap_or(value),
                ))
            }
            (true, false) if !holder(entity).is_empty() => {
                Err(format!("the {} scalar `{name}`", holder(entity)))
            }
            (true, false) => self.scalar(key, entity, element),
            (false, _) => self.array(key, entity, element),
        }
    }

    fn scalar(&mut self, key: &Key, entity: &Entity, ty: Type) -> Lowered<Symbol> {
        let is_assigned = self.known.assigned.contains(key) && !entity.has("value");
        // An absent argument must not be read early, and one that is a target may change behind its name.
        let is_in_memory = is_assigned
            || ["optional", "target", "volatile"]
                .iter()
                .any(|own| entity.has(own));
        if entity.has("dummy") && is_in_memory {
            let var = self.pointer(key, entity, ty, Some(Expr::int(1)));
            return Ok(Symbol::Scalar(var.expr().index(Expr::int(0))));
        }
        Ok(Symbol::Scalar(self.object(key, entity, ty)?.expr()))
    }

    fn array(&mut self, key: &Key, entity: &Entity, element: Type) -> Lowered<Symbol> {
        let (name, is_dummy) = (&key.1, entity.has("dummy"));
        let is_kernels = self.program.scopes[key.0].unit == self.kernel;
        if has_descriptor(entity) {
            let is_given = if is_dummy {
                is_kernels
            } else {
                !is_kernels && self.storage(key, entity) == Storage::Global
            };
            let is_reset = !holder(entity).is_empty() && entity.has("intent(out)");
            if !is_given || is_reset || self.known.reshaped.contains(key) {
                return Err(format!("the way in which `{name}` gets its bounds"));
            }
        }
        let mut bounds = Vec::new();
        for (dimension, text) in entity.shape.iter().enumerate() {
            bounds.push(self.bounds(key, entity, dimension + 1, text)?);
        }
        let endless = || format!("the shape of `{name}`");
        let var = match bounds.split_last_mut() {
            Some((last, rest)) if is_dummy || has_descriptor(entity) => {
                // Old code declares `a(1)` for `a(*)`.
                last.high.take_if(|high| high.const_int() == Some(1));
                self.pointer(
                    key,
                    entity,
                    array_type(element, rest).ok_or_else(endless)?,
                    last.extent(),
                )
            }
            _ => self.object(
                key,
                entity,
                array_type(element, &bounds).ok_or_else(endless)?,
            )?,
        };
        if has_descriptor(entity) && !is_dummy {
            self.further_params.push(var.clone());
        }
        Ok(Symbol::Array(var, bounds))
    }

    fn bounds(
        &mut self,
        key: &Key,
        entity: &Entity,
        dimension: usize,
        text: &str,
    ) -> Lowered<Bounds> {
        let (low, high) = text::cut(text, ":").unwrap_or(("", text));
        let low = match low {
            "" if !holder(entity).is_empty() => self.passed_bound(key, "lbound", dimension),
            "" => Expr::int(1),
            _ => self.bound(key, low)?,
        };
        let high = match (high, low.const_int()) {
            ("*", _) => None,
            ("", Some(low)) => Some(
                self.passed_bound(key, "size", dimension)
                    .plus(low.saturating_sub(1)),
            ),
            ("", None) if holder(entity).is_empty() => Some(
                Expr::binary(
                    BinOp::Add,
                    low.clone(),
                    self.passed_bound(key, "size", dimension),
                )
                .plus(-1),
            ),
            ("", None) => Some(self.passed_bound(key, "ubound", dimension)),
            _ => Some(self.bound(key, high)?),
        };
        Ok(Bounds { low, high })
    }

    /// An array keeps the bounds that it had on entry, but the IR has only the expression.
    fn bound(&mut self, key: &Key, text: &str) -> Lowered<Expr> {
        let made = self.expr(&parse(text)?)?;
        let is_assigned = |var: &Var| {
            self.keys
                .get(&var.id)
                .is_some_and(|own| self.known.assigned.contains(own))
        };
        let changes = made.any(&mut |part| {
            part.as_var()
                .is_some_and(|var| is_assigned(var) || !var.ty.is_int())
        });
        match made.const_int() {
            _ if changes || !made.ty().is_int() => {
                Err(format!("a bound of `{}` that may change, `{text}`,", key.1))
            }
            Some(value) => Ok(Expr::int(value)),
            None => Ok(made),
        }
    }

    /// A parameter for what an array's descriptor says.
    fn passed_bound(&mut self, key: &Key, inquiry: &str, dimension: usize) -> Expr {
        let var = self
            .inquiry(key, inquiry, dimension)
            .with(|var| var.storage = Storage::Param);
        self.further_params.push_mut(var).expr()
    }

    /// A variable that the source writes as `size(a, 1)`.
    pub(super) fn inquiry(&mut self, (_, name): &Key, inquiry: &str, dimension: usize) -> Var {
        let var = self.variable(&format!("{name}_{inquiry}{dimension}"), Type::INT);
        let text = format!("{inquiry}({name}, {dimension})");
        self.named.insert(
            var.id,
            Named {
                text,
                ..Named::default()
            },
        );
        var.with(|var| var.origin = self.here().into())
    }

    /// Only a pointer or a target may overlap another array.
    fn pointer(&mut self, key: &Key, entity: &Entity, target: Type, extent: Option<Expr>) -> Var {
        let of_target = Qualifiers {
            is_volatile: entity.has("volatile"),
            ..Qualifiers::default()
        };
        let ty = DataModel::LP64.pointer(target, of_target);
        self.declared(key, ty).with(|var| {
            var.qualifiers.is_restrict = !entity.has("pointer") && !entity.has("target");
            (var.storage, var.declared_extent) = (Storage::Param, extent);
        })
    }

    pub(super) fn declared(&mut self, key: &Key, ty: Type) -> Var {
        let var = self
            .variable(&key.1, ty)
            .with(|var| var.origin = self.here().into());
        self.keys.insert(var.id, key.clone());
        var
    }

    /// Notes that the object is assigned to.
    pub(super) fn note_assigned(&mut self, object: &Expr) {
        self.seen.assigned.extend(
            object
                .root()
                .and_then(|var| self.keys.get(&var.id))
                .cloned(),
        );
    }
}
