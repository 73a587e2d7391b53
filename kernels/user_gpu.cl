// The GPU schedule of user.cl.

INLINE void clstream_store(const clstream_Job *job, int component, int x, int y, float code) {
    ROW(&job->out, component, y)[x] = (SAMPLE)(int)CLAMPED(code + 0.5f, 0.0f, job->peak);
}

// The pixels over one chroma sample.
INLINE void clstream_run(clstream_Job *job, Frame frame) {
    const int column = get_global_id(0), row = get_global_id(1);
    if (column * ACROSS >= job->width || row * DOWN >= job->height) return;
    float4 mean = 0.0f;
    for (int i = 0; i < ACROSS * DOWN; i++) {
        const int x = min(column * ACROSS + i % ACROSS, job->width - 1);
        const int y = min(row * DOWN + i / ACROSS, job->height - 1);
        const float4 result = pixel(frame, x, y), input = read_pixel(frame, x, y);
        const float4 colour = LIMITED(float4, result, input, job->least);
        clstream_store(job, 0, x, y, WEIGHTED(job->encode.s0123, colour.x, colour.y, colour.z));
        if (COMPONENTS > 3) clstream_store(job, 3, x, y, colour.w * job->peak);
        mean += colour * (1.0f / (ACROSS * DOWN));
    }
    if (COMPONENTS == 1) return;
    clstream_store(job, 1, column, row, WEIGHTED(job->encode.s4567, mean.x, mean.y, mean.z));
    clstream_store(job, 2, column, row, WEIGHTED(job->encode.s89ab, mean.x, mean.y, mean.z));
}
