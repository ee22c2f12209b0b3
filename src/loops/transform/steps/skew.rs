//! Skewing and shifting. They keep the order of all statements, and change only what tiling,
//! interchange or fusion does next.
//!
//! ```c
//! for (i = 0; i < n; i++)             for (i = 0; i < n; i++)
//!     for (j = 0; j < n; j++)    =>       for (j = i; j < n + i; j++)
//!         S(i, j);                            S(i, j - i);
//! ```

use super::Given;
use crate::loops::dependence::{Affine, Loop, Node, Span};
use crate::loops::refusal::{Failure, Result};
use crate::loops::transform::names::Catalogue;
use crate::loops::transform::state::State;

/// The most that a bound may multiply a counter by, so that repeated skews cannot overflow.
const LARGEST_SLOPE: i128 = 1 << 24;

pub fn skew(state: &mut State, given: Given, inner: &str, by: &str, factor: i32) -> Result<()> {
    let catalogue = Catalogue::new(state);
    let names = catalogue.nested(&[by, inner])?;
    catalogue.check_encloses(&names[0], &names[1])?;
    if catalogue.encloses(&names[1], &names[0]) {
        return Err(Failure::input(format!(
            "{}: `by` must name a loop around `{inner}`",
            catalogue.origin_of(&names[1])
        )));
    }
    state.rewrite(&names[0], given, |work, nodes| {
        work.each_loop(nodes, &names[0], &mut |work, mut outer| {
            let body = std::mem::take(&mut outer.body);
            outer.body = work.each_loop(body, &names[1], &mut |_, counted| {
                skewed(counted, &outer.span, factor)
            })?;
            Ok(vec![outer.into()])
        })
    })
}

/// The loop with `shift` added to each value of its counter, and taken off again in its body.
pub fn shifted(mut counted: Loop, shift: &Affine) -> Loop {
    let span = counted.span.clone();
    let unshifted = span.value().minus(shift);
    counted
        .body
        .iter_mut()
        .for_each(|node| node.substitute(span.counter, &unshifted));
    counted.tile_end = counted
        .tile_end
        .map(|(end, name)| (end.substitute(span.counter, &unshifted), name));
    counted.span = Span {
        first: span.first.plus(shift),
        last: span.last.plus(shift),
        ..span
    };
    counted.fits_var &= shift.as_constant() == Some(0);
    counted
}

fn skewed(counted: Loop, outer: &Span, factor: i32) -> Result<Vec<Node>> {
    let slope = i128::from(factor) * counted.span.step * outer.sign();
    let counted = shifted(counted, &outer.value().times(slope));
    let origin = counted.origin.clone();
    let node = Node::Loop(counted);
    if node.any(&|inner| {
        inner
            .sums()
            .iter()
            .any(|sum| sum.coefficient(outer.counter).abs() > LARGEST_SLOPE)
    }) {
        return Err(Failure::input(format!(
            "{origin}: a skew by more than {LARGEST_SLOPE} in all is not supported: use a smaller `factor`"
        )));
    }
    Ok(vec![node])
}
