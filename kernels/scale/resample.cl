// Resamples a plane vertically and then horizontally, with no clipping in between.

// With KAHAN_SUMS, sums are compensated: `error` carries each addition's rounding error into the
// next.
#if KAHAN_SUMS
#define ACCUMULATE(T, sum, error, term)     \
    {                                       \
        const T corrected = (term) + error; \
        const T total = sum + corrected;    \
        error = corrected - (total - sum);  \
        sum = total;                        \
    }
#else
#define ACCUMULATE(T, sum, error, term) sum += (term)
#endif

#if !CPU_SCHEDULE

// Output sample i of an axis reads `taps` samples from firsts[i] on. The weights are stored tap by
// tap, at weights[tap * outputs + i], so that neighbouring work-items read neighbouring weights.

kernel void resample_vertical(PLANE(out), PLANE(in), global const int *firsts,
                          global const float *weights, int taps) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        const int first = firsts[y];
        global const uchar *address = (global const uchar *)(ROW(sample, in, first) + x);
        const bool is_aligned = ((size_t)address | (size_t)in.stride) % sizeof(vsample) == 0;
        vfloat sum = 0.0f, error = 0.0f;
        if (is_aligned && x <= in.width - LANES) {
            for (int tap = 0; tap < taps; tap++) {
                const vsample samples = *(global const vsample *)(address + tap * in.stride);
                ACCUMULATE(vfloat, sum, error, TO(float, samples) * weights[tap * out.height + y]);
            }
        } else {
            for (int tap = 0; tap < taps; tap++) {
                const vfloat samples = load_as_float(in, x, first + tap);
                ACCUMULATE(vfloat, sum, error, samples * weights[tap * out.height + y]);
            }
        }
        STORE(float, out, x, y, sum);
    }
}

// Here a vector's lanes are consecutive rows, because all rows of a column use the same weights.
kernel void resample_horizontal(PLANE(out), PLANE(in), global const int *firsts,
                            global const float *weights, int taps) {
    OPEN(out); OPEN(in);
    const int x = get_global_id(0), top = get_global_id(1) * LANES;
    if (x >= out.width || top >= out.height) return;

    global const float *rows[LANES];
    FOR_EACH_LANE(lane) rows[lane] = ROW(float, in, min(top + lane, in.height - 1)) + firsts[x];
    vfloat sum = 0.0f, error = 0.0f;
    for (int tap = 0; tap < taps; tap++) {
        float column[LANES];
        FOR_EACH_LANE(lane) column[lane] = rows[lane][tap];
        ACCUMULATE(vfloat, sum, error, READ(float, private, column) * weights[tap * out.width + x]);
    }
    sample results[LANES];
    WRITE(SAMPLE, private, results, rounded(sum));
    FOR_EACH_LANE(lane) if (top + lane < out.height) ROW(sample, out, top + lane)[x] = results[lane];
}

#else

// A horizontal filter reads irregular positions along a row, which would need slow gathers. So a
// work-item makes a strip of 16 output rows, and filters horizontally while the strip is
// transposed:
//
//   input rows
//     | weigh_rows             filters vertically; a vector is part of one row
//   16 rows at the input's width
//     | transpose_to_columns   a vector is now one column of all 16 rows
//   columns[]
//     | weigh_columns          filters horizontally; a tap is one whole vector
//     | transpose_squares      a vector holds parts of rows again
//   16 output rows
//
// All data moves in 32-bit lanes, which hold one of two things:
//   word   4 or 2 samples, as they lie in a plane
//   unit   with IN_PAIRS, two neighbouring samples as fixed-point shorts, and otherwise one sample
//          as a float
//
// The vertical table has an entry for each output row: the first input row that it reads, and then
// a unit for each step that holds the step's weight, twice if IN_PAIRS. The horizontal table has
// one for each output word: the first unit that each of its samples reads, and then for each step
// each sample's unit of weights.

#define WORD_SAMPLES (4 / (int)sizeof(sample))
#define UNIT_SAMPLES (IN_PAIRS ? 2 : 1)
#define WORD_UNITS (WORD_SAMPLES / UNIT_SAMPLES)
#define VECTOR_BYTES 64
#define EACH(index, count) UNROLL for (int index = 0; index < (count); index++)

// Loads a vector of words without reading outside the row. `x` and the plane's width are in bytes.
COLD vint words_at_edge(const Plane plane, int x, int y) {
    int4 quarters[4] = {0};
    for (int i = 0; i < 4 && x + 16 * i < plane.width; i++) {
        quarters[i] = as_int4(LOAD(uchar, plane, x + 16 * i, y));
    }
    return (vint)(quarters[0], quarters[1], quarters[2], quarters[3]);
}

