//! Keeping text as text: in terminals, prompt envelopes and shell commands.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

const MOST_MIB: u64 = 8;

/// Reads a file that a person saved: UTF-8, or UTF-16 with a byte order mark.
pub fn read(path: &Path) -> Result<String> {
    decode(&read_bytes(path, MOST_MIB)?, &path.display().to_string())
}

/// Refuses what could be read for ever: a pipe, a device, or more than `most_mib`. A cloned project can link to those.
pub fn read_bytes(path: &Path, most_mib: u64) -> Result<Vec<u8>> {
    if !path.metadata().map_err(Error::file("read", path))?.is_file() {
        return Err(Error::usage(format!("{} is not an ordinary file", path.display())).help("put a file there"));
    }
    let (mut bytes, most) = (Vec::new(), most_mib << 20);
    File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).map_err(Error::file("read", path))?;
    if bytes.len() as u64 > most {
        return Err(Error::usage(format!("{} is over {most_mib} MiB", path.display())).help("shorten it"));
    }
    Ok(bytes)
}

/// As [`read`], for bytes that came from `source`.
pub fn decode(bytes: &[u8], source: &str) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Error::usage(format!("{source} is not UTF-8 text")).help("save it as UTF-8")),
    }
}

/// Removes escape sequences and every control character but newline and tab.
pub fn for_terminal(text: &str) -> String {
    // The stripper would drop tabs along with the escapes.
    let cells: Vec<_> = text.split('\t').map(strip_ansi_escapes::strip_str).collect();
    cells.join("\t").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// `text` on one line of at most `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let mut characters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(width).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// The first word of `text`, and the rest.
pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// `text` as the value of a quoted attribute in an envelope.
pub fn attribute(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('\n', "&#10;")
}

/// `text` as the body of an envelope made of `tags`. Only those tags are escaped, so code stays readable.
pub fn body(text: &str, tags: &[&str]) -> String {
    let mut pieces = text.split('<');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut words = piece.trim_start_matches(['/', ' ']).split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_ours = words.next().is_some_and(|name| tags.iter().any(|tag| tag.eq_ignore_ascii_case(name)));
        escaped.push_str(if is_ours { "&lt;" } else { "<" });
        escaped.push_str(piece);
    }
    escaped
}

/// `text` as one word of a POSIX shell command.
pub fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// "1 member", "2 members".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of `names` on one line, and how many more there are.
pub fn list(names: &[String]) -> String {
    const SHOWN: usize = 10;
    let more = (names.len() > SHOWN).then(|| format!("and {} more", names.len() - SHOWN));
    names.iter().take(SHOWN).map(|name| one_line(name, 200)).chain(more).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_are_understood() {
        assert_eq!(decode(b"\xEF\xBB\xBFa", "x").unwrap(), "a");
        assert_eq!(decode(b"\xFF\xFEa\0", "x").unwrap(), "a");
    }

    #[test]
    fn other_encodings_are_refused_by_name() {
        for bytes in [&b"caf\xE9"[..], b"a\0b\0"] {
            assert_eq!(decode(bytes, "items.txt").unwrap_err().cause, "items.txt is not UTF-8 text");
        }
    }

    #[test]
    fn a_file_that_is_endless_or_too_large_is_refused() {
        assert_eq!(read("/dev/zero".as_ref()).unwrap_err().cause, "/dev/zero is not an ordinary file");
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 20).unwrap();
        assert_eq!(read_bytes(file.path(), 1).unwrap().len(), 1 << 20);
        file.as_file().set_len((1 << 20) + 1).unwrap();
        assert!(read_bytes(file.path(), 1).unwrap_err().cause.ends_with("is over 1 MiB"));
    }

    #[test]
    fn a_terminal_gets_no_control_codes() {
        assert_eq!(for_terminal("\x1b[31ma\x1b]0;title\x07\tb\r\n\u{9b}c"), "a\tb\nc");
    }

    #[test]
    fn a_line_is_cut_only_when_too_long() {
        assert_eq!([one_line(" a\n b ", 3), one_line("日本語です", 3)], ["a b", "日本…"]);
    }

    #[test]
    fn a_body_cannot_close_its_envelope_but_keeps_its_code() {
        assert_eq!(
            body("Vec<u8> </Member><member a> <members>", &["member"]),
            "Vec<u8> &lt;/Member>&lt;member a> <members>"
        );
    }
}
