use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use reins_core::glance::{MemberGlance, Phase, SwarmGlance};
use reins_core::services::Workers;
use reins_core::terminal::{EditorLook, EditorState, Key, Place, Surface, Terminal, Viewport};
use reins_core::testing::Fake;
use reins_core::view::{Line, plain};
use reins_core::{Agent, AgentId, Harness, Module, Result, StartReason, Usage};
use reins_screen::Screen;
use tokio::sync::{mpsc, watch};

#[derive(Default)]
pub struct Seen {
    /// The open surfaces, oldest first.
    open: Vec<(Place, String, mpsc::UnboundedSender<Key>)>,
    pub frames: usize,
    pub editor: EditorLook,
    pub swarm: Option<SwarmGlance>,
    /// How often the swarms were looked at.
    pub looks: usize,
}

/// Both the terminal and the swarm module.
#[derive(Clone, Default)]
pub struct Stage {
    seen: Arc<Mutex<Seen>>,
    pub viewport: watch::Sender<Viewport>,
    pub footer: watch::Sender<BTreeMap<String, String>>,
    changes: watch::Sender<()>,
}

pub struct Rig {
    pub fake: Arc<Fake>,
    pub harness: Harness,
    pub stage: Stage,
}

pub async fn wait(seconds: f64) {
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
}

impl Rig {
    /// Each of `files` has a path from the scratch folder, which holds `agent` and `project`.
    pub async fn new(files: &[(&str, &str)]) -> Self {
        let (fake, stage) = (Fake::new(), Stage::default());
        for (path, text) in files {
            let path = fake.cwd().with_file_name(path);
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
        }
        stage.viewport.send_replace(Viewport { columns: 80, rows: 24, ..Viewport::default() });
        fake.record().terminal = Some(Arc::new(stage.clone()));
        let harness =
            fake.open("s", StartReason::Opened, vec![Arc::new(Screen::default()), Arc::new(stage.clone())]).await;
        Self { fake, harness, stage }
    }

    pub fn notices(&self) -> Vec<String> {
        self.fake.record().notices.clone()
    }
}

impl Stage {
    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        let mut seen = self.seen.lock().unwrap();
        seen.open.retain(|surface| !surface.2.is_closed());
        seen
    }

    pub fn shown(&self, place: Place) -> Option<String> {
        self.seen().open.iter().find(|surface| surface.0 == place).map(|surface| surface.1.clone())
    }

    pub fn press(&self, key: Key) {
        self.seen().open.last().unwrap().2.send(key).unwrap();
    }

    /// Has a swarm of one member be in this phase.
    pub fn set_swarm(&self, phase: Phase) {
        let member = MemberGlance {
            agent: AgentId("agent-1".into()),
            kind: "coder".into(),
            label: "a.rs".into(),
            model: "fake/model".into(),
            phase,
            detail: None,
            started: None,
            ended: None,
            tool_calls: 0,
            usage: Usage::default(),
            answer: String::new(),
            transcript: Default::default(),
        };
        let swarm =
            SwarmGlance { number: 1, is_running: phase != Phase::Done, members: vec![member], ..Default::default() };
        self.seen().swarm = Some(swarm);
        self.changes.send_replace(());
    }
}

#[async_trait]
impl Terminal for Stage {
    fn viewport(&self) -> watch::Receiver<Viewport> {
        self.viewport.subscribe()
    }

    fn open(&self, place: Place) -> Box<dyn Surface> {
        let (sender, keys) = mpsc::unbounded_channel();
        self.seen().open.push((place, String::new(), sender));
        Box::new(Sheet(self.clone(), place, keys))
    }

    fn take_footer(&self) -> watch::Receiver<BTreeMap<String, String>> {
        self.footer.subscribe()
    }

    fn dress_editor(&self, look: EditorLook) {
        self.seen().editor = look;
    }

    async fn editor_state(&self) -> Result<EditorState> {
        Ok(EditorState::default())
    }

    fn since_last_key(&self) -> Option<Duration> {
        None
    }
}

struct Sheet(Stage, Place, mpsc::UnboundedReceiver<Key>);

#[async_trait]
impl Surface for Sheet {
    fn draw(&mut self, lines: &[Line]) {
        let mut seen = self.0.seen();
        seen.frames += 1;
        seen.open.iter_mut().find(|surface| surface.0 == self.1).unwrap().1 = plain(lines);
    }

    async fn key(&mut self) -> Key {
        self.2.recv().await.unwrap()
    }
}

impl Module for Stage {
    fn name(&self) -> &'static str {
        "swarm"
    }

    fn workers(&self) -> Option<&dyn Workers> {
        Some(self)
    }
}

#[async_trait]
impl Workers for Stage {
    fn live_swarms(&self) -> Vec<SwarmGlance> {
        let mut seen = self.seen();
        seen.looks += 1;
        seen.swarm.iter().filter(|swarm| swarm.is_running).cloned().collect()
    }

    fn swarms(&self, _: &Harness, _: u32) -> Result<Vec<SwarmGlance>> {
        Ok(self.seen().swarm.iter().cloned().collect())
    }

    fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    fn running(&self) -> Vec<Agent> {
        Vec::new()
    }

    fn is_read_only(&self, _: &Harness, _: &str) -> bool {
        false
    }

    fn kind_of(&self, _: &Harness, _: &AgentId) -> Option<String> {
        None
    }

    fn abort_all(&self, _: &str) {}

    fn resume_parked(&self, _: &Harness) -> Result<bool> {
        Ok(false)
    }

    fn stop_member(&self, _: &Harness, _: &AgentId) -> bool {
        false
    }

    async fn steer(&self, _: &AgentId, _: &str) -> Result<()> {
        Ok(())
    }
}
