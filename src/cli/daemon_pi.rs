//! How the daemon opens a session: in a headless Pi, with the same modules as any other.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pi_reins::Modules;
use reins_core::config::TableSpec;
use reins_core::wake::{Delivery, Wake};
use reins_core::{Catalog, Error, Harness, Module, Result, StartReason};
use reins_cron::daemon::{Detach, Errand, Opener};
use reins_cron::{Cron, Launch};
use reins_permission::{Overrides, Permission};
use reins_pi::{Headless, Options};
use tokio_util::sync::CancellationToken;

/// How long a turn may go on once the session is wanted back.
const SETTLE_LIMIT: Duration = Duration::from_secs(30);

pub struct HeadlessPi;

#[async_trait]
impl Opener for HeadlessPi {
    async fn attend(&self, errand: &Errand, leave: &CancellationToken) -> Result<()> {
        let Errand { session, launch, carry_on, .. } = errand.clone();
        if let Some(gone) = [&launch.file, &launch.cwd].into_iter().find(|path| !path.exists()) {
            return Err(
                Error::host(format!("{} is gone", gone.display())).help("put it back, or delete the session's jobs")
            );
        }
        let modules = Modules {
            permission: Permission::with(Overrides { mode: Some(launch.mode), grants: launch.grants.clone() })?,
            cron: if carry_on { Cron::default() } else { Cron::only_for(launch.clone()) },
            detach: Detach::in_daemon(),
            plans: reins_plan::Plans::unattended(),
            ..Modules::default()
        };
        let options = Options {
            modules: if carry_on { modules.all() } else { without_own_work(&modules) },
            reason: Some(if carry_on { StartReason::Restarted } else { StartReason::Opened }),
            notices: Some(Arc::new(move |_, text: &str| tracing::info!("{session}: {text}"))),
            ..Options::default()
        };
        let pi = start_pi(&launch, options).await?;
        let attended = stay(&pi.harness, carry_on, leave).await;
        pi.stop().await;
        attended
    }

    async fn catalog(&self, cwd: &Path) -> Result<Catalog> {
        let options = Options { notices: Some(Arc::new(|_, _: &str| {})), ..Options::default() };
        let pi = start(cwd, vec!["--no-session".into()], options).await?;
        let catalog = pi.harness.host().catalog().await;
        pi.stop().await;
        catalog
    }
}

/// A job's fire must not restart a goal or a loop that the user left without handing it over.
fn without_own_work(modules: &Modules) -> Vec<Arc<dyn Module>> {
    let drivers = [modules.goals.name(), modules.pacemaker.name()];
    let park =
        |module: Arc<dyn Module>| if drivers.contains(&module.name()) { Arc::new(Parked(module)) } else { module };
    modules.all().into_iter().map(park).collect()
}

/// Keeps a module's settings known and its wakes waiting, and does nothing else.
struct Parked(Arc<dyn Module>);

#[async_trait]
impl Module for Parked {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn tables(&self) -> Vec<TableSpec> {
        self.0.tables()
    }

    fn migrations(&self) -> &'static [&'static str] {
        self.0.migrations()
    }

    async fn compose_wake(&self, _harness: &Harness, _wake: &Wake) -> Result<Delivery> {
        Ok(Delivery::Hold)
    }
}

async fn stay(harness: &Harness, carry_on: bool, leave: &CancellationToken) -> Result<()> {
    harness.require_ownership()?;
    if let Some(goals) = harness.goals().filter(|_| carry_on) {
        goals.hand_over(harness)?;
    }
    if leave.run_until_cancelled(harness.quiet()).await.is_some() {
        return if harness.closing().is_cancelled() {
            Err(Error::host("Pi exited with work unfinished"))
        } else {
            Ok(())
        };
    }
    if !harness.main_state().is_idle() {
        harness.frontend().quit();
        harness.closing().run_until_cancelled(harness.clock().sleep(SETTLE_LIMIT)).await;
    }
    Ok(())
}

pub async fn start_pi(launch: &Launch, options: Options) -> Result<Headless> {
    let mut flags = vec!["--session".into(), launch.file.clone().into()];
    flags.extend(launch.model.iter().flat_map(|model| ["--model".into(), model.into()]));
    flags.extend(launch.approve.then(|| "--approve".into()));
    start(&launch.cwd, flags, options).await
}

async fn start(cwd: &Path, flags: Vec<OsString>, options: Options) -> Result<Headless> {
    // Finding Pi can mean installing it, and other sessions go on meanwhile.
    let found = tokio::task::spawn_blocking(move || super::pi::command(&flags)).await;
    let mut command = found.map_err(|error| Error::host(format!("cannot find Pi: {error}")))??;
    command.current_dir(cwd);
    Headless::start(command, options).await
}
