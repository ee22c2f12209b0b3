//! Results go to stdout, messages to stderr. Use these, not `println!`, which panics on a closed pipe.

use crate::base::error::{Error, Result};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

/// Writes bytes to stdout. A reader that has seen enough, such as `head`, is no error.
pub fn write(bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(|stdout| stdout.write_all(bytes.as_ref()))
}

/// [`write`], for output that is too large to hold.
pub fn write_with(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    match fill(&mut stdout).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::input(format!("cannot write the output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line of results to stdout.
pub fn line(text: impl Display) -> Result<()> {
    write(format!("{text}\n"))
}

/// Tells the user something that is not a result.
pub fn note(text: impl Display) {
    message("note", "36", text);
}

/// Tells the user that something may not be what they meant.
pub fn warning(text: impl Display) {
    message("warning", "33", text);
}

/// Tells the user why the command stopped.
pub fn error(text: impl Display) {
    message("error", "31", text);
}

fn message(label: &str, colour: &str, text: impl Display) {
    let is_coloured = io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let label = if is_coloured {
        format!("\x1b[1;{colour}m{label}\x1b[0m")
    } else {
        label.to_owned()
    };
    // With stderr closed there is nobody left to tell.
    writeln!(io::stderr(), "{label}: {text}").ok();
}
