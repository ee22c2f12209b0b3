//! Comparing what two runs leave behind.

use super::data::Leaf;
use super::data::decode;
use super::layout::reshaped;
use super::memory::leaves;
use super::{Driver, Object};
use crate::loops::ir::{Constant, FloatType, Type};
use std::time::Duration;

/// The relative differences allowed by default where sums may be reordered.
const DOUBLE_TOLERANCE: f64 = 1e-9;
const FLOAT_TOLERANCE: f64 = 1e-4;

/// What a run left behind.
pub struct Outcome {
    /// The address of the image.
    pub start: u64,
    pub image: Vec<u8>,
    /// What it printed, if that is to be compared.
    pub printed: Option<Vec<u8>>,
    pub elapsed: Duration,
}

impl Outcome {
    pub fn of(&self, object: &Object) -> &[u8] {
        &self.image[(object.address - self.start) as usize..][..object.bytes as usize]
    }
}

/// Where two runs differ.
pub struct Difference {
    /// The array, the member or the variable.
    pub name: String,
    /// Its first element that differs, as "`A[2][3]` is 1.5, not 2.5".
    pub message: String,
}

/// All that differs between what the original and a variant left behind, however they were run.
pub fn outcomes(
    (original, expected): (&Driver, &Outcome),
    (driver, found): (&Driver, &Outcome),
) -> Vec<Difference> {
    let workload = original.workload;
    let (kernel, spec) = (workload.source().kernel(), workload.source().spec());
    let tolerance = if spec.reassociate {
        Tolerance::Relative(spec.tolerance)
    } else {
        Tolerance::Exact
    };
    let is_laid_alike = original.layout == driver.layout;
    let in_memory = original
        .layout
        .objects
        .iter()
        .zip(&driver.layout.objects)
        .filter(|(old, _)| {
            // Padding moves what a pointer in memory leads to.
            is_laid_alike || workload.memory.pointers(old.region).is_empty()
        })
        .flat_map(|(old, new)| {
            let name = &workload.memory.regions[old.region].name;
            let found = reshaped(found.of(new), &new.ty, &old.ty);
            differences(name, &old.ty, expected.of(old), &found, tolerance)
        });
    let returned = original
        .extras
        .iter()
        .zip(&driver.extras)
        .filter(|(old, _)| old.0.is_none())
        .flat_map(|(&(_, ty, old), &(.., new))| {
            let size = ty.bytes().unwrap_or(0) as usize;
            differences(
                &format!("{}()", kernel.name),
                ty,
                &expected.image[old as usize..][..size],
                &found.image[new as usize..][..size],
                tolerance,
            )
        });
    let printed =
        (expected.printed.is_some() && expected.printed != found.printed).then(|| Difference {
            name: "stdout".to_owned(),
            message: "it prints something else".to_owned(),
        });
    in_memory.chain(returned).chain(printed).collect()
}

/// How far floating-point values may differ.
#[derive(Clone, Copy)]
enum Tolerance {
    Exact,
    /// By the given share, or else by the default for their type.
    Relative(Option<f64>),
}

/// The members in which two objects of type `ty` differ.
fn differences(
    name: &str,
    ty: &Type,
    expected: &[u8],
    found: &[u8],
    tolerance: Tolerance,
) -> Vec<Difference> {
    if expected == found {
        return Vec::new();
    }
    let cell = ty.dimensions().1;
    let cell_bytes = cell.bytes().unwrap_or(1).max(1);
    let of_leaf = |leaf: &Leaf| {
        let size = leaf.ty.bytes()? as usize;
        let count = expected.len() as u64 / cell_bytes * leaf.per_cell();
        let offsets = (0..count).map(|index| leaf.offset_of(index, cell_bytes) as usize);
        let magnitudes = offsets
            .clone()
            .map(|at| decode(&leaf.ty, &expected[at..]).as_f64().abs());
        let typical = magnitudes.filter(|value| value.is_finite()).sum::<f64>() / count as f64;
        let at = offsets.into_iter().find(|&at| {
            !agree(
                leaf,
                &expected[at..at + size],
                &found[at..at + size],
                typical,
                tolerance,
            )
        })?;
        let show = |bytes: &[u8]| match decode(&leaf.ty, &bytes[at..]) {
            Constant::Int(value) => value.to_string(),
            Constant::Float(value) => format!("{value:?}"),
        };
        let message = format!(
            "`{name}{}{}` is {}, not {}",
            subscripts(ty, at as u64),
            leaf.name,
            show(found),
            show(expected)
        );
        let name = format!("{name}{}", leaf.name);
        Some(Difference { name, message })
    };
    leaves("", cell).iter().filter_map(of_leaf).collect()
}

/// A sum whose terms cancel is far smaller than its rounding errors suggest, so a difference is
/// measured against the array's `typical` magnitude too. Which NaN comes out is the compiler's choice.
fn agree(leaf: &Leaf, expected: &[u8], found: &[u8], typical: f64, tolerance: Tolerance) -> bool {
    let (Constant::Float(a), Constant::Float(b)) =
        (decode(&leaf.ty, expected), decode(&leaf.ty, found))
    else {
        return expected == found;
    };
    let default = if leaf.ty == Type::Float(FloatType::Float) {
        FLOAT_TOLERANCE
    } else {
        DOUBLE_TOLERANCE
    };
    let is_near = matches!(tolerance, Tolerance::Relative(given) if a.is_finite() && (a - b).abs() <= given.unwrap_or(default) * a.abs().max(typical));
    expected == found || a.is_nan() && b.is_nan() || is_near
}

fn subscripts(ty: &Type, offset: u64) -> String {
    let Type::Array(element, _) = ty else {
        return String::new();
    };
    let stride = element.bytes().unwrap_or(1).max(1);
    format!(
        "[{}]{}",
        offset / stride,
        subscripts(element, offset % stride)
    )
}
