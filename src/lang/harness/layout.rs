//! Addresses for the regions.

use super::data::checked_size;
use super::memory::{Memory, Region};
use crate::Result;
use crate::lang::Target;
use crate::loops::ir::{Expr, Kernel, Storage, Type, Var, VarId};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The address of the first array, on a 64-bit target.
pub const DATA_START: u64 = 0x1_4000_0000;
/// A cache line. A microcontroller has no memory to spare for that around what is smaller.
const ALIGNMENT: u64 = 64;
const BARE_ALIGNMENT: u64 = 16;

/// Where a variant's data lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// By rising address, each on a boundary: the arrays in declaration order, then the
    /// global scalars. Local arrays are not among them: they belong on the stack.
    pub objects: Vec<Object>,
    pub start: u64,
    /// The globals that lie in flash instead, by rising address.
    pub constants: Vec<Object>,
    /// See [`Memory::aims`].
    aims: BTreeMap<VarId, Option<(usize, u64)>>,
}

/// A piece of memory that exists before the kernel starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// The global that it is, or the pointer (an argument or a global) that leads to it.
    pub var: Var,
    /// How many pointers lie between `var` and it: 0 for a global itself. A `struct` that is passed
    /// by value is copied from an object of depth 1.
    pub depth: usize,
    /// With constant extents.
    pub ty: Type,
    pub address: u64,
    pub bytes: u64,
    /// How many bytes into it the pointer points: not 0 where the kernel reads `p[-1]`.
    pub entry: u64,
    /// Whether a global's initialiser points to it.
    pub is_aimed_at: bool,
    /// Its global name, if it is a variable that only other files declare.
    pub symbol: Option<String>,
    /// The functions that it points to, each after the pointer's offset.
    pub callbacks: Vec<(u64, String)>,
    pub(super) region: usize,
}

impl Layout {
    pub(super) fn new(memory: &Memory, variant: &Kernel, target: &Target) -> Result<Self> {
        let (start, is_bare) = (target.data_start, target.isa.is_some());
        let mut order: Vec<_> = memory.regions.iter().enumerate().collect();
        order.sort_by_key(|(_, region)| region.depth == 0 && region.element.is_scalar());
        let mut layout = Self {
            objects: Vec::new(),
            start,
            constants: Vec::new(),
            aims: memory.aims.clone(),
        };
        // There, the linker places what has no name outside its function.
        let is_nameless = |own: &Region| {
            own.depth == 0
                && own.var.storage == Storage::LocalStatic
                && !memory.symbols.contains_key(&own.var.id)
        };
        // A string that a global points to needs an address that is known here, so it gets a copy.
        let holders = memory.regions.iter().filter(|own| !is_nameless(own));
        let aimed: Vec<_> = holders
            .flat_map(|own| &own.aimed)
            .map(|(_, target, _)| *target)
            .collect();
        order.retain(|(number, own)| !is_bare || !is_nameless(own) || aimed.contains(number));
        for (number, region) in order {
            let var = variant
                .globals
                .iter()
                .find(|global| global.id == region.var.id)
                .unwrap_or(&region.var)
                .clone();
            let count = region
                .count
                .zip(memory.groups(number))
                .and_then(|(count, groups)| i64::try_from(count.checked_mul(groups)?).ok());
            let ty = match region.depth {
                0 => var.ty.clone(),
                _ => fixed(&region.element, memory).array(Expr::int(count.unwrap_or(-1))),
            };
            let is_constant = region.depth == 0 && var.qualifiers.is_const && !is_nameless(region);
            let (list, start) = match target.constants_start.filter(|_| is_constant) {
                Some(start) => (&mut layout.constants, start),
                None => (&mut layout.objects, start),
            };
            let bytes = checked_size(&region.name, ty.bytes())? as u64;
            let least = if is_bare { BARE_ALIGNMENT } else { ALIGNMENT };
            let alignment = bytes.next_power_of_two().clamp(least, ALIGNMENT);
            let address = end_of(list).unwrap_or(start).next_multiple_of(alignment);
            checked_size(&region.name, Some(address - start + bytes))?;
            list.push(Object {
                var,
                depth: region.depth,
                ty,
                address,
                bytes,
                entry: memory.entry(number),
                is_aimed_at: aimed.contains(&number),
                symbol: (memory.symbols.get(&region.var.id).cloned()).filter(|_| region.depth == 0),
                callbacks: (memory.callbacks.range((number, 0)..(number + 1, 0)))
                    .map(|((_, offset), name)| (*offset, name.clone()))
                    .collect(),
                region: number,
            });
        }
        Ok(layout)
    }

