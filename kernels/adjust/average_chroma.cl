// Averages `chroma` over two columns, and over two rows if `row_shift` is 1.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane chroma, int row_shift) {
    vint sum = 2;
    UNROLL for (int i = 0; i < 2; i++) {
        const int row = (y << row_shift) + i * row_shift;
        const vsample left = load(chroma, 2 * x, row), right = load(chroma, 2 * x + LANES, row);
        sum += TO(int, EVENS(SAMPLE, left, right)) + TO(int, ODDS(SAMPLE, left, right));
    }
    v[0] = sum >> 2;
}
