//! How Anthropic, OpenAI and Google say no, and what each way means.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pi_reins::core::FailureKind::{self, Lasting, Quota, RateLimit, Transient};

use crate::support::{Value, json};

const HOUR: u64 = 3600;

#[derive(Clone, Debug)]
pub struct Shape {
    pub name: &'static str,
    /// With 200, the error comes as an event of the stream.
    pub status: u16,
    pub header: Option<(&'static str, &'static str)>,
    pub body: Value,
    /// `None` if the conversation is too long.
    pub kind: Option<FailureKind>,
    pub delay: Option<Duration>,
}

impl Shape {
    fn new(name: &'static str, status: u16, body: Value, kind: impl Into<Option<FailureKind>>) -> Self {
        Self { name, status, header: None, body, kind: kind.into(), delay: None }
    }

    fn with_header(self, name: &'static str, value: &'static str) -> Self {
        Self { header: Some((name, value)), ..self }
    }

    fn asks_for(self, seconds: u64) -> Self {
        Self { delay: Some(Duration::from_secs(seconds)), ..self }
    }
}

pub fn anthropic() -> Vec<Shape> {
    let error = |kind: &str, message: &str| json!({ "type": "error", "error": { "type": kind, "message": message } });
    let (limited, invalid) = (|text| error("rate_limit_error", text), |text| error("invalid_request_error", text));
    let reset = (Timestamp::now() + SignedDuration::from_hours(50)).strftime("%F at %H:%M");
    let capped = format!("You have reached your specified API usage limits. You will regain access on {reset} UTC.");
    let busy = "This request would exceed the rate limit for your organization of 20,000 input tokens per minute.";
    let plan = "This request would exceed your account's rate limit. Please try again later.";
    vec![
        Shape::new("tokens-a-minute", 429, limited(busy), RateLimit).with_header("retry-after", "1").asks_for(1),
        Shape::new("plan-used-up", 429, limited(plan), Quota).with_header("retry-after", "7200").asks_for(2 * HOUR),
        Shape::new("own-spend-cap", 400, invalid(&capped), Quota).asks_for(50 * HOUR),
        Shape::new("tier-spend-cap", 429, limited(&capped), Quota).asks_for(50 * HOUR),
        Shape::new("no-credit", 400, invalid("Your credit balance is too low to access the Anthropic API."), Quota),
        Shape::new("not-on-plan", 429, limited("Extra usage is required for long context requests."), Lasting),
        Shape::new("overloaded", 529, error("overloaded_error", "Overloaded"), Transient),
        Shape::new("overloaded-in-stream", 200, error("overloaded_error", "Overloaded"), Transient),
        Shape::new("limited-in-stream", 200, limited("Rate limited"), RateLimit),
        Shape::new("bad-key", 401, error("authentication_error", "invalid x-api-key"), Lasting),
        Shape::new("too-long", 400, invalid("prompt is too long: 213462 tokens > 200000 maximum"), None),
        Shape::new("too-large", 413, error("request_too_large", "Request exceeds the maximum size"), None),
    ]
}

pub fn openai() -> Vec<Shape> {
    let error = |code: &str, message: &str| json!({ "error": { "message": message, "type": code, "code": code } });
    let limited = |text| error("rate_limit_exceeded", text);
    let tokens = "Rate limit reached for gpt-5 on tokens per min (TPM): Limit 30000, Used 29000, Requested 1500.";
    let worded = "Rate limit reached for gpt-5 on requests per min (RPM): Limit 3. Please try again in 1s. You can \
        increase your rate limit by adding a payment method at https://platform.openai.com/account/billing.";
    let daily = "Rate limit reached for gpt-5 on tokens per day (TPD): Limit 900000. Please try again in 3h20m0s.";
    let oversized = "Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 37313. \
        The input or output tokens must be reduced in order to run successfully.";
    let spent = || error("insufficient_quota", "You exceeded your current quota, please check your plan and billing.");
    let too_long = error("context_length_exceeded", "Your input exceeds the context window of this model.");
    vec![
        Shape::new("tokens-a-minute", 429, limited(tokens), RateLimit)
            .with_header("retry-after-ms", "1000")
            .asks_for(1),
        Shape::new("requests-a-minute", 429, limited(worded), RateLimit).asks_for(1),
        Shape::new("at-once", 429, limited(tokens), RateLimit).with_header("retry-after", "0"),
        Shape::new("tokens-a-day", 429, limited(daily), Quota).asks_for(3 * HOUR + 1200),
        Shape::new("larger-than-a-minute", 429, limited(oversized), Lasting),
        Shape::new("no-credit", 429, spent(), Quota),
        Shape::new("no-credit-in-stream", 200, spent(), Quota),
        Shape::new("limited-in-stream", 200, limited(worded), RateLimit).asks_for(1),
        Shape::new("server-fault", 500, error("server_error", "The server had an error."), Transient),
        Shape::new("bad-key", 401, error("invalid_api_key", "Incorrect API key provided."), Lasting),
        Shape::new("too-long", 400, too_long.clone(), None),
        Shape::new("too-long-in-stream", 200, too_long, None),
    ]
}

pub fn google() -> Vec<Shape> {
    let error = |code: u16, status: &str, message: &str| json!({ "error": { "code": code, "message": message, "status": status } });
    let exhausted = |message| error(429, "RESOURCE_EXHAUSTED", message);
    let exceeded = |quota: &str, limit: u32| {
        let message = format!(
            "You exceeded your current quota, please check your plan and billing details.\n* Quota exceeded for \
             metric: generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: {limit}, model: x"
        );
        let details = json!([
            { "@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{ "quotaId": quota }] },
            { "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s" },
        ]);
        json!({ "error": { "code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details } })
    };
    let [by_minute, by_day] = ["Minute", "Day"].map(|span| format!("GenerateRequestsPer{span}PerProjectPerModel"));
    let vertex = "Quota exceeded for aiplatform.googleapis.com/generate_content_requests_per_minute_per_project_per_\
        base_model with base model: x. Please submit a quota increase request.";
    let no_project = "The aiplatform.googleapis.com API requires a quota project, which is not set by default.";
    let too_long = "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).";
    vec![
        Shape::new("requests-a-minute", 429, exceeded(&by_minute, 10), RateLimit).asks_for(1),
        // The delay that comes with it is only what is left of the minute.
        Shape::new("requests-a-day", 429, exceeded(&by_day, 250), Quota),
        Shape::new("not-on-plan", 429, exceeded(&by_minute, 0), Lasting),
        Shape::new("vertex-a-minute", 429, exhausted(vertex), RateLimit),
        Shape::new("shared-capacity", 429, exhausted("Resource has been exhausted (e.g. check quota)."), RateLimit),
        Shape::new("overloaded", 503, error(503, "UNAVAILABLE", "The model is overloaded."), Transient),
        Shape::new("bad-key", 400, error(400, "INVALID_ARGUMENT", "API key not valid."), Lasting),
        Shape::new("no-project", 403, error(403, "PERMISSION_DENIED", no_project), Lasting),
        Shape::new("too-long", 400, error(400, "INVALID_ARGUMENT", too_long), None),
    ]
}
