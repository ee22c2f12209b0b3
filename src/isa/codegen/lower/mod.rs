//! From the loop IR to a graph of values and a list of steps, in one pass.

mod calls;
mod carry;
mod changes;
mod choice;
mod commoning;
mod composite;
mod count;
mod counted;
mod escape;
mod expr;
mod flow;
mod interchange;
mod jam;
mod loops;
mod memory;
mod pack;
mod results;
mod size;
mod tiles;
mod types;

use super::alias::Object;
use super::graph::{Graph, Traits, Value};
use super::level::Level;
use super::steps::{Addressing, Copies, Routine, Step};
use super::target::Target;
use crate::lang::harness::{Layout, Workload};
use crate::loops::ir::{DataModel, Init, Kernel, Stmt, StmtKind, Type, Var, VarId};
use crate::{Error, Result};
use changes::ChangesByBody;
use flow::Join;
use loops::Frame;
use memory::Known;
use rustc_hash::FxHashSet;

/// Where the reference runs start the stack.
const STACK_START: u64 = 0x1_1ff9_7000;

/// The room for a local array whose size does not follow from the arguments.
const UNKNOWN_ARRAY_BYTES: u64 = 1 << 26;

/// Inlining and peeling stop the compilation beyond this many values.
const MOST_VALUES: usize = 4_000_000;

pub fn lower(
    kernel: &Kernel,
    workload: &Workload,
    layout: &Layout,
    target: &Target,
) -> Result<Routine> {
    let mut lowering = Lowering {
        workload,
        level: target.level,
        has_cheap_moves: target.has_cheap_moves,
        graph: Graph::new(),
        // The last is for the value of a conditional or a call, on its way to where paths join.
        vars: vec![Value::ZERO; kernel.var_count as usize + 1],
        steps: Vec::new(),
        edges: Vec::new(),
        label_count: 0,
        frames: vec![Frame::default()],
        exits: Vec::new(),
        returns: Vec::new(),
        is_reachable: true,
        known: Known::default(),
        addressing: Addressing::Shared,
        last_exit: None,
        last_counter: None,
        interchanged: None,
        changes: ChangesByBody::default(),
        stack_top: STACK_START,
        named: Vec::new(),
        sealed: FxHashSet::default(),
        unread: Vec::new(),
        is_in_library: false,
        singles: FxHashSet::default(),
    };
    lowering.enter(kernel, layout)?;
    lowering.function_body(&kernel.body)?;
    Ok(Routine {
        graph: lowering.graph,
        steps: lowering.steps,
        edges: lowering.edges,
        label_count: lowering.label_count,
        stack_top: lowering.stack_top,
    })
}

struct Lowering<'a> {
    workload: &'a Workload,
    level: Level,
    has_cheap_moves: bool,
    graph: Graph,
    /// The value of each variable that lives in a register, and the address of each other.
    vars: Vec<Value>,
    /// Those of the innermost loop.
    steps: Vec<Step>,
    edges: Vec<Copies>,
    label_count: u32,
    /// The function, then each loop around this place.
    frames: Vec<Frame>,
    /// Where `break` and `continue` lead in each loop of the source around this place.
    exits: Vec<[Join; 2]>,
    /// Where `return` leads in the kernel, and in each function being inlined.
    returns: Vec<Join>,
    is_reachable: bool,
    known: Known,
    addressing: Addressing,
    /// The last value of the latest loop's counter, and the limit that it has reached.
    last_exit: Option<(Value, Value)>,
    /// The counter of the latest loop that stayed a loop.
    last_counter: Option<VarId>,
    /// The loop that the next one is to run in its own place.
    interchanged: Option<interchange::Header>,
    changes: ChangesByBody,
    stack_top: u64,
    /// The variables in registers that opaque statements name, each with the value that was last kept.
    named: Vec<(VarId, Value)>,
    /// Local variables to which no pointer will lead, until they get their room.
    sealed: FxHashSet<VarId>,
    /// Those in scope that nothing reads. Their stores go at once, so as not to sway the choice of pointers.
    unread: Vec<Var>,
    /// Whether the function being inlined is a stand-in.
    is_in_library: bool,
    /// The `double`s that are widened `float`s, constants too.
    singles: FxHashSet<Value>,
}

/// Whether the variable lives in memory.
fn in_memory(var: &Var) -> bool {
    var.is_static() || var.address_taken || var.qualifiers.is_volatile || !var.ty.is_scalar()
}

