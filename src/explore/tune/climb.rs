//! The strategy: measure each scheme once, and climb from those that are near the lead.
//!
//! Every turn goes to the scheme that promises most. That is more for a part that still costs much, and less for
//! a scheme that is far behind or has long found nothing better. A variant that is refused, or whose text was
//! measured before, costs no evaluation.

use super::allowance::Allowance;
use super::gains::Gains;
use super::menu::{Menu, Order, Setting};
use super::moves::Lessons;
use super::plane;
use crate::base::key::Key;
use crate::base::toolchain::interrupt;
use crate::explore::search::{Search, Strategy, Trial};
use crate::explore::sweep::Variants;
use crate::loops::transform::propose::Start;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;

/// The share of its part's cost that a scheme's first point may be hoped to save, and a later point.
const FIRST_HOPE: f64 = 0.6;
const LATER_HOPE: f64 = 0.25;
/// What is left of the hope for each scheme that is estimated to be better, and after each point that gains nothing.
const PER_RANK: f64 = 0.7;
const PER_FAILURE: f64 = 0.88;
/// What is left of the best-ranked scheme's first hope after each point, however bad. Compilers have cliffs, so one says little.
const PER_TRY: f64 = 0.45;
/// The hope falls by a factor of e where a scheme is behind by this share of its part's cost.
const BEHIND: f64 = 0.35;
/// A hope for less than this share of the whole cost ends the search.
const LEAST_HOPE: f64 = 0.0002;
/// From this share of the allowance on, the plane around the leader is filled in.
const PLANE_FROM: f64 = 0.85;
/// A point outside the bounds counts as costing so many times more.
const PENALTY: f64 = 10.0;
/// A variant that adds more bytes of source than this is slow to compile, and nobody would review it.
const MOST_GROWTH: usize = 60_000;
/// Chance adds up to so much to the cost of a move.
const CHANCE: f64 = 0.3;

pub struct Climb<'a> {
    menu: &'a Menu,
    variants: &'a Variants<'a>,
    allowance: Allowance,
    batch: usize,
    /// Whether the evaluator can run a variant that allocates.
    has_heap: bool,
    original: OnceCell<Vec<u8>>,
    gains: Gains<'a>,
    climbers: Vec<Climber>,
    /// The number of the trial that has each variant's text.
    texts: FxHashMap<Key, usize>,
    /// The orders that were put together from the parts' best.
    combined: FxHashSet<Order>,
    waiting: Vec<Question>,
    /// The part whose gain was last raised.
    last_raised: Option<usize>,
    /// What is left to do of the plane, once that has begun.
    plane: Option<Vec<Order>>,
}

/// The search within one scheme.
struct Climber {
    part: usize,
    scheme: usize,
    rank: usize,
    /// Where it starts, if not at the knobs' usual values.
    hint: Option<Setting>,
    tried: FxHashSet<Setting>,
    failures: i32,
    is_done: bool,
    lessons: Lessons,
}

/// An order whose trial has not been looked at yet.
struct Question {
    order: Order,
    part: Option<usize>,
    trial: usize,
    /// The climber that asks, and the setting that it moved from.
    asker: Option<(usize, Setting)>,
}

impl Strategy for Climb<'_> {
    fn propose(&mut self, search: &mut Search) {
        let before = self.texts.len();
        self.take_answers(search);
        if before == 0 {
            return self.ask(search, vec![None; self.menu.parts.len()], None, None);
        }
        while self.texts.len() < before + self.batch
            && interrupt::check().is_ok()
            && self.turn(search)
        {
            self.take_answers(search);
        }
    }
}

impl<'a> Climb<'a> {
    pub fn new(
        menu: &'a Menu,
        variants: &'a Variants<'a>,
        allowance: Allowance,
        batch: usize,
        has_heap: bool,
    ) -> Self {
        let climbers = |part: usize| {
            (0..menu.parts[part].schemes.len()).map(move |scheme| Climber {
                part,
                scheme,
                rank: scheme,
                hint: None,
                tried: FxHashSet::default(),
                failures: 0,
                is_done: false,
                lessons: Lessons::default(),
            })
        };
        Self {
            menu,
            variants,
            allowance,
            batch,
            has_heap,
            original: OnceCell::new(),
            gains: Gains::new(menu),
            climbers: (0..menu.parts.len()).flat_map(climbers).collect(),
            texts: FxHashMap::default(),
            combined: FxHashSet::default(),
            waiting: Vec::new(),
            last_raised: None,
            plane: None,
        }
    }

