//! Why a transformation was not made, as data that a planner can act on. Only `Display` makes words of it.

mod conflict;

use std::fmt;

use crate::base::error::Error;
use crate::loops::ir::{Expr, Name, Origin};
pub use conflict::{Conflict, Distance, Role, Touch};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why steps gave no variant.
#[derive(Clone, Debug)]
pub enum Failure {
    /// A step could not be proved right.
    Refused(Box<Refusal>),
    /// A step makes no sense, such as one on an unknown loop.
    Invalid(Error),
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub attempt: Attempt,
    pub cause: Cause,
}

/// What was to be done, and to which loops.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub action: Action,
    pub loops: Vec<Name>,
    pub origin: Origin,
}

/// The names are those of an array or a variable, or the text of a pragma.
#[derive(Clone, Debug)]
pub enum Action {
    Any,
    Tile,
    Interchange,
    Unroll,
    Jam(i128),
    Block,
    TimeTile,
    Pack,
    Fuse,
    Distribute,
    Split,
    ScalarReplace,
    Carry,
    Parallel,
    Simd,
    Copy(Name),
    Pad(Name),
    Specialize(Name),
    InsertPragma(Name),
    ProvePragma(Name),
    KeepPragma(Name),
}

/// The kind of a refusal, with the places that it is about.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Dependence(Conflict),
    #[error("{0}")]
    Uncounted(Name),
    #[error("the loop at {0} is in between: {1}")]
    UncountedBetween(Origin, Name),
    #[error("the `if` at {0} is in between, and the loops may change what it tests")]
    TestBetween(Origin),
    #[error("the statement at {0} between them must stay after the first")]
    StatementBetween(Origin),
    #[error("`{0}` passes a value between statements that would be in separate loops")]
    SharedLocal(Name),
    #[error("the bound `{0}` changes with the loops around it")]
    BoundVaries(Expr),
    #[error("the bound `{0}` may be undefined where the original does not reach it")]
    BoundUndefined(Expr),
    #[error("the bound `{0}` may change between their starts and ends")]
    BoundWritten(Expr),
    #[error("the first changes what the second's bounds depend on")]
    AssumptionWritten,
    #[error("the loop may change the value of `at`")]
    PositionWritten,
    #[error("`{0}` may change it")]
    ValueWritten(String),
    #[error("its address is taken, or it is `volatile`")]
    ValueExposed,
    #[error("the nest writes {0}")]
    ElementWritten(Touch),
    #[error("{0} is not always read with constant subscripts")]
    SubscriptsVary(Touch),
    #[error("{0} is not a plain element whose subscripts are known before the loop")]
    NotPlain(Touch),
    #[error(
        "{0} has a flat subscript, so two places in the buffer could stand for one element that the loop writes"
    )]
    FlatSubscript(Touch),
    #[error("{0} happens under a condition that is not known before the loop")]
    Conditional(Touch),
    #[error("the part that it touches has no fixed size of at most {0} bytes")]
    BufferSize(u64),
    #[error(
        "no loop in it is sure to read, in each of its iterations, the same elements of an array that it does not write"
    )]
    NothingToPack,
    #[error("a buffer would have to be on the heap, but {0}")]
    NoHeap(&'static str),
    #[error("other code may rely on its layout")]
    Layout,
    #[error("with `{0}` it could change the result")]
    UnsafePragma(Name),
    /// The action says all: a clause speaks of the loops as they were.
    #[error("")]
    StalePragma,
    #[error("its clause `{0}` may have a side effect, or a macro hides it")]
    ActiveClause(Name),
    #[error("each thread has its own `{0}`")]
    PerThread(Name),
    #[error("`{0}` may depend on the thread that calls it")]
    UnseenCall(Name),
    #[error("`{0}` may set `errno`, which the file reads, and each thread has its own")]
    Errno(Name),
    #[error(
        "the file uses the rounding mode or the floating-point flags, and each thread has its own"
    )]
    FloatEnvironment,
    #[error(
        "telling 0 from -0 takes a division, which raises a floating-point flag that the file may read"
    )]
    ZeroTest,
    #[error("`{0}` reads it, and with a known value the compiler would round in its own way")]
    ValueFolded(Name),
    #[error("the variant would put {0} more bytes on the stack, and the limit is {1}")]
    Stack(u64, u64),
    #[error("each copy of the body would put its own `{0}`, of unknown size, on the stack")]
    OpenArrayCopied(Name),
    #[error("a parallel loop is within it")]
    ThreadsWithin,
    #[error("the new loops' bounds could overflow 64 bits")]
    Overflow,
}

