//! The names that constants and types keep in the output, and the pins that hold them to what they
//! were when the rewrite was proved.

use super::types::lack;
use super::{Lowerer, Role, Symbol, key};
use crate::lang::c::lex;
use crate::lang::c::map::{MacroUse, Piece};
use crate::lang::c::pins::{Claim, Pin};
use crate::lang::c::preprocess::{Expanded, Home};
use crate::loops::ir::{Expr, ExprKind, IntType, Kernel, Spelling, Type};
use lang_c::ast::{Expression, ExternalDeclaration, Initializer};
use std::ops::Range;

impl Lowerer<'_> {
    /// The macro that the user wrote for exactly these tokens, if it can be printed anywhere in the kernel.
    fn macro_for(&self, tokens: Range<usize>) -> Option<&MacroUse> {
        let map = &self.file.map;
        let owner = map.owner(tokens.start).filter(|_| !self.is_aside())?;
        let piece = Some(&map.pieces[owner])
            .filter(|piece| !piece.macros.is_empty() && map.owner(tokens.end - 1) == Some(owner))?;
        let words: Vec<&str> = self.text.words(tokens.clone()).collect();
        let used = piece.macros.iter().find(|used| {
            used.is_written && unbracketed(&lex::words(&used.expansion)) == unbracketed(&words)
        })?;
        let is_steady = |end| self.text.macros.is_steady(&used.name, tokens.start, end);
        // A file without the kernel has none of its code printed.
        let last = self.kernel.tokens.clone().next_back()?;
        let is_visible = is_steady(self.kernel.tokens.start) && is_steady(last);
        (is_visible
            && words
                .iter()
                .all(|word| self.means_the_same_throughout(word)))
        .then_some(used)
    }

    pub(super) fn means_the_same_throughout(&self, word: &str) -> bool {
        let declared = self.tables.scopes[0].get(word).map(|(_, token)| *token);
        !self.known.local_names.contains(word)
            && self.lookup(word).is_none_or(|(_, depth)| depth == 0)
            && declared.is_none_or(|token| token < self.kernel.tokens.start)
    }

    /// The tokens as one constant, if a macro stands for them.
    pub(super) fn macro_constant(&self, tokens: Range<usize>, value: &Expr) -> Option<Expr> {
        let used = self.macro_for(tokens.clone())?;
        let constant = folded(value)?;
        let words = lex::words(&used.expansion);
        let is_primary = words.len() == 1 || unbracketed(&words).len() < words.len();
        Some(self.spelled(
            tokens,
            &if is_primary {
                used.name.clone()
            } else {
                format!("({})", used.name)
            },
            constant,
        ))
    }

    /// An enumerator or a `sizeof`, which keeps its text and is pinned.
    pub(super) fn fixed(&mut self, tokens: Range<usize>, value: Expr) -> Expr {
        if self.is_aside()
            || !self
                .text
                .words(tokens.clone())
                .all(|word| self.means_the_same_throughout(word))
        {
            return value;
        }
        let text = self.text.quote(tokens.clone());
        if self.role != Role::Caller {
            self.tables.pins.push(Pin {
                name: text.clone(),
                claim: Claim::Value(value.clone()),
                used_at: None,
            });
        }
        self.spelled(tokens, &text, value)
    }

    /// The macro or the typedef that these type specifiers are.
    pub(super) fn type_spelling(&self, tokens: Range<usize>, ty: &Type) -> Option<Spelling> {
        let word = self.text.word(tokens.start);
        let is_typedef = tokens.len() == 1
            && matches!(self.lookup(word), Some((Symbol::Type(_), 0)))
            && self.means_the_same_throughout(word);
        let name = self
            .macro_for(tokens)
            .map(|used| &*used.name)
            .or(is_typedef.then_some(word))?;
        Some(Spelling::Type(name.into(), ty.clone()))
    }

    /// Pins every macro of the user's in the kernel, its callees and its constant tables, and every
    /// macro and typedef that gives one of its variables a type.
    pub(super) fn pin_macros(&mut self, kernel: &Kernel) {
        let file = self.file;
        let item_of = |token: usize| file.item_at(token);
        let mut open: Vec<(Range<usize>, bool)> = self
            .tables
            .relied_on
            .iter()
            .map(|tokens| (tokens.clone(), true))
            .collect();
        open.extend(
            self.tables
                .relied_on
                .iter()
                .filter_map(|body| Some((item_of(body.start)?.start..body.start, false))),
        );
        for global in kernel
            .globals
            .iter()
            .filter(|global| global.storage != crate::loops::ir::Storage::LocalStatic)
        {
            let token = self.tables.scopes[0]
                .get(&*global.name)
                .map_or(key(global), |(_, token)| *token);
            open.extend(item_of(token).map(|tokens| (tokens, global.qualifiers.is_const)));
        }
        self.tables.outline.relied_on = open
            .iter()
            .filter(|(_, with_values)| *with_values)
            .map(|(tokens, _)| tokens.clone())
            .collect();
        if depends_on_sign_of_char(kernel) {
            let value = Expr::int_of(kernel.model.char.wrap(-1), IntType::Int);
            self.tables.pins.push(Pin {
                name: "(char)-1".to_owned(),
                claim: Claim::Value(value),
                used_at: None,
            });
        }
        self.note_target_types(open.iter().map(|(tokens, _)| tokens.clone()).collect());
        let mut next = 0;
        while let Some((tokens, with_values)) = open.get(next).cloned() {
            for used in self
                .pin_typedefs(tokens.clone())
                .into_iter()
                .filter_map(item_of)
            {
                if !open.iter().any(|(tokens, _)| *tokens == used) {
                    open.push((used, false));
                }
            }
            let uses = self.macros_in(tokens);
            uses.into_iter()
                .for_each(|(used, at)| self.pin(&used, at, with_values));
            next += 1;
        }
    }

    /// Pins the user's arithmetic typedefs among `tokens`, and gives the declarations of other types.
    fn pin_typedefs(&mut self, tokens: Range<usize>) -> Vec<usize> {
        let mut others = Vec::new();
        for at in tokens {
            let word = self.text.word(at);
            let name = if matches!(word, "struct" | "union") {
                format!("{word} {}", self.text.word(at + 1))
            } else {
                word.to_owned()
            };
            match self.tables.scopes[0].get(&name) {
                Some((Symbol::Type(_), token)) if self.text.tokens[*token].home == Home::System => {
                }
                Some((Symbol::Type(found), _))
                    if found.ty.is_arithmetic()
                        && found.qualifiers == Default::default()
                        && self.means_the_same_throughout(word) =>
                {
                    self.tables.pins.push(Pin {
                        claim: Claim::Type(self.standard_name(&name, &found.ty)),
                        name,
                        used_at: None,
                    });
                }
                Some((Symbol::Type(_), token)) => others.push(*token),
                _ => {}
            }
        }
        others
    }

    /// The user's object-like macros that left a trace among `tokens`, each with a token of its use.
    fn macros_in(&self, tokens: Range<usize>) -> Vec<(MacroUse, usize)> {
        let macros = &self.text.macros;
        let is_users = |name: &str, at: usize| {
            macros
                .at(name, at)
                .is_some_and(|it| !it.is_system && !it.takes_arguments)
        };
        let occurs = |expansion: &str, among: Range<usize>| {
            let (sought, words): (_, Vec<_>) =
                (lex::words(expansion), self.text.words(among).collect());
            sought.is_empty() || words.windows(sought.len()).any(|window| window == sought)
        };
        if self.text.tokens[tokens.start].home != Home::Source {
            // A header is not mapped: any macro whose body stands there may have been used.
            let bodies = macros
                .names()
                .filter(|name| is_users(name, tokens.start))
                .filter_map(|name| Some((name, &macros.at(name, tokens.start)?.body)));
            let found = bodies.filter(|(_, body)| !body.is_empty() && occurs(body, tokens.clone()));
            return found
                .map(|(name, body)| {
                    (
                        MacroUse {
                            name: name.clone(),
                            expansion: body.clone(),
                            is_written: false,
                        },
                        tokens.start,
                    )
                })
                .collect();
        }
        let mut next = tokens.start;
        let of_piece = |piece: &Piece| {
            let own = piece
                .tokens
                .clone()
                .filter(|own| !own.is_empty())
                .unwrap_or(next..next);
            next = own.end;
            let written = String::from_utf8_lossy(&self.file.bytes[piece.bytes.clone()]);
            let pastes =
                !piece.macros.is_empty() && macros.reach(lex::words(&written)).contains("##");
            let traced = piece.macros.iter().filter(|used| {
                is_users(&used.name, own.start) && (pastes || occurs(&used.expansion, own.clone()))
            });
            traced
                .map(|used| (used.clone(), own.start))
                .collect::<Vec<_>>()
        };
        self.file
            .map
            .pieces_of(tokens.clone())
            .iter()
            .flat_map(of_piece)
            .collect()
    }

    fn pin(&mut self, used: &MacroUse, at: usize, with_values: bool) {
        let macros = &self.file.expanded.macros;
        let is_pinned = self.tables.pins.iter().any(|pin| {
            pin.name == used.name
                && pin
                    .used_at
                    .is_some_and(|other| macros.is_steady(&used.name, at, other))
        });
        if is_pinned {
            return;
        }
        let is_global = lex::words(&used.expansion)
            .iter()
            .all(|word| self.means_the_same_throughout(word));
        let value = self
            .expression_aside(&used.expansion)
            .ok()
            .filter(|_| is_global)
            .as_ref()
            .and_then(folded);
        let ty = self
            .expression_aside(&format!("({} *)0", used.expansion))
            .ok()
            .filter(|_| is_global)
            .and_then(|null| match null.ty() {
                Type::Pointer(target, qualifiers, _)
                    if target.is_arithmetic()
                        && *qualifiers == Default::default()
                        && lack(target).is_none() =>
                {
                    Some(Type::clone(target))
                }
                _ => None,
            });
        // What begins with a function-like macro counts as a use of that, which may be expanded.
        let first = macros
            .at(&used.name, at)
            .and_then(|it| lex::words(&it.body).first().copied())
            .unwrap_or_default();
        let is_call = macros.at(first, at).is_some_and(|it| it.takes_arguments);
        let claim = match (value, ty) {
            (_, Some(ty)) => Claim::Type(self.standard_name(&used.expansion, &ty)),
            (Some(value), _) if with_values => Claim::Value(value),
            _ if with_values && !is_call && self.kernel.tokens.contains(&at) => {
                Claim::Text(used.expansion.clone())
            }
            _ => return,
        };
        self.tables.pins.push(Pin {
            name: used.name.clone(),
            claim,
            used_at: Some(at),
        });
    }

    /// Lowers C that is not in the file, in the current scope.
    pub(super) fn expression_aside(&mut self, text: &str) -> super::Lowered<Expr> {
        let text = Expanded::new(format!("int aside = ({text});").as_bytes());
        crate::lang::c::parse::check_nesting(&text).map_err(|error| error.to_string())?;
        let item = self.file.parsed.aside(&text);
        let initializer = match &item.tree {
            Ok(ExternalDeclaration::Declaration(declaration)) => declaration
                .node
                .declarators
                .first()
                .and_then(|one| one.node.initializer.as_ref()),
            _ => None,
        };
        match initializer.map(|initializer| &initializer.node) {
            Some(Initializer::Expression(expr)) if !matches!(expr.node, Expression::Comma(_)) => {
                self.within(&text, &item, Role::Caller).expr(expr)
            }
            _ => Err("it is not a C expression".to_owned()),
        }
    }
}

