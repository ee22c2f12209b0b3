//! What differs between a program's files in C and in Fortran. Intervals and versions are C for both.

use crate::base::error::Result;
use crate::lang::fortran::{self, Procedure, Site};
use crate::lang::{KernelSpec, c, is_fortran};
use crate::loops::ir::{Kernel, Stmt};
use crate::runtime::adapt::outline::Outline;
use std::ops::Range;
use std::path::Path;

pub enum Function {
    C(Box<c::FileFunction>),
    Fortran(Box<Procedure>),
}

/// Where a nest lies in its file.
pub enum Place {
    Bytes(Range<usize>),
    Site(Site),
}

impl Function {
    pub fn all_of(spec: &KernelSpec) -> Result<Vec<Self>> {
        Ok(match is_fortran(&spec.source) {
            true => (fortran::procedures(spec)?.into_iter())
                .map(|own| Self::Fortran(own.into()))
                .collect(),
            false => (c::functions(spec)?.into_iter())
                .map(|own| Self::C(own.into()))
                .collect(),
        })
    }

    pub fn kernel(&self) -> &Kernel {
        match self {
            Self::C(function) => &function.kernel,
            Self::Fortran(procedure) => &procedure.kernel,
        }
    }

    /// The error says why the nest has to stay as it is.
    pub fn place(&self, nest: &Stmt, outline: &mut Outline) -> Result<Place, String> {
        match self {
            Self::C(function) => Ok(Place::Bytes(
                function
                    .span(nest)
                    .ok_or("a macro or a header makes part of it")?,
            )),
            Self::Fortran(procedure) => procedure
                .site(nest, &outline.take_by_reference())
                .map(Place::Site),
        }
    }
}

/// The user's file, with what joins each of its intervals to the runtime.
pub fn spliced(path: &Path, text: &[u8], places: &[(usize, &Place)]) -> Vec<u8> {
    let (mut spans, mut sites) = (Vec::new(), Vec::new());
    for (number, place) in places {
        match place {
            Place::Bytes(span) => spans.push((*number, span.clone())),
            Place::Site(site) => sites.push((*number, site)),
        }
    }
    match is_fortran(path) {
        true => Site::spliced(text, &sites),
        false => super::text::spliced(path, text, &spans),
    }
}
