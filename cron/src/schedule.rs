//! An expression in a time zone. croner finds the next time on the wall clock; clock changes follow Debian's cron.

use jiff::civil::DateTime;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use reins_core::text::one_line;
use reins_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::fields::Fields;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Schedule {
    written: Written,
    zone: TimeZone,
    pattern: croner::Cron,
    follows_wall_clock: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Written {
    cron: String,
    /// `None` only if the machine's zone has no name to be stored by.
    zone: Option<String>,
}

impl TryFrom<Written> for Schedule {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        // The machine's zone may have been a POSIX rule. People may not type one: there, UTC+2 lies to the west.
        let read = |name: String| DateTimeParser::new().parse_time_zone(&name).map_err(|_| no_zone(&name));
        Self::in_zone(&written.cron, written.zone.map_or_else(|| Ok(TimeZone::system()), read)?)
    }
}

impl From<Schedule> for Written {
    fn from(schedule: Schedule) -> Self {
        schedule.written
    }
}

impl Schedule {
    /// With no `zone`, the machine's present one.
    pub fn new(expression: &str, zone: Option<&str>) -> Result<Self> {
        let find = |name: &str| TimeZone::get(name.trim()).map_err(|_| no_zone(name));
        Self::in_zone(expression, zone.map_or_else(|| Ok(TimeZone::system()), find)?)
    }

    fn in_zone(expression: &str, zone: TimeZone) -> Result<Self> {
        let Fields { plain, follows_wall_clock } = Fields::parse(expression.trim())?;
        let pattern = plain.parse().map_err(|error| Error::usage(format!("{expression:?} is no schedule: {error}")))?;
        let written = Written {
            cron: expression.split_whitespace().collect::<Vec<_>>().join(" "),
            zone: DateTimePrinter::new().time_zone_to_string(&zone).ok().filter(|_| !zone.is_unknown()),
        };
        Ok(Self { written, zone, pattern, follows_wall_clock })
    }

    pub fn expression(&self) -> &str {
        &self.written.cron
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    pub fn zone_name(&self) -> &str {
        self.written.zone.as_deref().unwrap_or("local time")
    }

    pub fn in_words(&self) -> String {
        format!("{} ({})", self.pattern.describe().trim_end_matches('.'), self.zone_name())
    }

    /// RFC 3339, to the second, with this zone's offset.
    pub fn show(&self, time: Timestamp) -> String {
        format!("{:.0}", time.display_with_offset(self.zone.to_offset(time)))
    }

    /// The times strictly after `time`, without jitter.
    pub fn after(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        let next =
            |time: &Timestamp| if self.follows_wall_clock { self.next_seen(*time) } else { self.next_fixed(*time) };
        std::iter::successors(next(&time), next)
    }

    /// The next time at which the wall clock shows a match: skipped ones are lost, and repeated ones come twice.
    fn next_seen(&self, time: Timestamp) -> Option<Timestamp> {
        let (mut from, mut offset) = (time, self.zone.to_offset(time));
        let mut changes = self.zone.following(time);
        loop {
            let candidate = offset.to_timestamp(self.next_on_wall(offset.to_datetime(from))?).ok()?;
            match changes.next().filter(|change| change.timestamp() <= candidate) {
                Some(change) => (from, offset) = (change.timestamp() - SignedDuration::from_secs(1), change.offset()),
                None => return Some(candidate),
            }
        }
    }

    /// A skipped time comes as the gap ends, and a repeated one on its first pass only.
    fn next_fixed(&self, time: Timestamp) -> Option<Timestamp> {
        let instant = |wall| match self.zone.to_ambiguous_timestamp(wall).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => {
                offset.to_timestamp(wall).ok()
            }
            AmbiguousOffset::Gap { after, .. } => {
                Some(self.zone.following(after.to_timestamp(wall).ok()?).next()?.timestamp())
            }
        };
        let walls =
            std::iter::successors(self.next_on_wall(self.zone.to_datetime(time)), |wall| self.next_on_wall(*wall));
        walls.map_while(instant).find(|candidate| *candidate > time)
    }

    fn next_on_wall(&self, wall: DateTime) -> Option<DateTime> {
        self.pattern.find_next_occurrence(&wall.with().subsec_nanosecond(0).build().ok()?, false).ok()
    }
}

fn no_zone(name: &str) -> Error {
    Error::usage(format!("there is no time zone {:?}", one_line(name, 60)))
        .help("use an IANA name, such as Europe/Berlin, America/New_York or UTC")
}
