/* Converts between doubles and decimal text. One multiplication by a power of ten, held to 64 bits, settles
 * nearly every number (the idea is Eisel and Lemire's); the C library gets those too close to a tie. */
#include "src/io/decimal.h"

#include "src/io/text.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef unsigned __int128 uint128;

enum { MAX_POWER = 343, MAX_DIGITS = 19, EXPONENT_CAP = 100000000 };

/* 10^q lies between mantissa 2^exponent and (mantissa + 1.01) 2^exponent. The mantissa's top bit is set. */
struct power {
    uint64_t mantissa;
    int exponent;
};

static struct power powers[2 * MAX_POWER + 1];

static void fill_powers(void)
{
    /* 124 bits leave room to multiply, and 343 truncations there barely reach the 64 that are kept. */
    for (int direction = -1; direction <= 1; direction += 2) {
        uint128 mantissa = (uint128)1 << 123;
        int exponent = -123;
        for (int q = 0; q <= MAX_POWER; q++) {
            powers[MAX_POWER + direction * q] = (struct power){mantissa >> 60, exponent + 60};
            mantissa = direction > 0 ? mantissa * 10 : (mantissa << 4) / 10;
            exponent -= direction > 0 ? 0 : 4;
            for (; mantissa >> 124; mantissa >>= 1)
                exponent++;
        }
    }
}

static struct power power_of_ten(int64_t q)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_powers);
    return powers[MAX_POWER + q];
}

/* Rounds digits 10^q, or if `cut` anything up to (digits + 1) 10^q. False if it cannot be sure. */
static inline bool round_quickly(uint64_t digits, int64_t q, bool cut, double *value)
{
    *value = 0;
    if (digits == 0 || q < -MAX_POWER || q > MAX_POWER)
        return digits == 0;
    const struct power power = power_of_ten(q);
    const int zeros = __builtin_clzll(digits);
    const uint64_t high = (uint128)(digits << zeros) * power.mantissa >> 64;
    /* The exact product exceeds `high` by less than `doubt`. Cut digits were shifted by 4 bits at most. */
    const uint64_t doubt = cut ? 3 + 16 : 3;
    const int dropped = 10 + (int)(high >> 63);
    const uint64_t half = 1ull << (dropped - 1), rest = high & (2 * half - 1);
    const int biased_exponent = power.exponent + 64 - zeros + dropped + 1075;
    if (half - rest <= doubt || biased_exponent < 1 || biased_exponent > 2046)
        return false;
    /* The mantissa's leading bit, and any carry from rounding, add into the exponent's field. */
    const uint64_t bits = ((uint64_t)(biased_exponent - 1) << 52) + (high >> dropped) + (rest > half);
    memcpy(value, &bits, sizeof bits);
    return true;
}

/* The digits from `start` to `end`, which may hold a point, as a whole number times 10^q. */
static double round_long_number(const char *start, const char *end, int64_t q)
{
    enum { DECISIVE_DIGITS = 800 }; /* a tie between two doubles has at most 768 */
    char text[DECISIVE_DIGITS + DECIMAL_BYTES];
    int64_t count = 0;
    uint64_t leading = 0;
    for (; start < end; start++) {
        if (*start == '.' || (count == 0 && *start == '0'))
            continue;
        if (count < MAX_DIGITS)
            leading = 10 * leading + (*start - '0');
        if (count < DECISIVE_DIGITS)
            text[count] = *start;
        else if (*start != '0')
            text[DECISIVE_DIGITS - 1] = '1';
        count++;
    }
    const bool cut = count > MAX_DIGITS;
    double value;
    if (round_quickly(leading, cut ? q + count - MAX_DIGITS : q, cut, &value))
        return value;
    const int64_t kept = count < DECISIVE_DIGITS ? count : DECISIVE_DIGITS;
    sprintf(text + kept, "e%lld", (long long)(q + count - kept));
    value = plain_number(text);
    return isnan(value) ? INFINITY : value;
}

/* Appends digits to `*digits`, which may wrap around. */
static inline const char *take_digits(const char *text, uint64_t *digits)
{
    for (; is_digit(*text); text++)
        *digits = 10 * *digits + (*text - '0');
    return text;
}

