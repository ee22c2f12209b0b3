//! What the rest of the file does with a variable: its address, its uses, and whether it can be padded.

use super::types::{Qualified, Specified, lack};
use super::{Lowerer, key};
use crate::lang::c::preprocess::Home;
use crate::loops::ir::{Place, Storage, Type, Var, VarData, VarId};
use lang_c::ast::{ArraySize, DerivedDeclarator, InitDeclarator, StorageClassSpecifier as Class};
use lang_c::span::{Node, Span};
use std::ops::Range;

impl Lowerer<'_> {
    pub(super) fn new_id(&mut self) -> VarId {
        self.tables.var_count += 1;
        VarId(self.tables.var_count - 1)
    }

    pub(super) fn new_variable(
        &mut self,
        object: Qualified,
        storage: Storage,
        specified: &Specified,
        span: Span,
    ) -> Var {
        let (name, tokens) = (self.word(span), self.tokens(span));
        let token = tokens.start;
        let is_global = matches!(storage, Storage::Global | Storage::FileStatic);
        let scope = if is_global {
            0..self.text.tokens.len()
        } else {
            token..self.item.tokens.end
        };
        let uses: Vec<usize> = self.uses_of(name, scope).collect();
        let outside = || {
            uses.iter()
                .filter(|at| is_global && !self.kernel.tokens.contains(at))
        };
        let is_static = !matches!(storage, Storage::Local | Storage::Param);
        let (symbol, linked) = (self.file.symbols.symbol(name), self.linked());
        let has_alias = is_static && self.file.symbols.aliased.contains(name)
            || is_global && linked.is_aliased(symbol);
        let is_linked = is_global && self.file.others.linked.mentions(symbol);
        VarData {
            qualifiers: object.qualifiers,
            storage,
            is_per_thread: is_static && self.file.symbols.per_thread.contains(name),
            has_alias,
            address_taken: has_alias
                || is_linked
                || self.known.address_taken.contains(&token)
                || outside().any(|&at| self.follows_ampersand(at)),
            used_elsewhere: self.known.named_by_opaque.contains(&token)
                || outside().next().is_some(),
            set_elsewhere: self.known.set_by_opaque.contains(&token),
            resizable: object.ty.is_array()
                && !has_alias
                && !is_linked
                && self.known.declarations.contains(&token)
                && !self.known.fixed.contains(&token)
                && !self.known.named_by_callee.contains(&token)
                && uses.iter().all(|&at| self.is_element(at, &object.ty)),
            origin: Place {
                spelling: specified.spelling.clone(),
                ..self.place(tokens)
            }
            .into(),
            ..VarData::local(self.new_id(), name.into(), object.ty)
        }
        .into()
    }

    /// Where a variable of that name may be used among `tokens`.
    pub(super) fn uses_of(&self, name: &str, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        let all = self.mentions.get(name).map_or(&[][..], Vec::as_slice);
        let within = all[all.partition_point(|&at| at < tokens.start)..]
            .iter()
            .copied()
            .take_while(move |&at| at < tokens.end);
        within.filter(|at| {
            !self.known.declarations.contains(at)
                && !matches!(self.file.expanded.word(at.wrapping_sub(1)), "." | "->")
        })
    }

    pub(super) fn follows_ampersand(&self, token: usize) -> bool {
        let mut before = self.file.expanded.words(0..token);
        before.rfind(|word| !matches!(*word, "(" | "__extension__")) == Some("&")
    }
    /// Whether the array that is named at a token is used for one element or member, and no address
    /// comes of that. A member that is an array stands for its address, as in `memcpy(A[0].v, ...)`.
    fn is_element(&self, token: usize, mut ty: &Type) -> bool {
        let (text, mut at) = (&self.file.expanded, token + 1);
        loop {
            let next = match (text.word(at), ty) {
                (")", Type::Struct(_)) => Some((at, ty)),
                ("[", Type::Array(element, _)) => text.closing(at).map(|end| (end, &**element)),
                (".", Type::Struct(record)) => (record.fields.iter())
                    .find(|field| *field.name == *text.word(at + 1))
                    .map(|field| (at + 1, &field.ty)),
                _ => return !ty.is_array() && !self.follows_ampersand(token),
            };
            let Some((end, part)) = next else {
                return false;
            };
            (at, ty) = (end + 1, part);
        }
    }
    pub(super) fn note_extents(
        &mut self,
        var: &Var,
        one: &Node<InitDeclarator>,
        specified: &Specified,
    ) {
        let extent = |derived: &Node<DerivedDeclarator>| match &derived.node {
            DerivedDeclarator::Array(array) => match &array.node.size {
                ArraySize::VariableExpression(size) => Some(self.tokens(size.span)),
                _ => None,
            },
            _ => None,
        };
        let extents: Vec<_> = one
            .node
            .declarator
            .node
            .derived
            .iter()
            .filter_map(extent)
            .collect();
        let home = self
            .text
            .tokens
            .get(self.tokens(one.span).start)
            .map(|token| token.home);
        let is_editable = extents.len() == var.ty.dimensions().0.len()
            && home == Some(Home::Source)
            && lack(&var.ty).is_none();
        if !is_editable || one.node.initializer.is_some() || specified.class == Some(Class::Extern)
        {
            self.tables.seen.fixed.insert(key(var));
        }
        self.tables
            .outline
            .extents
            .entry(var.id)
            .or_default()
            .push(extents);
    }
}
