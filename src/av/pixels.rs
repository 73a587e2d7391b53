//! Pixel formats and samples, between FFmpeg's frames and GStreamer's.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ffmpeg::ffi::{self, AVChromaLocation::*};
use ffmpeg::frame::Video as Picture;
use ffmpeg::software::scaling;
use ffmpeg::{color, format::Pixel};
use gst_video::prelude::*;
use gst_video::{VideoFrameRef, VideoInfo, VideoMeta};

use crate::format::{Family, Matrix, PixelFormat};

pub const CHROMA_SITES: [(ffi::AVChromaLocation, &str); 3] = [
    (AVCHROMA_LOC_LEFT, "mpeg2"),
    (AVCHROMA_LOC_CENTER, "jpeg"),
    (AVCHROMA_LOC_TOPLEFT, "cosited"),
];

/// The filters' format that loses least of a picture.
pub fn format_for(picture: &Picture) -> Result<PixelFormat> {
    let pixel = picture.format().descriptor().context("a frame has no pixel format")?;
    if let Some(same) = PixelFormat::from_name(&pixel.name().replace("yuvj", "yuv")) {
        return Ok(same);
    }
    let raw = unsafe { &*pixel.as_ptr() };
    let has = |flag| raw.flags & flag as u64 != 0;
    let (is_paletted, depth) = (has(ffi::AV_PIX_FMT_FLAG_PAL), raw.comp[0].depth);
    let has_alpha = if is_paletted {
        // A palette's unused entries are zero.
        let palette = unsafe { super::array((*picture.as_ptr()).data[1].cast::<u32>(), 256) };
        palette.iter().any(|&colour| colour != 0 && colour >> 24 != 0xff)
    } else {
        has(ffi::AV_PIX_FMT_FLAG_ALPHA)
    };
    let family = match raw.nb_components {
        _ if is_paletted || has(ffi::AV_PIX_FMT_FLAG_RGB) => Family::Rgb,
        1 => Family::Gray,
        _ => Family::Yuv,
    };
    Ok(PixelFormat::nearest(
        family,
        depth as u32,
        has_alpha,
        (raw.log2_chroma_w > 0, raw.log2_chroma_h > 0),
    ))
}

pub fn is_full_range(picture: &Picture) -> bool {
    picture.color_range() == color::Range::JPEG
        || picture.format().descriptor().is_some_and(|it| it.name().starts_with("yuvj"))
}

/// FFmpeg's format with the layout of the one that GStreamer has this name for.
pub fn pixel_format(name: &str) -> Pixel {
    let name = PixelFormat::from_name(name).and_then(|format| format.ffmpeg_name);
    name.and_then(|name| name.parse().ok()).unwrap_or(Pixel::None)
}

/// The converter from a picture's pixel format to that of `to`, unless their layouts are the same.
pub fn converter(from: &Picture, to: &VideoInfo) -> Result<Option<scaling::Context>> {
    let (format, width, height) = (pixel_format(to.name()), to.width(), to.height());
    let name = |format: Pixel| format.descriptor().map(|it| it.name().replace("yuvj", "yuv"));
    if name(from.format()) == name(format) {
        return Ok(None);
    }
    let flags =
        scaling::Flags::BICUBIC | scaling::Flags::ACCURATE_RND | scaling::Flags::FULL_CHR_H_INT;
    let converter =
        scaling::Context::get(from.format(), width, height, format, width, height, flags);
    let mut converter =
        converter.with_context(|| format!("cannot convert {:?} frames", from.format()))?;
    let matrix = match from.color_space() {
        space if space != color::Space::Unspecified => ffi::AVColorSpace::from(space) as i32,
        _ if Matrix::guess(height as usize) == Matrix::Bt709 => ffi::SWS_CS_ITU709,
        _ => ffi::SWS_CS_ITU601,
    };
    // Gray keeps its code values, whatever its range.
    let is_gray = from.format().descriptor().is_some_and(|it| it.nb_components() < 3);
    let from_full = i32::from(is_full_range(from) || is_gray);
    let to_full = i32::from(
        to.is_gray() || to.colorimetry().range() == gst_video::VideoColorRange::Range0_255,
    );
    unsafe {
        let table = ffi::sws_getCoefficients(matrix);
        ffi::sws_setColorspaceDetails(
            converter.as_mut_ptr(),
            table,
            from_full,
            table,
            to_full,
            0,
            1 << 16,
            1 << 16,
        );
    }
    Ok(Some(converter))
}