/* The same, eight at a time while they last: neighbours join into pairs, fours and then one number. */
static inline const char *take_many_digits(const char *text, uint64_t *digits)
{
    for (uint64_t word;; text += 8) {
        memcpy(&word, text, 8);
        word ^= 0x3030303030303030;
        if ((word | (word + 0x7676767676767676)) & 0x8080808080808080)
            return take_digits(text, digits);
        word = (10 * word + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (100 * word + (word >> 16)) & 0x0000ffff0000ffff;
        *digits = 100000000 * *digits + (uint32_t)(10000 * word + (word >> 32));
    }
}

/* Fortran writes D for E, and drops the letter from an exponent of three digits: 0.1-100. */
static inline const char *take_exponent(const char *text, bool after_fraction, int64_t *q)
{
    const bool has_letter = (*text | ' ') == 'e' || (*text | ' ') == 'd';
    const char *sign = text + has_letter, *first = sign + (*sign == '-' || *sign == '+'), *end = first;
    int64_t size = 0;
    for (; is_digit(*end); end++)
        size = size < EXPONENT_CAP ? 10 * size + (*end - '0') : size;
    if (has_letter ? end == first : !after_fraction || end - first != 3 || size < 100)
        return text;
    *q += *sign == '-' ? -size : size;
    return end;
}

const char *decimal_parse(const char *text, double *value)
{
    const bool negative = *text == '-';
    const char *start = text + (negative || *text == '+');
    uint64_t digits = 0;
    const char *point = take_digits(start, &digits);
    const bool has_point = *point == '.';
    const char *digits_end = has_point ? take_many_digits(point + 1, &digits) : point;
    const int64_t count = digits_end - start - has_point;
    if (count == 0)
        return NULL;
    int64_t q = point - start - count;
    const char *end = take_exponent(digits_end, has_point, &q);
    if (count > MAX_DIGITS || !round_quickly(digits, q, false, value))
        *value = round_long_number(start, digits_end, q);
    *value = copysign(*value, -(int)negative);
    return end;
}

char *decimal_print_whole(char *text, uint64_t whole)
{
    char reversed[20], *next = reversed;
    do
        *next++ = (char)('0' + whole % 10);
    while (whole /= 10);
    while (next > reversed)
        *text++ = *--next;
    return text;
}

/* A positive value as digits 10^q. 17 digits, off by under 0.6 in the last, always read back exactly. */
static uint64_t to_digits(double value, int *q)
{
    int exponent;
    const uint64_t mantissa = (uint64_t)(frexp(value, &exponent) * 0x1p53) << 11;
    const uint64_t limit = 100000000000000000;
    uint64_t digits = limit;
    for (*q = (int)floor((exponent - 1) * M_LN2 / M_LN10) - 17; digits >= limit;) {
        const struct power power = power_of_ten(-++*q);
        digits = (((uint128)mantissa * power.mantissa >> (63 - exponent - power.exponent)) + 1) / 2;
    }
    /* Most numbers were typed with fewer digits, and should look as they did. */
    for (int dropped = 2, unit = 100; dropped > 0; dropped--, unit /= 10) {
        const uint64_t shorter = (digits + unit / 2) / unit;
        double back;
        if (round_quickly(shorter, *q + dropped, false, &back) && back == value) {
            *q += dropped;
            return shorter;
        }
    }
    return digits;
}

char *decimal_print(char *text, double value)
{
    if (signbit(value))
        *text++ = '-';
    value = fabs(value);
    if (value < 1e15 && value == (double)(int64_t)value)
        return decimal_print_whole(text, (int64_t)value);
    int q;
    uint64_t digits = to_digits(value, &q);
    for (; digits % 10 == 0; digits /= 10)
        q++;
    char figures[20] = "";
    const int count = (int)(decimal_print_whole(figures, digits) - figures), exponent = q + count - 1;
    const bool scientific = exponent < -4 || q >= 0;
    if (!scientific && exponent < 0)
        return mempcpy(mempcpy(text, "0.000", 1 - exponent), figures, count);
    const int before_point = scientific ? 1 : exponent + 1;
    text = mempcpy(text, figures, before_point);
    if (count > before_point)
        text = mempcpy(mempcpy(text, ".", 1), figures + before_point, count - before_point);
    if (!scientific)
        return text;
    return decimal_print_whole(mempcpy(text, exponent < 0 ? "e-" : "e+", 2),
                               exponent < 0 ? -exponent : exponent);
}
