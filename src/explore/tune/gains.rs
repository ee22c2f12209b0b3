//! What each setting of each part has been seen to gain.
//!
//! The parts run one after another, so their costs add up. A point that changes one part then tells what that
//! setting gains with any settings of the others, and the best of each can be put together.

use super::menu::{Menu, Order, Setting};

/// However much a part has gained, this share of its first cost is taken to be left.
const LEAST_LEFT: f64 = 0.1;

pub struct Gains<'a> {
    menu: &'a Menu,
    /// The cost that all gains count from: the original's, if it has one.
    start: Option<f64>,
    /// For each part, in the order first measured.
    measured: Vec<Vec<(Setting, f64)>>,
}

impl<'a> Gains<'a> {
    pub fn new(menu: &'a Menu) -> Self {
        Self {
            menu,
            start: None,
            measured: vec![Vec::new(); menu.parts.len()],
        }
    }

    /// Puts all that the other parts do not explain down to the setting of `part`.
    pub fn record(&mut self, order: &Order, part: Option<usize>, cost: f64) {
        let start = *self.start.get_or_insert(cost);
        let Some((part, setting)) = part.and_then(|part| Some((part, order[part].as_ref()?)))
        else {
            return;
        };
        let gain = start - cost - (self.total(order) - self.of(part, setting).unwrap_or(0.0));
        match self.measured[part].iter_mut().find(|own| own.0 == *setting) {
            Some(known) => known.1 = gain,
            None => self.measured[part].push((setting.clone(), gain)),
        }
    }

    pub fn of(&self, part: usize, setting: &Setting) -> Option<f64> {
        Some(self.measured[part].iter().find(|own| own.0 == *setting)?.1)
    }

    /// The best setting of a part among those of the wanted schemes; of equals, the first.
    pub fn best_among(
        &self,
        part: usize,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Option<(&Setting, f64)> {
        let wanted = self.measured[part]
            .iter()
            .filter(|own| is_wanted(own.0.scheme));
        let best = wanted.rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((&best.0, best.1))
    }

    pub fn total(&self, order: &Order) -> f64 {
        (0..order.len())
            .map(|part| self.in_order(order, part))
            .sum()
    }

    pub fn in_order(&self, order: &Order, part: usize) -> f64 {
        let gain = order[part]
            .as_ref()
            .and_then(|setting| self.of(part, setting));
        gain.unwrap_or(0.0)
    }

    /// The best settings that go together, and with the given one.
    pub fn best_order(&self, given: Option<(usize, &Setting)>) -> Order {
        let parts = &self.menu.parts;
        let best = |part: usize| self.best_among(part, |_| true).filter(|own| own.1 > 0.0);
        let gain = |part: usize| best(part).map_or(0.0, |own| own.1);
        // A group must gain more than its cores do apart.
        let lead = |part: usize| {
            let is_within = |&own: &usize| {
                own != part && parts[own].cores.len() == 1 && parts[own].excludes(&parts[part])
            };
            let apart: f64 = (0..parts.len()).filter(is_within).map(gain).sum();
            gain(part) - apart
        };
        let mut ranked: Vec<usize> = (0..parts.len()).filter(|&part| lead(part) > 0.0).collect();
        let standing = |&part: &usize| (parts[part].cores.len() > 1, lead(part));
        ranked.sort_by(|a, b| {
            standing(b)
                .partial_cmp(&standing(a))
                .expect("gains are finite")
        });
        let mut order: Order = vec![None; parts.len()];
        let ranked = ranked
            .into_iter()
            .filter_map(|part| Some((part, best(part)?.0)));
        for (part, setting) in given.into_iter().chain(ranked) {
            if !(0..parts.len())
                .any(|own| order[own].is_some() && parts[own].excludes(&parts[part]))
            {
                order[part] = Some(setting.clone());
            }
        }
        order
    }

    /// What the part still costs in this order, as an estimate.
    pub fn left(&self, order: &Order, part: usize) -> f64 {
        let (parts, start) = (&self.menu.parts, self.start.map_or(1.0, f64::abs));
        let (share, all) = (parts[part].share, 0..parts.len());
        let gained = all.filter(|&own| parts[own].excludes(&parts[part]));
        let gained =
            gained.map(|own| self.in_order(order, own) * (share / parts[own].share).min(1.0));
        (share * start - gained.sum::<f64>())
            .max(LEAST_LEFT * share * start)
            .max(f64::MIN_POSITIVE)
    }
}
