//! `GstAnalyticsRelationMeta`, which is a graph of results such as detections and their classes.
//!
//! Its library came with GStreamer 1.24, and the plugin must load without it. So the functions are
//! looked up once such a meta arrives, when the element that made it has loaded the library.
//! The meta's own transform only scales before 1.28, and cannot remove a result, so a moved meta is
//! built anew.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::LazyLock;

use gst::glib::ffi::{GQuark, gboolean};

use super::{AnyMeta, Locate, label};
use crate::format::{LabelledBox, Rect};

/// The kinds of result that are plain bytes, and say nothing of places.
const PLACELESS: [&CStr; 2] = [c"classification", c"object-tracking"];
const DETECTION: &CStr = c"object-detection";

type Graph = *mut gst::ffi::GstMeta;

/// `GstAnalyticsMtd`: one result in a graph.
#[repr(C)]
#[derive(Clone, Copy)]
struct Node {
    id: u32,
    graph: Graph,
}

impl Node {
    const UNSET: Self = Self { id: 0, graph: null_mut() };
}

type Int = *mut c_int;

struct Library {
    add_graph: unsafe extern "C" fn(*mut gst::ffi::GstBuffer) -> Graph,
    graph_of: unsafe extern "C" fn(*mut gst::ffi::GstBuffer) -> Graph,
    iterate: unsafe extern "C" fn(Graph, *mut *mut c_void, usize, *mut Node) -> gboolean,
    relation: unsafe extern "C" fn(Graph, u32, u32) -> c_int,
    set_relation: unsafe extern "C" fn(Graph, c_int, u32, u32) -> gboolean,
    kind: unsafe extern "C" fn(*const Node) -> usize,
    kind_name: unsafe extern "C" fn(usize) -> *const c_char,
    size: unsafe extern "C" fn(*const Node) -> usize,
    data: unsafe extern "C" fn(Graph, u32) -> *const u8,
    add: unsafe extern "C" fn(Graph, usize, usize, *mut Node) -> *mut u8,
    object_type: unsafe extern "C" fn(*const Node) -> GQuark,
    /// It gives the upright box around one that is turned.
    location: unsafe extern "C" fn(*const Node, Int, Int, Int, Int, *mut f32) -> gboolean,
    add_detection:
        unsafe extern "C" fn(Graph, GQuark, c_int, c_int, c_int, c_int, f32, *mut Node) -> gboolean,
}

static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: this loads nothing, and each field has the type that the library's headers declare.
    unsafe {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
        // A null handle searches the program itself, which may have the library linked in.
        let handle = libc::dlopen(c"libgstanalytics-1.0.so.0".as_ptr(), flags);
        Some(Library {
            add_graph: function(handle, c"gst_buffer_add_analytics_relation_meta")?,
            graph_of: function(handle, c"gst_buffer_get_analytics_relation_meta")?,
            iterate: function(handle, c"gst_analytics_relation_meta_iterate")?,
            relation: function(handle, c"gst_analytics_relation_meta_get_relation")?,
            set_relation: function(handle, c"gst_analytics_relation_meta_set_relation")?,
            kind: function(handle, c"gst_analytics_mtd_get_mtd_type")?,
            kind_name: function(handle, c"gst_analytics_mtd_type_get_name")?,
            size: function(handle, c"gst_analytics_mtd_get_size")?,
            data: function(handle, c"gst_analytics_relation_meta_get_mtd_data")?,
            add: function(handle, c"gst_analytics_relation_meta_add_mtd")?,
            object_type: function(handle, c"gst_analytics_od_mtd_get_obj_type")?,
            location: function(handle, c"gst_analytics_od_mtd_get_location")?,
            add_detection: function(handle, c"gst_analytics_relation_meta_add_od_mtd")?,
        })
    }
});

