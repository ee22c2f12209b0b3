//! Skipped loops against exact runs, and against counts on paper.

use super::random::Random;
use super::*;

/// The relative errors of a run.
#[derive(Debug)]
struct Errors {
    /// The larger of those in cycles and in energy.
    totals: f64,
    /// The largest among the misses in L1, L2 and the TLB that could be worth a thousandth of the cycles.
    misses: f64,
}

fn errors(found: &Activity, exact: &Activity, machine: &Machine) -> Errors {
    let error = |found: f64, exact: f64| (found / exact - 1.0).abs();
    let energy = |activity| machine.price(activity).get("energy_j").unwrap();
    let memory = machine.memory.line_cycles(machine.l1d.line_bytes);
    let misses = [
        (
            found.l1d_misses,
            exact.l1d_misses,
            machine.l2.as_ref().map_or(memory, |l2| l2.hit_cycles),
        ),
        (found.l2_misses, exact.l2_misses, memory),
        (
            found.dtlb_misses,
            exact.dtlb_misses,
            machine.dtlb.as_ref().map_or(0, |tlb| tlb.miss_cycles),
        ),
    ];
    let weighty = (misses.iter())
        .filter(|(a, b, cycles)| a.max(b) * u64::from(*cycles) * 1000 > exact.cycles);
    Errors {
        totals: error(found.cycles as f64, exact.cycles as f64)
            .max(error(energy(found), energy(exact))),
        misses: weighty.fold(0.0, |most, &(a, b, _)| error(a as f64, b as f64).max(most)),
    }
}

fn exactly(program: &Program, machine: &Machine) -> Activity {
    let exact = Options::default().exact().unwrap();
    run(program, &Image::default(), machine, &exact).unwrap()
}

/// Of so many random nests. Only those count in which most instructions are skipped.
fn errors_of_nests(count: u64, machine_of: impl Fn(&mut Random) -> Machine) -> Vec<Errors> {
    let of_seed = |seed| {
        let mut random = Random::new(seed);
        let (machine, program) = (machine_of(&mut random), random.program(10_000));
        let found = quickly(&program, &machine);
        (2 * found.skipped_instructions > found.instructions).then(|| {
            let exact = exactly(&program, &machine);
            assert_eq!(counts(&found), counts(&exact), "seed {seed}");
            errors(&found, &exact, &machine)
        })
    };
    let all: Vec<Errors> = (0..4 * count)
        .filter_map(of_seed)
        .take(count as usize)
        .collect();
    assert_eq!(all.len() as u64, count, "too few runs skip");
    all
}

/// What docs/figures.md promises for random nests.
fn assert_near(all: &[Errors]) {
    let share = |is_near: &dyn Fn(&Errors) -> bool| {
        all.iter().filter(|errors| is_near(errors)).count() as f64 / all.len() as f64
    };
    let shares = [
        share(&|errors| errors.totals <= 0.01),
        share(&|errors| errors.totals <= 0.03),
        share(&|errors| errors.misses <= 0.1),
    ];
    let worst = all
        .iter()
        .fold(0.0, |worst, errors| errors.totals.max(worst));
    println!("within 1%, within 3%, misses within 10%: {shares:.3?}; worst {worst:.3}");
    assert!(
        shares[0] >= 0.8 && shares[1] >= 0.9 && shares[2] >= 0.85,
        "{shares:?}"
    );
}

#[test]
fn skipping_keeps_the_instruction_counts_and_stays_near_in_the_rest() {
    assert_near(&errors_of_nests(cases(30), Random::machine));
}

#[test]
fn skipping_stays_near_where_the_sets_are_no_power_of_two() {
    let keys = "l1d = { size_bytes = 3072, ways = 2, line_bytes = 32 };\
                l2 = { size_bytes = 40960, ways = 4, line_bytes = 64 }; dtlb = { entries = 24, ways = 4 }";
    assert_near(&errors_of_nests(cases(20), |_| machine(keys)));
}

/// Reads every `step` bytes of so many, again and again.
fn rounds(rounds: i64, bytes: i64, step: i64) -> Program {
    let pointer = Reg::int(3);
    program(|code| {
        code.repeat(Reg::int(1), rounds, |code| {
            code.push(Instruction::add_immediate(pointer, ZERO, DATA));
            code.repeat(Reg::int(2), bytes / step.abs(), |code| {
                code.push(load(Reg::float(0), pointer, 0));
                code.push(Instruction::add_immediate(pointer, pointer, step));
            });
        });
    })
}

