/* A parking radar's map of range against speed: clutter removal, a bank of Doppler filters,
 * cell-averaging detection, and a list of the peaks with interpolated ranges. */
#include <stdint.h>

#define EXPECTED 0xa4a47245u
#define RANGES 32
#define CHIRPS 8
#define MOST_TARGETS 8

struct sample {
    int16_t i, q;
};

struct detector {
    uint8_t guard, training;
    uint16_t factor, floor, mm_per_bin;
};

struct target {
    uint16_t range_mm;
    int8_t speed;
    uint32_t power;
};

struct sample echoes[CHIRPS][RANGES];
struct detector detector = {1, 4, 1100, 900, 375};
struct target targets[MOST_TARGETS];
int target_count;

static const int16_t cosine[CHIRPS] = {16384, 11585, 0, -11585, -16384, -11585, 0, 11585};
static const int16_t window[CHIRPS] = {90, 160, 225, 255, 255, 225, 160, 90};
static uint32_t power[CHIRPS][RANGES];
static uint8_t hits[CHIRPS][RANGES];

volatile uint32_t radar_targets_seed = 7717u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1103515245u + 12345u;
    return rng_state >> 16;
}

static void add_echo(int range, int speed, int size)
{
    _Pragma("loopbound min 8 max 8")
    for (int c = 0; c < CHIRPS; c++) {
        echoes[c][range].i += (int16_t)(size * cosine[c * speed % CHIRPS] >> 14);
        echoes[c][range].q += (int16_t)(size * cosine[(c * speed + 6) % CHIRPS] >> 14);
    }
}

void radar_targets_init(void)
{
    rng_state = radar_targets_seed;
    _Pragma("loopbound min 8 max 8")
    for (int c = 0; c < CHIRPS; c++) {
        _Pragma("loopbound min 32 max 32")
        for (int r = 0; r < RANGES; r++) {
            echoes[c][r].i = (int16_t)(3000 - 80 * r + next_random() % 64);
            echoes[c][r].q = (int16_t)(-900 + 20 * r + (int)(next_random() % 64));
        }
    }
    add_echo(9, 2, 1500);
    add_echo(22, 5, 900);
}

static void remove_clutter(void)
{
    _Pragma("loopbound min 32 max 32")
    for (int r = 0; r < RANGES; r++) {
        int32_t i = 0, q = 0;
        _Pragma("loopbound min 8 max 8")
        for (int c = 0; c < CHIRPS; c++) {
            i += echoes[c][r].i;
            q += echoes[c][r].q;
        }
        _Pragma("loopbound min 8 max 8")
        for (int c = 0; c < CHIRPS; c++) {
            echoes[c][r].i = (int16_t)((echoes[c][r].i - i / CHIRPS) * window[c] >> 8);
            echoes[c][r].q = (int16_t)((echoes[c][r].q - q / CHIRPS) * window[c] >> 8);
        }
    }
}

static void doppler_bank(void)
{
    _Pragma("loopbound min 8 max 8")
    for (int speed = 0; speed < CHIRPS; speed++) {
        _Pragma("loopbound min 32 max 32")
        for (int r = 0; r < RANGES; r++) {
            int32_t i = 0, q = 0;
            _Pragma("loopbound min 8 max 8")
            for (int c = 0; c < CHIRPS; c++) {
                int32_t re = cosine[c * speed & 7], im = cosine[(c * speed + 6) & 7];
                i += echoes[c][r].i * re + echoes[c][r].q * im;
                q += echoes[c][r].q * re - echoes[c][r].i * im;
            }
            i >>= 16;
            q >>= 16;
            power[speed][r] = (uint32_t)(i * i + q * q);
        }
    }
}

static void detect(const struct detector *d)
{
    _Pragma("loopbound min 8 max 8")
    for (int speed = 0; speed < CHIRPS; speed++) {
        _Pragma("loopbound min 32 max 32")
        for (int r = 0; r < RANGES; r++) {
            uint32_t noise = 0, cells = 0;
            _Pragma("loopbound min 4 max 4")
            for (int k = d->guard + 1; k <= d->guard + d->training; k++) {
                if (r - k >= 0) {
                    noise += power[speed][r - k];
                    cells++;
                }
                if (r + k < RANGES) {
                    noise += power[speed][r + k];
                    cells++;
                }
            }
            hits[speed][r] = power[speed][r] > (noise / cells + d->floor) * d->factor >> 8;
        }
    }
}

static void list_peaks(const struct detector *d)
{
    target_count = 0;
    _Pragma("loopbound min 8 max 8")
    for (int speed = 0; speed < CHIRPS; speed++) {
        const uint32_t *slower = power[(speed + CHIRPS - 1) % CHIRPS];
        const uint32_t *faster = power[(speed + 1) % CHIRPS];
        _Pragma("loopbound min 30 max 30")
        for (int r = 1; r < RANGES - 1; r++) {
            uint32_t here = power[speed][r], near = power[speed][r - 1], far = power[speed][r + 1];
            if (!hits[speed][r] || here <= slower[r] || here <= faster[r]) {
                continue;
            }
            if (here > near && here >= far && target_count < MOST_TARGETS) {
                struct target *t = &targets[target_count++];
                int32_t slope = (int32_t)far - (int32_t)near;
                int32_t lean = slope * 128 / (int32_t)(2 * here - near - far);
                t->range_mm = (uint16_t)((r * 256 + lean) * d->mm_per_bin >> 8);
                t->speed = (int8_t)(speed > CHIRPS / 2 ? speed - CHIRPS : speed);
                t->power = here;
            }
        }
    }
}

void _Pragma("entrypoint") radar_targets_run(void)
{
    remove_clutter();
    doppler_bank();
    detect(&detector);
    list_peaks(&detector);
}

int main(void)
{
    uint32_t sum = 0;

    radar_targets_init();
    radar_targets_run();
    if (target_count != 2 || targets[0].speed != 2 || targets[1].speed != -3) {
        return 1;
    }
    _Pragma("loopbound min 2 max 2")
    for (int n = 0; n < 2; n++) {
        sum = sum * 65599u + targets[n].range_mm;
        sum = sum * 65599u + targets[n].power;
    }
    return sum != EXPECTED;
}
