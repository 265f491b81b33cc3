//! `/hooks`: the rules, where each came from, what is wrong with them, and how they have run.

use reins_core::clock::Uptime;
use reins_core::text::{count, for_terminal, one_line};
use reins_core::{Harness, Trust};

use crate::rule::Rule;
use crate::runner::Run;
use crate::sources::Reading;
use crate::{MOST_BLOCKS, Session, locked};

impl Session {
    pub(crate) fn report(&self, harness: &Harness) -> String {
        let files = self.runner.sources.in_force(harness);
        let rules: Vec<_> = files.iter().flat_map(|file| &file.set.rules).collect();
        let mut lines = vec![match rules.len() {
            0 => {
                let paths: Vec<_> = files.iter().map(|file| file.path.display().to_string()).collect();
                format!("No hooks. Add a [[hooks]] table, with an event and a command, to {}.", paths.join(" or "))
            }
            number => format!("{}, with the latest runs first:", count(number, "hook")),
        }];
        for (at, rule) in rules.iter().enumerate() {
            lines.extend(heading(rule));
            let is_same = |other: &Rule| {
                (other.kind, &other.command) == (rule.kind, &rule.command)
                    && ["", rule.pattern()].contains(&other.pattern())
            };
            if let Some(first) = rules[..at].iter().find(|other| is_same(other)) {
                lines.push(format!("  never runs: {} runs the same command first", first.origin));
                continue;
            }
            if rule.misses_known_tools() {
                lines.push("  matches no tool of Pi or reins, so only an extension's or an MCP server's".into());
            }
            let runs = self.runner.recent_runs(rule);
            lines.extend(runs.is_empty().then(|| "  not run yet".into()));
            lines.extend(runs.iter().map(|run| describe(run, harness.clock().uptime())));
        }
        if locked(&self.stops).are_off() {
            lines.push(format!("\nStop hooks are off until your next prompt, after {MOST_BLOCKS} blocks in a row."));
        }
        let untrusted = (harness.config().trust() != Trust::Trusted).then(|| self.runner.sources.project());
        let untrusted = untrusted.unwrap_or_default();
        let withheld: Vec<_> =
            untrusted.iter().flat_map(|file| &file.set.rules).flat_map(|rule| heading(rule)).collect();
        lines.extend((!withheld.is_empty()).then(|| "\nNot run, because this project is not trusted:".into()));
        lines.extend(withheld);
        lines.extend(files.iter().chain(&untrusted).flat_map(Reading::faults).map(|fault| format!("\nFault: {fault}")));
        for_terminal(&lines.join("\n"))
    }
}

fn heading(rule: &Rule) -> [String; 2] {
    let matcher = rule.matcher.as_ref().map(|matcher| format!(" /{matcher}/")).unwrap_or_default();
    [
        format!("\n{}{matcher}: {}", rule.kind, one_line(&rule.command, 200)),
        format!("  from {}, timeout {} s", rule.origin, rule.timeout.as_secs()),
    ]
}

fn describe(run: &Run, now: Uptime) -> String {
    let ago = match (now - run.ended).as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3600),
    };
    let blocked = if run.blocked { " (blocked)" } else { "" };
    let said = if run.stderr.is_empty() { String::new() } else { format!(": {}", one_line(&run.stderr, 100)) };
    format!("  {}{blocked}, {} ms, {ago} ago{said}", run.status, run.took.as_millis())
}
