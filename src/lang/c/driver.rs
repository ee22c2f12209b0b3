//! The C around a kernel that runs on the host.

mod outside;
pub mod timed;

use crate::lang::InitArgument;
use crate::lang::harness::{Driver, Object, Program};
use crate::loops::ir::{Expr, Storage, Type, Var};
use std::fmt::Write;

const DECLARATIONS: &str = r#"
#define ITERCOMP_STRING(prefix) #prefix
#define ITERCOMP_PREFIX(prefix) ITERCOMP_STRING(prefix)
#define ITERCOMP_SYMBOL(name) __asm__(ITERCOMP_PREFIX(__USER_LABEL_PREFIX__) name)
struct itercomp_object { char *itercomp_global; long itercomp_offset, itercomp_bytes; int itercomp_is_writable; };
struct itercomp_run { long itercomp_offset, itercomp_count, itercomp_stride; int itercomp_is_pointer; long itercomp_target, itercomp_pitch, itercomp_reach; };
"#;
const KEYWORDS: [&str; 12] = [
    "char", "const", "double", "float", "int", "long", "short", "static", "unsigned", "void",
    "volatile", "main",
];

/// The variant's file with its `main` renamed, and the functions of a [`Program`] after it.
/// `has_openmp` says whether the file was read with `_OPENMP` defined.
pub fn program(driver: &Driver, source: &[u8], has_openmp: bool) -> Program {
    let trailer = [
        "#line 1 \"itercomp-driver.c\"\n",
        &undefine(driver),
        &sizes(driver),
        DECLARATIONS,
        &stand_ins(driver),
        &outside::declarations(driver),
        &objects(driver, &[]),
        &per_thread_addresses(driver),
        &runs(driver),
        include_str!("runtime.c"),
        &call(driver, ""),
        &init_call(driver).map_or_else(String::new, |call| {
            format!("void itercomp_init(void) {{ {call}; }}\n")
        }),
    ];
    let text = [
        b"#define main itercomp_main\n",
        source,
        trailer.concat().as_bytes(),
    ]
    .concat();
    Program {
        text,
        flags: flags(driver, source, has_openmp),
        files: Vec::new(),
    }
}

/// `itercomp_load` and `itercomp_save` for a kernel in another language, which must put the addresses of
/// its globals into `itercomp_objects`.
pub fn harness(driver: &Driver) -> String {
    let globals: Vec<&Var> = driver.layout.objects.iter().map(|own| &own.var).collect();
    let tables = objects(driver, &globals) + &runs(driver);
    [
        &sizes(driver),
        DECLARATIONS,
        &tables,
        include_str!("runtime.c"),
    ]
    .concat()
}

fn sizes(driver: &Driver) -> String {
    format!(
        "#define ITERCOMP_START {}L\n#define ITERCOMP_BYTES {}L\n",
        driver.layout.start, driver.bytes
    )
}

/// What follows the variant's file on a microcontroller, where the data are in place already.
pub fn bare_call(driver: &Driver, is_init: bool) -> String {
    let call = match init_call(driver).filter(|_| is_init) {
        Some(call) => format!("void itercomp_call(void) {{ {call}; }}\n"),
        // The kernel is to return to code beside it, not to the start-up code in another memory.
        None => call(driver, " __asm__ volatile(\"\");"),
    };
    // The start-up code's stand-ins set only the registers of integers.
    let results = driver.workload.source().inputs().idle_results.iter();
    let idle: String = results.map(|(name, returns)| idle(name, returns)).collect();
    format!(
        "\n#line 1 \"itercomp-driver.c\"\n{}{}{idle}#define itercomp_main main\n#define itercomp_arena ((char *){:#x}u)\n{call}",
        undefine(driver),
        outside::declarations(driver),
        driver.layout.start
    )
}

/// The file's macros must not reach the names that the code after it uses.
fn undefine(driver: &Driver) -> String {
    let kernel = driver.workload.source().kernel();
    let globals = kernel.globals.iter().map(|global| &*global.name);
    let globals = globals.filter(|name| super::lex::is_word(name));
    let names = globals.chain([&*kernel.name]).chain(KEYWORDS);
    names.map(|name| format!("#undef {name}\n")).collect()
}

/// What a compiler needs after the file's name. Functions that the kernel does not reach are
/// dropped, so what they call need not exist.
pub fn flags(driver: &Driver, source: &[u8], has_openmp: bool) -> Vec<String> {
    let drop_unused = if cfg!(target_vendor = "apple") {
        "-Wl,-dead_strip"
    } else {
        "-Wl,--gc-sections"
    };
    let mut flags = driver.workload.source().spec().compiler_flags();
    flags.extend(
        [
            "-w",
            "-ffunction-sections",
            "-fdata-sections",
            drop_unused,
            "-lm",
        ]
        .map(String::from),
    );
    let text = String::from_utf8_lossy(source);
    if (text.contains("pragma omp") || text.contains("<omp.h>")) && driver.workload.may_thread() {
        flags.push("-fopenmp".to_owned());
        // The file must be compiled as it was read.
        flags.extend((!has_openmp).then(|| "-U_OPENMP".to_owned()));
    }
    flags
}

