// Three recursive filters in a row: along each row, down each column, and from frame to frame.
//
// Values have 16 bits at any depth. A step moves one toward the previous result, by the entry of a
// table for their difference without its COARSE_BITS.
//
// Each step waits for the one before. A CPU stays busy by walking ROWS rows or a BAND of columns side
// by side. A GPU has work-items for that, and waits for memory less by loading a BATCH of steps at once.

#if CPU_SCHEDULE
#define BATCH 1
typedef long Value;  // An index of this type needs no widening.
#else
#define BATCH 16
typedef int Value;
#endif

#define SPARE_BITS (16 - DEPTH)
#define TABLE_MIDDLE (1 << (16 - COARSE_BITS))
#define FOR_EACH_IN(index, count) UNROLL for (int index = 0; index < (count); index++)

// Takes a code value to the middle of its range of 16-bit values.
#define REFINED(code) (((code) & PEAK) << SPARE_BITS | ((1 << SPARE_BITS) - 1) >> 1)

// An entry may overshoot its difference a little, so the result is clamped.
INLINE Value smoothed(Value value, Value previous, global const short *table) {
    const Value result = value + (table + TABLE_MIDDLE)[(previous - value) >> COARSE_BITS];
    return LIKELY((ulong)result <= USHRT_MAX) ? result : result < 0 ? 0 : USHRT_MAX;
}

// Past the last row and column of `in` those are repeated, and `out` must have room for the results.
kernel void along_rows(PLANE(out), PLANE(in), global const short *table) {
    OPEN(out); OPEN(in);
    const int top = get_global_id(0) * ROWS;
    if (top >= in.height) return;
    global const sample *from[ROWS];
    Value left[ROWS];
    FOR_EACH_IN(row, ROWS) {
        from[row] = ROW(sample, in, min(top + row, in.height - 1));
        left[row] = REFINED((Value)from[row][0]);
        // As in FFmpeg, only the first row filters its first sample.
        if (top + row == 0) left[row] = smoothed(left[row], left[row], table);
        ROW(ushort, out, top + row)[0] = left[row];
    }
    for (Value x = 1; x < in.width; x += BATCH) FOR_EACH_IN(row, ROWS) {
        Value values[BATCH];
        FOR_EACH_IN(i, BATCH) values[i] = REFINED((Value)from[row][i ? min((int)x + i, in.width - 1) : x]);
        FOR_EACH_IN(i, BATCH) values[i] = left[row] = smoothed(values[i], left[row], table);
        FOR_EACH_IN(i, BATCH) ROW(ushort, out, top + row)[x + i] = values[i];
    }
}

#if CPU_SCHEDULE

// Applies `smoothed` to whole vectors of `values`, in place. Gathering in a loop of its own, through
// memory, is faster than a CPU's gather instruction.
INLINE void smooth_run(private ushort *values, private const ushort *previous, int count,
                       global const short *table) {
    int entries[BAND];
#define AT(array) TO(int, READ(ushort, private, array + x))
    for (int x = 0; x < count; x += LANES) {
        WRITE(int, private, entries + x, ((AT(previous) - AT(values)) >> COARSE_BITS) + TABLE_MIDDLE);
    }
    _Pragma("clang loop vectorize(disable) unroll_count(8)")
    for (int x = 0; x < count; x++) entries[x] = table[(uint)entries[x]];
    for (int x = 0; x < count; x += LANES) {
        const vint result = AT(values) + READ(int, private, entries + x);
        WRITE(ushort, private, values + x, TO(ushort, vclamp(result, (vint)(0), (vint)(USHRT_MAX))));
    }
}

INLINE void walk_down(const Plane out, const Plane next, const Plane rows, const Plane earlier,
                      const Plane in, int is_fresh, global const short *spatial, global const short *temporal) {
    const int left = get_global_id(0) * BAND, count = (min(BAND, in.width - left) + LANES - 1) / LANES * LANES;
    ushort values[BAND], above[BAND], before[BAND];
    for (int y = 0; y < in.height; y++) {
        for (int i = 0, x = left; i < count; i += LANES, x += LANES) {
            PREFETCH(ROW(ushort, rows, y + 2) + x);
            PREFETCH(ROW(ushort, earlier, y + 2) + x);
            PREFETCH(ROW(ushort, next, y + 2) + x);
            PREFETCH(ROW(sample, out, y + 2) + x);
            WRITE(ushort, private, values + i, LOAD(ushort, rows, x, y));
            WRITE(ushort, private, before + i,
                  is_fresh ? TO(ushort, REFINED(TO(int, load(in, x, y)))) : LOAD(ushort, earlier, x, y));
        }
        if (y > 0) smooth_run(values, above, count, spatial);
        for (int i = 0; i < count; i += LANES) WRITE(ushort, private, above + i, READ(ushort, private, values + i));
        smooth_run(values, before, count, temporal);
        for (int i = 0, x = left; i < count; i += LANES, x += LANES) {
            const vushort result = READ(ushort, private, values + i);
            STORE(ushort, next, x, y, result);
            store(out, x, y, TO(SAMPLE, result >> SPARE_BITS));
        }
    }
}

#else

INLINE void walk_down(const Plane out, const Plane next, const Plane rows, const Plane earlier,
                      const Plane in, int is_fresh, global const short *spatial, global const short *temporal) {
    const int x = get_global_id(0);
    if (x >= in.width) return;
    int above = 0;
    for (int top = 0; top < in.height; top += BATCH) {
        int values[BATCH], before[BATCH];
        FOR_EACH_IN(i, BATCH) {
            const int y = min(top + i, in.height - 1);
            values[i] = ROW(ushort, rows, y)[x];
            before[i] = is_fresh ? REFINED(ROW(sample, in, y)[x]) : ROW(ushort, earlier, y)[x];
        }
        FOR_EACH_IN(i, BATCH) {
            above = top + i > 0 ? smoothed(values[i], above, spatial) : values[i];
            values[i] = smoothed(above, before[i], temporal);
        }
        FOR_EACH_IN(i, BATCH) if (top + i < in.height) {
            ROW(ushort, next, top + i)[x] = values[i];
            ROW(sample, out, top + i)[x] = values[i] >> SPARE_BITS;
        }
    }
}

#endif

// `rows` is the result of `along_rows`. Without an `earlier` frame, `in` stands for it.
kernel void down_columns(PLANE(out), PLANE(next), PLANE(rows), PLANE(earlier), PLANE(in), int is_fresh,
                         global const short *spatial, global const short *temporal) {
    OPEN(out); OPEN(next); OPEN(rows); OPEN(earlier); OPEN(in);
    walk_down(out, next, rows, earlier, in, is_fresh, spatial, temporal);
}
