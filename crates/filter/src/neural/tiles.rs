//! Cuts a frame into overlapping tiles, so that each kept pixel is what the whole frame would give.
//!
//! Tiles at the frame's edge end there, since each layer pads its own input. Their positions are
//! multiples of the network's largest stride.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use num_integer::Integer;
use num_rational::Rational64;

use super::Model;
use super::graph::{Graph, MAX_LENGTH, Node};
use super::network::MAX_TENSOR_BYTES;
use super::operator::{Convolution, Operator};

/// The sizes that a model without a fixed one is tried at. Every usual stride divides them.
const PROBES: [usize; 2] = [1920, 960];

/// A tile is at least this many times as long as its overlap, if memory allows, so that little work is repeated.
const MIN_OVERLAPS: usize = 8;

/// How a picture-to-picture network treats the size of its input.
pub struct Tiling {
    axes: [Axis; 2],
    pub output_channels: usize,
    /// The memory for each pixel of the input: that of its largest tensor, and of the largest that
    /// a convolution makes.
    max_bytes: f64,
    conv_bytes: f64,
}

#[derive(Clone, Copy)]
struct Axis {
    fixed: Option<usize>,
    /// The output's pixels for each of the input's.
    scale: Rational64,
    alignment: usize,
    /// The output's pixels that unpadded convolutions lose at each end.
    loss: i64,
    /// The output's pixels at the start and at the end that padding has touched. It is `None` if a
    /// pixel may depend on the whole picture.
    halo: Option<[usize; 2]>,
}

/// The place of a tile along one axis.
#[derive(Clone, Debug)]
pub struct Span {
    /// Where its input starts in the frame. What lies outside the frame repeats the edge.
    pub input: i64,
    /// Where its output starts in the output frame.
    pub output: i64,
    /// The part of the output frame that it fills.
    pub kept: Range<usize>,
}

/// The tiles for one size of frame.
pub struct Tiles {
    /// The network for a tile.
    pub graph: Graph,
    /// The columns of tiles, and the rows.
    pub spans: [Vec<Span>; 2],
}

impl Tiling {
    pub fn new(model: &Model) -> Result<Self> {
        let [size, other_size] =
            PROBES.map(|probe| model.input.size.map(|side| side.unwrap_or(probe)));
        let graph = model.graph(size)?;
        let ([output], 1) = (&graph.outputs[..], graph.outputs[0].parts.len()) else {
            bail!("the model must have one output, which is a picture");
        };
        let mut axes = [
            Axis::new(&graph, 0, model.input.size[0])?,
            Axis::new(&graph, 1, model.input.size[1])?,
        ];
        // A model that works something out from its input's size would get another result from a tile's.
        let offsets = |graph: &Graph| {
            Vec::from_iter(
                graph
                    .nodes
                    .iter()
                    .map(|node| [0, 1].map(|axis| sources(&node.operator, axis, MAX_LENGTH))),
            )
        };
        if other_size != size
            && !model.graph(other_size).is_ok_and(|other| offsets(&other) == offsets(&graph))
        {
            axes.iter_mut().for_each(|axis| axis.halo = None);
        }
        let bytes = |counts: fn(&Operator) -> bool| {
            let sizes = graph
                .nodes
                .iter()
                .filter(|node| counts(&node.operator))
                .map(|node| node.shape.bytes());
            sizes.max().unwrap_or(1) as f64 / graph.shape(0).pixels() as f64
        };
        Ok(Self {
            axes,
            output_channels: output.parts[0].channels,
            max_bytes: bytes(|_| true),
            conv_bytes: bytes(|it| {
                matches!(it, Operator::Input | Operator::Conv(_) | Operator::Depthwise(_))
            }),
        })
    }

    /// Whether each pixel depends only on those near it, so that the model can run in tiles.
    pub fn is_local(&self) -> bool {
        self.axes.iter().all(|axis| axis.halo.is_some())
    }

