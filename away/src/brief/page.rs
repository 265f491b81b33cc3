//! The brief as one page that loads nothing and runs nothing.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use reins_core::text::{attribute, count, for_terminal, one_line};
use reins_core::{Error, Result};

use super::wording::Tone;
use super::{Brief, Chapter, Outcome, Share, Worker, charts};
use crate::inbox::Item;
use crate::show;

const STYLE: &str = include_str!("page.css");
const MOST_CHAPTERS: usize = 50;
const MOST_ROWS: usize = 300;
const MOST_SHARES: usize = 8;
const LONGEST_TEXT: usize = 8000;

/// All that is not markup of ours passes through here, for an element or for a quoted attribute.
pub(super) fn text(raw: &str) -> String {
    let head = &raw[..raw.floor_char_boundary(LONGEST_TEXT)];
    attribute(&for_terminal(head)) + if head.len() < raw.len() { "…" } else { "" }
}

pub(super) fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect()
}

/// The markup of the first `most`, and then how many are left out.
fn some<T>(all: impl ExactSizeIterator<Item = T>, most: usize, markup: impl Fn(T) -> String) -> String {
    let more = all.len().saturating_sub(most);
    let note = (more > 0).then(|| format!("<p class=dim>and {more} more, in <code>reins brief --json</code></p>"));
    join(all.take(most).map(markup).chain(note))
}

fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<h3>{}</h3>{body}\n", text(title)) }
}

fn paragraph(class: &str, words: &str) -> String {
    if words.is_empty() { String::new() } else { format!("<p class=\"{class}\">{}</p>", text(words)) }
}

impl Brief {
    /// A new file is for this user alone, since it quotes commands and answers.
    pub fn write_page(&self, path: &Path) -> Result<()> {
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
        file.and_then(|mut file| file.write_all(self.page().as_bytes())).map_err(Error::file("write", path))
    }

    pub fn page(&self) -> String {
        let needs = match &self.needs_you[..] {
            [] => String::new(),
            items => format!("<h2>Needs you</h2>{}", some(items.iter(), MOST_ROWS, |item| self.card(item))),
        };
        let chapters = match &self.sessions[..] {
            [] => paragraph("dim", "Nothing ran in this time."),
            sessions => some(sessions.iter(), MOST_CHAPTERS, Chapter::markup),
        };
        let (period, tiles) = (self.period(), self.tiles());
        let caveats = join(self.caveats().iter().map(|caveat| paragraph("bad", caveat)));
        format!(
            "<!doctype html>\n<html lang=en><meta charset=utf-8>\n\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
             <title>reins brief, {period}</title>\n<style>\n{STYLE}</style>\n\
             <main><h1>Brief <span class=dim>{period}</span></h1>{caveats}\n{tiles}\n{needs}\n{chapters}</main></html>\n"
        )
    }

    fn tiles(&self) -> String {
        let sum = |of: fn(&Chapter) -> i64| self.sessions.iter().map(of).sum::<i64>();
        let outcomes = self.sessions.iter().flat_map(|chapter| &chapter.outcomes);
        let (complete, all) =
            (outcomes.clone().filter(|outcome| outcome.state == "complete").count(), outcomes.count());
        let (open, usage) = (self.needs_you.len(), &self.spend.usage);
        let estimated = if usage.estimated { ", partly estimated" } else { "" };
        let waited = show::span(sum(|chapter| chapter.time.waiting_ms()));
        let tiles = [
            Some((open > 0, open.to_string(), if open == 1 { "needs you" } else { "need you" }.into())),
            (all > 0).then(|| (false, format!("{complete} of {all}"), "complete".into())),
            Some((false, show::cost(usage), show::tokens(usage) + estimated)),
            Some((false, show::span(sum(|chapter| chapter.time.working_ms)), format!("working, {waited} waiting"))),
        ];
        let tiles = tiles.into_iter().flatten().map(|(is_urgent, figure, caption): (_, String, String)| {
            format!("<div class=\"tile{}\"><b>{figure}</b>{caption}</div>", if is_urgent { " urgent" } else { "" })
        });
        format!("<div class=tiles>{}</div>", join(tiles))
    }

