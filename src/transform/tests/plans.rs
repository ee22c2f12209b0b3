use super::*;
#[test]
#[ignore]
fn tmp_speed() {
    fn cpu() -> f64 { let mut t = libc::timespec{tv_sec:0,tv_nsec:0}; unsafe{libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID,&mut t)}; t.tv_sec as f64 + t.tv_nsec as f64*1e-9 }
    for (name, tiling, unrolling, most) in [("mxm","loops = ['j', 'k']\noutside = 'i'", "kind = 'unroll-and-jam'\nloop = 'i'",24),("mxv","loops = ['i', 'j']", "kind = 'unroll-and-jam'\nloop = 'i'",32),("sor","loops = ['i', 'j']", "kind = 'unroll'\nloop = 'j'",32)] {
        let text = format!("#define N 512\n{}", std::fs::read_to_string(format!("/work/shared/reference/{name}.c")).unwrap());
        let source = load(&text, KernelSpec::default());
        let all: Vec<Vec<Step>> = (1..=100).flat_map(|t| (1..=most).map(move |u| steps(&[format!("kind = 'tile'\nsize = {t}\n{tiling}"), format!("factor = {u}\n{unrolling}")].map(|t| t.parse().unwrap())))).collect();
        let start = cpu();
        for _ in 0..5 { let t = Transformer::new(source.kernel()); for s in &all { t.apply(s).unwrap(); } }
        println!("{name}: {:.1} us a point", (cpu()-start)/5.0/all.len() as f64*1e6);
    }
}
