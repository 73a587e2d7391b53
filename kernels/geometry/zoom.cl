// Resamples a window of a plane with an antialiased cubic, first down the columns and then along
// the rows. The window changes with each frame, so the weights are made here too.
//
// `window` holds the position in the input of the first output sample, and the step to the next.
// Each axis has a plane of weights. Its first row holds the first input sample of each output
// sample, as ints. Each later row holds four more weights for each output sample.

INLINE float stretch_of(float step) {
    return max(step, 1.0f);
}

// How many rows of four weights an axis has.
INLINE int groups_of(float step) {
    return (int)ceil(stretch_of(step));
}

INLINE float4 cubic(float4 distance) {
    const float4 t = fabs(distance), rest = fmax(2.0f - t, 0.0f);
    return t < 1.0f ? (1.4f * t - 2.4f) * t * t + 1.0f : -0.6f * (t - 1.0f) * rest * rest;
}

INLINE void write_weights(const Plane weights, int index, float start, float step) {
    const float centre = start + index * step, stretch = stretch_of(step);
    const int first = (int)floor(centre - 2 * stretch) + 1, groups = groups_of(step);
    ROW(int, weights, 0)[index] = first;
    const float4 distances = (first - centre) + (float4)(0, 1, 2, 3);
    float4 sums = 0;
    for (int i = 0; i < groups; i++) sums += cubic((distances + 4.0f * i) / stretch);
    const float gain = 1 / (sums.x + sums.y + sums.z + sums.w);
    for (int i = 0; i < groups; i++) {
        vstore4(cubic((distances + 4.0f * i) / stretch) * gain, index, ROW(float, weights, 1 + i));
    }
}

// Any launch makes all the weights, even that of one group to warm up, since the other kernels
// take addresses from them.
kernel void zoom_weights(PLANE(across), PLANE(down), float4 window) {
    OPEN(across); OPEN(down);
    const int first = get_global_id(1) * get_global_size(0) + get_global_id(0);
    for (int index = first; index < max(across.width, down.width) / 4; index += get_global_size(0) * get_global_size(1)) {
        if (index < across.width / 4) write_weights(across, index, window.s0, window.s2);
        if (index < down.width / 4) write_weights(down, index, window.s1, window.s3);
    }
}

// `between` gets the columns that `across` names, from the first of them on.
kernel void zoom_down(PLANE(between), PLANE(in), PLANE(across), PLANE(down), float4 window) {
    OPEN(between); OPEN(in); OPEN(across); OPEN(down);
    global const int *columns = ROW(int, across, 0);
    const int left = columns[0], width = columns[across.width / 4 - 1] + 4 * groups_of(window.s2) - left;
    const int groups = groups_of(window.s3);
    FOR_EACH_VECTOR_IN(x, y, width, between.height) {
        vfloat sum = 0.0f;
        for (int i = 0, row = ROW(int, down, 0)[y]; i < groups; i++) {
            global const float *weights = ROW(float, down, 1 + i) + 4 * y;
            UNROLL for (int tap = 0; tap < 4; tap++) sum += load_as_float(in, left + x, row++) * weights[tap];
        }
        STORE(float, between, x, y, sum);
    }
}

// Each lane multiplies four adjacent samples at once, and the four products are added at the end.
kernel void zoom_across(PLANE(out), PLANE(between), PLANE(across), float4 window) {
    OPEN(out); OPEN(between); OPEN(across);
    global const int *columns = ROW(int, across, 0);
    const int left = columns[0], groups = groups_of(window.s2);
    FOR_EACH_VECTOR(x, y, out) {
        vfloat sums[4] = {(vfloat)(0.0f), (vfloat)(0.0f), (vfloat)(0.0f), (vfloat)(0.0f)};
        for (int i = 0; i < groups; i++) {
            global const float *row = ROW(float, between, y), *weights = ROW(float, across, 1 + i) + 4 * x;
#define FOUR(lane) vload4(0, row + (columns[x + (lane)] - left + 4 * i))
            UNROLL for (int part = 0; part < 4; part++) {
#if LANES == 4
                const vfloat samples = FOUR(part);
#else
                const vfloat samples = (vfloat)(FOUR(4 * part), FOUR(4 * part + 1), FOUR(4 * part + 2), FOUR(4 * part + 3));
#endif
                sums[part] += samples * READ(float, global, weights + part * LANES);
            }
        }
#define PAIR_SUMS(a, b) (EVENS(float, a, b) + ODDS(float, a, b))
        const vfloat low = PAIR_SUMS(sums[0], sums[1]), high = PAIR_SUMS(sums[2], sums[3]);
        store(out, x, y, rounded(PAIR_SUMS(low, high)));
    }
}
