// Field matching. A match is a way to weave a frame from one field of the current frame and one of
// a neighbour. The device chooses the match by itself, and keeps it in a `verdict`: a plane of two
// `int`s, the match and whether that is still combed.
//
// Everything is measured on the samples' top 8 bits.

#include "measure/strips.cl"

// These must agree with `Match` in fieldmatch/mod.rs.
enum { MATCH_P, MATCH_C, MATCH_N, MATCH_B, MATCH_U, MATCHES, OTHER_OF_P_AND_C = MATCHES };

typedef struct {
    Plane previous, current, next;
    int replaced;  // The parity of the rows that P and N take from a neighbour. B and U take the others.
    bool is_reversed;  // Whether the neighbours change places.
} Window;

#define WINDOW PLANE(previous), PLANE(current), PLANE(next), int2 parity
#define OPEN_WINDOW \
    OPEN(previous); OPEN(current); OPEN(next); const Window w = {previous, current, next, parity.x, parity.y}

#define IS_SET(flag) (*ROW(int, flag, 0) < 0)
#define BYTES(value) ((vuchar)((uchar)(value)))

INLINE vsample woven(const Window w, int match, int x, int y) {
    const bool is_kept = match == MATCH_C || (y & 1) != (w.replaced ^ (match >= MATCH_B));
    const bool looks_back = (match == MATCH_P || match == MATCH_B) != w.is_reversed;
    Plane from = w.current;
    from.first_row = is_kept ? from.first_row : looks_back ? w.previous.first_row : w.next.first_row;
    from.stride = is_kept ? from.stride : looks_back ? w.previous.stride : w.next.stride;
    return load(from, x, y);
}

INLINE vuchar top_bits(const Window w, int match, int x, int y) {
    return TO(uchar, woven(w, match, x, y) >> (vsample)(DEPTH - 8));
}

INLINE vshort level(const Window w, int match, int x, int y) {
    return TO(short, top_bits(w, match, x, y));
}

INLINE vshort magnitude(vshort v) {
    return vmax(v, (vshort)(-v));
}

// Gives `bits` in the lanes in which `test` holds, and 0 in the others.
#define BITS_IF(test, bits) (TO(uchar, test) & BYTES(bits))

INLINE bool has_any(vuchar bits) {
    uchar lanes[LANES], all = 0;
    WRITE(uchar, private, lanes, bits);
    FOR_EACH_LANE(lane) all |= lanes[lane];
    return all;
}

// ---- The match that fits better where two of them differ ----

#define SLIGHT 0x01
#define STRONG 0x10

// Marks where the replaced field of the match so far differs from the rival's. The bits are apart,
// so that nine marks can be added up. Row t + 1 is for the field's row t, between two empty rows.
kernel void mark_motion(PLANE(out), WINDOW, PLANE(verdict), int rival) {
    OPEN(out); OPEN_WINDOW; OPEN(verdict);
    const int match = *ROW(int, verdict, 0);
    FOR_EACH_VECTOR(x, row, out) {
        const int y = 2 * (row - 1) + w.replaced;
        const vuchar a = top_bits(w, match, x, y), b = top_bits(w, rival, x, y), gap = vmax(a, b) - vmin(a, b);
        const vuchar marks = BITS_IF(gap > BYTES(3), SLIGHT) | BITS_IF(gap > BYTES(19), STRONG);
        STORE(uchar, out, x, row, row == 0 || row == out.height - 1 ? BYTES(0) : marks);
    }
}

#define MOVING 1
#define TALL 2
#define FLAT 4

INLINE vuchar strong_nearby(const Plane marks, int x, int y) {
    vuchar all = 0;
    UNROLL for (int dx = -4; dx <= 4; dx++) all |= LOAD(uchar, marks, x + dx, y);
    return BITS_IF(all >= BYTES(STRONG), 0xff);
}

// Sorts the marks into areas: MOVING unless a mark is alone, TALL where strong ones span three rows
// of the field, and FLAT where they fill only two. Row t is for the field's row t, and the first
// and the last are empty.
kernel void find_areas(PLANE(out), PLANE(marks)) {
    OPEN(out); OPEN(marks);
    FOR_EACH_VECTOR(x, row, out) {
        const int y = row + 1;
        const vuchar own = LOAD(uchar, marks, x, y);
        vuchar counts = 0;
        UNROLL for (int dy = -1; dy <= 1; dy++) {
            UNROLL for (int dx = -1; dx <= 1; dx++) counts += LOAD(uchar, marks, x + dx, y + dy);
        }
        vuchar areas = own & BITS_IF((counts & BYTES(STRONG - 1)) > BYTES(1), MOVING);
        const vuchar is_dense = BITS_IF((own >= BYTES(STRONG)) & (counts >= BYTES(4 * STRONG)), 0xff);
        if (has_any(is_dense)) {
            const vuchar above = strong_nearby(marks, x, y - 1), below = strong_nearby(marks, x, y + 1);
            const vuchar is_tall =
                (above & (below | strong_nearby(marks, x, y - 2))) | (below & strong_nearby(marks, x, y + 2));
            areas |= is_dense & ((is_tall & BYTES(TALL)) | (~is_tall & BITS_IF(counts >= BYTES(6 * STRONG), FLAT)));
        }
        STORE(uchar, out, x, row, row == 0 || row == out.height - 1 ? BYTES(0) : areas);
    }
}

