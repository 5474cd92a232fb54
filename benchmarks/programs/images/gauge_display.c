/* Draws an instrument on a paged monochrome display from a list of commands: boxes, lines,
 * circles, filled triangles and digits, each clipped and in one of three ink modes. */
#include <stdint.h>

#define EXPECTED 0xd1d68da7u
#define WIDTH 64
#define HEIGHT 48
#define COMMANDS 10

enum ink { CLEAR, SET, TOGGLE };

enum shape { BOX, LINE, CIRCLE, TRIANGLE, NUMBER };

struct canvas {
    uint8_t *pages;
    int left, top, right, bottom;
    enum ink ink;
};

struct command {
    uint8_t shape, ink;
    int16_t p[6];
};

uint8_t framebuffer[HEIGHT / 8 * WIDTH];
struct canvas canvas = {framebuffer, 1, 1, WIDTH - 2, HEIGHT - 2, SET};
struct command scene[COMMANDS] = {
    {CIRCLE, SET, {24, 24, 22}},     {CIRCLE, SET, {24, 24, 3}},
    {LINE, SET, {24, 24, 9, 10}},    {LINE, SET, {0, 47, 63, 40}},
    {LINE, TOGGLE, {50, 2, 47, 45}}, {BOX, SET, {48, 0, 16, 9}},
    {NUMBER, CLEAR, {50, 2, 0}},     {TRIANGLE, SET, {52, 14, 63, 30, 46, 26}},
    {BOX, TOGGLE, {14, 32, 16, 9}},  {NUMBER, TOGGLE, {16, 34, 0}}};

/* Three columns of five dots for each digit. */
static const uint8_t font[10][3] = {{31, 17, 31}, {18, 31, 16}, {29, 21, 23}, {21, 21, 31},
                                    {7, 4, 31},   {23, 21, 29}, {31, 21, 29}, {1, 1, 31},
                                    {31, 21, 31}, {23, 21, 31}};

volatile uint32_t gauge_display_seed = 62016u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void gauge_display_init(void)
{
    rng_state = gauge_display_seed;
    scene[2].p[2] = (int16_t)(5 + next_random() % 38);
    scene[6].p[2] = (int16_t)(next_random() % 1000);
    scene[9].p[2] = (int16_t)(next_random() % 1000);
}

static inline void dot(const struct canvas *c, int x, int y)
{
    if (x < c->left || x > c->right || y < c->top || y > c->bottom) {
        return;
    }
    uint8_t *byte = &c->pages[(y >> 3) * WIDTH + x];
    uint8_t mask = (uint8_t)(1 << (y & 7));
    if (c->ink == SET) {
        *byte |= mask;
    } else if (c->ink == CLEAR) {
        *byte &= (uint8_t)~mask;
    } else {
        *byte ^= mask;
    }
}

static void box(const struct canvas *c, int x, int y, int width, int height)
{
    _Pragma("loopbound min 9 max 9")
    for (int j = 0; j < height; j++) {
        _Pragma("loopbound min 16 max 16")
        for (int i = 0; i < width; i++) {
            dot(c, x + i, y + j);
        }
    }
}

static void line(const struct canvas *c, int x, int y, int to_x, int to_y)
{
    int sx = x < to_x ? 1 : -1, sy = y < to_y ? 1 : -1;
    int dx = (to_x - x) * sx, dy = (to_y - y) * sy;
    int error = dx - dy;

    _Pragma("loopbound min 1 max 64")
    for (int n = dx > dy ? dx : dy; n >= 0; n--) {
        int twice = 2 * error;
        dot(c, x, y);
        if (twice > -dy) {
            error -= dy;
            x += sx;
        }
        if (twice < dx) {
            error += dx;
            y += sy;
        }
    }
}

static void circle(const struct canvas *c, int cx, int cy, int radius)
{
    int x = radius, decision = 1 - radius;

    _Pragma("loopbound min 3 max 16")
    for (int y = 0; y <= x; y++) {
        _Pragma("loopbound min 4 max 4")
        for (int quadrant = 0; quadrant < 4; quadrant++) {
            int u = quadrant & 1 ? -x : x, v = quadrant & 2 ? -y : y;
            dot(c, cx + u, cy + v);
            dot(c, cx + v, cy + u);
        }
        if (decision >= 0) {
            decision -= 2 * --x;
        }
        decision += 2 * y + 3;
    }
}

static int side(const int16_t *a, const int16_t *b, int x, int y)
{
    return (b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]);
}

/* The corners run clockwise from the top one, within ten dots of its column and 20 rows. */
static void triangle(const struct canvas *c, const int16_t *p)
{
    _Pragma("loopbound min 20 max 20")
    for (int j = 0; j < 20; j++) {
        _Pragma("loopbound min 21 max 21")
        for (int i = -10; i <= 10; i++) {
            int x = p[0] + i, y = p[1] + j;
            if ((side(p, p + 2, x, y) | side(p + 2, p + 4, x, y) | side(p + 4, p, x, y)) >= 0) {
                dot(c, x, y);
            }
        }
    }
}

static void number(const struct canvas *c, int x, int y, unsigned value)
{
    _Pragma("loopbound min 3 max 3")
    for (int place = 2; place >= 0; place--, value /= 10) {
        _Pragma("loopbound min 3 max 3")
        for (int i = 0; i < 3; i++) {
            _Pragma("loopbound min 5 max 5")
            for (int j = 0; j < 5; j++) {
                if (font[value % 10][i] & (1 << j)) {
                    dot(c, x + 4 * place + i, y + j);
                }
            }
        }
    }
}

void _Pragma("entrypoint") gauge_display_run(void)
{
    _Pragma("loopbound min 10 max 10")
    for (int n = 0; n < COMMANDS; n++) {
        const int16_t *p = scene[n].p;

        canvas.ink = (enum ink)scene[n].ink;
        switch (scene[n].shape) {
        case BOX:
            box(&canvas, p[0], p[1], p[2], p[3]);
            break;
        case LINE:
            line(&canvas, p[0], p[1], p[2], p[3]);
            break;
        case CIRCLE:
            circle(&canvas, p[0], p[1], p[2]);
            break;
        case TRIANGLE:
            triangle(&canvas, p);
            break;
        case NUMBER:
            number(&canvas, p[0], p[1], (unsigned)p[2]);
            break;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    gauge_display_init();
    gauge_display_run();

    /* Nothing is drawn outside the clip rectangle. */
    _Pragma("loopbound min 6 max 6")
    for (int page = 0; page < HEIGHT / 8; page++) {
        if (framebuffer[page * WIDTH] || framebuffer[page * WIDTH + WIDTH - 1]) {
            return 1;
        }
    }
    _Pragma("loopbound min 384 max 384")
    for (int i = 0; i < HEIGHT / 8 * WIDTH; i++) {
        sum += (sum << 5) + (uint32_t)framebuffer[i];
    }
    return sum != EXPECTED;
}
