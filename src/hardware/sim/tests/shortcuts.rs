//! The shortcuts against the plain executor.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::random::Random;
use super::*;

const X: Reg = Reg::int(1);
const Y: Reg = Reg::int(2);

#[test]
fn with_nothing_long_enough_to_skip_every_count_is_the_plain_executors() {
    for seed in 0..cases(150) {
        let mut random = Random::new(seed);
        let (machine, program) = (random.machine(), random.program(60));
        assert_eq!(
            quickly(&program, &machine),
            plainly(&program, &machine),
            "seed {seed}"
        );
    }
}

#[test]
fn a_result_does_not_depend_on_what_the_thread_ran_before() {
    let machine = machine("");
    let programs: Vec<_> = (0..6).map(|seed| Random::new(seed).program(2000)).collect();
    let on_a_new_thread = |program| {
        std::thread::scope(|scope| scope.spawn(|| quickly(program, &machine)).join().unwrap())
    };
    for program in programs.iter().chain(&programs) {
        assert_eq!(quickly(program, &machine), on_a_new_thread(program));
    }
}

#[test]
fn a_memo_that_is_full_starts_again_with_no_effect_on_the_result() {
    let (machine, program) = (machine(""), Random::new(1).program(30_000));
    let cramped = run::with_memo_of(
        0,
        &program,
        &Image::default(),
        &machine,
        &Options::default(),
    );
    assert_eq!(cramped.unwrap(), quickly(&program, &machine));
}

#[test]
fn arrays_are_made_only_if_their_values_steer_the_program() {
    for steers in [false, true] {
        let (mut image, made) = (Image::default(), Arc::new(AtomicBool::new(false)));
        let flag = made.clone();
        image.add_lazy(DATA as u64, 8000, move || {
            flag.store(true, Ordering::Relaxed);
            (0..8000u32).map(|byte| (byte * byte / 7) as u8).collect()
        });
        let program = program(|code| {
            code.repeat(X, 999, |code| {
                code.push(Instruction::new(
                    Op::Int(IntOp::ScaledAdd(3)),
                    Y,
                    X,
                    ZERO,
                    DATA,
                ));
                code.push(load(Y, Y, 0));
                code.unless(Condition::SameParity, if steers { Y } else { X }, |code| {
                    code.push(store(Y, ZERO, 64))
                });
            });
        });
        let found = run(&program, &image, &machine(""), &Options::default()).unwrap();
        assert_eq!(made.load(Ordering::Relaxed), steers);
        assert_eq!(found, run(&program, &image, &machine(""), &PLAIN).unwrap());
    }
}

#[test]
fn a_trip_count_that_only_skipped_passes_read_is_not_lost() {
    let (row, pass, count) = (Reg::int(10), Reg::int(11), Reg::int(12));
    let program = program(|code| {
        code.push(Instruction::add_immediate(X, ZERO, 100));
        code.push(store(X, ZERO, DATA + 29 * 8));
        code.push(Instruction::add_immediate(Y, ZERO, DATA));
        code.repeat(row, 30, |code| {
            code.repeat(pass, 20, |code| {
                code.push(load(count, Y, 0));
                code.unless(Condition::Equal, count, |code| code.repeat(X, 50, |_| ()));
                code.repeat(X, 2000, |_| ());
            });
            code.push(Instruction::add_immediate(Y, Y, 8));
        });
    });
    let (machine, exact) = (machine(""), Options::default().exact().unwrap());
    let exact = run(&program, &Image::default(), &machine, &exact).unwrap();
    assert_eq!(counts(&quickly(&program, &machine)), counts(&exact));
}

#[test]
fn a_trip_count_that_comes_through_another_pointer_is_not_lost() {
    let program = program(|code| {
        code.push(Instruction::add_immediate(Y, ZERO, DATA));
        // The last of these stores, which is skipped, holds the count.
        code.repeat(X, 40_000, |code| {
            code.0
                .extend([store(Y, Y, 0), Instruction::add_immediate(Y, Y, 8)])
        });
        code.push(Instruction::load(Format::U8, Y, ZERO, DATA + 39_999 * 8));
        code.unless(Condition::Equal, Y, |code| code.repeat(X, 50, |_| ()));
    });
    assert_eq!(
        counts(&quickly(&program, &machine(""))),
        counts(&plainly(&program, &machine("")))
    );
}

