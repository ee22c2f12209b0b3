//! Sorting a C compiler's flags by what they are for.

use crate::base::files;
use std::path::{Path, PathBuf};

/// Flags that name a file or a folder to read, in the next argument or joined to them.
const PATHS: [&str; 14] = [
    "-I",
    "-L",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-isysroot",
    "-include",
    "-imacros",
    "-B",
    "--sysroot=",
    "--sysroot",
    "--gcc-toolchain=",
    "--specs=",
    "-specs=",
];
/// Flags whose value is the next argument when they stand alone.
const WITH_VALUE: [&str; 24] = [
    "-D",
    "-U",
    "-o",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-L",
    "-l",
    "-T",
    "-u",
    "-z",
    "-e",
    "-target",
    "-arch",
    "--param",
    "--specs",
    "-specs",
    "-mllvm",
    "-Xclang",
    "-Xpreprocessor",
    "-Xassembler",
    "-Xlinker",
];
/// The starts of those that only concern outputs, dependency files, messages or linking.
const BESIDE: [&str; 23] = [
    "-o",
    "-x",
    "-M",
    "-Wp,-M",
    "-Wa,-a",
    "-save-temps",
    "-fdump-",
    "-fstack-usage",
    "-fcallgraph-info",
    "-gsplit-dwarf",
    "-fdiagnostics-",
    "-fcolor-diagnostics",
    "-Werror",
    "-pedantic-errors",
    "-l",
    "-L",
    "-T",
    "-Wl,",
    "-Xlinker",
    "-flto",
    "-fuse-ld",
    "-static",
    "-nostartfiles",
];
const BESIDE_WHOLE: [&str; 15] = [
    "-c",
    "-S",
    "-E",
    "-v",
    "--",
    "-s",
    "-u",
    "-z",
    "-e",
    "-shared",
    "-pie",
    "-no-pie",
    "-rdynamic",
    "-nostdlib",
    "-nodefaultlibs",
];
/// The starts of those that change what a file means to any compiler.
const MEANING: [&str; 14] = [
    "-D",
    "-U",
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-include",
    "-imacros",
    "-std",
    "--std",
    "-ansi",
    "-trigraphs",
    "-Wp,",
    "-Xpreprocessor",
];
/// Likewise, but they choose a processor, a C library or threads, which not every compiler has.
const OF_TARGETS: [&str; 14] = [
    "-m",
    "-arch",
    "-target",
    "--target",
    "--sysroot",
    "-isysroot",
    "--specs",
    "-specs",
    "-B",
    "--gcc-toolchain",
    "-nostdinc",
    "-pthread",
    "-fopenmp",
    "-fno-openmp",
];
/// Those that change the language or its types, after `-f` or `-fno-`.
const DIALECTS: [&str; 14] = [
    "signed-char",
    "unsigned-char",
    "short-enums",
    "short-wchar",
    "pack-struct",
    "single-precision-constant",
    "freestanding",
    "hosted",
    "gnu89-inline",
    "ms-extensions",
    "asm",
    "dollars-in-identifiers",
    "input-charset",
    "exec-charset",
];

/// The starts of those that change what a Fortran file means.
const OF_FORTRAN: [&str; 15] = [
    "-cpp",
    "-nocpp",
    "-ffixed-",
    "-ffree-",
    "-fdefault-",
    "-freal-",
    "-finteger-",
    "-fdec",
    "-fd-lines-",
    "-fno-automatic",
    "-fallow-",
    "-fcray-pointer",
    "-fdollar-ok",
    "-fno-range-check",
    "-fimplicit-none",
];

/// Each flag with its value, if that is an argument of its own.
pub fn grouped(flags: &[String]) -> impl Iterator<Item = &[String]> {
    let mut rest = flags;
    std::iter::from_fn(move || {
        let first = rest.first()?.as_str();
        let has_value =
            WITH_VALUE.contains(&first) || PATHS.contains(&first) && !first.ends_with('=');
        rest.split_off(..rest.len().min(1 + usize::from(has_value)))
    })
}

fn kept(flags: &[String], is_kept: impl Fn(&str) -> bool) -> Vec<String> {
    let groups = grouped(flags).filter(|group| is_kept(&group[0]));
    groups.flatten().cloned().collect()
}

fn starts_with_any(flag: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| flag.starts_with(start))
}

/// The flags of a build's command that decide the code: no inputs, outputs or linking.
pub fn of_code(flags: &[String]) -> Vec<String> {
    kept(flags, |flag| flag.starts_with('-') && !is_beside(flag))
}

/// [`of_code`], and the libraries and further files.
pub fn of_code_and_inputs(flags: &[String]) -> Vec<String> {
    kept(flags, |flag| {
        flag.starts_with('-') && !is_beside(flag) || names_library(flag) || is_input(flag)
    })
}

/// The flags that name libraries, or where they are.
pub fn of_libraries(flags: &[String]) -> Vec<String> {
    kept(flags, names_library)
}

fn names_library(flag: &str) -> bool {
    starts_with_any(flag, &["-l", "-L", "-Wl,-rpath"])
}

/// The sources, objects and libraries that are named by their paths, and the other flags.
pub fn split_inputs(flags: &[String]) -> (Vec<String>, Vec<String>) {
    (kept(flags, is_input), kept(flags, |flag| !is_input(flag)))
}

fn is_input(word: &str) -> bool {
    let path = Path::new(word);
    !word.starts_with(['-', '@'])
        && (is_library(path) || files::has_extension(path, &["c", "s", "o"]))
}

