//! Writes the kernel for one or more stages, from the pieces in `kernels/neural`.

use super::fusion::Stage;
use super::graph::{Graph, Node, Shape};
use super::operator::{Convolution, Mapping, Operator, Pooling, Run, Window};
use crate::plan::{Defines, Grid, KernelSource, Lanes, Schedule, float_literal};

const CONV_CPU: &[KernelSource] = &[KernelSource::File("neural/conv_cpu.cl")];
const CONV_GPU: &[KernelSource] =
    &[KernelSource::File("neural/conv_gpu.cl"), KernelSource::File("neural/conv_mma.cl")];
const POOL: &[KernelSource] = &[KernelSource::File("neural/pool.cl")];
const STAGE: &[KernelSource] = &[KernelSource::File("neural/stage.cl")];

/// From this many pixels on, a GPU is full even if each work-item of a convolution makes several.
const MANY_PIXELS: usize = 1 << 16;

/// With more taps, the weights for one input block would not fit a group's `SHARED_VECTORS`.
const MAX_SHARED_TAPS: usize = 64;

pub enum Parameter {
    /// The tensor of this node.
    Read(usize),
    Written(usize),
    Table(Vec<f32>),
    Pair([usize; 2]),
}

const PLANE: &str = "const Plane";

impl Parameter {
    /// Its type in OpenCL C, as a function takes it.
    fn type_name(&self) -> &'static str {
        match self {
            Self::Read(_) | Self::Written(_) => PLANE,
            Self::Table(_) => "global const float *",
            Self::Pair(_) => "int2",
        }
    }
}

pub struct Kernel {
    /// It names its entry point and its functions with the macro `NAMED`, which the caller defines.
    pub source: KernelSource,
    pub parameters: Vec<Parameter>,
    pub grid: Grid,
}

/// Several stages share a kernel only as one work-group, which runs them in turn.
pub fn kernel(graph: &Graph, stages: &[Stage], is_stored: &[bool], schedule: Schedule) -> Kernel {
    let mut writer = KernelWriter {
        graph,
        is_stored,
        schedule,
        lanes: Lanes::Standard.under(schedule),
        parameters: Vec::new(),

        functions: Vec::new(),
    };
    let functions = Vec::from_iter(stages.iter().map(|stage| writer.stage(stage)));
    let (calls, grid) = match &functions[..] {
        [StageFunction { name, count, uses_local_memory }] => {
            let group = if schedule == Schedule::Gpu { [128, 1] } else { [1, 1] };
            (
                format!("RUN({name}, {uses_local_memory});"),
                Grid::ItemsInGroups { count: *count, group },
            )
        }
        _ => {
            let calls =
                functions.iter().map(|it| format!("RUN_IN_GROUP({}, {});", it.name, it.count[1]));
            let size = if schedule == Schedule::Gpu { [64, 1] } else { [1, 1] };
            (calls.collect(), Grid::Groups { count: [1, 1], size })
        }
    };
    Kernel { source: writer.entry_point(&calls), parameters: writer.parameters, grid }
}

struct StageFunction {
    name: String,
    /// Its items and its parts, which `tensor.cl` describes.
    count: [usize; 2],
    uses_local_memory: bool,
}

struct KernelWriter<'a> {
    graph: &'a Graph,
    is_stored: &'a [bool],
    schedule: Schedule,
    lanes: usize,
    parameters: Vec<Parameter>,

    functions: Vec<KernelSource>,
}

