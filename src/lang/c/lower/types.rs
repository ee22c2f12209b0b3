//! Specifiers and declarators as types.
//!
//! A type that the IR lacks becomes a record with no fields, named after what it is. It is an error
//! only where an expression has that type.

use super::{Lowered, Lowerer, Symbol};
use crate::loops::ir::{
    Expr, Field, FloatType, IntType, Origin, Qualifiers, Record, Shape, Spelling, Type,
};
use lang_c::ast::{
    ArraySize, DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator, Ellipsis,
    FunctionDeclarator, PointerQualifier, SpecifierQualifier, StorageClassSpecifier, TypeName,
    TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::{Node, Span};
use std::sync::Arc;

#[derive(Clone)]
pub struct Qualified {
    pub ty: Type,
    pub qualifiers: Qualifiers,
}

#[derive(Clone)]
pub struct Signature {
    pub returns: Type,
    /// None without a prototype.
    pub params: Option<Vec<Type>>,
    pub is_variadic: bool,
}

/// What a declarator declares.
#[derive(Clone)]
pub enum Declared {
    Object(Qualified),
    /// An array with `[]`, by its element.
    Unsized(Qualified),
    Function(Signature),
}

/// The part of a declaration that its declarators share.
pub struct Specified {
    pub base: Qualified,
    pub class: Option<StorageClassSpecifier>,
    pub spelling: Option<Spelling>,
}

/// A type that the IR lacks.
pub fn lacking(what: &str) -> Type {
    Type::Struct(Arc::new(Record {
        name: what.into(),
        align: 1,
        ..Record::default()
    }))
}

/// What `ty` is, or leads to, that the IR lacks.
pub fn lack(ty: &Type) -> Option<&str> {
    match ty {
        Type::Struct(record) => record.fields.is_empty().then_some(&record.name),
        _ => lack(ty.element()?),
    }
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self {
            ty,
            qualifiers: Qualifiers::default(),
        }
    }
}

impl Qualified {
    fn with(mut self, qualifier: &TypeQualifier) -> Self {
        match qualifier {
            TypeQualifier::Const => self.qualifiers.is_const = true,
            TypeQualifier::Volatile => self.qualifiers.is_volatile = true,
            TypeQualifier::Restrict => self.qualifiers.is_restrict = true,
            TypeQualifier::Atomic => self.ty = lacking("_Atomic"),
            _ => {}
        }
        self
    }
}

impl Signature {
    /// The type of such a function, which only pointers have a use for.
    pub fn as_type(&self) -> Type {
        let is_nameless = |ty: &Type| lack(ty).is_some_and(|what| !is_tag(what));
        let mut params: Vec<_> = self.params.iter().flatten().map(Type::to_string).collect();
        if (self.params.iter().flatten().chain([&self.returns])).any(is_nameless) {
            return lacking("function pointer with an unsupported type");
        }
        params.extend(self.is_variadic.then(|| "...".to_owned()));
        params.extend((params.is_empty() && self.params.is_some()).then(|| "void".to_owned()));
        let result = Field {
            name: "".into(),
            ty: self.returns.clone(),
            qualifiers: Qualifiers::default(),
            offset: 0,
            bits: None,
            origin: Origin::default(),
        };
        Type::Struct(Arc::new(Record {
            name: format!(
                "__typeof__(__typeof__({}) ({}))",
                self.returns,
                params.join(", ")
            )
            .into(),
            fields: vec![result],
            bytes: 0,
            align: 1,
            shape: Shape::Function,
        }))
    }
}

/// Whether it is `struct name` or `union name`.
fn is_tag(text: &str) -> bool {
    matches!(
        text.split(' ').collect::<Vec<_>>()[..],
        ["struct" | "union", _]
    )
}

