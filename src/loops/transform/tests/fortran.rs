//! Random steps on random Fortran nests, in both forms. Each variant runs beside its original under
//! `-fcheck=all`. `ITERCOMP_CASES`, `ITERCOMP_SEED` and `ITERCOMP_BUILDS` are as for C.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::nests::pick;
use super::random::{Tally, random_steps};
use crate::base::files;
use crate::base::toolchain::Tool;
use crate::lang::fortran::FortranSource;
use crate::lang::{KernelSpec, Source};
use crate::loops::transform::Transformer;

const SEQUENCES_OF_A_NEST: usize = 5;
const NESTS_IN_A_PROGRAM: u64 = 10;
const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// Counters stay within -3 and 15, and so subscripts within -20 and 45.
const DECLARATIONS: [&str; 11] = [
    "implicit double precision (a-f, o-z), integer (g)",
    "integer, parameter :: two = 2",
    "dimension a(-20:45, -21:45), x(-20:45), y(lo:*)",
    "double precision b(lo:45, lo:*), c(-22:, -20:)",
    "real p(-20:45)",
    "integer(2) h",
    "h = 4",
    "ix = 1",
    "j = 0",
    "k = 0",
    "t = 0.25d0",
];

/// It calls an original and a variant with the same data, for sizes that leave loops empty too.
const MAIN: &str = "
subroutine compare(number, original, variant)
  procedure(k0_0) :: original, variant
  integer, parameter :: sizes(2, 7) = reshape([11, 9, 12, 5, 8, 12, 3, 2, 1, 4, 0, 6, -2, 0], [2, 7])
  double precision, save :: start(4700, 5), d(4700, 5, 2), c(68, 66, 2), s(2)
  real p(66, 2)
  integer g(2)
  if (number == 0) call random_number(start)
  do k = 1, 7
    d = spread(start, 3, 2) + 0.25d0
    c = reshape(d(:4488, 3, :), [68, 66, 2])
    p = real(d(:66, 3, :))
    s = 0.5d0
    g = 3
    call original(sizes(1, k), sizes(2, k), -20 - k / 4, d(1, 1, 1), d(1, 2, 1), c(:, :, 1), &
                  d(1, 4, 1), d(1, 5, 1), p(1, 1), s(1), g(1))
    call variant(sizes(1, k), sizes(2, k), -20 - k / 4, d(1, 1, 2), d(1, 2, 2), c(:, :, 2), &
                 d(1, 4, 2), d(1, 5, 2), p(1, 2), s(2), g(2))
    if (any(d(:, :, 1) /= d(:, :, 2)) .or. any(c(:, :, 1) /= c(:, :, 2)) .or. any(p(:, 1) /= p(:, 2)) &
        .or. s(1) /= s(2) .or. g(1) /= g(2)) exit
  end do
  print '(a)', trim(merge('same   ', 'differs', k > 7))
  flush(6)
end subroutine
";

struct Writer<'a> {
    random: &'a mut Pcg64,
    /// Each with its label.
    statements: Vec<(Option<u32>, String)>,
    last_label: u32,
}

