//! What the user types.

use reins_core::{CommandSpec, Error, Harness, Level, Result};

use crate::log::{self, Span};
use crate::{Tasks, records, view};

const LINES_SHOWN: u64 = 20;

pub(crate) fn specs() -> Vec<CommandSpec> {
    let spec = |name| CommandSpec::new(name, "List background tasks, show one's output, or stop one", &["stop"]);
    vec![spec("tasks"), spec("task")]
}

pub(crate) async fn run(tasks: &Tasks, harness: &Harness, arguments: &str) -> Result<()> {
    let row = |id: &str| Ok::<_, Error>(view::rows(harness, &[records::named(harness, id)?]).concat());
    let said = match arguments.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        [] => view::list(harness, false)?,
        ["stop", id] => {
            harness.own().await?;
            tasks.stop(harness, id, "stopped by the user");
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
                .help("type /tasks, /tasks <id> or /tasks stop <id>"));
        }
    };
    harness.frontend().notify(Level::Info, &said);
    Ok(())
}
