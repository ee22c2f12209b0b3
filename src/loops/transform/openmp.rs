//! Reading the text of an OpenMP directive.

use std::fmt;

use crate::loops::ir::{BinOp, Surroundings};

/// The operators of a `reduction` clause.
pub const REDUCTIONS: [(BinOp, &str); 7] = [
    (BinOp::Add, "+"),
    (BinOp::Mul, "*"),
    (BinOp::BitAnd, "&"),
    (BinOp::BitOr, "|"),
    (BinOp::BitXor, "^"),
    (BinOp::Min, "min"),
    (BinOp::Max, "max"),
];

/// The directives that concern one loop and no code around it, longest first.
const KNOWN: [&str; 3] = ["omp parallel for simd", "omp parallel for", "omp simd"];

/// `omp parallel for private(t) schedule(static)`
pub struct Directive {
    pub name: &'static str,
    pub clauses: Vec<Clause>,
}

/// `reduction(+:a, b)`, whose arguments are `+:a, b`.
#[derive(Clone)]
pub struct Clause {
    pub name: String,
    pub arguments: String,
}

impl Directive {
    /// None for any other pragma, and for text that is not a list of clauses.
    pub fn parse(text: &str) -> Option<Self> {
        Self::among(text, &KNOWN)
    }

    /// The same for the directives that share a loop among threads.
    pub fn of_shared_loop(text: &str) -> Option<Self> {
        Self::among(text, &["omp parallel for", "omp for"])
    }

    fn among(text: &str, names: &[&'static str]) -> Option<Self> {
        let mut clauses = clauses(text)?;
        let starts = |name: &&str| {
            let own = clauses.iter().map(|clause| &clause.name);
            own.take(words(name).count()).eq(words(name))
        };
        let name = names.iter().copied().find(starts)?;
        clauses.drain(..words(name).count());
        Some(Self { name, clauses })
    }

    pub fn has_threads(&self) -> bool {
        self.name.contains("parallel")
    }

    /// The variables in the clauses of that name.
    pub fn listed<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.clauses.iter().filter(move |own| own.name == name);
        named.flat_map(Clause::variables)
    }

    /// Whether a clause gives each thread or lane a variable of its own.
    pub fn has_copies(&self) -> bool {
        self.clauses.iter().any(Clause::makes_copies)
    }

    /// Keeps in each list the variables that pass `test`, which is given the clause's name too.
    pub fn retain_variables(&mut self, test: impl Fn(&str, &str) -> bool) {
        self.clauses.retain_mut(|clause| {
            if !clause.makes_copies() && clause.name != "shared" {
                return true;
            }
            let kept: Vec<&str> = (clause.variables())
                .filter(|variable| test(&clause.name, variable))
                .collect();
            let operator = clause.modifier().map(|own| format!("{own}:"));
            let is_kept = !kept.is_empty();
            clause.arguments = operator.unwrap_or_default() + &kept.join(", ");
            is_kept
        });
    }
}

impl Clause {
    pub fn makes_copies(&self) -> bool {
        ["private", "firstprivate", "lastprivate", "reduction"].contains(&&*self.name)
    }

    /// What stands before a colon: a reduction's operator.
    pub fn modifier(&self) -> Option<&str> {
        Some(self.arguments.split_once(':')?.0.trim())
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let whole = &*self.arguments;
        let list = whole.split_once(':').map_or(whole, |(_, list)| list);
        list.split(',').map(str::trim)
    }

    /// Whether working out its arguments may assign or call, or a macro hides what they are.
    pub fn may_act(&self, surroundings: &Surroundings) -> bool {
        let text: String = self.arguments.split_whitespace().collect();
        let calls = |(at, _)| text[..at].ends_with(|c| is_word_part(c) || c == ')');
        let bare = ["<<=", ">>="]
            .iter()
            .fold(text.clone(), |text, shift| text.replace(shift, "="));
        let bare = ["==", "!=", "<=", ">="]
            .iter()
            .fold(bare, |text, test| text.replace(test, ""));
        ["++", "--", "="].iter().any(|step| bare.contains(step))
            || text.match_indices('(').any(calls)
            || words(&text).any(|word| surroundings.active_macros.contains(word))
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.arguments {
            "" => f.write_str(&self.name),
            arguments => write!(f, "{}({arguments})", self.name),
        }
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)?;
        self.clauses.iter().try_for_each(|own| write!(f, " {own}"))
    }
}

/// The words of a pragma, each with what follows it in brackets.
pub fn clauses(text: &str) -> Option<Vec<Clause>> {
    let (mut clauses, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let (name, after) = rest.split_at(rest.find(|c| !is_word_part(c)).unwrap_or(rest.len()));
        let (arguments, after) = match after.trim_start().strip_prefix('(') {
            Some(inside) => until_closed(inside)?,
            None => ("", after),
        };
        clauses.push(Clause {
            name: Some(name).filter(|name| !name.is_empty())?.to_owned(),
            arguments: arguments.trim().to_owned(),
        });
        rest = after.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
    }
    Some(clauses)
}

/// The text before the bracket that closes an open one, and after it.
fn until_closed(text: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    let at = text.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })?;
    Some((&text[..at], &text[at + 1..]))
}

/// How many nested loops a pragma is about, its own included. All, if a macro gives the number.
pub fn covered_loops(text: &str) -> usize {
    let count = |clause: &Clause| match &*clause.name {
        "collapse" | "ordered" if !clause.arguments.is_empty() => {
            clause.arguments.parse().unwrap_or(usize::MAX)
        }
        "sizes" | "tile" => clause.arguments.split(',').count(),
        _ => 1,
    };
    let clauses = clauses(text).unwrap_or_default();
    clauses.iter().map(count).max().unwrap_or(1)
}

/// Whether it is a directive of OpenMP or OpenACC.
pub fn is_directive(text: &str) -> bool {
    matches!(words(text).next(), Some("omp" | "acc"))
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_part(c))
        .filter(|word| !word.is_empty())
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
