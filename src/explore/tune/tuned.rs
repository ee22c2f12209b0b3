//! What a run of `tune` found, beyond its table and verdict.

use super::menu::{Menu, Order, last_step};
use super::{Tuning, plane};
use crate::base::error::{Error, Result};
use crate::base::results::Winner;
use crate::explore::sweep::{Cells, Conclusion, Tuned};
use crate::loops::transform::propose::Start;
use crate::loops::transform::{Shortfall, Step};

impl Tuning<'_> {
    pub(super) fn tuned(&self, Conclusion { table, verdict, .. }: &Conclusion) -> Result<Tuned> {
        let (menu, session) = (self.menu, self.session);
        let unchanged = menu.unchanged();
        let gainer = verdict.best().filter(|best| best.beats_original);
        let cells = gainer.map_or(&unchanged, |best| &best.row.values);
        let plane = |best: &Winner| plane::through(menu, table, &best.row);
        let objective = verdict.rules.objective.to_string();
        Ok(Tuned {
            machine: self.destination.name.clone(),
            steps: self.in_words(cells)?,
            original: session.variants.source(&unchanged)?,
            experiment: repeating(
                session.experiment.text(),
                menu,
                &menu.order(cells),
                objective,
            )?,
            plane: verdict.best().and_then(plane),
            obstacle: (menu.obstacle.as_ref())
                .map(|own| format!("{}: {}", own.attempt, own.reason("    "))),
        })
    }

    /// The steps at a point that change something. Whether one does may depend on the sizes of those before it.
    fn in_words(&self, cells: &Cells) -> Result<Vec<String>> {
        let mut steps = self.session.experiment.steps(cells)?.to_vec();
        for warning in self.session.variants.warnings(std::slice::from_ref(cells)) {
            if let Shortfall::NoChange(idle) = warning.shortfall
                && let Some(at) = steps.iter().rposition(|step| *step == idle)
            {
                steps.remove(at);
            }
        }
        steps.retain(|step| *step != Step::Tidy {});
        Ok(steps.iter().map(Step::in_words).collect())
    }
}

/// The experiment with only this order's steps, and one value for each of their knobs.
fn repeating(experiment: &str, menu: &Menu, order: &Order, objective: String) -> Result<String> {
    let (mut space, mut steps, mut lists) = (toml::Table::new(), Vec::new(), String::new());
    for (part, setting) in (0..order.len()).filter_map(|part| Some((part, order[part].as_ref()?))) {
        let scheme = menu.scheme(part, setting);
        let is_on = |at: &usize| setting.values[*at] > 0;
        for (mut table, knobs) in scheme.tables().filter(|(_, knobs)| knobs.iter().all(is_on)) {
            for (knob, value) in knobs
                .iter()
                .map(|&at| (&scheme.knobs[at], setting.values[at]))
            {
                if knob.start != Start::Required {
                    table.insert("when".to_owned(), format!("${}", knob.name).into());
                }
                if space.insert(knob.name.clone(), value.into()).is_none() {
                    lists += &format!("#   {} = {:?}\n", knob.name, super::moves::values(knob));
                }
            }
            steps.push(table);
        }
    }
    steps.extend((!steps.is_empty()).then(last_step));
    let unwritable = |cause: &dyn std::fmt::Display| {
        Error::input(format!("cannot write the experiment: {cause}"))
    };
    let mut root: toml::Table = experiment.parse().map_err(|cause| unwritable(&cause))?;
    root.insert("objective".to_owned(), objective.into());
    root.insert("space".to_owned(), space.into());
    root.insert("transform".to_owned(), steps.into());
    let heading = match lists.is_empty() {
        true => "# The steps of best.c.\n",
        false => {
            "# The steps of best.c. To sweep around them, put some of these lists in [space]:\n"
        }
    };
    let text = toml::to_string(&root).map_err(|cause| unwritable(&cause))?;
    Ok(format!("{heading}{lists}{text}"))
}
