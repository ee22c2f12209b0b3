//! Running one outside program. Arguments never pass through a shell.

use super::warden::Ward;
use super::{Invocation, Output, interrupt};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::temporary;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const DEFAULT_OUTPUT_LIMIT_BYTES: u64 = 64 << 20;
/// How often a running program's time and output, and Ctrl-C, are looked at.
const TICK: Duration = Duration::from_millis(20);
/// How the C library words a lack of room.
const NO_ROOM: [&str; 2] = ["No space left on device", "Disk quota exceeded"];

/// A program to run, with a timeout (two minutes unless set) and a cap on its output (64 MiB unless set).
pub struct Tool {
    command: Command,
    input: Vec<u8>,
    timeout: Duration,
    output_limit_bytes: u64,
    is_interruptible: bool,
}

impl Tool {
    pub fn new(program: impl Into<Invocation>) -> Self {
        let Invocation { program, leading } = program.into();
        let mut command = Command::new(program);
        command.args(leading);
        Self {
            command,
            input: Vec::new(),
            timeout: DEFAULT_TIMEOUT,
            output_limit_bytes: DEFAULT_OUTPUT_LIMIT_BYTES,
            is_interruptible: true,
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        self.command.envs(variables);
        self
    }

    /// Does not pass on the variables whose names pass this test.
    pub fn without_env(mut self, is_unwanted: impl Fn(&str) -> bool) -> Self {
        let names = std::env::vars_os().map(|(name, _)| name);
        for name in names.filter(|name| is_unwanted(&name.to_string_lossy())) {
            self.command.env_remove(name);
        }
        self
    }

    /// Passes on none of this process's environment.
    pub fn clear_env(mut self) -> Self {
        self.command.env_clear();
        self
    }

    /// What the program reads on its standard input, which is otherwise empty.
    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            input: bytes.into(),
            ..self
        }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    #[cfg(test)]
    fn output_limit(self, output_limit_bytes: u64) -> Self {
        Self {
            output_limit_bytes,
            ..self
        }
    }

    /// For cleaning up after Ctrl-C.
    pub fn despite_interrupt(self) -> Self {
        Self {
            is_interruptible: false,
            ..self
        }
    }

    /// Runs the program to its end, whatever its exit status. Nothing that it started outlives the call.
    ///
    /// The error is `Timeout`, `Interrupted` (also by a full temporary folder), or `Failed` (it could not start, or wrote too much).
    pub fn run(mut self) -> Result<Output> {
        self.check_interrupt()?;
        let name = self.name();
        let failed = |cause: io::Error| Error::failed(format!("cannot run `{name}`: {cause}"));
        let mut ward = Ward::new().map_err(failed)?;
        let started = Instant::now();
        let (mut child, streams) = self.spawn().map_err(failed)?;
        ward.admit(child.id());
        let watched = self.watch(&child, ward, &streams, started);
        let status = child.wait().map_err(failed)?;
        let elapsed = watched?;
        if self.is_interruptible {
            interrupt::check_after(status)?;
        }
        let [stdout, stderr] = streams.map(|file| read_back(file).map_err(failed));
        let output = Output {
            status,
            stdout: stdout?,
            stderr: stderr?,
            elapsed,
        };
        match self.lacked_room(&output) {
            true => Err(temporary::full()),
            false => Ok(output),
        }
    }

    /// Some programs say so and delete their files. Others leave a file cut short, and say nothing.
    fn lacked_room(&self, output: &Output) -> bool {
        let folder = self.command.get_current_dir().map(Path::as_os_str);
        let mut words = self.command.get_args().chain(folder);
        let uses_scratch = words.any(|word| temporary::names_scratch(&word.to_string_lossy()));
        let (said, parent) = (output.stderr_text(), std::env::temp_dir());
        let complains = |line: &str| {
            NO_ROOM.iter().any(|words| line.contains(words))
                && (uses_scratch || line.contains(&*parent.to_string_lossy()))
        };
        !output.status.success() && said.lines().any(complains)
            || uses_scratch && temporary::is_full()
    }

    /// [`run`](Self::run), and a `Failed` error with the program's own message unless it succeeded.
    pub fn run_ok(self) -> Result<Output> {
        let name = self.name();
        let output = self.run()?;
        if output.status.success() {
            return Ok(output);
        }
        Err(Error::failed(format!("`{name}` {}", output.complaint())))
    }

    fn check_interrupt(&self) -> Result<()> {
        if self.is_interruptible {
            interrupt::check()
        } else {
            Ok(())
        }
    }

    fn name(&self) -> String {
        let program = self.command.get_program();
        Path::new(program)
            .file_name()
            .unwrap_or(program)
            .display()
            .to_string()
    }

