//! Statements that stop the build when something that a rewrite relied on has changed.
//!
//! Fortran has no static assertion, so a conversion names a kind that does not exist unless the claim holds. A macro's
//! expansion becomes a string on a continuation line, where the preprocessor does not see the quotes.

use super::file::{self, File};
use super::lower::Analysis;
use super::print::Line;
use super::syntax::text;
use crate::Result;
use crate::lang::KernelSpec;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Marks a macro's expansion in the preprocessor's output.
const MARK: &str = "@itercomp@";
const REMARK: &str = "! This stops the build if what the loops were rewritten for changes.";
/// The most characters of macros or their expansions on a line.
const LINE: usize = 60;

/// A use of each macro in the kernel's statements, and its expansion there.
pub type Expansions = BTreeMap<String, (String, String)>;

fn macros_in<'a>(file: &'a File, lines: &[&[u8]]) -> BTreeSet<&'a String> {
    let mut found = BTreeSet::new();
    for line in lines
        .iter()
        .filter(|line| !file.reading.form.is_comment(line))
    {
        let line = String::from_utf8_lossy(line);
        let words = line.split(|c| !text::is_name_part(c));
        found.extend(words.filter_map(|word| Some(file.macros.get_key_value(word)?.0)));
    }
    found
}

pub fn expansions(file: &File, spec: &KernelSpec, analysis: &Analysis) -> Result<Expansions> {
    let body = &file.program.statements[file.program.units[analysis.unit].body.clone()];
    let (lines, mut own) = (file.lines(), body.iter().filter(|own| own.is_own));
    let start = own.next().map_or(0..0, |first| first.lines.clone());
    let range = start.start..own.next_back().map_or(start.end, |last| last.lines.end);
    let used = macros_in(file, lines.get(range.clone()).unwrap_or_default());
    if used.is_empty() {
        return Ok(Expansions::new());
    }
    let call = |name: &&String| {
        let arguments = file.macros[*name]
            .map(|count| (1..=count).map(|own| format!("x{own}")).collect::<Vec<_>>());
        format!(
            "[{name}{}]",
            arguments
                .map(|own| format!("({})", own.join(",")))
                .unwrap_or_default()
        )
    };
    let probes: String = used
        .iter()
        .map(|name| format!("{MARK}{}\n", call(name)))
        .collect();
    let probed = [
        lines[..range.start].concat(),
        probes.into_bytes(),
        lines[range.start..].concat(),
    ]
    .concat();
    let output = file::compile(spec, &file.path, &probed, &["-E".to_owned()])?;
    let output = String::from_utf8_lossy(&output);
    let values = output.lines().filter_map(|line| line.strip_prefix(MARK));
    Ok(used
        .iter()
        .zip(values)
        .map(|(name, value)| ((*name).clone(), (call(name), value.to_owned())))
        .collect())
}

/// Writes each claim once, before the first statements that need it.
pub struct Pins<'a> {
    pub file: &'a File,
    pub analysis: &'a Analysis,
    pub expansions: &'a Expansions,
    pub made: BTreeSet<String>,
}

impl Pins<'_> {
    /// The statements for what these statements, on these lines, rely on.
    pub fn assertions(&mut self, statements: Range<usize>, lines: Range<usize>) -> Vec<Line> {
        let facts = self
            .analysis
            .facts
            .range(statements)
            .flat_map(|(_, facts)| facts);
        let facts: Vec<&str> = facts
            .filter(|own| self.made.insert((*own).clone()))
            .map(|own| &**own)
            .collect();
        let used = macros_in(self.file, &self.file.lines()[lines])
            .into_iter()
            .filter_map(|name| self.expansions.get(name));
        let mut macros: Vec<(String, String)> = Vec::new();
        for (call, value) in used.filter(|(call, _)| self.made.insert(call.clone())) {
            match macros
                .last_mut()
                .filter(|own| (own.0.len() + call.len()).max(own.1.len() + value.len()) <= LINE)
            {
                Some(own) => *own = (format!("{}{call}", own.0), format!("{}{value}", own.1)),
                None => macros.push((call.clone(), value.clone())),
            }
        }
        let (start, end) = ("if (int(0, merge(4, -1, ", ")) > 0) continue");
        let mut made: Vec<Line> = Vec::new();
        if !facts.is_empty() {
            made.push(Line::Code(
                0,
                format!("{start}{}{end}", facts.join(" .and. ")),
            ));
        }
        let form = self.file.reading.form;
        let (resumed, goes_on) = (form.resumption(), if form.is_fixed { "" } else { "&" });
        for (call, value) in macros {
            let quote = if value.contains('"') { '\'' } else { '"' };
            made.push(Line::Code(0, format!("{start}adjustl({quote}{goes_on}")));
            let rest = [
                call + goes_on,
                format!("{quote}) == {goes_on}"),
                format!("{quote}{value}{quote}{goes_on}"),
                end.to_owned(),
            ];
            made.extend(
                rest.map(|text| {
                    Line::Verbatim(format!("{resumed}{}", text.trim_end()).into_bytes())
                }),
            );
        }
        if !made.is_empty() {
            made.insert(0, Line::Verbatim(REMARK.into()));
        }
        made
    }
}
