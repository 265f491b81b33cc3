//! From a tool call to a running task, or to a refusal before anything starts.

use reins_core::background::{Prepared, SideEffects, output_file};
use reins_core::text::{count, for_terminal, one_line};
use reins_core::{Error, Harness, Invocation, Result};

use crate::settings::Settings;
use crate::supervise::{self, launcher};
use crate::task::{Task, Work};
use crate::{Tasks, records, shell, tools};

const LABEL_WIDTH: usize = 80;
/// Linux takes no longer argument.
const LONGEST_COMMAND: usize = 120 * 1024;

pub(crate) enum Request {
    /// The call is one that the launcher understands.
    Agents,
    Shell {
        command: String,
        label: Option<String>,
        output_path: Option<String>,
    },
}

/// A place under the cap, held while a call is checked.
struct Place<'a>(&'a Tasks);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.live().starting -= 1;
    }
}

impl Tasks {
    /// Returns what the model is told. A call that is made again after a restart starts nothing twice.
    pub(crate) async fn start(&self, harness: &Harness, invocation: &Invocation, request: Request) -> Result<String> {
        harness.own().await?;
        let task = match records::started_by(harness, &invocation.key)? {
            Some(task) => task,
            None => self.begin(harness, invocation, request).await?,
        };
        harness.frontend().add_tools(tools::DEFERRED);
        Ok(format!(
            "Started {}. You will be told when it ends, so do not poll: carry on with other work, or end your turn.",
            task.id
        ))
    }

    async fn begin(&self, harness: &Harness, invocation: &Invocation, request: Request) -> Result<Task> {
        let _place = self.take_place(harness)?;
        let new = |label: &str, work, output_path| {
            Ok::<_, Error>(Task {
                id: records::new_id(harness)?,
                label: one_line(&for_terminal(label), LABEL_WIDTH),
                work,
                output_path,
                started: harness.clock().now(),
                stopping: None,
                end: None,
                losses: Vec::new(),
            })
        };
        match request {
            Request::Agents => {
                let Prepared { swarm, description, output_path } =
                    launcher(harness)?.prepare(harness, invocation).await?;
                let task = new(&description, Work::Agents { swarm }, output_path)?;
                records::insert(harness, &task, &invocation.key)?;
                self.supervise(harness, &task, move |watch| supervise::agents(watch, swarm));
                Ok(task)
            }
            Request::Shell { command, label, output_path } => {
                if command.len() > LONGEST_COMMAND || command.contains('\0') {
                    return Err(Error::usage("a command may be 120 KiB of text, with no NUL character")
                        .help("put it in a script, and run that"));
                }
                let output_path = output_path.map(|path| output_file(harness, &path)).transpose()?;
                let effects = SideEffects { output_path: output_path.as_deref(), command: Some(("command", &command)) };
                effects.clear(harness, invocation).await?;
                let copy = output_path.as_deref().map(shell::Copy::create).transpose()?;
                let task = new(label.as_ref().unwrap_or(&command), Work::Shell, output_path)?;
                records::insert(harness, &task, &invocation.key)?;
                self.supervise(harness, &task, move |watch| shell::run(watch, command, copy));
                Ok(task)
            }
        }
    }

    fn take_place(&self, harness: &Harness) -> Result<Place<'_>> {
        let most = harness.config().get::<Settings>()?.max_running.get();
        let mut live = self.live();
        if live.running.len() + live.starting >= most {
            return Err(Error::refused(format!(
                "nothing was started: at most {} can run at once",
                count(most, "task")
            ))
            .help("wait for one to end or stop one with task_stop; the user can raise task.max_running"));
        }
        live.starting += 1;
        Ok(Place(self))
    }
}
