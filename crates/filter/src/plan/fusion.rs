//! Chooses which pointwise operations share a pass.

use std::collections::HashMap;

use super::pointwise::{self, Pointwise};
use super::{Action, Pass, Plane, Step, Storage, Store};

/// Turns every pointwise operation into a pass, or adds it to the last such pass. That
/// pass then moves down to the operation's place.
pub(super) fn fuse_pointwise(steps: &mut Vec<Step>, stores: &[Store]) {
    let mut reads = HashMap::<usize, usize>::new();
    for plane in steps.iter().flat_map(|step| step.action.reads()) {
        *reads.entry(plane.store).or_default() += 1;
    }
    let pass_of = |operations: &[Pointwise]| {
        pointwise::pass(operations, |Plane { store, .. }| {
            let inputs = operations.iter().flat_map(|it| &it.from);
            let own_reads = inputs.filter(|it| it.store == store).count();
            stores[store].storage != Storage::Scratch
                || reads.get(&store).is_some_and(|&all| all > own_reads)
        })
    };

    // The last fused pass: its index in `steps`, and its operations.
    let (mut index, mut operations) = (0, Vec::new());
    for step in std::mem::take(steps) {
        let Action::Pointwise(operation) = &step.action else {
            steps.push(step);
            continue;
        };
        let can_join = !operations.is_empty()
            && steps[index].when == step.when
            && operations.iter().all(|earlier| operation.can_follow(earlier))
            && steps[index + 1..].iter().all(|between| are_independent(&steps[index], between));
        operations.push(operation.clone());
        let joined: Option<Pass> = can_join.then(|| pass_of(&operations)).filter(pointwise::fits);
        let mut owner = step.owner.clone();
        let pass = if let Some(pass) = joined {
            let earlier = steps.remove(index).owner;
            let is_listed = earlier.split('+').any(|it| it == owner);
            owner = if is_listed { earlier } else { format!("{earlier}+{owner}") };
            pass
        } else {
            operations = vec![operation.clone()];
            pass_of(&operations)
        };
        index = steps.len();
        steps.push(Step { owner, action: Action::Pass(pass), ..step });
    }
}

/// Whether two steps may run in either order.
fn are_independent(first: &Step, second: &Step) -> bool {
    let uses_result = |reader: &Step, writer: &Step| {
        let used = [reader.action.reads(), reader.action.writes()].concat();
        writer.action.writes().iter().any(|plane| used.iter().any(|it| it.store == plane.store))
    };
    !uses_result(first, second) && !uses_result(second, first)
}