// A load may run past the end of any row but the first and the last. What it reads there gets a
// weight of 0.
INLINE bool may_overrun(const Plane plane, int first_row, int last_row) {
    return EXTENSIONS && plane.width >= VECTOR_BYTES && first_row > 0 && last_row < plane.height - 1;
}

// `is_inner` says that the row is already known to allow an overrun.
INLINE vint words_at(const Plane plane, int x, int y, bool is_inner) {
    if (!is_inner && !LIKELY(may_overrun(plane, y, y))) return words_at_edge(plane, x, y);
    global const uchar *address = ROW(uchar, plane, y) + x;
    PREFETCH(address + 2 * VECTOR_BYTES);
    return READ(int, global, (global const int *)address);
}

typedef union {
    vint whole;
    int4 quarters[4];
    vsample samples[WORD_SAMPLES];
} Vector;

#if IN_PAIRS

// Weights have WEIGHT_BITS fractional bits. Samples are centred on 0 and fill a short. Between the
// two filters they are half as large, which leaves room for an overshoot.
#define HORIZONTAL_SHIFT (WEIGHT_BITS + 15 - DEPTH)
#define HORIZONTAL_OFFSET ((PEAK + 2) << (HORIZONTAL_SHIFT - 1))

typedef vshort vpart;
typedef vint vsum;
#define weighed_units(units, weights) pair_products(units, (vint)(weights))

INLINE vpart as_part(vsample samples) {
    return as_short16(TO(ushort, samples) << (16 - DEPTH) ^ (vushort)(0x8000));
}

// Multiplies, and shifts right by 15 with rounding.
INLINE vpart weighed_part(vpart part, int weights) {
    const vshort weight = as_short16((int8)(weights));
#if EXTENSIONS && defined(__AVX2__)
    return __builtin_ia32_pmulhrsw256(part, weight);
#else
    return TO(short, (TO(int, part) * TO(int, weight) + (1 << 14)) >> 15);
#endif
}

INLINE vint as_units(const vpart *parts) {
    return (vint)(as_int8(parts[0]), as_int8(parts[1]));
}

INLINE vint high_halves(vint a, vint b) {
    return as_int16(as_uint16(a) >> 16) | (b & ~0xffff);
}

