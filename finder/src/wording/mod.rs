//! Reduces a message to what it asks for, so that other wordings of it compare alike.

mod lexicon;
mod units;

use self::lexicon::Role;
use self::units::{Splitter, Unit};
use crate::hash;

/// A request is stated early; the rest of a long message is mostly pasted.
const READ_BYTES: usize = 1500;
/// Fewer than 64, since sets of them are kept as bits.
const MOST_TERMS: usize = 40;
/// What follows a colon at the end of the first line is a paste if it is longer than this.
const PASTE_BYTES: usize = 200;
/// "Install ripgrep" is upkeep whatever ripgrep is, but a longer request must name a tool.
const BARE_UPKEEP_TERMS: usize = 3;
/// A message of this few words, whose only term is not in the word list, is a remark.
const REMARK_WORDS: usize = 2;

#[derive(Clone, Copy)]
enum Weight {
    Full,
    /// Most Chinese words have two characters.
    Half,
    Light,
}

/// A word, or any of its synonyms: a hash, with the weight in its lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u32);

impl Term {
    fn new(hash: u64, weight: Weight) -> Self {
        Self((hash as u32) << 2 | weight as u32)
    }

    pub(crate) fn weight(self) -> f32 {
        [1.0, 0.6, 0.25][self.0 as usize & 3]
    }

    pub(crate) fn is_light(self) -> bool {
        self.0 & 3 == Weight::Light as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Asks for nothing by itself: "thanks", "why?".
    Chatter,
    Nudge,
    Reversal,
    /// Updates, syncs or installs a tool.
    Upkeep,
    /// Updates, syncs or installs something else.
    Refresh,
    Request,
}

pub(crate) struct Wording {
    pub(crate) kind: Kind,
    /// Sorted, and each once.
    pub(crate) terms: Box<[Term]>,
    /// Equal for messages that differ only in what is masked.
    pub(crate) sameness: u64,
}

#[derive(Default)]
pub(crate) struct Reader {
    splitter: Splitter,
    terms: Vec<Term>,
}

impl Reader {
    pub(crate) fn read(&mut self, text: &str) -> Wording {
        let mut units = self.splitter.split(request_in(text));
        let sameness = units.iter().filter(|&&unit| unit != Unit::Pause).fold(0, |sum, unit| hash((sum, unit)));
        let (mut roles, mut is_making, mut knows_a_term) = (0_u16, false, false);
        let is_terse = units.iter().filter(|&&unit| unit != Unit::Pause).nth(REMARK_WORDS).is_none();
        self.terms.clear();
        while let Some(&first) = units.first().filter(|_| self.terms.len() < MOST_TERMS) {
            let known = lexicon::longest(units);
            let (role, term, length) = match (known, first) {
                (Some((meaning, length)), _) => (meaning.role, Some(meaning.term), length),
                (None, Unit::Word(stem)) => (Role::Plain, Some(Term::new(stem, Weight::Full)), 1),
                (None, Unit::Character(_)) => (Role::Plain, Some(Term::new(hash(first), Weight::Half)), 1),
                (None, Unit::Place) => (Role::Light, Some(Term::new(0, Weight::Light)), 1),
                (None, Unit::Pause) => (Role::Joint, None, 1),
            };
            units = &units[length..];
            is_making = role == Role::Making || (is_making && role != Role::Joint);
            if !(is_making && matches!(role, Role::Reversal | Role::Update | Role::Upkeep)) {
                roles |= 1 << role as u16;
            }
            let term = term.filter(|_| !matches!(role, Role::Filler | Role::Joint | Role::Nudge));
            knows_a_term |= term.is_some() && known.is_some();
            self.terms.extend(term.filter(|term| !self.terms.contains(term)));
        }
        self.terms.sort_unstable();
        let has = |role| roles & (1 << role as u16) != 0;
        let is_refresh = has(Role::Update) || has(Role::Upkeep);
        let kind = match self.terms[..] {
            [] if has(Role::Nudge) => Kind::Nudge,
            [] => Kind::Chatter,
            // "Deploy" is a request, and "very interesting" is not.
            [only] if only.weight() < 1.0 || (is_terse && !knows_a_term) => Kind::Chatter,
            _ if has(Role::Reversal) => Kind::Reversal,
            _ if is_refresh && has(Role::Tool) => Kind::Upkeep,
            _ if has(Role::Upkeep) && self.terms.len() <= BARE_UPKEEP_TERMS => Kind::Upkeep,
            _ if is_refresh => Kind::Refresh,
            _ => Kind::Request,
        };
        Wording { kind, terms: self.terms[..].into(), sameness }
    }
}

/// Leaves out a paste that a request introduces, since it differs each time.
fn request_in(text: &str) -> &str {
    let start = &text[..text.floor_char_boundary(READ_BYTES)];
    let before_code = memchr::memmem::find(start.as_bytes(), b"```").map(|at| &start[..at]);
    let lead = start
        .split_once('\n')
        .filter(|(lead, rest)| lead.trim_end().ends_with([':', '：']) && rest.len() > PASTE_BYTES);
    before_code.or(lead.map(|(lead, _)| lead)).filter(|request| request.trim().len() >= 12).unwrap_or(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Wording {
        Reader::default().read(text)
    }

    #[test]
    fn case_width_punctuation_numbers_and_places_make_no_difference() {
        for (one, other) in [
            ("Review PR #12 in src/a.rs!", "ＲＥＶＩＥＷ pr 4711, in https://example.com/b"),
            ("Straße prüfen", "STRASSE pru\u{308}fen"),
            ("把 v1.2 部署到线上。", "把v30.1部署到线上"),
        ] {
            assert_eq!(read(one).sameness, read(other).sameness, "{one}");
        }
        assert_ne!(read("continue").sameness, read("go on").sameness);
    }

    #[test]
    fn synonyms_and_translations_have_the_same_terms() {
        assert_eq!(read("Could you please delete the unused branches?").terms, read("删掉没用的分支").terms);
    }

    #[test]
    fn a_paste_does_not_drown_its_request() {
        let pasted = format!("Explain this stack trace:\n{}", "at frame in module\n".repeat(30));
        assert_eq!(read(&pasted).terms, read("explain this stack trace").terms);
    }

    #[test]
    fn keywords_are_whole_words_and_a_nudge_is_the_whole_message() {
        for (kind, texts) in [
            (Kind::Nudge, &["continue", "OK, go on.", "keep going please", "next", "继续", "好的，请继续吧"][..]),
            (
                Kind::Chatter,
                &[
                    "thanks!",
                    "thanks a lot",
                    "excellent, well done",
                    "interesting",
                    "收到，多谢",
                    "yes",
                    "why?",
                    "谢谢",
                    "42",
                    "src/main.rs",
                ],
            ),
            (
                Kind::Reversal,
                &["undo that", "the earlier version was better", "you added too much, revert", "把修改撤销"],
            ),
            (Kind::Upkeep, &["update the dependencies", "install ripgrep", "升级一下依赖"]),
            (Kind::Refresh, &["update the header colour"]),
            (Kind::Request, &["what is the next prime", "continue the parser", "make it async", "add an undo button"]),
        ] {
            texts.iter().for_each(|text| assert_eq!(read(text).kind, kind, "{text}"));
        }
    }
}
