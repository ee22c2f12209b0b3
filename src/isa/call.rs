//! The one call of a kernel that a simulated program makes, whatever its instruction set.

use crate::base::files::File;
use crate::lang::link::LinkInputs;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The kernel's second name, which is global even where the kernel is `static`.
pub const KERNEL_SYMBOL: &str = "itercomp_kernel";
/// On a microcontroller, the C function that makes the call, so that the compiler passes the arguments.
pub const CALL_SYMBOL: &str = "itercomp_call";
/// Marks the instruction that ends the program.
pub const EXIT_SYMBOL: &str = "itercomp_exit";

/// Parts of the C library that need system calls, and so do nothing here: the maths library's
/// handling of floating-point traps, of which none is ever enabled, printing, and clocks.
#[rustfmt::skip]
const IDLE_LIBRARY: [&str; 22] = [
    "__ieee_get_fp_control", "__ieee_set_fp_control", "__feraiseexcept", "feraiseexcept",
    "printf", "fprintf", "puts", "fputs", "putchar", "putc", "fputc", "fwrite", "fflush", "stdout", "stderr",
    "clock", "clock_gettime", "getpid", "getrusage", "gettimeofday", "time", "times",
];

/// Functions that do not return. The kernel has failed if it gets to one, so they are a trap.
const FATAL_LIBRARY: [&str; 5] = ["__assert_fail", "__assert_func", "abort", "exit", "_exit"];

/// Likewise in gfortran's library, after `_gfortran_`: a kernel only gets there to report a fault.
#[rustfmt::skip]
const FATAL_IN_FORTRAN: [&str; 8] = [
    "stop_string", "stop_numeric", "error_stop_string", "error_stop_numeric", "runtime_error",
    "runtime_error_at", "os_error_at", "string_len_trim",
];

/// Its output, which does nothing here.
#[rustfmt::skip]
const IDLE_IN_FORTRAN: [&str; 8] = [
    "st_write", "st_write_done", "transfer_character_write", "transfer_integer_write",
    "transfer_real_write", "transfer_logical_write", "transfer_complex_write", "transfer_array_write",
];

/// One argument of the kernel.
#[derive(Clone, Debug)]
pub enum Argument {
    /// A value, and the size of its type.
    Integer(i128, u64),
    Address(u64),
    Float(f32),
    Double(f64),
    Structure(Vec<u8>),
}

/// The call to make, and where its data lie.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub function: String,
    pub arguments: Vec<Argument>,
    /// Where a returned structure goes.
    pub result: Option<u64>,
    /// File-scope variables with their addresses, in rising order.
    pub globals: Vec<(String, u64)>,
    /// Those of them that the file defines. Another file may have a `static` one of the same name.
    pub defined_here: Vec<String>,
    /// Those that the file does not even declare.
    pub foreign: Vec<String>,
    /// Those that no file defines.
    pub declared_only: Vec<String>,
    /// The end of those and of the arguments' arrays. All other data comes after it.
    pub data_end: u64,
    /// The end of the constants that lie apart from those, in flash.
    pub constants_end: u64,
    /// Functions of other files, such as a timer's, that are to return zero at once.
    pub idle_functions: Vec<String>,
    /// A kernel that is not C, and what the compiler is given for it beside the C that calls it.
    pub files: Vec<File>,
    pub compiled_with: Vec<String>,
    /// The other files that it needs, which lie in the folder of the build, and its libraries.
    pub linked: LinkInputs,
    /// How many times the kernel is called: none where only the `init` function runs.
    pub times: usize,
    /// If it is to run on a real board, the user's C files that set that up.
    pub board: Option<Vec<PathBuf>>,
}

impl Call {
    /// Makes room for a result of this size.
    pub fn expect_result(&mut self, bytes: u64) {
        self.data_end = *self.result.insert(self.data_end.next_multiple_of(16)) + bytes;
    }

    /// C to follow the kernel's file. It keeps the compiler from specialising a `static` kernel
    /// for the file's own calls, and from taking a `static` array that nobody fills for zeros.
    pub(super) fn trailer(&self) -> String {
        let name = &self.function;
        let own = (self.globals.iter()).filter(|(name, _)| !self.foreign.contains(name));
        let uses = own.map(|(global, _)| {
            format!(
                "const volatile void *itercomp_uses_{global} __attribute__((used)) = &{global};\n"
            )
        });
        format!(
            "\nextern __typeof__({name}) {name};\n\
             extern __typeof__({name}) {KERNEL_SYMBOL} __attribute__((alias(\"{name}\")));\n{}",
            uses.collect::<String>()
        )
    }

    /// Assembly for what the file leaves to others: arrays, and the functions that cannot run here, from the `directives` that start a piece of
    /// code and the two bodies. They are weak, so that the file's own definitions win.
    pub(super) fn stand_ins(&self, directives: &str, return_zero: &str, trap: &str) -> String {
        let mut names = BTreeSet::from(IDLE_LIBRARY);
        names.extend(self.idle_functions.iter().map(String::as_str));
        names.retain(|name| {
            !FATAL_LIBRARY.contains(name) && !self.declared_only.iter().any(|own| own == name)
        });
        let label = |name: &str| format!(".weak {name}\n.type {name}, %function\n{name}:\n");
        let of_fortran = |names: &[&str]| -> String {
            let names = names.iter().filter(|_| !self.files.is_empty());
            names
                .map(|name| label(&format!("_gfortran_{name}")))
                .collect()
        };
        let idle = names.into_iter().map(label).collect::<String>() + &of_fortran(&IDLE_IN_FORTRAN);
        let fatal = FATAL_LIBRARY.map(label).concat() + &of_fortran(&FATAL_IN_FORTRAN);
        // Without a definition here, arrays named `gamma` or `y0` would be the maths library's functions.
        let declared = (self.globals.iter()).filter(|(name, _)| self.declared_only.contains(name));
        let define =
            |(name, address): &(String, u64)| format!(".globl {name}\n{name} = {address:#x}\n");
        let arrays: String = declared.map(define).collect();
        format!(
            "\n.section .text.idle, \"ax\"\n{directives}\n.p2align 3\n{idle}{return_zero}\n\
             .section .text.fatal, \"ax\"\n.p2align 2\n{fatal}{trap}\n{arrays}"
        )
    }

    /// The lines of a linker script that put each global at its address.
    pub(super) fn placed_globals(&self) -> String {
        let place = |(name, address): &(String, u64)| {
            let sections = ["bss", "sbss", "data", "sdata", "rodata", "srodata"]
                .map(|kind| format!(".{kind}.{name}"))
                .join(" ");
            let files = match self.defined_here.contains(name) {
                true => "EXCLUDE_FILE(linked-*.o) *",
                false => "*",
            };
            format!("  .array.{name} {address:#x} : {{ KEEP({files}({sections})) }}\n")
        };
        self.globals.iter().map(place).collect()
    }
}
