// Turns a rectangle of the picture, or all of it, into coarse squares.

#pragma clstream space yuv
#pragma clstream param size default=16 min=1 max=1024  // A square's side, in pixels

// The rectangle, in shares of the picture's width and height.
#pragma clstream param left default=0 min=0 max=1
#pragma clstream param top default=0 min=0 max=1
#pragma clstream param right default=1 min=0 max=1
#pragma clstream param bottom default=1 min=0 max=1

int middle_of_square(int position, int size) {
    int square = (position + 0.5f) * (1.0f / size);
    return square * size + size / 2;
}

float4 pixel(Frame frame, int x, int y) {
    if (x >= frame.params.left * frame.width && x < frame.params.right * frame.width &&
        y >= frame.params.top * frame.height && y < frame.params.bottom * frame.height) {
        int size = frame.params.size;
        return read_pixel(frame, middle_of_square(x, size), middle_of_square(y, size));
    }
    return read_pixel(frame, x, y);
}
