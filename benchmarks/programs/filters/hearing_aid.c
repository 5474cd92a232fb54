/* A hearing aid's signal path in Q15: a four-band crossover, an envelope follower and a
 * compressor for each band, a noise gate, and a limiter that looks ahead. */
#include <stdint.h>

#define EXPECTED 0x541d8952u
#define BANDS 4
#define BLOCK 48
#define BLOCKS 5
#define LOOKAHEAD 8
#define KNEES 5

struct band {
    int16_t split, attack, release, gate;
    int16_t level[KNEES], gain[KNEES]; /* gains are Q12 */
    int32_t low, envelope, applied;
};

struct band bands[BANDS];
int16_t microphone[BLOCKS * BLOCK], speaker[BLOCKS * BLOCK];
int16_t ceiling = 24000, volume = 5200;
uint32_t limited, gated;

static int16_t parts[BANDS][BLOCK];
static int32_t mixed[LOOKAHEAD + BLOCK];

volatile uint32_t hearing_aid_seed = 30211u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1103515245u + 12345u;
    return rng_state >> 16;
}

void hearing_aid_init(void)
{
    rng_state = hearing_aid_seed;
    _Pragma("loopbound min 4 max 4")
    for (int b = 0; b < BANDS; b++) {
        bands[b].split = (int16_t)(2000 << b);
        bands[b].attack = (int16_t)(6000 + 1500 * b);
        bands[b].release = (int16_t)(300 + 200 * b);
        bands[b].gate = (int16_t)(60 + 25 * b);
        _Pragma("loopbound min 5 max 5")
        for (int k = 0; k < KNEES; k++) {
            bands[b].level[k] = (int16_t)(k * k * 2040);
            bands[b].gain[k] = (int16_t)(12000 + 1800 * b - 2300 * k);
        }
    }
    _Pragma("loopbound min 240 max 240")
    for (int i = 0; i < BLOCKS * BLOCK; i++) {
        microphone[i] = (int16_t)(((int32_t)next_random() - 32768) >> (i % 100 < 40 ? 9 : 1));
    }
}

static int16_t saturate(int32_t v)
{
    return (int16_t)(v > 32767 ? 32767 : v < -32767 ? -32767 : v);
}

static void crossover(const int16_t *in)
{
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < BLOCK; i++) {
        parts[BANDS - 1][i] = in[i];
    }
    _Pragma("loopbound min 3 max 3")
    for (int b = 0; b < BANDS - 1; b++) {
        _Pragma("loopbound min 48 max 48")
        for (int i = 0; i < BLOCK; i++) {
            int32_t rest = parts[BANDS - 1][i];
            bands[b].low += (rest - bands[b].low) * bands[b].split >> 15;
            parts[b][i] = saturate(bands[b].low);
            parts[BANDS - 1][i] = saturate(rest - bands[b].low);
        }
    }
}

static int32_t gain_for(const struct band *band, int32_t level)
{
    _Pragma("loopbound min 1 max 4")
    for (int k = 1; k < KNEES; k++) {
        if (level < band->level[k]) {
            int32_t rise = band->gain[k] - band->gain[k - 1];
            int32_t run = band->level[k] - band->level[k - 1];
            return band->gain[k - 1] + rise * (level - band->level[k - 1]) / run;
        }
    }
    return band->gain[KNEES - 1];
}

static void compress(struct band *band, int16_t *samples, int count)
{
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < count; i++) {
        int32_t size = samples[i] < 0 ? -samples[i] : samples[i];
        int32_t speed = size > band->envelope ? band->attack : band->release;
        int32_t wanted = 410;

        band->envelope += (size - band->envelope) * speed >> 15;
        if (band->envelope > band->gate) {
            wanted = gain_for(band, band->envelope);
        } else {
            gated++;
        }
        band->applied += (wanted - band->applied) * 3277 >> 15;
        samples[i] = saturate(samples[i] * band->applied >> 12);
    }
}

static void mix(void)
{
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < LOOKAHEAD; i++) {
        mixed[i] = mixed[BLOCK + i];
    }
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < BLOCK; i++) {
        int32_t total = 0;
        _Pragma("loopbound min 4 max 4")
        for (int b = 0; b < BANDS; b++) {
            total += parts[b][i];
        }
        mixed[LOOKAHEAD + i] = total * volume >> 12;
    }
}

static void limit(int16_t *out)
{
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < BLOCK; i++) {
        int32_t peak = ceiling;
        _Pragma("loopbound min 8 max 8")
        for (int ahead = 0; ahead < LOOKAHEAD; ahead++) {
            int32_t size = mixed[i + ahead] < 0 ? -mixed[i + ahead] : mixed[i + ahead];
            if (size > peak) {
                peak = size;
            }
        }
        if (peak > ceiling) {
            limited++;
            out[i] = (int16_t)(mixed[i] * (ceiling * 4096 / peak) / 4096);
        } else {
            out[i] = (int16_t)mixed[i];
        }
    }
}

void _Pragma("entrypoint") hearing_aid_run(void)
{
    _Pragma("loopbound min 5 max 5")
    for (int block = 0; block < BLOCKS; block++) {
        crossover(&microphone[block * BLOCK]);
        _Pragma("loopbound min 4 max 4")
        for (int b = 0; b < BANDS; b++) {
            compress(&bands[b], parts[b], BLOCK);
        }
        mix();
        limit(&speaker[block * BLOCK]);
    }
}

int main(void)
{
    uint32_t sum = 0;

    hearing_aid_init();
    hearing_aid_run();
    _Pragma("loopbound min 240 max 240")
    for (int i = 0; i < BLOCKS * BLOCK; i++) {
        if (speaker[i] > ceiling || speaker[i] < -ceiling) {
            return 1;
        }
        sum = sum * 65599u + (uint16_t)speaker[i];
    }
    sum = sum * 65599u + limited * 1000 + gated;
    return sum != EXPECTED;
}
