//! Applying edits of tokens to the bytes of the user's file.

use super::comments;
use crate::lang::c::file::File;
use crate::lang::c::lex::{self, is_newline};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::ops::Range;

/// Where text goes, in relation to some tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
    /// In their place, on lines of its own.
    Instead,
    /// In their place, within the line.
    Inline,
}

#[derive(Debug)]
pub struct Edit {
    pub tokens: Range<usize>,
    pub side: Side,
    pub lines: Vec<String>,
    /// A piece before the first token's, from which on the text is replaced.
    pub first_piece: Option<usize>,
}

impl Edit {
    pub fn new(tokens: Range<usize>, side: Side, lines: Vec<String>) -> Self {
        Self {
            tokens,
            side,
            lines,
            first_piece: None,
        }
    }
}

/// The file with the uses of macros that an edit cuts through written out.
struct Text<'a> {
    file: &'a File,
    bytes: Vec<u8>,
    /// Where each piece is now.
    pieces: Vec<Range<usize>>,
    /// Where each written-out token is.
    loose: BTreeMap<usize, Range<usize>>,
}

/// One level of indentation, as the user has it on the first line of code from `token` on.
pub fn indent_unit(file: &File, token: usize) -> String {
    let piece = file.map.owner(token).and_then(|first| {
        file.map.pieces[first..]
            .iter()
            .find(|piece| !piece.is_directive)
    });
    let indent = piece.map_or(&[][..], |piece| indent_at(&file.bytes, piece.bytes.start));
    match indent {
        [b'\t', ..] => "\t".to_owned(),
        _ => " ".repeat(if (2..=8).contains(&indent.len()) {
            indent.len()
        } else {
            4
        }),
    }
}

fn line_start(bytes: &[u8], at: usize) -> usize {
    bytes[..at]
        .iter()
        .rposition(|&byte| is_newline(byte))
        .map_or(0, |end| end + 1)
}

fn indent_at(bytes: &[u8], at: usize) -> &[u8] {
    let line = &bytes[line_start(bytes, at)..at];
    &line[..line
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t'))
        .count()]
}

pub fn apply(file: &File, edits: Vec<Edit>) -> Result<Vec<u8>> {
    let text = Text::new(file, &edits)?;
    let mut placed: Vec<_> = edits.iter().map(|edit| (text.range(edit), edit)).collect();
    placed.sort_by_key(|(range, _)| range.start);
    let (mut output, mut copied) = (Vec::new(), 0);
    for (range, edit) in placed {
        let Some(between) = text.bytes.get(copied..range.start) else {
            return Err(unmapped(file, edit.tokens.start));
        };
        output.extend(between);
        text.write(&mut output, edit, &range);
        copied = range.end;
    }
    output.extend(&text.bytes[copied..]);
    Ok(output)
}

fn unmapped(file: &File, token: usize) -> Error {
    let place = file.expanded.place(token);
    Error::input(format!(
        "{place}: this code cannot be rewritten, as it comes from another file or from macros that cannot be traced; write it out in the source file"
    ))
}

impl<'a> Text<'a> {
    fn new(file: &'a File, edits: &[Edit]) -> Result<Self> {
        let mut is_cut = vec![false; file.map.pieces.len()];
        for edit in edits {
            for (token, is_start) in [(edit.tokens.start, true), (edit.tokens.end - 1, false)] {
                let owner = file.map.owner(token).ok_or_else(|| unmapped(file, token))?;
                let own = file.map.pieces[owner].tokens.clone().unwrap_or_default();
                is_cut[owner] |= if is_start {
                    edit.side != Side::After && own.start < token
                } else {
                    edit.side != Side::Before && token + 1 < own.end
                };
            }
        }
        let mut text = Self {
            file,
            bytes: Vec::new(),
            pieces: Vec::new(),
            loose: BTreeMap::new(),
        };
        let mut copied = 0;
        for (piece, is_cut) in file.map.pieces.iter().zip(is_cut) {
            text.bytes.extend(&file.bytes[copied..piece.bytes.start]);
            let start = text.bytes.len();
            match piece.tokens.clone().filter(|_| is_cut) {
                Some(tokens) if piece.is_directive => return Err(unmapped(file, tokens.start)),
                Some(tokens) => text.write_out(tokens, edits)?,
                None => text.bytes.extend(&file.bytes[piece.bytes.clone()]),
            }
            text.pieces.push(start..text.bytes.len());
            copied = piece.bytes.end;
        }
        Ok(text)
    }

