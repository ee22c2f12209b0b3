//! What is legal on each loop of a kernel, found by trying it.

use std::fmt::Write;

use super::names::Catalogue;
use super::step::{Factor, OneOrEach};
use super::{Step, Transformer};
use crate::loops::refusal::{Failure, Refusal};

/// A size that is small enough for most loops to have several tiles, and no divisor of usual strides.
const TRIAL_SIZE: u32 = 3;

impl Transformer {
    /// The nests with their loops' names, what is legal on each, and the reason where something is not.
    pub fn legality_report(&self) -> String {
        let (catalogue, mut text, mut reasons) = (
            Catalogue::new(&self.original),
            String::new(),
            Vec::<String>::new(),
        );
        for (at, named) in catalogue.loops.iter().enumerate() {
            let indent = "  ".repeat(catalogue.lineage(at).count() - 1);
            let mut line = |line: String| writeln!(text, "{indent}{line}").ok();
            line(format!("{}  {}", named.names.join(" or "), named.origin));
            if let Some(why) = named.irregular {
                let unroll = Step::Unroll {
                    r#loop: named.names[0].to_string(),
                    factor: Factor::Copies(2),
                };
                let legal = if self.apply(&[unroll]).is_ok() {
                    "legal: only unroll, with every test kept"
                } else {
                    "nothing is legal"
                };
                line(format!("  | {legal}: {why}"));
                continue;
            }
            let (mut legal, mut refused) = (Vec::new(), Vec::new());
            for (label, step) in trials(&catalogue, at) {
                match self.attempt(&[step]) {
                    Ok(_) => legal.push(label),
                    Err(Failure::Refused(refusal)) => {
                        refused.push(format!("{label} [{}]", footnote(&mut reasons, &refusal)))
                    }
                    Err(_) => {}
                }
            }
            for (heading, list) in [("legal", legal), ("refused", refused)]
                .into_iter()
                .filter(|(_, list)| !list.is_empty())
            {
                line(format!("  | {heading}: {}", list.join("; ")));
            }
        }
        for (at, reason) in reasons.iter().enumerate() {
            writeln!(text, "\n[{}] {reason}", at + 1).ok();
        }
        text
    }
}

/// The number of a refusal's reason, which several steps may share.
fn footnote(reasons: &mut Vec<String>, refusal: &Refusal) -> usize {
    let reason = refusal.reason("    ");
    let known = reasons.iter().position(|known| *known == reason);
    reasons.extend(known.is_none().then_some(reason));
    known.map_or(reasons.len(), |at| at + 1)
}

fn trials(catalogue: &Catalogue, at: usize) -> Vec<(String, Step)> {
    let name = |at: usize| catalogue.loops[at].names[0].to_string();
    let (own, parent) = (name(at), catalogue.loops[at].parent);
    let children = |parent: Option<usize>| {
        (0..catalogue.loops.len()).filter(move |inner| {
            catalogue.loops[*inner].parent == parent && catalogue.loops[*inner].irregular.is_none()
        })
    };
    let mut trials = vec![(
        "unroll".to_owned(),
        Step::Unroll {
            r#loop: own.clone(),
            factor: Factor::Copies(2),
        },
    )];
    if children(Some(at)).next().is_some() {
        trials.push((
            "unroll-and-jam".to_owned(),
            Step::UnrollAndJam {
                r#loop: own.clone(),
                factor: 2,
                past_tests: false,
            },
        ));
    }
    let mut band = vec![own.clone()];
    let mut tile = |band: &[String], label: String| {
        trials.push((
            label,
            Step::Tile {
                loops: band.to_vec(),
                size: OneOrEach::One(TRIAL_SIZE),
                outside: None,
            },
        ))
    };
    tile(&band, "tile".to_owned());
    for outer in catalogue
        .lineage(at)
        .skip(1)
        .take_while(|outer| outer.irregular.is_none())
    {
        band.insert(0, outer.names[0].to_string());
        tile(&band, format!("tile {}", band.join(", ")));
    }
    if let [.., outer, _] = &band[..] {
        trials.push((
            format!("interchange with {outer}"),
            Step::Interchange {
                loops: vec![own.clone(), outer.clone()],
            },
        ));
    }
    trials.push((
        "distribute".to_owned(),
        Step::Distribute {
            before: None,
            r#loop: own.clone(),
        },
    ));
    if let Some(next) = children(parent).find(|next| *next > at).map(name) {
        trials.push((
            format!("fuse with {next}"),
            Step::Fuse {
                loops: vec![own.clone(), next],
            },
        ));
    }
    trials.push((
        "parallel".to_owned(),
        Step::Parallel {
            r#loop: own,
            schedule: None,
            threads: None,
        },
    ));
    trials
}
