//! Scores the finder on a history with planted habits.
//!
//! A candidate is real if four in five of its occurrences were planted as one habit, and no better candidate stands
//! for that habit. A habit is found if its candidate has at least half as many occurrences as were planted.

use std::collections::HashMap;

use anyhow::Result;
use pi_reins::finder::{PAGE, Progress, Search, Signal, scan};

use super::corpus::Corpus;
use super::history::Writer;

pub const TUNING: [&str; 4] = [
    include_str!("../../data/finder-tuning-1.txt"),
    include_str!("../../data/finder-tuning-2.txt"),
    include_str!("../../data/finder-tuning-3.txt"),
    include_str!("../../data/finder-tuning-4.txt"),
];
pub const HELD_OUT: &str = include_str!("../../data/finder-held-out.txt");

#[derive(Debug, Default)]
pub struct Score {
    pub messages: usize,
    pub habits: usize,
    /// Those with a real candidate of any size.
    pub listed: usize,
    pub missed: Vec<String>,
    pub candidates: usize,
    pub real_candidates: usize,
    pub top: usize,
    pub false_in_top: Vec<String>,
}

impl Score {
    pub fn found(&self) -> usize {
        self.habits - self.missed.len()
    }

    pub fn real(&self) -> usize {
        self.top - self.false_in_top.len()
    }
}

/// Summed over one history for each seed.
pub fn score(corpus: &str, seeds: u64) -> Result<Score> {
    let (corpus, mut score) = (Corpus::parse(corpus), Score::default());
    for seed in 0..seeds {
        let (folder, (sessions, habits)) = (tempfile::tempdir()?, corpus.plant(seed));
        let (mut writer, mut labels) = (Writer::new(folder.path(), 1), HashMap::new());
        for turns in &sessions {
            let times = writer.session(turns.iter().map(|turn| &*turn.text))?;
            labels.extend(times.into_iter().zip(turns.iter().map(|turn| &turn.habits)));
        }
        let report = scan(&Search { agent: None, places: vec![folder.path().into()] }, &Progress::default())?;
        let mut covered = vec![0; habits.len()];
        for (rank, candidate) in report.candidates.iter().enumerate() {
            let mut hits = vec![0; habits.len()];
            let planted = candidate.times.iter().flat_map(|time| labels[time]);
            let is_task = candidate.signal == Signal::MultiStepTask;
            planted.filter(|&&habit| habits[habit].is_task == is_task).for_each(|&habit| hits[habit] += 1);
            match (0..habits.len()).find(|&habit| hits[habit] * 5 >= candidate.count * 4 && covered[habit] == 0) {
                Some(habit) => covered[habit] = hits[habit],
                None if rank < PAGE => score.false_in_top.push(candidate.name.clone()),
                None => {}
            }
        }
        let real = covered.iter().filter(|&&hits| hits > 0).count();
        for (habit, covered) in habits.iter().zip(covered).filter(|(habit, _)| !habit.is_step) {
            score.habits += 1;
            score.listed += usize::from(covered > 0);
            score.missed.extend((covered * 2 < habit.planted).then(|| habit.name.clone()));
        }
        score.candidates += report.candidates.len();
        score.real_candidates += real;
        score.top += report.candidates.len().min(PAGE);
        score.messages += report.messages;
    }
    Ok(score)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On the tuning corpora, so that no change is ever made to please the held-out one.
    #[test]
    fn planted_habits_are_found_and_the_top_twenty_are_real() {
        let scores = TUNING.map(|corpus| score(corpus, 2).unwrap());
        let percent = |part: fn(&Score) -> usize, whole: fn(&Score) -> usize| {
            100 * scores.iter().map(part).sum::<usize>() / scores.iter().map(whole).sum::<usize>()
        };
        let (found, real) = (percent(Score::found, |it| it.habits), percent(Score::real, |it| it.top));
        assert!(found >= 95 && real >= 90, "{scores:#?}");
    }
}
