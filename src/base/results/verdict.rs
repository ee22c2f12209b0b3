//! Which point won, in which group, and whether it beats the original. The summary, `best.c`,
//! `itercomp best`, the pictures and the page all show this value, and decide nothing themselves.

use super::rules::{AS_FAST, MEASURED_AGAIN, Ranking, Rivals, Rules, SAMPLED, SIZE_MARGIN};
use super::{Confirmation, Objective, Row, Status, Table, columns, label};
use crate::base::number;
use rustc_hash::FxHashMap;

const TOO_LONG: &str = "the leaders are too long or too many to simulate whole, so the winner's figures are estimates; `--set evaluator.exact=true` gives exact ones";

/// What tells the largest problem from the others: the first of these that was measured.
const WORK: [&str; 3] = ["instructions", "cycles", "time_s"];

#[derive(Clone, Debug)]
pub struct Verdict {
    pub rules: Rules,
    pub groups: Vec<Group>,
    /// The table of `--refine`, if the winners' figures are from there.
    pub refined: Option<Table>,
    /// What the run knows and its table does not show, such as that the leaders cannot be told apart.
    pub remarks: Vec<String>,
}

/// The outcome among one set of rivals.
#[derive(Clone, Debug)]
pub struct Group {
    pub rivals: Rivals,
    /// One for each aim that some point within the bounds has a figure for.
    pub winners: Vec<Winner>,
    /// Why it has none, if the bounds are the cause.
    pub unmet: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Winner {
    pub aim: Objective,
    pub row: Row,
    /// The original with the same settings.
    pub original: Option<Row>,
    /// False if an original that keeps the bounds is as good.
    pub beats_original: bool,
    /// What a reader should know before taking it.
    pub caveats: Vec<String>,
    /// What running it beside the original showed, if it was run.
    pub verification: Option<String>,
    /// The caveat of that verification, if it has one.
    pub doubt: Option<String>,
    /// How it did in the user's own program, if the evaluator tries that.
    pub confirmation: Option<Confirmation>,
}

/// A group's points in order.
pub struct Order<'a> {
    /// Those that were refined and keep the bounds, best first: an index into the first table, and the refined row.
    pub refined: Vec<(usize, &'a Row)>,
    /// The others.
    pub rest: Ranking,
}

impl Verdict {
    pub fn decide(table: &Table, rules: Rules) -> Self {
        let mut originals: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        let is_original = |(_, row): &(usize, &Row)| row.status == Status::Original;
        for (index, row) in table.rows.iter().enumerate().filter(is_original) {
            let group = originals.entry(rules.group_of(table, row));
            group.or_default().push(index);
        }
        let group = |rivals: Rivals| {
            let originals = originals.get(&rivals.name).map_or(&[][..], Vec::as_slice);
            let rules = &rules;
            Judge {
                table,
                rules,
                originals,
            }
            .group(rivals)
        };
        Self {
            groups: rules.rivals(table).into_iter().map(group).collect(),
            rules,
            refined: None,
            remarks: Vec::new(),
        }
    }

    /// The verdict of a whole run, from this one on the `refined` table and that on the `first`.
    pub fn after(mut self, first: &Verdict, refined: &Table) -> Self {
        let mut own: FxHashMap<String, Group> = (self.groups.into_iter())
            .map(|group| (group.rivals.name.clone(), group))
            .collect();
        let merged = |group: &Group| Group {
            rivals: group.rivals.clone(),
            ..own.remove(&group.rivals.name).unwrap_or(group.clone())
        };
        self.groups = first.groups.iter().map(merged).collect();
        self.refined = Some(refined.clone());
        self
    }

    /// The winner by the objective in each group that has one.
    pub fn winners(&self) -> impl Iterator<Item = (&Group, &Winner)> {
        (self.groups.iter()).filter_map(|group| Some((group, group.winner(&self.rules.objective)?)))
    }

    /// The winner that is `best.c`.
    pub fn best(&self) -> Option<&Winner> {
        self.best_group()?.winner(&self.rules.objective)
    }

