//! A scratch home, agent folder and git project, with a scripted model.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use reins_pi::{Headless, Options, Pi, bridge};
use reins_scripted::Server;
use tempfile::TempDir;

use super::{Exchange, Limits, Ran, Reply, Request, Rpc, Running, Value, within};

const REINS: &str = env!("CARGO_BIN_EXE_reins");

/// Pi's own `/reload` exists only in the terminal.
const RELOAD_EXTENSION: &str =
    r#"export default (pi) => pi.registerCommand("test-reload", { handler: (_, ctx) => ctx.reload() });"#;

pub fn data_dir() -> PathBuf {
    std::env::var_os("REINS_DATA_DIR").map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("data"), Into::into)
}

/// The tested version of Pi, which the first test to ask installs.
pub fn pi() -> &'static Pi {
    static PI: LazyLock<Pi> = LazyLock::new(|| Pi::own_copy(&data_dir()).unwrap_or_else(|error| panic!("{error}")));
    &PI
}

pub struct World {
    pub server: Server,
    pub home: PathBuf,
    pub agent_dir: PathBuf,
    /// A git repository, and the folder in which every command runs.
    pub project: PathBuf,
    scratch: TempDir,
}

impl World {
    /// `script` plays every agent. It must not block; [`Reply::after`] and [`Reply::once`] make a reply wait.
    pub async fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::with_limits(Limits::default(), script).await
    }

    pub async fn with_limits(limits: Limits, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let scratch = tempfile::Builder::new().prefix("reins-e2e").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let world = Self {
            server: Server::start(limits, script).await.unwrap(),
            home: root.join("home"),
            agent_dir: root.join("home/.pi/agent"),
            project: root.join("project"),
            scratch,
        };
        world.server.configure_pi(&world.agent_dir).unwrap();
        world.config("");
        world.write(world.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
        world.write(root.join("reload.js"), RELOAD_EXTENSION);
        fs::create_dir(root.join("tmp")).unwrap();
        fs::create_dir(&world.project).unwrap();
        world.git(&["init", "-q"]);
        world
    }

    /// Replaces the user's `reins.toml`. Unless `toml` mentions `[permission`, every tool call is allowed.
    pub fn config(&self, toml: &str) {
        let default = if toml.contains("[permission") { "" } else { "\n[permission]\nmode = \"yolo\"\n" };
        self.write(self.agent_dir.join("reins.toml"), format!("{toml}{default}"));
    }

    /// Sets top-level keys of Pi's `settings.json`.
    pub fn settings(&self, changes: Value) {
        let path = self.agent_dir.join("settings.json");
        let mut settings: Value = serde_json::from_str(&self.read(&path)).unwrap();
        settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.write(path, settings.to_string());
    }

    /// A relative path is in the project, here and below. Folders are made as needed.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.project.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).exists()
    }

    /// Runs git in the project, and returns its output.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.enter(Command::new("git")).args(arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes `command` run in the project, with none of the user's environment but `PATH`.
    pub fn enter(&self, mut command: Command) -> Command {
        command.current_dir(&self.project).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", &self.home).env("TMPDIR", self.scratch.path().join("tmp"));
        command.env("PI_CODING_AGENT_DIR", &self.agent_dir).env("PI_OFFLINE", "1");
        command.env("REINS_PI", &pi().program).env("REINS_DATA_DIR", data_dir());
        command
    }

    /// A `reins` command to adjust, then give to [`Running::start`] or [`Rpc::start`].
    pub fn reins(&self, arguments: &[&str]) -> Command {
        let mut command = self.enter(Command::new(REINS));
        command.args(arguments);
        command
    }

    /// Runs `reins` to its end.
    pub async fn run(&self, arguments: &[&str]) -> Ran {
        Running::start(self.reins(arguments)).finish().await
    }

    /// Runs Pi in print mode.
    pub async fn print(&self, prompt: &str) -> Ran {
        self.run(&["pi", "-p", prompt]).await
    }

    /// Starts `reins pi --mode rpc`, whose engine is a child of Pi.
    pub async fn rpc(&self) -> Rpc {
        Rpc::start(self.rpc_command()).await
    }

    /// As [`rpc`](Self::rpc), on the file from [`Rpc::session_file`].
    pub async fn reopen(&self, session_file: &str) -> Rpc {
        let mut command = self.rpc_command();
        command.args(["--session", session_file]);
        Rpc::start(command).await
    }

    /// What [`rpc`](Self::rpc) runs, for a test that adds arguments or variables.
    pub fn rpc_command(&self) -> Command {
        self.with_reload(self.reins(&["pi", "--mode", "rpc"]))
    }

    /// Starts Pi with the engine in this process, so that the test picks the modules, holds the clock and can read
    /// [`Rpc::harness`].
    pub async fn embed(&self, options: Options) -> Rpc {
        self.embed_with(options, &[]).await
    }

    /// As [`embed`](Self::embed), with more of Pi's arguments, such as `--session`.
    pub async fn embed_with(&self, options: Options, arguments: &[&str]) -> Rpc {
        let entry = bridge::unpack(&self.agent_dir, Some(REINS.as_ref())).unwrap();
        let mut command = self.with_reload(self.enter(pi().with_bridge(&entry, &[])));
        command.args(arguments).stdout(std::process::Stdio::piped());
        let started = within("Pi to start", Headless::start_with_output(command, options)).await;
        Rpc::over(started.unwrap_or_else(|error| panic!("{error}"))).await
    }

    fn with_reload(&self, mut command: Command) -> Command {
        command.arg("--extension").arg(self.scratch.path().join("reload.js"));
        command
    }

    /// Waits until a command has listed its processes in the file `pids`, and returns them.
    pub async fn listed_processes(&self) -> Vec<u32> {
        super::until("a list of processes", || self.exists("pids") && self.read("pids").ends_with('\n')).await;
        let pids: Vec<_> = self.read("pids").split_whitespace().map(|pid| pid.parse().unwrap()).collect();
        assert!(pids.iter().all(|&pid| super::is_alive(pid)), "the processes should be running: {pids:?}");
        pids
    }

    /// The requests that the model has answered or is answering, in order.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        let admitted = self.server.log().into_iter().filter(|exchange| exchange.reply.is_some());
        admitted.map(|exchange| exchange.request).collect()
    }

    /// Waits until the model has admitted `count` requests that meet `condition`.
    pub async fn wait_for_requests(&self, count: usize, condition: impl Fn(&Request) -> bool) {
        let meets = |exchange: &&Exchange| exchange.reply.is_some() && condition(&exchange.request);
        within("the model to be asked", self.server.wait_for(|log| log.iter().filter(meets).count() >= count)).await;
    }
}
