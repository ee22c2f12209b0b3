//! Statements and declarations as C. `print_expr.rs` has the expressions.

use super::print_expr::{ASSIGNMENT, COMMA};
use super::{
    Callee, Dialect, Expr, Field, For, Form, Function, Init, Kernel, Name, Origin, Qualifiers,
    Record, Reserved, Shape, Spelling, Stmt, StmtKind, Type, Var, VarId, While,
};
use std::collections::BTreeMap;
use std::fmt;

/// Writes C, giving each declared variable a name that captures no other.
#[derive(Clone)]
pub struct Printer {
    reserved: Reserved,
    /// The variables in scope, innermost last, with their printed names.
    scope: Vec<(VarId, Name)>,
    /// Names that stand for something else than a variable.
    other_names: Vec<Name>,
    /// Whether constants and types are written as the user wrote them: `N`, `size_t`.
    pub spelled: bool,
    /// One level of indentation.
    pub indent: String,
    pub dialect: Dialect,
    /// Lines to go above the first copy of a statement, by the offset of its place.
    pub comments: BTreeMap<Option<usize>, Vec<String>>,
}

impl Default for Printer {
    fn default() -> Self {
        Self::new(Reserved::default())
    }
}

impl Printer {
    /// A printer whose new names are not among `reserved`.
    pub fn new(reserved: Reserved) -> Self {
        Self {
            reserved,
            scope: Vec::new(),
            other_names: Vec::new(),
            spelled: true,
            indent: "    ".to_owned(),
            dialect: Dialect::default(),
            comments: BTreeMap::new(),
        }
    }

    /// The lines of `body`, which may use variables that are declared outside it. What it declares
    /// stays in scope for later calls.
    pub fn lines(&mut self, body: &[Stmt]) -> Vec<String> {
        self.note_outer_names(body);
        body.iter().flat_map(|stmt| self.stmt(stmt)).collect()
    }

    /// The lines of `body` in braces.
    pub fn block(&mut self, head: &str, body: &[Stmt]) -> Vec<String> {
        let outer = self.scope.len();
        let inner = self.lines(body);
        self.scope.truncate(outer);
        self.braced(head, inner)
    }

    /// `lines`, indented and in braces.
    pub fn braced(&self, head: &str, lines: Vec<String>) -> Vec<String> {
        let inner = lines
            .into_iter()
            .map(|line| [&*self.indent, &line].concat());
        [format!("{head}{{")]
            .into_iter()
            .chain(inner)
            .chain(["}".to_owned()])
            .collect()
    }

    /// Keeps later declarations from taking `name`.
    pub fn avoid(&mut self, name: &Name) {
        if !self.other_names.contains(name) {
            self.other_names.push(name.clone());
        }
    }

    /// The name that `var` is printed with.
    pub fn name<'a>(&'a self, var: &'a Var) -> &'a str {
        self.scope
            .iter()
            .rfind(|(id, _)| *id == var.id)
            .map_or(&var.name, |(_, name)| name)
    }

    pub(super) fn note_outer_names(&mut self, body: &[Stmt]) {
        let mut free = Vec::new();
        super::check::free_variables(body, &mut Vec::new(), &mut |var| free.push(var));
        for var in free {
            if !self.scope.iter().any(|(id, _)| *id == var.id) {
                self.scope.push((var.id, var.name.clone()));
            }
        }
        for stmt in body {
            stmt.walk(&mut |stmt| {
                stmt.declared()
                    .into_iter()
                    .for_each(|var| self.avoid_spelling(&var.origin))
            });
            stmt.walk_exprs(&mut |expr| match expr.kind() {
                super::ExprKind::Call(Callee::Defined(function), _)
                    if function.form == Some(Form::Braced) =>
                {
                    self.note_inlined_names(function)
                }
                super::ExprKind::Call(callee, _) => self.avoid(&callee.name().into()),
                super::ExprKind::Var(_) => {}
                _ => self.avoid_spelling(expr.origin()),
            });
        }
    }

    /// The body of a statement expression names globals, types and functions, which nothing may hide.
    fn note_inlined_names(&mut self, function: &Function) {
        let outer = self.scope.len();
        self.note_outer_names(&function.body);
        for (id, name) in self.scope.split_off(outer) {
            if function.params.iter().all(|param| param.id != id) {
                self.avoid(&name);
            }
        }
        (function.params.iter()).for_each(|param| self.avoid_spelling(&param.origin));
    }

