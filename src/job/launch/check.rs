//! From a description to a blueprint. Each name and value is checked here, where its line is known.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use gst::glib;
use gst::prelude::*;

use super::blueprint::Blueprint;
use super::letters::{self, Fault, Letter, Variables, plain};
use super::syntax::{self, Item, Kind, Property};
use super::{pasted, values};
use crate::error::did_you_mean;
use crate::job::parts;

/// `device` goes to each `clfilter` that names none.
pub fn check(text: &str, variables: &Variables, device: Option<&str>) -> Result<Blueprint, Fault> {
    let items = items(text, variables)?;
    letters::check_variables(items.iter().flat_map(Item::letters), variables)?;
    let mut writer = Writer { device, lines: HashMap::new() };
    let (names, words): (Vec<_>, _) = writer.words(&items)?.into_iter().unzip();
    check_ends(&items)?;
    let by_first_name = syntax::branches(&items).filter_map(|branch| {
        let name = names[branch.clone()].iter().find_map(Clone::clone)?;
        Some((name, spare_items(&items, branch)?))
    });
    Ok(Blueprint { words, lines: writer.lines, spare_branches: by_first_name.collect() })
}

/// What a description holds, with none of its names looked up.
pub fn items<'a>(text: &'a str, variables: &'a Variables) -> Result<Vec<Item<'a>>, Fault> {
    syntax::parse(&pasted::unwrap_command(letters::read(text, variables)?)?)
}

struct Writer<'a> {
    device: Option<&'a str>,
    lines: HashMap<String, usize>,
}

/// An item for GStreamer's parser, after the name that we gave it if we did.
type Word = (Option<String>, String);

impl Writer<'_> {
    fn words(&mut self, items: &[Item]) -> Result<Vec<Word>, Fault> {
        syntax::check_order(items)?;
        for name in items.iter().filter_map(|item| item.property("name")) {
            let text = plain(&name.value);
            if let Some(first) = self.lines.insert(text.clone(), name.line) {
                return Err(Fault::at(
                    name.line,
                    format!("line {first} has the name `{text}` too"),
                ));
            }
        }
        let mut words = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let is_source = items.get(index + 1).is_some_and(|next| next.kind == Kind::Link);
            let is_nameless = item.kind == Kind::Element && item.property("name").is_none();
            let name = is_nameless.then(|| self.new_name(item));
            let word = match item.kind {
                Kind::Element | Kind::Open => self.element(item, name.as_deref())?,
                Kind::Link | Kind::Reference => plain(&item.text),
                Kind::Close => ")".to_owned(),
                Kind::Caps => values::caps(&item.text).map_err(on(item.line))?.to_string(),
                Kind::Uri => uri(&plain(&item.text), is_source).map_err(on(item.line))?,
            };
            words.push((name, word));
        }
        for item in items.iter().filter(|item| item.kind == Kind::Reference) {
            self.check_reference(&plain(&item.text)).map_err(on(item.line))?;
        }
        Ok(words)
    }

    fn element(&mut self, item: &Item, name: Option<&str>) -> Result<String, Fault> {
        let is_bin = item.kind == Kind::Open;
        let factory = if is_bin && item.text.is_empty() { "bin".into() } else { plain(&item.text) };
        let specimen = specimen(&factory).map_err(on(item.line))?;
        if is_bin && !specimen.is::<gst::Bin>() {
            return Err(Fault::at(item.line, format!("`{factory}` is not a kind of bin")));
        }
        let mut text = if is_bin { format!("{factory}.(") } else { factory.clone() };
        text.extend(name.map(|name| format!(" name={name}")));
        if let Some(device) = self.device.filter(|_| parts::is_filter(&factory)) {
            // The item's own comes later, and so counts.
            let device = values::string(device).and_then(|text| values::word(&text));
            text += &format!(" device={}", device.map_err(on(item.line))?);
        }
        for Property { line, key, value } in &item.properties {
            let value = match specimen.find_property(key).map(|spec| spec.value_type()) {
                Some(kind) if kind.is_a(gst::Element::static_type()) => {
                    let words = self.words(&syntax::parse(value)?)?;
                    words.into_iter().map(|(_, word)| word).collect::<Vec<_>>().join(" ")
                }
                _ => checked_value(&specimen, key, value).map_err(on(*line))?,
            };
            text += &format!(" {key}={}", values::word(&value).map_err(on(*line))?);
        }
        Ok(text)
    }

    /// Names an element as GStreamer would, so that its messages lead back to the line.
    fn new_name(&mut self, item: &Item) -> String {
        let mut stem = plain(&item.text);
        // GStreamer names the filters that it makes for caps without a look at ours.
        if stem.ends_with(char::is_numeric) || stem == "capsfilter" {
            stem.push('-');
        }
        let name = (0..).map(|n| format!("{stem}{n}")).find(|name| !self.lines.contains_key(name));
        let name = name.unwrap_or_default();
        self.lines.insert(name.clone(), item.line);
        name
    }

    fn check_reference(&self, text: &str) -> Result<()> {
        let (name, pads) = text.split_once('.').unwrap_or((text, ""));
        let is_in_pads = |symbol: char| symbol.is_ascii_alphanumeric() || "_-%,".contains(symbol);
        ensure!(pads.chars().all(is_in_pads), "`{text}` is not `NAME.` or `NAME.PAD`");
        if !name.is_empty() && !self.lines.contains_key(name) {
            let hint = did_you_mean(name, self.lines.keys().map(String::as_str));
            bail!("no element has `name={name}`.{hint}");
        }
        Ok(())
    }
}

