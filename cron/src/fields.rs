//! Reads a cron expression. croner takes more syntax than we promise, and its errors do not name the field.

use std::collections::BTreeSet;

use reins_core::text::{count, one_line};
use reins_core::{Error, Result};

const MAX_BYTES: usize = 1024;
const NICKNAMES: [(&str, &str); 7] = [
    ("@hourly", "0 * * * *"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@weekly", "0 0 * * 0"),
    ("@monthly", "0 0 1 * *"),
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
];
const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const LONGEST_MONTHS: [u32; 12] = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

struct Field {
    name: &'static str,
    first: u32,
    last: u32,
    /// For the values from `first` on.
    names: &'static [&'static str],
    example: &'static str,
}

const FIELDS: [Field; 5] = [
    Field { name: "minute", first: 0, last: 59, names: &[], example: r#"every quarter hour is "*/15 * * * *""# },
    Field { name: "hour", first: 0, last: 23, names: &[], example: r#"01:00 every day is "0 1 * * *""# },
    Field { name: "day", first: 1, last: 31, names: &[], example: r#"09:00 on the 1st and 15th is "0 9 1,15 * *""# },
    Field { name: "month", first: 1, last: 12, names: MONTHS, example: r#"09:00 on 1 March is "0 9 1 mar *""# },
    Field {
        name: "weekday",
        first: 0,
        last: 7,
        names: WEEKDAYS,
        example: r#"08:15 on weekdays is "15 8 * * mon-fri""#,
    },
];

/// A sound expression.
pub(crate) struct Fields {
    /// Each field as `*` or a list of numbers.
    pub(crate) plain: String,
    /// As in Debian's cron: the minute or the hour starts with `*`.
    pub(crate) follows_wall_clock: bool,
}

impl Fields {
    pub(crate) fn parse(expression: &str) -> Result<Self> {
        let fault = |what: String| Error::usage(format!("{:?} {what}", one_line(expression, 60)));
        if expression.len() > MAX_BYTES {
            return Err(fault(format!("is over {MAX_BYTES} bytes")).help(FIELDS[4].example));
        }
        let nickname = NICKNAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(expression));
        if nickname.is_none() && expression.starts_with('@') {
            let names = NICKNAMES.map(|(name, _)| name).join(", ");
            return Err(fault("is not the name of a schedule".into()).help(format!("the names are {names}")));
        }
        let words: Vec<_> = nickname.map_or(expression, |(_, meaning)| meaning).split_whitespace().collect();
        if words.len() != FIELDS.len() {
            let found = count(words.len(), "field");
            return Err(fault(format!("has {found}, but needs five: minute, hour, day, month and weekday"))
                .help(FIELDS[4].example));
        }
        let read = |(field, word): (&Field, &&str)| field.values(word).map_err(|what| fault(what).help(field.example));
        let values = FIELDS.iter().zip(&words).map(read).collect::<Result<Vec<_>>>()?;
        let day_exists = |month: &u32| values[2].first() <= Some(&LONGEST_MONTHS[*month as usize - 1]);
        if words[4] == "*" && !values[3].iter().any(day_exists) {
            return Err(fault("can never match: that day is not in that month".into()).help(FIELDS[3].example));
        }
        let list = |values: &BTreeSet<u32>| values.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let plain =
            words.iter().zip(&values).map(|(word, values)| if *word == "*" { "*".into() } else { list(values) });
        Ok(Self {
            plain: plain.collect::<Vec<_>>().join(" "),
            follows_wall_clock: words[..2].iter().any(|word| word.starts_with('*')),
        })
    }
}

impl Field {
    fn values(&self, word: &str) -> Result<BTreeSet<u32>, String> {
        let is_weekday = self.names == WEEKDAYS;
        let mut values = BTreeSet::new();
        for part in word.split(',') {
            let (range, step) = part.split_once('/').map_or((part, None), |(range, step)| (range, Some(step)));
            let (from, to) = match range.split_once('-') {
                _ if range == "*" => (self.first, self.last),
                Some((from, to)) if is_weekday && to.eq_ignore_ascii_case("sun") && self.value(from, part)? > 0 => {
                    (self.value(from, part)?, self.last)
                }
                Some((from, to)) => (self.value(from, part)?, self.value(to, part)?),
                None if step.is_some() => return Err(self.misread(part)),
                None => self.value(range, part).map(|value| (value, value))?,
            };
            if from > to {
                return Err(format!("has the {} range {range}, which runs backwards", self.name));
            }
            let step = step.map_or(Some(1), number).filter(|step| *step > 0).ok_or_else(|| self.misread(part))?;
            values.extend((from..=to).step_by(step as usize).map(|value| if is_weekday { value % 7 } else { value }));
        }
        Ok(values)
    }

    fn value(&self, text: &str, part: &str) -> Result<u32, String> {
        let named = || (self.first..).zip(self.names).find(|(_, name)| name.eq_ignore_ascii_case(text));
        let value = number(text).or_else(|| named().map(|(value, _)| value)).ok_or_else(|| self.misread(part))?;
        let Self { name, first, last, .. } = *self;
        if !(first..=last).contains(&value) {
            return Err(format!("asks for {name} {value}, but {name}s run {first}-{last}"));
        }
        Ok(value)
    }

    fn misread(&self, part: &str) -> String {
        let part = one_line(part, 20);
        format!("has {part:?} in the {} field, which takes *, n, a-b, */s, a-b/s and lists of them", self.name)
    }
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
