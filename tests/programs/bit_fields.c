/* Bit-fields: signs, promotion, neighbours, and fields that straddle words. */
#include "check.h"

struct fields {
    char before;
    int small : 3;
    unsigned wide : 30;
    _Bool flag : 1;
    int : 0;
    unsigned whole : 32;
    signed rest : 19;
    char after;
};

struct __attribute__((packed)) tight { unsigned a : 5; int b : 32; int c : 27; char d; };
enum colour { RED, GREEN, BLUE, WHITE };

static struct fields fixed = {1, -4, 0x2AAAAAAA, 1, 0xFFFFFFFF, -200000, 2};
static volatile struct tight device = {17, -5, -6, 7};

int main(void)
{
    struct fields f = {OPAQUE(1), OPAQUE(-4), OPAQUE(0x2AAAAAAA), 2, -1, .after = 2};

    CHECK(fixed.small == -4 && fixed.wide == 0x2AAAAAAA && fixed.rest == -200000);
    CHECK(f.small == -4 && f.wide == 0x2AAAAAAA && f.flag == 1 && f.whole == -1u && f.rest == 0);
    CHECK(f.wide - 0x30000000 < 0 && f.whole > 0 && -f.flag < 0);
    CHECK((f.small = OPAQUE(5)) == -3 && (f.wide = OPAQUE(-1)) == 0x3FFFFFFF && (f.wide = 1) - 2 < 0);
    CHECK(f.small-- == -3 && --f.small == 3 && (f.rest -= 262145) == 262143 && (f.wide -= 2) > 0);
    CHECK(f.before == 1 && f.after == 2 && f.flag && f.whole == -1u);

    CHECK(sizeof(struct tight) == 9 && device.a == 17 && device.b == -5 && device.c == -6);
    device.b = 0x12345678;
    device.c ^= 1 << 26;
    CHECK(device.a == 17 && device.b == 0x12345678 && device.c == 0x3FFFFFA && device.d == 7);

    union { struct { enum colour low : 2; unsigned char high : 6; }; unsigned char all; } u;
    u.all = OPAQUE(0xA7);
    CHECK(u.low == WHITE && u.high == 0x29);
    return RESULT;
}
