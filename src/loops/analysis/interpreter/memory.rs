//! Loads and stores.

use super::unknown::{NOWHERE, UNKNOWN};
use super::{Address, Interpreter, Run, Stop};
use crate::loops::analysis::MAX_BYTES;
use crate::loops::ir::{
    Callee, Constant, Expr, ExprKind, FloatType, IntType, Kernel, Shape, Stmt, Type,
};
use rustc_hash::FxHashSet;

static BYTE: Type = Type::Int(IntType::UChar);
/// Larger objects are taken to be zero when they are declared, and not cleared on later visits.
const MAX_CLEARED: u64 = 1 << 12;

/// The scalars of a value, each with its offset.
pub type Parts = Vec<(i128, Type, Constant)>;

/// Whether the kernel may read as one type what was written as another.
pub fn may_pun(kernel: &Kernel) -> bool {
    let (mut open, mut entered): (Vec<&Stmt>, _) =
        (kernel.body.iter().collect(), FxHashSet::default());
    let mut found = false;
    while let Some(stmt) = open.pop() {
        stmt.walk_exprs(&mut |expr| match expr.kind() {
            ExprKind::Call(Callee::Defined(function), _)
                if entered.insert(std::sync::Arc::as_ptr(function)) =>
            {
                open.extend(&function.body)
            }
            ExprKind::Cast(inner) => found |= is_pun(inner.ty(), expr.ty()),
            _ => found |= expr.ty().shape() == Some(Shape::Union),
        });
    }
    found
}

/// A `void *` leads to what it is converted to, but one that is made may be converted to anything.
fn is_pun(from: &Type, to: &Type) -> bool {
    let cell = |ty: &Type| Some(ty.element()?.dimensions().1.clone());
    matches!(cell(from).zip(cell(to)), Some((from, to)) if from != to && from != Type::Void)
}

