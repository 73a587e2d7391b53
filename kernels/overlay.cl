// Blends one component of a still image into a plane.
//
// The image's planes, `colour` and the 8-bit `alpha_mask`, are placed at `corner`. They have a
// transparent border, which clamped loads repeat for every position outside the image.

#include "colour.cl"

#define FOR_IMAGE PLANE(out), PLANE(in), PLANE(colour), PLANE(alpha_mask), int2 corner

INLINE bool misses(const Plane alpha_mask, int x, int y) {
    return y < 0 || y >= alpha_mask.height || x <= -LANES || x >= alpha_mask.width;
}

INLINE vfloat opacity_at(const Plane alpha, int x, int y) {
    return TO(float, LOAD(uchar, alpha, x, y)) * (1.0f / 255);
}

INLINE vsample blended(vsample video, vfloat image, vfloat weight) {
    return as_result(TO(float, video) + (image - TO(float, video)) * weight);
}

kernel void over_opaque(FOR_IMAGE) {
    OPEN(out); OPEN(in); OPEN(colour); OPEN(alpha_mask);
    FOR_EACH_VECTOR(x, y, out) {
        const int image_x = x - corner.x, image_y = y - corner.y;
        vsample video = load(in, x, y);
        if (!misses(alpha_mask, image_x, image_y)) {
            video = blended(video, load_as_float(colour, image_x, image_y),
                            opacity_at(alpha_mask, image_x, image_y));
        }
        store(out, x, y, video);
    }
}

// Blends with video that has its own `alpha` plane. That plane is full size, so it is averaged over
// the pixels of each subsampled sample.
kernel void with_translucent(FOR_IMAGE, PLANE(alpha), int is_behind) {
    OPEN(out); OPEN(in); OPEN(colour); OPEN(alpha_mask); OPEN(alpha);
    FOR_EACH_VECTOR(x, y, out) {
        const int image_x = x - corner.x, image_y = y - corner.y;
        vsample video = load(in, x, y);
        if (!misses(alpha_mask, image_x, image_y)) {
            const Patch patch = load_patch(alpha, x, y);
            vfloat own = 0.0f;
            FOR_EACH_IN_PATCH(row, column) own += patch.at[row][column] * (1.0f / (255 * HSUB * VSUB));
            const vfloat image = opacity_at(alpha_mask, image_x, image_y), through = image - image * own;
            const vfloat weight = (is_behind ? through : image) / vmax(own + through, (vfloat)(1e-6f));
            video = blended(video, load_as_float(colour, image_x, image_y), weight);
        }
        store(out, x, y, video);
    }
}
