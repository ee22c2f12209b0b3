//! The ranks of `MPI_COMM_WORLD`.

use super::layout::{Grid, Layout};
use super::network::Network;
use crate::base::error::{Error, Result};
use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::environment::{Universe, is_finalized};
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

pub struct Mpi {
    /// Our own, so that the program's messages never meet ours: for `Across`, `Down` and `Whole`.
    groups: [SimpleCommunicator; 3],
    /// If we started MPI. It must end after the communicators.
    _universe: Option<Universe>,
}

impl Mpi {
    pub fn start() -> Result<Self> {
        if is_finalized() {
            return Err(Error::input(
                "MPI has ended, and cannot start again: keep the first `World`",
            ));
        }
        let (universe, world) = (mpi::initialize(), SimpleCommunicator::world());
        let (grid, rank) = (Grid::of(world.size() as usize), world.rank() as usize);
        let group = |layout| {
            let colour = Color::with_value(grid.piece(rank, layout).0 as i32);
            world
                .split_by_color(colour)
                .expect("every rank has a colour")
        };
        Ok(Self {
            groups: [Layout::Across, Layout::Down, Layout::Whole].map(group),
            _universe: universe,
        })
    }

    fn all(&self) -> &SimpleCommunicator {
        &self.groups[Layout::Whole as usize]
    }
}

/// The lengths as MPI counts them, and where each list starts.
fn partition(lengths: impl Iterator<Item = usize>) -> (Vec<i32>, Vec<i32>) {
    let count =
        |length: usize| i32::try_from(length).expect("a rank's part has fewer than 2^31 elements");
    let lengths = Vec::from_iter(lengths);
    let starts = (0..lengths.len()).map(|at| count(lengths[..at].iter().sum()));
    (
        lengths.iter().copied().map(count).collect(),
        starts.collect(),
    )
}

impl Network for Mpi {
    fn rank(&self) -> usize {
        self.all().rank() as usize
    }

    fn ranks(&self) -> usize {
        self.all().size() as usize
    }

    fn sum(&self, values: &mut [f64], among: Layout) {
        let own = values.to_vec();
        self.groups[among as usize].all_reduce_into(&own[..], values, SystemOperation::sum());
    }

    fn exchange(&self, lists: &[Vec<f64>], lengths: &[usize]) -> Vec<f64> {
        let (sent, mut received) = (lists.concat(), vec![0.0; lengths.iter().sum()]);
        let (counts, starts) = partition(lists.iter().map(Vec::len));
        let sent = Partition::new(&sent[..], counts, starts);
        let (counts, starts) = partition(lengths.iter().copied());
        (self.all()).all_to_all_varcount_into(
            &sent,
            &mut PartitionMut::new(&mut received[..], counts, starts),
        );
        received
    }

    fn broadcast(&self, values: &mut [f64]) {
        self.all().process_at_rank(0).broadcast_into(values);
    }
}

/// After a panic, the other ranks may be waiting for this one.
impl Drop for Mpi {
    fn drop(&mut self) {
        if std::thread::panicking() && self.ranks() > 1 {
            self.all().abort(101);
        }
    }
}