fn assert_misses(found: &Activity, expected: [i64; 3]) {
    let found = [found.l1d_misses, found.l2_misses, found.dtlb_misses];
    let is_near =
        |(&found, expected): (&u64, i64)| (found as i64 - expected).abs() <= expected / 50 + 4;
    assert!(
        found.iter().zip(expected).all(is_near),
        "{found:?} for {expected:?}"
    );
}

#[test]
fn an_array_larger_than_the_caches_misses_in_every_round_though_hardly_any_is_simulated() {
    let (times, bytes) = (1000, 64 << 20);
    for step in [8, -8] {
        let found = quickly(&rounds(times, bytes, step), &machine(""));
        assert_eq!(found.loads as i64, times * bytes / 8);
        assert!(found.instructions - found.skipped_instructions < found.instructions / 1000);
        assert_misses(&found, [32, 64, 8192].map(|line| times * bytes / line));
    }
}

#[test]
fn an_array_that_fits_in_l2_misses_there_in_the_first_round_alone() {
    let (times, bytes) = (1000, 256 << 10);
    let found = quickly(&rounds(times, bytes, 8), &machine(""));
    assert_misses(&found, [times * bytes / 32, bytes / 64, bytes / 8192]);
}

/// The plain product of matrices with so many doubles in a row.
fn product(size: i64) -> Program {
    let (row, bytes) = (8 * size, 8 * size * size);
    let [a, b, c, column] = [4, 5, 6, 7].map(Reg::int);
    let add = Instruction::add_immediate;
    program(|code| {
        code.push(add(c, ZERO, DATA + row + 2 * bytes));
        code.repeat(Reg::int(1), size, |code| {
            code.push(add(column, ZERO, DATA + row + bytes));
            code.push(add(Reg::int(8), c, -2 * bytes));
            code.repeat(Reg::int(2), size, |code| {
                code.push(add(a, Reg::int(8), 0));
                code.push(add(b, column, 0));
                code.repeat(Reg::int(3), size, |code| {
                    code.push(load(Reg::float(0), a, 0));
                    code.push(load(Reg::float(1), b, 0));
                    code.push(add(a, a, 8));
                    code.push(add(b, b, row));
                });
                code.push(store(Reg::float(0), c, 0));
                code.push(add(c, c, 8));
                code.push(add(column, column, 8));
            });
        });
    })
}

#[test]
fn conflicts_in_the_tlb_are_found_though_few_rows_have_them() {
    // The second matrix takes three ways of one set, which overflows while the rows of both others are there too.
    let machine = machine("dtlb = { entries = 32, ways = 4, page_bytes = 2048 }");
    let (program, pages) = (product(64), 3 * 16 + 1);
    let (found, exact) = (quickly(&program, &machine), exactly(&program, &machine));
    assert!(exact.dtlb_misses > 10 * pages, "{}", exact.dtlb_misses);
    assert!(10 * found.skipped_instructions > 9 * found.instructions);
    assert!(
        found.dtlb_misses.abs_diff(exact.dtlb_misses) < exact.dtlb_misses / 10,
        "{} for {}",
        found.dtlb_misses,
        exact.dtlb_misses
    );
}

#[test]
fn a_short_loop_is_timed_by_one_window_of_its_own() {
    // No outer loop, and so no long visit; but together they make a run that is long enough to skip.
    let (pointer, machine) = (Reg::int(3), machine(""));
    let program = program(|code| {
        code.push(Instruction::add_immediate(pointer, ZERO, DATA));
        for _ in 0..16 {
            code.repeat(Reg::int(2), 1500, |code| {
                code.push(load(Reg::float(0), pointer, 0));
                code.push(Instruction::add_immediate(pointer, pointer, 8));
            });
        }
    });
    let (found, exact) = (quickly(&program, &machine), exactly(&program, &machine));
    assert!(2 * found.skipped_instructions > found.instructions);
    assert_eq!(counts(&found), counts(&exact));
    assert_eq!(
        (found.l1d_misses, found.l2_misses),
        (exact.l1d_misses, exact.l2_misses)
    );
    let errors = errors(&found, &exact, &machine);
    assert!(errors.totals < 0.01, "{errors:?}");
}

#[test]
fn a_very_short_run_is_exact() {
    let (program, machine) = (rounds(2, 2000 * 8, 8), machine(""));
    assert_eq!(quickly(&program, &machine), exactly(&program, &machine));
}

#[test]
fn the_misses_of_new_code_and_untrained_counters_are_counted_once() {
    let (program, machine) = (product(64), machine("predictor.kind = 'bimodal'"));
    let (found, exact) = (quickly(&program, &machine), exactly(&program, &machine));
    assert!(10 * found.skipped_instructions > 9 * found.instructions);
    assert!(found.l1i_misses.abs_diff(exact.l1i_misses) <= 1);
    assert!(found.mispredictions.abs_diff(exact.mispredictions) < exact.mispredictions / 20);
}

