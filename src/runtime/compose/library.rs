//! The built-in components.

use super::component::{Block, Component, Routine, Variant};
use super::layout::Layout::{self, Across, Down, Whole};
use super::layout::{Region, Shape};
use crate::base::error::Result;
use crate::runtime::stage::{self, Cache, Expr, Kernel};
use std::rc::Rc;

const SPREAD: [Layout; 2] = [Across, Down];
/// The name of a variant that differs from the others only in its layouts.
const PLAIN: &str = "plain";

/// A component with a variant for each of these layouts.
fn in_each(
    component: Component,
    layouts: &[Layout],
    variant: impl Fn(Layout) -> Variant,
) -> Component {
    layouts.iter().fold(component, |component, layout| {
        component.with(variant(*layout))
    })
}

fn layouts_for(dimensions: usize) -> &'static [Layout] {
    if dimensions == 0 { &[Whole] } else { &SPREAD }
}

fn same(shapes: &[Shape]) -> Result<Shape, String> {
    match shapes {
        [a, b] if a != b => Err(format!("{a} does not go with {b}")),
        _ => Ok(shapes[0]),
    }
}

/// Each rank works out its own elements, in whichever layout is wanted.
pub fn source(shape: Shape, element: impl Fn(usize, usize) -> f64 + 'static) -> Component {
    let element = Rc::new(element);
    // The first is the default: a vector that lies along the rows of a matrix, as a product wants it.
    let layouts: &[Layout] = match shape {
        Shape::Scalar => &[Whole],
        Shape::Vector(_) => &[Across, Down, Whole],
        Shape::Matrix(..) => &[Down, Across, Whole],
    };
    in_each(
        Component::new("source", move |_| Ok(shape)),
        layouts,
        |layout| {
            let element = element.clone();
            Variant::new(PLAIN, &[], layout, move |_, region| {
                region
                    .places()
                    .map(|(row, column)| element(row, column))
                    .collect()
            })
        },
    )
}

pub fn shared(addend: f64) -> Component {
    let variant = Variant::new(PLAIN, &[], Whole, move |_, _| vec![addend]);
    Component::new("shared", |_| Ok(Shape::Scalar)).with(variant.partial())
}

pub fn gather() -> Component {
    Component::new("gather", same).with(Variant::new(PLAIN, &[Whole], Whole, |blocks, _| {
        blocks[0].values.clone()
    }))
}

/// `number` and `formula` are the same operation, for Rust and for a fused loop.
pub fn pairwise(
    name: &str,
    dimensions: usize,
    number: impl Fn(f64, f64) -> f64 + Copy + 'static,
    formula: fn(Expr<f64>, Expr<f64>) -> Expr<f64>,
) -> Component {
    let component = Component::new(name, same).with_formula(move |both| formula(both[0], both[1]));
    in_each(component, layouts_for(dimensions), |layout| {
        Variant::new(PLAIN, &[layout; 2], layout, move |blocks, _| {
            let pairs = blocks[0].values.iter().zip(&blocks[1].values);
            pairs.map(|(a, b)| number(*a, *b)).collect()
        })
    })
}

pub fn scale(dimensions: usize) -> Component {
    let component =
        Component::new("scale", |shapes| Ok(shapes[1])).with_formula(|both| both[0] * both[1]);
    in_each(component, layouts_for(dimensions), |layout| {
        Variant::new(PLAIN, &[Whole, layout], layout, |blocks, _| {
            let factor = blocks[0].values[0];
            blocks[1].values.iter().map(|own| factor * own).collect()
        })
    })
}

pub fn square_root() -> Component {
    Component::new("sqrt", same).with(Variant::new(PLAIN, &[Whole], Whole, |blocks, _| {
        vec![blocks[0].values[0].sqrt()]
    }))
}

