//! Finds the loops that a step names.

use crate::base::list::push_once;
use std::sync::Arc;

use super::state::{Fixed, State, Tie};
use crate::base::error::suggestion;
use crate::loops::dependence::Node;
use crate::loops::ir::{Name, Origin, Stmt, StmtKind};
use crate::loops::refusal::{Action, Attempt, Cause, Failure, Result};

/// A loop that has a name.
pub struct Named<'a> {
    pub names: Arc<[Name]>,
    pub origin: &'a Origin,
    /// Why it cannot be transformed, if it cannot.
    pub irregular: Option<&'a str>,
    /// What keeps it from being a nest, or part of one.
    tie: Option<Tie>,
    /// The named loop around it.
    pub parent: Option<usize>,
}

/// The named loops of a state, in source order.
pub struct Catalogue<'a> {
    pub loops: Vec<Named<'a>>,
    origin: &'a Origin,
}

/// The names that the source gives a loop.
pub fn of_stmt(stmt: &Stmt) -> Arc<[Name]> {
    match stmt.kind() {
        StmtKind::For(counted) => counted.name.iter().chain(&counted.label).cloned().collect(),
        StmtKind::While(other) => other.name.iter().chain(&other.label).cloned().collect(),
        _ => Arc::default(),
    }
}

/// Each name with `.suffix`.
pub fn suffixed(names: &[Name], suffix: &str) -> Arc<[Name]> {
    names
        .iter()
        .map(|name| format!("{name}.{suffix}").into())
        .collect()
}

/// The names of the piece number `number` of a loop, which also keeps the names of the whole.
pub fn of_piece(names: &[Name], number: usize) -> Arc<[Name]> {
    names
        .iter()
        .chain(suffixed(names, &number.to_string()).iter())
        .cloned()
        .collect()
}

/// `j.tile` of `j#2.tile`.
fn unnumbered(name: &str) -> String {
    match name.split_once('#') {
        Some((var, rest)) => format!(
            "{var}{}",
            rest.trim_start_matches(|c: char| c.is_ascii_digit())
        ),
        None => name.to_owned(),
    }
}

/// Whether it is the name of a loop that no variable names.
pub fn is_keyword(name: &str) -> bool {
    ["for", "while", "do"].contains(&&*unnumbered(name))
}

/// The number of the innermost of the fixed loops that lies around `stmt`.
fn innermost(fixed: &[(&Fixed, usize)], stmt: &Stmt) -> Option<usize> {
    Some(fixed.iter().rfind(|(own, _)| own.holds(stmt))?.1)
}

impl Named<'_> {
    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| **own == *name)
    }
}

impl<'a> Catalogue<'a> {
    pub fn new(state: &'a State) -> Self {
        let mut catalogue = Self {
            loops: Vec::new(),
            origin: &state.kernel.origin,
        };
        let (mut fixed, mut added) = (state.fixed.iter().peekable(), Vec::new());
        let start = |origin: &Origin| origin.place().map(|place| place.offset);
        for nest in &state.nests {
            while let Some(next) =
                fixed.next_if(|own| start(own.stmt.origin()) < start(nest.origin()))
            {
                catalogue.add_fixed(next, &mut added);
            }
            catalogue.add(&nest.nodes, innermost(&added, &nest.original[0]));
        }
        fixed.for_each(|next| catalogue.add_fixed(next, &mut added));
        catalogue
    }

