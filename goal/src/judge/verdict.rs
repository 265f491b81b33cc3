//! Reads the judge's reply, and holds its quotations against the files.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::user::pattern;

const LARGEST_FILE: u64 = 64 << 20;

static VERDICT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\s*_`#>]*verdict[\s*_]*:[\s*_`]*(accept|reject)[\s*_`.]*$"));
/// Allows for Markdown around the word and the path, and for a line number.
static QUOTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\s*>`-]*(?-i:QUOTE)[*:]*\s+[`*]*(.+?)(?::[0-9]+(?:-[0-9]+)?)?[`*]*:[*]*\s+(.*\S)"));

/// Succeeds only for an accept that is backed by quotations, all of them true.
pub(super) fn check(review: &str, resolve: impl Fn(&str) -> PathBuf) -> Result<(), String> {
    let last_line = review.lines().rfind(|line| !line.trim_matches([' ', '\t', '`']).is_empty()).unwrap_or_default();
    let verdict = VERDICT.captures(last_line).ok_or("the judge ended with no verdict")?;
    if verdict[1].eq_ignore_ascii_case("reject") {
        return Err("the judge rejected it".into());
    }
    let quotes: Vec<_> = review.lines().filter_map(|line| QUOTE.captures(line)).collect();
    if quotes.is_empty() {
        return Err("the judge accepted, but quoted no file, which counts as a reject".into());
    }
    match quotes.iter().find(|quote| !holds(&resolve(&quote[1]), &quote[2])) {
        Some(false_quote) => Err(format!(
            "the judge accepted, but {:?} is not in {}, which counts as a reject",
            &false_quote[2], &false_quote[1]
        )),
        None => Ok(()),
    }
}

fn holds(file: &Path, quotation: &str) -> bool {
    let is_readable = file.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE);
    let Some(bytes) = is_readable.then(|| std::fs::read(file).ok()).flatten() else { return false };
    let respaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let bare = respaced(quotation.trim_matches(['"', '`', '“', '”']));
    !bare.is_empty() && respaced(&String::from_utf8_lossy(&bytes)).contains(&bare)
}

#[cfg(test)]
mod tests {
    use reins_core::testing::Fake;

    use super::*;

    #[tokio::test]
    async fn only_a_final_accept_with_true_quotations_passes() {
        let fake = Fake::new();
        std::fs::write(fake.cwd().join("my log.txt"), "rows:   12\r\nall passed\r\n").unwrap();
        let check = |review: &str| check(review, |path| fake.cwd().join(path));
        for review in [
            "QUOTE my log.txt: rows: 12\nVERDICT: accept",
            "- **QUOTE** `my log.txt:2`: \"all passed\"\n\n**Verdict: Accept**\n",
        ] {
            assert_eq!(check(review), Ok(()), "{review}");
        }
        for (review, why) in [
            ("QUOTE my log.txt: rows: 12\nVERDICT: reject", "rejected"),
            ("VERDICT: accept\nQUOTE my log.txt: rows: 12", "no verdict"),
            ("QUOTE my log.txt: rows: 12\nVERDICT: accept or reject", "no verdict"),
            ("", "no verdict"),
            ("Looks fine.\nVERDICT: accept", "quoted no file"),
            ("QUOTE my log.txt: rows: 12\nQUOTE my log.txt: rows: 13\nVERDICT: accept", "\"rows: 13\" is not in"),
            ("QUOTE my log.txt: \"\"\nVERDICT: accept", "is not in"),
            ("QUOTE other.txt: rows: 12\nVERDICT: accept", "is not in other.txt"),
        ] {
            assert!(check(review).unwrap_err().contains(why), "{review}");
        }
    }
}
