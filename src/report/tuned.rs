//! What `tune` adds to a run's outputs: the steps in words, in the summary and in `best.c`.

use crate::base::number;
use crate::base::results::{Verdict, Winner, columns};
use crate::explore::sweep::Tuned;
use crate::lang::Source;

impl Tuned {
    pub fn is_original(&self) -> bool {
        self.steps.is_empty()
    }

    /// The text of `best.c`, from that of the best variant.
    pub(super) fn best_source(&self, source: &dyn Source, variant: &[u8]) -> Vec<u8> {
        if self.is_original() {
            return self.original.clone();
        }
        let steps = self.steps.iter().map(|step| format!("- {step}"));
        let heading = format!("Rewritten by itercomp tune for {}:", self.machine);
        let lines: Vec<String> = [heading].into_iter().chain(steps).collect();
        source.with_comment(&self.original, variant, &lines)
    }

    /// Lines for the summary.
    pub(super) fn lines(&self, verdict: &Verdict, best_source: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        match verdict.best() {
            Some(best) if !self.is_original() => {
                lines.push(format!(
                    "best.c, for {}, {}:",
                    self.machine,
                    self.balance(best, best_source)
                ));
                lines.extend(self.steps.iter().map(|step| format!("  - {step}")));
            }
            Some(_) => lines.push("best.c is the original".to_owned()),
            None => {}
        }
        lines.extend(
            (self.obstacle.iter()).map(|obstacle| format!("more may be possible; {obstacle}")),
        );
        lines
    }

    /// "is 2.5 times as fast, with 40 more lines and 3.1 times the machine code"
    fn balance(&self, best: &Winner, source: &[u8]) -> String {
        let ratio = |column: &str| {
            let before = best.original.as_ref()?.measurement.get(column)?;
            Some(best.row.measurement.get(column)? / before)
        };
        let times = |ratio: f64| format!("{} times", number::rounded(ratio, 3));
        let speed = ratio("cycles").or_else(|| ratio("time_s"));
        let speed = speed.map_or("comes".to_owned(), |ratio| {
            format!("is {} as fast,", times(1.0 / ratio))
        });
        let count = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count() as i64;
        let growth = count(source) - count(&self.original);
        let code =
            ratio(columns::CODE).map(|ratio| format!(" and {} the machine code", times(ratio)));
        format!(
            "{speed} with {} {} line{}{}",
            number::grouped(growth.abs()),
            if growth < 0 { "fewer" } else { "more" },
            if growth.abs() == 1 { "" } else { "s" },
            code.unwrap_or_default()
        )
    }
}
