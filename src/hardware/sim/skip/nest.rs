//! A pass's loads and stores as a nest of loops.

use std::ops::Range;

use super::guards::Digest;
use super::patterns::{Patterns, SINGLE};
use super::streams::Stream;
use super::stretch::Stretch;
use crate::hardware::sim::feeder::Feeder;
use crate::hardware::sim::program::Op;

/// What it takes to begin the replay of a loop, in accesses.
const WORK_OF_LOOP: f64 = 6.0;

/// Straight code is a loop of one pass.
pub struct Loop {
    pub times: u64,
    streams: Range<usize>,
    /// How many loops it holds, which follow it.
    pub inner: usize,
    /// Whether all its streams linger.
    pub lingers: bool,
    /// In one pass.
    pub accesses: f64,
    /// About how many of those a replay looks at.
    pub work: f64,
}

pub struct Nest {
    /// The first is the loop itself.
    pub loops: Vec<Loop>,
    streams: Vec<Stream>,
    /// Of the first-level cache.
    pub line_bytes: u64,
}

impl Nest {
    pub fn of(stretch: &Stretch, patterns: &Patterns, feeder: &Feeder) -> Self {
        let (code, line_bytes) = (
            &feeder.blocks.program.code,
            feeder.hierarchy.data.cache.tags.line_bytes(),
        );
        let depth = |pattern| patterns.loops(pattern).count() + 2;
        let most = stretch
            .accesses
            .iter()
            .map(|(access, _)| depth(access.pattern));
        let mut streams = Vec::with_capacity(most.sum());
        streams.extend(stretch.accesses.iter().map(|&(access, step)| Stream {
            start: access.start,
            step: step as u64,
            write: matches!(code[access.index as usize].op, Op::Store(_)),
            lingers: false,
            outer: 0,
            is_constant: step == 0 && patterns.loops(access.pattern).all(|own| own.step == 0),
            path: Digest::default().and(step as u64),
            pattern: access.pattern,
        }));
        let mut nest = Self {
            loops: Vec::with_capacity(16),
            streams,
            line_bytes,
        };
        nest.add(0, 0, patterns);
        nest
    }

    /// Those of a loop, as it was entered last.
    #[inline(always)]
    pub fn streams(&self, number: usize) -> &[Stream] {
        &self.streams[self.loops[number].streams.clone()]
    }

    /// The loop after `child` in the one that holds it, or the first if `child` is that one itself.
    #[inline(always)]
    pub fn next_child(&self, number: usize, child: usize) -> Option<usize> {
        let next = child
            + 1
            + if child == number {
                0
            } else {
                self.loops[child].inner
            };
        (next <= number + self.loops[number].inner).then_some(next)
    }

    /// Puts a loop's streams where they start in this pass of the loop around it.
    #[inline(always)]
    pub fn enter(&mut self, number: usize, pass: u64) {
        let own = &self.loops[number].streams;
        let (outer, theirs) = self.streams[..own.end].split_at_mut(own.start);
        for stream in theirs {
            stream.start = outer[stream.outer as usize].at(pass);
        }
    }

    /// Adds the loop over the streams from `first` on, and the loops inside it.
    fn add(&mut self, times: u64, first: usize, patterns: &Patterns) {
        let (place, line_bytes) = (self.loops.len(), self.line_bytes);
        let is_innermost = self.streams[first..]
            .iter()
            .all(|own| own.pattern == SINGLE);
        if is_innermost {
            self.merge_constant_streams(first);
        }
        for stream in &mut self.streams[first..] {
            let mut inner = patterns.loops(stream.pattern);
            stream.lingers = stream.step == 0
                || (stream.step as i64).unsigned_abs() < line_bytes
                    && inner.all(|repeat| repeat.step as u64 & (line_bytes - 1) == 0);
        }
        let own = first..self.streams.len();
        self.loops.push(Loop {
            times,
            streams: own.clone(),
            inner: 0,
            lingers: self.streams[first..].iter().all(|stream| stream.lingers),
            accesses: own.len() as f64,
            work: 0.0,
        });
        if !is_innermost {
            self.add_children(place, own, patterns);
        }
        self.loops[place].work = self.work_of(place);
    }

    fn add_children(&mut self, place: usize, mut left: Range<usize>, patterns: &Patterns) {
        let (mut accesses, mut work) = (0.0, 0.0);
        while !left.is_empty() {
            let rest = &self.streams[left.clone()];
            let straight = || {
                (
                    1,
                    rest.iter().take_while(|own| own.pattern == SINGLE).count(),
                )
            };
            let (times, count) = (patterns.outermost(rest[0].pattern))
                .map_or_else(straight, |repeat| (repeat.times, repeat.accesses));
            let (child, first) = (self.loops.len(), self.streams.len());
            for number in left.by_ref().take(count) {
                let outer = self.streams[number];
                let (step, pattern) = (patterns.outermost(outer.pattern))
                    .map_or((0, SINGLE), |repeat| (repeat.step as u64, repeat.inner));
                self.streams.push(Stream {
                    step,
                    outer: number as u32,
                    path: outer.path.and(step),
                    pattern,
                    ..outer
                });
            }
            self.add(times, first, patterns);
            let Loop {
                accesses: each,
                work: theirs,
                ..
            } = self.loops[child];
            accesses += times as f64 * each;
            work += WORK_OF_LOOP + each + (times - 1) as f64 * theirs;
        }
        let inner = self.loops.len() - place - 1;
        let own = &mut self.loops[place];
        (own.inner, own.accesses, own.work) = (inner, accesses, work);
    }

    /// Streams that linger are replayed only when they reach a new line.
    fn work_of(&self, number: usize) -> f64 {
        let (own, streams) = (&self.loops[number], self.streams(number));
        let lingering = streams.iter().filter(|stream| stream.lingers);
        let strides = lingering
            .clone()
            .map(|stream| (stream.step as i64).unsigned_abs());
        let pace = strides.max().unwrap_or(0) as f64 / self.line_bytes as f64;
        let (count, lingering) = (streams.len() as f64, lingering.count() as f64);
        match own.inner {
            0 if 3.0 * lingering >= 2.0 * count => count - lingering + pace * lingering,
            0 => count,
            _ if own.lingers => own.work * (pace * 1.5).min(1.0),
            _ => own.work,
        }
    }

    /// Spill code uses a few lines over and over. Of the streams from `first` on, keeps the last for each.
    fn merge_constant_streams(&mut self, first: usize) {
        let (streams, line_bytes) = (&mut self.streams[first..], self.line_bytes);
        let mut kept = streams.len();
        for number in (0..streams.len()).rev() {
            let stream = streams[number];
            let shares_line =
                |later: &&mut Stream| later.is_constant && later.start ^ stream.start < line_bytes;
            let mut later = streams[kept..].iter_mut();
            match stream
                .is_constant
                .then(|| later.find(shares_line))
                .flatten()
            {
                Some(later) => later.write |= stream.write,
                None => {
                    kept -= 1;
                    streams[kept] = stream;
                }
            }
        }
        self.streams.drain(first..first + kept);
    }
}
