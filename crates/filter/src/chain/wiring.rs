//! Connects a graph's pads, by FFmpeg's rules for labels and for pads that have none.

use std::ops::Range;
use std::path::PathBuf;

use super::error::{ChainError, shorten};
use super::lacking::AUDIO_FILTERS;
use super::syntax::{Label, ParsedFilter};
use super::{Link, find_filter};
use crate::error::did_you_mean;
use crate::filters::{self, Filter};

/// The videos that `movie` names are inputs too, with numbers from this on.
pub const FIRST_MOVIE: usize = 1000;

/// Any other filter of FFmpeg's is known to be for audio by its name, or by what it is given.
const AUDIO_SOURCES: [&str; 5] = ["aevalsrc", "anoisesrc", "anullsrc", "sine", "amovie"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Media {
    Video,
    Audio,
}

/// Where a pad's stream comes from. An input's `track` counts those of the pad's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Input { number: usize, track: usize },
    Node { node: usize, pad: usize },
}

#[derive(Clone, Debug)]
pub struct Pad {
    pub media: Media,
    pub label: Option<String>,
    /// For an output pad, this is the pad itself.
    pub source: Source,
    /// The label in the graph's text, or else the filter's name.
    pub(super) span: Range<usize>,
}

impl Pad {
    /// A pad that reads an input, and is nowhere in the graph's text.
    pub fn of_input(media: Media, number: usize, track: usize) -> Self {
        Self { media, label: None, source: Source::Input { number, track }, span: 0..0 }
    }
}

/// One filter of the graph, for video or for audio.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its index among the chain's links. An audio filter is libavfilter's, and has none.
    pub link: Option<usize>,
    /// The filter and its options, as they were written.
    pub text: String,
    pub inputs: Vec<Pad>,
    pub outputs: Vec<Pad>,
    /// Whether a `,` joins it to the filter before.
    pub(super) is_chained: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Wiring {
    pub nodes: Vec<Node>,
    /// The nodes' indices, each after those that feed it.
    pub order: Vec<usize>,
    /// The output pads that no filter reads.
    pub outputs: Vec<Pad>,
    pub movies: Vec<PathBuf>,
}

/// The source of an input pad until all labels are known.
const OPEN: Source = Source::Input { number: usize::MAX, track: 0 };

