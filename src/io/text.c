/* Small things that readers of text files share. */
#include "src/io/text.h"

#include <jansson.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool make_room(void *array, int64_t count, int64_t element_bytes)
{
    /* The capacity doubles, so the array is full exactly when `count` is 0 or a power of two. */
    if (count & (count - 1))
        return true;
    void *elements;
    memcpy(&elements, array, sizeof elements);
    elements = reallocarray(elements, count ? 2 * count : 1, element_bytes);
    if (elements)
        memcpy(array, &elements, sizeof elements);
    return elements;
}

bool is_utf8(const char *text)
{
    json_auto_t *checked = json_string(text);
    return checked;
}

double plain_number(const char *text)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NAN;
    char *end;
    const double value = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && !*end && isfinite(value) ? value : NAN;
}
