//! Each suite's files, and what its own build would give them. Nothing is written into its folder.

use crate::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

/// TSVC's header invites other values for these. With its own, one call runs for many seconds.
const TSVC_SIZES: [(&str, u32); 3] = [("iterations", 400), ("LEN_1D", 400), ("LEN_2D", 20)];
const NAS_PROGRAMS: [&str; 8] = ["bt", "cg", "ep", "ft", "is", "lu", "mg", "sp"];
const DSP_FOLDERS: [&str; 3] = [
    "FilteringFunctions",
    "MatrixFunctions",
    "BasicMathFunctions",
];
/// What Embench leaves to a board.
const BOARD: &str =
    "void initialise_board(void) {}\nvoid start_trigger(void) {}\nvoid stop_trigger(void) {}\n";

pub struct Suite {
    pub title: &'static str,
    pub units: Vec<Unit>,
}

/// A file whose functions are counted.
#[derive(Clone, Default)]
pub struct Unit {
    pub path: PathBuf,
    /// Its path within the suite.
    pub name: String,
    /// Macros and folders.
    pub flags: Vec<String>,
    pub sources: Vec<PathBuf>,
    pub is_firmware: bool,
    /// Whether a `main` among the sources may call its functions.
    pub has_program: bool,
}

impl Unit {
    /// The last arguments of its sweep.
    pub fn arguments(&self) -> Vec<String> {
        let place = match self.is_firmware {
            true => ["--machine", "cortex-m4f"].as_slice(),
            false => &[
                "--evaluator",
                "native",
                "--set",
                "evaluator={kind='native',max_time_s=0.001,precision=0.5,leaders=0}",
            ],
        };
        let sources = self
            .sources
            .iter()
            .map(|path| format!("--source={}", path.display()));
        let place = place.iter().map(ToString::to_string);
        place
            .chain(sources)
            .chain(["--".to_owned()])
            .chain(self.flags.iter().cloned())
            .collect()
    }

    /// Like this one, for each of the C files in `folder` and below.
    fn in_folder(&self, root: &Path, folder: &Path) -> Result<Vec<Self>> {
        let mut units = Vec::new();
        for path in entries(folder)? {
            if path.is_dir() {
                units.extend(self.in_folder(root, &path)?);
            } else if path.extension().is_some_and(|own| own == "c") {
                units.push(self.of(root, path));
            }
        }
        Ok(units)
    }

    fn of(&self, root: &Path, path: PathBuf) -> Self {
        let name = path
            .strip_prefix(root)
            .unwrap_or(&path)
            .display()
            .to_string();
        Self {
            path,
            name,
            ..self.clone()
        }
    }
}