impl Declared {
    /// As the target of a pointer or the element of an array.
    pub fn object(self) -> Qualified {
        match self {
            Self::Object(object) => object,
            Self::Unsized(_) => lacking("array of unknown size").into(),
            Self::Function(signature) => signature.as_type().into(),
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn specified(&mut self, specifiers: &[Node<DeclarationSpecifier>]) -> Specified {
        let (mut types, mut qualifiers, mut class) = (Vec::new(), Vec::new(), None);
        for specifier in specifiers {
            match &specifier.node {
                DeclarationSpecifier::TypeSpecifier(ty) => types.push(ty),
                DeclarationSpecifier::TypeQualifier(qualifier) => qualifiers.push(&qualifier.node),
                DeclarationSpecifier::StorageClass(given)
                    if given.node != StorageClassSpecifier::ThreadLocal =>
                {
                    class = Some(given.node.clone())
                }
                _ => {}
            }
        }
        Specified {
            class,
            ..self.base(&types, &qualifiers)
        }
    }

    pub(super) fn specified_field(&mut self, specifiers: &[Node<SpecifierQualifier>]) -> Specified {
        let (mut types, mut qualifiers) = (Vec::new(), Vec::new());
        for specifier in specifiers {
            match &specifier.node {
                SpecifierQualifier::TypeSpecifier(ty) => types.push(ty),
                SpecifierQualifier::TypeQualifier(qualifier) => qualifiers.push(&qualifier.node),
                SpecifierQualifier::Extension(_) => {}
            }
        }
        self.base(&types, &qualifiers)
    }

    /// The type in a cast or a `sizeof`, and how its base is written.
    pub(super) fn type_name(&mut self, name: &TypeName) -> (Type, Option<Spelling>) {
        let specified = self.specified_field(&name.specifiers);
        (
            self.declared(specified.base, name.declarator.as_ref())
                .object()
                .ty,
            specified.spelling,
        )
    }

    fn base(&mut self, types: &[&Node<TypeSpecifier>], qualifiers: &[&TypeQualifier]) -> Specified {
        let bare: Qualified = match types {
            [
                Node {
                    node: TypeSpecifier::TypedefName(name),
                    ..
                },
            ] => self.named_type(self.word(name.span)),
            [
                Node {
                    node: TypeSpecifier::Struct(record),
                    ..
                },
            ] => self.record(record).into(),
            [
                Node {
                    node: TypeSpecifier::Enum(list),
                    ..
                },
            ] => self.enumeration(list).into(),
            [
                Node {
                    node: TypeSpecifier::TypeOf(of),
                    ..
                },
            ] => match self.type_of(&of.node) {
                own if self.word(types[0].span).contains("unqual") => own.ty.into(),
                own => own,
            },
            _ => self.arithmetic(types).into(),
        };
        let written = types
            .first()
            .zip(types.last())
            .map(|(first, last)| self.tokens(Span::span(first.span.start, last.span.end)));
        let spelling = written
            .filter(|tokens| !tokens.is_empty() && bare.qualifiers == Qualifiers::default())
            .and_then(|tokens| self.type_spelling(tokens, &bare.ty));
        Specified {
            base: qualifiers
                .iter()
                .fold(bare, |base, qualifier| base.with(qualifier)),
            class: None,
            spelling,
        }
    }

    fn arithmetic(&mut self, types: &[&Node<TypeSpecifier>]) -> Type {
        use TypeSpecifier as T;
        let count = |wanted: T| types.iter().filter(|ty| ty.node == wanted).count();
        let is_special =
            |ty: &&Node<T>| matches!(ty.node, T::Complex | T::Atomic(_) | T::TS18661Float(_));
        let (special, plain): (Vec<_>, Vec<_>) = types.iter().copied().partition(is_special);
        // The parser is shown `__int128` and `_BitInt` as `_Complex`.
        if let Some(last) = special.last() {
            return match (self.word(last.span), self.arithmetic(&plain)) {
                (word, _) if special.len() > 1 => {
                    lacking(&format!("{} {word}", self.word(special[0].span)))
                }
                ("__int128", _) => self.wide(count(T::Unsigned) == 0),
                ("_BitInt", _) => lacking("_BitInt"),
                (_, Type::Float(precision)) if last.node == T::Complex => self.complex(precision),
                _ if last.node == T::Complex && plain.is_empty() => self.complex(FloatType::Double),
                _ if last.node == T::Complex => lacking("_Complex integer"),
                (word, _) => lacking(word),
            };
        }
        let signed = match () {
            () if count(T::Void) > 0 => return Type::Void,
            () if count(T::Float) > 0 => return Type::Float(FloatType::Float),
            () if count(T::Double) > 0 => {
                return Type::Float(if count(T::Long) > 0 {
                    self.file.model.long_double
                } else {
                    FloatType::Double
                });
            }
            () if count(T::Bool) > 0 => IntType::Bool,
            () if count(T::Char) > 0 => {
                if count(T::Signed) > 0 {
                    IntType::SChar
                } else {
                    self.file.model.char
                }
            }
            () if count(T::Short) > 0 => IntType::Short,
            () => self.file.model.ranks()[count(T::Long).min(2)],
        };
        Type::Int(if count(T::Unsigned) > 0 {
            signed.unsigned()
        } else {
            signed
        })
    }

    pub(super) fn named_type(&mut self, name: &str) -> Qualified {
        match self.lookup(name) {
            Some((Symbol::Type(found), _)) => Qualified {
                ty: self.completed(&found.ty),
                ..*found
            },
            None if name == "bool" && self.file.parsed.standard.has_c23_keywords() => {
                Type::Int(IntType::Bool).into()
            }
            None if matches!(name, "__int128_t" | "__uint128_t") => {
                self.wide(name == "__int128_t").into()
            }
            _ => lacking(name).into(),
        }
    }

    /// `ty`, with the body of a `struct` that was defined after the typedef or the member that names it.
    pub(super) fn completed(&self, ty: &Type) -> Type {
        match ty {
            Type::Pointer(target, qualifiers, _) => {
                self.file.model.pointer(self.completed(target), *qualifiers)
            }
            Type::Array(element, extent) => self.completed(element).array(extent.clone()),
            Type::Struct(record) if record.fields.is_empty() => match self.lookup(&record.name) {
                Some((Symbol::Type(found), _)) if is_tag(&record.name) => found.ty.clone(),
                _ => ty.clone(),
            },
            _ => ty.clone(),
        }
    }

    fn pointer(&self, to: Qualified) -> Qualified {
        self.file.model.pointer(to.ty, to.qualifiers).into()
    }

    fn type_of(&mut self, of: &TypeOf) -> Qualified {
        match of {
            TypeOf::Type(name) => {
                let base = self.specified_field(&name.node.specifiers).base;
                self.declared(base, name.node.declarator.as_ref()).object()
            }
            TypeOf::Expression(expr) => match self.unevaluated(|this| this.expr(expr)) {
                Ok(expr) => Qualified {
                    ty: expr.ty().clone(),
                    qualifiers: expr.qualifiers(),
                },
                Err(_) => lacking("typeof").into(),
            },
        }
    }

    /// Applies a declarator to its base type.
    pub(super) fn declared(
        &mut self,
        base: Qualified,
        declarator: Option<&Node<Declarator>>,
    ) -> Declared {
        let (mut made, mut next) = (Declared::Object(base), declarator);
        while let Some(Node {
            node: declarator, ..
        }) = next
        {
            let (pointers, suffixes): (Vec<_>, Vec<_>) = declarator
                .derived
                .iter()
                .partition(|it| matches!(it.node, DerivedDeclarator::Pointer(_)));
            made = pointers
                .into_iter()
                .chain(suffixes.into_iter().rev())
                .fold(made, |made, derived| self.derived(made, &derived.node));
            next = match &declarator.kind.node {
                DeclaratorKind::Declarator(inner) => Some(inner),
                _ => None,
            };
        }
        made
    }

    fn derived(&mut self, inner: Declared, derived: &DerivedDeclarator) -> Declared {
        const MAX_LEVELS: usize = 32;
        let inner = inner.object();
        if std::iter::successors(Some(&inner.ty), |ty| ty.element()).count() > MAX_LEVELS {
            return Declared::Object(lacking("array or pointer of over 32 levels").into());
        }
        match derived {
            DerivedDeclarator::Pointer(qualifiers) | DerivedDeclarator::Block(qualifiers) => {
                Declared::Object(qualifiers.iter().fold(
                    self.pointer(inner),
                    |pointer, qualifier| match &qualifier.node {
                        PointerQualifier::TypeQualifier(qualifier) => pointer.with(&qualifier.node),
                        PointerQualifier::Extension(_) => pointer,
                    },
                ))
            }
            DerivedDeclarator::Array(array) => match &array.node.size {
                ArraySize::VariableExpression(size) | ArraySize::StaticExpression(size) => {
                    match self.expr(size) {
                        Ok(extent) if !extent.has_side_effects() => Declared::Object(Qualified {
                            ty: inner.ty.array(extent),
                            ..inner
                        }),
                        _ => Declared::Unsized(inner),
                    }
                }
                _ => Declared::Unsized(inner),
            },
            DerivedDeclarator::Function(function) => Declared::Function(Signature {
                returns: inner.ty,
                params: Some(self.prototype(&function.node)),
                is_variadic: function.node.ellipsis == Ellipsis::Some,
            }),
            DerivedDeclarator::KRFunction(_) => Declared::Function(Signature {
                returns: inner.ty,
                params: None,
                is_variadic: false,
            }),
        }
    }

    fn prototype(&mut self, function: &FunctionDeclarator) -> Vec<Type> {
        let (text, item) = (self.text, self.item);
        self.within(text, item, super::Role::Caller).scoped(|this| {
            let params = function.parameters.iter().map(|param| {
                this.parameter(&param.node.specifiers, param.node.declarator.as_ref())
            });
            params
                .map(|param| param.ty.clone())
                .filter(|ty| *ty != Type::Void)
                .collect()
        })
    }

    /// A parameter's type after arrays have become pointers, and the extent that was written.
    pub(super) fn adjusted(
        &mut self,
        base: Qualified,
        declarator: Option<&Node<Declarator>>,
    ) -> (Qualified, Option<Expr>) {
        let (element, extent) = match self.declared(base, declarator) {
            Declared::Object(Qualified {
                ty: Type::Array(element, extent),
                qualifiers,
            }) => (
                Qualified {
                    ty: Type::clone(&element),
                    qualifiers,
                },
                Some(extent),
            ),
            Declared::Object(other) => return (other, None),
            Declared::Unsized(element) => (element, None),
            function @ Declared::Function(_) => (function.object(), None),
        };
        let first = declarator
            .into_iter()
            .flat_map(|it| &it.node.derived)
            .find_map(|derived| match &derived.node {
                DerivedDeclarator::Array(array) => Some(&array.node.qualifiers),
                _ => None,
            });
        (
            first
                .into_iter()
                .flatten()
                .fold(self.pointer(element), |pointer, qualifier| {
                    pointer.with(&qualifier.node)
                }),
            extent,
        )
    }

    /// Refuses a type that the IR lacks, or that cannot be written down again.
    pub(super) fn require(&self, ty: &Type, span: Span) -> Lowered<()> {
        lack(ty).map_or(Ok(()), |what| {
            self.refuse(span, format!("the type of `{}` ({what})", self.brief(span)))
        })
    }
}
