//! The four render checks. They judge lines as a terminal gets them, escape sequences and all.

use std::collections::BTreeSet;

use crate::layout::cells;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// No line takes more cells than the terminal has.
    Width,
    /// Whatever a line turns on is off at its end.
    StyleLeak,
    /// Each colour is one of the theme's.
    HardCodedColour,
    /// The lines fit the terminal's rows.
    Height,
}

/// A terminal, and its theme.
#[derive(Clone, Debug)]
pub struct Screen {
    pub columns: usize,
    pub rows: usize,
    /// The parameters of the sequence that sets each of the theme's colours, such as `38;5;110`.
    pub palette: BTreeSet<String>,
}

impl Screen {
    /// Each check that fails, with the position of the line at fault.
    pub fn faults(&self, lines: &[String]) -> Vec<(Check, usize)> {
        let mut faults = Vec::new();
        for (at, line) in lines.iter().enumerate() {
            let pen = Pen::after(line);
            let verdicts = [
                (Check::Width, cells(&pen.text) <= self.columns),
                (Check::StyleLeak, pen.open.is_empty()),
                (Check::HardCodedColour, pen.colours.is_subset(&self.palette)),
                (Check::Height, at != self.rows),
            ];
            faults.extend(verdicts.into_iter().filter(|(_, passes)| !passes).map(|(check, _)| (check, at)));
        }
        faults
    }
}

/// What a line leaves behind.
#[derive(Default)]
struct Pen {
    text: String,
    colours: BTreeSet<String>,
    /// The code that would close each style that is on.
    open: BTreeSet<u32>,
}

/// For a link, which no such code closes.
const LINK: u32 = 1000;
/// For a control character or sequence that is no style at all, and that nothing takes back.
const STRAY: u32 = 1001;

impl Pen {
    fn after(line: &str) -> Self {
        let mut pen = Self::default();
        let line = line.replace("\x1b\\", "\x07");
        let mut pieces = line.split('\x1b');
        pen.text.extend(pieces.next());
        for piece in pieces {
            let text = pen.obey(piece).unwrap_or_else(|| {
                pen.open.insert(STRAY);
                ""
            });
            pen.text.push_str(text);
        }
        pen.open.extend(pen.text.contains(char::is_control).then_some(STRAY));
        pen
    }

    /// Carries out the sequence that `piece` starts with, and returns the text after it.
    fn obey<'a>(&mut self, piece: &'a str) -> Option<&'a str> {
        if let Some(link) = piece.strip_prefix("]8;") {
            let (link, text) = link.split_once('\x07')?;
            let _ = if link.split_once(';')?.1.is_empty() { self.open.remove(&LINK) } else { self.open.insert(LINK) };
            return Some(text);
        }
        // Pi marks the cursor's place with one of these, and takes it out before it draws.
        if piece.starts_with('_') {
            return Some(piece.split_once('\x07')?.1);
        }
        let (codes, text) = piece.strip_prefix('[')?.split_once('m')?;
        let codes = codes.split(';').map(|code| if code.is_empty() { Some(0) } else { code.parse().ok() });
        let mut codes = &codes.collect::<Option<Vec<u32>>>()?[..];
        while !codes.is_empty() {
            let (style, rest) = codes.split_at_checked(match codes {
                [38 | 48, 5, ..] => 3,
                [38 | 48, ..] => 5,
                _ => 1,
            })?;
            self.set(style);
            codes = rest;
        }
        Some(text)
    }

    fn set(&mut self, style: &[u32]) {
        let closer = match style[0] {
            0 => return self.open.retain(|&open| open >= LINK),
            1 | 2 => 22,
            code @ 3..=9 => code + 20,
            30..=38 | 90..=97 => 39,
            40..=48 | 100..=107 => 49,
            code => return self.open.retain(|&open| open != code),
        };
        if closer >= 39 {
            self.colours.insert(style.iter().map(u32::to_string).collect::<Vec<_>>().join(";"));
        }
        self.open.insert(closer);
    }
}
