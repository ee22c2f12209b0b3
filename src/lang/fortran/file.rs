//! The user's file and those that it needs, as statements.

use super::compiler::{self, Reading};
use super::syntax::form::Form;
use super::syntax::statement::{self, Line, Statement};
use super::syntax::unit::{Program, Sort, header, is_intrinsic_module};
use super::syntax::{kind, text};
use crate::base::files;
use crate::lang::{KernelSpec, flags, is_fortran};
use crate::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most `include` lines that lead to a statement.
const MAX_INCLUDES: usize = 16;
pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A Fortran file that the compiler accepts.
#[derive(Debug)]
pub struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub reading: Reading,
    /// The file's own units come first.
    pub program: Program,
    /// How many of those there are.
    pub own_units: usize,
    /// The files of its modules and callees, in an order in which they compile.
    pub others: Vec<PathBuf>,
    /// The macros, each with the number of its arguments if it takes any.
    pub macros: BTreeMap<String, Option<usize>>,
}

struct Text {
    statements: Vec<Statement>,
    mark: Option<char>,
    macros: BTreeMap<String, Option<usize>>,
}

impl File {
    pub fn new(spec: &KernelSpec, bytes: Vec<u8>) -> Result<Self> {
        let file = Self::unchecked(spec, bytes)?;
        // The compiler explains invalid Fortran better than a second checker could.
        let flags: Vec<String> = file
            .others
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        compile(
            spec,
            &spec.source,
            &file.bytes,
            &[&["-fsyntax-only".to_owned()], &flags[..]].concat(),
        )?;
        Ok(file)
    }

    /// The file, whether or not it is valid.
    pub fn unchecked(spec: &KernelSpec, bytes: Vec<u8>) -> Result<Self> {
        let mut reading = Reading::of(&spec.source, spec)?;
        let Text {
            statements,
            mark,
            macros,
        } = read(spec, &spec.source, &bytes)?;
        reading.form.mark = mark.unwrap_or(reading.form.mark);
        let mut program = Program::default();
        program.add(statements);
        let own_units = program.units.len();
        let mut file = Self {
            path: spec.source.clone(),
            bytes,
            reading,
            program,
            own_units,
            others: Vec::new(),
            macros,
        };
        file.add_others(spec)?;
        Ok(file)
    }

    /// The file's lines, each with its end.
    pub fn lines(&self) -> Vec<&[u8]> {
        self.bytes.split_inclusive(|&byte| byte == b'\n').collect()
    }

    /// Reads the files that define what is missing, and what they miss in turn.
    fn add_others(&mut self, spec: &KernelSpec) -> Result<()> {
        let own = spec.resolve(&spec.source);
        let (mut read_as, mut sought) = (
            Vec::<(PathBuf, std::ops::Range<usize>)>::new(),
            BTreeSet::new(),
        );
        let mut open: Vec<PathBuf> = spec
            .sources
            .iter()
            .filter(|path| is_fortran(path))
            .cloned()
            .collect();
        loop {
            if open.is_empty() {
                let names = missing(&self.program)
                    .into_iter()
                    .filter(|name| sought.insert(name.clone()));
                open.extend(names.filter_map(|(name, is_module)| beside(spec, &name, is_module)));
            }
            let Some(path) = open.pop() else { break };
            let resolved = std::path::absolute(spec.resolve(&path))
                .map_err(|cause| Error::file("read", &path, cause))?;
            if !files::are_same(&resolved, &own)
                && !read_as
                    .iter()
                    .any(|(known, _)| files::are_same(known, &resolved))
            {
                let first = self.program.units.len();
                self.program
                    .add(read(spec, &path, &files::read(&resolved)?)?.statements);
                read_as.push((resolved, first..self.program.units.len()));
            }
        }
        while !read_as.is_empty() {
            let needs_other = |(_, units): &(_, std::ops::Range<usize>)| {
                let scopes = self
                    .program
                    .scopes
                    .iter()
                    .filter(|scope| units.contains(&scope.unit));
                let mut modules = scopes
                    .flat_map(|scope| &scope.uses)
                    .filter_map(|used| self.program.outermost(&used.module));
                modules.any(|module| {
                    !units.contains(&module) && read_as.iter().any(|(_, own)| own.contains(&module))
                })
            };
            let next = read_as
                .iter()
                .position(|file| !needs_other(file))
                .unwrap_or(0);
            self.others.push(read_as.remove(next).0);
        }
        Ok(())
    }
}

