//! The C around a kernel that is timed on the host.
//!
//! The compiler itself says what it knows at the file's own call: it translates the file once, with a probe
//! at the kernel's start. The harness then shows it the same arguments, and hides the others.

use super::{
    DECLARATIONS, argument, flags, objects, outside, per_thread_addresses, runs, stand_ins,
    undefine,
};
use crate::lang::harness::{Driver, Program, Sight, Timed};
use crate::loops::analysis::assigns;
use crate::loops::ir::{Expr, Init, Kernel, Storage, Type, Var};

/// Comes first in the kernel of the user's own program. `leaf` tells that the calls leave the file's variables alone.
pub const STOPWATCH: &str = " extern int itercomp_enter(void) __attribute__((__leaf__, __nothrow__)); \
    extern void itercomp_leave(int *) __attribute__((__leaf__, __nothrow__)); \
    int itercomp_watch __attribute__((__cleanup__(itercomp_leave))) = itercomp_enter(); ";

/// With these the runtime is compiled once, and reads each variant's tables.
const IMPORTS: &str = "extern const struct itercomp_object *const itercomp_object_table;
extern const struct itercomp_run *const itercomp_run_table;
extern const long itercomp_start, itercomp_size_in_all;
#define itercomp_objects itercomp_object_table
#define itercomp_runs itercomp_run_table
#define ITERCOMP_START itercomp_start
#define ITERCOMP_BYTES itercomp_size_in_all
";
const SERVICES: &str = "char *itercomp_memory(void) { return itercomp_arena; }
void *itercomp_lend(void *itercomp_p) { return itercomp_p; }
";

/// Statements that leave what [`Sight::read`] reads. They have no branch, which would sway the inlining.
pub fn probe(kernel: &Kernel, is_in_scope: impl Fn(&str) -> bool) -> String {
    let ask = |var: &Var, what: &str| {
        format!(
            " __asm__ __volatile__(\".ascii \\\"{} {} %c0\\\"\" :: \"i\"(__builtin_constant_p({what})));",
            Sight::MARK,
            var.id.0
        )
    };
    let globals = kernel.globals.iter().filter(|var| {
        let is_hidden = kernel.params.iter().any(|param| param.name == var.name);
        var.storage != Storage::LocalStatic && is_in_scope(&var.name) && !is_hidden
    });
    let scalars = kernel.params.iter().chain(globals);
    let values = scalars.filter(|var| var.ty.is_arithmetic());
    let mut text: String = values.map(|var| ask(var, &var.name)).collect();
    // A byte that is still known after a store through each other pointer is apart from them.
    let pointers = || kernel.params.iter().filter(|var| var.ty.is_pointer());
    for pointer in pointers().filter(|_| pointers().count() > 1) {
        let byte = format!("*(char *){}", pointer.name);
        text += &format!(" {byte} = 1;");
        for other in pointers().filter(|other| other.id != pointer.id) {
            text += &format!(" *(char *){} = 2;", other.name);
        }
        text += &ask(pointer, &byte);
    }
    text
}

/// `source` is the variant's file without its spare functions.
pub fn program(driver: &Driver, source: &[u8], has_openmp: bool, sight: &Sight) -> Timed {
    let kernel = driver.workload.source().kernel();
    let is_constant = |var: &&Var| sight.knows(var) && !var.qualifiers.is_const;
    let (untouched, set): (Vec<&Var>, Vec<&Var>) =
        (kernel.globals.iter().filter(is_constant)).partition(|var| keeps_value(driver, var));
    let exports = format!(
        "const struct itercomp_object *const itercomp_object_table = itercomp_objects;
const struct itercomp_run *const itercomp_run_table = itercomp_runs;
const long itercomp_start = {}L, itercomp_size_in_all = {}L;
char *itercomp_memory(void);
void *itercomp_lend(void *) __attribute__((__malloc__));\n",
        driver.layout.start, driver.bytes
    );
    let trailer = [
        "#line 1 \"itercomp-driver.c\"\n",
        &undefine(driver),
        DECLARATIONS,
        &stand_ins(driver),
        &outside::declarations(driver),
        &objects(driver, &untouched),
        &per_thread_addresses(driver),
        &runs(driver),
        &exports,
        &call(driver, sight, &set),
    ]
    .concat();
    let text = [b"#define main itercomp_main\n", source, trailer.as_bytes()].concat();
    let flags = flags(driver, source, has_openmp);
    Timed {
        program: Program {
            text,
            flags,
            files: Vec::new(),
        },
        support: [
            DECLARATIONS,
            IMPORTS,
            include_str!("../runtime.c"),
            SERVICES,
        ]
        .concat(),
    }
}

/// Whether a `static` global is the workload's without being loaded, so that it can stay a constant.
fn keeps_value(driver: &Driver, var: &Var) -> bool {
    let first = match &var.init {
        Some(Init::Value(value)) => value.const_value(),
        _ => Expr::int(0).cast(&var.ty).const_value(),
    };
    let kernel = driver.workload.source().kernel();
    var.storage == Storage::FileStatic
        && first == driver.workload.scalar(var)
        && !kernel.body.iter().any(|stmt| assigns(stmt, var))
}

/// `itercomp_call`, which first gives the globals in `set` their values in plain sight.
fn call(driver: &Driver, sight: &Sight, set: &[&Var]) -> String {
    let kernel = driver.workload.source().kernel();
    let name = match &*kernel.name {
        "main" => "itercomp_main",
        name => name,
    };
    let mut lines = vec!["char *itercomp_arena = itercomp_memory();".to_owned()];
    lines.extend(Some(outside::stores(driver)).filter(|own| !own.is_empty()));
    let (mut arguments, mut after) = (Vec::new(), Vec::new());
    for (position, param) in kernel.params.iter().enumerate() {
        let (value, local) = (argument(driver, param), format!("itercomp_{position}"));
        let holder = match &param.ty {
            Type::Struct(_) => None,
            ty if !ty.is_pointer() && sight.knows(param) => None,
            _ if sight.knows(param) => {
                // Memory that escapes is not dead after the call.
                let escape = format!("__asm__ __volatile__(\"\" :: \"r\"({local}) : \"memory\");");
                after.push(escape.clone());
                Some(format!(
                    "void *{local} = itercomp_lend((void *)({value})); {escape}"
                ))
            }
            _ => Some(format!("__typeof__({value}) volatile {local} = {value};")),
        };
        arguments.push(if holder.is_some() { local } else { value });
        lines.extend(holder);
    }
    let callee = if sight.is_blind() {
        lines.push(format!(
            "__typeof__({name}) *volatile itercomp_callee = {name};"
        ));
        "itercomp_callee"
    } else {
        name
    };
    lines.extend(set.iter().filter_map(|var| {
        let value = driver.workload.scalar(var)?;
        Some(format!(
            "{} = {};",
            var.name,
            Expr::constant(value, &var.ty)?
        ))
    }));
    let call = format!("{callee}({})", arguments.join(", "));
    lines.push(match kernel.returns {
        Type::Void => format!("{call};"),
        _ => format!("__typeof__({call}) volatile itercomp_result = {call};"),
    });
    lines.extend(after);
    format!("void itercomp_call(void) {{\n{}\n}}\n", lines.join("\n"))
}
