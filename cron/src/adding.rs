//! Making a job: the cap, the card, and what a detached one needs.

use std::time::Duration;

use reins_core::services::Departure;
use reins_core::text::one_line;
use reins_core::{Error, Harness, Level, Result};

use crate::daemon::{Client, Request, Service, launch_of};
use crate::firing::align_wakes;
use crate::job::id_from;
use crate::{Draft, Job, Launch, Scope, Settings, book, jobs, tools};

const MAX_JOBS: usize = 50;
/// A question that nobody answers must not hold up a night's work.
const ANSWER_LIMIT: Duration = Duration::from_secs(300);
const COPIED_KEY: &str = "cron.copied";

/// Whether a job also fires with Pi closed, and on whose word.
pub enum Detachment {
    No,
    /// The model wants it, so the user is asked.
    Proposed,
    /// The user wants it. The model, grants and trust are taken from this; the rest is the session's.
    Ordered(Launch),
}

/// Adds a job to the session. A second call with the same `key` returns the job that the first one made.
pub async fn add(harness: &Harness, key: Option<&str>, draft: Draft, detachment: Detachment) -> Result<Job> {
    Settings::require_enabled(harness.config())?;
    harness.own().await?;
    let id =
        id_from(&format!("{}/{}", harness.session(), key.map_or_else(|| fresh_seed(harness), |key| Ok(key.into()))?));
    if let Ok(made) = book(harness).find(Scope::Session(harness.session()), &id) {
        return Ok(made);
    }
    require_room(harness)?;
    let detached = tokio::select! {
        agreed = agree(harness, &draft, detachment) => agreed?,
        () = harness.clock().sleep(ANSWER_LIMIT) => return Err(not_made("the user did not answer")),
    };
    // Other calls may have filled the room meanwhile.
    require_room(harness)?;
    let job = Job { detached, ..Job::new(id, harness.session().clone(), draft, harness.clock().now())? };
    book(harness).insert(&job)?;
    align_wakes(harness)?;
    tools::declare_rest(harness);
    if job.detached.is_some() {
        Client::new(harness.agent_dir()).nudge().await;
    }
    Ok(job)
}

fn fresh_seed(harness: &Harness) -> Result<String> {
    harness.store().with(|db| db.query_row("SELECT hex(randomblob(16))", [], |row| row.get(0)))
}

fn not_made(why: &str) -> Error {
    Error::refused(format!("{why}, so no job was made"))
}

fn require_room(harness: &Harness) -> Result<()> {
    if jobs(harness)?.len() < MAX_JOBS {
        return Ok(());
    }
    Err(Error::refused(format!("this session already has {MAX_JOBS} cron jobs")).help("delete one first"))
}

/// Settles everything that needs the user.
async fn agree(harness: &Harness, draft: &Draft, detachment: Detachment) -> Result<Option<Launch>> {
    let is_detached = !matches!(detachment, Detachment::No);
    if is_detached {
        launch_of(harness)?;
    }
    if matches!(detachment, Detachment::Proposed) && !harness.frontend().has_ui() {
        return Err(not_made("a detached job needs the user's approval and nobody can be asked")
            .help("leave detached out, or tell the user to run `reins cron add`"));
    }
    let catalog = harness.host().catalog().await?;
    catalog.primary.iter().try_for_each(|primary| draft.budget.check_price(&catalog, &primary.model))?;
    let lifetime = match (draft.recurring, is_detached) {
        (false, _) => "Fires once",
        (true, false) => "Expires after 7 days",
        (true, true) => "Fires until it is deleted",
    };
    let limits = vec![draft.schedule.in_words(), lifetime.into(), format!("Each fire: {}", draft.budget)];
    let departure =
        Departure { title: format!("Cron job: {}", one_line(&draft.prompt, 80)), limits, paths: Vec::new() };
    if let Some(permissions) = harness.permissions()
        && !permissions.before_leaving(harness, departure).await?
    {
        return Err(not_made("the user backed out"));
    }
    // The card may have changed the mode.
    let launch = match detachment {
        Detachment::No => return Ok(None),
        Detachment::Proposed => approved(harness, draft, launch_of(harness)?).await?,
        Detachment::Ordered(Launch { model, grants, approve, .. }) => {
            Launch { model, grants, approve, ..launch_of(harness)? }
        }
    };
    check_daemon(harness).await.map(|()| Some(launch))
}

async fn approved(harness: &Harness, draft: &Draft, launch: Launch) -> Result<Launch> {
    let title = format!(
        "The agent wants this to run {} even with Pi closed, in {} mode.\n{}\n\n{}",
        if draft.recurring { "repeatedly" } else { "once" },
        launch.mode,
        draft.schedule.in_words(),
        draft.prompt
    );
    match harness.dialog().await.select(&title, &["Refuse", "Allow"]).await? {
        Some(1) => Ok(launch),
        _ => Err(not_made("the user refused a detached job")),
    }
}

async fn check_daemon(harness: &Harness) -> Result<()> {
    let client = Client::new(harness.agent_dir());
    if client.ask(&Request::Status).await.is_err() {
        let title = "The reins daemon, which fires jobs with Pi closed, is not running.";
        let options = ["Start it until the next reboot", "Install it as a service of this user", "Not now"];
        match harness.dialog().await.select(title, &options).await? {
            Some(0) => client.start().await?,
            Some(1) => Service::of_user()?.install(&client).await?,
            _ => {
                let warning = format!("{title}\n help: run `reins daemon install`, or `reins daemon` in a terminal");
                harness.frontend().notify(Level::Warning, &warning);
                return Ok(());
            }
        }
    }
    client.require_model(harness).await
}

/// Gives a fork, once, copies of the jobs that are not detached.
pub(crate) fn inherit(harness: &Harness) -> Result<()> {
    let (session, Some(parent)) = (harness.session(), harness.forked_from()) else { return Ok(()) };
    if harness.store().get(session, COPIED_KEY)? == Some(true) {
        return Ok(());
    }
    for job in book(harness).jobs(Scope::Session(parent), drop)?.into_iter().filter(|job| job.detached.is_none()) {
        let id = id_from(&format!("{session}/{}", job.id));
        if book(harness).find(Scope::Session(session), &id).is_err() {
            book(harness).insert(&Job { id, session: session.clone(), ..job })?;
        }
    }
    harness.store().set(session, COPIED_KEY, &true)
}
