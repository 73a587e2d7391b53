// The `Window` through which a stencil reads its input; stencil.cl gives the whole picture.
// `AT(dx, dy)` is the vector of samples at that offset in pixels from the ones being computed, with
// the border replicated. A plane may interleave components, so a pixel is `step` samples wide:
//
//   U  V  U  V  U  V      step = 2
//   |     |     '- AT(1, 0)
//   |     '- AT(0, 0)
//   '- AT(-1, 0)
//
// A vector's lanes run along a row on a CPU and down a column on a GPU, so a stencil must treat
// each lane on its own.

#if CPU_SCHEDULE

// Rows are kept in a ring buffer with their end pixels repeated into a margin, so no load needs a
// bounds check.
#define MARGIN 64
// A band is read with this many more samples on each side: more than the stages' radii together,
// and a whole number of vectors.
#define BAND_HALO 64
#define RING_STRIDE (BAND_WIDTH + 2 * BAND_HALO + 3 * MARGIN)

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
    int2 arguments;
} Window;

#define AT(dx, dy) \
    READ(SAMPLE, private, ring_row(w.ring, clamp_index(w.y + (dy), w.height)) + (dx) * w.step + w.x)

#else

// The input is a tile in local memory: a work-group's outputs and their halo, with spare rows for
// the last vector. Lanes run down a column, so that vertically adjacent taps share loads at any
// step.
//
// A group that is smaller than GROUP_WIDTH takes its GROUP_ROWS in several lower tiles, which need
// less local memory.
#define FITTED_ROWS (GROUP_ROWS * FITTED_GROUP(GROUP_WIDTH) / GROUP_WIDTH)
#define OUTPUT_ROWS (FITTED_ROWS < LANES ? LANES : FITTED_ROWS)
#define HALO_X (RADIUS_X * MAX_STEP)
#define TILE_COLUMNS (OUTPUT_COLUMNS + 2 * HALO_X)
#define TILE_ROWS (OUTPUT_ROWS + 2 * RADIUS_Y)
#define TILE_SIZE (TILE_COLUMNS * (TILE_ROWS + LANES - 1))

typedef struct {
    local const sample *centre;
    int step;
    int2 arguments;
} Window;

INLINE vsample column_from(local const sample *top) {
    return (vsample)(top[0], top[TILE_COLUMNS], top[2 * TILE_COLUMNS], top[3 * TILE_COLUMNS]);
}

#define AT(dx, dy) column_from(w.centre + (dx) * w.step + (dy) * TILE_COLUMNS)

#endif
