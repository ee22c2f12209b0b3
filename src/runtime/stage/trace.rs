//! The record of what a kernel's closure does. Each thread has its own, so that values can be plain `Copy` handles.

use super::program::{Line, Program, Test};
use crate::base::error::{Error, Result};
use crate::base::list::push_once;
use crate::loops::analysis::Interval;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};

/// A value is written out at each use, so one that doubles in a Rust loop would fill the memory.
const LONGEST_TEXT: usize = 1 << 16;

thread_local! {
    static TRACE: RefCell<Option<Trace>> = const { RefCell::new(None) };
}

/// How tightly an expression's text holds together, from C's precedence.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Binding {
    Loose,
    Sum,
    Product,
    Prefix,
    Atom,
}

/// An expression, or an array.
#[derive(Clone)]
pub struct Node {
    pub text: String,
    pub binding: Binding,
    /// The values of an integer.
    pub range: Interval,
    pub tests: Vec<Test>,
    /// Whether a statement can change its value.
    pub varies: bool,
    /// The innermost block that declares something in it.
    pub block: usize,
}

#[derive(Clone, Copy)]
pub struct Handle {
    trace: u64,
    node: usize,
    /// It means nothing on another thread.
    thread: PhantomData<*const ()>,
}

#[derive(Default)]
pub struct Trace {
    number: u64,
    nodes: Vec<Node>,
    /// The blocks that have begun and not ended. The kernel's body is 0.
    open: Vec<usize>,
    blocks: usize,
    names: Vec<String>,
    pub program: Program,
    pub loops: Vec<String>,
    fault: Option<Error>,
}

/// Puts the trace of an enclosing kernel back, even after a panic.
struct Restore(Option<Trace>);

impl Drop for Restore {
    fn drop(&mut self) {
        TRACE.set(self.0.take());
    }
}

pub fn record(build: impl FnOnce()) -> Result<Trace> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let _restore = Restore(TRACE.replace(Some(Trace {
        number: COUNT.fetch_add(1, Ordering::Relaxed),
        open: vec![0],
        ..Trace::default()
    })));
    build();
    let trace = TRACE.take().expect("it was set above");
    trace.fault.clone().map_or(Ok(trace), Err)
}

#[track_caller]
pub fn with<T>(work: impl FnOnce(&mut Trace) -> T) -> T {
    let done = TRACE.with_borrow_mut(|trace| trace.as_mut().map(work));
    done.expect("staged values are made and used only within the closure of `Kernel::new`")
}

impl Node {
    /// A name or a literal.
    pub fn atom(text: String, range: Interval) -> Self {
        Self {
            binding: if text.starts_with('-') {
                Binding::Prefix
            } else {
                Binding::Atom
            },
            text,
            range,
            tests: Vec::new(),
            varies: false,
            block: 0,
        }
    }

    /// An expression that works out all of `operands`, in their order.
    pub fn over(operands: &[&Self], text: String, binding: Binding, range: Interval) -> Self {
        let mut tests = Vec::new();
        (operands.iter().flat_map(|own| &own.tests))
            .for_each(|test| push_once(&mut tests, test.clone()));
        Self {
            text,
            binding,
            range,
            tests,
            varies: operands.iter().any(|own| own.varies),
            block: operands.iter().map(|own| own.block).max().unwrap_or(0),
        }
    }

    /// As an operand that must bind at least so tightly.
    pub fn operand(&self, least: Binding) -> String {
        match self.binding >= least {
            true => self.text.clone(),
            false => format!("({})", self.text),
        }
    }

    /// The same, where it is only worked out unless `escape` holds.
    pub fn unless(&self, escape: &str) -> Self {
        let mut node = self.clone();
        (node.tests.iter_mut())
            .for_each(|test| test.condition = format!("({escape} || ({}))", test.condition));
        node
    }
}

impl Trace {
    /// The first fault is the kernel's.
    pub fn fail(&mut self, origin: &Location, message: impl std::fmt::Display) {
        self.fault
            .get_or_insert(Error::input(format!("{origin}: {message}")));
    }

    pub fn add(&mut self, mut node: Node, origin: &Location) -> Handle {
        let tests = node.tests.iter().map(|test| test.condition.len());
        if node.text.len() + tests.sum::<usize>() > LONGEST_TEXT {
            self.fail(
                origin,
                "the expression is too long: keep a part of it in a `var`",
            );
            node = Node::atom("0".to_owned(), Interval::ANY);
        }
        self.nodes.push(node);
        Handle {
            trace: self.number,
            node: self.nodes.len() - 1,
            thread: PhantomData,
        }
    }

    pub fn node(&mut self, handle: Handle, origin: &Location) -> Node {
        let node = self
            .nodes
            .get(handle.node)
            .filter(|_| handle.trace == self.number);
        match node.filter(|node| self.open.contains(&node.block)) {
            Some(node) => node.clone(),
            None => {
                self.fail(
                    origin,
                    "this uses a value outside the kernel, loop or branch that made it",
                );
                Node::atom("0".to_owned(), Interval::ANY)
            }
        }
    }

    pub fn block(&self) -> usize {
        self.open[self.open.len() - 1]
    }

    pub fn line(&mut self, text: String, tests: Vec<Test>, origin: &'static Location<'static>) {
        let depth = self.open.len();
        self.program.lines.push(Line {
            depth,
            text,
            tests,
            origin,
        });
    }

    pub fn begin(&mut self, head: String, origin: &'static Location<'static>) {
        self.line(format!("{head} {{"), Vec::new(), origin);
        self.blocks += 1;
        self.open.push(self.blocks);
    }

    pub fn end(&mut self, origin: &'static Location<'static>) {
        self.open.pop();
        self.line("}".to_owned(), Vec::new(), origin);
    }

    /// Takes a name. False if it was taken before.
    pub fn claim(&mut self, name: &str) -> bool {
        let is_free = self.names.iter().all(|own| own != name);
        self.names.extend(is_free.then(|| name.to_owned()));
        is_free
    }

    /// `hint`, or it with a number.
    pub fn fresh(&mut self, hint: &str) -> String {
        let numbered = (2..).map(|number| format!("{hint}{number}"));
        let mut names = [hint.to_owned()].into_iter().chain(numbered);
        names
            .find(|name| self.claim(name))
            .expect("there is always another number")
    }
}
