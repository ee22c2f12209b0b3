//! Which functions have a loop. It is told from the preprocessor's output, and not by itercomp, so
//! that what itercomp cannot read is counted too.

use crate::Result;
use crate::suites::{Suite, Unit};
use std::path::Path;
use std::process::Command;

/// The suite's functions with a loop. The list is kept in `file`.
pub fn of<'a>(suite: &'a Suite, file: &Path) -> Result<Vec<(&'a Unit, String)>> {
    if !file.exists() {
        let mut text = String::new();
        for unit in &suite.units {
            for name in with_loop(&own_tokens(unit)?) {
                text += &format!("{}\t{name}\n", unit.name);
            }
        }
        std::fs::write(file, text)?;
    }
    let text = std::fs::read_to_string(file)?;
    let listed = text.lines().filter_map(|line| {
        let (name, function) = line.split_once('\t')?;
        let unit = suite.units.iter().find(|unit| unit.name == name)?;
        Some((unit, function.to_owned()))
    });
    Ok(listed.collect())
}

/// The words and signs that the file itself gives, after its macros are expanded.
fn own_tokens(unit: &Unit) -> Result<Vec<String>> {
    let mut command = match unit.is_firmware {
        true => Command::new("arm-none-eabi-gcc"),
        false => Command::new("cc"),
    };
    if unit.is_firmware {
        command.args(["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]);
    }
    let output = command
        .args(&unit.flags)
        .arg("-E")
        .arg(&unit.path)
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let (own, mut is_own, mut tokens) = (format!("\"{}\"", unit.path.display()), false, Vec::new());
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        if line.starts_with("# ") {
            is_own = line.contains(&own);
        } else if is_own && !line.trim_start().starts_with('#') {
            split(line, &mut tokens);
        }
    }
    Ok(tokens)
}

/// Strings and characters are left out.
fn split(line: &str, tokens: &mut Vec<String>) {
    let is_letter = |c: &char| c.is_alphanumeric() || *c == '_';
    let mut letters = line.chars().peekable();
    while let Some(first) = letters.next() {
        if first == '"' || first == '\'' {
            while let Some(next) = letters.next().filter(|&next| next != first) {
                letters.next_if(|_| next == '\\');
            }
        } else if !first.is_whitespace() {
            let rest =
                std::iter::from_fn(|| letters.next_if(|next| is_letter(&first) && is_letter(next)));
            tokens.push(std::iter::once(first).chain(rest).collect());
        }
    }
}

/// The `do ... while (0)` of a macro is no loop.
fn with_loop(tokens: &[String]) -> Vec<&str> {
    let (mut names, mut name, mut braces, mut brackets) = (Vec::new(), "", 0, 0);
    let word = |at: usize| tokens.get(at).map_or("", String::as_str);
    for at in 0..tokens.len() {
        match word(at) {
            "{" => braces += 1,
            "}" => braces -= 1,
            "(" => brackets += 1,
            ")" => brackets -= 1,
            "while" if (word(at + 2), word(at + 3)) == ("0", ")") => {}
            "for" | "while" if names.last() != Some(&name) => names.push(name),
            "__attribute__" => {}
            own if braces == 0 && brackets == 0 && word(at + 1) == "(" && word(at + 2) != "*" => {
                name = own
            }
            _ => {}
        }
    }
    names
}
