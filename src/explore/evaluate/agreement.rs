//! `model` beside `binary`, on random kernels of every shape. This looks for whole classes of work
//! that one compiler does and the other drops; `tests/cli/model.rs` holds the finer errors.

use super::{EvaluatorSpec, Kind, Variant};
use crate::hardware::Device;
use crate::lang::c::CSource;
use crate::lang::harness::Workload;
use crate::lang::{KernelSpec, Source};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;
use std::sync::Arc;

const TYPES: [&str; 5] = ["double", "float", "int", "long", "short"];

/// Where the input lies: declarations, and parameters.
const PLACES: [(&str, &str); 6] = [
    ("T a[N], b[N], c[N];", ""),
    ("static T a[N], b[N], c[N];", ""),
    ("", ", const T *a, const T *b, T *c"),
    (
        "",
        ", const T *restrict a, const T *restrict b, T *restrict c",
    ),
    ("T *a, *b, *c;", ""),
    (
        "struct { T x[N], y[N], z[N]; } all;\n#define a all.x\n#define b all.y\n#define c all.z",
        "",
    ),
];

const LOOPS: [&str; 9] = [
    "for (int i = 0; i < N; i++) { WORK }",
    "for (int i = 0; i < n; i++) { WORK }",
    "for (int i = n - 1; i >= 0; i--) { WORK }",
    "for (long i = 0; i < n; i += 3) { WORK }",
    "{ int i = 0; do { WORK } while (++i < n); }",
    "{ int i = 0; while (i < n) { WORK i++; } }",
    "for (int r = 0; r < 4; r++) for (int i = 0; i < N; i++) { WORK }",
    "for (int r = 0; r < n / 50; r++) for (int i = r; i < n; i++) { WORK }",
    "if (n > 3) for (int i = 0; i < n; i++) { WORK } else s = 1;",
];

const WORKS: [&str; 18] = [
    "s += a[i] * b[i];",
    "s = s / 2 + a[i];",
    "if (a[i] > s) s = a[i];",
    "s += a[i] < b[i];",
    "s = a[i] - b[i];",
    "c[i] = a[i] + b[i];",
    "c[i] += a[i]; s += c[i];",
    "if (a[i] > b[i]) c[i] = a[i]; else s += b[i];",
    "s += product(a[i], b[i]);",
    "s += larger(a[i], b[i]);",
    "add_to(&s, a[i]);",
    "if (a[i] > 1000) break; s += b[i];",
    "if (a[i] > 1000) LEAVE; s += b[i];",
    "if (a[i] + b[i] > 1000) { s = i; break; }",
    "local[i] = a[i] * 3; s += b[i];",
    "local[i] = a[i] * 3; s += local[i / 2];",
    "sum.low += a[i]; sum.high += b[i]; s = sum.low - sum.high;",
    "(void)port; s += a[i];",
];

/// What becomes of the result: the kernel's type, further parameters, and its last statement.
const ENDS: [(&str, &str, &str); 12] = [
    ("S", "", "return s;"),
    ("int", "", "return s > 7;"),
    ("S", "", "return product(s, 3);"),
    ("struct pair", "", "sum.low = s; return sum;"),
    ("S *", "", "return s > 7 ? &total : 0;"),
    ("void", ", S *out", "*out = s;"),
    ("void", ", S *out", "add_to(out, s);"),
    ("void", "", "total = s;"),
    ("void", "", "if (s > 7) total = 1;"),
    ("void", "", "port = s;"),
    ("void", "", "printf(\"%f\", (double)s);"),
    ("void", "", ""),
];

const HELPERS: &str = "#include <stdio.h>
struct pair { S low, high; };
S total;
volatile int port;
static S product(S x, S y) { return x * y; }
static S larger(S x, S y) { if (x > y) return x; return y; }
static void add_to(S *to, S x) { *to += x; }";