pub fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    files::has_extension(path, &["a", "so"]) || name.contains(".so.")
}

/// The files of the libraries that are named by a path, or lie in a folder that the flags name.
pub fn library_files(flags: &[String]) -> Vec<PathBuf> {
    let joined: Vec<String> = grouped(flags).map(<[String]>::concat).collect();
    let after = |start| {
        joined
            .iter()
            .filter_map(move |flag| flag.strip_prefix(start))
    };
    let names = |name: &str| match name.strip_prefix(':') {
        Some(whole) => vec![whole.to_owned()],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
    };
    let within = |name: String| after("-L").map(move |folder| Path::new(folder).join(&name));
    let sought = after("-l").flat_map(names).flat_map(within);
    let named = joined
        .iter()
        .filter(|word| is_input(word))
        .map(PathBuf::from);
    named.chain(sought).filter(|path| path.is_file()).collect()
}

fn is_beside(flag: &str) -> bool {
    starts_with_any(flag, &BESIDE) || BESIDE_WHOLE.contains(&flag)
}

/// The flags that change what a file means to any compiler: macros, headers, the standard and the types.
pub fn of_meaning(flags: &[String]) -> Vec<String> {
    kept(flags, has_meaning)
}

/// All but those of [`of_meaning`].
pub fn without_meaning(flags: &[String]) -> Vec<String> {
    kept(flags, |flag| !has_meaning(flag))
}

/// [`of_meaning`], and the flags that choose a processor, a C library or threads.
pub fn of_meaning_and_target(flags: &[String]) -> Vec<String> {
    kept(flags, |flag| {
        has_meaning(flag) || starts_with_any(flag, &OF_TARGETS)
    })
}

/// Whether it changes what a Fortran file means, and is unknown to a C compiler.
pub fn is_of_fortran(flag: &str) -> bool {
    starts_with_any(flag, &OF_FORTRAN)
}

fn has_meaning(flag: &str) -> bool {
    let feature = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f"));
    let is_dialect = |name: &str| DIALECTS.contains(&name.split('=').next().unwrap_or(name));
    !is_beside(flag)
        && (starts_with_any(flag, &MEANING)
            || is_of_fortran(flag)
            || feature.is_some_and(is_dialect))
}

/// The macro that one of [`grouped`] defines or undefines.
pub fn macro_of(group: &[String]) -> Option<&str> {
    let joined = group[0]
        .strip_prefix("-D")
        .or(group[0].strip_prefix("-U"))?;
    group
        .get(1)
        .map_or(joined, String::as_str)
        .split(['=', '('])
        .next()
}

/// The flags as they would be given from anywhere, if they were given in `folder`.
pub fn anchored(flags: &[String], folder: &Path) -> Vec<String> {
    let anchor = |flag: &str, value: &str| {
        let path = std::path::absolute(folder.join(value)).ok();
        // The compiler has places of its own to look for these, and `=` stands for the sysroot.
        let is_sought = flag.contains("specs") || matches!(flag, "-include" | "-imacros");
        let is_folders = !value.is_empty() && !value.starts_with(['=', '-']);
        path.filter(|path| is_folders && (!is_sought || path.exists()))
            .map_or(value.to_owned(), |path| path.display().to_string())
    };
    let one = |group: &[String]| {
        let start = PATHS.iter().find(|start| group[0].starts_with(**start));
        match (start, group) {
            (Some(start), [flag, value]) => vec![flag.clone(), anchor(start, value)],
            (Some(start), [flag]) => {
                vec![format!("{start}{}", anchor(start, &flag[start.len()..]))]
            }
            (None, [file]) if is_input(file) => vec![anchor("", file)],
            _ => group.to_vec(),
        }
    };
    grouped(flags).flat_map(one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(sort: impl Fn(&[String]) -> Vec<String>, given: &str, expected: &str) {
        let flags: Vec<String> = given.split(' ').map(String::from).collect();
        assert_eq!(sort(&flags).join(" "), expected);
    }

    #[test]
    fn outputs_and_linking_are_dropped_with_their_values() {
        check(
            of_code,
            "-MD -MT k.o -MF k.d -Os -D N=4 -o k.o -c k.c -Wl,--gc-sections -T link.ld -lm -Wp,-MMD,k.d -flto -mthumb --param max-unroll-times=2",
            "-Os -D N=4 -mthumb --param max-unroll-times=2",
        );
    }

    #[test]
    fn only_some_flags_change_a_meaning() {
        let given = "-O3 -D N=4 -funroll-loops -funsigned-char -isystem lib -fno-short-enums -mavx2 -std=c99 -fasynchronous-unwind-tables -static";
        check(
            of_meaning,
            given,
            "-D N=4 -funsigned-char -isystem lib -fno-short-enums -std=c99",
        );
        check(
            of_meaning_and_target,
            given,
            "-D N=4 -funsigned-char -isystem lib -fno-short-enums -mavx2 -std=c99",
        );
    }

    #[test]
    fn relative_folders_start_from_the_given_one() {
        check(
            |flags| anchored(flags, Path::new("/b")),
            "-Iinc -I lib -I/usr --sysroot=root -DP=inc --specs=nano.specs -include absent.h",
            "-I/b/inc -I /b/lib -I/usr --sysroot=/b/root -DP=inc --specs=nano.specs -include absent.h",
        );
    }
}
