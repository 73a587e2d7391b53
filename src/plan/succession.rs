//! What a plan may take over from the one that it replaces in a live change.

use super::Plan;

impl Plan {
    /// Whether the frames that `old` holds between its sections can go on through this plan.
    ///
    /// Such a frame has been through the old plan's earlier sections, and would go through this
    /// plan's later ones. It still shows one whole chain if the plans differ in only one section.
    pub fn can_take_held_frames(&self, old: &Self) -> bool {
        let pairs = || self.sections.iter().zip(&old.sections);
        self.sections.len() == old.sections.len()
            && pairs().all(|(new, old)| (new.pace, new.input) == (old.pace, old.input))
            && pairs().filter(|(new, old)| new.filters != old.filters).count() <= 1
    }

    /// The slot of `old` whose contents the state in `slot` continues from.
    ///
    /// A filter keeps its state when options change, and when other filters come or go. It starts
    /// afresh when it changes places with another, since it then remembers a different picture.
    pub fn inherited_state(&self, slot: usize, old: &Self) -> Option<usize> {
        let state = &self.states[slot];
        let old_slot = old.states.iter().position(|it| it.key == state.key)?;
        let is_in_both = |id: &&String| self.filter_ids.contains(id) && old.filter_ids.contains(id);
        let before = self.filter_ids[..state.filter].iter().filter(is_in_both);
        let old_before = old.filter_ids[..old.states[old_slot].filter].iter().filter(is_in_both);
        before.eq(old_before).then_some(old_slot)
    }
}