fn random_kernel(seed: u64) -> String {
    let random = &mut Pcg64::seed_from_u64(seed);
    let ty = *TYPES.choose(random).unwrap();
    let (globals, arrays) = PLACES.choose(random).unwrap();
    let (nest, work) = (LOOPS.choose(random).unwrap(), WORKS.choose(random).unwrap());
    let (returns, outs, end) = ENDS[seed as usize % ENDS.len()];
    // Printing is not supported among the loops.
    let leave = match returns {
        "void" => format!(
            "{{ {} return; }}",
            if end.contains("printf") { "" } else { end }
        ),
        _ => format!("{{ {end} }}"),
    };
    let nest = nest.replace("WORK", &work.replace("LEAVE;", &leave));
    format!(
        "#define N 400\ntypedef {ty} T;\ntypedef {} S;\n{HELPERS}\n{globals}\n\
         {returns} kernel(int n{arrays}{outs}) {{\nS s = 0, local[N]; struct pair sum = {{ 0, 0 }};\n{nest}\n{end}\n}}\n",
        ty.replace("short", "int")
    )
}

/// The model does not vectorise, nor move a loop inward that only repeats its body, as `docs/model.md` says.
const FLAGS: [&str; 3] = ["-O3", "-fno-tree-vectorize", "-fno-loop-interchange"];

fn variant(text: &str) -> Variant {
    let keys = "source = 'k.c'\nfunction = 'kernel'\nargs = { n = 400 }";
    let spec: KernelSpec = toml::from_str(keys).unwrap();
    let source = Arc::new(CSource::from_bytes(&spec, text.into()).unwrap());
    let (kernel, machine) = (
        source.kernel().clone(),
        Device::from_table(&toml::Table::new(), ".".as_ref()).unwrap(),
    );
    let mut variant = Variant::alone(Workload::new(source).unwrap(), kernel, machine);
    Arc::get_mut(&mut variant.setup).unwrap().compiler.flags = FLAGS.map(String::from).to_vec();
    variant
}

/// The figures that are compared, each with what the call itself and a loop's start may add to it.
const FIGURES: [(&str, f64); 4] = [
    ("loads", 40.0),
    ("stores", 40.0),
    ("instructions", 150.0),
    ("cycles", 1000.0),
];
/// One kernel in fifty may have a figure that is off by more than the first factor, and none by the second.
const MOST_FACTORS: [f64; 2] = [1.7, 3.0];

/// `MODEL_KERNELS` gives another number of kernels.
#[test]
#[ignore = "needs gcc-alpha-linux-gnu"]
fn the_model_does_the_work_that_the_real_compiler_does() {
    let count = std::env::var("MODEL_KERNELS").map_or(60, |count| count.parse().unwrap());
    let evaluators = [Kind::Model, Kind::Binary].map(|kind| {
        let spec = EvaluatorSpec {
            kind,
            ..Default::default()
        };
        spec.create(".".as_ref()).unwrap()
    });
    let (mut apart, mut error, mut worst) = (Vec::new(), 0.0, 1.0);
    for seed in 0..count {
        let text = random_kernel(seed);
        let variant = variant(&text);
        let [model, binary] = evaluators.each_ref().map(|evaluator| {
            let measured = evaluator
                .evaluate(&variant)
                .unwrap_or_else(|error| panic!("{error}\n{text}"));
            FIGURES.map(|(column, slack)| measured.get(column).unwrap() + slack)
        });
        let factors = model.iter().zip(&binary).map(|(a, b)| (a / b).max(b / a));
        error += (model[3] / binary[3] - 1.0).abs() / count as f64;
        let factor = factors.fold(1.0, f64::max);
        worst = factor.max(worst);
        if factor > MOST_FACTORS[0] {
            let own = text.replace(HELPERS, "").replace('\n', " ");
            apart.push(format!("{seed}: {model:?} beside {binary:?}: {own}"));
        }
    }
    println!(
        "mean error in cycles: {:.1}%\n{}",
        100.0 * error,
        apart.join("\n")
    );
    assert!(apart.len() as u64 <= count / 50 && worst <= MOST_FACTORS[1]);
}
