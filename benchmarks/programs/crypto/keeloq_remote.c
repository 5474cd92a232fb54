/* Rolling codes for a remote key with the KeeLoq shift-register cipher. The receiver decrypts
 * each code and accepts it only inside a counter window, so a replay fails. */
#include <stdint.h>

#define EXPECTED 0x2fb8600fu
#define PRESSES 4
#define ROUNDS 528
#define NONLINEAR 0x3a5c742eu
#define BIT(x, n) (((x) >> (n)) & 1u)
#define TAPS(x, a, b, c, d, e)                                                                     \
    (BIT(x, a) | BIT(x, b) << 1 | BIT(x, c) << 2 | BIT(x, d) << 3 | BIT(x, e) << 4)

uint32_t device_key[2];
uint16_t serial = 0x2b7, remote_counter, receiver_counter;
uint8_t buttons[PRESSES];
uint32_t codes[PRESSES + 1];
uint8_t actions[PRESSES + 1];

volatile uint32_t keeloq_remote_seed = 88080u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void keeloq_remote_init(void)
{
    rng_state = keeloq_remote_seed;
    device_key[0] = next_random() * 0x9e3779b1u;
    device_key[1] = next_random() * 0x85ebca6bu;
    remote_counter = receiver_counter = (uint16_t)next_random();
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < PRESSES; i++) {
        buttons[i] = (uint8_t)(1 << (next_random() & 3));
    }
}

static uint32_t key_bit(unsigned n)
{
    return BIT(device_key[(n >> 5) & 1], n & 31);
}

static uint32_t encrypt(uint32_t x)
{
    _Pragma("loopbound min 528 max 528")
    for (unsigned r = 0; r < ROUNDS; r++) {
        uint32_t in =
            BIT(x, 0) ^ BIT(x, 16) ^ key_bit(r) ^ BIT(NONLINEAR, TAPS(x, 1, 9, 20, 26, 31));
        x = x >> 1 | in << 31;
    }
    return x;
}

static uint32_t decrypt(uint32_t x)
{
    _Pragma("loopbound min 528 max 528")
    for (unsigned r = ROUNDS; r-- > 0;) {
        uint32_t in =
            BIT(x, 31) ^ BIT(x, 15) ^ key_bit(r) ^ BIT(NONLINEAR, TAPS(x, 0, 8, 19, 25, 30));
        x = x << 1 | in;
    }
    return x;
}

void _Pragma("entrypoint") keeloq_remote_run(void)
{
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < PRESSES; i++) {
        codes[i] = encrypt((uint32_t)buttons[i] << 28 | (uint32_t)serial << 16 | ++remote_counter);
    }
    codes[PRESSES] = codes[1];

    _Pragma("loopbound min 5 max 5")
    for (int i = 0; i <= PRESSES; i++) {
        uint32_t word = decrypt(codes[i]);
        uint16_t ahead = (uint16_t)(word - receiver_counter);
        if (((word >> 16) & 0xfff) == serial && ahead >= 1 && ahead <= 16) {
            receiver_counter = (uint16_t)word;
            actions[i] = (uint8_t)(word >> 28);
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    keeloq_remote_init();
    keeloq_remote_run();
    _Pragma("loopbound min 5 max 5")
    for (int i = 0; i <= PRESSES; i++) {
        if (actions[i] != (i < PRESSES ? buttons[i] : 0)) {
            return 1;
        }
        sum = sum * 65599u + (uint32_t)codes[i];
    }
    return sum != EXPECTED;
}
