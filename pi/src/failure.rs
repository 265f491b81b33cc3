//! Tells apart the ways in which providers say no, as Pi passes them on.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{Span, SpanRelativeTo, Timestamp};
use regex::Regex;
use reins_core::{Failure, FailureKind};

use crate::wire::Fault;

/// A rate limit that lasts this long is a plan's allowance.
const LONG_WAIT: Duration = Duration::from_mins(10);

// Phrases are matched with all but letters and digits taken out, since `per_minute` and `PerMinute` both occur.
/// The last is Z.ai's, which comes with a message in Chinese.
const SPENT: &[&str] = &["quota", "billing", "credit", "usagelimit", "balance", "outofbudget", "allowance", "code1308"];
/// Google words its limits by the minute as quotas.
const BRIEF: &[&str] = &["permin", "persecond"];
const LIMITED: &[&str] = &["ratelimit", "toomanyrequests", "throttl", "resourceexhausted", "increasedtooquickly"];
/// These come as rate limits or name a quota, but no wait cures them.
const HOPELESS: &[&str] =
    &["requesttoolargefor", "extrausageisrequired", "isnotavailableonthe", "limit0model", "requiresaquotaproject"];

/// "Try again in ~42 min", "Please retry in 23.5s", "try again in 1h2m3s", "Resets in 12d 4h", `"retryDelay": "59s"`.
static DELAY: LazyLock<Regex> = LazyLock::new(|| {
    let lead = r"(?:try again|retry|resets) (?:in|after) ~?|retrydelay\W+";
    Regex::new(&format!(r"(?:{lead})((?:[0-9]+(?:\.[0-9]+)? ?[a-z]+ ?)+)")).expect("the pattern is valid")
});
static RESET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"regain access on ([0-9-]{10}) at ([0-9:]{5}) utc").expect("the pattern is valid"));

pub(crate) fn classify(fault: Fault, now: Timestamp) -> Failure {
    let text = fault.message.to_lowercase();
    let letters = text.replace(|c: char| !c.is_ascii_alphanumeric(), "").replace("loadbalance", "");
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| letters.contains(phrase));
    let is_daily = mentions(&["perday"]);
    let retry_after = (fault.retry_after_ms.as_deref().and_then(|ms| seconds(ms, 0.001)))
        .or_else(|| header_delay(fault.retry_after.as_deref()?, now))
        .or_else(|| worded_delay(&text))
        .or_else(|| worded_reset(&text, now))
        // With a daily quota, Google gives only what is left of the minute.
        .filter(|delay| !delay.is_zero() && (*delay >= LONG_WAIT || !(is_daily && mentions(&["quotaid"]))));
    let is_spent = mentions(SPENT) && !fault.retryable && (is_daily || !mentions(BRIEF));
    let limited = if retry_after.map_or(is_daily, |delay| delay >= LONG_WAIT) {
        FailureKind::Quota
    } else {
        FailureKind::RateLimit
    };
    let kind = match fault.status {
        Some(402) => FailureKind::Quota,
        Some(408 | 500..) => FailureKind::Transient,
        // Pi could not write its session file. Room may come free.
        _ if text.starts_with("enospc") || text.starts_with("edquot") => FailureKind::Transient,
        _ if mentions(HOPELESS) => {
            return Failure { kind: FailureKind::Lasting, message: fault.message, retry_after: None };
        }
        _ if is_spent => FailureKind::Quota,
        Some(429) => limited,
        // An error inside a stream comes after a 200, or with no status at all.
        None | Some(200) if mentions(LIMITED) || text.starts_with("429") => limited,
        None | Some(200) if fault.retryable => FailureKind::Transient,
        // Pi finds its signs of a passing fault anywhere in the text, as in "max_tokens must be under 500".
        _ => FailureKind::Lasting,
    };
    Failure { kind, message: fault.message, retry_after }
}

fn seconds(number: &str, unit: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * unit).ok()
}

fn header_delay(header: &str, now: Timestamp) -> Option<Duration> {
    seconds(header, 1.0)
        .or_else(|| DateTimeParser::new().parse_timestamp(header).ok()?.duration_since(now).try_into().ok())
}

fn worded_delay(text: &str) -> Option<Duration> {
    let span: Span = DELAY.captures(text)?[1].trim().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

fn worded_reset(text: &str, now: Timestamp) -> Option<Duration> {
    let (_, [day, time]) = RESET.captures(text)?.extract();
    format!("{day}T{time}Z").parse::<Timestamp>().ok()?.duration_since(now).try_into().ok()
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    #[test]
    fn each_shape_of_refusal_gets_its_kind_and_delay() {
        // Status, whether Pi would retry, the message; then the kind and the delay in milliseconds.
        let cases = [
            (Some(429), true, "429 Rate limit reached for gpt-5. Please try again in 1.5s.", RateLimit, Some(1500)),
            (Some(429), false, "429 Rate limit reached on requests per min. See /account/billing", RateLimit, None),
            (Some(429), false, "429 You exceeded your current quota: insufficient_quota", Quota, None),
            (Some(400), false, "400 Your credit balance is too low to access the Anthropic API.", Quota, None),
            (Some(402), false, "402 Payment Required", Quota, None),
            (
                None,
                false,
                "You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.",
                Quota,
                Some(2_520_000),
            ),
            (
                Some(429),
                false,
                "Quota exceeded: GenerateRequestsPerMinute. Please retry in 23s.",
                RateLimit,
                Some(23_000),
            ),
            (Some(429), false, "Quota exceeded: GenerateRequestsPerDay, GenerateRequestsPerMinute", Quota, None),
            (Some(429), false, "429 Monthly allowance reached (resets in 1d 4h).", Quota, Some(100_800_000)),
            (Some(429), false, "429 x is not available on the Google AI Ultra plan.", Lasting, None),
            (Some(429), false, r#"429 {"code":"1308","message":"已达到 5 小时的使用上限"}"#, Quota, None),
            (Some(429), true, "429 Rate limit exceeded: free-models-per-day", Quota, None),
            (Some(429), true, "429 Limit on tokens per day. Try again in 8.5s. Thanks", RateLimit, Some(8500)),
            (Some(404), false, "404 the load balancer has no such route", Lasting, None),
            (None, true, "Throttling error: Too many requests", RateLimit, None),
            (Some(529), true, "529 Overloaded", Transient, None),
            (Some(500), false, "the billing service is down", Transient, None),
            (Some(200), true, "Stream ended without finish_reason", Transient, None),
            (Some(200), false, "ENOSPC: no space left on device, write", Transient, None),
            (None, false, "EDQUOT: disk quota exceeded, write", Transient, None),
            (None, true, "Connection error.", Transient, None),
            (Some(400), true, "400 max_tokens must be under 500", Lasting, None),
            (Some(401), false, "401 Incorrect API key provided", Lasting, None),
        ];
        for (status, retryable, message, kind, delay) in cases {
            let failure = classify(
                Fault { status, retryable, message: message.into(), ..Fault::default() },
                Timestamp::UNIX_EPOCH,
            );
            assert_eq!((failure.kind, failure.retry_after), (kind, delay.map(Duration::from_millis)), "{message}");
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        for (header, delay) in
            [("2", Some(2)), ("Thu, 01 Jan 1970 00:01:00 GMT", Some(60)), ("-1", None), ("soon", None)]
        {
            assert_eq!(header_delay(header, Timestamp::UNIX_EPOCH), delay.map(Duration::from_secs), "{header}");
        }
    }
}
