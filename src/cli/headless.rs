//! What the commands that run an agent share: their common flags, starting Pi, and Ctrl-C.

use std::ffi::OsString;
use std::sync::Arc;

use pi_reins::Modules;
use reins_core::services::Mode;
use reins_core::{Error, Module, Result, SessionId};
use reins_permission::{Overrides, Permission};
use reins_pi::{Headless, Notices, Options};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub const EXIT_INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Common {
    /// manual, yolo or auto. With nobody to ask, manual refuses whatever no rule allows [default: permission.mode]
    #[arg(long)]
    mode: Option<Mode>,
    /// provider/id, an id or a fragment, with an optional level such as :high [default: Pi's]
    #[arg(long)]
    pub model: Option<String>,
    /// Approve a sensitive path or a destructive command in advance, such as .env or 'bash(rm -rf build)'
    #[arg(long = "grant", value_name = "PATTERN")]
    grants: Vec<String>,
    /// Trust this project's own files for this run
    #[arg(long)]
    approve: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[cfg(feature = "remote")]
    #[command(flatten)]
    server: super::remote::ServerFlags,
}

impl Common {
    /// Starts the user's Pi with `pi_flags`. `session` is whose state to use, if not the Pi session's own.
    pub async fn start(
        &self,
        pi_flags: &[&str],
        session: Option<SessionId>,
        notices: Notices,
    ) -> Result<(Headless, Modules)> {
        let modules = self.modules()?;
        Ok((self.start_with(modules.all(), pi_flags, session, notices).await?, modules))
    }

    /// The flags that a resumed run must be given again, each after a space and quoted for a shell.
    pub fn to_repeat(&self) -> String {
        let mut words: Vec<_> = self.mode.iter().map(|mode| format!("--mode={mode}")).collect();
        words.extend(self.grants.iter().map(|grant| format!("--grant={grant}")));
        words.extend(self.approve.then(|| "--approve".into()));
        #[cfg(feature = "remote")]
        words.extend(self.server.to_repeat());
        let quoted = |word: &String| match word.split_once('=') {
            Some((flag, value)) => format!(" {flag} {}", shlex::try_quote(value).unwrap_or_default()),
            None => format!(" {word}"),
        };
        words.iter().map(quoted).collect()
    }

    pub fn modules(&self) -> Result<Modules> {
        Ok(Modules {
            permission: Permission::with(Overrides { mode: self.mode, grants: self.grants.clone() })?,
            plans: reins_plan::Plans::unattended(),
            #[cfg(feature = "remote")]
            remote: self.server.server()?.map(reins_remote::Remote::at).unwrap_or_default(),
            ..Modules::default()
        })
    }

    pub async fn start_with(
        &self,
        modules: Vec<Arc<dyn Module>>,
        pi_flags: &[&str],
        session: Option<SessionId>,
        notices: Notices,
    ) -> Result<Headless> {
        let flags: Vec<OsString> =
            pi_flags.iter().copied().chain(self.approve.then_some("--approve")).map(Into::into).collect();
        let options = Options { modules, session, notices: Some(notices), ..Options::default() };
        Headless::start(super::pi::command(&flags)?, options).await
    }
}

/// The first signal stops the work in good order; a second exits at once.
pub fn on_signal() -> Result<CancellationToken> {
    let listen = |kind| signal(kind).map_err(|error| Error::host(format!("cannot listen for signals: {error}")));
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let interrupted = CancellationToken::new();
    let token = interrupted.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if token.is_cancelled() {
                std::process::exit(EXIT_INTERRUPTED.into());
            }
            token.cancel();
        }
    });
    Ok(interrupted)
}
