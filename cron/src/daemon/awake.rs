//! Keeps the machine from idle sleep.

use std::process::Stdio;

use tokio::process::{Child, Command};

/// Lasts until the child is dropped. It waits on our pipe, so it also ends if this process is killed.
pub(super) fn keep_awake() -> Option<Child> {
    let (program, flags): (_, &[_]) = if cfg!(target_os = "macos") {
        ("caffeinate", &["-i"])
    } else {
        ("systemd-inhibit", &["--what=idle", "--who=reins", "--why=An agent is working"])
    };
    let mut command = Command::new(program);
    command.args(flags).arg("cat").stdin(Stdio::piped()).stdout(Stdio::null());
    command.spawn().inspect_err(|error| tracing::warn!("the machine may sleep: cannot run {program}: {error}")).ok()
}
