//! Damages files, and reads them with no compiler to refuse them first. Whatever comes of it must be an
//! error, or a kernel that passes the verifier and is written back. `ITERCOMP_FUZZ_CASES` and
//! `ITERCOMP_FUZZ_SEED` set the run, and `ITERCOMP_FUZZ_FOLDER` names a folder of further files to damage.

use super::{read, rewritten};
use crate::base::mutation::mutate;
use crate::lang::Source;
use crate::lang::fortran::syntax::form::Form;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

const SAMPLES: [(&str, &str); 2] = [
    ("k.f90", include_str!("sample.f90")),
    ("k.f", include_str!("sample.f")),
];

const WORDS: [&str; 44] = [
    "(",
    ")",
    ",",
    ":",
    "::",
    "=",
    "=>",
    "*",
    "**",
    "/",
    "-",
    "'",
    "\"",
    "&",
    "&\n",
    "\n",
    "\n     &",
    "\t",
    "!",
    ";",
    "%",
    "[",
    ".",
    "_",
    "0",
    "10",
    "99999999999",
    "1e",
    "_8",
    "\nend\n",
    "\n      end do\n",
    "\n      do ",
    "\ncontains\n",
    "\n      else\n",
    "\n      block\n",
    "\n      goto 10\n",
    "\n!$omp ",
    "\n      exit\n",
    " i ",
    "n",
    "a(",
    ".and.",
    "\u{e9}",
    "\r\n",
];

/// The files of the folder, without the comments that would take most of the damage.
fn further_samples() -> Vec<(&'static str, String)> {
    let folder = std::env::var_os("ITERCOMP_FUZZ_FOLDER");
    let entries = folder
        .into_iter()
        .flat_map(|own| std::fs::read_dir(own).unwrap());
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    let sample = |path: &std::path::PathBuf| {
        let (form, text) = (Form::of(path), std::fs::read_to_string(path).unwrap());
        let code = text
            .split_inclusive('\n')
            .filter(|line| line.is_ascii() && !form.is_comment(line.as_bytes()));
        (if form.is_fixed { "k.f" } else { "k.f90" }, code.collect())
    };
    paths.iter().map(sample).collect()
}

#[test]
fn damaged_files_are_refused_or_read() {
    let setting = |name: &str, default: u64| {
        std::env::var(name).map_or(default, |value| value.parse().unwrap())
    };
    let (first, count) = (
        setting("ITERCOMP_FUZZ_SEED", 0),
        setting("ITERCOMP_FUZZ_CASES", 300),
    );
    let (mut loaded, mut changed) = (0, 0);
    let (own, further) = (
        SAMPLES.map(|(name, text)| (name, text.to_owned())),
        further_samples(),
    );
    for seed in first..first + count {
        let mut random = Pcg64::seed_from_u64(seed);
        let other = further.choose(&mut random).filter(|_| seed % 3 > 0);
        let (name, sample) = other.unwrap_or(&own[(seed % 2) as usize]);
        let text = mutate(sample, sample.len(), &WORDS, &mut random);
        let outcome = std::panic::catch_unwind(|| {
            let source = read(name, &text).ok()?;
            assert_eq!(source.render(source.kernel()).unwrap(), text.as_bytes());
            let mut loops = Vec::new();
            source
                .kernel()
                .walk(&mut |stmt| loops.extend(stmt.as_for().and_then(|own| own.name.clone())));
            // No compiler has refused the names that TOML cannot hold.
            loops.retain(|name| name.chars().all(|c| c != '\'' && !c.is_control()));
            let unroll = loops
                .choose(&mut random.clone())
                .map(|name| format!("kind = 'unroll', loop = '{name}', factor = 2"));
            Some(unroll.is_some_and(|step| rewritten(&source, &[&step]).is_ok()))
        });
        let outcome = outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{text}"));
        loaded += u64::from(outcome.is_some());
        changed += u64::from(outcome == Some(true));
    }
    println!("of {count} files, {loaded} were read and {changed} rewritten");
    assert!(changed > count / 10 && loaded < count);
}

#[test]
fn many_ways_to_a_module_and_many_values_of_a_case_are_read() {
    let module = |number: usize| {
        let uses: String = (0..number).map(|own| format!("use m{own}\n")).collect();
        format!("module m{number}\n{uses}end\n")
    };
    let modules: String = (0..40).map(module).collect();
    let values = Vec::from_iter((0..5000).map(|own| own.to_string())).join(", &\n");
    let text = format!(
        "{modules}subroutine k(a, n)\nuse m39\nreal a(8)\nselect case (n)\ncase ({values})\na(1) = 1\nend select\n\
         do i = 1, 8\na(i) = 0\nend do\nend\n"
    );
    let source = read("k.f90", &text).unwrap();
    assert!(
        source
            .kernel()
            .unsupported()
            .unwrap()
            .contains("that many values")
    );
    assert!(rewritten(&source, &[super::UNROLL]).is_ok());
}