/// Copies a planar 4:2:0 picture into the layout that hardware decoders give: chroma interleaved,
/// and each sample moved to the top of its word by `align`.
pub fn interleave<S: bytemuck::Pod>(
    from: &Picture,
    mut to: VideoFrameRef<&mut gst::BufferRef>,
    align: impl Fn(S) -> S,
) -> Result<()> {
    let rows = |plane| {
        let samples = from.plane_width(plane) as usize;
        let rows = from.data(plane).chunks(from.stride(plane));
        rows.map(move |row| bytemuck::cast_slice::<u8, S>(&row[..samples * size_of::<S>()]))
    };
    let strides = [0, 1].map(|plane| to.plane_stride()[plane] as usize);
    for (to, luma) in to.plane_data_mut(0)?.chunks_mut(strides[0]).zip(rows(0)) {
        bytemuck::cast_slice_mut(to).iter_mut().zip(luma).for_each(|(to, &y)| *to = align(y));
    }
    for (to, (u, v)) in to.plane_data_mut(1)?.chunks_mut(strides[1]).zip(rows(1).zip(rows(2))) {
        let pairs = bytemuck::cast_slice_mut(to).as_chunks_mut().0.iter_mut();
        pairs.zip(u.iter().zip(v)).for_each(|(to, (&u, &v))| *to = [align(u), align(v)]);
    }
    Ok(())
}

/// Copies a planar 4:4:4 picture with alpha, of `depth` bits, to AYUV64. FFmpeg's converter is far
/// slower, and would leave opaque pixels slightly transparent.
pub fn pack_ayuv(
    from: &Picture,
    depth: u32,
    mut to: VideoFrameRef<&mut gst::BufferRef>,
) -> Result<()> {
    let (stride, shift) = (to.plane_stride()[0] as usize, 16 - depth);
    for (row, to) in to.plane_data_mut(0)?.chunks_mut(stride).enumerate().take(from.height() as _) {
        let [y, u, v, alpha] = [0, 1, 2, 3].map(|plane| {
            let bytes = &from.data(plane)[row * from.stride(plane)..][..2 * from.width() as usize];
            bytemuck::cast_slice::<u8, u16>(bytes)
        });
        let pixels = bytemuck::cast_slice_mut::<u8, [u16; 4]>(to).iter_mut();
        for (to, ((y, alpha), (u, v))) in pixels.zip(y.iter().zip(alpha).zip(u.iter().zip(v))) {
            let alpha = alpha << shift | alpha.unbounded_shr(depth - shift);
            *to = [alpha, y << shift, u << shift, v << shift];
        }
    }
    Ok(())
}

/// The format in which encoders get frames that GStreamer has this name for. None takes AYUV64.
pub fn encoded_format(name: &str) -> Pixel {
    match pixel_format(name) {
        Pixel::AYUV64LE => Pixel::YUVA444P16LE,
        same => same,
    }
}

