//! Putting a call to the user. Silence is never a yes.

use reins_core::bus::Fact;
use reins_core::text::{count, one_line, shell_word};
use reins_core::{Dialog, Error, Harness, Level, Result, Seat, ToolCall};

use crate::guard::{Guard, Judgement};
use crate::levels::{Ask, Remedy, Ruling};
use crate::records;
use crate::sources::MODE_VARIABLE;

const ONCE: &str = "Allow once";
const SESSION: &str = "Allow this exact call for this session";
const REJECT: &str = "Reject";
const FEEDBACK: &str = "Reject, and say why";
/// More than this is shown as a document that can be scrolled.
const TITLE_LINES: usize = 12;
const TITLE_BYTES: usize = 800;
const SUMMARY_LINES: usize = 10;

/// Returns a judgement that allows or denies.
pub(crate) async fn put_to_user(guard: &Guard, seat: &Seat, call: &ToolCall) -> Result<Judgement> {
    let harness = seat.harness();
    let _waiting = seat.wait();
    // Links, rules, the mode and plan mode can all change while an ask waits.
    let judge = async || Ok::<_, Error>(guard.judge(seat, &guard.subject(seat, call).await?));
    // An open ask in a typed run would hold up a loop, a goals file or a cron job for good.
    let may_run_out = || !seat.agent().id.is_main() || harness.is_unattended() || !harness.wakes().pending().is_empty();
    let answered = async {
        let dialog = harness.dialog().await.counting_down(may_run_out().then(|| guard.rulebook(harness).ask_timeout));
        let judgement = judge().await?;
        let Ruling::Ask(ask) = &judgement.ruling else { return Ok(Some(judgement)) };
        if may_run_out() && guard.state().away {
            return Ok(None);
        }
        let mut open = OpenAsk::announce(seat, call, judgement.level, &ask.why);
        let answer = converse(&dialog, seat, call, judgement.level, ask).await;
        open.answer = Some(answer.clone());
        let ruling = answer?.ruling(guard, harness, call)?;
        guard.heard_from_user(harness);
        Ok(Some(match judge().await? {
            now @ Judgement { ruling: Ruling::Deny(_), .. } => now,
            _ => judgement.overruled(ruling),
        }))
    };
    let silence = if !harness.frontend().has_ui() {
        "nobody can be asked in this run".into()
    } else if may_run_out() && guard.state().away {
        "the user is away".into()
    } else {
        tokio::select! {
            answered = answered => match answered? {
                Some(judgement) => return Ok(judgement),
                None => "the user is away".into(),
            },
            waited = run_out(guard, harness), if may_run_out() => format!("nobody answered within {}", humantime::format_duration(waited)),
        }
    };
    let judgement = judge().await?;
    let Ruling::Ask(Ask { why, remedy, .. }) = &judgement.ruling else { return Ok(judgement) };
    harness.warn_once(harness.bus().publish(&Fact::AskUnanswered {
        agent: seat.agent().id.clone(),
        call: call.clone(),
        shown: shown(call),
        why: why.clone(),
        key: records::pass_key(seat, call),
        in_copy: !seat.is_in_users_tree(),
    }));
    let remedy = describe(remedy);
    *guard.state().unanswered.entry(format!("{} {}: {remedy}", call.tool, one_line(&shown(call), 80))).or_default() +=
        1;
    let refusal = format!(
        "{why}, and {silence}. The request is kept for the user. Do not look for a way round; go on with other work.\n help: {remedy}"
    );
    Ok(judgement.overruled(Ruling::Deny(refusal)))
}

/// Resolves when the user has been silent for the whole timeout. Any key, or any answer, gives it longer.
async fn run_out(guard: &Guard, harness: &Harness) -> std::time::Duration {
    let (clock, timeout) = (harness.clock(), guard.rulebook(harness).ask_timeout);
    let asked_at = clock.uptime();
    loop {
        let since_key = harness.frontend().terminal().and_then(|terminal| terminal.since_last_key());
        let last_key = since_key.map_or(asked_at, |since| clock.uptime().saturating_sub(since));
        let deadline = asked_at.max(last_key).max(guard.state().last_heard).saturating_add(timeout);
        if clock.uptime() >= deadline {
            guard.state().away = true;
            return timeout;
        }
        clock.sleep_until(deadline).await;
    }
}

#[derive(Clone)]
enum Answer {
    Once,
    ForSession,
    Rejected { feedback: Option<String> },
}

impl Answer {
    fn ruling(self, guard: &Guard, harness: &Harness, call: &ToolCall) -> Result<Ruling> {
        Ok(match self {
            Self::Once => Ruling::Allow,
            Self::ForSession => {
                let fingerprint = records::fingerprint(harness, call);
                records::approve(harness, &fingerprint)?;
                guard.state().approvals.insert(fingerprint);
                Ruling::Allow
            }
            Self::Rejected { feedback: Some(text) } => Ruling::Deny(format!("the user rejected it, and said: {text}")),
            Self::Rejected { feedback: None } => {
                Ruling::Deny("the user rejected it. Do not look for a way round.".into())
            }
        })
    }
}

/// Announces how an ask closed when it is dropped, which is also how it runs out or is interrupted.
struct OpenAsk<'a> {
    seat: &'a Seat,
    call: &'a ToolCall,
    answer: Option<Result<Answer>>,
}

