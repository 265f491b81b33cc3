//! With nobody there to press Esc, a shell command that hangs would hold the run for ever.

use reins_core::{Seat, ToolCall, Verdict};

use crate::settings::Settings;

/// Subagents have a time limit of their own.
fn is_main_shell(seat: &Seat, call: &ToolCall) -> bool {
    call.tool == "bash" && seat.agent().id.is_main()
}

pub(crate) fn limit(seat: &Seat, call: &ToolCall) -> Verdict {
    if !(is_main_shell(seat, call) && call.input["timeout"].is_null() && seat.harness().is_unattended()) {
        return Verdict::Allow;
    }
    match Settings::or_defaults(seat.harness()).bash_timeout_s {
        0 => Verdict::Allow,
        seconds => Verdict::Amend { arguments: [("timeout".into(), seconds.into())].into_iter().collect() },
    }
}

pub(crate) fn advise(seat: &Seat, call: &ToolCall, text: String) -> String {
    let timed_out = || text.trim_end().lines().next_back().is_some_and(|last| last.starts_with("Command timed out"));
    if is_main_shell(seat, call) && timed_out() {
        format!("{text}\n help: give a long command to run_background, which has no timeout and tells you when it ends")
    } else {
        text
    }
}
