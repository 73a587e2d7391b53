// Kernels that copy, fill, interleave and deinterleave planes. The last two need PARTS, the number
// of planes that are interleaved in one, and SHIFT, the unused low bits of each interleaved sample.

#ifndef PARTS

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

#else

// `unzip_parts` turns PARTS vectors of interleaved samples into one vector for each part, and
// `zip_parts` does the reverse.
#if PARTS == 3

INLINE void unzip_parts(vsample *v) {
    sample mixed[3 * LANES], apart[3 * LANES];
    UNROLL for (int part = 0; part < 3; part++) WRITE(SAMPLE, private, mixed + part * LANES, v[part]);
    UNROLL for (int i = 0; i < 3 * LANES; i++) apart[i % 3 * LANES + i / 3] = mixed[i];
    UNROLL for (int part = 0; part < 3; part++) v[part] = READ(SAMPLE, private, apart + part * LANES);
}

INLINE void zip_parts(vsample *v) {
    sample mixed[3 * LANES], apart[3 * LANES];
    UNROLL for (int part = 0; part < 3; part++) WRITE(SAMPLE, private, apart + part * LANES, v[part]);
    UNROLL for (int i = 0; i < 3 * LANES; i++) mixed[i] = apart[i % 3 * LANES + i / 3];
    UNROLL for (int part = 0; part < 3; part++) v[part] = READ(SAMPLE, private, mixed + part * LANES);
}

#else

INLINE void unzip(vsample *a, vsample *b) {
    const vsample evens = EVENS(SAMPLE, *a, *b);
    *b = ODDS(SAMPLE, *a, *b);
    *a = evens;
}

INLINE void zip(vsample *a, vsample *b) {
    vsample low = *a, high = *a;
    low.even = (*a).lo, low.odd = (*b).lo;
    high.even = (*a).hi, high.odd = (*b).hi;
    *a = low, *b = high;
}

INLINE void unzip_parts(vsample *v) {
    if (PARTS >= 2) unzip(v, v + 1);
    if (PARTS == 4) unzip(v + 2, v + 3), unzip(v, v + 2), unzip(v + 1, v + 3);
}

INLINE void zip_parts(vsample *v) {
    if (PARTS == 4) zip(v, v + 2), zip(v + 1, v + 3), zip(v + 2, v + 3);
    if (PARTS >= 2) zip(v, v + 1);
}

#endif

kernel void deinterleave(PLANE(out0), PLANE(out1), PLANE(out2), PLANE(out3), PLANE(in)) {
    OPEN(out0); OPEN(out1); OPEN(out2); OPEN(out3); OPEN(in);
    const Plane outs[4] = {out0, out1, out2, out3};
    FOR_EACH_VECTOR(x, y, out0) {
        vsample v[4];
        UNROLL for (int i = 0; i < PARTS; i++) v[i] = load(in, x * PARTS + i * LANES, y) >> SHIFT;
        unzip_parts(v);
        UNROLL for (int i = 0; i < PARTS; i++) store(outs[i], x, y, v[i]);
    }
}

// The parts from `components` on are padding, such as the x of RGBx, and have all their bits set.
kernel void interleave(PLANE(out), PLANE(in0), PLANE(in1), PLANE(in2), PLANE(in3), int components) {
    OPEN(out); OPEN(in0); OPEN(in1); OPEN(in2); OPEN(in3);
    const Plane ins[4] = {in0, in1, in2, in3};
    FOR_EACH_VECTOR_IN(x, y, out.width / PARTS, out.height) {
        vsample v[4];
        UNROLL for (int i = 0; i < PARTS; i++) {
            v[i] = i < components ? load(ins[i], x, y) << SHIFT : (vsample)(PEAK);
        }
        zip_parts(v);
        UNROLL for (int i = 0; i < PARTS; i++) {
            if (x * PARTS + i * LANES < out.width) store(out, x * PARTS + i * LANES, y, v[i]);
        }
    }
}

#endif
