//! Draws experiments: a kernel, its types, a machine, a level of optimisation and some points.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use std::collections::BTreeSet;

const POINTS: usize = 12;

/// The types of elements, each with that of their sums.
const INTEGERS: [(&str, &str); 7] = [
    ("int", "int"),
    ("int", "int"),
    ("int", "long"),
    ("long", "long"),
    ("short", "int"),
    ("short", "int"),
    ("unsigned char", "int"),
];
const FLOATS: [(&str, &str); 2] = [("double", "double"), ("float", "float")];

/// A nest over `i` and `j` of `N` iterations each, on elements `T` with sums `S`.
pub struct Kernel {
    pub name: String,
    pub source: String,
    pub is_integer: bool,
    /// Whether it has a third loop of `N` iterations, and so needs a smaller `N`.
    pub is_cubic: bool,
}

/// The files of one experiment.
pub struct Experiment {
    pub name: String,
    pub source: String,
    pub toml: String,
    pub points: String,
}

pub struct Dice(Pcg64Mcg);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Pcg64Mcg::seed_from_u64(seed))
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    pub fn between(&mut self, least: i32, most: i32) -> i32 {
        self.0.random_range(least..=most)
    }

    pub fn chance(&mut self, percent: i32) -> bool {
        self.between(1, 100) <= percent
    }

    /// It is at `level`, or else at one that is drawn.
    pub fn experiment(&mut self, number: usize, kernel: Kernel, level: Option<i32>) -> Experiment {
        let types = if kernel.is_integer {
            &INTEGERS[..]
        } else {
            &FLOATS
        };
        let (element, sum) = self.pick(types);
        let (size, most_tile) = match kernel.is_cubic {
            true => (self.pick(&[40, 45, 48, 50]), 40),
            false => (self.pick(&[112, 120, 128, 150, 160]), 100),
        };
        let (step, looped) = match self.chance(60) {
            true => ("unroll-and-jam", "i"),
            false if kernel.is_cubic => ("unroll", "k"),
            false => ("unroll", "j"),
        };
        let level = level.unwrap_or(self.pick(&[1, 2, 2, 2, 3, 3]));
        let machine = self.pick(&["21064", "21064", "21264"]);
        let (bytes, ways) = (1024 << self.between(1, 4), self.pick(&[1, 2, 4]));
        let toml = format!(
            "[kernel]\nsource = 'kernel.c'\nrange = [0, 100]\n\
             defines = {{ N = {size}, T = '{element}', S = '{sum}' }}\n\n\
             [space]\ntile = {{ from = 1, to = 100 }}\nunroll = {{ from = 1, to = 32 }}\n\n\
             [[transform]]\nkind = 'tile'\nloops = ['i', 'j']\nsize = '$tile'\n\n\
             [[transform]]\nkind = '{step}'\nloop = '{looped}'\nfactor = '$unroll'\n\n\
             [machine]\nbase = 'alpha{machine}'\n\
             l1d = {{ size_bytes = {bytes}, ways = {ways}, line_bytes = 32 }}\n\n\
             [compiler]\nflags = ['-O{level}']\n"
        );
        let [element, step] = [element, step].map(|text| text.rsplit([' ', '-']).next().unwrap());
        Experiment {
            name: format!(
                "{number:02}-{}-{element}-{step}-{machine}-O{level}",
                kernel.name
            ),
            source: kernel.source,
            toml,
            points: self.points(most_tile),
        }
    }

    /// Half are round values and half are any, as in `tests/reference`.
    fn points(&mut self, most_tile: i32) -> String {
        let mut points = BTreeSet::new();
        while points.len() < POINTS {
            points.insert(match points.len() % 2 {
                0 => (
                    self.pick(&[4, 8, 16, 32, most_tile]),
                    1 << self.between(0, 4),
                ),
                _ => (self.between(1, most_tile), self.between(1, 32)),
            });
        }
        let rows = points
            .iter()
            .map(|(tile, unroll)| format!("{tile},{unroll}\n"));
        format!("tile,unroll\n{}", rows.collect::<String>())
    }
}