    /// The group that `best.c` is from: that of the largest problem that has a winner.
    pub fn best_group(&self) -> Option<&Group> {
        let (groups, winners): (Vec<&Group>, Vec<&Winner>) = self.winners().unzip();
        // An original that timed out has no figures, and then the winners are compared with each other.
        let originals = winners.iter().map(|winner| winner.original.as_ref());
        let work = work_of(originals).or_else(|| work_of(winners.iter().map(|one| Some(&one.row))));
        let work = work.unwrap_or(vec![0.0; groups.len()]);
        let largest = groups
            .into_iter()
            .zip(work)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        largest.map(|(group, _)| group)
    }

    /// What to call the problem of [`best_group`](Self::best_group).
    pub fn best_problem(&self) -> &'static str {
        match self.winners().count() == self.groups.len() {
            true => "the largest problem",
            false => "the largest problem that has a winner",
        }
    }

    /// All of a group's points in order. `table` is the first table.
    pub fn order(&self, table: &Table, group: &Group, aim: &Objective) -> Order<'_> {
        let mut rest = self.rules.rank(table, &group.rivals.rows, aim);
        let Some(refined) = &self.refined else {
            let refined = Vec::new();
            return Order { refined, rest };
        };
        let is_point = |index: &usize| refined.rows[*index].status != Status::Original;
        let places: FxHashMap<Vec<String>, usize> = (0..refined.rows.len())
            .filter(is_point)
            .map(|index| (refined.rows[index].point(), index))
            .collect();
        let twin = |&first: &usize| Some((*places.get(&table.rows[first].point())?, first));
        let (again, firsts): (Vec<usize>, Vec<usize>) =
            group.rivals.rows.iter().filter_map(twin).unzip();
        let first_of: FxHashMap<usize, usize> = again.iter().copied().zip(firsts.clone()).collect();
        let aim = match refined.has(&aim.column) {
            true => aim,
            false => &self.rules.objective,
        };
        let ranking = self.rules.rank(refined, &again, aim);
        rest.kept.retain(|index| !firsts.contains(index));
        rest.outside.retain(|index| !firsts.contains(index));
        (rest.outside).extend(ranking.outside.iter().map(|index| first_of[index]));
        let pair = |index: &usize| (first_of[index], &refined.rows[*index]);
        let refined = ranking.kept.iter().map(pair).collect();
        Order { refined, rest }
    }

    /// What qualifies the winners by `aim`, each under its group's name, and then the run's remarks.
    pub fn caveats(&self, aim: &Objective) -> Vec<String> {
        let mut groups: Vec<(&String, Vec<&str>)> = Vec::new();
        let mut places: FxHashMap<&String, usize> = FxHashMap::default();
        for group in &self.groups {
            let own = group.winner(aim).into_iter().flat_map(|one| &one.caveats);
            for caveat in group.unmet.iter().chain(own) {
                let place = *places.entry(caveat).or_insert(groups.len());
                groups.extend((place == groups.len()).then_some((caveat, Vec::new())));
                groups[place].1.push(&group.rivals.name);
            }
        }
        let line = |(caveat, names): (&String, Vec<&str>)| match names[..] {
            [first, _, _, _, ..] if names.len() < self.groups.len() => {
                format!("{first} and {} other groups: {caveat}", names.len() - 1)
            }
            _ if names.len() < self.groups.len() => format!("{}: {caveat}", names.join(", ")),
            _ => caveat.clone(),
        };
        let lines = groups.into_iter().map(line);
        lines.chain(self.remarks.iter().cloned()).collect()
    }

    /// "code_bytes <= 512", or nothing if there are no bounds.
    pub fn bounds(&self) -> Option<String> {
        let words: Vec<String> = self.rules.bounds.iter().map(|b| b.in_words()).collect();
        (!words.is_empty()).then(|| words.join(" and "))
    }
}

/// Each row's work, by the first measure that all have.
fn work_of<'a>(rows: impl Iterator<Item = Option<&'a Row>> + Clone) -> Option<Vec<f64>> {
    let figures = |column: &&str| {
        rows.clone()
            .map(|row| row?.measurement.get(column))
            .collect()
    };
    WORK.iter().find_map(figures)
}

impl Group {
    pub fn winner(&self, aim: &Objective) -> Option<&Winner> {
        self.winners.iter().find(|winner| winner.aim == *aim)
    }
}

impl Winner {
    /// Its figure, with the unit.
    pub fn quantity(&self) -> String {
        let figure = self.row.measurement.get(&self.aim.column);
        label::quantity(&self.aim.column, figure.unwrap_or_default())
    }

