//! Networks of minima and maxima that pick the sample of one rank from a small window.
//!
//! Rows are sorted and then merged, so that a GPU's neighbouring lanes share the early steps.

use std::fmt::Write;

use super::RankWindow;
use crate::plan::{KernelSource, Stencil};

const SOURCE: KernelSource = KernelSource::File("denoise/median_network.cl");

/// The index of the node that computes a value.
type Wire = usize;

#[derive(Clone, Copy)]
enum NetworkNode {
    Tap(i32, i32),
    Low(Wire, Wire),
    High(Wire, Wire),
}

#[derive(Default)]
struct Network(Vec<NetworkNode>);

pub fn stencil(window: RankWindow) -> Stencil {
    let (network, result) = Network::selecting(window);
    Stencil::new(&SOURCE, (window.radius[0] as usize, window.radius[1] as usize))
        .define("NETWORK", network.text(result))
        .define("RESULT", format!("w{result}"))
}

impl Network {
    fn selecting(window: RankWindow) -> (Self, Wire) {
        let mut network = Self::default();
        let [radius_x, radius_y] = window.radius;
        let mut rows = Vec::new();
        for dy in -radius_y..=radius_y {
            let taps: Vec<_> = (-radius_x..=radius_x)
                .map(|dx| vec![network.add(NetworkNode::Tap(dx, dy))])
                .collect();
            rows.push(network.merge_all(&taps));
        }

        // Only a few of the other rows' samples can end up at the wanted rank, so only those are
        // merged with the last row.
        let last = rows.pop().expect("a window has a row");
        let others = network.merge_all(&rows);
        let first = window.rank.saturating_sub(last.len());
        let candidates = &others[first..others.len().min(window.rank + 1)];
        let result = network.merge(candidates, &last)[window.rank - first];
        (network, result)
    }

    fn add(&mut self, step: NetworkNode) -> Wire {
        self.0.push(step);
        self.0.len() - 1
    }

    fn merge_all(&mut self, lists: &[Vec<Wire>]) -> Vec<Wire> {
        if let [only] = lists {
            return only.clone();
        }
        let (left, right) = lists.split_at(lists.len() / 2);
        let (left, right) = (self.merge_all(left), self.merge_all(right));
        self.merge(&left, &right)
    }

    /// Batcher's odd-even merge of two sorted lists.
    fn merge(&mut self, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        match (a, b) {
            ([], sorted) | (sorted, []) => return sorted.to_vec(),
            (&[a], &[b]) => return self.ordered(a, b).to_vec(),
            _ => {}
        }
        let [evens, odds] = [0, 1].map(|parity| {
            let half =
                |list: &[Wire]| list.iter().copied().skip(parity).step_by(2).collect::<Vec<_>>();
            self.merge(&half(a), &half(b))
        });
        let mut merged = vec![evens[0]];
        for (&odd, &even) in odds.iter().zip(&evens[1..]) {
            merged.extend(self.ordered(odd, even));
        }
        let pairs = merged.len() / 2;
        merged.extend(odds[pairs..].iter().chain(&evens[1 + pairs..]));
        merged
    }

    fn ordered(&mut self, a: Wire, b: Wire) -> [Wire; 2] {
        [self.add(NetworkNode::Low(a, b)), self.add(NetworkNode::High(a, b))]
    }

    /// Writes the nodes that `result` depends on, as the NETWORK of `median_network.cl`.
    fn text(&self, result: Wire) -> String {
        let mut needed = vec![false; self.0.len()];
        needed[result] = true;
        for (wire, &step) in self.0.iter().enumerate().rev() {
            if let (true, NetworkNode::Low(a, b) | NetworkNode::High(a, b)) = (needed[wire], step) {
                (needed[a], needed[b]) = (true, true);
            }
        }
        let mut text = String::new();
        for (wire, step) in self.0.iter().enumerate().filter(|&(wire, _)| needed[wire]) {
            let _ = match step {
                NetworkNode::Tap(dx, dy) => write!(text, "TAP(w{wire}, {dx}, {dy}) "),
                NetworkNode::Low(a, b) => write!(text, "LOW(w{wire}, w{a}, w{b}) "),
                NetworkNode::High(a, b) => write!(text, "HIGH(w{wire}, w{a}, w{b}) "),
            };
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::super::MAX_NETWORK_SAMPLES;
    use super::*;

    fn run(network: &Network, mut samples: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut wires: Vec<usize> = Vec::new();
        for &step in &network.0 {
            wires.push(match step {
                NetworkNode::Tap(..) => samples.next().unwrap(),
                NetworkNode::Low(a, b) => wires[a].min(wires[b]),
                NetworkNode::High(a, b) => wires[a].max(wires[b]),
            });
        }
        wires
    }

    #[test]
    fn every_network_selects_its_rank() {
        let mut random = fastrand::Rng::with_seed(1);
        for radius in (1..=8).flat_map(|radius_x| (1..=8).map(move |radius_y| [radius_x, radius_y]))
        {
            let size = RankWindow { radius, rank: 0 }.size();
            for rank in (0..size).filter(|_| size <= MAX_NETWORK_SAMPLES) {
                let (network, result) = Network::selecting(RankWindow { radius, rank });
                let mut samples: Vec<_> = (0..size).collect();
                for _ in 0..20 {
                    random.shuffle(&mut samples);
                    assert_eq!(run(&network, samples.iter().copied())[result], rank, "{radius:?}");
                }
            }
        }
    }
}
