//! `kernel`, its examples, and `program_opencl`.

use std::path::Path;

use tempfile::TempDir;

use super::video::Video;
use crate::support::{Run, clstream};

pub const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");

const GAIN: &str = "#pragma clstream param gain default=1 min=0 max=4
float4 pixel(Frame frame, int x, int y) {
    return read_pixel(frame, x, y) * frame.params.gain;
}
";

/// The output of `drift` depends on the size, the frame number, a linear sampler and the channel order.
const FOR_FFMPEG: &str = "
__kernel void other(void) {}
__kernel void drift(__write_only image2d_t dst, unsigned int index, __read_only image2d_t src) {
    const sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 place = (convert_float2(at) + 0.3f * index) / convert_float2(get_image_dim(dst));
    write_imagef(dst, at, read_imagef(src, sampler, place) * (float4)(0.9f, 0.9f, 0.5f, 1.0f));
}
";

/// A kernel file named `mine.cl`.
pub struct File(pub TempDir);

impl File {
    pub fn new(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("mine.cl"), text).unwrap();
        Self(folder)
    }

    /// Adds another file, at a path relative to the kernel.
    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    /// Replaces `mine.cl` in the chain with its absolute path.
    pub fn chain(&self, chain: &str) -> String {
        chain.replace("mine.cl", self.0.path().join("mine.cl").to_str().unwrap())
    }

    /// The message of a run that must leave an existing output alone.
    pub fn refusal(&self, chain: &str) -> String {
        let input = flat(&[0, 0, 0]).save(self.0.path());
        let output = self.0.path().join("out.y4m");
        std::fs::write(&output, "precious").unwrap();
        let mut run = clstream();
        run.current_dir(&self.0).args(["run", "-y", "-o", "out.y4m", "-f", chain, "-i"]).arg(input);
        let message = run.message(2);
        assert_eq!(std::fs::read_to_string(output).unwrap(), "precious");
        message
    }
}

pub fn flat(yuv: &[i32; 3]) -> Video {
    Video::from_fn(("yuv420p", 64, 48), 1, |_, component, _, _| yuv[component])
}

fn yuv_at(video: &Video, frame: usize, x: usize, y: usize) -> [i32; 3] {
    let planes = &video.frames[frame];
    [planes[0].at(x, y), planes[1].at(x / 2, y / 2), planes[2].at(x / 2, y / 2)]
}

fn example(input: &Video, file_and_options: &str) -> Video {
    input.ours(&format!("kernel={KERNELS}/examples/{file_and_options}"))
}

#[test]
fn an_identity_kernel_changes_nothing_even_outside_the_gamut() {
    let file = File::new(GAIN);
    for (format, peak) in
        [("yuv420p", 255), ("yuv422p10le", 1023), ("gray16le", 65535), ("rgba", 255)]
    {
        let input = Video::noise((format, 501, 37), 1, 0..=peak);
        assert_eq!(input.ours(&file.chain("kernel=mine.cl")).difference(&input, 0), 0, "{format}");
    }
}

#[test]
fn halving_darkens_and_keeps_the_hue_in_either_space() {
    for space in ["rgb", "yuv"] {
        let file = File::new(
            &format!("\u{feff}#pragma clstream space {space}\n{GAIN}").replace('\n', "\r\n"),
        );
        let halved = flat(&[136, 108, 168]).ours(&file.chain("kernel=mine.cl:gain=1/2"));
        assert_eq!(halved, flat(&[76, 118, 148]), "{space}");
    }
}

#[test]
fn neighbours_time_and_size_are_as_described() {
    let file = File::new(
        "float4 pixel(Frame frame, int x, int y) {
            if (y == 0) return read_pixel(frame, x + 3, -5);
            if (y == 1) return read_pixel(frame, INT_MAX, INT_MIN);
            if (y == 2) return read_previous(frame, x, y);
            if (y == 3) return x % 2 ? NAN : INFINITY;
            float facts[] = {frame.width / 10, frame.height, frame.number, frame.time * 100};
            return facts[x % 4] / 255;
        }",
    );
    let input = Video::noise(("gray", 500, 5), 3, 0..=255);
    let output =
        input.ours_as(input.shape, &file.chain("kernel=mine.cl"), &["--input-color", "full"]);
    for (number, x) in (0..3).flat_map(|number| (0..500).map(move |x| (number, x))) {
        let [now, before] = [number, number.max(1) - 1].map(|number| &input.frames[number][0]);
        let facts = [50, 5, number as i32, 4 * number as i32];
        let expected = [
            now.at((x + 3).min(499), 0),
            now.at(499, 0),
            before.at(x, 2),
            [255, 0][x % 2],
            facts[x % 4],
        ];
        assert_eq!(
            [0, 1, 2, 3, 4].map(|y| output.frames[number][0].at(x, y)),
            expected,
            "frame {number}, x {x}"
        );
    }
}