/// The sum over all places of the product of so many operands.
pub fn total(name: &str, operands: usize) -> Component {
    in_each(
        Component::new(name, |shapes| same(shapes).map(|_| Shape::Scalar)),
        &SPREAD,
        |layout| {
            let routine = |blocks: &[&Block], _: &Region| match blocks {
                _ if !blocks[0].is_first_copy => vec![0.0],
                [a, b] => vec![dot(&a.values, &b.values)],
                _ => vec![blocks[0].values.iter().sum()],
            };
            Variant::new(PLAIN, &vec![layout; operands], Whole, routine).partial()
        },
    )
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The vector lies along the matrix's rows, and the result along its columns.
pub fn product() -> Component {
    let shape = |shapes: &[Shape]| match shapes[0].sides() {
        (rows, columns) if shapes[1] == Shape::Vector(columns) => Ok(Shape::Vector(rows)),
        _ => Err(format!("{} does not go with {}", shapes[0], shapes[1])),
    };
    in_each(
        Component::new("product", shape),
        &[Down, Across],
        |layout| {
            let routine = |blocks: &[&Block], region: &Region| {
                let (matrix, vector) = (&blocks[0].values, &blocks[1].values);
                (0..region.rows.len())
                    .map(|row| dot(&matrix[row * vector.len()..], vector))
                    .collect()
            };
            Variant::new(PLAIN, &[layout, layout.transposed()], layout, routine).partial()
        },
    )
}

/// Each rank turns its own block, which changes the layout and sends nothing.
pub fn transpose() -> Component {
    let shape = |shapes: &[Shape]| Ok(Shape::Matrix(shapes[0].sides().1, shapes[0].sides().0));
    in_each(Component::new("transpose", shape), &SPREAD, |layout| {
        Variant::new(PLAIN, &[layout], layout.transposed(), |blocks, region| {
            let Block {
                values,
                region: own,
                ..
            } = blocks[0];
            region
                .places()
                .map(|(row, column)| values[own.position((column, row))])
                .collect()
        })
    })
}

/// Every rank convolves the whole image. Where the square mask would leave it, the result is 0.
pub fn convolution(mask: &[f64]) -> Component {
    let (count, side, mask) = (mask.len(), mask.len().isqrt(), Rc::<[f64]>::from(mask));
    let shape = move |shapes: &[Shape]| match side * side == count && side % 2 == 1 {
        true => Ok(shapes[0]),
        false => Err(format!(
            "a mask is a square with an odd side, not {count} numbers"
        )),
    };
    let component =
        Component::new(format!("convolution {side} by {side}"), shape).with_constants(&mask);
    let own = mask.clone();
    let general = Variant::new("general", &[Whole], Whole, move |blocks, _| {
        convolve(blocks[0], &own, side)
    });
    let specialised = Variant::compiled("specialised", &[Whole], Whole, move |cache| {
        specialise(&mask, side, cache)
    });
    component.with(general).with(specialised)
}

fn convolve(Block { values, region, .. }: &Block, mask: &[f64], side: usize) -> Vec<f64> {
    let (columns, mut result) = (region.columns.len(), vec![0.0; values.len()]);
    for top in 0..(region.rows.len() + 1).saturating_sub(side) {
        for left in 0..(columns + 1).saturating_sub(side) {
            let mut sum = 0.0;
            for (down, weights) in mask.chunks_exact(side).enumerate() {
                let pixels = &values[(top + down) * columns + left..];
                sum = pixels
                    .iter()
                    .zip(weights)
                    .fold(sum, |sum, (pixel, weight)| sum + pixel * weight);
            }
            result[(top + side / 2) * columns + left + side / 2] = sum;
        }
    }
    result
}

fn specialise(mask: &[f64], side: usize, cache: &Cache) -> Result<Routine> {
    let (side, half) = (side as i32, side as i32 / 2);
    let parameters = (
        stage::input::<f64, 2>("image", ("n", "m")),
        stage::output("result", ("n", "m")),
    );
    let kernel = Kernel::new(parameters, |(image, result)| {
        stage::each(half, image.len(0) - half, |i| {
            stage::each(half, image.len(1) - half, |j| {
                let mut sum = stage::var(0.0);
                for (at, weight) in (0..).zip(mask) {
                    sum += image.at((i + (at / side - half), j + (at % side - half))) * *weight;
                }
                result.set((i, j), sum);
            });
        })
    });
    let function = kernel?.compile_in(cache)?;
    Ok(Rc::new(move |blocks, region| {
        let (shape, mut result) = (
            [region.rows.len(), region.columns.len()],
            vec![0.0; region.elements()],
        );
        let arguments = (
            stage::view(&blocks[0].values, shape),
            stage::view_mut(&mut result, shape),
        );
        function
            .call(arguments)
            .expect("both have the region's shape");
        result
    }))
}
