// Makes pixels of three or four components. A pixel is an int whose bytes are red, green, blue and
// alpha, from the lowest. Each argument has three gains and an offset, with 20 bits of fraction.
INLINE void POINTWISE(private vint *v, int x, int y, int4 red, int4 green, int4 blue) {
    const int4 rows[3] = {blue, green, red};
    vint pixel = INPUTS > 3 ? (v[3] * 255 + PEAK / 2) / PEAK : (vint)(255);
    UNROLL for (int c = 0; c < 3; c++) {
        const vint sum = v[0] * rows[c].x + v[1] * rows[c].y + v[2] * rows[c].z + rows[c].w;
        pixel = pixel << 8 | vclamp(sum >> 20, (vint)(0), (vint)(255));
    }
    v[0] = pixel;
}
