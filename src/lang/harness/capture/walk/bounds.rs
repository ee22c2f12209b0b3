//! Where the object that a pointer leads into starts and ends.

use super::{Lead, Walk};
use crate::Result;
use crate::lang::harness::capture::convert::Cell;
use crate::lang::harness::data::checked_size;
use crate::lang::harness::memory::with_trailing;
use crate::lang::harness::pointee::all_exprs;
use crate::loops::ir::{BinOp, Expr, ExprKind, IntType, Type};
use std::ops::Range;
use std::rc::Rc;

/// What is taken of an object whose end is not known, such as one that a library allocated.
const UNBOUNDED_BYTES: u64 = 64 << 10;

impl Walk<'_> {
    /// An address where one block ends and the next starts may be meant as either. Where the kernel could
    /// take it as an end, the two become one block, in which both meanings hold.
    pub(super) fn join_neighbours(&mut self) {
        let measures = |expr: &Expr| match expr.kind() {
            ExprKind::Binary(op, left, right) => {
                left.ty().is_pointer() && (right.ty().is_pointer() || *op == BinOp::Sub)
            }
            ExprKind::Assign { op, target, .. } => {
                target.ty().is_pointer() && *op == Some(BinOp::Sub)
            }
            _ => false,
        };
        let has_ends = all_exprs(self.source.kernel()).into_iter().any(measures);
        let leads = || {
            self.leads
                .iter()
                .flatten()
                .filter(|lead| has_ends && lead.cell.is_plain)
        };
        for lead in leads() {
            let before = self.blocks.range(..lead.address).next_back();
            let Some((&start, _)) = before.filter(|(_, end)| **end == lead.address) else {
                continue;
            };
            let is_begun = |other: &Lead| {
                other.cell.own == lead.cell.own && (start..lead.address).contains(&other.address)
            };
            if leads().any(is_begun)
                && let Some(end) = self.blocks.remove(&lead.address)
            {
                self.blocks.insert(start, end);
            }
        }
    }

    /// How much is taken around a pointer, and as what.
    pub(super) fn extent(
        &mut self,
        lead: &Lead,
        block: Option<Range<u64>>,
    ) -> Result<(Range<u64>, Rc<Cell>)> {
        let (address, cell) = (lead.address, lead.cell.clone());
        if let Some(cells) = self.stated_cells(lead)? {
            self.memory.is_as_captured = false;
            return Ok((address..address + cells * cell.host_bytes, cell));
        }
        let Some(block) = block else {
            self.memory.is_as_captured = false;
            return Ok((address..address + self.guessed_bytes(lead), cell));
        };
        let last = |ty: &Type| {
            ty.as_record()?
                .trailing_array()
                .map(|own| (own.offset, own.ty.element().and_then(Type::bytes)))
        };
        if let (Some((offset, Some(stride @ 1..))), Some(_)) = (last(&cell.host), last(&cell.own)) {
            let count = (block.end - address).saturating_sub(offset) / stride;
            let whole = self.cell(
                &with_trailing(&cell.host, count),
                &with_trailing(&cell.own, count),
            );
            return Ok((address..address + whole.host_bytes, whole));
        }
        // What follows a block at once may be an object with no name, such as a string.
        let mut others = self.leads.iter().flatten();
        if address == block.end
            && !others.any(|own| own.cell.own == cell.own && block.contains(&own.address))
        {
            self.memory.is_as_captured = false;
            let before = if cell.is_plain {
                (address - block.start) / cell.host_bytes
            } else {
                0
            };
            return Ok((
                address - before * cell.host_bytes..address + self.guessed_bytes(lead).max(1),
                cell,
            ));
        }
        let start = address - (address - block.start) / cell.host_bytes * cell.host_bytes;
        Ok((start..block.end.max(start + 1), cell))
    }

    /// What the experiment's `extents` say.
    fn stated_cells(&self, lead: &Lead) -> Result<Option<u64>> {
        let mut extents = self.source.inputs().extents.iter();
        let Some((_, expr)) = extents.find(|(key, _)| key.replace("->", ".") == lead.name) else {
            return Ok(None);
        };
        let count = expr.eval(&|var| self.memory.arguments.get(&var.id).copied());
        let count = count.and_then(|count| u64::try_from(count.as_int()?).ok());
        let row = lead
            .element
            .bytes_with(&|var| self.memory.arguments.get(&var.id).copied());
        let bytes = count.and_then(|count| count.checked_mul(row.unwrap_or(1)));
        Ok(Some(
            (checked_size(&lead.name, bytes)? as u64)
                .div_ceil(lead.cell.own_bytes)
                .max(1),
        ))
    }

    /// Of a string, a compound literal, or what a library allocated.
    fn guessed_bytes(&self, Lead { address, cell, .. }: &Lead) -> u64 {
        let (next, bytes) = (
            self.blocks.range(address..).next(),
            self.snapshot.from(*address),
        );
        let room = next
            .map_or(u64::MAX, |(start, _)| start - address)
            .min(bytes.len() as u64);
        let text = matches!(cell.own, Type::Int(IntType::Char | IntType::CharUnsigned))
            .then(|| bytes.iter().position(|&byte| byte == 0))
            .flatten();
        match text {
            Some(length) => length as u64 + 1,
            // What follows it would be taken for more pointers.
            None if cell.has_pointers() => cell.host_bytes,
            None => room.min(UNBOUNDED_BYTES),
        }
    }
}
