//! How to take back what a sweep did to a cache's tags.

/// Copies of rows of tags from before they were swept.
#[derive(Default)]
pub struct Journal {
    rows: Vec<[u32; 4]>,
    /// The place and the length of each run of them.
    runs: Vec<(usize, usize)>,
}

impl Journal {
    #[inline(always)]
    pub fn save(&mut self, place: usize, rows: &[[u32; 4]]) {
        self.rows.extend_from_slice(rows);
        self.runs.push((place, rows.len()));
    }

    /// Puts them back, and forgets them.
    pub fn restore(&mut self, rows: &mut [[u32; 4]]) {
        for (place, length) in self.runs.drain(..).rev() {
            let kept = self.rows.len() - length;
            rows[place..][..length].copy_from_slice(&self.rows[kept..]);
            self.rows.truncate(kept);
        }
    }
}
