//! The policy. A call meets each level in turn, and the first ruling wins. No I/O but a look at the disk.

use reins_core::services::Mode;
use reins_core::text::one_line;
use reins_shell::{Class, PathUse};

use crate::case::Case;
use crate::coverage::Coverage;
use crate::place::Place;
use crate::restrictions::{self, Bar};
use crate::rule::{self, Rule, escape};
use crate::sources::Decision;

type Policy = fn(&Case) -> Option<Ruling>;

const LEVELS: [(&str, Policy); 18] = [
    ("agent-swarm-exclusive-deny", swarm_stands_alone),
    ("auto-mode-ask-user-question-deny", no_questions_in_auto),
    ("plan-mode-guard-deny", restrictions_hold),
    ("user-configured-deny", deny_rules),
    ("destructive-command-ask", destructive),
    ("sensitive-file-access-ask", sensitive_files),
    ("git-control-path-access-ask", control_paths),
    ("auto-mode-approve", |case| allow_if(case.rulebook.mode == Mode::Auto)),
    ("session-approval-history", |case| allow_if(case.approved)),
    ("user-configured-ask", ask_rules),
    ("user-configured-allow", allow_rules),
    // The tool itself shows the review, and reports the user's answer as its result.
    ("exit-plan-mode-review-ask", |case| allow_if(case.is("exit_plan_mode"))),
    ("goal-start-review-ask", goal_start),
    ("plan-mode-tool-approve", |case| allow_if(case.is("enter_plan_mode") || case.edits_the_plan())),
    ("yolo-mode-approve", |case| allow_if(case.rulebook.mode == Mode::Yolo)),
    ("swarm-mode-agent-swarm-approve", |case| allow_if(LAUNCHERS.contains(&case.subject.tool()))),
    ("default-tool-approve", |case| allow_if(HARMLESS.contains(&case.subject.tool()) || case.only_reads())),
    ("git-cwd-write-approve", |case| {
        allow_if(case.subject.edited().is_some_and(|file| case.place.is_in_git_work_tree(&file.real)))
    }),
];

pub(crate) const LAUNCHERS: [&str; 3] = ["agent", "agent_swarm", "run_background"];
const HARMLESS: &[&str] = &[
    "read",
    "grep",
    "find",
    "ls",
    "web_search",
    "fetch_content",
    "ask_user_question",
    "task_list",
    "task_output",
    "cron_list",
    "task_stop",
    "ask_later",
    "finder_ask",
    // It asks before each file that it writes.
    "finder_save",
    "agent_steer",
    "CompleteGoal",
    "RequestPlanReview",
    "get_goal",
    "update_goal",
    "set_goal_budget",
    "goal_wait",
    // These can act only through calls that come back here.
    "codemode",
    "tool_search",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    Allow,
    Deny(String),
    Ask(Ask),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ask {
    pub(crate) why: String,
    /// Whether one yes may hold for the session.
    pub(crate) repeatable: bool,
    pub(crate) remedy: Remedy,
}

/// What would let such a call through unasked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    Grant(String),
    /// `yolo`, `auto`, or these `allow` rules.
    ModeOrRules(Vec<String>),
    /// Taking out this `ask` rule, or `auto`.
    DropRule(String),
    None,
}

/// The name of the level that decides, and its ruling.
pub(crate) fn judge(case: &Case) -> (&'static str, Ruling) {
    let (level, ruling) = LEVELS
        .iter()
        .find_map(|(name, policy)| Some((*name, policy(case)?)))
        .unwrap_or_else(|| ("fallback-ask", fallback(case)));
    // An ask from above the deny rules must not let the user wave through what those, or the strictest levels, stop.
    let stricter = || LEVELS[3..5].iter().find_map(|(name, policy)| Some((*name, policy(case)?)));
    match ruling {
        Ruling::Ask(_) if LEVELS[..3].iter().any(|(name, _)| *name == level) => stricter().unwrap_or((level, ruling)),
        _ => (level, ruling),
    }
}