impl Wiring {
    pub(super) fn new(
        parsed: &[ParsedFilter],
        known: &[&'static Filter],
    ) -> Result<(Self, Vec<Link>), ChainError> {
        let (mut wiring, mut links) = (Self::default(), Vec::new());
        for (index, filter) in parsed.iter().enumerate() {
            wiring.add(filter, &parsed[index + 1..], known, &mut links)?;
        }
        wiring.bind_labels()?;
        wiring.bind_inputs()?;
        let outputs = wiring.nodes.iter().flat_map(|node| &node.outputs);
        wiring.outputs = outputs.filter(|pad| wiring.readers(pad.source) == 0).cloned().collect();
        (0..wiring.nodes.len()).try_for_each(|node| wiring.sort(node, &mut Vec::new()))?;
        Ok((wiring, links))
    }

    pub fn input_pads(&self) -> impl Iterator<Item = &Pad> {
        self.nodes.iter().flat_map(|node| &node.inputs)
    }

    /// The text of the audio filters, and the labels of all audio pads.
    pub fn audio_outline(&self) -> Vec<&str> {
        let mut words = Vec::new();
        for node in &self.nodes {
            words.extend(node.link.is_none().then_some(node.text.as_str()));
            let audio =
                node.inputs.iter().chain(&node.outputs).filter(|it| it.media == Media::Audio);
            words.extend(audio.map(|pad| pad.label.as_deref().unwrap_or_default()));
        }
        words
    }

    /// How many pads read a node's output, or an input's video.
    pub(super) fn readers(&self, source: Source) -> usize {
        let is_of_input = matches!(source, Source::Input { .. });
        self.input_pads()
            .filter(|it| it.source == source && (it.media == Media::Video || !is_of_input))
            .count()
    }

    fn add(
        &mut self,
        parsed: &ParsedFilter,
        later: &[ParsedFilter],
        known: &[&'static Filter],
        links: &mut Vec<Link>,
    ) -> Result<(), ChainError> {
        let previous = self.nodes.last().filter(|_| parsed.is_chained);
        let chained =
            previous.iter().flat_map(|node| &node.outputs).filter(|pad| pad.label.is_none());
        let chained: Vec<Pad> = chained.cloned().collect();
        let is_for_audio =
            !parsed.inputs.is_empty() && AUDIO_FILTERS.split(' ').any(|it| it == parsed.name);
        let is_given_audio = is_for_audio
            || parsed.inputs.iter().any(|label| self.is_audio(label, later, known))
            || chained.iter().any(|pad| pad.media == Media::Audio);
        let link = match find_filter(&parsed.name, known) {
            Ok(filter) => Some(Link::bind(filter, parsed)?),
            Err(reason) if parsed.name.starts_with("show") || parsed.name == "avectorscope" => {
                return Err(ChainError::new(&parsed.span, reason));
            }
            Err(_) if is_given_audio || AUDIO_SOURCES.contains(&parsed.name.as_str()) => None,
            Err(reason) => return Err(ChainError::new(&parsed.span, reason)),
        };
        let [inputs, outputs] = match &link {
            Some(link) => link.pads(),
            None => {
                let is_open =
                    later.first().is_some_and(|next| next.is_chained) || parsed.name != "anullsink";
                let outputs = parsed.outputs.len().max(is_open.into());
                [parsed.inputs.len() + chained.len(), outputs]
                    .map(|count| vec![Media::Audio; count])
            }
        };
        let mut node = Node {
            link: None,
            text: parsed.text.clone(),
            inputs: labelled(parsed, &parsed.inputs, &inputs, "input")?,
            outputs: labelled(parsed, &parsed.outputs, &outputs, "output")?,
            is_chained: parsed.is_chained,
        };
        for (pad, from) in node.inputs[parsed.inputs.len()..].iter_mut().zip(&chained) {
            connect(pad, from)?;
        }
        for (pad, output) in node.outputs.iter_mut().enumerate() {
            output.source = Source::Node { node: self.nodes.len(), pad };
        }
        if let Some(link) =
            link.filter(|_| inputs.iter().chain(&outputs).any(|&it| it == Media::Video))
        {
            if let Some(path) = filters::video_of_movie(link.filter, &link.args) {
                let source = Source::Input { number: FIRST_MOVIE + self.movies.len(), track: 0 };
                node.inputs.push(Pad {
                    media: Media::Video,
                    label: None,
                    source,
                    span: parsed.span.clone(),
                });
                self.movies.push(path);
            }
            node.link = Some(links.len());
            links.push(link);
        }
        self.nodes.push(node);
        Ok(())
    }

    /// A label that is written `later` is taken to be audio if that filter is not one of ours.
    fn is_audio(&self, label: &Label, later: &[ParsedFilter], known: &[&'static Filter]) -> bool {
        let mut outputs = self.nodes.iter().flat_map(|node| &node.outputs);
        let writes = |filter: &&ParsedFilter| filter.outputs.iter().any(|it| it.name == label.name);
        match (
            outputs.rfind(|pad| pad.label.as_ref() == Some(&label.name)),
            stream_specifier(&label.name),
        ) {
            (Some(pad), _) => pad.media == Media::Audio,
            (_, Some((_, media, _))) => media == Some(Media::Audio),
            _ => later.iter().find(writes).is_some_and(|it| find_filter(&it.name, known).is_err()),
        }
    }

    /// A label means the nearest output of that name before it, or else the first after it.
    fn bind_labels(&mut self) -> Result<(), ChainError> {
        let follows = |pair: &[Node]| matches!((&pair[0].outputs[..], &pair[1].inputs[..]), ([from], [to]) if from.label == to.label);
        // The label at the start of a plain row of filters is the input, and may be used again.
        let is_row = self.nodes.iter().all(|node| node.inputs.len() == 1)
            && self.nodes.windows(2).all(follows);
        for index in 0..self.nodes.len() {
            let mut inputs = std::mem::take(&mut self.nodes[index].inputs);
            for pad in inputs.iter_mut().filter(|pad| pad.label.is_some()) {
                let end = if is_row { index } else { self.nodes.len() };
                let nodes = self.nodes[..index].iter().rev().chain(&self.nodes[index..end]);
                let found = nodes.flat_map(|node| &node.outputs).find(|it| it.label == pad.label);
                found.map(|from| connect(pad, from)).transpose()?;
            }
            self.nodes[index].inputs = inputs;
        }
        Ok(())
    }

    /// Gives each pad that is still open an input: the one that it names, or the first unused one.
    fn bind_inputs(&mut self) -> Result<(), ChainError> {
        let labels: Vec<String> = self
            .nodes
            .iter()
            .flat_map(|it| &it.outputs)
            .filter_map(|it| it.label.clone())
            .collect();
        let mut open: Vec<&mut Pad> = self
            .nodes
            .iter_mut()
            .flat_map(|it| &mut it.inputs)
            .filter(|it| it.source == OPEN)
            .collect();
        let is_alone = open.iter().filter(|pad| pad.media == Media::Video).count() == 1;
        let mut used = Vec::new();
        open.sort_by_key(|pad| pad.label.is_none());
        for pad in open {
            let refuse = |reason: String| Err(ChainError::new(&pad.span, reason));
            let label = pad.label.as_deref();
            let (number, track) = match label.map(|label| (shorten(label), stream_specifier(label)))
            {
                None => ((0..).find(|&it| !used.contains(&(it, pad.media))).unwrap_or(0), 0),
                Some((_, Some((number, media, track))))
                    if media.is_none_or(|it| it == pad.media)
                        && (track == 0 || pad.media == Media::Audio) =>
                {
                    (number, track)
                }
                // The one input of a chain may have any label.
                Some(_) if pad.media == Media::Video && (is_alone || label == Some("in")) => (0, 0),
                Some((label, Some((_, media, _)))) if media == Some(pad.media) => {
                    return refuse(format!(
                        "`[{label}]` is not the input's first video track; --video-track chooses another"
                    ));
                }
                Some((label, Some(_))) => {
                    return refuse(mismatch(&format!("`[{label}]`"), pad.media));
                }
                Some((label, None)) => {
                    let hint = did_you_mean(&label, labels.iter().map(String::as_str));
                    return refuse(format!(
                        "no filter has the output `[{label}]`.{hint} The inputs are `[0]`, `[1]` and so on, and `[0:a]` is the first one's sound and `[0:s]` its subtitles."
                    ));
                }
            };
            used.push((number, pad.media));
            pad.source = Source::Input { number, track };
        }
        Ok(())
    }

    fn sort(&mut self, node: usize, path: &mut Vec<usize>) -> Result<(), ChainError> {
        if self.order.contains(&node) {
            return Ok(());
        }
        path.push(node);
        for pad in self.nodes[node].inputs.clone() {
            let Source::Node { node: feeder, .. } = pad.source else { continue };
            if path.contains(&feeder) {
                return Err(ChainError::new(
                    &pad.span,
                    "this makes a cycle: a filter cannot take what is made from its own output",
                ));
            }
            self.sort(feeder, path)?;
        }
        path.pop();
        self.order.push(node);
        Ok(())
    }
}

/// The labels go to the first pads.
fn labelled(
    filter: &ParsedFilter,
    labels: &[Label],
    pads: &[Media],
    side: &str,
) -> Result<Vec<Pad>, ChainError> {
    if let Some(extra) = labels.get(pads.len()) {
        let (name, count, plural) =
            (&filter.name, pads.len(), if pads.len() == 1 { "" } else { "s" });
        let reason = format!(
            "`{name}` has {count} {side}{plural} here, and {} labels for that",
            labels.len()
        );
        return Err(ChainError::new(&extra.span, reason));
    }
    let pad = |(index, &media): (usize, &Media)| Pad {
        media,
        label: labels.get(index).map(|label| label.name.clone()),
        source: OPEN,
        span: labels.get(index).map_or(&filter.span, |label| &label.span).clone(),
    };
    Ok(pads.iter().enumerate().map(pad).collect())
}

fn connect(pad: &mut Pad, from: &Pad) -> Result<(), ChainError> {
    if pad.media != from.media {
        return Err(ChainError::new(&pad.span, mismatch("what comes in", pad.media)));
    }
    pad.source = from.source;
    Ok(())
}

fn mismatch(subject: &str, wanted: Media) -> String {
    match wanted {
        Media::Video => format!("{subject} is audio, and the filter takes video here"),
        Media::Audio => format!("{subject} is video, and the filter takes audio here"),
    }
}

/// Reads `1`, `1:v` or `1:a:2` as an input's number, a kind of track, and a track of that kind.
pub fn stream_specifier(text: &str) -> Option<(usize, Option<Media>, usize)> {
    let mut parts = text.split(':');
    let number = parts.next()?.parse().ok().filter(|&number| number < FIRST_MOVIE)?;
    let media = match parts.next() {
        None | Some("0") => None,
        Some("v" | "V") => Some(Media::Video),
        Some("a") => Some(Media::Audio),
        Some(_) => return None,
    };
    let track = parts.next().map_or(Ok(0), str::parse).ok()?;
    parts.next().is_none().then_some((number, media, track))
}