    fn write_out(&mut self, tokens: Range<usize>, edits: &[Edit]) -> Result<()> {
        let expanded = &self.file.expanded;
        let stays = |token: &usize| {
            !edits
                .iter()
                .any(|edit| edit.side == Side::Instead && edit.tokens.contains(token))
        };
        let staying: Vec<_> = tokens
            .clone()
            .filter(stays)
            .map(|token| expanded.word(token))
            .collect();
        if !expanded.macros.capturing(&staying, tokens.start).is_empty() {
            return Err(unmapped(self.file, tokens.start));
        }
        for token in tokens.clone() {
            let is_apart = token > tokens.start
                && expanded.tokens[token - 1].bytes.end < expanded.tokens[token].bytes.start;
            let line_end = if expanded.pragma(token).is_some() {
                self.newline()
            } else {
                b""
            };
            self.bytes.extend(if is_apart && line_end.is_empty() {
                b" "
            } else {
                line_end
            });
            let start = self.bytes.len();
            self.bytes.extend(expanded.word(token).bytes());
            self.loose.insert(token, start..self.bytes.len());
            self.bytes.extend(line_end);
        }
        Ok(())
    }

    fn newline(&self) -> &'static [u8] {
        let bytes = &self.file.bytes;
        let first = bytes.iter().position(|&byte| is_newline(byte));
        match first.map(|at| &bytes[at..]) {
            Some([b'\r', b'\n', ..]) => b"\r\n",
            Some([b'\r', ..]) => b"\r",
            _ => b"\n",
        }
    }

    fn bytes_of(&self, token: usize) -> Range<usize> {
        self.loose
            .get(&token)
            .or_else(|| self.pieces.get(self.file.map.owner(token)?))
            .cloned()
            .unwrap_or_default()
    }

    fn range(&self, edit: &Edit) -> Range<usize> {
        let start = edit
            .first_piece
            .map_or(self.bytes_of(edit.tokens.start).start, |piece| {
                self.pieces[piece].start
            });
        let end = self.bytes_of(edit.tokens.end - 1).end;
        match edit.side {
            Side::Before => start..start,
            Side::After => end..end,
            Side::Instead | Side::Inline => start..end,
        }
    }

    fn write(&self, output: &mut Vec<u8>, edit: &Edit, range: &Range<usize>) {
        if edit.side == Side::Inline {
            return output.extend(edit.lines.concat().bytes());
        }
        let code = edit
            .tokens
            .clone()
            .find(|&token| self.file.expanded.pragma(token).is_none())
            .unwrap_or(edit.tokens.start);
        let indent = indent_at(&self.bytes, self.bytes_of(code).start);
        let break_line = |output: &mut Vec<u8>| output.extend([self.newline(), indent].concat());
        let line = line_start(output, output.len());
        if output[line..].trim_ascii().is_empty() {
            output.splice(line.., indent.iter().copied());
        } else if edit.side == Side::After || edit.lines.first().is_some_and(|first| first != "{") {
            break_line(output);
        }
        let renumbering = self.renumbering(edit, range);
        let lines: Vec<&String> = edit.lines.iter().chain(&renumbering).collect();
        for (number, line) in lines.iter().enumerate() {
            output.extend(comments::restored(self.file, line));
            if number + 1 < lines.len() || edit.side == Side::Before || line.starts_with('#') {
                break_line(output);
            }
        }
    }

    /// A `#line`, if later code asks which line it is on.
    fn renumbering(&self, edit: &Edit, range: &Range<usize>) -> Option<String> {
        let later = String::from_utf8_lossy(&self.bytes[range.end..]);
        self.file
            .expanded
            .macros
            .reach(lex::words(&later))
            .get("__LINE__")?;
        let token = if edit.side == Side::Before {
            edit.tokens.start
        } else {
            edit.tokens.end - 1
        };
        let piece = &self.file.map.pieces[self.file.map.owner(token)?];
        let within = if edit.side == Side::Before {
            0
        } else {
            self.file.bytes[piece.bytes.clone()]
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count()
        };
        Some(format!(
            "#line {}",
            self.file.expanded.tokens[piece.tokens.as_ref()?.start].line as usize + within
        ))
    }
}
