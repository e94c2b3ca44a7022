/* Runs each fuzz target on its seeds and on mutations of them, which are the same in every run. */
#include "tests/fuzz/target.h"

#include "apps/heat/random.h"
#include "tests/support/support.h"

#include <string.h>

enum { MUTATIONS = 1500, MOST_EDITS = 3, LONGEST_SPAN = 24 };

struct input {
    char bytes[MAX_INPUT_BYTES];
    size_t size;
};

static void splice(struct input *input, size_t at, size_t removed, const void *added, size_t count)
{
    removed = removed < input->size - at ? removed : input->size - at;
    if (input->size - removed + count > sizeof input->bytes)
        return;
    memmove(input->bytes + at + count, input->bytes + at + removed, input->size - at - removed);
    memcpy(input->bytes + at, added, count);
    input->size += count - removed;
}

static void edit(struct input *input, struct random *random)
{
    static const char *const words[] = {"0",     "-1",     "2147483648", "9223372036854775807",
                                        "1e308", "1e-320", "\n",         "\"",
                                        "nan",   ",",      " ",          "\xff"};
    static const uint64_t numbers[] = {0, INT32_MAX, INT64_MAX, UINT64_MAX, 0x7ff0000000000000};
    /* Headers are short, so half of the edits fall near the start. */
    const size_t reach = input->size > 400 && random_below(random, 2) ? 400 : input->size;
    const size_t at = random_below(random, reach), span = 1 + random_below(random, LONGEST_SPAN);
    const size_t from = random_below(random, input->size);
    const char *word = words[random_below(random, sizeof words / sizeof *words)];
    char copy[LONGEST_SPAN] = "";
    memcpy(copy, input->bytes + from, span < input->size - from ? span : input->size - from);
    size_t digits = 0;
    while (at + digits < input->size && (unsigned)(input->bytes[at + digits] - '0') < 10)
        digits++;
    switch (random_below(random, 6)) {
    case 0:
        input->bytes[at] ^= 1 << span % 8;
        break;
    case 1:
        splice(input, at, digits, word, strlen(word));
        break;
    case 2:
        splice(input, at / 8 * 8, 8, &numbers[span % 5], 8);
        break;
    case 3:
        splice(input, at, 0, copy, span);
        break;
    case 4:
        splice(input, at, span, "", 0);
        break;
    default:
        input->size = span == 1 ? from : input->size;
        splice(input, input->size ? at % input->size : 0, 1, copy, 1);
    }
}

static void mutations_are_read_or_refused(void **state)
{
    const struct target *target = *state;
    glob_t seeds = target_seeds(target);
    struct random random = {1};
    int valid = 0;
    for (size_t i = 0; i < MUTATIONS; i++) {
        static struct input input;
        char *seed = read_file(seeds.gl_pathv[i % seeds.gl_pathc], &input.size);
        input.size = input.size < MAX_INPUT_BYTES ? input.size : MAX_INPUT_BYTES;
        memcpy(input.bytes, seed, input.size);
        free(seed);
        for (int64_t edits = i < seeds.gl_pathc ? 0 : 1 + random_below(&random, MOST_EDITS);
             edits > 0 && input.size > 0; edits--)
            edit(&input, &random);
        valid += target_run(target, input.bytes, input.size);
    }
    globfree(&seeds);
    print_message("%d of %d inputs were valid\n", valid, MUTATIONS);
    /* Else the properties, or the refusals, were never reached. */
    assert_in_range(valid, MUTATIONS / 100, MUTATIONS - MUTATIONS / 100);
}

int main(void)
{
    struct CMUnitTest tests[32];
    size_t count = 0;
    for (const struct target *target = targets; target->name; target++)
        tests[count++] =
            (struct CMUnitTest){target->name, mutations_are_read_or_refused, .initial_state = (void *)target};
    const int failed = _cmocka_run_group_tests("parsers", tests, count, NULL, NULL);
    stop_shared_runtime();
    return failed;
}
