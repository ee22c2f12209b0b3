//! Programs, modules and procedures, and which declaration a name means.

use super::kind::{self, Kind, after, assignment};
use super::scope::{Entity, Scope, TypeSpec, type_spec};
use super::statement::Statement;
use super::text::{self, bracketed, items};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// How many modules in a row a name is followed through.
const MAX_USES: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sort {
    #[default]
    Program,
    Module,
    Subroutine,
    Function,
    BlockData,
}

/// Its parts are numbers of statements.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub sort: Sort,
    pub name: String,
    pub dummies: Vec<String>,
    /// The variable that holds a function's value.
    pub result: Option<String>,
    result_type: Option<TypeSpec>,
    /// Its first statement, which is its header unless it is a program without one.
    pub start: usize,
    pub declarations: Range<usize>,
    /// The executable statements. `contains` or the end follows them.
    pub body: Range<usize>,
    pub end: usize,
    pub host: Option<usize>,
    pub scope: usize,
    /// The words of its body.
    pub mentions: BTreeSet<String>,
}

/// All the statements that have been read, of one file or several.
#[derive(Debug, Default)]
pub struct Program {
    pub statements: Vec<Statement>,
    pub units: Vec<Unit>,
    pub scopes: Vec<Scope>,
    /// For each `block` statement: its scope, and its first executable statement.
    pub blocks: BTreeMap<usize, (usize, usize)>,
}

/// What a name means.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// What a scope declares under that name.
    Declared(usize, String),
    /// Nothing declares it. As a variable, it belongs to this scope.
    Implicit(usize),
    Procedure(usize),
    /// A kind that a module of the compiler names.
    Kind(i64),
    /// It may come from this module, whose source was not found.
    Hidden(String),
}

const PREFIXES: [&str; 6] = [
    "recursive",
    "non_recursive",
    "pure",
    "impure",
    "elemental",
    "module",
];

const KINDS: [(&str, i64); 20] = [
    ("int8", 1),
    ("int16", 2),
    ("int32", 4),
    ("int64", 8),
    ("real32", 4),
    ("real64", 8),
    ("real128", 16),
    ("c_bool", 1),
    ("c_short", 2),
    ("c_int", 4),
    ("c_long", 8),
    ("c_long_long", 8),
    ("c_size_t", 8),
    ("c_int8_t", 1),
    ("c_int16_t", 2),
    ("c_int32_t", 4),
    ("c_int64_t", 8),
    ("c_float", 4),
    ("c_double", 8),
    ("c_double_complex", 8),
];

