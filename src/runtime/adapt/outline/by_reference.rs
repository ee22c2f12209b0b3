//! The functions that a Fortran program calls before and after a nest, where C has the macros of `site.rs`.

use super::Outline;
use super::site::{copy_in, copy_out, store};
use crate::lang::fortran::Site;
use crate::loops::ir::Var;

impl Outline {
    /// Makes each input an argument that is passed by reference, and gives the variables to pass.
    pub fn take_by_reference(&mut self) -> Vec<&Var> {
        self.is_by_reference = true;
        for (position, input) in self.closed.inputs.iter_mut().enumerate() {
            let (argument, ty) = (format!("itercomp_{position}"), &input.var.ty);
            input.address = input.address.take().map(|_| argument.clone());
            input.value = match ty.as_int() {
                // The IR's type for `logical` is wider in C.
                Some(own) if own.bytes() == 4 => format!("(*(int *){argument})"),
                _ if ty.is_arithmetic() => format!("(*({ty} *){argument})"),
                _ => argument,
            };
        }
        self.closed
            .inputs
            .iter()
            .filter_map(|input| input.source.root())
            .collect()
    }

    /// Its functions in `itercomp_intervals.c`, under the names that Fortran compilers link with.
    pub fn entries(&self, number: usize) -> String {
        if !self.is_by_reference {
            return String::new();
        }
        let inputs = &self.closed.inputs;
        let params: String = (0..inputs.len())
            .map(|position| format!(", void *itercomp_{position} __attribute__((unused))"))
            .collect();
        let head = |name: &str| {
            format!(
                "void itercomp_{name}_{number}_(int *next __attribute__((unused)), struct itercomp_room_{number} *room{params})"
            )
        };
        let in_room = |lines: Vec<String>| {
            lines
                .join("\n    ")
                .replace("itercomp_frame.", "room->frame.")
        };
        let outputs = || inputs.iter().filter(|input| input.is_output);
        format!(
            "struct itercomp_room_{number} {{ struct itercomp_call call; struct itercomp_frame_{number} frame; }};
_Static_assert(sizeof(struct itercomp_room_{number}) <= 8 * {room}, \"the program's room is too small\");

{begin}
{{
    const unsigned long work = {work};
    if (itercomp_sheltered(&itercomp_state_{number}, work))
        return;
    {copies}
    *next = itercomp_enter(&itercomp_interval_{number}, &room->call, &room->frame, work);
    if (*next != ITERCOMP_DONE)
        return;
    {results}
}}

{end}
{{
    {saved}
    itercomp_leave(&room->call);
}}

",
            room = Site::room(inputs.len()),
            begin = head("begin"),
            end = head("end"),
            work = self.work(),
            copies = in_room(inputs.iter().flat_map(copy_in).collect()),
            results = in_room(outputs().map(copy_out).map(|line| line.trim().to_owned()).collect()),
            saved = in_room(outputs().map(store).collect()),
        )
    }
}
