//! Code that runs for the first time. Its misses would make a sample unlike all later passes.

use crate::hardware::sim::feeder::Feeder;

/// The cycles of fetching ahead are only near those of the pipeline, so they may be this share of a run at most.
const MOST_SHARE: f64 = 0.02;
/// The share of a stall that the instructions in flight do not hide.
const EXPOSED: f64 = 0.75;

/// Fetches these blocks now, while the pipeline stands still. False if they are too many for a run of so many instructions.
pub fn fetch_ahead(blocks: &[usize], run: u64, feeder: &mut Feeder) -> bool {
    let lines: Vec<u64> = (blocks.iter())
        .flat_map(|&number| feeder.missing_lines(number))
        .collect();
    if (lines.len() as u64 * feeder.hierarchy.backing.memory_cycles) as f64
        > MOST_SHARE * run as f64
    {
        return false;
    }
    let began = feeder.clock;
    for address in lines {
        feeder.clock += feeder.hierarchy.fetch(address, feeder.clock);
    }
    feeder.skipped.cycles += ((feeder.clock - began) as f64 * EXPOSED) as u64;
    true
}
