// Resamples a plane down and then across, with no clipping in between.

// With LONG_SUMS, `lost` carries each addition's rounding error into the next.
#if LONG_SUMS
#define ACCUMULATE(T, sum, lost, term)       \
    {                                        \
        const T owed = (term) + lost;        \
        const T total = sum + owed;          \
        lost = owed - (total - sum);         \
        sum = total;                         \
    }
#else
#define ACCUMULATE(T, sum, lost, term) sum += (term)
#endif

#if !CPU_SCHEDULE

// Output sample i of an axis reads `taps` samples from firsts[i] on. Its weights lie an axis apart
// from weights[i] on, so that neighbouring work-items read neighbouring ones.

kernel void resample_down(PLANE(out), PLANE(in), global const int *firsts,
                          global const float *weights, int taps) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        const int first = firsts[y];
        global const uchar *address = (global const uchar *)(ROW(sample, in, first) + x);
        const bool is_aligned = ((size_t)address | (size_t)in.stride) % sizeof(vsample) == 0;
        vfloat sum = 0.0f, lost = 0.0f;
        if (is_aligned && x <= in.width - LANES) {
            for (int tap = 0; tap < taps; tap++) {
                const vsample samples = *(global const vsample *)(address + tap * in.stride);
                ACCUMULATE(vfloat, sum, lost, TO(float, samples) * weights[tap * out.height + y]);
            }
        } else {
            for (int tap = 0; tap < taps; tap++) {
                const vfloat samples = load_as_float(in, x, first + tap);
                ACCUMULATE(vfloat, sum, lost, samples * weights[tap * out.height + y]);
            }
        }
        STORE(float, out, x, y, sum);
    }
}

// A work-item's lanes are rows here, since those share their weights.
kernel void resample_across(PLANE(out), PLANE(in), global const int *firsts,
                            global const float *weights, int taps) {
    OPEN(out); OPEN(in);
    const int x = get_global_id(0), top = get_global_id(1) * LANES;
    if (x >= out.width || top >= out.height) return;

    global const float *rows[LANES];
    FOR_EACH_LANE(lane) rows[lane] = ROW(float, in, min(top + lane, in.height - 1)) + firsts[x];
    vfloat sum = 0.0f, lost = 0.0f;
    for (int tap = 0; tap < taps; tap++) {
        float column[LANES];
        FOR_EACH_LANE(lane) column[lane] = rows[lane][tap];
        ACCUMULATE(vfloat, sum, lost, READ(float, private, column) * weights[tap * out.width + x]);
    }
    sample results[LANES];
    WRITE(SAMPLE, private, results, rounded(sum));
    FOR_EACH_LANE(lane) if (top + lane < out.height) ROW(sample, out, top + lane)[x] = results[lane];
}

#else

// A work-item makes 16 rows. It resamples them down and turns them on their side, so that a vector
// holds a column and the pass across needs no gathers, whatever the ratio. Then it turns them back.
//
// Everything moves in 32-bit lanes. A "word" is a lane of samples as they lie in a plane. A "unit"
// is a lane of operands: with IN_PAIRS two neighbouring shorts in fixed point, and else one float.
// For each output sample of an axis, a table has its first row or unit, then `steps` units of weights.

#define WORD_SAMPLES (4 / (int)sizeof(sample))
#define UNIT_SAMPLES (IN_PAIRS ? 2 : 1)
#define WORD_UNITS (WORD_SAMPLES / UNIT_SAMPLES)
#define VECTOR_BYTES 64
#define EACH(index, count) UNROLL for (int index = 0; index < (count); index++)

// Planes are seen as bytes here.
RARE vint words_at_edge(const Plane plane, int x, int y) {
    int4 quarters[4] = {0};
    for (int i = 0; i < 4 && x + 16 * i < plane.width; i++) {
        quarters[i] = as_int4(LOAD(uchar, plane, x + 16 * i, y));
    }
    return (vint)(quarters[0], quarters[1], quarters[2], quarters[3]);
}

INLINE vint words_at(const Plane plane, int x, int y, bool is_at_edge) {
    if (is_at_edge || !EXTENSIONS) return words_at_edge(plane, x, y);
    return READ(int, global, (global const int *)(ROW(uchar, plane, y) + x));
}

#if IN_PAIRS

// Weights have WEIGHT_BITS after the point. Between the passes, the peak is scaled to 2^13, which
// leaves room to overshoot fourfold.
#define DOWN_SHIFT (WEIGHT_BITS + DEPTH - 13)
#define ACROSS_SHIFT (WEIGHT_BITS + 13 - DEPTH)

