//! The macros that stand before and after a nest in the program.

use super::{Input, Outline};
use crate::loops::ir::{Expr, ExprKind};
use crate::runtime::adapt::analysis::{Extent, extents, paths, push_once};
use crate::runtime::adapt::rewrite::expression;

impl Outline {
    /// Its part of the header that the program includes.
    pub fn header(&self, number: usize) -> String {
        let (function, place, frame) = (
            &self.interval.function,
            self.interval.place.replace("*/", "* /"),
            &self.interval.frame,
        );
        let (begin, end) = (
            self.begin(number).join(" \\\n    "),
            self.end().join(" \\\n    "),
        );
        // Functions name the globals, which OpenMP's `default(none)` would not let the macros do.
        format!(
            "
/* {function}, {place} */
struct itercomp_frame_{number} {{
{frame}}};
extern struct itercomp_state itercomp_state_{number};
extern const struct itercomp_interval itercomp_interval_{number};
ITERCOMP_INLINE struct itercomp_state *itercomp_state_of_{number}(void) {{ return &itercomp_state_{number}; }}
ITERCOMP_INLINE const struct itercomp_interval *itercomp_interval_of_{number}(void) {{ return &itercomp_interval_{number}; }}
#define ITERCOMP_BEGIN_{number} {begin}
#define ITERCOMP_END_{number} {end}
"
        )
    }

    fn begin(&self, number: usize) -> Vec<String> {
        let inputs = &self.closed.inputs;
        let mut lines = vec![
            "{".to_owned(),
            "struct itercomp_call itercomp_call;".to_owned(),
            format!("struct itercomp_frame_{number} itercomp_frame;"),
            "enum itercomp_next itercomp_next = ITERCOMP_ORIGINAL;".to_owned(),
            format!("const unsigned long itercomp_work = {};", self.work()),
        ];
        lines.extend(self.pins());
        lines.push(format!(
            "if (!itercomp_sheltered(itercomp_state_of_{number}(), itercomp_work)) {{"
        ));
        lines.extend(
            inputs
                .iter()
                .flat_map(copy_in)
                .map(|line| format!("    {line}")),
        );
        lines.push(format!("    itercomp_next = itercomp_enter(itercomp_interval_of_{number}(), &itercomp_call, &itercomp_frame, itercomp_work);"));
        lines.extend(["}", "if (itercomp_next == ITERCOMP_DONE) {"].map(str::to_owned));
        lines.extend(inputs.iter().filter(|input| input.is_output).map(copy_out));
        lines.push("} else { {".to_owned());
        lines
    }

    /// A checkpoint reads the original's scalars from the frame.
    fn end(&self) -> Vec<String> {
        let outputs = self.closed.inputs.iter().filter(|input| input.is_output);
        let saved = outputs.map(|input| format!("    {}", store(input)));
        let before = ["}", "if (itercomp_next == ITERCOMP_WATCHED) {"].map(str::to_owned);
        let after = ["    itercomp_leave(&itercomp_call);", "} } }"].map(str::to_owned);
        before.into_iter().chain(saved).chain(after).collect()
    }

    pub(super) fn extents(&self) -> Vec<Vec<Option<Extent>>> {
        paths(&self.closed.nest)
            .iter()
            .map(|path| extents(path, &self.key))
            .collect()
    }

    /// C for the iterations of the innermost loops. A loop that the bounds do not decide counts once.
    pub(super) fn work(&self) -> String {
        let in_program = |end: &Expr| {
            expression(&end.replace(&mut |node| {
                let mut inputs = self.closed.inputs.iter();
                let Input { var, value, .. } =
                    inputs.find(|own| Some(&own.var) == node.as_var())?;
                Some(var.with(|var| var.name = value.as_str().into()).expr())
            }))
        };
        let product = |path: &Vec<Option<Extent>>| {
            let trips = path.iter().flatten().map(|extent| {
                let (low, high) = (in_program(&extent.low), in_program(&extent.high));
                format!("itercomp_trips({low}, {high})")
            });
            trips
                .reduce(|a, b| format!("{a} * {b}"))
                .unwrap_or_else(|| "1".to_owned())
        };
        self.extents()
            .iter()
            .map(product)
            .collect::<Vec<_>>()
            .join(" + ")
    }

    /// The versions have these constants and sizes built in, so another build must not change them.
    fn pins(&self) -> Vec<String> {
        let mut pins = Vec::new();
        self.original.walk_exprs(&mut |expr| {
            let is_name = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || c == '_') && !text.starts_with(char::is_numeric);
            let is_number = matches!(expr.kind(), ExprKind::Int(_)) || matches!(expr.kind(), ExprKind::Float(bits) if f64::from_bits(*bits).is_finite());
            if let Some(name) = expr.origin().spelling().filter(is_name).filter(|_| is_number) {
                push_once(&mut pins, format!("({name}) == {}", expression(expr)));
            }
        });
        let is_plain = |input: &&Input| input.value == *input.var.name;
        for Input { var, value, .. } in self.closed.inputs.iter().filter(is_plain) {
            let (star, ty) = var.ty.element().map_or(("", &var.ty), |ty| ("*", ty));
            let pin = |bytes| format!("sizeof({star}{value}) == {bytes}");
            pins.extend(ty.bytes().map(pin));
        }
        pins.into_iter()
            .map(|pin| format!("ITERCOMP_PIN({pin});"))
            .collect()
    }
}

pub fn store(input: &Input) -> String {
    let cast = if input.var.ty.is_arithmetic() {
        ""
    } else {
        "(void *)(unsigned long)"
    };
    format!("itercomp_frame.{} = {cast}{};", input.field(), input.value)
}

pub fn copy_in(input: &Input) -> Vec<String> {
    let (field, mut lines) = (input.field(), vec![store(input)]);
    if let Some(address) = &input.address {
        lines.push(format!(
            "itercomp_frame.at_{field} = (void *)(unsigned long){address};"
        ));
        lines.extend(input.is_output.then(|| format!("__builtin_memcpy(&itercomp_frame.old_{field}, &itercomp_frame.{field}, sizeof itercomp_frame.{field});")));
    }
    lines
}

/// Another thread may use a variable that this call did not write, so it gets no write now.
pub fn copy_out(input: &Input) -> String {
    let (name, field) = (&input.value, input.field());
    let assignment = format!("{name} = itercomp_frame.{field};");
    match input.address {
        Some(_) => format!(
            "    if (__builtin_memcmp(&itercomp_frame.old_{field}, &itercomp_frame.{field}, sizeof {name})) {{ {assignment} }}"
        ),
        None => format!("    {assignment}"),
    }
}