/// The value of an expression of literals, as one literal.
fn folded(expr: &Expr) -> Option<Expr> {
    let value = expr.const_value().filter(|value| {
        value.as_f64().is_finite() && !expr.any(&mut |node| matches!(node.kind(), ExprKind::Var(_)))
    })?;
    Expr::constant(value, expr.ty())
}

fn unbracketed<'a>(words: &'a [&'a str]) -> &'a [&'a str] {
    match words {
        ["(", inner @ .., ")"]
            if lex::closing(0, words.len(), |at| words[at].as_bytes()) == Some(words.len() - 1) =>
        {
            unbracketed(inner)
        }
        _ => words,
    }
}

/// Whether a rewrite could fold in a value, or count on a range, that `-funsigned-char` changes.
fn depends_on_sign_of_char(kernel: &Kernel) -> bool {
    let char = Type::Int(kernel.model.char);
    let is_high = |expr: &Expr| {
        let is_char = *expr.ty() == char
            || expr
                .origin()
                .spelling()
                .is_some_and(|text| text.starts_with('\''));
        is_char
            && expr
                .const_int()
                .is_some_and(|value| !(0..128).contains(&value))
    };
    let tables = kernel
        .globals
        .iter()
        .filter_map(|global| Some(global.init.as_ref()?.values(&global.ty)));
    let mut depends = tables
        .flatten()
        .any(|(_, value)| value.any(&mut |expr| is_high(expr)));
    kernel.walk(&mut |stmt| {
        depends |= stmt.as_for().is_some_and(|counted| counted.var.ty == char);
        stmt.own_exprs(&mut |expr| depends |= expr.any(&mut |expr| is_high(expr)));
    });
    depends
}
