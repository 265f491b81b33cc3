//! What a hook's exit status and output mean.

use reins_core::text::{body, for_terminal, one_line};
use serde_json::Value;

use crate::command::{Ran, Status};
use crate::event::Kind;

const ENVELOPE: &str = "hook_result";
/// Kimi Code lets a hook rewrite a call or its result with these.
const REWRITES: [&str; 3] = ["updatedInput", "updatedToolOutput", "appendToolOutput"];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Answer {
    pub(crate) block: Option<String>,
    pub(crate) context: Option<String>,
    /// What the user should be warned of.
    pub(crate) trouble: Option<String>,
}

impl Answer {
    pub(crate) fn read(kind: Kind, ran: &Ran) -> Self {
        let mut answer = match ran.status {
            Status::Exited(0) => Self::from_output(&ran.stdout),
            Status::Exited(2) => Self { block: Some(ran.stderr.clone()), ..Self::default() },
            _ => Self { trouble: Some(format!("failed ({}), so it blocked nothing", ran.status)), ..Self::default() },
        };
        // Both are shown in the terminal, and colour codes mean nothing to a model.
        answer.block.iter_mut().chain(&mut answer.context).for_each(|text| *text = for_terminal(text));
        if !kind.can_block() && answer.block.take().is_some() {
            answer.trouble = Some(format!("asked to block ({}), which {kind} hooks cannot", ran.status));
        }
        if let Some(reason) = answer.block.as_mut().filter(|reason| reason.is_empty()) {
            *reason = format!("Blocked by a {kind} hook, which gave no reason.");
        }
        answer
    }

    fn from_output(stdout: &str) -> Self {
        let said = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let Ok(json @ Value::Object(_)) = serde_json::from_str(stdout.trim_start_matches('\u{feff}')) else {
            return Self { context: said(stdout), ..Self::default() };
        };
        let text = |value: &Value| said(value.as_str()?);
        let specific = &json["hookSpecificOutput"];
        if specific["permissionDecision"] == "deny" {
            let reason = text(&specific["permissionDecisionReason"]).unwrap_or_default();
            return Self { block: Some(reason), ..Self::default() };
        }
        let message = text(&json["message"]).or_else(|| text(&specific["message"]));
        let rewrite = REWRITES.iter().find(|key| specific.get(key).is_some());
        Self {
            block: None,
            context: joined(message.into_iter().chain(text(&specific["additionalContext"]))),
            trouble: rewrite.map(|key| format!("answered with {key}, which reins ignores")),
        }
    }
}

pub(crate) fn joined(texts: impl IntoIterator<Item = String>) -> Option<String> {
    texts.into_iter().reduce(|all, text| format!("{all}\n{text}"))
}

pub(crate) fn followed_by(text: String, context: Option<String>) -> String {
    context.into_iter().fold(text, |text, context| format!("{text}\n\n{context}"))
}

/// A hook's words, marked for the model as not the user's or a tool's.
pub(crate) fn envelope(kind: Kind, text: &str) -> String {
    format!("<{ENVELOPE} hook_event=\"{kind}\">\n{}\n</{ENVELOPE}>", body(text, &[ENVELOPE]))
}

/// A hook's words, for a notice.
pub(crate) fn excerpt(text: &str) -> String {
    one_line(&for_terminal(text), 400)
}
