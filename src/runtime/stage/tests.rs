use super::call::{Passed, Signature, Slot};
use super::*;
use crate::{ErrorKind, Options, Plan, Session};
use std::os::unix::fs::PermissionsExt;

fn compiled<P: Parameters, R: Default>(kernel: &Kernel<P, R>) -> Function<P, R> {
    let folder = tempfile::tempdir().unwrap();
    kernel
        .compile_in(&Cache::at(folder.path()).unwrap())
        .unwrap()
}

fn message<T>(result: crate::Result<T>) -> String {
    result.err().expect("an error").to_string()
}

type Matrices = (
    ArrayOf<f64, 2, false>,
    ArrayOf<f64, 2, false>,
    ArrayOf<f64, 2, true>,
);

fn product() -> Kernel<Matrices> {
    let parameters = (
        input("a", ("n", "m")),
        input("b", ("m", "p")),
        output("c", ("n", "p")),
    );
    let kernel = Kernel::new(
        parameters,
        |(a, b, c): (Input<f64, 2>, Input<f64, 2>, Output<f64, 2>)| {
            each(0, c.len(0), |i| {
                each(0, c.len(1), |j| {
                    let mut sum = var(0.0);
                    each(0, a.len(1), |k| sum += a.at((i, k)) * b.at((k, j)));
                    c.set((i, j), sum);
                });
            })
        },
    );
    kernel.unwrap()
}

#[test]
fn subscripts_that_are_proved_get_no_test_and_steps_keep_the_result() {
    let mut kernel = product();
    assert!(
        !kernel.to_c().unwrap().contains("if ("),
        "{}",
        kernel.to_c().unwrap()
    );
    let [i, j, k] = kernel.loops().to_vec().try_into().unwrap();
    kernel
        .apply(Step::tile(&[&j, &k], &[2, 2]))
        .unwrap()
        .apply(Step::jam(&i, 2))
        .unwrap();
    kernel
        .apply(
            Step::new("peel")
                .with("loop", j.part("tile"))
                .with("first", 1),
        )
        .unwrap();
    let (a, b, mut c) = (
        [1.0, 2.0, 3.0, 4.0, 5.0, 6.0],
        [1.0, 0.0, 2.0, 0.0, 1.0, 3.0],
        [9.0; 9],
    );
    compiled(&kernel)
        .call((view(&a, [3, 2]), view(&b, [2, 3]), view_mut(&mut c, [3, 3])))
        .unwrap();
    assert_eq!(c, [1.0, 2.0, 8.0, 3.0, 4.0, 18.0, 5.0, 6.0, 28.0]);
}

#[test]
fn a_call_with_other_shapes_or_an_overlap_is_refused() {
    let (function, six, mut c) = (compiled(&product()), [0.0; 6], [0.0; 9]);
    let mut call =
        |a, b| message(function.call((view(&six, a), view(&six, b), view_mut(&mut c, [3, 3]))));
    assert_eq!(
        call([3, 2], [3, 2]),
        "`b` has the shape [3, 2], but `m` is 2 in `a`"
    );
    assert_eq!(
        call([3, 3], [2, 3]),
        "`a` has the shape [3, 3], but 6 elements"
    );
    assert!(call([1 << 63, 2], [2, 3]).contains("but 6 elements"));

    let slot = |name: &str, writes| Slot {
        name: name.into(),
        element: "double",
        shape: Vec::new(),
        writes,
    };
    let signature = Signature {
        lengths: Vec::new(),
        slots: vec![slot("x", false), slot("y", true)],
    };
    let mut part =
        |range: std::ops::Range<usize>| Passed::array(c[range].as_mut_ptr_range(), 0, &[]);
    assert_eq!(
        message(signature.check_apart(&[part(0..5), part(4..9)])),
        "the output `y` overlaps `x`"
    );
    assert!(signature.check_apart(&[part(0..4), part(4..9)]).is_ok());
}

#[test]
fn a_subscript_from_data_is_tested_and_its_loop_can_still_be_rewritten() {
    let parameters = (
        input::<i32, 1>("at", "n"),
        input::<f32, 1>("x", "m"),
        output("y", "n"),
    );
    let mut line = 0;
    let kernel = Kernel::new(parameters, |(at, x, y)| {
        line = line!() + 1;
        each(0, y.len(0), |i| y.set(i, x.at(at.at(i))))
    });
    let mut kernel = kernel.unwrap();
    kernel
        .apply(Step::tile(&[&kernel.loops()[0]], &[2]))
        .unwrap();
    let (function, mut y) = (compiled(&kernel), [0.0; 3]);
    let mut gather = |at: [i32; 3]| {
        function.call((
            view(&at, [3]),
            view(&[5.0, 6.0], [2]),
            view_mut(&mut y, [3]),
        ))
    };
    for wrong in [[0, 2, 0], [-1, 0, 0], [0, 0, i32::MAX]] {
        assert!(message(gather(wrong)).contains(&format!("tests.rs:{line}:")));
    }
    gather([1, 0, 1]).unwrap();
    assert_eq!(y, [6.0, 5.0, 6.0]);
}

