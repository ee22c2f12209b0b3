//! `itercomp::compose` on real ranks: `cargo test --features mpi --test mpi`.
//!
//! The program starts itself under `mpiexec`, once for each case and number of ranks.

#[path = "../../docs/examples/figures/composed.rs"]
mod composed;
mod counted;

use counted::{BROADCASTS, REDUCTIONS, TRANSPOSES, calls_during};
use itercomp::compose::{
    CommunicationFusion, Costs, Graph, Plan, Planner, Scalar, Specialisation, World,
};
use itercomp::stage::Cache;
use std::process::Command;

/// A name, the numbers of ranks, and what each rank does.
type Case = (&'static str, &'static [usize], fn(&World));

const CASES: [Case; 12] = [
    (
        "early",
        &[3],
        a_rank_that_ends_early_is_an_error_for_the_others,
    ),
    (
        "costs",
        &[2],
        planners_that_ask_for_other_costs_are_an_error_everywhere,
    ),
    ("variance", &[2, 4], the_variance_takes_one_reduction),
    ("ecology", &[4], two_dependent_groups_take_two_reductions),
    (
        "gradients",
        &[4],
        conjugate_gradients_take_one_transpose_an_iteration,
    ),
    (
        "grids",
        &[1, 2, 3, 4],
        every_grid_gives_what_one_process_does,
    ),
    ("timings", &[3], all_ranks_plan_by_the_first_ones_timings),
    (
        "shapes",
        &[4],
        shapes_that_do_not_fit_are_an_error_everywhere,
    ),
    (
        "lengths",
        &[4],
        a_length_that_differs_on_one_rank_is_an_error_everywhere,
    ),
    (
        "operands",
        &[3],
        a_misfit_on_one_rank_is_an_error_everywhere,
    ),
    (
        "plans",
        &[2],
        a_planner_that_differs_between_ranks_is_an_error_everywhere,
    ),
    (
        "many",
        &[2],
        more_sums_than_ride_on_the_check_still_go_together,
    ),
];
const TIMEOUT_S: &str = "120";

fn main() {
    let args: Vec<String> = std::env::args().collect();
    if let [_, flag, name, folder] = &args[..]
        && flag == "--rank-of"
    {
        let world = World::new().unwrap();
        world.set_cache(Cache::at(format!("{folder}/{}", world.rank())).unwrap());
        return CASES.iter().find(|case| case.0 == name).unwrap().2(&world);
    }
    for (name, counts, _) in CASES {
        for ranks in counts {
            let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new("timeout"));
            command.args([
                TIMEOUT_S,
                "mpiexec",
                "-n",
                &ranks.to_string(),
                &args[0],
                "--rank-of",
                name,
            ]);
            let status = command.arg(folder.path()).status().unwrap();
            assert!(status.success(), "{name} on {ranks} ranks: {status}");
            println!("test {name} on {ranks} ranks ... ok");
        }
    }
}

fn the_variance_takes_one_reduction(world: &World) {
    let data = [0.0, 1.0].map(|own| own + 2.0 * world.rank() as f64);
    let count = 2.0 * world.ranks() as f64;
    let variance = || {
        assert_eq!(
            composed::variance(world, &data).get(),
            Ok(count * (count + 1.0) / 12.0)
        )
    };
    for _ in 0..2 {
        assert_eq!(
            calls_during([&REDUCTIONS, &TRANSPOSES, &BROADCASTS], variance),
            [1, 0, 0]
        );
    }
    world.set_planners(Vec::new());
    assert_eq!(calls_during([&REDUCTIONS], variance), [2]);
}

/// 14 stocks are summed. Each of 13 species then takes a share of one, and those shares are summed.
fn two_dependent_groups_take_two_reductions(world: &World) {
    let cells = world.vector(8, |at| at as f64);
    cells.block().unwrap();
    let step = || {
        let stock = |kind: u32| world.shared(f64::from(kind));
        let uptakes = (1..14).map(|kind| (stock(kind) * &cells).sum());
        let total = uptakes.fold(stock(14), |total: Scalar, uptake| total + uptake);
        assert_eq!(total.get(), Ok(4.0 * (14.0 + 91.0 * 28.0)));
    };
    world.set_planners(vec![Box::new(CommunicationFusion)]);
    assert_eq!(calls_during([&REDUCTIONS], step), [2]);
    world.set_planners(Vec::new());
    assert_eq!(calls_during([&REDUCTIONS], step), [27]);
}

fn conjugate_gradients_take_one_transpose_an_iteration(world: &World) {
    let solve = |world: &World| {
        let ((a, b), mut found) = (composed::test_system(world, 41), None);
        let [transposes] = calls_during([&TRANSPOSES], || {
            found = composed::conjugate_gradients(&a, &b, 1e-11).ok()
        });
        let (x, iterations) = found.unwrap();
        (x.to_vec().unwrap(), iterations, transposes)
    };
    let alone = World::alone();
    alone.set_planners(Vec::new());
    let (serial, ..) = solve(&alone);
    let is_serial =
        |x: &[f64]| x.len() == 41 && x.iter().zip(&serial).all(|(a, b)| (a - b).abs() < 1e-8);
    let (x, iterations, transposes) = solve(world);
    assert!(is_serial(&x) && iterations > 10);
    assert_eq!(transposes, iterations);
    world.set_planners(Vec::new());
    let (x, iterations, transposes) = solve(world);
    assert!(is_serial(&x));
    assert_eq!(transposes, 2 * iterations);
}

