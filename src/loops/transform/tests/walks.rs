//! Random kernels as signal processing has them: loops that count down or run to an end, over pointers that walk.

use rand::RngExt;
use rand_pcg::Pcg64;

use super::compare::GLOBALS;
use super::nests::pick;

const TYPES: [&str; 8] = [
    "int",
    "int",
    "unsigned",
    "unsigned",
    "long",
    "unsigned long",
    "unsigned short",
    "signed char",
];

/// Values of `n` and `m`, so small that no walk leaves its array.
const SIZES: [(i32, i32); 6] = [(7, 5), (4, 7), (1, 2), (5, 1), (0, 3), (3, 0)];

/// A file, and statements that call its kernel.
pub fn kernel(random: &mut Pcg64) -> (String, Vec<String>) {
    let (ty, index) = (pick(random, &TYPES), pick(random, &TYPES));
    let mut writer = Writer {
        random,
        needs_entry: false,
    };
    let nests = match writer.random.random_range(0..8) {
        0 => writer.innermost("i", "n"),
        1 => writer.innermost("i", "n") + &writer.innermost("j", "m"),
        _ => writer.outer(),
    };
    let sizes = if writer.needs_entry {
        &SIZES[..4]
    } else {
        &SIZES
    };
    let reads = [
        "h += 3 * (unsigned)i;",
        "h += 5 * (unsigned)j;",
        "h += 7 * (unsigned)k;",
        "h += 11 * (a - to);",
        "h += 13 * (b - from);",
        "*c = t;",
    ];
    let ending: String = reads
        .into_iter()
        .filter(|_| random.random_bool(0.25))
        .collect();
    let text = format!(
        "{GLOBALS}void kernel({ty} n, {ty} m, double *restrict p, double *restrict to, const double *restrict from) {{\n\
         {ty} i = 1, j = 2;\n{index} k = 20;\ndouble t = 0.5, *a = to, *c = &p[n];\n\
         const double *b = from, *row = from, *end_i, *end_j, *at_i, *at_j;\n{nests}{ending}\n}}\n"
    );
    let call = |(n, m): &(i32, i32)| {
        format!("kernel({n}, {m}, spare + 300, (double *)A + 800, (double *)C + 800)")
    };
    (text, sizes.iter().map(call).collect())
}

struct Writer<'a> {
    random: &'a mut Pcg64,
    /// Whether a loop would run away if its size were 0.
    needs_entry: bool,
}

impl Writer<'_> {
    /// A loop of about `size` iterations.
    fn looped(&mut self, v: &str, size: &str, body: &str) -> String {
        let form = self.random.random_range(0..18);
        self.needs_entry |= form < 4;
        let pointers = format!("at_{v} = x; end_{v} = at_{v} + {size};\n");
        match form {
            0 => format!("{v} = {size}; do {{\n{body}}} while (--{v});\n"),
            1 => format!("{v} = {size}; do {{\n{body}{v}--; }} while ({v} > 0);\n"),
            2 => format!("{v} = {size}; while (--{v}) {{\n{body}}}\n"),
            3 => format!("{pointers}do {{\n{body}}} while (++at_{v} != end_{v});\n"),
            4 => format!("{v} = {size}; if ({v}) do {{\n{body}}} while (--{v} != 0);\n"),
            5 => format!("{v} = 0; do {{\n{body}}} while (++{v} < {size});\n"),
            6 => format!("{v} = {size}; while ({v}--) {{\n{body}}}\n"),
            7 => format!("{v} = {size}; do {{\n{body}}} while ({v}-- > 1);\n"),
            8 => format!("{v} = {size}; while ({v} >= 2) {{\n{v} -= 2;\n{body}}}\n"),
            9 => format!("{pointers}while (at_{v} != end_{v}) {{\n{body}t += *at_{v}++; }}\n"),
            10 => format!("{pointers}for (; at_{v} < end_{v}; at_{v} += 2) {{\n{body}}}\n"),
            11 => format!("for ({v} = 0; {v} < {size}; {v}++) {{\n{body}}}\n"),
            12 => format!("for ({v} = m / 2; {v} <= {size}; {v} += 2) {{\n{body}}}\n"),
            13 => format!("for ({v} = {size}; {v} > 1; {v}--) {{\n{body}}}\n"),
            _ => format!("{v} = {size}; while ({v} > 0) {{\n{body}{v}--; }}\n"),
        }
    }

    fn outer(&mut self) -> String {
        let starts = [
            "",
            "b = row;",
            "b = row; t = 0;",
            "b = from + i;",
            "a = to + k;",
            "t = 0;",
        ];
        let ends = [
            "",
            "*c++ = t;",
            "*c++ = t; row++;",
            "*c++ = t; row = row + m;",
            "a -= m; k++;",
            "a += n - m;",
            "b = from + (n - i) + 1;",
            "b = from;",
            "b = row + index_of[i];",
            "if (t > 2) row++;",
        ];
        let size = pick(
            self.random,
            &["m", "m", "m", "n", "3", "i", "index_of[i] % 4 + 1"],
        );
        let (start, end) = (pick(self.random, &starts), pick(self.random, &ends));
        let needed_entry = std::mem::take(&mut self.needs_entry);
        let mut inner = self.innermost("j", size);
        // The outer counter may be 0 whatever the sizes are.
        if self.needs_entry && size == "i" {
            inner = format!("if (i > 0) {{\n{inner}}}\n");
        }
        self.needs_entry |= needed_entry;
        self.looped("i", "n", &format!("{start}\n{inner}{end}\n"))
    }

    fn innermost(&mut self, v: &str, size: &str) -> String {
        let statements = [
            "t += *b++ * 0.5;",
            "t += *b * b[1]; b += m;",
            "*a++ = *b++;",
            "*a = *b++ + 1; a += n;",
            "*a++ += *--b;",
            "*--a = b[0] + b[1] + b[3]; b++;",
            "a[1] = a[0] * 0.5 + *b; a++;",
            "a[0] = a[-1] + a[1]; a++;",
            "a[-1] = a[0] + a[2]; a[1] += 1; a++;",
            "a[n] += a[0]; a[0] = a[n] + a[1]; a -= 1;",
            "y[k++] = *b;",
            "y[k] += y[k - 1]; k += 1;",
            "y[V + 2] = y[V + 1] + x[V] * x[V + 2];",
            "if (*b > 0.7) *a++ = *b; b++;",
            "if (*b++ > 0.7) *a++ = 1; else *a++ = 2;",
            "*c = *(c - n) + t; c++;",
            "h = h * 3 + V;",
        ];
        let count = pick(self.random, &[1, 1, 2]);
        let body: String = (0..count)
            .map(|_| pick(self.random, &statements).replace('V', v) + "\n")
            .collect();
        self.looped(v, size, &body)
    }
}
