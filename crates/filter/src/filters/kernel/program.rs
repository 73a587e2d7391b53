//! The program around a user's function.

use super::header::KernelHeader;
use crate::format::VideoInfo;
use crate::plan::{Grid, KernelSource, PassBuilder, Planner, Sample, Schedule};

const INTERFACE: KernelSource = KernelSource::File("user.cl");
const ON_CPU: KernelSource = KernelSource::File("user_cpu.cl");
const ON_GPU: KernelSource = KernelSource::File("user_gpu.cl");

/// The rows of a CPU work-item's strip. It converts four more rows than it writes, so strips should
/// not be short.
const STRIP_ROWS: usize = 32;

/// Starts the pass that runs a user's kernel. The parameters' values are not part of the program,
/// so a live change compiles nothing.
pub fn pass<'a>(
    planner: &'a mut Planner,
    (source, header): (&KernelSource, &KernelHeader),
    info: &VideoInfo,
    schedule: Schedule,
) -> PassBuilder<'a> {
    let (hsub, vsub) = info.format.subsampling;
    let mut settings = format!(
        "#define SAMPLE {}\n#define COMPONENTS {}\n#define HSUB {hsub}\n#define VSUB {vsub}\n\
         #define HAS_PREVIOUS {}\n",
        Sample::of(info.format).name(),
        info.format.components.len(),
        u8::from(header.reads_previous),
    );
    let (driver, grid) = match schedule {
        Schedule::Cpu => {
            settings += &format!("#define STRIP_ROWS {STRIP_ROWS}\n");
            (ON_CPU, Grid::Items(1, info.height.div_ceil(STRIP_ROWS)))
        }
        Schedule::Gpu => {
            (ON_GPU, Grid::Items(info.width.div_ceil(hsub), info.height.div_ceil(vsub)))
        }
    };
    let ours = [KernelSource::new("settings", settings), INTERFACE, driver];
    let pass =
        planner.users_pass(source, "clstream_main").grid(grid).include(&params(source, header));
    ours.iter().fold(pass, PassBuilder::include).include(&undefining(&ours))
}

/// Declares the struct of parameters. Each member gets its pragma's line number, so that a compiler
/// error about its name points there.
fn params(source: &KernelSource, header: &KernelHeader) -> KernelSource {
    let members = header.params.iter().map(|it| format!("#line {}\nfloat {};\n", it.line, it.name));
    let members = match members.collect::<String>() {
        none if none.is_empty() => "float clstream_nothing;".to_owned(),
        members => members,
    };
    KernelSource::new(source.name(), format!("typedef struct {{\n{members}}} clstream_Params;"))
}

/// Generates an `#undef` for each macro of `sources`, so that the user's code may use those names.
fn undefining(sources: &[KernelSource]) -> KernelSource {
    let lines = sources.iter().flat_map(|source| source.text().lines());
    let names = lines.filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
    let text: String = names.map(|name| format!("#undef {name}\n")).collect();
    KernelSource::new("settings", text)
}