fn allow_if(condition: bool) -> Option<Ruling> {
    condition.then_some(Ruling::Allow)
}

fn ask(why: String, remedy: Remedy) -> Ruling {
    Ruling::Ask(Ask { why, repeatable: true, remedy })
}

fn swarm_stands_alone(case: &Case) -> Option<Ruling> {
    let why = "agent_swarm must be the only call in its response. Call it again by itself, with every item in one list";
    (case.is("agent_swarm") && case.has_company).then(|| Ruling::Deny(why.into()))
}

fn no_questions_in_auto(case: &Case) -> Option<Ruling> {
    match case.rulebook.mode {
        _ if !case.is("ask_user_question") => None,
        Mode::Auto => Some(Ruling::Deny(
            "nobody answers questions in auto mode. Make a sensible assumption, state it with ask_later, and go on"
                .into(),
        )),
        // That tool's own dialog would wait all night. Ours runs out.
        _ if case.unattended => {
            Some(Ruling::Ask(Ask { why: "it has a question for you".into(), repeatable: false, remedy: Remedy::None }))
        }
        _ => None,
    }
}

fn restrictions_hold(case: &Case) -> Option<Ruling> {
    match restrictions::bar(case)? {
        Bar::Refuse(why) => Some(Ruling::Deny(why)),
        Bar::Ask(why) => (!case.approved).then(|| ask(why, Remedy::None)),
    }
}

fn deny_rules(case: &Case) -> Option<Ruling> {
    case.caught_by(Decision::Deny).map(|(rule, origin)| Ruling::Deny(cite("forbids it", rule, origin)))
}

fn ask_rules(case: &Case) -> Option<Ruling> {
    case.caught_by(Decision::Ask)
        .map(|(rule, origin)| ask(cite("says to ask", rule, origin), Remedy::DropRule(rule.text.clone())))
}

fn cite(verb: &str, rule: &Rule, origin: &str) -> String {
    let reason = rule.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("the rule `{}` in {origin} {verb}{reason}", rule.text)
}

/// Something about a call that is hard to undo, and the grant that would cover it.
struct Danger {
    why: String,
    grant: String,
    granted: bool,
}

fn destructive(case: &Case) -> Option<Ruling> {
    let secrets = case.subject.files.iter().filter(|file| file.sensitive && file.is_changed()).map(|file| {
        let shown = case.shown(file);
        Danger {
            why: format!("`{shown}` holds secrets, and would be changed"),
            grant: escape(&shown),
            granted: case.is_granted(file),
        }
    });
    let dangers: Vec<_> = shell_dangers(case).into_iter().chain(secrets).collect();
    let first = dangers.first()?;
    if let Some(file) = case.place.strict_instructions() {
        return Some(Ruling::Deny(format!("{}, and {} has destructive-ask-always", first.why, file.display())));
    }
    let Danger { why, grant, .. } = dangers.into_iter().find(|danger| !danger.granted)?;
    Some(Ruling::Ask(Ask { why, repeatable: false, remedy: Remedy::Grant(grant) }))
}

fn shell_dangers(case: &Case) -> Vec<Danger> {
    let Some((command, analysis)) = case.subject.shell.as_ref().filter(|(_, analysis)| analysis.class >= Class::Opaque)
    else {
        return Vec::new();
    };
    let whole = Danger {
        why: analysis.reason.clone(),
        grant: case.pattern_for(command.trim()),
        granted: case.granted_whole(command),
    };
    // A part's words say nothing of its redirects, or of the folder that it runs in.
    if whole.granted || case.changes_folder() || analysis.paths.iter().any(PathUse::overwrites_disk) {
        return vec![whole];
    }
    let granted = case.granted_parts();
    let parts = analysis.parts.iter().filter(|part| part.effect >= Class::Opaque);
    parts
        .map(|part| Danger {
            why: part.reason.clone(),
            grant: case.pattern_for(&part.words.join(" ")),
            granted: granted.has_part(part),
        })
        .collect()
}

