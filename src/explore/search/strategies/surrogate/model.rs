//! What the surrogate learns from the trials.

use super::features::Features;
use super::process::{Forecast, Points, Process, Weights};
use crate::explore::experiment::space::{Point, Space};
use crate::explore::search::Search;

/// The process sees the best trials, the latest and some others, as its work grows with the cube of their number.
const BEST_SEEN: usize = 96;
const LATEST_SEEN: usize = 64;
const MOST_SEEN: usize = 240;
/// Costs are learnt as ranks raised to this power. Ranks make scale, outliers, failures and bounds all
/// alike to the model, and the power spreads out the best.
const RANK_POWER: f32 = 0.6;
/// The expected noise, as a share of the costs' variance.
const NOISE: f32 = 0.01;
/// How far the logarithm of a weight is expected to stray from its start, as a variance. It is small,
/// since a few dozen trials would otherwise rule out a parameter that matters only together with others.
const PRIOR_VARIANCE: f32 = 0.3;
const LEARNING_RATE: f32 = 0.25;

pub struct Model {
    features: Features,
    weights: Weights,
    /// One for each feature, and last that of the noise.
    learners: Vec<Learner>,
}

/// Climbs the posterior of one weight, a step in each round, by RMSProp.
#[derive(Clone)]
struct Learner {
    log_factor: f32,
    mean_square_slope: f32,
}

impl Learner {
    /// The factor by which the weight now differs from its start.
    fn step(&mut self, likelihood_slope: f32) -> f32 {
        let slope = likelihood_slope - self.log_factor / PRIOR_VARIANCE;
        self.mean_square_slope = 0.8 * self.mean_square_slope + 0.2 * slope * slope;
        self.log_factor += LEARNING_RATE * slope / (self.mean_square_slope.sqrt() + 0.1);
        self.log_factor.exp()
    }
}

impl Model {
    pub fn new(space: &Space) -> Self {
        let features = Features::of(space);
        let learner = Learner {
            log_factor: 0.0,
            mean_square_slope: 1.0,
        };
        Self {
            weights: Weights {
                features: features.weights.clone(),
                noise: NOISE,
            },
            learners: vec![learner; features.weights.len() + 1],
            features,
        }
    }

    pub fn odd_sizes(&self, space: &Space, point: &[u64]) -> usize {
        self.features.odd_sizes(space, point)
    }

    /// Learns from the trials. Gives what it expects of the candidates, and the cost to beat.
    pub fn forecast(&mut self, search: &mut Search, candidates: &[Point]) -> (Forecast<'_>, f32) {
        let seen = seen(search);
        let points = self.points(
            search.space(),
            seen.iter().map(|&trial| &search.trials()[trial].point),
        );
        let costs = costs(search, &seen);
        self.learn(&Process::fit(&points, &costs, &self.weights).slopes());
        let candidates = self.points(search.space(), candidates.iter());
        (
            Process::fit(&points, &costs, &self.weights).forecast(candidates),
            costs[0],
        )
    }

    fn points<'a>(&self, space: &Space, points: impl Iterator<Item = &'a Point>) -> Points {
        Points::new(
            &points
                .map(|point| self.features.at(space, point))
                .collect::<Vec<_>>(),
        )
    }

    fn learn(&mut self, slopes: &Weights) {
        let (noise, features) = self
            .learners
            .split_last_mut()
            .expect("the noise has a learner");
        for (feature, learner) in features.iter_mut().enumerate() {
            self.weights.features[feature] =
                self.features.weights[feature] * learner.step(slopes.features[feature]);
        }
        self.weights.noise = NOISE * noise.step(slopes.noise);
    }
}

/// The trials that the process sees, best first.
fn seen(search: &mut Search) -> Vec<usize> {
    let len = search.trials().len();
    if len <= MOST_SEEN {
        return search.ranking().to_vec();
    }
    let mut seen: Vec<usize> = (0..MOST_SEEN - BEST_SEEN - LATEST_SEEN)
        .map(|_| search.index(len))
        .collect();
    seen.extend(
        search.ranking()[..BEST_SEEN]
            .iter()
            .copied()
            .chain(len - LATEST_SEEN..len),
    );
    seen.sort_by(|&a, &b| {
        search.trials()[a]
            .compare(&search.trials()[b])
            .then(a.cmp(&b))
    });
    seen.dedup();
    seen
}

/// Equal trials share their mean rank.
fn costs(search: &Search, seen: &[usize]) -> Vec<f32> {
    let mut costs = Vec::new();
    for equals in seen.chunk_by(|&a, &b| search.trials()[a].compare(&search.trials()[b]).is_eq()) {
        let rank = (costs.len() as f32 + equals.len() as f32 / 2.0) / seen.len() as f32;
        costs.extend(equals.iter().map(|_| rank.powf(RANK_POWER)));
    }
    costs
}
