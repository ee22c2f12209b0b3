//! The typed loop IR: one C function as a tree of immutable, shared nodes.
//!
//! - Cloning a node counts a reference, and a rewrite shares all that it leaves alone.
//! - Every conversion that C makes silently is a [`ExprKind::Cast`], so an operator's operands have
//!   the type that it works in. The constructors insert them, and the printer leaves them out again.
//! - Variables are told apart by identity, never by name. The printer renames a declaration that
//!   would capture another variable, so a rewrite may move and copy code without minding names.
//! - Equality and hashing are structural and ignore where a node was written.
//! - Types carry their sizes, which the front end takes from the target's [`DataModel`].

mod build;
mod check;
mod constant;
mod construct;
mod dialect;
mod expr;
mod form;
mod kernel;
mod math;
mod model;
mod origin;
mod print;
mod print_expr;
mod print_form;
mod record;
mod stmt;
mod touches;
mod types;
mod var;
mod walk;

pub use check::check;
pub use constant::Constant;
pub use dialect::Dialect;
pub use expr::{BinOp, Callee, Expr, ExprKind, UnOp};
pub use form::{Form, Part};
pub use kernel::{Definition, Effects, Function, Kernel, Reserved, Surroundings};
pub use math::MathFn;
pub use model::DataModel;
pub use origin::{Origin, Place, Spelling};
pub use print::Printer;
pub use print_expr::operator;
pub use record::{Bits, Field, Record, Shape};
pub use stmt::{For, Init, Stmt, StmtKind, While};
pub use touches::{Effect, Subject};
pub use types::{FloatType, IntType, Qualifiers, Type, Width};
pub use var::{Storage, Var, VarData, VarId};

/// A shared piece of text.
pub type Name = std::sync::Arc<str>;
