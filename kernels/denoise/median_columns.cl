// An 8-bit median on a CPU, at a cost that does not grow with the window (Perreault and Hébert).
//
// Each column of a tile has a histogram, and a window's histogram is the sum of its columns'. A
// histogram has two levels: one vector of 16 bins for a sample's high four bits, and for each of
// those a vector for the low four. The bins are cumulative, so one vector comparison finds a rank.

#define MAX_COLUMNS (TILE_WIDTH + 2 * MAX_RADIUS + 1)

typedef struct {
    vuchar high[MAX_COLUMNS], low[16][MAX_COLUMNS];
} Columns;

// A vector read from `16 - i` on has ones from lane `i` on.
constant uchar STEP[32] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                           1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

INLINE void count_row(Columns *columns, int count, const Plane in, int left, int y, bool enters) {
    global const uchar *row = ROW(uchar, in, clamp_index(y, in.height));
    for (int i = 0; i < count; i++) {
        const int value = row[clamp_index(left + i, in.width)];
        const vuchar high = READ(uchar, constant, STEP + 16 - (value >> 4));
        const vuchar low = READ(uchar, constant, STEP + 16 - (value & 15));
        columns->high[i] += enters ? high : -high;
        columns->low[value >> 4][i] += enters ? low : -low;
    }
}

// Updates `sum`, the total of `span` columns, when the window's first column moves from `from` to
// `to`. A long move is cheaper to sum afresh.
INLINE vushort moved(vushort sum, const vuchar *columns, int span, int from, int to) {
    if (2 * (to - from) > span) {
        sum = 0;
        for (int i = to; i < to + span; i++) sum += TO(ushort, columns[i]);
    } else {
        for (int i = from; i < to; i++) {
            sum += TO(ushort, columns[i + span]) - TO(ushort, columns[i]);
        }
    }
    return sum;
}

INLINE int lane_of_rank(vushort counts, ushort rank) {
    const ulong2 passed = as_ulong2(TO(char, counts <= rank));
    return (popcount(passed.x) + popcount(passed.y)) / 8;
}

INLINE void select_row(global uchar *out, int width, const Columns *columns, int span, int rank) {
    // A fine histogram is brought up to date only when the rank falls in its bin. `low_at` holds
    // the column at which each was last valid.
    vushort high = moved((vushort)(0), columns->high, span, -span, 0), low[16];
    int low_at[16];
    for (int i = 0; i < 16; i++) low[i] = 0, low_at[i] = -span;
    ushort below[17] = {0};

    for (int x = 0; x < width; x++) {
        const int bin = lane_of_rank(high, rank);
        WRITE(ushort, private, below + 1, high);
        low[bin] = moved(low[bin], columns->low[bin], span, low_at[bin], x);
        low_at[bin] = x;
        out[x] = 16 * bin + lane_of_rank(low[bin], rank - below[bin]);
        high += TO(ushort, columns->high[x + span]) - TO(ushort, columns->high[x]);
    }
}

kernel void median_columns(PLANE(out), PLANE(in), int2 radius, int rank, int rows) {
    OPEN(out); OPEN(in);
    const int left = get_global_id(0) * TILE_WIDTH, top = get_global_id(1) * rows;
    const int width = min(TILE_WIDTH, in.width - left), span = 2 * radius.x + 1;
    const int count = width + span, first = left - radius.x;

    Columns columns;
    for (int i = 0; i < count; i++) {
        columns.high[i] = 0;
        for (int bin = 0; bin < 16; bin++) columns.low[bin][i] = 0;
    }
    for (int dy = -radius.y; dy < radius.y; dy++) {
        count_row(&columns, count, in, first, top + dy, true);
    }
    for (int y = top; y < min(top + rows, in.height); y++) {
        count_row(&columns, count, in, first, y + radius.y, true);
        select_row(ROW(uchar, out, y) + left, width, &columns, span, rank);
        count_row(&columns, count, in, first, y - radius.y, false);
    }
}