/// Definitions of what the file leaves to others.
fn stand_ins(driver: &Driver) -> String {
    let (inputs, mut text) = (driver.workload.source().inputs(), String::new());
    for object in driver
        .layout
        .objects
        .iter()
        .filter(|object| object.depth == 0 && inputs.undefined.contains(&object.var.id))
    {
        writeln!(
            text,
            "__asm__(\".comm \" ITERCOMP_PREFIX(__USER_LABEL_PREFIX__) \"{},{},64\");",
            object.var.name, object.bytes
        )
        .ok();
    }
    for name in &inputs.idle_calls {
        text += &idle(name, inputs.idle_results.get(name).unwrap_or(&Type::LONG));
    }
    text
}

/// A function that gives zero, unless the link finds a real one.
fn idle(name: &str, returns: &Type) -> String {
    format!(
        "{returns} itercomp_idle_{name}(void) {{ static {returns} itercomp_zero; return itercomp_zero; }}\n\
         #pragma weak {name} = itercomp_idle_{name}\n"
    )
}

/// The globals in `untouched` are not loaded.
fn objects(driver: &Driver, untouched: &[&Var]) -> String {
    let row = |object: &Object| {
        let is_named = object.depth == 0 && object.var.storage != Storage::LocalStatic;
        let is_untouched = untouched.iter().any(|var| var.id == object.var.id);
        let global = if is_named && !object.var.is_per_thread && !is_untouched {
            format!("(char *)&{}", object.var.name)
        } else {
            outside::variable(object).unwrap_or("0".to_owned())
        };
        let is_writable = !object.var.qualifiers.is_const
            || driver
                .workload
                .source()
                .inputs()
                .undefined
                .contains(&object.var.id);
        format!(
            "{{{global}, {}, {}, {}}},\n",
            driver.layout.offset(object),
            object.bytes,
            u8::from(is_writable)
        )
    };
    let rows: String = driver.layout.objects.iter().map(row).collect();
    format!("static struct itercomp_object itercomp_objects[] = {{\n{rows}{{0, 0, -1, 0}}}};\n")
}

/// The address of a thread's own variable is no constant, so it goes into the table at the start.
fn per_thread_addresses(driver: &Driver) -> String {
    let objects = driver.layout.objects.iter().enumerate();
    let is_named =
        |object: &Object| object.depth == 0 && object.var.storage != Storage::LocalStatic;
    let body: String = objects
        .filter(|(_, object)| object.var.is_per_thread && is_named(object))
        .map(|(at, object)| {
            format!(
                "itercomp_objects[{at}].itercomp_global = (char *)&{}; ",
                object.var.name
            )
        })
        .collect();
    match &*body {
        "" => body,
        _ => format!(
            "__attribute__((__constructor__)) static void itercomp_locate(void) {{ {body}}}\n"
        ),
    }
}

fn runs(driver: &Driver) -> String {
    let row = |run: &[u64; 7]| format!("{{{}}},\n", run.map(|it| it.to_string()).join(", "));
    let rows: String = driver.runs().iter().chain([&[0; 7]]).map(row).collect();
    format!("static struct itercomp_run itercomp_runs[] = {{\n{rows}}};\n")
}

/// The call goes through a volatile pointer, so that the compiler cannot specialise the kernel.
fn call(driver: &Driver, after: &str) -> String {
    let kernel = driver.workload.source().kernel();
    let name = if &*kernel.name == "main" {
        "itercomp_main"
    } else {
        &kernel.name
    };
    let arguments: Vec<_> = kernel
        .params
        .iter()
        .map(|param| argument(driver, param))
        .collect();
    let call = format!("itercomp_callee({})", arguments.join(", "));
    let statement = match driver.extras.first() {
        Some((None, _, offset)) => {
            format!("*(__typeof__({call}) *)(itercomp_arena + {offset}) = {call}")
        }
        _ => call,
    };
    format!(
        "static __typeof__({name}) *volatile itercomp_callee = {name};\nvoid itercomp_call(void) {{ {}{statement};{after} }}\n",
        outside::stores(driver)
    )
}

/// A call of the experiment's `init` function.
fn init_call(driver: &Driver) -> Option<String> {
    let (function, arguments) = driver.workload.source().inputs().init.as_ref()?;
    let given = |given: &InitArgument| match given {
        InitArgument::Same(var) => argument(driver, var),
        InitArgument::Value(value) => value.to_string(),
        InitArgument::Address(var) => {
            match driver.extras.iter().find(|(extra, ..)| *extra == Some(var)) {
                Some((.., offset)) => format!("(void *)(itercomp_arena + {offset})"),
                None => format!("&{}", var.name),
            }
        }
    };
    let name = if &*function.name == "main" {
        "itercomp_main"
    } else {
        &function.name
    };
    Some(format!(
        "{name}({})",
        arguments.iter().map(given).collect::<Vec<_>>().join(", ")
    ))
}

fn argument(driver: &Driver, var: &Var) -> String {
    let place = driver
        .layout
        .place(var)
        .map(|(object, offset)| outside::address(driver, object, offset));
    match (&var.ty, place) {
        _ if var.is_static() => var.name.to_string(),
        _ if let Some(name) = driver.workload.function(var) => {
            format!("(void *){}", outside::function(driver, name))
        }
        (Type::Struct(record), Some(place)) => format!("*({} *){place}", record.name),
        (_, Some(place)) => format!("(void *){place}"),
        (Type::Pointer(..), None) => "(void *)0".to_owned(),
        (ty, None) => driver
            .workload
            .scalar(var)
            .and_then(|value| Expr::constant(value, ty))
            .unwrap_or_else(|| Expr::int(0))
            .to_string(),
    }
}