/// Whether the compiler has a module of that name.
pub fn is_intrinsic_module(name: &str) -> bool {
    ["iso_", "ieee_", "omp_lib", "openacc"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// A procedure, if the text is the header of one.
fn procedure(mut text: &str) -> Option<Unit> {
    let mut result_type = None;
    if assignment(text).is_some() {
        return None;
    }
    loop {
        text = match PREFIXES.iter().find_map(|word| text.strip_prefix(word)) {
            Some(rest) => rest,
            None if !text.starts_with("procedure")
                && let Some((ty, rest)) = type_spec(text) =>
            {
                result_type = Some(ty);
                rest
            }
            None => break,
        };
    }
    let sorts = [
        ("subroutine", Sort::Subroutine),
        ("function", Sort::Function),
        ("procedure", Sort::Subroutine),
    ];
    let (rest, sort) = sorts
        .into_iter()
        .find_map(|(word, sort)| Some((text.strip_prefix(word)?, sort)))?;
    let (name, rest) = text::name(rest);
    let (dummies, suffix) = bracketed(rest).unwrap_or_default();
    let result = suffix
        .find("result(")
        .and_then(|at| after(&suffix[at..], "result"));
    let is_header = !name.is_empty() && (rest.starts_with('(') || result_type.is_none());
    is_header.then(|| Unit {
        sort,
        name: name.to_owned(),
        dummies: items(dummies).into_iter().map(String::from).collect(),
        result: (sort == Sort::Function).then(|| result.map_or(name, |(own, _)| own).to_owned()),
        result_type,
        ..Unit::default()
    })
}

/// The unit that the text is the header of, at the top of a file.
pub fn header(text: &str) -> Option<Unit> {
    let sorts = [
        ("program", Sort::Program),
        ("module", Sort::Module),
        ("blockdata", Sort::BlockData),
    ];
    let named = sorts.into_iter().find_map(|(word, sort)| {
        let name = text
            .strip_prefix(word)
            .filter(|name| text::name(name).1.is_empty())?;
        Some((name, sort))
    });
    match named.or(after(text, "submodule").map(|(_, name)| (name, Sort::Module))) {
        Some((name, sort)) => Some(Unit {
            sort,
            name: name.to_owned(),
            ..Unit::default()
        }),
        None => procedure(text),
    }
}

fn is_end(text: &str, sort: Sort) -> bool {
    let words = [
        "subroutine",
        "function",
        "program",
        "module",
        "submodule",
        "procedure",
    ];
    text.strip_prefix("end").is_some_and(|rest| {
        let is_named = words.iter().any(|word| rest.starts_with(word));
        (rest.is_empty() || is_named || sort == Sort::BlockData) && assignment(text).is_none()
    })
}

impl Program {
    /// Reads the units of one more file.
    pub fn add(&mut self, statements: Vec<Statement>) {
        let mut at = self.statements.len();
        self.statements.extend(statements);
        while at < self.statements.len() {
            at = match self.statements[at].is_directive {
                true => at + 1,
                false => self.unit(at, None),
            };
        }
    }

    fn text(&self, at: usize) -> &str {
        self.statements
            .get(at)
            .map_or("end", |statement| &statement.text)
    }

    fn is_directive(&self, at: usize) -> bool {
        self.statements
            .get(at)
            .is_some_and(|statement| statement.is_directive)
    }

    /// Reads the unit that starts at `start`, and gives the statement after it.
    fn unit(&mut self, start: usize, host: Option<usize>) -> usize {
        let found = if host.is_some() {
            procedure(self.text(start))
        } else {
            header(self.text(start))
        };
        let (first, number) = (start + usize::from(found.is_some()), self.units.len());
        let unit = found.unwrap_or_default();
        let scope = self.open_scope(&unit, host, start);
        let body = self.declarations(first, scope);
        let mut at = self.body(body, scope, unit.sort);
        let code = self.statements.iter().take(at).skip(body);
        self.units.push(Unit {
            mentions: code
                .flat_map(|own| text::mentions(&own.text))
                .map(String::from)
                .collect(),
            start,
            declarations: first..body,
            body: body..at,
            host,
            scope,
            ..unit
        });
        let is_innermost = host.and_then(|host| self.units[host].host).is_some();
        while !is_end(self.text(at), self.units[number].sort) {
            let is_header = !is_innermost && procedure(self.text(at)).is_some();
            at = if is_header {
                self.unit(at, Some(number))
            } else {
                at + 1
            };
        }
        self.units[number].end = at.min(self.statements.len() - 1);
        (at + 1).min(self.statements.len())
    }

    fn open_scope(&mut self, unit: &Unit, host: Option<usize>, start: usize) -> usize {
        let mut scope = Scope::within(host.map(|host| self.units[host].scope), self.units.len());
        for dummy in &unit.dummies {
            scope
                .entity(dummy, start)
                .attributes
                .insert("dummy".to_owned());
        }
        if let Some(result) = &unit.result {
            scope.entity(result, start).ty = unit.result_type.clone();
        }
        if let Some((ancestor, _)) = after(self.text(start), "submodule") {
            scope.declare(&format!("use{}", text::name(ancestor).0), start);
        }
        self.scopes.push(scope);
        self.scopes.len() - 1
    }

    /// Reads declarations, and gives the first statement that is none. Directives before that go with it.
    fn declarations(&mut self, mut at: usize, scope: usize) -> usize {
        let mut end = at;
        while let Some(Statement {
            text, is_directive, ..
        }) = self.statements.get(at)
        {
            let is_plain = assignment(text).is_none() && kind::named(text).0.is_none();
            at = match () {
                () if *is_directive => {
                    let listed = text.split_once("threadprivate").map(|(_, list)| list);
                    for (_, name) in listed.into_iter().flat_map(text::words) {
                        self.scopes[scope]
                            .entity(name, at)
                            .attributes
                            .insert("threadprivate".to_owned());
                    }
                    at += 1;
                    continue;
                }
                () if is_plain && is_interface(text) => self.interface(at, scope),
                () if is_plain && text.starts_with("type") && !text.starts_with("type(") => {
                    let ends = |&at: &usize| self.text(at).starts_with("endtype");
                    (at..self.statements.len()).find(ends).unwrap_or(at) + 1
                }
                () if self.scopes[scope].declare(text, at) => at + 1,
                () => break,
            };
            end = at;
        }
        end
    }

    /// Notes the names that an interface block gives, and gives the statement after it.
    fn interface(&mut self, start: usize, scope: usize) -> usize {
        let generic = text::name(self.text(start).trim_start_matches("interface")).0;
        let (mut names, mut depth, mut at) = (vec![(generic.to_owned(), "generic")], 1, start + 1);
        while depth > 0 && at < self.statements.len() {
            let text = self.text(at);
            depth += i32::from(is_interface(text)) - i32::from(text.starts_with("endinterface"));
            let is_body = depth == 1
                && !text.starts_with("moduleprocedure")
                && !text.starts_with("procedure");
            names.extend(
                procedure(text)
                    .filter(|_| is_body)
                    .map(|own| (own.name, "external")),
            );
            at += 1;
        }
        for (name, attribute) in names {
            self.scopes[scope]
                .entity(&name, start)
                .attributes
                .insert(attribute.to_owned());
        }
        at
    }

    /// Passes over the executable statements, reading the declarations of their blocks.
    fn body(&mut self, mut at: usize, scope: usize, sort: Sort) -> usize {
        let mut open = vec![scope];
        while self.is_directive(at) || !is_end(self.text(at), sort) && self.text(at) != "contains" {
            let (text, current) = (&self.statements[at].text, open[open.len() - 1]);
            match kind::of(text) {
                Kind::Block => {
                    let own = self.scopes.len();
                    self.scopes
                        .push(Scope::within(Some(current), self.scopes[scope].unit));
                    let first = self.declarations(at + 1, own);
                    self.blocks.insert(at, (own, first));
                    open.push(own);
                    at = first;
                    continue;
                }
                Kind::Closing if text.starts_with("endblock") && open.len() > 1 => drop(open.pop()),
                Kind::Other if let Some(lists) = text.strip_prefix("data") => {
                    self.scopes[current].data(lists, at)
                }
                _ => {}
            }
            at += 1;
        }
        at
    }

    /// The unit of that name that no other contains.
    pub fn outermost(&self, name: &str) -> Option<usize> {
        self.units
            .iter()
            .position(|unit| unit.host.is_none() && unit.name == name)
    }

    pub fn is_block(&self, scope: usize) -> bool {
        self.unit_of(scope).scope != scope
    }

    pub fn unit_of(&self, scope: usize) -> &Unit {
        &self.units[self.scopes[scope].unit]
    }

    pub fn entity(&self, scope: usize, name: &str) -> Option<&Entity> {
        self.scopes[scope].entities.get(name)
    }

    /// The scope and those around it, innermost first.
    fn outwards(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&own| self.scopes[own].parent)
    }

    pub fn meaning(&self, scope: usize, name: &str) -> Meaning {
        let declared = self
            .outwards(scope)
            .find_map(|own| self.meaning_in(own, name, 0, &mut BTreeSet::new()));
        declared.unwrap_or_else(|| {
            let users = self
                .outwards(scope)
                .filter(|&own| self.unit_of(own).mentions.contains(name));
            Meaning::Implicit(self.unit_of(users.last().unwrap_or(scope)).scope)
        })
    }

    /// A module that many ways lead to is `asked` only once.
    fn meaning_in<'a>(
        &'a self,
        scope: usize,
        name: &'a str,
        depth: usize,
        asked: &mut BTreeSet<(usize, &'a str)>,
    ) -> Option<Meaning> {
        if depth > 0 && !asked.insert((scope, name)) {
            return None;
        }
        let own = &self.scopes[scope];
        let is_contained = |unit: &Unit| unit.host == Some(own.unit) && unit.name == name;
        let entity = own.entities.get(name);
        // `volatile x` alone may be about the `x` of a module or a host.
        let is_remark = |entity: &Entity| {
            entity.ty.is_none() && entity.attributes.len() == 1 && entity.has("volatile")
        };
        if entity.is_some_and(is_remark) {
            return Some(Meaning::Hidden(self.unit_of(scope).name.clone()));
        }
        if entity.is_some() {
            return Some(Meaning::Declared(scope, name.to_owned()));
        }
        if let Some(unit) = self
            .units
            .iter()
            .position(is_contained)
            .filter(|_| !self.is_block(scope))
        {
            return Some(Meaning::Procedure(unit));
        }
        let given = own
            .uses
            .iter()
            .filter(|_| depth < MAX_USES)
            .filter_map(|used| {
                let renamed = used.names.iter().find(|(here, _)| here == name);
                let is_left_out = used.is_only || used.names.iter().any(|(_, there)| there == name);
                let there = renamed
                    .map(|(_, there)| &**there)
                    .or((!is_left_out).then_some(name))?;
                match self
                    .outermost(&used.module)
                    .map(|module| self.units[module].scope)
                {
                    Some(module) if module == scope || !self.scopes[module].is_public(there) => {
                        None
                    }
                    Some(module) => self.meaning_in(module, there, depth + 1, asked),
                    None if !is_intrinsic_module(&used.module) => {
                        Some(Meaning::Hidden(used.module.clone()))
                    }
                    None => {
                        let kind = KINDS
                            .iter()
                            .find(|(own, _)| *own == there && used.module.starts_with("iso_"));
                        let is_its = renamed.is_some()
                            || there.contains('_') && used.module.starts_with("iso_f");
                        (kind.map(|(_, kind)| Meaning::Kind(*kind)))
                            .or(is_its.then(|| Meaning::Hidden(used.module.clone())))
                    }
                }
            });
        given.min_by_key(|meaning| matches!(meaning, Meaning::Hidden(_)))
    }

    /// The type of a name of that scope: as declared, or else by its first letter.
    pub fn type_of(&self, scope: usize, name: &str) -> Option<TypeSpec> {
        let letter = name.chars().next()?;
        let declared = self
            .entity(scope, name)
            .and_then(|entity| entity.ty.clone());
        let ruled = self
            .outwards(scope)
            .find_map(|own| self.scopes[own].implicit.get(&letter));
        let base = if ('i'..='n').contains(&letter) {
            "integer"
        } else {
            "real"
        };
        declared.or(ruled
            .cloned()
            .unwrap_or(Some(TypeSpec { base, size: None })))
    }
}

fn is_interface(text: &str) -> bool {
    text.starts_with("interface") || text == "abstractinterface"
}
