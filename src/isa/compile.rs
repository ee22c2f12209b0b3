//! The steps from a kernel's text to its executable.

use std::path::{Path, PathBuf};

use super::driver::Driver;
use super::{Call, Executable, InstructionSet};
use crate::base::error::Result;
use crate::base::files;
use crate::base::toolchain::{self, Tool};
use crate::hardware::Device;
use crate::hardware::machine::Target;
use crate::hardware::micro::Chip;
use crate::lang::flags::grouped;

/// The sections let the linker place each array, and drop the file's other functions.
const FLAGS: [&str; 2] = ["-fdata-sections", "-ffunction-sections"];
const STANDALONE: [&str; 2] = ["-nostdlib", "-static"];
/// Under an operating system, loops stay loops, as with the reference's `-ffreestanding`, but `fabs`
/// and its like are inlined.
const HOSTED: &str = "-fno-tree-loop-distribute-patterns";
/// There, dropping functions in a step of its own keeps what they call, such as `printf`, out of the link.
const PARTIAL_LINK: [&str; 3] = [
    "-r",
    "-Wl,--gc-sections,-e,_start,-u,__ieee_get_fp_control",
    "start.s",
];
const LINK: [&str; 5] = [
    "-Tlayout.ld",
    "-Wl,--gc-sections,--build-id=none,--start-group",
    "-lm",
    "-lc",
    "-lgcc",
];
/// How the user's flags start that matter to a link.
const LINK_FLAGS: [&str; 8] = [
    "-m",
    "-L",
    "-l",
    "-Wl,",
    "-B",
    "--sysroot",
    "--specs",
    "-specs",
];
const BOARD: &str = include_str!("board.c");
/// The executable's name in the folder of its build.
const EXECUTABLE_FILE: &str = "kernel";

/// A C compiler for one processor that is known to be installed.
#[derive(Clone)]
pub struct Compiler {
    isa: &'static dyn InstructionSet,
    compiler: Driver,
    /// The same, unless that is clang, which comes with no libraries.
    linker: Driver,
}

/// Adds whatever a run of the compiler needs, such as its timeout.
pub type Configure<'a> = &'a dyn Fn(Tool) -> Tool;

fn write_harness(folder: &Path, source: &[u8], call: Option<&Call>) -> Result<()> {
    let harness = [
        source,
        call.map(Call::trailer).unwrap_or_default().as_bytes(),
    ]
    .concat();
    for file in call.iter().flat_map(|call| &call.files) {
        files::write(&folder.join(&file.name), &file.bytes)?;
    }
    files::write(&folder.join("harness.c"), harness)
}

impl Compiler {
    /// The named compiler, or else Debian's.
    pub fn find(name: Option<&Path>, target: &Target) -> Result<Self> {
        let isa = super::lookup(target)?;
        let usual = isa.toolchain();
        let packages = format!("{} {}", usual.compiler_package, usual.library_package);
        let require = |name: &Path| toolchain::require(name, &packages);
        let path = require(name.unwrap_or(usual.compiler.as_ref()))?;
        let (compiler, linker) = match usual.bare_target {
            Some(bare) if name.is_some() && toolchain::version_of(&path)?.contains("clang") => {
                let gcc = Driver::of_gcc(require(usual.compiler.as_ref())?, false, target)?;
                (gcc.as_clang(path, bare)?, gcc)
            }
            _ => {
                let gcc = Driver::of_gcc(path, name.is_some(), target)?;
                (gcc.clone(), gcc)
            }
        };
        Ok(Self {
            isa,
            compiler,
            linker,
        })
    }

