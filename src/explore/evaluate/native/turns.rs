//! Timing a few programs in turns, to say which is the fastest.

use std::time::Duration;

use super::timing::{Round, Rules, Timing};
use crate::base::error::Result;
use crate::base::results::{AS_FAST, MEASURED_AGAIN};
use crate::base::statistics::{is_clearly_faster, mean, median};

const ROUNDS: std::ops::Range<usize> = 7..31;
/// Each program gets so many times `max_time_s`, on average.
const GENEROSITY: u32 = 2;
/// Where the programs are slow, the turns end after this long, with as few as [`FEWEST_ROUNDS`].
const LONG: Duration = Duration::from_secs(10);
const FEWEST_ROUNDS: usize = 3;

/// Runs the programs numbered up to `count`, each round starting with the next one. What all lost or
/// won in a round is the host's doing, and is taken out of their times.
pub fn in_turns(
    count: usize,
    rules: &Rules,
    mut run: impl FnMut(usize) -> Result<Round>,
) -> Result<Vec<Timing>> {
    let enough = rules.max_time * GENEROSITY * count as u32;
    let (mut rounds, mut elapsed) = (Vec::new(), Duration::ZERO);
    while rounds.len() < FEWEST_ROUNDS
        || rounds.len() < ROUNDS.start && elapsed < LONG
        || rounds.len() < ROUNDS.end && elapsed < enough
    {
        let first = rounds.len() % count;
        let turns = (0..count).map(|turn| run((first + turn) % count));
        let mut round = turns.collect::<Result<Vec<Round>>>()?;
        round.rotate_right(first);
        elapsed += round.iter().map(|turn| turn.elapsed).sum();
        rounds.push(round);
    }
    let slowness = |round: &Vec<Round>| {
        let logarithms: Vec<f64> = round.iter().map(|turn| median(&turn.calls).ln()).collect();
        mean(&logarithms).unwrap_or_default().exp()
    };
    let usual = median(&rounds.iter().map(slowness).collect::<Vec<_>>());
    let mut timings: Vec<Timing> = (0..count).map(|_| Timing::default()).collect();
    for round in &rounds {
        let pace = usual / slowness(round);
        (timings.iter_mut().zip(round)).for_each(|(timing, turn)| timing.add(turn, pace));
    }
    Ok(timings)
}

/// From the rounds of each original and leader: a note for each, and what is left in doubt.
pub fn verdicts(
    rounds: &[&[f64]],
    is_original: impl Fn(usize) -> bool,
    precision: f64,
) -> (Vec<String>, Vec<String>) {
    let (originals, leaders): (Vec<usize>, Vec<usize>) =
        (0..rounds.len()).partition(|&index| is_original(index));
    let winner = leaders
        .iter()
        .copied()
        .min_by(|&a, &b| median(rounds[a]).total_cmp(&median(rounds[b])))
        .unwrap_or(0);
    let is_tied = |index: usize| {
        index != winner && !is_clearly_faster(rounds[winner], rounds[index], precision)
    };
    let notes = (0..rounds.len()).map(|index| {
        if is_tied(index) {
            format!("{MEASURED_AGAIN}: {AS_FAST}")
        } else {
            MEASURED_AGAIN.to_owned()
        }
    });
    let ties = leaders.iter().filter(|&&index| is_tied(index)).count();
    let tie = (ties > 0).then(|| {
        format!(
            "{} leaders cannot be told apart by their times: see `note` in the table",
            ties + 1
        )
    });
    let no_gain = originals
        .into_iter()
        .any(is_tied)
        .then(|| "no variant is measurably faster than the original".to_owned());
    (notes.collect(), tie.into_iter().chain(no_gain).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_rotate_and_drift_leaves_the_ratio_alone() {
        let rules = Rules {
            precision: 0.01,
            max_time: Duration::from_millis(1),
            cutoff: 4.0,
            leaders: 0,
        };
        let mut order = Vec::new();
        let timings = in_turns(3, &rules, |index| {
            let slowness = 1 + order.len() / 3;
            order.push(index);
            let printed = format!("ns {}", 100 * (index + 1) * slowness);
            Round::read(&printed, Duration::from_millis(1), 0.0)
        });
        assert_eq!((&order[..6], order.len()), (&[0, 1, 2, 1, 2, 0][..], 21));
        for (timing, seconds) in timings.unwrap().iter().zip([4e-7, 8e-7, 12e-7]) {
            assert!(
                timing
                    .rounds
                    .iter()
                    .all(|s| (s / seconds - 1.0).abs() < 1e-9)
            );
        }
    }

    #[test]
    fn a_rematch_says_what_it_leaves_in_doubt() {
        let tied = &format!("{MEASURED_AGAIN}: {AS_FAST}");
        let (fast, as_fast, slow) = ([1.0; 7], [1.002; 7], [2.0; 7]);
        assert_eq!(
            verdicts(&[&slow, &as_fast, &fast], |index| index != 1, 0.01).1,
            ["no variant is measurably faster than the original"],
            "a second original is no leader"
        );
        let verdicts =
            |rounds: &[&[f64]], precision| verdicts(rounds, |index| index == 0, precision);
        assert_eq!(
            verdicts(&[&slow, &slow, &fast], 0.01),
            (vec![MEASURED_AGAIN.to_owned(); 3], vec![])
        );
        assert_eq!(verdicts(&[&as_fast, &fast], 0.01).0, [tied, MEASURED_AGAIN]);
        let (notes, remarks) = verdicts(&[&slow, &as_fast, &fast, &slow], 0.01);
        assert_eq!(
            notes,
            [MEASURED_AGAIN, tied, MEASURED_AGAIN, MEASURED_AGAIN]
        );
        assert!(remarks.len() == 1 && remarks[0].starts_with("2 leaders cannot be told apart"));
        assert_eq!(
            verdicts(&[&as_fast, &fast], 0.01).1,
            ["no variant is measurably faster than the original"]
        );
    }
}
