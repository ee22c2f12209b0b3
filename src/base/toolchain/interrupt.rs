//! Ctrl-C as a flag that long work looks at, so that it can clean up before it stops.

use crate::base::error::{Error, ErrorKind, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// The shell's exit status for a program stopped by Ctrl-C.
pub const EXIT_STATUS: u8 = 130;

const SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
/// How much later than its children this process may get a signal that is meant for all.
const GRACE: Duration = Duration::from_secs(1);

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Makes Ctrl-C, a hang-up or a `kill` raise the flag. A second Ctrl-C ends the program at once.
pub fn install() -> std::io::Result<()> {
    signal_hook::flag::register_conditional_shutdown(
        SIGINT,
        EXIT_STATUS.into(),
        Arc::clone(&RAISED),
    )?;
    for signal in SIGNALS.into_iter().filter(|&signal| !is_ignored(signal)) {
        signal_hook::flag::register(signal, Arc::clone(&RAISED))?;
    }
    Ok(())
}

/// `nohup` asks for a hang-up to be ignored.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, `sigaction` only fills in the zeroed structure.
    let action = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action
    };
    signal == SIGHUP && action.sa_sigaction == libc::SIG_IGN
}

/// An `Interrupted` error once the user has asked to stop.
pub fn check() -> Result<()> {
    if RAISED.load(Ordering::Relaxed) {
        return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
    }
    Ok(())
}

/// [`check`], after a child has ended. A scheduler or a shutdown signals each process in turn, and a child
/// that died first must not be taken for one that failed.
pub fn check_after(child: ExitStatus) -> Result<()> {
    // A shell passes on the death of its own child as a status.
    let signal = child.signal().or(child.code().map(|code| code - 128));
    if signal.is_some_and(|signal| SIGNALS.contains(&signal)) && check().is_ok() {
        std::thread::sleep(GRACE);
    }
    check()
}