#[test]
fn a_subscript_that_may_leave_its_array_in_any_way_is_caught() {
    type Read = fn(Input<i32, 1>, Expr<i32>, Expr<i32>) -> Expr<i32>;
    let reads: [(Read, i32); 6] = [
        (|x, i, _| x.at(i + 1), 0),
        (|x, i, _| x.at(i - 1), 0),
        (|x, _, k| x.at(k), 4),
        (
            |x, i, k| {
                (i + k)
                    .lt(x.len(0))
                    .and(k.ge(0))
                    .select(x.at(i + k).max(x.at(k)), 0)
            },
            i32::MAX,
        ),
        (|x, i, _| x.at(var(i * 2).get()), 0),
        (|x, i, k| x.at(i % k), 0),
    ];
    for (at, (read, k)) in reads.into_iter().enumerate() {
        let kernel = Kernel::new((input("x", "n"), scalar("k")), |(x, k)| {
            let mut sum = var(0);
            each(0, x.len(0), |i| sum += read(x, i, k));
            sum.get()
        });
        let error = compiled(&kernel.unwrap())
            .call((view(&[1, 2, 3, 4], [4]), k))
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Failed, "{at}");
    }
}

#[test]
fn a_branch_guards_its_subscripts() {
    let kernel = Kernel::new((input::<i32, 1>("x", "n"), output("y", "n")), |(x, y)| {
        each(0, x.len(0), |i| {
            either(i.gt(0), || y.set(i, x.at(i) - x.at(i - 1)), || y.set(i, 0));
            when((i + 1).lt(x.len(0)).and(x.at(i + 1).equals(9)), || {
                y.add_to(i, 100)
            });
        })
    });
    let mut y = [7; 3];
    compiled(&kernel.unwrap())
        .call((view(&[1, 4, 9], [3]), view_mut(&mut y, [3])))
        .unwrap();
    assert_eq!(y, [0, 103, 5]);
}

#[test]
fn arithmetic_is_rusts_for_all_values() {
    let parameters = (
        scalar::<i32>("a"),
        scalar::<i32>("b"),
        scalar::<f64>("x"),
        output::<i64, 1>("out", 9),
    );
    let kernel = Kernel::new(parameters, |(a, b, x, out)| {
        let narrow = (a.cast::<u8>() * b.cast::<u8>()).cast();
        let values = [
            a + b,
            a * b - 3,
            -a,
            a << b,
            (a >> b) ^ i32::MIN,
            7 - a % 5,
            x.cast(),
            narrow,
        ];
        (0..)
            .zip(values)
            .for_each(|(at, value)| out.set(at, value.cast::<i64>()));
        out.set(8, (-x).cast::<i64>());
        a / b
    });
    let (function, mut out) = (compiled(&kernel.unwrap()), [0; 9]);
    for (a, b, x) in [
        (5, 3, 2.7),
        (i32::MAX, i32::MAX, 1e30),
        (i32::MIN, -1, f64::NAN),
        (-9, 0, -1e30),
        (-9, 40, -2.7),
    ] {
        let quotient = function.call((a, b, x, view_mut(&mut out, [9])));
        assert_eq!(quotient.ok(), a.checked_div(b));
        let (product, shifted) = (
            a.wrapping_mul(b).wrapping_sub(3),
            a.wrapping_shr(b as u32) ^ i32::MIN,
        );
        let narrow = (a as u8).wrapping_mul(b as u8).into();
        let expected = [
            a.wrapping_add(b),
            product,
            a.wrapping_neg(),
            a.wrapping_shl(b as u32),
            shifted,
            7 - a % 5,
            x as i32,
            narrow,
        ];
        assert_eq!(
            (&out[..8], out[8]),
            (&expected.map(i64::from)[..], -x as i64),
            "{a} {b} {x}"
        );
    }
}

