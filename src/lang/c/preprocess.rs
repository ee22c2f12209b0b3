//! Running the target's preprocessor, and reading what it writes.

use super::lex::{self, Kind};
use super::macros::Macros;
use crate::base::files;
use crate::lang::KernelSpec;
use crate::loops::ir::Name;
use crate::{Error, ErrorKind, Result};
use std::ops::Range;
use std::time::Duration;

const MAX_SOURCE_BYTES: u64 = 8 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);
pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The user's file, as bytes.
pub fn read(spec: &KernelSpec) -> Result<Vec<u8>> {
    let path = spec.resolve(&spec.source);
    let cannot = |cause: &dyn std::fmt::Display| Error::file("read", &path, cause);
    let file = path.metadata().map_err(|cause| cannot(&cause))?;
    if !file.is_file() {
        return Err(cannot(&"it is not a file"));
    }
    if file.len() > MAX_SOURCE_BYTES {
        return Err(cannot(
            &"it is larger than 8 MiB; move the kernel to a file of its own",
        ));
    }
    let text = std::fs::read(&path).map_err(|cause| cannot(&cause))?;
    if text.starts_with(b"\xFF\xFE")
        || text.starts_with(b"\xFE\xFF")
        || text.iter().take(4).any(|&byte| byte == 0)
    {
        return Err(cannot(
            &"it is UTF-16 or not text, which a C compiler does not read; save it as UTF-8",
        ));
    }
    Ok(text)
}

/// `text` in a form that can follow other C: named as the user's file, with no byte-order mark.
pub fn named(spec: &KernelSpec, text: &[u8]) -> Vec<u8> {
    let name = spec
        .source
        .display()
        .to_string()
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', " ");
    [
        format!("#line 1 \"{name}\"\n").as_bytes(),
        text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text),
        b"\n\n",
    ]
    .concat()
}

/// What the target's compiler writes for `text`, read as the user's file.
pub fn compile(spec: &KernelSpec, text: &[u8], flags: &[&str]) -> Result<Vec<u8>> {
    let folder = files::scratch()?;
    let copy = folder.path().join("itercomp-copy.c");
    files::write(&copy, named(spec, text))?;
    // The experiment's folders come before those of the user's flags, as in every build.
    let mut target = spec.target.clone();
    target.flags.splice(..0, spec.compiler_flags());
    let tool = target.tool()?.args(flags).arg("-w").arg(&copy);
    let output = tool
        .envs([("SOURCE_DATE_EPOCH", "0"), ("LC_ALL", "C")])
        .timeout(TIMEOUT)
        .run()
        .map_err(|error| match error.kind() {
            ErrorKind::Interrupted => error,
            _ => Error::input(format!(
                "{}: {error}; is a macro or an #include endless?",
                spec.source.display()
            )),
        })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    if let Some(why) = crate::lang::foreign::about_cpp(&spec.source) {
        return Err(Error::input(why).at(spec.source.display()));
    }
    let said = output.stderr_text();
    let Some(first) = said.lines().find(|line| line.contains("error: ")) else {
        return Err(Error::input(format!(
            "{}: the C compiler {}",
            spec.source.display(),
            output.complaint()
        )));
    };
    let advice = match first {
        _ if first.contains("No such file") || first.contains("file not found") => {
            "; name its folder in `include` (-I)"
        }
        _ if first.contains("undeclared") => "; if it is a macro, give its value in `defines` (-D)",
        _ => "",
    };
    let first: String = first
        .replacen("fatal error: ", "", 1)
        .replacen("error: ", "", 1)
        .chars()
        .take(400)
        .collect();
    Err(Error::input(first + advice))
}

/// A token of the preprocessed file. A pragma is one, and other directives are gone.
#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub bytes: Range<usize>,
    pub file: Name,
    pub line: u32,
    pub home: Home,
}

/// The kind of file that a token comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Source,
    Header,
    System,
}

/// The preprocessor's output.
#[derive(Debug)]
pub struct Expanded {
    pub text: String,
    pub tokens: Vec<Token>,
    pub macros: Macros,
}

