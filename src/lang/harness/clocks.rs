//! Making two runs of a program see the same time.

use crate::Result;
use crate::base::files;
use crate::lang::link::Linked;
use std::path::Path;

/// The functions that `clocks.c` stands in for.
const CLOCKS: [&str; 9] = [
    "clock",
    "clock_gettime",
    "getpid",
    "getrusage",
    "gettimeofday",
    "omp_get_wtime",
    "time",
    "times",
    "timespec_get",
];

/// What a compiler that runs in `folder` needs to replace the clocks that the program reads.
pub fn steady_clocks(linked: &Linked, folder: &Path) -> Result<Vec<String>> {
    let read = CLOCKS.iter().filter(|name| linked.leaves_open(name));
    let mut arguments: Vec<_> = read.map(|name| format!("-Wl,--wrap={name}")).collect();
    if !arguments.is_empty() {
        files::write(&folder.join("clocks.c"), include_str!("clocks.c"))?;
        arguments.push("clocks.c".to_owned());
    }
    Ok(arguments)
}
