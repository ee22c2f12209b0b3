//! The executable statements of a unit, as a tree.

use super::kind::{self, Kind};
use super::unit::Program;
use std::ops::Range;

/// The most constructs around a statement, for the sake of all that walks the tree.
const MAX_DEPTH: usize = 60;

/// A statement, or a construct with all within it.
#[derive(Debug)]
pub struct Piece<'a> {
    pub statements: Range<usize>,
    pub name: Option<&'a str>,
    /// That of its first statement.
    pub kind: Kind<'a>,
    /// One for a loop or a `block`, and one for each branch of an `if` or a `select`.
    pub arms: Vec<Arm<'a>>,
}

#[derive(Debug)]
pub struct Arm<'a> {
    /// The statement that starts it.
    pub at: usize,
    pub kind: Kind<'a>,
    pub body: Vec<Piece<'a>>,
}

/// The pieces of a unit's body. The error is a statement where they are nested too deeply.
pub fn pieces(program: &Program, body: Range<usize>) -> Result<Vec<Piece<'_>>, usize> {
    let (mut at, mut pieces) = (body.start, Vec::new());
    while at < body.end {
        at = pieces
            .push_mut(piece(program, at..body.end, 0)?)
            .statements
            .end;
    }
    Ok(pieces)
}

fn kind_at(program: &Program, at: usize) -> Kind<'_> {
    match &program.statements[at] {
        statement if statement.is_directive => Kind::Other,
        statement => kind::of(&statement.text),
    }
}

/// The piece that the statements start with.
fn piece(
    program: &Program,
    Range { start, end }: Range<usize>,
    depth: usize,
) -> Result<Piece<'_>, usize> {
    let (kind, name) = (
        kind_at(program, start),
        kind::named(&program.statements[start].text).0,
    );
    let (mut at, mut arms) = (start + 1, Vec::new());
    if matches!(
        kind,
        Kind::Do(..) | Kind::IfThen(_) | Kind::Select(_) | Kind::Block | Kind::Opening
    ) {
        if depth >= MAX_DEPTH {
            return Err(start);
        }
        let mut arm = Arm {
            at: start,
            kind,
            body: Vec::new(),
        };
        at = program
            .blocks
            .get(&start)
            .map_or(at, |(_, first)| *first)
            .min(end);
        // Loops may share their last statement.
        let is_over = |at: usize| matches!(kind, Kind::Do(label @ Some(_), _) if at > start + 1 && program.statements[at - 1].label == label);
        while at < end && !is_over(at) {
            match kind_at(program, at) {
                Kind::Closing => {
                    at += 1;
                    break;
                }
                kind @ (Kind::Else(_) | Kind::Case(_)) => {
                    arms.push(std::mem::replace(
                        &mut arm,
                        Arm {
                            at,
                            kind,
                            body: Vec::new(),
                        },
                    ));
                    at += 1;
                }
                _ => {
                    at = arm
                        .body
                        .push_mut(piece(program, at..end, depth + 1)?)
                        .statements
                        .end
                }
            }
        }
        arms.push(arm);
    }
    Ok(Piece {
        statements: start..at,
        name,
        kind,
        arms,
    })
}