impl Suite {
    /// `work` is a folder for what the suite's build generates.
    pub fn named(name: &str, folders: &[(String, PathBuf)], work: &Path) -> Result<Self> {
        let folder = |name: &str| {
            let found = folders.iter().find(|(own, _)| own == name);
            found
                .map(|(_, path)| path)
                .ok_or(format!("give {name}=FOLDER too"))
        };
        let root = folder(name)?;
        std::fs::create_dir_all(work)?;
        let (title, units) = match name {
            "tsvc" => ("TSVC_2", tsvc(root, work)?),
            "nas" => ("NAS in C", nas(root, work)?),
            "dsp" => ("CMSIS-DSP", dsp(root, folder("cmsis")?)?),
            "nn" => ("CMSIS-NN", nn(root)?),
            "embench" => ("Embench", embench(root, work)?),
            "tacle" => (
                "TACLeBench",
                programs(root, "bench/kernel", &Unit::default())?,
            ),
            _ => return Err(format!("there is no suite `{name}`").into()),
        };
        Ok(Self { title, units })
    }
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = folder
        .read_dir()
        .map_err(|cause| format!("{}: {cause}", folder.display()))?;
    let mut paths = listed
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn include(folder: &Path) -> String {
    format!("-I{}", folder.display())
}

fn execute(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(()),
        false => Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}

fn tsvc(root: &Path, work: &Path) -> Result<Vec<Unit>> {
    let (sources, header) = (root.join("src"), work.join("sizes.h"));
    // A copy of the suite's header is read first, so that its guard keeps the original out.
    let own = std::fs::read_to_string(sources.join("common.h"))?;
    let resized = |line: &str| {
        let size = TSVC_SIZES
            .iter()
            .find(|(name, _)| line.starts_with(&format!("#define {name} ")));
        size.map_or(line.to_owned(), |(name, value)| {
            format!("#define {name} {value}")
        }) + "\n"
    };
    std::fs::write(&header, own.lines().map(resized).collect::<String>())?;
    let (flags, common) = (
        vec!["-include".to_owned(), header.display().to_string()],
        work.join("common.o"),
    );
    let mut compiler = Command::new("cc");
    compiler
        .args(["-O1", "-ffunction-sections", "-c"])
        .args(&flags);
    execute(
        compiler
            .arg(sources.join("common.c"))
            .arg("-o")
            .arg(&common),
    )?;
    let unit = Unit {
        flags,
        sources: vec![common, sources.join("dummy.c")],
        has_program: true,
        ..Unit::default()
    };
    Ok(vec![unit.of(root, sources.join("tsvc.c"))])
}

/// The suite's `setparams` writes each program's header for class S.
fn nas(root: &Path, work: &Path) -> Result<Vec<Unit>> {
    let (common, setparams) = (root.join("common"), work.join("setparams"));
    std::fs::create_dir_all(work.join("config"))?;
    std::fs::write(work.join("config/make.def"), "CC = cc\nRAND = randdp\n")?;
    let mut compiler = Command::new("cc");
    compiler.args(["-w", "-std=gnu89", "-o"]).arg(&setparams);
    execute(compiler.arg(root.join("sys/setparams.c")))?;
    let program = |name: &&str| {
        let folder = work.join(name);
        std::fs::create_dir_all(&folder)?;
        execute(
            Command::new(&setparams)
                .args([name, "S"])
                .current_dir(&folder),
        )?;
        let others = ["c_print_results.c", "c_randdp.c", "c_timers.c", "wtime.c"];
        let unit = Unit {
            flags: vec![include(&common), include(&folder)],
            sources: others.map(|file| common.join(file)).into(),
            has_program: true,
            ..Unit::default()
        };
        Ok(unit.of(
            root,
            root.join(name.to_uppercase()).join(format!("{name}.c")),
        ))
    };
    NAS_PROGRAMS.iter().map(program).collect()
}

fn dsp(root: &Path, cmsis: &Path) -> Result<Vec<Unit>> {
    let folders = [
        root.join("Include"),
        root.join("PrivateInclude"),
        cmsis.join("CMSIS/Core/Include"),
    ];
    let like = Unit {
        flags: folders.iter().map(|folder| include(folder)).collect(),
        sources: vec![root.join("Source")],
        is_firmware: true,
        ..Unit::default()
    };
    let mut units = Vec::new();
    for name in DSP_FOLDERS {
        units.extend(like.in_folder(root, &root.join("Source").join(name))?);
    }
    // These are only included by others.
    units.retain(|unit| !unit.name.contains("/_"));
    Ok(units)
}

fn nn(root: &Path) -> Result<Vec<Unit>> {
    let like = Unit {
        flags: vec![
            include(&root.join("Include")),
            "-DARM_NN_ENABLE_F32=1".to_owned(),
        ],
        sources: vec![root.join("Source")],
        is_firmware: true,
        ..Unit::default()
    };
    let mut units = like.in_folder(root, &root.join("Source"))?;
    // A Cortex-M4 has no arithmetic on half-precision numbers.
    units.retain(|unit| !unit.name.contains("f16"));
    Ok(units)
}

fn embench(root: &Path, work: &Path) -> Result<Vec<Unit>> {
    let (support, board) = (root.join("support"), work.join("board.c"));
    std::fs::write(&board, BOARD)?;
    let macros = ["-DWARMUP_HEAT=1", "-DGLOBAL_SCALE_FACTOR=1"].map(String::from);
    let like = Unit {
        flags: macros.into_iter().chain([include(&support)]).collect(),
        sources: vec![support.join("main.c"), support.join("beebsc.c"), board],
        ..Unit::default()
    };
    programs(root, "src", &like)
}

/// Firmware programs, each in a folder of its own within `parent`.
fn programs(root: &Path, parent: &str, like: &Unit) -> Result<Vec<Unit>> {
    let mut units = Vec::new();
    for folder in entries(&root.join(parent))?
        .into_iter()
        .filter(|path| path.is_dir())
    {
        let like = Unit {
            sources: [like.sources.clone(), vec![folder.clone()]].concat(),
            is_firmware: true,
            has_program: true,
            ..like.clone()
        };
        units.extend(like.in_folder(root, &folder)?);
    }
    Ok(units)
}
