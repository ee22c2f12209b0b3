//! `struct`, `union` and `enum`.

use super::layout::Member;
use super::types::{Declared, Qualified, Specified, lack, lacking};
use super::{Lowerer, Symbol};
use crate::lang::c::parse::declared_name;
use crate::lang::c::standard::end_of_underlying_type;
use crate::loops::ir::{DataModel, Expr, Field, Place, Record, Shape, Type};
use lang_c::ast::{
    EnumType, StructDeclaration, StructDeclarator, StructField, StructKind, StructType,
};
use lang_c::span::Node;
use std::ops::Range;

/// The error is what to call a record that the IR lacks, after its keyword.
type Read<T> = Result<T, String>;

impl Lowerer<'_> {
    pub(super) fn record(&mut self, record: &Node<StructType>) -> Type {
        let (keyword, shape) = match record.node.kind.node {
            StructKind::Union => ("union", Shape::Union),
            StructKind::Struct => ("struct", Shape::Struct),
        };
        let tag = (record.node.identifier.as_ref())
            .map(|name| format!("{keyword} {}", self.word(name.span)));
        let Some(members) = &record.node.declarations else {
            return self.named_type(&tag.unwrap_or_default()).ty;
        };
        let tokens = self.tokens(record.span);
        let ty = match self.defined_record(members, tokens.clone(), shape) {
            Ok(record) => {
                let name = tag.clone().or_else(|| self.own_text(tokens.clone()));
                Type::Struct(
                    Record {
                        name: name.unwrap_or_default().into(),
                        ..record
                    }
                    .into(),
                )
            }
            Err(what) => lacking(&format!("{keyword} {what}")),
        };
        tag.into_iter()
            .for_each(|tag| self.bind(&tag, Symbol::Type(ty.clone().into()), tokens.start));
        ty
    }

    /// The definition of a record with no tag in a loop, which serves as its name if it defines nothing else.
    fn own_text(&self, tokens: Range<usize>) -> Option<String> {
        let defines = |at: usize| {
            self.text.word(at) == "enum"
                || self.text.word(at + 2) == "{" && matches!(self.text.word(at), "struct" | "union")
        };
        let is_plain = !tokens
            .clone()
            .any(|at| defines(at) || self.text.pragma(at).is_some());
        (self.is_printed() && self.loop_depth > 0 && is_plain).then(|| {
            self.text
                .quote(tokens.start..self.with_all_attributes(tokens).end)
        })
    }

    fn defined_record(
        &mut self,
        members: &[Node<StructDeclaration>],
        tokens: Range<usize>,
        shape: Shape,
    ) -> Read<Record> {
        let open = (tokens.clone().find(|&at| self.text.word(at) == "{")).unwrap_or(tokens.start);
        let close = self.text.closing(open).unwrap_or(open);
        // What follows the brace is the type's only as `__attribute__`; the rest is a variable's.
        let after = close + 1..self.with_all_attributes(open..close + 1).end;
        let is_types = (self.text.words(after.clone()))
            .all(|word| !matches!(word, "[" | "_Alignas" | "alignas"));
        let own = (tokens.start..open).chain(after.clone());
        let align = self
            .asked_alignment(own.clone())
            .filter(|&align| is_types || align == 1);
        let mut all = Vec::new();
        for member in members {
            if let StructDeclaration::Field(field) = &member.node {
                all.extend(self.members(field)?);
            }
        }
        if let Some(attribute) = self
            .file
            .parsed
            .attribute(tokens.start..after.end, &[], self.text)
        {
            return Err(format!("with the attribute `{attribute}`"));
        }
        let is_packed = self.has_attribute(own, "packed");
        all.iter_mut()
            .for_each(|member| member.is_packed |= is_packed);
        let align = align.ok_or("with an unsupported alignment")?;
        let record = self.laid_out(all, shape, align, self.pragma_pack(tokens.start));
        match record.ok_or("of variable size")? {
            record if record.fields.is_empty() => Err("with no members".to_owned()),
            record => Ok(record),
        }
    }

    /// Those of one declaration.
    fn members(&mut self, field: &Node<StructField>) -> Read<Vec<Member>> {
        let (specified, tokens) = (
            self.specified_field(&field.node.specifiers),
            self.with_all_attributes(self.tokens(field.span)),
        );
        let declarators: Vec<_> = (field.node.declarators.iter().map(Some))
            .filter(|one| {
                one.is_some_and(|one| one.node.declarator.is_some() || one.node.bit_width.is_some())
            })
            .collect();
        let Some(first) = declarators.first().copied().flatten() else {
            // With a tag or a typedef's name, it would declare no member.
            let mut words = tokens
                .clone()
                .filter(|&at| !self.is_hidden(at))
                .map(|at| self.text.word(at));
            let is_anonymous = words
                .find(|word| matches!(*word, "struct" | "union"))
                .is_some()
                && words.next() == Some("{");
            return is_anonymous
                .then(|| self.one_member(&specified, None, tokens))
                .into_iter()
                .collect();
        };
        let first = self.tokens(first.span).start;
        let asked = self
            .member_alignment(field, first)
            .ok_or("with a member of an unsupported alignment")?;
        let end = (first..self.text.tokens.len())
            .find(|&at| self.text.word(at) == ";")
            .unwrap_or(first);
        let shared = self.has_attribute(self.outside_braces(tokens.start..first), "packed");
        let mut members = Vec::new();
        for one in declarators {
            let own = one.map_or(first..end, |one| {
                self.with_all_attributes(self.tokens(one.span))
            });
            let mut member = self.one_member(&specified, one, own.clone())?;
            (member.asked, member.is_packed) = (
                asked,
                shared || self.has_attribute(own.start.max(first)..own.end, "packed"),
            );
            if !member.field.ty.dimensions().1.is_pointer()
                && let Some(align) = self.typedef_alignment(tokens.start..first)
            {
                member.natural = align.ok_or("with a member of an unsupported alignment")?;
            }
            members.push(member);
        }
        Ok(members)
    }

    fn one_member(
        &mut self,
        specified: &Specified,
        one: Option<&Node<StructDeclarator>>,
        tokens: Range<usize>,
    ) -> Read<Member> {
        let declarator = one.and_then(|one| one.node.declarator.as_ref());
        let name = declarator.and_then(|it| declared_name(&it.node));
        let is_flexible =
            name.is_some_and(|name| self.text.word(self.tokens(name).start + 2) == "]");
        let Qualified { ty, qualifiers } = match self.declared(specified.base.clone(), declarator) {
            Declared::Unsized(element) if is_flexible && !element.ty.is_pointer() => Qualified {
                ty: element.ty.array(Expr::int(0)),
                ..element
            },
            other => other.object(),
        };
        if let Some(what) = lack(&ty).filter(|_| !ty.dimensions().1.is_pointer()) {
            return Err(format!("with a member of an unsupported type, {what}"));
        }
        let width = one
            .and_then(|one| one.node.bit_width.as_ref())
            .map(|width| {
                let width = self
                    .expr(width)
                    .ok()
                    .and_then(|width| u64::try_from(width.const_int()?).ok());
                width
                    .filter(|_| ty.is_int())
                    .ok_or("with a bit-field of an unsupported type or width")
            });
        let place = self.place(declarator.map_or(tokens, |it| self.tokens(it.span)));
        Ok(Member {
            natural: self.file.model.align(&ty),
            asked: 1,
            is_packed: false,
            width: width.transpose()?,
            field: Field {
                name: name.map_or("", |name| self.word(name)).into(),
                ty,
                qualifiers,
                offset: 0,
                bits: None,
                origin: Place {
                    spelling: specified.spelling.clone(),
                    ..place
                }
                .into(),
            },
        })
    }

    /// The alignment that all the members of one declaration ask for, whose first starts at `first`.
    fn member_alignment(&mut self, field: &Node<StructField>, first: usize) -> Option<u64> {
        let start = self.with_attributes(self.tokens(field.span)).start;
        let end = (first..self.text.tokens.len()).find(|&at| self.text.word(at) == ";")?;
        let align = self.asked_alignment(self.outside_braces(start..end).into_iter())?;
        // An attribute may also be meant for one member of several, or for a type on the way.
        let mut visible = (start..end).filter(|&at| self.file.parsed.hidden.get(at) != Some(&true));
        let is_plain = visible.all(|at| !matches!(self.text.word(at), "{" | "*"))
            && (field.node.declarators.len() == 1 || self.asked_alignment(first..end) == Some(1));
        (align == 1 || is_plain).then_some(align)
    }

    /// The type of `enum tag : type {`, which the parser did not see.
    fn underlying_type(&mut self, tokens: Range<usize>) -> Option<Type> {
        let colon = (tokens.start..tokens.start + 3).find(|&at| self.text.word(at) == ":")?;
        let written = self
            .text
            .quote(colon + 1..end_of_underlying_type(self.text, colon)? + 1);
        Some(match self.expression_aside(&format!("({written})0")) {
            Ok(zero) => zero.ty().clone(),
            Err(_) => lacking(&written),
        })
    }

    pub(super) fn enumeration(&mut self, list: &Node<EnumType>) -> Type {
        let tag = list
            .node
            .identifier
            .as_ref()
            .map(|name| format!("enum {}", self.word(name.span)));
        if list.node.enumerators.is_empty() {
            return self.named_type(&tag.unwrap_or_default()).ty;
        }
        let underlying = self.underlying_type(self.tokens(list.span));
        let (mut next, mut range) = (Some(0), Some((0, 0)));
        for enumerator in &list.node.enumerators {
            if let Some(given) = &enumerator.node.expression {
                next = self.expr(given).ok().and_then(|value| value.const_int());
            }
            let (name, value) = (
                enumerator.node.identifier.span,
                next.and_then(|value| i32::try_from(value).ok()),
            );
            let symbol = match value.zip(underlying.as_ref().unwrap_or(&Type::INT).as_int()) {
                Some((value, ty)) => Symbol::Enumerator(Expr::int_of(value.into(), ty)),
                None => Symbol::Unsupported("an enumerator that is not a known `int`".to_owned()),
            };
            self.bind(self.word(name), symbol, self.tokens(name).start);
            range = range
                .zip(value)
                .map(|((least, most), value)| (value.min(least), value.max(most)));
            next = value.map(|value| i64::from(value) + 1);
        }
        let tokens = self.tokens(list.span);
        let whole = tokens.start..self.with_all_attributes(tokens.clone()).end;
        let model = DataModel {
            short_enums: self.file.model.short_enums || self.has_attribute(whole.clone(), "packed"),
            ..self.file.model
        };
        let ty = match range {
            _ if self
                .file
                .parsed
                .attribute(whole.clone(), &[], self.text)
                .is_some()
                || self.asked_alignment(whole) != Some(1) =>
            {
                lacking("enum with an attribute that changes its size or alignment")
            }
            _ if let Some(ty) = underlying => ty,
            Some((least, most)) => Type::Int(model.enumeration(least.into(), most.into())),
            None => lacking("enum beyond int"),
        };
        tag.into_iter()
            .for_each(|tag| self.bind(&tag, Symbol::Type(ty.clone().into()), tokens.start));
        ty
    }
}
