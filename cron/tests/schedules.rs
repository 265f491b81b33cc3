//! Expressions, zones and jitter. The answers in `data/` come from cronsim, which follows Debian's cron.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use reins_core::SessionId;
use reins_cron::{Draft, Job, Schedule};
use serde_json::{Value, json};

fn next(expression: &str, zone: &str, from: &str) -> Vec<String> {
    let schedule = Schedule::new(expression, Some(zone)).unwrap();
    schedule.after(from.parse().unwrap()).take(3).map(|time| schedule.show(time)).collect()
}

fn job(id: u32, expression: &str, recurring: bool, now: Timestamp) -> Job {
    let mut draft = Draft::new(Schedule::new(expression, Some("Europe/Berlin")).unwrap(), "Look.").unwrap();
    draft.recurring = recurring;
    Job::new(format!("{id:08x}"), SessionId("s".into()), draft, now).unwrap()
}

#[test]
fn every_recorded_schedule_fires_when_debians_cron_would() {
    let wrong = include_str!("data/schedules.jsonl").lines().filter_map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let [expression, zone, from] = ["expr", "tz", "from"].map(|key| case[key].as_str().unwrap());
        let ours = json!(next(expression, zone, from));
        (ours != case["next"]).then(|| format!("{line}\n  but we say {ours}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

/// Watches the wall clock a minute at a time, as a cron daemon does.
fn watched(expression: &str, zone: &TimeZone, from: Timestamp, until: Timestamp) -> Vec<Timestamp> {
    let wall = |time: Timestamp| time.as_second() + i64::from(zone.to_offset(time).seconds());
    let in_utc = Schedule::new(expression, Some("UTC")).unwrap();
    let matches = in_utc.after(Timestamp::from_second(wall(from)).unwrap()).map(|time| time.as_second());
    let matches: Vec<_> = matches.take_while(|second| *second <= wall(until)).collect();
    let is_fixed = !expression.split(' ').take(2).any(|field| field.starts_with('*'));
    let mut latest = wall(from);
    let fires = |time: &Timestamp| {
        let (before, now) = (latest, wall(*time));
        latest = latest.max(now);
        matches.iter().any(|&second| if is_fixed { before < second && second <= now } else { second == now })
    };
    let minutes = (1..).map(|minute| from + SignedDuration::from_mins(minute));
    minutes.take_while(|time| *time <= until).filter(fires).collect()
}

#[test]
fn around_a_clock_change_it_fires_as_one_who_watches_the_clock_would() {
    let zones = "Europe/Berlin America/Santiago America/Havana America/Nuuk Australia/Lord_Howe Pacific/Chatham \
                 Africa/Cairo Antarctica/Troll";
    let expressions =
        ["*/7 0-3 * * *", "0,30 */2 * * *", "15,45 0-3 * * *", "30 23 * * fri,sat", "0 0 * * *", "*/20 * * * 0"];
    for name in zones.split(' ') {
        let zone = TimeZone::get(name).unwrap();
        for change in zone.following("2027-01-01T00:00:00Z".parse().unwrap()).take(2) {
            let [from, until] = [-6, 6].map(|hours| change.timestamp() + SignedDuration::from_hours(hours));
            for expression in expressions {
                let (schedule, seen) =
                    (Schedule::new(expression, Some(name)).unwrap(), watched(expression, &zone, from, until));
                for start in (0..40).map(|step| from + SignedDuration::from_secs(step * 1001)) {
                    let ours = schedule.after(start).next().filter(|time| *time <= until);
                    assert_eq!(
                        ours.as_ref(),
                        seen.iter().find(|time| **time > start),
                        "{expression} in {name} after {start}"
                    );
                }
            }
        }
    }
}

#[test]
fn other_spellings_mean_the_same() {
    for (spelling, plain) in [
        ("@DAILY", "0 0 * * *"),
        ("@weekly", "0 0 * * 7"),
        ("@annually", "0 0 1 JAN *"),
        (" 05\t09  * * Sat-Sun\r\n", "5 9 * * 0,6"),
        ("0 0 */10 * mon", "0 0 1,11,21,31 * 1"),
        ("0 0 13 * 0-7", "0 0 * * *"),
        ("0 0 1-31 * fri", "0 0 * * *"),
        ("*/300 * * * *", "@hourly"),
    ] {
        let times = |expression| next(expression, "asia/tokyo", "2027-05-05T00:00:00.5Z");
        assert_eq!(times(spelling), times(plain), "{spelling}");
    }
}

#[test]
fn a_bad_expression_is_refused_with_the_field_at_fault_and_an_example() {
    let long = "1,".repeat(600) + "1 * * * *";
    for (expression, fault) in [
        ("60 * * * *", "minute 60, but minutes run 0-59"),
        ("0 25 * * *", "hour 25, but hours run 0-23"),
        ("0 0 0 * *", "day 0"),
        ("0 0 1 13 *", "month 13"),
        ("0 0 * * 8", "weekday 8"),
        ("*/0 * * * *", "minute field"),
        ("5/10 * * * *", "minute field"),
        ("+5 * * * *", "minute field"),
        ("99999999999 * * * *", "minute field"),
        ("0 1,,2 * * *", "hour field"),
        ("0 22-2 * * *", "hour range 22-2"),
        ("0 0 L * *", "day field"),
        ("0 0 ? * *", "day field"),
        ("0 0 * mon *", "month field"),
        ("0 0 * * 5#2", "weekday field"),
        ("0 0 30 2 *", "never match"),
        ("0 0 31 apr,jun *", "never match"),
        ("", "0 fields"),
        ("0 0 0 * * *", "6 fields"),
        ("@reboot", "not the name"),
        (&long, "over 1024 bytes"),
    ] {
        let error = Schedule::new(expression, None).unwrap_err();
        assert!(error.cause.contains(fault) && error.remedy.as_ref().unwrap().contains(['*', '@']), "{error}");
    }
    for zone in ["Mars/Olympus", "UTC+2", "", "../UTC"] {
        assert!(Schedule::new("@daily", Some(zone)).unwrap_err().to_string().contains("Europe/Berlin"), "{zone}");
    }
}

#[test]
fn a_schedule_is_put_into_words() {
    let words = |expression| Schedule::new(expression, Some("UTC")).unwrap().in_words();
    assert_eq!(
        ["15 8 * * mon,fri", "* * * * *"].map(words),
        ["At 08:15, on Monday and Friday (UTC)", "Every minute (UTC)"]
    );
}

#[test]
fn a_stored_job_keeps_its_zone() {
    let job = job(0, "0 9 * * *", true, "2027-07-01T00:00:00Z".parse().unwrap());
    let read: Job = serde_json::from_value(json!(job)).unwrap();
    assert_eq!(read.next_fire().unwrap(), "2027-07-01T09:00:00+02:00");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn jitter_is_below_a_tenth_of_the_period_and_a_quarter_hour(id: u32, second in 1_800_000_000..1_900_000_000_i64) {
        let now = Timestamp::from_second(second).unwrap();
        for (expression, bound) in [("* * * * *", 6), ("0,5 9 * * *", 30), ("@hourly", 360), ("@weekly", 900)] {
            let recurring = job(id, expression, true, now);
            prop_assert!((0..bound).contains(&recurring.jitter.as_secs()));
            let due = recurring.due().unwrap();
            prop_assert_eq!([due - SignedDuration::from_secs(1), due].map(|time| recurring.owed(time)), [0, 1]);
            prop_assert_eq!(job(id, expression, false, now).due(), Some(recurring.next));
        }
    }

    #[test]
    fn any_text_is_refused_or_has_a_next_time(expression in r"([0-9*]{1,2}([-/,][0-9]{1,2})? ){4}[0-9*a-z/,-]{1,3}") {
        if let Ok(schedule) = Schedule::new(&expression, Some("America/Havana")) {
            prop_assert!(schedule.after(Timestamp::UNIX_EPOCH).next().is_some());
        }
    }
}
