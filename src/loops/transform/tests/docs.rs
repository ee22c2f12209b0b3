//! The examples of `docs/transformations.md` and `docs/blocking.md`: a C file, steps, and what comes of them.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{load, steps, transformed};
use crate::lang::Source;
use crate::lang::harness::{Workload, verify};
use crate::lang::{KernelSpec, Literal};
use crate::loops::transform::Transformer;

#[derive(Deserialize)]
struct Example {
    transform: Vec<toml::Table>,
}

/// The fenced block to show after an example's steps: the lines that changed, or the refusal.
fn result(file: &str, example: &str) -> String {
    let sizes = [("n", 50), ("taps", 3)]
        .into_iter()
        .filter(|(name, _)| file.contains(&format!("(int {name}")));
    let args = sizes
        .map(|(name, value)| (name.to_owned(), Literal::Int(value)))
        .collect();
    let source = Arc::new(load(
        file,
        KernelSpec {
            args,
            ..KernelSpec::default()
        },
    ));
    let (transformer, steps) = (
        Transformer::new(source.kernel()),
        steps(&toml::from_str::<Example>(example).unwrap().transform),
    );
    let after = match transformed(&source, &transformer, &steps) {
        Ok(after) => after,
        Err(refusal) => return format!("text\n{refusal}\n"),
    };
    verify(
        &Workload::new(source).unwrap(),
        &transformer.apply(&steps).unwrap(),
        &Default::default(),
    )
    .unwrap();
    let start = after
        .find("void kernel")
        .filter(|start| file.starts_with(&after[..*start]));
    format!("c\n{}", &after[start.unwrap_or(0)..])
}

/// The page, once its examples are checked or rewritten.
fn checked(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(name);
    let page = std::fs::read_to_string(&path).unwrap();
    let mut parts: Vec<String> = page.split("```").map(str::to_owned).collect();
    for at in 2..parts.len() {
        if let (Some(file), Some(example)) = (
            parts[at - 2].strip_prefix("c\n"),
            parts[at].strip_prefix("toml\n"),
        ) {
            parts[at + 2] = result(file, example);
        }
    }
    let fresh = parts.join("```");
    if std::env::var_os("ITERCOMP_REFRESH").is_some() {
        std::fs::write(path, &fresh).unwrap();
        return fresh;
    }
    assert!(
        fresh == page,
        "an example is out of date: run this test with ITERCOMP_REFRESH=1, and read the difference"
    );
    page
}

#[test]
fn the_examples_in_the_manual_are_true() {
    let page = ["transformations.md", "blocking.md"].map(checked).concat();
    for (kind, _) in crate::loops::transform::step::kinds() {
        assert!(
            page.contains(&format!("kind = \"{kind}\"")),
            "`{kind}` has no example"
        );
    }
}
