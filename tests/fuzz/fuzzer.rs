//! Makes cases by mutating good input, and names the one that fails.

use std::cell::Cell;
use std::io::Write;
use std::sync::{Once, mpsc};
use std::time::Duration;

use fastrand::Rng;

const HANG: Duration = Duration::from_secs(90);
const LARGEST: usize = 64 << 10;
/// Blank-separated.
const NUMBERS: &str = "0 -0 -1 1 0.0000001 0.5 1e308 1e999 nan inf 59 60 255 256 65536 999999999 2147483648 4294967295 \
    4294967296 9007199254740993 9223372036854775807 18446744073709551615 18446744073709551616 30000 ٣ ½";
const MARKS: &str = "\" ' ` \\ ( ) [ ] { } {a, < > , : ; = - -- * ** ? | & # $ ${ % @ . / ~ + ! é İ ß 日 😀 \u{301} “ — \
    \0 \u{1b}[ \u{85}x \u{feff} \u{202e} \\u{d800} \\ud800";
const SPACES: [&str; 8] = [" ", "\n", "\r", "\r\n", "\t", "\u{a0}", "\u{2028}", "\n  "];

thread_local! {
    /// Tokio catches a panic in a task, so it is counted where it happens.
    static PANICKED: Cell<bool> = const { Cell::new(false) };
}

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

pub struct Fuzzer {
    pub dice: Rng,
    /// Cases still to make.
    left: u64,
    current: String,
    watchdog: mpsc::Sender<String>,
}

impl Fuzzer {
    pub fn new(cases: u64) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                PANICKED.set(true);
                report(panic);
            }));
        });
        let (watchdog, cases_begun) = mpsc::channel();
        std::thread::spawn(move || watch(&cases_begun));
        let (dice, left) = (Rng::with_seed(setting("REINS_FUZZ_SEED")), cases * setting("REINS_FUZZ"));
        Self { dice, left, current: String::new(), watchdog }
    }

    pub fn goes_on(&self) -> bool {
        assert!(!PANICKED.get(), "a task panicked");
        self.left > 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.dice.usize(..choices.len())]
    }

    /// Counts one case, which a failure will show.
    pub fn begin(&mut self, case: &str) {
        assert!(!PANICKED.get(), "a task panicked");
        self.left = self.left.saturating_sub(1);
        case.clone_into(&mut self.current);
        self.watchdog.send(case.into()).unwrap();
    }

    /// Begins a case that is one of `samples`, mutated.
    pub fn case(&mut self, samples: &[&str]) -> String {
        let sample = self.pick(samples);
        let case = self.mutate(sample, samples);
        self.begin(&case);
        case
    }

    pub fn number(&mut self) -> &'static str {
        self.pick(&Vec::from_iter(NUMBERS.split(' ')))
    }

    pub fn mutate(&mut self, sample: &str, others: &[&str]) -> String {
        let mut text = sample.to_owned();
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2, 2, 3, 6]) {
            let span = self.span(&text);
            let (span, with) = match self.dice.u8(..8) {
                0 => (span, String::new()),
                1 => (span.start..span.start, self.mark().into()),
                2 => (span, self.mark().into()),
                3 => (span.start..span.start, self.pick(&SPACES).into()),
                4 => {
                    let other = self.pick(others);
                    (span, other[self.span(other)].into())
                }
                5 => {
                    let piece = if self.dice.bool() { self.mark() } else { &text[span.clone()] };
                    let times = self.pick(&[2, 3, 40, 300, 5000]).min(LARGEST / piece.len().max(1));
                    (span, piece.repeat(times))
                }
                _ => {
                    let is_digit = |c: char| c.is_ascii_digit();
                    let later = text[span.start..].find(is_digit).map(|at| span.start + at);
                    let start = later.or_else(|| text.find(is_digit)).unwrap_or(span.start);
                    let end = text[start..].find(|c| !is_digit(c)).map_or(text.len(), |at| start + at);
                    (start..end, self.number().into())
                }
            };
            text.replace_range(span, &with);
        }
        text
    }

    fn mark(&mut self) -> &'static str {
        self.pick(&Vec::from_iter(MARKS.split(' ')))
    }

    fn span(&mut self, text: &str) -> std::ops::Range<usize> {
        let start = text.floor_char_boundary(self.dice.usize(..=text.len()));
        let longest = self.pick(&[2, 8, 60]);
        start..text.floor_char_boundary(start + self.dice.usize(..=longest))
    }
}

impl Drop for Fuzzer {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The case was {:?}", self.current);
        }
    }
}

/// A thread that is stuck cannot be failed, so this ends the process.
fn watch(cases: &mpsc::Receiver<String>) {
    let mut current = String::new();
    loop {
        match cases.recv_timeout(HANG) {
            Ok(case) => current = case,
            Err(mpsc::RecvTimeoutError::Disconnected) => return,
            Err(mpsc::RecvTimeoutError::Timeout) => {
                let _ = writeln!(std::io::stderr(), "This case hangs: {current:?}");
                std::process::exit(1);
            }
        }
    }
}
