//! The paper's programs that build kernels.

use itercomp::Result;
use itercomp::stage::{ArrayOf, Kernel, Step, each, input, output, scalar, view, view_mut};
use std::time::{Duration, Instant};

type In = ArrayOf<f32, 2, false>;
type Out = ArrayOf<f32, 2, true>;

/// Figure 4. `c` is Rust's, so the kernel has its value.
pub fn sum_with_constant() -> Result<i32> {
    let c = 1;
    let kernel = Kernel::new((scalar::<i32>("x"), scalar::<i32>("y")), |(x, y)| x + y + c)?;
    kernel.compile()?.call((2, 3))
}

/// Figure 5. The loops over the mask are Rust's, so the kernel has a statement for each weight.
pub fn convolution<const SIDE: usize>(
    size: usize,
    mask: &[[f32; SIDE]; SIDE],
) -> Result<Kernel<(In, Out)>> {
    let half = SIDE as i32 / 2;
    let images: (In, Out) = (input("image", (size, size)), output("result", (size, size)));
    Kernel::new(images, |(image, result)| {
        each(half, size as i32 - half, |i| {
            each(half, size as i32 - half, |j| {
                result.set((i, j), 0.0);
                for (down, row) in (-half..).zip(mask) {
                    for (right, weight) in (-half..).zip(row) {
                        result.add_to((i, j), image.at((i + down, j + right)) * *weight);
                    }
                }
            });
        })
    })
}

/// The textbook's matrix product.
pub fn product(size: usize) -> Result<Kernel<(In, In, Out)>> {
    let (shape, n) = ((size, size), size as i32);
    let matrices: (In, In, Out) = (input("a", shape), input("b", shape), output("c", shape));
    Kernel::new(matrices, |(a, b, c)| {
        each(0, n, |i| {
            each(0, n, |j| {
                each(0, n, |k| c.add_to((i, j), a.at((i, k)) * b.at((k, j))));
            });
        })
    })
}

/// Figure 7's steps.
pub fn tiled_product(size: usize, tile: u32) -> Result<Kernel<(In, In, Out)>> {
    let mut kernel = product(size)?;
    let [i, j, k] = [0, 1, 2].map(|at| kernel.loops()[at].clone());
    kernel.apply(Step::interchange(&[&k, &j]))?;
    kernel.apply(Step::tile(&[&i, &k, &j], &[tile; 3]))?;
    Ok(kernel)
}

/// Figure 7's search.
pub fn best_tile(size: usize, tiles: &[u32]) -> Result<u32> {
    let (a, mut c, shape) = (vec![1.0; size * size], vec![0.0; size * size], [size; 2]);
    let mut best = (Duration::MAX, 0);
    for &tile in tiles {
        let function = tiled_product(size, tile)?.compile()?;
        let started = Instant::now();
        function.call((view(&a, shape), view(&a, shape), view_mut(&mut c, shape)))?;
        best = best.min((started.elapsed(), tile));
    }
    Ok(best.1)
}
