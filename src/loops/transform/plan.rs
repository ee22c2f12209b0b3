//! A first experiment for a kernel: tile by unroll, on its heaviest nest.

use super::names::Catalogue;
use super::step::{Factor, OneOrEach};
use super::weigh::{Path, UNKNOWN_TRIPS};
use super::{Step, Transformer};
use crate::base::error::{Error, Result};
use crate::loops::analysis::Profile;
use crate::loops::dependence::{Loop, Scope};
use crate::loops::ir::{Constant, Var};

/// The most loops that a plan tiles: the innermost ones.
const BAND_LIMIT: usize = 4;

/// Innermost loops with fewer iterations, such as a filter's window, stay whole inside the tiles.
const LEAST_TILED_TRIPS: f64 = 8.0;

const TILE_SIZES: [u32; 14] = [2, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128];
const FACTORS: [u32; 8] = [1, 2, 3, 4, 6, 8, 12, 16];

/// Legal steps, and the values to try for their parameters.
pub struct Plan {
    /// One line, such as "tile i, j; unroll and jam i".
    pub summary: String,
    /// The `[space]` table: `unroll`, and `tile` if the plan tiles. A `tile` of 0 leaves the nest untiled.
    pub space: toml::Table,
    /// The `[[transform]]` tables.
    pub steps: Vec<toml::Table>,
}

impl Transformer {
    /// The nests are weighed by how often they run. Without a profile, `values` gives the kernel's
    /// arguments, and every branch counts as taken. Without a data cache, tiles could only cost.
    pub fn plan(
        &self,
        values: &dyn Fn(&Var) -> Option<Constant>,
        profile: Option<&Profile>,
        has_cache: bool,
    ) -> Result<Plan> {
        let profile = self.telling(profile);
        let mut paths = self.paths(values, profile);
        paths.sort_by(|a, b| b.work.total_cmp(&a.work));
        let Some(heaviest) = paths.first() else {
            return self.plan_for_uncounted(profile);
        };
        // A nest that does nearly as much and can be tiled is the better start.
        let rivals = paths
            .iter()
            .take_while(|path| path.work * 4.0 >= heaviest.work);
        let tiled = rivals
            .filter(|_| has_cache)
            .find_map(|path| Some((path, self.tiling(path)?)));
        let (path, (tiling, longest)) = tiled.unwrap_or((heaviest, (Vec::new(), 0.0)));
        let (unrolling, trips) = self.unrolling(path, &tiling)?;
        let mut tables: Vec<_> = tiling.iter().map(with_parameters).collect();
        let mut space = toml::Table::new();
        if !tiling.is_empty() {
            // Tiles cost instructions, so where the data fits the cache the best point has none.
            for table in &mut tables {
                table.insert("when".to_owned(), "$tile".into());
            }
            let sizes = [&[0], up_to(&TILE_SIZES, longest)].concat();
            space.insert("tile".to_owned(), sizes.into());
        }
        tables.push(with_parameters(&unrolling));
        space.insert("unroll".to_owned(), up_to(&FACTORS, trips).to_vec().into());
        let phrases: Vec<_> = tiling.iter().chain([&unrolling]).map(describe).collect();
        Ok(Plan {
            summary: phrases.join("; "),
            space,
            steps: tables,
        })
    }

    /// With no loop whose iterations can be counted, unrolls the busiest other one that can be, or else the deepest.
    fn plan_for_uncounted(&self, profile: Option<&Profile>) -> Result<Plan> {
        let (catalogue, kernel) = (Catalogue::new(&self.original), &self.original.kernel);
        let passes = |at: usize| {
            profile.map(|own| own.runs(catalogue.loops[at].origin).passes.ceil() as u64)
        };
        let mut order: Vec<usize> = (0..catalogue.loops.len()).collect();
        order.retain(|&at| passes(at) != Some(0));
        order.sort_by_key(|&at| (passes(at), catalogue.lineage(at).count()));
        let mut tried = order.into_iter().rev().map(|at| {
            let step = Step::Unroll {
                r#loop: catalogue.loops[at].names[0].to_string(),
                factor: Factor::Copies(2),
            };
            self.apply(std::slice::from_ref(&step)).map(|_| step)
        });
        let first = tried.next().ok_or_else(|| {
            let (origin, name) = (&kernel.origin, &kernel.name);
            Error::input(format!(
                "{origin}: `{name}` has no loop that repeats any work; if a function that it calls has one, name that with `--function`"
            ))
        })?;
        let step = first.or_else(|refusal| tried.flatten().next().ok_or(refusal))?;
        let factors = up_to(&FACTORS, UNKNOWN_TRIPS).to_vec();
        let space = toml::Table::from_iter([("unroll".to_owned(), factors.into())]);
        Ok(Plan {
            summary: describe(&step),
            space,
            steps: vec![with_parameters(&step)],
        })
    }

    /// Steps that end in tiling the most of the path's inner loops, and the trips of the longest of those.
    fn tiling(&self, path: &Path) -> Option<(Vec<Step>, f64)> {
        let is_long = |(_, trips): &(&Loop, f64)| *trips >= LEAST_TILED_TRIPS;
        let last_long = path.loops.iter().rposition(is_long).filter(|&at| at > 0);
        let loops = last_long.map_or(&path.loops[..], |last| &path.loops[..=last]);
        (2..=loops.len().min(BAND_LIMIT)).rev().find_map(|depth| {
            let (band, trips): (Vec<String>, Vec<f64>) = loops[loops.len() - depth..]
                .iter()
                .map(|(counted, trips)| (counted.name().to_owned(), *trips))
                .unzip();
            let tile = |size| Step::Tile {
                loops: band.clone(),
                size: OneOrEach::One(size),
                outside: None,
            };
            let is_legal = |first: &Vec<Step>| {
                [3, 2, 32].iter().all(|size| {
                    self.apply(&[first.clone(), vec![tile(*size)]].concat())
                        .is_ok()
                })
            };
            let mut steps = preparations(&band).into_iter().find(is_legal)?;
            steps.push(tile(TILE_SIZES[TILE_SIZES.len() - 1]));
            Some((steps, trips.into_iter().fold(0.0, f64::max)))
        })
    }

