//! Makes conversations with planted habits from a corpus, whose format `data/finder-tuning-1.txt` explains.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

/// Text that programs send in the user's role, often enough to top the list if it were counted.
const MACHINE_TEXT: [&str; 7] = [
    "<system-reminder>\nThe task list is stale. Review it before going on.\n</system-reminder>",
    "<environment_context>\n  <cwd>/home/user/shop</cwd>\n  <shell>zsh</shell>\n</environment_context>",
    "Poll the deploy queue and report\n\n<!-- pi-loop-poke:a1b2:7 -->",
    "<cron-fire jobId=\"3fa91c07\" cron=\"15 8 * * 1-5\">\n巡检所有告警\n</cron-fire>",
    "<skill name=\"tidy\" location=\"/home/user/SKILL.md\">\nSort the imports of every file.\n</skill>",
    "[Request interrupted by user]",
    "Stop hook feedback:\nThe formatter has not been run.",
];

#[derive(Clone)]
pub struct Turn {
    pub text: String,
    /// Which habit it was planted as. Each step of a task is one, and so is the task.
    pub habits: Vec<usize>,
}

pub struct Habit {
    pub name: String,
    pub planted: usize,
    pub is_task: bool,
    /// A step is real work if it is listed, but it is its task that must be found.
    pub is_step: bool,
}

pub struct Corpus<'a> {
    sections: Vec<(&'a str, Vec<Vec<&'a str>>)>,
    lists: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Corpus<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut sections: Vec<(_, Vec<Vec<_>>)> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                Some(name) => sections.push((name, Vec::new())),
                None => sections.last_mut().expect("a heading comes first").1.push(line.split(" | ").collect()),
            }
        }
        let lists = sections.iter().map(|(name, lines)| (name.trim_start_matches("list "), lines.concat())).collect();
        Self { sections, lists }
    }

    fn any(&self, list: &str, random: &mut Rng) -> String {
        match list {
            "n" => random.u32(1..900).to_string(),
            "path" => format!("src/part{}/file{}.ts", random.u8(..), random.u8(..)),
            _ => self.fill(random.choice(&self.lists[list]).expect("no list is empty"), random),
        }
    }

    fn fill(&self, template: &str, random: &mut Rng) -> String {
        let pieces = template.split(['{', '}']).enumerate();
        pieces.map(|(at, piece)| if at % 2 == 0 { piece.into() } else { self.any(piece, random) }).collect()
    }

    /// The wordings take turns, so none is used twice until all have been.
    fn reword(&self, wordings: &[&str], nth: usize, random: &mut Rng) -> String {
        let text = self.fill(wordings[nth % wordings.len()], random);
        let (lists, space) = if text.is_ascii() { (["before", "after"], " ") } else { (["before zh", "after zh"], "") };
        let [before, after] = lists.map(|list| (random.u8(..3) == 0).then(|| self.any(list, random)));
        [before, Some(text), after].into_iter().flatten().collect::<Vec<_>>().join(space)
    }

    /// About one turn in five is a habit's.
    pub fn plant(&self, seed: u64) -> (Vec<Vec<Turn>>, Vec<Habit>) {
        let random = &mut Rng::with_seed(seed);
        let (mut habits, mut blocks) = (Vec::new(), Vec::<Vec<Turn>>::new());
        let mut habit = |name: &str, planted, is_task, is_step| {
            habits.push(Habit { name: name.into(), planted, is_task, is_step });
            habits.len() - 1
        };
        for (section, lines) in &self.sections {
            let groups = match *section {
                "habits" | "reversals" => lines.chunks(1).collect(),
                "task" => vec![&lines[..]],
                _ => Vec::new(),
            };
            for steps in groups {
                let (times, is_task) = (random.usize(5..=20), steps.len() > 1);
                let task = is_task.then(|| habit(steps[0][0], times, true, false));
                let steps = steps.iter().map(|step| (step, habit(step[0], times, false, is_task), random.usize(..60)));
                let steps: Vec<_> = steps.collect();
                blocks.extend((0..times).map(|nth| {
                    let turn = |&(step, id, offset): &(&Vec<_>, usize, usize)| Turn {
                        text: self.reword(step, nth + offset, random),
                        habits: task.into_iter().chain([id]).collect(),
                    };
                    steps.iter().map(turn).collect()
                }));
            }
        }
        let nudges = habit("nudges", 24, false, false);
        blocks.extend(
            (0..6).map(|_| (0..4).map(|_| Turn { text: self.any("nudges", random), habits: vec![nudges] }).collect()),
        );
        let one_offs: HashSet<_> = (0..1200).map(|_| self.any("one-offs", random)).collect();
        let mut noise = Vec::from_iter(one_offs);
        noise.sort();
        noise.extend(self.lists.get("singles").into_iter().flatten().map(|&text| text.into()));
        noise.extend((0..150).map(|_| self.any("chatter", random)));
        noise.extend(MACHINE_TEXT.repeat(30).into_iter().map(String::from));
        blocks.extend(noise.into_iter().map(|text| vec![Turn { text, habits: Vec::new() }]));
        random.shuffle(&mut blocks);
        (blocks.chunks(12).map(<[_]>::concat).collect(), habits)
    }
}

/// Requests that are all different, in a made-up vocabulary whose words are as unevenly used as real ones.
pub fn distinct_request(random: &mut Rng) -> String {
    const SYLLABLES: [&str; 16] =
        ["ba", "co", "di", "fu", "ga", "ho", "ji", "ku", "la", "mo", "ni", "pu", "ra", "to", "vi", "zu"];
    const GLUE: [&str; 8] = ["the", "in", "fix", "and", "a", "with", "add", "to"];
    let is_chinese = random.u8(..5) == 0;
    let words = (0..random.usize(5..16)).map(|_| {
        let rank = 30_000_f64.powf(random.f64()) as u32;
        if is_chinese {
            return [rank % 2999, rank * 7 % 2503].iter().filter_map(|at| char::from_u32(0x5200 + at)).collect();
        }
        let word: String = (0..4).map(|at| SYLLABLES[(rank >> (4 * at)) as usize % 16]).collect();
        format!("{} {word} ", GLUE[random.usize(..GLUE.len())])
    });
    words.collect::<String>().trim().into()
}