/// Copies a frame to a new picture in its [`encoded_format`].
pub fn to_picture(from: &VideoFrameRef<&gst::BufferRef>) -> Result<Picture> {
    let (format, width, height) = (encoded_format(from.info().name()), from.width(), from.height());
    let mut picture = Picture::new(format, width, height);
    ensure!(!unsafe { (*picture.as_ptr()).data[0] }.is_null(), "out of memory");
    if format == Pixel::YUVA444P16LE {
        for (plane, slot) in [1, 2, 3, 0].into_iter().enumerate() {
            let stride = picture.stride(plane);
            let rows = from.plane_data(0)?.chunks(from.plane_stride()[0] as usize);
            for (to, row) in picture.data_mut(plane).chunks_mut(stride).zip(rows) {
                let pixels = bytemuck::cast_slice::<u8, [[u8; 2]; 4]>(&row[..8 * width as usize]);
                to.as_chunks_mut().0.iter_mut().zip(pixels).for_each(|(to, it)| *to = it[slot]);
            }
        }
        return Ok(picture);
    }
    let (mut planes, mut strides) = ([std::ptr::null(); 4], [0; 4]);
    for plane in 0..from.n_planes() as usize {
        planes[plane] = from.plane_data(plane as u32)?.as_ptr();
        strides[plane] = from.plane_stride()[plane];
    }
    unsafe {
        let raw = &mut *picture.as_mut_ptr();
        ffi::av_image_copy(
            raw.data.as_mut_ptr(),
            raw.linesize.as_mut_ptr(),
            planes.as_mut_ptr(),
            strides.as_ptr(),
            format.into(),
            raw.width,
            raw.height,
        );
    }
    Ok(picture)
}

/// A buffer over the picture's own memory, unless its rows run upward.
pub fn share(picture: &Picture, info: &VideoInfo) -> Option<gst::Buffer> {
    struct Plane(Arc<Picture>, usize);

    impl AsRef<[u8]> for Plane {
        fn as_ref(&self) -> &[u8] {
            self.0.data(self.1)
        }
    }

    let planes = info.n_planes() as usize;
    let strides = &unsafe { &*picture.as_ptr() }.linesize[..planes];
    let mut kept = Picture::empty();
    let is_kept = unsafe { ffi::av_frame_ref(kept.as_mut_ptr(), picture.as_ptr()) } >= 0;
    let kept = (is_kept && strides.iter().all(|&stride| stride > 0)).then(|| Arc::new(kept))?;
    let (mut buffer, mut offsets) = (gst::Buffer::new(), Vec::new());
    for plane in 0..planes {
        offsets.push(buffer.size());
        buffer.make_mut().append_memory(gst::Memory::from_slice(Plane(kept.clone(), plane)));
    }
    let (flags, format) = (gst_video::VideoFrameFlags::empty(), info.format());
    let (width, height) = (info.width(), info.height());
    VideoMeta::add_full(buffer.make_mut(), flags, format, width, height, &offsets, strides).ok()?;
    Some(buffer)
}

pub fn copy(
    from: &Picture,
    converter: Option<&mut scaling::Context>,
    mut to: VideoFrameRef<&mut gst::BufferRef>,
) -> Result<()> {
    let (mut planes, mut strides) = ([std::ptr::null_mut(); 4], [0; 4]);
    let raw = unsafe { &*from.as_ptr() };
    let format = pixel_format(to.info().name()).into();
    // FFmpeg's converters write up to a vector past the end of a row, so they get its own memory.
    let mut converted = Picture::empty();
    let raw = match converter {
        Some(converter) => {
            converter.run(from, &mut converted)?;
            unsafe { &*converted.as_ptr() }
        }
        None => raw,
    };
    for plane in 0..to.n_planes() as usize {
        strides[plane] = to.plane_stride()[plane];
        planes[plane] = to.plane_data_mut(plane as u32)?.as_mut_ptr();
    }
    ensure!(!raw.data[0].is_null(), "a frame has no pixels");
    unsafe {
        let (data, sizes) = (raw.data.as_ptr() as _, raw.linesize.as_ptr());
        ffi::av_image_copy(
            planes.as_mut_ptr(),
            strides.as_mut_ptr(),
            data,
            sizes,
            format,
            raw.width,
            raw.height,
        );
    }
    Ok(())
}
