// The stencil for erosion, or for dilation if DILATE is 1. COORDINATES has a bit for each neighbour
// that counts. If THRESHOLD is defined, no sample changes by more than that.

INLINE vsample STENCIL(const Window w) {
    const vsample centre = AT(0, 0);
    vsample extreme = centre;
    UNROLL for (int bit = 0; bit < 8; bit++) {
        const int cell = bit < 4 ? bit : bit + 1;
        if (COORDINATES >> bit & 1) {
            const vsample neighbour = AT(cell % 3 - 1, cell / 3 - 1);
            extreme = DILATE ? vmax(extreme, neighbour) : vmin(extreme, neighbour);
        }
    }
#if defined(THRESHOLD) && DILATE
    return centre + vmin(extreme - centre, (vsample)((sample)THRESHOLD));
#elif defined(THRESHOLD)
    return centre - vmin(centre - extreme, (vsample)((sample)THRESHOLD));
#else
    return extreme;
#endif
}
