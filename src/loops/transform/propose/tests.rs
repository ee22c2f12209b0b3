use super::{Part, Processor, Scheme};
use crate::lang::c::CSource;
use crate::lang::{KernelSpec, Source};
use crate::loops::refusal::WayOut;
use crate::loops::transform::{Step, Transformer};

fn host() -> Processor {
    Processor {
        caches: vec![32 << 10, 512 << 10],
        vector_bytes: 32,
        registers: 16,
        latency: 4.0,
        independence: Some("GCC ivdep"),
    }
}

fn source(text: &str) -> CSource {
    CSource::from_bytes(&KernelSpec::of("case.c"), text.into()).unwrap()
}

fn parts(text: &str, processor: &Processor) -> Vec<Part> {
    Transformer::new(source(text).kernel())
        .propose(&|_| None, None, processor)
        .parts
}

fn labels(part: &Part) -> Vec<&str> {
    part.schemes.iter().map(|scheme| &*scheme.label).collect()
}

fn usual(scheme: &Scheme, name: &str) -> Option<u32> {
    Some(scheme.knobs.iter().find(|knob| knob.name == name)?.usual)
}

const PRODUCT: &str = "double A[600][600], B[600][600], C[600][600];
void kernel(void) {
    for (int i = 0; i < 600; i++) for (int j = 0; j < 600; j++) {
        C[i][j] = 0;
        for (int k = 0; k < 600; k++) C[i][j] += A[i][k] * B[k][j];
    }
}";

#[test]
fn a_product_gets_a_block_of_whole_vectors_first_and_the_loop_that_clears_it_gets_nothing() {
    let parts = parts(PRODUCT, &host());
    assert_eq!(parts.len(), 1);
    let first = &parts[0].schemes[0];
    assert_eq!(first.label, "block-j-i");
    assert_eq!(
        (usual(first, "block_i"), usual(first, "block_j")),
        (Some(4), Some(12))
    );
    let place = |label| {
        labels(&parts[0])
            .iter()
            .position(|own| *own == label)
            .unwrap()
    };
    assert!(place("order-k-j") < place("same-order"));
}

#[test]
fn a_block_is_made_though_the_loops_that_clear_it_kept_their_order() {
    let tables = [
        toml::toml! { kind = "interchange" loops = ["j", "i", "k"] },
        toml::toml! { kind = "register-block" loops = ["i", "j"] size = 2 across = "k" },
    ];
    let steps = tables.map(|table| Step::from_table(&table).unwrap());
    let source = source(PRODUCT);
    let text = source.render(&Transformer::new(source.kernel()).apply(&steps).unwrap());
    assert!(
        String::from_utf8(text.unwrap())
            .unwrap()
            .contains("B[k][j + 1]")
    );
}

#[test]
fn nothing_is_tiled_or_packed_without_a_cache() {
    let processor = Processor {
        caches: Vec::new(),
        vector_bytes: 0,
        independence: None,
        ..host()
    };
    let kinds = |processor: &Processor| -> Vec<String> {
        let schemes = parts(PRODUCT, processor).remove(0).schemes;
        let tables = schemes.iter().flat_map(Scheme::tables);
        tables
            .map(|(table, _)| table["kind"].as_str().unwrap().to_owned())
            .collect()
    };
    for kind in ["tile", "pack"].map(String::from) {
        assert!(
            kinds(&host()).contains(&kind) && !kinds(&processor).contains(&kind),
            "{kind}"
        );
    }
}

#[test]
fn nests_that_read_one_matrix_in_different_orders_are_turned_and_fused() {
    let text = "double M[900][900], x[900], y[900], u[900], v[900];
        void kernel(void) {
            for (int a = 0; a < 900; a++) for (int b = 0; b < 900; b++) x[a] += M[a][b] * u[b];
            for (int c = 0; c < 900; c++) for (int d = 0; d < 900; d++) y[c] += M[d][c] * v[d];
        }";
    let parts = parts(text, &host());
    assert_eq!(labels(&parts[0]), ["fuse-a-d"]);
    assert!(
        parts[0].excludes(&parts[1])
            && parts[0].excludes(&parts[2])
            && !parts[1].excludes(&parts[2])
    );
}

#[test]
fn sweeps_over_a_large_grid_are_tiled_in_time_and_a_small_one_is_not() {
    let text = "double A[N], B[N];
        void kernel(void) {
            for (int t = 0; t < 50; t++) {
                for (int i = 1; i < N - 1; i++) B[i] = A[i - 1] + A[i + 1];
                for (int j = 1; j < N - 1; j++) A[j] = B[j - 1] * B[j + 1];
            }
        }";
    let has_time_tiles = |size: &str| {
        let parts = parts(&text.replace('N', size), &host());
        parts.iter().any(|part| labels(part) == ["time-t-i"])
    };
    assert!(has_time_tiles("100000") && !has_time_tiles("100"));
}

#[test]
fn a_recurrence_in_both_directions_gets_a_wavefront() {
    let text = "double A[500][500];
        void kernel(void) {
            for (int i = 1; i < 499; i++) for (int j = 1; j < 499; j++) A[i][j] = A[i][j - 1] + A[i - 1][j + 1];
        }";
    let first = &parts(text, &host())[0].schemes[0];
    assert_eq!((&*first.label, usual(first, "skew_j")), ("rows-i", Some(2)));
}

#[test]
fn pointers_that_may_overlap_are_named_as_the_obstacle() {
    let text = "void kernel(double *y, double *A, double *x) {
        for (int i = 0; i < 90; i++) for (int j = 0; j < 90; j++) y[i] += A[j * 90 + i] * x[j];
    }";
    let proposal = Transformer::new(source(text).kernel()).propose(&|_| None, None, &host());
    assert_eq!(proposal.obstacle.unwrap().way_out(), Some(WayOut::NoAlias));
}

#[test]
fn a_jam_goes_past_a_test_only_where_that_merges_more() {
    let past_tests = |test: &str| {
        let text = format!(
            "double A[600][600], x[600], y[600];
            void kernel(void) {{
                for (int i = 0; i < 600; i++) {test} for (int j = 0; j < 600; j++) y[j] += x[i] * A[i][j];
            }}"
        );
        let parts = parts(&text, &host());
        let same = parts[0]
            .schemes
            .iter()
            .find(|own| own.label == "same-order");
        same.unwrap()
            .tables()
            .any(|(table, _)| table.contains_key("past_tests"))
    };
    assert!(past_tests("if (x[i] != 0)"));
    assert!(!past_tests("") && !past_tests("if (y[i] != 0)"));
}
