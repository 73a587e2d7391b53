// Moves a plane up by `shift` rows, which is 1, -1 or 0. The row that comes in repeats the nearest
// of its field.
//
// Where chroma has half as many rows, its own row is too long a step. It is brought back by a
// quarter of the way to the next row of its field.
kernel void shift_rows(PLANE(out), PLANE(in), int shift, int is_subsampled) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        const int ahead = y + shift, behind = y - shift;
        vsample moved = load(in, x, ahead < 0 || ahead >= in.height ? behind : ahead);
        if (is_subsampled && behind >= 0 && behind < in.height) {
            moved = TO(SAMPLE, (TO(int, moved) * 3 + TO(int, load(in, x, behind)) + 2) >> 2);
        }
        store(out, x, y, moved);
    }
}
