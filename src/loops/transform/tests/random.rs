//! Random sequences of steps on random nests, each variant compared with its original as compiled C.
//!
//! `ITERCOMP_CASES` sets the number of variants and `ITERCOMP_SEED` the first seed. `ITERCOMP_BUILDS`
//! lists compilers with their flags, such as `gcc -O2, clang-16 -O2`, which take turns. `--nocapture`
//! shows how often each transformation applied.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::compare::{Family, compare_by};
use super::nests::{self, pick};
use super::programs::{self, Kind};
use super::{load, transformed, walks};
use crate::base::error::ErrorKind;
use crate::lang::c::CSource;
use crate::lang::{KernelSpec, Source};
use crate::loops::refusal::Failure;
use crate::loops::transform::names::Catalogue;
use crate::loops::transform::{Step, Transformer};

/// `pad` gets only local arrays, as it would change the layout of the memory that is compared.
const KINDS: [&str; 20] = [
    "tile",
    "unroll",
    "unroll-and-jam",
    "interchange",
    "fuse",
    "distribute",
    "register-block",
    "time-tile",
    "pack",
    "tidy",
    "shift",
    "skew",
    "peel",
    "split",
    "scalar-replace",
    "copy",
    "pragma",
    "parallel",
    "specialize",
    "pad",
];
const FOR_WALKS: [&str; 5] = ["carry", "unroll-and-jam", "interchange", "tile", "unroll"];
const VARIANTS_OF_A_NEST: usize = 10;
const NESTS_IN_A_PROGRAM: u64 = 12;

/// Larger variants take long to compile and show nothing new.
const MOST_NODES: usize = 48;

/// For each kind: how often it changed the code, and how often it was refused as illegal.
pub type Tally = BTreeMap<&'static str, (usize, usize)>;

fn random_step(random: &mut Pcg64, kind: &str, catalogue: &Catalogue, source: &dyn Source) -> Step {
    let mut at = random.random_range(0..catalogue.loops.len());
    // These need loops within loops.
    while matches!(kind, "register-block" | "time-tile" | "pack")
        && (catalogue.loops.get(at + 1)).is_some_and(|next| next.parent == Some(at))
    {
        at += 1;
    }
    let mut line: Vec<&str> = catalogue
        .lineage(at)
        .map(|named| &**pick(random, &named.names.iter().collect::<Vec<_>>()))
        .collect();
    let (own, outer) = (line[0], pick(random, &line));
    let next = catalogue.loops[at + 1..]
        .iter()
        .find(|named| named.parent == catalogue.loops[at].parent)
        .map_or(own, |named| &named.names[named.names.len() - 1]);
    line.retain(|name| *name == own || random.random_bool(0.8));
    let (small, turn) = (
        pick(random, &[2, 2, 3, 4]),
        random.random_range(0..line.len()),
    );
    let keys = match kind {
        "tile" => {
            let outside = if random.random_bool(0.2) {
                format!("\noutside = '{outer}'")
            } else {
                String::new()
            };
            line.reverse();
            line.rotate_left(turn * usize::from(random.random_bool(0.2)));
            format!(
                "loops = {line:?}\nsize = {}{outside}",
                pick(random, &[1, 2, 3, 4, 5, 16])
            )
        }
        "unroll" if random.random_bool(0.25) => format!("loop = '{own}'\nfactor = 'full'"),
        "unroll" => format!("loop = '{own}'\nfactor = {small}"),
        "unroll-and-jam" => format!(
            "loop = '{outer}'\nfactor = {small}\npast_tests = {}",
            small % 2 == 0
        ),
        "interchange" => format!(
            "loops = {:?}",
            if line.len() > 1 {
                [&line[turn..], &line[..turn]].concat()
            } else {
                vec![own, next]
            }
        ),
        "register-block" => format!(
            "loops = {:?}\nsize = {}\nacross = '{own}'",
            &line[1.min(line.len() - 1)..],
            pick(random, &[2, 2, 3])
        ),
        "time-tile" => format!(
            "loop = '{outer}'\nsize = {:?}",
            &[small, pick(random, &[1, 3, 5]), 4][..pick(random, &[2, 2, 3])]
        ),
        "shift" => format!("loop = '{own}'\nby = {}", pick(random, &[1, 2, -1])),
        "tidy" => String::new(),
        "fuse" => format!("loops = ['{own}', '{next}']"),
        "skew" => format!(
            "loop = '{own}'\nby = '{outer}'\nfactor = {}",
            pick(random, &[1, 1, 2, -1])
        ),
        "peel" => format!(
            "loop = '{own}'\nfirst = {}\nlast = {}",
            pick(random, &[0, 1, 2]),
            pick(random, &[0, 1, 1])
        ),
        "split" => format!(
            "loop = '{own}'\nat = '{}'",
            pick(random, &["4", "n", "m", "m / 2", "i + 1", "n - 2"])
        ),
        "copy" => format!(
            "loop = '{outer}'\narray = '{}'",
            pick(random, &["A", "A", "C", "C", "x", "y", "p"])
        ),
        "pragma" => format!(
            "loop = '{own}'\ntext = '{}'",
            pick(random, &["GCC ivdep", "omp simd"])
        ),
        "specialize" => format!(
            "values = {{ {} }}",
            pick(
                random,
                &[
                    "n = 11",
                    "m = 5, n = 12",
                    "w = [1, 0, 2.5]",
                    "n = 8, w = [1, 0.0, 2.5]"
                ]
            )
        ),
        "carry" => format!("loop = '{own}'"),
        "pad" => "array = 'L'\nby = 1".to_owned(),
        _ => format!("loop = '{outer}'"),
    };
    let is_fortran = crate::lang::is_fortran(&source.spec().source);
    let keys = if is_fortran {
        keys.replace("'A'", "'a'").replace("'C'", "'c'")
    } else {
        keys
    };
    Step::from_table(&format!("kind = '{kind}'\n{keys}").parse().unwrap()).unwrap()
}

