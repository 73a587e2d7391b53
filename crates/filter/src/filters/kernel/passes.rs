//! Plans a user's kernel: a launch for each pass that it declares, and one for `pixel`.

use anyhow::Result;

use super::storage::{Layout, Storage};
use super::{UserKernel, all_four, program, seconds};
use crate::format::Moment;
use crate::plan::{Image, PassBuilder, Plane, Planner, Sample, State};

/// `videos` are the filter's inputs, all in the current section. A transition has a `duration`.
pub fn plan(
    kernel: &UserKernel,
    videos: &[Image],
    duration: Option<i64>,
    planner: &mut Planner,
) -> Result<Image> {
    let (input, header, code) = (&videos[0], &kernel.header, kernel.source.code());
    kernel.ignored_pragmas().into_iter().for_each(|notice| planner.notice(notice));
    let states = if header.reads_previous { remember(input, planner) } else { Vec::new() };
    let previous = Vec::from_iter(states.iter().map(|state| state.previous));
    let storage = Storage::new(kernel, videos, planner)?;
    let (decode, encode) = header.space.maps(&input.info);
    let mut values = kernel.values.clone();
    values.resize(values.len().max(1), 0.0);
    let params = planner.constant(values.len(), 1, Sample::F32, &values);
    let output = planner.image(input.info);

    // Adds what `PARAMETERS` in user.cl declares, and plans the launch.
    let run = |pass: PassBuilder, computed: usize| {
        let pass = pass.inputs(&all_four(&input.planes));
        let pass = match states.first() {
            Some(&state) => pass.inputs(&all_four(&previous)).fresh(state),
            None => pass.inputs(&all_four(&input.planes)).int(1),
        };
        let pass = (pass.value(decode.argument()).value(encode.argument()))
            .value(header.space.min())
            .float(input.info.format.peak().into())
            .table_in::<f32>(params)
            .per_frame(|moment| moment.number as i32)
            .per_frame(seconds);
        if storage.pictures.is_empty() {
            return pass.run();
        }
        let pass = pass.per_frame(move |moment| duration.map_or(0.0, |it| progress(moment, it)));
        storage.add_arguments(pass, computed, params).run();
    };
    planner.by_schedule(|planner, schedule| {
        let file = (code.source.name(), header);
        let preamble = program::preamble(file, &storage.pictures, &input.info, schedule);
        for (index, picture) in storage.pictures.iter().enumerate() {
            if let Layout::Packed { memory, .. } = picture.layout
                && header.pictures[index].is_pass()
            {
                let pass = planner.users_pass(&preamble, &code, &program::pass_entry(index));
                let pass = pass.named(&header.pictures[index].function());
                run(pass.grid(program::pass_grid(picture.size, schedule)).output(memory), index);
            }
        }
        let pass = planner.users_pass(&preamble, &code, program::MAIN_ENTRY);
        let pass = pass.grid(program::main_grid(&input.info, schedule));
        run(pass.outputs(&all_four(&output.planes)), usize::MAX);
    });
    for (&plane, state) in output.planes.iter().zip(&storage.kept_output) {
        planner.copy(plane, state.next);
    }
    Ok(output)
}

pub fn progress(moment: &Moment, duration: i64) -> f32 {
    (moment.elapsed as f64 / duration as f64).clamp(0.0, 1.0) as f32
}

/// Copies this frame into state, for `read_previous` in the next frame.
fn remember(input: &Image, planner: &mut Planner) -> Vec<State> {
    let keep = |&plane: &Plane| {
        let state = planner.state(plane.width, plane.height, plane.sample);
        planner.copy(plane, state.next);
        state
    };
    input.planes.iter().map(keep).collect()
}
