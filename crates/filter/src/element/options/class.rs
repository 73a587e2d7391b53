//! The GObject class of a named filter, which has a property for each of the filter's options.
//!
//! The classes are made at run time from the filters' declarations. An object has no state of its
//! own: the values are in the chain of the element that is its parent.

use std::collections::BTreeMap;
use std::sync::Mutex;

use gst::glib::gobject_ffi as gobject;
use gst::glib::translate::{Borrowed, IntoGlib, ToGlibPtr, from_glib, from_glib_borrow};
use gst::glib::{self, ParamFlags, ParamSpec};
use gst::prelude::*;

use crate::chain::Link;
use crate::element::core::Core;
use crate::element::properties::string_in;
use crate::param::{Form, number, parse_flag};
use crate::sync::lock;

/// Returns the class for this filter. Options that only a user's file declares are there if the
/// chain gives them.
pub fn of(link: &Link) -> glib::Type {
    static REGISTERING: Mutex<()> = Mutex::new(());
    let extra = link.args.extra().iter().filter(|(name, _)| is_property_name(name));
    let extra = BTreeMap::from_iter(extra.map(|(name, text)| (&**name, number(text).is_ok())));
    let mut name = format!("GstClFilter-{}", link.filter.name);
    for (option, &is_number) in &extra {
        name += &format!("+{option}{}", if is_number { "" } else { "-text" });
    }
    let _guard = lock(&REGISTERING);
    glib::Type::from_name(&name).unwrap_or_else(|| register(&name, properties(link, &extra)))
}

/// Whether the object has every property of this class.
pub fn covers(object: &gst::Object, class: glib::Type) -> bool {
    let has = |wanted: &ParamSpec| object.property_type(wanted.name()) == Some(wanted.value_type());
    let class = glib::Class::<glib::Object>::from_type(class);
    class.is_some_and(|class| class.list_properties().iter().all(has))
}

/// GLib refuses other names, and `GstObject` has taken two.
fn is_property_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !["name", "parent"].contains(&name)
}

/// `extra` has the undeclared options, and whether each is a number.
fn properties(link: &Link, extra: &BTreeMap<&str, bool>) -> Vec<ParamSpec> {
    let declared = link.options().filter(|it| it.is_supported() && is_property_name(it.name()));
    let declared = declared.map(|option| {
        let form = if option.name() == "enable" { Form::Flag } else { option.form() };
        property(option.name(), option.help(), form, &option.default_text())
    });
    let own = extra.iter().map(|(name, &is_number)| {
        let form = if is_number { Form::Expression } else { Form::Text };
        property(name, "A parameter of the filter's file", form, "")
    });
    declared.chain(own).collect()
}

/// The nick is the option's name as a chain has it.
fn property(option: &str, help: &str, form: Form, default: &str) -> ParamSpec {
    let name = &option.replace('_', "-");
    let plain = ParamFlags::READWRITE | gst::PARAM_FLAG_MUTABLE_PLAYING;
    let flags = plain | gst::PARAM_FLAG_CONTROLLABLE;
    let within = |min: f64, max: f64| number(default).unwrap_or(0.0).clamp(min, max);
    let float = |min: f64, max: f64| {
        let builder = glib::ParamSpecDouble::builder(name).minimum(min).maximum(max);
        builder.default_value(within(min, max)).nick(option).blurb(help).flags(flags).build()
    };
    match form {
        Form::Float { min, max } => float(min, max),
        Form::Expression => float(f64::MIN, f64::MAX),
        Form::Integer { min, max } => {
            let builder = glib::ParamSpecInt::builder(name).minimum(min as i32).maximum(max as i32);
            builder
                .default_value(within(min, max) as i32)
                .nick(option)
                .blurb(help)
                .flags(flags)
                .build()
        }
        Form::Flag => {
            let builder = glib::ParamSpecBoolean::builder(name)
                .default_value(parse_flag(default) == Ok(true));
            builder.nick(option).blurb(help).flags(flags).build()
        }
        Form::Text => {
            let builder = glib::ParamSpecString::builder(name).default_value(default);
            builder.nick(option).blurb(help).flags(plain).build()
        }
    }
}