impl KernelWriter<'_> {
    fn entry_point(&self, calls: &str) -> KernelSource {
        let list = |item: &dyn Fn(&str, String) -> String, separator| {
            let names = (0..).map(|index| format!("arg{index}"));
            let items =
                self.parameters.iter().zip(names).map(|(it, name)| item(it.type_name(), name));
            Vec::from_iter(items).join(separator)
        };
        let declared = |kind: &str, name| format!("{kind} {name}");
        let own = |kind: &str, name| {
            if kind == PLANE { format!("PLANE({name})") } else { declared(kind, name) }
        };
        let opened =
            |kind: &str, name| if kind == PLANE { format!("OPEN({name});") } else { String::new() };
        let entry = format!(
            "kernel void NAMED(run)({}) {{\n    {}\n    {calls}\n}}",
            list(&own, ", "),
            list(&opened, "")
        );
        let sources = [&self.functions[..], &[KernelSource::new("network", entry)]].concat();
        let defines =
            vec![("PARAMETERS", list(&declared, ", ")), ("ARGUMENTS", list(&|_, name| name, ", "))];
        KernelSource::scoped(&sources, &defines)
    }

    /// Adds a parameter, and returns its name.
    fn parameter(&mut self, parameter: Parameter) -> String {
        self.parameters.push(parameter);
        format!("arg{}", self.parameters.len() - 1)
    }

    /// Adds a function from templates, and returns its name.
    fn function(&mut self, templates: &[KernelSource], mut defines: Defines) -> String {
        let name = format!("NAMED(function{})", self.functions.len());
        defines.push(("FUNCTION", name.clone()));
        self.functions.push(KernelSource::scoped(templates, &defines));
        name
    }

    fn size(&mut self, node: usize) -> String {
        self.parameter(Parameter::Pair(self.graph.shape(node).size))
    }

    fn table(&mut self, values: Vec<f32>) -> String {
        self.parameter(Parameter::Table(values))
    }

    fn blocks(&self, node: usize) -> usize {
        self.graph.shape(node).channels.div_ceil(self.lanes)
    }

    /// The two arguments by which a function takes a stored tensor.
    fn tensor(&mut self, node: usize) -> String {
        let is_known = |it: &Parameter| matches!(it, Parameter::Read(it) | Parameter::Written(it) if *it == node);
        let plane = match self.parameters.iter().position(is_known) {
            Some(index) => format!("arg{index}"),
            None => self.parameter(Parameter::Read(node)),
        };
        format!("{plane}, {}", self.blocks(node))
    }

    fn stage(&mut self, stage: &Stage) -> StageFunction {
        let Node { operator, shape, .. } = &self.graph.nodes[stage.root];
        let (value, size) = (self.compute(stage.root), self.size(stage.root));
        let (plane, blocks) =
            (self.parameter(Parameter::Written(stage.root)), self.blocks(stage.root));
        let store = match operator {
            Operator::Output { .. } => {
                format!("store_output({plane}, {}, {size}, x, y, block, value)", shape.channels)
            }
            _ => format!("store_tensor({plane}, {blocks}, x, y, block, value)"),
        };
        let mut defines = vec![
            ("VALUE(x, y, block, sum)", value),
            ("OUTPUT(x, y, block, value)", store),
            ("SIZE", size),
            ("BLOCKS", blocks.to_string()),
        ];
        // On a GPU, a work-item makes this many rows of this many blocks.
        let (mut rows, mut part) = (1, 1);
        let templates = match stage.conv.map(|conv| &self.graph.nodes[conv]) {
            Some(Node { operator: Operator::Conv(conv), inputs, .. }) => {
                let is_large =
                    shape.pixels() >= MANY_PIXELS && conv.window.taps() <= MAX_SHARED_TAPS;
                if is_large && self.schedule == Schedule::Gpu {
                    // On an H100, a fourth row gains 4% with 16 channels, and loses 17% with 32.
                    rows = if self.blocks(inputs[0]) <= 4 { 4 } else { 3 };
                    part = (1..=4).rfind(|&it| blocks.is_multiple_of(it)).unwrap_or(1);
                }
                defines.extend(self.window(&conv.window, inputs[0]));
                defines.extend([
                    ("TABLE", self.table(self.packed(conv))),
                    ("INPUT_CHANNELS", self.graph.shape(inputs[0]).channels.to_string()),
                    ("ITEM_ROWS", rows.to_string()),
                    ("ITEM_BLOCKS", part.to_string()),
                ]);
                if self.schedule == Schedule::Cpu { CONV_CPU } else { CONV_GPU }
            }
            _ => STAGE,
        };
        let count = match (self.schedule, shape.size) {
            (Schedule::Cpu, [_, height]) => [height, 1],
            (Schedule::Gpu, [width, height]) => [width * height.div_ceil(rows), blocks / part],
        };
        StageFunction {
            name: self.function(templates, defines),
            count,
            uses_local_memory: rows > 1,
        }
    }

    /// The defines for a template that slides a window over `input`.
    fn window(&mut self, window: &Window, input: usize) -> Defines {
        let mut defines =
            vec![("INPUT(x, y, block)", self.read(input)), ("INPUT_SIZE", self.size(input))];
        let names = [
            "KERNEL_X",
            "KERNEL_Y",
            "STRIDE_X",
            "STRIDE_Y",
            "DILATION_X",
            "DILATION_Y",
            "PAD_X",
            "PAD_Y",
        ];
        let Window { kernel, stride, dilation, pad } = *window;
        let values =
            [kernel, stride, dilation].into_iter().flatten().map(|it| it as i64).chain(pad);
        defines.extend(names.into_iter().zip(values.map(|it| format!("({it})"))));
        defines
    }

    /// For each block of output channels: a vector of biases, and then one for each weight.
    fn packed(&self, Convolution { weights, bias, .. }: &Convolution) -> Vec<f32> {
        let (each, mut table) = (weights.len() / bias.len(), Vec::new());
        for (bias, weights) in bias.chunks(self.lanes).zip(weights.chunks(each * self.lanes)) {
            let lanes = || 0..self.lanes;
            table.extend(lanes().map(|lane| bias.get(lane).unwrap_or(&0.0)));
            for index in 0..each {
                table.extend(lanes().map(|lane| weights.get(lane * each + index).unwrap_or(&0.0)));
            }
        }
        table
    }

    /// An expression for a node's vector at `x`, `y` and `block`, from memory if it is there.
    fn read(&mut self, node: usize) -> String {
        match self.is_stored[node] {
            true => format!("load_tensor({}, x, y, block)", self.tensor(node)),
            false => self.compute(node),
        }
    }

    /// As `read`, for an input of an elementwise operation that makes `shape`.
    fn broadcast(&mut self, node: usize, shape: Shape) -> String {
        let own = self.graph.shape(node);
        if own == shape || !self.is_stored[node] && node > 0 {
            return self.read(node);
        }
        let position = if own.size == shape.size { "x, y" } else { "0, 0" };
        let load = if node == 0 { "load_input" } else { "load_tensor" };
        match own.channels == shape.channels {
            true => format!("{load}({}, {position}, block)", self.tensor(node)),
            false => format!("(vfloat)({load}({}, {position}, 0).s0)", self.tensor(node)),
        }
    }

    fn compute(&mut self, node: usize) -> String {
        let Node { operator, inputs, shape } = &self.graph.nodes[node];
        let pair = |[x, y]: [i64; 2]| format!("(int2)({x}, {y})");
        let counts = |it: [usize; 2]| pair(it.map(|it| it as i64));
        let (function, arguments) = match operator {
            Operator::Input => return format!("load_input({}, x, y, block)", self.tensor(node)),
            Operator::Constant(values) => {
                let table = Vec::from_iter(
                    values.iter().copied().cycle().take(self.blocks(node) * self.lanes),
                );
                let block = if values.len() == 1 { "0" } else { "block" };
                return format!("VECTORS({})[{block}]", self.table(table));
            }
            Operator::Conv(_) => return "sum".into(),
            Operator::Output { .. } => return self.read(inputs[0]),
            Operator::Elementwise(function) => {
                let operands = Vec::from_iter(inputs.iter().map(|&it| self.broadcast(it, *shape)));
                return format!("{}({})", function.name, operands.join(", "));
            }
            Operator::Pool(pooling, window) => {
                // A window that spans the input gets its size at run time, so that one kernel serves all sizes.
                let (mut window, size) = (*window, self.graph.shape(inputs[0]).size);
                for axis in (0..2).filter(|&axis| shape.size[axis] == 1) {
                    window.stride[axis] = 1;
                    if (window.kernel[axis], window.dilation[axis], window.pad[axis])
                        == (size[axis], 1, 0)
                    {
                        window.kernel[axis] = 0;
                    }
                }
                let mut defines = self.window(&window, inputs[0]);
                defines.push(("IS_MAX", u8::from(*pooling == Pooling::Max).to_string()));
                return format!("{}(ARGUMENTS, x, y, block)", self.function(POOL, defines));
            }
            Operator::Channels(runs) => {
                return runs.iter().zip(inputs).fold(
                    "(vfloat)(0.0f)".into(),
                    |others, (run, &input)| {
                        let (Run { from, to, count }, tensor) = (run, self.tensor(input));
                        format!(
                            "copy_channels({tensor}, x, y, block, {from}, {to}, {count}, {others})"
                        )
                    },
                );
            }
            Operator::Depthwise(conv) => {
                let Window { kernel, stride, dilation, pad } = conv.window;
                let window =
                    [counts(kernel), counts(stride), counts(dilation), pair(pad)].join(", ");
                ("depthwise", format!("VECTORS({}), {window}", self.table(self.packed(conv))))
            }
            Operator::Resize(resize) => {
                let axis =
                    |Mapping { step, offset, unit }| format!("(int3)({step}, {offset}, {unit})");
                let ([x, y], cubic_a) =
                    (resize.axes.map(axis), float_literal(resize.cubic_a.into()));
                ("resize", format!("{x}, {y}, {}, {cubic_a}", resize.taps))
            }
            Operator::Pad(border, before) => {
                ("pad", format!("{}, {}", pair(*before), *border as u8))
            }
            Operator::DepthToSpace { block, steps } => (
                "depth_to_space",
                format!("{}, {}, {}", shape.channels, counts(*block), counts(*steps)),
            ),
        };
        format!("{function}({}, x, y, block, {arguments})", self.tensor(inputs[0]))
    }
}
