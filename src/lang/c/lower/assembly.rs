//! Inline assembly, as a call that takes its inputs and gives its outputs.

use super::stand_in::{Recipe, types};
use super::{Lowered, Lowerer, key};
use crate::loops::ir::{Definition, Expr, Form, Part, Subject, Type};
use lang_c::ast::{AsmStatement, GnuAsmOperand};
use lang_c::span::{Node, Span};

/// Of a template, in the name that messages give it.
const MAX_QUOTED: usize = 40;

struct Operand {
    value: Expr,
    span: Span,
    is_output: bool,
    /// Whether an output is read too.
    is_updated: bool,
    /// Whether the instruction is given its place, and not its value.
    is_in_memory: bool,
}

impl Lowerer<'_> {
    pub(super) fn assembly(&mut self, statement: &AsmStatement, span: Span) -> Lowered<Expr> {
        let (template, operands, is_volatile, is_barrier) = match statement {
            AsmStatement::GnuBasic(template) => (template, Vec::new(), true, true),
            AsmStatement::GnuExtended(it) => {
                let all = it.outputs.iter().chain(&it.inputs).enumerate();
                let operands = all.map(|(at, one)| self.operand(one, at < it.outputs.len()));
                (
                    &it.template,
                    operands.collect::<Lowered<Vec<_>>>()?,
                    it.qualifier.is_some() || it.outputs.is_empty(),
                    it.clobbers
                        .iter()
                        .any(|one| self.string_at(one.span) == "memory"),
                )
            }
        };
        let template = self.string_at(template.span);
        if let Some(label) = named_label(&template).filter(|_| self.is_printed()) {
            return Err(format!(
                "{}: inline assembly with the label `{label}` cannot be copied; end the label's name in `%=`",
                self.text.place(self.tokens(span).start)
            ));
        }
        // One output in a register is the call's value, so that its variable may stay a plain one.
        let outputs = operands.iter().filter(|own| own.is_output).count();
        let result = operands.first().filter(|own| {
            outputs == 1 && !own.is_in_memory && !(own.is_updated && own.value.has_side_effects())
        });
        let (parts, arguments, body) = self.passed(&operands, result.is_some(), span);
        let returns = result.map_or(Type::Void, |own| own.value.ty().clone());
        let updates = result.is_some_and(|own| own.is_updated);
        let mut recipe = Recipe::intrinsic(&types(&arguments), &returns, body)
            .written(Form::Statement { parts, updates })
            .writing(is_volatile.then_some(Subject::Processor))
            .writing(is_barrier.then_some(Subject::Anything));
        let is_empty = template.trim().is_empty();
        // Code that is given an address often uses it without telling the compiler.
        recipe.is_unbounded = !is_empty
            && operands
                .iter()
                .any(|own| !own.is_in_memory && own.value.ty().is_pointer());
        if is_empty && outputs == 0 {
            recipe.definition = Definition::Library;
        }
        let quoted: String = template.chars().take(MAX_QUOTED).collect();
        let call = self.call_by_recipe(&format!("asm(\"{quoted}\")"), &recipe, &arguments, span)?;
        let call = call.at(self.quoted_origin(span));
        Ok(match result {
            Some(own) => Expr::assign(own.value.clone(), call).at(self.quoted_origin(span)),
            None => call,
        })
    }

    fn operand(&mut self, operand: &Node<GnuAsmOperand>, is_output: bool) -> Lowered<Operand> {
        let (constraint, span) = (
            self.string_at(operand.node.constraints.span),
            operand.node.variable_name.span,
        );
        let mut value = self.expr(&operand.node.variable_name)?;
        let is_bound = |var| self.text.word(key(var) + 1).trim_matches('_') == "asm";
        if self.is_printed() && value.as_var().is_some_and(is_bound) {
            return self.refuse(
                span,
                format!("inline assembly on `{value}`, a variable in a named register,"),
            );
        }
        let is_in_memory = value.is_lvalue()
            && constraint.contains(['m', 'o', 'V', 'Q', 'U', 'A'])
            && !constraint.contains(['r', 'g', 'x', '@']);
        if is_output {
            value = self.target(value, span)?;
        } else if !is_in_memory {
            value = value.decayed();
        }
        let is_updated = constraint.contains('+');
        Ok(Operand {
            value,
            span,
            is_output,
            is_updated,
            is_in_memory,
        })
    }

    /// The statement's text around its operands, the arguments for those, and a body that uses the
    /// objects among them.
    fn passed(
        &mut self,
        operands: &[Operand],
        has_result: bool,
        span: Span,
    ) -> (Vec<Part>, Vec<Expr>, String) {
        let (mut parts, mut arguments, mut body) = (Vec::new(), Vec::new(), String::new());
        let tokens = self.tokens(span);
        let mut from = tokens.start;
        for own in operands {
            let written = self.tokens(own.span);
            parts.push(Part::from(&*self.text.quote(from..written.start)));
            from = written.end;
            let at = arguments.len();
            if own.is_output && has_result {
                parts.push(Part::Result);
                arguments.extend(own.is_updated.then(|| own.value.clone()));
            } else if own.is_output || own.is_in_memory {
                let object = format!("*${}", ('a'..).nth(at).unwrap_or('a'));
                body += &if own.is_output {
                    format!("{object} = {object};")
                } else {
                    object + ";"
                };
                parts.push(Part::Object(at));
                arguments.push(self.address_of(own.value.clone()));
            } else {
                parts.push(Part::Value(at));
                arguments.push(own.value.clone());
            }
        }
        parts.push(
            self.text
                .quote(from..tokens.end)
                .trim_end_matches([';', ' '])
                .into(),
        );
        (parts, arguments, body)
    }

    /// The text between the quotes of adjacent strings, with its escapes as they are.
    fn string_at(&self, span: Span) -> String {
        let strings = self.text.words(self.tokens(span));
        strings
            .filter_map(|word| word.strip_prefix('"')?.strip_suffix('"'))
            .collect()
    }
}

/// A label that the assembler would find twice in two copies of the template.
fn named_label(template: &str) -> Option<String> {
    let lines = template.replace("\\n", ";").replace("\\t", " ");
    let labels = lines
        .split(';')
        .filter_map(|line| Some(line.split_once(':')?.0.trim()));
    let is_name = |label: &&str| {
        label.starts_with(|c: char| !c.is_ascii_digit())
            && label
                .chars()
                .all(|c| c.is_alphanumeric() || "_.$".contains(c))
    };
    labels.into_iter().find(is_name).map(String::from)
}