/// The modules and the external procedures that no unit defines, each with whether it is a module.
fn missing(program: &Program) -> Vec<(String, bool)> {
    let used = program
        .scopes
        .iter()
        .flat_map(|scope| &scope.uses)
        .map(|used| (&*used.module, true));
    let declared = program
        .scopes
        .iter()
        .flat_map(|scope| &scope.entities)
        .filter(|(_, entity)| entity.has("external"));
    let called = program.statements.iter().filter_map(|statement| {
        let action =
            kind::after(&statement.text, "if").map_or(&*statement.text, |(_, action)| action);
        Some(text::name(action.strip_prefix("call")?).0)
    });
    let procedures = declared
        .map(|(name, _)| &**name)
        .chain(called)
        .map(|name| (name, false));
    let is_missing = |(name, _): &(&str, bool)| {
        !is_intrinsic_module(name) && program.units.iter().all(|unit| unit.name != *name)
    };
    used.chain(procedures)
        .filter(is_missing)
        .map(|(name, is_module)| (name.to_owned(), is_module))
        .collect()
}

/// The file that is named after a procedure, or that defines a module. It lies in the source's folder, or in
/// one among `sources`.
fn beside(spec: &KernelSpec, name: &str, is_module: bool) -> Option<PathBuf> {
    let folders = spec
        .source
        .parent()
        .into_iter()
        .chain(spec.sources.iter().map(|own| &**own));
    let listed = |folder: &Path| {
        let entries = spec
            .resolve(folder)
            .join(".")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        entries
            .map(|entry| folder.join(entry.file_name()))
            .collect::<Vec<_>>()
    };
    let mut paths: Vec<PathBuf> = folders.flat_map(listed).collect();
    paths.retain(|path| is_fortran(path));
    let is_namesake = |path: &Path| {
        path.file_stem()
            .is_some_and(|stem| stem.eq_ignore_ascii_case(name))
    };
    paths.sort_by_key(|path| (!is_namesake(path), path.clone()));
    let defines = |path: &PathBuf| {
        let text = files::read(&spec.resolve(path))
            .unwrap_or_default()
            .to_ascii_lowercase();
        String::from_utf8_lossy(&text).lines().any(|line| {
            let code: String = line
                .split(['!', ';'])
                .next()
                .unwrap_or_default()
                .split_whitespace()
                .collect();
            code.is_ascii()
                && header(&code).is_some_and(|unit| unit.sort == Sort::Module && unit.name == name)
        })
    };
    paths.into_iter().find(|path| {
        if is_module {
            defines(path)
        } else {
            is_namesake(path)
        }
    })
}

/// What the compiler prints, given `flags` and then `bytes` under the name of `path`.
pub fn compile(spec: &KernelSpec, path: &Path, bytes: &[u8], flags: &[String]) -> Result<Vec<u8>> {
    let (folder, name) = (
        files::scratch()?,
        Path::new(".").join(path.file_name().unwrap_or_default()),
    );
    files::write(&folder.path().join(&name), bytes)?;
    let home = std::path::absolute(spec.resolve(files::folder_of(path))).unwrap_or_default();
    let tool = compiler::tool(spec)?
        .arg("-I")
        .arg(home)
        .args(flags)
        .arg(&name);
    let output = tool.dir(folder.path()).run()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => {
            let said = output
                .stderr_text()
                .replace(&*name.to_string_lossy(), &path.to_string_lossy());
            let lines: Vec<&str> = said
                .lines()
                .filter(|line| !line.is_empty())
                .take(12)
                .collect();
            Err(Error::input(format!(
                "{} does not compile:\n{}",
                path.display(),
                lines.join("\n")
            )))
        }
    }
}

