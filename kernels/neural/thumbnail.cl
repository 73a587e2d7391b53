// Bilinear scaling to the size of a network's input, antialiased when it shrinks.

#include "neural/pixels.cl"

// The samples from `first` on, and before `centre + radius`, have weights that fall to zero at `radius`.
#define TENT(index, scale)                                                            \
    const float centre = (index + 0.5f) * scale - 0.5f, radius = scale > 1.0f ? scale : 1.0f; \
    const int first = (int)(centre - radius + 32769.0f) - 32768

INLINE void scale_column(const Plane out, const Plane in, int x, int y, float scale) {
    if (x >= out.width) return;
    TENT(y, scale);
    vfloat sum = 0.0f;
    float total = 0.0f;
    for (int row = first; row < centre + radius; row++) {
        const float weight = radius - (row < centre ? centre - row : row - centre);
        sum += load_as_float(in, x, row) * weight, total += weight;
    }
    STORE(float, out, x, y, sum * (1.0f / (total * PEAK)));
}

kernel void thumbnail_rows(PLANE(out0), PLANE(out1), PLANE(out2), PLANE(in0), PLANE(in1), PLANE(in2)) {
    OPEN(out0); OPEN(out1); OPEN(out2); OPEN(in0); OPEN(in1); OPEN(in2);
    const float scale = (float)in0.height / out0.height, chroma_scale = (float)in1.height / out0.height;
    FOR_EACH_VECTOR(x, y, out0) {
        scale_column(out0, in0, x, y, scale);
        scale_column(out1, in1, x, y, chroma_scale);
        scale_column(out2, in2, x, y, chroma_scale);
    }
}

// A CPU's work-item does a column of its strip at once, so that the rows share their weights.
#define ROWS (CPU_SCHEDULE ? STRIP_ROWS : 1)

// Scales these rows of two planes of one width, to their column `x`.
INLINE void scale_rows(private float2 *means, const Plane a, const Plane b, int x, int top, float scale) {
    TENT(x, scale);
    float total = 0.0f;
    for (int row = 0; row < ROWS; row++) means[row] = 0.0f;
    for (int column = first; column < centre + radius; column += LANES) {
        const vfloat offset = TO(float, column + lane_numbers()) - centre;
        const vfloat weight = vmax(radius - vmax(offset, -offset), (vfloat)(0.0f));
        total += lane_sum(weight);
        for (int row = 0; row < ROWS; row++) {
            means[row] += (float2)(lane_sum(LOAD(float, a, column, top + row) * weight),
                                   lane_sum(LOAD(float, b, column, top + row) * weight));
        }
    }
    for (int row = 0; row < ROWS; row++) means[row] *= 1.0f / total;
}

// The frame fills `width` columns, and as many rows as the inputs have. `matrix` has a row for each channel.
kernel void thumbnail(PLANE(tensor), PLANE(colours), PLANE(in0), PLANE(in1), PLANE(in2), int width, float16 matrix,
                      float4 black) {
    OPEN(tensor); OPEN(colours); OPEN(in0); OPEN(in1); OPEN(in2);
    const float scale = (float)in0.width / width, chroma_scale = (float)in1.width / width;
    const int top = get_global_id(1) * ROWS, rows = min(ROWS, tensor.height - top);
    for (int x = get_global_id(0); x < tensor.width / 4; x += get_global_size(0)) {
        float2 luma[ROWS], chroma[ROWS];
        if (x < width && top < in0.height) {
            scale_rows(luma, in0, in0, x, top, scale);
            scale_rows(chroma, in1, in2, x, top, chroma_scale);
        }
        for (int row = 0; row < rows; row++) {
            float4 colour = 0.0f, channels = black;
            if (x < width && top + row < in0.height) {
                colour = (float4)(luma[row].x, chroma[row], 0.0f);
                channels = matrix.s048c * colour.x + matrix.s159d * colour.y + matrix.s26ae * colour.z + matrix.s37bf;
            }
            PIXEL(float4, tensor, x, top + row) = channels;
            PIXEL(float4, colours, x, top + row) = colour;
        }
    }
}
