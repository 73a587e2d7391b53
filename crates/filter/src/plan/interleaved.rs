//! Runs stencils directly on an interleaved plane, which saves deinterleaving and interleaving it.

use super::{Action, Image, Plane, Planner, Stencil, StencilPlanes};

/// The largest horizontal radius, in interleaved samples, that fits the kernel's margins.
const MAX_RADIUS_IN_SAMPLES: usize = 12;

impl Planner {
    /// Plans an interleaved plane of the output directly from the same plane of the input. Returns
    /// `None` unless each of its components is either untouched or the result of the same sequence
    /// of stencils.
    pub(super) fn stencilled_input_plane(&mut self, image: &Image, plane: usize) -> Option<Plane> {
        let format = image.info.format;
        let step = format.components_in(plane).next()?.1.step;
        let slot = self.plan.sections[self.current].slots.first()?;
        if Some(format) != slot.packing || (step, format.shift) == (1, 0) {
            return None;
        }
        let (input, store) = (&self.drafts[self.current].images[0], slot.stores[plane]);
        let (mut stages, mut passthrough) = (Vec::new(), (1 << step) - 1);
        for (index, component) in format.components_in(plane) {
            let own = self.stencils_between(input.planes[index], image.planes[index])?;
            if component.step != step || !own.is_empty() && !stages.is_empty() && own != stages {
                return None;
            }
            if !own.is_empty() {
                (stages, passthrough) = (own, passthrough & !(1 << component.offset));
            }
        }
        let fits = |stage: &Stencil| stage.radius.0 * step <= MAX_RADIUS_IN_SAMPLES;
        if stages.is_empty()
            || !stages.iter().all(fits)
            || passthrough != 0 && !step.is_power_of_two()
        {
            return None;
        }

        let mut from = self.plan.stores[store].whole(store);
        for mut stage in stages {
            let to = self.plane_like(from);
            stage.stored_shift = format.shift;
            let owner = std::mem::replace(&mut self.owner, stage.owner.clone());
            let planes = vec![StencilPlanes { from, to, step, passthrough }];
            self.add(Action::Stencil { stages: vec![stage], planes });
            (self.owner, from) = (owner, to);
        }
        Some(from)
    }

    /// Returns the stencils that turn `first` into `last`, or `None` if any other kind of step is
    /// involved.
    fn stencils_between(&self, first: Plane, mut last: Plane) -> Option<Vec<Stencil>> {
        let mut found = Vec::new();
        for step in self.plan.sections[self.current].steps.iter().rev() {
            if let Action::Stencil { stages, planes } = &step.action
                && planes[0].to == last
                && step.when.is_none()
                && step.only_for.is_none()
            {
                found.insert(0, stages[0].clone());
                last = planes[0].from;
            }
        }
        (last == first).then_some(found)
    }
}
