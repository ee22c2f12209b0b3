//! Gives the program an identity that changes with its source, so that stored results of another build are not reused.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> std::io::Result<()> {
    path.hash(hasher);
    if path.is_file() {
        std::fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut entries: Vec<_> = path
        .read_dir()?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<_>>()?;
    entries.sort();
    entries
        .iter()
        .try_for_each(|entry| hash_tree(entry, hasher))
}

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new("src"), &mut hasher)?;
    println!("cargo::rustc-env=ITERCOMP_BUILD={:016x}", hasher.finish());
    // The data folders are embedded, which cargo does not see by itself.
    for folder in ["src", "benchmarks", "simconfigs", "transforms"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    Ok(())
}