impl Expanded {
    /// Reads the output of `cc -E -dD`.
    pub fn new(output: &[u8]) -> Self {
        let text = readable(output);
        let (mut tokens, mut macros) = (Vec::new(), Macros::default());
        let (mut file, mut line, mut counted) = (Name::from(""), 1u32, 0);
        let mut homes = vec![Home::Source];
        for lex::Token { kind, bytes } in lex::tokens(text.as_bytes()) {
            line = line.wrapping_add(text[counted..bytes.start].matches('\n').count() as u32);
            counted = bytes.start;
            let home = homes.last().copied().unwrap_or(Home::Source);
            if kind == Kind::Directive {
                let (name, rest) = lex::split_directive(text[bytes.clone()].as_bytes());
                let (name, rest) = (String::from_utf8_lossy(name), String::from_utf8_lossy(rest));
                match (&*name, name.parse::<u32>()) {
                    ("define", _) => macros.define(
                        &rest,
                        tokens.len(),
                        home == Home::System || &*file == "<built-in>",
                        (file.clone(), line),
                    ),
                    ("undef", _) => macros.undefine(&rest, tokens.len()),
                    (_, Ok(number)) => {
                        (file, line) = (follow_marker(&rest, &mut homes), number.wrapping_sub(1))
                    }
                    _ => {}
                }
                if name != "pragma" {
                    continue;
                }
            }
            tokens.push(Token {
                kind,
                bytes,
                file: file.clone(),
                line,
                home,
            });
        }
        Self {
            text,
            tokens,
            macros,
        }
    }

    /// A token's text; empty past the end.
    pub fn word(&self, position: usize) -> &str {
        self.tokens
            .get(position)
            .map_or("", |token| &self.text[token.bytes.clone()])
    }

    pub fn words(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = &str> + Clone {
        range.map(|position| self.word(position))
    }

    /// The tokens as C on one line, apart where the user had them apart.
    pub fn quote(&self, range: Range<usize>) -> String {
        let touches = |position: usize| {
            position == range.start
                || self.tokens[position - 1].bytes.end == self.tokens[position].bytes.start
        };
        range
            .clone()
            .flat_map(|position| {
                [
                    if touches(position) { "" } else { " " },
                    self.word(position),
                ]
            })
            .collect()
    }

    /// What follows `#pragma`, if the token is one.
    pub fn pragma(&self, position: usize) -> Option<&str> {
        let rest = self
            .word(position)
            .strip_prefix('#')?
            .trim_start()
            .strip_prefix("pragma")?;
        Some(rest.trim())
    }

    /// The bracket that closes the one at `open`.
    pub fn closing(&self, open: usize) -> Option<usize> {
        lex::closing(open, self.tokens.len(), |position| {
            self.word(position).as_bytes()
        })
    }

    /// `file.c:line`
    pub fn place(&self, position: usize) -> String {
        self.tokens
            .get(position)
            .or(self.tokens.last())
            .map(|token| format!("{}:{}", token.file, token.line))
            .unwrap_or_default()
    }
}

/// Follows `# 12 "file" 1 3` into or out of a header, and gives the file's name.
fn follow_marker(marker: &str, homes: &mut Vec<Home>) -> Name {
    let (name, flags) = marker.rsplit_once('"').unwrap_or_default();
    if flags.contains('1') {
        homes.push(if flags.contains('3') {
            Home::System
        } else {
            Home::Header
        });
    } else if flags.contains('2') {
        homes.pop();
    }
    name.trim_start_matches('"')
        .replace("\\\"", "\"")
        .replace("\\\\", "\\")
        .into()
}

/// The output as text, with the accented letters of identifiers as the user wrote them.
fn readable(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let mut parts = text.split("\\U000");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        match part
            .get(..5)
            .and_then(|digits| u32::from_str_radix(digits, 16).ok())
            .and_then(char::from_u32)
        {
            Some(letter) if !letter.is_ascii() => format!("{text}{letter}{}", &part[5..]),
            _ => text + "\\U000" + part,
        }
    })
}
