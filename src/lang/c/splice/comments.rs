//! The user's comments within rewritten statements.
//!
//! Each goes once, on a line of its own, above the first copy of the statement that it is about. A
//! comment need not be UTF-8, so until the output is written a *mark* stands for it: `/*@12..40*/`.

use super::tokens;
use crate::lang::c::file::File;
use crate::lang::c::lex::{self, is_newline};
use crate::loops::ir::Stmt;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The marks of the comments among the `replaced` tokens, by the first token of one of `stmts`.
/// Those for which no statement is left are under `None`.
pub fn marks(
    file: &File,
    replaced: &Range<usize>,
    stmts: &[Stmt],
) -> BTreeMap<Option<usize>, Vec<String>> {
    let (mut starts, mut marks) = (BTreeSet::new(), BTreeMap::<_, Vec<String>>::new());
    for stmt in stmts {
        stmt.walk(&mut |inner| {
            starts.extend(Some(tokens(inner).start).filter(|own| replaced.contains(own)))
        });
    }
    let owner = |token: Option<usize>| file.map.owner(token?);
    let (Some(first), Some(last)) = (
        owner(replaced.clone().next()),
        owner(replaced.clone().next_back()),
    ) else {
        return marks;
    };
    let mut next = replaced.start;
    for pair in file.map.pieces[first..=last].windows(2) {
        // A directive has no place among the tokens.
        next = next.max(pair[0].tokens.as_ref().map_or(0, |own| own.end));
        // The comments of a branch that is left out go with its code.
        if pair[1].tokens.is_none() {
            continue;
        }
        let (before, after) = (
            starts.range(..next).next_back(),
            starts.range(next..).next(),
        );
        let gap = pair[0].bytes.end..pair[1].bytes.start;
        for comment in lex::comments(&file.bytes, gap.clone()) {
            let starts_line = file.bytes[gap.start..comment.start]
                .iter()
                .any(|&byte| is_newline(byte));
            let about = if starts_line {
                after.or(before)
            } else {
                before.or(after)
            };
            marks
                .entry(about.copied())
                .or_default()
                .push(format!("/*@{comment:?}*/"));
        }
    }
    marks
}

/// The line, with the comment in place of a mark at its end.
pub fn restored(file: &File, line: &str) -> Vec<u8> {
    let with_comment = || {
        let (code, mark) = line.strip_suffix("*/")?.rsplit_once("/*@")?;
        let (start, end) = mark.split_once("..")?;
        let comment = file.bytes.get(start.parse().ok()?..end.parse().ok()?)?;
        Some([code.as_bytes(), comment].concat())
    };
    with_comment().unwrap_or_else(|| line.into())
}
