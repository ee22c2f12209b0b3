//! Initialisers, with their designators resolved and their missing braces put back.

use super::builtin::unhinted;
use super::types::{Qualified, lacking};
use super::{Lowered, Lowerer, literal};
use crate::loops::ir::{Expr, Init, IntType, Shape, Type};
use lang_c::ast::{Designator, Expression, Initializer, InitializerListItem};
use lang_c::span::Node;
use std::iter::Peekable;
use std::slice;

/// A designator fills the list up to its position.
const MAX_POSITION: i64 = 1 << 22;

type Items<'a> = Peekable<slice::Iter<'a, Node<InitializerListItem>>>;

impl Lowerer<'_> {
    /// The array that `init` gives its length.
    pub(super) fn sized_by(&mut self, element: Qualified, init: &Node<Initializer>) -> Qualified {
        let longest = element.ty.clone().array(Expr::int(i32::MAX.into()));
        let ty = match self.unevaluated(|this| this.initial(&longest, init)) {
            Ok(Init::List(items)) => element.ty.array(Expr::int(items.len() as i64)),
            _ => lacking("array with an unsupported initialiser"),
        };
        Qualified { ty, ..element }
    }

    pub(super) fn initial(&mut self, ty: &Type, init: &Node<Initializer>) -> Lowered<Init> {
        match &init.node {
            Initializer::Expression(text) if is_string_for(ty, &init.node) => self.string(ty, text),
            Initializer::Expression(value) => Ok(Init::Value(unhinted(self.expr(value)?).cast(ty))),
            Initializer::List(items) => match &items[..] {
                [] if is_one_value(ty) => Ok(Init::Value(Expr::int(0).cast(ty))),
                [only] if is_one_value(ty) || is_string_for(ty, &only.node.initializer.node) => {
                    self.initial(ty, &only.node.initializer)
                }
                _ => self.list(ty, &mut items.iter().peekable(), true),
            },
        }
    }

    fn string(&mut self, ty: &Type, text: &Node<Expression>) -> Lowered<Init> {
        let parts: Option<Vec<_>> = self
            .text
            .words(self.tokens(text.span))
            .map(literal::bytes)
            .collect();
        let (Some(parts), Some(element)) = (parts, ty.element()) else {
            return self.refuse(text.span, "this string");
        };
        let bytes = parts.concat().into_iter().chain([0]).take(length(ty));
        Ok(Init::List(
            bytes
                .map(|byte| Init::Value(Expr::int_of(byte.into(), IntType::UChar).cast(element)))
                .collect(),
        ))
    }

    /// Takes the items of one array or record: all if it has braces of its own, else as many as fit.
    fn list(&mut self, ty: &Type, items: &mut Items, is_braced: bool) -> Lowered<Init> {
        let mut made = Init::List(Vec::new());
        self.fill(ty, &mut made, items, is_braced, Vec::new())?;
        Ok(made)
    }

    /// Puts items into `made`. The first goes where `way` leads, which is what is left of its designators.
    fn fill(
        &mut self,
        ty: &Type,
        made: &mut Init,
        items: &mut Items,
        is_braced: bool,
        mut way: Vec<usize>,
    ) -> Lowered<()> {
        let (mut position, mut is_first) = (0, true);
        let is_union = ty.shape() == Some(Shape::Union);
        while let Some(&item) = items.peek() {
            match &item.node.designation[..] {
                [] => {}
                designators if is_braced => way = self.way(ty, designators)?,
                _ if is_first => {}
                _ => break,
            }
            if !way.is_empty() {
                position = way.remove(0);
            } else if is_union && !is_first {
                break;
            }
            let Some(part) = part(ty, position).filter(|_| position < length(ty)) else {
                break;
            };
            let Init::List(parts) = made else {
                return self.refuse(
                    item.span,
                    "a designator of a part that has its value already",
                );
            };
            if is_union && parts.len() != position + 1 {
                parts.clear();
            }
            parts.resize(parts.len().max(position + 1), Init::List(Vec::new()));
            let init = &item.node.initializer;
            let is_whole = is_one_value(&part)
                || matches!(init.node, Initializer::List(_))
                || is_string_for(&part, &init.node)
                || self.is_value_of(&part, &init.node);
            if is_whole && way.is_empty() {
                parts[position] = self.initial(&part, init)?;
                items.next();
            } else {
                let left = items.len();
                self.fill(
                    &part,
                    &mut parts[position],
                    items,
                    false,
                    std::mem::take(&mut way),
                )?;
                if items.len() == left {
                    items.next();
                }
            }
            (position, is_first) = (position + 1, false);
            if position == length(ty) && !is_braced {
                break;
            }
        }
        Ok(())
    }

    fn is_value_of(&mut self, ty: &Type, init: &Initializer) -> bool {
        matches!((ty, init), (Type::Struct(_), Initializer::Expression(value)) if self.unevaluated(|this| this.expr(value)).is_ok_and(|value| value.ty() == ty))
    }

    /// The positions that designators lead through.
    fn way(&mut self, ty: &Type, designators: &[Node<Designator>]) -> Lowered<Vec<usize>> {
        let (mut way, mut ty) = (Vec::new(), ty.clone());
        for designator in designators {
            let positions = match (&designator.node, &ty) {
                (Designator::Index(index), _) => {
                    let position = self.expr(index)?.const_int();
                    (position.filter(|at| (0..MAX_POSITION).contains(at)))
                        .map(|at| vec![at as usize])
                }
                (Designator::Member(name), Type::Struct(record)) => {
                    record.way_to(self.word(name.span))
                }
                _ => None,
            };
            let Some(positions) = positions else {
                return self.refuse(designator.span, "this designator");
            };
            ty = positions
                .iter()
                .fold(ty, |ty, &at| part(&ty, at).unwrap_or(ty));
            way.extend(positions);
        }
        Ok(way)
    }
}

fn is_string_for(ty: &Type, init: &Initializer) -> bool {
    let is_text = matches!(ty, Type::Array(element, _) if element.is_int());
    is_text
        && matches!(init, Initializer::Expression(value) if matches!(value.node, Expression::StringLiteral(_)))
}

pub fn length(ty: &Type) -> usize {
    match ty {
        Type::Array(_, extent) => extent
            .const_int()
            .and_then(|count| usize::try_from(count).ok())
            .unwrap_or(0),
        Type::Struct(record) => record.fields.len(),
        _ => 0,
    }
}

/// The type of the value at a position. That of a bit-field is as declared.
fn part(ty: &Type, position: usize) -> Option<Type> {
    match ty {
        Type::Struct(record) => {
            let field = record.fields.get(position)?;
            Some(
                field
                    .bits
                    .map_or_else(|| field.ty.clone(), |bits| Type::Int(bits.ty)),
            )
        }
        _ => ty.element().cloned(),
    }
}

fn is_one_value(ty: &Type) -> bool {
    ty.is_scalar() || matches!(ty.shape(), Some(Shape::Complex | Shape::Wide))
}
