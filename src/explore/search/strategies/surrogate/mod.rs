//! The default strategy, Bayesian optimisation: gather candidates near the good points and anywhere,
//! and try those from which a Gaussian process expects the most improvement.

mod features;
mod model;
mod process;

use crate::explore::experiment::space::Point;
use crate::explore::search::descent::Opening;
use crate::explore::search::{Search, Strategy};
use model::Model;

/// The trials made before there is anything to learn from. The model spreads the next ones better than chance does.
const FIRST_TRIALS: usize = 3;
/// Each of them is the roundest of so many random points.
const FIRST_DRAWS: usize = 20;
/// The model is fitted to few trials, and so is surer than it should be by about this factor.
const DOUBT: f32 = 1.3;
/// Vectors, cache lines and groups of threads come in powers of two, so such sizes are likelier to be best. Each
/// other size takes this much from the logarithm of a candidate's promise. Where they collide in a cache
/// they are the worst, so that halves with every few trials that bring no new best.
const ODD_SIZE_PENALTY: f32 = 2.0;
const TRIALS_TO_HALVE_PENALTY: f32 = 3.0;
/// The candidates of a round, and more for each point of the batch.
const CANDIDATES: usize = 400;
const CANDIDATES_PER_POINT: usize = 4;
/// With more axes than this there are fewer candidates, as each costs more.
const USUAL_AXES: usize = 64;
/// The most points that the model picks in a round. Each pick costs more than the one before.
const MOST_PICKS: usize = 128;
/// The runners-up that stay candidates, so that the search for the best candidate goes on from round to round.
const RUNNERS_UP: usize = 40;

#[derive(Default)]
pub struct Surrogate {
    model: Option<Model>,
    runners_up: Vec<Point>,
}

impl Strategy for Surrogate {
    fn propose(&mut self, search: &mut Search) {
        let (batch, missing) = (
            search.batch(),
            FIRST_TRIALS.saturating_sub(search.trials().len()),
        );
        if missing > 0 {
            let model = self.model.get_or_insert_with(|| Model::new(search.space()));
            return search.offer_drawn(batch.max(missing), |search| {
                let space = search.space();
                let draws = (0..FIRST_DRAWS).map(|_| search.draw_on_any_scale());
                let draws: Vec<Point> = draws.collect();
                let rank = |point: &Point| (!search.is_open(point), model.odd_sizes(space, point));
                draws.into_iter().min_by_key(rank).unwrap_or_default()
            });
        }
        let picks = batch.min(MOST_PICKS);
        let candidates = self.candidates(search, picks);
        let picks = picks.min(candidates.len());
        if picks > 0 {
            self.pick(search, &candidates, picks);
        }
        search.offer_drawn(batch - picks, near_the_best);
    }
}

impl Surrogate {
    /// Distinct open points.
    fn candidates(&self, search: &mut Search, picks: usize) -> Vec<Point> {
        let count = CANDIDATES * USUAL_AXES / search.space().axes().len().max(USUAL_AXES)
            + CANDIDATES_PER_POINT * picks;
        let mut candidates = self.runners_up.clone();
        candidates.extend((0..count).map(|turn| match turn % 4 {
            0 => search.draw_on_any_scale(),
            1 if !self.runners_up.is_empty() => {
                let parent = search.index(self.runners_up.len());
                search.mutated(&self.runners_up[parent])
            }
            _ => near_the_best(search),
        }));
        // Under tight constraints, draws and mutations may all miss.
        if let Opening::Found(point) = search.opening() {
            candidates.push(point);
        }
        candidates.sort_unstable();
        candidates.dedup();
        candidates.retain(|point| search.is_open(point));
        candidates
    }

    fn pick(&mut self, search: &mut Search, candidates: &[Point], picks: usize) {
        let model = self.model.get_or_insert_with(|| Model::new(search.space()));
        let in_vain = search.trials().len() - 1 - search.ranking()[0];
        let penalty = ODD_SIZE_PENALTY * 0.5f32.powf(in_vain as f32 / TRIALS_TO_HALVE_PENALTY);
        let handicap = |point: &Point| penalty * model.odd_sizes(search.space(), point) as f32;
        let handicaps: Vec<f32> = candidates.iter().map(handicap).collect();
        let (mut forecast, to_beat) = model.forecast(search, candidates);
        let mut left: Vec<(f32, usize)> = (0..candidates.len())
            .map(|candidate| (0.0, candidate))
            .collect();
        for _ in 0..picks {
            for (score, candidate) in &mut left {
                let (mean, deviation) = forecast.of(*candidate);
                *score = log_expected_improvement(to_beat - mean, deviation * DOUBT)
                    - handicaps[*candidate];
            }
            left.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (_, chosen) = left.remove(0);
            search.offer(candidates[chosen].clone());
            forecast.assume(chosen);
        }
        self.runners_up = left
            .iter()
            .take(RUNNERS_UP)
            .map(|&(_, candidate)| candidates[candidate].clone())
            .collect();
    }
}

/// A mutation of a trial: often of the best, and seldom of a bad one.
fn near_the_best(search: &mut Search) -> Point {
    let place = (search.trials().len() as f64).powf(search.fraction().powi(2)) as usize - 1;
    let parent = search.trials()[search.ranking()[place]].point.clone();
    search.mutated(&parent)
}

/// The logarithm of the mean of max(0, x), for a normal x with mean `gain`. The tail is a rational
/// approximation, which still tells candidates apart where the mean itself is too small for a float.
fn log_expected_improvement(gain: f32, deviation: f32) -> f32 {
    let z = gain / deviation;
    let tail = -0.5 * z * z - (2.5066 + 3.1 * z.abs() + 2.0 * z * z).ln();
    deviation.ln() + if z < 0.0 { tail } else { (z + tail.exp()).ln() }
}