    fn card(&self, item: &Item) -> String {
        let (kind, about) = item.headline();
        let home = self.home_of(item).map(|home| format!(" · {home}")).unwrap_or_default();
        let when = format!("{}{}{home}", show::time(item.last_at, self.until), show::times(item.count));
        let is_call = matches!(item.subject, crate::inbox::Subject::Refusal { .. });
        format!(
            "<div class=\"card urgent\"><p><b>{}. {}</b> <span class=dim>{}</span></p>{}{}{}<p><code>{}</code></p></div>\n",
            item.number,
            text(&kind),
            text(&when),
            paragraph(if is_call { "said call" } else { "said" }, about),
            paragraph("said dim", &item.detail()),
            paragraph("bad", item.trouble.as_deref().unwrap_or_default()),
            text(&item.choices("reins inbox")),
        )
    }
}

impl Chapter {
    fn markup(&self) -> String {
        let outcomes = some(self.outcomes.iter(), MOST_ROWS, |outcome| self.outcome(outcome));
        let error = self.last_error.iter().map(|error| paragraph("said bad", &format!("The last run failed: {error}")));
        let lists = self.lists().into_iter().map(|(title, entries)| {
            let entry = |(what, more): &(String, String)| {
                format!("<div class=entry>{}{}</div>", paragraph("said", what), paragraph("said dim", more))
            };
            section(title, &some(entries.iter(), MOST_ROWS, entry))
        });
        let files = some(self.files.iter(), MOST_ROWS, |file| format!("<code>{}</code> ", text(file)));
        let files = if files.is_empty() { files } else { format!("<div class=files>{files}</div>") };
        let spend = &self.spend;
        let tables = [("By goal", &spend.by_goal), ("By worker", &spend.by_worker), ("By model", &spend.by_model)];
        let tables = format!("<div class=tables>{}</div>", join(tables.map(|(title, shares)| table(title, shares))));
        let mut workers: Vec<_> = self.workers.iter().collect();
        workers.sort_by_key(|worker| !worker.fell_short());
        let parts = [
            format!("<section><h2>{}</h2>{outcomes}{}", text(&self.info.heading()), join(error)),
            section("Last reply", &paragraph("said", &self.last_reply)),
            section(&format!("Timeline: {}", self.time.sentence()), &charts::timeline(self)),
            section(
                &format!(
                    "Spend: {} in {}",
                    show::spend(&spend.total.usage),
                    count(spend.total.requests as usize, "request")
                ),
                &charts::spend(self).map(|plot| plot + &tables).unwrap_or_default(),
            ),
            section(
                "Files changed",
                &(files + &paragraph("dim", &self.undo_hint().unwrap_or_default().replace('`', ""))),
            ),
            join(lists),
            section(&format!("Workers: {}", self.worker_tally()), &some(workers.into_iter(), MOST_ROWS, worker)),
            "</section>\n".into(),
        ];
        parts.concat()
    }

    fn outcome(&self, outcome: &Outcome) -> String {
        let tone = match outcome.tone() {
            Tone::Good => "good",
            Tone::Bad => "bad",
            Tone::Neutral => "neutral",
        };
        format!(
            "<div class=\"card {tone}\"><p><b>{}</b> <span class=dim>{}</span></p>{}{}</div>\n",
            text(&outcome.verdict(self.is_live)),
            show::time(outcome.at, self.until),
            paragraph("said", &outcome.title),
            join(outcome.notes().iter().map(|note| paragraph("said dim", note))),
        )
    }
}

fn table(title: &str, shares: &[Share]) -> String {
    let (first, rest) = shares.split_at(shares.len().min(MOST_SHARES));
    let mut others = Share { name: format!("{} more", rest.len()), ..Share::default() };
    rest.iter().for_each(|share| others.add(share.usage, share.requests));
    let rows = first.iter().chain((!rest.is_empty()).then_some(&others)).map(|share| {
        let (tokens, cost) = (show::tokens(&share.usage), show::cost(&share.usage));
        format!("<tr><td>{}<td>{}<td>{cost}", text(&share.name), tokens.split(' ').next().unwrap_or_default())
    });
    format!("<table><tr><th>{title}<th>Tokens<th>Cost{}</table>", join(rows))
}

fn worker(worker: &Worker) -> String {
    format!(
        "<details><summary><b>{}</b> <span class={}>{}</span> {} <span class=dim>{}</span></summary>{}</details>\n",
        text(&worker.agent),
        if worker.fell_short() { "bad" } else { "good" },
        text(&worker.ending()),
        text(&worker.label),
        text(&one_line(&worker.answer, 100)),
        paragraph("said", &worker.answer),
    )
}
