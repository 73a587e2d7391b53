// Rebuilds the rows of one field from the other, and from the frames before and after: by BWDIF's
// method or else yadif's.

// Holds a sum of a few samples.
#if DEPTH > 12
#define SUM int
#else
#define SUM short
#endif
typedef JOIN(v, SUM) vsum;

// `early` and `late` hold the missing field as it was just before and just after the one shown.
typedef struct {
    Plane previous, current, next, early, late;
} Frames;

// A vector to make. `is_inner` says that it is far from every edge of the picture and the stream.
typedef struct {
    int x, y, above, below;
    bool is_inner;
} Spot;

// In columns.
#define REACH (BWDIF ? 0 : 3)

// At either end of the stream, a frame stands in for its missing neighbour.
INLINE bool is_alone(const Frames f) {
    return BWDIF && f.early.first_row == f.late.first_row;
}

INLINE vsample fetch(const Plane plane, const Spot spot, int dx, int y) {
    if (spot.is_inner) return READ(SAMPLE, global, ROW(sample, plane, y) + spot.x + dx);
    return load(plane, spot.x + dx, y);
}

INLINE vsample at(const Plane plane, const Spot spot, int y) {
    return fetch(plane, spot, 0, y);
}

// These stay within a sample's type, of which a vector register holds most.

INLINE vsample excess(vsample a, vsample b) {
    return vmax(a, b) - b;
}

INLINE vsample gap(vsample a, vsample b) {
    return vmax(a, b) - vmin(a, b);
}

// Rounds down.
INLINE vsample mean(vsample a, vsample b) {
    return (a & b) + ((a ^ b) >> 1);
}

INLINE vsample limited(vsample v, vsample centre, vsample leeway) {
    return vclamp(v, excess(centre, leeway), (vsample)(centre + vmin(leeway, (vsample)(~centre))));
}

INLINE vsample change(const Plane a, const Plane b, const Spot spot, int y) {
    return gap(at(a, spot, y), at(b, spot, y));
}

INLINE vsample mean_in_time(const Frames f, const Spot spot, int y) {
    return mean(at(f.early, spot, y), at(f.late, spot, y));
}

// How far the result may be from the mean in time.
INLINE vsample motion(const Frames f, const Spot spot) {
    const int up = spot.above, down = spot.below;
    const vsample before = mean(change(f.previous, f.current, spot, up), change(f.previous, f.current, spot, down));
    const vsample after = mean(change(f.next, f.current, spot, up), change(f.next, f.current, spot, down));
    return vmax((vsample)(change(f.early, f.late, spot, spot.y) >> 1), vmax(before, after));
}

// How far the missing field would stand out from the rows around it, as a comb does.
INLINE vsample combing(const Frames f, const Spot spot) {
    const vsample up = at(f.current, spot, spot.above), down = at(f.current, spot, spot.below);
    const vsample own = mean_in_time(f, spot, spot.y);
    const vsample higher = mean_in_time(f, spot, 2 * spot.above - spot.y);
    const vsample lower = mean_in_time(f, spot, 2 * spot.below - spot.y);
    const vsample brighter = vmin(excess(own, vmax(up, down)), vmax(excess(higher, up), excess(lower, down)));
    const vsample darker = vmin(excess(vmin(up, down), own), vmax(excess(up, higher), excess(down, lower)));
    return vmax(brighter, darker);
}

#if BWDIF

INLINE vint sum_of_rows(const Plane plane, const Spot spot, int first, int second) {
    return TO(int, TO(SUM, at(plane, spot, first)) + TO(SUM, at(plane, spot, second)));
}

INLINE vsum sum_in_time(const Frames f, const Spot spot, int y) {
    return TO(SUM, at(f.early, spot, y)) + TO(SUM, at(f.late, spot, y));
}

INLINE vint cubic(vint near, vint far) {
    return 5077 * near - 981 * far;
}

INLINE vsample from_own_field(const Plane current, const Spot spot) {
    const int higher = spot.y >= 3 ? spot.y - 3 : spot.below;
    const int lower = spot.y + 3 < current.height ? spot.y + 3 : spot.above;
    const vint near = sum_of_rows(current, spot, spot.above, spot.below);
    return saturated(int, cubic(near, sum_of_rows(current, spot, higher, lower)) >> 13);
}

// Where the picture has more detail than motion, the other fields give the high frequencies.
INLINE vsample estimate(const Frames f, const Spot spot) {
    const int y = spot.y;
    const vint near = sum_of_rows(f.current, spot, spot.above, spot.below);
    if (!spot.is_inner && (y < 4 || y + 4 >= f.current.height)) return TO(SAMPLE, near >> 1);
    const vint far = sum_of_rows(f.current, spot, y - 3, y + 3);
    const vint high = 5570 * TO(int, sum_in_time(f, spot, y))
                    - 3801 * TO(int, sum_in_time(f, spot, y - 2) + sum_in_time(f, spot, y + 2))
                    + 1016 * TO(int, sum_in_time(f, spot, y - 4) + sum_in_time(f, spot, y + 4));
    const vsum blended = TO(SUM, ((high >> 2) + 4309 * near - 213 * far) >> 13);
    const vsum plain = TO(SUM, cubic(near, far) >> 13);
    const vsample detail = gap(at(f.current, spot, y - 1), at(f.current, spot, y + 1));
    return detail > change(f.early, f.late, spot, y) ? saturated(SUM, blended) : saturated(SUM, plain);
}

