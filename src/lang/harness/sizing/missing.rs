//! One message for all the settings that are missing.

use super::Sizer;
use crate::base::toolchain::shell_word;
use crate::loops::analysis::Input;
use crate::{Error, Result};

/// The values in the advice. An array is then large enough for each index that a size allows.
pub(super) const SIZE: u32 = 100;
const EXTENT: u32 = SIZE * SIZE;

impl Sizer<'_> {
    /// Fails unless there are no `sizes` that nothing bounds, and no regions of unknown extent.
    pub(super) fn require(&self, sizes: &[Input], regions: &[usize]) -> Result<()> {
        let kernel = self.source.kernel();
        let regions = regions.iter().map(|&region| &self.memory.regions[region]);
        let sizes = sizes.iter().map(|&input| self.describe(input));
        let vars = (sizes.clone().map(|(.., var)| var)).chain(regions.clone().map(|own| &own.var));
        let Some(first) = vars.clone().next() else {
            return Ok(());
        };
        let cause = kernel
            .unsupported()
            .map(|why| format!(" ({why})"))
            .unwrap_or_default();
        if &*kernel.name == "main" && vars.into_iter().any(|var| kernel.params.contains(var)) {
            return Err(Error::input(format!(
                "{}: `main` reads its command line{cause}; give it one, as in `--capture='100' --evaluator native`, \
                 or move the loops into a function of their own and use `--capture='100'` on any evaluator",
                first.origin
            )));
        }
        let sizes: Vec<&str> = sizes.map(|(name, ..)| name).collect();
        let extents: Vec<&str> = regions.map(|own| &*own.name).collect();
        let verb = if sizes.len() == 1 { "is" } else { "are" };
        let kinds = [
            (
                format!("nothing says how large {} {verb}", listed(&sizes)),
                "arg",
                SIZE,
                &sizes,
            ),
            (
                format!(
                    "the number of elements behind {} cannot be worked out{cause}",
                    listed(&extents)
                ),
                "extent",
                EXTENT,
                &extents,
            ),
        ];
        let capture = match crate::lang::spec::is_fortran(&self.source.spec().source) {
            true => "",
            false => "take all arguments and data from a run of your program with `--capture`, or ",
        };
        let (mut faults, mut flags, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        for (fault, word, value, names) in kinds.into_iter().filter(|(.., names)| !names.is_empty())
        {
            faults.push(fault);
            flags.extend(
                names
                    .iter()
                    .map(|name| format!("--{word} {}", shell_word(&format!("{name}={value}")))),
            );
            let keys: Vec<_> = names
                .iter()
                .map(|name| format!("{} = {value}", key(name)))
                .collect();
            tables.push(format!("`{word}s = {{ {} }}`", keys.join(", ")));
        }
        Err(Error::input(format!(
            "{}: {}; {capture}give values, as in `{}` or {}",
            first.origin,
            faults.join(", and "),
            flags.join(" "),
            tables.join(" and ")
        )))
    }
}

/// A name as a key of TOML.
fn key(name: &str) -> String {
    match name.contains(['.', '[']) {
        true => format!("\"{name}\""),
        false => name.to_owned(),
    }
}

/// "`a`, `b` and `c`"
fn listed(names: &[&str]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => {
            format!("`{}` and `{last}`", others.join("`, `"))
        }
        _ => format!("`{}`", names.concat()),
    }
}
