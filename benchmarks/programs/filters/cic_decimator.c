/* Turns a one-bit sigma-delta stream into PCM: a third-order CIC decimator, then a droop
 * compensator. The integrators wrap around on purpose. */
#include <stdint.h>

#define EXPECTED 0x2e4727b7u
#define STAGES 3
#define RATIO 16
#define OUTPUTS 96

struct cic {
    uint32_t integrator[STAGES];
    uint32_t comb[STAGES];
};

uint8_t bitstream[OUTPUTS * RATIO / 8];
int16_t pcm[OUTPUTS];
int16_t droop[3] = {-3, 22, -3};
struct cic cic;

volatile uint32_t cic_decimator_seed = 38365u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void cic_decimator_init(void)
{
    rng_state = cic_decimator_seed;
    int32_t error = 0;
    _Pragma("loopbound min 1536 max 1536")
    for (int i = 0; i < OUTPUTS * RATIO; i++) {
        int32_t level = 500 + (int32_t)(next_random() & 15);
        int bit = error >= 0;
        error += level - (bit ? 1024 : -1024);
        bitstream[i >> 3] |= bit << (i & 7);
    }
}

static void integrate(struct cic *f, uint32_t x)
{
    _Pragma("loopbound min 3 max 3")
    for (int s = 0; s < STAGES; s++) {
        f->integrator[s] += x;
        x = f->integrator[s];
    }
}

static int32_t differentiate(struct cic *f)
{
    uint32_t x = f->integrator[STAGES - 1];
    _Pragma("loopbound min 3 max 3")
    for (int s = 0; s < STAGES; s++) {
        uint32_t delayed = f->comb[s];
        f->comb[s] = x;
        x -= delayed;
    }
    return (int32_t)x;
}

void _Pragma("entrypoint") cic_decimator_run(void)
{
    const uint8_t *in = bitstream;
    int32_t z1 = 0, z2 = 0;

    _Pragma("loopbound min 96 max 96")
    for (int n = 0; n < OUTPUTS; n++) {
        _Pragma("loopbound min 2 max 2")
        for (int b = 0; b < RATIO / 8; b++) {
            unsigned byte = *in++;
            _Pragma("loopbound min 8 max 8")
            for (int k = 0; k < 8; k++) {
                integrate(&cic, (byte >> k) & 1 ? 1u : 0xffffffffu);
            }
        }
        int32_t x = differentiate(&cic);
        pcm[n] = (int16_t)((droop[0] * x + droop[1] * z1 + droop[2] * z2) / 16);
        z2 = z1;
        z1 = x;
    }
}

int main(void)
{
    uint32_t sum = 0;

    cic_decimator_init();
    cic_decimator_run();

    /* Once settled, the output is the input level times the gain of 4096 / 1024. */
    _Pragma("loopbound min 88 max 88")
    for (int i = 8; i < OUTPUTS; i++) {
        if (pcm[i] < 1900 || pcm[i] > 2160) {
            return 1;
        }
    }
    _Pragma("loopbound min 96 max 96")
    for (int i = 0; i < OUTPUTS; i++) {
        sum = sum * 31u + (uint32_t)pcm[i];
    }
    return sum != EXPECTED;
}
