/* A Modbus RTU server: checks address and CRC, serves reads and writes of coils and registers,
 * and answers bad requests with exceptions. */
#include <stdint.h>

#define EXPECTED 0xeac1ce77u
#define REQUESTS 18
#define FRAME 48
#define REGISTERS 64
#define COILS 128
#define MAX_REGISTERS 16
#define MAX_COILS 40

enum {
    READ_COILS = 1,
    READ_INPUTS,
    READ_HOLDING,
    READ_MEASURED,
    WRITE_COIL,
    WRITE_REGISTER,
    READ_STATUS,
    WRITE_REGISTERS = 16
};

enum { OK, BAD_FUNCTION, BAD_ADDRESS, BAD_VALUE };

typedef struct {
    uint8_t length;
    uint8_t data[FRAME];
} adu_t;

uint8_t unit_id = 17, status_byte = 0x6d;
uint8_t coils[COILS / 8], inputs[COILS / 8];
uint16_t holding[REGISTERS], measured[REGISTERS];
adu_t requests[REQUESTS], replies[REQUESTS];

struct {
    uint16_t served, ignored, crc_errors, exceptions;
} counters;

volatile uint32_t modbus_server_seed = 19671u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

static uint16_t crc16(const uint8_t *p, int length)
{
    static const uint16_t nibble[16] = {0x0000, 0xcc01, 0xd801, 0x1400, 0xf001, 0x3c00,
                                        0x2800, 0xe401, 0xa001, 0x6c00, 0x7800, 0xb401,
                                        0x5000, 0x9c01, 0x8801, 0x4400};
    uint16_t crc = 0xffff;

    _Pragma("loopbound min 3 max 48")
    for (int i = 0; i < length; i++) {
        crc = nibble[(crc ^ p[i]) & 15] ^ (crc >> 4);
        crc = nibble[(crc ^ (p[i] >> 4)) & 15] ^ (crc >> 4);
    }
    return crc;
}

static void append(adu_t *f, unsigned byte)
{
    f->data[f->length++] = (uint8_t)byte;
}

static void append_word(adu_t *f, unsigned word)
{
    append(f, word >> 8);
    append(f, word);
}

static void seal(adu_t *f)
{
    unsigned crc = crc16(f->data, f->length);
    append(f, crc);
    append(f, crc >> 8);
}

static unsigned word_at(const adu_t *f, unsigned at)
{
    return f->data[at] * 256u + f->data[at + 1];
}

void modbus_server_init(void)
{
    rng_state = modbus_server_seed;
    static const uint8_t functions[9] = {16, 3, 5, 1, 6, 4, 2, 7, 43};

    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < REGISTERS; i++) {
        measured[i] = (uint16_t)next_random();
        inputs[i / 4] = (uint8_t)next_random();
    }
    _Pragma("loopbound min 18 max 18")
    for (int r = 0; r < REQUESTS; r++) {
        adu_t *f = &requests[r];
        unsigned function = functions[r % 9], count = 8 + next_random() % 9;
        append(f, r == 16 ? 3 : unit_id);
        append(f, function);
        append_word(f, r == 14 ? 60 : next_random() % 48);
        append_word(f, function == WRITE_COIL ? 0xff00 : count);
        if (function == WRITE_REGISTERS) {
            append(f, 2 * count);
            _Pragma("loopbound min 8 max 16")
            for (unsigned i = 0; i < count; i++) {
                append_word(f, next_random());
            }
        }
        seal(f);
    }
    requests[13].data[3] ^= 0x10;
}

static int read_bits(adu_t *reply, const uint8_t *bits, unsigned first, unsigned count)
{
    if (count == 0 || count > MAX_COILS) {
        return BAD_VALUE;
    }
    if (first + count > COILS) {
        return BAD_ADDRESS;
    }
    append(reply, (count + 7) / 8);
    _Pragma("loopbound min 1 max 40")
    for (unsigned i = 0; i < count; i++) {
        if (i % 8 == 0) {
            append(reply, 0);
        }
        if (bits[(first + i) / 8] & 1 << (first + i) % 8) {
            reply->data[reply->length - 1] |= 1 << i % 8;
        }
    }
    return OK;
}

