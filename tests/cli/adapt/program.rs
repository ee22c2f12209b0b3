//! Building and running an adaptive program beside its plain build.

use crate::support::{Folder, repository, wait_until};
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

const STRICT: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

/// A program of `tests/adapt`, built plainly and adaptively.
pub struct Program {
    pub folder: Folder,
    /// What `adapt build` printed.
    pub findings: String,
}

/// It works until its input is closed.
pub struct Running<'a> {
    program: &'a Program,
    child: Child,
    args: Vec<String>,
}

/// A process that ends with the test.
pub struct Helper(Child);

impl Program {
    pub fn new(source: &str, technique: &str, options: &[&str]) -> Self {
        let folder = Folder::new();
        for name in [source, "rounds.h", "faults.h"] {
            folder.write(
                name,
                std::fs::read(repository("tests/adapt").join(name)).unwrap(),
            );
        }
        folder.write("t.al", technique);
        let shelter: &[&str] = if options.contains(&"--shelter-us") {
            &[]
        } else {
            &["--shelter-us", "0"]
        };
        let build = [
            &["adapt", "build", source, "--technique", "t.al", "-o", "app"],
            shelter,
            options,
            &["--"],
            &STRICT,
        ]
        .concat();
        let findings = folder.ok(&build).stdout;
        let program = Self { folder, findings };
        let compiler = if source.ends_with(".c") {
            "cc"
        } else {
            "gfortran"
        };
        program.compile(
            compiler,
            &["-O2", "-ffp-contract=off", source, "-o", "plain"],
        );
        program
    }

    pub fn cc(&self, args: &[&str]) {
        self.compile("cc", args);
    }

    fn compile(&self, compiler: &str, args: &[&str]) {
        let status = Command::new(compiler)
            .args(STRICT)
            .args(args)
            .args(["-pthread", "-ldl", "-lm"])
            .current_dir(self.folder.path(""))
            .status();
        assert!(status.unwrap().success());
    }

    pub fn command(&self, program: impl Into<PathBuf>) -> Command {
        let mut command = Command::new(program.into());
        command
            .current_dir(self.folder.path(""))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env("ITERCOMP_ADAPT_CATALOGUE", self.folder.path("catalogue"))
            .env("CPATH", self.folder.path(""));
        command
    }

    pub fn itercomp(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_itercomp"));
        command.arg("adapt").args(args);
        command
    }

    pub fn start(&self, args: &[&str], settings: &[(&str, &str)]) -> Running<'_> {
        self.folder.write("log", "");
        let mut command = self.command(self.folder.path("app"));
        command.envs(
            settings
                .iter()
                .map(|(name, value)| (format!("ITERCOMP_ADAPT_{name}"), value)),
        );
        let child = command
            .args(args)
            .env("ITERCOMP_ADAPT_LOG", "log")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        Running {
            program: self,
            child,
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
        }
    }

    /// Runs it until the log has these words, and gives the log.
    pub fn run_until(&self, words: &str, settings: &[(&str, &str)]) -> String {
        self.start(&[], settings).until(words, 1).finish()
    }

    pub fn report(&self, options: &[&str]) -> String {
        let output = self
            .itercomp(&["report", "app"])
            .args(options)
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// A server, and the address that it listens on.
    pub fn serve(&self, address: &str) -> (Helper, String) {
        let mut server = Helper(
            self.itercomp(&["serve", "--listen", address, "--secret-file", "secret"])
                .spawn()
                .unwrap(),
        );
        let line = BufReader::new(server.0.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        (
            server,
            line.strip_prefix("listening on ").unwrap().to_owned(),
        )
    }
}

impl Running<'_> {
    pub fn log(&self) -> String {
        self.program.folder.read("log")
    }

    #[track_caller]
    pub fn until(mut self, words: &str, times: usize) -> Self {
        wait_until(|| {
            let log = self.log();
            let has_happened = log.matches(words).count() >= times;
            assert!(
                has_happened
                    || (self.child.try_wait().unwrap().is_none()
                        && !log.contains("no more tuning")),
                "{log}"
            );
            has_happened
        });
        self
    }

    pub fn optimiser(&self) -> i32 {
        let log = self.log();
        log.lines()
            .find_map(|line| line.strip_prefix("the optimiser is process "))
            .unwrap()
            .parse()
            .unwrap()
    }

    /// Lets it end, compares it with the plain build, and gives the log.
    #[track_caller]
    pub fn finish(mut self) -> String {
        drop(self.child.stdin.take());
        wait_until(|| self.child.try_wait().unwrap().is_some());
        let mut said = [Vec::new(), Vec::new()];
        self.child
            .stdout
            .take()
            .unwrap()
            .read_to_end(&mut said[0])
            .unwrap();
        self.child
            .stderr
            .take()
            .unwrap()
            .read_to_end(&mut said[1])
            .unwrap();
        let plain = self
            .program
            .command(self.program.folder.path("plain"))
            .args(&self.args)
            .output()
            .unwrap();
        assert!(plain.status.success() && !plain.stdout.is_empty());
        let text = |streams: [Vec<u8>; 2]| streams.map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(
            (self.child.wait().unwrap(), text(said)),
            (plain.status, text([plain.stdout, plain.stderr])),
            "{}",
            self.log()
        );
        self.log()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
