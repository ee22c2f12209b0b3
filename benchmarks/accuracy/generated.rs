//! Families of kernels whose details are drawn at random.

use crate::draw::{Dice, Kernel};

/// A family's arrays, the statement under its loops over `i` and `j`, and what kind of nest that is.
struct Nest {
    arrays: Vec<&'static str>,
    body: String,
    is_cubic: bool,
}

type Family = fn(&mut Dice, bool) -> Nest;

const FAMILIES: [(&str, Family); 8] = [
    ("filter", filter),
    ("stencil", stencil),
    ("reduction", reduction),
    ("product", product),
    ("filter", filter),
    ("window", window),
    ("map", map),
    ("update", update),
];

pub fn kernel(dice: &mut Dice, family: usize) -> Kernel {
    let (name, family) = FAMILIES[family % FAMILIES.len()];
    let is_integer = dice.chance(65);
    let nest = family(dice, is_integer);
    let (globals, parameters) = match dice.chance(75) {
        true => (nest.arrays.join(";\n") + ";\n", "void".to_owned()),
        false => {
            let restricted = nest
                .arrays
                .iter()
                .map(|array| array.replacen('[', "[restrict ", 1));
            (String::new(), restricted.collect::<Vec<_>>().join(", "))
        }
    };
    let (first, end) = if name == "stencil" {
        (2, "N - 2")
    } else {
        (0, "N")
    };
    Kernel {
        name: name.to_owned(),
        source: format!(
            "{globals}void kernel({parameters})\n{{\n    for (int i = {first}; i < {end}; i++)\n        \
             for (int j = {first}; j < {end}; j++) {{\n            {}\n        }}\n}}\n",
            nest.body
        ),
        is_integer,
        is_cubic: nest.is_cubic,
    }
}

