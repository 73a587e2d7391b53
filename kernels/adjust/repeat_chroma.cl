// Repeats each sample of `chroma` over two columns, and over two rows if `row_shift` is 1.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane chroma, int row_shift) {
    const vint samples = TO(int, load(chroma, x / 2, y >> row_shift));
    vint repeated = samples;
    repeated.even = samples.lo, repeated.odd = samples.lo;
    v[0] = repeated;
}
