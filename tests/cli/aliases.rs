//! One object under two names, where another file has one of them or makes them one.

use crate::support::{Folder, NATIVE, words};

const INTERCHANGE: &str = "[kernel]\nsource = 'k.c'\nsources = ['other.c']\n\
    [[transform]]\nkind = 'interchange'\nloops = ['j', 'i']\n";
const READS_VIEW: &str = "double above(int i, int j) { return view[i - 1][j + 1]; }\n";

/// The interchange is wrong just if `value` reads the array that the loops write.
fn nest(declarations: &str, value: &str, other: &str) -> Folder {
    let folder = Folder::new();
    let kernel = format!(
        "{declarations}\ndouble above(int, int);\nvoid kernel(void) {{\n\
         for (int i = 1; i < 9; i++) for (int j = 0; j < 8; j++) a[i][j] = {value} + 1; }}\n"
    );
    folder
        .write("k.c", kernel)
        .write("other.c", other)
        .write("k.toml", INTERCHANGE);
    folder
}

#[track_caller]
fn is_refused(folder: &Folder) {
    folder.fails(&words("transform k.toml"), 3, &["k.c:"]);
}

#[test]
fn a_callee_s_name_for_the_kernel_s_array_is_seen_through() {
    for other in [
        "extern double view[9][9] __asm__(\"a\");",
        "extern const double view[9][10] __asm__(\"\" \"a\");",
        "static double view[9][9] __attribute__((weakref(\"a\")));",
        "#pragma redefine_extname view a\nextern double view[9][9];",
    ] {
        let other = format!("{other}\n{READS_VIEW}");
        is_refused(&nest("double a[9][9];", "above(i, j)", &other));
    }
    let other = format!("extern double view[9][9];\n{READS_VIEW}");
    let labelled = nest("double a[9][9] __asm__(\"view\");", "above(i, j)", &other);
    is_refused(&labelled);
    labelled.rewrites(&format!("--source other.c {NATIVE}"));
}

#[test]
fn an_alias_that_another_file_makes_is_seen() {
    let both = "extern double a[9][9], view[9][9];";
    for other in [
        "double a[9][9]; extern double view[9][9] __attribute__((alias(\"a\")));",
        "double a[9][9];\n#pragma weak view = a",
        "double a[9][9]; __asm__(\".globl view\\n.set view, a\");",
    ] {
        is_refused(&nest(both, "view[i - 1][j + 1]", &format!("{other}\n")));
    }
    let hidden =
        "static double view[9][9]; extern double a[9][9] __attribute__((alias(\"view\")));";
    is_refused(&nest(
        both.replace(", view[9][9]", "").as_str(),
        "above(i, j)",
        &format!("{hidden}\n{READS_VIEW}"),
    ));
}

#[test]
fn an_alias_is_seen_by_a_declaration_in_a_block() {
    let other = "double a[9][9]; extern double view[9][9] __attribute__((alias(\"a\")));\n";
    let folder = nest("", "view[i - 1][j + 1]", other);
    let within = "(void) { extern double a[9][9], view[9][9];";
    folder.write("k.c", folder.read("k.c").replace("(void) {", within));
    is_refused(&folder);
}

#[test]
fn arrays_with_symbols_of_their_own_stay_apart() {
    let other = format!("double view[9][9] __asm__(\"b\") = {{{{1}}}};\n{READS_VIEW}");
    nest("double a[9][9];", "above(i, j)", &other).ok(&words("transform k.toml"));
    let both = "extern double a[9][9], view[9][9] __asm__(\"b\");";
    let apart = nest(both, "view[i - 1][j + 1]", "double a[9][9], b[9][9];\n");
    apart.ok(&words("transform k.toml"));
    apart.rewrites(&format!("--source other.c {NATIVE}"));
}
