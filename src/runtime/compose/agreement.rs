//! Communication that cannot hang because the ranks differ.
//!
//! Whenever a value is needed, each rank's first message is a reduction of one fixed length, whatever else it
//! means to do. That tells all of them whether all have the same subject. If they were about to sum some scalars
//! anyway, those ride along, and the check costs no message of its own.

use super::layout::Layout;
use super::network::Network;
use crate::base::error::{Error, Result};
use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The subject's hash goes in pieces of 16 bits, so that the sums of their squares are exact.
const PIECES: usize = 4;
/// The scalars that can ride along.
const ROOM: usize = 56;

pub struct Agreement {
    network: Box<dyn Network>,
    /// The hash of what the ranks have yet to agree on.
    subject: Cell<Option<u64>>,
    /// Once they have differed, no later message is sure to be answered.
    is_broken: Cell<bool>,
}

impl Agreement {
    pub fn new(network: Box<dyn Network>) -> Self {
        Self {
            network,
            subject: Cell::new(None),
            is_broken: Cell::new(false),
        }
    }

    pub fn rank(&self) -> usize {
        self.network.rank()
    }

    pub fn ranks(&self) -> usize {
        self.network.ranks()
    }

    /// What follows is only right if every rank has this subject.
    pub fn propose(&self, subject: impl Hash) {
        if self.ranks() > 1 {
            let mut hasher = DefaultHasher::new();
            subject.hash(&mut hasher);
            self.subject.set(Some(hasher.finish()));
        }
    }

    /// The network, once the ranks have agreed.
    pub fn settled(&self) -> Result<&dyn Network> {
        if self.subject.get().is_some() {
            self.sum(&mut [])?;
        }
        Ok(&*self.network)
    }

    /// This rank cannot go on. The others learn of it in their check, unless all have the same error.
    pub fn fail(&self, error: Error) -> Error {
        self.propose(error.to_string());
        self.settled().ok();
        error
    }

    /// Sums scalars over all ranks.
    pub fn sum(&self, values: &mut [f64]) -> Result<()> {
        let Some(subject) = self.subject.get().filter(|_| values.len() <= ROOM) else {
            self.settled()?.sum(values, Layout::Whole);
            return Ok(());
        };
        let mut message = [0.0; ROOM + 2 * PIECES];
        message[..values.len()].copy_from_slice(values);
        for (at, pair) in message[ROOM..].chunks_mut(2).enumerate() {
            let piece = f64::from((subject >> (16 * at)) as u16);
            pair.copy_from_slice(&[piece, piece * piece]);
        }
        if !self.is_broken.get() {
            self.network.sum(&mut message, Layout::Whole);
        }
        // Numbers are all the same just if they have no variance.
        let is_same =
            |pair: &[f64]| (pair[0] as u128).pow(2) == self.ranks() as u128 * pair[1] as u128;
        if self.is_broken.get() || !message[ROOM..].chunks(2).all(is_same) {
            self.is_broken.set(true);
            return Err(Error::input(
                "the ranks differ: they made other calls or gave other shapes, or one of them has failed",
            ));
        }
        self.subject.set(None);
        values.copy_from_slice(&message[..values.len()]);
        Ok(())
    }
}

/// A rank that ends early tells those that still need a value.
impl Drop for Agreement {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.propose("the end");
            self.settled().ok();
        }
    }
}
