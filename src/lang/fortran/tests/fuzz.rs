//! Damages files, and reads them with no compiler to refuse them first. Whatever comes of it must be an
//! error, or a kernel that passes the verifier and is written back. `ITERCOMP_FUZZ_CASES` and
//! `ITERCOMP_FUZZ_SEED` set the run.

use super::{UNROLL, read, rewritten};
use crate::base::mutation::mutate;
use crate::lang::Source;
use rand::SeedableRng;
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
    for seed in first..first + count {
        let (name, sample) = SAMPLES[(seed % 2) as usize];
        let text = mutate(
            sample,
            sample.len(),
            &WORDS,
            &mut Pcg64::seed_from_u64(seed),
        );
        let outcome = std::panic::catch_unwind(|| {
            let source = read(name, &text).ok()?;
            assert_eq!(source.render(source.kernel()).unwrap(), text.as_bytes());
            Some(rewritten(&source, &[UNROLL]).is_ok())
        });
        let outcome = outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{text}"));
        loaded += u64::from(outcome.is_some());
        changed += u64::from(outcome == Some(true));
    }
    println!("of {count} files, {loaded} were read and {changed} rewritten");
    assert!(changed > count / 10 && loaded < count);
}
