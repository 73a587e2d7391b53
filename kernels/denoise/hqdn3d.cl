// Three recursive filters in a row: along each row, down each column, and from frame to frame.
//
// Values have 16 bits at any depth. A step moves one toward the previous result, by the entry of a
// table for their difference without its COARSE_BITS. Kernels get a table's start, and use its middle.

#include "gather.cl"

#define SPARE_BITS (16 - DEPTH)
#define TABLE_MIDDLE (1 << (16 - COARSE_BITS))

// Takes a code value to the middle of its range of 16-bit values.
#define REFINED(code) (((code) & PEAK) << SPARE_BITS | ((1 << SPARE_BITS) - 1) >> 1)

// Each step waits for the one before. A CPU stays busy by walking ROWS rows or a BAND of columns side
// by side. A GPU has work-items for that, and waits for memory less by loading a BATCH of steps at once.
#if CPU_SCHEDULE
#define BATCH 1
#else
#define BATCH 16
#endif

#define FOR_EACH_IN(index, count) UNROLL for (int index = 0; index < (count); index++)

// Past the last row and column of `in` those are repeated, and `out` must have room for the results.
kernel void along_rows(PLANE(out), PLANE(in), global const int *table) {
    OPEN(out); OPEN(in);
    const int top = get_global_id(0) * ROWS;
    if (top >= in.height) return;
    table += TABLE_MIDDLE;
    global const sample *from[ROWS];
    int left[ROWS];
    FOR_EACH_IN(row, ROWS) {
        from[row] = ROW(sample, in, min(top + row, in.height - 1));
        left[row] = REFINED(from[row][0]);
    }
    for (int x = 0; x < in.width; x += BATCH) FOR_EACH_IN(row, ROWS) {
        ushort values[BATCH];
        FOR_EACH_IN(i, BATCH) values[i] = REFINED(from[row][i ? min(x + i, in.width - 1) : x]);
        FOR_EACH_IN(i, BATCH) {
            // As in FFmpeg, only the first row filters its first sample.
            if (x + i > 0 || top + row == 0) {
                left[row] = (ushort)(values[i] + table[(left[row] - values[i]) >> COARSE_BITS]);
            }
            values[i] = left[row];
        }
        FOR_EACH_IN(i, BATCH) ROW(ushort, out, top + row)[x + i] = values[i];
    }
}

INLINE vint smoothed(vint value, vint previous, global const int *table) {
    return (value + GATHER(int, table + TABLE_MIDDLE, (previous - value) >> COARSE_BITS)) & 0xffff;
}

// `rows` is the result of `along_rows`. Without an `earlier` frame, `in` stands for it.
kernel void down_columns(PLANE(out), PLANE(next), PLANE(rows), PLANE(earlier), PLANE(in), int is_fresh,
                         global const int *spatial, global const int *temporal) {
    OPEN(out); OPEN(next); OPEN(rows); OPEN(earlier); OPEN(in);
    const int left = get_global_id(0) * BAND, right = min(left + BAND, in.width);
    vint above[BAND / LANES];
    for (int top = 0; top < in.height; top += BATCH) {
        for (int v = 0, x = left; v < BAND / LANES && x < right; v++, x += LANES) {
            vint values[BATCH], before[BATCH];
            FOR_EACH_IN(i, BATCH) {
                values[i] = TO(int, LOAD(ushort, rows, x, top + i));
                before[i] = is_fresh ? REFINED(TO(int, load(in, x, top + i)))
                                     : TO(int, LOAD(ushort, earlier, x, top + i));
            }
            FOR_EACH_IN(i, BATCH) {
                values[i] = above[v] = top + i > 0 ? smoothed(values[i], above[v], spatial) : values[i];
            }
            FOR_EACH_IN(i, BATCH) values[i] = smoothed(values[i], before[i], temporal);
            FOR_EACH_IN(i, BATCH) if (top + i < in.height) {
                STORE(ushort, next, x, top + i, TO(ushort, values[i]));
                store(out, x, top + i, TO(SAMPLE, values[i] >> SPARE_BITS));
            }
        }
    }
}