    pub fn isa(&self) -> &'static dyn InstructionSet {
        self.isa
    }

    pub fn path(&self) -> &Path {
        &self.compiler.path
    }

    /// Those that choose the processor and the headers.
    pub fn flags(&self) -> &[String] {
        &self.compiler.flags
    }

    /// Those of [`Self::flags`] that can go with the user's.
    pub fn flags_before(&self, users: &[String]) -> Vec<String> {
        self.compiler.flags_before(users)
    }

    /// Builds `source` with the code that makes `call`, in `folder`. The user's `flags` override ours.
    pub fn build(
        &self,
        folder: &Path,
        source: &[u8],
        call: &Call,
        machine: &Device,
        flags: &[String],
        configure: Configure,
    ) -> Result<Executable> {
        write_harness(folder, source, Some(call))?;
        files::write(&folder.join("start.s"), self.isa.start_up(call))?;
        files::write(
            &folder.join("layout.ld"),
            self.isa.linker_script(call, machine)?,
        )?;
        let link = if self.is_bare() {
            let objects = self.objects(folder, call, flags, configure)?;
            self.bare_link(flags)
                .args(objects)
                .args(&call.linked.objects)
                .arg("start.s")
                .args(LINK)
        } else {
            let compile = configure(self.compile(folder, flags));
            let partial = compile.args(STANDALONE).args(PARTIAL_LINK);
            let partial = partial.arg("harness.c").args(&call.linked.objects);
            partial
                .args(&call.compiled_with)
                .args(["-o", "kernel.o"])
                .run_ok()?;
            let linker = Tool::new(&self.linker.path).args(&self.linker.flags);
            linker
                .args(flags)
                .arg("kernel.o")
                .args(LINK)
                .args(call.files.first().map(|_| "-lgfortran"))
                .arg("-lgcc_eh")
        };
        let link = link.args(&call.linked.libraries).args(STANDALONE).args([
            "-Wl,--end-group",
            "-o",
            EXECUTABLE_FILE,
        ]);
        configure(link.dir(folder)).run_ok()?;
        let mut built =
            Executable::parse(&files::read(&folder.join(EXECUTABLE_FILE))?, call.times > 0)?;
        if self.is_bare() {
            built.count_own_code(&files::read(&folder.join("0.o"))?);
        }
        Ok(built)
    }

    /// The assembly of what [`Self::build`] compiles.
    pub fn assembly(
        &self,
        source: &[u8],
        call: Option<&Call>,
        flags: &[String],
        configure: Configure,
    ) -> Result<Vec<u8>> {
        let folder = files::scratch()?;
        write_harness(folder.path(), source, call)?;
        let tool = configure(self.compile(folder.path(), flags));
        if let Some((call, file)) = call.and_then(|call| Some((call, call.files.first()?))) {
            tool.arg("-S").args(&call.compiled_with).run_ok()?;
            return files::read(&folder.path().join(&file.name).with_extension("s"));
        }
        Ok(tool.args(["-S", "harness.c", "-o", "-"]).run_ok()?.stdout)
    }

    /// An ELF file of nothing but a flash's `image`, for a loader. The same image gives the same bytes.
    pub fn wrap(
        &self,
        image: &[u8],
        chip: &Chip,
        entry: u64,
        configure: Configure,
    ) -> Result<Vec<u8>> {
        let folder = files::scratch()?;
        let script = format!(
            "SECTIONS {{ .text {:#x} : {{ KEEP(*(.image)) }} }}",
            chip.flash.address
        );
        files::write(&folder.path().join("image.bin"), image)?;
        files::write(
            &folder.path().join("image.s"),
            ".section .image, \"ax\"\n.incbin \"image.bin\"\n",
        )?;
        files::write(&folder.path().join("layout.ld"), script)?;
        let link = self
            .bare_link(&[])
            .args(STANDALONE)
            .arg(format!("-Wl,-s,-n,-e,{entry:#x}"));
        let link = link.args(["-Tlayout.ld", "image.s", "-o", EXECUTABLE_FILE]);
        configure(link.dir(&folder)).run_ok()?;
        files::read(&folder.path().join(EXECUTABLE_FILE))
    }

    /// Compiles the kernel's file, and then what a real board needs beside it.
    fn objects(
        &self,
        folder: &Path,
        call: &Call,
        flags: &[String],
        configure: Configure,
    ) -> Result<Vec<String>> {
        let mut sources = vec![PathBuf::from("harness.c")];
        if let Some(users) = &call.board {
            files::write(&folder.join("board.c"), [self.isa.board(), BOARD].concat())?;
            sources.extend([&["board.c".into()], &users[..]].concat());
        }
        let compile = |(number, source)| {
            let (object, tool) = (
                format!("{number}.o"),
                configure(self.compile(folder, flags)),
            );
            // A common variable has no section by which to place it.
            tool.args(["-fno-common", "-o", &object, "-c"])
                .arg(source)
                .run_ok()?;
            Ok(object)
        };
        sources.iter().enumerate().map(compile).collect()
    }

    fn is_bare(&self) -> bool {
        self.isa.toolchain().bare_target.is_some()
    }

    /// The compiler with our flags and the user's, to be run in `folder`.
    pub fn compile(&self, folder: &Path, flags: &[String]) -> Tool {
        let (path, own) = (self.path(), self.flags_before(flags));
        let kind = if self.is_bare() { "-w" } else { HOSTED };
        let tool = Tool::new(path).dir(folder).args(own).args(FLAGS).arg(kind);
        tool.args(flags).arg("-fno-lto")
    }

    /// The linker, with the flags that choose its libraries. Clang's own would mean nothing to it.
    fn bare_link(&self, flags: &[String]) -> Tool {
        let is_foreign = self.compiler.path != self.linker.path;
        let matters = |group: &&[String]| {
            let flag = &group[0];
            LINK_FLAGS.iter().any(|start| flag.starts_with(start))
                && !(is_foreign && flag.starts_with("-m") && !flag.contains('='))
        };
        let own = self.linker.flags_before(flags);
        let all = own.iter().chain(grouped(flags).filter(matters).flatten());
        Tool::new(&self.linker.path).args(all.map(|flag| self.isa.for_libraries(flag)))
    }
}