typedef vint vsum;
#define ACROSS_ROUNDING (1 << (ACROSS_SHIFT - 1))
#define weighed(units, weights) pair_products(units, (vint)(weights))

INLINE vint low_halves(vint a, vint b) {
    return (a & 0xffff) | (b << 16);
}

INLINE vint high_halves(vint a, vint b) {
    return as_int16(as_uint16(a) >> 16) | (b & ~0xffff);
}

INLINE vint high_bytes(vint pairs) {
    return (vint)(as_int8(as_ushort16(pairs.lo) >> 8), as_int8(as_ushort16(pairs.hi) >> 8));
}

INLINE void weigh_rows(vint *units, const Plane in, int x, global const int *entry, int steps,
                       bool is_at_edge) {
    vint sums[WORD_SAMPLES];
    EACH(i, WORD_SAMPLES) sums[i] = 1 << (DOWN_SHIFT - 1);
    for (int step = 0, y = entry[0]; step < steps; step++, y += 2) {
        const vint a = words_at(in, x, y, is_at_edge), b = words_at(in, x, y + 1, is_at_edge);
        const vint halves[2] = {low_halves(a, b), high_halves(a, b)};
        EACH(i, WORD_SAMPLES) {
            const vint pairs = DEPTH > 8 ? halves[i % 2]
                               : i % 2   ? high_bytes(halves[i / 2])
                                         : halves[i / 2] & 0x00ff00ff;
            sums[i] += weighed(pairs, entry[1 + step]);
        }
    }
    EACH(i, WORD_UNITS) units[i] = low_halves(sums[2 * i] >> DOWN_SHIFT, sums[2 * i + 1] >> DOWN_SHIFT);
}

INLINE int8 finished_half(int8 pairs) {
    return as_int8(vclamp(as_short16(pairs) >> (ACROSS_SHIFT - 16), (vshort)(0), (vshort)(PEAK)));
}

INLINE vint as_words(const vsum *sums) {
    vint words = 0;
    EACH(i, WORD_UNITS) {
        const vint pairs = high_halves(sums[i], sums[i + WORD_UNITS]);
        words |= (vint)(finished_half(pairs.lo), finished_half(pairs.hi)) << (8 * i);
    }
    return words;
}

#else

#define SAMPLE_BITS (32 / WORD_SAMPLES)

typedef vfloat vsum;
#define ACROSS_ROUNDING 0.5f
#define weighed(units, weight) (as_float16(units) * as_float(weight))

INLINE void weigh_rows(vint *units, const Plane in, int x, global const int *entry, int steps,
                       bool is_at_edge) {
    vfloat sums[WORD_SAMPLES] = {0}, lost[WORD_SAMPLES] = {0};
    for (int step = 0; step < steps; step++) {
        const vint words = words_at(in, x, entry[0] + step, is_at_edge);
        EACH(i, WORD_SAMPLES) {
            const vint samples = (words >> (i * SAMPLE_BITS)) & ((1 << SAMPLE_BITS) - 1);
            ACCUMULATE(vfloat, sums[i], lost[i], TO(float, samples) * as_float(entry[1 + step]));
        }
    }
    EACH(i, WORD_UNITS) units[i] = as_int16(sums[i]);
}

INLINE vint as_words(const vsum *sums) {
    vint words = 0;
    EACH(i, WORD_SAMPLES) words |= vclamp(TO(int, sums[i]), (vint)(0), (vint)(PEAK)) << (i * SAMPLE_BITS);
    return words;
}

#endif

// Transposes each of the four 4x4 squares that lie side by side in v[0] to v[3].
INLINE void transpose_squares(vint *v) {
#define ZIP(a, b, i, j, k, l, m, n, o, p) \
    (vint)(a.i, b.i, a.j, b.j, a.k, b.k, a.l, b.l, a.m, b.m, a.n, b.n, a.o, b.o, a.p, b.p)
#define ZIP_LOW(a, b) ZIP(a, b, s0, s1, s4, s5, s8, s9, sc, sd)
#define ZIP_HIGH(a, b) ZIP(a, b, s2, s3, s6, s7, sa, sb, se, sf)
    const vint a = ZIP_LOW(v[0], v[2]), b = ZIP_LOW(v[1], v[3]);
    const vint c = ZIP_HIGH(v[0], v[2]), d = ZIP_HIGH(v[1], v[3]);
    v[0] = ZIP_LOW(a, b), v[1] = ZIP_HIGH(a, b), v[2] = ZIP_LOW(c, d), v[3] = ZIP_HIGH(c, d);
}

