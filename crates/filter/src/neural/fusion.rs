//! Chooses which tensors go to memory. Every other is computed where it is read.
//!
//! A *stage* writes one tensor. It has at most one dense convolution, whose sums stay in registers
//! through the elementwise operations that follow. Work that leads up to a 1x1 convolution, or to a
//! pooling whose windows do not overlap, is done as that reads its input.

use super::graph::{Graph, Node};
use super::operator::Operator;
use crate::plan::Schedule;

/// Each operand may be an argument of the kernel, and this many always fit.
pub const MAX_OPERANDS: usize = 12;

#[derive(Default)]
pub struct Stage {
    /// The node that it writes.
    pub root: usize,
    pub conv: Option<usize>,
    pub operands: usize,
    has_pool: bool,
}

/// How a node reads one of its inputs.
#[derive(Clone, Copy, PartialEq)]
struct Read {
    /// The stage that reads each value once. It is `None` if values are read several times.
    stage: Option<usize>,
    /// Whether it reads at the position that its stage is writing.
    is_in_place: bool,
}

/// Returns the stages in the order in which they must run.
pub fn stages(graph: &Graph, schedule: Schedule) -> Vec<Stage> {
    let is_heavy = heavy_nodes(graph, schedule);
    let mut reads = vec![Vec::<Read>::new(); graph.nodes.len()];
    let mut stages = Vec::<Stage>::new();
    let nodes = graph.nodes.iter().enumerate().filter(|(_, node)| !node.operator.is_leaf());
    for (index, Node { operator, inputs, shape }) in nodes.rev() {
        let (is_conv, is_pool) =
            (matches!(operator, Operator::Conv(_)), matches!(operator, Operator::Pool(..)));
        let can_fuse = |read: &Read| {
            let Some(stage) = read.stage.map(|stage| &stages[stage]) else { return false };
            // A convolution's sums may be read any number of times. Poolings within poolings take the
            // compiler minutes.
            let suits = match is_conv {
                true => stage.conv.is_none() && reads[index].iter().all(|other| other == read),
                false => reads[index].len() == 1 && !(is_pool && stage.has_pool),
            };
            suits
                && (read.is_in_place || !is_heavy[index])
                && stage.operands + inputs.len() <= MAX_OPERANDS
        };
        let fused = reads[index].first().copied().filter(can_fuse);
        let own = fused.unwrap_or(Read { stage: Some(stages.len()), is_in_place: true });
        stages.extend(fused.is_none().then(|| Stage { root: index, ..Stage::default() }));
        let stage = &mut stages[own.stage.expect("it is in a stage")];
        stage.operands += inputs.len();
        stage.conv = stage.conv.or(is_conv.then_some(index));
        stage.has_pool |= is_pool;
        let elsewhere = Read { is_in_place: false, ..own };
        for &input in inputs {
            reads[input].push(match operator {
                Operator::Elementwise(_) | Operator::Output { .. }
                    if graph.shape(input) == *shape =>
                {
                    own
                }
                Operator::Conv(conv) if conv.window.taps() == 1 => elsewhere,
                Operator::Pool(_, window)
                    if (0..2).all(|it| window.extent(it) <= window.stride[it]) =>
                {
                    elsewhere
                }
                _ => Read { stage: None, ..elsewhere },
            });
        }
    }
    stages.reverse();
    stages
}

/// Marks the nodes that another's input must not be fused with, and the activations that follow
/// them. A GPU's convolution reads its input again for each few output channels, so only elementwise
/// work is light there.
fn heavy_nodes(graph: &Graph, schedule: Schedule) -> Vec<bool> {
    let mut readers = vec![0; graph.nodes.len()];
    graph.nodes.iter().flat_map(|node| &node.inputs).for_each(|&input| readers[input] += 1);
    let mut is_heavy = Vec::new();
    for Node { operator, inputs, shape } in &graph.nodes {
        let follows = |&it: &usize| is_heavy[it] && readers[it] == 1 && graph.shape(it) == *shape;
        is_heavy.push(match operator {
            Operator::Conv(_) => true,
            Operator::Elementwise(_) => inputs.iter().any(follows),
            other => schedule == Schedule::Gpu && !other.is_leaf(),
        });
    }
    is_heavy
}
