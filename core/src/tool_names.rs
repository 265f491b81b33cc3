//! Tools go by Pi's names. Rules written for Kimi Code use its names for the same tools.

use crate::Harness;

const PIS_OTHERS: [&str; 3] = ["powershell", "codemode", "tool_search"];
const KIMI_NAMES: &[(&str, &str)] = &[
    ("bash", "Bash"),
    ("read", "Read"),
    ("write", "Write"),
    ("edit", "Edit"),
    ("grep", "Grep"),
    ("find", "Glob"),
    ("ls", "ls"),
    ("agent", "Agent"),
    ("run_background", "Agent"),
    ("agent_swarm", "AgentSwarm"),
    ("enter_plan_mode", "EnterPlanMode"),
    ("exit_plan_mode", "ExitPlanMode"),
    ("create_goal", "CreateGoal"),
    ("get_goal", "GetGoal"),
    ("update_goal", "UpdateGoal"),
    ("set_goal_budget", "SetGoalBudget"),
    ("task_list", "TaskList"),
    ("task_output", "TaskOutput"),
    ("task_stop", "TaskStop"),
    ("cron_create", "CronCreate"),
    ("cron_list", "CronList"),
    ("cron_delete", "CronDelete"),
    ("ask_user_question", "AskUserQuestion"),
    ("web_search", "WebSearch"),
    ("fetch_content", "FetchURL"),
];

/// Whether `name`, in either spelling and any letter case, means Pi's `tool`.
pub fn is(name: &str, tool: &str) -> bool {
    name.eq_ignore_ascii_case(tool)
        || KIMI_NAMES.iter().any(|&(pi, kimi)| pi == tool && kimi.eq_ignore_ascii_case(name))
}

/// Whether `name` is certainly a tool's.
pub fn is_known(name: &str) -> bool {
    name.starts_with("mcp__") || KIMI_NAMES.iter().any(|(pi, _)| is(name, pi))
}

/// Kimi Code's name for Pi's `tool`, which is the same unless it has one of its own.
pub fn kimi(tool: &str) -> &str {
    KIMI_NAMES.iter().find(|(pi, _)| *pi == tool).map_or(tool, |(_, kimi)| kimi)
}

/// Every name that [`is_known`], in both spellings, MCP tools aside.
pub fn all() -> impl Iterator<Item = &'static str> {
    KIMI_NAMES.iter().flat_map(|&(pi, kimi)| [pi, kimi])
}

impl Harness {
    /// The name of every tool that could be called in this session, MCP tools aside.
    pub async fn tool_names(&self) -> Vec<String> {
        let others = self.frontend().other_extensions().await.unwrap_or_default();
        let named =
            self.tools().into_iter().map(|tool| tool.name).chain(others.into_iter().flat_map(|other| other.tools));
        named.chain(all().chain(PIS_OTHERS).map(String::from)).collect()
    }
}
