/* Converts stereo audio from 32 to 48 kHz with a three-phase polyphase filter, block by block,
 * with a balance control and saturation. */
#include <stdint.h>

#define EXPECTED 0xdc24a9c0u
#define UP 3
#define DOWN 2
#define TAPS 8
#define BLOCK 32
#define BLOCKS 4
#define OUT_FRAMES (BLOCK * BLOCKS * UP / DOWN)

typedef struct {
    int16_t left, right;
} frame_t;

typedef struct {
    frame_t history[TAPS];
    unsigned newest;
    int phase;
    int16_t left_gain, right_gain; /* Q12 */
} converter_t;

/* Q14; each phase sums to one. */
static const int16_t phases[UP][TAPS] = {{-40, 330, -1190, 3170, 15420, -1640, 390, -56},
                                         {-110, 760, -2760, 10302, 10302, -2760, 760, -110},
                                         {-56, 390, -1640, 15420, 3170, -1190, 330, -40}};

converter_t converter = {.left_gain = 4096, .right_gain = 5500};
frame_t input[BLOCK * BLOCKS], output[OUT_FRAMES];
int produced;
unsigned clipped;

volatile uint32_t rate_converter_seed = 25455u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void rate_converter_init(void)
{
    rng_state = rate_converter_seed;
    _Pragma("loopbound min 128 max 128")
    for (int i = 0; i < BLOCK * BLOCKS; i++) {
        input[i].left = 12000;
        input[i].right = (int16_t)((int32_t)next_random() - 32768);
    }
}

static int16_t saturate(int32_t x)
{
    if (x > INT16_MAX) {
        clipped++;
        return INT16_MAX;
    }
    if (x < INT16_MIN) {
        clipped++;
        return INT16_MIN;
    }
    return (int16_t)x;
}

static int convert(converter_t *c, frame_t *out, const frame_t *in, int frames)
{
    frame_t *first = out;

    _Pragma("loopbound min 32 max 32")
    for (int n = 0; n < frames; n++) {
        c->newest = (c->newest + 1) % TAPS;
        c->history[c->newest] = in[n];
        _Pragma("loopbound min 1 max 2")
        for (; c->phase < UP; c->phase += DOWN) {
            int32_t left = 1 << 13, right = 1 << 13;
            _Pragma("loopbound min 8 max 8")
            for (unsigned k = 0; k < TAPS; k++) {
                const frame_t *h = &c->history[(c->newest - k) % TAPS];
                left += h->left * phases[c->phase][k];
                right += h->right * phases[c->phase][k];
            }
            out->left = saturate((left >> 14) * c->left_gain >> 12);
            out->right = saturate((right >> 14) * c->right_gain >> 12);
            out++;
        }
        c->phase -= UP;
    }
    return (int)(out - first);
}

void _Pragma("entrypoint") rate_converter_run(void)
{
    _Pragma("loopbound min 4 max 4")
    for (int b = 0; b < BLOCKS; b++) {
        produced += convert(&converter, output + produced, input + b * BLOCK, BLOCK);
    }
}

int main(void)
{
    uint32_t sum = 0;

    rate_converter_init();
    rate_converter_run();
    _Pragma("loopbound min 192 max 192")
    for (int i = 0; i < OUT_FRAMES; i++) {
        if (produced != OUT_FRAMES || (i >= 2 * TAPS && output[i].left != 12000)) {
            return 1;
        }
        sum = sum * 65599u + (uint32_t)output[i].left;
        sum = sum * 65599u + (uint32_t)output[i].right;
    }
    sum = sum * 65599u + (uint32_t)clipped;
    return sum != EXPECTED;
}