    /// The streams are files, not pipes, so that neither side ever waits for the other.
    fn spawn(&mut self) -> io::Result<(Child, [File; 2])> {
        let mut input = memory_file()?;
        input.write_all(&self.input)?;
        input.rewind()?;
        let streams = [memory_file()?, memory_file()?];
        self.command
            .stdin(input)
            .stdout(streams[0].try_clone()?)
            .stderr(streams[1].try_clone()?)
            .process_group(0);
        let child = self.command.spawn().map_err(|cause| {
            let is_there = Path::new(self.command.get_program()).is_file();
            match cause.kind() {
                io::ErrorKind::NotFound if is_there => io::Error::other(
                    "its interpreter was not found: check its `#!` line, and that no carriage return ends that",
                ),
                _ => cause,
            }
        })?;
        Ok((child, streams))
    }

    /// Waits for the exit or a limit, then kills the process group.
    fn watch(
        &self,
        child: &Child,
        ward: Ward,
        streams: &[File; 2],
        started: Instant,
    ) -> Result<Duration> {
        let pid = child.id();
        let (exited, exit) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                wait_without_reaping(pid);
                exited.send(started.elapsed()).ok();
            });
            let outcome = loop {
                let elapsed = exit.recv_timeout(TICK).ok();
                match (
                    self.check_limits(streams, elapsed.unwrap_or(started.elapsed())),
                    elapsed,
                ) {
                    (Err(error), _) => break Err(error),
                    (Ok(()), Some(elapsed)) => break Ok(elapsed),
                    (Ok(()), None) => {}
                }
            };
            // The child is not reaped yet, so its number is still its own and its group's.
            ward.end(outcome.is_err());
            outcome
        })
    }

    fn check_limits(&self, streams: &[File; 2], elapsed: Duration) -> Result<()> {
        self.check_interrupt()?;
        let written: u64 = streams
            .iter()
            .filter_map(|file| file.metadata().ok())
            .map(|file| file.len())
            .sum();
        if written > self.output_limit_bytes {
            return Err(Error::failed(format!(
                "`{}` wrote more than {} bytes",
                self.name(),
                self.output_limit_bytes
            )));
        }
        if elapsed > self.timeout {
            let message = format!(
                "`{}` was stopped after {:.1} s",
                self.name(),
                self.timeout.as_secs_f64()
            );
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        Ok(())
    }
}

/// A file in memory, so that a program can still say that the disk is full.
fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    unsafe {
        match libc::memfd_create(c"stream".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

fn wait_without_reaping(pid: u32) {
    // SAFETY: `waitid` only fills in the zeroed structure.
    let wait = || unsafe {
        libc::waitid(
            libc::P_PID,
            pid,
            &mut std::mem::zeroed(),
            libc::WEXITED | libc::WNOWAIT,
        )
    };
    while wait() != 0 && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted {}
}

fn read_back(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Tool {
        Tool::new("sh").args(["-c", script])
    }

    #[test]
    fn arguments_and_input_arrive_as_they_are() {
        let output = shell("printf %s \"$0\"; cat")
            .arg("$(id); *")
            .input("!")
            .run_ok()
            .unwrap();
        assert_eq!(output.stdout_text(), "$(id); *!");
    }

    #[test]
    fn a_failure_carries_the_programs_message() {
        let error = shell("echo broken >&2; exit 4").run_ok().unwrap_err();
        assert_eq!(error.to_string(), "`sh` exited with 4: broken");
        let error = shell("kill -SEGV $$").run_ok().unwrap_err();
        assert_eq!(error.to_string(), "`sh` was killed by SIGSEGV");
    }

    #[test]
    fn a_hang_and_a_flood_are_stopped() {
        let error = shell("sleep 60")
            .timeout(Duration::from_millis(50))
            .run()
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        let error = Tool::new("yes").output_limit(1000).run().unwrap_err();
        assert_eq!(error.to_string(), "`yes` wrote more than 1000 bytes");
    }

    #[test]
    fn what_a_program_started_ends_with_it() {
        let output = shell("sleep 60 & echo $!").run_ok().unwrap();
        assert_ends(output.stdout_text().trim());
    }

    #[test]
    fn a_stopped_program_takes_other_groups_with_it() {
        let folder = temporary::scratch().unwrap();
        let script = "timeout 60 sh -c 'trap \"\" TERM; echo $$ >pid; yes 2>&-; sleep 60'; :";
        let flood = shell(script).dir(&folder).output_limit(1000);
        assert!(flood.run().is_err());
        let pid = std::fs::read_to_string(folder.path().join("pid")).unwrap();
        assert_ends(pid.trim());
    }

    fn assert_ends(pid: &str) {
        let stat = format!("/proc/{pid}/stat");
        let is_running = || std::fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z"));
        let is_gone = (0..500).any(|_| {
            std::thread::sleep(TICK);
            !is_running()
        });
        assert!(is_gone);
    }
}