impl Writer<'_> {
    fn add(&mut self, text: impl Into<String>) {
        self.statements.push((None, text.into()));
    }

    fn subscript(&mut self, depth: usize) -> String {
        let [own, other] = [0; 2].map(|_| pick(self.random, &COUNTERS[..depth]));
        match self.random.random_range(0..14) {
            0 | 1 => format!("{own} - 1"),
            2 => format!("{own} + two"),
            3 => format!("n - {own} + 1"),
            4 => format!("{own} + {other}"),
            5 => pick(self.random, &["1", "m"]).to_owned(),
            _ => own.to_owned(),
        }
    }

    fn element(&mut self, depth: usize) -> String {
        match pick(self.random, &["a", "a", "b", "c", "c", "x", "y", "p"]) {
            name @ ("a" | "b" | "c") => format!(
                "{name}({}, {})",
                self.subscript(depth),
                self.subscript(depth)
            ),
            name => format!("{name}({})", self.subscript(depth)),
        }
    }

    /// It grows slowly enough to stay finite.
    fn value(&mut self, depth: usize) -> String {
        let [u, v, w] = [0; 3].map(|_| self.element(depth));
        let counter = pick(self.random, &COUNTERS[..depth]);
        match self.random.random_range(0..12) {
            0 => format!("({u} + ({v} - {w})) / 3"),
            1 => format!("min({u}, 1d0)**2 * (-0.3) + t / two"),
            2 => format!("-{u} / 4 + sin(0.3d0 * {counter})"),
            3 => format!("dble(mod({counter}, 3)) + sqrt(abs({u}))"),
            4 => format!("merge(dble({u}), 0.5d0, {v} > {w})"),
            5 => format!("0.9d0**{counter} + {u} / 2"),
            6 => "0".to_owned(),
            _ => format!("0.5d0 * {u} + 0.25d0 * {v}"),
        }
    }

    fn statement(&mut self, depth: usize) {
        let (target, value, other) = (self.element(depth), self.value(depth), self.element(depth));
        let counter = COUNTERS[depth - 1];
        match self.random.random_range(0..26) {
            0 | 1 => {
                self.add(format!("t = {value}"));
                self.add(format!("{target} = t / 2 + {other} / 2"));
            }
            2 => self.add(format!("s = s + {other}")),
            3 => self.add(format!("g = g + {counter} * m")),
            4 => self.add(format!("if ({other} .gt. 0.7) {target} = {value}")),
            5 => self.add(format!("if ({counter} == 3 .or. {other} < 0.4) cycle")),
            6 => self.add(format!(
                "a(1:n, {counter}) = (a(1:n, {counter} - 1) + x(0:n - 1)) / 2"
            )),
            7 => self.add(format!("y(m:1:-2) = c({counter}, 1:(m + 1) / 2) / 2")),
            8 => {
                self.add("do concurrent (l = 1:m)");
                self.add(format!("b(l, {counter}) = (b(l, {counter}) + x(l)) / 2"));
                self.add("end do");
            }
            24 => {
                self.add(format!("{target} = {other} / 2 + x(ix) / 2"));
                self.add("ix = modulo(ix + m, 20)");
            }
            25 => self.add(format!(
                "if (ishft(h - int({counter}, 2), -1) > 3) {target} = {value}"
            )),
            9..15 => self.add(format!("{target} = {target} + 0.01d0 * {other}")),
            _ => self.add(format!("{target} = {value}")),
        }
    }

    /// As libraries pass over zeros. The loops within may change what the test reads.
    fn nest_under_test(&mut self, depth: usize, deepest: usize) {
        let tested = self.element(depth);
        self.add(format!("if ({tested} > 0.45) then"));
        if self.random.random_bool(0.3) {
            self.statement(depth);
            self.add("else");
        }
        self.nest(depth, deepest, None);
        self.add("end if");
    }

    /// `shared` is the label at which the loop around ends, if this one may end there too.
    fn nest(&mut self, depth: usize, deepest: usize, shared: Option<u32>) {
        let outer = depth.checked_sub(1).map_or("2", |at| COUNTERS[at]);
        let ranges = [
            "1, n",
            "1, n",
            "1, m",
            "1, m",
            "2, n - 1",
            "n, 1, -1",
            "0, m, 2",
            "m + 1, -1, -3",
            "1, 6",
            "#, n",
            "1, #",
            "max(1, # - 2), min(n, # + 2)",
        ];
        let range = pick(self.random, &ranges).replace('#', outer);
        self.last_label += 10;
        let label = shared.or(self.random.random_bool(0.4).then_some(self.last_label));
        self.add(format!(
            "do {} {} = {range}",
            label.map(|own| own.to_string()).unwrap_or_default(),
            COUNTERS[depth]
        ));
        if depth + 1 == deepest || self.random.random_bool(0.25) {
            (0..self.random.random_range(1..=2)).for_each(|_| self.statement(depth + 1));
        }
        if depth + 1 < deepest {
            if self.random.random_bool(0.2) {
                self.nest(depth + 1, deepest, None);
            }
            let shared = label.filter(|_| self.random.random());
            if shared.is_none() && self.random.random_bool(0.4) {
                self.nest_under_test(depth + 1, deepest);
            } else {
                self.nest(depth + 1, deepest, shared);
            }
            if shared.is_some() {
                return;
            }
        }
        self.statements.push((
            label,
            if label.is_some() {
                "continue"
            } else {
                "end do"
            }
            .to_owned(),
        ));
    }
}

fn kernel(random: &mut Pcg64, is_fixed: bool) -> String {
    let mut writer = Writer {
        random,
        statements: Vec::new(),
        last_label: 0,
    };
    writer.add("subroutine kernel(n, m, lo, a, b, c, x, y, p, s, g)");
    DECLARATIONS.into_iter().for_each(|text| writer.add(text));
    let deepest = pick(writer.random, &[1, 2, 2, 2, 3, 3]);
    (0..pick(writer.random, &[1, 1, 2])).for_each(|_| writer.nest(0, deepest, None));
    if writer.random.random_bool(0.3) {
        writer.add("g = g + i + 100 * j + 10000 * k");
        writer.add("s = s + t");
    }
    writer.add("end subroutine");
    let line = |(label, text): (Option<u32>, String)| {
        let label = label.map(|own| own.to_string()).unwrap_or_default();
        match text.split_at(text.len().min(60)) {
            (start, "") if is_fixed => format!("{label:6}{start}\n").to_uppercase(),
            (start, rest) if is_fixed => format!("{label:6}{start}\n     1{rest}\n").to_uppercase(),
            _ => format!("{label} {text}\n"),
        }
    };
    writer.statements.into_iter().map(line).collect()
}

