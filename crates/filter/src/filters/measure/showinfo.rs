//! `showinfo`.

use anyhow::Result;
use serde_json::Value;

use super::{FILE, fields, seconds};
use crate::filters::format::tags;
use crate::filters::reduction::{self, Bands};
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Field, Moment, PictureType, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner, ReportFields};

const SOURCE: KernelSource = KernelSource::File("measure/showinfo.cl");

const CHECKSUM: Param<bool> =
    Param::flag("checksum", "Adds checksums, means and standard deviations", true);
const USER_DATA: Param<()> =
    Param::unsupported("udu_sei_as_ascii", "use `ffprobe -show_frames` to see side data")
        .accepting(&["0"]);

pub static SHOWINFO: Filter = Filter {
    name: "showinfo",
    about: "Prints a line about each frame.",
    details: "The line, which is also a [report](chains.md#reports), has the frame's number `n`, its \
        times, format, pixel aspect, size and colour tags; `i`, which is `P` for progressive, or the \
        first field `T` or `B`; and its picture `type`. The checksums are Adler-32 from 0, of the frame \
        and of each plane in memory. `mean` and `stdev` are each component's.",
    params: &[&CHECKSUM, &USER_DATA, &FILE],
    examples: &["showinfo", "select='gt(scene,0.3)',showinfo=checksum=0"],
    trials: &["showinfo", "showinfo=0"],
    plan,
    reference: Reference::Report(|args, inputs| Ok(reference(args, &inputs[0]))),
    ..Filter::PLAIN
};

/// Adler-32 before it is reduced: the bytes' count and sum, and the sum of each times its index.
#[derive(Clone, Copy, Default)]
struct Checksum {
    length: i128,
    sum: i128,
    by_index: i128,
}

impl Checksum {
    fn followed_by(self, next: Self) -> Self {
        Self {
            length: self.length + next.length,
            sum: self.sum + next.sum,
            by_index: self.by_index + next.by_index + self.length * next.sum,
        }
    }

    fn text(self) -> String {
        const MODULUS: i128 = 65521;
        let running = self.length * self.sum - self.by_index;
        format!("{:04X}{:04X}", running % MODULUS, self.sum % MODULUS)
    }
}

struct Statistics {
    /// For each plane in memory.
    checksums: Vec<Checksum>,
    /// For each component, the sum of the samples and that of their squares.
    sums: Vec<[i64; 2]>,
}

impl Statistics {
    fn new(info: &VideoInfo) -> Self {
        let empty = |plane| Checksum {
            length: (info.row_bytes(plane) * info.plane_size(plane).1) as i128,
            ..Checksum::default()
        };
        Self { checksums: (0..info.format.planes()).map(empty).collect(), sums: Vec::new() }
    }

    /// A byte's index follows from its column and row, so the kernel need not know the layout.
    fn of_moments(info: &VideoInfo, measures: &[u8]) -> Self {
        let (mut all, components) = (Self::new(info), info.format.components);
        for (place, rows) in
            components.iter().zip(measures.chunks(measures.len() / components.len()))
        {
            let [samples, squares, rest @ ..] = reduction::sums(rows);
            let [bytes, by_column, by_row, high, ..] = rest.map(i128::from);
            let in_row = place.offset as i128 * bytes + place.step as i128 * by_column;
            let checksum = &mut all.checksums[place.plane];
            checksum.sum += bytes;
            checksum.by_index += info.row_bytes(place.plane) as i128 * by_row
                + info.format.bytes_per_sample() as i128 * in_row
                + high;
            all.sums.push([samples, squares]);
        }
        all
    }

    fn fields(&self, info: &VideoInfo) -> ReportFields {
        let tenths = |value: f64| (value * 10.0).round() / 10.0;
        let of_component = |(component, sums): (usize, &[i64; 2])| {
            let (width, height) = info.component_size(component);
            let [mean, mean_square] = sums.map(|sum| sum as f64 / (width * height) as f64);
            (mean.round() as i64, tenths((mean_square - mean * mean).max(0.0).sqrt()))
        };
        let (means, deviations): (Vec<_>, Vec<_>) =
            self.sums.iter().enumerate().map(of_component).unzip();
        let planes = self.checksums.iter().copied();
        fields!(
            "checksum": planes.clone().fold(Checksum::default(), Checksum::followed_by).text(),
            "plane_checksum": Vec::from_iter(planes.map(Checksum::text)),
            "mean": means, "stdev": deviations
        )
    }
}

fn report(info: &VideoInfo, moment: &Moment, statistics: Option<Statistics>) -> ReportFields {
    let (timing, colour) = (moment.timing, info.colour);
    let scan = match timing.first_field.filter(|_| info.may_be_interlaced()) {
        None => "P",
        Some(Field::Top) => "T",
        Some(Field::Bottom) => "B",
    };
    let [matrix, primaries, transfer] = tags::names(&colour);
    let mut report = fields!(
        "n": moment.number, "pts": timing.pts, "pts_time": timing.pts.map(seconds),
        "duration_time": timing.duration.map(seconds),
        "fmt": info.format.ffmpeg_name.unwrap_or(info.format.name),
        "sar": format!("{}/{}", info.pixel_aspect.numer(), info.pixel_aspect.denom()),
        "s": format!("{}x{}", info.width, info.height), "i": scan,
        "iskey": u8::from(timing.picture_type == PictureType::I),
        "type": format!("{:?}", timing.picture_type)
    );
    report.extend(statistics.iter().flat_map(|it| it.fields(info)));
    report.extend(fields!(
        "range": format!("{:?}", colour.range).to_lowercase(),
        "matrix": matrix, "primaries": primaries, "transfer": transfer
    ));
    let words = Vec::from_iter(report.iter().map(|(key, value)| format!("{key}:{}", plain(value))));
    report.extend(fields!("text": words.join(" ")));
    report
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(plain)).join(" ")),
        other => other.to_string(),
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (info, has_statistics) = (input.info, args.get(&CHECKSUM));
    let moments = Bands::of_sums(planner, input.planes.len());
    for (component, &plane) in input.planes.iter().enumerate().filter(|_| has_statistics) {
        moments.fill(planner, (&SOURCE, "moments"), component, |pass| {
            pass.input(plane).int(info.format.shift)
        });
    }
    planner.read_back(moments.plane, SHOWINFO.name, args.get(&FILE), move |measures, moment| {
        report(&info, moment, has_statistics.then(|| Statistics::of_moments(&info, measures)))
    });
    Ok(input.clone())
}

fn reference(args: &Args, Picture { info, moment, planes }: &Picture) -> ReportFields {
    let (mut all, size) = (Statistics::new(info), info.format.bytes_per_sample());
    for (place, plane) in info.format.components.iter().zip(planes) {
        for (at, value) in plane.values.iter().enumerate() {
            let column = place.offset + at % plane.width * place.step;
            let start = at / plane.width * info.row_bytes(place.plane) + column * size;
            for (index, byte) in
                (start..start + size).zip((value << info.format.shift).to_le_bytes())
            {
                all.checksums[place.plane].sum += i128::from(byte);
                all.checksums[place.plane].by_index += index as i128 * i128::from(byte);
            }
        }
        all.sums.push(
            [1, 2].map(|power| plane.values.iter().map(|&it| i64::from(it).pow(power)).sum()),
        );
    }
    report(info, moment, args.get(&CHECKSUM).then_some(all))
}
