//! The paper's programs that call components.

use itercomp::Result;
use itercomp::compose::{Matrix, Scalar, Vector, World};

fn sum(world: &World, data: &[f64]) -> Scalar {
    world.shared(data.iter().sum())
}

fn sum_of_squares(world: &World, data: &[f64]) -> Scalar {
    world.shared(data.iter().map(|own| own * own).sum())
}

/// Figure 1. Each rank has as many numbers. Both functions ask for a reduction, and there is only one.
pub fn variance(world: &World, data: &[f64]) -> Scalar {
    let count = (data.len() * world.ranks()) as f64;
    let (total, squares) = (sum(world, data), sum_of_squares(world, data));
    (squares - &total * &total / world.constant(count)) / world.constant(count - 1.0)
}

/// Figure 2, without a preconditioner. Gives the solution of `a * x = b` and the iterations that it took.
pub fn conjugate_gradients(a: &Matrix, b: &Vector, tolerance: f64) -> Result<(Vector, usize)> {
    let (mut x, mut r, mut p) = (0.0 * b, b.clone(), b.clone());
    let (mut rho, enough) = (r.dot(&r), tolerance * b.norm().get()?);
    let mut iterations = 0;
    while rho.get()?.sqrt() > enough {
        let q = a * &p;
        let alpha = &rho / p.dot(&q);
        x = x + &alpha * &p;
        r = r - alpha * q;
        let next = r.dot(&r);
        p = &r + &next / rho * p;
        (rho, iterations) = (next, iterations + 1);
    }
    Ok((x, iterations))
}

/// A symmetric, positive definite matrix, and a right-hand side.
pub fn test_system(world: &World, size: usize) -> (Matrix, Vector) {
    let element = |row: usize, column: usize| 1.0 / (1.0 + row.abs_diff(column) as f64);
    (
        world.matrix(size, size, element),
        world.vector(size, |at| (at % 7) as f64),
    )
}

/// Section 5.1: two calls, which become one loop at the sizes where that is faster.
pub fn sum_of_three([first, second, third]: [Matrix; 3]) -> Matrix {
    third + (first + second)
}
