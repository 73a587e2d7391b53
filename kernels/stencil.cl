// The arguments of the `stencil` kernel, which stencil_cpu.cl and stencil_gpu.cl each implement.
//
// A stencil computes each sample from its near neighbours. One launch runs several stencils in a
// row, called stages, on up to three planes. Intermediate results never go to global memory:
//
//   in -> stage0 -> stage1 -> ... -> out
//
// src/plan/stencil.rs puts the program together in this order:
//   stencil_window.cl     `Window` and `AT(dx, dy)`, through which a stage reads its input
//   each filter's source  with its function STENCIL renamed to stage0, stage1...
//   stencil_cpu.cl or stencil_gpu.cl, which include this file
//
// The host defines:
//   STAGES, EACH_STAGE(X)  their number, and X(index, radius_x, radius_y, ring_rows) for each
//   RADIUS_X, RADIUS_Y     the sum of the stages' radii
//   STORED_SHIFT           the unused low bits of a stored sample, as in P010

typedef struct {
    Plane out, in;
    int step;  // The number of components that the planes interleave.
    // A bit for each interleaved component that is copied unfiltered. If any is set, `step` is 2 or 4.
    int passthrough;
} PlanePair;

#define PLANE_PAIRS                                                            \
    PLANE(out0), PLANE(in0), PLANE(out1), PLANE(in1), PLANE(out2), PLANE(in2), \
    int4 steps, int4 passthrough, int4 grid_rows, int pair_count, int8 arguments

// The two run-time values of each stage.
#define ARGUMENTS_0 arguments.s01
#define ARGUMENTS_1 arguments.s23
#define ARGUMENTS_2 arguments.s45
#define ARGUMENTS_3 arguments.s67

#define PICK(index, first, second, third) (index == 0 ? first : index == 1 ? second : third)
#define PICK_PLANE(index, name)                                                 \
    plane_at(PICK(index, name##0_memory, name##1_memory, name##2_memory),       \
             PICK(index, name##0_shape, name##1_shape, name##2_shape))
#define PLANE_PAIR(index)                                  \
    pair_of(PICK_PLANE(index, out), PICK_PLANE(index, in), \
            PICK(index, steps.x, steps.y, steps.z),        \
            PICK(index, passthrough.x, passthrough.y, passthrough.z))

INLINE Plane plane_at(PLANE(plane)) {
    OPEN(plane);
    return plane;
}

INLINE PlanePair pair_of(const Plane out, const Plane in, int step, int passthrough) {
    const PlanePair pair = {out, in, step, passthrough};
    return pair;
}
