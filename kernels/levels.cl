// Point operations on the code values of one plane, or of the two chroma planes.

#include "colour.cl"

// Multiplies each sample by a gain and adds an offset.
kernel void levels(PLANE(out), PLANE(in), float2 gain_offset) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        store_result(out, x, y, as_result(load_as_float(in, x, y) * gain_offset.x + gain_offset.y));
    }
}

kernel void negate(PLANE(out), PLANE(in)) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) store(out, x, y, load(in, x, y) ^ (sample)PEAK);
}

// `rotation` holds the cosine and the sine of the hue angle, each times the saturation.
kernel void rotate_hue(PLANE(out_u), PLANE(out_v), PLANE(in_u), PLANE(in_v), float2 rotation) {
    OPEN(out_u); OPEN(out_v); OPEN(in_u); OPEN(in_v);
    const float neutral = 1 << (DEPTH - 1);
    FOR_EACH_VECTOR(x, y, out_u) {
        const vfloat u = load_as_float(in_u, x, y) - neutral, v = load_as_float(in_v, x, y) - neutral;
        store_result(out_u, x, y, as_result(u * rotation.x + (neutral - v * rotation.y)));
        store_result(out_v, x, y, as_result(u * rotation.y + (neutral + v * rotation.x)));
    }
}

// `table` has one row, with a column for each code value.
kernel void look_up(PLANE(out), PLANE(in), PLANE(table)) {
    OPEN(out); OPEN(in); OPEN(table);
    global const RESULT *entries = ROW(RESULT, table, 0);
    FOR_EACH_VECTOR(x, y, out) {
        sample codes[LANES];
        RESULT results[LANES];
        WRITE(SAMPLE, private, codes, load(in, x, y));
        FOR_EACH_LANE(lane) results[lane] = entries[codes[lane] & PEAK];
        store_result(out, x, y, READ(RESULT, private, results));
    }
}

// Fills a table for `look_up`. It is computed on the device because it may change with each frame.
// `curve` holds a gain, an offset, the gamma's exponent and the gamma's weight.
kernel void gamma_table(PLANE(table), float4 curve) {
    OPEN(table);
    const int code = get_global_id(0);
    if (code > PEAK || get_global_id(1) > 0) return;
    const float level = clamp((code * curve.x + curve.y) / PEAK, 0.0f, 1.0f);
    const float bent = level + (powr(level, curve.z) - level) * curve.w;
    ROW(RESULT, table, 0)[code] = (RESULT)(min(bent, 1.0f) * PEAK + 0.5f);
}
