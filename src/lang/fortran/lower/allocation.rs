//! Local arrays that are allocated once, outside any construct. They are arrays of variable length.

use super::symbol::array_type;
use super::{Bounds, Key, Lowered, Lowerer, Symbol};
use crate::lang::fortran::syntax::expression::{Argument, Node, arguments};
use crate::loops::ir::{Expr, Stmt};

impl Lowerer<'_> {
    /// The declarations that `allocate(list)` amounts to. The statement itself must stay.
    pub(super) fn allocate(&mut self, list: &str) -> Lowered<Vec<Stmt>> {
        let mut stmts = Vec::new();
        for item in arguments(list)? {
            match item {
                Argument::Value(Node::Apply(name, shape)) if self.at.nesting == 0 => {
                    let key = self.own_allocatable(name)?;
                    if matches!(self.symbols.get(&key), Some(Ok(_))) {
                        return Err(format!("allocating `{name}` again"));
                    }
                    self.allocated(key, &shape, &mut stmts)?;
                }
                Argument::Keyword("stat", Node::Name(status)) => {
                    self.note_hidden(status);
                    let status = self.expr(&Node::Name(status))?;
                    self.note_assigned(&status);
                    stmts.push(Stmt::assign(status, Expr::int(0)));
                }
                _ => return Err("this `allocate`".to_owned()),
            }
        }
        let origin = self.origin(self.at.statement..self.at.statement);
        Ok(stmts
            .into_iter()
            .map(|stmt| Stmt::new(stmt.kind().clone(), origin.clone()))
            .collect())
    }

    pub(super) fn own_allocatable(&self, name: &str) -> Lowered<Key> {
        let is_own = |key: &Key| {
            let entity = self.entity(key);
            let is_plain = entity.has("allocatable")
                && !entity.has("dummy")
                && !entity.has("save")
                && !entity.has("target");
            is_plain
                && key.0 == self.program.units[self.kernel].scope
                && !self.known.reshaped.contains(key)
        };
        self.key(name)
            .filter(is_own)
            .ok_or_else(|| format!("the way in which `{name}` is allocated"))
    }

    fn allocated(&mut self, key: Key, shape: &[Argument], stmts: &mut Vec<Stmt>) -> Lowered<()> {
        let mut bounds = Vec::new();
        for (dimension, given) in shape.iter().enumerate() {
            let mut kept = |node: &Node, inquiry| -> Lowered<Expr> {
                let (value, var) = (
                    self.integer(node)?,
                    self.inquiry(&key, inquiry, dimension + 1),
                );
                stmts.push(Stmt::declare(&var, Some(value)));
                Ok(var.expr())
            };
            let (low, high) = match given {
                Argument::Value(high) => (Expr::int(1), high),
                Argument::Range([Some(low), Some(high), None]) => (kept(low, "lbound")?, high),
                _ => return Err("this `allocate`".to_owned()),
            };
            bounds.push(Bounds {
                low,
                high: Some(kept(high, "ubound")?),
            });
        }
        let ty = array_type(self.element_type(&key)?, &bounds).ok_or("this `allocate`")?;
        let var = self
            .declared(&key, ty)
            .with(|var| var.used_elsewhere = true);
        stmts.push(Stmt::declare(&var, None));
        self.symbols.insert(key, Ok(Symbol::Array(var, bounds)));
        Ok(())
    }
}