fn on(line: usize) -> impl Fn(anyhow::Error) -> Fault {
    move |error| Fault::at(line, format!("{error:#}"))
}

/// An element to try properties on.
fn specimen(factory: &str) -> Result<gst::Element> {
    if parts::is_installed(factory) {
        return parts::make(factory);
    }
    let factories = gst::Registry::get().features(gst::ElementFactory::static_type());
    let names: Vec<_> = factories.iter().map(|factory| factory.name()).collect();
    let near = did_you_mean(factory, names.iter().map(|name| name.as_str()));
    let install = parts::install_hint(factory);
    bail!(
        "there is no element `{factory}`.{near}\n  If the name is right, it is missing. {install}"
    )
}

/// A property's value, as the text from which GStreamer makes it.
fn checked_value(specimen: &gst::Element, key: &str, value: &[Letter]) -> Result<String> {
    // A preset, or a property of a child or pad that may not exist yet.
    if key.starts_with('@') || key.contains("::") {
        check_pad_property(specimen, key, &plain(value))?;
        return Ok(plain(value));
    }
    let spec = parts::writable_property(specimen, key)?;
    let text = match spec.value_type() {
        _ if key == "chain" && parts::is_filter(&parts::factory_name(specimen)) => {
            values::chain(value)?
        }
        kind if kind == gst::Caps::static_type() => values::caps(value)?.to_string(),
        kind if kind == gst::Structure::static_type() => values::fields(value)?,
        _ => plain(value),
    };
    parts::value_from_text(specimen, &spec, &text)?;
    if spec.value_type() == glib::Type::STRING { values::string(&text) } else { Ok(text) }
}

/// GStreamer passes over a wrong `sink_0::xpos=...` in silence.
fn check_pad_property(specimen: &gst::Element, key: &str, text: &str) -> Result<()> {
    let Some((pad, name)) = key.split_once("::") else { return Ok(()) };
    let pad = specimen.static_pad(pad).or_else(|| specimen.request_pad_simple(pad));
    match pad {
        Some(pad) => {
            let specs = pad.list_properties();
            let hint = did_you_mean(name, specs.iter().map(|spec| spec.name()));
            let spec = pad.find_property(name);
            let spec = spec.with_context(|| format!("the pad has no property `{name}`.{hint}"))?;
            parts::value_from_text(specimen, &spec, text).map(drop)
        }
        None => Ok(()),
    }
}

fn uri(text: &str, is_source: bool) -> Result<String> {
    let (kind, verb) =
        if is_source { (gst::URIType::Src, "read") } else { (gst::URIType::Sink, "write") };
    gst::Element::make_from_uri(kind, text, None)
        .with_context(|| format!("cannot {verb} {text}"))?;
    let (scheme, rest) = text.split_once("://").context("a URI needs `://`")?;
    Ok(format!("{scheme}://{}", values::word(rest)?))
}

/// GStreamer takes a forgotten `!` for the start of another branch, and then fails or waits.
fn check_ends(items: &[Item]) -> Result<(), Fault> {
    for (index, item) in items.iter().enumerate().filter(|(_, item)| item.kind == Kind::Element) {
        let is_last = items.get(index + 1).is_none_or(|next| next.kind == Kind::Element);
        let factory = plain(&item.text);
        if is_last && item.property("name").is_none() && always_has_output(&factory) {
            let reason =
                format!("the output of `{factory}` goes nowhere; a `!` or a sink is missing");
            return Err(Fault::at(item.line, reason));
        }
    }
    Ok(())
}

/// Returns the items of a branch and of those that it feeds, if the pipeline can do without them:
/// each starts at another's element and filters nothing, and no other branch feeds them.
fn spare_items(items: &[Item], branch: Range<usize>) -> Option<Vec<usize>> {
    let is_needed = |item: &Item| match item.kind {
        Kind::Element => parts::is_filter(&plain(&item.text)),
        kind => kind == Kind::Open || kind == Kind::Close,
    };
    let own = &items[branch.clone()];
    if own[0].kind != Kind::Reference || own.iter().any(is_needed) {
        return None;
    }
    let names =
        Vec::from_iter(own.iter().filter_map(|it| Some(plain(&it.property("name")?.value))));
    let refers_here = |item: &Item| {
        let text = plain(&item.text);
        item.kind == Kind::Reference
            && names.iter().any(|name| text.split('.').next() == Some(name))
    };
    let mut spare = Vec::from_iter(branch.clone());
    for at in (0..items.len()).filter(|&at| refers_here(&items[at])) {
        let fed = syntax::branches(items).find(|it| it.start == at && at >= branch.end)?;
        spare.extend(spare_items(items, fed)?);
    }
    Some(spare)
}

fn always_has_output(factory: &str) -> bool {
    let pads = gst::ElementFactory::find(factory).map(|factory| factory.static_pad_templates());
    pads.iter().flatten().any(|pad| {
        pad.direction() == gst::PadDirection::Src && pad.presence() == gst::PadPresence::Always
    })
}
