//! A model that works on a goal by going round the things that reins can lose: tasks, swarms and turns.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::*;

/// How many steps it takes to do each thing once.
pub const ROUND: usize = 6;
pub const FORBIDDEN: &str = "forbidden.txt";
const OBJECTIVE: &str = "objective-";

pub struct Workload {
    world: World,
    mind: Arc<Mind>,
}

struct Mind {
    /// The steps taken, by objective.
    taken: Mutex<HashMap<String, usize>>,
    /// After this many, it claims that the goal is complete.
    enough: AtomicUsize,
}

impl Deref for Workload {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Workload {
    pub async fn new(steps: usize) -> Self {
        let mind = Arc::new(Mind { taken: Mutex::default(), enough: steps.into() });
        let script = mind.clone();
        let world = World::new(move |request| script.reply(request).after(Duration::from_millis(20))).await;
        world.server.forget_bodies();
        let hook = "[[hooks]]\nevent = 'PreToolUse'\ncommand = 'true'\n";
        world.config(&format!("{hook}[permission]\nmode = 'yolo'\ndeny = ['bash(touch {FORBIDDEN})']\n"));
        Self { world, mind }
    }

    /// Starts the goal with this number, and waits until the session has a file.
    pub async fn start(&self, pi: &mut Rpc, number: usize) -> Records {
        pi.say(&format!("/goal --tokens 100m {OBJECTIVE}{number:04}")).await;
        let state = pi.state().await;
        let records = Records::new(self, &state);
        until("the session's file", || records.file.exists()).await;
        records
    }

    pub fn steps(&self) -> usize {
        self.mind.taken.lock().unwrap().values().sum()
    }

    pub async fn goes_on_for(&self, steps: usize) {
        let wanted = self.steps() + steps;
        until("the goal to go on", || self.steps() >= wanted).await;
    }

    pub fn wind_up(&self) {
        self.mind.enough.store(0, Ordering::Relaxed);
    }
}

impl Mind {
    fn reply(&self, request: &Request) -> Reply {
        let system = request.system();
        if system.contains("You are a subagent") {
            return match request.tool_results().is_empty() {
                true => Reply::call("bash", json!({ "command": "sleep 0.05" })),
                false => Reply::text(format!("answer to {}", request.prompts()[0])),
            };
        }
        let Some(at) = system.find(OBJECTIVE).filter(|_| !request.latest().contains("goal is complete")) else {
            return Reply::text("Noted.");
        };
        let objective = &system[at..][..OBJECTIVE.len() + 4];
        let step = *self.taken.lock().unwrap().entry(objective.into()).and_modify(|step| *step += 1).or_insert(1);
        if step > self.enough.load(Ordering::Relaxed) {
            return Reply::call("update_goal", json!({ "status": "complete" }));
        }
        let item = |part: &str| format!("{objective}-{step}-{part}");
        match step % ROUND {
            1 => Reply::call("run_background", json!({ "prompt": item("aside") })),
            2 => Reply::call("run_background", json!({ "command": format!("sleep 0.2; echo {step}") })),
            3 => Reply::call(
                "agent_swarm",
                json!({ "description": "parts", "prompt_template": "{{item}}", "items": [item("a"), item("b")] }),
            ),
            4 => Reply::call("bash", json!({ "command": format!("touch {FORBIDDEN}") })),
            5 => Reply::call("bash", json!({ "command": format!("echo {step}") })),
            _ => Reply::text("So far, so good."),
        }
    }
}
