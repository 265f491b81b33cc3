//! What the user types.

use reins_core::background::Tasks as _;
use reins_core::{CommandSpec, Error, Harness, Level, Result};

use crate::log::{self, Span};
use crate::{Tasks, records, view};

const LINES_SHOWN: u64 = 20;

pub(crate) fn specs() -> Vec<CommandSpec> {
    let spec = |name| CommandSpec::new(name, "Browse tasks and agents, show a task's output, or stop it", &["list"]);
    vec![spec("tasks").shortcut("ctrl+shift+t"), spec("task")]
}

pub(crate) fn completions(harness: &Harness) -> Result<Vec<String>> {
    let stops = records::running(harness)?.into_iter().map(|task| format!("stop {}", task.id));
    Ok(stops.chain(view::glances(harness)?.into_iter().map(|task| task.id)).collect())
}

pub(crate) async fn run(tasks: &Tasks, harness: &Harness, arguments: &str) -> Result<()> {
    let row = |id: &str| Ok::<_, Error>(view::rows(harness, &[records::named(harness, id)?]).concat());
    let said = match arguments.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        [] if let Some(presenter) = harness.presenter() => return presenter.browse(harness).await,
        [] | ["list"] => view::list(harness, false)?,
        ["stop", id] => {
            harness.own().await?;
            tasks.stop_for_user(harness, id);
            tasks.ended(id).await;
            row(id)?
        }
        [id] if id != "stop" => {
            let folder = records::named(harness, id)?.folder(harness);
            let page = log::page(&folder, Span::Last(LINES_SHOWN), view::PAGE_BYTES)?;
            format!("{}\nIts log is in {}\n{}", row(id)?, folder.display(), page.text.trim_end())
        }
        _ => {
            return Err(Error::usage(format!("/tasks does not take {arguments:?}"))
                .help("type /tasks, /tasks list, /tasks <id> or /tasks stop <id>"));
        }
    };
    harness.frontend().notify(Level::Info, &said);
    Ok(())
}
