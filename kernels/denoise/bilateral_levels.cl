// The bilateral filter on a bilateral grid of LEVELS blurred pictures, which levels.rs explains.
// The pictures are interleaved in one plane. Row `value` of `range_weights` holds the weight that a
// sample of that value has in each of them.
//
// `polyphase` holds the start, step, phases and taps of a `Polyphase` in gaussian.rs.

#define VECTORS (LEVELS / LANES)

INLINE global const vfloat *range_weights_of(global const vfloat *range_weights, int value) {
    return range_weights + (value & PEAK) * VECTORS;
}

INLINE float sum_of_lanes(vfloat v) {
#if LANES == 16
    const float8 eight = v.lo + v.hi;
    const float4 four = eight.lo + eight.hi;
#else
    const float4 four = v;
#endif
    const float2 two = four.lo + four.hi;
    return two.x + two.y;
}

// Blurs each row onto the coarse grid.
kernel void scatter(PLANE(grid), PLANE(in), global const vfloat *range_weights,
                    global const float *table,
                    int4 polyphase) {
    OPEN(grid); OPEN(in);
    const int start = polyphase.x, step = polyphase.y, taps = polyphase.w;
    FOR_EACH_VECTOR(x, y, grid) {
        const int first = start + x / LEVELS * step, part = x % LEVELS / LANES;
        vfloat sum = 0.0f;
        if (first >= 0 && first + taps <= in.width) {
            global const sample *row = ROW(sample, in, y) + first;
            // There are two sums so that an addition need not wait for the one before. The number
            // of taps is odd.
            vfloat other = table[0] * range_weights_of(range_weights, row[0])[part];
            for (int tap = 1; tap < taps; tap += 2) {
                sum += table[tap] * range_weights_of(range_weights, row[tap])[part];
                other += table[tap + 1] * range_weights_of(range_weights, row[tap + 1])[part];
            }
            sum += other;
        } else {
            for (int tap = 0; tap < taps; tap++) {
                sum += table[tap] *
                       range_weights_of(range_weights, SAMPLE_AT(sample, in, first + tap, y))[part];
            }
        }
        STORE(float, grid, x, y, sum);
    }
}

// Interpolates each row from the grid back to full size, and computes the result. Level `i` stands
// for the code value `scale.x + i * scale.y`.
kernel void gather(PLANE(out), PLANE(in), PLANE(grid), global const vfloat *range_weights, float2 scale,
                   global const float *table, int4 polyphase) {
    OPEN(out); OPEN(in); OPEN(grid);
    const int phases = polyphase.z;
    FOR_EACH_VECTOR(left, y, out) {
        float moments[LANES] = {0}, totals[LANES] = {0};
        global const vfloat *nodes = ROW(vfloat, grid, y) + left / phases * VECTORS;
        for (int lane = 0, phase = left % phases; lane < LANES && left + lane < out.width; lane++) {
            const int value = ROW(sample, in, y)[left + lane];
            global const float *weights = table + phase * GATHER_TAPS;
            vfloat moment = 0.0f, total = 0.0f;
            for (int part = 0; part < VECTORS; part++) {
                vfloat density = 0.0f;
                UNROLL for (int tap = 0; tap < GATHER_TAPS; tap++) {
                    density += weights[tap] * nodes[tap * VECTORS + part];
                }
                density *= range_weights_of(range_weights, value)[part];
                total += density;
                const vfloat level = TO(float, lane_numbers() + part * LANES);
                moment += density * (level * scale.y + (scale.x - value));
            }
            moments[lane] = sum_of_lanes(moment), totals[lane] = sum_of_lanes(total);
            if (++phase == phases) phase = 0, nodes += VECTORS;
        }
        const vfloat halfway = READ(float, private, moments) / READ(float, private, totals);
        store(out, left, y, rounded(load_as_float(in, left, y) + 2.0f * halfway));
    }
}
