//! Keeps agents from ticking or dropping goals, or dropping the Interview, by editing the file.
//!
//! A `write` or `edit` is judged before it runs. A shell command that names the file cannot be, so what it did is
//! undone after it.

use reins_core::{Agent, Harness, Result, Seat, ToolCall, Verdict};
use serde_json::Value;

use super::document::{Document, GoalLine, Mark, with_line_feeds};
use super::{GoalsFile, disk};
use crate::folder::FOLDER;
use crate::judge::{self, Choice};

const ADVICE: &str = "Only CompleteGoal ticks a goal, and a ticked goal keeps its wording";

/// The goals of `after` that have a tick which they lacked `before`, each with the mark that it had.
fn forged<'a>(harness: &Harness, before: &Document, after: &'a Document) -> Result<Vec<(&'a GoalLine, Mark)>> {
    let is_judged = judge::choice(harness)? != Choice::Off;
    let is_tick = |mark| mark == Mark::Accepted || mark == Mark::SelfVerified && is_judged;
    let mut earlier: Vec<_> = before.goals.iter().collect();
    let forged = after.goals.iter().filter_map(|goal| {
        let was = earlier.iter().position(|old| old.text == goal.text).map_or(Mark::Open, |at| earlier.remove(at).mark);
        (is_tick(goal.mark) && goal.mark != was).then_some((goal, was))
    });
    Ok(forged.collect())
}

/// What the file would hold after the call, if that can be told.
fn outcome_of(call: &ToolCall, text: &str) -> Option<String> {
    if call.tool == "write" {
        return call.text("content").map(|content| content.trim_start_matches('\u{feff}').into());
    }
    let edits = call.input.get("edits").and_then(Value::as_array).filter(|_| call.tool == "edit")?;
    edits.iter().try_fold(with_line_feeds(text), |text, edit| {
        let (old, new) = (with_line_feeds(edit["oldText"].as_str()?), edit["newText"].as_str()?);
        (text.matches(&old).count() == 1).then(|| text.replacen(&old, new, 1))
    })
}

fn keeps_interview(before: &Document, after: &Document) -> bool {
    after.interview().contains(&before.interview())
}

impl GoalsFile {
    /// A goal that `after` cancels or lacks, with no user there to have asked for that. Goals may be reworded.
    fn dropped<'a>(&self, harness: &Harness, before: &'a Document, after: &Document) -> Option<&'a GoalLine> {
        let stands = |goal: &&GoalLine| goal.mark != Mark::Cancelled;
        let (was, is): (Vec<_>, Vec<_>) =
            (before.goals.iter().filter(stands).collect(), after.goals.iter().filter(stands).collect());
        let main = harness.main_state();
        let is_guarded = (main.automatic || !main.running) && self.live().is_working();
        let is_gone = |goal: &GoalLine| {
            let is_cancelled = || after.goals.iter().any(|other| other.text == goal.text);
            !is.iter().any(|kept| kept.text == goal.text) && (is.len() < was.len() || is_cancelled())
        };
        was.iter().copied().find(|goal| is_guarded && is_gone(goal))
    }

    pub fn check_call(&self, seat: &Seat, call: &ToolCall) -> Result<Verdict> {
        let (harness, Ok(attachment)) = (seat.harness(), self.attachment()) else { return Ok(Verdict::Allow) };
        let is_the_file = |path| harness.host().resolve(path) == harness.host().resolve(&attachment.label());
        let concerns_file = match call.tool.as_str() {
            "write" | "edit" => call.text("path").is_some_and(is_the_file),
            "bash" => call.text("command").is_some_and(|text| text.contains(FOLDER) || text.contains(&attachment.name)),
            _ => false,
        };
        if !concerns_file {
            return Ok(Verdict::Allow);
        }
        // Writing a file that is missing or unreadable is how it is mended.
        let before = disk::read(&attachment.path(harness)).unwrap_or_else(|_| Document::parse(String::new()));
        if let Some(after) = outcome_of(call, &before.text).map(Document::parse) {
            if let Some((goal, _)) = forged(harness, &before, &after)?.first() {
                let reason = format!("this would mark {:?} as [{}]. {ADVICE}", goal.text, goal.mark.symbol());
                return Ok(Verdict::Deny { reason });
            }
            if let Some(goal) = self.dropped(harness, &before, &after) {
                let reason = format!(
                    "this would drop {:?}, which only the user may do. Say in the Log why it should go",
                    goal.text
                );
                return Ok(Verdict::Deny { reason });
            }
            if keeps_interview(&before, &after) {
                return Ok(Verdict::Allow);
            }
        }
        if !seat.reviews_results() {
            let reason = "it names the goals file, whose changes are checked as they are made. Use bash or edit".into();
            return Ok(Verdict::Deny { reason });
        }
        self.live().snapshots.insert((seat.agent().id.clone(), call.id.clone()), before);
        Ok(Verdict::Review)
    }

    pub fn review_result(&self, seat: &Seat, call: &ToolCall, mut text: String) -> String {
        let before = self.live().snapshots.remove(&(seat.agent().id.clone(), call.id.clone()));
        let (harness, Some(before), Ok(attachment)) = (seat.harness(), before, self.attachment()) else { return text };
        let mut notes = Vec::new();
        harness.warn_once(disk::edit(&attachment.path(harness), |after| {
            let forged = forged(harness, &before, after)?;
            let mended = Document::parse(after.with_marks(&forged));
            notes.clear();
            notes.extend((!forged.is_empty()).then(|| format!("reins took back the ticks that this made. {ADVICE}.")));
            if keeps_interview(&before, &mended) {
                return Ok(mended.text);
            }
            notes.push("reins put back the Interview, which is the user's own words.".into());
            Ok(mended.with_interview_entry(&before.interview()))
        }));
        let after = disk::read(&attachment.path(harness)).ok();
        if let Some(goal) = after.and_then(|after| self.dropped(harness, &before, &after)) {
            let reason =
                format!("an agent dropped the goal {:?}; put it back if you want it, then /goals resume", goal.text);
            harness.warn_once(self.update(harness, |live| {
                live.stop(harness, reason);
                Ok(())
            }));
            notes.push("Only the user may drop a goal, so reins has paused the goals file.".into());
        }
        notes.iter().for_each(|note| text += &format!("\n\n{note}"));
        text
    }

    pub fn call_ended(&self, agent: &Agent, call_id: &str) {
        self.live().snapshots.remove(&(agent.id.clone(), call_id.into()));
    }
}