/// A property's value, as the text of its option.
pub fn text_of(value: &glib::Value) -> String {
    let number = value.get::<f64>().or_else(|_| value.get::<i32>().map(f64::from));
    let number = number.or_else(|_| value.get::<bool>().map(f64::from));
    number.map_or_else(|_| string_in(value), |number| number.to_string())
}

/// An option's text, as the value of its property. An expression with variables is NaN, or true.
fn value_of(text: &str, kind: glib::Type) -> glib::Value {
    match kind {
        glib::Type::F64 => number(text).unwrap_or(f64::NAN).to_value(),
        glib::Type::I32 => (number(text).unwrap_or(0.0).round_ties_even() as i32).to_value(),
        glib::Type::BOOL => {
            parse_flag(text).unwrap_or(!number(text).is_ok_and(|it| it.abs() < 0.5)).to_value()
        }
        _ => text.to_value(),
    }
}

fn register(name: &str, properties: Vec<ParamSpec>) -> glib::Type {
    let info = gobject::GTypeInfo {
        class_size: size_of::<gst::ffi::GstObjectClass>() as u16,
        base_init: None,
        base_finalize: None,
        class_init: Some(init_class),
        class_finalize: None,
        class_data: Box::into_raw(Box::new(properties)).cast(),
        instance_size: size_of::<gst::ffi::GstObject>() as u16,
        n_preallocs: 0,
        instance_init: None,
        value_table: std::ptr::null(),
    };
    let parent = gst::Object::static_type().into_glib();
    // SAFETY: the class and its instances add nothing to the layout of their parent's.
    unsafe { from_glib(gobject::g_type_register_static(parent, name.to_glib_none().0, &info, 0)) }
}

unsafe extern "C" fn init_class(class: glib::ffi::gpointer, data: glib::ffi::gpointer) {
    // SAFETY: GLib calls this once, with the new class and the box that `register` made.
    unsafe {
        let class = class.cast::<gobject::GObjectClass>();
        (*class).get_property = Some(get_property);
        (*class).set_property = Some(set_property);
        for (id, property) in (1..).zip(*Box::from_raw(data.cast::<Vec<ParamSpec>>())) {
            gobject::g_object_class_install_property(class, id, property.to_glib_none().0);
        }
    }
}

/// Calls `act` with the element's core, or warns that the filter has left its chain.
unsafe fn with_core(
    object: *mut gobject::GObject,
    property: *mut gobject::GParamSpec,
    act: impl FnOnce(&Core, &gst::Object, &ParamSpec),
) {
    // SAFETY: GLib passes an instance of one of these classes, and one of its properties.
    let (object, property): (Borrowed<gst::Object>, Borrowed<ParamSpec>) = unsafe {
        (from_glib_borrow(object.cast::<gst::ffi::GstObject>()), from_glib_borrow(property))
    };
    let element = object.parent().and_downcast::<gst::Element>();
    match element.as_ref().and_then(Core::of) {
        Some(core) => act(core, &object, &property),
        None => glib::g_warning!(
            "clstream",
            "`{}` is no longer in a chain; ask the element for its child again",
            object.name()
        ),
    }
}

unsafe extern "C" fn get_property(
    object: *mut gobject::GObject,
    _id: u32,
    value: *mut gobject::GValue,
    property: *mut gobject::GParamSpec,
) {
    // SAFETY: `glib::Value` wraps a `GValue` transparently, and GLib has initialised this one.
    unsafe {
        with_core(object, property, |core, child, property| {
            if let Some(text) = core.read_option(child, property.nick()) {
                *value.cast::<glib::Value>() = value_of(&text, property.value_type());
            }
        });
    }
}

unsafe extern "C" fn set_property(
    object: *mut gobject::GObject,
    _id: u32,
    value: *mut gobject::GValue,
    property: *mut gobject::GParamSpec,
) {
    // SAFETY: as for `get_property`.
    unsafe {
        with_core(object, property, |core, child, property| {
            core.write_option(child, property.nick(), &text_of(&*value.cast::<glib::Value>()));
        });
    }
}
