//! Expressions.

use super::builtin::unhinted;
use super::types::lack;
use super::{Lowered, Lowerer, Role, Symbol, key, literal};
use crate::lang::c::standard::is_bit_precise;
use crate::loops::ir::{BinOp, Expr, ExprKind, IntType, Origin, Place, Qualifiers, Spelling, Type};
use lang_c::ast::{
    CastExpression, ConditionalExpression, Constant, Expression, MemberExpression, MemberOperator,
};
use lang_c::span::{Node, Span};

const MAX_QUOTED_TOKENS: usize = 60;

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, node: &Node<Expression>) -> Lowered<Expr> {
        let outer = self.whole.clone();
        self.whole = outer.clone().or_else(|| Some(self.tokens(node.span)));
        let made = self.deeper(node.span, |this| this.bare_expr(node));
        self.whole = outer;
        let made = made?;
        self.require(made.ty(), node.span)?;
        if let Some(constant) = self.macro_constant(self.tokens(node.span), &made) {
            return Ok(constant);
        }
        Ok(match made.kind() {
            ExprKind::Var(_)
            | ExprKind::Index(..)
            | ExprKind::Field(..)
            | ExprKind::Assign { .. }
            | ExprKind::Call(..) => made.at(self.quoted_origin(node.span)),
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Cast(_) => made,
            _ => made.at(self.origin(self.tokens(node.span))),
        })
    }

    /// The origin of an access, a call or an assignment, which messages quote.
    pub(super) fn quoted_origin(&self, span: Span) -> Origin {
        let text = Some(self.brief(span).into());
        Place {
            text,
            ..self.place(self.tokens(span))
        }
        .into()
    }

    /// The start of the text under `span`, for a message.
    pub(super) fn brief(&self, span: Span) -> String {
        let tokens = self.tokens(span);
        let shown = tokens.start..tokens.end.min(tokens.start + MAX_QUOTED_TOKENS);
        let more = if shown == tokens { "" } else { " ..." };
        (if self.is_aside() {
            self.text.quote(shown)
        } else {
            self.file.quote(shown)
        }) + more
    }

    fn bare_expr(&mut self, node: &Node<Expression>) -> Lowered<Expr> {
        match &node.node {
            Expression::Identifier(name) => self.identifier(name.span),
            Expression::Constant(constant) => self.literal(constant),
            Expression::Member(member) => self.member(member),
            Expression::Call(call) => self.call(call),
            Expression::UnaryOperator(unary) => self.unary(unary),
            Expression::BinaryOperator(binary) => self.binary(binary),
            Expression::Cast(cast) => self.cast(cast),
            Expression::Conditional(choice) => self.conditional(choice),
            Expression::Comma(parts) if parts.len() <= MAX_QUOTED_TOKENS => {
                let parts = parts
                    .iter()
                    .map(|part| self.expr(part))
                    .collect::<Lowered<Vec<_>>>()?;
                Ok(parts
                    .into_iter()
                    .reduce(|first, second| Expr::binary(BinOp::Comma, first, second))
                    .unwrap_or_else(|| Expr::int(0)))
            }
            Expression::SizeOfTy(of) => {
                let ty = self.type_name(&of.node.0.node).0;
                self.size_of(&ty, of.span)
            }
            Expression::AlignOf(of) if let Some(value) = self.align_of(of) => Ok(value),
            Expression::OffsetOf(of) if let Some(value) = self.offset_of(of) => Ok(value),
            Expression::SizeOfVal(of) => {
                let ty = self.unevaluated(|this| this.expr(&of.node.0))?.ty().clone();
                self.size_of(&ty, of.span)
            }
            Expression::StringLiteral(_)
                if self.role == Role::Caller && self.tables.scopes.len() > 1 =>
            {
                Ok(Expr::int(0))
            }
            Expression::StringLiteral(_) => self.string_object(node.span),
            Expression::CompoundLiteral(literal) => self.compound_literal(literal),
            Expression::Statement(block) => self.scoped(|this| this.braced(block)),
            Expression::GenericSelection(selection) => {
                let chosen = self.selected(selection)?;
                self.expr(chosen)
            }
            _ => self.refuse(node.span, format!("`{}`", self.brief(node.span))),
        }
    }

    fn conditional(&mut self, choice: &Node<ConditionalExpression>) -> Lowered<Expr> {
        let (test, middle) = (
            self.expr(&choice.node.condition)?,
            &choice.node.then_expression,
        );
        let then = match self.tokens(middle.span).is_empty() {
            true if test.has_side_effects() => {
                return self.refuse(choice.span, "`?:` after a side effect");
            }
            true => test.clone(),
            false => self.expr(middle)?,
        };
        let mut arms = [then, self.expr(&choice.node.else_expression)?];
        if arms.iter().any(|arm| arm.ty().is_composite_number()) {
            let ty = self.common(arms[0].ty(), arms[1].ty());
            arms = arms.map(|arm| arm.cast(&ty));
        }
        let [then, otherwise] = arms;
        Ok(Expr::conditional(test, then, otherwise))
    }

    fn identifier(&mut self, span: Span) -> Lowered<Expr> {
        let name = self.word(span);
        match self.lookup(name).map(|(symbol, _)| symbol.clone()) {
            Some(Symbol::Table(ty)) => self.address_by_name(name, &ty, span),
            Some(Symbol::Var(var)) => {
                if self.role == Role::Callee {
                    self.tables.seen.named_by_callee.insert(key(&var));
                }
                Ok(var.expr())
            }
            Some(Symbol::Enumerator(value)) => Ok(self.fixed(self.tokens(span), value)),
            Some(Symbol::Unsupported(what)) => self.refuse(span, what),
            Some(Symbol::Function(signature)) => {
                let ty = self
                    .file
                    .model
                    .pointer(signature.as_type(), Qualifiers::default());
                self.address_by_name(name, &ty, span)
            }
            None if let Some(value) = self.keyword_constant(span) => Ok(value),
            _ => self.refuse(
                span,
                format!("`{name}`, with no declaration that can be read,"),
            ),
        }
    }

    /// `true`, `false` and `nullptr`, where they are no macros.
    fn keyword_constant(&self, span: Span) -> Option<Expr> {
        let (word, tokens) = (self.word(span), self.tokens(span));
        match word {
            _ if !self.file.parsed.standard.has_c23_keywords() => None,
            "true" | "false" => {
                let value = Expr::int_of((word == "true").into(), IntType::Bool);
                Some(self.spelled(tokens, word, value))
            }
            "nullptr" => {
                let ty = self.file.model.pointer(Type::Void, Qualifiers::default());
                Some(Expr::int(0).cast(&ty).at(self.origin(tokens)))
            }
            _ => None,
        }
    }

    fn literal(&mut self, constant: &Node<Constant>) -> Lowered<Expr> {
        let (word, model) = (self.word(constant.span), &self.file.model);
        let value = match &constant.node {
            _ if is_bit_precise(word) => {
                return self.refuse(constant.span, format!("`{word}`, a `_BitInt`,"));
            }
            Constant::Integer(integer) => literal::integer(integer, model),
            Constant::Float(float) => literal::floating(float, model),
            Constant::Character(_) => literal::character(word, model),
        };
        let Some(value) = value else {
            return self.refuse(constant.span, format!("the constant `{word}`"));
        };
        if matches!(&constant.node, Constant::Float(float) if float.suffix.imaginary) {
            return self.imaginary(value, constant.span);
        }
        Ok(self.spelled(self.tokens(constant.span), word, value))
    }

    fn size_of(&mut self, ty: &Type, span: Span) -> Lowered<Expr> {
        let size = self.file.model.ptrdiff.unsigned();
        self.note_sizeof(ty, self.tokens(span).start);
        let ty = if ty.is_pointer() {
            &Type::Int(size)
        } else {
            ty
        };
        self.require(ty, span)?;
        Ok(match ty.bytes() {
            Some(bytes) => self.fixed(self.tokens(span), Expr::int_of(bytes.into(), size)),
            None => ty.bytes_expr().cast(&Type::Int(size)),
        })
    }

    fn member(&mut self, member: &Node<MemberExpression>) -> Lowered<Expr> {
        let mut base = self.expr(&member.node.expression)?;
        if member.node.operator.node == MemberOperator::Indirect {
            base = self.dereference(base, member.span);
        }
        let name = self.word(member.node.identifier.span);
        let way = base.ty().as_record().and_then(|record| record.way_to(name));
        let Some((&last, outer)) = way.as_ref().and_then(|way| way.split_last()) else {
            return self.refuse(member.span, format!("the member `{name}`"));
        };
        let record = outer
            .iter()
            .fold(base, |base, &position| base.field(position));
        match record
            .ty()
            .as_record()
            .and_then(|own| own.fields[last].bits)
        {
            Some(_) => self.bit_field(record, last, member.span),
            None => {
                // The record that a member points to may be its own, which was not complete then.
                let field = record.field(last);
                Ok(Expr::new(field.kind().clone(), self.completed(field.ty())))
            }
        }
    }

    pub(super) fn dereference(&self, pointer: Expr, span: Span) -> Expr {
        match pointer.kind() {
            _ if pointer.ty().is_function_pointer() => pointer,
            ExprKind::Binary(BinOp::Add, base, index) => base.clone().index(index.clone()),
            ExprKind::AddressOf(object) => object.clone(),
            _ => pointer.index(
                Expr::int(0).at(Place {
                    text: Some(Expr::NO_SUBSCRIPT.into()),
                    ..self.place(self.tokens(span))
                }
                .into()),
            ),
        }
    }

    fn cast(&mut self, cast: &Node<CastExpression>) -> Lowered<Expr> {
        let (ty, spelling) = self.type_name(&cast.node.type_name.node);
        let operand = unhinted(self.expr(&cast.node.expression)?).decayed();
        if ty.as_record().is_some() && !ty.is_composite_number() && lack(&ty).is_none()
            || !self.has_steady_extents(&ty, cast.span)
        {
            return self.refuse(cast.span, format!("the cast `{}`", self.brief(cast.span)));
        }
        if operand.ty() == &ty && lack(&ty).is_none() {
            self.note_dropped_cast(&ty, self.tokens(cast.span).start);
            return Ok(operand);
        }
        Ok(operand.cast(&ty).at(Place {
            spelling,
            ..self.place(self.tokens(cast.span))
        }
        .into()))
    }

    /// The constant `value`, which the printer writes as `text`.
    pub(super) fn spelled(&self, tokens: std::ops::Range<usize>, text: &str, value: Expr) -> Expr {
        let spelling = Some(Spelling::Value(
            text.into(),
            Expr::new(value.kind().clone(), value.ty().clone()),
        ));
        value.at(Place {
            spelling,
            ..self.place(tokens)
        }
        .into())
    }
}
