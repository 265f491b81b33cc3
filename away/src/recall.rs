//! Finding what the user has already said about a question. Compaction may have taken it from the agent.

use std::collections::{BTreeSet, HashMap};

use reins_core::{Harness, Result};

const MESSAGES_KEPT: u32 = 500;
const MESSAGE_BYTES: usize = 64 * 1024;
const PASSAGE_BYTES: usize = 1000;
const MOST_QUOTES: usize = 3;
/// Words that start alike are taken for the same word.
const STEM: usize = 6;
const COMMON_WORDS: &str = "a about all also an and any are as assume at be been but by can could did do does for from \
    get go has have how i if in into is it its just make me my need no not of on one or our please should so that the \
    their them then there these they this to use used user using want was we what when where which who why will with \
    would yes you your";

pub(crate) fn remember(harness: &Harness, text: &str) -> Result<()> {
    let text = &text[..text.floor_char_boundary(MESSAGE_BYTES)];
    harness.store().transaction(|db| {
        db.prepare_cached("INSERT INTO user_messages VALUES (NULL, ?, ?)")?.execute((harness.session(), text))?;
        let prune = "DELETE FROM user_messages WHERE seq IN
                     (SELECT seq FROM user_messages WHERE session = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)";
        db.prepare_cached(prune)?.execute((harness.session(), MESSAGES_KEPT)).map(drop)
    })
}

/// In the order in which they were said.
pub(crate) fn bearing_on(harness: &Harness, question: &str, assumption: &str) -> Result<Vec<String>> {
    let sql = "SELECT text FROM user_messages WHERE session IN (?, ?) ORDER BY seq";
    let sessions = (harness.session(), harness.forked_from());
    let said: Vec<String> =
        harness.store().with(|db| db.prepare_cached(sql)?.query_map(sessions, |row| row.get(0))?.collect())?;
    Ok(best(&said, &format!("{question} {assumption}")).into_iter().map(Into::into).collect())
}

/// A word counts for more the fewer passages have it. Of two that score the same, the later wins.
fn best<'a>(said: &'a [String], asked: &str) -> Vec<&'a str> {
    let wanted = terms(asked);
    let passages = said.iter().flat_map(|message| passages(message));
    let shared: Vec<_> = passages.map(|passage| (passage, &terms(passage) & &wanted)).collect();
    let mut holders = HashMap::<&str, f64>::new();
    shared.iter().flat_map(|(_, terms)| terms).for_each(|term| *holders.entry(term).or_default() += 1.0);
    let score = |at: usize| shared[at].1.iter().map(|term| 1.0 / holders[term.as_str()].sqrt()).sum::<f64>();
    let mut ranked: Vec<_> = (0..shared.len()).rev().filter(|&at| !shared[at].1.is_empty()).collect();
    ranked.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
    ranked.truncate(MOST_QUOTES);
    ranked.sort_unstable();
    ranked.into_iter().map(|at| shared[at].0).collect()
}

/// A long message is cut at line ends, or else between words.
fn passages(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let head = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
        let cut = head.rfind('\n').or(head.rfind(' ')).filter(|_| head.len() < rest.len());
        let passage;
        (passage, rest) = rest.split_at(cut.unwrap_or(head.len()));
        (!passage.is_empty()).then_some(passage.trim_end())
    })
}

fn terms(text: &str) -> BTreeSet<String> {
    // Thai, Chinese and Japanese have no spaces, so pairs of letters stand for their words.
    let is_unspaced = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let text = text.to_lowercase();
    let letters: Vec<_> = text.chars().collect();
    let pairs = letters.windows(2).filter(|pair| pair.iter().all(|&c| is_unspaced(c))).map(String::from_iter);
    let words = text.split(|c: char| !c.is_alphanumeric() || is_unspaced(c));
    let words = words.filter(|word| word.len() > 1 && !COMMON_WORDS.split(' ').any(|common| common == *word));
    words.map(|word| word.trim_end_matches('s').chars().take(STEM).collect()).chain(pairs).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_passages_that_share_a_telling_word_are_quoted() {
        let long = format!("{}\nThe STRIPE_KEY is in vault/pay.\n{}", "filler ".repeat(300), "padding ".repeat(300));
        let said = ["Please use tabs.", "Deployments go to staging.", &long, "数据库用只读账号"].map(String::from);
        assert_eq!(best(&said, "Where should I deploy?"), ["Deployments go to staging."]);
        assert_eq!(best(&said, "应该用哪个数据库"), ["数据库用只读账号"]);
        assert_eq!(best(&said, "Which colour should I use?"), [""; 0]);
        let [found] = best(&said, "I have no Stripe keys")[..] else { panic!("one passage has it") };
        assert!(found.contains("The STRIPE_KEY is in vault/pay.") && found.len() <= PASSAGE_BYTES);
    }
}
