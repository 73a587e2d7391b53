//! Finding fonts with Fontconfig.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use pango::glib::translate::{ToGlibPtr, from_glib_full};
use pango::prelude::*;

use super::c_string;
use crate::sync::lock;

type Config = *mut c_void;
type Pattern = *mut c_void;
type Substitute = unsafe extern "C" fn(Pattern, *mut c_void);

#[link(name = "fontconfig")]
unsafe extern "C" {
    fn FcInitLoadConfigAndFonts() -> Config;
    fn FcConfigDestroy(config: Config);
    fn FcConfigAppFontAddFile(config: Config, path: *const c_char) -> c_int;
    fn FcConfigAppFontAddDir(config: Config, path: *const c_char) -> c_int;
    fn FcConfigSubstitute(config: Config, pattern: Pattern, kind: c_int) -> c_int;
    fn FcDefaultSubstitute(pattern: Pattern);
    fn FcFontMatch(config: Config, pattern: Pattern, result: *mut c_int) -> Pattern;
    fn FcNameParse(name: *const c_char) -> Pattern;
    fn FcPatternAddString(pattern: Pattern, key: *const c_char, text: *const c_char) -> c_int;
    fn FcPatternGetString(
        it: Pattern,
        key: *const c_char,
        n: c_int,
        to: *mut *const c_char,
    ) -> c_int;
    fn FcPatternDestroy(pattern: Pattern);
}

#[link(name = "pangoft2-1.0")]
unsafe extern "C" {
    fn pango_fc_font_map_set_config(map: *mut pango::ffi::PangoFontMap, config: Config);
    fn pango_fc_font_map_set_default_substitute(
        map: *mut pango::ffi::PangoFontMap,
        substitute: Substitute,
        data: *mut c_void,
        free: unsafe extern "C" fn(*mut c_void),
    );
    fn pango_fc_font_description_from_pattern(
        pattern: Pattern,
        include_size: c_int,
    ) -> *mut pango::ffi::PangoFontDescription;
}

/// Names that stand for whichever font of a kind the system prefers.
const GENERIC_FAMILIES: [&str; 8] =
    ["sans", "sans-serif", "sansserif", "serif", "mono", "monospace", "cursive", "system-ui"];

/// The system's fonts, and any that the user has named by their path.
#[derive(Clone, Copy)]
pub struct Fonts(Config);

// Fontconfig is thread-safe.
unsafe impl Send for Fonts {}

/// The font that is nearest to the one that was asked for.
pub struct Face {
    pub(super) context: pango::Context,
    pub(super) description: pango::FontDescription,
    /// A notice, if it is of another family.
    pub substitution: Option<String>,
}

struct OwnedPattern(Pattern);

impl Fonts {
    /// `own` is a font file, or a folder of them.
    pub fn new(own: Option<&Path>) -> Result<Self> {
        // Cairo's caches would keep a part of every set-up alive, so each is made once and never freed.
        static KNOWN: Mutex<BTreeMap<(PathBuf, SystemTime), Fonts>> = Mutex::new(BTreeMap::new());
        let Some(path) = own else { return Ok(Self(null_mut())) };
        let metadata =
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        match lock(&KNOWN).entry((path.into(), metadata.modified()?)) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(new) => {
                let (config, name) =
                    (unsafe { FcInitLoadConfigAndFonts() }, c_string(path.as_os_str().as_bytes()));
                let add =
                    if metadata.is_dir() { FcConfigAppFontAddDir } else { FcConfigAppFontAddFile };
                if unsafe { add(config, name.as_ptr()) } == 0 {
                    unsafe { FcConfigDestroy(config) };
                    bail!("{} holds no TrueType or OpenType font", path.display());
                }
                Ok(*new.insert(Self(config)))
            }
        }
    }

    /// Finds a font by a Fontconfig pattern such as `DejaVu Sans:bold`, or else by its `file`.
    pub fn find(&self, name: &str, file: Option<&Path>) -> Result<Face> {
        let wanted = OwnedPattern::new(unsafe { FcNameParse(c_string(name).as_ptr()) })
            .context("this is not a font's name, such as `DejaVu Sans` or `Serif:bold`")?;
        let file = file.map(|path| c_string(path.as_os_str().as_bytes()));
        let family = wanted.strings(c"family").next().filter(|_| file.is_none());
        let found = OwnedPattern::new(unsafe {
            file.iter().for_each(|file| prefer_file(wanted.0, file.as_ptr().cast_mut().cast()));
            FcConfigSubstitute(self.0, wanted.0, 0);
            FcDefaultSubstitute(wanted.0);
            FcFontMatch(self.0, wanted.0, &mut 0)
        })
        .context("this system has no fonts. Install some, such as fonts-dejavu-core")?;

        let map = pangocairo::FontMap::new();
        let description = unsafe {
            let map = map.to_glib_none().0;
            pango_fc_font_map_set_config(map, self.0);
            if let Some(file) = file {
                let file = libc::strdup(file.as_ptr()).cast();
                pango_fc_font_map_set_default_substitute(map, prefer_file, file, libc::free);
            }
            from_glib_full(pango_fc_font_description_from_pattern(found.0, 0))
        };
        let plain = |name: &str| name.to_lowercase().replace(' ', "");
        let mut names = found.strings(c"family").chain(found.strings(c"fullname"));
        let missing = family.filter(|family| {
            !GENERIC_FAMILIES.contains(&&*plain(family))
                && !names.any(|it| plain(&it) == plain(family))
        });
        let substitution = missing.map(|family| {
            let own = found.strings(c"family").next().unwrap_or_default();
            format!("the font `{family}` is not installed, so `{own}` is used; `fc-list` shows those that are")
        });
        Ok(Face { context: map.create_context(), description, substitution })
    }
}

/// Fontconfig ranks a pattern's file above all else.
unsafe extern "C" fn prefer_file(pattern: Pattern, path: *mut c_void) {
    unsafe { FcPatternAddString(pattern, c"file".as_ptr(), path.cast()) };
}

impl Face {
    /// A notice, if no font at all has some character of `text`.
    pub fn missing_characters(&self, text: impl Iterator<Item = char>) -> Option<String> {
        let fonts = self.context.load_fontset(&self.description, &pango::Language::default())?;
        let visible =
            text.filter(|&it| !it.is_whitespace() && !it.is_control() && !pango::is_zero_width(it));
        let is_missing = |&it: &char| !fonts.font(it.into()).has_char(it);
        let distinct = std::collections::BTreeSet::from_iter(visible);
        let missing = String::from_iter(distinct.into_iter().filter(is_missing).take(10));
        (!missing.is_empty()).then(|| {
            format!("no installed font has `{missing}`, so boxes are drawn; the Noto fonts cover most scripts")
        })
    }
}

impl OwnedPattern {
    fn new(pattern: Pattern) -> Option<Self> {
        (!pattern.is_null()).then(|| Self(pattern))
    }

    fn strings(&self, key: &'static CStr) -> impl Iterator<Item = String> {
        (0..).map_while(move |index| unsafe {
            let mut text = null();
            let is_found = FcPatternGetString(self.0, key.as_ptr(), index, &mut text) == 0;
            is_found.then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        })
    }
}

impl Drop for OwnedPattern {
    fn drop(&mut self) {
        unsafe { FcPatternDestroy(self.0) }
    }
}
