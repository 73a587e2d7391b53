// Interpolates the rows of the missing field from the current field and from the previous and next
// frames. The method is bwdif's if BWDIF is 1, and otherwise yadif's.

// SUM is the narrowest type that holds a sum of a few samples.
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

// The position of a vector of samples to interpolate, and the rows above and below it. `is_inner`
// says that it is far from the picture's edges and the stream's ends, so no load needs a check.
typedef struct {
    int x, y, above, below;
    bool is_inner;
} MissingSample;

// The horizontal radius that the method reads.
#define RADIUS (BWDIF ? 0 : 3)

// Whether bwdif has only one field to go by. That is so at either end of the stream, where a frame
// stands in for its missing neighbour.
INLINE bool is_alone(const Frames f) {
    return BWDIF && f.early.first_row == f.late.first_row;
}

INLINE vsample fetch(const Plane plane, const MissingSample site, int dx, int y) {
    if (site.is_inner) return READ(SAMPLE, global, ROW(sample, plane, y) + site.x + dx);
    return load(plane, site.x + dx, y);
}

INLINE vsample at(const Plane plane, const MissingSample site, int y) {
    return fetch(plane, site, 0, y);
}

// These helpers avoid widening, because a vector register holds the most lanes of the sample's own
// type.

INLINE vsample saturating_sub(vsample a, vsample b) {
    return vmax(a, b) - b;
}

INLINE vsample saturating_add(vsample a, vsample b) {
    return a + vmin(b, (vsample)(~a));
}

INLINE vsample abs_delta(vsample a, vsample b) {
    return vmax(a, b) - vmin(a, b);
}

// The mean, rounded down.
INLINE vsample mean(vsample a, vsample b) {
    return (a & b) + ((a ^ b) >> 1);
}

INLINE vsample limited(vsample v, vsample centre, vsample max_deviation) {
    return vclamp(v, saturating_sub(centre, max_deviation), saturating_add(centre, max_deviation));
}

INLINE vsample change(const Plane a, const Plane b, const MissingSample site, int y) {
    return abs_delta(at(a, site, y), at(b, site, y));
}

INLINE vsample mean_in_time(const Frames f, const MissingSample site, int y) {
    return mean(at(f.early, site, y), at(f.late, site, y));
}

// Measures the motion at a site. It limits how far the result may deviate from the temporal mean.
INLINE vsample motion(const Frames f, const MissingSample site) {
    const int top = site.above, bottom = site.below;
    const vsample before =
        mean(change(f.previous, f.current, site, top), change(f.previous, f.current, site, bottom));
    const vsample after =
        mean(change(f.next, f.current, site, top), change(f.next, f.current, site, bottom));
    return vmax((vsample)(change(f.early, f.late, site, site.y) >> 1), vmax(before, after));
}

// The spatial check: measures how far the missing field would stand out from the rows around it,
// which is what combing looks like.
INLINE vsample combing(const Frames f, const MissingSample site) {
    const vsample top = at(f.current, site, site.above), bottom = at(f.current, site, site.below);
    const vsample own = mean_in_time(f, site, site.y);
    const vsample higher = mean_in_time(f, site, 2 * site.above - site.y);
    const vsample lower = mean_in_time(f, site, 2 * site.below - site.y);
    const vsample brighter =
        vmin(saturating_sub(own, vmax(top, bottom)), vmax(saturating_sub(higher, top), saturating_sub(lower, bottom)));
    const vsample darker =
        vmin(saturating_sub(vmin(top, bottom), own), vmax(saturating_sub(top, higher), saturating_sub(bottom, lower)));
    return vmax(brighter, darker);
}

#if BWDIF

INLINE vint sum_of_rows(const Plane plane, const MissingSample site, int first, int second) {
    return TO(int, TO(SUM, at(plane, site, first)) + TO(SUM, at(plane, site, second)));
}

INLINE vsum sum_in_time(const Frames f, const MissingSample site, int y) {
    return TO(SUM, at(f.early, site, y)) + TO(SUM, at(f.late, site, y));
}

INLINE vint cubic(vint near, vint far) {
    return 5077 * near - 981 * far;
}

INLINE vsample from_own_field(const Plane current, const MissingSample site) {
    const int higher = site.y >= 3 ? site.y - 3 : site.below;
    const int lower = site.y + 3 < current.height ? site.y + 3 : site.above;
    const vint near = sum_of_rows(current, site, site.above, site.below);
    return saturated(int, cubic(near, sum_of_rows(current, site, higher, lower)) >> 13);
}

#if EXTENSIONS && defined(__AVX2__) && LANES == 32 && DEPTH == 8
#define IN_AVX2
#include "interlace/bwdif_avx2.cl"
#endif

// Where the picture has more detail than motion, the other fields give the high frequencies.
INLINE vsample estimate(const Frames f, const MissingSample site) {
    const int y = site.y;
    const vint near = sum_of_rows(f.current, site, site.above, site.below);
    if (!site.is_inner && (y < 4 || y + 4 >= f.current.height)) return TO(SAMPLE, near >> 1);
    const vsample detail = abs_delta(at(f.current, site, y - 1), at(f.current, site, y + 1));
    const vsample temporal_change = change(f.early, f.late, site, y);
#ifdef IN_AVX2
    return estimate_in_avx2(f, site, TO(uchar, detail > temporal_change));
#else
    const vint far = sum_of_rows(f.current, site, y - 3, y + 3);
    const vint high = 5570 * TO(int, sum_in_time(f, site, y))
                    - 3801 * TO(int, sum_in_time(f, site, y - 2) + sum_in_time(f, site, y + 2))
                    + 1016 * TO(int, sum_in_time(f, site, y - 4) + sum_in_time(f, site, y + 4));
    const vsum blended = TO(SUM, ((high >> 2) + 4309 * near - 213 * far) >> 13);
    const vsum plain = TO(SUM, cubic(near, far) >> 13);
    return detail > temporal_change ? saturated(SUM, blended) : saturated(SUM, plain);
#endif
}