/// Runs `access` on each element of so many rows, which are `row` bytes apart, column by column.
fn by_columns(code: &mut Code, rows: i64, row: i64, access: impl Fn(&mut Code, Reg)) {
    let (column, pointer) = (Reg::int(3), Reg::int(4));
    code.push(Instruction::add_immediate(column, ZERO, DATA));
    code.repeat(Reg::int(1), 256, |code| {
        code.push(Instruction::add_immediate(pointer, column, 0));
        code.repeat(Reg::int(2), rows, |code| {
            access(code, pointer);
            code.push(Instruction::add_immediate(pointer, pointer, row));
        });
        code.push(Instruction::add_immediate(column, column, 8));
    });
}

fn assert_within(share: f64, program: &Program, machine: &Machine) {
    let (found, exact) = (quickly(program, machine), exactly(program, machine));
    let errors = errors(&found, &exact, machine);
    assert!(errors.totals < share && errors.misses < 0.1, "{errors:?}");
}

#[test]
fn a_load_waits_for_the_misses_of_skipped_stores_unless_they_had_time_to_end() {
    let small = "l1d.size_bytes = 8192";
    for (rows, keys) in [
        (200, small),
        (200, &format!("{small}; l2 = false")),
        (2500, ""),
        (1200, "core.in_order = true; l1d.size_bytes = 16384"),
    ] {
        for pause in [1, 100_000] {
            let program = program(|code| {
                by_columns(code, rows, 2048, |code, pointer| {
                    code.push(store(ZERO, pointer, 0))
                });
                code.repeat(Reg::int(1), pause, |_| {});
                code.push(load(Reg::int(5), ZERO, DATA - 2048));
            });
            assert_within(0.03, &program, &machine(keys));
        }
    }
}

#[test]
fn what_the_last_skipped_pass_leaves_in_memory_steers_the_code_after_it() {
    let (counter, trips, place) = (Reg::int(2), Reg::int(4), DATA - 64);
    let program = program(|code| {
        code.repeat(Reg::int(1), 6, |code| {
            // Its length differs each time, and its test comes first, so that no pass but the last takes another route.
            code.push(Instruction::add_immediate(counter, Reg::int(1), 40));
            let top = code.0.len();
            code.unless(Condition::LessOrEqual, counter, |code| {
                code.push(store(counter, ZERO, place));
                code.repeat(Reg::int(3), 5000, |_| {});
                code.push(Instruction::add_immediate(counter, counter, -1));
                code.push(Instruction::branch(Condition::Equal, ZERO, ZERO, top));
            });
            code.push(load(trips, ZERO, place));
            code.unless(Condition::Less, trips, |code| {
                code.push(store(ZERO, ZERO, DATA))
            });
        });
    });
    let (found, exact) = (
        quickly(&program, &machine("")),
        exactly(&program, &machine("")),
    );
    assert!(10 * found.skipped_instructions > 9 * found.instructions);
    assert_eq!(counts(&found), counts(&exact));
}

#[test]
fn a_loop_without_misses_lets_those_of_earlier_stores_end() {
    let program = program(|code| {
        code.repeat(Reg::int(6), 100, |code| {
            code.repeat(Reg::int(1), 2000, |_| {});
            code.push(load(Reg::int(5), ZERO, DATA));
            code.push(Instruction::add_immediate(Reg::int(4), Reg::int(5), DATA));
            code.repeat(Reg::int(2), 30, |code| {
                code.push(store(ZERO, Reg::int(4), 0));
                code.push(Instruction::add_immediate(Reg::int(4), Reg::int(4), 8192));
            });
        });
    });
    assert_within(
        0.03,
        &program,
        &machine("l1d.size_bytes = 8192; l2 = false"),
    );
}

#[test]
fn a_store_misses_in_the_tlb_again_if_its_page_is_gone_by_its_commit() {
    let program = program(|code| {
        by_columns(code, 64, 256 << 10, |code, pointer| {
            code.push(load(Reg::int(5), pointer, 0));
            code.push(store(Reg::int(5), pointer, 0));
        });
    });
    assert_within(0.03, &program, &machine(""));
}

#[test]
fn the_timeout_also_ends_a_run_that_skips() {
    let hasty = Options {
        timeout: std::time::Duration::ZERO,
        ..Options::default()
    };
    let error = run(
        &rounds(1000, 64 << 20, 8),
        &Image::default(),
        &machine(""),
        &hasty,
    );
    assert_eq!(
        error.unwrap_err().kind(),
        crate::base::error::ErrorKind::Timeout
    );
}
