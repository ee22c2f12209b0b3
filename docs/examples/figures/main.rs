//! The figures of Kelly and Beckmann's "Generative and adaptive methods in performance programming".
//!
//! `cargo run --release --example figures` runs them. With `--features mpi`, it can run under `mpiexec`.

mod composed;
mod staged;

use itercomp::compose::World;

fn main() -> itercomp::Result<()> {
    let world = World::new()?;
    let own_data = [1.0, 2.0, 3.0 + world.rank() as f64];
    let variance = composed::variance(&world, &own_data).get()?;
    let (a, b) = composed::test_system(&world, 100);
    let (_, iterations) = composed::conjugate_gradients(&a, &b, 1e-10)?;
    let images = [1.0, 2.0, 3.0].map(|level| world.matrix(500, 500, move |_, _| level));
    let sum = composed::sum_of_three(images).to_vec()?;
    if world.rank() > 0 {
        return Ok(());
    }
    println!("Figure 1: the variance is {variance}");
    println!("Figure 2: solved in {iterations} iterations");
    println!("Figure 4: a + b + c = {}", staged::sum_with_constant()?);
    print!(
        "Figure 5:\n{}",
        staged::convolution(512, &[[1.0 / 9.0; 3]; 3])?.to_c()?
    );
    println!(
        "Figure 7: the best tile is {}",
        staged::best_tile(512, &[16, 64, 256])?
    );
    print!(
        "The three images add up to {}, by this plan:\n{}",
        sum[0],
        world.plans().pop().unwrap_or_default()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use itercomp::stage::{view, view_mut};

    #[test]
    fn figure_1_gives_the_variance() {
        assert_eq!(
            composed::variance(&World::alone(), &[2.0, 4.0, 6.0, 8.0]).get(),
            Ok(20.0 / 3.0)
        );
    }

    #[test]
    fn figure_2_solves_its_system_and_plans_a_few_times_only() {
        let world = World::alone();
        let (a, b) = composed::test_system(&world, 30);
        let (x, iterations) = composed::conjugate_gradients(&a, &b, 1e-12).unwrap();
        assert!(
            iterations > 8 && world.plans().len() <= 4,
            "{iterations}: {:#?}",
            world.plans()
        );
        assert!((a * x - b).norm().get().unwrap() < 1e-9);
    }

    #[test]
    fn figure_4_adds_the_constant() {
        assert_eq!(staged::sum_with_constant(), Ok(6));
    }

    #[test]
    fn figure_5_has_the_mask_as_constants_and_no_loop_over_it() {
        let kernel =
            staged::convolution(3, &[[0.0, 0.5, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 2.0]]).unwrap();
        let text = kernel.to_c().unwrap();
        assert!(
            text.matches("for (").count() == 2 && text.contains("* 0.5f") && !text.contains("if ("),
            "{text}"
        );
        let (image, mut result) = (std::array::from_fn::<f32, 9, _>(|at| at as f32), [0.0; 9]);
        kernel
            .compile()
            .unwrap()
            .call((view(&image, [3, 3]), view_mut(&mut result, [3, 3])))
            .unwrap();
        assert_eq!(result, [0.0, 0.0, 0.0, 0.0, 20.5, 0.0, 0.0, 0.0, 0.0]);
    }

    #[test]
    fn figure_7_multiplies_rightly_with_each_tile_and_names_one() {
        let (a, mut c) = ([2.0; 81], [0.0; 81]);
        let function = staged::tiled_product(9, 4).unwrap().compile().unwrap();
        function
            .call((view(&a, [9, 9]), view(&a, [9, 9]), view_mut(&mut c, [9, 9])))
            .unwrap();
        assert_eq!(c, [36.0; 81]);
        assert!([4, 8].contains(&staged::best_tile(9, &[4, 8]).unwrap()));
    }

    #[test]
    fn three_images_are_summed() {
        let world = World::alone();
        let images =
            [1.0, 20.0, 300.0].map(|level| world.matrix(2, 2, move |row, _| level * row as f64));
        assert_eq!(
            composed::sum_of_three(images).to_vec(),
            Ok(vec![0.0, 0.0, 321.0, 321.0])
        );
    }
}
