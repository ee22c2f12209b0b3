//! Objects that have no name: strings and compound literals. Each becomes a variable.

use super::bit_fields::has_bit_fields;
use super::types::Declared;
use super::{Lowered, Lowerer, Role, literal};
use crate::loops::ir::{
    BinOp, Expr, Init, IntType, Place, Qualifiers, Shape, Stmt, StmtKind, Storage, Type, Var,
    VarData,
};
use lang_c::ast::{CompoundLiteral, Initializer};
use lang_c::span::{Node, Span};
use std::ops::Range;

/// The most scalars that are set one by one in place of an initialiser.
const MAX_ASSIGNMENTS: usize = 64;

/// The compound literals of the statement that is being lowered.
#[derive(Default)]
pub struct Literals {
    declarations: Vec<Stmt>,
    /// The statement's tokens, if it works out one expression, once.
    once: Option<Range<usize>>,
}

impl Lowerer<'_> {
    /// Does `work` on one statement, and gives the declarations that must come before that.
    pub(super) fn with_literals<T>(
        &mut self,
        once: Option<Range<usize>>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (Vec<Stmt>, T) {
        let outer = std::mem::replace(
            &mut self.literals,
            Literals {
                declarations: Vec::new(),
                once,
            },
        );
        let made = work(self);
        (
            std::mem::replace(&mut self.literals, outer).declarations,
            made,
        )
    }

    /// Does `work` on C that is not evaluated.
    pub(super) fn unevaluated<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.with_literals(None, work).1
    }

    /// A constant array whose name is the string's own text, so that it is printed as it was.
    pub(super) fn string_object(&mut self, span: Span) -> Lowered<Expr> {
        let tokens = self.tokens(span);
        // Outside the region, a string is nearly always a message, whose statement the model passes over.
        let is_data = !self.is_printed()
            || self.is_in_region(tokens.start)
            || self.known.kept.has(tokens.start)
            || self.text.word(tokens.start - 1) == "=";
        let parts: Option<Vec<_>> = self
            .text
            .words(tokens.clone())
            .map(literal::bytes)
            .collect();
        let bytes = match parts {
            Some(parts) if is_data && !self.is_aside() => [parts.concat(), vec![0]].concat(),
            Some(_) => return self.refuse(span, "a string"),
            None => return self.refuse(span, "a string that is wide, or not in ASCII,"),
        };
        let char = Type::Int(self.file.model.char);
        let value = |&byte: &u8| Init::Value(Expr::int_of(byte.into(), IntType::UChar).cast(&char));
        let ty = char.clone().array(Expr::int(bytes.len() as i64));
        let var = Var::from(VarData {
            storage: Storage::LocalStatic,
            qualifiers: Qualifiers::CONST,
            init: Some(Init::List(bytes.iter().map(value).collect())),
            origin: self.origin(tokens.clone()),
            ..VarData::local(self.new_id(), self.text.quote(tokens).into(), ty)
        });
        self.tables.defined.insert(var.id);
        Ok(var.expr())
    }

    pub(super) fn compound_literal(&mut self, literal: &Node<CompoundLiteral>) -> Lowered<Expr> {
        let (name, tokens) = (&literal.node.type_name.node, self.tokens(literal.span));
        if self.tables.scopes.len() == 1 {
            return self.refuse(literal.span, "a compound literal outside a function");
        }
        let list = Node::new(
            Initializer::List(literal.node.initializer_list.clone()),
            literal.span,
        );
        let specified = self.specified_field(&name.specifiers);
        let ty = match self.declared(specified.base, name.declarator.as_ref()) {
            Declared::Unsized(element) => self.sized_by(element, &list).ty,
            other => other.object().ty,
        };
        self.require(&ty, literal.span)?;
        let init = self.initial(&ty, &list)?;
        let var = Var::from(VarData {
            address_taken: self.known.address_taken.contains(&tokens.start),
            origin: Place {
                spelling: specified.spelling,
                ..self.place(tokens.clone())
            }
            .into(),
            ..VarData::local(self.new_id(), self.literal_name().into(), ty.clone())
        });
        let has_effects = init
            .values(&ty)
            .iter()
            .any(|(_, value)| value.has_side_effects());
        if !has_effects && !has_bit_fields(&ty) && self.may_come_first(&tokens) {
            self.literals
                .declarations
                .push(StmtKind::Decl(var.clone(), Some(init)).into());
            return Ok(var.expr());
        }
        self.literals.declarations.push(Stmt::declare(&var, None));
        let assignments = self.assignments(var.expr(), &init, true, literal.span)?;
        let address = self.address_of(var.expr());
        let sequence = (assignments.into_iter()).rfold(address, |rest, first| {
            Expr::binary(BinOp::Comma, first, rest)
        });
        Ok(self.dereference(sequence, literal.span))
    }

    fn literal_name(&mut self) -> String {
        self.tables.literal_count += 1;
        let name = format!("literal_{}", self.tables.literal_count);
        let is_taken = self.mentions.contains_key(&*name)
            || self.text.macros.definitions(&name).next().is_some();
        if is_taken { self.literal_name() } else { name }
    }

    /// Whether the tokens are sure to be evaluated, and nothing in their statement can change them first.
    fn may_come_first(&self, tokens: &Range<usize>) -> bool {
        let Some(statement) = self
            .literals
            .once
            .clone()
            .filter(|_| self.role != Role::Caller)
        else {
            return false;
        };
        let mut depth = 0;
        let is_harmless = |at: usize| {
            let (word, next) = (self.text.word(at), self.text.word(at + 1));
            depth += i32::from(matches!(word, "(" | "[" | "{"))
                - i32::from(matches!(word, ")" | "]" | "}"));
            let is_other_call = crate::lang::c::lex::is_word(word)
                && word != "return"
                && next == "("
                && self
                    .text
                    .closing(at + 1)
                    .is_some_and(|end| !(at < tokens.start && tokens.start < end));
            let is_store = word.ends_with('=') && !matches!(word, "==" | "!=" | "<=" | ">=");
            let is_ordered = matches!(word, "?" | "&&" | "||" | "++" | "--")
                || word == "," && depth == 0
                || is_store && depth > 0;
            !is_other_call && !is_ordered
        };
        (statement.start..tokens.start)
            .chain(tokens.end..statement.end)
            .all(is_harmless)
    }

    /// What gives `object` the value `init`, one scalar at a time. Zeros are set only if it `clears`.
    pub(super) fn assignments(
        &mut self,
        object: Expr,
        init: &Init,
        clears: bool,
        span: Span,
    ) -> Lowered<Vec<Expr>> {
        let (ty, nothing) = (object.ty().clone(), Init::List(Vec::new()));
        let items = match init {
            Init::Value(value) => return Ok(vec![Expr::assign(object, value.clone())]),
            Init::List(items) if items.is_empty() && !clears => return Ok(Vec::new()),
            Init::List(_) if ty.is_scalar() => return Ok(vec![Expr::assign(object, Expr::int(0))]),
            Init::List(items) => items,
        };
        let positions = match &ty {
            Type::Struct(record) if record.shape == Shape::Union => {
                items.len().max(1) - 1..items.len().max(1)
            }
            _ => 0..super::init::length(&ty),
        };
        let mut made = Vec::new();
        for position in positions {
            let item = items.get(position).unwrap_or(&nothing);
            match (
                ty.as_record().map(|record| record.fields[position].bits),
                item,
            ) {
                (Some(Some(_)), Init::List(_)) if !clears => {}
                (Some(Some(_)), _) => {
                    let value = if let Init::Value(value) = item {
                        value.clone()
                    } else {
                        Expr::int(0)
                    };
                    let field = self.bit_field(object.clone(), position, span)?;
                    made.push(self.set_bit_field(&field, None, value, false, span)?);
                }
                (Some(None), _) => made.extend(self.assignments(
                    object.clone().field(position),
                    item,
                    clears,
                    span,
                )?),
                (None, _) => made.extend(self.assignments(
                    object.clone().index(Expr::int(position as i64)),
                    item,
                    clears,
                    span,
                )?),
            }
            if made.len() > MAX_ASSIGNMENTS {
                let what = format!(
                    "an initialiser of more than {MAX_ASSIGNMENTS} values that must be set one by one"
                );
                return self.refuse(span, what);
            }
        }
        Ok(made)
    }
}