#[test]
fn none_of_our_own_names_is_in_the_users_way() {
    let mut names = ["load", "sample", "Plane", "ctx", "DEPTH", "HSUB", "COMPONENTS"].join(" ");
    for file in ["prelude.cl", "user.cl", "user_cpu.cl", "user_pictures.cl"] {
        let text = std::fs::read_to_string(Path::new(KERNELS).join(file)).unwrap();
        let macros =
            text.lines().filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
        macros.for_each(|name| names += &format!(" {name}"));
    }
    let names: std::collections::BTreeSet<_> = names.split(' ').collect();
    let functions: String =
        names.iter().map(|name| format!("int {name}(void) {{ return 1; }}\n")).collect();
    for pragma in ["", "#pragma clstream feedback ROW_ABOVE\n"] {
        let file =
            File::new(&format!("{pragma}#define peak 1\n#define width 2\n{functions}{GAIN}"));
        let input = flat(&[90, 100, 110]);
        assert_eq!(input.ours(&file.chain("kernel=mine.cl")), input);
    }
}

#[test]
fn a_file_that_declares_no_picture_keeps_their_names_for_itself() {
    let names =
        ["pass", "feedback", "texture", "input", "inputs", "duration", "offset", "progress"];
    let pragmas = names.map(|it| format!("#pragma clstream param {it} default=0 min=0 max=1\n"));
    let file = File::new(&format!(
        "{}float read_scaled(float is_empty) {{ return is_empty; }}
        float4 pixel(Frame frame, int x, int y) {{
            return read_pixel(frame, x, y) * read_scaled(frame.params.inputs * frame.params.offset);
        }}",
        pragmas.concat()
    ));
    let input = flat(&[90, 100, 110]);
    assert_eq!(input.ours(&file.chain("kernel=mine.cl:inputs=1:offset=1")), input);
}

#[test]
fn mistakes_are_explained_before_the_output_is_touched() {
    let oversized = format!("{GAIN}{}", " ".repeat(1 << 20));
    let keyword = format!("\n#pragma clstream param while default=0 min=0 max=0\n{GAIN}");
    for (text, chain, reason) in [
        (&*GAIN.replace("params.gain", "gain"), "kernel=mine.cl", "mine.cl:3:"),
        (&keyword, "kernel=mine.cl", "mine.cl:2:"),
        (
            &GAIN.replace("int y", "float y"),
            "kernel=mine.cl",
            "mine.cl:2: the file must define `float4 pixel(",
        ),
        (GAIN, "kernel=mine.cl:gian=2", "Did you mean `gain`?"),
        (GAIN, "kernel=mine.cl:gain=5", "from 0 to 4"),
        (GAIN, "kernel=absent.cl", "cannot read absent.cl"),
        (&oversized, "kernel=mine.cl", "limit of 1.00 MiB"),
        (FOR_FFMPEG, "kernel=mine.cl", "use `program_opencl"),
        (FOR_FFMPEG, "program_opencl=mine.cl", "name the kernel"),
        (FOR_FFMPEG, "program_opencl=mine.cl:drif", "Did you mean `drift`? Its kernels are"),
        (
            FOR_FFMPEG,
            "program_opencl=mine.cl:other",
            "takes (), and must take (write_only image2d_t dst",
        ),
        (&FOR_FFMPEG.replace("int2 at", "int2 it"), "program_opencl=mine.cl:drift", "mine.cl:6:"),
    ] {
        let message = File::new(text).refusal(chain);
        assert!(message.contains(reason), "{chain}: {message}");
    }
}

