/* A serial link framed with consistent overhead byte stuffing. The sender fills a ring buffer
 * and the receiver takes it apart one byte at a time, as a UART interrupt would. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xb9bd4ddau
#define PACKETS 12
#define MAX_PACKET 40
#define RING 64

struct ring {
    uint8_t bytes[RING];
    uint8_t head, tail;
};

struct packet {
    uint8_t length;
    uint8_t body[MAX_PACKET + 1];
};

struct packet outbox[PACKETS], inbox[PACKETS];
volatile uint8_t uart_data;
unsigned delivered, framing_errors, wire_bytes;

static struct ring tx;
static uint8_t run_left;
static bool zero_pending;

volatile uint32_t cobs_link_seed = 77301u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void cobs_link_init(void)
{
    rng_state = cobs_link_seed;
    _Pragma("loopbound min 12 max 12")
    for (int p = 0; p < PACKETS; p++) {
        outbox[p].length = (uint8_t)(16 + next_random() % (MAX_PACKET - 15));
        _Pragma("loopbound min 16 max 40")
        for (int i = 0; i < outbox[p].length; i++) {
            uint32_t r = next_random();
            outbox[p].body[i] = r % 5 ? (uint8_t)(r >> 8) : 0;
        }
    }
}

static uint8_t *reserve(struct ring *r)
{
    return &r->bytes[r->head++ % RING];
}

static void send(const struct packet *p)
{
    uint8_t *code = reserve(&tx);

    *code = 1;
    _Pragma("loopbound min 0 max 40")
    for (int i = 0; i < p->length; i++) {
        if (p->body[i] == 0) {
            code = reserve(&tx);
            *code = 1;
        } else {
            *reserve(&tx) = p->body[i];
            ++*code;
        }
    }
    *reserve(&tx) = 0;
}

static void store(uint8_t byte)
{
    struct packet *p = &inbox[delivered];
    if (p->length <= MAX_PACKET) {
        p->body[p->length++] = byte;
    }
}

static void receive_interrupt(void)
{
    uint8_t byte = uart_data;

    wire_bytes++;
    if (byte == 0) {
        if (run_left) {
            framing_errors++;
            inbox[delivered].length = 0;
        } else {
            delivered++;
        }
        run_left = 0;
        zero_pending = false;
    } else if (run_left) {
        store(byte);
        run_left--;
    } else {
        if (zero_pending) {
            store(0);
        }
        run_left = byte - 1;
        zero_pending = byte != 0xff;
    }
}

void _Pragma("entrypoint") cobs_link_run(void)
{
    _Pragma("loopbound min 12 max 12")
    for (int p = 0; p < PACKETS; p++) {
        send(&outbox[p]);
        _Pragma("loopbound min 2 max 42")
        while (tx.tail != tx.head) {
            uart_data = tx.bytes[tx.tail++ % RING];
            receive_interrupt();
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    cobs_link_init();
    cobs_link_run();
    if (delivered != PACKETS || framing_errors) {
        return 1;
    }
    _Pragma("loopbound min 12 max 12")
    for (int p = 0; p < PACKETS; p++) {
        _Pragma("loopbound min 40 max 40")
        for (int i = 0; i < MAX_PACKET; i++) {
            if (inbox[p].length != outbox[p].length || inbox[p].body[i] != outbox[p].body[i]) {
                return 2;
            }
            sum = (sum ^ (uint32_t)inbox[p].body[i]) * 16777619u;
        }
    }
    sum = (sum ^ (uint32_t)wire_bytes) * 16777619u;
    return sum != EXPECTED;
}
