//! What plan mode, goals drafting, a goal's wrap-up and a read-only agent type bar.

use reins_core::services::{Restriction, Scope};

use crate::case::Case;
use crate::coverage::is_read_only;
use crate::levels::LAUNCHERS;

const EXPLORING_TOOLS: &[&str] = &[
    "read",
    "grep",
    "find",
    "ls",
    "web_search",
    "fetch_content",
    "ask_user_question",
    "ask_later",
    "get_goal",
    "task_list",
    "task_output",
    "cron_list",
    "enter_plan_mode",
    "exit_plan_mode",
    "RequestPlanReview",
    // Each call that these make is judged by itself.
    "codemode",
    "tool_search",
];

pub(crate) enum Bar {
    Refuse(String),
    /// Barred unless the user says otherwise.
    Ask(String),
}

/// The strictest bar that the call meets.
pub(crate) fn bar(case: &Case) -> Option<Bar> {
    if case.agent.read_only && case.subject.shell.is_some() && !is_read_only(case.subject, &[]) {
        return Some(Bar::Refuse(format!("a {} agent's shell may only read, and {}", case.agent.kind, change(case))));
    }
    case.restrictions
        .iter()
        .filter_map(|restriction| under(restriction, case))
        .min_by_key(|bar| matches!(bar, Bar::Ask(_)))
}

fn under(Restriction { name, advice, scope }: &Restriction, case: &Case) -> Option<Bar> {
    let (subject, tool) = (case.subject, case.subject.tool());
    let listed = |tools: &[String]| tools.iter().any(|listed| reins_core::tool_names::is(listed, tool));
    let why = match scope {
        Scope::Only(tools) | Scope::Exploring { tools, .. } if listed(tools) => return None,
        Scope::Only(tools) => format!("{name} allows only {}", tools.join(", ")),
        Scope::Exploring { writable, shell_asks, commands, .. } => {
            let why = match tool {
                _ if EXPLORING_TOOLS.contains(&tool) => return None,
                "write" | "edit" if subject.edited().is_some_and(|file| file.real == *writable) => return None,
                "write" | "edit" => format!("{name} allows no change to that file"),
                "bash" if is_read_only(subject, commands) => return None,
                "bash" if *shell_asks => return Some(Bar::Ask(format!("{name} is on, and {}", change(case)))),
                "bash" => format!("{name} allows only read-only commands, and {}", change(case)),
                tool if LAUNCHERS.contains(&tool) && case.launches_only_readers => return None,
                tool if LAUNCHERS.contains(&tool) => {
                    format!("{name} allows only read-only agent types, with no output_path")
                }
                _ => format!("{name} does not allow {tool}"),
            };
            format!("{why}. The only file that may be written is {}", writable.display())
        }
    };
    Some(Bar::Refuse(format!("{why}. {advice}")))
}

fn change(case: &Case) -> String {
    let part = case.subject.parts().iter().find(|part| part.effect != reins_shell::Class::ReadOnly);
    let file = || {
        case.subject.files.iter().find(|file| file.is_changed()).map(|file| format!("`{}` would be written", file.word))
    };
    part.map(|part| part.reason.clone()).or_else(file).unwrap_or_else(|| "this one may change something".into())
}
