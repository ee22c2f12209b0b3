//! Running the user's program up to a call of the kernel, and reading what `recorder.c` saved there.

use crate::base::files;
use crate::base::toolchain::Tool;
use crate::lang::link::Shown;
use crate::lang::{CaptureSpec, KernelSpec};
use crate::loops::ir::{Kernel, Var};
use crate::{Error, ErrorKind, Result};
use memmap2::Mmap;
use object::{Object, ObjectSymbol, SymbolKind};
use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(600);

/// How long a program may go on after the first call, if no loop has run in that.
const PATIENCE_S: &str = "20";

/// What a linker needs beside the recorder's object.
pub const RECORDER_FLAGS: &str = "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,\
    --wrap=memalign,--wrap=aligned_alloc,--wrap=posix_memalign,--wrap=mmap";

/// The program at the start of one call of the kernel.
pub struct Snapshot {
    /// The kernel with the host's types.
    pub(super) kernel: Kernel,
    /// Where each of its arguments is.
    pub(super) arguments: Vec<u64>,
    /// The file's variables that it may reach, and where they are.
    pub(super) globals: Vec<(Var, u64)>,
    /// The end of each object whose bounds are known, by its start.
    pub(super) blocks: BTreeMap<u64, u64>,
    pub(super) functions: BTreeMap<u64, String>,
    /// Whether a loop of the kernel ran in that call, if that was seen.
    pub(super) loops_run: Option<bool>,
    /// The end of each stretch of memory and its offset in `bytes`, by its start.
    maps: BTreeMap<u64, (u64, u64)>,
    bytes: Mmap,
}

/// Writes the recorder's source into `folder`, and gives its name.
pub fn write_recorder(folder: &Path) -> Result<&'static str> {
    files::write(&folder.join("recorder.c"), include_str!("recorder.c")).map(|()| "recorder.c")
}

/// Runs `program`, whose `main` is in the file `home`. It hands the recorder the parameters of `kernel` and then `globals`.
pub fn record(
    spec: &KernelSpec,
    (program, home): (&Path, &Path),
    kernel: Kernel,
    globals: Vec<Var>,
) -> Result<Snapshot> {
    let asked = spec.capture.clone().unwrap_or_default();
    let chosen = asked.call.map(u64::from);
    record_call(spec, (program, home), (kernel, globals), chosen)
}

/// If no call is `chosen`, it is the first in which a loop runs, or else the very first.
fn record_call(
    spec: &KernelSpec,
    (program, home): (&Path, &Path),
    (kernel, globals): (Kernel, Vec<Var>),
    chosen: Option<u64>,
) -> Result<Snapshot> {
    let (asked, folder) = (spec.capture.clone().unwrap_or_default(), files::scratch()?);
    let [list, memory] = ["list", "memory"].map(|name| folder.path().join(name));
    let call = chosen.unwrap_or(1);
    let tool = asked
        .tool(spec, program)?
        .envs([("ITERCOMP_CALL", call.to_string())])
        .envs(
            chosen
                .is_none()
                .then_some(("ITERCOMP_PATIENCE", PATIENCE_S)),
        );
    let ran = tool
        .envs([("ITERCOMP_LIST", &list), ("ITERCOMP_MEMORY", &memory)])
        .run();
    let fault = |why: String| Error::input(format!("the program of {} {why}", home.display()));
    let output = ran.map_err(|error| match error.kind() {
        ErrorKind::Interrupted => error,
        _ => fault(format!("did not get to `{}`: {error}", kernel.name)),
    })?;
    let list = List(std::fs::read_to_string(&list).unwrap_or_default());
    let calls = list.rows("calls").flatten().next().unwrap_or(0);
    let name = &kernel.name;
    let busy = list.rows("busy").flatten().next();
    if let Some(later) = busy.filter(|&own| own > call) {
        let snapshot = record_call(spec, (program, home), (kernel, globals), Some(later))?;
        return Ok(Snapshot {
            loops_run: Some(true),
            ..snapshot
        });
    }
    if list.rows("saved").next().is_some() {
        let has_ended = chosen.is_none() && output.status.signal().is_none();
        let loops_run = busy.map_or(has_ended.then_some(false), |own| (own > 0).then_some(true));
        let snapshot = Snapshot::read(&list, &memory, program, kernel, globals)?;
        return Ok(Snapshot {
            loops_run,
            ..snapshot
        });
    }
    Err(fault(match calls {
        _ if output.status.signal().is_some() => format!(
            "{} before call {call} of `{name}` was captured",
            output.complaint()
        ),
        0 => format!(
            "never calls `{name}`, and {}; give it its arguments, as in `--capture='100 in.txt'` (`kernel.capture.args`), \
             or name the file of another `main` with `--source FILE`",
            output.complaint()
        ),
        _ => format!(
            "has no call {call} of `{name}`; choose one up to `--capture-call {calls}` (`kernel.capture.call`)"
        ),
    }))
}