fn every_grid_gives_what_one_process_does(world: &World) {
    let results = |world: &World, rows: usize, columns: usize| {
        let a = world.matrix(rows, columns, |row, column| {
            (3 * row + column * column) as f64
        });
        let (x, y) = (
            world.vector(columns, |at| at as f64),
            world.vector(rows, |at| 2.0 - at as f64),
        );
        let (z, square) = (
            a.transposed() * (&a * &x + &y),
            world.matrix(rows, rows, |row, _| row as f64),
        );
        let mixed = composed::sum_of_three([square.clone(), square.transposed(), square]);
        [
            z.times(&x).to_vec(),
            z.dot(&x).to_vec(),
            a.convolved(&[1.0; 9]).to_vec(),
            mixed.to_vec(),
        ]
    };
    let alone = World::alone();
    alone.set_planners(Vec::new());
    for (rows, columns) in [(7, 5), (1, 3), (0, 2)] {
        assert_eq!(
            results(world, rows, columns),
            results(&alone, rows, columns).map(|own| Ok(own.unwrap()))
        );
    }
}

/// Each rank has a cache of its own, and all but the first have costs there that say the opposite.
fn all_ranks_plan_by_the_first_ones_timings(world: &World) {
    let sum = |world: &World| {
        let images = [1.0, 2.0, 3.0].map(|level| world.vector(30, move |_| level));
        let [a, b, c] = images.each_ref();
        assert_eq!((a + b + c).sum().get(), Ok(180.0));
        world.plans().pop().unwrap().contains("fused")
    };
    sum(world);
    let folders = std::env::args().nth(3).unwrap();
    let mut files = std::fs::read_dir(format!("{folders}/0"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let first = files
        .find(|path| path.extension().is_some_and(|own| own == "json"))
        .unwrap();
    let mut costs: serde_json::Map<_, _> =
        serde_json::from_slice(&std::fs::read(&first).unwrap()).unwrap();
    for is_fusion_cheap in [true, false] {
        world.shared(0.0).get().unwrap();
        for (name, cost) in &mut costs {
            let is_cheap = name.contains("fused") == (is_fusion_cheap == (world.rank() == 0));
            *cost = serde_json::json!([if is_cheap { 1.0 } else { 9.0 }, 0.0]);
        }
        let own = format!(
            "{folders}/{}/{}",
            world.rank(),
            first.file_name().unwrap().display()
        );
        std::fs::write(own, serde_json::to_vec(&costs).unwrap()).unwrap();
        world.expect_repeats(2 + u64::from(is_fusion_cheap));
        assert_eq!(sum(world), is_fusion_cheap);
    }
}

fn shapes_that_do_not_fit_are_an_error_everywhere(world: &World) {
    let (three, four) = (world.vector(3, |_| 1.0), world.vector(4, |_| 1.0));
    assert!(
        three
            .dot(&four)
            .get()
            .unwrap_err()
            .to_string()
            .contains("does not go with")
    );
    assert_eq!(four.sum().get(), Ok(4.0));
}

fn a_length_that_differs_on_one_rank_is_an_error_everywhere(world: &World) {
    let product = |length| {
        (world.matrix(length, length, |_, _| 1.0) * world.vector(length, |_| 1.0))
            .sum()
            .get()
    };
    assert_eq!(product(8), Ok(64.0));
    let error = product(8 + usize::from(world.rank() == 2)).unwrap_err();
    assert!(error.to_string().contains("the ranks differ"));
    assert!(product(8).is_err());
}

fn a_misfit_on_one_rank_is_an_error_everywhere(world: &World) {
    let [three, other] =
        [3, 3 + usize::from(world.rank() == 1)].map(|length| world.vector(length, |_| 1.0));
    assert!((three + other).to_vec().is_err());
}

struct Swap(bool);

impl Planner for Swap {
    fn improve(&self, _: &Graph, plan: &mut Plan, _: &Costs) -> itercomp::Result<()> {
        plan.actions.swap(0, usize::from(self.0));
        Ok(())
    }
}

fn a_planner_that_differs_between_ranks_is_an_error_everywhere(world: &World) {
    world.add_planner(Swap(world.rank() == 1));
    assert!((world.shared(1.0) - world.shared(2.0)).get().is_err());
}

fn more_sums_than_ride_on_the_check_still_go_together(world: &World) {
    let sums: Vec<Scalar> = (0..100).map(|own| world.shared(own.into())).collect();
    let check = || {
        (0..)
            .zip(&sums)
            .for_each(|(own, sum)| assert_eq!(sum.get(), Ok(f64::from(2 * own))))
    };
    assert_eq!(calls_during([&REDUCTIONS], check), [2]);
}

fn a_rank_that_ends_early_is_an_error_for_the_others(world: &World) {
    assert!(world.rank() == 1 || world.shared(1.0).get().is_err());
}

fn planners_that_ask_for_other_costs_are_an_error_everywhere(world: &World) {
    if world.rank() == 1 {
        world.set_planners(vec![Box::new(Specialisation)]);
    }
    let image = world.matrix(8, 8, |_, _| 1.0);
    assert!(
        (image.convolved(&[1.0; 9]) + &image + &image)
            .to_vec()
            .is_err()
    );
}
