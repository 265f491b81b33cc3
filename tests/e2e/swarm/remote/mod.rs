//! Members on other machines. Each machine is a [`World`] with a home, a Pi and a model server of its own.

mod access;
mod faults;
mod losses;
mod nats;
mod work;

use std::fs::File;
use std::path::PathBuf;
use std::process::Child;

use self::nats::Nats;
use super::*;

/// A running `reins worker`. It is killed if dropped.
struct Machine {
    world: World,
    process: Child,
}

impl Machine {
    async fn start(nats: &Nats, member: impl Fn(&str, &Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::in_world(World::new(cast(member)).await, &["--nats", &nats.url]).await
    }

    async fn in_world(world: World, flags: &[&str]) -> Self {
        let mut command = world.reins(&["worker", "--dir"]);
        command.arg(world.home.join("work")).args(flags).stderr(File::create(world.home.join("log")).unwrap());
        let mut machine = Self { process: command.spawn().unwrap(), world };
        machine.says("is waiting for members").await;
        machine
    }

    async fn says(&mut self, part: &str) {
        until(part, || {
            let (has_exited, log) = (self.process.try_wait().unwrap().is_some(), self.log());
            assert!(log.contains(part) || !has_exited, "the worker exited:\n{log}");
            log.contains(part)
        })
        .await;
    }

    fn log(&self) -> String {
        self.world.read(self.world.home.join("log"))
    }

    /// The copies of a tree that it has.
    fn copies(&self) -> Vec<PathBuf> {
        let pattern = self.world.home.join("work/*/member-*/");
        glob::glob(pattern.to_str().unwrap()).unwrap().flatten().collect()
    }

    /// Waits until a member has run [`linger`], and returns its processes.
    async fn lingering(&self) -> Vec<u32> {
        self.world.listed_processes().await
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

/// [`LINGER`], with its list where it outlasts the member's copy.
fn linger() -> Reply {
    bash(&format!("cd ~/../project; {LINGER}"))
}

/// The user's machine. Its own model answers only the parent.
async fn controller() -> World {
    let world = World::new(cast(|_, _| Reply::error(400, "a member ran on the controller"))).await;
    world.write("notes.txt", "one\n");
    world.git(&["add", "."]);
    world.git(&["commit", "-qm", "First"]);
    world
}

async fn launch(world: &World, items: &str, flags: &[&str]) -> Running {
    let command = world.reins(&[&["swarm", "--json", "--template", TEMPLATE, "--items", "-"], flags].concat());
    Running::start(command).feed(items).await
}

/// Runs `reins swarm` to its end.
async fn spread(world: &World, items: &str, flags: &[&str]) -> Ran {
    launch(world, items, flags).await.finish().await
}

/// Runs `command`, and answers with its output.
fn runs(command: &'static str) -> impl Fn(&str, &Request) -> Reply + Send + Sync + Clone {
    move |item, request| match request.latest_tool_result() {
        None => bash(&command.replace("ITEM", item)),
        Some(output) => Reply::text(output),
    }
}

fn answers(ran: &Ran) -> Vec<String> {
    ran.json()["members"].as_array().unwrap().iter().map(|member| member["answer"].as_str().unwrap().into()).collect()
}
