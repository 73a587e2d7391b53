// What both schedules' kernels take: up to three planes, on each of which they run the stencils
// stage0, stage1... one after another.
//
// EACH_STAGE(X) calls X(index, reach across, reach down, rows in its ring) for each of STAGES.
// Together they reach REACH_ACROSS and REACH_DOWN. Samples are stored STORED_SHIFT bits up.

typedef struct {
    Plane out, in;
    int step;
    int passthrough;  // A bit for each interleaved component that passes unchanged; `step` is 2 or 4 then.
} PlanePair;

#define PLANE_PAIRS                                                            \
    PLANE(out0), PLANE(in0), PLANE(out1), PLANE(in1), PLANE(out2), PLANE(in2), \
    int4 steps, int4 passthrough, int4 grid_rows, int pair_count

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
