//! Fortran's syntax, from lines to statements, units, declarations and expressions.
//!
//! Blanks mean nothing in fixed form, and no keyword is reserved. So a statement is read without its
//! blanks and in lower case, in either form, and is told from others by its shape. The compiler has
//! accepted the file before, so nothing here looks for mistakes; what is not understood is left alone.

pub mod construct;
pub mod expression;
pub mod form;
pub mod kind;
pub mod scope;
pub mod statement;
pub mod text;
pub mod unit;
