//! The HTTP server: admits or refuses each request, asks the script, and keeps a log.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::{Ending, Reply, Request};

/// Limits that the server enforces with a 429, and never states.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub at_once: Option<usize>,
    pub per_second: Option<usize>,
}

/// One entry of the log.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub at: Instant,
    pub request: Arc<Request>,
    /// `None` if the limits refused it.
    pub reply: Option<Reply>,
    /// Input and output tokens, as reported to the client.
    pub usage: (u64, u64),
}

#[derive(Default)]
struct Log {
    exchanges: Vec<Exchange>,
    serving: usize,
    most_at_once: usize,
    forgets_bodies: bool,
}

struct Shared {
    limits: Limits,
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    log: watch::Sender<Log>,
}

/// Stops listening when dropped.
pub struct Server {
    url: String,
    shared: Arc<Shared>,
    listener: JoinHandle<io::Result<()>>,
}

impl Server {
    pub async fn start(limits: Limits, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let shared = Arc::new(Shared { limits, script: Box::new(script), log: watch::Sender::default() });
        let routes = Router::new().route("/v1/chat/completions", axum::routing::post(complete));
        let routes = routes.layer(DefaultBodyLimit::disable()).with_state(shared.clone());
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        Ok(Self { url, shared, listener: tokio::spawn(axum::serve(listener, routes).into_future()) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn log(&self) -> Vec<Exchange> {
        self.shared.log.borrow().exchanges.clone()
    }

    /// From now on the log keeps only the size of each request, since long runs would fill the memory.
    pub fn forget_bodies(&self) {
        self.shared.log.send_modify(|log| log.forgets_bodies = true);
    }

    pub fn most_at_once(&self) -> usize {
        self.shared.log.borrow().most_at_once
    }

    /// Waits until the log meets `condition`.
    pub async fn wait_for(&self, condition: impl Fn(&[Exchange]) -> bool) {
        let met = self.shared.log.subscribe().wait_for(|log| condition(&log.exchanges)).await.map(drop);
        met.expect("the server holds the sender");
    }

    /// Makes `scripted/model` Pi's default model in `agent_dir`. `scripted/mini` costs a tenth as much.
    pub fn configure_pi(&self, agent_dir: &Path) -> io::Result<()> {
        let models = [("model", 1.0), ("mini", 0.1)].map(|(id, price)| {
            let cost = json!({ "input": price, "output": 4.0 * price, "cacheRead": 0, "cacheWrite": 0 });
            json!({ "id": id, "contextWindow": 1_000_000, "maxTokens": 8192, "cost": cost })
        });
        let provider = json!({ "baseUrl": self.url, "api": "openai-completions", "apiKey": "none", "models": models });
        let settings =
            json!({ "defaultProvider": "scripted", "defaultModel": "model", "enableInstallTelemetry": false });
        std::fs::create_dir_all(agent_dir)?;
        std::fs::write(agent_dir.join("models.json"), json!({ "providers": { "scripted": provider } }).to_string())?;
        std::fs::write(agent_dir.join("settings.json"), settings.to_string())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

/// Counts a request as being served until its reply ends or its client leaves.
struct Serving(Arc<Shared>);

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.log.send_modify(|log| log.serving -= 1);
    }
}

async fn complete(State(shared): State<Arc<Shared>>, body: Bytes) -> Response {
    let Ok(json) = serde_json::from_slice(&body) else { return error(400, "the body is not JSON", None) };
    let request = Arc::new(Request { body: json, bytes: body.len() });
    let mut admitted = None;
    shared.log.send_modify(|log| {
        let at = Instant::now();
        let recent = log.exchanges.iter().rev().take_while(|earlier| at - earlier.at < Duration::from_secs(1));
        let over = shared.limits.at_once.is_some_and(|most| log.serving >= most)
            || shared
                .limits
                .per_second
                .is_some_and(|most| recent.filter(|earlier| earlier.reply.is_some()).count() >= most);
        let reply = (!over).then(|| (shared.script)(&request));
        let usage = reply.as_ref().map_or((0, 0), |reply| reply.usage(request.bytes));
        log.serving += usize::from(!over);
        log.most_at_once = log.most_at_once.max(log.serving);
        admitted = reply.clone().map(|reply| (log.exchanges.len(), reply, usage));
        let request =
            if log.forgets_bodies { Arc::new(Request { body: Value::Null, ..*request }) } else { request.clone() };
        log.exchanges.push(Exchange { at, request, reply, usage });
    });
    let Some((serial, reply, usage)) = admitted else { return error(429, "Rate limit exceeded", Some(1)) };
    let serving = Serving(shared);
    if let Some(latch) = &reply.latch {
        latch.opened().await;
    }
    pause(reply.latency).await;
    if let Ending::Error { status, retry_after } = reply.ending {
        return error(status, &reply.text, retry_after);
    }
    let events = stream::iter(reply.events(serial, request.model(), usage)).then(move |event| {
        let _held_by_the_stream = &serving;
        async move {
            pause(reply.word_interval).await;
            Ok::<_, Infallible>(event)
        }
    });
    let silence = stream::pending().take(usize::from(reply.ending == Ending::Silent));
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(events.chain(silence))).into_response()
}

/// Even a sleep of zero waits for the timer's next millisecond.
async fn pause(time: Duration) {
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

fn error(status: u16, message: &str, retry_after: Option<u64>) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let body = json!({ "error": { "message": message } }).to_string();
    let retry_after = retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);
    (status, [(header::CONTENT_TYPE, "application/json")], retry_after, body).into_response()
}