impl<'a> OpenAsk<'a> {
    fn announce(seat: &'a Seat, call: &'a ToolCall, level: &str, why: &str) -> Self {
        let fact = Fact::AskOpened {
            agent: seat.agent().id.clone(),
            call: call.clone(),
            level: level.into(),
            why: why.into(),
        };
        seat.harness().warn_once(seat.harness().bus().publish(&fact));
        Self { seat, call, answer: None }
    }
}

impl Drop for OpenAsk<'_> {
    fn drop(&mut self) {
        let (decision, for_session, feedback) = match self.answer.take() {
            Some(Ok(Answer::Once)) => ("approved", false, None),
            Some(Ok(Answer::ForSession)) => ("approved", true, None),
            Some(Ok(Answer::Rejected { feedback })) => ("rejected", false, feedback),
            Some(Err(_)) => ("error", false, None),
            None => ("cancelled", false, None),
        };
        let (agent, call_id) = (self.seat.agent().id.clone(), self.call.id.clone());
        let harness = self.seat.harness();
        harness.warn_once(harness.bus().publish(&Fact::AskClosed {
            agent,
            call_id,
            decision: decision.into(),
            for_session,
            feedback,
        }));
    }
}

async fn converse(dialog: &Dialog<'_>, seat: &Seat, call: &ToolCall, level: &str, ask: &Ask) -> Result<Answer> {
    let agent = seat.agent();
    let who = if agent.id.is_main() {
        "The main agent".into()
    } else {
        format!("{} ({}: {})", agent.id, agent.kind, agent.label)
    };
    let notes: String = seat.approval_notes(call).await.iter().flat_map(|note| ["\n", note]).collect();
    let (heading, what, footing) =
        (format!("{who} wants to use {}", call.tool), shown(call), format!("{} [{level}]{notes}", ask.why));
    let options: Vec<_> =
        [ONCE, SESSION, REJECT, FEEDBACK].into_iter().filter(|&option| ask.repeatable || option != SESSION).collect();
    let chosen = if what.lines().count() <= TITLE_LINES && what.len() <= TITLE_BYTES {
        dialog.select(&format!("{heading}:\n\n{what}\n\n{footing}"), &options).await?
    } else {
        let as_code: String = what.lines().flat_map(|line| ["    ", line, "\n"]).collect();
        dialog.review(&format!("{heading}, as shown in full above.\n\n{footing}"), &as_code, &options).await?
    };
    Ok(match chosen.map(|index| options[index]) {
        Some(ONCE) => Answer::Once,
        Some(SESSION) => Answer::ForSession,
        Some(FEEDBACK) => Answer::Rejected {
            feedback: dialog.line("What should the agent know?").await?.filter(|text| !text.trim().is_empty()),
        },
        _ => Answer::Rejected { feedback: None },
    })
}

/// The whole command or path, with nothing hidden: characters that would move the cursor or reorder text are spelt out.
fn shown(call: &ToolCall) -> String {
    let text = match call.tool.as_str() {
        "bash" | "powershell" => call.text("command"),
        "read" | "write" | "edit" => call.text("path"),
        _ => None,
    };
    let text = text.map_or_else(|| format!("{:#}", call.input), Into::into);
    let is_hidden = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().flat_map(|c| if is_hidden(c) { c.escape_default().collect() } else { vec![c] }).collect()
}

pub(crate) fn describe(remedy: &Remedy) -> String {
    let listed = |rules: &[String]| one_line(&serde_json::json!(rules).to_string(), 300);
    match remedy {
        Remedy::Grant(grant) if grant.len() > 200 || grant.contains('\n') => {
            "the user can approve it when asked, or grant it in advance with --grant".into()
        }
        Remedy::Grant(grant) => format!(
            "the user can allow it with --grant {}, or grant = {} under [permission] in reins.toml",
            shell_word(grant),
            listed(std::slice::from_ref(grant))
        ),
        Remedy::ModeOrRules(rules) => format!(
            "the user can allow it with --mode auto or yolo (for Pi, /mode or {MODE_VARIABLE}), or allow = {} under [permission] in reins.toml",
            listed(rules)
        ),
        Remedy::DropRule(rule) => format!(
            "the user can allow it with --mode auto (for Pi, /mode or {MODE_VARIABLE}), or by removing the ask rule `{rule}`"
        ),
        Remedy::None => "no mode or rule allows it; the user must approve it when asked".into(),
    }
}

/// Tells the user what was refused for want of an answer, since they were last told.
pub(crate) fn summarise(guard: &Guard, harness: &Harness) {
    let unanswered = std::mem::take(&mut guard.state().unanswered);
    if unanswered.is_empty() {
        return;
    }
    let total = unanswered.values().sum::<u32>() as usize;
    let mut lines = vec![format!("reins refused {} that nobody could approve:", count(total, "call"))];
    lines.extend(unanswered.iter().take(SUMMARY_LINES).map(|(call, times)| {
        format!("  {times}x {}", call.replace("the user can ", "").replace("the user must ", ""))
    }));
    lines.extend(
        unanswered.len().checked_sub(SUMMARY_LINES).filter(|&more| more > 0).map(|more| format!("  and {more} more")),
    );
    lines.push("/inbox, or `reins inbox`, can still approve each.".into());
    harness.frontend().notify(Level::Warning, &lines.join("\n"));
}
