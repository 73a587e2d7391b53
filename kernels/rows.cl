// A loop along a row for the CPU schedule, for kernels that would spend much of their time on
// bounds checks.

// Runs `statement` for each vector of a row. The last, partial vector is handled outside the loop,
// so that the compiler can drop the loop's bounds checks on every plane that it knows to be `width`
// wide.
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