    fn add_fixed(&mut self, fixed: &'a Fixed, added: &mut Vec<(&'a Fixed, usize)>) {
        self.loops.push(Named {
            names: of_stmt(&fixed.stmt),
            origin: fixed.stmt.origin(),
            irregular: Some(&fixed.why),
            tie: Some(fixed.tie),
            parent: innermost(added, &fixed.stmt),
        });
        added.push((fixed, self.loops.len() - 1));
    }

    fn add(&mut self, nodes: &'a [Node], parent: Option<usize>) {
        for node in nodes {
            let named = match node {
                Node::Loop(counted) => Some(Named {
                    names: counted.names.clone(),
                    origin: &counted.origin,
                    irregular: None,
                    tie: None,
                    parent,
                }),
                Node::Code(code) if code.irregular.is_some() => Some(Named {
                    names: of_stmt(&code.stmt),
                    origin: code.stmt.origin(),
                    irregular: code.irregular.as_deref(),
                    tie: None,
                    parent,
                }),
                _ => None,
            };
            let before = self.loops.len();
            self.loops
                .extend(named.filter(|named| !named.names.is_empty()));
            let parent = if self.loops.len() > before {
                Some(before)
            } else {
                parent
            };
            node.bodies().iter().for_each(|body| self.add(body, parent));
        }
    }

    /// The first loop of a name that [`Catalogue::one`] or [`Catalogue::nested`] gave.
    pub fn origin_of(&self, name: &str) -> &'a Origin {
        self.loops
            .iter()
            .find(|named| named.has(name))
            .map_or(self.origin, |named| named.origin)
    }

    /// The loop and those around it, innermost first.
    pub fn lineage(&self, at: usize) -> impl Iterator<Item = &Named<'a>> {
        std::iter::successors(Some(&self.loops[at]), |named| {
            named.parent.map(|parent| &self.loops[parent])
        })
    }

    /// Whether a loop named `inner` is, or lies within, one named `outer`.
    pub fn encloses(&self, outer: &str, inner: &str) -> bool {
        (0..self.loops.len())
            .any(|at| self.loops[at].has(inner) && self.lineage(at).any(|named| named.has(outer)))
    }

    /// The full names that `typed` may stand for.
    pub fn meanings(&self, typed: &str) -> Result<Vec<Name>> {
        if self.loops.iter().any(|named| named.has(typed)) {
            return Ok(vec![typed.into()]);
        }
        let (bare, number) = typed
            .split_once('#')
            .and_then(|(var, number)| Some((var, Some(number.parse::<usize>().ok()?))))
            .unwrap_or((typed, None));
        let mut found: Vec<Name> = Vec::new();
        for named in self
            .loops
            .iter()
            .filter(|named| named.names.iter().any(|own| unnumbered(own) == bare))
        {
            // A number counts the pieces of a loop too.
            let piece = named
                .names
                .iter()
                .rfind(|own| number.is_some() && own.starts_with(&*named.names[0]));
            push_once(&mut found, piece.unwrap_or(&named.names[0]).clone());
        }
        if let Some(number) = number {
            found = found
                .get(number.wrapping_sub(1))
                .cloned()
                .into_iter()
                .collect();
        }
        if found.is_empty() {
            Err(self.unknown(typed))
        } else {
            Ok(found)
        }
    }

    fn unknown(&self, typed: &str) -> Failure {
        let mut known: Vec<&Name> = self
            .loops
            .iter()
            .flat_map(|named| named.names.iter())
            .collect();
        known.sort();
        known.dedup();
        let origin = self.loops.first().map_or(self.origin, |named| named.origin);
        Failure::input(format!(
            "{origin}: there is no loop `{typed}` here; {}",
            suggestion(typed, known)
        ))
    }

    fn only_meaning(&self, typed: &str, meanings: &[Name]) -> Result<Name> {
        let [name] = meanings else {
            let places: Vec<String> = meanings
                .iter()
                .map(|name| format!("`{name}` at {}", self.origin_of(name)))
                .collect();
            let origin = self.origin_of(&meanings[0]);
            return Err(Failure::input(format!(
                "{origin}: `{typed}` names several loops; choose {}",
                places.join(" or ")
            )));
        };
        match self
            .loops
            .iter()
            .find_map(|named| named.irregular.filter(|_| named.has(name)))
        {
            Some(why) => Err(Attempt::new(Action::Any, meanings, self.origin_of(name))
                .refuse(Cause::Uncounted(why.into()))),
            None => Ok(name.clone()),
        }
    }

    /// The full name of a loop that can be transformed.
    pub fn one(&self, typed: &str) -> Result<Name> {
        self.only_meaning(typed, &self.meanings(typed)?)
    }

    /// The full name of a loop in a nest that cannot be transformed, if `typed` names one.
    pub fn irregular(&self, typed: &str) -> Option<Name> {
        self.uncounted(typed, None)
    }

    /// Likewise of one around nests.
    pub fn around_nests(&self, typed: &str) -> Option<Name> {
        self.uncounted(typed, Some(Tie::Uncounted))
    }

    fn uncounted(&self, typed: &str, tie: Option<Tie>) -> Option<Name> {
        let [name] = &self.meanings(typed).ok()?[..] else {
            return None;
        };
        self.loops
            .iter()
            .any(|named| named.irregular.is_some() && named.tie == tie && named.has(name))
            .then(|| name.clone())
    }

    /// The full names of loops in one nest. A variable alone will do where only one of its loops
    /// lies in line with the others.
    pub fn nested<S: AsRef<str>>(&self, typed: &[S]) -> Result<Vec<Name>> {
        let all: Vec<Vec<Name>> = typed
            .iter()
            .map(|name| self.meanings(name.as_ref()))
            .collect::<Result<_>>()?;
        let in_line = |name: &Name| {
            let has_all = |at: &usize| {
                all.iter().all(|meanings| {
                    self.lineage(*at)
                        .any(|named| meanings.iter().any(|own| named.has(own)))
                })
            };
            (0..self.loops.len())
                .filter(has_all)
                .any(|at| self.lineage(at).any(|named| named.has(name)))
        };
        let pick = |(typed, meanings): (&S, &Vec<Name>)| {
            let narrowed: Vec<Name> = meanings
                .iter()
                .filter(|name| meanings.len() == 1 || in_line(name))
                .cloned()
                .collect();
            self.only_meaning(
                typed.as_ref(),
                if narrowed.is_empty() {
                    meanings
                } else {
                    &narrowed
                },
            )
        };
        typed.iter().zip(&all).map(pick).collect()
    }

    /// Refuses a list that names a loop twice.
    pub fn check_distinct(&self, names: &[Name]) -> Result<()> {
        let is_twice = |named: &&Named| names.iter().filter(|name| named.has(name)).count() > 1;
        match self.loops.iter().find(is_twice) {
            Some(named) => Err(Failure::input(format!(
                "{}: `loops` names `{}` twice",
                named.origin, named.names[0]
            ))),
            None => Ok(()),
        }
    }

    /// Refuses unless a loop named `outer` is, or lies around, one named `inner`.
    pub fn check_encloses(&self, outer: &str, inner: &str) -> Result<()> {
        let message = || {
            format!(
                "{}: `{inner}` is not inside `{outer}`; `itercomp loops` shows the nests",
                self.origin_of(inner)
            )
        };
        if self.encloses(outer, inner) {
            Ok(())
        } else {
            Err(Failure::input(message()))
        }
    }

    /// The names, outermost loop first. Copies of the loops may lie in another order, so a place that has all of them decides.
    pub fn by_depth(&self, names: &[Name]) -> Vec<Name> {
        let depth = |at: usize, name: &Name| self.lineage(at).position(|named| named.has(name));
        let has_all = |at: &usize| names.iter().all(|name| depth(*at, name).is_some());
        let mut sorted = names.to_vec();
        match (0..self.loops.len()).find(has_all) {
            Some(at) => sorted.sort_by_key(|name| std::cmp::Reverse(depth(at, name))),
            None => sorted.sort_by_key(|name| {
                names
                    .iter()
                    .filter(|outer| self.encloses(outer, name))
                    .count()
            }),
        }
        sorted
    }
}
