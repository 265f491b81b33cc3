//! What the main agent has been told, against what it is owed. Each wake and result comes exactly once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use reins_core::bus::{Fact, Seq};
use reins_core::wake::Pending;
use reins_core::{Message, Result, ToolCall};

use super::Doubts;
use crate::Invariant::*;
use crate::pi::{Engine, Pi};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Heard {
    facts_read: Seq,
    /// Whether each task has ended.
    tasks: BTreeMap<String, bool>,
    told: BTreeSet<String>,
    /// The latest task whose outcome was the result of a call, and those that an engine was lost soon after.
    told_by_call: Option<String>,
    may_repeat: BTreeSet<String>,
    /// The swarms that the user has resumed, whose reports are owed.
    resumed: BTreeSet<String>,
    /// What the user has answered in the inbox.
    pub replies: BTreeSet<String>,
    /// The scheduled second that each cron job's next fire must stand for. `None` if it fires no more.
    next_fire: HashMap<String, Option<u64>>,
    /// The latest iteration of each loop on this branch.
    pub iterations: HashMap<String, u64>,
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn attribute<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    between(text, &format!(" {name}=\""), "\"")
}

pub(crate) fn answer_to(item: &str) -> String {
    format!("answer to {item}")
}

impl Heard {
    pub fn untold(&self) -> impl Iterator<Item = &String> {
        self.tasks.keys().filter(|task| !self.told.contains(*task)).chain(&self.resumed)
    }

    pub fn engine_starts(&mut self) {
        self.may_repeat.extend(self.told_by_call.take());
    }

    pub fn unheard_reply(&self) -> Option<&String> {
        self.replies.difference(&self.told).next()
    }

    fn replied(&mut self, world: &World, text: &str) -> Option<()> {
        let reply = between(text, "<user_answer>\n", "\n")?;
        world.require(self.told.insert(reply.into()), NoDoubledResult, format_args!("{reply} was told twice"));
        Some(())
    }

    /// The user was shown `text`.
    pub fn notice(&mut self, world: &World, text: &str) {
        if let Some(swarm) = text.strip_prefix("Resuming ").and_then(|rest| rest.split(':').next()) {
            self.resumed.insert(swarm.into());
        } else if let Some(cancelled) = between(text, "Cancelling ", ".") {
            cancelled.split(", ").for_each(|swarm| _ = self.resumed.remove(swarm));
        } else if let Some((swarm, _)) = text.split_once(" was cancelled: ").or(text.split_once(" was interrupted: ")) {
            self.resumed.remove(swarm);
        }
        let states = [
            ("The goal is complete", "goal complete"),
            ("The goal is budget_limited", "goal out of budget"),
            ("The goal is usage_limited", "goal out of quota"),
            ("The goal is waiting", "goal waiting"),
        ];
        states.into_iter().filter(|(start, _)| text.starts_with(start)).for_each(|(_, kind)| world.count(kind));
    }

    fn task_ended(&mut self, world: &World, text: &str) -> Option<()> {
        let task = attribute(text, "id")?;
        world.require(
            self.told.insert(task.into()) || self.may_repeat.remove(task),
            NoDoubledResult,
            format_args!("{task} was told twice"),
        );
        Some(())
    }

    fn fired(&mut self, world: &World, key: &str, text: &str) -> Option<()> {
        let (job, second) = key.split_once('@')?;
        let (second, count): (u64, u64) = (second.parse().ok()?, attribute(text, "coalescedCount")?.parse().ok()?);
        let minutes: u64 = between(attribute(text, "cron")?, "*/", " ")?.parse().ok()?;
        let next = (attribute(text, "recurring")? == "true").then_some(second + count * minutes * 60);
        if count > 1 {
            world.count("cron fires merged");
        }
        match self.next_fire.insert(job.into(), next) {
            Some(Some(owed)) if second > owed => world.breach(NoLostWake, format_args!("job {job} skipped a fire")),
            Some(owed) if owed != Some(second) => world.breach(NoDoubledWake, format_args!("job {job} fired again")),
            _ => {}
        }
        Some(())
    }

    fn ticked(&mut self, world: &World, text: &str) -> Option<()> {
        let (id, iteration) = between(text, "pi-loop-poke:", " ")?.split_once(':')?;
        let iteration = iteration.parse().ok()?;
        let last = self.iterations.insert(id.into(), iteration).unwrap_or(iteration - 1);
        let invariant = if iteration <= last { NoDoubledWake } else { NoLostWake };
        world.require(
            iteration == last + 1,
            invariant,
            format_args!("iteration {iteration} of a loop followed {last}"),
        );
        Some(())
    }
}

