//! Adding to a preprocessed file the calls that tell the recorder where its objects are.

use crate::lang::c::parse::{Item, Parsed, declared_name};
use crate::lang::c::preprocess::{Expanded, Home};
use crate::loops::ir::{Kernel, Storage, Var};
use lang_c::ast::{
    BlockItem, CompoundLiteral, Declaration, DerivedDeclarator, ExternalDeclaration,
    InitDeclarator, Statement,
};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};
use std::collections::BTreeMap;

const PROTOTYPES: &str = "void itercomp_note(int, const volatile void *, __typeof__(sizeof 0), int); \
    int itercomp_begin(void *); void itercomp_end(int *); \
    void itercomp_globals(void (*)(const volatile void *)); \
    void itercomp_loops(unsigned long); \
    unsigned long itercomp_reached(const volatile void **, void (*)(void (*)(const volatile void *)));\n";
const BEGIN: &str = " int itercomp_first __attribute__((__cleanup__(itercomp_end))) = \
    itercomp_begin(__builtin_frame_address(0)); ";
/// What is declared with one of these has no address on the stack.
const NOT_ON_STACK: [&str; 5] = ["typedef", "extern", "static", "register", "__label__"];
/// A variable that is declared with these alone is a number.
#[rustfmt::skip]
const OF_NUMBERS: [&str; 10] = [
    "char", "short", "int", "long", "float", "double", "signed", "unsigned", "const", "volatile",
];

/// The text of a file, with notes of its functions' variables. If it is the kernel's, with the call that
/// records that too, and these globals.
pub fn instrument(text: &Expanded, parsed: &Parsed, kernel: Option<(&Kernel, &[Var])>) -> String {
    // What goes after each token.
    let mut additions = BTreeMap::<usize, String>::new();
    for item in parsed.items.iter().filter(|item| item.home != Home::System) {
        let (Some(body), Ok(ExternalDeclaration::FunctionDefinition(function))) =
            (&item.body, &item.tree)
        else {
            continue;
        };
        let has_alloca = text
            .words(body.clone())
            .any(|word| word.ends_with("alloca"));
        let name = item.function_name(text, &parsed.hidden);
        let own = kernel.filter(|(kernel, _)| Some(&*kernel.name) == name);
        // Nothing may stand between the loops of a directive.
        let is_directive = |at| text.pragma(at).is_some_and(|own| own.starts_with("omp"));
        let marks_loops = own.is_some() && !body.clone().any(is_directive);
        let mut notes = Notes {
            marks_loops,
            text,
            item,
            made: Vec::new(),
            has_nameless: has_alloca,
        };
        notes.visit_statement(&function.node.statement.node, &function.node.statement.span);
        let first = own.map(|(kernel, _)| (body.start, reached(kernel, marks_loops)));
        let begin =
            (notes.has_nameless || !notes.made.is_empty()).then(|| (body.start, BEGIN.to_owned()));
        for (token, code) in begin.into_iter().chain(first).chain(notes.made) {
            additions.entry(token).or_default().push_str(&code);
        }
    }
    let (mut made, mut copied) = (PROTOTYPES.to_owned(), 0);
    for (token, code) in additions {
        let end = text.tokens[token].bytes.end;
        made.extend([&text.text[copied..end], &code]);
        copied = end;
    }
    made.push_str(&text.text[copied..]);
    made.extend(kernel.map(|(_, globals)| list(globals)));
    // The macros have been expanded, and must not be again.
    let is_kept = |line: &&str| !line.starts_with("#define ") && !line.starts_with("#undef ");
    made.lines()
        .flat_map(|line| [Some(line).filter(is_kept).unwrap_or(""), "\n"])
        .collect()
}

/// It copies the parameters, since one that is `register` has no address.
fn reached(kernel: &Kernel, marks_loops: bool) -> String {
    let (mut copies, mut addresses) = (String::new(), String::new());
    for (number, param) in kernel.params.iter().enumerate() {
        copies += &match &*param.name {
            "" => format!("long double itercomp_{number}[64] = {{0}}; "),
            name => format!("__typeof__({name}) itercomp_{number} = {name}; "),
        };
        addresses += &format!("&itercomp_{number}, ");
    }
    let at_once = if marks_loops {
        ""
    } else {
        "itercomp_loops(0); "
    };
    format!(
        " unsigned long itercomp_number; {{ {copies}const volatile void *itercomp_all[] = {{{addresses}0}}; \
         itercomp_number = itercomp_reached(itercomp_all, itercomp_globals); }} {at_once}"
    )
}

