//! Says how a [`Reins`] is set up, and starts it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use reins_core::services::Mode;
use reins_core::{Error, Level, Module, Result, Seat, Session, WorkerSpec};
use reins_permission::{Overrides, Permission};
use reins_pi::{Headless, Notices, Options, Pi, bridge};
use reins_scripted::{Limits, Reply, Request, Server};
use tempfile::TempDir;

use crate::running::Agents;
use crate::{Modules, Reins, own_agents};

type Script = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

/// From [`Reins::builder`]. Whatever is not set here is as it would be for the `reins` program.
#[derive(Default)]
#[must_use = "nothing runs until it is started"]
pub struct Builder {
    cwd: Option<PathBuf>,
    agent_dir: Option<PathBuf>,
    overrides: Overrides,
    modules: Vec<Arc<dyn Module>>,
    pi_arguments: Vec<OsString>,
    notices: Option<Notices>,
    script: Option<Script>,
}

/// What [`Builder::scripted`] sets up. It must last as long as the agents.
pub(crate) struct Stage {
    model: Server,
    folder: TempDir,
}

impl Builder {
    /// The folder in which the agents work. By default, the current one.
    pub fn cwd(self, folder: impl Into<PathBuf>) -> Self {
        Self { cwd: Some(folder.into()), ..self }
    }

