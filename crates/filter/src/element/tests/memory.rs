//! Strides, pools and the lives of buffers.

use gst::FlowError;
use gst::prelude::*;
use gst_video::{VideoFormat, VideoFrameFlags, VideoInfo, VideoMeta};

use super::rig::*;
use crate::device::BUFFERS_MADE;

fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(7).fill(&mut bytes);
    bytes
}

fn filtered(chain: &str, info: &VideoInfo, buffer: gst::Buffer) -> Vec<u8> {
    let rig = Rig::new(chain).start(&info.to_caps().unwrap().to_string());
    rig.push(buffer).unwrap();
    let bytes = bytes_of(&rig.finish()[0]);
    assert_eq!(bytes.len(), info.size());
    bytes
}

/// The rows of each plane of a frame in the default layout, without their padding.
fn rows_of<'a>(bytes: &'a [u8], info: &VideoInfo) -> Vec<Vec<&'a [u8]>> {
    let ours = crate::element::video_info(&info.to_caps().unwrap()).unwrap();
    let plane = |index: usize| {
        let rows = bytes[info.offset()[index]..].chunks(info.stride()[index] as usize);
        rows.take(ours.plane_size(index).1).map(|row| &row[..ours.row_bytes(index)]).collect()
    };
    (0..ours.format.planes()).map(plane).collect()
}

fn offered_pool(rig: &Rig) -> gst::BufferPool {
    let mut query = gst::query::Allocation::new(Some(&GRAY.parse().unwrap()), true);
    assert!(rig.source.peer_query(&mut query));
    assert!(query.allocation_params().any(|(allocator, _)| allocator.is_some()));
    assert!(
        query.find_allocation_meta::<VideoMeta>().is_none(),
        "decoders would use their own memory"
    );
    let (pool, size, _, max_buffers) = query.allocation_pools().next().unwrap();
    assert_eq!((size as usize, max_buffers), (GRAY_BYTES, 0));
    pool.inspect(|pool| pool.set_active(true).unwrap()).unwrap()
}

#[test]
fn odd_sizes_pass_unchanged_through_an_empty_chain() {
    gst::init().unwrap();
    for format in [VideoFormat::Gray8, VideoFormat::Rgb, VideoFormat::I420, VideoFormat::Nv12] {
        let info = VideoInfo::builder(format, 161, 121).build().unwrap();
        let input = noise(info.size());
        let output = filtered("", &info, gst::Buffer::from_slice(input.clone()));
        assert!(rows_of(&output, &info) == rows_of(&input, &info), "{format}");
    }
}

#[test]
fn padded_and_scattered_planes_give_the_same_picture() {
    gst::init().unwrap();
    let info = VideoInfo::builder(VideoFormat::Nv12, 37, 21).build().unwrap();
    let tight = noise(info.size());
    let expected = filtered("erosion", &info, gst::Buffer::from_slice(tight.clone()));
    assert!(rows_of(&expected, &info) != rows_of(&tight, &info));

    let strides = [64, 51];
    // Zeros would win any erosion that read them.
    let padded = rows_of(&tight, &info).into_iter().zip(strides).map(|(rows, stride)| {
        let mut plane = vec![0; 3 + stride * (rows.len() + 11)];
        plane[3..]
            .chunks_mut(stride)
            .zip(rows)
            .for_each(|(to, row)| to[..row.len()].copy_from_slice(row));
        plane
    });
    let planes: Vec<_> = padded.collect();
    for memories in [vec![planes.concat()], planes.clone()] {
        let mut buffer = gst::Buffer::new();
        let frame = buffer.make_mut();
        memories.into_iter().for_each(|bytes| frame.append_memory(gst::Memory::from_slice(bytes)));
        let (offsets, strides) = ([3, planes[0].len() + 3], strides.map(|it| it as i32));
        VideoMeta::add_full(
            frame,
            VideoFrameFlags::empty(),
            info.format(),
            37,
            21,
            &offsets,
            &strides,
        )
        .unwrap();
        assert!(rows_of(&filtered("erosion", &info, buffer), &info) == rows_of(&expected, &info));
    }
}

#[test]
fn a_buffer_that_is_too_short_is_an_error() {
    gst::init().unwrap();
    let mut with_meta = gray_frame(0);
    VideoMeta::add(with_meta.make_mut(), VideoFrameFlags::empty(), VideoFormat::Gray8, 16, 8)
        .unwrap();
    with_meta.make_mut().set_size(GRAY_BYTES - 1);
    for buffer in [with_meta, gst::Buffer::from_slice([0; GRAY_BYTES - 1])] {
        let rig = Rig::new("").start(GRAY);
        assert_eq!(rig.push(buffer), Err(FlowError::Error));
        assert_eq!(rig.push(gray_frame(1)), Err(FlowError::Error));
        assert!(rig.errors()[0].message().contains("127 bytes does not hold a 16x8 GRAY8 frame"));
        assert!(rig.finish().is_empty());
    }
}

#[test]
fn frames_outlive_the_element() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    let pool = offered_pool(&rig);
    let mut input = pool.acquire_buffer(None).unwrap();
    rig.push_gray(0..100);
    let (kept, element) = (rig.finish(), rig.filter.downgrade());
    drop(rig);
    assert!(element.upgrade().is_none());
    assert_eq!(Vec::from_iter(kept.iter().map(shade_of)), Vec::from_iter(10..110));
    input.make_mut().map_writable().unwrap().fill(1);
    assert_eq!(shade_of(&input), 1);
}

/// The frames come from another element's pool, which is as good as its own only if the two
/// share a context: for foreign memory, each frame would get a buffer, or a copy.
#[test]
fn nothing_is_allocated_in_the_steady_state_even_from_another_elements_pool() {
    let [rig, other] = [(); 2].map(|()| Rig::new(&adding(10)).start(GRAY));
    let pool = offered_pool(&other);
    let send = |number: u8| {
        let mut buffer = timed(pool.acquire_buffer(None).unwrap(), number.into());
        buffer.make_mut().map_writable().unwrap().fill(number);
        rig.push(buffer).unwrap();
    };
    // Frames kept downstream make the pools grow past what the rest can need.
    (0..8).for_each(send);
    rig.await_frames(8);
    drop([(); 8].map(|()| pool.acquire_buffer(None).unwrap()));
    rig.peers(|peers| peers.is_stuck = true);
    (0..3).for_each(send);
    rig.peers(|peers| (peers.is_stuck, peers.items) = (false, Vec::new()));

    // This thread enqueues all the work, so it would make whatever is made.
    let before = BUFFERS_MADE.get();
    for number in 0..200 {
        send(number);
        rig.peers(|peers| peers.items.clear());
    }
    assert!(before > 0);
    assert_eq!(BUFFERS_MADE.get(), before);
    send(200);
    assert_eq!(rig.shades().last(), Some(&210));
}
