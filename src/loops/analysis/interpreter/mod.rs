//! Running a kernel's IR on its data, to see where it really reaches.

mod expr;
mod memory;
mod profile;
mod unknown;

pub use profile::Profile;

use super::{Counted, Inputs};
use crate::loops::ir::{Constant, Expr, Init, Kernel, Stmt, StmtKind, Var, VarId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use unknown::UNKNOWN;

/// A few seconds' worth, and tests run unoptimised.
const MAX_STEPS: u64 = if cfg!(test) { 1_000_000 } else { 100_000_000 };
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
/// A region has a group for each pointer that leads to it, such as the rows of `double **A`.
#[derive(Clone, Copy)]
pub struct Address {
    block: usize,
    group: u64,
    offset: i128,
}

const OFFSET_BITS: u32 = 72;
const GROUP_BITS: u32 = 32;

impl Address {
    /// The pointer to the start of one of a region's groups.
    pub fn packed(region: usize, group: u32) -> i128 {
        start_of(region + 1) | i128::from(group) << OFFSET_BITS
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

struct Interpreter<'a> {
    inputs: &'a dyn Inputs,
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
    most_steps: u64,
    /// If one is being taken.
    profile: Option<Profile>,
    /// How many iterations the current one stands for, over all loops around it.
    weight: f64,
    /// Whether `stored` has a value for each byte, since the kernel may read one type as another.
    is_by_bytes: bool,
    doubt: unknown::Doubt,
}

/// The offsets that the kernel accesses in each region of unknown size.
pub fn interpret(
    kernel: &Kernel,
    inputs: &dyn Inputs,
    is_sampling: bool,
) -> Run<BTreeMap<usize, (i128, i128)>> {
    let mut run = Interpreter::start(kernel, inputs, is_sampling)?;
    run.block(&kernel.body)?;
    Ok(run.touched)
}

fn start_of(block: usize) -> i128 {
    (block as i128) << (GROUP_BITS + OFFSET_BITS)
}

fn is_in_register(var: &Var) -> bool {
    var.ty.is_scalar() && !var.address_taken && !var.is_static()
}

impl<'a> Interpreter<'a> {
    fn start(kernel: &Kernel, inputs: &'a dyn Inputs, is_sampling: bool) -> Run<Self> {
        let variables = kernel.var_count as usize;
        let mut run = Self {
            inputs,
            is_sampling,
            registers: vec![Constant::Int(0); variables],
            blocks: vec![0; variables],
            spans: [Some((0, 0))]
                .into_iter()
                .chain((0..inputs.region_count()).map(|region| inputs.span(region)))
                .collect(),
            stored: FxHashMap::default(),
            touched: BTreeMap::new(),
            returned: Constant::Int(0),
            steps: 0,
            most_steps: MAX_STEPS,
            profile: None,
            weight: 1.0,
            is_by_bytes: memory::may_pun(kernel),
            doubt: unknown::Doubt::default(),
        };
        for var in kernel.globals.iter().chain(&kernel.params) {
            match inputs.region_of(var) {
                Some(region) if var.is_static() || !var.ty.is_pointer() => {
                    run.blocks[var.id.0 as usize] = region + 1
                }
                Some(region) => {
                    let address = start_of(region + 1) + inputs.offset_of(var);
                    run.declare(var, Some(Constant::Int(address)))?
                }
                None => run.declare(var, inputs.scalar(var))?,
            }
        }
        Ok(run)
    }

    fn declare(&mut self, var: &Var, value: Option<Constant>) -> Run<()> {
        let VarId(id) = var.id;
        if is_in_register(var) {
            self.registers[id as usize] = value
                .or(Constant::Int(0).convert(&var.ty))
                .unwrap_or(Constant::Int(0));
            return Ok(());
        }
        if self.blocks[id as usize] == 0 {
            self.blocks[id as usize] = self.spans.len();
            self.spans.push(None);
        }
        let block = self.blocks[id as usize];
        self.spans[block] = Some((0, self.size(&var.ty)?));
        if let Some(value) = value {
            self.store(start_of(block), &var.ty, value);
        }
        Ok(())
    }

    fn block(&mut self, body: &[Stmt]) -> Run<Flow> {
        body.iter().try_fold(Flow::Next, |flow, stmt| {
            if flow == Flow::Next {
                self.lenient(stmt)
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
                return match self.value(test)? {
                    UNKNOWN => self.both_bodies([then, otherwise]),
                    holds => self.block(if holds.is_true() { then } else { otherwise }),
                };
            }
            StmtKind::For(counted) => {
                if counted.declares {
                    self.declare(&counted.var, None)?;
                }
                counted.init.iter().try_for_each(|init| {
                    self.value(&Expr::assign(counted.var.expr(), init.clone()))
                        .map(drop)
                })?;
                return self.repeat(stmt, &counted.cond, true, Some(&counted.advance()));
            }
            StmtKind::While(other) if other.halts() => {
                return Err(Stop::Fault(format!(
                    "{}: the kernel gets to this loop, which never ends",
                    stmt.origin()
                )));
            }
            StmtKind::While(other) => {
                return self.repeat(stmt, &other.cond, other.tests_first, other.step.as_ref());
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
                self.clear(start, &var.ty);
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
        stmt: &Stmt,
        test: &Expr,
        tests_first: bool,
        step: Option<&Expr>,
    ) -> Run<Flow> {
        let body = stmt.bodies().next().unwrap_or_default();
        let (outer, mut flow) = (self.weight, Flow::Next);
        self.count(stmt, outer, 0.0);
        let mut sampled_from = None;
        for trip in 0u64.. {
            if trip == 2 && self.is_sampling {
                self.skip_ahead(stmt);
            }
            let is_enough =
                trip == profile::MOST_SAMPLED_TRIPS && self.is_sampling && self.profile.is_some();
            if is_enough || (tests_first || trip > 0) && !self.known(test)?.is_true() {
                break;
            }
            if trip == 0 && self.is_sampling && self.profile.is_some() {
                sampled_from = self
                    .trips_left(stmt)
                    .map(|(_, trips)| trips)
                    .filter(|&trips| trips > 4);
            }
            self.weight = outer * sampled_from.map_or(1.0, |trips| trips as f64 / 4.0);
            self.count(stmt, 0.0, self.weight);
            match self.block(body)? {
                Flow::Break => break,
                Flow::Return => {
                    flow = Flow::Return;
                    break;
                }
                Flow::Next | Flow::Continue => step
                    .into_iter()
                    .try_for_each(|step| self.value(step).map(drop))?,
            }
        }
        self.weight = outer;
        Ok(flow)
    }

    fn count(&mut self, stmt: &Stmt, entries: f64, passes: f64) {
        if let Some(profile) = &mut self.profile {
            profile.count(stmt, entries, passes);
        }
    }

    /// Moves a loop on to its last iterations, if it is sure to get there.
    fn skip_ahead(&mut self, stmt: &Stmt) -> Option<()> {
        let (counted, trips) = self.trips_left(stmt)?;
        let way = i128::from(trips.saturating_sub(2)) * i128::from(counted.stride()?);
        let register = &mut self.registers[counted.var.id.0 as usize];
        *register = Constant::Int(register.as_int()? + way);
        Some(())
    }

    fn trips_left<'s>(&mut self, stmt: &'s Stmt) -> Option<(Counted<'s>, u64)> {
        let leaves = |stmt: &Stmt| matches!(stmt.kind(), StmtKind::Break | StmtKind::Return(_));
        let counted = Counted::of(stmt)
            .filter(|counted| is_in_register(counted.var) && !stmt.any(&mut &leaves))?;
        let now = Some(self.registers[counted.var.id.0 as usize])
            .filter(|now| *now != UNKNOWN)?
            .as_int()?;
        let trips = counted.trips(now, |limit| match limit.has_side_effects() {
            true => None,
            false => self.integer(limit).ok(),
        })?;
        Some((counted, trips))
    }
}
