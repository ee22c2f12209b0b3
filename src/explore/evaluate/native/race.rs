//! How long each point is timed, and against what.
//!
//! A shared host runs the same program at other speeds from one second to the next. So a point is timed in
//! turns with a *pacemaker*, a fast program that was timed before, and its figure is the pacemaker's
//! times their ratio. A point that falls behind is given up early.

use super::timing::{Round, Rules, Timing};
use crate::base::error::Result;
use crate::base::statistics::median;

/// A ratio that one pair of rounds seldom shows by chance.
const CLEAR: f64 = 1.25;
/// A ratio that drift seldom explains either.
const HOPELESS: f64 = 2.0;
/// A call is not cut short before this: compiling it took about as long, and its figure guides a search.
const LEAST_LIMIT_S: f64 = 0.25;
/// Until some point has a figure, the cut-off is so many times as late.
const FIRST_PATIENCE: f64 = 4.0;
const LEAST_ROUNDS: usize = 3;
/// How many of the pacemaker's rounds tell the host's present speed.
const RECENT: usize = 3;

const GIVEN_UP: &str = "slower than the best so far, so timed only briefly";

/// Runs one round of a program, and fails if a call takes over so many seconds.
pub type Run<'a, P> = &'a dyn Fn(&P, f64) -> Result<Round>;

/// The timings of all variants of one problem. `P` is a program.
pub struct Race<P> {
    pacemaker: Option<Pacemaker<P>>,
    has_points: bool,
}

struct Pacemaker<P> {
    program: P,
    /// Its figure in the table.
    figure_s: f64,
    /// What its rounds really took.
    rounds: Vec<f64>,
}

impl<P> Default for Race<P> {
    fn default() -> Self {
        Self {
            pacemaker: None,
            has_points: false,
        }
    }
}

impl<P> Pacemaker<P> {
    fn recent_s(&self) -> f64 {
        median(&self.rounds[self.rounds.len().saturating_sub(RECENT)..])
    }
}

impl<P> Race<P> {
    /// Times a program, and says why its figure is rough, if it is. Every gain is relative to an
    /// original, so that is never given up.
    pub fn time(
        &mut self,
        program: P,
        is_original: bool,
        rules: &Rules,
        run: Run<P>,
    ) -> Result<(Timing, String)> {
        let may_give_up = !is_original && rules.cutoff.is_finite();
        let patience = if self.has_points { 1.0 } else { FIRST_PATIENCE };
        let limit_s = (self.pacemaker.as_ref().filter(|_| may_give_up))
            .map(|it| (it.recent_s() * rules.cutoff * patience).max(LEAST_LIMIT_S));
        let (mut timing, mut rounds) = (Timing::default(), Vec::new());
        let mut elapsed = std::time::Duration::ZERO;
        let remark = loop {
            let round = run(&program, limit_s.unwrap_or(f64::INFINITY))?;
            let seconds = median(&round.calls);
            let mut pace = 1.0;
            if let Some(pacemaker) = &mut self.pacemaker {
                let mut beside_s = pacemaker.recent_s();
                if !(may_give_up && rounds.is_empty() && seconds > HOPELESS * beside_s) {
                    let beside = run(&pacemaker.program, f64::INFINITY)?;
                    beside_s = median(&beside.calls);
                    pacemaker.rounds.push(beside_s);
                    elapsed += beside.elapsed;
                }
                pace = pacemaker.figure_s / beside_s;
            }
            timing.add(&round, pace);
            rounds.push(seconds);
            elapsed += round.elapsed;
            if may_give_up && self.is_behind(&timing) {
                break GIVEN_UP.to_owned();
            } else if timing.is_stable(rules.precision) {
                break String::new();
            } else if rounds.len() >= LEAST_ROUNDS && elapsed >= rules.max_time {
                let percent = rules.precision * 100.0;
                break format!("not stable to {percent}% within `max_time_s`");
            }
        };
        self.has_points |= !is_original;
        // Were every lucky point to set the pace, the figures would fall with no point being faster.
        let figure_s = timing.seconds();
        if (self.pacemaker.as_ref()).is_none_or(|it| figure_s * CLEAR < it.figure_s) {
            self.pacemaker = Some(Pacemaker {
                program,
                figure_s,
                rounds,
            });
        }
        Ok((timing, remark))
    }

    /// The more rounds there are, the smaller a lag is believed.
    fn is_behind(&self, timing: &Timing) -> bool {
        let margin = CLEAR.powf(1.0 / timing.rounds.len() as f64);
        (self.pacemaker.as_ref()).is_some_and(|it| timing.seconds() > it.figure_s * margin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::{Error, ErrorKind};
    use std::cell::Cell;
    use std::time::Duration;

    /// A program is its true time. Each round takes `slowness` times that.
    #[derive(Default)]
    struct Host {
        race: Race<f64>,
        runs: Cell<usize>,
    }

    impl Host {
        fn time(&mut self, seconds: f64, slowness: &dyn Fn(usize) -> f64) -> Result<(f64, usize)> {
            let rules = Rules {
                precision: 0.01,
                max_time: Duration::from_millis(250),
                cutoff: 4.0,
                leaders: 0,
            };
            let (before, runs) = (self.runs.get(), &self.runs);
            let run = |program: &f64, limit_s| {
                let seconds = program * slowness(runs.replace(runs.get() + 1));
                if seconds > limit_s {
                    return Err(Error::new(ErrorKind::Timeout, "cut"));
                }
                let printed = format!("ns {}", seconds * 1e9);
                Round::read(&printed, Duration::from_secs_f64(seconds), 0.0)
            };
            let (timing, _) = self.race.time(seconds, before == 0, &rules, &run)?;
            Ok((timing.seconds(), self.runs.get() - before))
        }
    }

    #[test]
    fn the_slower_a_point_is_the_less_it_is_run() {
        let mut host = Host::default();
        let mut runs = |seconds| host.time(seconds, &|_| 1.0).map(|(_, runs)| runs).ok();
        let points = [0.022, 0.3, 0.05, 0.03, 0.025, 0.022, 0.3, 0.004, 0.022];
        let cost = points.map(&mut runs);
        let expected = [5, 1, 1, 2, 4, 10, 0, 10, 1].map(|runs| Some(runs).filter(|&n| n > 0));
        assert_eq!(cost, expected);
    }

    #[test]
    fn a_host_that_slows_down_changes_no_figure() {
        let mut host = Host::default();
        host.time(0.02, &|_| 1.0).unwrap();
        for (seconds, slowness) in [(0.018, 1.6), (0.01, 1.9), (0.05, 1.9), (0.009, 1.0)] {
            let (figure, _) = host.time(seconds, &|_| slowness).unwrap();
            assert!((figure / seconds - 1.0).abs() < 1e-6, "{seconds}: {figure}");
        }
    }

    #[test]
    fn noise_does_not_wear_the_figures_down() {
        let mut host = Host::default();
        let noise =
            |run: usize| 1.0 + 0.3 * (run as f64 * 12.9898).sin().mul_add(437.5, 500.0).fract();
        let figures: Vec<f64> = (0..300)
            .map(|_| host.time(0.02, &noise).unwrap().0)
            .collect();
        assert!((median(&figures[200..]) / figures[0] - 1.0).abs() < 0.1);
    }
}