    /// Takes note of how it did in the user's own program. A gain that is not there does not count.
    pub fn confirm(&mut self, confirmation: Confirmation) {
        if confirmation.refutes() {
            self.beats_original = false;
            self.caveats.insert(0, confirmation.to_string());
        }
        self.confirmation = Some(confirmation);
    }

    /// What the user's own program showed, unless that is among the caveats.
    pub fn confirmation_remark(&self) -> Option<String> {
        let confirmation = self.confirmation.as_ref().filter(|it| !it.refutes());
        confirmation.map(Confirmation::to_string)
    }

    /// "12.5% below the original"
    pub fn gain(&self) -> Option<String> {
        let figure = |row: &Row| row.measurement.get(&self.aim.column);
        let change = label::change(figure(&self.row)?, figure(self.original.as_ref()?)?);
        let is_refuted = self.confirmation.as_ref().is_some_and(|it| it.refutes());
        let only = if is_refuted {
            " in the harness only"
        } else {
            ""
        };
        Some(format!("{change} the original{only}"))
    }
}

/// Decides one group.
struct Judge<'a> {
    table: &'a Table,
    rules: &'a Rules,
    /// The originals of the group's own problem.
    originals: &'a [usize],
}

impl Judge<'_> {
    fn group(&self, rivals: Rivals) -> Group {
        let (mut winners, mut unmet) = (Vec::new(), None);
        for aim in &self.rules.aims {
            let ranking = self.rules.rank(self.table, &rivals.rows, aim);
            if !ranking.kept.is_empty() {
                winners.push(self.winner(aim, &ranking));
            } else if *aim == self.rules.objective && !ranking.outside.is_empty() {
                unmet = Some(self.unmet(&ranking));
            }
        }
        Group {
            rivals,
            winners,
            unmet,
        }
    }

    fn row(&self, index: usize) -> &Row {
        &self.table.rows[index]
    }

    fn winner(&self, aim: &Objective, ranking: &Ranking) -> Winner {
        let row = self.row(ranking.kept[0]);
        let original = self.table.original_of(row);
        let as_good = self.original_as_good(aim, ranking, original);
        let lost = as_good.map(|better| {
            let with = (Some(better) != original)
                .then(|| format!(" with {}", self.table.describe(better)));
            let so = match *aim == self.rules.objective {
                true => ": keep your file as it is".to_owned(),
                false => format!(" in {}", aim.column),
            };
            format!(
                "no variant beats the original{}{so}",
                with.unwrap_or_default()
            )
        });
        let is_energy = label::unit(&aim.column).is_some_and(|unit| unit.starts_with('J'));
        let mut notes = row.measurement.note().split("; ").filter(|_| is_energy);
        let estimate = notes
            .find(|note| note.contains("is an estimate"))
            .map(String::from);
        let others = [
            self.ties(aim, ranking),
            self.stale(aim, ranking),
            self.size_trade(aim, ranking),
            estimate,
            (row.measurement.note().contains(SAMPLED)).then(|| TOO_LONG.to_owned()),
        ];
        Winner {
            aim: aim.clone(),
            row: row.clone(),
            original: original.cloned(),
            beats_original: lost.is_none(),
            caveats: lost
                .into_iter()
                .chain(others.into_iter().flatten())
                .collect(),
            verification: None,
            doubt: None,
            confirmation: None,
        }
    }

    /// The originals that keep the bounds.
    fn admitted_originals(&self, ranking: &Ranking) -> Vec<usize> {
        let rivals = || (ranking.kept.iter().chain(&ranking.outside)).map(|&index| self.row(index));
        let bounds: Vec<_> = (self
            .rules
            .bounds
            .iter()
            .map(|bound| bound.among(rivals()).0))
        .collect();
        let keeps = |&index: &usize| bounds.iter().all(|b| b.admits(self.row(index), self.table));
        self.originals.iter().copied().filter(keeps).collect()
    }

    /// The original that would win if the originals took part, or that noise hides the winner's lead over.
    fn original_as_good(
        &self,
        aim: &Objective,
        ranking: &Ranking,
        own: Option<&Row>,
    ) -> Option<&Row> {
        let mut field = self.admitted_originals(ranking);
        field.retain(|&index| self.row(index).measurement.get(&aim.column).is_some());
        field.sort_by_key(|&index| Some(self.row(index)) != own);
        let mut originals = field.iter().map(|&index| self.row(index));
        // The note speaks of the fastest of the leaders, and of no other point.
        let is_of_winner = *aim == Objective::from("time_s")
            && (self.row(ranking.kept[0]).measurement.note()).contains(MEASURED_AGAIN);
        let is_as_fast = |row: &&Row| is_of_winner && row.measurement.note().contains(AS_FAST);
        if let Some(original) = originals.find(is_as_fast) {
            return Some(original);
        }
        // The margin for size counts from the least of all, which need not be the winner.
        let rivals = if self.rules.weighs_size(aim) {
            ranking.kept.len()
        } else {
            1
        };
        field.extend(&ranking.kept[..rivals]);
        self.rules.order(self.table, &mut field, aim);
        Some(self.row(field[0])).filter(|row| row.status == Status::Original)
    }

    fn ties(&self, aim: &Objective, ranking: &Ranking) -> Option<String> {
        let figures = |index: usize| {
            let (row, weighs_size) = (self.row(index), self.rules.weighs_size(aim));
            let bytes = row.measurement.get(columns::CODE).filter(|_| weighs_size);
            (aim.cost(row), bytes, self.rules.is_finalist(row, aim))
        };
        let is_equal = |&&index: &&usize| figures(index) == figures(ranking.kept[0]);
        let count = ranking.kept.iter().take_while(is_equal).count() as i64;
        (count > 1).then(|| {
            let (count, column) = (number::grouped(count), &aim.column);
            format!("{count} points tie in {column}, and the first of them is named")
        })
    }

    /// Why a better figure in the table has not won.
    fn stale(&self, aim: &Objective, ranking: &Ranking) -> Option<String> {
        let winner = self.row(ranking.kept[0]);
        let is_lucky =
            |row: &Row| !self.rules.is_finalist(row, aim) && aim.cost(row) < aim.cost(winner);
        let mut rows = ranking.kept.iter().map(|&index| self.row(index));
        (self.rules.is_finalist(winner, aim) && rows.any(is_lucky)).then(|| {
            "only the leaders were measured again, and the others' first figures do not compare with theirs".to_owned()
        })
    }

    /// What the winner gives up for being small.
    fn size_trade(&self, aim: &Objective, ranking: &Ranking) -> Option<String> {
        let rows = (ranking.kept.iter().map(|&index| self.row(index)))
            .filter(|_| self.rules.weighs_size(aim));
        let cost = |row: &Row| aim.cost(row).unwrap_or_default();
        let (winner, least) = (
            self.row(ranking.kept[0]),
            rows.min_by(|a, b| cost(a).total_cmp(&cost(b)))?,
        );
        let bytes = |row: &Row| Some(number::grouped(row.measurement.get(columns::CODE)? as i64));
        let (small, large) = (bytes(winner)?, bytes(least)?);
        (cost(least) < cost(winner)).then(|| {
            format!(
                "the smallest within {}% of the {} wins: {small} bytes, where {} takes {large} for {}",
                100.0 * SIZE_MARGIN,
                aim.aim(),
                self.table.describe(least),
                label::quantity(&aim.column, aim.signed(cost(least))),
            )
        })
    }

    fn unmet(&self, ranking: &Ranking) -> String {
        let nearest = |bound: &super::Bound| {
            let figure = |&index: &usize| self.row(index).measurement.get(&bound.column);
            let (least, most) = number::range(ranking.outside.iter().filter_map(figure))?;
            let (side, figure) = if bound.is_upper {
                ("least", least)
            } else {
                ("most", most)
            };
            let figure = label::quantity(&bound.column, figure);
            Some(format!(
                "; the {side} {} of a variant is {figure}",
                bound.column
            ))
        };
        let nearest: String = self.rules.bounds.iter().filter_map(nearest).collect();
        let original = match (self.originals, &self.admitted_originals(ranking)[..]) {
            ([], _) => "",
            (_, []) => ", and nor does the original",
            _ => ", but the original does: keep your file as it is",
        };
        let limits = ranking.limits.join(" and ");
        format!("no point keeps the bounds ({limits}){original}{nearest}")
    }
}

#[cfg(test)]
mod tests;
