//! Reads the envelopes in which reins reports to the model. They are not XML: a body escapes only its own tags.

use std::collections::HashSet;

/// Envelopes that hold others. In any other, only its own end is a tag.
const NESTING: [&str; 3] = ["swarm", "task", "cron-fire"];
const PARTS_OF_A_MEMBER: [&str; 3] = ["error", "answer", "partial_answer"];
const DEEPEST: usize = 4;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Node<'a> {
    Text(&'a str),
    Envelope(Envelope<'a>),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Envelope<'a> {
    pub(super) name: &'a str,
    pub(super) attributes: Vec<(&'a str, String)>,
    pub(super) contents: Vec<Node<'a>>,
}

impl Envelope<'_> {
    pub(super) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| attribute.1.as_str())
    }
}

pub(super) fn parse(text: &str) -> Vec<Node<'_>> {
    let ends = text.lines().filter_map(|line| Some(line.strip_suffix('>')?.rsplit_once("</")?.1)).collect();
    contents(&mut text.lines(), None, None, &ends, 0)
}

/// Reads up to the end of `parent`, beginning with what followed its opening tag.
fn contents<'a>(
    lines: &mut std::str::Lines<'a>,
    parent: Option<&str>,
    mut first: Option<&'a str>,
    ends: &HashSet<&str>,
    depth: usize,
) -> Vec<Node<'a>> {
    let end = parent.map(|name| format!("</{name}>"));
    let may_hold = |name: &str| match parent {
        Some("member") => PARTS_OF_A_MEMBER.contains(&name),
        parent => parent.is_none_or(|parent| NESTING.contains(&parent)) && depth < DEEPEST,
    };
    let mut nodes = Vec::new();
    while let Some(line) = first.take().or_else(|| lines.next()) {
        if let Some(last) = end.as_ref().and_then(|end| line.strip_suffix(end)) {
            nodes.extend((!last.is_empty()).then_some(Node::Text(last)));
            break;
        }
        nodes.push(match opening(line).filter(|(opened, _)| ends.contains(opened.name) && may_hold(opened.name)) {
            Some((opened, rest)) => {
                let rest = (!rest.is_empty()).then_some(rest);
                Node::Envelope(Envelope {
                    contents: contents(lines, Some(opened.name), rest, ends, depth + 1),
                    ..opened
                })
            }
            None => Node::Text(line),
        });
    }
    nodes
}

/// The tag that `line` starts with, and the rest of the line.
fn opening(line: &str) -> Option<(Envelope<'_>, &str)> {
    let line = line.strip_prefix('<')?;
    let (name, mut rest) = line.split_at(line.find([' ', '>'])?);
    let mut attributes = Vec::new();
    while let Some(attribute) = rest.strip_prefix(' ') {
        let (key, quoted) = attribute.split_once("=\"")?;
        let (value, after) = quoted.split_once('"')?;
        let value = value.replace("&#10;", " ").replace("&quot;", "\"").replace("&lt;", "<").replace("&amp;", "&");
        attributes.push((key, value));
        rest = after;
    }
    Some((Envelope { name, attributes, contents: Vec::new() }, rest.strip_prefix('>')?))
}