impl Lowering<'_> {
    fn depth(&self) -> usize {
        self.frames.len() - 1
    }

    fn is_in_callee(&self) -> bool {
        self.returns.len() > 1
    }

    fn enter(&mut self, kernel: &Kernel, layout: &Layout) -> Result<()> {
        let unknown = |var: &Var| {
            Error::input(format!(
                "the model has no value for `{}`; give one in `args`",
                var.name
            ))
        };
        let (scalars, structs): (Vec<_>, Vec<_>) =
            kernel.params.iter().partition(|param| param.ty.is_scalar());
        for var in kernel.globals.iter().chain(structs) {
            let address = layout.address(var).ok_or_else(|| unknown(var))?;
            let traits = Traits::pointer(Object::holding(var));
            self.vars[var.id.0 as usize] = self.graph.input(address, 0, traits);
        }
        for param in scalars {
            let mut traits = types::traits(&param.ty);
            let bits = if param.ty.is_pointer() {
                traits.object = Some(Object::behind(param));
                layout.address(param)
            } else {
                let value = self.workload.scalar(param);
                value.map(|value| types::bits(value, &param.ty))
            };
            match bits {
                Some(bits) => {
                    let value = self.graph.input(bits, 0, traits);
                    self.bind(param, value);
                }
                None if kernel.body.iter().any(|stmt| stmt.mentions(param)) => {
                    return Err(unknown(param));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Gives a new variable its first value; that of a `struct` is the address of one to copy.
    fn bind(&mut self, var: &Var, value: Value) {
        if in_memory(var) {
            let address = self.reserve(var);
            self.write(address, &var.ty, value, var.qualifiers.is_volatile);
        } else {
            self.set(var, value);
        }
    }

    fn set(&mut self, var: &Var, value: Value) {
        self.note_named(var);
        if self.graph.cut_if_tall(value) {
            self.steps.push(Step::Compute(value));
        }
        self.vars[var.id.0 as usize] = value;
    }

    /// Makes room for the variable on the stack.
    fn reserve(&mut self, var: &Var) -> Value {
        if self.is_in_library && var.ty.is_composite_number() {
            self.vars[var.id.0 as usize] = self.room(&var.ty, Object::Sealed);
            return self.vars[var.id.0 as usize];
        }
        let bytes = var.ty.bytes_with(&|var| self.workload.scalar(var));
        let bytes = bytes.unwrap_or(UNKNOWN_ARRAY_BYTES);
        self.stack_top = self.stack_top.wrapping_sub(bytes) & !15;
        let traits = Traits::pointer(match self.sealed.remove(&var.id) {
            true => Object::Sealed(var.id.0),
            false => Object::holding(var),
        });
        self.vars[var.id.0 as usize] = self.graph.input(self.stack_top, self.depth(), traits);
        self.vars[var.id.0 as usize]
    }

    fn statements(&mut self, body: &[Stmt]) -> Result<()> {
        let unread = self.unread.len();
        for (at, stmt) in body.iter().enumerate() {
            if let StmtKind::Decl(var, _) = stmt.kind()
                && escape::is_sealed(var, &body[at..], !self.is_in_callee())
            {
                self.sealed.insert(var.id);
                if escape::is_unread(var, &body[at..]) {
                    self.unread.push(var.clone());
                }
            }
            if self.is_reachable {
                self.statement(stmt)?;
            }
        }
        self.unread.truncate(unread);
        if self.graph.size() > MOST_VALUES {
            return Err(Error::failed(format!(
                "the kernel has more than {MOST_VALUES} operations once its calls are inlined"
            )));
        }
        for var in body.iter().filter_map(Stmt::declared) {
            self.vars[var.id.0 as usize] = Value::ZERO;
        }
        Ok(())
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<()> {
        match stmt.kind() {
            _ if self.unread.iter().any(|var| escape::only_fills(stmt, var)) => Ok(()),
            StmtKind::Expr(expr) => self.value(expr).map(drop),
            StmtKind::Decl(var, init) => self.declare(var, init.as_ref()),
            StmtKind::Block(body) => self.statements(body),
            StmtKind::If(test, then, otherwise) => {
                let test = self.truth(test)?;
                self.choose(test, &mut |this, holds| {
                    this.statements(if holds { then } else { otherwise })
                })
            }
            StmtKind::For(counted) => self.for_loop(stmt, counted),
            StmtKind::While(general) => self.while_loop(general),
            StmtKind::Break => self.leave(|this| Some(&mut this.exits.last_mut()?[0])),
            StmtKind::Continue => self.leave(|this| Some(&mut this.exits.last_mut()?[1])),
            StmtKind::Return(value) => {
                if let Some(value) = value {
                    let result = self.value(value)?;
                    match self.is_in_callee() {
                        true if self.is_in_library => self.set_result(result),
                        true => {
                            let result = self.unsealed(result, value.ty());
                            self.set_result(result)
                        }
                        false => self.hand_back(result, value.ty()),
                    }
                }
                self.leave(|this| this.returns.last_mut())
            }
            StmtKind::Opaque { skippable, .. } if *skippable => {
                self.pass_over_opaque();
                Ok(())
            }
            StmtKind::Opaque { why, .. } => Err(Error::input(&**why)),
        }
    }

    fn declare(&mut self, var: &Var, init: Option<&Init>) -> Result<()> {
        match init {
            Some(Init::Value(value)) => {
                let value = self.value(value)?;
                self.bind(var, value);
            }
            Some(list) if in_memory(var) => {
                let address = self.reserve(var);
                self.initialise(address, &var.ty, list)?;
            }
            None if in_memory(var) => drop(self.reserve(var)),
            _ => self.set(var, Value::ZERO),
        }
        Ok(())
    }

    fn initialise(&mut self, address: Value, ty: &Type, init: &Init) -> Result<()> {
        let values = init.values(ty);
        let given: u64 = values
            .iter()
            .filter_map(|(_, expr)| expr.ty().bytes())
            .sum();
        if let Some(bytes) = ty.bytes().filter(|&bytes| bytes > given) {
            self.fill(address, None, bytes, DataModel::LP64.align(ty));
        }
        for (offset, expr) in values {
            let value = self.value(expr)?;
            let part = self.graph.plus(address, offset as i64);
            match offset.is_multiple_of(DataModel::LP64.align(expr.ty())) {
                true => self.write(part, expr.ty(), value, false),
                false => self.write_unaligned(part, expr.ty(), value),
            }
        }
        Ok(())
    }
}