    /// The step to end with and its loop's trips: a jam where the copies share data, else an unrolling.
    fn unrolling(&self, path: &Path, earlier: &[Step]) -> Result<(Step, f64)> {
        let (innermost, outer) = (
            path.loops[path.loops.len() - 1],
            &path.loops[..path.loops.len() - 1],
        );
        let nodes = [innermost.0.clone().into()];
        let scope = Scope::new(
            &crate::loops::dependence::Context::new(&self.memory, &[]),
            &nodes,
        );
        let mut jams: Vec<(usize, (&Loop, f64))> = outer
            .iter()
            .map(|own| (jam_gain(&scope, own.0, innermost.0), *own))
            .filter(|(gain, _)| *gain > 0)
            .collect();
        jams.sort_by_key(|(gain, _)| std::cmp::Reverse(*gain));
        let jam = |counted: &Loop, factor| Step::UnrollAndJam {
            r#loop: counted.name().to_owned(),
            factor,
            past_tests: false,
        };
        let plain = (
            Step::Unroll {
                r#loop: innermost.0.name().to_owned(),
                factor: Factor::Copies(8),
            },
            innermost.1,
        );
        let attempt = |step: &Step| self.apply(&[earlier, std::slice::from_ref(step)].concat());
        // A factor above the loop's length is always legal, so every one is tried, in the largest tile.
        match jams.into_iter().find(|(_, (counted, _))| {
            FACTORS
                .iter()
                .all(|factor| attempt(&jam(counted, *factor)).is_ok())
        }) {
            Some((_, (counted, trips))) => Ok((jam(counted, 2), trips)),
            None => attempt(&plain.0).map(|_| plain),
        }
    }
}

/// What to try before tiling a band: nothing, a distribution, and then skews, the least first.
fn preparations(band: &[String]) -> Vec<Vec<Step>> {
    let mut skews: Vec<Vec<(usize, usize, i32)>> = vec![Vec::new()];
    for (outer, inner) in (1..band.len())
        .flat_map(|inner| (0..inner).map(move |outer| (outer, inner)))
        .filter(|_| band.len() <= 3)
    {
        skews = skews
            .iter()
            .flat_map(|own| {
                (0..3).map(move |factor| [own.clone(), vec![(outer, inner, factor)]].concat())
            })
            .collect();
    }
    skews.sort_by_key(|own| own.iter().map(|(.., factor)| factor).sum::<i32>());
    let step = |(outer, inner, factor): (usize, usize, i32)| {
        (factor > 0).then(|| Step::Skew {
            r#loop: band[inner].clone(),
            by: band[outer].clone(),
            factor,
        })
    };
    let mut all: Vec<Vec<Step>> = skews
        .into_iter()
        .map(|own| own.into_iter().filter_map(step).collect())
        .collect();
    all.insert(
        1,
        vec![Step::Distribute {
            before: None,
            r#loop: band[0].clone(),
        }],
    );
    all
}

/// Counts the accesses of the innermost loop that jamming `outer` lets copies share, and the
/// accumulators whose chains it makes run side by side.
fn jam_gain(scope: &Scope, outer: &Loop, innermost: &Loop) -> usize {
    let varies = |site: &crate::loops::dependence::Site, counted: &Loop| {
        site.subscripts
            .iter()
            .flatten()
            .flat_map(|own| own.sums())
            .any(|sum| sum.mentions(counted.span.counter))
    };
    let sites = || {
        scope
            .sites
            .iter()
            .filter(|site| site.access.scalar().is_none())
    };
    let has_data_bounds = innermost
        .span
        .values()
        .iter()
        .any(|value| !value.bindings.is_empty());
    let shared = sites()
        .filter(|site| varies(site, innermost) && !varies(site, outer))
        .count();
    let chains = sites()
        .filter(|site| site.access.writes && varies(site, outer) && !varies(site, innermost))
        .count();
    if has_data_bounds || !sites().any(|site| varies(site, outer)) {
        0
    } else {
        shared + chains
    }
}

/// The values up to the first that covers `trips`, and at least four.
fn up_to(values: &[u32], trips: f64) -> &[u32] {
    let count = values
        .iter()
        .position(|value| f64::from(*value) >= trips)
        .map_or(values.len(), |at| at + 1);
    &values[..count.max(4)]
}

fn describe(step: &Step) -> String {
    match step {
        Step::Tile { loops, .. } => format!("tile {}", loops.join(", ")),
        Step::Skew {
            r#loop,
            by,
            factor: 1,
        } => format!("skew {loop} by {by}"),
        Step::Skew { r#loop, by, factor } => format!("skew {loop} by {factor} {by}"),
        Step::Distribute { r#loop, .. } => format!("distribute {loop}"),
        Step::UnrollAndJam { r#loop, .. } => format!("unroll and jam {loop}"),
        Step::Unroll { r#loop, .. } => format!("unroll {loop}"),
        _ => String::new(),
    }
}

fn with_parameters(step: &Step) -> toml::Table {
    let mut table = toml::Table::try_from(step).unwrap_or_default();
    match step {
        Step::Tile { .. } => table.insert("size".to_owned(), "$tile".into()),
        Step::Unroll { .. } | Step::UnrollAndJam { .. } => {
            table.insert("factor".to_owned(), "$unroll".into())
        }
        _ => None,
    };
    table
}