    pub fn output_size(&self, frame: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| self.axes[axis].scaled(frame[axis] as i64).max(1) as usize)
    }

    /// The largest tile, if each convolution should make about `bytes`.
    pub fn largest_tile(&self, frame: [usize; 2], bytes: usize) -> [usize; 2] {
        let efficient = (MIN_OVERLAPS * self.axes[0].overlap().max(self.axes[1].overlap())).pow(2);
        let allowed = (MAX_TENSOR_BYTES as f64 / 2.0 / self.max_bytes) as usize;
        let area = ((bytes as f64 / self.conv_bytes) as usize).max(efficient).min(allowed);
        [0, 1].map(|axis| area.isqrt().max(area / frame[1 - axis]))
    }

    /// Tiles are larger than `largest` only if the model needs them to be.
    pub fn tiles(&self, model: &Model, frame: [usize; 2], largest: [usize; 2]) -> Result<Tiles> {
        let axes = [0, 1].map(|axis| self.axes[axis].spans(frame[axis], largest[axis]));
        let [Some((width, columns)), Some((height, rows))] = axes else {
            let whole = |axis: Axis, frame| {
                axis.fixed.map_or(frame, |it| it.saturating_sub(2 * axis.margin()))
            };
            let [width, height] = [0, 1].map(|axis| whole(self.axes[axis], frame[axis]));
            bail!(
                "the model has a fixed size, and looks at too much of its input to run in tiles. \
                 Put `scale={width}:{height}` before it"
            );
        };
        let (size, graph) = ([width, height], model.graph([width, height])?);
        let expected = [0, 1].map(|axis| self.axes[axis].output_length(size[axis]) as usize);
        ensure!(
            graph.outputs[0].parts[0].size == expected,
            "the model's output does not grow in step with its input. Export it for a fixed size"
        );
        Ok(Tiles { graph, spans: [columns, rows] })
    }
}

/// How a tensor lies over the input, along one axis.
#[derive(Clone)]
struct Footprint {
    scale: Rational64,
    /// The pixels that no padding has touched.
    clean: Range<i64>,
}

impl Footprint {
    /// That of an operator's output, which is `lengths[1]` long. Its input is `lengths[0]` long.
    fn through(self, operator: &Operator, axis: usize, lengths: [i64; 2]) -> Self {
        let is_clean = |&position: &i64| {
            let sources = sources(operator, axis, position as usize);
            self.clean.start <= sources.start && sources.end <= self.clean.end
        };
        let start = (0..lengths[1]).find(is_clean).unwrap_or(0);
        let end = (0..lengths[1]).rfind(is_clean).map_or(0, |last| last + 1);
        let scale = scale_of(operator, axis).unwrap_or(Rational64::new(lengths[1], lengths[0]));
        Self { scale: self.scale * scale, clean: start..end }
    }
}

impl Axis {
    fn new(graph: &Graph, axis: usize, fixed: Option<usize>) -> Result<Self> {
        let length = |node: usize| graph.shape(node).size[axis] as i64;
        // A tensor that is one pixel long has no footprint: it is a constant, or it sums up the picture.
        let mut footprints = vec![Some(Footprint { scale: 1.into(), clean: 0..length(0) })];
        let (mut alignment, mut is_local) = (1, true);
        for (index, Node { operator, inputs, .. }) in graph.nodes.iter().enumerate().skip(1) {
            let common = inputs.iter().filter_map(|&it| footprints[it].clone()).reduce(|a, b| {
                is_local &= a.scale == b.scale;
                Footprint {
                    clean: a.clean.start.max(b.clean.start)..a.clean.end.min(b.clean.end),
                    ..a
                }
            });
            let aligns_corners = matches!(operator, Operator::Resize(it) if it.aligns_corners);
            is_local &= !aligns_corners && (common.is_none() || length(index) > 1);
            let own = common.filter(|_| length(index) > 1);
            let own = own.map(|it| it.through(operator, axis, [inputs[0], index].map(length)));
            if let Some(Footprint { scale, .. }) = own {
                alignment = alignment.lcm(scale.denom());
                ensure!(
                    alignment.max(*scale.numer()) <= MAX_LENGTH as i64,
                    "the model's strides are too large"
                );
            }
            footprints.push(own);
        }
        let output = graph.nodes.len() - 1;
        let Footprint { scale, clean } =
            footprints[output].clone().context("the model's output is not a picture")?;
        let lost = (scale * length(0)).to_integer() - length(output);
        let halo = [clean.start, length(output) - clean.end].map(|it| it as usize);
        let halo = (is_local && !clean.is_empty()).then_some(halo);
        ensure!(
            lost % 2 == 0,
            "the model's output is not centred on its input. Pad its layers alike on both sides"
        );
        Ok(Self { fixed, scale, alignment: alignment as usize, loss: lost / 2, halo })
    }

