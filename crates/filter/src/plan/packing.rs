//! Converts between a frame's layout in memory and the one plane per component that filters see.

use super::{Image, KernelSource, Lanes, PassBuilder, Plane, Planner, Sample, Storage};
use crate::format::{Component, VideoInfo};

const COPY: KernelSource = KernelSource::File("copy.cl");
const FILL: KernelSource = KernelSource::File("fill.cl");
const DEINTERLEAVE: KernelSource = KernelSource::File("deinterleave.cl");
const INTERLEAVE: KernelSource = KernelSource::File("interleave.cl");

/// A component's index, and its offset and step in an interleaved plane.
pub(super) type PackedComponent = (usize, Component);

/// Records that `packed` holds the same samples as the separate planes `parts`, so that either can
/// be used without converting the other.
pub(super) struct Deinterleaved {
    packed: Plane,
    shift: u32,
    parts: Vec<Plane>,
}

impl Planner {
    /// Copies between planes of one size and sample type.
    pub fn copy(&mut self, from: Plane, to: Plane) {
        self.packing_pass((&COPY, "copy"), to.sample).pointwise(&[from], &[to]);
    }

    pub fn fill(&mut self, plane: Plane, value: u32) {
        self.packing_pass((&FILL, "fill"), plane.sample).int(value).pointwise(&[], &[plane]);
    }

    /// Records that `packed` holds the RGB `image` in its format's layout, so that it need not be
    /// interleaved again.
    pub fn offer_interleaved(&mut self, image: &Image, packed: Plane) {
        self.deinterleaved.push(Deinterleaved { packed, shift: 0, parts: in_memory_order(image) });
    }

    /// Returns a plane that already holds the RGB `image` in its format's layout, if there is one.
    /// Reading that saves deinterleaving it.
    pub fn interleaved(&self, image: &Image) -> Option<Plane> {
        let (planes, count) = (in_memory_order(image), image.info.format.components[0].step);
        self.deinterleaved
            .iter()
            .find_map(|it| it.view_of(&planes, count, count * image.info.width, 0))
    }

    /// Returns a plane for each component of a frame whose planes in `memory` are as `info` says.
    pub(super) fn unpack(&mut self, info: &VideoInfo, memory: &[Plane]) -> Vec<Plane> {
        let mut components = Vec::new();
        for (plane, &packed) in memory.iter().enumerate() {
            self.deinterleave(
                packed,
                info.format.components_in(plane).collect(),
                info.format.shift,
                &mut components,
            );
        }
        components.sort_by_key(|&(index, _)| index);
        let trim = |(index, plane): (usize, Plane)| {
            plane.cropped(0, 0, info.component_size(index).0, plane.height)
        };
        components.into_iter().map(trim).collect()
    }

    pub(super) fn pack_output(&mut self, image: &Image) {
        let format = image.info.format;
        for plane in 0..format.planes() {
            let packed = self.stencilled_input_plane(image, plane).unwrap_or_else(|| {
                let width = image.info.plane_size(plane).0;
                self.interleave(image, format.components_in(plane).collect(), width, format.shift)
            });
            self.deliver(packed);
        }
    }

    /// Adds `plane` to the section's last outlet. It is copied only if the pass that writes it cannot
    /// write to the output directly.
    pub(super) fn deliver(&mut self, mut plane: Plane) {
        if !self.is_whole_scratch(plane) {
            let own = self.plane_like(plane);
            self.copy(plane, own);
            plane = own;
        }
        let outlets = &mut self.plan.sections[self.current].outlets;
        let outlet = outlets.len() - 1;
        let stores = &mut outlets[outlet].stores;
        self.plan.stores[plane.store].storage = Storage::Output { outlet, plane: stores.len() };
        stores.push(plane.store);
    }

    pub(super) fn deinterleave(
        &mut self,
        packed: Plane,
        members: Vec<PackedComponent>,
        shift: u32,
        found: &mut Vec<(usize, Plane)>,
    ) {
        let groups = parts(&members);
        if groups.len() == 1 && shift == 0 {
            return found.push((members[0].0, packed));
        }
        let planes: Vec<Plane> = groups
            .iter()
            .map(|_| self.plane(packed.width / groups.len(), packed.height, packed.sample))
            .collect();
        self.interleaving((&DEINTERLEAVE, "deinterleave"), packed.sample, groups.len(), shift)
            .input(packed)
            .pointwise(&[], &planes);
        let filled = groups.iter().filter(|group| !group.is_empty()).count();
        // A filter with `enable` may be skipped, and then `packed` does not match the planes that
        // later filters see.
        if self.when.is_none() {
            self.deinterleaved.push(Deinterleaved {
                packed,
                shift,
                parts: planes[..filled].to_vec(),
            });
        }
        for (plane, group) in planes.into_iter().zip(groups).take(filled) {
            self.deinterleave(plane, group, 0, found);
        }
    }

