//! What `stage` and `compose` gain and cost: `cargo bench --bench library`.
//!
//! Built with `--features mpi` and run under `mpiexec`, it measures what the planners save in communication instead.
//! Each figure is a median, of runs that take turns with those that it is compared with.

#[path = "../docs/examples/figures/composed.rs"]
mod composed;
#[path = "../docs/examples/figures/staged.rs"]
#[allow(dead_code, reason = "only some of the figures are measured")]
mod staged;

use itercomp::compose::{
    Action, Alignment, CommunicationFusion, Costs, Graph, Plan, Planner, World,
};
use itercomp::stage::{Cache, Kernel, each, input, output, var, view, view_mut};
use itercomp::{Options, Result};
use std::cell::RefCell;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

const ROUNDS: usize = 9;
/// A short piece of work is repeated until a round takes about this long.
const ROUND: Duration = Duration::from_millis(20);
const MASK: [[f32; 3]; 3] = [[1.0 / 9.0; 3]; 3];

fn seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let (started, result) = (Instant::now(), work());
    (started.elapsed().as_secs_f64(), result)
}

/// The seconds of each, after a first call that does not count. `repeats` is for work that all ranks must do alike.
fn race<const N: usize>(repeats: Option<usize>, rivals: [&dyn Fn(); N]) -> [f64; N] {
    rivals.iter().for_each(|work| work());
    let repeats =
        repeats.unwrap_or_else(|| (ROUND.as_secs_f64() / seconds(rivals[0]).0).ceil() as usize);
    let round =
        |_| rivals.map(|work| seconds(|| (0..repeats).for_each(|_| work())).0 / repeats as f64);
    let rounds: Vec<[f64; N]> = (0..ROUNDS).map(round).collect();
    std::array::from_fn(|at| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[at]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

/// Both are C from the same compiler and flags. The general one is given its mask, and that mask's size, at the call.
fn convolution(cache: &Cache) -> Result<()> {
    let parameters = (
        input::<f32, 2>("image", ("n", "n")),
        input::<f32, 2>("mask", ("w", "w")),
        output("result", ("n", "n")),
    );
    let general = Kernel::new(parameters, |(image, mask, result)| {
        let (side, end) = (mask.len(0), image.len(0) - mask.len(0) + 1);
        each(0, end, |i| {
            each(0, end, |j| {
                let mut sum = var(0.0);
                each(0, side, |down| {
                    drop(each(0, side, |right| {
                        sum += image.at((i + down, j + right)) * mask.at((down, right))
                    }))
                });
                result.set((i + side / 2, j + side / 2), sum);
            });
        })
    })?;
    let general = general.compile_in(cache)?;
    for size in [512, 1024, 2048, 4096] {
        let (compile_s, special) = seconds(|| staged::convolution(size, &MASK)?.compile_in(cache));
        let (special, shape) = (special?, [size; 2]);
        let (image, result) = (vec![0.5; size * size], RefCell::new(vec![0.0; size * size]));
        let mask = view(MASK.as_flattened(), [3, 3]);
        let [general_s, special_s] = race(
            None,
            [
                &|| {
                    general
                        .call((
                            view(&image, shape),
                            mask,
                            view_mut(&mut result.borrow_mut(), shape),
                        ))
                        .unwrap()
                },
                &|| {
                    special
                        .call((
                            view(&image, shape),
                            view_mut(&mut result.borrow_mut(), shape),
                        ))
                        .unwrap()
                },
            ],
        );
        println!(
            "convolution of {size} by {size}: general {:.2} ms, specialised {:.2} ms ({:.1} times as fast) after {:.0} ms to build and compile; repaid by {:.1} calls",
            1e3 * general_s,
            1e3 * special_s,
            general_s / special_s,
            1e3 * compile_s,
            compile_s / (general_s - special_s)
        );
    }
    Ok(())
}

fn product(cache: &Cache, folder: &Path) -> Result<()> {
    const SIZE: usize = 512;
    let (naive, mut tuned) = (staged::product(SIZE)?, staged::product(SIZE)?);
    tuned.tune(
        Options::new(folder.join("tuned")),
        &[],
        &itercomp::Plan::new("time_s".into(), 40),
        None,
    )?;
    let tiled = staged::tiled_product(SIZE, staged::best_tile(SIZE, &[32, 64, 128, 256])?)?;
    let (a, c, shape) = (
        vec![0.5; SIZE * SIZE],
        RefCell::new(vec![0.0; SIZE * SIZE]),
        [SIZE; 2],
    );
    let calls = [naive, tiled, tuned].map(|kernel| {
        let (function, a, c) = (kernel.compile_in(cache).unwrap(), &a, &c);
        move || {
            function
                .call((
                    view(a, shape),
                    view(a, shape),
                    view_mut(&mut c.borrow_mut(), shape),
                ))
                .unwrap()
        }
    });
    let [naive_s, tiled_s, tuned_s] = race(None, [&calls[0], &calls[1], &calls[2]]);
    println!(
        "product of {SIZE} by {SIZE}: naive {:.0} ms; as in Figure 7, {:.1} times as fast; after `tune`, {:.1} times",
        1e3 * naive_s,
        naive_s / tiled_s,
        naive_s / tuned_s
    );
    Ok(())
}

/// Fuses or specialises whatever that costs.
struct Always;

impl Planner for Always {
    fn improve(&self, graph: &Graph, plan: &mut Plan, _: &Costs) -> Result<()> {
        let calls: Vec<usize> = (0..graph.calls.len()).collect();
        if plan.can_fuse(graph, &calls) {
            plan.actions = vec![Action::Fused(calls)];
        }
        for (call, variant) in graph.calls.iter().zip(&mut plan.variants) {
            *variant = call
                .component
                .variants()
                .iter()
                .position(|own| own.is_compiled())
                .unwrap_or(*variant);
        }
        Ok(())
    }
}

/// One that never does, one that always does, and one with the usual planners.
fn worlds(cache: &Cache) -> [World; 3] {
    let worlds = [(); 3].map(|()| World::alone());
    worlds
        .iter()
        .for_each(|world| world.set_cache(cache.clone()));
    worlds[0].set_planners(Vec::new());
    worlds[1].set_planners(vec![Box::new(Always)]);
    worlds
}

fn verdict(what: &str, [never_s, always_s]: [f64; 2], is_chosen: bool) {
    let chosen_s = if is_chosen { always_s } else { never_s };
    println!(
        "{what}: without {:.4} ms, with {:.4} ms; the planner goes {}, {:.0}% above the better",
        1e3 * never_s,
        1e3 * always_s,
        if is_chosen { "with" } else { "without" },
        100.0 * (chosen_s / never_s.min(always_s) - 1.0)
    );
}

fn fusion(cache: &Cache) {
    for size in [2, 8, 32, 128, 512, 2048] {
        let worlds = worlds(cache);
        let sums = worlds.each_ref().map(|world| {
            let images = [1.0, 2.0, 3.0].map(|level| world.matrix(size, size, move |_, _| level));
            images[0].block().unwrap();
            move || {
                drop(black_box(
                    composed::sum_of_three(images.clone()).block().unwrap(),
                ))
            }
        });
        sums[2]();
        let is_fused = worlds[2].plans().concat().contains("fused");
        verdict(
            &format!("fusion at {size} by {size}"),
            race(None, [&sums[0], &sums[1]]),
            is_fused,
        );
    }
}

/// The times are those of all the calls, with compiling into an empty cache.
fn specialisation(cache: &Cache, folder: &Path) -> Result<()> {
    for (size, calls) in [
        (64, 10),
        (256, 10),
        (256, 1000),
        (1024, 1),
        (1024, 100),
        (4096, 1),
        (4096, 10),
    ] {
        let (worlds, mask) = (worlds(cache), [1.0 / 9.0; 9]);
        worlds[1].set_cache(Cache::at(folder.join(format!("empty-{size}-{calls}")))?);
        worlds[2].expect_repeats(calls);
        let time = |world: &World, calls: u64| {
            let image = world.matrix(size, size, |row, _| row as f64);
            image.block().unwrap();
            seconds(|| {
                (0..calls).for_each(|_| drop(black_box(image.convolved(&mask).block().unwrap())))
            })
            .0
        };
        time(&worlds[2], 1);
        let (times, is_chosen) = (
            [0, 1].map(|at| time(&worlds[at], calls)),
            worlds[2].plans().concat().contains("specialised"),
        );
        verdict(
            &format!("specialisation for {calls} calls at {size} by {size}"),
            times,
            is_chosen,
        );
    }
    Ok(())
}

fn delay() {
    const CALLS: usize = 100;
    let world = World::alone();
    let one = world.constant(1.0);
    let [each_s, together_s] = race(
        None,
        [&|| drop(black_box((&one + &one).get())), &|| {
            drop(black_box(
                (0..CALLS).fold(one.clone(), |sum, _| sum + &one).get(),
            ))
        }],
    );
    println!(
        "a delayed call: {:.2} µs among {CALLS}, and {:.2} µs alone",
        1e6 * together_s / CALLS as f64,
        1e6 * each_s
    );
}

/// The seconds of this work without any planner, and with one.
fn with_and_without(
    world: &World,
    what: &str,
    planner: fn() -> Box<dyn Planner>,
    repeats: usize,
    work: &dyn Fn(),
) {
    let run = |planners: Vec<Box<dyn Planner>>| {
        world.set_planners(planners);
        (0..repeats).for_each(|_| work());
    };
    let [without_s, with_s] = race(Some(1), [&|| run(Vec::new()), &|| run(vec![planner()])])
        .map(|own| 1e6 * own / repeats as f64);
    if world.rank() == 0 {
        println!(
            "{what} on {} ranks: {without_s:.1} µs without its planner, {with_s:.1} µs with it",
            world.ranks()
        );
    }
}

fn communication(world: &World) {
    let (data, fusion) = (vec![1.5; 3000 / world.ranks()], || {
        Box::new(CommunicationFusion) as Box<dyn Planner>
    });
    with_and_without(world, "the variance", fusion, 200, &|| {
        drop(composed::variance(world, &data).get())
    });
    let step = || {
        drop(
            (1..27)
                .fold(world.shared(0.0), |sum, own| sum + world.shared(own.into()))
                .get(),
        )
    };
    with_and_without(world, "27 sums", fusion, 50, &step);
    let (a, b) = composed::test_system(world, 200);
    with_and_without(
        world,
        "conjugate gradients",
        || Box::new(Alignment),
        2,
        &|| drop(composed::conjugate_gradients(&a, &b, 1e-10)),
    );
}

fn main() -> Result<()> {
    let world = World::new()?;
    if world.ranks() > 1 {
        communication(&world);
        return Ok(());
    }
    let folder = tempfile::tempdir().expect("a scratch folder");
    let cache = Cache::at(folder.path().join("cache"))?;
    convolution(&cache)?;
    product(&cache, folder.path())?;
    fusion(&cache);
    specialisation(&cache, folder.path())?;
    delay();
    Ok(())
}
