//! What a plan may take over from the one that it replaces in a live change.

use super::{Length, Pace, Plan, PlannedFilter, Section};

impl Plan {
    /// Whether the frames that `old` holds between its sections can go on through this plan.
    ///
    /// Such a frame has been through the old plan's earlier sections, and would go through this
    /// plan's later ones. It still shows one whole chain if the plans differ in only one section.
    /// A later filter that reads neighbouring frames then gets some from each plan. That is right
    /// for a step of an option, but not if the section has other filters, and so another picture.
    ///
    /// A plan that is [positional](Self::is_positional) takes them more readily, since it has no
    /// other way to keep its place. Both plans must have been lowered.
    pub fn can_take_held_frames(&self, old: &Self) -> bool {
        if self.outline() != old.outline() {
            return false;
        }
        let changed =
            (0..self.sections.len()).filter(|&it| !self.filters_in(it).eq(old.filters_in(it)));
        let is_last = |section: &Section| section.outlets.iter().all(|it| it.output.is_some());
        match changed.collect::<Vec<_>>()[..] {
            // A held picture may stay for good, so it must not be stale. If no filter's text has
            // changed, a file has.
            ref changed if self.mixes() || self.repeats_pictures() => {
                !changed.is_empty() && changed.iter().all(|&it| is_last(&self.sections[it]))
            }
            _ if self.is_positional() => true,
            [] => true,
            [section] => {
                let [identities, old_identities] = [self, old]
                    .map(|plan| Vec::from_iter(plan.filters_in(section).map(|it| &it.identity)));
                identities == old_identities
                    || !self.sections[section + 1..].iter().any(|it| it.deinterlaces)
            }
            _ => false,
        }
    }

    fn repeats_pictures(&self) -> bool {
        let repeats = |pace: &Pace| pace.stores > 0 || pace.length == Some(Length::Endless);
        self.paces.iter().any(|pace| pace.edit.is_positional() && repeats(pace))
    }

    /// All that decides which frames wait where, and how they lie in memory.
    fn outline(&self) -> impl PartialEq + '_ {
        let paces = self.paces.iter().map(|pace| (&pace.sources, &pace.rule));
        let sections = self.sections.iter().map(|section| {
            let stores =
                section.slots.iter().flat_map(|slot| &slot.stores).map(|&it| &self.stores[it]);
            let shapes = Vec::from_iter(stores.map(|it| (it.width, it.height, it.sample)));
            let packings = Vec::from_iter(section.slots.iter().map(|slot| slot.packing));
            let outputs = Vec::from_iter(section.outlets.iter().map(|outlet| outlet.output));
            (section.source, section.steps.is_empty(), shapes, packings, outputs)
        });
        let inputs = self.inputs.iter().map(|(number, input)| (number, input.info));
        (Vec::from_iter(inputs), Vec::from_iter(paces), Vec::from_iter(sections))
    }

    /// The slot of `old` whose contents the state in `slot` continues from.
    ///
    /// A filter keeps its state when options change, and when other filters come or go. It starts
    /// afresh when it changes places with another, since it then remembers a different picture.
    pub fn inherited_state(&self, slot: usize, old: &Self) -> Option<usize> {
        let (state, predecessors) = (&self.states[slot], self.predecessors_in(old));
        let was_at = predecessors[state.filter]?;
        let keeps_its_side = |(index, predecessor): (usize, &Option<usize>)| {
            predecessor.is_none_or(|other| (index < state.filter) == (other < was_at))
        };
        let old_slot = old.states.iter().position(|it| it.filter == was_at && it.key == state.key);
        old_slot.filter(|_| predecessors.iter().enumerate().all(keeps_its_side))
    }

    /// For each filter, the index of the same filter in `old`. Filters of one identity are paired
    /// by their options where those are unchanged, and otherwise in order.
    fn predecessors_in(&self, old: &Self) -> Vec<Option<usize>> {
        let rules: [&dyn Fn(usize, usize) -> bool; 3] = [
            &|new, was| new == was && self.filters[new].text == old.filters[was].text,
            &|new, was| self.filters[new].text == old.filters[was].text,
            &|new, was| self.filters[new].identity == old.filters[was].identity,
        ];
        let mut found = vec![None; self.filters.len()];
        for is_same in rules {
            for new in 0..found.len() {
                let is_match = |&was: &usize| is_same(new, was) && !found.contains(&Some(was));
                found[new] = found[new].or_else(|| (0..old.filters.len()).find(is_match));
            }
        }
        found
    }

    fn filters_in(&self, section: usize) -> impl Iterator<Item = &PlannedFilter> {
        self.filters.iter().filter(move |filter| filter.section == section)
    }
}
