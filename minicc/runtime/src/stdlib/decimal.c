/* Long decimal numbers. The loop bounds allow for the longest that strtod makes. */
#include "../decimal.h"

static const u32 tens[9] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

void __minicc_decimal_multiply(decimal *d, u32 factor, u32 carry)
{
    u32 *limbs = d->limbs;
    int count = d->count;
    _Pragma("loopbound min 0 max 170")
    for (int i = 0; i < count; i++) {
        u64 product = mul(limbs[i], factor) + carry;
        /* This quotient is short by at most 2, so what is left over fits in a word. */
        carry = mul_high((u32)(product >> 29), (u32)((1ull << 61) / LIMB));
        u32 rest = low(product) - carry * LIMB, more = (rest >= LIMB) + (rest >= 2 * LIMB);
        limbs[i] = rest - more * LIMB;
        carry += more;
    }
    _Pragma("loopbound min 0 max 2")
    for (; carry; carry /= LIMB)
        limbs[count++] = carry % LIMB;
    d->count = count;
}

void __minicc_decimal_scale(decimal *d, int n)
{
    static const u32 fives[13] = {
        1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625,
    };
    d->exponent += min(n, 0);
    _Pragma("loopbound min 0 max 92")
    while (n) {
        int step = max(min(n, 30), -12);
        __minicc_decimal_multiply(d, step > 0 ? 1u << step : fives[-step], 0);
        n -= step;
    }
}

int __minicc_decimal_first(const decimal *d)
{
    if (!d->count)
        return 0;
    int n = 8;
    _Pragma("loopbound min 0 max 8")
    while (d->limbs[d->count - 1] < tens[n])
        n--;
    return d->exponent + 9 * (d->count - 1) + n;
}

int __minicc_decimal_last(const decimal *d)
{
    if (!d->count)
        return 0;
    int i = 0, n = 0;
    _Pragma("loopbound min 0 max 170")
    while (!d->limbs[i])
        i++;
    _Pragma("loopbound min 0 max 8")
    for (u32 limb = d->limbs[i]; limb % 10 == 0; limb /= 10)
        n++;
    return d->exponent + 9 * i + n;
}

int __minicc_decimal_digit(const decimal *d, int power)
{
    u32 place = (u32)power - d->exponent;
    return place < 9u * d->count ? d->limbs[place / 9] / tens[place % 9] % 10 : 0;
}

void __minicc_decimal_round(decimal *d, int power)
{
    if (power <= d->exponent)
        return;
    int next = __minicc_decimal_digit(d, power - 1);
    int tie = next == 5 && __minicc_decimal_last(d) == power - 1;
    int up = tie ? __minicc_decimal_digit(d, power) & 1 : next >= 5;

    /* Drop whole limbs, clear the digits left over, and add the carry. */
    u32 place = power - d->exponent, unit = tens[place % 9];
    int dropped = min(place / 9, d->count);
    d->limbs += dropped;
    d->count -= dropped;
    d->exponent = power - place % 9;
    if (d->count)
        d->limbs[0] -= d->limbs[0] % unit;
    if (d->count == 1 && !d->limbs[0])
        d->count = 0;
    if (up)
        __minicc_decimal_multiply(d, 1, unit);
}
