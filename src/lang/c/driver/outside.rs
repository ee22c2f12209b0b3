//! C for the addresses that only the linker knows: those of functions in the data, and of other files' variables.

use crate::lang::harness::{Driver, Object};
use crate::loops::ir::Storage;
use std::collections::BTreeSet;

/// The variables are weak, since a build that compiles the other files itself has no names for their `static`s.
pub fn declarations(driver: &Driver) -> String {
    let (workload, mut lines) = (driver.workload, BTreeSet::new());
    let params = workload.source().kernel().params.iter();
    let stored = stored(driver).map(|(_, _, name)| name);
    for name in stored.chain(params.filter_map(|own| workload.function(own))) {
        lines.extend(symbol(driver, name).map(|symbol| {
            format!("extern void itercomp_at_{name}(void) __asm__(\"{symbol}\");\n")
        }));
    }
    for symbol in driver.layout.all().filter_map(|own| own.symbol.as_ref()) {
        lines.insert(format!(
            "extern char itercomp_at_{symbol}[] __asm__(\"{symbol}\") __attribute__((__weak__));\n"
        ));
    }
    lines.into_iter().collect()
}

/// The statements that set the pointers to functions, which are null in the data.
pub fn stores(driver: &Driver) -> String {
    let store = |(object, offset, name): (&Object, u64, &String)| {
        format!(
            "{{ void (*itercomp_f)(void) = (void (*)(void)){}; __builtin_memcpy({}, &itercomp_f, sizeof itercomp_f); }} ",
            function(driver, name),
            address(driver, object, offset)
        )
    };
    stored(driver).map(store).collect()
}

/// Constants and a function's `static` variables are not loaded, and so keep their pointers.
fn stored<'a>(driver: &'a Driver) -> impl Iterator<Item = (&'a Object, u64, &'a String)> {
    let is_loaded = |own: &&Object| {
        let is_named = own.var.storage != Storage::LocalStatic || own.symbol.is_some();
        own.depth > 0 || is_named && !own.var.qualifiers.is_const
    };
    let loaded = driver.layout.objects.iter().filter(is_loaded);
    loaded.flat_map(|own| {
        own.callbacks
            .iter()
            .map(move |(offset, name)| (own, *offset, name))
    })
}

/// The symbol of a function, unless the kernel's file defines it.
fn symbol(driver: &Driver, name: &str) -> Option<String> {
    let linked = &driver.workload.source().inputs().linked;
    linked
        .symbol_of(name)
        .filter(|_| !linked.own.contains(name))
}

/// The address of a function.
pub fn function(driver: &Driver, name: &str) -> String {
    match symbol(driver, name) {
        Some(_) => format!("&itercomp_at_{name}"),
        None => format!("&{name}"),
    }
}

/// The address of a variable that only other files declare.
pub fn variable(object: &Object) -> Option<String> {
    Some(format!("itercomp_at_{}", object.symbol.as_ref()?))
}

/// The address of a byte of an object.
pub fn address(driver: &Driver, object: &Object, offset: u64) -> String {
    match variable(object) {
        Some(start) => format!("({start} + {offset})"),
        None if object.depth == 0 => format!("((char *)&{} + {offset})", object.var.name),
        None => format!(
            "(itercomp_arena + {})",
            driver.layout.offset(object) + offset
        ),
    }
}
