//! What a script answers, and how that looks on the wire.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;

/// Holds back replies until it is opened. Clones share one latch.
#[derive(Clone, Debug, Default)]
pub struct Latch(watch::Sender<bool>);

impl Latch {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub fn is_open(&self) -> bool {
        *self.0.borrow()
    }

    pub(crate) async fn opened(&self) {
        self.0.subscribe().wait_for(|open| *open).await.map(drop).expect("the latch holds the sender");
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Whole,
    /// The model reached its output limit.
    Length,
    /// Whole, but with no usage reported.
    Unmetered,
    /// The stream closes with no finish reason.
    Dropped,
    /// The stream stays open and sends nothing more.
    Silent,
    /// An HTTP error, whose message is the reply's text.
    Error { status: u16, retry_after: Option<u64> },
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    /// Tool names with their arguments.
    pub calls: Vec<(String, Value)>,
    pub ending: Ending,
    /// The wait before the first byte.
    pub latency: Duration,
    /// The wait after each word of the text.
    pub word_interval: Duration,
    /// No byte is sent before this opens.
    pub latch: Option<Latch>,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::default().and_call(tool, arguments)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::text(message).ending(Ending::Error { status, retry_after: None })
    }

    #[must_use]
    pub fn and_call(mut self, tool: &str, arguments: Value) -> Self {
        self.calls.push((tool.into(), arguments));
        self
    }

    #[must_use]
    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    #[must_use]
    pub fn after(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    #[must_use]
    pub fn once(self, latch: &Latch) -> Self {
        Self { latch: Some(latch.clone()), ..self }
    }

    /// Input and output tokens, at four bytes each. Only a reply that ends properly reports any.
    pub(crate) fn usage(&self, request_bytes: usize) -> (u64, u64) {
        let written =
            self.text.len() + self.calls.iter().map(|(_, arguments)| arguments.to_string().len()).sum::<usize>();
        let reported = matches!(self.ending, Ending::Whole | Ending::Length);
        if reported { (request_bytes as u64 / 4, written as u64 / 4 + 1) } else { (0, 0) }
    }

    /// The server-sent events, with the text a word at a time.
    pub(crate) fn events(&self, serial: usize, model: &str, (input, output): (u64, u64)) -> Vec<String> {
        let event = |delta: Value, finish: Option<&str>| {
            let usage = finish.filter(|_| self.ending != Ending::Unmetered).map(
                |_| json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output }),
            );
            let choices = [json!({ "index": 0, "delta": delta, "finish_reason": finish })];
            let chunk = json!({ "id": format!("chatcmpl-{serial}"), "object": "chat.completion.chunk", "model": model, "choices": choices, "usage": usage });
            format!("data: {chunk}\n\n")
        };
        let words = self.text.split_inclusive(' ').map(|word| json!({ "content": word }));
        let calls = self.calls.iter().enumerate().map(|(index, (name, arguments))| {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            json!({ "tool_calls": [{ "index": index, "id": format!("call_{serial}_{index}"), "type": "function", "function": function }] })
        });
        let mut events: Vec<_> = [json!({ "role": "assistant" })]
            .into_iter()
            .chain(words)
            .chain(calls)
            .map(|delta| event(delta, None))
            .collect();
        let finish = match self.ending {
            Ending::Whole | Ending::Unmetered if self.calls.is_empty() => "stop",
            Ending::Whole | Ending::Unmetered => "tool_calls",
            Ending::Length => "length",
            Ending::Dropped | Ending::Silent | Ending::Error { .. } => return events,
        };
        events.push(event(json!({}), Some(finish)) + "data: [DONE]\n\n");
        events
    }
}