impl CaptureSpec {
    /// `program` with its arguments and its input, in its folder.
    pub fn tool(&self, spec: &KernelSpec, program: &Path) -> Result<Tool> {
        let folder = spec.resolve(self.folder.as_deref().unwrap_or(Path::new(".")));
        let cannot = |cause| Error::file("enter the program's folder", &folder, cause);
        let folder = folder.canonicalize().map_err(cannot)?;
        let input = self
            .stdin
            .as_ref()
            .map(|path| files::read(&spec.resolve(path)));
        let tool = Tool::new(program).args(self.args.iter().map(ToString::to_string));
        Ok((tool.dir(folder).timeout(TIMEOUT)).input(input.transpose()?.unwrap_or_default()))
    }
}

/// The recorder's lines.
struct List(String);

impl List {
    fn rows<'a>(&'a self, word: &'a str) -> impl Iterator<Item = Vec<u64>> + 'a {
        let numbers = |rest: &str| {
            let words = rest.split_whitespace();
            words
                .filter_map(|word| u64::from_str_radix(word, 16).ok())
                .collect()
        };
        self.0
            .lines()
            .filter_map(move |line| line.strip_prefix(word))
            .map(numbers)
    }
}

impl Snapshot {
    fn read(
        list: &List,
        memory: &Path,
        program: &Path,
        kernel: Kernel,
        globals: Vec<Var>,
    ) -> Result<Self> {
        let cannot = |cause| Error::file("read", memory, cause);
        let file = std::fs::File::open(memory).map_err(cannot)?;
        let mut values = list.rows("value").flatten();
        let mut snapshot = Self {
            arguments: values.by_ref().take(kernel.params.len()).collect(),
            globals: globals.into_iter().zip(values).collect(),
            kernel,
            blocks: BTreeMap::new(),
            functions: BTreeMap::new(),
            loops_run: None,
            maps: list
                .rows("map")
                .map(|row| (row[0], (row[1], row[2])))
                .collect(),
            // SAFETY: the file is in a folder of this process, and its writer has ended.
            bytes: unsafe { Mmap::map(&file) }.map_err(cannot)?,
        };
        let anchor = list.rows("anchor").flatten().next().unwrap_or(0);
        let read = snapshot.read_symbols(&files::read(program)?, anchor);
        read.map_err(|cause| Error::file("read", program, cause))?;
        for row in list.rows("block") {
            snapshot.add_block(row[0]..row[0] + row[1]);
        }
        Ok(snapshot)
    }

    fn read_symbols(&mut self, program: &[u8], anchor: u64) -> object::Result<()> {
        let file = object::File::parse(program)?;
        let linked = file
            .symbol_by_name("itercomp_reached")
            .map_or(0, |own| own.address());
        for symbol in file.symbols().filter(|own| own.size() > 0) {
            if symbol.name()?.starts_with(Shown::PREFIX) {
                continue;
            }
            let start = symbol.address().wrapping_add(anchor.wrapping_sub(linked));
            match symbol.kind() {
                SymbolKind::Data => self.add_block(start..start + symbol.size()),
                SymbolKind::Text => drop(self.functions.insert(start, symbol.name()?.to_owned())),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_block(&mut self, block: Range<u64>) {
        while let Some((&start, _)) =
            (self.blocks.range(..block.end).next_back()).filter(|(_, end)| **end > block.start)
        {
            self.blocks.remove(&start);
        }
        self.blocks.insert(block.start, block.end);
    }

    /// The memory from `address` to the end of what can be read there.
    pub(super) fn from(&self, address: u64) -> &[u8] {
        let Some((start, &(mut end, offset))) = self.maps.range(..=address).next_back() else {
            return &[];
        };
        // One array may span several stretches, which follow each other in the file too.
        while let Some(&(next, _)) = self.maps.get(&end) {
            end = next;
        }
        let span = (offset + (address - start)) as usize..(offset + end - start) as usize;
        self.bytes.get(span).unwrap_or_default()
    }

    /// The pointer that is stored at `address`.
    pub(super) fn pointer(&self, address: u64) -> u64 {
        let bytes = self
            .from(address)
            .iter()
            .take(self.kernel.model.ptrdiff.bytes() as usize);
        bytes.rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}