#[test]
fn vignette_darkens_only_towards_the_corners() {
    let output = example(&flat(&[216, 128, 128]), "vignette.cl:strength=0.5");
    assert_eq!(
        [yuv_at(&output, 0, 32, 24), yuv_at(&output, 0, 0, 0)],
        [[216, 128, 128], [116, 128, 128]]
    );
}

#[test]
fn pixelate_makes_flat_squares_within_its_rectangle() {
    let input = Video::generated("testsrc2", ("yuv420p", 64, 48), 1);
    let output = example(&input, "pixelate.cl:size=8:left=0.5");
    for (x, y) in (0..64).flat_map(|x| (0..48).map(move |y| (x, y))) {
        let (from_x, from_y) = if x < 32 { (x, y) } else { (x / 8 * 8 + 4, y / 8 * 8 + 4) };
        assert_eq!(yuv_at(&output, 0, x, y), yuv_at(&input, 0, from_x, from_y));
    }
}

#[test]
fn motion_marks_what_changed() {
    let input = Video::from_fn(
        ("yuv420p", 64, 48),
        2,
        |frame, _, x, _| if frame == 1 && x < 8 { 180 } else { 100 },
    );
    let output = example(&input, "motion.cl");
    assert_eq!([yuv_at(&output, 0, 2, 2), yuv_at(&output, 1, 40, 2)], [[100, 128, 128]; 2]);
    assert!(yuv_at(&output, 1, 2, 2)[2] > 200);
}

#[test]
fn lens_moves_each_pixel_along_its_radius() {
    let slope = |x: f64, y: f64| 40.0 + x + 2.0 * y;
    let input =
        Video::from_fn(("yuv420p", 64, 48), 1, |_, _, x, y| slope(x as f64, y as f64) as i32);
    let output = example(&input, "lens.cl:k1=-0.3");
    for (x, y) in (0..64).flat_map(|x| (0..48).map(move |y| (x, y))) {
        let (horizontal, vertical) = (x as f64 - 31.5, y as f64 - 23.5);
        let scale = 1.0 - 0.3 * (horizontal.hypot(vertical) / 40.0).powi(2);
        let expected = slope(31.5 + horizontal * scale, 23.5 + vertical * scale);
        assert!((f64::from(output.frames[0][0].at(x, y)) - expected).abs() < 0.51, "at ({x}, {y})");
    }
}

#[test]
fn zebra_stripes_highlights_and_marks_edges() {
    let input =
        Video::from_fn(
            ("yuv420p", 64, 48),
            1,
            |_, component, x, _| if component == 0 && x >= 32 { 235 } else { 128 },
        );
    let output = example(&input, "zebra.cl");
    let luma = |x| output.frames[0][0].at(x, 0);
    assert_eq!([luma(8), luma(48), luma(54)], [128, 38, 235]);
    assert!(yuv_at(&output, 0, 31, 0)[2] < 100);
}

#[test]
fn program_opencl_matches_ffmpegs() {
    let file = File::new(FOR_FFMPEG);
    for (format, peak) in [("yuv420p", 255), ("rgba", 255), ("gray16le", 65535)] {
        let (input, shape) = (Video::noise((format, 48, 32), 3, 0..=peak), (format, 30, 40));
        let filter = file.chain("program_opencl=mine.cl:drift:s=30x40");
        let theirs =
            input.ffmpegs_as(shape, &format!("hwupload,{filter},hwdownload,format={format}"));
        let pasted = format!("format={format},hwupload,{filter},hwdownload,format={format}");
        assert_eq!(input.ours_as(shape, &pasted, &[]).difference(&theirs, 0), 0, "{format}");
        if format == "yuv420p" {
            let as_nv12 =
                input.ours_as(shape, &format!("format=nv12,{filter},format=yuv420p"), &[]);
            assert_eq!(as_nv12.difference(&theirs, 0), 0, "NV12");
        }
    }
}

#[test]
fn program_opencl_can_be_switched_off() {
    let input = Video::noise(("rgba", 16, 8), 2, 0..=255);
    let output = input.ours(
        &File::new(FOR_FFMPEG).chain("format=rgba,program_opencl=mine.cl:drift:enable=not(n)"),
    );
    assert!(output.frames[0] != input.frames[0] && output.frames[1] == input.frames[1]);
}
