// What a stencil sees: `AT(dx, dy)`, the vector that far from the one in hand, with the border
// clamped.

#if CPU_SCHEDULE

// Rows wait in a ring, with their end samples repeated into a margin, so no load needs a check.
#define MARGIN 64
#define RING_STRIDE (MOST_WIDTH + 3 * MARGIN)

typedef struct {
    private sample *samples;
    int rows;  // A power of two.
} Ring;

INLINE private sample *ring_row(const Ring ring, int y) {
    return ring.samples + (y & (ring.rows - 1)) * RING_STRIDE + MARGIN;
}

typedef struct {
    Ring ring;
    int x, y, height;
} Window;

#define AT(dx, dy) READ(SAMPLE, private, ring_row(w.ring, clamped(w.y + (dy), w.height)) + w.x + (dx))

#else

typedef struct {
    Plane plane;
    int x, y;
} Window;

#define AT(dx, dy) load(w.plane, w.x + (dx), w.y + (dy))

#endif
