//! What a plan may take over from the one that it replaces in a live change.

use super::{Pace, Plan, PlannedFilter, Section};

impl Plan {
    /// Whether the frames that `old` holds between its sections can go on through this plan.
    ///
    /// Such a frame has been through the old plan's earlier sections, and would go through this
    /// plan's later ones. It still shows one whole chain if the plans differ in only one section.
    /// A later filter that reads neighbouring frames then gets some from each plan. That is right
    /// for a step of an option, but not if the section has other filters, and so another picture.
    pub fn can_take_held_frames(&self, old: &Self) -> bool {
        let is_alike =
            |(new, old): (&Section, &Section)| (new.pace, new.input) == (old.pace, old.input);
        if self.sections.len() != old.sections.len()
            || !self.sections.iter().zip(&old.sections).all(is_alike)
        {
            return false;
        }
        let mut changed =
            (0..self.sections.len()).filter(|&it| !self.filters_in(it).eq(old.filters_in(it)));
        let Some(section) = changed.next() else { return true };
        let [identities, old_identities] =
            [self, old].map(|plan| Vec::from_iter(plan.filters_in(section).map(|it| &it.identity)));
        let feeds_a_window =
            self.sections[section + 1..].iter().any(|it| matches!(it.pace, Pace::Window(_)));
        changed.next().is_none() && (identities == old_identities || !feeds_a_window)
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