/// Up to four steps that each change the code.
pub fn random_steps(
    random: &mut Pcg64,
    source: &dyn Source,
    transformer: &Transformer,
    favourites: &[&'static str],
    tally: &mut Tally,
) -> Vec<Step> {
    let (mut steps, mut kernel, wanted) = (
        Vec::new(),
        source.kernel().clone(),
        random.random_range(1..=4),
    );
    for _ in 0..12 {
        let state = transformer.state_after(&steps).unwrap();
        let (catalogue, kind) = (
            Catalogue::new(&state),
            if random.random_bool(0.4) {
                pick(random, favourites)
            } else {
                pick(random, &KINDS)
            },
        );
        if steps.len() == wanted || catalogue.loops.is_empty() {
            break;
        }
        let longer = [
            steps.clone(),
            vec![random_step(random, kind, &catalogue, source)],
        ]
        .concat();
        match transformer
            .state_after(&longer)
            .and_then(|state| Ok((state.size(), transformer.attempt(&longer)?)))
        {
            Ok((size, variant))
                if size <= MOST_NODES && variant.to_string() != kernel.to_string() =>
            {
                crate::loops::ir::check(&variant)
                    .unwrap_or_else(|error| panic!("{error}\n{longer:?}\n{}", source.kernel()));
                (steps, kernel) = (longer, variant);
                tally.entry(kind).or_default().0 += 1;
            }
            Err(Failure::Refused(_)) => tally.entry(kind).or_default().1 += 1,
            Err(Failure::Invalid(error)) => assert_eq!(
                error.kind(),
                ErrorKind::Input,
                "{error}\n{longer:?}\n{}",
                source.kernel()
            ),
            Ok(_) => {}
        }
    }
    steps
}

/// Such steps, and the file after them.
fn random_variant(
    random: &mut Pcg64,
    source: &CSource,
    transformer: &Transformer,
    favourites: &[&'static str],
    tally: &mut Tally,
) -> Option<(Vec<Step>, String)> {
    let steps = random_steps(random, source, transformer, favourites, tally);
    let text = transformed(source, transformer, &steps)
        .unwrap_or_else(|error| panic!("{error}\n{steps:?}\n{}", source.kernel()));
    (!steps.is_empty()).then_some((steps, text))
}

/// Variants of a program of that kind, or else of a nest of any shape.
pub fn family(seed: u64, kind: Option<Kind>, tally: &mut Tally, spec: KernelSpec) -> Family {
    let mut random = Pcg64::seed_from_u64(seed);
    let (original, calls) = match kind {
        Some(kind) => programs::kernel(&mut random, kind, seed),
        None => nests::kernel(&mut random),
    };
    let favourites: &[&str] = match kind {
        None if seed % 4 == 2 => &[
            "register-block",
            "time-tile",
            "pack",
            "tidy",
            "scalar-replace",
        ],
        None => &KINDS[..10],
        Some(Kind::Mathematics | Kind::Rounding) => &["specialize", "peel", "unroll"],
        Some(Kind::Clauses) => &["unroll", "tile", "split", "peel", "distribute"],
        Some(Kind::PerThread) => &["parallel"],
        Some(Kind::Addresses) => &["pad", "interchange", "parallel"],
    };
    variants_of(random, (original, calls), (favourites, seed), tally, spec)
}

/// Variants of a kernel whose pointers walk.
pub fn walking_family(seed: u64, tally: &mut Tally, spec: KernelSpec) -> Family {
    let mut random = Pcg64::seed_from_u64(seed);
    let kernel = walks::kernel(&mut random);
    variants_of(random, kernel, (&FOR_WALKS, seed), tally, spec)
}

fn variants_of(
    mut random: Pcg64,
    (original, calls): (String, Vec<String>),
    (favourites, seed): (&[&'static str], u64),
    tally: &mut Tally,
    spec: KernelSpec,
) -> Family {
    let source = load(&original, spec);
    let transformer = Transformer::new(source.kernel());
    // Steps that give the same text make one variant.
    let variants: BTreeMap<String, Vec<Step>> = (0..VARIANTS_OF_A_NEST)
        .filter_map(|_| random_variant(&mut random, &source, &transformer, favourites, tally))
        .map(|(steps, text)| (text, steps))
        .collect();
    let labelled = |(text, steps)| (format!("seed {seed}, {steps:?}"), text);
    Family {
        original,
        calls,
        variants: variants.into_iter().map(labelled).collect(),
    }
}

/// Every other seed goes through the kinds of programs.
fn kind_of(seed: u64) -> Option<Kind> {
    (seed % 2 == 1).then(|| programs::KINDS[(seed / 2) as usize % programs::KINDS.len()])
}

fn run(first_seed: u64, builds: &str) {
    let make = |seed, tally: &mut Tally| family(seed, kind_of(seed), tally, KernelSpec::default());
    run_on(first_seed, builds, &KINDS, make);
}

/// Each of `kinds` must apply at least once.
fn run_on(first_seed: u64, builds: &str, kinds: &[&str], make: impl Fn(u64, &mut Tally) -> Family) {
    let setting = |name: &str, default: u64| {
        std::env::var(name).map_or(default, |value| value.parse().unwrap())
    };
    let (wanted, mut seed) = (
        setting("ITERCOMP_CASES", 200) as usize,
        setting("ITERCOMP_SEED", first_seed),
    );
    let (mut tally, mut compared) = (Tally::new(), 0);
    let builds = std::env::var("ITERCOMP_BUILDS").unwrap_or(builds.to_owned());
    let mut turns = builds.split(',').cycle();
    while compared < wanted {
        let build = turns.next().unwrap().trim();
        let families: Vec<Family> = (seed..seed + NESTS_IN_A_PROGRAM)
            .map(|seed| make(seed, &mut tally))
            .collect();
        compared += families
            .iter()
            .map(|family| family.variants.len())
            .sum::<usize>()
            - compare_by(build, &families);
        seed += NESTS_IN_A_PROGRAM;
        println!(
            "{compared} variants equal their originals, the last by `{build}`; the next seed is {seed}"
        );
    }
    for &kind in kinds {
        let (applied, refused) = tally.get(kind).copied().unwrap_or_default();
        println!("{kind:>15}: applied {applied}, refused {refused}");
        assert!(applied > 0, "`{kind}` never applied");
    }
}

#[test]
fn random_variants_equal_their_originals() {
    run(0, "cc, cc -O2");
}

#[test]
#[ignore = "needs libgomp1, clang-16 and libomp-16-dev"]
fn random_variants_equal_their_originals_on_threads() {
    run(1000, "cc -O2 -fopenmp, clang-16 -O2 -fopenmp");
}

#[test]
fn random_variants_of_pointer_walks_equal_their_originals() {
    let make = |seed, tally: &mut Tally| walking_family(seed, tally, KernelSpec::default());
    run_on(5000, "cc, cc -O2", &FOR_WALKS, make);
}