    /// The address of a global variable, or the value of a pointer argument.
    pub fn address(&self, var: &Var) -> Option<u64> {
        let is_null = self.aims.get(&var.id) == Some(&None);
        let found = self
            .place(var)
            .map(|(object, offset)| object.address + offset);
        found.or(is_null.then_some(0))
    }

    /// The object that a global is or that a pointer argument leads into, and how far.
    pub fn place(&self, var: &Var) -> Option<(&Object, u64)> {
        if let Some(aim) = self.aims.get(&var.id) {
            let (region, offset) = (*aim)?;
            return Some((self.all().find(|object| object.region == region)?, offset));
        }
        let depth = usize::from(!var.is_static());
        let object =
            (self.all()).find(|object| object.var.id == var.id && object.depth == depth)?;
        Some((object, object.entry))
    }

    /// How far from the start an object lies.
    pub fn offset(&self, object: &Object) -> u64 {
        object.address - self.start
    }

    /// The address after the last of `objects`.
    pub fn end(&self) -> u64 {
        end_of(&self.objects).unwrap_or(self.start)
    }

    pub fn constants_end(&self) -> Option<u64> {
        end_of(&self.constants)
    }

    pub fn all(&self) -> impl Iterator<Item = &Object> + Clone {
        self.constants.iter().chain(&self.objects)
    }

    /// A region's bytes as they lie here: in padded rows, and with their pointers of `width` bytes set.
    pub(super) fn placed(
        &self,
        memory: &Memory,
        object: &Object,
        plain: &Arc<[u8]>,
        width: usize,
    ) -> Arc<[u8]> {
        let pointers = memory.pointers(object.region);
        if pointers.is_empty() && plain.len() as u64 == object.bytes {
            return plain.clone();
        }
        let mut bytes = match object.depth {
            0 => reshaped(plain, &memory.regions[object.region].element, &object.ty),
            _ => plain.to_vec(),
        };
        for (offset, region, into) in pointers {
            let start = self
                .all()
                .find(|target| target.region == region)
                .map_or(0, |target| target.address);
            bytes[offset as usize..][..width]
                .copy_from_slice(&start.wrapping_add_signed(into).to_le_bytes()[..width]);
        }
        bytes.into()
    }
}

/// Even an empty object has an address of its own.
fn end_of(objects: &[Object]) -> Option<u64> {
    let last = objects.last()?;
    Some(last.address + last.bytes.max(1))
}

/// `ty`, with the values of the variables in its extents.
fn fixed(ty: &Type, memory: &Memory) -> Type {
    match ty {
        Type::Array(element, extent) => {
            let count = extent
                .eval(&|var| memory.scalar(var))
                .and_then(|count| i64::try_from(count.as_int()?).ok());
            fixed(element, memory).array(Expr::int(count.unwrap_or(-1)))
        }
        other => other.clone(),
    }
}

/// The bytes of an array of type `from` as those of one with other extents. New elements are zero.
pub fn reshaped(bytes: &[u8], from: &Type, to: &Type) -> Vec<u8> {
    let mut made = match (from, to) {
        (Type::Array(row, _), Type::Array(new_row, _)) if row != new_row => bytes
            .chunks(row.bytes().unwrap_or(1).max(1) as usize)
            .flat_map(|bytes| reshaped(bytes, row, new_row))
            .collect(),
        _ => bytes.to_vec(),
    };
    made.resize(to.bytes().unwrap_or(0) as usize, 0);
    made
}