static int check_range(unsigned first, unsigned count)
{
    if (count == 0 || count > MAX_REGISTERS) {
        return BAD_VALUE;
    }
    return first + count > REGISTERS ? BAD_ADDRESS : OK;
}

static int read_registers(adu_t *reply, const uint16_t *bank, unsigned first, unsigned count)
{
    int error = check_range(first, count);
    if (error == OK) {
        append(reply, 2 * count);
        _Pragma("loopbound min 1 max 16")
        for (unsigned i = 0; i < count; i++) {
            append_word(reply, bank[first + i]);
        }
    }
    return error;
}

static int dispatch(const adu_t *request, adu_t *reply)
{
    unsigned first = word_at(request, 2), value = word_at(request, 4);
    int error = OK;

    switch (request->data[1]) {
    case READ_COILS:
        return read_bits(reply, coils, first, value);
    case READ_INPUTS:
        return read_bits(reply, inputs, first, value);
    case READ_HOLDING:
        return read_registers(reply, holding, first, value);
    case READ_MEASURED:
        return read_registers(reply, measured, first, value);
    case READ_STATUS:
        append(reply, status_byte);
        return OK;
    case WRITE_COIL:
        if (first >= COILS) {
            return BAD_ADDRESS;
        }
        coils[first / 8] &= ~(1 << first % 8);
        if (value == 0xff00) {
            coils[first / 8] |= 1 << first % 8;
        }
        break;
    case WRITE_REGISTER:
        error = check_range(first, 1);
        if (error == OK) {
            holding[first] = (uint16_t)value;
        }
        break;
    case WRITE_REGISTERS:
        error = check_range(first, value);
        if (error == OK) {
            _Pragma("loopbound min 1 max 16")
            for (unsigned i = 0; i < value; i++) {
                holding[first + i] = (uint16_t)word_at(request, 7 + 2 * i);
            }
        }
        break;
    default:
        return BAD_FUNCTION;
    }
    append_word(reply, first);
    append_word(reply, value);
    return error;
}

void _Pragma("entrypoint") modbus_server_run(void)
{
    _Pragma("loopbound min 18 max 18")
    for (int r = 0; r < REQUESTS; r++) {
        const adu_t *request = &requests[r];
        adu_t *reply = &replies[r];

        if (request->length < 4 || request->length > FRAME || request->data[0] != unit_id) {
            counters.ignored++;
            continue;
        }
        if (crc16(request->data, request->length) != 0) {
            counters.crc_errors++;
            continue;
        }
        reply->length = 0;
        append(reply, unit_id);
        append(reply, request->data[1]);
        int error = dispatch(request, reply);
        if (error != OK) {
            reply->length = 2;
            reply->data[1] |= 0x80;
            append(reply, (unsigned)error);
            counters.exceptions++;
        }
        seal(reply);
        counters.served++;
    }
}

int main(void)
{
    uint32_t sum = 0;

    modbus_server_init();
    modbus_server_run();
    if (crc16((const uint8_t *)"123456789", 9) != 0x4b37) {
        return 1;
    }
    if (counters.served != 16 || counters.ignored != 1 || counters.crc_errors != 1 ||
        counters.exceptions != 3) {
        return 2;
    }
    _Pragma("loopbound min 18 max 18")
    for (int r = 0; r < REQUESTS; r++) {
        _Pragma("loopbound min 48 max 48")
        for (int i = 0; i < FRAME; i++) {
            sum += (sum << 5) + (uint32_t)replies[r].data[i];
        }
    }
    _Pragma("loopbound min 64 max 64")
    for (int i = 0; i < REGISTERS; i++) {
        sum += (sum << 5) + (uint32_t)holding[i];
    }
    _Pragma("loopbound min 16 max 16")
    for (int i = 0; i < COILS / 8; i++) {
        sum += (sum << 5) + (uint32_t)coils[i];
    }
    return sum != EXPECTED;
}
