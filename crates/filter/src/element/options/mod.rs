//! Single options, for applications. Each filter with a name after `@` is a child of the element, as
//! `GstChildProxy` has them, and its options are properties that a control source can animate.

mod class;

use std::slice::from_ref;

use anyhow::Result;
use gst::glib;
use gst::prelude::*;

use super::core::Core;
use super::frame::clock_time;
use super::messages::{catch_panic, text_of};
use super::planning::Edit;
use crate::chain::Chain;
use crate::sync::lock;

#[derive(Clone, PartialEq)]
struct Child {
    /// The filter as `name@instance`.
    title: String,
    object: gst::Object,
}

#[derive(Default)]
pub struct Children {
    all: Vec<Child>,
    /// Whether the latest animated values were refused. The user is told once, not for each frame.
    is_refused: bool,
    /// The stream time of the latest frame to enter.
    time: Option<gst::ClockTime>,
}

/// A new value for one option of the filters with this instance name or title.
pub struct Setting {
    pub instance: String,
    pub option: String,
    pub text: String,
}

impl Setting {
    fn applied_to(&self, chain: &Chain) -> Result<Chain> {
        let Self { instance, option, text } = self;
        chain.edited(instance, &[format!("{option}={text}")])
    }
}

/// Implements `GstChildProxy` for an element that has a `core`.
macro_rules! impl_child_proxy {
    ($element:ty) => {
        impl gst::subclass::prelude::ChildProxyImpl for $element {
            fn child_by_name(&self, name: &str) -> Option<gst::glib::Object> {
                self.core.child_named(name)
            }

            fn child_by_index(&self, index: u32) -> Option<gst::glib::Object> {
                self.core.child_objects().into_iter().nth(index as usize)
            }

            fn children_count(&self) -> u32 {
                self.core.child_objects().len() as u32
            }
        }
    };
}
pub(super) use impl_child_proxy;

impl Core {
    pub(super) fn child_objects(&self) -> Vec<glib::Object> {
        lock(&self.children).all.iter().map(|child| child.object.clone().upcast()).collect()
    }

    pub(super) fn child_named(&self, name: &str) -> Option<glib::Object> {
        let children = lock(&self.children);
        let child = children.all.iter().find(|it| it.object.name() == name || it.title == name);
        child.map(|child| child.object.clone().upcast())
    }

    /// Makes the children those of the present chain. A filter that stays keeps its object, and so its
    /// control bindings.
    pub(super) fn update_children(&self) {
        let Some(element) = self.element.upgrade() else { return };
        let mut children = lock(&self.children);
        let (links, mut new) = (lock(&self.settings).chain.links.clone(), Vec::<Child>::new());
        for link in &links {
            let (Some(instance), title) = (&link.instance, link.title()) else { continue };
            if new.iter().any(|child| child.title == title) {
                continue;
            }
            let is_taken = new.iter().any(|child| child.object.name() == *instance);
            let (kind, name) = (class::of(link), if is_taken { &title } else { instance });
            // A kernel needs another class for a parameter that is new, unless that would end an animation.
            let suits =
                |it: &gst::Object| class::covers(it, kind) || it.has_active_control_bindings();
            let kept = children.all.iter().find(|it| it.title == title && suits(&it.object));
            let object = kept.map_or_else(
                || {
                    let object =
                        glib::Object::builder_with_type(kind).property("name", name).build();
                    object.downcast().expect("the class derives from GstObject")
                },
                |child| child.object.clone(),
            );
            new.push(Child { title, object });
        }
        let old = std::mem::replace(&mut children.all, new.clone());
        let [removed, added] = [(&old, &new), (&new, &old)].map(|(these, others)| {
            Vec::from_iter(these.iter().filter(|it| !others.contains(it)).map(|it| &it.object))
        });
        removed.iter().for_each(|object| object.unparent());
        for object in &added {
            // SAFETY: `unparent` gives this reference back, at the latest when the element is disposed of.
            std::mem::forget(unsafe { object.set_parent(&element) });
        }
        drop(children);
        let Some(proxy) = element.dynamic_cast_ref::<gst::ChildProxy>() else { return };
        removed.into_iter().for_each(|object| proxy.child_removed(object, &object.name()));
        added.into_iter().for_each(|object| proxy.child_added(object, &object.name()));
    }