    pub fn allowance(&self) -> Allowance {
        self.allowance
    }

    /// Starts each scheme where an earlier search left it, in the order of their gains there.
    pub fn learn_from(&mut self, earlier: &Climb) {
        for climber in &mut self.climbers {
            let best = |scheme: usize| earlier.gains.best_among(climber.part, |own| own == scheme);
            if let Some((setting, gain)) = best(climber.scheme) {
                let rivals = (0..self.menu.parts[climber.part].schemes.len()).filter_map(best);
                climber.rank = rivals.filter(|rival| rival.1 > gain).count();
                climber.hint = Some(setting.clone());
            }
        }
    }

    /// Asks one question. False if none is left.
    fn turn(&mut self, search: &mut Search) -> bool {
        let leader = self.gains.best_order(None);
        if self.combined.insert(leader.clone()) {
            let part = self.last_raised.filter(|&part| leader[part].is_some());
            self.ask(search, leader, part, None);
            return true;
        }
        let has_time = self.plane.is_none() && self.allowance.spent(self.texts.len()) < PLANE_FROM;
        if let Some(climber) = self.most_hopeful(&leader).filter(|_| has_time) {
            self.climb(search, climber);
            return true;
        }
        // Points that are under way may yet change the leader.
        if self.plane.is_none() && !self.waiting.is_empty() {
            return false;
        }
        let plane = self
            .plane
            .take()
            .unwrap_or_else(|| self.plane_around(search));
        let next = self.plane.insert(plane).pop();
        next.map(|order| self.ask(search, order, None, None))
            .is_some()
    }

    fn plane_around(&self, search: &Search) -> Vec<Order> {
        let Some(&best) = search.ranking().first() else {
            return Vec::new();
        };
        let centre = self
            .menu
            .order(&self.menu.cells(&search.trials()[best].point));
        let mut parts = Vec::from_iter(0..centre.len());
        parts.sort_by(|&a, &b| {
            self.gains
                .in_order(&centre, b)
                .total_cmp(&self.gains.in_order(&centre, a))
        });
        plane::around(self.menu, &centre, &parts)
    }

    fn most_hopeful(&self, leader: &Order) -> Option<usize> {
        let alone = (0..leader.len()).filter(|&part| self.menu.parts[part].cores.len() == 1);
        let whole: f64 = alone.map(|part| self.gains.left(leader, part)).sum();
        let hopes = self
            .climbers
            .iter()
            .map(|climber| self.hope(climber, leader))
            .enumerate();
        let best = hopes.rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
        (best.1 > LEAST_HOPE * whole).then_some(best.0)
    }

    fn hope(&self, climber: &Climber, leader: &Order) -> f64 {
        let left = self.gains.left(leader, climber.part);
        let tries = climber.tried.len() as i32;
        let per_try = if climber.rank == 0 { PER_TRY } else { 0.0 };
        let promised = FIRST_HOPE * PER_RANK.powi(climber.rank as i32) * per_try.powi(tries);
        match self.best_of(climber) {
            _ if climber.is_done => 0.0,
            None if tries == 0 => left * promised,
            None => 0.0,
            Some(best) => {
                let with = self.gains.best_order(Some((climber.part, best)));
                let behind = (self.gains.total(leader) - self.gains.total(&with)).max(0.0) / left;
                left * promised
                    .max(LATER_HOPE * PER_FAILURE.powi(climber.failures) * (-behind / BEHIND).exp())
            }
        }
    }

    fn best_of(&self, climber: &Climber) -> Option<&Setting> {
        Some(
            self.gains
                .best_among(climber.part, |own| own == climber.scheme)?
                .0,
        )
    }

    fn climb(&mut self, search: &mut Search, at: usize) {
        let climber = &self.climbers[at];
        let (part, from) = (climber.part, self.best_of(climber).cloned());
        let next = match &from {
            Some(from) => self.next_to(search, climber, from),
            None => climber.hint.clone().or_else(|| self.opening(climber)),
        };
        let Some(setting) = next else {
            self.climbers[at].is_done = true;
            return;
        };
        self.climbers[at].tried.insert(setting.clone());
        if let Some(order) = self.order_with(part, &setting) {
            self.ask(search, order, Some(part), from.map(|from| (at, from)));
        }
    }