fn sensitive_files(case: &Case) -> Option<Ruling> {
    let file = case.subject.files.iter().find(|file| file.sensitive && !case.approved && !case.is_granted(file))?;
    Some(ask(format!("`{}` holds secrets", case.shown(file)), Remedy::Grant(escape(&case.shown(file)))))
}

fn control_paths(case: &Case) -> Option<Ruling> {
    if case.approved || case.edits_the_plan() {
        return None;
    }
    let file = case
        .subject
        .files
        .iter()
        .filter(|file| file.may_change)
        .find(|file| file.spellings().iter().any(|path| case.place.is_control(path)));
    let by_file = file.map(|file| format!("`{}` belongs to git, or controls what agents may do", case.shown(file)));
    let by_part = || {
        let part = case.subject.parts().iter().find(|part| part.controls_harness)?;
        Some(format!(
            "`{}` starts or steers an agent outside this session's limits",
            one_line(&part.words.join(" "), 60)
        ))
    };
    let by_channel = || {
        let (command, _) = case.subject.shell.as_ref().filter(|_| !case.only_reads())?;
        let files = case.subject.files.iter().map(|file| file.real.to_string_lossy());
        let is_named = files.chain([(*command).into()]).any(|text| Place::names_users_channel(&text));
        is_named.then(|| "it reaches reins's store or a control socket, through which only the user speaks".into())
    };
    by_file.or_else(by_part).or_else(by_channel).map(|why| ask(why, Remedy::None))
}

/// A grant is an approval, so it counts here too.
fn allow_rules(case: &Case) -> Option<Ruling> {
    let (subject, tool) = (case.subject, case.subject.tool());
    let rules =
        || case.rulebook.rules(Decision::Allow).chain(case.rulebook.rules(Decision::Grant)).map(|(rule, _)| rule);
    let file_is_allowed = |tool, file| rules().any(|rule| rule.allows_file(tool, file, case.place));
    allow_if(match &subject.shell {
        _ if case.is("exit_plan_mode") => false,
        _ if rules().any(|rule| rule.allows_all(tool)) => true,
        Some((command, _)) => {
            let covered = Coverage::of(subject, |text| rules().any(|rule| rule.allows_text(tool, text)));
            let redirects = || subject.files.iter().filter(|file| file.redirect && file.is_changed());
            case.granted_whole(command)
                || (!covered.is_empty()
                    && covered.gaps(subject).next().is_none()
                    && redirects().all(|file| file_is_allowed("write", file)))
        }
        None if subject.files.is_empty() => {
            rule::arguments(subject).take(1).any(|text| rules().any(|rule| rule.allows_text(tool, text)))
        }
        None => subject.files.iter().all(|file| file_is_allowed(tool, file)),
    })
}

fn goal_start(case: &Case) -> Option<Ruling> {
    let remedy = || Remedy::ModeOrRules(vec!["create_goal".into()]);
    (case.is("create_goal") && case.rulebook.mode == Mode::Manual)
        .then(|| ask("a goal goes on by itself until it is met".into(), remedy()))
}

fn fallback(case: &Case) -> Ruling {
    let subject = case.subject;
    let parts = subject
        .parts()
        .iter()
        .filter(|part| part.effect != Class::ReadOnly)
        .map(|part| case.pattern_for(&part.words.join(" ")));
    let files = subject.files.iter().filter(|file| file.is_changed() && (file.redirect || subject.shell.is_none()));
    let writer = if subject.shell.is_some() { "write" } else { subject.tool() };
    let mut rules: Vec<_> = parts.chain(files.map(|file| format!("{writer}({})", escape(&case.shown(file))))).collect();
    if rules.is_empty()
        || (subject.shell.is_some() && subject.parts().iter().all(|part| part.effect == Class::ReadOnly))
    {
        rules.extend(
            subject
                .parts()
                .first()
                .map_or(Some(subject.tool().into()), |part| Some(case.pattern_for(&part.words.join(" ")))),
        );
    }
    let why = subject.shell.as_ref().map_or("no rule allows it", |(_, analysis)| &analysis.reason);
    ask(why.into(), Remedy::ModeOrRules(rules))
}