fn read(spec: &KernelSpec, path: &Path, bytes: &[u8]) -> Result<Text> {
    let reading = Reading::of(path, spec)?;
    let expanded = match reading.is_preprocessed {
        true => &compile(spec, path, bytes, &["-E", "-dD"].map(String::from))?,
        false => bytes,
    };
    let lines = lines(
        expanded,
        path.display().to_string().into(),
        reading.is_preprocessed,
    );
    let definitions = lines
        .iter()
        .filter_map(|line| str::from_utf8(line.bytes.strip_prefix(b"#define ")?).ok());
    let macros = definitions.map(|line| {
        let (name, rest) = line.split_at(line.find([' ', '(']).unwrap_or(line.len()));
        (
            name.to_owned(),
            text::bracketed(rest).map(|(formals, _)| text::items(formals).len()),
        )
    });
    let (statements, mark) = statement::read(&lines, reading.form);
    Ok(Text {
        macros: macros.collect(),
        mark,
        statements: with_includes(statements, spec, path, reading.form, 0)?,
    })
}

/// The lines of a text. The preprocessor's markers say where each comes from.
pub fn lines(text: &[u8], file: Arc<str>, has_markers: bool) -> Vec<Line<'_>> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let (mut own, mut current, mut number, mut lines) = (None, file.clone(), 0u32, Vec::new());
    for bytes in text.split(|&byte| byte == b'\n') {
        let marker = bytes
            .strip_prefix(b"# ")
            .filter(|_| has_markers)
            .and_then(|marker| {
                let marker = String::from_utf8_lossy(marker);
                let (line, rest) = marker.split_once(" \"")?;
                Some((
                    line.parse::<u32>().ok()?,
                    rest.rsplit_once('"')?.0.to_owned(),
                ))
            });
        if let Some((line, name)) = marker {
            let is_own = *own.get_or_insert(name.clone()) == name;
            (current, number) = (
                if is_own { file.clone() } else { name.into() },
                line.saturating_sub(1),
            );
            continue;
        }
        number = number.saturating_add(1);
        lines.push(Line {
            bytes,
            is_own: current == file,
            file: current.clone(),
            number,
        });
    }
    lines
}

fn with_includes(
    statements: Vec<Statement>,
    spec: &KernelSpec,
    path: &Path,
    form: Form,
    depth: usize,
) -> Result<Vec<Statement>> {
    let mut all = Vec::new();
    for own in statements {
        let quoted = own
            .text
            .strip_prefix("include")
            .filter(|rest| rest.starts_with(['\'', '"']));
        let Some(name) = quoted.map(|name| name.trim_matches(['\'', '"'])) else {
            all.push(own);
            continue;
        };
        let flags = [compiler::needed_flags(spec), spec.target.flags.clone()].concat();
        let given = flags::grouped(&flags)
            .filter_map(|group| Some(PathBuf::from(group.concat().strip_prefix("-I")?)));
        let mut folders = [spec.resolve(files::folder_of(path))]
            .into_iter()
            .chain(given);
        let found = folders.find_map(|folder| std::fs::read(folder.join(name)).ok());
        let bytes = match found.filter(|_| depth < MAX_INCLUDES) {
            Some(bytes) => bytes,
            // The compiler has this one. It declares only names that start with `omp_`.
            None if name == "omp_lib.h" => continue,
            None => {
                return Err(Error::input(format!(
                    "{}: cannot include `{name}`; name its folder with -I",
                    own.place()
                )));
            }
        };
        let mut included = statement::read(&lines(&bytes, name.into(), false), form).0;
        included
            .iter_mut()
            .for_each(|statement| statement.is_own = false);
        all.extend(with_includes(included, spec, path, form, depth + 1)?);
    }
    Ok(all)
}