INLINE vsample rebuild(const Frames f, const Spot spot, int checks_combing) {
    if (!spot.is_inner && is_alone(f)) return from_own_field(f.current, spot);
    const vsample none = (vsample)(0);
    vsample leeway = motion(f, spot);
    if (spot.is_inner || (spot.y >= 2 && spot.y + 2 < f.current.height)) {
        leeway = leeway == none ? none : vmax(leeway, combing(f, spot));
    }
    return limited(estimate(f, spot), mean_in_time(f, spot, spot.y), leeway);
}

#else

// The mean of two samples along the direction in which the rows above and below agree best.
INLINE vsample estimate(const Plane current, const Spot spot) {
    vsample up[2 * REACH + 1], down[2 * REACH + 1];
    UNROLL for (int i = 0; i <= 2 * REACH; i++) {
        up[i] = fetch(current, spot, i - REACH, spot.above);
        down[i] = fetch(current, spot, i - REACH, spot.below);
    }
#define GAP(i, j) TO(SUM, gap(up[i], down[j]))
#define MISMATCH(i, j) (GAP(i - 1, j - 1) + GAP(i, j) + GAP(i + 1, j + 1))
    const vsum upright = TO(SUM, up[REACH]) + TO(SUM, down[REACH]);
    vsum best = MISMATCH(REACH, REACH) - (vsum)(1), sum = upright;
    UNROLL for (int side = -1; side <= 1; side += 2) {
        // A shallower direction counts only if the steeper one won.
        vsum to_beat = best;
        UNROLL for (int steps = 1; steps <= 2; steps++) {
            const int i = REACH + side * steps, j = REACH - side * steps;
            const vsum mismatch = MISMATCH(i, j);
            sum = mismatch < to_beat ? TO(SUM, up[i]) + TO(SUM, down[j]) : sum;
            best = mismatch < to_beat ? mismatch : best;
            to_beat = mismatch < to_beat ? mismatch : (vsum)(0);
        }
    }
    if (!spot.is_inner) {
        const vsum lane = TO(SUM, lane_numbers());
        sum = lane < (vsum)((SUM)(REACH - spot.x)) ? upright : sum;
        sum = lane < (vsum)((SUM)(current.width - REACH - spot.x)) ? sum : upright;
    }
    return TO(SAMPLE, sum >> 1);
}

INLINE vsample rebuild(const Frames f, const Spot spot, int checks_combing) {
    vsample leeway = motion(f, spot);
    if (checks_combing && (spot.is_inner || (spot.y != 1 && spot.y + 2 != f.current.height))) {
        leeway = vmax(leeway, combing(f, spot));
    }
    return limited(estimate(f.current, spot), mean_in_time(f, spot, spot.y), leeway);
}

#endif

INLINE void copy_row(const Plane out, const Plane in, int first, int end, int y) {
    for (int x = first; x < end && y < out.height; x += LANES) store(out, x, y, load(in, x, y));
}

// A CPU does not follow this many streams by itself.
INLINE void prefetch_rows(const Plane out, const Frames f, int x, int y) {
    PREFETCH(ROW(sample, f.previous, y + 5) + x);
    PREFETCH(ROW(sample, f.current, y + 5) + x);
    PREFETCH(ROW(sample, f.next, y + 5) + x);
    PREFETCH(ROW(sample, f.early, y + 6) + x);
    PREFETCH(ROW(sample, f.late, y + 6) + x);
    PREFETCH(ROW(sample, out, y + 2) + x);
    PREFETCH(ROW(sample, out, y + 3) + x);
}

INLINE void rebuild_row(const Plane out, const Frames f, int first, int end, int y, int checks_combing) {
    const int above = y > 0 ? y - 1 : 1, below = y + 1 < out.height ? y + 1 : y - 1;
    const bool is_ordinary = CPU_SCHEDULE && y >= 4 && y + 4 < out.height && !is_alone(f);
    for (int x = first; x < end; x += LANES) {
        for (; is_ordinary && x >= REACH && x + LANES + REACH <= end; x += LANES) {
            const Spot inner = {x, y, y - 1, y + 1, true};
            prefetch_rows(out, f, x, y);
            WRITE(SAMPLE, global, ROW(sample, out, y) + x, rebuild(f, inner, checks_combing));
        }
        const Spot outer = {x, y, above, below, false};
        if (x < end) store(out, x, y, rebuild(f, outer, checks_combing));
    }
}

// `field` is the parity of the rows to rebuild, or -1 for none, and whether the field shown is the
// frame's second. The grid covers pairs of rows.
kernel void deinterlace(PLANE(out), PLANE(previous), PLANE(current), PLANE(next), int2 field,
                        int checks_combing) {
    OPEN(out); OPEN(previous); OPEN(current); OPEN(next);
    Frames frames = {previous, current, next, previous, current};
    if (field.y) frames.early = current, frames.late = next;
    FOR_EACH_VECTOR_IN(x, pair, CPU_SCHEDULE ? 1 : out.width, (out.height + 1) / 2) {
        const int y = 2 * pair + (field.x & 1), end = CPU_SCHEDULE ? out.width : x + 1;
        copy_row(out, current, x, end, y ^ 1);
        if (field.x < 0 || out.height == 1) copy_row(out, current, x, end, y);
        else if (y < out.height) rebuild_row(out, frames, x, end, y, checks_combing);
    }
}