/// What would let a step pass: another step, the user's word, or a change to the source.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum WayOut {
    #[error("first skew `{inner}` by `{outer}` with factor {factor}")]
    Skew {
        inner: Name,
        outer: Name,
        factor: i128,
    },
    #[error("first shift `{name}` by {by}")]
    Shift { name: Name, by: i128 },
    #[error("use a factor of at most {0}")]
    FactorUpTo(i128),
    #[error("take this step before unrolling, or unroll less")]
    UnrollLess,
    #[error("tile the loop around it first, or make it an array")]
    TileAround,
    #[error("tile the loops first, and name one within the tiles")]
    TileFirst,
    #[error("also give values to the sizes of the loops around it")]
    SpecializeSizes,
    #[error("for OpenMP threads use the `parallel` step, which works out the clauses")]
    UseParallel,
    #[error("set `reassociate = true` in [kernel], if the result may be rounded differently")]
    Reassociate,
    #[error(
        "if they never overlap, declare the pointer `restrict`, or set `no_alias = true` in [kernel] (`--no-alias`)"
    )]
    NoAlias,
    #[error(
        "if they never overlap, reach them through `restrict` pointers that are set before the loops"
    )]
    RestrictLocals,
    #[error(
        "rows that are reached through pointers may overlap; pass the matrix as one array, `a[n][m]` or `a[i * m + j]`"
    )]
    OneArray,
    #[error("move the call or the volatile access out of the loop")]
    MoveCall,
    #[error(
        "`volatile` assembly keeps its order, as do intrinsics that share the processor's flags; where the order does not matter, write the assembly without `volatile`"
    )]
    DropVolatile,
    #[error("keep it in a local variable")]
    LocalBound,
    #[error("keep bounds that are read from memory in `int` variables")]
    IntBounds,
    #[error(
        "the file must define it as an array with no initialiser, and use it only with all its subscripts: not with `sizeof`, not as an argument, and not for the address of an element or a member"
    )]
    PlainArray,
    #[error("use a local copy of it, or a local pointer to it, that is set before the loops")]
    LocalCopy,
    #[error(
        "if nothing reads `errno` after the loop, move the kernel to a file that does not name it"
    )]
    WithoutErrno,
    #[error("pass it to the function as an argument")]
    PassValue,
    #[error("use smaller tiles or factors, or copy fewer arrays")]
    SmallerBuffers,
    #[error("declare it before the loop")]
    DeclareBefore,
    #[error("remove it, and add it back with a step")]
    RemovePragma,
}

impl Attempt {
    pub fn new(action: Action, loops: &[Name], origin: &Origin) -> Self {
        let (loops, origin) = (loops.to_vec(), origin.clone());
        Self {
            action,
            loops,
            origin,
        }
    }

    pub fn refuse(&self, cause: impl Into<Cause>) -> Failure {
        let (attempt, cause) = (self.clone(), cause.into());
        Failure::Refused(Box::new(Refusal { attempt, cause }))
    }

    /// That the attempt makes no sense.
    pub fn reject(&self, why: impl fmt::Display) -> Failure {
        Failure::input(format!("{self}: {why}"))
    }
}

impl Failure {
    pub fn input(message: String) -> Self {
        Self::Invalid(Error::input(message))
    }
}

