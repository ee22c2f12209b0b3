//! The caches and TLBs, and how long an access to them takes.
//!
//! Tags change at once. A line remembers when its fill ends, so that misses overlap, and a hit
//! on the line, or its eviction, waits until then.

use super::cache::{Line, Tags};
use crate::machine::{self, Activity, Machine, Unit};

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
    hit_cycles: u64,
    /// The first cycle in which another eviction can start.
    bus_free: u64,
    pub misses: u64,
    writebacks: u64,
}

pub struct Tlb {
    pub tags: Tags,
    miss_cycles: u64,
    pub misses: u64,
}

/// What the first-level caches share: L2, if there is one, and memory.
pub struct Backing {
    pub l2: Option<Cache>,
    memory: machine::Memory,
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
                memory: machine.memory.clone(),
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
        let cycles = self
            .instructions
            .access(address, false, now, &mut self.backing)
            - now;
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
        let ready =
            |tags: &Tags, address| tags.find(address).is_some_and(|line| line.ready() <= now);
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
    /// The cycle in which the access ends.
    #[inline(always)]
    fn access(&mut self, address: u64, write: bool, now: u64, backing: &mut Backing) -> u64 {
        let translated = self
            .tlb
            .as_mut()
            .map_or(0, |tlb| tlb.translate(address, now));
        let line_bytes = self.cache.tags.line_bytes();
        let fill = |victim, start| backing.fill(address, line_bytes, victim, start, now);
        self.cache.access(address, write, now, fill).max(translated)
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
        let (line, victim) = self.tags.touch(address);
        let Some(victim) = victim else {
            line.write_if(write);
            return line.ready().max(now + self.hit_cycles);
        };
        self.misses += 1;
        self.writebacks += u64::from(victim.is_dirty());
        let mut start = now;
        if victim.is_valid() {
            start = now.max(victim.ready()).max(self.bus_free);
            self.bus_free = start + 1;
        }
        let ready = fill(victim, start).max(now + self.hit_cycles);
        line.fill(ready, write);
        ready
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
        let (page, victim) = self.tags.touch(address);
        if let Some(victim) = victim {
            self.misses += 1;
            page.fill(now.max(victim.ready()) + self.miss_cycles, false);
        }
        page.ready()
    }
}

impl Backing {
    /// Takes a first-level victim, and gives the cycle in which the line in its place arrives.
    #[inline(always)]
    fn fill(&mut self, address: u64, line_bytes: u64, victim: Line, start: u64, now: u64) -> u64 {
        let memory = &self.memory;
        let from_memory =
            |line_bytes: u64, start: u64| start + u64::from(memory.line_cycles(line_bytes as u32));
        let Some(l2) = &mut self.l2 else {
            return from_memory(line_bytes, start);
        };
        self.accesses += 1 + u64::from(victim.is_dirty());
        self.busy_cycles += u64::from(self.last_busy != now);
        self.last_busy = now;
        let line_bytes = l2.tags.line_bytes();
        if victim.is_dirty() {
            l2.access(victim.address(), true, start, |_, start| {
                from_memory(line_bytes, start)
            });
        }
        l2.access(address, false, start, |_, start| {
            from_memory(line_bytes, start)
        })
    }
}
