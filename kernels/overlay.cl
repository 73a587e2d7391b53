// Blends one component of a still image into a plane.
//
// The image's planes, `colour` and the 8-bit `cover`, start at `corner`. They have a transparent
// rim, which clamped loads repeat for everything outside.

#include "colour.cl"

#define FOR_IMAGE PLANE(out), PLANE(in), PLANE(colour), PLANE(cover), int2 corner

INLINE bool misses(const Plane cover, int x, int y) {
    return y < 0 || y >= cover.height || x <= -LANES || x >= cover.width;
}

INLINE vfloat opacity_at(const Plane alpha, int x, int y) {
    return TO(float, LOAD(uchar, alpha, x, y)) * (1.0f / 255);
}

INLINE vsample blended(vsample video, vfloat image, vfloat share) {
    return as_result(TO(float, video) + (image - TO(float, video)) * share);
}

kernel void over_opaque(FOR_IMAGE) {
    OPEN(out); OPEN(in); OPEN(colour); OPEN(cover);
    FOR_EACH_VECTOR(x, y, out) {
        const int across = x - corner.x, down = y - corner.y;
        vsample video = load(in, x, y);
        if (!misses(cover, across, down)) {
            video = blended(video, load_as_float(colour, across, down), opacity_at(cover, across, down));
        }
        store(out, x, y, video);
    }
}

// `alpha` is the video's, and has a patch for each sample of the plane.
kernel void with_translucent(FOR_IMAGE, PLANE(alpha), int is_behind) {
    OPEN(out); OPEN(in); OPEN(colour); OPEN(cover); OPEN(alpha);
    FOR_EACH_VECTOR(x, y, out) {
        const int across = x - corner.x, down = y - corner.y;
        vsample video = load(in, x, y);
        if (!misses(cover, across, down)) {
            const Patch patch = load_patch(alpha, x, y);
            vfloat own = 0.0f;
            FOR_EACH_PLACE(row, column) own += patch.at[row][column] * (1.0f / (255 * ACROSS * DOWN));
            const vfloat image = opacity_at(cover, across, down), through = image - image * own;
            const vfloat share = (is_behind ? through : image) / vmax(own + through, (vfloat)(1e-6f));
            video = blended(video, load_as_float(colour, across, down), share);
        }
        store(out, x, y, video);
    }
}
