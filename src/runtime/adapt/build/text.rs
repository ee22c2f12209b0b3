//! The files of an adaptive program.

use crate::runtime::adapt::description::Description;
use crate::runtime::adapt::outline::Outline;
use crate::runtime::adapt::rewrite::c_string;
use std::ops::Range;
use std::path::Path;

pub const RUNTIME_FILE: &str = "itercomp_adapt.c";
const RUNTIME: &str = concat!(
    include_str!("../runtime/shared.c"),
    include_str!("../runtime/results.c"),
    include_str!("../runtime/checkpoint.c"),
    include_str!("../runtime/calls.c"),
    include_str!("../runtime/sha256.c"),
    include_str!("../runtime/connection.c"),
    include_str!("../runtime/jobs.c"),
    include_str!("../runtime/tuner.c"),
);

/// `app.adapt.c`, with a number if another folder has an `app.c` too.
pub fn file_name(path: &Path, taken: &[(String, Vec<u8>)]) -> String {
    let stem = format!("{}.adapt", path.file_stem().unwrap_or_default().display());
    let name = crate::lang::KernelSpec::of(path).named(&stem);
    if taken.iter().any(|(other, _)| *other == name) {
        format!("{}-{name}", taken.len() + 1)
    } else {
        name
    }
}

/// The user's file with a macro before and after each interval. Every line keeps its number.
pub fn spliced(path: &Path, text: &[u8], spans: &[(usize, Range<usize>)]) -> Vec<u8> {
    let mut spliced = format!(
        "#include \"itercomp_intervals.h\"\n#line 1 {}\n",
        c_string(&path.to_string_lossy())
    )
    .into_bytes();
    let mut spans = spans.to_vec();
    spans.sort_by_key(|(_, span)| span.start);
    let mut done = if text.starts_with("\u{feff}".as_bytes()) {
        3
    } else {
        0
    };
    for (number, span) in spans {
        let (begin, end) = (
            format!("ITERCOMP_BEGIN_{number} "),
            format!(" ITERCOMP_END_{number} "),
        );
        spliced.extend(
            [
                &text[done..span.start],
                begin.as_bytes(),
                &text[span.clone()],
                end.as_bytes(),
            ]
            .concat(),
        );
        done = span.end;
    }
    [&spliced, &text[done..]].concat()
}

pub fn own_files(
    outlines: &[&Outline],
    description: &Description,
    shelter_us: u32,
) -> [(&'static str, String); 4] {
    let each = |part: &dyn Fn(&Outline, usize) -> String| {
        outlines
            .iter()
            .enumerate()
            .map(|(number, outline)| part(outline, number))
            .collect::<String>()
    };
    let optimiser = std::env::current_exe().map_or("itercomp".into(), |path| {
        path.to_string_lossy().into_owned()
    });
    let header = format!(
        "/* Made by `itercomp adapt build`. It is a system header because a variable that a nest may leave\n   \
         unwritten is copied in even if it has no value yet, which is not for the user to be warned of. */\n\
         #pragma GCC system_header\n#include \"itercomp_adapt.h\"\n{}",
        each(&Outline::header)
    );
    let intervals = format!(
        "/* Made by `itercomp adapt build`. */\n#include \"itercomp_intervals.h\"\n\n{}{}\
         const struct itercomp_interval *const itercomp_intervals[] = {{{}0}};\n\
         const unsigned long itercomp_shelter_ns = {shelter_us}UL * 1000;\n\
         const char *const itercomp_optimiser = {};\n\
         const char *const itercomp_description = {};\n",
        include_str!("../runtime/spans.h"),
        each(&Outline::glue) + &each(&Outline::entries),
        each(&|_, number| format!("&itercomp_interval_{number}, ")),
        c_string(&optimiser),
        c_string(&description.json()),
    );
    [
        ("itercomp_intervals.h", header),
        ("itercomp_intervals.c", intervals),
        (
            "itercomp_adapt.h",
            include_str!("../runtime/itercomp_adapt.h").to_owned(),
        ),
        (RUNTIME_FILE, RUNTIME.to_owned()),
    ]
}
