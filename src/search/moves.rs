//! Random steps from one point to another. The point reached may not be open.

use super::Search;
use crate::experiment::space::{Axis, Point};

impl Search<'_> {
    /// The point with one choice changed and, less and less often, two or more.
    /// Changing several at once is the only way along a constraint such as `a * b == 64`.
    pub(super) fn mutated(&mut self, point: &[u64]) -> Point {
        let (axes, mut point) = (self.space().axes(), point.to_vec());
        while axes.iter().any(|axis| axis.len > 1) {
            let place = self.index(axes.len());
            if axes[place].len > 1 {
                point[place] = self.other_digit(axes[place], point[place]);
                if self.below(3) > 0 {
                    break;
                }
            }
        }
        point
    }

    /// Each parameter from one parent or the other. The items of a subset are taken one by one.
    pub(super) fn crossed(&mut self, mother: &[u64], father: &[u64]) -> Point {
        let pick = |(&a, &b)| if self.below(2) == 0 { a } else { b };
        mother.iter().zip(father).map(pick).collect()
    }

    /// On an ordered axis, half of the steps are as likely to go 1 to 10 places as 10 to 100.
    fn other_digit(&mut self, axis: Axis, digit: u64) -> u64 {
        if axis.ordered && self.below(2) == 0 {
            let step = (axis.len as f64).powf(self.fraction()) as u64;
            let near = if self.below(2) == 0 {
                digit.checked_sub(step)
            } else {
                digit.checked_add(step)
            };
            if let Some(near) = near.filter(|&near| near < axis.len) {
                return near;
            }
        }
        let other = self.below(axis.len - 1);
        other + u64::from(other >= digit)
    }
}
