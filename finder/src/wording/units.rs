//! Cuts text into stems and Chinese characters, with punctuation, numbers, paths and URLs masked.

use caseless::Caseless;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use crate::hash;

const MOST_REMEMBERED: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    /// The hash of a stem.
    Word(u64),
    /// Of a script that puts no spaces between words.
    Character(char),
    /// A path or a URL.
    Place,
    /// Punctuation that ends a clause.
    Pause,
}

#[derive(Default)]
pub(super) struct Splitter {
    /// Stemming is most of the work, and few words are new.
    stems: FxHashMap<u64, u64>,
    folded: String,
    units: Vec<Unit>,
}

impl Splitter {
    pub(super) fn split(&mut self, text: &str) -> &[Unit] {
        let mut folded = std::mem::take(&mut self.folded);
        fold(text, &mut folded);
        self.units.clear();
        let mut start = 0;
        for (at, character) in folded.char_indices() {
            let unit = match character {
                'a'..='z' => continue,
                ',' | ';' | '\n' | '。' | '、' => Some(Unit::Pause),
                _ if is_unspaced(character) => Some(Unit::Character(character)),
                _ if character.is_whitespace() => None,
                _ => continue,
            };
            if start < at {
                self.take_chunk(&folded[start..at]);
            }
            self.units.extend(unit);
            start = at + character.len_utf8();
        }
        self.take_chunk(&folded[start..]);
        self.folded = folded;
        &self.units
    }

    fn take_chunk(&mut self, chunk: &str) {
        if !chunk.is_empty() && chunk.bytes().all(|byte| byte.is_ascii_lowercase()) {
            let stem = self.stem(chunk);
            return self.units.push(Unit::Word(stem));
        }
        if is_place(chunk) {
            self.units.push(Unit::Place);
        } else {
            let words = chunk.split(|c: char| !c.is_alphanumeric() && c != '\'' && c != '’');
            for word in words.filter_map(|word| word.split(['\'', '’']).find(|part| !part.is_empty())) {
                if !is_number(word) {
                    let stem = self.stem(word);
                    self.units.push(Unit::Word(stem));
                }
            }
        }
        if chunk.ends_with(['.', '!', '?', ':']) {
            self.units.push(Unit::Pause);
        }
    }

    fn stem(&mut self, word: &str) -> u64 {
        if self.stems.len() >= MOST_REMEMBERED {
            self.stems.clear();
        }
        *self.stems.entry(hash(word)).or_insert_with(|| hash(&*Stemmer::create(Algorithm::English).stem(word)))
    }
}

fn fold(text: &str, folded: &mut String) {
    folded.clear();
    // Neither step changes a common Chinese character, and ASCII needs only its capitals lowered.
    if text.chars().all(|c| c.is_ascii() || matches!(c, '\u{4e00}'..='\u{9fff}')) {
        folded.push_str(text);
        folded.make_ascii_lowercase();
    } else {
        folded.extend(text.nfkc().default_case_fold());
    }
}

/// Thai, kana and Han.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e01}'..='\u{e4e}' | '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}')
}

fn is_place(chunk: &str) -> bool {
    let is_ending =
        |three: &[u8]| three[1] == b'.' && three[0].is_ascii_alphanumeric() && three[2].is_ascii_lowercase();
    let bytes = chunk.as_bytes();
    let is_path = bytes.iter().any(|byte| matches!(byte, b'/' | b'\\')) && bytes.iter().any(u8::is_ascii_lowercase);
    is_path || bytes.windows(3).any(is_ending)
}

/// Versions, ids and hashes are numbers too, but `e2e` and `s3` are words.
fn is_number(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    digits > 1 || word.trim_start_matches('v').starts_with(char::is_numeric)
}