    fn avoid_spelling(&mut self, origin: &Origin) {
        let words = origin
            .spelling()
            .unwrap_or_default()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words
            .filter(|word| !word.is_empty())
            .for_each(|word| self.avoid(&word.into()));
    }

    fn bind(&mut self, var: &Var) {
        let taken = |name: &str| {
            self.scope
                .iter()
                .map(|(_, other)| other)
                .chain(&self.other_names)
                .any(|other| **other == *name)
        };
        let name = if taken(&var.name) {
            self.reserved.unused(&var.name, taken)
        } else {
            var.name.clone()
        };
        self.scope.push((var.id, name));
    }

    fn nested(&mut self, head: &str, body: &[Stmt]) -> Vec<String> {
        let outer = self.scope.len();
        let inner = body.iter().flat_map(|stmt| self.stmt(stmt)).collect();
        self.scope.truncate(outer);
        self.braced(head, inner)
    }

    fn stmt(&mut self, stmt: &Stmt) -> Vec<String> {
        let offset = stmt.origin().place().map(|place| place.offset);
        match self.comments.remove(&offset) {
            Some(above) => [above, self.uncommented(stmt)].concat(),
            None => self.uncommented(stmt),
        }
    }

    fn uncommented(&mut self, stmt: &Stmt) -> Vec<String> {
        vec![match stmt.kind() {
            _ if let Some((directive, body)) = stmt.as_construct() => {
                let lines = match body {
                    [] => Vec::new(),
                    // `atomic` takes no braces.
                    [only] if matches!(only.kind(), StmtKind::Expr(_)) => self.stmt(only),
                    _ => self.nested("", body),
                };
                return with_pragmas(std::slice::from_ref(directive), lines);
            }
            StmtKind::Block(body) => return self.nested("", body),
            StmtKind::If(test, then, otherwise) => return self.branch(test, then, otherwise),
            StmtKind::For(counted) => return with_pragmas(&counted.pragmas, self.counted(counted)),
            StmtKind::While(other) => return with_pragmas(&other.pragmas, self.uncounted(other)),
            StmtKind::Expr(expr) if let Some(text) = self.as_statement(expr) => text + ";",
            StmtKind::Expr(expr) => format!("{};", self.effect(expr)),
            StmtKind::Decl(var, init) => format!("{};", self.define(var, init.as_ref())),
            StmtKind::Break => "break;".to_owned(),
            StmtKind::Continue => "continue;".to_owned(),
            StmtKind::Return(None) => "return;".to_owned(),
            StmtKind::Return(Some(value)) => format!("return {};", self.converted(value, COMMA)),
            StmtKind::Opaque { why, .. } => format!("/* {why} */;"),
        }]
    }

    fn branch(&mut self, test: &Expr, then: &[Stmt], otherwise: &[Stmt]) -> Vec<String> {
        let mut lines = self.nested(&format!("if ({}) ", self.test(test)), then);
        let mut rest = match otherwise {
            [] => return lines,
            [chained] if matches!(chained.kind(), StmtKind::If(..)) => self.stmt(chained),
            _ => self.nested("", otherwise),
        };
        lines.pop();
        rest[0].insert_str(0, "} else ");
        [lines, rest].concat()
    }

    fn counted(&mut self, counted: &For) -> Vec<String> {
        let outer = self.scope.len();
        let first = match (&counted.init, counted.declares) {
            (init, true) => self.define(&counted.var, init.clone().map(Init::Value).as_ref()),
            (Some(init), false) => self.effect(&Expr::assign(counted.var.expr(), init.clone())),
            (None, false) => String::new(),
        };
        let head = format!(
            "for ({first}; {}; {}) ",
            self.test(&counted.cond),
            self.effect(&counted.advance())
        );
        let lines = self.nested(&head, &counted.body);
        self.scope.truncate(outer);
        lines
    }

    fn uncounted(&mut self, other: &While) -> Vec<String> {
        let test = self.test(&other.cond);
        let step = other.step.as_ref().map(|step| self.effect(step));
        match (step, other.tests_first) {
            (Some(step), true) => self.nested(&format!("for (; {test}; {step}) "), &other.body),
            (None, true) => self.nested(&format!("while ({test}) "), &other.body),
            (step, false) => {
                let step = step.map(|step| step + ", ").unwrap_or_default();
                let mut lines = self.nested("do ", &other.body);
                lines.pop();
                lines.push(format!("}} while ({step}{test});"));
                lines
            }
        }
    }

