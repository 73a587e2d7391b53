// One axis of the recursive bilateral filter, which recursive.rs explains.
//
// A vector's lanes are adjacent columns of `guide`, which a work-item walks down and then up. The
// first pass gets the picture transposed, and transposes its sums back for the second.
//
// The way up needs the sums of the way down, but private memory holds only SEGMENT rows of them.
// So each segment is walked down again, from a checkpoint, just before it is walked up.
//
// A plane of sums holds BAND columns in each of its rows, so that a walk reads consecutive memory.

#define NEEDS_PRECISE_POWERS 1
#include "denoise/similarity.cl"

#define SUM_AT(plane, x, y) (ROW(float, plane, (x) / BAND) + (y) * BAND + (x) % BAND)

// A weighted sum of samples, and the sum of the weights. No function returns one, because Oclgrind
// cannot run the code that inlining it leaves.
typedef struct {
    vfloat value, weight;
} Sums;

typedef struct {
    Plane values, weights;
} SumPlanes;

INLINE void load_sums(Sums *sums, const SumPlanes planes, int x, int y) {
    sums->value = READ(float, global, SUM_AT(planes.values, x, y));
    sums->weight = READ(float, global, SUM_AT(planes.weights, x, y));
}

INLINE void store_transposed(const Plane plane, int x, int y, vfloat v) {
    if (y >= 2 * BAND) PREFETCH(SUM_AT(plane, y - 2 * BAND, x + y % BAND));
    float lanes[LANES];
    WRITE(float, private, lanes, v);
    FOR_EACH_LANE(lane) SUM_AT(plane, y, x)[lane * BAND] = lanes[lane];
}

typedef struct {
    Plane guide;
    SumPlanes between;  // Written by the first pass, and read by the second.
    bool is_first;
    int x;
    float alpha;
    float falloff;  // Turns a difference into a power of two.
} Walk;

INLINE void load_input(Sums *input, const Walk walk, int y) {
    if (walk.is_first) input->value = load_as_float(walk.guide, walk.x, y), input->weight = 1.0f;
    else load_sums(input, walk.between, walk.x, y);
}

INLINE void advance(Sums *sums, const Walk walk, int y, vfloat decay) {
    Sums input;
    load_input(&input, walk, y);
    sums->value = (1.0f - walk.alpha) * input.value + decay * sums->value;
    sums->weight = (1.0f - walk.alpha) * input.weight + decay * sums->weight;
}

typedef struct {
    Sums sums;
    vfloat decay;  // Between this row and the one above.
} Step;

// Walks down the segment that starts at `top`, and advances `sums` from the row above it to its last.
INLINE void walk_down(Step *steps, const Walk walk, int top, Sums *sums) {
    vfloat above = load_as_float(walk.guide, walk.x, top - 1);
    for (int y = top; y < min(top + SEGMENT, walk.guide.height); y++, steps++) {
        PREFETCH(ROW(sample, walk.guide, y + 16) + walk.x);
        if (!walk.is_first) {
            PREFETCH(SUM_AT(walk.between.values, walk.x, y + 16));
            PREFETCH(SUM_AT(walk.between.weights, walk.x, y + 16));
        }
        const vfloat samples = load_as_float(walk.guide, walk.x, y);
        steps->decay = walk.alpha * power_of_two(vmax(samples - above, above - samples) * walk.falloff);
        advance(sums, walk, y, steps->decay);
        steps->sums = *sums;
        above = samples;
    }
}

// Only the second pass writes `out`. A walk starts as if its first row were repeated for ever.
INLINE void walk_down_and_up(const Plane out, const SumPlanes checkpoints, const Walk walk) {
    const int x = walk.x, last_row = walk.guide.height - 1, last_segment = last_row / SEGMENT;
    if (x >= walk.guide.width) return;
    Step steps[SEGMENT];
    Sums above, up;
    load_input(&above, walk, 0);
    for (int segment = 0; segment <= last_segment; segment++) {
        WRITE(float, global, SUM_AT(checkpoints.values, x, segment), above.value);
        WRITE(float, global, SUM_AT(checkpoints.weights, x, segment), above.weight);
        walk_down(steps, walk, segment * SEGMENT, &above);
    }

    load_input(&up, walk, last_row);
    vfloat decay = walk.alpha;
    for (int segment = last_segment; segment >= 0; segment--) {
        const int top = segment * SEGMENT;
        if (segment < last_segment) {
            load_sums(&above, checkpoints, x, segment);
            walk_down(steps, walk, top, &above);
        }
        for (int y = min(top + SEGMENT - 1, last_row); y >= top; y--) {
            const Step down = steps[y - top];
            advance(&up, walk, y, decay);
            decay = down.decay;
            const vfloat value = down.sums.value + up.value, weight = down.sums.weight + up.weight;
            if (walk.is_first) {
                store_transposed(walk.between.values, x, y, value);
                store_transposed(walk.between.weights, x, y, weight);
            } else {
                PREFETCH(ROW(sample, out, y - 16) + x);
                store(out, x, y, rounded(value / weight));
            }
        }
    }
}

kernel void along_rows(PLANE(values), PLANE(weights), PLANE(kept_values), PLANE(kept_weights),
                       PLANE(transposed), float alpha, float falloff) {
    OPEN(values); OPEN(weights); OPEN(kept_values); OPEN(kept_weights); OPEN(transposed);
    const SumPlanes checkpoints = {kept_values, kept_weights};
    const Walk walk = {transposed, {values, weights}, true, get_global_id(0) * LANES, alpha, falloff};
    walk_down_and_up(transposed, checkpoints, walk);
}

kernel void along_columns(PLANE(out), PLANE(kept_values), PLANE(kept_weights), PLANE(values),
                          PLANE(weights), PLANE(in), float alpha, float falloff) {
    OPEN(out); OPEN(kept_values); OPEN(kept_weights); OPEN(values); OPEN(weights); OPEN(in);
    const SumPlanes checkpoints = {kept_values, kept_weights};
    const Walk walk = {in, {values, weights}, false, get_global_id(0) * LANES, alpha, falloff};
    walk_down_and_up(out, checkpoints, walk);
}
