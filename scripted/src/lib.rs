//! A scripted model behind OpenAI's chat-completions protocol, on loopback.
//!
//! ```
//! # #[tokio::main] async fn main() -> std::io::Result<()> {
//! use reins_scripted::{Limits, Reply, Server};
//!
//! let server = Server::start(Limits::default(), |request| match request.tool_results().len() {
//!     0 => Reply::call("read", serde_json::json!({ "path": "README.md" })),
//!     _ => Reply::text("I have read it."),
//! })
//! .await?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! # Ok(()) }
//! ```

mod reply;
mod request;
mod server;

pub use reply::{Ending, Latch, Reply};
pub use request::Request;
pub use server::{Exchange, Limits, Server};
