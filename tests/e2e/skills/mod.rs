//! Skills, instruction files and agent files, on real Pi. Any agent makes whatever tool call its prompt spells out.

mod agents;
mod instructions;
mod invoking;
mod lending;
mod scopes;

use std::sync::Arc;

use crate::support::*;

async fn world() -> World {
    World::new(|request| match serde_json::from_str::<(String, Value)>(&request.latest()) {
        _ if request.ends_with_tool_result() => Reply::text(request.latest()),
        Ok((tool, arguments)) => Reply::call(&tool, arguments),
        Err(_) => Reply::text("Noted."),
    })
    .await
}

async fn trusted_world() -> World {
    let world = world().await;
    world.settings(json!({ "defaultProjectTrust": "always" }));
    world
}

/// Writes a Markdown file. A path that starts with `~/` is in the scratch home.
fn save(world: &World, path: &str, frontmatter: &str, body: &str) {
    let path = path.strip_prefix("~/").map_or_else(|| path.into(), |inside| world.home.join(inside));
    world.write(path, format!("---\n{frontmatter}\n---\n{body}\n"));
}

/// What to type for the main agent to start a worker.
fn delegate(kind: &str, prompt: &str) -> String {
    json!(["agent", { "description": "test", "prompt": prompt, "subagent_type": kind }]).to_string()
}

fn is_worker(request: &Request) -> bool {
    request.system().contains("You are a subagent")
}

fn last_of_worker(world: &World) -> Arc<Request> {
    world.requests().into_iter().rfind(|request| is_worker(request)).expect("a worker has run")
}

fn last_of_main(world: &World) -> Arc<Request> {
    world.requests().into_iter().rfind(|request| !is_worker(request)).expect("the main agent has run")
}

/// The skills that the model is told of, each as `name: description`, by name.
fn listed(request: &Request) -> Vec<String> {
    let system = request.system();
    let inside = |skill: &str, tag: &str| Some(skill.split_once(&format!("<{tag}>"))?.1.split_once('<')?.0.to_owned());
    let line = |skill| Some(format!("{}: {}", inside(skill, "name")?, inside(skill, "description")?));
    let mut skills: Vec<_> = system.split("<skill>").skip(1).filter_map(line).collect();
    skills.sort();
    skills
}

/// Runs `reins swarm` on the one item `it`.
async fn swarm(world: &World, template: &str, more: &[&str]) -> Ran {
    world.write("items", "it\n");
    world.run(&[&["swarm", "--template", template, "--items", "items"], more].concat()).await
}
