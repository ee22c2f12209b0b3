//! The progress bar, which is drawn only on a terminal.

use crate::base::results::{Objective, Row, describe_point};
use crate::base::{label, lock};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::io::Write;
use std::sync::{Mutex, OnceLock};

const STYLE: &str = "{prefix:14!} [{bar:10}] {pos}/{len}, {eta} left, {wide_msg}";

pub struct Progress {
    bar: ProgressBar,
    is_verbose: bool,
    parameters: Vec<String>,
    objective: OnceLock<Objective>,
    least_cost: Mutex<f64>,
}

impl Progress {
    pub fn new(is_verbose: bool, parameters: &[String]) -> Self {
        let style = ProgressStyle::with_template(STYLE)
            .expect("a valid template")
            .progress_chars("=> ");
        Self {
            bar: ProgressBar::hidden()
                .with_style(style)
                .with_finish(ProgressFinish::AndClear),
            is_verbose,
            parameters: parameters.to_vec(),
            objective: OnceLock::new(),
            least_cost: Mutex::new(f64::INFINITY),
        }
    }

    pub fn start(&self, title: &str, expected: usize, objective: &Objective) {
        self.objective.get_or_init(|| objective.clone());
        self.show(title, expected);
    }

    pub fn show(&self, title: &str, expected: usize) {
        self.bar.set_prefix(title.to_owned());
        self.bar.set_length(expected as u64);
        if self.is_verbose {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    /// For a run whose length is only known as it goes.
    pub fn expect(&self, points: usize) {
        self.bar.set_length(points as u64);
    }

    pub fn advance(&self, row: &Row) {
        self.bar.inc(1);
        let Some((objective, cost)) = self
            .objective
            .get()
            .and_then(|objective| Some((objective, objective.cost(row)?)))
        else {
            return;
        };
        let mut least_cost = lock(&self.least_cost);
        if cost < *least_cost {
            *least_cost = cost;
            let figure = label::quantity(&objective.column, objective.signed(cost));
            self.bar.set_message(format!(
                "best {} ({figure})",
                describe_point(&self.parameters, row)
            ));
        }
    }

    /// For work that is done elsewhere.
    pub fn reach(&self, done: usize, message: String) {
        self.bar.set_position(done as u64);
        self.bar.set_message(message);
    }

    pub fn note(&self, text: &str) {
        if self.is_verbose {
            // With stderr closed there is nobody to tell.
            self.bar
                .suspend(|| writeln!(std::io::stderr(), "note: {text}"))
                .ok();
        }
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