#[test]
fn too_much_work_is_refused_without_doing_it() {
    let endless = program(|code| code.push(Instruction::jump(0)));
    let long = program(|code| code.repeat(X, 1 << 20, |code| code.repeat(Y, 1 << 20, |_| ())));
    for program in [&endless, &long] {
        let error = run(
            program,
            &Image::default(),
            &machine(""),
            &Options::default(),
        )
        .unwrap_err();
        assert!(
            error
                .to_string()
                .contains("more than the limit of 100000000000 instructions"),
            "{error}"
        );
    }
    let limited = Options {
        max_instructions: 1000,
        ..PLAIN
    };
    assert!(run(&endless, &Image::default(), &machine(""), &limited).is_err());
}

#[test]
fn without_skipping_long_loops_are_exact_too() {
    let exact = Options {
        shortcuts: Shortcuts::Exact,
        ..Options::default()
    };
    for seed in 0..cases(8) {
        let mut random = Random::new(seed);
        let (machine, program) = (random.machine(), random.program(3000));
        let found = run(&program, &Image::default(), &machine, &exact).unwrap();
        assert_eq!(found, plainly(&program, &machine), "seed {seed}");
    }
}

/// An endless loop that no look-ahead sees through, as it steers by the value at a new address each time.
fn wanderer(step: i64) -> Program {
    program(|code| {
        code.push(Instruction::add_immediate(Y, ZERO, DATA));
        code.0.extend([
            load(X, Y, 0),
            Instruction::add_immediate(Y, Y, step),
            Instruction::branch(Condition::Equal, X, ZERO, 1),
        ]);
    })
}

#[test]
fn a_run_that_timed_out_leaves_nothing_to_the_next() {
    let (machine, short) = (machine(""), Random::new(1).program(100));
    let hasty = Options {
        timeout: std::time::Duration::ZERO,
        ..Options::default()
    };
    let before = quickly(&short, &machine);
    run(&wanderer(8), &Image::default(), &machine, &hasty).unwrap_err();
    assert_eq!(quickly(&short, &machine), before);
}

#[test]
fn a_run_stops_at_its_timeout() {
    let hasty = Options {
        timeout: std::time::Duration::ZERO,
        ..Options::default()
    };
    let error = run(&wanderer(8), &Image::default(), &machine(""), &hasty).unwrap_err();
    assert_eq!(
        error.kind(),
        crate::base::error::ErrorKind::Timeout,
        "{error}"
    );
}

#[test]
fn any_number_of_sets_holds_its_lines_and_no_more() {
    let machine = machine("l1d = { size_bytes = 768, ways = 2, line_bytes = 32 }");
    let misses = |lines: i64, stride: i64| {
        let rounds = program(|code| {
            code.repeat(Y, 100, |code| {
                for line in 0..lines {
                    code.push(load(X, ZERO, DATA + line * stride));
                    code.push(Instruction::new(Op::Barrier, ZERO, ZERO, ZERO, 0));
                }
            });
        });
        plainly(&rounds, &machine).l1d_misses
    };
    assert_eq!(misses(24, 32), 24);
    // Of 12 sets, these use one; and these three.
    assert!(misses(3, 12 * 32) >= 300);
    assert_eq!(misses(6, 16 * 32), 6);
}

#[test]
fn a_run_that_leaves_its_data_stops_before_it_fills_the_memory() {
    let error = run(
        &wanderer(4096),
        &Image::default(),
        &machine(""),
        &Options::default(),
    );
    assert!(
        error
            .unwrap_err()
            .to_string()
            .contains("far outside its data")
    );
}

#[test]
fn an_instruction_that_cannot_run_fails_only_on_the_right_path() {
    let unsupported = Instruction::new(Op::Unsupported, ZERO, ZERO, ZERO, 0xabc);
    let message = |program: Program| {
        run(
            &program,
            &Image::default(),
            &machine(""),
            &Options::default(),
        )
        .map(drop)
        .map_err(|error| error.to_string())
    };
    assert_eq!(
        message(program(|code| code.unless(
            Condition::Equal,
            ZERO,
            |code| code.push(unsupported)
        ))),
        Ok(())
    );
    assert!(
        message(program(|code| code.push(unsupported)))
            .unwrap_err()
            .contains("0x00000abc at 0x120000000")
    );
    assert!(
        message(program(|code| code.push(Instruction::jump(99))))
            .unwrap_err()
            .contains("left its code")
    );
}
