// Blends one component of an image into a plane. The image's planes, `colour` and the 8-bit
// `alpha_mask`, are placed at `corner`.

#include "colour.cl"

#define FOR_IMAGE PLANE(out), PLANE(in), PLANE(colour), PLANE(alpha_mask), int2 corner

INLINE bool misses(const Plane alpha_mask, int x, int y) {
    return y < 0 || y >= alpha_mask.height || x <= -LANES || x >= alpha_mask.width;
}

// Returns `inside` in the lanes that lie over a plane whose column `x` is under the first lane.
#define WHERE_OVER(T, plane, x, inside, outside)                                        \
    (LIKELY((x) >= 0 && (x) <= (plane).width - LANES)                                   \
         ? (inside)                                                                     \
         : (TO(T, lane_numbers()) >= (JOIN(v, T))((T)max(-(x), 0))) &                   \
               (TO(T, lane_numbers()) < (JOIN(v, T))((T)min((plane).width - (x), LANES))) \
               ? (inside)                                                               \
               : (outside))

INLINE vfloat opacity_at(const Plane alpha, int x, int y, bool is_opaque) {
    const vuchar opacity = is_opaque ? (vuchar)(255) : LOAD(uchar, alpha, x, y);
    return TO(float, WHERE_OVER(uchar, alpha, x, opacity, (vuchar)(0))) * (1.0f / 255);
}

INLINE vsample blended(vsample video, vfloat image, vfloat weight) {
    return TO(SAMPLE, TO(int, TO(float, video) + (image - TO(float, video)) * weight + 0.5f));
}

// The image is opaque, and `alpha_mask` is not read.
kernel void paste(FOR_IMAGE) {
    OPEN(out); OPEN(in); OPEN(colour);
    FOR_EACH_VECTOR(x, y, out) {
        const int image_x = x - corner.x, image_y = y - corner.y;
        vsample video = load(in, x, y);
        if (!misses(colour, image_x, image_y)) {
            const vsample image = load(colour, image_x, image_y);
            video = WHERE_OVER(SAMPLE, colour, image_x, image, video);
        }
        store(out, x, y, video);
    }
}

kernel void over_opaque(FOR_IMAGE) {
    OPEN(out); OPEN(in); OPEN(colour); OPEN(alpha_mask);
    FOR_EACH_VECTOR(x, y, out) {
        const int image_x = x - corner.x, image_y = y - corner.y;
        vsample video = load(in, x, y);
        if (!misses(alpha_mask, image_x, image_y)) {
            video = blended(video, load_as_float(colour, image_x, image_y),
                            opacity_at(alpha_mask, image_x, image_y, false));
        }
        store(out, x, y, video);
    }
}

// Blends with video that has its own `alpha` plane. That plane is full size, so it is averaged over
// the pixels of each subsampled sample.
kernel void with_translucent(FOR_IMAGE, PLANE(alpha), int is_behind, int is_opaque) {
    OPEN(out); OPEN(in); OPEN(colour); OPEN(alpha_mask); OPEN(alpha);
    FOR_EACH_VECTOR(x, y, out) {
        const int image_x = x - corner.x, image_y = y - corner.y;
        vsample video = load(in, x, y);
        if (!misses(alpha_mask, image_x, image_y)) {
            const Patch patch = load_patch(alpha, x, y);
            vfloat own = 0.0f;
            FOR_EACH_IN_PATCH(row, column) own += patch.at[row][column] * (1.0f / (PEAK * HSUB * VSUB));
            const vfloat image = opacity_at(alpha_mask, image_x, image_y, is_opaque);
            const vfloat through = image - image * own;
            const vfloat weight = (is_behind ? through : image) / vmax(own + through, (vfloat)(1e-6f));
            video = blended(video, load_as_float(colour, image_x, image_y), weight);
        }
        store(out, x, y, video);
    }
}

// Makes an 8-bit `alpha_mask` of an alpha plane, with the mean over the pixels of each sample.
kernel void coverage(PLANE(out), PLANE(alpha)) {
    OPEN(out); OPEN(alpha);
    FOR_EACH_VECTOR(x, y, out) {
        const Patch patch = load_patch(alpha, x, y);
        vfloat sum = 0.0f;
        FOR_EACH_IN_PATCH(row, column) sum += patch.at[row][column];
        store_result(out, x, y, as_result(sum * (255.0f / (PEAK * HSUB * VSUB))));
    }
}
