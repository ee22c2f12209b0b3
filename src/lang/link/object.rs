//! What an object file defines, and what each of those things leads to.

use super::shown::Shown;
use object::{
    Object as _, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex, SectionKind,
    SymbolKind,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub struct Object {
    pub bytes: Arc<[u8]>,
    /// Its global names, each with its section and its bytes there. A common variable has none.
    defined: BTreeMap<String, Option<(usize, std::ops::Range<u64>)>>,
    /// Its `static` functions and variables, likewise.
    hidden: BTreeMap<String, (usize, std::ops::Range<u64>)>,
    sections: BTreeMap<usize, Section>,
}

#[derive(Default)]
struct Section {
    /// The sections of this file and the names of others that it refers to.
    inside: BTreeSet<usize>,
    outside: BTreeSet<String>,
    /// Where in it the linker fills in addresses.
    addresses: Vec<u64>,
    /// Where its contents start in the file, if it holds data.
    start: Option<u64>,
}

impl Object {
    pub fn parse(bytes: Arc<[u8]>) -> object::Result<Self> {
        let file = object::File::parse(&*bytes)?;
        let (mut defined, mut sections) = (BTreeMap::new(), BTreeMap::new());
        let mut hidden = BTreeMap::new();
        for symbol in file.symbols().filter(|own| !own.is_undefined()) {
            let span = symbol.address()..symbol.address() + symbol.size();
            let place = symbol.section_index().map(|SectionIndex(at)| (at, span));
            if symbol.is_global() {
                defined.insert(symbol.name()?.to_owned(), place);
            } else if let (Some(place), SymbolKind::Data | SymbolKind::Text) =
                (place, symbol.kind())
            {
                hidden.insert(symbol.name()?.to_owned(), place);
            }
        }
        for section in file.sections() {
            let is_data = section.kind() != SectionKind::Text;
            let mut own = Section {
                start: (section.file_range().filter(|_| is_data)).map(|(start, _)| start),
                ..Section::default()
            };
            for (offset, relocation) in section.relocations() {
                own.addresses.push(offset);
                let RelocationTarget::Symbol(index) = relocation.target() else {
                    continue;
                };
                let symbol = file.symbol_by_index(index)?;
                own.inside.extend(symbol.section_index().map(|at| at.0));
                if symbol.is_undefined() {
                    own.outside.insert(symbol.name()?.to_owned());
                }
            }
            sections.insert(section.index().0, own);
        }
        Ok(Self {
            bytes,
            defined,
            hidden,
            sections,
        })
    }

    pub fn defines(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn hides(&self, name: &str) -> bool {
        self.hidden.contains_key(name)
    }

    /// Whether another name lies within the bytes of this global one, or this within another's.
    pub fn is_aliased(&self, name: &str) -> bool {
        let Some(Some((section, span))) = self.defined.get(name) else {
            return false;
        };
        let globals = (self.defined.iter()).filter_map(|(own, place)| Some((own, place.as_ref()?)));
        globals.chain(&self.hidden).any(|(own, (home, other))| {
            // Assembly need not give a name a size.
            let meets = span.start == other.start
                || span.contains(&other.start)
                || other.contains(&span.start);
            own != name && !own.starts_with(Shown::PREFIX) && home == section && meets
        })
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.defines(name) || self.sections.values().any(|own| own.outside.contains(name))
    }

    /// The names of other files that `name` leads to.
    pub fn needs(&self, name: &str) -> BTreeSet<&str> {
        let first = self.defined.get(name).into_iter().flatten();
        let mut open: Vec<usize> = first.map(|(section, _)| *section).collect();
        let (mut seen, mut names) = (BTreeSet::new(), BTreeSet::new());
        while let Some(number) = open.pop() {
            if let Some(section) = self.sections.get(&number).filter(|_| seen.insert(number)) {
                open.extend(&section.inside);
                names.extend(section.outside.iter().map(String::as_str));
            }
        }
        names
    }

    /// A variable's first bytes, unless they are left to be zero or hold an address.
    pub fn initial(&self, name: &str) -> Option<&[u8]> {
        let (number, span) = self.defined.get(name)?.as_ref()?;
        let section = self.sections.get(number)?;
        let is_plain = !section.addresses.iter().any(|at| span.contains(at));
        let start = section.start.filter(|_| is_plain)?;
        (self.bytes).get((start + span.start) as usize..(start + span.end) as usize)
    }
}
