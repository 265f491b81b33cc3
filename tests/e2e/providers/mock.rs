//! A provider on loopback that speaks one of Pi's wire protocols. It refuses once for each shape that a prompt names.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};

use super::shapes::{self, Shape};
use crate::support::{Value, World, json};

pub const ANSWER: &str = "Answered.";

#[derive(Clone, Copy, Debug)]
pub enum Api {
    Anthropic,
    Responses,
    Completions,
    Google,
}

impl Api {
    pub fn shapes(self) -> Vec<Shape> {
        match self {
            Self::Anthropic => shapes::anthropic(),
            Self::Responses | Self::Completions => shapes::openai(),
            Self::Google => shapes::google(),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic-messages",
            Self::Responses => "openai-responses",
            Self::Completions => "openai-completions",
            Self::Google => "google-generative-ai",
        }
    }

    fn answer(self) -> Vec<Value> {
        let usage = json!({ "input_tokens": 10, "output_tokens": 2 });
        match self {
            Self::Anthropic => vec![
                json!({ "type": "message_start", "message": { "id": "m", "model": "model", "usage": usage } }),
                json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
                json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": ANSWER } }),
                json!({ "type": "content_block_stop", "index": 0 }),
                json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage }),
                json!({ "type": "message_stop" }),
            ],
            Self::Responses => {
                let item = |content| json!({ "type": "message", "id": "m", "role": "assistant", "content": content });
                let whole = item(json!([{ "type": "output_text", "text": ANSWER }]));
                vec![
                    json!({ "type": "response.output_item.added", "output_index": 0, "item": item(json!([])) }),
                    json!({ "type": "response.output_item.done", "output_index": 0, "item": whole }),
                    json!({ "type": "response.completed", "response": { "status": "completed", "usage": usage } }),
                ]
            }
            Self::Completions => vec![json!({
                "choices": [{ "delta": { "content": ANSWER }, "finish_reason": "stop" }],
                "usage": { "prompt_tokens": 10, "completion_tokens": 2 },
            })],
            Self::Google => vec![json!({
                "candidates": [{ "content": { "parts": [{ "text": ANSWER }] }, "finishReason": "STOP" }],
                "usageMetadata": { "promptTokenCount": 10, "candidatesTokenCount": 2, "totalTokenCount": 12 },
            })],
        }
    }

    fn refusal(self, shape: &Shape) -> Response {
        match (shape.status, self) {
            (200, Self::Responses) => {
                let response = json!({ "status": "failed", "error": shape.body["error"] });
                stream(&[json!({ "type": "response.failed", "response": response })])
            }
            (200, _) => stream(std::slice::from_ref(&shape.body)),
            (status, _) => {
                let headers = AppendHeaders(shape.header);
                let kind = [("content-type", "application/json")];
                (StatusCode::from_u16(status).unwrap(), kind, headers, shape.body.to_string()).into_response()
            }
        }
    }
}

fn stream(events: &[Value]) -> Response {
    let event = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        format!("{}data: {event}\n\n", name.unwrap_or_default())
    };
    ([("content-type", "text/event-stream")], events.iter().map(event).collect::<String>()).into_response()
}

pub fn prompt_for(shape: &Shape) -> String {
    format!("({})", shape.name)
}

/// When each request came, with the shape that it named last.
#[derive(Clone, Default)]
pub struct Mock(Arc<Mutex<Vec<Served>>>);

type Served = (Option<&'static str>, Instant);

impl Mock {
    /// Becomes the world's only provider.
    pub async fn start(world: &World, api: Api) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let provider = json!({
            "baseUrl": format!("http://{}", listener.local_addr().unwrap()), "api": api.name(), "apiKey": "none",
            "models": [{ "id": "model", "contextWindow": 1_000_000, "maxTokens": 8192 }],
        });
        world.write(world.agent_dir.join("models.json"), json!({ "providers": { "scripted": provider } }).to_string());
        let (mock, shapes) = (Self::default(), api.shapes());
        let log = mock.clone();
        let serve = async move |body: String| {
            let named = shapes.iter().filter_map(|shape| Some((body.rfind(&prompt_for(shape))?, shape)));
            let shape = named.max_by_key(|(at, _)| *at).map(|(_, shape)| shape);
            let refused = shape.filter(|shape| log.requests_for(shape).is_empty());
            log.0.lock().unwrap().push((shape.map(|shape| shape.name), Instant::now()));
            refused.map_or_else(|| stream(&api.answer()), |shape| api.refusal(shape))
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
        mock
    }

    pub fn requests_for(&self, shape: &Shape) -> Vec<Instant> {
        self.0.lock().unwrap().iter().filter(|(name, _)| *name == Some(shape.name)).map(|(_, at)| *at).collect()
    }
}