    fn scaled(&self, position: i64) -> i64 {
        (self.scale * position).floor().to_integer()
    }

    fn output_length(&self, input: usize) -> i64 {
        self.scaled(input as i64) - 2 * self.loss
    }

    /// The input's pixels that make at least this many of the output's.
    fn unscaled(&self, pixels: i64) -> usize {
        (self.scale.recip() * pixels.max(0)).ceil().to_integer() as usize
    }

    /// The pixels that are added at each end of the frame, to make up for the loss.
    fn margin(&self) -> usize {
        self.unscaled(self.loss).next_multiple_of(*self.scale.denom() as usize)
    }

    /// The input's pixels that two neighbouring tiles must share, so that their clean outputs meet.
    fn overlap(&self) -> usize {
        let halo: usize = self.halo.iter().flatten().sum();
        self.unscaled(halo as i64 + 2 * self.loss).next_multiple_of(self.alignment)
    }

    /// Returns the length of a tile's input, and the tiles; or `None` if the frame cannot be tiled.
    /// Tiles are of one length. Each starts `advance` after the one before, except that the
    /// `last` ends with the frame.
    fn spans(&self, frame: usize, largest: usize) -> Option<(usize, Vec<Span>)> {
        let aligned = |length: usize| length.next_multiple_of(self.alignment);
        let (margin, overlap) = (self.margin(), self.overlap());
        let (needed, after) = (frame + 2 * margin, self.halo.map_or(0, |[_, after]| after as i64));
        let length = match (self.fixed, self.halo) {
            (Some(fixed), None) => Some(fixed).filter(|&fixed| fixed == needed)?,
            (Some(fixed), Some(_)) => fixed,
            (None, None) => aligned(needed),
            (None, Some(_)) => {
                let longest = aligned(largest.max(2 * overlap).max(1));
                let count = needed.saturating_sub(overlap).div_ceil(longest - overlap).max(1);
                aligned((needed + (count - 1) * overlap).div_ceil(count))
            }
        };
        let advance = length.saturating_sub(overlap) / self.alignment * self.alignment;
        let last = aligned(needed.saturating_sub(length));
        if last > 0 && advance == 0 {
            return None;
        }
        let (end, mut filled) = (self.scaled(frame as i64).max(1), 0);
        let spans = (0..last).step_by(advance.max(1)).chain([last]).map(|start| {
            let input = start as i64 - margin as i64;
            let output = self.scaled(input) + self.loss;
            let clean_end =
                if start == last { end } else { output + self.output_length(length) - after };
            let kept = filled..clean_end.clamp(filled as i64, end) as usize;
            filled = kept.end;
            Span { input, output, kept }
        });
        Some((length, spans.filter(|span| !span.kept.is_empty()).collect()))
    }
}

/// The pixels of its inputs that an operator reads for the one at `position`.
fn sources(operator: &Operator, axis: usize, position: usize) -> Range<i64> {
    let only = |source: i64| source..source + 1;
    match operator {
        Operator::Conv(Convolution { window, .. })
        | Operator::Depthwise(Convolution { window, .. })
        | Operator::Pool(_, window) => {
            let first = window.source(axis, position, 0);
            first..first + window.extent(axis) as i64
        }
        Operator::Resize(resize) => resize.source(axis, position).0,
        Operator::Pad(_, before) => only(position as i64 - before[axis]),
        Operator::DepthToSpace { block, .. } => only((position / block[axis]) as i64),
        _ => only(position as i64),
    }
}

/// An operator's output pixels for each input pixel, unless that depends on the size.
fn scale_of(operator: &Operator, axis: usize) -> Option<Rational64> {
    Some(match operator {
        Operator::Conv(Convolution { window, .. })
        | Operator::Depthwise(Convolution { window, .. })
        | Operator::Pool(_, window) => Rational64::new(1, window.stride[axis] as i64),
        Operator::Resize(resize) if resize.aligns_corners => return None,
        Operator::Resize(resize) => Rational64::new(resize.axes[axis].unit, resize.axes[axis].step),
        Operator::DepthToSpace { block, .. } => (block[axis] as i64).into(),
        _ => 1.into(),
    })
}
