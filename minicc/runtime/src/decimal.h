/* Long decimal numbers, which make the conversions between double and text exact.

   Halving is multiplying by 5 and moving the point, so no step needs a long division. */
#ifndef DECIMAL_H
#define DECIMAL_H

#include "bits.h"

#define LIMB 1000000000u

typedef struct {
    u32 *limbs;   /* nine digits each, the least significant first */
    int count;    /* the last one is not zero; zero has none */
    int exponent; /* the number is limbs * 10^exponent */
} decimal;

/* d = d * factor + addend on the limbs alone, both being at most 2^30. */
void __minicc_decimal_multiply(decimal *d, u32 factor, u32 addend);

/* Multiplies d by 2^n, for n from -1100 to 1200. */
void __minicc_decimal_scale(decimal *d, int n);

/* The power of ten of the first digit, or 0 for zero. */
int __minicc_decimal_first(const decimal *d);

/* The power of ten of the last digit that is not zero, or 0 for zero. */
int __minicc_decimal_last(const decimal *d);

/* The digit that is worth 10^power. */
int __minicc_decimal_digit(const decimal *d, int power);

/* Rounds to a multiple of 10^power: to nearest, ties to even. */
void __minicc_decimal_round(decimal *d, int power);

#endif
