//! Metas: copying those that stay true, and moving those that hold boxes.

mod analytics;
mod audit;

use std::ffi::CStr;
use std::sync::Arc;

use gst::glib;
use gst::meta::MetaTransformCopy;
use gst::prelude::*;
use gst_video::VideoRegionOfInterestMeta as Roi;

pub use self::audit::Audit;
use crate::format::{Annotations, Detection, Detections, LabelledBox, Rect, Sighting, VideoInfo};

/// The metas about places in an input frame.
struct Original {
    /// An empty buffer that holds them.
    buffer: gst::Buffer,
    size: [usize; 2],
}

/// Takes a box as `[x, y, width, height]` in an input's pixels, and gives it in the output's. It gives
/// `None` for one that has left the picture.
type Locate<'a> = &'a dyn Fn([f64; 4]) -> Option<[u32; 4]>;

type AnyMeta<'a> = gst::MetaRef<'a, gst::Meta>;

fn is_placeless(meta: &AnyMeta) -> bool {
    meta.tags_contain_only(&["video"])
}

/// Metas with other tags than these are about the input's memory or colours, and are never copied.
fn is_about_places(meta: &AnyMeta) -> bool {
    !is_placeless(meta) && meta.tags_contain_only(&["video", "size", "orientation"])
}

/// A meta without a copy function is not meant to be copied, so a failure is ignored.
fn copy(meta: &AnyMeta, to: &mut gst::BufferRef) {
    let _ = meta.transform(to, &MetaTransformCopy::new(..));
}

/// Copies the metas that no filter can make untrue.
pub fn copy_placeless(from: &gst::BufferRef, to: &mut gst::BufferRef, is_repeat: bool) {
    for meta in from.iter_meta::<gst::Meta>().filter(is_placeless) {
        let would_stutter = is_repeat && meta.api() == gst_video::VideoCaptionMeta::meta_api();
        if !would_stutter {
            copy(&meta, to);
        }
    }
}

/// Reads an input frame's metas about places, if it has any.
pub fn annotations(frame: &gst::BufferRef, info: &VideoInfo) -> Option<Arc<Annotations>> {
    let mut metas = frame.iter_meta::<gst::Meta>().filter(is_about_places).peekable();
    metas.peek()?;
    let (mut buffer, mut boxes, size) = (gst::Buffer::new(), Vec::new(), [info.width, info.height]);
    for meta in metas {
        copy(&meta, buffer.make_mut());
        if let Some(roi) = meta.downcast_ref::<Roi>() {
            let rect = Rect::from_pixels(pixels_of(roi), size);
            boxes.push(LabelledBox { rect, labels: labels_of(roi) });
        } else if analytics::is_relation_meta(&meta) {
            boxes.extend(analytics::boxes(&meta, size));
        }
    }
    Some(Arc::new(Annotations { boxes, original: Box::new(Original { buffer, size }) }))
}

/// Gives an output frame the metas of the input frames that show in it. A box that shows more than
/// once is given once, at the first of its places, so that its id stays unique.
pub fn place(sightings: &[Sighting], to: &mut gst::BufferRef, info: &VideoInfo) {
    let output_size = [info.width, info.height];
    for (index, first) in sightings.iter().enumerate() {
        let is_same = |other: &&Sighting| Arc::ptr_eq(&other.annotations, &first.annotations);
        if sightings[..index].iter().any(|it| is_same(&it)) {
            continue;
        }
        let same = || sightings[index..].iter().filter(is_same);
        let follow =
            |rect| same().find_map(|it| it.locate(rect)).map(|it| it.to_pixels(output_size));
        if let Some(Detections(found)) = first.annotations.original.downcast_ref() {
            for Detection { rect, label, confidence } in found() {
                let Some(pixels) = follow(rect) else { continue };
                let fields = gst::Structure::builder("detection").field("confidence", confidence);
                Roi::add(to, label, pixels.into()).add_param(fields.build());
            }
        }
        let Some(Original { buffer, size }) = first.annotations.original.downcast_ref() else {
            continue;
        };
        let locate = |pixels| follow(Rect::from_pixels(pixels, *size));
        let is_unmoved = index == 0 && *size == output_size && first.is_in_place();
        for meta in buffer.iter_meta::<gst::Meta>() {
            if is_unmoved {
                copy(&meta, to);
            } else if let Some(roi) = meta.downcast_ref::<Roi>() {
                locate(pixels_of(roi)).into_iter().for_each(|pixels| add_roi(roi, pixels, to));
            } else if analytics::is_relation_meta(&meta) && same().any(|it| it.motions.is_ok()) {
                analytics::place(&meta, to, &locate);
            }
        }
    }
}

/// The fields are unsigned, but detectors put a negative corner in them for a box that sticks out.
fn pixels_of(roi: &Roi) -> [f64; 4] {
    let (x, y, width, height) = roi.rect();
    [(x as i32).into(), (y as i32).into(), width.into(), height.into()]
}

/// The type, and the `label` of each parameter, where some detectors put the class.
fn labels_of(roi: &gst::MetaRef<Roi>) -> Vec<String> {
    // SAFETY: the pointer is to the meta that `roi` borrows.
    let kind = label(unsafe { (*roi.as_ptr()).roi_type });
    kind.into_iter().chain(roi.params().filter_map(|it| it.get("label").ok())).collect()
}

/// Reads a quark from C, which may be 0, and need not be UTF-8.
fn label(quark: glib::ffi::GQuark) -> Option<String> {
    // SAFETY: GLib gives NULL, or a string that is never freed.
    let text = unsafe { glib::ffi::g_quark_to_string(quark).as_ref().map(|it| CStr::from_ptr(it)) };
    text.filter(|text| !text.is_empty()).map(|text| text.to_string_lossy().into())
}

fn add_roi(like: &gst::MetaRef<Roi>, pixels: [u32; 4], to: &mut gst::BufferRef) {
    let mut roi = Roi::add(to, "", pixels.into());
    // SAFETY: both pointers are to borrowed metas, and the type is a plain number.
    unsafe { (*roi.as_mut_ptr()).roi_type = (*like.as_ptr()).roi_type };
    roi.set_id(like.id());
    roi.set_parent_id(like.parent_id());
    like.params().for_each(|fields| roi.add_param(fields.to_owned()));
}