INLINE vsample rebuild(const Frames f, const MissingSample site, int checks_combing) {
    if (!site.is_inner && is_alone(f)) return from_own_field(f.current, site);
    const vsample none = (vsample)(0);
    vsample max_deviation = motion(f, site);
    if (site.is_inner || (site.y >= 2 && site.y + 2 < f.current.height)) {
        max_deviation = max_deviation == none ? none : vmax(max_deviation, combing(f, site));
    }
    return limited(estimate(f, site), mean_in_time(f, site, site.y), max_deviation);
}

#else

// Sets `result` to VALUE(i, j) for the samples top[i] and bottom[j] around which the two rows agree
// best, if their MISMATCH is below `best`. A shallower direction is considered only if the steeper
// one on that side was the best so far.
#define SEARCH_DIRECTIONS(T, MISMATCH, VALUE, best, result)                           \
    UNROLL for (int direction = -1; direction <= 1; direction += 2) {                 \
        T to_beat = best;                                                             \
        UNROLL for (int steps = 1; steps <= 2; steps++) {                             \
            const int i = RADIUS + direction * steps, j = RADIUS - direction * steps; \
            const T mismatch = MISMATCH(i, j);                                        \
            result = mismatch < to_beat ? VALUE(i, j) : result;                       \
            best = mismatch < to_beat ? mismatch : best;                              \
            to_beat = mismatch < to_beat ? mismatch : (T)(0);                         \
        }                                                                             \
    }

// Edge-directed interpolation: the mean of two samples along the direction in which the rows above
// and below agree best.
INLINE vsample estimate(const Plane current, const MissingSample site) {
    vsample top[2 * RADIUS + 1], bottom[2 * RADIUS + 1];
    UNROLL for (int i = 0; i <= 2 * RADIUS; i++) {
        top[i] = fetch(current, site, i - RADIUS, site.above);
        bottom[i] = fetch(current, site, i - RADIUS, site.below);
    }
#define DELTA(i, j) abs_delta(top[i], bottom[j])

#if EXTENSIONS && DEPTH == 8
    // Saturated bytes give the same choice as exact sums, unless the upright mismatch saturates.
#define BYTE_MISMATCH(i, j) saturating_add(saturating_add(DELTA(i - 1, j - 1), DELTA(i, j)), DELTA(i + 1, j + 1))
#define BYTE_MEAN(i, j) mean(top[i], bottom[j])
    if (site.is_inner && LIKELY(__builtin_reduce_max(BYTE_MISMATCH(RADIUS, RADIUS)) < PEAK)) {
        vsample best = saturating_sub(BYTE_MISMATCH(RADIUS, RADIUS), (vsample)(1));
        vsample result = BYTE_MEAN(RADIUS, RADIUS);
        SEARCH_DIRECTIONS(vsample, BYTE_MISMATCH, BYTE_MEAN, best, result)
        return result;
    }
#endif

#define WIDE_MISMATCH(i, j) (TO(SUM, DELTA(i - 1, j - 1)) + TO(SUM, DELTA(i, j)) + TO(SUM, DELTA(i + 1, j + 1)))
#define WIDE_SUM(i, j) (TO(SUM, top[i]) + TO(SUM, bottom[j]))
    const vsum upright = WIDE_SUM(RADIUS, RADIUS);
    vsum best = WIDE_MISMATCH(RADIUS, RADIUS) - (vsum)(1), sum = upright;
    SEARCH_DIRECTIONS(vsum, WIDE_MISMATCH, WIDE_SUM, best, sum)
    if (!site.is_inner) {
        const vsum lane = TO(SUM, lane_numbers());
        sum = lane < (vsum)((SUM)(RADIUS - site.x)) ? upright : sum;
        sum = lane < (vsum)((SUM)(current.width - RADIUS - site.x)) ? sum : upright;
    }
    return TO(SAMPLE, sum >> 1);
}

INLINE vsample rebuild(const Frames f, const MissingSample site, int checks_combing) {
    vsample max_deviation = motion(f, site);
    if (checks_combing && (site.is_inner || (site.y != 1 && site.y + 2 != f.current.height))) {
        max_deviation = vmax(max_deviation, combing(f, site));
    }
    return limited(estimate(f.current, site), mean_in_time(f, site, site.y), max_deviation);
}

#endif

INLINE void copy_row(const Plane out, const Plane in, int first, int end, int y) {
    for (int x = first; x < end && y < out.height; x += LANES) store(out, x, y, load(in, x, y));
}

// A CPU's hardware prefetcher does not follow this many rows at once.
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
        for (; is_ordinary && x >= RADIUS && x + LANES + RADIUS <= end; x += LANES) {
            const MissingSample inner = {x, y, y - 1, y + 1, true};
            prefetch_rows(out, f, x, y);
            WRITE(SAMPLE, global, ROW(sample, out, y) + x, rebuild(f, inner, checks_combing));
        }
        const MissingSample outer = {x, y, above, below, false};
        if (x < end) store(out, x, y, rebuild(f, outer, checks_combing));
    }
}

// `field.x` is the parity of the rows to interpolate, or -1 to copy the frame. `field.y` says
// whether the field being shown is the frame's second. The grid covers pairs of rows.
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
