//! A timed run, from the first fetch to the halt.

use std::cell::RefCell;

use super::course::Course;
use super::execute::too_long;
use super::memo::{FINISHED, Memo};
use super::pipeline::{Pipeline, Timing};
use super::shape::Shapes;
use super::slice::Slice;
use super::warp::{Progress, Warp};
use super::{Image, Options, Program};
use crate::error::Result;
use crate::machine::{Activity, Machine, Start};

/// Steps between two looks at the limits.
const STEPS_PER_CHECK: u32 = 1 << 12;
/// What the memos of all threads may take together.
const MEMO_BYTES: usize = 160 << 20;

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
    let course = |slice| Course::new(program, image, machine, slice);
    let timing = Timing::of(machine);
    if !options.shortcuts {
        let (mut course, mut shapes) = (course(Slice::whole(program)), Shapes::default());
        return measure(&mut course, image, machine, |course| {
            plain(course, &timing, &mut shapes, options)
        });
    }
    let mut memo = MEMO
        .take()
        .filter(|memo| memo.pipeline.timing == timing)
        .unwrap_or_else(|| Memo::new(timing));
    let mut sliced = course(Slice::of(program));
    let mut result = measure(&mut sliced, image, machine, |course| {
        memoised(course, &mut memo, options)
    });
    if sliced.slice_failed() {
        result = measure(
            &mut course(Slice::whole(program)),
            image,
            machine,
            |course| memoised(course, &mut memo, options),
        );
    }
    MEMO.set(Some(memo));
    result
}

/// Counts one call, after another if the machine starts warm.
fn measure(
    course: &mut Course,
    image: &Image,
    machine: &Machine,
    mut call: impl FnMut(&mut Course) -> Result<Activity>,
) -> Result<Activity> {
    if machine.start == Start::Warm {
        call(course)?;
        course.restart(image);
    }
    let before = course.counted(Activity::default());
    let activity = call(course)?;
    Ok(course.counted(activity).since(&before))
}

fn plain(
    course: &mut Course,
    timing: &Timing,
    shapes: &mut Shapes,
    options: &Options,
) -> Result<Activity> {
    let (mut pipeline, mut activity) = (Pipeline::new(timing.clone()), Activity::default());
    let limit = course
        .instructions()
        .saturating_add(options.max_instructions);
    while !pipeline.finished() {
        let (block, flags) = course.predict(shapes);
        let next = course.enter(block, flags);
        pipeline.step(next, &shapes.all, course);
        pipeline.counts.add_into(&mut activity, 1);
        course.clock += u64::from(pipeline.counts.cycles);
        if course.instructions() > limit {
            return Err(too_long(options.max_instructions));
        }
    }
    course.check_end().map(|()| activity)
}

fn memoised(course: &mut Course, memo: &mut Memo, options: &Options) -> Result<Activity> {
    let (mut state, mut activity) = (Memo::START, Activity::default());
    let limit = course
        .instructions()
        .saturating_add(options.max_instructions);
    let mut warp = Warp::new(limit);
    let mut checks = 0u64;
    while state != FINISHED && !(checks.is_power_of_two() && checks > 4 && course.slice_failed()) {
        checks += 1;
        if memo.bytes() > MEMO_BYTES / rayon::current_num_threads() {
            state = memo.forget_all_but(state);
        }
        for _ in 0..STEPS_PER_CHECK {
            if let Some(header) = course.awaited(&mut memo.shapes) {
                warp.arrive(
                    header,
                    course,
                    Progress {
                        memo,
                        state,
                        activity: &mut activity,
                    },
                );
            }
            let (block, flags) = course.predict(&mut memo.shapes);
            let next = course.enter(block, flags);
            let cycles;
            (state, cycles) = memo.step(state, next, course);
            course.clock += u64::from(cycles);
            if state == FINISHED {
                break;
            }
        }
        memo.collect(&mut activity);
        if course.instructions() > limit || warp.foresees_excess() {
            return Err(too_long(options.max_instructions));
        }
    }
    course.check_end().map(|()| activity)
}
