//! Masks keys, tokens and passwords in text that is about to be shown, logged or sent to a model.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const MASK: &str = "[masked]";

/// Says whether a match is really a secret, and not prose of the same shape.
type Test = fn(&str) -> bool;

const NAMES: &str = "api[ _-]?key|(?:access|secret|private|account|signing|license|master|encryption|app)[ _-]?key|[_-]key|\
    token|secret|pass(?:word|wd|phrase)|[_-]pass|pwd|credentials?|密码|密钥|秘钥|口令|令牌";
const VALUE: &str = r#"("[^"\n]+"|'[^'\n]+'|[!#-&(-~]+)"#;

/// In each pattern the secret is the one capturing group.
static RULES: LazyLock<Vec<(Regex, Test)>> = LazyLock::new(|| {
    let always: Test = |_| true;
    let rules: [(&str, Test); 11] = [
        (r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\z))", always),
        (r"://[^\s:/@]*:([^\s/]+)@", always),
        (r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([0-9A-Za-z_/-]+)", always),
        (r"(?-u:\b)((?:AKIA|ASIA)[0-9A-Z]{16}|eyJ[0-9A-Za-z_-]{8,}(?:\.[0-9A-Za-z_-]*){1,2})", always),
        (
            r"(?-u:\b)((?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|ya29\.|[sr]k_(?:live|test)_|whsec_)[0-9A-Za-z_-]{12,})",
            always,
        ),
        (r"(?-u:\b)((?:sk-|xai-|gsk_|hf_|npm_|pypi-)[0-9A-Za-z_-]{16,})", is_no_word),
        (r#"(?i)(?:authorization\\?["']?\s*[:=]\s*\\?["']?(?:[a-z]+ )?|bearer |cookie: )([!#-&(-~]{8,})"#, is_no_word),
        (r"(?:curl [^\n|]*(?:-u|--user) ?[^\s:]*:|mysql[a-z]* (?:[^\n|]* )?-p)([!-~]+)", always),
        (&format!(r#"(?i)(?:{NAMES})(?:\\?["']\s*:\s*\\?|=){VALUE}"#), is_literal),
        (&format!(r"(?i)(?:{NAMES})(?:\s*[:=：是为]\s*| is | to | ){VALUE}"), |value| {
            is_literal(value) && value.len() >= 6 && (is_no_word(value) || value.starts_with(['"', '\'']))
        }),
        (r"([0-9A-Za-z+_-]{32,}=*)", looks_random),
    ];
    rules.into_iter().map(|(pattern, test)| (Regex::new(pattern).expect("the patterns are fixed"), test)).collect()
});

/// Mask before cutting text short: half a key no longer looks like one.
pub fn mask(text: &str) -> Cow<'_, str> {
    RULES.iter().fold(Cow::Borrowed(text), |text, (pattern, is_secret)| {
        let hide = |found: &Captures| {
            let (whole, secret) = (found.get_match(), found.get(1).expect("each pattern has one group"));
            if secret.as_str().starts_with(MASK) || !is_secret(secret.as_str()) {
                return whole.as_str().to_owned();
            }
            let quote = secret.as_str().get(..1).filter(|first| ["\"", "'"].contains(first)).unwrap_or_default();
            [&text[whole.start()..secret.start()], quote, MASK, quote, &text[secret.end()..whole.end()]].concat()
        };
        match pattern.replace_all(&text, hide) {
            Cow::Owned(masked) => Cow::Owned(masked),
            Cow::Borrowed(_) => text,
        }
    })
}

/// `$TOKEN` and `<token>` say where a secret is, not what it is.
fn is_literal(value: &str) -> bool {
    !value.trim_start_matches(['"', '\'']).starts_with(['$', '<', '{', '='])
}

fn is_no_word(value: &str) -> bool {
    let inner = value.trim_end_matches(['.', ',', '!', '?', ')', ';', ':']);
    let capitals = inner.bytes().skip(1).filter(u8::is_ascii_uppercase).count();
    inner.contains(|c: char| c.is_ascii_digit() || "!@#%^&*+=".contains(c)) || capitals >= 4
}

/// Names and paths keep to one kind of character for a word at a time. Commit hashes and UUIDs have no capitals.
fn looks_random(value: &str) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = value.as_bytes().windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
    [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase]
        .iter()
        .all(|is| value.as_bytes().iter().any(is))
        && changes * 5 >= value.len() * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_their_surroundings_stay() {
        // Built in pieces, so that scanners do not take them for real ones.
        let tail = "a1B2c3D4e5F6g7H8i9J0";
        for (before, secret, after) in [
            ("use ", format!("sk-ant-api03-{tail}"), " for this"),
            ("密钥", format!("sk-{tail}"), "部署"),
            ("(", format!("ghp_{tail}"), ")"),
            ("", format!("AKIA{}", "ABCDEFGH23456789"), ""),
            ("", format!("eyJ{tail}.eyJ{tail}.{tail}"), " expired"),
            ("key:\n", format!("-----BEGIN RSA {0}-----\n{tail}\n-----END RSA {0}-----", "PRIVATE KEY"), "\nthanks"),
            ("postgres://app:", "p@ss".into(), "@db/main"),
            ("-H 'Authorization: Bearer ", "abc123def".into(), "'"),
            ("curl -s -u me:", "letmein".into(), " localhost"),
            ("mysql -u root -p", "letmein".into(), " shop"),
            ("export DB_PASSWORD=", "letmein".into(), " && run"),
            ("AWS_SECRET_ACCESS_KEY = ", "wJal/K7MD+ENG".into(), ""),
            ("{\"apiKey\": \"", "two words".into(), "\"}"),
            ("my password is ", "hunter2".into(), " ok"),
            ("--token ", "0f3c9a77".into(), ""),
            ("数据库密码：", "hunter2".into(), "，请登录"),
            ("try ", format!("{tail}{tail}"), ""),
        ] {
            let masked = mask(&format!("{before}{secret}{after}")).into_owned();
            assert_eq!(masked, format!("{before}{MASK}{after}"));
            assert_eq!(mask(&masked), masked);
        }
    }

    #[test]
    fn ordinary_text_is_untouched() {
        for text in [
            "the token is expired, so reset the password tomorrow",
            "spent tokens=1200 of max_tokens: 80000",
            "revert 9cdd86e0c143fb8859964607eb74cebabe7ef2b6 in 123e4567-e89b-42d3-a456-426614174000",
            "API_KEY=$OPENAI_API_KEY task-runner-with-a-very-long-name sk-learn-is-a-library-name",
            "see https://example.com:8080/a@b and AbstractSingletonProxyFactoryBean2Test",
            "Bearer authentication; if token == other",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