impl Interpreter<'_> {
    pub(super) fn load(&mut self, packed: i128, ty: &Type, at: &Expr) -> Run<Constant> {
        let Address { block, offset, .. } = Address::of(packed);
        let bytes = self.size(ty)?.max(1);
        match self
            .spans
            .get(block)
            .filter(|_| block > 0)
            .ok_or(Stop::Undecided)?
        {
            Some((start, end)) if offset < *start || offset + bytes > *end => {
                let (element, count) = ((offset - start).div_euclid(bytes), (end - start) / bytes);
                return self.fault(at, format!("is element {element} of an array of {count}"));
            }
            Some(_) => {}
            None if offset.abs() > i128::from(MAX_BYTES) => {
                return self.fault(at, format!("is element {} of its array", offset / bytes));
            }
            None => {
                let span = self.touched.entry(block - 1).or_insert((0, 0));
                *span = (span.0.min(offset), span.1.max(offset + bytes));
            }
        }
        let value = match self.is_by_bytes {
            true => self.assembled(packed, ty, bytes),
            false => self
                .stored
                .get(&packed)
                .copied()
                .or_else(|| self.first(packed, ty)),
        };
        Ok(match value {
            None | Some(UNKNOWN) => UNKNOWN,
            Some(value) => value.convert(ty).unwrap_or(value),
        })
    }

    /// What a load finds before any store.
    fn first(&self, packed: i128, ty: &Type) -> Option<Constant> {
        let Address {
            block,
            group,
            offset,
        } = Address::of(packed);
        match block <= self.inputs.region_count() {
            true => self.inputs.first_value(block - 1, group, offset, ty),
            false => Some(Constant::Int(0)),
        }
    }

    /// A value from its bytes. An address is kept whole in its first.
    fn assembled(&self, packed: i128, ty: &Type, bytes: i128) -> Option<Constant> {
        let places = packed..packed + bytes.min(8);
        if !places.clone().any(|at| self.stored.contains_key(&at))
            && let Some(value) = self.first(packed, ty)
        {
            return Some(value);
        }
        if let Some(&address @ Constant::Int(256..)) = self.stored.get(&packed) {
            return ty.is_pointer().then_some(address);
        }
        let word = places
            .rev()
            .try_fold(0u64, |word, at| Some(word << 8 | u64::from(self.byte(at)?)))?;
        Some(match ty {
            Type::Float(FloatType::Float) => Constant::Float(f32::from_bits(word as u32).into()),
            Type::Float(_) => Constant::Float(f64::from_bits(word)),
            _ => Constant::Int(word.into()),
        })
    }

    fn byte(&self, packed: i128) -> Option<u8> {
        if let Some(stored) = self.stored.get(&packed) {
            return u8::try_from(stored.as_int()?).ok();
        }
        let integers = [
            IntType::UChar,
            IntType::UShort,
            IntType::UInt,
            IntType::ULongLong,
        ]
        .map(Type::Int);
        let floats = [FloatType::Float, FloatType::Double].map(Type::Float);
        integers.iter().chain(&floats).find_map(|ty| {
            let within = packed.rem_euclid(ty.bytes()?.into());
            Some((bits(self.first(packed - within, ty)?, ty)? >> (8 * within)) as u8)
        })
    }

    pub(super) fn store(&mut self, packed: i128, ty: &Type, value: Constant) {
        let value = if self.doubt.is_sure() { value } else { UNKNOWN };
        if !self.is_by_bytes {
            self.stored.insert(packed, value);
            return;
        }
        let word = bits(value, ty);
        for at in 0..ty.bytes().unwrap_or(1).min(8) {
            let byte = word.map(|word| Constant::Int(((word >> (8 * at)) as u8).into()));
            let whole = if at == 0 { value } else { UNKNOWN };
            self.stored
                .insert(packed + i128::from(at), byte.unwrap_or(whole));
        }
    }

    /// Forgets what an earlier visit left in a local variable.
    pub(super) fn clear(&mut self, packed: i128, ty: &Type) {
        for at in 0..ty
            .bytes()
            .filter(|&bytes| bytes <= MAX_CLEARED)
            .unwrap_or(0)
        {
            self.stored.remove(&(packed + i128::from(at)));
        }
    }

    /// Works out a value. That of a record is its address, and is read at once.
    pub(super) fn parts(&mut self, value: &Expr) -> Run<Parts> {
        let (made, ty) = (self.value(value)?, value.ty());
        let (Constant::Int(source), Type::Struct(_)) = (made, ty) else {
            return Ok(vec![(0, ty.clone(), made)]);
        };
        let read = |(offset, ty): (i128, &Type)| match source {
            NOWHERE => Ok((offset, ty.clone(), UNKNOWN)),
            _ => Ok((offset, ty.clone(), self.load(source + offset, ty, value)?)),
        };
        scalars(ty).into_iter().map(read).collect()
    }

    pub(super) fn store_parts(&mut self, packed: i128, parts: Parts) {
        for (offset, ty, value) in parts {
            self.store(packed + offset, &ty, value);
        }
    }

    /// Stores a scalar or a whole record.
    pub(super) fn put(&mut self, packed: i128, value: &Expr, at: &Expr) -> Run<()> {
        let parts = self.parts(value)?;
        for (offset, ty, _) in &parts {
            self.load(packed + offset, ty, at)?;
        }
        self.store_parts(packed, parts);
        Ok(())
    }
}

/// Those of a number, or of a null pointer.
fn bits(value: Constant, ty: &Type) -> Option<u64> {
    match (value, ty) {
        (UNKNOWN, _) | (Constant::Int(1..), Type::Pointer(..)) => None,
        (_, Type::Float(FloatType::Float)) => Some((value.as_f64() as f32).to_bits().into()),
        (_, Type::Float(_)) => Some(value.as_f64().to_bits()),
        _ => Some(value.as_int()? as u64),
    }
}

/// Each scalar in an object of this type, with its offset. Those of a union are its bytes.
fn scalars(ty: &Type) -> Vec<(i128, &Type)> {
    let within = |start: u64, part| {
        (scalars(part).into_iter()).map(move |(at, ty)| (at + i128::from(start), ty))
    };
    match ty {
        Type::Struct(record) if record.shape == Shape::Union => {
            (0..record.bytes.into()).map(|at| (at, &BYTE)).collect()
        }
        Type::Struct(record) => (record.fields.iter())
            .flat_map(|field| within(field.offset, &field.ty))
            .collect(),
        Type::Array(element, _) => {
            let starts =
                (0..ty.bytes().unwrap_or(0)).step_by(element.bytes().unwrap_or(1).max(1) as usize);
            starts.flat_map(|start| within(start, &**element)).collect()
        }
        _ => vec![(0, ty)],
    }
}
