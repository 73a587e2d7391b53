// A CPU's loop along a row, for kernels that would spend much of their time on checks.

// Runs `statement` for each vector. The last, partial one is apart, so that the compiler drops the
// others' checks on every plane that it knows to be `width` wide.
#define ALONG_ROW(x, width, statement)                        \
    {                                                         \
        int x = 0;                                            \
        for (; x <= (width) - LANES; x += LANES) statement;   \
        if (x < (width)) statement;                           \
    }

// Tells the compiler that two planes are equally wide.
INLINE Plane as_wide_as(const Plane other, Plane plane) {
    plane.width = other.width;
    return plane;
}
