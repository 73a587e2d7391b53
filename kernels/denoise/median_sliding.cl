// A median by sliding histogram. Each work-item slides a window down `rows` rows of one column.
//
// The coarse bins count a sample's LEADING_BITS. For deeper samples, fine bins count the remaining
// bits, but only of the samples in the coarse bin that holds the answer.

#if CPU_SCHEDULE && DEPTH > 8
#define LEADING_BITS 10
#else
#define LEADING_BITS 8
#endif
#define FINE_BITS (DEPTH - LEADING_BITS)
#define BINS (1 << LEADING_BITS)
#define FINE_BINS (FINE_BITS ? 1 << FINE_BITS : 0)

#if CPU_SCHEDULE
#define COUNTS_SPACE private
#define COUNT(bin) h->counts[bin]
#else
#define GROUP_ITEMS FITTED_GROUP(GROUP_WIDTH)
#define COUNTS_SPACE local
#define COUNT(bin) h->counts[(bin) * GROUP_ITEMS]
#endif
#define FINE_COUNT(value) COUNT(BINS + ((value) & (FINE_BINS - 1)))

typedef struct {
    COUNTS_SPACE ushort *counts;
    int bin;    // The coarse bin that held the previous answer.
    int below;  // The number of samples in the bins below that.
} Histogram;

INLINE void count_row(Histogram *h, const Plane in, int x, int y, int radius, int change) {
    global const sample *row = ROW(sample, in, clamp_index(y, in.height));
    for (int dx = -radius; dx <= radius; dx++) {
        const int value = row[clamp_index(x + dx, in.width)] & PEAK, bin = value >> FINE_BITS;
        COUNT(bin) += change;
        h->below += bin < h->bin ? change : 0;
        if (FINE_BITS && bin == h->bin) FINE_COUNT(value) += change;
    }
}

INLINE void recount_fine_bins(Histogram *h, const Plane in, int x, int y, int2 radius) {
    for (int value = 0; value < FINE_BINS; value++) FINE_COUNT(value) = 0;
    for (int dy = -radius.y; dy <= radius.y; dy++) {
        for (int dx = -radius.x; dx <= radius.x; dx++) {
            const int value = SAMPLE_AT(sample, in, x + dx, y + dy) & PEAK;
            if (value >> FINE_BITS == h->bin) FINE_COUNT(value)++;
        }
    }
}

INLINE int value_of_rank(Histogram *h, const Plane in, int x, int y, int2 radius, int rank) {
    const int last_bin = h->bin;
    while (h->below > rank) h->below -= COUNT(--h->bin);
    while (h->below + COUNT(h->bin) <= rank) h->below += COUNT(h->bin++);
    int value = h->bin << FINE_BITS;
    if (FINE_BITS) {
        if (h->bin != last_bin) recount_fine_bins(h, in, x, y, radius);
        for (int seen = h->below; (seen += FINE_COUNT(value)) <= rank;) value++;
    }
    return value;
}

kernel void median_sliding(PLANE(out), PLANE(in), int2 radius, int rank, int rows) {
    OPEN(out); OPEN(in);
#if CPU_SCHEDULE
    ushort counts[BINS + FINE_BINS];
    Histogram histogram = {counts, 0, 0}, *h = &histogram;
#else
    local ushort counts[(BINS + FINE_BINS) * GROUP_ITEMS];
    Histogram histogram = {counts + get_local_id(0), 0, 0}, *h = &histogram;
#endif
    const int x = get_global_id(0), top = get_global_id(1) * rows;
    if (x >= in.width) return;

    for (int bin = 0; bin < BINS + FINE_BINS; bin++) COUNT(bin) = 0;
    for (int dy = -radius.y; dy < radius.y; dy++) count_row(h, in, x, top + dy, radius.x, 1);
    for (int y = top; y < min(top + rows, in.height); y++) {
        count_row(h, in, x, y + radius.y, radius.x, 1);
        ROW(sample, out, y)[x] = value_of_rank(h, in, x, y, radius, rank);
        count_row(h, in, x, y - radius.y, radius.x, -1);
    }
}
