//! The little that is needed of MPI, and one process in its place.

use super::layout::Layout;

pub trait Network {
    fn rank(&self) -> usize;
    fn ranks(&self) -> usize;

    /// Sums over the ranks that hold the same piece of a vector in this layout.
    fn sum(&self, values: &mut [f64], among: Layout);

    /// Sends each rank its list, and gives the lists of these lengths that came, one after another.
    fn exchange(&self, lists: &[Vec<f64>], lengths: &[usize]) -> Vec<f64>;

    /// Rank 0's values.
    fn broadcast(&self, values: &mut [f64]);
}

pub struct Alone;

impl Network for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn ranks(&self) -> usize {
        1
    }

    fn sum(&self, _: &mut [f64], _: Layout) {}

    fn exchange(&self, lists: &[Vec<f64>], _: &[usize]) -> Vec<f64> {
        lists.concat()
    }

    fn broadcast(&self, _: &mut [f64]) {}
}