/// It stands at the file's end, where every global is declared and none is hidden.
fn list(globals: &[Var]) -> String {
    let call = |var: &Var| match (var.storage, &var.name) {
        (Storage::LocalStatic, name) => format!(
            "{{ extern char itercomp_at_{name}[] __asm__(\"{name}\"); itercomp_list(itercomp_at_{name}); }} "
        ),
        (_, name) => format!("itercomp_list(&{name}); "),
    };
    let calls: String = globals.iter().map(call).collect();
    format!("\nvoid itercomp_globals(void (*itercomp_list)(const volatile void *)) {{ {calls}}}\n")
}

/// The notes for one function.
struct Notes<'a> {
    text: &'a Expanded,
    item: &'a Item,
    made: Vec<(usize, String)>,
    /// Whether it has objects that no declaration names.
    has_nameless: bool,
    /// Whether each pass of a loop is to tell the recorder so.
    marks_loops: bool,
}

impl Notes<'_> {
    /// The note for a variable, if a pointer may lead to it.
    fn note(
        &self,
        declaration: &Declaration,
        one: &InitDeclarator,
        is_unset: bool,
    ) -> Option<String> {
        let declarator = &one.declarator.node;
        let name = self
            .text
            .word(self.item.tokens_of(declared_name(declarator)?).start);
        let mut words = (declaration.specifiers.iter())
            .map(|it| self.text.word(self.item.tokens_of(it.span).start));
        let has = |is_it: fn(&DerivedDeclarator) -> bool| {
            declarator.derived.iter().any(|it| is_it(&it.node))
        };
        let is_function = has(|it| {
            matches!(
                it,
                DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_)
            )
        });
        if is_function || words.clone().any(|word| NOT_ON_STACK.contains(&word)) {
            return None;
        }
        let is_scalar = !has(|it| matches!(it, DerivedDeclarator::Array(_)))
            && (!declarator.derived.is_empty() || words.all(|word| OF_NUMBERS.contains(&word)));
        let is_addressed = |at: usize| {
            self.text.word(at) == name
                && self.text.words(0..at).rfind(|word| *word != "(") == Some("&")
        };
        let is_unset = u8::from(is_unset);
        (!is_scalar || self.item.tokens.clone().any(is_addressed))
            .then(|| format!(" itercomp_note(itercomp_first, &{name}, sizeof {name}, {is_unset});"))
    }
}

impl<'ast> Visit<'ast> for Notes<'_> {
    fn visit_block_item(&mut self, item: &'ast BlockItem, span: &'ast Span) {
        visit::visit_block_item(self, item, span);
        let BlockItem::Declaration(declaration) = item else {
            return;
        };
        let (end, all) = (
            self.item.tokens_of(declaration.span).end - 1,
            &declaration.node.declarators,
        );
        // Zeroing comes after the whole declaration, where a call may have written to the variable.
        let has_call = |one: &Node<InitDeclarator>| {
            let value = one
                .node
                .initializer
                .iter()
                .flat_map(|it| self.item.tokens_of(it.span));
            value.into_iter().any(|at| self.text.word(at) == "(")
        };
        let last_call = all.iter().rposition(has_call);
        for (position, one) in all.iter().enumerate() {
            let is_unset = one.node.initializer.is_none() && last_call < Some(position);
            let note = self.note(&declaration.node, &one.node, is_unset);
            self.made.extend(note.map(|note| (end, note)));
        }
    }

    fn visit_statement(&mut self, statement: &'ast Statement, span: &'ast Span) {
        let body = match statement {
            Statement::For(own) => Some(&own.node.statement),
            Statement::While(own) => Some(&own.node.statement),
            Statement::DoWhile(own) => {
                let test = self.item.tokens_of(own.node.expression.span);
                (!self.text.words(test).eq(["0"])).then_some(&own.node.statement)
            }
            _ => None,
        };
        if let Some(body) = body.filter(|_| self.marks_loops) {
            let ends_header = |at: &usize| matches!(self.text.word(*at), ")" | "do");
            let end = (0..self.item.tokens_of(body.span).start).rfind(ends_header);
            let mark = " if (itercomp_loops(itercomp_number), 0) ; else ";
            self.made.extend(end.map(|end| (end, mark.to_owned())));
        }
        visit::visit_statement(self, statement, span);
    }

    fn visit_compound_literal(&mut self, literal: &'ast CompoundLiteral, span: &'ast Span) {
        self.has_nameless = true;
        visit::visit_compound_literal(self, literal, span);
    }
}
