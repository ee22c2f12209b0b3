//! The model's speed: `cargo bench --bench speed`.
//!
//! It sets the CPU time of a whole sweep against that of a yardstick on the same points: plain LRU
//! caches and a TLB that see every array access, and know nothing of time or energy.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;

/// An experiment, its largest unroll factor, which share of its grid is swept, and its accesses.
type Grid = (&'static str, usize, usize, fn(usize, usize, &mut Yardstick));

const GRIDS: [Grid; 3] = [
    ("mxm-128-21064-16kx4-O6", 24, 5, matrix_by_matrix),
    ("mxv-512-21064-16kx4-O6", 32, 1, matrix_by_vector),
    ("mxv-512-21264-64kx2-O2", 32, 1, matrix_by_vector),
];

/// Four ways, with the most recently used first.
struct Lru<const SETS: usize, const LINE_BYTES: u32>([[u32; 4]; SETS]);

impl<const SETS: usize, const LINE_BYTES: u32> Lru<SETS, LINE_BYTES> {
    #[inline(always)]
    fn misses(&mut self, address: u32) -> bool {
        let line = address / LINE_BYTES;
        let mut displaced = line;
        !self.0[line as usize % SETS].iter_mut().any(|way| {
            std::mem::swap(way, &mut displaced);
            displaced == line
        })
    }
}

struct Yardstick {
    l1: Lru<128, 32>,
    l2: Lru<4096, 64>,
    tlb: Lru<8, 8192>,
    misses: u64,
}

impl Yardstick {
    fn cold() -> Self {
        Self {
            l1: Lru([[u32::MAX; 4]; _]),
            l2: Lru([[u32::MAX; 4]; _]),
            tlb: Lru([[u32::MAX; 4]; _]),
            misses: 0,
        }
    }

    /// Uses one double, of all the arrays laid end to end.
    #[inline(always)]
    fn touch(&mut self, element: usize) {
        let address = 8 * element as u32;
        self.misses += u64::from(self.tlb.misses(address));
        if self.l1.misses(address) {
            self.misses += 1 + u64::from(self.l2.misses(address));
        }
    }
}

type Range = std::ops::Range<usize>;

fn tiles(size: usize, tile: usize) -> impl Iterator<Item = Range> {
    (0..size)
        .step_by(tile)
        .map(move |start| start..size.min(start + tile))
}

/// Groups of `unroll` rows, and then the remaining rows one by one.
fn jammed(rows: Range, unroll: usize) -> impl Iterator<Item = Range> {
    let rest = rows.end - rows.len() % unroll;
    let groups = (rows.start..rest)
        .step_by(unroll)
        .map(move |row| row..row + unroll);
    groups.chain((rest..rows.end).map(|row| row..row + 1))
}

fn matrix_by_matrix(tile: usize, unroll: usize, yardstick: &mut Yardstick) {
    const N: usize = 128;
    let (b, c) = (N * N, 2 * N * N);
    for columns in tiles(N, tile) {
        for terms in tiles(N, tile) {
            for rows in jammed(0..N, unroll) {
                for j in columns.clone() {
                    rows.clone().for_each(|i| yardstick.touch(c + i * N + j));
                    for k in terms.clone() {
                        yardstick.touch(b + k * N + j);
                        rows.clone().for_each(|i| yardstick.touch(i * N + k));
                    }
                    rows.clone().for_each(|i| yardstick.touch(c + i * N + j));
                }
            }
        }
    }
}

fn matrix_by_vector(tile: usize, unroll: usize, yardstick: &mut Yardstick) {
    const N: usize = 512;
    let (x, y) = (N * N, N * N + N);
    for band in tiles(N, tile) {
        for columns in tiles(N, tile) {
            for rows in jammed(band.clone(), unroll) {
                rows.clone().for_each(|i| yardstick.touch(y + i));
                for j in columns.clone() {
                    yardstick.touch(x + j);
                    rows.clone().for_each(|i| yardstick.touch(i * N + j));
                }
                rows.clone().for_each(|i| yardstick.touch(y + i));
            }
        }
    }
}

/// The CPU seconds that the work takes, in this process and in those that it waits for.
fn cpu_seconds(work: impl FnOnce()) -> f64 {
    let used = |who| {
        // SAFETY: all zeros is a valid `rusage`, which the call only writes to.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6)
    };
    let so_far = || {
        [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN]
            .into_iter()
            .flat_map(used)
            .sum::<f64>()
    };
    let before = so_far();
    work();
    so_far() - before
}

fn sweep(name: &str, points: &[(usize, usize)]) {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = points
        .iter()
        .map(|(tile, unroll)| format!("{tile},{unroll}\n"))
        .collect();
    std::fs::write(
        folder.path().join("points.csv"),
        format!("tile,unroll\n{rows}"),
    )
    .unwrap();
    let experiment = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benchmarks/{name}.toml"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_itercomp"));
    command
        .arg("sweep")
        .arg(experiment)
        .args(["--points", "points.csv", "--out", "out"]);
    let output = command.current_dir(&folder).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let table = std::fs::read_to_string(folder.path().join("out/results.csv")).unwrap();
    assert_eq!(
        table.matches(",ok,").count(),
        points.len(),
        "not every point was evaluated"
    );
}

fn main() {
    let mut product = 1.0;
    for (name, most_unroll, every, accesses) in GRIDS {
        let grid = (1..=100).flat_map(|tile| (1..=most_unroll).map(move |unroll| (tile, unroll)));
        let points: Vec<_> = grid
            .filter(|(tile, unroll)| (tile + unroll) % every == 0)
            .collect();
        let yardstick = cpu_seconds(|| {
            for &(tile, unroll) in &points {
                let mut yardstick = Yardstick::cold();
                accesses(tile, unroll, &mut yardstick);
                black_box(yardstick.misses);
            }
        });
        let model = cpu_seconds(|| sweep(name, &points));
        let [model_ms, yardstick_ms] =
            [model, yardstick].map(|seconds| 1e3 * seconds / points.len() as f64);
        println!("{name}: {model_ms:.2} ms a point, yardstick {yardstick_ms:.2} ms");
        product *= model / yardstick;
    }
    println!(
        "a sweep takes {:.2} times the yardstick's CPU time (geometric mean)",
        product.powf(1.0 / GRIDS.len() as f64)
    );
}
