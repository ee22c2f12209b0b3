//! Running a kernel's IR on its data, to see where it really reaches.

use super::memory::{self, Memory};
use crate::ir::{
    BinOp, Callee, Constant, Expr, ExprKind, For, Init, Kernel, Stmt, StmtKind, Type, Var, VarId,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A few seconds' worth.
const MAX_STEPS: u64 = 100_000_000;
const MAX_STORED: usize = 1 << 21;

/// How a run ends early.
pub enum Stop {
    /// The kernel does something undefined. The message starts with the place.
    Fault(String),
    /// It is too long, or does what the IR does not show.
    Undecided,
}

/// What a statement does next.
#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
    Return,
}

type Run<T> = Result<T, Stop>;

/// A pointer is one integer: the block (0 for null), the group within a region, and the offset.
#[derive(Clone, Copy)]
struct Address {
    block: usize,
    group: u64,
    offset: i128,
}

const OFFSET_BITS: u32 = 72;
const GROUP_BITS: u32 = 32;

impl Address {
    fn packed(self) -> i128 {
        (((self.block as i128) << GROUP_BITS | i128::from(self.group)) << OFFSET_BITS) + self.offset
    }

    fn of(packed: i128) -> Self {
        let upper = (packed + (1 << (OFFSET_BITS - 1))) >> OFFSET_BITS;
        Self {
            block: (upper >> GROUP_BITS) as usize,
            group: upper as u32 as u64,
            offset: packed - (upper << OFFSET_BITS),
        }
    }
}

struct Probe<'a> {
    memory: &'a Memory,
    /// Whether to run only the first two and the last two iterations of each counted loop.
    is_sampling: bool,
    /// By variable: its value, and for one in memory its block.
    registers: Vec<Constant>,
    blocks: Vec<usize>,
    /// By block: the offsets that it spans, where known. The regions come first, after null.
    spans: Vec<Option<(i128, i128)>>,
    stored: FxHashMap<i128, Constant>,
    touched: BTreeMap<usize, (i128, i128)>,
    returned: Constant,
    steps: u64,
}

/// The offsets that the kernel accesses in each region of unknown size.
pub fn probe(
    kernel: &Kernel,
    memory: &Memory,
    is_sampling: bool,
) -> Run<BTreeMap<usize, (i128, i128)>> {
    let span = |region| {
        Some((
            -i128::from(memory.entry(region)),
            i128::from(memory.group_bytes(region)? - memory.entry(region)),
        ))
    };
    let variables = kernel.var_count as usize;
    let mut probe = Probe {
        memory,
        is_sampling,
        registers: vec![Constant::Int(0); variables],
        blocks: vec![0; variables],
        spans: [Some((0, 0))]
            .into_iter()
            .chain((0..memory.regions.len()).map(span))
            .collect(),
        stored: FxHashMap::default(),
        touched: BTreeMap::new(),
        returned: Constant::Int(0),
        steps: 0,
    };
    for var in kernel.globals.iter().chain(&kernel.params) {
        match memory.region_of(var) {
            Some(region) if var.is_static() || !var.ty.is_pointer() => {
                probe.blocks[var.id.0 as usize] = region + 1
            }
            Some(region) => probe.declare(var, Some(Constant::Int(start_of(region + 1))))?,
            None => probe.declare(var, memory.scalar(var))?,
        }
    }
    probe.block(&kernel.body)?;
    Ok(probe.touched)
}

fn start_of(block: usize) -> i128 {
    Address {
        block,
        group: 0,
        offset: 0,
    }
    .packed()
}

fn is_in_register(var: &Var) -> bool {
    var.ty.is_scalar() && !var.address_taken && !var.is_static()
}

fn fault<T>(at: &Expr, what: String) -> Run<T> {
    let text = at
        .origin()
        .text()
        .map_or_else(|| at.to_string(), String::from);
    Err(Stop::Fault(format!("{}: `{text}` {what}", at.origin())))
}

