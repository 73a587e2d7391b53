//! Networks of minima and maxima that pick the sample of one rank from a small window.
//!
//! Rows are sorted and then merged, so that a GPU's neighbouring lanes share the early steps.

use std::fmt::Write;

use super::Window;
use crate::plan::{KernelSource, Stencil};

const SOURCE: KernelSource = KernelSource::File("median_network.cl");

/// The index of the step that gives a value.
type Wire = usize;

#[derive(Clone, Copy)]
enum Step {
    Tap(i32, i32),
    Low(Wire, Wire),
    High(Wire, Wire),
}

#[derive(Default)]
struct Network(Vec<Step>);

pub fn stencil(window: Window) -> Stencil {
    let (network, result) = Network::selecting(window);
    Stencil::new(&SOURCE, (window.reach[0] as usize, window.reach[1] as usize))
        .define("NETWORK", network.text(result))
        .define("RESULT", format!("w{result}"))
}

impl Network {
    fn selecting(window: Window) -> (Self, Wire) {
        let mut network = Self::default();
        let [across, down] = window.reach;
        let mut rows = Vec::new();
        for dy in -down..=down {
            let taps: Vec<_> =
                (-across..=across).map(|dx| vec![network.add(Step::Tap(dx, dy))]).collect();
            rows.push(network.merge_all(&taps));
        }

        // Only a few of the other rows' samples can have the rank once the last is merged in.
        let last = rows.pop().expect("a window has a row");
        let others = network.merge_all(&rows);
        let first = window.rank.saturating_sub(last.len());
        let candidates = &others[first..others.len().min(window.rank + 1)];
        let result = network.merge(candidates, &last)[window.rank - first];
        (network, result)
    }

    fn add(&mut self, step: Step) -> Wire {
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
        [self.add(Step::Low(a, b)), self.add(Step::High(a, b))]
    }

    /// The steps that `result` depends on, as `median_network.cl` takes them.
    fn text(&self, result: Wire) -> String {
        let mut needed = vec![false; self.0.len()];
        needed[result] = true;
        for (wire, &step) in self.0.iter().enumerate().rev() {
            if let (true, Step::Low(a, b) | Step::High(a, b)) = (needed[wire], step) {
                (needed[a], needed[b]) = (true, true);
            }
        }
        let mut text = String::new();
        for (wire, step) in self.0.iter().enumerate().filter(|&(wire, _)| needed[wire]) {
            let _ = match step {
                Step::Tap(dx, dy) => write!(text, "TAP(w{wire}, {dx}, {dy}) "),
                Step::Low(a, b) => write!(text, "LOW(w{wire}, w{a}, w{b}) "),
                Step::High(a, b) => write!(text, "HIGH(w{wire}, w{a}, w{b}) "),
            };
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::super::LARGEST_NETWORK;
    use super::*;

    fn run(network: &Network, mut samples: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut wires: Vec<usize> = Vec::new();
        for &step in &network.0 {
            wires.push(match step {
                Step::Tap(..) => samples.next().unwrap(),
                Step::Low(a, b) => wires[a].min(wires[b]),
                Step::High(a, b) => wires[a].max(wires[b]),
            });
        }
        wires
    }

    #[test]
    fn every_network_selects_its_rank() {
        let mut random = fastrand::Rng::with_seed(1);
        for reach in (1..=8).flat_map(|across| (1..=8).map(move |down| [across, down])) {
            let size = Window { reach, rank: 0 }.size();
            for rank in (0..size).filter(|_| size <= LARGEST_NETWORK) {
                let (network, result) = Network::selecting(Window { reach, rank });
                let mut samples: Vec<_> = (0..size).collect();
                for _ in 0..20 {
                    random.shuffle(&mut samples);
                    assert_eq!(run(&network, samples.iter().copied())[result], rank, "{reach:?}");
                }
            }
        }
    }
}
