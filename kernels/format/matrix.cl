// Converts from one YUV matrix to another, such as from BT.601 to BT.709. Gray stays gray in any
// matrix, so the new chroma does not depend on luma, and luma only gains a term from its chroma.

#include "colour.cl"

// ONLY_ADDS says that luma keeps its range and depth. The term can then be rounded once for all its
// pixels, and added in 16-bit lanes.
#if ONLY_ADDS
typedef vshort Term;
#define as_term(v) TO(short, TO(int, (v) + (PEAK + 0.5f)) - PEAK)
#define store_luma(plane, x, y, own, term) store(plane, x, y, saturated(short, TO(short, own) + (term)))
#else
typedef vfloat Term;
#define as_term(v) (v)
#define store_luma(plane, x, y, own, term) store_floats(plane, x, y, TO(float, own) * map.s0 + (term))
#endif

kernel void change_matrix(PICTURE(out), PICTURE(in), float16 map) {
    OPEN_PICTURE(out); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, out.second) {
        const vfloat u = load_as_float(in.second, x, y), v = load_as_float(in.third, x, y);
        store_floats(out.second, x, y, u * map.s5 + (v * map.s6 + map.s7));
        store_floats(out.third, x, y, u * map.s9 + (v * map.sa + map.sb));

        const Term term = as_term(u * map.s1 + (v * map.s2 + map.s3));
        Term terms[2] = {term, term};
#if HSUB == 2
        terms[0].even = terms[0].odd = term.lo;
        terms[1].even = terms[1].odd = term.hi;
#endif
        FOR_EACH_IN_PATCH(row, part) {
            const int column = x * HSUB + part * LANES, line = y * VSUB + row;
            if (column >= out.first.width || line >= out.first.height) continue;
            PREFETCH(ROW(sample, in.first, line + 2 * VSUB) + column);
            store_luma(out.first, column, line, load(in.first, column, line), terms[part]);
        }
    }
}
