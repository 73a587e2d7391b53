// A histogram of a plane's top 8 bits.

// Each work-item counts a band of rows into its own row of `bands`.
kernel void count_bands(PLANE(bands), PLANE(in)) {
    OPEN(bands); OPEN(in);
    const int band = get_global_id(0);
    if (band >= bands.height || get_global_id(1) > 0) return;
    global uint *counts = ROW(uint, bands, band);
    for (int bin = 0; bin < 256; bin++) counts[bin] = 0;
    for (int y = in.height * band / bands.height; y < in.height * (band + 1) / bands.height; y++) {
        for (int x = 0; x < in.width; x++) counts[(ROW(sample, in, y)[x] >> (DEPTH - 8)) & 255]++;
    }
}

kernel void sum_bands(PLANE(out), PLANE(bands)) {
    OPEN(out); OPEN(bands);
    const int bin = get_global_id(0);
    if (bin >= 256 || get_global_id(1) > 0) return;
    uint count = 0;
    for (int band = 0; band < bands.height; band++) count += ROW(uint, bands, band)[bin];
    ROW(uint, out, 0)[bin] = count;
}
