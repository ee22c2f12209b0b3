//! The declarations that a nest needs once it is taken out of its file.

use crate::loops::ir::{
    Callee, DataModel, Definition, Expr, ExprKind, Field, Record, Shape, Stmt, StmtKind, Type,
};
use crate::runtime::adapt::analysis::push_once;
use crate::runtime::adapt::rewrite::{declaration, define, printer};

#[derive(Default)]
pub struct Prelude {
    /// Each after those that it needs.
    declarations: Vec<String>,
    /// The names that they bring into the file.
    pub names: Vec<String>,
}

impl Prelude {
    pub fn of(nest: &Stmt) -> Result<Self, String> {
        let mut prelude = Self::default();
        prelude.body(std::slice::from_ref(nest), false)?;
        Ok(prelude)
    }

    pub fn text(&self, minds_float_environment: bool) -> String {
        // A file that names this function is rewritten with care for the rounding mode.
        let mark = minds_float_environment.then_some("int fesetround(int);");
        let lines = self.declarations.iter().map(String::as_str).chain(mark);
        lines.map(|line| format!("{line}\n")).collect()
    }
    /// The nest gets its constant tables as arguments, but a function that it calls needs copies.
    fn body(&mut self, body: &[Stmt], copies_tables: bool) -> Result<(), String> {
        let (mut nodes, mut declared) = (Vec::<&Expr>::new(), Vec::new());
        for stmt in body {
            stmt.walk_exprs(&mut |expr| nodes.push(expr));
            stmt.walk(&mut |stmt| declared.extend(stmt.declared()));
        }
        declared
            .into_iter()
            .map(|var| &var.ty)
            .chain(nodes.iter().map(|node| node.ty()))
            .try_for_each(|ty| self.ty(ty))?;
        for node in nodes {
            match node.kind() {
                ExprKind::Call(callee, _) => self.callee(callee)?,
                ExprKind::Var(var) if var.name.ends_with('"') => {
                    return Err("it has a string".to_owned());
                }
                ExprKind::Var(var) if copies_tables && var.is_static() => {
                    let table =
                        printer().lines(&[StmtKind::Decl(var.clone(), var.init.clone()).into()]);
                    self.add(&var.name, format!("static {}", table.concat()))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, declaration: String) -> Result<(), String> {
        if !self.declarations.contains(&declaration) && self.names.iter().any(|known| known == name)
        {
            return Err(format!("it uses two things named `{name}`"));
        }
        push_once(&mut self.names, name.to_owned());
        push_once(&mut self.declarations, declaration);
        Ok(())
    }

    fn callee(&mut self, callee: &Callee) -> Result<(), String> {
        match callee {
            Callee::Math(function) if !function.name.starts_with("__builtin_") => {
                let operands = vec![function.operand.to_string(); function.arity].join(", ");
                push_once(
                    &mut self.declarations,
                    format!("{} {}({operands});", function.result, function.name),
                );
                Ok(())
            }
            Callee::Defined(function)
                if function.form.is_some() || function.definition == Definition::Intrinsic =>
            {
                Err(format!("it has `{}`", function.name))
            }
            Callee::Defined(function) if function.definition == Definition::Library => {
                let name = &*function.name;
                if name == "assert" {
                    return Err("it has an `assert`".to_owned());
                }
                if !name.starts_with("__builtin_") {
                    let types: Vec<_> =
                        function.params.iter().map(|it| it.ty.to_string()).collect();
                    let prototype = format!("{} {name}({});", function.returns, types.join(", "));
                    push_once(&mut self.declarations, prototype);
                }
                Ok(())
            }
            Callee::Defined(function) => {
                function
                    .params
                    .iter()
                    .map(|param| &param.ty)
                    .chain([&function.returns])
                    .try_for_each(|ty| self.ty(ty))?;
                self.body(&function.body, true)?;
                let head = format!("static inline {} {}", function.returns, function.name);
                self.add(
                    &function.name,
                    define(&head, &function.params, &function.body),
                )
            }
            _ => Ok(()),
        }
    }

    fn ty(&mut self, ty: &Type) -> Result<(), String> {
        let Type::Struct(record) = ty else {
            return ty.element().map_or(Ok(()), |element| self.ty(element));
        };
        if is_opaque(ty) {
            return Err("it uses a type whose members are not known".to_owned());
        }
        let is_plain = |field: &Field| field.bits.is_none() && !field.name.is_empty();
        if record.shape != Shape::Struct
            || record.name.contains('{')
            || !record.fields.iter().all(is_plain)
        {
            return Err(format!(
                "it uses `{ty}`, which is no `struct` of plain members"
            ));
        }
        if !has_usual_layout(record) {
            return Err("it uses a `struct` with an alignment of its own".to_owned());
        }
        record
            .fields
            .iter()
            .filter(|field| !is_opaque(&field.ty))
            .try_for_each(|field| self.ty(&field.ty))?;
        let fields = members(record);
        match record.name.strip_prefix("struct ") {
            _ if record.name.is_empty() => Ok(()),
            Some(tag) => self.add(tag, format!("struct {tag} {{{fields} }};")),
            None => self.add(
                &record.name,
                format!("typedef struct {{{fields} }} {};", record.name),
            ),
        }
    }
}

/// Whether declaring the members again, with no attributes, puts them where they are.
fn has_usual_layout(record: &Record) -> bool {
    let align = |field: &Field| DataModel::LP64.align(&field.ty);
    let follows = |pair: &[Field]| {
        let end = pair[0].offset + pair[0].ty.bytes().unwrap_or(0);
        pair[1].offset <= end.next_multiple_of(align(&pair[1]))
    };
    record
        .fields
        .iter()
        .any(|field| record.align <= align(field))
        && record
            .fields
            .iter()
            .all(|field| align(field) <= record.align && field.offset.is_multiple_of(align(field)))
        && record.fields.windows(2).all(follows)
}

fn is_opaque(ty: &Type) -> bool {
    matches!(ty, Type::Struct(record) if record.fields.is_empty())
        || ty.element().is_some_and(is_opaque)
}

fn members(record: &Record) -> String {
    let member = |field: &Field| {
        format!(
            " {};",
            declaration(&written_out(&field.ty), field.qualifiers, &field.name)
        )
    };
    record.fields.iter().map(member).collect()
}

/// A member's type. A pointer that the nest cannot follow needs only its size, and a struct with no
/// name is defined in place.
fn written_out(ty: &Type) -> Type {
    match ty {
        Type::Array(element, extent) => written_out(element).array(extent.clone()),
        _ if is_opaque(ty) => Type::Void.pointer(),
        Type::Struct(record) if record.name.is_empty() => {
            named(record, &format!("struct {{{} }}", members(record)))
        }
        _ => ty.clone(),
    }
}

pub fn named(record: &Record, name: &str) -> Type {
    Type::Struct(
        Record {
            name: name.into(),
            ..record.clone()
        }
        .into(),
    )
}
