//! Cron jobs and the daemon, on real Pi.

mod cli;
mod detach;
mod detached_jobs;
mod kills;
mod session;

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use reins_cron::{Book, Fire, Job, Scope};

use crate::support::*;

/// Stands in for the system's, and records when the machine is being kept awake.
const INHIBIT: &str = "#!/bin/sh\necho \"$@\" > \"$HOME/awake\"\ncat\nrm \"$HOME/awake\"\n";
/// Stands in for the user's service manager.
const SYSTEMCTL: &str = r#"#!/bin/sh
echo "$@" >> "$HOME/systemctl.log"
[ "$2" = restart ] || exit 0
eval "$(sed -n 's/^ExecStart=//p' "$HOME/.config/systemd/user/$3")" --background > /dev/null 2>&1 &
until [ -S "$PI_CODING_AGENT_DIR/reins/daemon.sock" ]; do sleep 0.1; done
"#;

/// A world in which a daemon may be started. It is stopped when this is dropped.
struct Machine(World);

impl std::ops::Deref for Machine {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let _ = self.reins(&["daemon", "stop"]).output();
    }
}

impl Machine {
    async fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let world = World::new(script).await;
        for (name, text) in [("systemd-inhibit", INHIBIT), ("caffeinate", INHIBIT), ("systemctl", SYSTEMCTL)] {
            let path = world.home.join("bin").join(name);
            world.write(&path, text);
            std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        }
        Self(world)
    }

    fn reins(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.reins(arguments);
        command.env("PATH", format!("{}/bin:{}", self.home.display(), std::env::var("PATH").unwrap()));
        command
    }

    async fn run(&self, arguments: &[&str]) -> Ran {
        Running::start(self.reins(arguments)).finish().await
    }

    async fn pi(&self, arguments: &[&str]) -> Rpc {
        Rpc::start(self.reins(&[&["pi", "--mode", "rpc"], arguments].concat())).await
    }

    async fn daemon(&self) -> Running {
        let daemon = Running::start(self.reins(&["daemon"]));
        self.until_daemon("to start", |status| status["running"] == true).await;
        daemon
    }

    async fn until_daemon(&self, what: &str, condition: impl Fn(&Value) -> bool) {
        let status = async || self.run(&["daemon", "status", "--json"]).await.json();
        within(&format!("the daemon {what}"), async {
            let mut looks = tokio::time::interval(std::time::Duration::from_millis(100));
            while !condition(&status().await) {
                looks.tick().await;
            }
        })
        .await;
    }

    async fn until_daemon_is_idle(&self) {
        self.until_daemon("to close its sessions", |status| status["sessions"] == json!([])).await;
    }

    /// A detached job that is not due for months. Returns its session's file.
    async fn add(&self, arguments: &[&str]) -> String {
        let added = self.run(&[&["cron", "add", "--json", &far_off(), "Look around."], arguments].concat()).await;
        added.exits(0).json()["session_file"].as_str().unwrap().into()
    }

    fn book(&self) -> Book {
        Book::open(&self.agent_dir).unwrap()
    }

    fn jobs(&self) -> Vec<Job> {
        self.book().jobs(Scope::All, |fault| panic!("{fault}")).unwrap()
    }

    /// As if every job's time had come an hour ago.
    fn make_due(&self) {
        for job in self.jobs() {
            self.book().update(&Job { next: Timestamp::now() - SignedDuration::from_hours(1), ..job }).unwrap();
        }
    }

    async fn ended_fire(&self) -> Fire {
        let ended = || self.book().fires(None, None).unwrap().pop().filter(|fire| fire.outcome != "running");
        until("a fire to end", || ended().is_some()).await;
        ended().unwrap()
    }

    fn fires_in(&self, session_file: &str) -> usize {
        self.read(session_file).matches("<cron-fire").count()
    }
}

/// An expression that does not come due by itself while a test runs.
fn far_off() -> String {
    format!("0 9 1 {} *", (Timestamp::now() + SignedDuration::from_hours(24 * 180)).strftime("%m"))
}

fn is_fire(request: &Request) -> bool {
    request.latest().contains("<cron-fire")
}
