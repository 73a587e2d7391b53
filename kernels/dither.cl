// Ordered dither, by the 8x8 Bayer matrix.

// Returns what to add to code values before they are rounded: less than half a step either way.
// Lane `i` is for the sample ((x + i) * step + phase, y), where `x` is a multiple of LANES.
INLINE vfloat dither(int x, int step, int phase, int y) {
    const vint mixed = ((lane_numbers() + (LANES < 8 ? x : 0)) * step + phase) ^ y;
    const int of_row = (y & 1) << 4 | (y & 2) << 1 | (y & 4) >> 2;
    const vint rank = (mixed & 1) << 5 | (mixed & 2) << 2 | (mixed & 4) >> 1 | of_row;
    return TO(float, rank) * (1.0f / 64) - 31.5f / 64;
}