    fn next_to(&self, search: &mut Search, climber: &Climber, from: &Setting) -> Option<Setting> {
        let mut moves = (climber.lessons).moves(&self.menu.scheme(climber.part, from).knobs, from);
        moves.retain(|(setting, _)| !climber.tried.contains(setting));
        moves
            .iter_mut()
            .for_each(|(_, cost)| *cost += CHANCE * search.fraction());
        Some(moves.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }

    /// The scheme with each knob that starts on, as far as that is legal and changes something.
    fn opening(&self, climber: &Climber) -> Option<Setting> {
        let knobs = &self.menu.parts[climber.part].schemes[climber.scheme].knobs;
        let required = knobs
            .iter()
            .map(|own| own.usual * u32::from(own.start == Start::Required));
        let mut setting = Setting {
            scheme: climber.scheme,
            values: required.collect(),
        };
        let text_of = |setting: &Setting| self.text(&self.alone(climber.part, setting));
        let mut text = text_of(&setting)?;
        for (at, knob) in knobs
            .iter()
            .enumerate()
            .filter(|(_, own)| own.start == Start::On)
        {
            let turned = |value: u32| {
                let mut turned = setting.clone();
                turned.values[at] = value;
                Some((text_of(&turned).filter(|own| *own != text)?, turned))
            };
            if let Some(found) = turned(knob.usual).or_else(|| turned(knob.values[0])) {
                (text, setting) = found;
            }
        }
        Some(setting)
    }

    fn alone(&self, part: usize, setting: &Setting) -> Order {
        let mut order = vec![None; self.menu.parts.len()];
        order[part] = Some(setting.clone());
        order
    }

    /// The setting, with the best of the other parts as far as they are legal together.
    fn order_with(&self, part: usize, setting: &Setting) -> Option<Order> {
        let wanted = self.gains.best_order(Some((part, setting)));
        if self.text(&wanted).is_some() {
            return Some(wanted);
        }
        let mut order = self.alone(part, setting);
        self.text(&order)?;
        for other in (0..order.len()).filter(|&other| other != part && wanted[other].is_some()) {
            order[other].clone_from(&wanted[other]);
            if self.text(&order).is_none() {
                order[other] = None;
            }
        }
        Some(order)
    }

    /// None if the variant is refused, too long, or cannot be run. The first that is asked for is the original.
    fn text(&self, order: &Order) -> Option<Key> {
        let cells = self.menu.cells(&self.menu.point(order));
        let text = self.variants.source(&cells).ok()?;
        let original = self.original.get_or_init(|| text.clone());
        let can_run = self.has_heap || allocations(&text) == allocations(original);
        (can_run && text.len() <= original.len() + MOST_GROWTH).then(|| Key::of(text))
    }

    fn ask(
        &mut self,
        search: &mut Search,
        order: Order,
        part: Option<usize>,
        asker: Option<(usize, Setting)>,
    ) {
        let Some(text) = self.text(&order) else {
            return;
        };
        let next = self.texts.len();
        let trial = *self.texts.entry(text).or_insert(next);
        if trial == next {
            search.offer(self.menu.point(&order));
        }
        self.waiting.push(Question {
            order,
            part,
            trial,
            asker,
        });
    }

    fn take_answers(&mut self, search: &Search) {
        let trials = search.trials();
        let answered: Vec<Question> =
            (self.waiting.extract_if(.., |own| own.trial < trials.len())).collect();
        for question in answered {
            self.learn(&question, &trials[question.trial]);
        }
    }

    fn learn(
        &mut self,
        Question {
            order, part, asker, ..
        }: &Question,
        trial: &Trial,
    ) {
        if !trial.has_failed() {
            let outside = if trial.is_feasible() {
                0.0
            } else {
                PENALTY * (1.0 + trial.excess)
            };
            self.gains.record(
                order,
                *part,
                trial.costs[0] + trial.costs[0].abs() * outside,
            );
        }
        let Some((part, setting)) = part.and_then(|part| Some((part, order[part].as_ref()?)))
        else {
            return;
        };
        if self
            .gains
            .best_among(part, |_| true)
            .is_some_and(|best| best.0 == setting)
        {
            self.last_raised = Some(part);
        }
        if let Some((at, from)) = asker {
            let is_better = self.best_of(&self.climbers[*at]) == Some(setting);
            let climber = &mut self.climbers[*at];
            climber.lessons.learn(from, setting, is_better);
            climber.failures = if is_better {
                climber.failures / 2
            } else {
                climber.failures + 1
            };
        }
    }
}

/// How many buffers a variant's text puts on the heap.
fn allocations(text: &[u8]) -> usize {
    String::from_utf8_lossy(text)
        .matches("__builtin_malloc(")
        .count()
}
