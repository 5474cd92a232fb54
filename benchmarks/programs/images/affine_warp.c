/* Rotates and scales a grey image with bilinear sampling, then blends it over a background. */
#include <stdint.h>

#define EXPECTED 0xe8bba7a6u
#define W 24
#define H 20

typedef struct {
    uint8_t *pixels;
    int width, height, stride;
} Image;

typedef struct {
    int32_t xx, xy, x0, yx, yy, y0; /* Q16 */
} Affine;

uint8_t source_pixels[H * W], warped_pixels[H * W], copied_pixels[H * W], screen[H * W];
Image source = {source_pixels, W, H, W};
Image warped = {warped_pixels, W, H, W};
Image copied = {copied_pixels, W, H, W};
Affine turn = {56756, -32768, 400000, 32768, 56756, -290000};
Affine identity = {65536, 0, 0, 0, 65536, 0};
uint8_t opacity = 180;

volatile uint32_t affine_warp_seed = 42421u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void affine_warp_init(void)
{
    rng_state = affine_warp_seed;
    _Pragma("loopbound min 480 max 480")
    for (int i = 0; i < H * W; i++) {
        source_pixels[i] = (uint8_t)(((i % W / 4 + i / W / 4) & 1) * 160 + next_random() % 64);
        screen[i] = (uint8_t)(i / 2);
    }
}

static void warp(const Image *to, const Image *from, const Affine *m, uint8_t border)
{
    _Pragma("loopbound min 20 max 20")
    for (int y = 0; y < to->height; y++) {
        _Pragma("loopbound min 24 max 24")
        for (int x = 0; x < to->width; x++) {
            int32_t u = m->xx * x + m->xy * y + m->x0;
            int32_t v = m->yx * x + m->yy * y + m->y0;
            int column = u >> 16, row = v >> 16, value = border;

            if (column >= 0 && row >= 0 && column < from->width - 1 && row < from->height - 1) {
                const uint8_t *p = from->pixels + row * from->stride + column;
                int fx = (u >> 8) & 255, fy = (v >> 8) & 255;
                int top = p[0] * (256 - fx) + p[1] * fx;
                int bottom = p[from->stride] * (256 - fx) + p[from->stride + 1] * fx;
                value = (top * (256 - fy) + bottom * fy + 32768) >> 16;
            }
            to->pixels[y * to->stride + x] = (uint8_t)value;
        }
    }
}

void _Pragma("entrypoint") affine_warp_run(void)
{
    warp(&warped, &source, &turn, 16);
    warp(&copied, &source, &identity, 0);
    _Pragma("loopbound min 480 max 480")
    for (int i = 0; i < H * W; i++) {
        screen[i] =
            (uint8_t)((warped_pixels[i] * opacity + screen[i] * (255 - opacity) + 127) / 255);
    }
}

int main(void)
{
    uint32_t sum = 0;

    affine_warp_init();
    affine_warp_run();
    _Pragma("loopbound min 19 max 19")
    for (int y = 0; y < H - 1; y++) {
        _Pragma("loopbound min 23 max 23")
        for (int x = 0; x < W - 1; x++) {
            if (copied_pixels[y * W + x] != source_pixels[y * W + x]) {
                return 1;
            }
        }
    }
    _Pragma("loopbound min 480 max 480")
    for (int i = 0; i < H * W; i++) {
        sum += (sum << 5) + (uint32_t)screen[i];
    }
    return sum != EXPECTED;
}
