//! A file whose statements are edited as text, in either language.

use super::statements;
use crate::base::error::Result;
use crate::lang::fortran::Listing;
use crate::lang::is_fortran;
use std::path::Path;

/// Its methods are those of [`statements::Text`].
#[derive(Clone)]
pub enum Text {
    C(statements::Text),
    Fortran(Listing),
}

macro_rules! either {
    ($text:expr, $own:ident => $work:expr) => {
        match $text {
            Text::C($own) => $work,
            Text::Fortran($own) => $work,
        }
    };
}

impl Text {
    pub fn new(path: &Path, bytes: Vec<u8>) -> Self {
        match is_fortran(path) {
            true => Self::Fortran(Listing::new(path, bytes)),
            false => Self::C(statements::Text::new(bytes)),
        }
    }

    /// Whether a target is a place in the file, and not a loop's name.
    pub fn is_place(&self, target: &str) -> bool {
        let line = target
            .strip_prefix('L')
            .filter(|_| matches!(self, Self::Fortran(_)));
        line.unwrap_or(target).parse::<usize>().is_ok()
    }

    pub fn bytes(&self) -> &[u8] {
        either!(self, own => &own.bytes)
    }

    pub fn find(&self, target: &str) -> Result<usize> {
        either!(self, own => own.find(target))
    }

    pub fn line(&self, at: usize) -> u32 {
        either!(self, own => own.line(at))
    }

    pub fn loop_around(&self, at: usize) -> Option<usize> {
        either!(self, own => own.loop_around(at))
    }

    pub fn function(&self, at: usize) -> Option<String> {
        either!(self, own => own.function(at))
    }

    pub fn remove(&mut self, at: usize) {
        either!(self, own => own.remove(at))
    }

    pub fn insert(&mut self, at: usize, new: &str, is_after: bool) {
        either!(self, own => own.insert(at, new, is_after))
    }

    pub fn rename(&mut self, at: usize, pairs: &[(&str, &str)]) -> bool {
        either!(self, own => own.rename(at, pairs))
    }
}
