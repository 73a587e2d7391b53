//! Pointwise operations: work that makes each sample by itself, from the samples at the same position
//! in other planes, or from any samples of a plane that is already in memory.
//!
//! They are a kind of step of their own so that lowering can fuse them. A run of them becomes one
//! kernel, which keeps the planes between them in registers. `kernels/pointwise.cl` says how to
//! write one.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Arg, Grid, KernelSource, Lanes, Pass, Plane, Program, Sample};

const COMMON: KernelSource = KernelSource::File("pointwise.cl");

/// The size of a kernel's arguments that OpenCL 1.2 promises.
const MAX_ARGUMENT_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Pointwise {
    /// Its source, its other arguments and the rectangle that it covers.
    pub(super) call: Pass,
    pub(super) from: Vec<Plane>,
    pub(super) to: Vec<Plane>,
}

impl Pointwise {
    fn size(&self) -> [usize; 2] {
        let Grid::Covering(width, height) = self.call.grid else {
            panic!("a pointwise operation covers a rectangle");
        };
        [width, height]
    }

    pub(super) fn reads(&self) -> Vec<Plane> {
        self.call.args.iter().filter_map(Arg::read).chain(self.from.iter().copied()).collect()
    }

    pub(super) fn writes(&self) -> Vec<Plane> {
        self.call.args.iter().filter_map(Arg::written).chain(self.to.iter().copied()).collect()
    }

    /// Whether one kernel can run both: all that this needs of `earlier` is then in registers, and
    /// it overwrites nothing that `earlier` reads or writes.
    pub(super) fn can_follow(&self, earlier: &Self) -> bool {
        let written = earlier.writes();
        let used = [earlier.reads(), written.clone()].concat();
        let is_written = |plane: &Plane| written.iter().any(|it| it.store == plane.store);
        let is_handed_on = |plane| earlier.to.contains(plane) && earlier.size() == self.size();
        self.from.iter().all(|plane| !is_written(plane) || is_handed_on(plane))
            && !self.call.args.iter().filter_map(Arg::read).any(|plane| is_written(&plane))
            && !self.writes().iter().any(|own| used.iter().any(|it| it.overlaps(*own)))
    }

    fn function(&self, index: usize) -> KernelSource {
        let Program { depth, defines, sources, .. } = &self.call.program;
        let mut defines = defines.clone();
        defines.extend([
            ("POINTWISE", format!("operation{index}")),
            ("INPUTS", self.from.len().to_string()),
            ("DEPTH", depth.to_string()),
            ("SAMPLE", Sample::with_depth(*depth).name().to_owned()),
        ]);
        KernelSource::scoped(sources, &defines)
    }
}

/// Returns the pass that runs `operations` in order. It stores only the planes that `is_needed`
/// after it.
pub(super) fn pass(operations: &[Pointwise], is_needed: impl Fn(Plane) -> bool) -> Pass {
    let mut kernel = Kernel::default();
    for members in loops(operations) {
        let size = operations[members[0]].size().map(|side| side as i32);
        let size = kernel.parameter(Arg::value(size));
        kernel.body.push(format!("FOR_EACH_VECTOR_OF_SHARE(x, y, {size}) {{"));
        kernel.body.push("    vint v[4];".to_owned());
        kernel.registers.clear();
        for index in members {
            kernel.call(index, &operations[index], &is_needed);
        }
        kernel.body.push("}".to_owned());
    }

    let mut program = Program::built_in(&COMMON, 8);
    program.sources.extend(operations.iter().enumerate().map(|(index, it)| it.function(index)));
    program.sources.push(KernelSource::new("fused", kernel.text()));
    let are_wide = operations.iter().all(|it| it.call.program.lanes == Lanes::Wide);
    program.lanes = if are_wide { Lanes::Wide } else { Lanes::Standard };
    let [width, height] =
        [0, 1].map(|axis| operations.iter().map(|it| it.size()[axis]).max().unwrap_or(0));
    let mut names = Vec::from_iter(operations.iter().map(|it| it.call.name.as_str()));
    names.dedup();
    Pass {
        program,
        entry: "pointwise".to_owned(),
        name: names.join(", "),
        args: kernel.args,
        grid: Grid::Covering(width, height),
    }
}

