// The GPU schedule of user.cl.

INLINE void clstream_store(const clstream_Context *ctx, int component, int x, int y, float code) {
    ROW(&ctx->out, component, y)[x] = (SAMPLE)(int)CLAMPED(code + 0.5f, 0.0f, ctx->peak);
}

// A work-item computes the pixels that share one chroma sample.
INLINE void clstream_run(clstream_Context *ctx, Frame frame) {
    const int column = get_global_id(0), row = get_global_id(1);
    if (column * HSUB >= ctx->width || row * VSUB >= ctx->height) return;
    float4 mean = 0.0f;
    for (int i = 0; i < HSUB * VSUB; i++) {
        const int x = min(column * HSUB + i % HSUB, ctx->width - 1);
        const int y = min(row * VSUB + i / HSUB, ctx->height - 1);
        const float4 result = pixel(frame, x, y), input = read_pixel(frame, x, y);
        const float4 colour = LIMITED(float4, result, input, ctx->minimum);
        clstream_store(ctx, 0, x, y, WEIGHTED(ctx->encode.s0123, colour.x, colour.y, colour.z));
        if (COMPONENTS > 3) clstream_store(ctx, 3, x, y, colour.w * ctx->peak);
        mean += colour * (1.0f / (HSUB * VSUB));
    }
    if (COMPONENTS == 1) return;
    clstream_store(ctx, 1, column, row, WEIGHTED(ctx->encode.s4567, mean.x, mean.y, mean.z));
    clstream_store(ctx, 2, column, row, WEIGHTED(ctx->encode.s89ab, mean.x, mean.y, mean.z));
}