impl Refusal {
    pub fn way_out(&self) -> Option<WayOut> {
        Some(match &self.cause {
            Cause::Dependence(conflict) => return conflict.way_out.clone(),
            Cause::SharedLocal(_) => WayOut::TileAround,
            Cause::BoundUndefined(_) => WayOut::LocalBound,
            Cause::SubscriptsVary(_) => WayOut::SpecializeSizes,
            Cause::BufferSize(_) | Cause::NoHeap(_) => WayOut::TileFirst,
            Cause::Layout => WayOut::PlainArray,
            Cause::UnsafePragma(_) => WayOut::UseParallel,
            Cause::StalePragma => WayOut::RemovePragma,
            Cause::PerThread(_) => WayOut::LocalCopy,
            Cause::Errno(_) => WayOut::WithoutErrno,
            Cause::ValueFolded(_) => WayOut::PassValue,
            Cause::Stack(..) => WayOut::SmallerBuffers,
            Cause::OpenArrayCopied(_) => WayOut::DeclareBefore,
            Cause::Overflow => WayOut::IntBounds,
            _ => return None,
        })
    }

    /// The cause and the way out in words, with `indent` before each line but the first.
    pub fn reason(&self, indent: &str) -> String {
        match (&self.cause, self.way_out()) {
            (Cause::Dependence(_), Some(way)) => format!("{}\nway out: {way}", self.cause),
            (cause, Some(way)) => format!("{cause}; {way}"),
            (cause, None) => cause.to_string(),
        }
        .replace('\n', &format!("\n{indent}"))
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let loops = self.loops.join("`, `");
        write!(f, "{}: cannot ", self.origin)?;
        match &self.action {
            Action::Any if loops.is_empty() => write!(f, "transform this nest"),
            Action::Any => write!(f, "transform `{loops}`"),
            Action::Tile => write!(f, "tile `{loops}`"),
            Action::Interchange => write!(f, "interchange to `{loops}`"),
            Action::Unroll => write!(f, "unroll `{loops}`"),
            Action::Jam(factor) => write!(f, "unroll and jam `{loops}` by {factor}"),
            Action::Block => write!(f, "make register blocks of `{loops}`"),
            Action::TimeTile => write!(f, "tile `{loops}` in time"),
            Action::Pack => write!(f, "pack for `{loops}`"),
            Action::Fuse => write!(f, "fuse `{}`", self.loops.join("` and `")),
            Action::Distribute => write!(f, "distribute `{loops}`"),
            Action::Split => write!(f, "split `{loops}`"),
            Action::Carry => write!(f, "carry elements between iterations of `{loops}`"),
            Action::ScalarReplace => write!(f, "keep elements in scalars in `{loops}`"),
            Action::Parallel => write!(f, "run `{loops}` in parallel"),
            Action::Simd => write!(f, "put `omp simd` on `{loops}`"),
            Action::Copy(array) => write!(f, "copy `{array}` for `{loops}`"),
            Action::Pad(array) => write!(f, "pad `{array}`"),
            Action::Specialize(var) => write!(f, "specialize `{var}`"),
            Action::InsertPragma(text) => write!(f, "insert `#pragma {text}`"),
            Action::ProvePragma(text) => write!(f, "put `#pragma {text}` on `{loops}`"),
            Action::KeepPragma(text) => {
                write!(f, "keep `#pragma {text}` true of the rewritten loops")
            }
        }
    }
}

impl From<Conflict> for Cause {
    fn from(conflict: Conflict) -> Self {
        Self::Dependence(conflict)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let refusal = match failure {
            Failure::Refused(refusal) => refusal,
            Failure::Invalid(error) => return error,
        };
        let link = match refusal.cause {
            Cause::Dependence(_) => ": that could break a dependence\n  ",
            Cause::StalePragma => "",
            _ => ": ",
        };
        Self::illegal(format!("{}{link}{}", refusal.attempt, refusal.reason("  ")))
    }
}
