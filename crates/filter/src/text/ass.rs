//! Rendering subtitles with libass.

use std::ffi::{CStr, c_char, c_int, c_longlong, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::null;

use anyhow::{Result, ensure};
use cairo::{Format, ImageSurface};

use super::subtitles::Span;
use super::{Canvas, Rect, Sprite, c_string};
use crate::assets::subtitles::{Content, Subtitles};

type Library = *mut c_void;
type Renderer = *mut c_void;
type Log = unsafe extern "C" fn(c_int, *const c_char, *mut c_void, *mut c_void);

type Track = *mut TrackHead;

/// The first fields of `ASS_Track`.
#[repr(C)]
struct TrackHead {
    style_counts: [c_int; 2],
    event_count: c_int,
    max_events: c_int,
    styles: *const c_void,
    events: *const Event,
}

/// `ASS_Event`.
#[repr(C)]
struct Event {
    start: c_longlong,
    duration: c_longlong,
    order_layer_and_style: [c_int; 3],
    name: *const c_char,
    margins: [c_int; 3],
    effect: *const c_char,
    text: *const c_char,
    private: *const c_void,
}

/// The first fields of `ASS_Image`: a mask, and the colour to paint through it.
#[repr(C)]
struct Image {
    size: [c_int; 2],
    stride: c_int,
    mask: *const u8,
    /// `0xRRGGBBTT`, where `TT` is the transparency.
    colour: u32,
    corner: [c_int; 2],
    next: *const Image,
}

#[link(name = "ass")]
unsafe extern "C" {
    fn ass_library_init() -> Library;
    fn ass_library_done(library: Library);
    fn ass_set_message_cb(library: Library, log: Log, data: *const c_void);
    fn ass_set_fonts_dir(library: Library, path: *const c_char);
    fn ass_set_extract_fonts(library: Library, extract: c_int);
    fn ass_add_font(library: Library, name: *const c_char, data: *const u8, size: c_int);
    fn ass_set_style_overrides(library: Library, list: *const *const c_char);
    fn ass_new_track(library: Library) -> Track;
    fn ass_free_track(track: Track);
    fn ass_track_set_feature(track: Track, feature: c_int, enable: c_int) -> c_int;
    fn ass_process_codec_private(track: Track, data: *const u8, size: c_int);
    fn ass_set_check_readorder(track: Track, check: c_int);
    fn ass_process_chunk(
        track: Track,
        data: *const u8,
        size: c_int,
        start: c_longlong,
        length: c_longlong,
    );
    fn ass_renderer_init(library: Library) -> Renderer;
    fn ass_renderer_done(renderer: Renderer);
    fn ass_set_frame_size(renderer: Renderer, width: c_int, height: c_int);
    fn ass_set_storage_size(renderer: Renderer, width: c_int, height: c_int);
    fn ass_set_pixel_aspect(renderer: Renderer, aspect: f64);
    fn ass_set_shaper(renderer: Renderer, is_complex: c_int);
    fn ass_set_fonts(
        renderer: Renderer,
        default_file: *const c_char,
        default_family: *const c_char,
        provider: c_int,
        config: *const c_char,
        update: c_int,
    );
    fn ass_render_frame(
        renderer: Renderer,
        track: Track,
        time: c_longlong,
        change: *mut c_int,
    ) -> *const Image;
}

const MILLISECOND: i64 = 1_000_000;
const MOVING_TAGS: [&str; 5] = ["t", "move", "fad", "k", "K"];
const FEATURE_WRAP_UNICODE: c_int = 3;
const ANY_FONT_PROVIDER: c_int = 1;

pub struct AssSettings {
    pub size: [i32; 2],
    /// The size of the video that the subtitles were made for.
    pub original_size: [i32; 2],
    pub pixel_aspect: f64,
    pub fonts_folder: Option<PathBuf>,
    /// Fields of styles, as `[STYLE.]FIELD=VALUE`.
    pub overrides: Vec<String>,
    pub has_complex_shaping: bool,
    pub wraps_unicode: bool,
}

pub struct AssRenderer {
    library: Library,
    renderer: Renderer,
    track: Track,
    shown: Sprite,
}

// libass keeps no state outside these objects.
unsafe impl Send for AssRenderer {}

/// libass would otherwise print each font that it chooses.
unsafe extern "C" fn ignore(_: c_int, _: *const c_char, _: *mut c_void, _: *mut c_void) {}

impl AssRenderer {
    pub fn new(subtitles: &Subtitles, settings: &AssSettings) -> Result<Self> {
        let overrides = Vec::from_iter(settings.overrides.iter().map(c_string));
        let overrides = Vec::from_iter(overrides.iter().map(|it| it.as_ptr()).chain([null()]));
        unsafe {
            let library = ass_library_init();
            ensure!(!library.is_null(), "libass cannot start");
            ass_set_message_cb(library, ignore, null());
            ass_set_extract_fonts(library, 1);
            ass_set_style_overrides(library, overrides.as_ptr());
            if let Some(folder) = &settings.fonts_folder {
                ass_set_fonts_dir(library, c_string(folder.as_os_str().as_bytes()).as_ptr());
            }
            for font in &subtitles.fonts {
                ass_add_font(library, c"attached".as_ptr(), font.as_ptr(), font.len().try_into()?);
            }

            let (renderer, track) = (ass_renderer_init(library), ass_new_track(library));
            ensure!(!renderer.is_null() && !track.is_null(), "libass cannot start");
            let own = Self { library, renderer, track, shown: Sprite::default() };
            ass_track_set_feature(track, FEATURE_WRAP_UNICODE, settings.wraps_unicode.into());
            ass_process_codec_private(
                track,
                subtitles.script.as_ptr(),
                subtitles.script.len().try_into()?,
            );
            ass_set_check_readorder(track, 0);
            for cue in &subtitles.cues {
                let Content::Event(event) = &cue.content else { continue };
                let [start, end] = [cue.start, cue.end].map(|it| it.div_euclid(MILLISECOND));
                ass_process_chunk(
                    track,
                    event.as_ptr(),
                    event.len().try_into()?,
                    start,
                    end - start,
                );
            }

            let (size, original) = (settings.size, settings.original_size);
            ass_set_frame_size(renderer, size[0], size[1]);
            ass_set_storage_size(renderer, original[0], original[1]);
            ass_set_pixel_aspect(renderer, settings.pixel_aspect);
            ass_set_shaper(renderer, settings.has_complex_shaping.into());
            ass_set_fonts(renderer, null(), null(), ANY_FONT_PROVIDER, null(), 1);
            Ok(own)
        }
    }

    /// When each event is on screen.
    pub fn spans(&self) -> Vec<Span> {
        let text = |it: *const c_char| {
            if it.is_null() { "".into() } else { unsafe { CStr::from_ptr(it) }.to_string_lossy() }
        };
        let span = |event: &Event| {
            let (start, text, effect) = (event.start, text(event.text), text(event.effect));
            let has_moving_tag = text
                .split('\\')
                .skip(1)
                .any(|tag| MOVING_TAGS.iter().any(|it| tag.trim_start().starts_with(it)));
            let [start, end] = [start, start.saturating_add(event.duration)]
                .map(|it| it.saturating_mul(MILLISECOND));
            Span { time: start..end, moves: has_moving_tag || !effect.is_empty() }
        };
        let track = unsafe { &*self.track };
        (0..track.event_count as usize)
            .map(|index| span(unsafe { &*track.events.add(index) }))
            .collect()
    }

    /// What is on screen at `time`, in nanoseconds. The pixels are shared until they change.
    pub fn render(&mut self, time: i64) -> Result<Sprite> {
        let (time, mut change) = (time.div_euclid(MILLISECOND), 0);
        let first =
            unsafe { ass_render_frame(self.renderer, self.track, time, &mut change).as_ref() };
        if change != 0 {
            let images = std::iter::successors(first, |image| unsafe { image.next.as_ref() });
            let area = |image: &Image| Rect::new(image.corner, image.size);
            let canvas = Canvas::new(Rect::around(images.clone().map(area)))?;
            for image in images.filter(|it| !area(it).is_empty()) {
                canvas.stencil(
                    &image.surface()?,
                    image.corner,
                    (image.colour ^ 0xff).to_be_bytes(),
                )?;
            }
            self.shown = canvas.finish()?;
        }
        Ok(self.shown.clone())
    }
}

impl Image {
    fn surface(&self) -> Result<ImageSurface> {
        let mut surface = ImageSurface::create(Format::A8, self.size[0], self.size[1])?;
        let (width, stride) = (self.size[0] as usize, surface.stride() as usize);
        for (y, row) in surface.data()?.chunks_mut(stride).enumerate() {
            let own = unsafe {
                std::slice::from_raw_parts(self.mask.add(y * self.stride as usize), width)
            };
            row[..width].copy_from_slice(own);
        }
        Ok(surface)
    }
}

impl Drop for AssRenderer {
    fn drop(&mut self) {
        unsafe {
            ass_free_track(self.track);
            ass_renderer_done(self.renderer);
            ass_library_done(self.library);
        }
    }
}