typedef union {
    vint whole;
    int4 quarters[4];
} Quartered;

// Fills the columns that come from one vector's width of the input.
INLINE void strip_down(vint *columns, const Plane in, int x, global const int *table, int steps) {
    Quartered rows[WORD_UNITS][LANES];
    for (int row = 0; row < LANES; row++) {
        global const int *entry = table + row * (1 + steps);
        // A row with a row on either side can be overrun, and what lies there gets no weight.
        const bool may_overrun =
            in.width >= VECTOR_BYTES && entry[0] > 0 && entry[0] + steps * UNIT_SAMPLES < in.height;
        vint units[WORD_UNITS];
        if (LIKELY(x + VECTOR_BYTES <= in.width || may_overrun)) weigh_rows(units, in, x, entry, steps, false);
        else weigh_rows(units, in, x, entry, steps, true);
        EACH(i, WORD_UNITS) rows[i][row].whole = units[i];
    }
    for (int unit = 0; unit < WORD_UNITS; unit++) {
        for (int quarter = 0; quarter < 4; quarter++) {
            vint v[4];
#define PART(row) rows[unit][row].quarters[quarter]
            EACH(i, 4) v[i] = (vint)(PART(i), PART(i + 4), PART(i + 8), PART(i + 12));
            transpose_squares(v);
            EACH(i, 4) columns[(4 * quarter + i) * WORD_UNITS + unit] = v[i];
        }
    }
}

INLINE vint weigh_columns(const vint *columns, global const int *table, int steps) {
    vsum sums[WORD_SAMPLES], lost[WORD_SAMPLES] = {0};
    EACH(i, WORD_SAMPLES) sums[i] = ACROSS_ROUNDING;
    for (int step = 0; step < steps; step++) {
        EACH(i, WORD_SAMPLES) {
            global const int *entry = table + i * (1 + steps);
            ACCUMULATE(vsum, sums[i], lost[i], weighed((columns + entry[0])[step], entry[1 + step]));
        }
    }
    return as_words(sums);
}

// Writes 16 bytes of each of the strip's rows.
INLINE void strip_across(const Plane out, int x, int top, const vint *columns,
                         global const int *table, int steps) {
    vint v[4];
    EACH(i, 4) v[i] = weigh_columns(columns, table + i * WORD_SAMPLES * (1 + steps), steps);
    transpose_squares(v);
    if (LIKELY(x + 16 <= out.width && top + LANES <= out.height)) {
#define PUT(row, words) WRITE(uchar, global, ROW(uchar, out, top + row) + x, as_uchar16(words))
        EACH(i, 4) PUT(i, v[i].lo.lo), PUT(i + 4, v[i].lo.hi), PUT(i + 8, v[i].hi.lo), PUT(i + 12, v[i].hi.hi);
    } else {
        const Quartered rows[4] = {{v[0]}, {v[1]}, {v[2]}, {v[3]}};
        for (int row = 0; row < LANES && top + row < out.height; row++) {
            STORE(uchar, out, x, top + row, as_uchar16(rows[row % 4].quarters[row / 4]));
        }
    }
}

INLINE Plane as_bytes(Plane plane) {
    plane.width *= sizeof(sample);
    return plane;
}

// Both tables are padded to a multiple of 16 entries.
kernel void resample(PLANE(to), PLANE(from), global const int *down, int down_steps,
                     global const int *across, int across_steps) {
    OPEN(to); OPEN(from);
    const Plane out = as_bytes(to), in = as_bytes(from);
    const int top = get_global_id(1) * LANES;
    vint columns[MOST_WIDTH / UNIT_SAMPLES];

    down += top * (1 + down_steps);
    const int end_row = down[(LANES - 1) * (1 + down_steps)] + down_steps * UNIT_SAMPLES;
    for (int x = 0; x < in.width; x += VECTOR_BYTES) {
        for (int y = down[0]; y < end_row; y++) PREFETCH(ROW(uchar, in, y) + x + 2 * VECTOR_BYTES);
        strip_down(columns + x / 4 * WORD_UNITS, in, x, down, down_steps);
    }
    for (int x = 0; x < out.width; x += 16) {
        strip_across(out, x, top, columns, across + x / sizeof(sample) * (1 + across_steps), across_steps);
    }
}

#endif
