/* Counts parts on a conveyor: cleans a binary image by opening it, labels the connected
 * regions and measures each. Merged labels are resolved by a tail-recursive search. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xd0e3c0b7u
#define W 32
#define H 20
#define LABELS 16
#define PARTS 6

struct blob {
    uint16_t area, sum_x, sum_y;
    uint8_t left, right;
};

uint32_t image[H];
struct blob blobs[LABELS];
int parts;

static uint32_t eroded[H], cleaned[H];
static uint8_t label[H][W], alias[LABELS];

volatile uint32_t blob_counter_seed = 62989u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void blob_counter_init(void)
{
    rng_state = blob_counter_seed;
    _Pragma("loopbound min 6 max 6")
    for (int p = 0; p < PARTS; p++) {
        int left = 1 + p % 3 * 10 + (int)(next_random() & 1), top = 1 + p / 3 * 9;
        /* An L whose foot points left, so that two labels must merge. */
        _Pragma("loopbound min 7 max 7")
        for (int y = 0; y < 7; y++) {
            image[top + y] |= (y < 3 + p % 2 ? 0xf0u : 0xffu) << left;
        }
    }
    _Pragma("loopbound min 5 max 5")
    for (int speck = 0; speck < 5; speck++) {
        uint32_t r = next_random();
        image[r % H] |= 1u << (r >> 11);
    }
}

static void morph(uint32_t *to, const uint32_t *from, bool grow)
{
    _Pragma("loopbound min 18 max 18")
    for (int y = 1; y < H - 1; y++) {
        uint32_t result = grow ? 0 : ~0u;
        _Pragma("loopbound min 3 max 3")
        for (int dy = -1; dy <= 1; dy++) {
            uint32_t row = from[y + dy];
            if (grow) {
                result |= row | row << 1 | row >> 1;
            } else {
                result &= row & row << 1 & row >> 1;
            }
        }
        to[y] = result;
    }
}

static unsigned follow(unsigned l)
{
    return alias[l] == l ? l : follow(alias[l]);
}

/* An alias is always a smaller label, so a chain visits no label twice. */
static unsigned resolve(unsigned l)
{
    _Pragma("marker lookup")
    l = follow(l);
    _Pragma("flowrestriction 1*follow <= 16*lookup")
    return l;
}

static void assign_labels(void)
{
    unsigned used = 0;

    _Pragma("loopbound min 19 max 19")
    for (int y = 1; y < H; y++) {
        _Pragma("loopbound min 31 max 31")
        for (int x = 1; x < W; x++) {
            if (!((cleaned[y] >> x) & 1)) {
                continue;
            }
            unsigned up = label[y - 1][x], left = label[y][x - 1];
            if (up && left && up != left) {
                up = resolve(up);
                left = resolve(left);
                alias[up > left ? up : left] = (uint8_t)(up > left ? left : up);
            } else if (!up && !left && used < LABELS - 1) {
                up = ++used;
                alias[up] = (uint8_t)up;
            }
            label[y][x] = (uint8_t)(up ? up : left);
        }
    }
}

void _Pragma("entrypoint") blob_counter_run(void)
{
    morph(eroded, image, false);
    morph(cleaned, eroded, true);
    assign_labels();
    _Pragma("loopbound min 15 max 15")
    for (int l = 1; l < LABELS; l++) {
        if (alias[l]) {
            alias[l] = (uint8_t)resolve((unsigned)l);
        }
    }
    _Pragma("loopbound min 20 max 20")
    for (int y = 0; y < H; y++) {
        _Pragma("loopbound min 32 max 32")
        for (int x = 0; x < W; x++) {
            if (label[y][x]) {
                struct blob *b = &blobs[alias[label[y][x]]];
                if (b->area++ == 0) {
                    b->left = b->right = (uint8_t)x;
                    parts++;
                }
                b->sum_x += x;
                b->sum_y += y;
                if (x < b->left) {
                    b->left = (uint8_t)x;
                }
                if (x > b->right) {
                    b->right = (uint8_t)x;
                }
            }
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    blob_counter_init();
    blob_counter_run();
    if (parts != PARTS) {
        return 1;
    }
    _Pragma("loopbound min 16 max 16")
    for (int l = 0; l < LABELS; l++) {
        sum = sum * 65599u + (uint32_t)blobs[l].area;
        sum = sum * 65599u + (uint32_t)(blobs[l].sum_x * 1024 + blobs[l].sum_y);
        sum = sum * 65599u + (uint32_t)(blobs[l].left * 256 + blobs[l].right);
    }
    return sum != EXPECTED;
}
