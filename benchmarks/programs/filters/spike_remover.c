/* Hampel filter for three sensor channels: a sample far from the median of its window,
 * measured in median deviations, is replaced by that median. */
#include <stdint.h>

#define EXPECTED 0xb7fb357du
#define CHANNELS 3
#define SAMPLES 64
#define ORDER(a, b)                                                                                \
    if ((a) > (b)) {                                                                               \
        int t = (a);                                                                               \
        (a) = (b);                                                                                 \
        (b) = t;                                                                                   \
    }

typedef struct {
    int16_t threshold_q4;
    int16_t noise_floor;
    uint16_t replaced;
} channel_t;

channel_t channels[CHANNELS] = {{48, 40, 0}, {64, 35, 0}, {40, 50, 0}};
int16_t raw[SAMPLES][CHANNELS];
int16_t clean[SAMPLES][CHANNELS];

volatile uint32_t spike_remover_seed = 7790u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void spike_remover_init(void)
{
    rng_state = spike_remover_seed;
    _Pragma("loopbound min 64 max 64")
    for (int n = 0; n < SAMPLES; n++) {
        _Pragma("loopbound min 3 max 3")
        for (int c = 0; c < CHANNELS; c++) {
            raw[n][c] = (int16_t)(1000 * c + 3 * n + (next_random() & 31));
            if (n % 11 == 4 + c) {
                raw[n][c] += 5000;
            }
        }
    }
}

static int median5(int a, int b, int c, int d, int e)
{
    ORDER(a, b);
    ORDER(d, e);
    ORDER(a, d);
    ORDER(b, e);
    ORDER(b, c);
    ORDER(c, d);
    return b > c ? b : c;
}

static int distance(int a, int b)
{
    return a > b ? a - b : b - a;
}

void _Pragma("entrypoint") spike_remover_run(void)
{
    _Pragma("loopbound min 3 max 3")
    for (int c = 0; c < CHANNELS; c++) {
        channel_t *ch = &channels[c];
        int w0 = raw[0][c], w1 = w0, w2 = w0, w3 = raw[1][c];

        _Pragma("loopbound min 64 max 64")
        for (int n = 0; n < SAMPLES; n++) {
            int w4 = raw[n + 2 < SAMPLES ? n + 2 : n - 2][c];
            int mid = median5(w0, w1, w2, w3, w4);
            int spread = median5(distance(w0, mid), distance(w1, mid), distance(w2, mid),
                                 distance(w3, mid), distance(w4, mid));
            if (distance(w2, mid) > (spread * ch->threshold_q4 >> 4) + ch->noise_floor) {
                clean[n][c] = (int16_t)mid;
                ch->replaced++;
            } else {
                clean[n][c] = (int16_t)w2;
            }
            w0 = w1;
            w1 = w2;
            w2 = w3;
            w3 = w4;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    spike_remover_init();
    spike_remover_run();
    _Pragma("loopbound min 3 max 3")
    for (int c = 0; c < CHANNELS; c++) {
        _Pragma("loopbound min 64 max 64")
        for (int n = 0; n < SAMPLES; n++) {
            if (clean[n][c] > 1000 * c + 300) {
                return 1;
            }
            sum = sum * 65599u + (uint32_t)clean[n][c];
        }
        sum = sum * 65599u + (uint32_t)channels[c].replaced;
    }
    return sum != EXPECTED;
}
