//! What a scheme ends with: jamming, scalars in place of elements, and unrolling.

use super::core::{Core, Stride};
use super::{Knob, Proposer, Scheme, Start};
use crate::loops::transform::Step;
use crate::loops::transform::step::Factor;
use crate::loops::transform::weigh::UNKNOWN_TRIPS;

const FACTORS: [u32; 9] = [2, 3, 4, 5, 6, 8, 12, 16, 32];
const LARGEST_JAM: u32 = 16;
/// Only the loops nearest to the innermost are jammed.
const JAMMED: usize = 2;
/// What the first and the second of them start at.
const FIRST_JAMS: [u32; JAMMED] = [4, 2];
const FIRST_UNROLL: f64 = 4.0;
/// A jam that saves less than this share is not switched on at the start.
const LEAST_SAVING: f64 = 0.05;

/// The factors for a loop of so many trips. Its own length is one of them, since that leaves no remainder.
pub fn factors(trips: f64, largest: u32) -> Vec<u32> {
    let is_factor = |factor: &u32| FACTORS.contains(factor) || f64::from(*factor) == trips;
    (2..=largest.min(trips.ceil() as u32))
        .filter(is_factor)
        .collect()
}

pub fn jam(name: &str, factor: u32) -> Step {
    let r#loop = name.to_owned();
    Step::UnrollAndJam { r#loop, factor }
}

pub fn only_unrolled(name: &str) -> Scheme {
    let mut scheme = Scheme::new("same-order", &[], &[]);
    add_unrolling(&mut scheme, name, UNKNOWN_TRIPS, Start::On);
    scheme
}

pub fn add_unrolling(scheme: &mut Scheme, name: &str, trips: f64, start: Start) {
    let values = factors(trips, FACTORS[FACTORS.len() - 1]);
    let wanted = if trips < 2.0 * FIRST_UNROLL {
        trips
    } else {
        FIRST_UNROLL
    };
    let step = Step::Unroll {
        r#loop: name.to_owned(),
        factor: Factor::Copies(1),
    };
    scheme.add(
        step,
        Some("factor"),
        [Knob::new("unroll", name, values, wanted, start)],
    );
}

impl Proposer<'_> {
    /// The jams to start with, among the loops from depth `top` inward: each that saves cycles, the best first.
    pub(super) fn jams(&self, core: &Core, top: usize) -> Vec<(usize, u32)> {
        let mut jams: Vec<(usize, u32)> = Vec::new();
        for factor in FIRST_JAMS {
            let free = jammable(core, top).filter(|at| jams.iter().all(|own| own.0 != *at));
            let with =
                |at: usize| core.cycles(self.processor, &[&jams[..], &[(at, factor)]].concat());
            let best = free.min_by(|&a, &b| with(a).total_cmp(&with(b)));
            let enough = core.cycles(self.processor, &jams) * (1.0 - LEAST_SAVING);
            jams.extend(best.filter(|&at| with(at) < enough).map(|at| (at, factor)));
        }
        jams
    }

    /// `core` has its loops in the order that `earlier` gives them. Those above depth `top` are left alone.
    pub(super) fn add_inner(&self, scheme: &mut Scheme, core: &Core, earlier: &[Step], top: usize) {
        let mut jams = self.jams(core, top);
        for at in jammable(core, top) {
            let level = &core.loops[at];
            if !self.allows(earlier, jam(&level.name, 2)) {
                jams.retain(|own| own.0 != at);
                continue;
            }
            let chosen = jams.iter().find(|own| own.0 == at).map(|own| own.1);
            let (values, start) = (
                factors(level.trips, LARGEST_JAM),
                Start::on_if(chosen.is_some()),
            );
            let knob = Knob::new(
                "jam",
                &level.name,
                values,
                chosen.unwrap_or(2).into(),
                start,
            );
            scheme.add(jam(&level.name, 1), Some("factor"), [knob]);
        }
        scheme.estimate = core.cycles(self.processor, &jams);
        self.add_innermost(scheme, core, !jams.is_empty());
    }

    fn add_innermost(&self, scheme: &mut Scheme, core: &Core, is_jammed: bool) {
        let inner = core.innermost();
        let (name, is_vector) = (&*inner.name, core.lanes(self.processor, inner) > 1.0);
        let scalars = Step::ScalarReplace {
            r#loop: name.to_owned(),
            array: None,
        };
        let start = Start::on_if(is_jammed || inner.strides.contains(&Stride::Same));
        scheme.add(scalars, None, [Knob::switch("scalars", name, start)]);
        if let Some(text) = self.processor.independence.filter(|_| is_vector) {
            let (r#loop, text) = (name.to_owned(), text.to_owned());
            scheme.add(
                Step::Pragma { r#loop, text },
                None,
                [Knob::switch("simd", name, Start::Off)],
            );
        }
        // A compiler that vectorises does better with a loop that is still rolled.
        let start = Start::on_if(self.processor.vector_bytes == 0);
        add_unrolling(scheme, name, inner.trips, start);
    }
}

fn jammable(core: &Core, top: usize) -> std::ops::Range<usize> {
    let innermost = core.loops.len() - 1;
    innermost.saturating_sub(JAMMED).max(top)..innermost
}