fn square(arrays: &[&'static str], body: String) -> Nest {
    Nest {
        arrays: arrays.to_vec(),
        body,
        is_cubic: false,
    }
}

/// What a sum adds for two elements.
fn term(dice: &mut Dice, is_integer: bool, a: &str, b: &str) -> String {
    match dice.between(0, 9) {
        0 => format!("({a} - {b}) * ({a} - {b})"),
        1 if is_integer => format!("{a} * {b} >> 3"),
        2 if is_integer => format!("{a} ^ {b}"),
        3 => format!("{a} + {b}"),
        _ => format!("{a} * {b}"),
    }
}

fn scaled(dice: &mut Dice, is_integer: bool, sum: String) -> String {
    let ways = match is_integer {
        true => ["", " >> 2", " / 4", " / 5"],
        false => ["", " * (T)0.2", " * (T)0.25", " / 3"],
    };
    format!("({sum}){}", dice.pick(&ways))
}

/// Each output sums over a window of the input that overlaps its neighbours'.
fn filter(dice: &mut Dice, is_integer: bool) -> Nest {
    let input = dice.pick(&[
        "x[i + j]",
        "x[i + j]",
        "x[i + j]",
        "x[i + N - j]",
        "x[2 * i + j]",
    ]);
    let weight = dice.pick(&["h[j]", "h[j]", "h[j]", "h[N - 1 - j]", "x[j]"]);
    let (a, b) = if dice.chance(50) {
        (input, weight)
    } else {
        (weight, input)
    };
    let body = format!("y[i] += {};", term(dice, is_integer, a, b));
    square(&["T x[3 * N]", "T h[N]", "S y[N]"], body)
}

fn stencil(dice: &mut Dice, is_integer: bool) -> Nest {
    let is_in_place = dice.chance(25);
    let reach = dice.pick(&[1, 1, 2]);
    let mut terms = vec!["A[i][j]".to_owned()];
    for _ in 0..dice.between(2, 8) {
        let [mut down, across] = [0; 2].map(|_| dice.between(-reach, reach));
        if is_in_place && across != 0 {
            down = 0;
        }
        let element = format!("A[i{down:+}][j{across:+}]").replace("+0", "");
        if !terms.iter().any(|term| term.ends_with(&element)) {
            terms.push(format!(
                "{}{element}",
                dice.pick(&["", "", "", "2 * ", "3 * "])
            ));
        }
    }
    let (target, value) = (if is_in_place { "A" } else { "B" }, terms.join(" + "));
    let body = format!("{target}[i][j] = {};", scaled(dice, is_integer, value));
    square(&["T A[N][N]", "T B[N][N]"], body)
}

/// Sums along the rows of a matrix, down its columns, or both.
fn reduction(dice: &mut Dice, is_integer: bool) -> Nest {
    let statement = |dice: &mut Dice, sums: &str| {
        let matrix = dice.pick(&["A[i][j]", "A[i][j]", "A[j][i]", "B[i][j]"]);
        let (own, other) = dice.pick(&[
            ("i", "x[j]"),
            ("i", "x[j]"),
            ("j", "x[i]"),
            ("i", "B[i][j]"),
        ]);
        match dice.chance(15) {
            true => format!("{sums}[{own}] = {matrix} > {sums}[{own}] ? {matrix} : {sums}[{own}];"),
            false => format!(
                "{sums}[{own}] += {};",
                term(dice, is_integer, matrix, other)
            ),
        }
    };
    let mut body = statement(dice, "y");
    if dice.chance(35) {
        body += &statement(dice, "z");
    }
    square(
        &["T A[N][N]", "T B[N][N]", "T x[N]", "S y[N]", "S z[N]"],
        body,
    )
}

fn product(dice: &mut Dice, is_integer: bool) -> Nest {
    let (sum, a, b) = dice.pick(&[
        ("C[i][j]", "A[i][k]", "B[k][j]"),
        ("C[i][j]", "A[i][k]", "B[j][k]"),
        ("C[i][j]", "A[k][i]", "B[k][j]"),
        ("C[i][k]", "A[i][j]", "B[j][k]"),
    ]);
    let (term, header) = (term(dice, is_integer, a, b), "for (int k = 0; k < N; k++)");
    let body = match sum == "C[i][j]" && dice.chance(40) {
        true => format!("S sum = 0; {header} sum += {term}; {sum} = sum;"),
        false => format!("{header} {sum} += {term};"),
    };
    Nest {
        is_cubic: true,
        ..square(&["T A[N][N]", "T B[N][N]", "S C[N][N]"], body)
    }
}

/// A small window in one or two dimensions, under loops of its own.
fn window(dice: &mut Dice, is_integer: bool) -> Nest {
    let (rows, columns) = dice.pick(&[(3, 3), (3, 3), (2, 2), (1, 5), (4, 1), (2, 4)]);
    let loops = format!("for (int p = 0; p < {rows}; p++) for (int q = 0; q < {columns}; q++)");
    let term = term(dice, is_integer, "A[i + p][j + q]", "w[p][q]");
    let body = match dice.chance(50) {
        true => format!("{loops} C[i][j] += {term};"),
        false => {
            let result = scaled(dice, is_integer, "sum".to_owned());
            format!("S sum = 0; {loops} sum += {term}; C[i][j] = {result};")
        }
    };
    square(&["T A[N + 4][N + 4]", "T w[4][5]", "S C[N][N]"], body)
}

/// Each element from a few others.
fn map(dice: &mut Dice, is_integer: bool) -> Nest {
    let a = dice.pick(&["A[i][j]", "A[j][i]"]);
    let b = dice.pick(&["B[i][j]", "B[j][i]", "x[j]", "x[i]"]);
    let body = match dice.between(0, 4) {
        0 => format!("C[i][j] = {a};"),
        1 => format!("S v = {a} + {b}; C[i][j] = v > 120 ? 120 : v;"),
        2 if is_integer => format!("C[i][j] = x[{a} & 63] + {b};"),
        _ => format!(
            "C[i][j] = {};",
            scaled(dice, is_integer, format!("3 * {a} + {b}"))
        ),
    };
    square(&["T A[N][N]", "T B[N][N]", "T C[N][N]", "T x[N]"], body)
}

/// A matrix takes one or two outer products.
fn update(dice: &mut Dice, is_integer: bool) -> Nest {
    let mut value = term(dice, is_integer, "u[i]", "v[j]");
    if dice.chance(50) {
        value = format!("({value}) + ({})", term(dice, is_integer, "v[i]", "u[j]"));
    }
    let target = dice.pick(&["C[i][j]", "C[i][j]", "C[j][i]"]);
    square(
        &["S C[N][N]", "T u[N]", "T v[N]"],
        format!("{target} += {value};"),
    )
}