INLINE int8 finished_half(int8 pairs) {
    return as_int8(vclamp(as_short16(pairs) >> (HORIZONTAL_SHIFT - 16), (vshort)(0), (vshort)(PEAK)));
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

typedef vfloat vpart;
typedef vfloat vsum;
#define HORIZONTAL_OFFSET 0.5f
#define as_part(samples) TO(float, samples)
#define weighed_part(part, weight) ((part) * as_float(weight))
#define weighed_units(units, weight) weighed_part(as_float16(units), weight)
#define as_units(parts) as_int16(*(parts))

INLINE vint as_words(const vsum *sums) {
    vint words = 0;
    EACH(i, WORD_SAMPLES) words |= vclamp(TO(int, sums[i]), (vint)(0), (vint)(PEAK)) << (i * SAMPLE_BITS);
    return words;
}

#endif

// In each group of four lanes, `low` gets (a0, b0, a1, b1) and `high` gets (a2, b2, a3, b3).
INLINE void zip_quads(vint *low, vint *high, vint a, vint b) {
    low->even = a.s014589cd, low->odd = b.s014589cd;
    high->even = a.s2367abef, high->odd = b.s2367abef;
}

// Transposes each of the four 4x4 squares that lie side by side in v[0] to v[3].
INLINE void transpose_squares(vint *v) {
    vint a, b, c, d;
    zip_quads(&a, &c, v[0], v[2]);
    zip_quads(&b, &d, v[1], v[3]);
    zip_quads(&v[0], &v[1], a, b);
    zip_quads(&v[2], &v[3], c, d);
}

// VECTOR_BYTES of an input row, ready for the vertical filter.
typedef struct {
    vpart parts[WORD_SAMPLES];
} Operands;

INLINE Operands unpacked(const Plane in, int x, int y, bool is_inner) {
    const Vector words = {words_at(in, x, y, is_inner)};
    Operands operands;
    EACH(i, WORD_SAMPLES) operands.parts[i] = as_part(words.samples[i]);
    return operands;
}

// One work-item's part of the vertical table, and the input rows that it refers to.
typedef struct {
    global const int *table;
    int steps;
    int first, end;
} Strip;

// Filters VECTOR_BYTES of the input's width vertically. If STAGED_ROWS is not 0, the strip reads at
// most that many rows, and each is unpacked once instead of at every use.
INLINE void weigh_rows(Vector rows[WORD_UNITS][LANES], const Plane in, int x, const Strip strip) {
#if STAGED_ROWS
    Operands staged[STAGED_ROWS];
    if (may_overrun(in, strip.first, strip.end - 1)) {
        for (long y = strip.first; y < strip.end; y++) staged[y - strip.first] = unpacked(in, x, y, true);
    } else {
        for (long y = strip.first; y < strip.end; y++) staged[y - strip.first] = unpacked(in, x, y, false);
    }
#define OPERANDS(first_row, step) (staged + (first_row - strip.first))[step]
#else
#define OPERANDS(first_row, step) unpacked(in, x, first_row + step, false)
#endif
    global const int *entry = strip.table;
    for (int row = 0; row < LANES; row++, entry += 1 + strip.steps) {
        vpart sums[WORD_SAMPLES] = {0}, error[WORD_SAMPLES] = {0};
        for (long step = 0; step < strip.steps; step++) {
            const Operands operands = OPERANDS(entry[0], step);
            EACH(i, WORD_SAMPLES)
                ACCUMULATE(vpart, sums[i], error[i], weighed_part(operands.parts[i], entry[1 + step]));
        }
        EACH(i, WORD_UNITS) rows[i][row].whole = as_units(sums + i * UNIT_SAMPLES);
    }
}

INLINE void transpose_to_columns(vint *columns, Vector rows[WORD_UNITS][LANES]) {
    for (int vector = 0; vector < WORD_UNITS; vector++) {
        for (int quarter = 0; quarter < 4; quarter++, columns += 4) {
#define PART(row) rows[vector][row].quarters[quarter]
            vint v[4];
            EACH(i, 4) v[i] = (vint)(PART(i), PART(i + 4), PART(i + 8), PART(i + 12));
            transpose_squares(v);
            EACH(i, 4) columns[i] = v[i];
        }
    }
}

INLINE vint weigh_columns(const vint *columns, global const int *entry, int steps) {
    vsum sums[WORD_SAMPLES], error[WORD_SAMPLES] = {0};
    EACH(i, WORD_SAMPLES) sums[i] = HORIZONTAL_OFFSET;
    for (long step = 0; step < steps; step++) {
        global const int *weights = entry + (1 + step) * WORD_SAMPLES;
        EACH(i, WORD_SAMPLES)
            ACCUMULATE(vsum, sums[i], error[i], weighed_units((columns + entry[i])[step], weights[i]));
    }
    return as_words(sums);
}

// Filters horizontally, and writes 16 bytes of each of the strip's rows.
INLINE void resample_strip_horizontally(const Plane out, int x, int top, const vint *columns,
                         global const int *table, int steps) {
    vint v[4];
    EACH(i, 4) v[i] = weigh_columns(columns, table + i * WORD_SAMPLES * (1 + steps), steps);
    transpose_squares(v);
    if (LIKELY(x + 16 <= out.width && top + LANES <= out.height)) {
#define PUT(row, words) WRITE(uchar, global, ROW(uchar, out, top + row) + x, as_uchar16(words))
        EACH(i, 4) PUT(i, v[i].lo.lo), PUT(i + 4, v[i].lo.hi), PUT(i + 8, v[i].hi.lo), PUT(i + 12, v[i].hi.hi);
    } else {
        const Vector rows[4] = {{v[0]}, {v[1]}, {v[2]}, {v[3]}};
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
kernel void resample(PLANE(to), PLANE(from), global const int *y_table, int y_steps,
                     global const int *x_table, int x_steps) {
    OPEN(to); OPEN(from);
    const Plane out = as_bytes(to), in = as_bytes(from);
    const int top = get_global_id(1) * LANES;
    Strip strip = {y_table + top * (1 + y_steps), y_steps, INT_MAX, 0};
    for (int row = 0; row < LANES; row++) {
        strip.first = min(strip.first, strip.table[row * (1 + y_steps)]);
        strip.end = max(strip.end, strip.table[row * (1 + y_steps)] + y_steps);
    }

    vint columns[MAX_WIDTH / UNIT_SAMPLES];
    for (int x = 0; x < in.width; x += VECTOR_BYTES) {
        Vector rows[WORD_UNITS][LANES];
        weigh_rows(rows, in, x, strip);
        transpose_to_columns(columns + x / 4 * WORD_UNITS, rows);
    }
    // The horizontal filter reads no input, so it has time to prefetch the next strip's rows.
    global const uchar *next_rows = ROW(uchar, in, strip.end);
    const int next_bytes = STAGED_ROWS ? (strip.end - strip.first) * in.stride : 0;
    const int bytes_per_column = next_bytes / out.width + 1;
    for (int x = 0, fetched = 0; x < out.width; x += 16) {
        const int due = min(x + 16, out.width) * bytes_per_column;
        for (; fetched < due; fetched += 64) PREFETCH(next_rows + fetched);
        resample_strip_horizontally(out, x, top, columns,
                                    x_table + x / sizeof(sample) * (1 + x_steps), x_steps);
    }
}

#endif
