//! A graph as kernels for one schedule, and the passes that run them.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::fusion::{MAX_OPERANDS, Stage, stages};
use super::graph::{Graph, Node, Shape};
use super::kernel::{Kernel, Parameter, kernel};
use super::operator::Operator;
use crate::plan::{Grid, KernelSource, Lanes, Plane, Planner, Sample, Schedule};

const OPERATORS: KernelSource = KernelSource::File("neural/operators.cl");

/// Kernels compute offsets in an `int`.
pub const MAX_TENSOR_BYTES: usize = 1 << 30;

pub struct Network {
    /// One program holds all the kernels, since a driver's cost is mostly for each program.
    program: KernelSource,
    launches: Vec<Launch>,
    /// Each node's shape, and for an output its index and offset.
    tensors: Vec<(Shape, Option<(usize, usize)>)>,
    lanes: usize,
}

struct Launch {
    entry: String,
    name: String,
    parameters: Vec<Parameter>,
    grid: Grid,
}

/// A plane for a network's input. Each pixel is four floats, of which it reads as many as it has channels.
pub fn input_plane(planner: &mut Planner, [width, height]: [usize; 2]) -> Plane {
    planner.plane(4 * width, height, Sample::F32)
}

impl Network {
    pub fn new(graph: &Graph, schedule: Schedule) -> Result<Self> {
        let stages = stages(graph, schedule);
        let mut is_stored = vec![false; graph.nodes.len()];
        for &Stage { root, .. } in &stages {
            let shape = graph.shape(root);
            ensure!(
                shape.bytes() <= MAX_TENSOR_BYTES,
                "the model makes {shape}, which is past the limit of 1 GiB for a tensor. Use smaller frames"
            );
            is_stored[root] = true;
        }
        let (mut sources, mut numbers, mut launches) = (Vec::new(), HashMap::new(), Vec::new());
        for stages in batches(graph, &stages) {
            let Kernel { source, parameters, grid } = kernel(graph, stages, &is_stored, schedule);
            // Layers that differ only in their weights share a kernel.
            let number = *numbers.entry(source).or_insert_with_key(|source| {
                let named = vec![("NAMED(name)", format!("name##_{}", sources.len()))];
                sources.push(KernelSource::scoped(std::slice::from_ref(source), &named));
                sources.len() - 1
            });
            let name = format!("layer {}", launches.len() + 1);
            launches.push(Launch { entry: format!("run_{number}"), name, parameters, grid });
        }
        let tensor = |node: &Node| match node.operator {
            Operator::Output { index, offset } => (node.shape, Some((index, offset))),
            _ => (node.shape, None),
        };
        Ok(Self {
            program: KernelSource::scoped(&sources, &Vec::new()),
            launches,
            tensors: graph.nodes.iter().map(tensor).collect(),
            lanes: Lanes::Standard.under(schedule),
        })
    }

    pub fn passes(&self) -> usize {
        self.launches.len()
    }

    /// Adds the weights to a plan. Any number of runs may share them.
    pub fn weights(&self, planner: &mut Planner) -> Vec<Plane> {
        let parameters = self.launches.iter().flat_map(|launch| &launch.parameters);
        let weights = parameters.filter_map(|parameter| match parameter {
            Parameter::Table(values) => {
                Some(planner.constant(values.len(), 1, Sample::F32, values))
            }
            _ => None,
        });
        weights.collect()
    }

    /// Plans a run on an [`input_plane`]. Each output is one row of floats, in the order NHWC.
    pub fn run(&self, planner: &mut Planner, weights: &[Plane], input: Plane, outputs: &[Plane]) {
        let (mut weights, mut planes) = (weights.iter(), HashMap::from([(0, input)]));
        for Launch { entry, name, parameters, grid } in &self.launches {
            for parameter in parameters {
                let &Parameter::Written(node) = parameter else { continue };
                planes.insert(
                    node,
                    match self.tensors[node] {
                        (shape, Some((index, offset))) => {
                            outputs[index].cropped(offset, 0, shape.values(), 1)
                        }
                        (Shape { channels, size: [width, height] }, None) => planner.plane(
                            width * self.lanes,
                            height * channels.div_ceil(self.lanes),
                            Sample::F32,
                        ),
                    },
                );
            }
            // No kernel of a network reads a picture's samples, so all depths share the program.
            let pass = planner.pass(&self.program, entry).include(&OPERATORS).depth(8);
            let pass = parameters.iter().fold(pass, |pass, parameter| match parameter {
                Parameter::Read(node) => pass.input(planes[node]),
                Parameter::Written(node) => pass.output(planes[node]),
                Parameter::Table(_) => {
                    pass.table_in::<f32>(*weights.next().expect("its own weights"))
                }
                Parameter::Pair(pair) => pass.value(pair.map(|it| it as i32)),
            });
            pass.named(name).grid(*grid).run();
        }
    }
}

/// Gives each stage a launch, except that a run of stages on one pixel, as in squeeze-and-excitation, shares one.
fn batches<'a>(graph: &Graph, stages: &'a [Stage]) -> Vec<&'a [Stage]> {
    let (is_tiny, mut operands) = (|stage: &Stage| graph.shape(stage.root).pixels() == 1, None);
    let joins = |last: &Stage, next: &Stage| {
        // A stage's own tensor counts as one more operand.
        let all = operands.unwrap_or(last.operands + 1) + next.operands + 1;
        operands = (is_tiny(last) && is_tiny(next) && all <= MAX_OPERANDS).then_some(all);
        operands.is_some()
    };
    stages.chunk_by(joins).collect()
}

/// A graph with its network for each schedule.
pub struct Networks {
    pub graph: Graph,
    networks: [Network; 2],
}

impl Networks {
    pub fn new(graph: Graph) -> Result<Self> {
        let networks = [Network::new(&graph, Schedule::Cpu)?, Network::new(&graph, Schedule::Gpu)?];
        Ok(Self { graph, networks })
    }

    /// A plane for each output.
    pub fn output_planes(&self, planner: &mut Planner) -> Vec<Plane> {
        self.graph.outputs.iter().map(|it| planner.plane(it.values(), 1, Sample::F32)).collect()
    }

    /// As [`Network::run`], on any device.
    pub fn run(&self, planner: &mut Planner, input: Plane, outputs: &[Plane]) {
        planner.by_schedule(|planner, schedule| {
            let network = &self.networks[schedule as usize];
            let weights = network.weights(planner);
            network.run(planner, &weights, input, outputs);
        });
    }
}