// Gives the misfits over `least` that lie in an area of this kind, and 0 for the others.
INLINE vushort within(vshort misfit, short least, vushort areas, ushort kind) {
    return TO(ushort, misfit & (misfit > (vshort)(least)) & ((areas & (vushort)(kind)) != (vushort)(0)));
}

// Sums, over each kind of area, how badly the replaced field fits the kept one: for the match so
// far in the lower half of the sums, and for the rival in the upper. It leaves out `margin` columns
// at each side, and the rows from `band.x` to `band.y`.
kernel void sum_misfits(PLANE(totals), WINDOW, PLANE(verdict), int rival, PLANE(areas), int margin, int2 band) {
    OPEN(totals); OPEN_WINDOW; OPEN(verdict); OPEN(areas);
    const int end = current.width - margin, pair[2] = {*ROW(int, verdict, 0), rival};
    Sums own = 0;
    FOR_EACH_ROW(step, areas.height - 2) {
        if (band.x != band.y && 2 * step + 2 >= band.x && 2 * step + 2 <= band.y) continue;
        const int y = 2 * step + 2 - w.replaced, row = step + 1 - w.replaced;
        FOR_EACH_SPAN(span, margin, end) {
            const vushort none = 0;
            vushort moving[2] = {none, none}, tall[2] = {none, none}, flat[2] = {none, none};
            ACROSS(x, span, end) {
                const vuchar found = LOAD(uchar, areas, x, row) | LOAD(uchar, areas, x, row + 1);
                if (!has_any(found)) continue;
                const vushort kinds = UP_TO(ushort, end, x, found);
                const vshort kept = level(w, MATCH_C, x, y - 1) + level(w, MATCH_C, x, y + 1) * (vshort)(4) +
                                    level(w, MATCH_C, x, y + 3);
                UNROLL for (int side = 0; side < 2; side++) {
                    const vshort replaced = level(w, pair[side], x, y) + level(w, pair[side], x, y + 2);
                    const vshort misfit = magnitude(replaced * (vshort)(3) - kept);
                    moving[side] += within(misfit, 23, kinds, MOVING);
                    tall[side] += within(misfit, 42, kinds, TALL);
                    flat[side] += within(misfit, 42, kinds, FLAT);
                }
            }
            own += (Sums)(SUM_OF_LANES(moving[0]), SUM_OF_LANES(tall[0]), SUM_OF_LANES(flat[0]), 0,
                          SUM_OF_LANES(moving[1]), SUM_OF_LANES(tall[1]), SUM_OF_LANES(flat[1]), 0);
        }
    }
    FINISH_SUMS(own);
}

#define MOST(pair) GREATER((pair).x, (pair).y)
#define LEAST(pair) LESSER((pair).x, (pair).y)

// The strong areas decide if they are clear enough, and the more there are the less clear they need
// be. Otherwise all the moving areas do.
kernel void choose_by_fit(PLANE(out), PLANE(verdict), int rival, PLANE(misfits)) {
    OPEN(out); OPEN(verdict); OPEN(misfits);
    if (get_global_id(0) > 0 || get_global_id(1) > 0) return;
    const Sums all = sums_of_rows(misfits, 0, misfits.height);
    const bool is_flat = MOST(all.s15) < 500 && MOST(all.s26) >= 500 && MOST(all.s26) > 3 * LEAST(all.s26);
    const long2 moving = (all.s04 + 3) / 6, strong = ((is_flat ? all.s26 : all.s15) + 3) / 6;
    const long most = MOST(strong), least = LEAST(strong);
    const bool is_clear = (most > 2 * least && (most >= 500 || (most > 150 && 200 * most > MOST(moving)))) ||
                          (most >= 1000 && 2 * most > 3 * least) || (most >= 2000 && 4 * most > 5 * least) ||
                          (most >= 4000 && most * GREATER(LEAST(moving), 1) > MOST(moving) * GREATER(least, 1));
    const long2 deciding = is_clear ? strong : moving;
    vstore2((int2)(deciding.x > deciding.y ? rival : *ROW(int, verdict, 0), 0), 0, ROW(int, out, 0));
}

// ---- The match with less combing. These kernels do nothing unless the flag `is_checked` is set. ----