/// The original, then its variants, each with the steps that made it.
fn family(seed: u64, name: &str, tally: &mut Tally) -> Vec<(String, String)> {
    let mut random = Pcg64::seed_from_u64(seed);
    let original = kernel(&mut random, name.ends_with(".f"));
    let source = FortranSource::from_bytes(&KernelSpec::of(name), original.clone().into());
    let source = source.unwrap_or_else(|error| panic!("{error}\n{original}"));
    assert_eq!(source.kernel().unsupported(), None, "{original}");
    let (transformer, mut seen) = (Transformer::new(source.kernel()), BTreeSet::new());
    let mut texts = vec![(format!("seed {seed}"), original.clone())];
    for _ in 0..SEQUENCES_OF_A_NEST {
        let steps = random_steps(
            &mut random,
            &source,
            &transformer,
            &[
                "tile",
                "unroll-and-jam",
                "interchange",
                "unroll-and-jam",
                "register-block",
                "pack",
            ],
            tally,
        );
        // The steps up to each one make a variant, which has been proved already.
        for steps in (1..=steps.len()).map(|count| &steps[..count]) {
            let rendered = transformer
                .apply(steps)
                .and_then(|variant| source.render(&variant));
            let text = rendered.unwrap_or_else(|error| panic!("{error}\n{steps:?}\n{original}"));
            if seen.insert(text.clone()) {
                texts.push((
                    format!("seed {seed}, {steps:?}"),
                    String::from_utf8(text).unwrap(),
                ));
            }
        }
    }
    texts
}

/// Builds and runs the families in one program, and gives the number of variants.
fn compare(build: &str, name: &str, families: &[Vec<(String, String)>]) -> usize {
    let (mut module, mut calls, mut pairs) = (
        "      module kernels\n      contains\n".to_owned(),
        String::new(),
        Vec::new(),
    );
    for (family, texts) in families.iter().enumerate() {
        for (number, (_, text)) in texts.iter().enumerate() {
            let own = format!("k{family}_{number}");
            module += &text.replace("kernel", &own).replace("KERNEL", &own);
            if number > 0 {
                calls += &format!("call compare({}, k{family}_0, {own})\n", pairs.len());
                pairs.push((&texts[0], &texts[number]));
            }
        }
    }
    let folder = files::scratch().unwrap();
    files::write(&folder.path().join(name), module + "      end module\n").unwrap();
    files::write(
        &folder.path().join("main.f90"),
        format!("use kernels\n{calls}contains\n{MAIN}end\n"),
    )
    .unwrap();
    let mut words = build.split_whitespace();
    let compiler = Tool::new(words.next().unwrap())
        .args(words)
        .dir(folder.path());
    let flags = [
        "-w",
        "-fcheck=all",
        "-ffp-contract=off",
        name,
        "main.f90",
        "-o",
        "run",
    ];
    compiler.args(flags).run_ok().unwrap();
    let program = Tool::new(folder.path().join("run"))
        .envs([("OMP_NUM_THREADS", "3"), ("OMP_WAIT_POLICY", "passive")]);
    let output = program.timeout(Duration::from_secs(600)).run().unwrap();
    let same = output
        .stdout_text()
        .lines()
        .take_while(|line| *line == "same")
        .count();
    if let Some(((_, original), (steps, variant))) = pairs.get(same) {
        panic!(
            "with `{build}`, {steps} differs or stops: {}\n{original}\n{variant}",
            output.last_words()
        );
    }
    pairs.len()
}

#[test]
#[ignore = "needs gfortran"]
fn random_fortran_variants_equal_their_originals() {
    let setting = |name: &str, default: u64| {
        std::env::var(name).map_or(default, |value| value.parse().unwrap())
    };
    let (wanted, mut seed) = (
        setting("ITERCOMP_CASES", 200) as usize,
        setting("ITERCOMP_SEED", 0),
    );
    let builds =
        std::env::var("ITERCOMP_BUILDS").unwrap_or("gfortran, gfortran -O2 -fopenmp".to_owned());
    let (mut tally, mut compared) = (Tally::new(), 0);
    let mut turns = builds
        .split(',')
        .flat_map(|build| [(build, "case.f90"), (build, "case.f")])
        .cycle();
    while compared < wanted {
        let (build, name) = turns.next().unwrap();
        let families: Vec<_> = (seed..seed + NESTS_IN_A_PROGRAM)
            .map(|seed| family(seed, name, &mut tally))
            .collect();
        compared += compare(build, name, &families);
        seed += NESTS_IN_A_PROGRAM;
        println!("{compared} variants equal their originals; the next seed is {seed}");
    }
    println!("applied and refused: {tally:?}");
    assert!(
        ["tile", "unroll", "interchange"]
            .iter()
            .all(|kind| tally[kind].0 > 0)
    );
}
