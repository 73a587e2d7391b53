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

pub struct Stage {
    /// The node that it writes.
    pub root: usize,
    pub conv: Option<usize>,
    pub operands: usize,
}

/// How a node reads one of its inputs.
#[derive(Clone, Copy, PartialEq)]
enum Read {
    /// Once, at the position that this stage is writing.
    InPlace(usize),
    /// Once, at any position, within this stage.
    Elsewhere(usize),
    Repeatedly,
}

/// Returns the stages in the order in which they must run. Nodes that no output needs are left out.
pub fn stages(graph: &Graph, schedule: Schedule) -> Vec<Stage> {
    let is_heavy = heavy_nodes(graph, schedule);
    let mut reads = vec![Vec::new(); graph.nodes.len()];
    let mut stages = Vec::<Stage>::new();
    for (index, Node { operator, inputs, shape }) in graph.nodes.iter().enumerate().rev() {
        if operator.is_leaf()
            || reads[index].is_empty() && !matches!(operator, Operator::Output { .. })
        {
            continue;
        }
        let is_conv = matches!(operator, Operator::Conv(_));
        let fused = match reads[index][..] {
            [read @ Read::InPlace(stage), ref others @ ..] if is_conv => {
                let is_free = stages[stage].conv.is_none() && others.iter().all(|&it| it == read);
                is_free.then_some((stage, true))
            }
            [Read::InPlace(stage)] => Some((stage, true)),
            [Read::Elsewhere(stage)] if !is_heavy[index] => Some((stage, false)),
            _ => None,
        };
        let has_room =
            |&(stage, _): &(usize, bool)| stages[stage].operands + inputs.len() <= MAX_OPERANDS;
        let (stage, is_in_place) = fused.filter(has_room).unwrap_or_else(|| {
            stages.push(Stage { root: index, conv: None, operands: 0 });
            (stages.len() - 1, true)
        });
        stages[stage].operands += inputs.len();
        stages[stage].conv = stages[stage].conv.or(is_conv.then_some(index));
        for &input in inputs {
            reads[input].push(match operator {
                Operator::Elementwise(_) | Operator::Output { .. }
                    if graph.shape(input) == *shape =>
                {
                    if is_in_place {
                        Read::InPlace(stage)
                    } else {
                        Read::Elsewhere(stage)
                    }
                }
                Operator::Conv(conv) if conv.window.taps() == 1 => Read::Elsewhere(stage),
                Operator::Pool(_, window)
                    if (0..2).all(|it| window.extent(it) <= window.stride[it]) =>
                {
                    Read::Elsewhere(stage)
                }
                _ => Read::Repeatedly,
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
