// `normalize` in three steps: measure the planes, fit a linear mapping to the measurements, and
// apply it to each sample.
//
// With `is_masked`, only samples whose `mask` has all bits set are measured and changed. The mask's
// other samples are 0. OUT_DEPTH is the bit depth of the result.

#include "reduction.cl"

// These must match `Norm` in normalize/mod.rs.
enum { MIN_MAX, INF, L1, L2 };

// Measurements are in fixed point, with this many steps to a code value.
#define NORM_STEPS 256

#define FOR_EACH_ROW_OF_GROUP(y, plane)                                            \
    for (int y = plane.height * get_group_id(1) / get_num_groups(1),               \
             y##_end = plane.height * (get_group_id(1) + 1) / get_num_groups(1);   \
         y < y##_end; y++)
#define FOR_EACH_VECTOR_OF_ITEM(x, plane) \
    for (int x = item_in_group() * LANES; x < plane.width; x += GROUP_ITEMS * LANES)

kernel void find_extremes(PLANE(parts), PLANE(in), PLANE(mask), int is_masked) {
    OPEN(parts); OPEN(in); OPEN(mask);
    vsample minimum = (vsample)(PEAK), maximum = 0;
    FOR_EACH_ROW_OF_GROUP(y, in) FOR_EACH_VECTOR_OF_ITEM(x, in) {
        PREFETCH(ROW(sample, in, y + 2) + x);
        const vsample v = load(in, x, y), chosen = is_masked ? load(mask, x, y) : ~(vsample)(0);
        minimum = vmin(minimum, v | ~chosen);
        maximum = vmax(maximum, v & chosen);
    }
    Totals totals = NO_TOTALS;
    FOLD_LANES(SAMPLE, minimum, totals.z, LESSER)
    FOLD_LANES(SAMPLE, maximum, totals.w, GREATER)
    REDUCE_GROUP(totals)
    if (item_in_group() == 0) store_totals(parts, get_group_id(1), totals);
}

// One row's sums fit 32-bit lanes, once the squares of 16-bit samples are split in two.
kernel void find_sums(PLANE(parts), PLANE(in), PLANE(mask), int is_masked) {
    OPEN(parts); OPEN(in); OPEN(mask);
    Totals totals = NO_TOTALS;
    long high_total = 0;
    FOR_EACH_ROW_OF_GROUP(y, in) {
        vuint sum = 0, low = 0, high = 0;
        FOR_EACH_VECTOR_OF_ITEM(x, in) {
            const vsample samples = load(in, x, y);
            vuint v = TO(uint, is_masked ? samples & load(mask, x, y) : samples);
            if (x > in.width - LANES) v = lane_numbers() < in.width - x ? v : (vuint)(0);
            sum += v;
            low += DEPTH > 10 ? v * v & 0xffffu : v * v;
            if (DEPTH > 10) high += v * v >> 16;
        }
        FOLD_LANES(uint, sum, totals.x, PLUS)
        FOLD_LANES(uint, low, totals.y, PLUS)
        FOLD_LANES(uint, high, high_total, PLUS)
    }
    totals.y += high_total << 16;
    REDUCE_GROUP(totals)
    if (item_in_group() == 0) store_totals(parts, get_group_id(1), totals);
}

// Each work-group combines an equal share of `parts` into one row.
kernel void fold_parts(PLANE(out), PLANE(parts)) {
    OPEN(out); OPEN(parts);
    const int count = parts.height / out.height;
    Totals totals = NO_TOTALS;
    for (int y = item_in_group(); y < count; y += GROUP_ITEMS) {
        totals = combined(totals, load_totals(parts, (int)get_group_id(1) * count + y));
    }
    REDUCE_GROUP(totals)
    if (item_in_group() == 0) store_totals(out, get_group_id(1), totals);
}

// Returns one frame's measurement: the two values that are to become the ends of the target range,
// in NORM_STEPS, and a frame count of 1. Measurements are added up for smoothing.
INLINE long4 measure_of(Totals totals, int norm) {
    const long size = norm == L2 ? (long)(sqrt((float)totals.y) * NORM_STEPS)
                                 : (norm == L1 ? totals.x : totals.w) * NORM_STEPS;
    return (long4)(norm == MIN_MAX ? totals.z * NORM_STEPS : 0, size, 1, 0);
}

// A mapping takes v to (v - x) * y + z. Subtracting first keeps a narrow range of large values
// exact.
INLINE float4 mapping_for(long4 measures, int norm, float2 target) {
    const long span = measures.y - measures.x, steps = measures.z * NORM_STEPS;
    if (span <= 0) return (float4)(0.0f, norm == MIN_MAX ? 1.0f : 0.0f, 0.0f, 0.0f);
    const float slope = (target.y - target.x) / (float)span;
    return (float4)(measures.x / steps, slope * steps, target.x - slope * (measures.x % steps), 0.0f);
}

// Runs as one work-group. `earlier` is the previous frame's `history`. From row 1 on, a history
// holds the measurements of past frames, the latest first. Row 0 holds their sum and their norm, so
// that they can be discarded if the norm is changed live.
kernel void fit_mapping(PLANE(mapping), PLANE(history), PLANE(earlier), int is_fresh, PLANE(parts),
                     int norm, float2 target) {
    OPEN(mapping); OPEN(history); OPEN(earlier); OPEN(parts);
    const bool remembers = !is_fresh && load_totals(earlier, 0).w == norm;
#define EARLIER(y) (remembers ? load_totals(earlier, y) : (long4)(0))
    for (int y = 2 + item_in_group(); y < history.height; y += GROUP_ITEMS) {
        store_totals(history, y, EARLIER(y - 1));
    }
    Totals totals = NO_TOTALS;
    for (int y = item_in_group(); y < parts.height; y += GROUP_ITEMS) {
        totals = combined(totals, load_totals(parts, y));
    }
    REDUCE_GROUP(totals)
    if (item_in_group() != 0) return;

    const long4 measure = measure_of(totals, norm), window = EARLIER(0) + measure;
    const long4 oldest = history.height > 1 ? EARLIER(history.height - 1) : measure;
    if (history.height > 1) store_totals(history, 1, measure);
    store_totals(history, 0, (long4)((window - oldest).xyz, norm));
    vstore4(mapping_for(window, norm, target), 0, ROW(float, mapping, 0));
}

#if OUT_DEPTH > 8
#define RESULT ushort
#else
#define RESULT uchar
#endif

// Saturates, and rounds half to even by adding 2^23. The result is in the low bits, and the top
// byte holds the float's exponent.
INLINE vint in_low_bits(vfloat v) {
    return JOIN(as_int, LANES)(vclamp(v, (vfloat)(0.0f), (vfloat)((1 << OUT_DEPTH) - 1)) + 0x1p23f);
}

// Maps a vector of 32-bit words, each of four samples. They stay in their lanes, which makes this
// much faster on a CPU than widening and narrowing them.
INLINE vint mapped_words(vint words, float4 mapping) {
    const float offset = mapping.z - mapping.x * mapping.y;
    vint result = in_low_bits(TO(float, words & 0xff) * mapping.y + offset) & 0xff;
    result |= in_low_bits(TO(float, words & 0xff00) * (mapping.y * 0x1p-8f) + offset) << 8;
    result |= in_low_bits(TO(float, words & 0xff0000) * (mapping.y * 0x1p-16f) + offset) << 16;
    return result | in_low_bits(TO(float, TO(int, TO(uint, words) >> 24)) * mapping.y + offset) << 24;
}

kernel void apply_mapping(PLANE(out), PLANE(in), PLANE(mask), int is_masked, PLANE(mapping)) {
    OPEN(out); OPEN(in); OPEN(mask); OPEN(mapping);
    const float4 l = vload4(0, ROW(float, mapping, 0));
    FOR_EACH_VECTOR(x, y, out) {
#if EXTENSIONS && DEPTH == 8 && OUT_DEPTH == 8
        for (; !is_masked && x + 4 * LANES <= out.width; x += 4 * LANES) {
            const vint words = READ(int, global, ROW(uchar, in, y) + x);
            WRITE(int, global, ROW(uchar, out, y) + x, mapped_words(words, l));
        }
        if (x == out.width) break;
#endif
        const vfloat v = load_as_float(in, x, y);
        vfloat mapped = (v - l.x) * l.y + l.z;
        if (is_masked) mapped = TO(int, load(mask, x, y)) != 0 ? mapped : v;
        STORE(RESULT, out, x, y, TO(RESULT, in_low_bits(mapped) & 0xffff));
    }
}
