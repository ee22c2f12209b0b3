//! Alignments, and where the members of a record lie.

use super::Lowerer;
use crate::lang::c::lex;
use crate::loops::ir::{Bits, Expr, Field, IntType, Record, Shape, Type};
use lang_c::ast::{AlignOf, OffsetMember, OffsetOfExpression};
use lang_c::span::Node;
use std::ops::Range;

/// A member that has no place yet.
pub struct Member {
    pub field: Field,
    /// The alignment of its type, and that which its declaration asks for.
    pub natural: u64,
    pub asked: u64,
    pub is_packed: bool,
    /// Of a bit-field.
    pub width: Option<u64>,
}

impl Lowerer<'_> {
    /// The tokens, with the attributes on both sides that the parser did not see.
    pub(super) fn with_all_attributes(&self, tokens: Range<usize>) -> Range<usize> {
        let end = (tokens.end..).find(|&at| !self.is_hidden(at) || self.text.pragma(at).is_some());
        self.with_attributes(tokens.clone()).start..end.unwrap_or(tokens.end)
    }

    /// Whether the parser did not see a token. C aside from the file has no attributes.
    pub(super) fn is_hidden(&self, token: usize) -> bool {
        !self.is_aside() && self.file.parsed.hidden.get(token) == Some(&true)
    }

    pub(super) fn has_attribute(
        &self,
        tokens: impl IntoIterator<Item = usize>,
        name: &str,
    ) -> bool {
        (tokens.into_iter())
            .any(|at| self.is_hidden(at) && self.text.word(at).trim_matches('_') == name)
    }

    /// The tokens of a declaration, but for the body and the attributes of a record that it defines.
    pub(super) fn outside_braces(&self, tokens: Range<usize>) -> Vec<usize> {
        let keyword = tokens
            .clone()
            .find(|&at| matches!(self.text.word(at), "struct" | "union" | "enum"));
        let open = tokens.clone().find(|&at| self.text.word(at) == "{");
        let body = keyword.zip(open.and_then(|open| self.text.closing(open)));
        let body = body.map_or(0..0, |(start, close)| {
            start..self.with_all_attributes(close..close + 1).end
        });
        tokens.filter(|at| !body.contains(at)).collect()
    }

    /// The most alignment that `#pragma pack` leaves a member at this token.
    pub(super) fn pragma_pack(&self, token: usize) -> Option<u64> {
        let (mut now, mut saved) = (None, Vec::new());
        for words in (0..token)
            .filter_map(|at| self.text.pragma(at))
            .map(lex::words)
        {
            let number = words.iter().find_map(|word| word.parse().ok());
            now = match words[..] {
                ["pack", "(", "push", ..] => {
                    saved.push(now);
                    number.or(now)
                }
                ["pack", "(", "pop", ..] => number.or(saved.pop().flatten()),
                ["pack", "(", "show", ..] => now,
                ["pack", ..] => number,
                _ => now,
            };
        }
        now.filter(|&most| most > 0)
    }

    /// Notes the alignment that the typedef at `token` has of its own, or from another among `tokens`.
    pub(super) fn note_typedef_alignment(&mut self, token: usize, tokens: Range<usize>) {
        let outside = self.outside_braces(tokens.clone());
        let align = match self.has_attribute(outside.clone(), "aligned") {
            true => Some(self.asked_alignment(outside.into_iter())),
            false => self.typedef_alignment(tokens),
        };
        self.tables
            .aligned
            .extend(align.map(|align| (token, align)));
    }

    /// That of a typedef among `tokens` that has its own: the inner option is none if it cannot be read.
    pub(super) fn typedef_alignment(&self, tokens: Range<usize>) -> Option<Option<u64>> {
        let outside = Some(tokens)
            .filter(|_| !self.tables.aligned.is_empty())
            .map(|it| self.outside_braces(it))?;
        let words: Vec<_> = outside
            .into_iter()
            .filter(|&at| !self.is_hidden(at))
            .map(|at| self.text.word(at))
            .collect();
        let of = |word: &&str| {
            self.tables
                .aligned
                .get(&self.tables.scopes[self.lookup(word)?.1][*word].1)
        };
        words
            .iter()
            .find_map(of)
            .copied()
            .filter(|_| !words.contains(&"*"))
    }

    pub(super) fn align_of(&mut self, of: &Node<AlignOf>) -> Option<Expr> {
        let (ty, tokens, model) = (
            self.type_name(&of.node.0.node).0,
            self.tokens(of.span),
            self.file.model,
        );
        // On 32-bit x86, GNU's `__alignof__` gives more than the standard's.
        if super::types::lack(&ty).is_some()
            || self.text.word(tokens.start).starts_with("__") && model.most_align < 8
        {
            return None;
        }
        let align = self
            .typedef_alignment(tokens.clone())
            .unwrap_or(Some(model.align(&ty)))?;
        self.note_sizeof(&ty, tokens.start);
        Some(self.fixed(tokens, Expr::int_of(align.into(), model.ptrdiff.unsigned())))
    }

    pub(super) fn offset_of(&mut self, of: &Node<OffsetOfExpression>) -> Option<Expr> {
        let (whole, way) = (
            self.type_name(&of.node.type_name.node).0,
            &of.node.designator.node,
        );
        let first = OffsetMember::Member(way.base.clone());
        let (mut ty, mut offset) = (&whole, 0);
        for step in [&first]
            .into_iter()
            .chain(way.members.iter().map(|step| &step.node))
        {
            match step {
                OffsetMember::Member(name) => {
                    for position in ty.as_record()?.way_to(self.word(name.span))? {
                        let field = &ty.as_record()?.fields[position];
                        (ty, offset) = (&field.ty, offset + i128::from(field.offset));
                    }
                }
                OffsetMember::Index(index) => {
                    ty = ty.element()?;
                    offset +=
                        i128::from(self.expr(index).ok()?.const_int()?) * i128::from(ty.bytes()?);
                }
                OffsetMember::IndirectMember(_) => return None,
            }
        }
        let tokens = self.tokens(of.span);
        self.note_sizeof(&whole, tokens.start);
        Some(self.fixed(
            tokens,
            Expr::int_of(offset, self.file.model.ptrdiff.unsigned()),
        ))
    }

    /// The greatest alignment that is asked for among `tokens`, or 1. None if one cannot be read, or
    /// is more than the data's addresses are sure to have.
    pub(super) fn asked_alignment(&mut self, tokens: impl Iterator<Item = usize>) -> Option<u64> {
        let (text, model) = (self.text, self.file.model);
        let limit = if model.ptrdiff.bytes() == 8 { 64 } else { 16 };
        let mut most = 1;
        for at in tokens {
            let word = text.word(at).trim_matches('_');
            if self.is_hidden(at) && matches!(word, "aligned" | "Alignas" | "alignas") {
                let written = text.quote(at + 2..text.closing(at + 1)?);
                let asked = match self.expression_aside(&written) {
                    Ok(number) => u64::try_from(number.const_int()?).ok()?,
                    Err(_) => {
                        model.align(self.expression_aside(&format!("({written})0")).ok()?.ty())
                    }
                };
                most = most.max(asked);
            }
        }
        (most <= limit).then_some(most)
    }

    /// The record of these members, by the rules of the System V and Arm conventions.
    pub(super) fn laid_out(
        &self,
        members: Vec<Member>,
        shape: Shape,
        mut align: u64,
        pack: Option<u64>,
    ) -> Option<Record> {
        let is_defined = |name| self.file.expanded.macros.definitions(name).next().is_some();
        let is_arm = is_defined("__arm__") || is_defined("__aarch64__");
        // These count bits, but for `owned`: the first byte that no member has a part in.
        let (mut next, mut end, mut owned, mut fields) = (0u64, 0, 0, Vec::new());
        for Member {
            mut field,
            natural,
            asked,
            is_packed,
            width,
        } in members
        {
            if shape == Shape::Union {
                (next, owned) = (0, 0);
            }
            let own = if is_packed { 1 } else { natural }
                .max(asked)
                .min(pack.unwrap_or(u64::MAX));
            let (size, unit) = (field.ty.bytes()?.checked_mul(8)?, 8 * natural);
            let start = match width {
                Some(0) => next.next_multiple_of(unit),
                Some(_) if asked > 1 => next.next_multiple_of(8 * own),
                Some(width) if !is_packed && pack.is_none() && next % unit + width > size => {
                    next.next_multiple_of(unit)
                }
                Some(_) => next,
                None => next.checked_next_multiple_of(8 * own)?,
            };
            next = start.checked_add(width.unwrap_or(size))?;
            end = next.max(end);
            let is_padding = width.is_some() && field.name.is_empty();
            if !is_padding || is_arm {
                align = align.max(if width == Some(0) { natural } else { own });
            }
            if is_padding {
                continue;
            }
            field.offset = owned.max(start / 8);
            owned = next.div_ceil(8);
            if let Some(width) = width {
                field.bits = Some(Bits {
                    ty: field.ty.as_int()?,
                    start,
                    width,
                });
                field.ty =
                    Type::Int(IntType::UChar).array(Expr::int((owned - field.offset) as i64));
            }
            fields.push(field);
        }
        let bytes = end.div_ceil(8).checked_next_multiple_of(align)?;
        Some(Record {
            name: "".into(),
            fields,
            bytes,
            align,
            shape,
        })
    }
}