// Sets a bit for each of the `matches` in which the sample stands out from the rows around it.
kernel void mark_combing(PLANE(out), PLANE(is_checked), WINDOW, int matches, int threshold) {
    OPEN(out); OPEN(is_checked); OPEN_WINDOW;
    if (!IS_SET(is_checked)) return;
    const vshort limit = (vshort)((short)threshold);
    FOR_EACH_VECTOR(x, y, out) {
        vuchar marks = 0;
        for (int match = 0; match < MATCHES; match++) {
            if (!(matches >> match & 1)) continue;
#define BESIDE(dy) level(w, match, x, y + (dy) < 0 || y + (dy) >= out.height ? y - (dy) : y + (dy))
            const vshort own = level(w, match, x, y), above = BESIDE(-1), below = BESIDE(1);
            const vshort ripple = own * (vshort)(4) - (above + below) * (vshort)(3) + BESIDE(-2) + BESIDE(2);
            const vshort step = vmin(magnitude(own - above), magnitude(own - below));
            marks |= BITS_IF((step > limit) & (magnitude(ripple) > limit * (vshort)(6)), 1 << match);
        }
        STORE(uchar, out, x, y, marks);
    }
}

// A chroma sample's marks count only if a neighbour has them too.
INLINE uchar supported(const Plane marks, int x, int y) {
    if (x < 1 || y < 1 || x > marks.width - 2 || y > marks.height - 2) return 0;
    uchar around = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) around |= dx || dy ? ROW(uchar, marks, y + dy)[x + dx] : 0;
    }
    return around & ROW(uchar, marks, y)[x];
}

// Adds chroma's marks to luma's. A row of subsampled chroma also reaches the further luma row of its field.
kernel void add_chroma(PLANE(out), PLANE(is_checked), PLANE(luma), PLANE(u), PLANE(v), int2 shifts) {
    OPEN(out); OPEN(is_checked); OPEN(luma); OPEN(u); OPEN(v);
    if (!IS_SET(is_checked)) return;
    FOR_EACH_VECTOR(x, y, out) {
        const int column = x >> shifts.x, row = y >> shifts.y;
        const int other = row + shifts.y * ((y % 4 == 1) - (y % 4 == 2));
        STORE(uchar, out, x, y, LOAD(uchar, luma, x, y) | BYTES(supported(u, column, row) | supported(v, column, row) |
                                                                 supported(u, column, other) | supported(v, column, other)));
    }
}

// A pixel is combed if it and those above and below it are marked.
INLINE vuchar combed(const Plane marks, int match, int x, int y) {
    const vuchar all = LOAD(uchar, marks, x, y - 1) & LOAD(uchar, marks, x, y) & LOAD(uchar, marks, x, y + 1);
    return all >> BYTES(match) & BYTES(y > 0 && y < marks.height - 1);
}

kernel void combing_in_strips(PLANE(out), PLANE(is_checked), PLANE(marks), int match, int rows) {
    OPEN(out); OPEN(is_checked); OPEN(marks);
    if (!IS_SET(is_checked)) return;
    SUM_STRIPS(out, x, y, rows, marks.height, combed(marks, match, x, y))
}

kernel void combing_in_blocks(PLANE(totals), PLANE(is_checked), PLANE(strips), int cell_width) {
    OPEN(totals); OPEN(is_checked); OPEN(strips);
    Totals own = NO_TOTALS;
    if (IS_SET(is_checked)) {
        FOR_EACH_BLOCK(column, strip, strips, cell_width) {
            const long count = block_sums(strips, cell_width, column, strip).y;
            own.w = GREATER(own.w, count);
        }
    }
    FINISH_TOTALS(own);
}

// Returns the most combed pixels in any block of a match. `blocks` has equally many rows for each.
INLINE long combing_of(const Plane blocks, int match) {
    const int rows = blocks.height / MATCHES;
    long most = 0;
    for (int y = match * rows; y < (match + 1) * rows; y++) most = GREATER(most, load_totals(blocks, y).w);
    return most;
}

// Each of the `count` rivals in turn takes over if it is clean and far less combed. With
// `keeps_combed`, a frame that no match mends stays as it came.
kernel void choose_by_combing(PLANE(out), PLANE(is_checked), PLANE(verdict), PLANE(blocks), global const int *rivals,
                              int count, int limit, int keeps_combed) {
    OPEN(out); OPEN(is_checked); OPEN(verdict); OPEN(blocks);
    if (get_global_id(0) > 0 || get_global_id(1) > 0) return;
    int match = *ROW(int, verdict, 0);
    bool is_combed = false;
    if (IS_SET(is_checked)) {
        long own = combing_of(blocks, match);
        for (int index = 0; index < count; index++) {
            const int rival = rivals[index] != OTHER_OF_P_AND_C ? rivals[index] : match == MATCH_P ? MATCH_C : MATCH_P;
            const long other = combing_of(blocks, rival);
            if (other < limit && own >= other + 30 && own > (own > limit ? 2 : 3) * other) match = rival, own = other;
        }
        is_combed = own >= limit;
    }
    vstore2((int2)(is_combed && keeps_combed ? MATCH_C : match, is_combed), 0, ROW(int, out, 0));
}

kernel void weave(PLANE(out), WINDOW, PLANE(verdict)) {
    OPEN(out); OPEN_WINDOW; OPEN(verdict);
    const int match = *ROW(int, verdict, 0);
    FOR_EACH_VECTOR(x, y, out) store(out, x, y, woven(w, match, x, y));
}
