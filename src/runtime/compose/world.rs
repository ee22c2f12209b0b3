//! The processes, and the calls that wait.

use super::agreement::Agreement;
use super::component::{Block, Component};
use super::execute::Copies;
use super::graph::{Call, Datum, Graph};
use super::layout::Shape;
use super::network::{Alone, Network};
use super::planners::Planner;
use super::scheduler::Scheduler;
use crate::base::error::{Error, Result};
use crate::runtime::stage::Cache;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// So many delayed calls are run, though no value is needed yet. That bounds the memory and the time to plan.
const MOST_WAITING: usize = 512;

/// The ranks that run the program, with their delayed calls and their plans. A clone is the same world.
#[derive(Clone)]
pub struct World(Rc<State>);

struct State {
    agreement: Agreement,
    scheduler: RefCell<Scheduler>,
    waiting: RefCell<Vec<Weak<Node>>>,
    repeats: Cell<u64>,
}

/// A value of any shape, to give to [`World::call`].
#[derive(Clone)]
pub struct Operand(pub(super) Rc<Node>);

pub struct Node {
    pub world: World,
    /// The error of a call is kept until its value is needed, where all ranks learn of it.
    pub shape: Result<Shape>,
    /// Until it has run.
    call: RefCell<Option<(Rc<Component>, Vec<Operand>)>>,
    copies: RefCell<Copies>,
}

impl World {
    /// With the `mpi` feature, the ranks of `MPI_COMM_WORLD`; else this process. If the program has not started
    /// MPI, this does, and MPI ends when the world and all its values are gone.
    pub fn new() -> Result<Self> {
        #[cfg(feature = "mpi")]
        let network = super::mpi::Mpi::start()?;
        #[cfg(not(feature = "mpi"))]
        let network = Alone;
        Ok(Self::on(Box::new(network)))
    }

    /// This process, whatever others there are.
    pub fn alone() -> Self {
        Self::on(Box::new(Alone))
    }

    pub(super) fn on(network: Box<dyn Network>) -> Self {
        Self(Rc::new(State {
            agreement: Agreement::new(network),
            scheduler: RefCell::new(Scheduler::new()),
            waiting: RefCell::default(),
            repeats: Cell::new(1),
        }))
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.agreement.rank()
    }

    /// The number of processes.
    pub fn ranks(&self) -> usize {
        self.0.agreement.ranks()
    }

    /// Takes these planners, in this order, in place of those so far.
    pub fn set_planners(&self, planners: Vec<Box<dyn Planner>>) {
        *self.0.scheduler.borrow_mut().planners() = planners;
    }

    /// Adds a planner after the others.
    pub fn add_planner(&self, planner: impl Planner + 'static) {
        self.0
            .scheduler
            .borrow_mut()
            .planners()
            .push(Box::new(planner));
    }

    /// Keeps compiled code and measured costs there, and not in [the user's cache](Cache::of_user).
    pub fn set_cache(&self, cache: Cache) {
        self.0.scheduler.borrow_mut().cache = Some(cache);
    }

    /// Says that the calls from now on will be made about so many times, which may repay compiling. At first it is 1.
    pub fn expect_repeats(&self, repeats: u64) {
        self.0.repeats.set(repeats.max(1));
    }

    /// The plans that were made, the oldest first, with a line for each action. One that is used again is not added again.
    pub fn plans(&self) -> Vec<String> {
        self.0.scheduler.borrow().history.clone()
    }

    /// Delays a call whose result has so many dimensions.
    pub(super) fn delay(
        &self,
        component: Rc<Component>,
        operands: Vec<Operand>,
        dimensions: usize,
    ) -> Operand {
        let shape = self.shape_of(&component, &operands, dimensions);
        let node = Rc::new(Node {
            world: self.clone(),
            call: RefCell::new(shape.is_ok().then_some((component, operands))),
            copies: RefCell::default(),
            shape,
        });
        self.0.waiting.borrow_mut().push(Rc::downgrade(&node));
        if self.0.waiting.borrow().len().is_multiple_of(MOST_WAITING) {
            // The calls then still wait, and the error comes again when a value is needed.
            self.run_waiting().ok();
        }
        Operand(node)
    }

    fn shape_of(
        &self,
        component: &Component,
        operands: &[Operand],
        dimensions: usize,
    ) -> Result<Shape> {
        let wrong = |why: String| Err(Error::input(format!("`{}`: {why}", component.name())));
        if operands
            .iter()
            .any(|own| !Rc::ptr_eq(&own.0.world.0, &self.0))
        {
            return wrong("its operands are of different worlds".to_owned());
        }
        let shapes = operands.iter().map(|own| own.0.shape.clone());
        match component.shape(&shapes.collect::<Result<Vec<_>>>()?)? {
            shape if shape.dimensions() == dimensions => Ok(shape),
            shape => wrong(format!(
                "it gives {shape}, which is not the type that was asked for"
            )),
        }
    }

    /// This rank's part of a value, for which all waiting calls are run if it is not there yet.
    pub(super) fn need(&self, node: &Node) -> Result<Rc<Block>> {
        (node.shape.clone()).map_err(|error| self.0.agreement.fail(error))?;
        if node.call.borrow().is_some() {
            self.run_waiting()?;
        }
        Ok(node.copies.borrow()[0].1.clone())
    }

    fn run_waiting(&self) -> Result<()> {
        let (graph, nodes) = self.graph();
        let values = nodes
            .iter()
            .map(|node| node.copies.borrow().clone())
            .collect();
        let values = (self.0.scheduler.borrow_mut()).run(&graph, values, &self.0.agreement)?;
        for (node, copies) in nodes.iter().zip(values) {
            node.copies.replace(copies);
            node.call.take();
        }
        self.0.waiting.take();
        Ok(())
    }

    /// The waiting calls that something can still ask for, and the node of each of their values.
    fn graph(&self) -> (Graph, Vec<Rc<Node>>) {
        let (mut nodes, mut places, mut calls) = (Vec::new(), FxHashMap::default(), Vec::new());
        let mut place = |node: &Rc<Node>| {
            *places.entry(Rc::as_ptr(node)).or_insert_with(|| {
                nodes.push(node.clone());
                nodes.len() - 1
            })
        };
        for node in self.0.waiting.borrow().iter().filter_map(Weak::upgrade) {
            calls.extend(
                node.call
                    .borrow()
                    .as_ref()
                    .map(|(component, operands)| Call {
                        component: component.clone(),
                        operands: operands.iter().map(|own| place(&own.0)).collect(),
                        result: place(&node),
                    }),
            );
        }
        // Each use by a call holds a node, and so does our list. Any other holder is the program.
        let mut holders = vec![1; nodes.len()];
        calls
            .iter()
            .flat_map(|call| &call.operands)
            .for_each(|value| holders[*value] += 1);
        let datum = |(node, holders): (&Rc<Node>, usize)| Datum {
            shape: node
                .shape
                .clone()
                .expect("a call that waits has a shape, and so have its operands"),
            layouts: node.copies.borrow().iter().map(|own| own.0).collect(),
            is_kept: Rc::strong_count(node) > holders,
        };
        let graph = Graph {
            values: nodes.iter().zip(holders).map(datum).collect(),
            calls,
            ranks: self.ranks(),
            repeats: self.0.repeats.get(),
        };
        (graph, nodes)
    }
}
