//! `--set key=value`

use crate::base::error::{Error, Result};
use toml::{Table, Value};

/// Changes one key, and returns the way to it. The value is TOML, or else text. `key+=value` adds to a list.
pub fn apply(root: &mut Table, assignment: &str) -> Result<Vec<String>> {
    let wrong = |reason: String| Error::input(format!("--set {assignment}: {reason}"));
    let (key, text) = assignment
        .split_once('=')
        .ok_or_else(|| wrong("write key=value, as in kernel.defines.N=64".into()))?;
    let value = match text.trim().parse::<Value>() {
        Ok(value) => value,
        Err(cause) if text.trim_start().starts_with(['[', '{']) => {
            return Err(wrong(cause.message().to_owned()));
        }
        Err(_) => text.into(),
    };
    let path = full_path(root, key.trim_end_matches('+').trim());
    let mut whole = Value::Table(std::mem::take(root));
    let place = (path
        .iter()
        .try_fold(&mut whole, |parent, name| child(parent, name)))
    .map_err(wrong)?;
    match (place, value) {
        (Value::Array(items), Value::Array(more)) if key.ends_with('+') => items.extend(more),
        (Value::Array(items), one) if key.ends_with('+') => items.push(one),
        (place, one) if key.ends_with('+') && !one.is_array() => *place = vec![one].into(),
        (place, value) => *place = value,
    }
    *root = whole.try_into().expect("the root stays a table");
    Ok(path)
}

/// A bare name may stand for a parameter, a define or an argument that the file already has.
fn full_path(root: &Table, key: &str) -> Vec<String> {
    let has_key = |section: &&&[&str]| {
        let table = section[1..]
            .iter()
            .fold(root.get(section[0]), |parent, name| parent?.get(name));
        table.is_some_and(|table| table.get(key).is_some())
    };
    let sections: [&[&str]; 3] = [&["space"], &["kernel", "defines"], &["kernel", "args"]];
    let section = sections.iter().find(has_key).copied().unwrap_or_default();
    section
        .iter()
        .copied()
        .chain(key.split('.'))
        .map(String::from)
        .collect()
}

fn child<'a>(parent: &'a mut Value, name: &str) -> Result<&'a mut Value, String> {
    match parent {
        Value::Table(table) => Ok(table.entry(name).or_insert(Table::new().into())),
        Value::Array(items) => {
            let wrong = format!(
                "`{name}` is not in this list of {}, whose first item is 0; set the whole list instead",
                items.len()
            );
            name.parse()
                .ok()
                .and_then(|index: usize| items.get_mut(index))
                .ok_or(wrong)
        }
        other => Err(format!("{other} is not a table, so it has no key `{name}`")),
    }
}
