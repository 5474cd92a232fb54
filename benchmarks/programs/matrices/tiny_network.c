/* Inference in a quantised network for vibration monitoring: a one-dimensional convolution,
 * max pooling and two dense layers, all on 8-bit values. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x0a4ecf5du
#define LENGTH 36
#define AXES 3
#define KERNEL 5
#define FILTERS 4
#define POSITIONS (LENGTH - KERNEL + 1)
#define FEATURES (POSITIONS / 2 * FILTERS)
#define HIDDEN 12
#define CLASSES 4

struct quantisation {
    int32_t input_zero, output_zero;
    int32_t multiplier;
    uint8_t shift;
    bool relu;
};

struct quantisation layers[3] = {
    {-3, -20, 77, 14, true}, {-20, -10, 90, 15, true}, {-10, 0, 101, 14, false}};
int8_t window[LENGTH * AXES];
int8_t conv_weights[FILTERS * KERNEL * AXES], hidden_weights[HIDDEN * FEATURES],
    class_weights[CLASSES * HIDDEN];
int16_t biases[FILTERS + HIDDEN + CLASSES];
int8_t activations[POSITIONS][FILTERS], pooled[FEATURES], hidden[HIDDEN], scores[CLASSES];
int verdict;

volatile uint32_t tiny_network_seed = 50549u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

static void fill(int8_t *p, int n)
{
    _Pragma("loopbound min 48 max 768")
    for (; n > 0; n--) {
        *p++ = (int8_t)((int)(next_random() & 127) - 64);
    }
}

void tiny_network_init(void)
{
    rng_state = tiny_network_seed;
    fill(window, sizeof window);
    fill(conv_weights, sizeof conv_weights);
    fill(hidden_weights, sizeof hidden_weights);
    fill(class_weights, sizeof class_weights);
    _Pragma("loopbound min 20 max 20")
    for (int i = 0; i < FILTERS + HIDDEN + CLASSES; i++) {
        biases[i] = (int16_t)((int)(next_random() & 1023) - 512);
    }
}

static inline int8_t requantise(int32_t acc, const struct quantisation *q)
{
    int32_t lowest = q->relu ? q->output_zero : -128;

    acc = ((acc * q->multiplier + (1 << (q->shift - 1))) >> q->shift) + q->output_zero;
    return (int8_t)(acc < lowest ? lowest : acc > 127 ? 127 : acc);
}

static void convolve(const struct quantisation *q)
{
    _Pragma("loopbound min 32 max 32")
    for (int p = 0; p < POSITIONS; p++) {
        _Pragma("loopbound min 4 max 4")
        for (int f = 0; f < FILTERS; f++) {
            int32_t acc = biases[f];
            _Pragma("loopbound min 5 max 5")
            for (int k = 0; k < KERNEL; k++) {
                _Pragma("loopbound min 3 max 3")
                for (int a = 0; a < AXES; a++) {
                    acc += (window[(p + k) * AXES + a] - q->input_zero) *
                           conv_weights[(f * KERNEL + k) * AXES + a];
                }
            }
            activations[p][f] = requantise(acc, q);
        }
    }
}

static void dense(int8_t *out, int outputs, const int8_t *in, int inputs, const int8_t *weights,
                  const int16_t *bias, const struct quantisation *q)
{
    _Pragma("loopbound min 4 max 12")
    for (int o = 0; o < outputs; o++) {
        int32_t acc = bias[o];
        _Pragma("loopbound min 12 max 64")
        for (int i = 0; i < inputs; i++) {
            acc += (in[i] - q->input_zero) * *weights++;
        }
        out[o] = requantise(acc, q);
    }
}

void _Pragma("entrypoint") tiny_network_run(void)
{
    convolve(&layers[0]);
    _Pragma("loopbound min 16 max 16")
    for (int p = 0; p < POSITIONS / 2; p++) {
        _Pragma("loopbound min 4 max 4")
        for (int f = 0; f < FILTERS; f++) {
            int8_t a = activations[2 * p][f], b = activations[2 * p + 1][f];
            pooled[p * FILTERS + f] = a > b ? a : b;
        }
    }
    dense(hidden, HIDDEN, pooled, FEATURES, hidden_weights, biases + FILTERS, &layers[1]);
    dense(scores, CLASSES, hidden, HIDDEN, class_weights, biases + FILTERS + HIDDEN, &layers[2]);
    _Pragma("loopbound min 3 max 3")
    for (int c = 1; c < CLASSES; c++) {
        if (scores[c] > scores[verdict]) {
            verdict = c;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    tiny_network_init();
    tiny_network_run();
    _Pragma("loopbound min 4 max 4")
    for (int c = 0; c < CLASSES; c++) {
        if (scores[c] > scores[verdict]) {
            return 1;
        }
        sum = (sum ^ (uint32_t)scores[c]) * 16777619u;
    }
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < FEATURES; i++) {
        sum = (sum ^ (uint32_t)pooled[i]) * 16777619u;
    }
    _Pragma("loopbound min 12 max 12")
    for (int i = 0; i < HIDDEN; i++) {
        sum = (sum ^ (uint32_t)hidden[i]) * 16777619u;
    }
    return sum != EXPECTED;
}