#[test]
fn an_illegal_step_is_refused_with_its_dependence_and_changes_nothing() {
    let kernel = Kernel::new(output::<f32, 2>("a", (9, 9)), |a| {
        each(1, 9, |i| {
            drop(each(0, 8, |j| a.set((i, j), a.at((i - 1, j + 1)).sqrt())))
        })
    });
    let mut kernel = kernel.unwrap();
    let (before, [i, j]) = (
        kernel.to_c().unwrap(),
        kernel.loops().to_vec().try_into().unwrap(),
    );
    let refusal = kernel.apply(Step::interchange(&[&j, &i])).err().unwrap();
    assert_eq!(refusal.kind(), ErrorKind::Illegal);
    assert!(
        refusal
            .to_string()
            .contains("later reads `a[i - 1][j + 1]`"),
        "{refusal}"
    );
    assert_eq!(kernel.to_c().unwrap(), before);
    kernel
        .apply(
            Step::new("skew")
                .with("loop", &j)
                .with("by", &i)
                .with("factor", 1),
        )
        .unwrap();
    kernel.apply(Step::interchange(&[&j, &i])).unwrap();
}

#[test]
fn a_value_outside_its_loop_or_kernel_and_a_bad_name_are_errors() {
    let mut stray = None;
    let escaped = Kernel::new(output::<i32, 1>("y", 4), |y| {
        each(0, 4, |i| stray = Some(i));
        y.set(stray.unwrap(), 1);
    });
    assert!(message(escaped).contains("outside the kernel, loop or branch"));
    assert!(
        message(Kernel::new(scalar::<i32>("x"), |x| x + stray.unwrap()))
            .contains("outside the kernel")
    );
    assert!(message(Kernel::new(scalar::<i32>("x); evil("), |x| x)).contains("is no name"));
    assert!(
        message(Kernel::new(
            (scalar::<i32>("n"), input::<u8, 1>("x", "n")),
            |_| ()
        ))
        .contains("`n` names two things")
    );
    assert!(
        message(Kernel::new(scalar::<f64>("x"), |x| (0..60).fold(x, |x, _| x * x)))
            .contains("too long")
    );
}

#[test]
fn a_pragma_cannot_bring_in_an_unchecked_subscript() {
    let mut kernel = product();
    let on_rows = |kind: &str| Step::new(kind).with("loop", "i");
    let pragma = on_rows("pragma").with("text", "omp parallel for num_threads(a[2000000000][0])");
    assert!(message(kernel.apply(pragma)).contains("use the step `parallel`"));
    kernel
        .apply(on_rows("parallel").with("threads", 2))
        .unwrap();
}

#[test]
fn the_cache_is_private_and_compiles_again_only_what_is_damaged() {
    let (scratch, kernel) = (
        tempfile::tempdir().unwrap(),
        Kernel::new(scalar::<i32>("x"), |x| x + 1).unwrap(),
    );
    let cache = Cache::at(scratch.path().join("cache")).unwrap();
    assert_eq!(
        cache.folder().metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    let inode = || {
        assert_eq!(kernel.compile_in(&cache).unwrap().call(1), Ok(2));
        let file = cache.folder().read_dir().unwrap().next().unwrap().unwrap();
        (
            std::os::unix::fs::MetadataExt::ino(&file.metadata().unwrap()),
            file.path(),
        )
    };
    let first = inode();
    assert_eq!(inode(), first);
    crate::base::files::write(&first.1, "cut short").unwrap();
    assert!(inode().1.metadata().unwrap().len() > 1000);
    std::fs::set_permissions(cache.folder(), PermissionsExt::from_mode(0o777)).unwrap();
    assert!(message(Cache::at(cache.folder())).contains("others can write"));
}

#[test]
fn a_kernel_is_swept_and_tuned_on_the_model() {
    let (mut kernel, folder) = (product(), tempfile::tempdir().unwrap());
    let settings = [
        "kernel.args={n=24, m=24, p=24}",
        "evaluator.kind=model",
        "space.by=[1, 4]",
    ];
    let step = Step::new("unroll-and-jam")
        .with("loop", &kernel.loops()[0])
        .with("factor", "$by");
    let experiment = kernel
        .experiment(folder.path(), &[step], &settings)
        .unwrap();
    let session = Session::open(&experiment, Options::new(folder.path())).unwrap();
    let results = session.sweep(&*experiment.evaluator().unwrap()).unwrap();
    let best = kernel.at(&experiment, results.best().unwrap()).unwrap();
    assert!(best.to_c().unwrap().contains("i += 4"));

    let (options, plan) = (
        Options::new(folder.path().join("tuned")),
        Plan::new("cycles".into(), 6),
    );
    let results = kernel.tune(options, &settings[..2], &plan, None).unwrap();
    let cycles = |row: &crate::Row| row.measurement.get("cycles");
    assert!(cycles(results.best().unwrap()) < cycles(&results.table().rows[0]));
    assert_ne!(kernel.to_c(), product().to_c());
}