    /// An application may keep a child for longer than the element.
    pub(super) fn release_children(&self) {
        let children = std::mem::take(&mut lock(&self.children).all);
        children.iter().for_each(|child| child.object.unparent());
    }

    fn title_of(&self, object: &gst::Object) -> Option<String> {
        lock(&self.children).all.iter().find(|it| it.object == *object).map(|it| it.title.clone())
    }

    fn option_text(&self, title: &str, option: &str) -> Option<String> {
        let settings = lock(&self.settings);
        settings.chain.links.iter().find(|link| link.matches_instance(title))?.text_of(option)
    }

    fn read_option(&self, child: &gst::Object, option: &str) -> Option<String> {
        self.option_text(&self.title_of(child)?, option)
    }

    fn write_option(&self, child: &gst::Object, option: &str, text: &str) {
        let Some(instance) = self.title_of(child) else { return };
        let key = (instance.clone(), option.to_owned());
        let setting = Setting { instance, option: option.to_owned(), text: text.to_owned() };
        let Err(error) = self.set_option(setting).map_err(|error| text_of(&error)) else { return };
        if lock(&self.planning).is_some() {
            self.post_warning(&format!("the option was not changed: {error}"));
        } else {
            lock(&self.settings).refused_options.insert(key, error);
        }
    }

    /// On success, the next input frame gets the value. On failure, nothing has changed.
    pub(super) fn set_option(&self, setting: Setting) -> Result<()> {
        self.apply(from_ref(&setting), Edit::Options)?;
        lock(&self.settings).refused_options.remove(&(setting.instance, setting.option));
        self.element.upgrade().inspect(|element| element.notify("chain"));
        Ok(())
    }

    /// Gives the next input frame the values that the control bindings have at its stream time. Only the
    /// producer may call it.
    ///
    /// `gst_object_sync_values` would make a plan for each property, and would not set a steady value
    /// again after a new chain has replaced it.
    pub(super) fn animate(&self, stream_time: Option<i64>) {
        let Some(time) = stream_time.map(clock_time) else { return };
        lock(&self.children).time = Some(time);
        let mut settings = self.bound_values();
        settings.retain(|setting| !self.has_value(setting));
        if settings.is_empty() {
            return;
        }
        // One refused value must not hold back the others, of which one may turn a mask on.
        let apply = |settings: &[Setting]| self.apply(settings, Edit::Animation);
        let outcome = apply(&settings).or_else(|error| match settings.len() {
            1 => Err(error),
            _ => settings.chunks(1).map(apply).fold(Ok(()), Result::and),
        });
        let was_refused = std::mem::replace(&mut lock(&self.children).is_refused, outcome.is_err());
        if let (Err(error), false) = (outcome, was_refused) {
            self.post_warning(&format!("an animated option keeps its value: {}", text_of(&error)));
        }
    }

    /// Gives a new chain the animated values of the present one. The latest frame may still be waiting
    /// to enter, and must not go through the new chain without them.
    pub(super) fn with_bound_values(&self, chain: Chain) -> Chain {
        let accepted = self.bound_values().into_iter().filter(|setting| self.has_value(setting));
        // The new chain may lack the filter.
        accepted.fold(chain, |chain, setting| setting.applied_to(&chain).unwrap_or(chain))
    }

    /// What the control bindings give for the latest frame.
    fn bound_values(&self) -> Vec<Setting> {
        let (children, time) = {
            let children = lock(&self.children);
            (children.all.clone(), children.time)
        };
        let mut settings = Vec::new();
        for Child { title, object } in
            children.iter().filter(|it| it.object.has_active_control_bindings())
        {
            settings.extend(object.list_properties().iter().filter_map(|property| {
                let binding =
                    object.control_binding(property.name()).filter(|it| !it.is_disabled())?;
                let text = class::text_of(&ControlBindingExt::value(&binding, time?)?);
                Some(Setting { instance: title.clone(), option: property.nick().into(), text })
            }));
        }
        settings
    }

    fn has_value(&self, Setting { instance, option, text }: &Setting) -> bool {
        self.option_text(instance, option).as_ref() == Some(text)
    }

    fn apply(&self, settings: &[Setting], edit: Edit) -> Result<()> {
        let changed = |old: &Chain| {
            settings.iter().try_fold(old.clone(), |chain, setting| setting.applied_to(&chain))
        };
        catch_panic(|| self.edit_chain(edit, changed))
    }
}
