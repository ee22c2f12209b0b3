//! Writing an experiment file.

use super::{VERSION, overrides, template};
use crate::base::error::{Error, Result};
use crate::lang::KernelSpec;
use toml::{Table, Value};

/// The machine of an experiment that is made for a source file.
pub const DEFAULT_MACHINE: &str = "alpha21064";

/// The text of an experiment, under a comment. Only `steps` and `overrides` can refer to parameters.
pub fn compose(
    comment: &str,
    kernel: &KernelSpec,
    space: Table,
    steps: Vec<Table>,
    overrides: &[String],
) -> Result<String> {
    let unwritable =
        |cause: toml::ser::Error| Error::input(format!("cannot write the experiment: {cause}"));
    let mut root = Table::new();
    root.insert("version".into(), VERSION.into());
    root.insert(
        "kernel".into(),
        template::escape(Value::try_from(kernel).map_err(unwritable)?),
    );
    root.insert("space".into(), space.into());
    root.insert("transform".into(), steps.into());
    root.insert(
        "machine".into(),
        toml::toml! { base = DEFAULT_MACHINE }.into(),
    );
    for assignment in overrides {
        overrides::apply(&mut root, assignment)?;
    }
    let comment = comment.replace(char::is_control, " ");
    Ok(format!(
        "# {comment}\n{}",
        toml::to_string(&root).map_err(unwritable)?
    ))
}

/// The kernel after `--set` assignments to keys of `[kernel]`.
pub fn changed_kernel(kernel: &KernelSpec, overrides: &[String]) -> Result<KernelSpec> {
    let table = Value::try_from(kernel).map_err(|cause| Error::input(cause.to_string()))?;
    let mut root = Table::from_iter([("kernel".to_owned(), table)]);
    for assignment in overrides {
        overrides::apply(&mut root, assignment)?;
    }
    crate::base::keys::read(root["kernel"].as_table().cloned().unwrap_or_default())
        .map_err(|error| error.at("--set kernel"))
}
