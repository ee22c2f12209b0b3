//! In one process. `tests/mpi.rs` has the tests on several ranks.

use super::*;
use crate::Result;
use crate::runtime::stage::Cache;
use std::cell::Cell;
use std::rc::Rc;

/// With a cache of its own, which lasts as long as the folder.
fn world() -> (World, tempfile::TempDir) {
    let (world, folder) = (World::alone(), tempfile::tempdir().unwrap());
    world.set_cache(Cache::at(folder.path()).unwrap());
    (world, folder)
}

/// Replaces every measured cost by `[seconds for an element, seconds to compile]`, as `cost` gives them by name.
fn pretend(folder: &tempfile::TempDir, cost: impl Fn(&str) -> [f64; 2]) {
    let mut paths = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let path = paths
        .find(|path| path.extension().is_some_and(|own| own == "json"))
        .unwrap();
    let mut costs: std::collections::BTreeMap<String, [f64; 2]> =
        serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    costs.iter_mut().for_each(|(name, own)| *own = cost(name));
    std::fs::write(path, serde_json::to_vec(&costs).unwrap()).unwrap();
}

fn again(folder: &tempfile::TempDir) -> World {
    let world = World::alone();
    world.set_cache(Cache::at(folder.path()).unwrap());
    world
}

#[test]
fn nothing_runs_until_a_value_is_needed_and_what_nobody_holds_never_does() {
    let ((world, _folder), asked) = (world(), Rc::new(Cell::new(0)));
    let counted = |asked: Rc<Cell<u32>>| {
        world.vector(3, move |at| {
            asked.update(|count| count + 1);
            at as f64
        })
    };
    let (used, unused) = (counted(asked.clone()), counted(asked.clone()));
    let sum = used.sum();
    drop(unused);
    assert_eq!(asked.get(), 0);
    assert_eq!(
        (sum.get(), used.to_vec(), asked.get()),
        (Ok(3.0), Ok(vec![0.0, 1.0, 2.0]), 3)
    );
}

#[test]
fn a_loop_plans_once_and_takes_new_data_each_time() {
    let (world, _folder) = world();
    for step in 0..20 {
        let total = world.shared(f64::from(step)) + world.constant(0.5);
        assert_eq!(total.get(), Ok(f64::from(step) + 0.5));
    }
    assert_eq!(
        world.plans(),
        ["shared (plain)\nsource (plain)\none reduction of 1\nadd (plain)\n"]
    );
}

#[test]
fn a_long_chain_of_calls_is_run_in_parts() {
    let (world, _folder) = world();
    let one = world.constant(1.0);
    assert_eq!(
        (0..20_000).fold(one.clone(), |sum, _| sum + &one).get(),
        Ok(20_001.0)
    );
}

#[test]
fn shapes_that_do_not_fit_are_an_error_of_that_value_alone() {
    let (world, _folder) = world();
    let (three, four) = (world.vector(3, |_| 1.0), world.vector(4, |_| 1.0));
    let message = (&three + &four).norm().get().unwrap_err().to_string();
    assert_eq!(
        message,
        "`add`: a vector of 3 does not go with a vector of 4"
    );
    assert!((world.matrix(3, 4, |_, _| 1.0) * &three).to_vec().is_err());
    assert!(
        world
            .matrix(3, 3, |_, _| 1.0)
            .convolved(&[1.0; 4])
            .to_vec()
            .is_err()
    );
    assert!(
        (&three + World::alone().vector(3, |_| 1.0))
            .to_vec()
            .is_err()
    );
    assert_eq!(
        (world.matrix(4, 3, |row, _| row as f64).transposed() * four).to_vec(),
        Ok(vec![6.0; 3])
    );
}

#[test]
fn loops_are_fused_only_where_that_is_cheaper_and_give_the_same_bits() {
    let run = |world: &World| {
        let [a, b] = [0.1, 0.7].map(|step| world.vector(100, move |at| step * at as f64));
        let factor = world.constant(1.0 / 3.0);
        let kept = &a + &b;
        let result = (factor * &kept - a).to_vec().unwrap();
        (
            result,
            kept.to_vec().unwrap(),
            world.plans()[0].contains("fused: add, scale, subtract"),
        )
    };
    let (world, folder) = world();
    let (result, kept, _) = run(&world);
    for (fused_s, is_fused) in [(2.9, true), (3.1, false)] {
        pretend(&folder, |name| {
            [if name.contains("fused") { fused_s } else { 1.0 }, 0.0]
        });
        assert_eq!(
            run(&again(&folder)),
            (result.clone(), kept.clone(), is_fused)
        );
    }
}

#[test]
fn a_convolution_is_specialised_only_if_the_repeats_repay_it() {
    let run = |world: &World, repeats: u64| {
        world.expect_repeats(repeats);
        let image = world.matrix(10, 10, |row, column| {
            (row * row) as f64 / 7.0 + column as f64
        });
        let result = image
            .convolved(&[0.1, 0.0, 0.3, -0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
            .to_vec()
            .unwrap();
        (result, world.plans()[0].contains("(specialised)"))
    };
    let (world, folder) = world();
    let (result, _) = run(&world, 1);
    // A call saves 100 s, and compiling takes 450.
    pretend(&folder, |name| {
        if name.contains("specialised") {
            [1.0, 450.0]
        } else {
            [2.0, 0.0]
        }
    });
    assert_eq!(run(&again(&folder), 4), (result.clone(), false));
    assert_eq!(run(&again(&folder), 5), (result, true));
}

struct Backwards;

impl Planner for Backwards {
    fn improve(&self, _: &Graph, plan: &mut Plan, _: &Costs) -> Result<()> {
        plan.actions.reverse();
        Ok(())
    }
}

#[test]
fn a_component_and_a_planner_of_the_users_are_taken_and_a_wrong_plan_is_refused() {
    let (world, _folder) = world();
    let clipped =
        |blocks: &[&Block], _: &Region| blocks[0].values.iter().map(|own| own.min(1.0)).collect();
    let variant = Variant::new("plain", &[Layout::Down], Layout::Down, clipped);
    let clip = Rc::new(Component::new("clip", |shapes| Ok(shapes[0])).with(variant));
    let ramp = world.vector(3, |at| at as f64);
    assert_eq!(
        world.call::<1>(clip.clone(), [ramp.operand()]).sum().get(),
        Ok(2.0)
    );
    assert!(world.call::<2>(clip, [ramp.operand()]).to_vec().is_err());

    world.add_planner(Backwards);
    let sum = ramp.norm();
    assert!(
        sum.get()
            .unwrap_err()
            .to_string()
            .contains("does not fit where it stands")
    );
    world.set_planners(Vec::new());
    assert_eq!(sum.get(), Ok(5f64.sqrt()));
}
