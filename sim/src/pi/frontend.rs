//! What Pi does with the engine's orders about the main session.

use std::future::ready;

use async_trait::async_trait;
use reins_core::{AgentId, Error, Frontend, Level, Message, ModelId, Question, Reply, Result, Session, Usage};
use serde_json::Value;

use super::{Abort, Bridge};
use crate::dice;

#[async_trait]
impl Session for Bridge {
    async fn prompt(&self, _text: &str) -> Result<Reply> {
        Err(Error::host("the simulated user types every prompt"))
    }

    async fn steer(&self, text: &str) -> Result<()> {
        self.prompt(text).await.map(drop)
    }
}

#[async_trait]
impl Frontend for Bridge {
    fn notify(&self, level: Level, text: &str) {
        let text = text.to_owned();
        self.order(move |pi| {
            pi.world.trace("notice", format_args!("{level:?}: {text}"));
            pi.saved().heard.notice(&pi.world, &text);
        });
    }

    fn set_status(&self, _key: &str, _text: Option<&str>) {}

    fn show_progress(&self, _key: &str, _text: &str) {}

    fn has_ui(&self) -> bool {
        true
    }

    async fn ask(&self, question: Question) -> Result<Option<String>> {
        self.call(|pi| {
            pi.world.step("dialog", format_args!("{question:?}"));
            async move {
                // Often for longer than an ask waits.
                dice::pause(5.0..3000.0).await;
                if let Question::Select { options, .. } = question { options.into_iter().next() } else { None }
            }
        })
        .await
    }

    async fn wake(&self, ids: Vec<String>, messages: Vec<Message>) -> Result<bool> {
        let carried = self.link.engine().map(|engine| engine.harness.wakes().carried()).unwrap_or_default();
        let keys = carried.into_iter().map(|(pending, _)| pending.wake.key).collect();
        self.call(move |pi| pi.wake(ids, keys, messages)).await
    }

    async fn delivered(&self, mut ids: Vec<String>) -> Result<Vec<String>> {
        self.call(|pi| {
            let saved = pi.saved();
            ids.retain(|id| saved.ids.contains(id));
            ready(ids)
        })
        .await
    }

    async fn compact(&self, _instructions: &str) -> Result<bool> {
        self.call(|pi| pi.compact_if_free()).await
    }

    fn add_context(&self, _message: Message) {}

    fn interrupt(&self) {
        self.order(|pi| pi.abort(Abort::Interrupt));
    }

    fn emit(&self, _channel: &str, _data: &Value) {}

    fn quit(&self) {}

    fn reopen(&self) {}

    fn point(&self, topic: &str, revision: &str) {
        let (topic, revision) = (topic.to_owned(), revision.to_owned());
        self.order(move |pi| {
            let saved = &mut *pi.saved();
            saved.ids.insert(revision.clone());
            saved.pointers.insert(topic, revision);
        });
    }

    async fn pointers(&self) -> Result<Option<reins_core::branch::Pointers>> {
        self.call(|pi| ready(Some(pi.saved().pointers.clone()))).await
    }

    async fn peer_entry(&self, _entry_type: &str) -> Result<Option<Value>> {
        self.call(|_| ready(None)).await
    }

    fn add_tools(&self, _names: &[&str]) {}

    fn add_usage(&self, _agent: &AgentId, _model: &ModelId, usage: Usage) {
        self.order(move |pi| pi.saved().books.credited += usage.tokens());
    }
}