    fn define(&mut self, var: &Var, init: Option<&Init>) -> String {
        self.bind(var);
        // `int *` and `int32_t *` are one type on some targets only, so a pointer follows its value.
        let origin = match init {
            Some(Init::Value(value)) if var.ty.is_pointer() && var.origin.place().is_none() => {
                value.declaration().unwrap_or(&var.origin)
            }
            _ => &var.origin,
        };
        let declaration = self.declaration(&var.ty, var.qualifiers, self.name(var), origin);
        match init {
            Some(init) => format!("{declaration} = {}", self.init(init, &var.ty)),
            None => declaration,
        }
    }

    fn init(&self, init: &Init, ty: &Type) -> String {
        let items = match init {
            Init::Value(value) => return self.converted(value, ASSIGNMENT),
            Init::List(items) => items,
        };
        let part = |at: usize| match ty {
            Type::Struct(record) => &record.fields[at].ty,
            _ => ty.element().unwrap_or(ty),
        };
        let texts = (items.iter().enumerate()).map(|(at, item)| self.init(item, part(at)));
        match (ty.as_record(), items.len()) {
            (_, 0) => "{0}".to_owned(),
            (Some(record), _) if record.shape == Shape::Vector => texts.collect(),
            (Some(record), 2..) if record.shape == Shape::Union => {
                let mut members = self.designated(items, record);
                members.extend(members.is_empty().then(|| "0".to_owned()));
                format!("{{{}}}", members.join(", "))
            }
            _ => format!("{{{}}}", texts.collect::<Vec<_>>().join(", ")),
        }
    }

    /// `.name = value` for each member that has one, also within anonymous members.
    fn designated(&self, items: &[Init], record: &Record) -> Vec<String> {
        let one = |(item, field): (&Init, &Field)| match (item, &field.ty) {
            (Init::List(inner), _) if inner.is_empty() => Vec::new(),
            (Init::List(inner), Type::Struct(anonymous)) if field.name.is_empty() => {
                self.designated(inner, anonymous)
            }
            _ => vec![format!(".{} = {}", field.name, self.init(item, &field.ty))],
        };
        items.iter().zip(&record.fields).flat_map(one).collect()
    }

    /// `ty name`, inside out as C has it, with the spelling that `origin` has for a part of the type.
    pub fn declaration(
        &self,
        ty: &Type,
        qualifiers: Qualifiers,
        name: &str,
        origin: &Origin,
    ) -> String {
        let words = [
            (qualifiers.is_const, "const "),
            (qualifiers.is_volatile, "volatile "),
            (qualifiers.is_restrict, "restrict "),
        ];
        let words: String = words
            .iter()
            .filter(|(present, _)| *present)
            .map(|(_, word)| *word)
            .collect();
        let base: &str = match (ty, origin.written()) {
            (_, Some(Spelling::Type(text, meant))) if self.spelled && meant == ty => text,
            (Type::Void, _) => "void",
            (Type::Int(int), _) => (self.dialect.exact_name(*int).filter(|_| self.spelled))
                .unwrap_or(self.dialect.keywords(*int).name()),
            (Type::Float(float), _) => float.name(),
            (Type::Struct(record), _) => &record.name,
            (Type::Array(element, extent), _) => {
                let name = format!("{name}[{}]", self.expr(extent, ASSIGNMENT));
                return self.declaration(element, qualifiers, &name, origin);
            }
            (Type::Pointer(target, inner, _), _) => {
                let name = if target.is_array() {
                    format!("(*{words}{name})")
                } else {
                    format!("*{words}{name}")
                };
                return self.declaration(target, *inner, &name, origin);
            }
        };
        format!("{words}{base} {name}").trim_end().to_owned()
    }
}

fn with_pragmas(pragmas: &[Name], lines: Vec<String>) -> Vec<String> {
    pragmas
        .iter()
        .map(|pragma| format!("#pragma {pragma}"))
        .chain(lines)
        .collect()
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Printer::default().declaration(
            self,
            Qualifiers::default(),
            "",
            &Origin::default(),
        ))
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Printer::default().converted(self, COMMA))
    }
}

impl fmt::Display for Stmt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            &Printer::default()
                .lines(std::slice::from_ref(self))
                .join("\n"),
        )
    }
}

/// The body, for reading after each step of a rewrite.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            &Printer::new(self.reserved.clone())
                .lines(&self.body)
                .join("\n"),
        )
    }
}