    pub(super) fn interleave(
        &mut self,
        image: &Image,
        members: Vec<PackedComponent>,
        width: usize,
        shift: u32,
    ) -> Plane {
        let groups = parts(&members);
        let first = image.planes[members[0].0];
        if groups.len() == 1 && shift == 0 {
            return first;
        }
        let count = groups.len();
        // The x of RGBx is the only part without a component, and it comes last.
        let filled = groups.into_iter().filter(|group| !group.is_empty());
        let planes: Vec<Plane> =
            filled.map(|group| self.interleave(image, group, width / count, 0)).collect();
        let unchanged = |split: &Deinterleaved| split.view_of(&planes, count, width, shift);
        if let Some(view) = self.deinterleaved.iter().find_map(unchanged) {
            return view;
        }
        let packed = self.plane(width, first.height, first.sample);
        self.interleaving((&INTERLEAVE, "interleave"), packed.sample, count, shift)
            .grid(super::Grid::Covering(width / count, packed.height))
            .output(packed)
            .pointwise(&planes, &[]);
        packed
    }

    fn interleaving(
        &mut self,
        (source, name): (&KernelSource, &str),
        sample: Sample,
        parts: usize,
        shift: u32,
    ) -> PassBuilder<'_> {
        let pass = self.pass(source, name).depth(8 * sample.bytes() as u32);
        let pass = pass.define("PARTS", parts).define("SHIFT", shift);
        match parts * sample.bytes() {
            2 => pass.lanes(Lanes::Wide).define("GROUP", "ushort"),
            4 => pass.lanes(Lanes::Wide).define("GROUP", "uint"),
            _ => pass,
        }
    }

    fn packing_pass(
        &mut self,
        (source, name): (&KernelSource, &str),
        sample: Sample,
    ) -> PassBuilder<'_> {
        assert!(matches!(sample, Sample::U8 | Sample::U16), "only pictures are packed");
        self.pass(source, name).lanes(Lanes::Wide).depth(8 * sample.bytes() as u32)
    }
}

impl Deinterleaved {
    /// Returns a view of `packed` that equals `planes` interleaved. There is one if they are this
    /// split's parts, all cropped and flipped in the same way.
    fn view_of(&self, planes: &[Plane], count: usize, width: usize, shift: u32) -> Option<Plane> {
        let Plane { origin, height, flipped, .. } = planes[0];
        let is_view = |(plane, part): (&Plane, &Plane)| {
            (plane.store, plane.origin, plane.flipped) == (part.store, origin, flipped)
        };
        let is_alike = (planes.len(), shift) == (self.parts.len(), self.shift)
            && self.parts[0].width * count == self.packed.width
            && origin.0 * count + width <= self.packed.width
            && planes.iter().zip(&self.parts).all(is_view);
        let top = is_alike.then(|| if flipped { origin.1 + 1 - height } else { origin.1 })?;
        let view = self.packed.cropped(origin.0 * count, top, width, height);
        Some(if flipped { view.upside_down() } else { view })
    }
}

/// The width, height and sample type of each of a frame's planes in memory.
pub(super) fn shapes(info: &VideoInfo) -> Vec<(usize, usize, Sample)> {
    let sizes = (0..info.format.planes()).map(|plane| info.plane_size(plane));
    sizes.map(|(width, height)| (width, height, Sample::of(info.format))).collect()
}

fn in_memory_order(image: &Image) -> Vec<Plane> {
    let mut members: Vec<_> = image.info.format.components.iter().zip(&image.planes).collect();
    members.sort_by_key(|(component, _)| component.offset);
    members.into_iter().map(|(_, &plane)| plane).collect()
}

/// Undoes one level of interleaving: returns the components of each part, with their offsets and
/// steps within it. YUY2 has two parts, luma and chroma, and its chroma has two parts in turn.
fn parts(members: &[PackedComponent]) -> Vec<Vec<PackedComponent>> {
    let count = members.iter().map(|(_, component)| component.step).min().unwrap_or(1);
    let mut parts = vec![Vec::new(); count];
    for &(index, Component { plane, offset, step }) in members {
        parts[offset % count]
            .push((index, Component { plane, offset: offset / count, step: step / count }));
    }
    parts
}
