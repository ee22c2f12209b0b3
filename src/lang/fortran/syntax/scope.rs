//! What the declarations of a unit or a `block` say, as text.

use super::kind::{after, assignment};
use super::text::{self, bracketed, cut, items};
use std::collections::{BTreeMap, BTreeSet};

/// `real` and `8`, of `real(kind=8)` and `real*8`.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeSpec {
    pub base: &'static str,
    /// The kind, or the length of a `character`.
    pub size: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Entity {
    pub ty: Option<TypeSpec>,
    /// The bounds of each dimension.
    pub shape: Vec<String>,
    /// Each as written: `pointer`, `intent(in)`. Also `dummy`, `equivalence` and `generic`.
    pub attributes: BTreeSet<String>,
    /// Its first value, or what a statement function gives.
    pub value: Option<String>,
    /// The dummy arguments of a statement function.
    pub formals: Option<Vec<String>>,
    pub common: Option<String>,
    /// The statement that first names it.
    pub at: usize,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub module: String,
    pub is_only: bool,
    /// Each name here, with that in the module.
    pub names: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub parent: Option<usize>,
    pub unit: usize,
    pub entities: BTreeMap<String, Entity>,
    /// What `implicit` statements say of first letters.
    pub implicit: BTreeMap<char, Option<TypeSpec>>,
    pub uses: Vec<Use>,
    pub saves_all: bool,
    /// Whether each name is public. The empty name has the default.
    access: BTreeMap<String, bool>,
}

const TYPES: [&str; 10] = [
    "doubleprecision",
    "doublecomplex",
    "integer",
    "real",
    "complex",
    "logical",
    "character",
    "type",
    "class",
    "procedure",
];

const ATTRIBUTES: [&str; 15] = [
    "dimension",
    "allocatable",
    "pointer",
    "target",
    "save",
    "external",
    "intrinsic",
    "optional",
    "volatile",
    "asynchronous",
    "value",
    "contiguous",
    "protected",
    "codimension",
    "enumerator",
];

const IGNORED: [&str; 6] = ["import", "format(", "enum,", "endenum", "bind(", "entry"];

impl Entity {
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.contains(attribute)
    }
}

/// `*8` or `*(n)` at the start, and the rest.
fn starred(text: &str) -> Option<(&str, &str)> {
    let size = text.strip_prefix('*')?;
    Some(bracketed(size).unwrap_or_else(|| text::digits(size)))
}

/// The type that `text` starts with, and the rest.
pub fn type_spec(text: &str) -> Option<(TypeSpec, &str)> {
    let base = TYPES.into_iter().find(|base| text.starts_with(base))?;
    let rest = &text[base.len()..];
    let (size, rest) = match (starred(rest), bracketed(rest)) {
        (Some((size, rest)), _) if base == "complex" => (Some(format!("{size}/2")), rest),
        (Some((size, rest)), _) => (Some(size.to_owned()), rest),
        (_, Some((size, rest))) => {
            let keyword = if base == "character" { "len=" } else { "kind=" };
            (
                Some(size.strip_prefix(keyword).unwrap_or(size).to_owned()),
                rest,
            )
        }
        _ if matches!(base, "type" | "class") => return None,
        _ => (None, rest),
    };
    Some((TypeSpec { base, size }, rest))
}

impl Scope {
    pub fn is_public(&self, name: &str) -> bool {
        *self
            .access
            .get(name)
            .or(self.access.get(""))
            .unwrap_or(&true)
    }

    pub fn within(parent: Option<usize>, unit: usize) -> Self {
        Self {
            parent,
            unit,
            ..Self::default()
        }
    }

    pub fn entity(&mut self, name: &str, at: usize) -> &mut Entity {
        self.entities
            .entry(name.to_owned())
            .or_insert_with(|| Entity {
                at,
                ..Entity::default()
            })
    }

    /// Notes what statement number `at` declares, and tells whether it is a declaration.
    pub fn declare(&mut self, text: &str, at: usize) -> bool {
        let list = |keyword: &str| {
            text.strip_prefix(keyword)
                .map(|rest| rest.trim_start_matches("::"))
        };
        match text {
            _ if super::kind::named(text).0.is_some() => return false,
            _ if let Some((target, value)) = assignment(text) => {
                return self.statement_function(target, value, at);
            }
            _ if let Some(rules) = list("implicit") => self.implicit(rules),
            _ if let Some(rest) = list("use") => self.note_use(rest),
            _ if let Some((ty, rest)) = type_spec(text) => self.typed(&ty, rest, at),
            _ if let Some((constants, _)) = after(text, "parameter") => {
                self.each(constants, &["parameter"], at)
            }
            _ if let Some((intent, rest)) = after(text, "intent") => self.each(
                rest.trim_start_matches("::"),
                &[&format!("intent({intent})")],
                at,
            ),
            "save" => self.saves_all = true,
            _ if let Some(names) = list("public") => self.set_access(names, true),
            _ if let Some(names) = list("private") => self.set_access(names, false),
            _ if let Some(blocks) = list("common") => self.common(blocks, at),
            _ if let Some(sets) =
                list("equivalence").or(list("pointer(").map(|_| &text["pointer".len()..])) =>
            {
                // A Cray pointer gives a name to other memory too.
                let sets = items(sets).into_iter().filter_map(bracketed);
                for member in sets.flat_map(|(members, _)| items(members)) {
                    self.each(text::name(member).0, &["equivalence"], at);
                }
            }
            _ if let Some(groups) = list("namelist") => {
                for names in groups.split('/').step_by(2) {
                    self.each(names, &["namelist"], at);
                }
            }
            _ if let Some(lists) = list("data") => self.data(lists, at),
            _ if let Some((word, names)) = ATTRIBUTES
                .iter()
                .find_map(|word| Some((*word, list(word)?))) =>
            {
                self.each(names, &[word], at)
            }
            _ => return IGNORED.iter().any(|word| text.starts_with(word)),
        }
        true
    }

