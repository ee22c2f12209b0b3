//! The caches and TLBs, and how long an access to them takes.
//!
//! Tags change at once. A line remembers when its fill ends, so that misses overlap, and a hit
//! on the line, or its eviction, waits until then.

use super::cache::{Line, Tags};
use crate::hardware::machine::{self, Activity, Machine, Unit};

pub struct Hierarchy {
    pub instructions: Side,
    pub data: Side,
    pub backing: Backing,
}

/// A first-level cache with its TLB.
pub struct Side {
    pub cache: Cache,
    pub tlb: Option<Tlb>,
}

pub struct Cache {
    pub tags: Tags,
    pub hit_cycles: u64,
    /// The first cycle in which another eviction can start.
    bus_free: u64,
    pub misses: u64,
    writebacks: u64,
}

pub struct Tlb {
    pub tags: Tags,
    pub miss_cycles: u64,
    pub misses: u64,
}

/// What the first-level caches share: L2, if there is one, and memory.
pub struct Backing {
    pub l2: Option<Cache>,
    /// What a line of the last cache takes to arrive from memory.
    pub memory_cycles: u64,
    accesses: u64,
    busy_cycles: u64,
    last_busy: u64,
}

impl Hierarchy {
    pub fn new(machine: &Machine) -> Self {
        let side = |cache, tlb: &Option<_>| Side {
            cache: Cache::new(cache),
            tlb: tlb.as_ref().map(Tlb::new),
        };
        Self {
            instructions: side(&machine.l1i, &machine.itlb),
            data: side(&machine.l1d, &machine.dtlb),
            backing: Backing {
                l2: machine.l2.as_ref().map(Cache::new),
                memory_cycles: machine
                    .memory
                    .line_cycles(machine.l2.as_ref().unwrap_or(&machine.l1d).line_bytes)
                    .into(),
                accesses: 0,
                busy_cycles: 0,
                last_busy: u64::MAX,
            },
        }
    }

    /// The cycles that a load or store takes.
    #[inline(always)]
    pub fn access(&mut self, address: u64, write: bool, now: u64) -> u64 {
        self.data.access(address, write, now, &mut self.backing) - now
    }

    /// The cycles for which fetch must stall before it gets this instruction.
    pub fn fetch(&mut self, address: u64, now: u64) -> u64 {
        let cycles = (self.instructions).access(address, false, now, &mut self.backing) - now;
        if cycles > self.instructions.cache.hit_cycles {
            cycles
        } else {
            0
        }
    }

    /// Uses the instructions from `first` to `last` if none of them would stall fetch, and says so.
    pub fn fetch_at_once(&mut self, first: u64, last: u64, now: u64) -> bool {
        let Side { cache, tlb } = &self.instructions;
        let line_bytes = cache.tags.line_bytes();
        let lines = (first / line_bytes..=last / line_bytes).map(|line| line * line_bytes);
        let ready = |tags: &Tags, address| tags.has_ready(address, now);
        let held = |address| {
            ready(&cache.tags, address) && tlb.iter().all(|tlb| ready(&tlb.tags, address))
        };
        lines.clone().all(held)
            && lines
                .into_iter()
                .all(|address| self.fetch(address, now) == 0)
    }

    /// Changes whenever an instruction may have been evicted.
    #[inline]
    pub fn instruction_epoch(&self) -> u64 {
        self.instructions.cache.misses + self.instructions.tlb.as_ref().map_or(0, |tlb| tlb.misses)
    }

    /// The tags of the data side's L1, and of L2.
    pub fn data_caches(&mut self) -> [Option<&mut Tags>; 2] {
        let l2 = self.backing.l2.as_mut().map(|l2| &mut l2.tags);
        [Some(&mut self.data.cache.tags), l2]
    }

    /// How long a miss would have to wait for earlier ones. Stores do not wait for theirs, so this has no bound.
    pub fn backlog(&self, now: u64) -> u64 {
        let behind = self.backing.l2.as_ref().map_or(0, |l2| l2.bus_free);
        self.data.cache.bus_free.max(behind).saturating_sub(now)
    }

