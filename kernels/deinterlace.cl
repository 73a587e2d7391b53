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

// A vector to make. `is_inner` says that it is far enough from both ends of its row for any read.
typedef struct {
    int x, y, above, below;
    bool is_inner;
} Spot;

#define REACH 3

INLINE vsample fetch(const Plane plane, const Spot spot, int dx, int y) {
    if (CPU_SCHEDULE && spot.is_inner) return READ(SAMPLE, global, ROW(sample, plane, y) + spot.x + dx);
    return load(plane, spot.x + dx, y);
}

INLINE vsum value(const Plane plane, const Spot spot, int y) {
    return TO(SUM, fetch(plane, spot, 0, y));
}

INLINE vsum gap(vsample a, vsample b) {
    return TO(SUM, (vsample)(vmax(a, b) - vmin(a, b)));
}

INLINE vsum change(const Plane a, const Plane b, const Spot spot, int y) {
    return gap(fetch(a, spot, 0, y), fetch(b, spot, 0, y));
}

INLINE vsum sum_in_time(const Frames f, const Spot spot, int y) {
    return value(f.early, spot, y) + value(f.late, spot, y);
}

// How far the result may be from the mean over time.
INLINE vsum motion(const Frames f, const Spot spot) {
    const vsum own = change(f.early, f.late, spot, spot.y);
    const vsum before = change(f.previous, f.current, spot, spot.above) + change(f.previous, f.current, spot, spot.below);
    const vsum after = change(f.next, f.current, spot, spot.above) + change(f.next, f.current, spot, spot.below);
    return vmax(own, vmax(before, after)) >> 1;
}

// How far the mean over time would stand out from the rows around it, as a comb does.
INLINE vsum combing(const Frames f, const Spot spot, vsum mean) {
    const vsum up = value(f.current, spot, spot.above), down = value(f.current, spot, spot.below);
    const vsum higher = (sum_in_time(f, spot, 2 * spot.above - spot.y) >> 1) - up;
    const vsum lower = (sum_in_time(f, spot, 2 * spot.below - spot.y) >> 1) - down;
    const vsum most = vmax(mean - vmin(up, down), vmin(higher, lower));
    const vsum least = vmin(mean - vmax(up, down), vmax(higher, lower));
    return vmax(least, -most);
}

#if BWDIF

INLINE vint sum_of_rows(const Plane plane, const Spot spot, int first, int second) {
    return TO(int, value(plane, spot, first) + value(plane, spot, second));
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
INLINE vsum estimate(const Frames f, const Spot spot) {
    const int y = spot.y;
    const vint near = sum_of_rows(f.current, spot, spot.above, spot.below);
    if (y < 4 || y + 4 >= f.current.height) return TO(SUM, near >> 1);
    const vint far = sum_of_rows(f.current, spot, y - 3, y + 3);
    const vint high = 5570 * TO(int, sum_in_time(f, spot, y))
                    - 3801 * TO(int, sum_in_time(f, spot, y - 2) + sum_in_time(f, spot, y + 2))
                    + 1016 * TO(int, sum_in_time(f, spot, y - 4) + sum_in_time(f, spot, y + 4));
    const vsum blended = TO(SUM, ((high >> 2) + 4309 * near - 213 * far) >> 13);
    const vsum detail = gap(fetch(f.current, spot, 0, y - 1), fetch(f.current, spot, 0, y + 1));
    return detail > change(f.early, f.late, spot, y) ? blended : TO(SUM, cubic(near, far) >> 13);
}

INLINE vsample rebuild(const Frames f, const Spot spot, int checks_combing) {
    // At either end of the stream, the frame stands in for its missing neighbour.
    if (f.early.first_row == f.late.first_row) return from_own_field(f.current, spot);
    const vsum mean = sum_in_time(f, spot, spot.y) >> 1, none = (vsum)(0);
    vsum leeway = motion(f, spot);
    if (spot.y >= 2 && spot.y + 2 < f.current.height) {
        leeway = leeway == none ? none : vmax(leeway, combing(f, spot, mean));
    }
    return saturated(SUM, vclamp(estimate(f, spot), mean - leeway, mean + leeway));
}

#else

// The mean of two samples along the direction in which the rows above and below agree best.
INLINE vsum estimate(const Plane current, const Spot spot) {
    vsample up[2 * REACH + 1], down[2 * REACH + 1];
    UNROLL for (int i = 0; i <= 2 * REACH; i++) {
        up[i] = fetch(current, spot, i - REACH, spot.above);
        down[i] = fetch(current, spot, i - REACH, spot.below);
    }
#define MISMATCH(i, j) (gap(up[i - 1], down[j - 1]) + gap(up[i], down[j]) + gap(up[i + 1], down[j + 1]))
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
    return sum >> 1;
}

INLINE vsample rebuild(const Frames f, const Spot spot, int checks_combing) {
    const vsum mean = sum_in_time(f, spot, spot.y) >> 1;
    vsum leeway = motion(f, spot);
    if (checks_combing && spot.y != 1 && spot.y + 2 != f.current.height) {
        leeway = vmax(leeway, combing(f, spot, mean));
    }
    return TO(SAMPLE, vclamp(estimate(f.current, spot), mean - leeway, mean + leeway));
}

#endif

// `field` is the parity of the rows to rebuild, or -1 for none, and whether the field shown is the
// frame's second. The grid covers pairs of rows.
kernel void deinterlace(PLANE(out), PLANE(previous), PLANE(current), PLANE(next), int2 field,
                        int checks_combing) {
    OPEN(out); OPEN(previous); OPEN(current); OPEN(next);
    Frames frames = {previous, current, next, previous, current};
    if (field.y) frames.early = current, frames.late = next;
    FOR_EACH_VECTOR_IN(x, pair, out.width, (out.height + 1) / 2) {
        const int y = 2 * pair + (field.x & 1), kept = y ^ 1;
        if (kept < out.height) store(out, x, kept, load(current, x, kept));
        if (y >= out.height) continue;
        const int above = y > 0 ? y - 1 : 1, below = y + 1 < out.height ? y + 1 : y - 1;
        const Spot inner = {x, y, above, below, true}, outer = {x, y, above, below, false};
        if (field.x < 0 || out.height == 1) {
            store(out, x, y, load(current, x, y));
        } else if (CPU_SCHEDULE && x >= REACH * !BWDIF && x + LANES + REACH * !BWDIF <= out.width) {
            store(out, x, y, rebuild(frames, inner, checks_combing));
        } else {
            store(out, x, y, rebuild(frames, outer, checks_combing));
        }
    }
}