/// # Safety
/// `F` must be the type of a pointer to that function.
unsafe fn function<F>(handle: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(handle, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

struct Detection {
    object_type: GQuark,
    pixels: [f64; 4],
    confidence: f32,
}

enum Content {
    Detection(Detection),
    Placeless,
    /// Such as a segmentation mask or a tensor, which cannot be moved.
    Other,
}

impl Library {
    /// The results in a relation meta, in the order in which they were added.
    fn read(&self, meta: &AnyMeta) -> Vec<(Node, Content)> {
        let (graph, mut state, mut node) = (meta.as_ptr().cast_mut(), null_mut(), Node::UNSET);
        let mut found = Vec::new();
        // SAFETY: the graph is borrowed, and is only read. Kind 0 stands for any kind.
        unsafe {
            while (self.iterate)(graph, &mut state, 0, &mut node) != 0 {
                let kind = CStr::from_ptr((self.kind_name)((self.kind)(&node)));
                let content = if kind == DETECTION {
                    let ([mut x, mut y, mut w, mut h], mut confidence) = ([0; 4], 0.0);
                    (self.location)(&node, &mut x, &mut y, &mut w, &mut h, &mut confidence);
                    let (object_type, pixels) =
                        ((self.object_type)(&node), [x, y, w, h].map(f64::from));
                    Content::Detection(Detection { object_type, pixels, confidence })
                } else if PLACELESS.contains(&kind) {
                    Content::Placeless
                } else {
                    Content::Other
                };
                found.push((node, content));
            }
        }
        found
    }

    fn relation(&self, from: Node, to: Node) -> c_int {
        // SAFETY: both nodes come from `read`, of one graph.
        unsafe { (self.relation)(from.graph, from.id, to.id) }
    }

    /// The ids of the results that are related to any of `starts`, directly or through results that
    /// are not detections.
    fn attached_to(&self, nodes: &[(Node, Content)], mut starts: Vec<Node>) -> BTreeSet<u32> {
        let mut found = BTreeSet::new();
        while let Some(from) = starts.pop() {
            for (to, _) in nodes.iter().filter(|(_, it)| !matches!(it, Content::Detection(_))) {
                if self.relation(from, *to) | self.relation(*to, from) != 0 && found.insert(to.id) {
                    starts.push(*to);
                }
            }
        }
        found
    }
}

pub fn is_relation_meta(meta: &AnyMeta) -> bool {
    meta.api().name() == "GstAnalyticsRelationMetaAPI"
}

/// The detections in a relation meta. If it cannot be read, they may be anything and anywhere.
pub fn boxes(meta: &AnyMeta, size: [usize; 2]) -> Vec<LabelledBox> {
    let Some(library) = &*LIBRARY else {
        return vec![LabelledBox { rect: Rect::WHOLE, labels: Vec::new() }];
    };
    let labelled = |(_, content)| {
        let Content::Detection(Detection { object_type, pixels, .. }) = content else {
            return None;
        };
        let labels = Vec::from_iter(label(object_type));
        Some(LabelledBox { rect: Rect::from_pixels(pixels, size), labels })
    };
    library.read(meta).into_iter().filter_map(labelled).collect()
}

/// Adds a relation meta's results to `to`, with the detections moved. One that has left the picture
/// takes its classes and its track with it.
pub fn place(meta: &AnyMeta, to: &mut gst::BufferRef, locate: Locate) {
    let Some(library) = &*LIBRARY else { return };
    let nodes = library.read(meta);
    let (mut places, mut staying, mut leaving) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (node, content) in &nodes {
        let Content::Detection(detection) = content else { continue };
        let place = locate(detection.pixels);
        if place.is_some() { &mut staying } else { &mut leaving }.push(*node);
        places.extend(place.map(|place| (node.id, place)));
    }
    let orphans = &library.attached_to(&nodes, leaving) - &library.attached_to(&nodes, staying);

    // SAFETY: `to` is writable, and the old nodes are borrowed with `meta`. A kind is the address of
    // its implementation, which `add` takes. `add` gives room for `size` bytes.
    unsafe {
        let mut graph = (library.graph_of)(to.as_mut_ptr());
        if graph.is_null() {
            graph = (library.add_graph)(to.as_mut_ptr());
        }
        let mut copies = Vec::new();
        for (node, content) in &nodes {
            let mut copy = Node::UNSET;
            match (content, places.get(&node.id)) {
                (&Content::Detection(Detection { object_type, confidence, .. }), Some(place)) => {
                    let [x, y, w, h] = place.map(|it| it as c_int);
                    (library.add_detection)(graph, object_type, x, y, w, h, confidence, &mut copy);
                }
                (Content::Placeless, _) if !orphans.contains(&node.id) => {
                    let size = (library.size)(node);
                    let room = (library.add)(graph, (library.kind)(node), size, &mut copy);
                    if !room.is_null() {
                        ptr::copy_nonoverlapping((library.data)(node.graph, node.id), room, size);
                    }
                }
                _ => {}
            }
            copies.extend((!copy.graph.is_null()).then_some((*node, copy.id)));
        }
        for &(from, new_from) in &copies {
            for &(to, new_to) in &copies {
                match library.relation(from, to) {
                    0 => {}
                    relation => _ = (library.set_relation)(graph, relation, new_from, new_to),
                }
            }
        }
    }
}
