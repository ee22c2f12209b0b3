//! Finding where the kernel's text has a meaning that differs between targets.

use super::{Lowerer, Role, Symbol};
use crate::lang::c::branches;
use crate::lang::c::preprocess::Home;
use crate::lang::c::reliance::{Fact, is_long};
use crate::loops::ir::{Dialect, Expr, IntType, Type};
use regex_lite::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// The library's names that mean the same wherever `int` has 32 bits.
static PORTABLE: LazyLock<Regex> = LazyLock::new(|| {
    let types = r"_*u?_?int(_least)?\d+_t|u?intmax_t|__[us]\d+|u_?(char|short|int)";
    let values = r"U?INT(_LEAST)?\d*_(MAX|MIN|C)|([SU]CHAR|U?SHRT|U?LLONG)_(MAX|MIN)|CHAR_BIT|true|false|EOF|EXIT_\w+|__LINE__|__COUNTER__";
    Regex::new(&format!("^({types}|{values})$")).expect("it is a constant")
});

/// Functions whose result is a `long`, though the call does not say so.
static GIVES_LONG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^(__builtin_)?(labs|lround[fl]?|lrint[fl]?|expect)$").expect("it is a constant")
});

impl Lowerer<'_> {
    /// Notes the facts that hold of the types among `open`, and of those that they lead to.
    pub(super) fn note_target_types(&mut self, mut open: Vec<Range<usize>>) {
        let (mut facts, mut next) = (Vec::new(), 0);
        while let Some(tokens) = open.get(next).cloned() {
            for at in tokens.clone() {
                facts.extend(self.fact_at(at));
                let declaration = self.users_declaration(at);
                open.extend(declaration.filter(|tokens| !open.contains(tokens)));
            }
            facts.extend(self.library_constants(tokens));
            next += 1;
        }
        let model = self.file.model;
        let is_long = |ty: &Type| ty.as_int().map(IntType::unsigned) == Some(model.long.unsigned());
        let needs_long = facts.iter().any(|fact| is_long(&fact.ty));
        let bits = 8 * model.long.bytes();
        let exact = [
            (model.long, format!("int{bits}_t")),
            (model.long.unsigned(), format!("uint{bits}_t")),
        ]
        .into_iter()
        .filter(|(ty, name)| {
            !needs_long
                && self
                    .typedef(name)
                    .is_some_and(|(own, _)| *own == Type::Int(*ty))
                && self.means_the_same_throughout(name)
        })
        .map(|(ty, name)| (ty, name.into()))
        .collect();
        self.tables.reliance.dialect = Dialect { model, exact };
        self.tables.reliance.facts = facts;
        self.tables.reliance.guard = branches::guard(self.file, &open, &self.kernel.tokens);
    }

    /// A type of the file's scope, and the token that declares it.
    fn typedef(&self, name: &str) -> Option<(&Type, usize)> {
        match self.tables.scopes[0].get(name)? {
            (Symbol::Type(found), token) => Some((&found.ty, *token)),
            _ => None,
        }
    }

    /// The declaration of the type or the function that a token names, unless that tells nothing more.
    fn users_declaration(&self, at: usize) -> Option<Range<usize>> {
        let name = match self.text.word(at) {
            word @ ("struct" | "union") => format!("{word} {}", self.text.word(at + 1)),
            word => word.to_owned(),
        };
        let (symbol, token) = self.tables.scopes[0].get(&name)?;
        let is_known = match symbol {
            Symbol::Type(found) => found.ty.is_arithmetic() && self.is_librarys(&name, *token),
            Symbol::Function(_) => self.text.tokens[*token].home == Home::System,
            _ => true,
        };
        self.file.item_at(*token).filter(|_| !is_known)
    }

    fn is_librarys(&self, name: &str, token: usize) -> bool {
        self.text.tokens[token].home == Home::System || PORTABLE.is_match(name)
    }

    /// The type `ty` in C: by the library's name if `name` is a typedef of one, as `q31_t` of `int32_t`.
    pub(super) fn standard_name(&self, name: &str, ty: &Type) -> String {
        let defined_as = |&name: &&str| {
            let (_, token) = self.typedef(name)?;
            let before = self.file.item_at(token)?.start..token;
            let is_earlier = |word: &&str| {
                self.typedef(word)
                    .is_some_and(|(own, at)| own == ty && at < token)
            };
            self.text.words(before).find(is_earlier)
        };
        let is_standard = |name: &&str| {
            self.typedef(name)
                .is_some_and(|(_, at)| self.is_librarys(name, at))
                && self.means_the_same_throughout(name)
        };
        let standard = std::iter::successors(Some(name), defined_as).find(is_standard);
        standard.map_or_else(|| ty.to_string(), str::to_owned)
    }

    fn fact_at(&self, at: usize) -> Vec<Fact> {
        let (model, word) = (&self.file.model, self.text.word(at));
        match word {
            _ if is_long(&|at| self.text.word(at), at) && !self.is_portable_constant(at)
                || GIVES_LONG.is_match(word) =>
            {
                vec![Fact::size("long", Type::Int(model.long))]
            }
            "double" if self.text.word(at.wrapping_sub(1)) == "long" => {
                vec![Fact::size("long double", Type::Float(model.long_double))]
            }
            "char" => vec![Fact {
                ty: Type::Int(model.char),
                test: format!("((char)-1) == {}", model.char.wrap(-1)),
                meaning: format!("(char)-1 = {}", model.char.wrap(-1)),
            }],
            "enum" => self.enum_facts(at),
            _ => self.typedef_fact(word).into_iter().collect(),
        }
    }

    /// Whether the token comes from `INT32_MAX` or its like, whose suffix follows the target.
    fn is_portable_constant(&self, at: usize) -> bool {
        let piece = self.file.map.pieces_of(at..at + 1).first();
        piece.is_some_and(|piece| {
            PORTABLE.is_match(&String::from_utf8_lossy(
                &self.file.bytes[piece.bytes.clone()],
            ))
        })
    }

    fn typedef_fact(&self, name: &str) -> Option<Fact> {
        let (ty, token) = self.typedef(name)?;
        let differs =
            ty.is_arithmetic() && self.is_librarys(name, token) && !PORTABLE.is_match(name);
        if !differs || !self.means_the_same_throughout(name) {
            return None;
        }
        let mut fact = Fact::size(name, ty.clone());
        // These alone have a sign that the standard leaves open.
        if let ("wchar_t" | "wint_t" | "clock_t", Some(int)) = (name, ty.as_int()) {
            fact.test += &format!(" && (({name})-1 > 0) == {}", u8::from(!int.is_signed()));
        }
        Some(fact)
    }

    /// Nothing for `enum { N = 16 };`, which only names constants.
    fn enum_facts(&self, at: usize) -> Vec<Fact> {
        let open = (at + 1..at + 3).find(|&at| self.text.word(at) == "{");
        let after = open
            .and_then(|open| self.text.closing(open))
            .map(|close| self.text.word(close + 1));
        if after == Some(";") {
            return Vec::new();
        }
        let tag = format!("enum {}", self.text.word(at + 1));
        let types = match self.typedef(&tag).or_else(|| self.typedef(after?)) {
            Some((ty, _)) => vec![ty.clone()],
            None => [IntType::UChar, IntType::UShort, IntType::UInt]
                .map(Type::Int)
                .into(),
        };
        let (bytes, word) = if self.file.model.short_enums {
            (1, "with")
        } else {
            (4, "without")
        };
        let fact = |ty| Fact {
            ty,
            test: format!("sizeof(enum {{ @ }}) == {bytes}"),
            meaning: format!("a target {word} short enums"),
        };
        types.into_iter().map(fact).collect()
    }

    /// The values of `CHAR_MAX`, `LONG_MAX` and their like, which a rewrite may fold into a bound.
    fn library_constants(&mut self, tokens: Range<usize>) -> Vec<Fact> {
        let (file, mut facts) = (self.file, Vec::new());
        let (macros, kernel) = (&file.expanded.macros, self.kernel.tokens.clone());
        for used in file
            .map
            .pieces_of(tokens.clone())
            .iter()
            .flat_map(|piece| &piece.macros)
        {
            let name = &used.name;
            if macros.at(name, tokens.start).is_some_and(|it| it.is_system)
                && macros.is_steady(
                    name,
                    tokens.start.min(kernel.start),
                    tokens.end.max(kernel.end) - 1,
                )
                && !PORTABLE.is_match(name)
                && let Ok(value) = self.expression_aside(&used.expansion)
                && let Some(number) = value.const_value().and_then(|value| value.as_int())
                && let Some(ty) = value.ty().as_int()
            {
                let wide = if ty.is_signed() {
                    IntType::LongLong
                } else {
                    IntType::ULongLong
                };
                facts.push(Fact {
                    ty: value.ty().clone(),
                    test: format!("({name}) == {}", Expr::int_of(number, wide)),
                    meaning: format!("{name} = {number}"),
                });
            }
        }
        facts
    }

    /// Notes a cast to the type that its operand has already: on another target it may not.
    pub(super) fn note_dropped_cast(&mut self, ty: &Type, at: usize) {
        if self.role != Role::Caller && ty.is_arithmetic() {
            self.tables.reliance.unseen.push((ty.clone(), Some(at)));
        }
    }

    /// Notes a `sizeof`, which may be printed as a number.
    pub(super) fn note_sizeof(&mut self, ty: &Type, at: usize) {
        if self.role != Role::Caller {
            self.tables.reliance.sizes.push(Some(at));
            self.note_size(ty);
        }
    }

    /// Notes the types that make up the size of `ty`.
    fn note_size(&mut self, ty: &Type) {
        match ty {
            Type::Array(element, _) => self.note_size(element),
            Type::Struct(record) => record
                .fields
                .iter()
                .for_each(|field| self.note_size(&field.ty)),
            Type::Pointer(..) => self.tables.reliance.sizes.push(None),
            Type::Int(IntType::Char | IntType::CharUnsigned) => {}
            _ => self.tables.reliance.unseen.push((ty.clone(), None)),
        }
    }
}