/// Whether every device takes as many arguments as this pass has.
pub(super) fn fits(pass: &Pass) -> bool {
    pass.args.iter().map(Arg::max_bytes).sum::<usize>() <= MAX_ARGUMENT_BYTES
}

/// Groups the indices of the operations that hand samples to each other, and so share a loop.
fn loops(operations: &[Pointwise]) -> Vec<Vec<usize>> {
    let mut loops: Vec<Vec<usize>> = Vec::new();
    for (index, operation) in operations.iter().enumerate() {
        let feeds = |&it: &usize| operations[it].to.iter().any(|to| operation.from.contains(to));
        let feeding = loops.extract_if(.., |members| members.iter().any(feeds));
        let members = feeding.flatten().chain([index]).collect();
        loops.push(members);
    }
    loops
}

/// The entry point of a fused program, while it is written.
#[derive(Default)]
struct Kernel {
    args: Vec<Arg>,
    parameters: Vec<String>,
    /// The statements that open the planes.
    head: Vec<String>,
    body: Vec<String>,
    /// The variable that holds each plane's samples in the current loop.
    registers: HashMap<Plane, String>,
}

impl Kernel {
    /// Adds a parameter for `arg`, and returns its name.
    fn parameter(&mut self, arg: Arg) -> String {
        let is_same_upload = |known: &Arg| matches!((known, &arg), (Arg::Upload(a), Arg::Upload(b)) if Arc::ptr_eq(a, b));
        if let Some(index) = self.args.iter().position(is_same_upload) {
            return format!("arg{index}");
        }
        let name = format!("arg{}", self.args.len());
        self.parameters.push(match arg {
            Arg::Input(_) | Arg::Output(_) | Arg::Upload(_) => {
                self.head.push(format!("OPEN({name});"));
                format!("PLANE({name})")
            }
            Arg::Table(..) => format!("global const {} {name}", arg.parameter_types()[0]),
            _ => format!("{} {name}", arg.parameter_types()[0]),
        });
        self.args.push(arg);
        name
    }

    fn call(&mut self, index: usize, operation: &Pointwise, is_needed: impl Fn(Plane) -> bool) {
        for (slot, &plane) in operation.from.iter().enumerate() {
            if !self.registers.contains_key(&plane) {
                let (sample, name) = (plane.sample.name(), self.parameter(Arg::Input(plane)));
                self.body.push(format!("    PREFETCH_BELOW({sample}, {name}, x, y);"));
                self.hold(plane, &format!("TO(int, LOAD({sample}, {name}, x, y))"));
            }
            self.body.push(format!("    v[{slot}] = {};", self.registers[&plane]));
        }
        let args =
            operation.call.args.iter().map(|arg| format!(", {}", self.parameter(arg.clone())));
        let args: String = args.collect();
        self.body.push(format!("    operation{index}(v, x, y{args});"));
        for (slot, &plane) in operation.to.iter().enumerate() {
            self.hold(plane, &format!("v[{slot}]"));
            if is_needed(plane) {
                let (sample, name) = (plane.sample.name(), self.parameter(Arg::Output(plane)));
                self.body.push(format!("    PREFETCH_BELOW({sample}, {name}, x, y);"));
                self.body
                    .push(format!("    STORE({sample}, {name}, x, y, TO({sample}, v[{slot}]));"));
            }
        }
    }

    fn hold(&mut self, plane: Plane, value: &str) {
        let name = format!("codes{}", self.registers.len());
        self.body.push(format!("    const vint {name} = {value};"));
        self.registers.insert(plane, name);
    }

    fn text(&self) -> String {
        let (parameters, lines) =
            (self.parameters.join(", "), [&self.head[..], &self.body].concat());
        format!("kernel void pointwise({parameters}) {{\n    {}\n}}", lines.join("\n    "))
    }
}
