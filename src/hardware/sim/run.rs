//! A timed run, from the first fetch to the halt.

use std::cell::RefCell;

use super::deadline::Deadline;
use super::execute::too_long;
use super::feeder::Feeder;
use super::memo::{FINISHED, Memo};
use super::pipeline::{Pipeline, Sums, Timing};
use super::shape::Shapes;
use super::skip::{Progress, Skipper};
use super::slice::Slice;
use super::{Image, Options, Program, Shortcuts};
use crate::base::error::Result;
use crate::hardware::machine::{Activity, Machine, Start};

/// Steps between two looks at the limits.
const STEPS_PER_ROUND: u16 = 1 << 12;
const ROUNDS_PER_SLICE_CHECK: u64 = 16;
/// A memo that knows more instructions than this is not kept for another program.
const MOST_SHAPES: usize = 1 << 19;
/// What the memos of all threads may take together.
const MEMO_BYTES: usize = 160 << 20;
/// A thread's memo starts a run afresh if it is larger. By then, most of it is about code that does not come again,
/// and fresh memory costs more than learning the rest anew.
const MOST_KEPT_BYTES: usize = 12 << 20;

thread_local! {
    /// Kept from run to run. It changes how long a run takes, and never its result.
    static MEMO: RefCell<Option<Memo>> = const { RefCell::new(None) };
}

/// Runs a program on a machine, and counts what happens.
pub fn run(
    program: &Program,
    image: &Image,
    machine: &Machine,
    options: &Options,
) -> Result<Activity> {
    if options.shortcuts != Shortcuts::None {
        return with_memo_of(
            MEMO_BYTES / rayon::current_num_threads(),
            program,
            image,
            machine,
            options,
        );
    }
    let (mut feeder, mut shapes) = (
        Feeder::new(program, image, machine, Slice::whole(program)),
        Shapes::default(),
    );
    measure(&mut feeder, image, machine, |feeder| {
        plain(feeder, machine, &mut shapes, options)
    })
}

/// Takes the shortcuts. If it turns out that more values matter than it thought, computes them all.
pub fn with_memo_of(
    bytes: usize,
    program: &Program,
    image: &Image,
    machine: &Machine,
    options: &Options,
) -> Result<Activity> {
    let timing = Timing::of(machine);
    let kept = MEMO
        .take()
        .filter(|memo| memo.pipeline.timing == timing && memo.shapes.all.len() < MOST_SHAPES);
    let mut memo = kept.unwrap_or_else(|| Memo::new(timing));
    if memo.bytes() > MOST_KEPT_BYTES {
        memo.forget_all_but(Memo::START);
    }
    let deadline = Deadline::after(options.timeout);
    let mut attempt = |slice| {
        let mut feeder = Feeder::new(program, image, machine, slice);
        let result = measure(&mut feeder, image, machine, |feeder| {
            memoised(feeder, &mut memo, bytes, options, &deadline)
        });
        (result, feeder.slice_failed())
    };
    let result = match attempt(Slice::of(program)) {
        (_, true) if deadline.check().is_ok() => attempt(Slice::whole(program)).0,
        (result, true) => deadline.check().and(result),
        (result, false) => result,
    };
    MEMO.set(Some(memo));
    result
}

/// Counts one call, after another if the machine starts warm.
fn measure(
    feeder: &mut Feeder,
    image: &Image,
    machine: &Machine,
    mut call: impl FnMut(&mut Feeder) -> Result<Activity>,
) -> Result<Activity> {
    if machine.start == Start::Warm {
        call(feeder)?;
        feeder.restart(image);
    }
    let before = feeder.counted(Activity::default());
    let activity = call(feeder)?;
    Ok(feeder.counted(activity).since(&before))
}

fn plain(
    feeder: &mut Feeder,
    machine: &Machine,
    shapes: &mut Shapes,
    options: &Options,
) -> Result<Activity> {
    let (mut pipeline, mut activity) = (Pipeline::new(Timing::of(machine)), Activity::default());
    let limit = feeder
        .instructions()
        .saturating_add(options.max_instructions);
    while !pipeline.finished() {
        let block = feeder.upcoming(shapes);
        let next = feeder.go_on(block, shapes);
        pipeline.step(next, &shapes.all, feeder);
        let mut sums = Sums::default();
        sums.add(&pipeline.counts, 1);
        sums.add_into(&mut activity);
        feeder.end_step(&pipeline.counts);
        if feeder.instructions() > limit {
            return Err(too_long(options.max_instructions));
        }
    }
    feeder.check_end().map(|()| activity)
}

fn memoised(
    feeder: &mut Feeder,
    memo: &mut Memo,
    memo_bytes: usize,
    options: &Options,
    deadline: &Deadline,
) -> Result<Activity> {
    let mut progress = Progress {
        memo,
        deadline,
        state: Memo::START,
        activity: Activity::default(),
        work: 0.0,
        doubt: 0.0,
        streamer: Default::default(),
    };
    let limit = feeder
        .instructions()
        .saturating_add(options.max_instructions);
    let mut skipper = Skipper::new(limit, options.shortcuts == Shortcuts::All);
    for round in 1u64.. {
        if progress.memo.bytes() > memo_bytes {
            progress.state = progress.memo.forget_all_but(progress.state);
        }
        take_steps(feeder, &mut progress, &mut skipper);
        // Before any error, since the memo outlives the run.
        progress.memo.collect(&mut progress.activity);
        deadline.check()?;
        feeder.executor.memory.check_extent()?;
        if feeder.instructions() > limit || skipper.foresees_excess() {
            return Err(too_long(options.max_instructions));
        }
        // With values missing, the program might never end.
        if progress.state == FINISHED
            || round.is_multiple_of(ROUNDS_PER_SLICE_CHECK) && feeder.slice_failed()
        {
            break;
        }
    }
    feeder.check_end().map(|()| progress.activity)
}

fn take_steps(feeder: &mut Feeder, progress: &mut Progress, skipper: &mut Skipper) {
    for _ in 0..STEPS_PER_ROUND {
        let mut block = feeder.upcoming(&mut progress.memo.shapes);
        if feeder.is_awaited(block) {
            skipper.arrive(block, feeder, progress);
            if progress.deadline.has_passed(1) {
                return;
            }
            block = feeder.upcoming(&mut progress.memo.shapes);
        }
        let next = feeder.go_on(block, &mut progress.memo.shapes);
        let (state, counts) = progress.memo.step(progress.state, next, feeder);
        feeder.end_step(counts);
        progress.state = state;
        if state == FINISHED {
            return;
        }
    }
}
