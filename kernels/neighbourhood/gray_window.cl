// A sliding window over a picture's gray values. `AT(dx, dy)` is the vector at that offset from the
// current one, up to RADIUS away, with the border replicated. RGB is converted as it is read, by
// the formula that GRAY selects, so no gray plane is ever stored.
//
// A work-group loops over a rectangle, at most MAX_WIDTH wide, with FOR_EACH_WINDOW.

// The values of GRAY. They must match `Gray` in gray/mod.rs.
#define FIRST_PLANE 0
#define LUMA 1
#define FAST 2

typedef struct {
    Plane red, green, blue;
    int x, y;
#if CPU_SCHEDULE
    int left;
    private sample *ring;
#endif
} GrayWindow;

INLINE vsample gray_at(const GrayWindow w, int x, int y) {
#if GRAY == FIRST_PLANE
    return load(w.red, x, y);
#elif GRAY == LUMA
    const vint sum = TO(int, load(w.red, x, y)) * 9798 + TO(int, load(w.green, x, y)) * 19235 +
                     TO(int, load(w.blue, x, y)) * 3735;
    return TO(SAMPLE, (sum + (1 << 14)) >> 15);
#else
    return load(w.red, x, y) / (vsample)(3) + load(w.green, x, y) / (vsample)(2) +
           load(w.blue, x, y) / (vsample)(9);
#endif
}

#define COLOURS PLANE(red), PLANE(green), PLANE(blue)
#define OPEN_COLOURS OPEN(red); OPEN(green); OPEN(blue)

#if CPU_SCHEDULE

// The latest rows are kept in a ring buffer, so that each is converted once and no tap needs a
// bounds check.
#define RING_ROWS 8
#define RING_STRIDE (MAX_WIDTH + 3 * 64)
#define RING_AT(w, column, row) (w.ring + ((row) & (RING_ROWS - 1)) * RING_STRIDE + 64 + (column) - w.left)
#define AT(dx, dy) READ(SAMPLE, private, RING_AT(w, w.x + (dx), w.y + (dy)))

// Converts the window's bottom row into the ring. Returns whether the ring now holds a whole
// window.
INLINE bool fetch_row(const GrayWindow w, int4 box) {
    const int y = w.y + RADIUS;
    for (int x = box.x - RADIUS; x < box.z + RADIUS; x += LANES) {
        PREFETCH(ROW(sample, w.red, y + 4) + x);
        WRITE(SAMPLE, private, RING_AT(w, x, y), gray_at(w, x, y));
    }
    return w.y >= box.y;
}

// `box` is left, top, right and bottom.
#define FOR_EACH_WINDOW(w, box)                                                                    \
    sample ring[RING_ROWS * RING_STRIDE] __attribute__((aligned(64)));                             \
    for (GrayWindow w = {red, green, blue, 0, box.y - 2 * RADIUS, box.x, ring}; w.y < box.w; w.y++) \
        if (fetch_row(w, box))                                                                     \
            for (w.x = box.x; w.x < box.z; w.x += LANES)

#else

#define AT(dx, dy) gray_at(w, w.x + (dx), w.y + (dy))

#define FOR_EACH_WINDOW(w, box)                                                           \
    for (GrayWindow w = {red, green, blue, 0, box.y + (int)get_local_id(1)}; w.y < box.w; \
         w.y += get_local_size(1))                                                        \
        for (w.x = box.x + get_local_id(0) * LANES; w.x < box.z; w.x += get_local_size(0) * LANES)

#endif
