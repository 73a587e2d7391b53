// Kernels that copy and fill planes.

kernel void copy(PLANE(out), PLANE(in)) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        // A CPU's hardware prefetcher does not predict the rows of a flipped plane, which run
        // backward.
        PREFETCH(ROW(sample, in, y + 2) + x);
        PREFETCH(ROW(sample, out, y + 2) + x);
        store(out, x, y, load(in, x, y));
    }
}

kernel void fill(PLANE(out), int value) {
    OPEN(out);
    FOR_EACH_VECTOR(x, y, out) store(out, x, y, (vsample)((sample)value));
}
