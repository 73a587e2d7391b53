// A symmetric separable filter: vertical and then horizontal, summed in lanes of type SUM. `table`
// holds RADIUS_Y + 1 vertical weights and then RADIUS_X + 1 horizontal ones, each from the centre
// outward. Those are the radii that the loops are unrolled for. With VARIABLE_RADIUS the loops end
// early, at the argument `radius`, so that one program serves every radius up to them.
//
// If FRACTION_BITS is defined, sums have that many fractional bits and weights have 16. A source
// before this one must define the type FINISH_ARGS and `finish(sum, centre, args)`, which turns a
// sum into a sample.

#include "rows.cl"

typedef JOIN(v, SUM) vsum;

#ifdef FRACTION_BITS
#define WEIGHED(lanes, weight) TO(SUM, TO(uint, lanes) * TO(uint, weight) >> 16)
#else
#define FRACTION_BITS 0
#define WEIGHED(lanes, weight) ((lanes) * (weight))
#endif
#define WIDENED(lanes) ((lanes) * (SUM)(1 << FRACTION_BITS))

// Clang emits the CPU's multiply-high instruction only if it cannot widen the weights before the
// loop, and `volatile` prevents that.
#if CPU_SCHEDULE && FRACTION_BITS
typedef volatile vsum Weight;
#else
typedef vsum Weight;
#endif

typedef struct {
    Weight vertical[RADIUS_Y + 1], horizontal[RADIUS_X + 1];
    int2 radius;
} Weights;

INLINE void fetch_weights(Weights *weights, global const SUM *table, int2 radius) {
    weights->radius = radius;
    UNROLL for (int i = 0; i <= RADIUS_Y; i++) weights->vertical[i] = table[i];
    UNROLL for (int i = 0; i <= RADIUS_X; i++) weights->horizontal[i] = table[RADIUS_Y + 1 + i];
}

// Declares `sum`, the weighted sum of TAP(-radius) to TAP(radius).
#define SYMMETRIC_SUM(TAP, SCALED, max_radius, radius, weights) \
    vsum sum = WEIGHED(SCALED(TAP(0)), weights[0]);             \
    UNROLL for (int i = 1; i <= max_radius; i++) {              \
        if (VARIABLE_RADIUS && i > radius) break;               \
        sum += WEIGHED(SCALED(TAP(-i) + TAP(i)), weights[i]);   \
    }

INLINE vsum column_sum(const Plane in, int x, int y, const Weights *weights) {
#define BELOW(dy) TO(SUM, load(in, x, y + (dy)))
    SYMMETRIC_SUM(BELOW, WIDENED, RADIUS_Y, weights->radius.y, weights->vertical)
    return sum;
}

#if CPU_SCHEDULE

#define MARGIN 64

INLINE void finish_vector(const Plane out, const Plane in, const SUM *columns, int x, int y,
                          const Weights *weights, FINISH_ARGS args) {
#define BESIDE(dx) READ(SUM, private, columns + x + (dx))
    PREFETCH(ROW(sample, in, clamp_index(y + (VARIABLE_RADIUS ? weights->radius.y : RADIUS_Y) + 1, in.height)) + x);
    SYMMETRIC_SUM(BESIDE, , RADIUS_X, weights->radius.x, weights->horizontal)
    store(out, x, y, finish(sum, load(in, x, y), args));
}

// Both directions run in one kernel, so that a row of vertical sums stays in the cache. The row's
// end values are repeated into a margin, which saves bounds checks.
kernel void separable(PLANE(out), PLANE(in), global const SUM *table, int2 radius,
                      FINISH_ARGS args) {
    OPEN(out); OPEN(in);
    Weights weights;
    fetch_weights(&weights, table, radius);
    SUM padded[MAX_WIDTH + 3 * MARGIN] __attribute__((aligned(64)));
    SUM *columns = padded + MARGIN;

    const int top = get_global_id(1) * STRIP_ROWS;
    for (int y = top; y < min(top + STRIP_ROWS, in.height); y++) {
        ALONG_ROW(x, in.width, WRITE(SUM, private, columns + x, column_sum(in, x, y, &weights)))
        for (int x = 0; x < RADIUS_X; x += LANES) {
            WRITE(SUM, private, columns - LANES - x, (vsum)(columns[0]));
            WRITE(SUM, private, columns + in.width + x, (vsum)(columns[in.width - 1]));
        }
        ALONG_ROW(x, in.width,
                  finish_vector(as_wide_as(in, out), in, columns, x, y, &weights, args))
    }
}

#else

kernel void separable_vertical(PLANE(columns), PLANE(in), global const SUM *table, int2 radius) {
    OPEN(columns); OPEN(in);
    Weights weights;
    fetch_weights(&weights, table, radius);
    FOR_EACH_VECTOR(x, y, in) STORE(SUM, columns, x, y, column_sum(in, x, y, &weights));
}

kernel void separable_horizontal(PLANE(out), PLANE(in), PLANE(columns), global const SUM *table,
                                 int2 radius, FINISH_ARGS args) {
    OPEN(out); OPEN(in); OPEN(columns);
    Weights weights;
    fetch_weights(&weights, table, radius);
    FOR_EACH_VECTOR(x, y, out) {
#define BESIDE(dx) LOAD(SUM, columns, x + (dx), y)
        SYMMETRIC_SUM(BESIDE, , RADIUS_X, weights.radius.x, weights.horizontal)
        store(out, x, y, finish(sum, load(in, x, y), args));
    }
}

#endif
