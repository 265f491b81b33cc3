//! What `reins doctor` says of the rules and the mode.

use std::path::Path;

use reins_core::files::Source;
use reins_core::services::Mode;
use reins_core::{Error, Harness};

use crate::guard::Guard;
use crate::rule::Rule;
use crate::sources::Decision;

pub(crate) async fn faults(guard: &Guard, harness: &Harness) -> Vec<Error> {
    let (tools, rulebook) = (harness.tool_names().await, guard.rulebook(harness));
    let rules = [Decision::Deny, Decision::Ask, Decision::Allow, Decision::Grant].map(|kind| rulebook.rules(kind));
    // Other programs' files may well name tools of theirs.
    let idle = rules
        .into_iter()
        .flatten()
        .filter(|(rule, origin)| origin.ends_with("reins.toml") && rule.is_for_none_of(&tools));
    let stall = (rulebook.wanted_mode == Mode::Manual).then(|| {
        Error::refused("the mode is manual, so with you away every change that no rule allows is refused")
            .help("choose auto when /goal asks, pass --mode auto, or set permission.mode in reins.toml")
    });
    rulebook.faults.iter().cloned().chain(idle.filter_map(never_matches)).chain(stall).collect()
}

fn never_matches((rule, origin): (&Rule, &str)) -> Option<Error> {
    let source = Source::read(Path::new(origin)).ok()?;
    let fault = format!("the rule {:?} names no tool, so it never applies", rule.text);
    Some(source.fault(source.text.find(&rule.text).unwrap_or(0), &fault))
}