impl Probe<'_> {
    fn declare(&mut self, var: &Var, value: Option<Constant>) -> Run<()> {
        let VarId(id) = var.id;
        if is_in_register(var) {
            self.registers[id as usize] =
                value.unwrap_or_else(|| super::data::decode(&var.ty, &[]));
            return Ok(());
        }
        if self.blocks[id as usize] == 0 {
            self.blocks[id as usize] = self.spans.len();
            self.spans.push(None);
        }
        let block = self.blocks[id as usize];
        self.spans[block] = Some((0, self.size(&var.ty)?));
        self.stored
            .extend(value.map(|value| (start_of(block), value)));
        Ok(())
    }

    fn block(&mut self, body: &[Stmt]) -> Run<Flow> {
        body.iter().try_fold(Flow::Next, |flow, stmt| {
            if flow == Flow::Next {
                self.stmt(stmt)
            } else {
                Ok(flow)
            }
        })
    }

    fn stmt(&mut self, stmt: &Stmt) -> Run<Flow> {
        match stmt.kind() {
            StmtKind::Expr(expr) => drop(self.value(expr)?),
            StmtKind::Decl(var, init) => self.define(var, init.as_ref())?,
            StmtKind::Block(body) => return self.block(body),
            StmtKind::If(test, then, otherwise) => {
                let holds = self.value(test)?.is_true();
                return self.block(if holds { then } else { otherwise });
            }
            StmtKind::For(counted) => {
                if counted.declares {
                    self.declare(&counted.var, None)?;
                }
                counted.init.iter().try_for_each(|init| {
                    self.value(&Expr::assign(counted.var.expr(), init.clone()))
                        .map(drop)
                })?;
                return self.repeat(
                    &counted.cond,
                    true,
                    &counted.body,
                    Some(&counted.advance()),
                    Some(counted),
                );
            }
            StmtKind::While(other) => {
                return self.repeat(
                    &other.cond,
                    other.tests_first,
                    &other.body,
                    other.step.as_ref(),
                    None,
                );
            }
            StmtKind::Break => return Ok(Flow::Break),
            StmtKind::Continue => return Ok(Flow::Continue),
            StmtKind::Return(value) => {
                self.returned = value
                    .as_ref()
                    .map_or(Ok(Constant::Int(0)), |value| self.value(value))?;
                return Ok(Flow::Return);
            }
            StmtKind::Opaque {
                skippable: true, ..
            } => {}
            StmtKind::Opaque { .. } => return Err(Stop::Undecided),
        }
        Ok(Flow::Next)
    }

    fn define(&mut self, var: &Var, init: Option<&Init>) -> Run<()> {
        match init {
            Some(Init::Value(value)) if var.ty.is_scalar() => self
                .value(value)
                .and_then(|value| self.declare(var, Some(value))),
            Some(init) => {
                self.declare(var, None)?;
                let start = start_of(self.blocks[var.id.0 as usize]);
                init.values(&var.ty)
                    .into_iter()
                    .try_for_each(|(offset, value)| {
                        self.put(start + i128::from(offset), value, value)
                    })
            }
            None => self.declare(var, None),
        }
    }

    fn repeat(
        &mut self,
        test: &Expr,
        tests_first: bool,
        body: &[Stmt],
        step: Option<&Expr>,
        counted: Option<&For>,
    ) -> Run<Flow> {
        for trip in 0u64.. {
            if let (Some(counted), 2, true) = (counted, trip, self.is_sampling) {
                self.skip_ahead(counted)?;
            }
            if (tests_first || trip > 0) && !self.value(test)?.is_true() {
                break;
            }
            match self.block(body)? {
                Flow::Break => break,
                Flow::Return => return Ok(Flow::Return),
                Flow::Next | Flow::Continue => step
                    .into_iter()
                    .try_for_each(|step| self.value(step).map(drop))?,
            }
        }
        Ok(Flow::Next)
    }

    /// Moves a loop on to its last iterations, if it is sure to get there.
    fn skip_ahead(&mut self, counted: &For) -> Run<()> {
        let leaves = counted.body.iter().any(|stmt| {
            stmt.any(&mut |stmt| matches!(stmt.kind(), StmtKind::Break | StmtKind::Return(_)))
        });
        let (Some([bound]), Some(stride)) = (
            counted
                .bounds()
                .and_then(|bounds| <[_; 1]>::try_from(bounds).ok()),
            counted.stride().filter(|stride| *stride != 0),
        ) else {
            return Ok(());
        };
        if !leaves && is_in_register(&counted.var) && !bound.limit.has_side_effects() {
            let (now, stride) = (self.integer(&counted.var.expr())?, i128::from(stride));
            let skipped = ((self.integer(&bound.limit)? - now) / stride - 2).max(0);
            self.registers[counted.var.id.0 as usize] = Constant::Int(now + skipped * stride);
        }
        Ok(())
    }

    fn integer(&mut self, expr: &Expr) -> Run<i128> {
        self.value(expr)?.as_int().ok_or(Stop::Undecided)
    }

    fn size(&mut self, ty: &Type) -> Run<i128> {
        match ty {
            Type::Array(element, extent) => self
                .integer(extent)?
                .checked_mul(self.size(element)?)
                .filter(|size| size.abs() < 1 << 40)
                .ok_or(Stop::Undecided),
            _ => Ok(ty.bytes().unwrap_or(1).into()),
        }
    }

    fn value(&mut self, expr: &Expr) -> Run<Constant> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.stored.len() > MAX_STORED {
            return Err(Stop::Undecided);
        }
        match expr.kind() {
            ExprKind::Int(value) => Ok(Constant::Int(*value)),
            ExprKind::Float(bits) => Ok(Constant::Float(f64::from_bits(*bits))),
            ExprKind::Var(var) if is_in_register(var) => Ok(self.registers[var.id.0 as usize]),
            ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Field(..) => {
                let address = self.address(expr, true)?;
                if expr.ty().is_scalar() {
                    self.load(address, expr.ty(), expr)
                } else {
                    Ok(Constant::Int(address))
                }
            }
            ExprKind::AddressOf(object) => self.address(object, false).map(Constant::Int),
            ExprKind::Cast(operand) if !expr.ty().is_arithmetic() => self.value(operand),
            ExprKind::Cast(operand) => self
                .value(operand)?
                .convert(expr.ty())
                .ok_or(Stop::Undecided),
            ExprKind::Unary(op, operand) => self
                .value(operand)?
                .unary(*op, operand.ty())
                .ok_or(Stop::Undecided),
            ExprKind::Binary(op, left, right) => match (op, self.value(left)?) {
                (BinOp::And, first) if !first.is_true() => Ok(Constant::Int(0)),
                (BinOp::Or, first) if first.is_true() => Ok(Constant::Int(1)),
                (_, first) => self.binary(*op, first, left.ty(), right, expr),
            },
            ExprKind::Conditional(test, then, otherwise) => {
                let holds = self.value(test)?.is_true();
                self.value(if holds { then } else { otherwise })
            }
            ExprKind::Assign {
                op,
                target,
                value,
                yields_old,
            } => self.assign(*op, target, value, *yields_old, expr),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments),
        }
    }

    fn binary(
        &mut self,
        op: BinOp,
        first: Constant,
        ty: &Type,
        right: &Expr,
        whole: &Expr,
    ) -> Run<Constant> {
        let second = self.value(right)?;
        match (op, ty.element(), first, second) {
            (BinOp::Add | BinOp::Sub, Some(element), Constant::Int(a), Constant::Int(b)) => {
                let size = self.size(element)?.max(1);
                // An unsigned count wraps round to a negative one.
                let bytes = i128::from(b as i64) * size * if op == BinOp::Add { 1 } else { -1 };
                Ok(Constant::Int(if right.ty().is_pointer() {
                    (a - b) / size
                } else {
                    a + bytes.clamp(-1 << 60, 1 << 60)
                }))
            }
            (BinOp::Div | BinOp::Rem, _, _, Constant::Int(0)) if !self.is_sampling => {
                fault(whole, "divides by zero".to_owned())
            }
            _ => {
                // The host runs the kernel with signed overflow wrapping round.
                let wrapped = || {
                    let unsigned = Type::Int(
                        ty.as_int()
                            .filter(|_| matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul))?
                            .unsigned(),
                    );
                    first.binary(op, second, &unsigned)?.convert(ty)
                };
                first
                    .binary(op, second, ty)
                    .or_else(wrapped)
                    .ok_or(Stop::Undecided)
            }
        }
    }

    fn assign(
        &mut self,
        op: Option<BinOp>,
        target: &Expr,
        value: &Expr,
        yields_old: bool,
        whole: &Expr,
    ) -> Run<Constant> {
        let register = target
            .as_var()
            .filter(|var| is_in_register(var))
            .map(|var| var.id.0 as usize);
        let address = if register.is_some() {
            0
        } else {
            self.address(target, true)?
        };
        if !target.ty().is_scalar() {
            return self
                .put(address, value, target)
                .map(|()| Constant::Int(address));
        }
        let old = register
            .map(|id| self.registers[id])
            .map_or_else(|| self.load(address, target.ty(), target), Ok)?;
        let new = match op {
            None => self.value(value)?,
            Some(op) if target.ty().is_pointer() => {
                self.binary(op, old, target.ty(), value, whole)?
            }
            Some(op) => {
                let ty = if matches!(op, BinOp::Shl | BinOp::Shr) {
                    target.ty().promoted()
                } else {
                    value.ty().clone()
                };
                self.binary(
                    op,
                    old.convert(&ty).ok_or(Stop::Undecided)?,
                    &ty,
                    value,
                    whole,
                )?
                .convert(target.ty())
                .ok_or(Stop::Undecided)?
            }
        };
        match register {
            Some(id) => self.registers[id] = new,
            None => drop(self.stored.insert(address, new)),
        }
        Ok(if yields_old { old } else { new })
    }

    /// Stores a scalar or a whole `struct`, whose value is its address.
    fn put(&mut self, address: i128, value: &Expr, at: &Expr) -> Run<()> {
        let made = self.value(value)?;
        let (Constant::Int(source), false) = (made, value.ty().is_scalar()) else {
            self.stored.insert(address, made);
            return Ok(());
        };
        for leaf in memory::leaves("", value.ty()) {
            for offset in (0..leaf.per_cell()).map(|index| i128::from(leaf.offset_of(index, 0))) {
                self.load(address + offset, &leaf.ty, at)?;
                let part = self.load(source + offset, &leaf.ty, value)?;
                self.stored.insert(address + offset, part);
            }
        }
        Ok(())
    }

    fn call(&mut self, callee: &Callee, arguments: &[Expr]) -> Run<Constant> {
        let values = arguments
            .iter()
            .map(|argument| self.value(argument))
            .collect::<Run<Vec<_>>>()?;
        match callee {
            Callee::Math(math) => {
                let values: Vec<_> = values.into_iter().map(Constant::as_f64).collect();
                Constant::Float(math.formula()(&values))
                    .convert(&math.result)
                    .ok_or(Stop::Undecided)
            }
            Callee::Defined(function) => {
                for ((param, value), argument) in function.params.iter().zip(values).zip(arguments)
                {
                    self.declare(param, Some(value))?;
                    if !param.ty.is_scalar() {
                        self.put(
                            start_of(self.blocks[param.id.0 as usize]),
                            argument,
                            argument,
                        )?;
                    }
                }
                self.block(&function.body).map(|_| self.returned)
            }
            Callee::Unknown(_) => Err(Stop::Undecided),
        }
    }

    fn address(&mut self, object: &Expr, is_accessed: bool) -> Run<i128> {
        match (object.kind(), object.children().next().map(Expr::ty)) {
            (ExprKind::Var(var), _) => Ok(start_of(self.blocks[var.id.0 as usize])),
            (ExprKind::Index(base, index), _) => {
                let (start, position) = (self.integer(base)?, self.integer(index)?);
                if let (Type::Array(_, extent), true) = (base.ty(), is_accessed) {
                    let extent = self.integer(extent)?;
                    if !(0..extent).contains(&position) {
                        return fault(
                            object,
                            format!("has the subscript {position}, outside 0 to {}", extent - 1),
                        );
                    }
                }
                Ok(start
                    + (i128::from(position as i64) * self.size(object.ty())?)
                        .clamp(-1 << 60, 1 << 60))
            }
            (ExprKind::Field(base, position), Some(Type::Struct(record))) => {
                Ok(self.address(base, is_accessed)? + i128::from(record.fields[*position].offset))
            }
            _ => self.integer(object),
        }
    }

    fn load(&mut self, packed: i128, ty: &Type, at: &Expr) -> Run<Constant> {
        let Address {
            block,
            group,
            offset,
        } = Address::of(packed);
        let bytes = self.size(ty)?.max(1);
        match self
            .spans
            .get(block)
            .filter(|_| block > 0)
            .ok_or(Stop::Undecided)?
        {
            Some((start, end)) if offset < *start || offset + bytes > *end => {
                return fault(
                    at,
                    format!(
                        "is element {} of an array of {}",
                        (offset - start).div_euclid(bytes),
                        (end - start) / bytes
                    ),
                );
            }
            Some(_) => {}
            None if offset.abs() > i128::from(super::data::MAX_BYTES) => {
                return fault(at, format!("is element {} of its array", offset / bytes));
            }
            None => {
                let span = self.touched.entry(block - 1).or_insert((0, 0));
                *span = (span.0.min(offset), span.1.max(offset + bytes));
            }
        }
        let value = match self.stored.get(&packed) {
            Some(value) => *value,
            None if block <= self.memory.regions.len() => {
                self.first_value(block - 1, group, offset, ty)?
            }
            None => Constant::Int(0),
        };
        Ok(value.convert(ty).unwrap_or(value))
    }

    fn first_value(&self, region: usize, group: u64, offset: i128, ty: &Type) -> Run<Constant> {
        let own = &self.memory.regions[region];
        let is_alike = |(leaf, _): &(usize, i128)| {
            own.leaves[*leaf].ty.bytes() == ty.bytes()
                && own.leaves[*leaf].ty.is_float() == ty.is_float()
        };
        let (leaf, index) = own
            .leaf_at(offset)
            .filter(is_alike)
            .ok_or(Stop::Undecided)?;
        if !ty.is_pointer() {
            return Ok(self.memory.initial(region, group, leaf, offset));
        }
        let aimed = own
            .aimed
            .iter()
            .find(|(at, ..)| i128::from(*at) == offset)
            .map(|&(_, target, into)| start_of(target + 1) + i128::from(into));
        let per_group = self.memory.group_bytes(region).map_or(1 << 16, |bytes| {
            bytes / own.cell_bytes() * own.leaves[leaf].per_cell()
        });
        let group = u64::from(group.wrapping_mul(per_group).wrapping_add(index as u64) as u32);
        let own_target = own.leaves[leaf].target.map(|target| {
            Address {
                block: target + 1,
                group,
                offset: 0,
            }
            .packed()
        });
        Ok(Constant::Int(aimed.or(own_target).unwrap_or(0)))
    }
}
