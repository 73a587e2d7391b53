// The reverse of pack.cl, for 8-bit RGBA.
INLINE void POINTWISE(private vint *v, int x, int y) {
    UNROLL for (int c = 3; c >= 0; c--) v[c] = v[0] >> 8 * c & 255;
}
