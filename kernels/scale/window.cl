// Makes one axis's table for resample.cl, for an antialiased cubic whose positions change with each
// frame. Taps outside the input are left out.

INLINE float weight_at(int position, int size, float centre, float inverse_stretch) {
    const float t = fabs(position - centre) * inverse_stretch, rest = max(2.0f - t, 0.0f);
    return position >= size ? 0.0f : t < 1.0f ? (1.4f * t - 2.4f) * t * t + 1.0f : -0.6f * (t - 1.0f) * rest * rest;
}

// `sizes` holds the samples in the input and in the output, and `line` the position of the first
// output sample and the step to the next. Each of the `count` results takes `steps` steps of `unit`
// input samples. An entry holds `entry_samples` results.
//
// Any launch makes the whole table, even that of one group to warm up, since it holds addresses.
kernel void window_table(PLANE(firsts), PLANE(weights), int2 sizes, float2 line, int count, int steps,
                         int unit, int entry_samples, int in_pairs) {
    OPEN(firsts); OPEN(weights);
    const float stretch = max(line.y, 1.0f), inverse_stretch = 1 / stretch;
    const int items = get_global_size(0) * get_global_size(1);
    for (int index = get_global_id(1) * get_global_size(0) + get_global_id(0); index < count; index += items) {
        const float centre = line.x + min(index, sizes.y - 1) * line.y;
        const int first_unit = clamp(((int)(centre - 2 * stretch + 1)) / unit, 0, (sizes.x + unit - 1) / unit - steps);
        const int first = first_unit * unit;
        float total = 0;
        for (int tap = 0; tap < steps * unit; tap++) total += weight_at(first + tap, sizes.x, centre, inverse_stretch);
        const float gain = 1 / total;

        // A CPU's entries have both the firsts and the weights.
        const int start = index / entry_samples * entry_samples * (1 + steps) + index % entry_samples;
        ROW(int, firsts, 0)[start] = first_unit;
        global int *target = ROW(int, weights, 0) + start + (CPU_SCHEDULE ? entry_samples : 0);
        // Rounding the running total makes the fixed-point weights sum to exactly 1.
        float exact = 0;
        for (int step = 0, given = 0; step < steps; step++) {
            int fixed[2];
            float weight;
            for (int i = 0; i < unit; i++) {
                weight = weight_at(first + step * unit + i, sizes.x, centre, inverse_stretch) * gain;
                exact += weight;
                fixed[i] = (int)rint(exact * (1 << WEIGHT_BITS)) - given;
                given += fixed[i];
            }
            target[step * entry_samples] = in_pairs ? as_int((short2)((short)fixed[0], (short)fixed[unit - 1])) : as_int(weight);
        }
    }
}
