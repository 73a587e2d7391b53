//! `dnn`.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::{MODEL, fixtures, with_model};
use crate::filters::colour::GainOffset;
use crate::filters::format::{as_yuv, convert, convert_picture, in_format};
use crate::filters::scale::{resized, resized_picture};
use crate::filters::{Aspect, Filter, Picture, Reference, Samples, ratio};
use crate::format::{Family, MAX_SIDE, Motion, PixelFormat, VideoInfo};
use crate::neural::{Model, Network, Span, Tiles, Tiling, input_plane};
use crate::param::{Args, Param};
use crate::plan::{Grid, Image, KernelSource, Lanes, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("neural/dnn.cl");

/// The size of a convolution's output in a tile, under each schedule. A CPU's tensors should stay in its cache.
const TILE_BYTES: [usize; 2] = [16 << 20, 256 << 20];

/// More launches for a frame than this would take seconds to plan.
const MAX_PASSES: usize = 20_000;

const BLACK: Param<f64> =
    Param::float("black", "The model's value for the lowest code value", 0.0, -65535.0..=65535.0);
const WHITE: Param<f64> =
    Param::float("white", "The model's value for the highest code value", 1.0, -65535.0..=65535.0);
const TILE: Param<i64> = Param::int(
    "tile",
    "The longest side of a tile, to use less memory; 0 suits the device",
    0,
    0..=MAX_SIDE as i64,
);

pub static DNN: Filter = Filter {
    name: "dnn",
    about: "Runs a picture-to-picture network, such as an upscaler or a denoiser.",
    details: "A model with one channel gets the luma, and the chroma is scaled to match. A model with \
        three gets RGB; if it gives one channel, the output is gray. The output's size follows from \
        the model. Large frames go in tiles, with no seam. See [Your own model](models.md#your-own-model).",
    params: &[&MODEL, &BLACK, &WHITE, &TILE],
    examples: &["dnn=model=upscaler.onnx", "dnn=denoiser.onnx:white=255"],
    changes: &[Aspect::Size, Aspect::Format],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    trials: &["dnn=upscaler.onnx", "dnn=denoiser.onnx:black=-1:tile=100"],
    fixtures: &[fixtures::UPSCALER, fixtures::DENOISER],
    ..Filter::PLAIN
};

/// A model, fitted to a stream.
struct Dnn {
    /// The channels of the model's input and of its output.
    channels: [usize; 2],
    /// The stream in the family of formats that the model takes.
    input: VideoInfo,
    /// The stream that the model makes, and the filter's own output.
    result: VideoInfo,
    output: VideoInfo,
    is_local: bool,
    /// The tiles for each schedule.
    tiles: Vec<(Tiles, Network)>,
}

impl Dnn {
    /// `tile` limits the side of a tile, unless it is 0.
    fn new(model: &Model, info: &VideoInfo, tile: usize) -> Result<Self> {
        let (tiling, frame) = (Tiling::new(model)?, [info.width, info.height]);
        let channels = [model.input.channels, tiling.output_channels];
        let input = match (channels, info.format.family) {
            ([1, 1], Family::Rgb) => as_yuv(info),
            ([1, 1], _) | ([3, 1 | 3], Family::Rgb) => *info,
            ([3, 1 | 3], _) => in_format(info, PixelFormat::RGBA64),
            ([from, to], _) => bail!(
                "the model takes {from} channels and gives {to}, but must take 1 or 3, and give 1 or as many"
            ),
        };
        let [width, height] = tiling.output_size(frame);
        ensure!(
            width.max(height) <= MAX_SIDE,
            "the model would make {width}x{height} pixels, past the limit of {MAX_SIDE} a side. \
             Put `scale` before it"
        );
        let [mut result, mut output] = [&input, info].map(|it| ratio::resized(it, (width, height)));
        if channels == [3, 1] {
            output = in_format(
                &result,
                if info.format.depth > 8 { PixelFormat::GRAY16 } else { PixelFormat::GRAY8 },
            );
            result = output;
        }
        let tiles = [Schedule::Cpu, Schedule::Gpu].into_iter().map(|schedule| {
            let largest = tiling.largest_tile(frame, TILE_BYTES[schedule as usize]);
            let tiles = tiling.tiles(model, frame, if tile > 0 { [tile; 2] } else { largest })?;
            let network = Network::new(&tiles.graph, schedule).context(match tiling.is_local() {
                true => "its tiles are too large",
                false => "the model looks at the whole picture, so it cannot run in tiles",
            })?;
            let count = tiles.spans[0].len() * tiles.spans[1].len();
            ensure!(
                count * (network.passes() + 2) <= MAX_PASSES,
                "{count} tiles of {} layers are past the limit of {MAX_PASSES} passes. Use a larger \
                 `tile`, or export the model for a larger or an open size",
                network.passes()
            );
            Ok((tiles, network))
        });
        Ok(Self {
            channels,
            input,
            result,
            output,
            is_local: tiling.is_local(),
            tiles: tiles.collect::<Result<_>>()?,
        })
    }

    fn of(args: &Args, info: &VideoInfo, tile: usize) -> Result<Arc<Self>> {
        ensure!(args.get(&BLACK) != args.get(&WHITE), WHITE.reject("it must differ from `black`."));
        with_model(args, None, (*info, tile), |model| Self::new(model, info, tile))
    }

    /// The maps from the input's code values to the model's values, and from those to the result's.
    fn levels(&self, args: &Args) -> [GainOffset; 2] {
        let values =
            GainOffset { gain: args.get(&WHITE) - args.get(&BLACK), offset: args.get(&BLACK) };
        let codes = |info: VideoInfo| GainOffset { gain: info.format.peak().into(), offset: 0.0 };
        [codes(self.input).onto(values), values.onto(codes(self.result))]
    }
}

fn each_tile(tiles: &Tiles) -> impl Iterator<Item = (&Span, &Span)> {
    tiles.spans[1].iter().flat_map(|row| tiles.spans[0].iter().map(move |column| (column, row)))
}

/// The index of the model's output for the first pixel that a tile keeps, and the step to the next row.
fn kept_values(tiles: &Tiles, column: &Span, row: &Span) -> [usize; 2] {
    let shape = tiles.graph.outputs[0].parts[0];
    let [x, y] = [column, row].map(|span| (span.kept.start as i64 - span.output) as usize);
    [y * shape.size[0] + x, shape.size[0]].map(|pixels| pixels * shape.channels)
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let dnn = Dnn::of(args, &input.info, args.get(&TILE) as usize)?;
    if input.info.interlaced {
        planner.notice(
            "dnn: the model mixes the two fields of this interlaced stream; put `bwdif` first",
        );
    }
    if args.get(&TILE) > 0 && !dnn.is_local {
        planner.notice("dnn: the model looks at the whole picture, so `tile` does not apply");
    }
    planner.moves(0, Motion::NONE);
    let (source, [to_values, to_codes]) = (convert(input, dnn.input, planner), dnn.levels(args));
    let planes = [0, 1, 2].map(|channel| source.planes[channel % dnn.channels[0]]);
    let mut result = planner.image(dnn.result);
    planner.by_schedule(|planner, schedule| {
        let (tiles, network) = &dnn.tiles[schedule as usize];
        let (weights, size) = (network.weights(planner), tiles.graph.shape(0).size);
        for (column, row) in each_tile(tiles) {
            let tensor = input_plane(planner, size);
            let values = planner.plane(tiles.graph.outputs[0].values(), 1, Sample::F32);
            let pass =
                planner.pass(&SOURCE, "dnn_input").depth(dnn.input.format.depth).lanes(Lanes::One);
            pass.grid(Grid::Covering(size[0], size[1]))
                .output(tensor)
                .inputs(&planes)
                .value([column.input as i32, row.input as i32])
                .value(to_values.argument())
                .run();
            network.run(planner, &weights, tensor, &[values]);
            let [first, row_step] = kept_values(tiles, column, row);
            for (channel, plane) in result.planes[..dnn.channels[1]].iter().enumerate() {
                let kept = plane.cropped(
                    column.kept.start,
                    row.kept.start,
                    column.kept.len(),
                    row.kept.len(),
                );
                let pass =
                    planner.pass(&SOURCE, "dnn_output").depth(dnn.result.format.depth).output(kept);
                let layout = [first + channel, dnn.channels[1], row_step, 0].map(|it| it as i32);
                pass.input(values).value(layout).value(to_codes.argument()).run();
            }
        }
    });
    let others = resized(&source, &dnn.result, planner).planes;
    let count = result.planes.len();
    result.planes.splice(dnn.channels[1].., others[dnn.channels[1]..count].iter().copied());
    let mut output = convert(&result, dnn.output, planner);
    if dnn.output.format.has_alpha() {
        output.planes[3] = resized(input, &dnn.output, planner).planes[3];
    }
    Ok(output)
}

/// It takes the whole frame as one tile, if the model allows that.
fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let dnn = Dnn::of(args, &input.info, MAX_SIDE)?;
    let (source, [to_values, to_codes]) = (convert_picture(input, dnn.input), dnn.levels(args));
    let mut result = Picture { info: dnn.result, ..resized_picture(&source, &dnn.result) };
    result.planes.truncate(dnn.result.format.components.len());
    let (tiles, [inputs, outputs]) = (&dnn.tiles[0].0, dnn.channels);
    for (column, row) in each_tile(tiles) {
        let shape = tiles.graph.shape(0);
        let value = |index: usize| {
            let (x, y) = (index / inputs % shape.size[0], index / inputs / shape.size[0]);
            let code = source.planes[index % inputs]
                .at((column.input + x as i64) as i32, (row.input + y as i64) as i32);
            to_values.apply(code.into()) as f32
        };
        let values =
            tiles.graph.reference(&Vec::from_iter((0..shape.values()).map(value))).remove(0);
        let [first, row_step] = kept_values(tiles, column, row);
        for (y, start) in row.kept.clone().zip((first..).step_by(row_step)) {
            for (index, &value) in values[start..][..column.kept.len() * outputs].iter().enumerate()
            {
                let code = result.rounded(to_codes.apply(value.into()));
                let Samples { width, values, .. } = &mut result.planes[index % outputs];
                values[y * *width + column.kept.start + index / outputs] = code;
            }
        }
    }
    let mut output = convert_picture(&result, dnn.output);
    if dnn.output.format.has_alpha() {
        output.planes[3] = resized_picture(input, &dnn.output).planes.remove(3);
    }
    Ok(output)
}