    fn statement_function(&mut self, target: &str, value: &str, at: usize) -> bool {
        let (name, rest) = text::name(target);
        let Some((formals, "")) = bracketed(rest) else {
            return false;
        };
        let is_no_array = match self.entities.get(name) {
            Some(entity) => entity.shape.is_empty(),
            None => self.parent.is_none() && self.uses.is_empty(),
        };
        let is_function = is_no_array && items(formals).into_iter().all(text::is_name);
        if is_function {
            let entity = self.entity(name, at);
            entity.formals = Some(items(formals).into_iter().map(String::from).collect());
            entity.value = Some(value.to_owned());
        }
        is_function
    }

    fn implicit(&mut self, rules: &str) {
        if rules.starts_with("none") && rules != "none(external)" {
            self.implicit
                .extend(('a'..='z').map(|letter| (letter, None)));
        }
        for (ty, letters) in items(rules)
            .into_iter()
            .filter_map(|rule| rule.rsplit_once('('))
        {
            let ty = type_spec(ty).map(|(ty, _)| ty);
            for range in letters
                .trim_end_matches(')')
                .split(',')
                .filter(|_| ty.is_some())
            {
                let letters = range
                    .chars()
                    .next()
                    .zip(range.chars().last())
                    .map(|(a, z)| a..=z);
                self.implicit.extend(
                    letters
                        .into_iter()
                        .flatten()
                        .map(|letter| (letter, ty.clone())),
                );
            }
        }
    }

    fn note_use(&mut self, text: &str) {
        let (module, rest) = text::name(cut(text, "::").map_or(text, |(_, rest)| rest));
        let only = rest.strip_prefix(",only:");
        let pair = |item: &str| {
            let (here, there) = item.split_once("=>").unwrap_or((item, item));
            (here.to_owned(), there.to_owned())
        };
        self.uses.push(Use {
            module: module.to_owned(),
            is_only: only.is_some(),
            names: items(only.unwrap_or(rest)).into_iter().map(pair).collect(),
        });
    }

    fn set_access(&mut self, names: &str, is_public: bool) {
        self.access.extend(
            text::split(names, ",")
                .into_iter()
                .map(|name| (name.to_owned(), is_public)),
        );
    }

    fn typed(&mut self, ty: &TypeSpec, rest: &str, at: usize) {
        let (attributes, list) = cut(rest, "::").unwrap_or(("", rest));
        for item in items(list)
            .into_iter()
            .filter(|item| !text::name(item).0.is_empty())
        {
            let (name, attributes) = (text::name(item).0, items(attributes));
            let entity = self.entity(name, at);
            entity.ty = Some(ty.clone());
            for (shape, _) in attributes.iter().filter_map(|own| after(own, "dimension")) {
                entity.shape = items(shape).into_iter().map(String::from).collect();
            }
            self.each(item, &attributes, at);
            for access in attributes
                .iter()
                .filter(|own| matches!(**own, "public" | "private"))
            {
                self.set_access(name, *access == "public");
            }
        }
    }

    /// Notes the items of a list such as `a(n), b = 1`.
    fn each(&mut self, list: &str, attributes: &[&str], at: usize) {
        for (name, mut rest) in items(list)
            .into_iter()
            .map(text::name)
            .filter(|(name, _)| !name.is_empty())
        {
            let entity = self.entity(name, at);
            entity
                .attributes
                .extend(attributes.iter().map(|&own| own.to_owned()));
            if let Some((shape, after)) = bracketed(rest).filter(|_| rest.starts_with('(')) {
                (entity.shape, rest) =
                    (items(shape).into_iter().map(String::from).collect(), after);
            }
            if let (Some((size, after)), Some(ty)) = (starred(rest), &mut entity.ty) {
                (ty.size, rest) = (Some(size.to_owned()), after);
            }
            if let Some(value) = rest.strip_prefix(['=', '/']) {
                entity.value = Some(value.trim_end_matches('/').to_owned());
            }
        }
    }

    fn common(&mut self, blocks: &str, at: usize) {
        let parts = [vec![""], text::split(blocks, "/")].concat();
        for [block, list] in parts.as_chunks().0 {
            self.each(list, &[], at);
            for item in items(list) {
                self.entity(text::name(item).0, at).common = Some((*block).to_owned());
            }
        }
    }

    /// `data` saves what it names. Only the values of lists of scalars are noted.
    pub fn data(&mut self, lists: &str, at: usize) {
        for [names, values] in text::split(lists, "/").as_chunks().0 {
            let (names, values) = (items(names), items(values));
            for (position, item) in names.iter().enumerate() {
                let name = text::name(item.trim_start_matches('(')).0;
                let is_plain = names.len() == values.len() && name == *item;
                let entity = self.entity(name, at);
                entity.attributes.insert("save".to_owned());
                entity.value = is_plain.then(|| values[position].to_owned());
            }
        }
    }
}
