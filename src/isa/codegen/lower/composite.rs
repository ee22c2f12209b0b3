//! Numbers of several registers, and members of packed records.
//!
//! A complex number lies in memory like a `struct`. The copies that its operators make are sealed, so
//! each load is answered by the store before it, and the stores then go too.

use super::Lowering;
use crate::isa::codegen::alias::Object;
use crate::isa::codegen::graph::{Traits, Value};
use crate::loops::ir::{DataModel, Expr, Record, Type};

/// Whether the object's address may be no multiple of what its type asks for.
pub fn is_unaligned(object: &Expr) -> bool {
    (object.holders()).any(|record| record.align < DataModel::LP64.align(object.ty()))
}

impl Lowering<'_> {
    /// Stack room for a value that is no variable of the source.
    pub(super) fn room(&mut self, ty: &Type, object: fn(u32) -> Object) -> Value {
        self.stack_top = self.stack_top.wrapping_sub(ty.bytes().unwrap_or(1)) & !15;
        // Variables have the small numbers.
        let traits = Traits::pointer(object(self.stack_top as u32 | 1 << 31));
        self.graph.input(self.stack_top, self.depth(), traits)
    }

    /// The value, where it may be merged with another: the address of a sealed copy must stay known.
    pub(super) fn unsealed(&mut self, value: Value, ty: &Type) -> Value {
        if !ty.is_composite_number()
            || !matches!(self.graph.traits(value).object, Some(Object::Sealed(_)))
        {
            return value;
        }
        let room = self.room(ty, Object::Private);
        self.write(room, ty, value, false);
        room
    }

    pub(super) fn copy_parts(
        &mut self,
        dest: Value,
        source: Value,
        number: &Record,
        is_volatile: bool,
    ) {
        for part in &number.fields {
            let [to, from] = [dest, source].map(|start| self.graph.plus(start, part.offset as i64));
            let value = match part.ty.is_scalar() {
                true => self.load(from, &part.ty, false),
                false => from,
            };
            self.write(to, &part.ty, value, is_volatile);
        }
    }

    pub(super) fn read_unaligned(&mut self, address: Value, ty: &Type) -> Value {
        let room = self.room(ty, Object::Private);
        self.fill(room, Some(address), ty.bytes().unwrap_or(0), 1);
        if ty.is_scalar() {
            self.load(room, ty, false)
        } else {
            room
        }
    }

    pub(super) fn write_unaligned(&mut self, address: Value, ty: &Type, value: Value) {
        let room = self.room(ty, Object::Private);
        self.write(room, ty, value, false);
        self.fill(address, Some(room), ty.bytes().unwrap_or(0), 1);
    }
}
