//! All that reins does differently on Linux and on macOS: starting the daemon at login, and keeping the machine awake.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use reins_core::files::write_atomically;
use reins_core::text::attribute;
use reins_core::{Error, Result};
use tokio::process::{Child, Command};

use super::{Client, Request, log_file, reins_program};

const IS_MACOS: bool = cfg!(target_os = "macos");
const UNIT: &str = "reins.service";
const LABEL: &str = "dev.reins.daemon";
/// What the daemon needs in order to find Pi. Keys are never written into a unit.
const VARIABLES: [&str; 3] = ["PATH", "REINS_PI", "REINS_DATA_DIR"];

/// Holds off idle sleep until the child is dropped. It waits on our pipe, so it also ends if this process is killed.
pub(super) fn keep_awake() -> Option<Child> {
    let (program, flags): (_, &[_]) = if IS_MACOS {
        ("caffeinate", &["-i"])
    } else {
        ("systemd-inhibit", &["--what=idle", "--who=reins", "--why=An agent is working"])
    };
    let mut command = Command::new(program);
    command.args(flags).arg("cat").stdin(Stdio::piped()).stdout(Stdio::null());
    command.spawn().inspect_err(|error| tracing::warn!("the machine may sleep: cannot run {program}: {error}")).ok()
}

/// The user's systemd or launchd unit.
pub struct Service {
    pub path: PathBuf,
}

impl Service {
    pub fn of_user() -> Result<Self> {
        use etcetera::BaseStrategy;
        let home = etcetera::base_strategy::Xdg::new()
            .map_err(|_| Error::config("the home folder is unknown").help("set HOME"))?;
        let path = match IS_MACOS {
            true => home.home_dir().join(format!("Library/LaunchAgents/{LABEL}.plist")),
            false => home.config_dir().join("systemd/user").join(UNIT),
        };
        Ok(Self { path })
    }

    /// Writes the unit and enables it. A daemon that is already running is stopped, so that the unit's takes over.
    pub async fn install(&self, client: &Client) -> Result<()> {
        let known = VARIABLES.iter().filter_map(|name| Some((*name, std::env::var(name).ok()?)));
        let variables: Vec<_> =
            known.chain([("PI_CODING_AGENT_DIR", client.agent_dir.display().to_string())]).collect();
        let write = if IS_MACOS { launchd_agent } else { systemd_unit };
        reins_core::store::create_private_folder(&client.agent_dir.join("reins"))?;
        write_atomically(&self.path, write(&reins_program()?, &variables, &log_file(&client.agent_dir)).as_bytes())?;
        if IS_MACOS {
            // Fails if it was not loaded before.
            let _ = self.manage(&["unload", &self.path.to_string_lossy()]).await;
        } else {
            self.manage(&["--user", "daemon-reload"]).await?;
            self.manage(&["--user", "enable", UNIT]).await?;
        }
        if client.status().await.is_ok() {
            client.ask(&Request::Stop).await?;
        }
        match IS_MACOS {
            true => self.manage(&["load", "-w", &self.path.to_string_lossy()]).await?,
            false => self.manage(&["--user", "restart", UNIT]).await?,
        }
        client.until_running().await
    }

    /// False if it was not installed.
    pub async fn uninstall(&self) -> Result<bool> {
        if !self.path.exists() {
            return Ok(false);
        }
        let disabled = match IS_MACOS {
            true => self.manage(&["unload", &self.path.to_string_lossy()]).await,
            false => self.manage(&["--user", "disable", "--now", UNIT]).await,
        };
        std::fs::remove_file(&self.path).map_err(Error::file("remove", &self.path))?;
        disabled.map(|()| true).map_err(|error| error.help("the unit is removed; `reins daemon stop` ends the daemon"))
    }

    async fn manage(&self, arguments: &[&str]) -> Result<()> {
        let manager = if IS_MACOS { "launchctl" } else { "systemctl" };
        let mut command = Command::new(manager);
        command.args(arguments);
        let why = match reins_core::process::run(command).await {
            Ok(outcome) if outcome.exit_code == Some(0) => return Ok(()),
            Ok(outcome) => outcome.output,
            Err(error) => error.to_string(),
        };
        Err(Error::host(format!("`{manager} {}` failed: {}", arguments.join(" "), why.trim()))
            .help(format!("the unit is in {}; without {manager}, run `reins daemon` yourself", self.path.display())))
    }
}

fn systemd_unit(program: &Path, variables: &[(&str, String)], log: &Path) -> String {
    let literal = |text: &str| text.replace('%', "%%").replace('\n', "\\n");
    let quoted = |text: &str| format!("\"{}\"", literal(&text.replace('\\', "\\\\").replace('"', "\\\"")));
    let variables: String =
        variables.iter().map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")))).collect();
    // With KillMode=mixed only the daemon is signalled, and it closes its Pis in good order.
    format!(
        "[Unit]\nDescription=reins: detached cron jobs, goals and loops\n\n\
         [Service]\nExecStart={} daemon\n{variables}StandardError=append:{}\nRestart=on-failure\nRestartSec=5\nKillMode=mixed\n\n\
         [Install]\nWantedBy=default.target\n",
        quoted(&program.to_string_lossy()),
        literal(&log.to_string_lossy()),
    )
}

fn launchd_agent(program: &Path, variables: &[(&str, String)], log: &Path) -> String {
    let string = |text: &str| format!("<string>{}</string>", attribute(text));
    let variables: String =
        variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key><string>{LABEL}</string>
<key>ProgramArguments</key><array>{}<string>daemon</string></array>
<key>EnvironmentVariables</key><dict>{variables}</dict>
<key>StandardErrorPath</key>{}
<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
<key>ExitTimeOut</key><integer>60</integer>
</dict></plist>
"#,
        string(&program.to_string_lossy()),
        string(&log.to_string_lossy()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_stay_text_in_both_kinds_of_unit() {
        let (program, variables) = (Path::new("/a b/50%/<reins>"), [("PATH", "/x\"y\nUser=root&".to_owned())]);
        let unit = systemd_unit(program, &variables, Path::new("/log"));
        assert!(
            unit.contains("ExecStart=\"/a b/50%%/<reins>\" daemon\nEnvironment=\"PATH=/x\\\"y\\nUser=root&\"\n"),
            "{unit}"
        );
        let agent = launchd_agent(program, &variables, Path::new("/log"));
        assert!(agent.contains("<string>/a b/50%/&lt;reins></string><string>daemon</string>"), "{agent}");
        assert!(agent.contains("<key>PATH</key><string>/x&quot;y&#10;User=root&amp;</string>"), "{agent}");
    }
}
