//! Plugs in an evaluator of one's own: the size of the object file that the host compiler makes.
//!
//! `cargo run --release --example own_evaluator -- benchmarks/mxm.toml`

use itercomp::{
    Error, ErrorKind, Evaluator, Experiment, Measurement, Options, Result, Session, Setup, Variant,
};
use std::process::Command;

struct ObjectSize;

impl Evaluator for ObjectSize {
    fn name(&self) -> &str {
        "object-size"
    }

    /// Stored figures are reused only while this stays the same.
    fn identity(&self, _: &Setup) -> Result<String> {
        let version = Command::new("cc")
            .arg("--version")
            .output()
            .map_err(failed)?;
        Ok(String::from_utf8_lossy(&version.stdout).into_owned())
    }

    fn evaluate(&self, variant: &Variant) -> Result<Measurement> {
        let folder = tempfile::tempdir().map_err(failed)?;
        std::fs::write(folder.path().join("variant.c"), variant.source()?).map_err(failed)?;
        let mut compile = Command::new("cc");
        compile
            .args(["-O2", "-c", "variant.c"])
            .args(variant.setup().preprocessor_flags());
        let compiled = compile.current_dir(&folder).output().map_err(failed)?;
        if !compiled.status.success() {
            return Err(failed(String::from_utf8_lossy(&compiled.stderr)));
        }
        let object = folder.path().join("variant.o").metadata().map_err(failed)?;
        Ok(Measurement::new().with("object_bytes", object.len() as f64))
    }
}

fn failed(cause: impl ToString) -> Error {
    Error::new(ErrorKind::Failed, cause.to_string())
}

fn sweep(file: &str, out: impl Into<std::path::PathBuf>) -> Result<itercomp::Results> {
    let experiment = Experiment::load_with(file, &["space.tile=[8, 32]", "space.unroll=[1, 4]"])?;
    Session::open(&experiment, Options::new(out))?.sweep(&ObjectSize)
}

fn main() -> Result<()> {
    let file = std::env::args()
        .nth(1)
        .unwrap_or("benchmarks/mxm.toml".to_owned());
    println!("{}", sweep(&file, "notebooks-out/object-size")?);
    Ok(())
}

#[test]
fn the_smallest_object_is_not_unrolled() {
    let out = tempfile::tempdir().unwrap();
    let results = sweep("benchmarks/mxm.toml", out.path()).unwrap();
    assert!(
        results
            .table()
            .describe(results.best().unwrap())
            .ends_with("unroll=1")
    );
}
