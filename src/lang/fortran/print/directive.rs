//! C's pragmas as Fortran's directives.

use super::Printed;

/// The operators of reductions that Fortran spells otherwise.
const REDUCTIONS: [(&str, &str); 3] = [("(&:", "(iand:"), ("(|:", "(ior:"), ("(^:", "(ieor:")];

/// The sentinel, and the text after it.
pub fn of(pragma: &str) -> Printed<(&'static str, String)> {
    let words: Vec<&str> = pragma.split_whitespace().collect();
    let clauses = |rest: &[&str]| {
        let text = rest
            .iter()
            .map(|word| format!(" {word}"))
            .collect::<String>()
            .to_lowercase();
        REDUCTIONS
            .iter()
            .fold(text, |text, (theirs, ours)| text.replace(theirs, ours))
    };
    match &words[..] {
        _ if !pragma.is_ascii() => {}
        ["omp", "parallel", "for", rest @ ..] => {
            return Ok(("!$omp", format!("parallel do{}", clauses(rest))));
        }
        ["omp", "simd", rest @ ..] => return Ok(("!$omp", format!("simd{}", clauses(rest)))),
        ["GCC", "ivdep" | "novector" | "vector"] => return Ok(("!GCC$", words[1].to_owned())),
        ["GCC", "unroll", count] if count.parse::<u16>().is_ok() => {
            return Ok(("!GCC$", format!("unroll {count}")));
        }
        _ => {}
    }
    Err(format!("the pragma `{pragma}`"))
}
