//! The front end on whole files: what it lowers, prints and refuses.

mod dialects;
mod fuzz;
mod intrinsics;
mod lowering;
mod splicing;
mod targets;

use super::CSource;
use crate::Result;
use crate::base::toolchain::{Tool, host_compiler};
use crate::lang::{KernelSpec, Source};
use crate::loops::ir::{Kernel, Stmt, StmtKind};

fn load(text: impl AsRef<[u8]>) -> Result<CSource> {
    let spec = KernelSpec {
        function: Some("f".to_owned()),
        ..KernelSpec::of("k.c")
    };
    CSource::from_bytes(&spec, text.as_ref().to_vec())
}

/// The kernel with each outermost loop that `is_chosen` in a block, which makes the splice print it.
fn reprinted(kernel: &Kernel, is_chosen: &dyn Fn(&Stmt) -> bool) -> Kernel {
    fn list(body: &[Stmt], is_chosen: &dyn Fn(&Stmt) -> bool) -> Vec<Stmt> {
        let wrap = |stmt: &Stmt| match stmt.is_loop() && is_chosen(stmt) {
            true => StmtKind::Block(vec![stmt.clone()]).into(),
            false => stmt.map_bodies(&mut |inner| list(inner, is_chosen)),
        };
        body.iter().map(wrap).collect()
    }
    Kernel {
        body: list(&kernel.body, is_chosen),
        ..kernel.clone()
    }
}

/// The file with the loop over `i` printed afresh.
fn rewritten(text: impl AsRef<[u8]>) -> Result<Vec<u8>> {
    let source = load(text)?;
    let over_i = |stmt: &Stmt| {
        stmt.as_for()
            .is_some_and(|counted| &*counted.var.name == "i")
    };
    source.render(&reprinted(source.kernel(), &over_i))
}

fn rewritten_text(text: &str) -> String {
    String::from_utf8(rewritten(text).unwrap()).unwrap()
}

/// What a whole program prints, or the compiler's complaint.
fn output_of(text: impl AsRef<[u8]>, flags: &[&str]) -> Result<String> {
    let folder = crate::base::files::scratch()?;
    std::fs::write(folder.path().join("k.c"), text).unwrap();
    Tool::new(host_compiler()?)
        .args(["k.c", "-o", "k", "-lm"])
        .args(flags)
        .dir(folder.path())
        .run_ok()?;
    Ok(Tool::new(folder.path().join("k"))
        .run_ok()?
        .stdout_text()
        .into_owned())
}
