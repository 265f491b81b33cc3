//! Swarms, on real Pi. The parent makes whatever tool call the test types; each test scripts the workers.

mod answers;
mod checks;
mod commands;
mod faults;
mod gate;
mod headless;
mod limits;
mod recovery;
#[cfg(feature = "remote")]
mod remote;
mod report;
mod routing;
mod surroundings;

use std::collections::HashMap;
use std::sync::Arc;

use reins_core::clock::Clock;
use reins_pi::Options;

use crate::support::*;

const TEMPLATE: &str = "job {{item}}";

/// Leaves three processes running, two of which try to outlive the shell, and lists them in `pids`.
const LINGER: &str = "nohup sleep 200 >/dev/null 2>&1 & a=$!; setsid sleep 200 >/dev/null 2>&1 & b=$!; \
    echo $$ $a $b >> pids; sleep 200";

fn is_worker(request: &Request) -> bool {
    request.system().contains("You are a subagent")
}

/// The item of the worker that sent `request`; empty for the parent.
fn item_of(request: &Request) -> String {
    request.prompts().iter().find_map(|prompt| prompt.strip_prefix("job ")?.lines().next()).unwrap_or_default().into()
}

/// A script in which `worker` is given each worker's item and request.
fn cast(worker: impl Fn(&str, &Request) -> Reply + Send + Sync) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match serde_json::from_str::<(String, Value)>(&request.latest()) {
        _ if is_worker(request) => worker(&item_of(request), request),
        Ok((tool, arguments)) => Reply::call(&tool, arguments),
        Err(_) => Reply::text("Noted."),
    }
}

/// The worker that just answers.
fn answer(item: &str, _: &Request) -> Reply {
    Reply::text(format!("{item} answered"))
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({ "path": path, "content": content }))
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// What to type for the parent to call `agent_swarm`.
fn swarm(items: &[impl AsRef<str>], more: Value) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    let arguments = json!({ "description": "test", "prompt_template": TEMPLATE, "items": items });
    json!(["agent_swarm", merged(arguments, more)]).to_string()
}

/// What to type for the parent to call `agent`.
fn agent(prompt: &str, more: Value) -> String {
    json!(["agent", merged(json!({ "description": "test", "prompt": prompt }), more)]).to_string()
}

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

/// Has the parent make the call, and returns its result once the turn is over.
async fn call(pi: &mut Rpc, typed: &str) -> ToolResult {
    pi.prompt(typed).await;
    pi.tool_result(&serde_json::from_str::<(String, Value)>(typed).unwrap().0).await
}

async fn run(pi: &mut Rpc, typed: &str) -> Report {
    Report::of(&call(pi, typed).await.text)
}

/// The report of the swarm that is running, once the parent's turn is over.
async fn outcome(pi: &mut Rpc) -> Report {
    let result = pi.tool_result("agent_swarm").await;
    pi.settled().await;
    Report::of(&result.text)
}

/// Types `/swarm-resume`, and returns the report that the parent is then sent.
async fn resume(world: &World, pi: &mut Rpc) -> Report {
    pi.say("/swarm-resume").await;
    pi.settled().await;
    Report::of(&world.requests().last().unwrap().latest())
}

/// Waits until the running swarm shows `tally`, such as "1/2 done".
async fn progress(pi: &mut Rpc, tally: &str) {
    let shows = |record: &Value| {
        record["partialResult"]["content"][0]["text"].as_str().is_some_and(|text| text.contains(tally))
    };
    pi.wait_for(tally, shows).await;
}

fn worker_requests(world: &World) -> Vec<Arc<Request>> {
    world.requests().into_iter().filter(|request| is_worker(request)).collect()
}

fn requests_for(world: &World, item: &str) -> Vec<Arc<Request>> {
    worker_requests(world).into_iter().filter(|request| item_of(request) == item).collect()
}

/// The standard modules, on a clock that the test holds.
fn on(clock: &Clock) -> Options {
    Options { modules: pi_reins::Modules::default().all(), clock: clock.clone(), ..Options::default() }
}

/// A report, read as the parent would.
struct Report {
    text: String,
    /// Each member's attributes, and the text inside it as `body`.
    members: Vec<HashMap<String, String>>,
}

impl Report {
    #[track_caller]
    fn of(text: &str) -> Self {
        assert_has(text, &["<swarm ", "</swarm>"]);
        let member = |entry: &str| {
            let (attributes, rest) = entry.split_once("\">\n").unwrap();
            let pairs = attributes.split("\" ").map(|pair| pair.split_once("=\"").unwrap());
            let body = rest.split_once("\n</member>").unwrap().0;
            pairs.chain([("body", body)]).map(|(name, value)| (name.into(), value.into())).collect()
        };
        Self { text: text.into(), members: text.split("<member ").skip(1).map(member).collect() }
    }

    /// One attribute of every member; empty where it has none.
    fn all(&self, name: &str) -> Vec<&str> {
        self.members.iter().map(|member| member.get(name).map_or("", String::as_str)).collect()
    }

    #[track_caller]
    fn expect(&self, name: &str, values: &[&str]) {
        assert_eq!(self.all(name), values, "{name}, in:\n{}", self.text);
    }

    #[track_caller]
    fn expect_status(&self, status: &str) {
        assert_has(&self.text, &[&format!(" status=\"{status}\"")]);
    }
}
