//! The cases of `tests/cases/`: loops that loop transformers get wrong.

use serde::Deserialize;

use super::compare::{Family, GLOBALS, compare_by};
use super::{load, steps, transformed};
use crate::base::error::ErrorKind;
use crate::lang::KernelSpec;
use crate::lang::Source;
use crate::loops::transform::Transformer;

#[derive(Deserialize)]
struct File {
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    expect: Expect,
    steps: Vec<toml::Table>,
    body: Option<String>,
    source: Option<String>,
    call: Option<String>,
    #[serde(default)]
    kernel: toml::Table,
    /// Flags of a second build, which a macro's static assertion must stop.
    rebuild: Option<String>,
    /// Parts of the refusal, or of the output.
    #[serde(default)]
    shows: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Expect {
    Apply,
    /// It is refused, or else comes out the same.
    Guard,
    Illegal,
    Input,
}

/// The case's variant to compare, if it has one, or what is wrong.
fn outcome(case: &Case) -> Result<Option<Family>, String> {
    let function = case
        .source
        .clone()
        .unwrap_or_else(|| format!("void kernel(void) {{\n{}\n}}", case.body.as_ref().unwrap()));
    let original = format!("{GLOBALS}{function}\n");
    let flag = |key: &str| case.kernel.contains_key(key);
    let source = load(
        &original,
        KernelSpec {
            no_alias: flag("no_alias"),
            reassociate: flag("reassociate"),
            ..KernelSpec::default()
        },
    );
    let result = transformed(
        &source,
        &Transformer::new(source.kernel()),
        &steps(&case.steps),
    );
    let text = result
        .as_ref()
        .map_or_else(ToString::to_string, String::clone);
    let is_expected = match (&case.expect, result.as_ref().map_err(crate::Error::kind)) {
        (Expect::Apply | Expect::Guard, Ok(variant)) => {
            *variant != original && (case.rebuild.is_none() || variant.contains("_Static_assert"))
        }
        (Expect::Guard | Expect::Illegal, Err(ErrorKind::Illegal))
        | (Expect::Input, Err(ErrorKind::Input)) => text.contains("case.c:"),
        _ => false,
    };
    if !is_expected || !case.shows.iter().all(|part| text.contains(part)) {
        return Err(format!("{}:\n{text}", case.name));
    }
    let calls = case
        .call
        .as_deref()
        .unwrap_or("kernel()")
        .split("; ")
        .map(str::to_owned)
        .collect();
    Ok(result.ok().map(|variant| Family {
        original,
        calls,
        variants: vec![(case.name.clone(), variant)],
    }))
}

fn check(file: &str, builds: &[&str]) {
    let (mut families, mut faults) = (Vec::new(), Vec::new());
    for case in toml::from_str::<File>(file).unwrap().case {
        match outcome(&case) {
            Ok(family) => families.extend(family),
            Err(fault) => faults.push(fault),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    for build in builds {
        assert_eq!(
            compare_by(build, &families),
            0,
            "an original does not run cleanly"
        );
    }
}

#[test]
fn known_faults_of_transformers_are_avoided() {
    check(
        include_str!("../../../../tests/cases/legality.toml"),
        &["cc"],
    );
}

#[test]
fn other_forms_of_those_faults_are_avoided() {
    check(
        include_str!("../../../../tests/cases/transformations.toml"),
        &["cc"],
    );
}

#[test]
fn blocks_panels_and_tiles_in_time_keep_the_result() {
    check(
        include_str!("../../../../tests/cases/blocks.toml"),
        &["cc", "cc -D__builtin_malloc(bytes)=0"],
    );
}

#[test]
fn pointer_walks_are_counted_and_elements_carried() {
    check(
        include_str!("../../../../tests/cases/walks.toml"),
        &["cc", "cc -O2"],
    );
}

#[test]
fn uncounted_loops_have_names_and_are_unrolled() {
    check(
        include_str!("../../../../tests/cases/uncounted.toml"),
        &["cc"],
    );
}

const PROGRAMS: &str = include_str!("../../../../tests/cases/programs.toml");
const OPENMP: &str = include_str!("../../../../tests/cases/openmp.toml");

#[test]
fn the_program_around_a_loop_is_respected() {
    check(PROGRAMS, &["cc -O2"]);
}

#[test]
#[ignore = "needs libgomp1, clang-16 and libomp-16-dev"]
fn the_program_around_a_loop_is_respected_on_threads() {
    check(PROGRAMS, &["cc -O2 -fopenmp", "clang-16 -O2 -fopenmp"]);
}

#[test]
fn openmp_of_the_source_stays_and_its_loops_are_tuned() {
    check(OPENMP, &["cc -O2"]);
}

#[test]
#[ignore = "needs libgomp1, clang-16 and libomp-16-dev"]
fn openmp_of_the_source_gives_the_same_on_threads() {
    check(OPENMP, &["cc -O2 -fopenmp", "clang-16 -O2 -fopenmp"]);
}
