//! Which of a visit's windows become samples.

use super::Visit;
use crate::hardware::sim::skip::effort::{Effort, WORK_OF_INSTRUCTION};
use crate::hardware::sim::skip::misses::Misses;
use crate::hardware::sim::skip::replay::Site;
use crate::hardware::sim::skip::sample::Costs;

/// As shares of the effort's work: what samples may take if no error calls for them, and if one does.
const SPARE_WORK: f64 = 0.35;
const MOST_WORK: f64 = 2.0;
/// The samples that a visit may take whatever they cost, if the error is so many times too large.
const GRAVE_SAMPLES: u32 = 16;
const GRAVE: f64 = 2.0;
/// Passes are swept in pieces of at most this many times those done, to see in time that their misses change.
const GROWTH: u64 = 8;
/// A sample waits for the right window for at most so many. A column of `float`s reaches new lines once in 16.
const MOST_DEFERRED: u64 = 20;

/// The passes that were skipped since the latest sample, and their misses.
type Latest = Option<(u64, Misses)>;

impl Visit {
    /// Goes on without the pipeline, until the end or a window that has to be a sample.
    pub(super) fn skip(&mut self, costs: &Costs, site: &mut Site) {
        let (window, mut latest) = (self.window, None);
        self.deferred = 0;
        while self.pass < self.passes && !site.deadline.has_passed(1) {
            let (pass, left) = (self.pass, self.passes - self.pass);
            let is_due = self.tally.due() <= pass && left >= window;
            let has_room = left > self.lead() + window;
            let is_wanted = has_room && self.wants_sample(costs, latest, is_due);
            if has_room && self.is_last_chance(costs)
                || is_wanted && self.would_tell(costs, latest, site)
            {
                return;
            }
            self.deferred += u64::from(is_wanted);
            let count = if is_due || is_wanted {
                window
            } else {
                self.piece(latest.is_none())
            };
            let misses = self.tally.skip(pass..pass + count, site);
            let (earlier, theirs) = latest.unwrap_or_default();
            (self.pass, latest) = (pass + count, Some((earlier + count, theirs + misses)));
        }
    }

    /// The first of a main loop's few passes is often unlike the others, and after this window it would be too late to find out.
    fn is_last_chance(&self, costs: &Costs) -> bool {
        self.passes <= 3 * self.window
            && self.effort.share > 0.5
            && costs.knows_only_first(self.stretch.route)
    }

    /// Whether a sample of the next window would tell anything new. If the `latest` passes missed more or less
    /// in L2 than the samples, it must do so too. Or else it must fall into lines as no sample has.
    fn would_tell(&mut self, costs: &Costs, latest: Latest, site: &mut Site) -> bool {
        let route = self.stretch.route;
        let gap = latest
            .filter(|_| self.deferred < MOST_DEFERRED)
            .and_then(|(count, misses)| costs.gap_in_l2(route, misses.l2 as f64 / count as f64));
        let closes = gap.and_then(|(usual, gap)| {
            let own = self.tally.foresee(self.pass, site)? as f64 / self.window as f64;
            Some((own - usual) / gap > 0.5)
        });
        closes.unwrap_or(self.shown & self.phase() == 0)
    }

    /// The passes to sweep next: one window after a sample, and then ever more. Half of a long stretch
    /// is left over each time, so that it can give a sample if the misses have changed by then.
    fn piece(&self, is_first: bool) -> u64 {
        let (window, pass, left) = (self.window, self.pass, self.passes - self.pass);
        let until_due = self
            .tally
            .due()
            .checked_sub(pass + 1)
            .map_or(left, |gap| gap + 1);
        let most = match (is_first, left > GROWTH * window) {
            (true, _) => window,
            (_, true) => (GROWTH * pass).min(left / 2),
            (_, false) => GROWTH * pass,
        };
        left.min(until_due).min(most.next_multiple_of(window))
    }

    /// Whether the time of the stretch is too uncertain, if it misses as the `latest` passes did.
    fn wants_sample(&self, costs: &Costs, latest: Latest, is_due: bool) -> bool {
        let (effort, route) = (
            Effort {
                share: self.reach,
                ..self.effort
            },
            self.stretch.route,
        );
        let open = self.passes - self.pass + latest.map_or(0, |(count, _)| count);
        let before = costs
            .charged
            .filter(|charged| charged.0 == route && self.samples == 0);
        let likely = latest.or(before.map(|(_, count, misses)| (count, misses)));
        let (count, misses) = likely.map_or((1, None), |(count, misses)| (count, Some(misses)));
        let error = costs.predict(route, count, misses).1 * open as f64 / count as f64;
        let usual = self.sample_work / f64::from(self.samples.max(1));
        let is_grave = error > GRAVE * effort.allowed_cycles();
        let may_go_on = is_grave && self.samples < GRAVE_SAMPLES
            || self.sample_work < MOST_WORK * effort.work();
        let next = usual.max(self.least as f64 * WORK_OF_INSTRUCTION);
        error > effort.allowed_cycles() && may_go_on
            || is_due && self.sample_work + next < self.effort.work() * SPARE_WORK
    }
}
