//! Stand-ins for `memcpy`, `memmove`, `memset`, `memcmp` and `strlen`.

use super::Lowerer;
use super::stand_in::Recipe;
use crate::loops::ir::{Expr, Field, Form, IntType, Origin, Part, Qualifiers, Record, Type};

/// The most that one load or store moves.
const WORD: u64 = 8;
const TO: &str = "((unsigned char *)$a)";
const FROM: &str = "((const unsigned char *)$b)";

impl Lowerer<'_> {
    pub(super) fn of_bytes(&self, name: &str, arguments: &[Expr]) -> Option<Recipe> {
        let model = &self.file.model;
        let (size, to) = (
            Type::Int(model.ptrdiff.unsigned()),
            model.pointer(Type::Void, Qualifiers::default()),
        );
        let from = model.pointer(Type::Void, Qualifiers::CONST);
        // The pieces are as wide as the pointers' types allow, since the model's loads must be aligned.
        let targets = arguments.iter().filter_map(|own| own.ty().element());
        let align = targets.map(|ty| model.align(ty)).fold(WORD, u64::min);
        let count = arguments
            .last()?
            .const_int()
            .and_then(|count| u64::try_from(count).ok());
        let whole = count.filter(|count| (1..=WORD).contains(count) && count.is_multiple_of(align));
        let step = whole.unwrap_or(align);
        let piece = block(step, align);
        let pointer = model.pointer(piece.clone(), Qualifiers::default());
        let pieces = |value: &str, byte: &str| match whole {
            Some(_) => format!("$t = $a; $t[0] = {};", value.replace("$i", "0")),
            None => format!(
                "$t = $a; for ($i = 0; $i < $c / {step}; $i++) $t[$i] = {value}; \
                 for ($i = $c / {step} * {step}; $i < $c; $i++) {TO}[$i] = {byte};"
            ),
        };
        let copy = format!("$u = $b; {}", pieces("$u[$i]", &format!("{FROM}[$i]")));
        let (params, returns, body) = match name.strip_prefix("__builtin_").unwrap_or(name) {
            "memcpy" => (
                vec![to.clone(), from, size.clone()],
                to,
                format!("{copy} return $a"),
            ),
            "memmove" => (
                vec![to.clone(), from, size.clone()],
                to,
                format!(
                    "if ($a <= $b) {{ {copy} }} else \
                     for ($i = 0; $i < $c; $i++) {TO}[$c - 1 - $i] = {FROM}[$c - 1 - $i]; return $a"
                ),
            ),
            "memset" => {
                let fill: String = (0..step)
                    .map(|at| format!("$v.bytes[{at}] = $b; "))
                    .collect();
                let body = format!("{fill}{} return $a", pieces("$v", "$b"));
                (vec![to.clone(), Type::INT, size.clone()], to, body)
            }
            "memcmp" => (
                vec![from.clone(), from, size.clone()],
                Type::INT,
                format!(
                    "for ($i = 0; $i < $c; $i++) if ({TO}[$i] != {FROM}[$i]) return {TO}[$i] - {FROM}[$i]; return 0"
                ),
            ),
            "strlen" => (
                vec![model.pointer(Type::Int(model.char), Qualifiers::CONST)],
                size.clone(),
                "for ($i = 0; $a[$i]; $i++) {} return $i".to_owned(),
            ),
            _ => return None,
        };
        let mut parts = vec![Part::from(&*format!("{name}("))];
        parts.extend((0..params.len()).flat_map(|at| [Part::Converted(at), ", ".into()]));
        parts.pop();
        parts.push(")".into());
        let locals = [
            ('i', size),
            ('t', pointer.clone()),
            ('u', pointer),
            ('v', piece),
        ];
        let used = locals
            .into_iter()
            .filter(|(letter, _)| body.contains(&format!("${letter}")));
        let recipe = Recipe::new(&params, &returns, body.as_str()).written(Form::Postfix(parts));
        Some(used.fold(recipe, |recipe, (letter, ty)| recipe.with(letter, ty)))
    }
}

/// A record of plain bytes. Copying one may change an object of any type.
fn block(bytes: u64, align: u64) -> Type {
    let field = Field {
        name: "bytes".into(),
        ty: Type::Int(IntType::UChar).array(Expr::int(bytes as i64)),
        qualifiers: Qualifiers::default(),
        offset: 0,
        bits: None,
        origin: Origin::default(),
    };
    let record = Record {
        fields: vec![field],
        bytes,
        align,
        ..Record::default()
    };
    Type::Struct(record.into())
}
