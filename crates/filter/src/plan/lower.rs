//! Lowering: turns the plan that the filters built into the steps that one kind of device runs.

use std::collections::HashSet;

use super::fusion::fuse_pointwise;
use super::stencil::{self, MAX_PLANES};
use super::{Action, Plan, Plane, Schedule, Step, Storage, Store};

impl Plan {
    /// Keeps one schedule's steps, drops those whose result nobody reads, and turns stencils and
    /// pointwise operations into as few passes as it can.
    pub fn lowered(&self, schedule: Schedule) -> Self {
        let mut plan = self.clone();
        for section in &mut plan.sections {
            let steps = &mut section.steps;
            steps.retain(|step| step.only_for.is_none_or(|only| only == schedule));
            drop_unread(steps, &self.stores);
            fuse_stages(steps, &self.stores);
            steps.dedup_by(|step, earlier| batch_planes(earlier, step));
            fuse_pointwise(steps, &self.stores);
            for step in steps {
                if let Action::Stencil { stages, planes } = &step.action {
                    step.action = Action::Pass(stencil::pass(stages, planes, schedule));
                }
            }
        }
        plan
    }
}

fn drop_unread(steps: &mut Vec<Step>, stores: &[Store]) {
    let mut read = HashSet::new();
    steps.reverse();
    steps.retain(|step| {
        let matters = |plane: &Plane| {
            stores[plane.store].storage != Storage::Scratch || read.contains(&plane.store)
        };
        let needed =
            matches!(step.action, Action::ReadBack(_)) || step.action.writes().iter().any(matters);
        if needed {
            read.extend(step.action.reads().iter().map(|plane| plane.store));
        }
        needed
    });
    steps.reverse();
}

/// Fuses each stencil into a later stencil, if that is the only reader of its result.
fn fuse_stages(steps: &mut Vec<Step>, stores: &[Store]) {
    let mut index = 0;
    while index < steps.len() {
        let Some(reader) = sole_stencil_reader(steps, index, stores) else {
            index += 1;
            continue;
        };
        let first = steps.remove(index);
        let second = &mut steps[reader - 1];
        second.owner = format!("{}+{}", first.owner, second.owner);
        if let (
            Action::Stencil { stages: before, planes: from },
            Action::Stencil { stages, planes },
        ) = (first.action, &mut second.action)
        {
            stages.splice(0..0, before);
            planes[0].from = from[0].from;
        }
    }
}

fn sole_stencil_reader(steps: &[Step], index: usize, stores: &[Store]) -> Option<usize> {
    let Action::Stencil { stages, planes } = &steps[index].action else { return None };
    let between = planes[0].to;
    let touches = |step: &Step| {
        step.action
            .reads()
            .iter()
            .chain(&step.action.writes())
            .any(|plane| plane.store == between.store)
    };
    let mut users = (index + 1..steps.len()).filter(|&later| touches(&steps[later]));
    let (reader, None) = (users.next()?, users.next()) else { return None };
    let Action::Stencil { stages: later, planes: read } = &steps[reader].action else {
        return None;
    };
    let can_merge = stores[between.store].storage == Storage::Scratch
        && read[0].from == between
        && steps[index].when == steps[reader].when
        && stencil::are_worth_fusing(stages, later);
    can_merge.then_some(reader)
}

/// Adds `step`'s plane to `earlier` if they run the same stencils on independent planes.
fn batch_planes(earlier: &mut Step, step: &Step) -> bool {
    let (Action::Stencil { stages, planes }, Action::Stencil { stages: same, planes: more }) =
        (&mut earlier.action, &step.action)
    else {
        return false;
    };
    let can_merge = stages == same
        && earlier.when == step.when
        && planes.len() < MAX_PLANES
        && planes.iter().all(|pair| pair.to.store != more[0].from.store);
    if can_merge {
        planes.push(more[0]);
    }
    can_merge
}
