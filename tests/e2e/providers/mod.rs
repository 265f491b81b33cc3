//! Each provider's ways of saying no, as they reach reins through Pi's own client for that provider.

mod mock;
mod shapes;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use pi_reins::Modules;
use pi_reins::core::{self, FailureKind, Harness, ModelId, Module, Outcome, Purpose, Seat, SessionEvent};
use pi_reins::pi::Options;
use pi_reins::swarm::{Launch, Supervision, Work};
use tokio::sync::mpsc;

use self::mock::{ANSWER, Api, Mock, prompt_for};
use crate::support::*;

/// Passes on how each run of the main agent ends, and counts the times that the gate is asked.
struct Witness(mpsc::UnboundedSender<Outcome>, Arc<AtomicUsize>);

impl Module for Witness {
    fn name(&self) -> &'static str {
        "witness"
    }

    fn observe(&self, _harness: &Harness, event: &SessionEvent) -> core::Result<()> {
        if let SessionEvent::Settled { outcome, .. } = event {
            self.0.send(outcome.clone()).unwrap();
        }
        Ok(())
    }

    fn check_request(&self, _seat: &Seat, _model: &ModelId, _purpose: Purpose) -> core::Result<()> {
        self.1.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

/// A time of day is given to the minute, and the test itself takes a while.
fn is_about(found: Option<Duration>, wanted: Option<Duration>) -> bool {
    let close = |(found, wanted): (Duration, Duration)| found.abs_diff(wanted) <= wanted / 25;
    found.zip(wanted).map_or(found == wanted, close)
}

async fn the_main_agent_meets_each_shape(api: Api) {
    let world = World::new(|_| Reply::text("unused")).await;
    Mock::start(&world, api).await;
    world.settings(json!({ "retry": { "enabled": false }, "compaction": { "enabled": false } }));
    let ((outcomes, mut settled), checks) = (mpsc::unbounded_channel(), Arc::new(AtomicUsize::new(0)));
    let modules: Vec<Arc<dyn Module>> = vec![Arc::new(Witness(outcomes, checks.clone()))];
    let mut pi = world.embed(Options { modules, ..Options::default() }).await;
    let mut misread = Vec::new();
    for shape in api.shapes() {
        pi.say(&prompt_for(&shape)).await;
        pi.settled().await;
        let outcome = within("the run to end", settled.recv()).await.unwrap();
        assert!(checks.swap(0, Ordering::Relaxed) > 0, "the request for {} went round the gate", shape.name);
        let is_right = match &outcome {
            Outcome::Failed(failure) => Some(failure.kind) == shape.kind && is_about(failure.retry_after, shape.delay),
            Outcome::Overflowed(_) => shape.kind.is_none(),
            _ => false,
        };
        misread.extend((!is_right).then(|| format!("{} is {outcome:?}", shape.name)));
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
    assert_eq!(pi.prompt("Again.").await, ANSWER);
    let spent = pi.harness().ledger().spent(None, 0).unwrap();
    assert_eq!((spent.turns, spent.usage.tokens(), spent.usage.estimated), (1, 12, false));
    pi.exit().await;
}

async fn workers_meet_each_shape(api: Api) {
    let world = World::new(|_| Reply::text("unused")).await;
    let (mock, shapes, modules) = (Mock::start(&world, api).await, api.shapes(), Modules::default());
    let pi = world.embed(Options { modules: vec![Arc::new(modules.swarms.clone())], ..Options::default() }).await;
    let work = Work::Items { template: "{{item}}".into(), items: shapes.iter().map(prompt_for).collect() };
    let swarm = Launch { work, ..Launch::default() }.prepare(pi.harness()).await.unwrap();
    let swarm = within("the swarm", modules.swarms.run(pi.harness(), swarm, Supervision::default())).await.unwrap();
    for (shape, member) in shapes.iter().zip(&swarm.members) {
        let (asked, said) = (mock.requests_for(shape), format!("{} is {:?}", shape.name, member.state));
        match shape.kind {
            Some(FailureKind::RateLimit | FailureKind::Transient) => {
                assert_eq!((member.answer.as_str(), asked.len()), (ANSWER, 2), "{said}");
                assert!(asked[1] - asked[0] >= shape.delay.unwrap_or_default(), "it did not wait: {said}");
            }
            Some(FailureKind::Quota) => {
                assert_eq!((member.state.name(), asked.len()), ("parked", 1), "{said}");
                let resets_at = member.state.stop().unwrap().resets_at;
                let left = resets_at.map(|time| time.duration_since(Timestamp::now()).unsigned_abs());
                assert!(is_about(left, shape.delay), "{said}");
            }
            // A conversation of one message cannot be compacted.
            Some(FailureKind::Lasting) | None => {
                assert_eq!((member.state.name(), asked.len()), ("failed", 1), "{said}")
            }
        }
    }
    pi.exit().await;
}

async fn each_shape_is_understood(api: Api) {
    the_main_agent_meets_each_shape(api).await;
    workers_meet_each_shape(api).await;
}

#[tokio::test]
async fn anthropics_refusals_are_understood() {
    each_shape_is_understood(Api::Anthropic).await;
}

#[tokio::test]
async fn openais_refusals_are_understood() {
    each_shape_is_understood(Api::Responses).await;
}

#[tokio::test]
async fn the_refusals_of_openais_older_protocol_are_understood() {
    each_shape_is_understood(Api::Completions).await;
}

#[tokio::test]
async fn googles_refusals_are_understood() {
    each_shape_is_understood(Api::Google).await;
}

#[tokio::test]
async fn a_worker_whose_conversation_overflows_is_compacted_and_goes_on() {
    for refusal in [Reply::error(400, "prompt is too long: 213462 tokens"), Reply::error(413, "")] {
        let world = World::new(move |request| match request.tool_results().len() {
            _ if request.tools().is_empty() => Reply::text("The summary."),
            _ if request.prompts()[0].contains("The summary.") => Reply::text(ANSWER),
            0..3 => Reply::text("word ".repeat(200)).and_call("ls", json!({})),
            _ => refusal.clone(),
        })
        .await;
        world.settings(json!({ "compaction": { "keepRecentTokens": 100 } }));
        world.write("items", "one");
        let ran = world.run(&["swarm", "--template", "Do {{item}}", "--items", "items", "--json"]).await;
        assert_eq!(ran.exits(0).json()["members"][0]["answer"], ANSWER);
    }
}
