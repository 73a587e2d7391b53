// What a stencil sees: `AT(dx, dy)`, the same component that many pixels away, with the border
// clamped. A plane may interleave components, whose samples then lie `step` apart.

#if CPU_SCHEDULE

// Rows wait in a ring, with their end pixels repeated into a margin, so no load needs a check.
#define MARGIN 64
#define RING_STRIDE (MAX_WIDTH + 3 * MARGIN)

typedef struct {
    private sample *samples;
    int rows;  // A power of two.
} Ring;

INLINE private sample *ring_row(const Ring ring, int y) {
    return ring.samples + (y & (ring.rows - 1)) * RING_STRIDE + MARGIN;
}

typedef struct {
    Ring ring;
    long x, step;
    int y, height;
} Window;

#define AT(dx, dy) \
    READ(SAMPLE, private, ring_row(w.ring, clamp_index(w.y + (dy), w.height)) + (dx) * w.step + w.x)

#else

// A tile in local memory: a work-group's outputs and their halo, with rows to spare for the last
// vector. Lanes run down a column, so that taps share their loads whatever the step.
#define HALO_X (RADIUS_X * MAX_STEP)
#define TILE_COLUMNS (OUTPUT_COLUMNS + 2 * HALO_X)
#define TILE_ROWS (OUTPUT_ROWS + 2 * RADIUS_Y)
#define TILE_SIZE (TILE_COLUMNS * (TILE_ROWS + LANES - 1))

typedef struct {
    local const sample *centre;
    int step;
} Window;

INLINE vsample column_from(local const sample *top) {
    return (vsample)(top[0], top[TILE_COLUMNS], top[2 * TILE_COLUMNS], top[3 * TILE_COLUMNS]);
}

#define AT(dx, dy) column_from(w.centre + (dx) * w.step + (dy) * TILE_COLUMNS)

#endif
