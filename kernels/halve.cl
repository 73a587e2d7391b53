// Halves a plane by averaging each 2x2 block. resample.cl gives the same result with far more work.

#if DEPTH > 14
#define SUM uint
#else
#define SUM ushort
#endif

kernel void halve(PLANE(out), PLANE(in)) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        JOIN(v, SUM) sum = 2;
        UNROLL for (int row = 0; row < 2; row++) {
            const vsample left = load(in, 2 * x, 2 * y + row);
            const vsample right = load(in, 2 * x + LANES, 2 * y + row);
            sum += TO(SUM, EVENS(SAMPLE, left, right)) + TO(SUM, ODDS(SAMPLE, left, right));
        }
        store(out, x, y, TO(SAMPLE, sum >> (JOIN(v, SUM))(2)));
    }
}