    /// The folder that holds logins, `reins.toml` and all state. By default, Pi's agent folder.
    pub fn agent_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { agent_dir: Some(folder.into()), ..self }
    }

    /// The permission mode. Nobody can be asked, so [`Mode::Manual`] refuses whatever no rule allows.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.overrides.mode = Some(mode);
        self
    }

    /// Approves a sensitive path or a destructive command in advance, such as `.env` or `bash(rm -rf build)`.
    pub fn grant(mut self, pattern: impl Into<String>) -> Self {
        self.overrides.grants.push(pattern.into());
        self
    }

    /// Runs a module of your own beside the standard ones.
    pub fn module(mut self, module: impl Module + 'static) -> Self {
        self.modules.push(Arc::new(module));
        self
    }

    /// Adds to Pi's command line, such as `["--model", "sonnet"]` or `["--session", id]`.
    pub fn pi_arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.pi_arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Takes the messages that a user would be shown. By default, warnings and errors go to stderr.
    pub fn notices(self, take: impl Fn(Level, &str) + Send + Sync + 'static) -> Self {
        Self { notices: Some(Arc::new(take)), ..self }
    }

    /// Has `script` play the model, for tests and demos, so that no account is needed. Pi and its tools are real.
    ///
    /// The agent folder is then a scratch one, and so is the working folder unless you name it.
    pub fn scripted(self, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { script: Some(Box::new(script)), ..self }
    }

    /// Starts a headless Pi: the one in `REINS_PI` or on `PATH`, or else a copy that is installed with npm.
    ///
    /// # Errors
    ///
    /// [`Host`](crate::ErrorKind::Host) if Pi cannot be found or started, and [`Usage`](crate::ErrorKind::Usage) if a
    /// folder or a module's name cannot be used.
    pub async fn start(mut self) -> Result<Reins> {
        let stage = self.set_stage().await?;
        let (cwd, agent_dir) = self.folders()?;
        let (modules, all) = self.modules()?;
        let entry = bridge::unpack(&agent_dir, None)?;
        let mut pi = Pi::find(&reins_pi::data_dir()?)?.with_bridge(&entry, &self.pi_arguments);
        pi.current_dir(cwd).env("PI_CODING_AGENT_DIR", agent_dir).envs(stage.as_ref().map(|_| ("PI_OFFLINE", "1")));
        let options = Options { modules: all, notices: Some(self.audience()), ..Options::default() };
        Ok(Reins { agents: Agents::Pi(Box::new(Headless::start(pi, options).await?)), modules, _stage: stage })
    }

    /// Starts without Pi. Each member of a swarm is the [`Session`] that `open` makes for it.
    ///
    /// The session must put each tool call to [`Seat::check_call`] and each model request to [`Seat::request`]: that
    /// is how permissions, hooks and the rate limiter reach it. There is no main agent, and so no goal.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if a folder or a module's name cannot be used, and
    /// [`Storage`](crate::ErrorKind::Storage) if the store cannot be opened.
    pub async fn start_with<S: Session + 'static>(
        self,
        open: impl Fn(Arc<Seat>, WorkerSpec) -> S + Send + Sync + 'static,
    ) -> Result<Reins> {
        let (cwd, agent_dir) = self.folders()?;
        let (modules, all) = self.modules()?;
        let open = Box::new(move |seat, spec| Box::new(open(seat, spec)) as Box<dyn Session>);
        let harness = own_agents::start(open, cwd, agent_dir, all, self.audience()).await?;
        Ok(Reins { agents: Agents::Own(harness), modules, _stage: None })
    }

    async fn set_stage(&mut self) -> Result<Option<Stage>> {
        let Some(script) = self.script.take() else { return Ok(None) };
        if self.agent_dir.is_some() {
            return Err(Error::usage("a scripted model would overwrite the settings in the agent folder")
                .help("leave out `agent_dir`: `scripted` makes a scratch one"));
        }
        let failed = |error| Error::host(format!("cannot set up the scripted model: {error}"));
        let model = Server::start(Limits::default(), script).await.map_err(failed)?;
        let stage = Stage { model, folder: tempfile::tempdir().map_err(failed)? };
        let (project, agent_dir) = (stage.folder.path().join("project"), stage.folder.path().join("agent"));
        stage.model.configure_pi(&agent_dir).and_then(|()| std::fs::create_dir(&project)).map_err(failed)?;
        self.agent_dir = Some(agent_dir);
        self.cwd.get_or_insert(project);
        Ok(Some(stage))
    }

    /// The working folder and the agent folder.
    fn folders(&self) -> Result<(PathBuf, PathBuf)> {
        let given = self.cwd.as_deref().unwrap_or(Path::new("."));
        let cwd = given.canonicalize().ok().filter(|cwd| cwd.is_dir()).ok_or_else(|| {
            Error::usage(format!("{} is not a folder", given.display())).help("give `cwd` one that exists")
        })?;
        let absolute = |folder: &PathBuf| std::path::absolute(folder).map_err(Error::file("find", folder));
        Ok((cwd, self.agent_dir.as_ref().map_or_else(reins_pi::agent_dir, absolute)?))
    }

    /// The standard modules, and the list of all that are to run.
    fn modules(&self) -> Result<(Modules, Vec<Arc<dyn Module>>)> {
        let standard = Modules { permission: Permission::with(self.overrides.clone())?, ..Modules::default() };
        let mut all = standard.all();
        for module in &self.modules {
            let taken: Vec<_> = all.iter().flat_map(|other| names(&**other)).collect();
            if let Some(name) = names(&**module).find(|name| taken.contains(name)) {
                return Err(Error::usage(format!("there is {name} already")).help("give yours another name"));
            }
            all.push(module.clone());
        }
        Ok((standard, all))
    }

    fn audience(&self) -> Notices {
        self.notices.clone().unwrap_or(Arc::new(|level, text| {
            if matches!(level, Level::Warning | Level::Error) {
                eprintln!("{}", reins_core::text::for_terminal(text));
            }
        }))
    }
}

/// What no other module may also be or have.
fn names(module: &dyn Module) -> impl Iterator<Item = String> {
    let tools = module.tools().into_iter().map(|tool| format!("a tool {}", tool.name));
    let commands = module.commands().into_iter().map(|command| format!("a command /{}", command.name));
    tools.chain(commands).chain([format!("a module {}", module.name())])
}

#[cfg(test)]
mod tests {
    use reins_core::ErrorKind;

    use super::*;

    async fn refusal(builder: Builder) -> String {
        let error = builder.start().await.err().expect("it should not start");
        assert_eq!(error.kind, ErrorKind::Usage);
        error.cause
    }

    #[tokio::test]
    async fn a_bad_setup_is_refused_before_anything_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let builder = || Reins::builder().agent_dir(folder.path());
        assert!(refusal(builder().scripted(|_| Reply::text(""))).await.contains("overwrite"));
        assert!(refusal(builder().cwd(folder.path().join("absent"))).await.ends_with("absent is not a folder"));
        assert_eq!(refusal(builder().module(reins_swarm::Swarms::default())).await, "there is a tool agent already");
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
