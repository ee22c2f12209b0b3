//! A scratch folder to run the program in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A file of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Folder(tempfile::TempDir);

pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// A CSV file's rows, by column name.
    pub fn rows(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_path(self.path(name))
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_itercomp"));
        command.args(args).current_dir(self.0.path());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Run {
        let run = self.run(args);
        assert_eq!(run.status, Some(0), "{args:?}: {}", run.stderr);
        run
    }

    /// Runs a command that must exit with `status` and say all of `words` on stderr.
    #[track_caller]
    pub fn fails(&self, args: &[&str], status: i32, words: &[&str]) {
        let run = self.run(args);
        assert_eq!(run.status, Some(status), "{args:?}: {}", run.stderr);
        for word in words {
            assert!(run.stderr.contains(word), "no `{word}` in: {}", run.stderr);
        }
    }
}

pub const ONE_POINT: &str =
    "sweep k.c --function kernel --set space.unroll=[2] --set space.tile=[0] --out o --overwrite";
pub const NATIVE: &str = "--evaluator native --set evaluator.max_time_s=0.01";

/// A small matrix multiplication over a grid of 4 by 3.
pub const MXM: &str = r#"[kernel]
source = "mxm.c"
defines = { N = 12 }

[space]
tile = [2, 4, 5, 12]
unroll = { from = 1, to = 3 }

[[transform]]
recipe = "tile-and-jam"
loops = ["j", "k"]
outside = "i"
jam = "i"
tile = "$tile"
unroll = "$unroll"
"#;

impl Folder {
    /// A folder with `mxm.c` and [`MXM`] as `mxm.toml`.
    pub fn with_mxm() -> Self {
        let folder = Self::new();
        folder
            .write(
                "mxm.c",
                std::fs::read(repository("benchmarks/mxm.c")).unwrap(),
            )
            .write("mxm.toml", MXM);
        folder
    }

    /// Sweeps the function `kernel` of `k.c` at one point, which must be a rewrite and be verified.
    #[track_caller]
    pub fn rewrites(&self, options: &str) -> Run {
        let run = self.ok(&words(format!("{ONE_POINT} {options}").trim()));
        assert!(
            run.stdout.contains("verified: run beside"),
            "{}",
            run.stdout
        );
        assert!(!run.stderr.contains("no loop of"), "{}", run.stderr);
        assert_ne!(self.read("o/best.c"), self.read("k.c"));
        run
    }

    /// Starts a command, with its messages going to the file `stderr`.
    pub fn spawn(&self, args: &[&str]) -> std::process::Child {
        let stderr = std::fs::File::create(self.path("stderr")).unwrap();
        self.command(args)
            .stdout(std::process::Stdio::null())
            .stderr(stderr)
            .spawn()
            .unwrap()
    }
}

/// Waits for an event. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut happened: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(180);
    while !happened() {
        assert!(std::time::Instant::now() < deadline, "waited in vain");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

/// A command's arguments, none of which has a space.
pub fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}