/// Pi has stored a wake's messages. `keys` are those of their wakes.
pub(crate) fn woken(pi: &Pi, ids: Vec<String>, keys: &[String], messages: &[Message]) {
    let (world, saved) = (&pi.world, &mut *pi.saved());
    for id in ids {
        world.require(saved.ids.insert(id.clone()), NoDoubledWake, format_args!("the wake {id} came twice"));
    }
    for (key, Message { topic, text, .. }) in keys.iter().zip(messages) {
        let heard = &mut saved.heard;
        let (kind, read) = match topic.as_str() {
            "task" => ("task result", heard.task_ended(world, text)),
            "cron" => ("cron fire", heard.fired(world, key, text)),
            "loop" if key.starts_with("tick") => ("loop tick", heard.ticked(world, text)),
            "swarm" => {
                heard.resumed.remove(key);
                ("swarm report", Some(()))
            }
            "inbox" => ("inbox answer", heard.replied(world, text)),
            "goal" => ("goal continuation", Some(())),
            _ => ("other wake", Some(())),
        };
        world.step(kind, text);
        world.require(read.is_some(), Progress, format_args!("the simulation cannot read this: {text}"));
    }
}

/// A module's tool has returned `text`.
pub(crate) fn returned(pi: &Pi, call: &ToolCall, text: &str, interrupted: bool) {
    let (world, saved) = (&pi.world, &mut *pi.saved());
    if let Some(task) = between(text, "Started ", ".") {
        saved.latest_task = Some(task.into());
    } else if let Some(task) = call.text("task_id") {
        let has_ended = attribute(text, "state").is_some_and(|state| state != "running");
        if has_ended && !interrupted && !text.contains("It had already ended") {
            saved.heard.told.insert(task.into());
            saved.heard.told_by_call = Some(task.into());
        }
    } else if let Some(items) = call.input["items"].as_array() {
        world.count("swarm returned");
        let given = saved.transcripts.values().filter(|transcript| items.iter().any(|item| *item == transcript.item));
        for answer in given.filter_map(|transcript| transcript.history.answer.as_ref()) {
            let what = format_args!("a swarm's report lacks the {answer}");
            world.require(text.contains(answer) || interrupted, NoLostResult, what);
        }
    }
}

/// The worker with this transcript is given `prompt`.
pub(crate) fn prompted(pi: &Pi, transcript: &Path, prompt: &str) {
    let (world, saved) = (&pi.world, pi.saved());
    let was_given = prompt.starts_with("item") && saved.transcripts.values().any(|other| other.item == prompt);
    world.require(!was_given, NoDoubledResult, format_args!("{prompt} was started twice"));
    let answer = saved.transcripts.get(transcript).and_then(|own| own.history.answer.as_ref());
    if let Some(answer) = answer.filter(|_| !prompt.contains("<check>")) {
        world.breach(NoDoubledResult, format_args!("the worker that gave the {answer} was run again"));
    }
    if prompt.starts_with("You were interrupted") {
        world.count("worker carried on");
    }
}

pub(super) fn follow_facts(Engine { harness, bridge, .. }: &Engine) -> Result<()> {
    let mut facts = harness.bus().read_after(bridge.pi.saved().heard.facts_read);
    while let Some(event) = facts.try_next()? {
        let saved = &mut *bridge.pi.saved();
        saved.heard.facts_read = event.seq;
        match event.fact {
            Fact::Spent { usage, .. } => saved.books.announced += usage.tokens(),
            Fact::TaskStarted { task, .. } => drop(saved.heard.tasks.insert(task, false)),
            Fact::TaskEnded { task, .. } => drop(saved.heard.tasks.insert(task, true)),
            _ => {}
        }
    }
    Ok(())
}

/// The results that are owed, with no work running that would bring them, and no wake.
pub(super) fn unannounced(Engine { harness, bridge, .. }: &Engine, pending: &[Pending]) -> Doubts {
    let work = harness.running_work();
    let is_coming = |what: &String| {
        pending.iter().any(|pending| pending.wake.key == *what) || work.iter().any(|work| work.contains(what))
    };
    let saved = bridge.pi.saved();
    let lost = saved.heard.untold().filter(|what| !is_coming(what));
    lost.map(|what| (NoLostResult, format!("{what} is not running, and the agent is not told"))).collect()
}