    /// Makes all misses that are still to be served end so much later.
    pub fn add_backlog(&mut self, now: u64, cycles: u64) {
        for cache in std::iter::once(&mut self.data.cache).chain(&mut self.backing.l2) {
            let ends = cache.tags.fill_ends().chain([&mut cache.bus_free]);
            ends.filter(|end| **end > now)
                .for_each(|end| *end += cycles);
        }
    }

    pub fn swept_lines(&self) -> u64 {
        self.data.cache.tags.swept + self.backing.l2.as_ref().map_or(0, |l2| l2.tags.swept)
    }

    /// Adds all that it has counted.
    pub fn count_into(&self, activity: &mut Activity) {
        activity.l1i_misses += self.instructions.cache.misses;
        activity.l1d_misses += self.data.cache.misses;
        activity.l1d_writebacks += self.data.cache.writebacks;
        activity.dtlb_misses += self.data.tlb.as_ref().map_or(0, |tlb| tlb.misses);
        if let Some(l2) = &self.backing.l2 {
            activity.l2_misses += l2.misses;
            activity.l2_writebacks += l2.writebacks;
            activity[Unit::L2].accesses += self.backing.accesses;
            activity[Unit::L2].busy_cycles += self.backing.busy_cycles;
        }
    }
}

impl Side {
    /// Those of the cache, and of the TLB.
    pub fn tags(&mut self) -> [Option<&mut Tags>; 2] {
        [
            Some(&mut self.cache.tags),
            self.tlb.as_mut().map(|tlb| &mut tlb.tags),
        ]
    }

    /// The cycle in which the access ends.
    #[inline(always)]
    fn access(&mut self, address: u64, write: bool, now: u64, backing: &mut Backing) -> u64 {
        let translated = match &mut self.tlb {
            Some(tlb) => tlb.translate(address, now),
            None => 0,
        };
        self.cache
            .access(
                address,
                write,
                now,
                #[inline(always)]
                |victim, start| backing.fill(address, victim, start, now),
            )
            .max(translated)
    }
}

impl Cache {
    fn new(cache: &machine::Cache) -> Self {
        let tags = Tags::new(cache.sets(), cache.ways, cache.line_bytes);
        Self {
            tags,
            hit_cycles: cache.hit_cycles.into(),
            bus_free: 0,
            misses: 0,
            writebacks: 0,
        }
    }

    /// The cycle in which the access ends. `fill` gets a miss's victim and first cycle, and gives its last.
    #[inline(always)]
    fn access(
        &mut self,
        address: u64,
        write: bool,
        now: u64,
        fill: impl FnOnce(Line, u64) -> u64,
    ) -> u64 {
        let (ready, victim) = self.tags.touch(address, write);
        let Some(victim) = victim else {
            return (*ready).max(now + self.hit_cycles);
        };
        self.misses += 1;
        self.writebacks += u64::from(victim.is_dirty());
        let mut start = now;
        if victim.is_valid() {
            start = now.max(*ready).max(self.bus_free);
            self.bus_free = start + 1;
        }
        *ready = fill(victim, start).max(now + self.hit_cycles);
        *ready
    }
}

impl Tlb {
    fn new(tlb: &machine::Tlb) -> Self {
        Self {
            tags: Tags::new(tlb.sets(), tlb.ways, tlb.page_bytes),
            miss_cycles: tlb.miss_cycles.into(),
            misses: 0,
        }
    }

    /// The cycle from which the translation is known.
    #[inline(always)]
    fn translate(&mut self, address: u64, now: u64) -> u64 {
        let (ready, victim) = self.tags.touch(address, false);
        if victim.is_some() {
            self.misses += 1;
            *ready = now.max(*ready) + self.miss_cycles;
        }
        *ready
    }
}

impl Backing {
    /// Takes a first-level victim, and gives the cycle in which the line in its place arrives.
    #[inline(always)]
    fn fill(&mut self, address: u64, victim: Line, start: u64, now: u64) -> u64 {
        let from_memory = |_, start| start + self.memory_cycles;
        let Some(l2) = &mut self.l2 else {
            return start + self.memory_cycles;
        };
        self.accesses += 1 + u64::from(victim.is_dirty());
        self.busy_cycles += u64::from(self.last_busy != now);
        self.last_busy = now;
        if victim.is_dirty() {
            l2.access(victim.address(), true, start, from_memory);
        }
        l2.access(address, false, start, from_memory)
    }
}
