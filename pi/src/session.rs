//! Pi's sessions, main and worker, behind `reins-core`'s traits.

use std::sync::Arc;

use async_trait::async_trait;
use reins_core::link::Link;
use reins_core::terminal::Terminal;
use reins_core::text::for_terminal;
use reins_core::{
    AgentId, Door, Extension, Frontend, Level, Message, ModelId, Question, Reply, Result, Session, Usage, Worker,
};

use crate::Notices;
use crate::host::Seats;
use crate::terminal::PiTerminal;
use crate::wire::Order;

pub(crate) struct PiSession<Role> {
    link: Arc<Link>,
    agent: AgentId,
    role: Role,
}

#[async_trait]
impl<Role: Send + Sync> Session for PiSession<Role> {
    async fn prompt(&self, text: &str) -> Result<Reply> {
        self.link.call(Order::Prompt { agent: &self.agent, text }).await
    }

    async fn steer(&self, text: &str) -> Result<()> {
        self.link.call(Order::Steer { agent: &self.agent, text }).await
    }
}

pub(crate) type PiWorker = PiSession<Seated>;

/// Holds a worker's seat for as long as it is open.
pub(crate) struct Seated {
    link: Arc<Link>,
    seats: Seats,
    agent: AgentId,
}

impl Drop for Seated {
    fn drop(&mut self) {
        if self.seats.all().remove(&self.agent).is_some() {
            self.link.note(Order::Close { agent: &self.agent });
        }
    }
}

impl PiWorker {
    pub(crate) fn new(link: Arc<Link>, seats: Seats, seat: Arc<dyn Door>) -> Self {
        let agent = seat.agent_id().clone();
        seats.all().insert(agent.clone(), seat);
        Self { role: Seated { link: link.clone(), seats, agent: agent.clone() }, link, agent }
    }
}

#[async_trait]
impl Worker for PiWorker {
    async fn close(&self) -> Result<String> {
        // With its seat gone, nothing more of this worker's passes the gate.
        self.role.seats.all().remove(&self.agent);
        self.link.call(Order::Close { agent: &self.agent }).await
    }
}

pub(crate) type PiFrontend = PiSession<Audience>;

pub(crate) enum Audience {
    Terminal(Arc<PiTerminal>),
    /// Whoever runs Pi in another mode. In print mode they can be told things, but not asked.
    Pi {
        has_ui: bool,
    },
    Program(Notices),
}

impl PiFrontend {
    pub(crate) fn new(link: Arc<Link>, audience: Audience) -> Self {
        Self { link, agent: AgentId::main(), role: audience }
    }
}

#[async_trait]
impl Frontend for PiFrontend {
    fn notify(&self, level: Level, text: &str) {
        let text = for_terminal(text);
        if matches!(level, Level::Warning | Level::Error) {
            tracing::warn!("{text}");
        }
        match &self.role {
            Audience::Program(notices) => notices(level, &text),
            Audience::Terminal(_) | Audience::Pi { .. } => self.link.note(Order::Notify { level, text }),
        }
    }

    fn set_status(&self, key: &str, text: Option<&str>) {
        let text = text.map(for_terminal);
        match &self.role {
            Audience::Terminal(terminal) => terminal.set_status(key, text),
            Audience::Pi { .. } | Audience::Program(_) => self.link.note(Order::SetStatus { key, text }),
        }
    }

    fn show_progress(&self, key: &str, text: &str) {
        self.link.note(Order::ShowProgress { key, text: for_terminal(text) });
    }

    fn has_ui(&self) -> bool {
        matches!(self.role, Audience::Terminal(_) | Audience::Pi { has_ui: true })
    }

    fn terminal(&self) -> Option<Arc<dyn Terminal>> {
        if let Audience::Terminal(terminal) = &self.role { Some(terminal.clone()) } else { None }
    }

    fn alert(&self, title: &str, text: &str) {
        if let Audience::Terminal(terminal) = &self.role {
            terminal.alert(title, text);
        }
    }

    async fn other_extensions(&self) -> Result<Vec<Extension>> {
        self.link.call(Order::OtherExtensions).await
    }

    async fn ask(&self, question: Question) -> Result<Option<String>> {
        if self.has_ui() { self.link.call(Order::Ask { question }).await } else { Ok(None) }
    }

    async fn wake(&self, ids: Vec<String>, messages: Vec<Message>) -> Result<bool> {
        self.link.call(Order::Wake { ids, messages: messages.into_iter().map(drawable).collect() }).await
    }

    async fn delivered(&self, ids: Vec<String>) -> Result<Vec<String>> {
        self.link.call(Order::Delivered { ids }).await
    }

    async fn compact(&self, instructions: &str) -> Result<bool> {
        self.link.call(Order::Compact { instructions }).await
    }

    fn add_context(&self, message: Message) {
        self.link.note(Order::AddContext { message: drawable(message) });
    }

    fn interrupt(&self) {
        self.link.note(Order::Interrupt);
    }

    fn emit(&self, channel: &str, data: &serde_json::Value) {
        self.link.note(Order::Emit { channel, data });
    }

    fn quit(&self) {
        self.link.note(Order::Quit);
    }

    fn reopen(&self) {
        self.link.note(Order::Reopen);
    }

    fn point(&self, topic: &str, revision: &str) {
        self.link.note(Order::Point { topic, revision });
    }

    async fn pointers(&self) -> Result<Option<reins_core::branch::Pointers>> {
        self.link.call(Order::Pointers).await
    }

    async fn peer_entry(&self, entry_type: &str) -> Result<Option<serde_json::Value>> {
        self.link.call(Order::PeerEntry { entry_type }).await
    }

    fn add_tools(&self, names: &[&str]) {
        self.link.note(Order::AddTools { names: names.to_vec() });
    }

    fn add_usage(&self, agent: &AgentId, model: &ModelId, usage: Usage) {
        self.link.note(Order::AddUsage { agent, model, usage });
    }
}

/// Pi draws a visible message as it is.
fn drawable(message: Message) -> Message {
    if message.visible { Message { text: for_terminal(&message.text), ..message } } else { message }
}
