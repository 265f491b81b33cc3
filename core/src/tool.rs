//! Tools: those that modules offer, and calls to any tool as the gate sees them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ToolCall {
    pub id: String,
    pub tool: String,
    pub input: Value,
}

impl ToolCall {
    /// The argument `name`, if it is a string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.input.get(name)?.as_str()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Verdict {
    Allow,
    /// Allowed, but its result goes through [`Module::review_result`](crate::Module::review_result) first.
    Review,
    /// As `Review`, and these arguments are set on the call before it runs.
    Amend {
        arguments: serde_json::Map<String, Value>,
    },
    /// The model gets the reason as the tool's error.
    Deny {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
    /// Left out of requests until [`Frontend::add_tools`](crate::Frontend::add_tools) names it.
    pub deferred: bool,
    /// The calls of a response that holds this one are judged and run one by one, in order.
    pub sequential: bool,
}

impl ToolSpec {
    /// A tool that takes an `Input`, whose fields' doc comments describe the parameters to the model.
    pub fn new<Input: JsonSchema>(name: &str, description: &str) -> Self {
        let settings = SchemaSettings::draft07().with(|settings| {
            settings.meta_schema = None;
            settings.inline_subschemas = true;
        });
        let mut schema =
            settings.with_transform(RecursiveTransform(tighten)).into_generator().into_root_schema_for::<Input>();
        schema.remove("description");
        Self {
            name: name.into(),
            description: description.into(),
            parameters: schema.to_value(),
            deferred: false,
            sequential: false,
        }
    }

    #[must_use]
    pub fn sequential(self) -> Self {
        Self { sequential: true, ..self }
    }

    #[must_use]
    pub fn deferred(self) -> Self {
        Self { deferred: true, ..self }
    }
}

/// Every request pays for a schema, so it keeps only what a model needs. Modules check the rest, with better errors.
fn tighten(schema: &mut Schema) {
    for noise in ["title", "format", "minimum", "default"] {
        schema.remove(noise);
    }
    if schema.get("additionalProperties").is_some_and(Value::is_boolean) {
        schema.remove("additionalProperties");
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only, null] = types.as_slice()
        && null == "null"
    {
        let only = only.clone();
        schema.insert("type".into(), only);
    }
}

/// One call of a module's tool.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// Unique, and the same when the call is made again because the engine restarted under it.
    pub key: String,
    pub call: ToolCall,
    /// Fires when the user interrupts. The tool should still return what it has.
    pub interrupted: CancellationToken,
}

impl Invocation {
    pub fn input<Input: DeserializeOwned>(&self) -> Result<Input> {
        serde_path_to_error::deserialize(&self.call.input).map_err(|error| {
            Error::usage(format!("bad arguments for {}: {error}", self.call.tool))
                .help("correct them and call it again")
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ToolOutput {
    pub text: String,
    pub is_error: bool,
    /// End the agent's run with this result, with no further request.
    pub ends_run: bool,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}
