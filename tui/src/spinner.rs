//! What turns while work goes on.

use std::time::Duration;

use reins_core::clock::Uptime;

/// The time between two frames of any animation.
pub const TICK: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Spinner {
    #[default]
    Braille,
    Pulse,
    Bounce,
    Moon,
}

impl Spinner {
    pub const NAMED: [(&str, Self); 4] =
        [("braille", Self::Braille), ("pulse", Self::Pulse), ("bounce", Self::Bounce), ("moon", Self::Moon)];

    pub fn frames(self) -> impl Iterator<Item = char> + Clone {
        match self {
            Self::Braille => "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏".chars(),
            Self::Pulse => "⣀⣄⣤⣦⣶⣷⣿⣷⣶⣦⣤⣄".chars(),
            Self::Bounce => "⠁⠂⠄⡀⢀⠠⠐⠈".chars(),
            Self::Moon => "🌑🌒🌓🌔🌕🌖🌗🌘".chars(),
        }
    }

    pub fn frame(self, now: Uptime) -> char {
        let turn = (now.as_millis() / TICK.as_millis()) as usize % self.frames().count();
        self.frames().nth(turn).unwrap_or(' ')
    }
}
