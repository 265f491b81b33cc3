//! A request, as a script reads it.

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub body: Value,
    /// The size of the body as it was sent.
    pub bytes: usize,
}

impl Request {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    pub fn messages(&self) -> &[Value] {
        list(&self.body["messages"])
    }

    /// The texts of the messages with this role, in order.
    pub fn texts(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(text_of).collect()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.texts("user")
    }

    pub fn tool_results(&self) -> Vec<String> {
        self.texts("tool")
    }

    pub fn latest_tool_result(&self) -> Option<String> {
        self.messages().iter().rfind(|message| message["role"] == "tool").map(text_of)
    }

    pub fn system(&self) -> String {
        [self.texts("system"), self.texts("developer")].concat().join("\n")
    }

    /// The text of the last message, whoever wrote it.
    pub fn latest(&self) -> String {
        self.messages().last().map(text_of).unwrap_or_default()
    }

    pub fn ends_with_tool_result(&self) -> bool {
        self.messages().last().is_some_and(|message| message["role"] == "tool")
    }

    pub fn tools(&self) -> Vec<&str> {
        list(&self.body["tools"]).iter().filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(message: &Value) -> String {
    let content = &message["content"];
    content.as_str().into_iter().chain(list(content).iter().filter_map(|part| part["text"].as_str())).collect()
}
