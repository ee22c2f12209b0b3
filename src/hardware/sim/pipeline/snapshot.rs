//! The pipeline's state between two steps, as words that are equal whenever its future is.
//!
//! The first word is about the whole, and one follows for each instruction in flight. Last come the
//! indices of those shapes that do not follow the one before them.

use super::{Accesses, Cursor, Entry, NOBODY, Pipeline, Serial, Stage};
use crate::hardware::sim::shape::Shape;

const STAGES: [Stage; 5] = [
    Stage::Waiting,
    Stage::Executing,
    Stage::Addressed,
    Stage::Loading,
    Stage::Done,
];
const STAGE_MASK: u32 = 7;
const MISPREDICTED: u32 = 8;
const JUMPS: u32 = 16;
/// Above the flags: the cycles until its writeback, or how far back the store lies that it waits for.
const WAIT_SHIFT: u32 = 5;

impl Pipeline {
    /// The state of an empty pipeline.
    pub const EMPTY: [u32; 1] = [0];

    pub fn save(&self, words: &mut Vec<u32>) {
        let in_window = (self.undispatched - self.oldest) as u32;
        words.clear();
        let in_flight = (self.unfetched - self.oldest) as usize;
        words.push(
            (in_flight as u32) << 22
                | in_window << 12
                | self.ports_taken << 6
                | self.fetched_this_cycle,
        );
        words.resize(1 + in_flight, 0);
        for &(cycle, serial) in &self.scheduler.running {
            words[1 + (serial - self.oldest) as usize] = (cycle - self.now) as u32;
        }
        let mut expected = u32::MAX;
        for (place, serial) in (1..=in_flight).zip(self.oldest..) {
            let entry = &self.entries[serial];
            let wait = words[place] + u32::from(entry.behind_store);
            words[place] = entry.stage as u32
                | (u32::from(entry.mispredicted) * MISPREDICTED)
                | wait << WAIT_SHIFT;
            if entry.shape_index != expected {
                words[place] |= JUMPS;
                words.push(entry.shape_index);
            }
            expected = entry.shape_index + 1;
        }
    }

    pub fn restore(&mut self, words: &[u32], shapes: &[Shape]) {
        self.clear();
        let (in_flight, in_window) = (
            (words[0] >> 22) as usize,
            Serial::from(words[0] >> 12 & 0x3ff),
        );
        (self.ports_taken, self.fetched_this_cycle) = (words[0] >> 6 & 0x3f, words[0] & 0x3f);
        let (words, jumps) = words[1..].split_at(in_flight);
        let (mut jumps, mut index) = (jumps.iter(), 0);
        for &word in words {
            index = if word & JUMPS == 0 {
                index + 1
            } else {
                jumps.next().map_or(0, |&index| index)
            };
            let (stage, wait) = (STAGES[(word & STAGE_MASK) as usize], word >> WAIT_SHIFT);
            let serial = self.unfetched;
            self.entries[serial] = Entry {
                stage,
                mispredicted: word & MISPREDICTED != 0,
                behind_store: if stage == Stage::Addressed {
                    wait as u16
                } else {
                    0
                },
                ..Entry::new(shapes[index as usize], index)
            };
            self.entered.add(shapes[index as usize].kind);
            self.unfetched += 1;
            if serial - self.oldest < in_window {
                self.rename(serial);
                self.schedule(serial, wait);
            }
        }
    }

    fn clear(&mut self) {
        // Serials go on counting, so that `writers` holds none that is in the new window.
        (self.oldest, self.undispatched) = (self.unfetched, self.unfetched);
        self.scheduler.drop_after(NOBODY, &self.entries);
        [self.entered, self.dispatched, self.committed] = [Accesses::default(); 3];
        (self.cursor, self.fetch_resumes) = (Cursor::NeedsBlock, 0);
        (self.on_wrong_path, self.finished) = (false, false);
    }
}
