//! The program around a user's functions.

use std::fmt::Write;

use super::header::KernelHeader;
use super::storage::{Layout, StoredPicture};
use crate::format::VideoInfo;
use crate::plan::{Grid, KernelSource, Sample, Schedule};

const INTERFACE: KernelSource = KernelSource::File("user.cl");
const PICTURES: KernelSource = KernelSource::File("user_pictures.cl");
const ON_CPU: KernelSource = KernelSource::File("user_cpu.cl");
const ON_GPU: KernelSource = KernelSource::File("user_gpu.cl");

/// The rows of a CPU work-item's strip. It converts four more rows than it writes, so strips should
/// not be short.
const STRIP_ROWS: usize = 32;

/// Drivers print a count of warnings, which must not include any in our own code.
const WARNINGS_OFF: &str =
    "#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Weverything\"";
const WARNINGS_ON: &str = "#pragma clang diagnostic pop";

pub const MAIN_ENTRY: &str = "clstream_main";

/// The kernel that computes the picture of this index.
pub fn pass_entry(index: usize) -> String {
    format!("clstream_pass{index}")
}

pub fn main_grid(info: &VideoInfo, schedule: Schedule) -> Grid {
    let (hsub, vsub) = info.format.subsampling;
    match schedule {
        Schedule::Cpu => Grid::Items(1, info.height.div_ceil(STRIP_ROWS)),
        Schedule::Gpu => Grid::Items(info.width.div_ceil(hsub), info.height.div_ceil(vsub)),
    }
}

pub fn pass_grid((width, height): (usize, usize), schedule: Schedule) -> Grid {
    Grid::Items(if schedule == Schedule::Cpu { 1 } else { width }, height)
}

/// All that comes before the user's text, whose compiler name is `file`. The parameters' values and
/// the pictures' sizes are not part of it, so a live change compiles nothing.
pub fn preamble(
    (file, header): (&str, &KernelHeader),
    pictures: &[StoredPicture],
    info: &VideoInfo,
    schedule: Schedule,
) -> Vec<KernelSource> {
    let (hsub, vsub) = info.format.subsampling;
    let mut settings = format!(
        "#define SAMPLE {}\n#define COMPONENTS {}\n#define HSUB {hsub}\n#define VSUB {vsub}\n\
         #define HAS_PREVIOUS {}\n#define HAS_PICTURES {}\n#define HAS_PROGRESS {}\n",
        Sample::of(info.format).name(),
        info.format.components.len(),
        u8::from(header.reads_previous),
        u8::from(!pictures.is_empty()),
        u8::from(header.is_transition()),
    );
    if schedule == Schedule::Cpu {
        settings += &format!("#define STRIP_ROWS {STRIP_ROWS}\n");
    }
    let mut ours = vec![
        KernelSource::new("settings", settings + &picture_list(header, pictures)),
        INTERFACE,
        if schedule == Schedule::Cpu { ON_CPU } else { ON_GPU },
    ];
    if !pictures.is_empty() {
        ours.extend([PICTURES, pass_entries(header)]);
    }
    let [off, on] = [WARNINGS_OFF, WARNINGS_ON].map(|it| KernelSource::new("settings", it));
    let end = [undefining(&ours), on, picture_names(file, header)];
    [params(file, header), off].into_iter().chain(ours).chain(end).collect()
}

/// Declares the struct of parameters. Each member gets its pragma's line number, so that a compiler
/// error about its name points there.
fn params(file: &str, header: &KernelHeader) -> KernelSource {
    let members = header.params.iter().map(|it| format!("#line {}\nfloat {};\n", it.line, it.name));
    let members = match members.collect::<String>() {
        none if none.is_empty() => "float clstream_nothing;".to_owned(),
        members => members,
    };
    KernelSource::new(file, format!("typedef struct {{\n{members}}} clstream_Params;"))
}

fn picture_list(header: &KernelHeader, pictures: &[StoredPicture]) -> String {
    let mut list = String::from("#define FOR_EACH_PICTURE(PLANAR, PACKED)");
    for (index, (declared, stored)) in header.pictures.iter().zip(pictures).enumerate() {
        let wrap = declared.wrap;
        let _ = match stored.layout {
            Layout::Packed { channel, .. } => {
                write!(list, " PACKED({index}, OF_{channel}, WRAP_{wrap})")
            }
            Layout::Planar { format, .. } => {
                let (channel, count) = (Sample::of(format).name(), format.components.len());
                let (hsub, vsub) = format.subsampling;
                write!(list, " PLANAR({index}, OF_{channel}, WRAP_{wrap}, {count}, {hsub}, {vsub})")
            }
        };
    }
    list
}

fn pass_entries(header: &KernelHeader) -> KernelSource {
    let passes = header.pictures.iter().enumerate().filter(|(_, picture)| picture.is_pass());
    let entries = passes
        .map(|(index, it)| format!("PASS({}, {}, {index})\n", pass_entry(index), it.function()));
    KernelSource::new("settings", entries.collect::<String>())
}

/// A picture's name is a macro with an argument, which leaves the name free for variables.
fn picture_names(file: &str, header: &KernelHeader) -> KernelSource {
    let mut text = String::new();
    for (index, picture) in header.pictures.iter().enumerate() {
        let (name, line) = (&picture.name, picture.line);
        let _ = writeln!(text, "#line {line}\n#undef {name}\n#line {line}");
        let _ = writeln!(text, "#define {name}(frame) clstream_picture(frame, {index})");
    }
    KernelSource::new(file, text)
}

/// Generates an `#undef` for each macro of `sources`, so that the user's code may use those names.
fn undefining(sources: &[KernelSource]) -> KernelSource {
    let lines = sources.iter().flat_map(|source| source.text().lines());
    let names = lines.filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
    let text: String = names.map(|name| format!("#undef {name}\n")).collect();
    KernelSource::new("settings", text)
}
