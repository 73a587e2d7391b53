//! The two kinds of face detector: what they take, and how their outputs become boxes.

use anyhow::{Result, bail};

use crate::filters::colour::Affine;
use crate::filters::neural::thumbnail::{self, Thumbnail};
use crate::filters::ratio;
use crate::format::{Rect, VideoInfo};
use crate::neural::{Model, Networks};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It takes RGB from -1 to 1. For each anchor, it gives 16 values that start with the box's
    /// offset and size in pixels, and then in a second output a logit.
    BlazeFace,
    /// It takes BGR from 0 to 255. For each of three strides, it gives class scores, object scores,
    /// boxes and key points. A box is an offset and the logarithm of a size, in strides.
    YuNet,
}

/// What a detector gives for each anchor.
#[derive(Clone, Copy)]
pub enum Table {
    Classes,
    Objects,
    Boxes,
    KeyPoints,
}

impl Table {
    pub const ALL: [Self; 4] = [Self::Classes, Self::Objects, Self::Boxes, Self::KeyPoints];
}

pub struct Detector {
    pub kind: Kind,
    pub networks: Networks,
    /// Each candidate's anchor as x, y and the unit of its box, in the network's pixels.
    pub anchors: Vec<[f32; 4]>,
}

impl Detector {
    /// The shapes of the outputs tell the kind.
    pub fn new(model: &Model) -> Result<Self> {
        let networks = thumbnail::networks(model)?;
        let (size, outputs) = (networks.graph.shape(0).size, &networks.graph.outputs);
        let grid = |stride: usize, each: usize, centre: f32, unit: f32| {
            let [columns, rows] = size.map(|side| side.div_ceil(stride));
            let place = move |cell: usize| (cell as f32 + centre) * stride as f32;
            (0..columns * rows * each)
                .map(move |it| [place(it / each % columns), place(it / each / columns), unit, 0.0])
        };
        let blazeface = Vec::from_iter(grid(8, 2, 0.5, 1.0).chain(grid(16, 6, 0.5, 1.0)));
        let yunet = [8, 16, 32].map(|stride| Vec::from_iter(grid(stride, 1, 0.0, stride as f32)));
        let lengths = || outputs.iter().map(|output| output.values());
        let (kind, anchors) = if lengths().eq([16, 1].map(|columns| columns * blazeface.len())) {
            (Kind::BlazeFace, blazeface)
        } else if lengths().eq([1, 1, 4, 10]
            .iter()
            .flat_map(|columns| yunet.iter().map(move |it| columns * it.len())))
        {
            (Kind::YuNet, yunet.concat())
        } else {
            bail!("the model's outputs are not those of short-range BlazeFace or of YuNet");
        };
        Ok(Self { kind, networks, anchors })
    }

    /// The table that each output is a part of.
    pub fn tables(&self) -> Vec<Table> {
        match self.kind {
            Kind::BlazeFace => vec![Table::Boxes, Table::Classes],
            Kind::YuNet => Table::ALL.into_iter().flat_map(|table| [table; 3]).collect(),
        }
    }

    /// The values that a table has for each anchor.
    pub fn columns(&self, table: Table) -> usize {
        match (table, self.kind) {
            (Table::Classes | Table::Objects, _) => 1,
            (Table::Boxes, Kind::BlazeFace) => 16,
            (Table::Boxes, Kind::YuNet) => 4,
            (Table::KeyPoints, _) => 10,
        }
    }

    /// The frame keeps its shape within the network's input.
    pub fn thumbnail(&self, info: &VideoInfo) -> Thumbnail {
        let size @ [width, height] = self.networks.graph.shape(0).size;
        let aspect = ratio::display_aspect(info);
        let fitted = |ideal: f64, side: usize| (ideal.round() as usize).clamp(1, side);
        let filled = [fitted(height as f64 * aspect, width), fitted(width as f64 / aspect, height)];
        let values = match self.kind {
            Kind::BlazeFace => {
                Affine([[2.0, 0.0, 0.0, -1.0], [0.0, 2.0, 0.0, -1.0], [0.0, 0.0, 2.0, -1.0]])
            }
            Kind::YuNet => {
                Affine::linear([[0.0, 0.0, 255.0], [0.0, 255.0, 0.0], [255.0, 0.0, 0.0]])
            }
        };
        Thumbnail { size, filled, values }
    }

    /// The reference: each candidate's score, and its box in fractions of the frame.
    pub fn candidates(&self, input: &[f32], filled: [usize; 2]) -> Vec<(f64, Rect)> {
        let mut tables = [(); 4].map(|()| Vec::new());
        for (output, table) in self.networks.graph.reference(input).into_iter().zip(self.tables()) {
            tables[table as usize].extend(output.into_iter().map(f64::from));
        }
        let [classes, objects, boxes, _] = tables;
        let candidate = |(index, (anchor, own)): (usize, (&[f32; 4], &[f64]))| {
            let (score, size) = match self.kind {
                Kind::BlazeFace => (1.0 / (1.0 + (-classes[index]).exp()), [own[2], own[3]]),
                Kind::YuNet => {
                    ((classes[index] * objects[index]).sqrt(), [own[2].exp(), own[3].exp()])
                }
            };
            let corner = |side: f64| {
                let place = |it: usize| {
                    f64::from(anchor[it]) + (own[it] + side * size[it]) * f64::from(anchor[2])
                };
                [0, 1].map(|axis| place(axis) / filled[axis] as f64)
            };
            (score, Rect { start: corner(-0.5), end: corner(0.5) })
        };
        self.anchors
            .iter()
            .zip(boxes.chunks(self.columns(Table::Boxes)))
            .enumerate()
            .map(candidate)
            .collect()
    }
}
