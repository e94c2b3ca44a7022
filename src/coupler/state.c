/* A rank's history and schedule as bytes: a header, the frames that a history can hold between steps, and a
 * checksum of both. docs/coupling.md gives the format. */
#include "coupler.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MAGIC "yokecube"
#define FORMAT_VERSION 1
#define WORD ((int64_t)sizeof(uint64_t))

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are written as they lie in memory");

struct header {
    char magic[8];
    int64_t version;
    int64_t block_index, blocks, size[3];
    int64_t settings[HISTORY_SETTINGS];
    struct schedule schedule;
};

uint64_t checksum_of(const void *data, int64_t bytes)
{
    uint64_t sum = 0;
    for (const char *next = data, *end = next + bytes; next < end; next += WORD) {
        uint64_t word;
        memcpy(&word, next, WORD);
        sum = ((sum << 29 | sum >> 35) + word + 1) * 0xd6e8feb86659fd93;
    }
    return sum ^ sum >> 32;
}

static int64_t frame_bytes(const yoke_coupler *coupler)
{
    return coupler->frame_values * yoke_type_bytes(coupler->history.array.type);
}

/* The last frame is never kept: the step that brings it also uses the history up. */
static int64_t kept_bytes(const yoke_coupler *coupler)
{
    return (coupler->history.frames - 1) * frame_bytes(coupler);
}

static char *sample_in_history(const yoke_coupler *coupler, int64_t sample)
{
    return (char *)coupler->history.array.data + sample * coupler->history.frames * frame_bytes(coupler);
}

int64_t yoke_coupler_state_bytes(const yoke_coupler *coupler)
{
    return (int64_t)sizeof(struct header) +
           (coupler->samples * kept_bytes(coupler) + WORD - 1) / WORD * WORD + WORD;
}

static struct header header_of(const yoke_coupler *coupler)
{
    struct header header = {.version = FORMAT_VERSION,
                            .block_index = coupler->block_index,
                            .blocks = coupler->blocks,
                            .schedule = coupler->schedule};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    for (int axis = 0; axis < 3; axis++)
        header.size[axis] = coupler->block.axes[axis].cells;
    const struct settings settings = settings_of(coupler);
    for (int i = 0; i < HISTORY_SETTINGS; i++)
        header.settings[i] = settings.entries[i].value;
    return header;
}

yoke_status yoke_coupler_save_state(const yoke_coupler *coupler, void *buffer, int64_t bytes)
{
    const int64_t needed = yoke_coupler_state_bytes(coupler);
    if (!buffer || bytes < needed)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the coupler's state takes %" PRId64 " bytes, but there is room for %" PRId64,
                         needed, buffer ? bytes : 0);
    const struct header header = header_of(coupler);
    memset(buffer, 0, needed);
    memcpy(buffer, &header, sizeof header);
    for (int64_t sample = 0; sample < coupler->samples; sample++)
        memcpy((char *)buffer + sizeof header + sample * kept_bytes(coupler),
               sample_in_history(coupler, sample), coupler->schedule.frames * frame_bytes(coupler));
    const uint64_t checksum = checksum_of(buffer, needed - WORD);
    memcpy((char *)buffer + needed - WORD, &checksum, WORD);
    return YOKE_OK;
}

static yoke_status check_layout(const yoke_coupler *coupler, const struct header *saved)
{
    const struct header own = header_of(coupler);
    if (saved->blocks != own.blocks)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "it was saved with cells on %" PRId64 " ranks, but now they are on %" PRId64,
                         saved->blocks, own.blocks);
    if (memcmp(saved->size, own.size, sizeof own.size) != 0)
        return YOKE_FAIL(
            YOKE_ERROR_INPUT, "it was saved for a block of %s cells, but this one has %s",
            yoke_shape_format(&(yoke_shape){3, {saved->size[0], saved->size[1], saved->size[2]}}).text,
            yoke_shape_format(&(yoke_shape){3, {own.size[0], own.size[1], own.size[2]}}).text);
    for (int i = 0; i < HISTORY_SETTINGS; i++)
        if (saved->settings[i] != own.settings[i])
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s was %" PRId64 " when it was saved, but is %" PRId64 " now",
                             settings_of(coupler).entries[i].name, saved->settings[i], own.settings[i]);
    if (saved->block_index != own.block_index)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "it was saved for block %" PRId64 ", but this rank has block %" PRId64,
                         saved->block_index, own.block_index);
    return YOKE_OK;
}

static bool is_possible(const struct schedule *schedule, int64_t frames)
{
    return schedule->calls >= 0 && schedule->calls < (int64_t)1 << 53 && schedule->regular_steps >= 0 &&
           schedule->regular_steps <= INT32_MAX && schedule->frames >= 0 && schedule->frames < frames &&
           isfinite(schedule->time_step) && schedule->time_step >= 0;
}

static yoke_status read_schedule(const yoke_coupler *coupler, const char *buffer, int64_t bytes,
                                 struct schedule *schedule)
{
    struct header header;
    if (!buffer || (bytes >= (int64_t)sizeof header.magic && memcmp(buffer, MAGIC, sizeof header.magic) != 0))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it is not what a coupler saved");
    if (bytes < (int64_t)sizeof header)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it is cut short");
    memcpy(&header, buffer, sizeof header);
    if (header.version != FORMAT_VERSION)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it has version %" PRId64 ", but this Yoke reads version %d",
                         header.version, FORMAT_VERSION);
    YOKE_TRY(check_layout(coupler, &header));
    const int64_t needed = yoke_coupler_state_bytes(coupler);
    if (bytes < needed)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it is cut short");
    const uint64_t checksum = checksum_of(buffer, needed - WORD);
    if (memcmp(buffer + needed - WORD, &checksum, WORD) != 0 ||
        !is_possible(&header.schedule, coupler->history.frames))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "it is damaged");
    *schedule = header.schedule;
    return YOKE_OK;
}

/* Fails unless the ranks with cells saved at the same step, and gives their schedule to those without. */
static yoke_status share_schedule(yoke_coupler *coupler, const char *source, struct schedule *schedule)
{
    const double own[] = {(double)schedule->calls, (double)schedule->regular_steps, (double)schedule->frames,
                          schedule->time_step};
    double least[4][2];
    for (int i = 0; i < 4; i++) {
        least[i][0] = coupler->samples > 0 ? own[i] : INFINITY;
        least[i][1] = coupler->samples > 0 ? -own[i] : INFINITY;
    }
    YOKE_TRY(comm_reduce(runtime_comm(coupler->runtime), (double *)least, 8, YOKE_MIN));
    for (int i = 0; i < 3; i++)
        if (least[i][0] != -least[i][1])
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the ranks saved it at different steps", source);
    if (coupler->samples == 0)
        *schedule =
            (struct schedule){(int64_t)least[0][0], (int64_t)least[1][0], (int64_t)least[2][0], least[3][0]};
    return YOKE_OK;
}

yoke_status state_restore(yoke_coupler *coupler, const char *source, const void *buffer, int64_t bytes)
{
    struct schedule schedule = {0};
    if (coupler->samples > 0 && read_schedule(coupler, buffer, bytes, &schedule) != YOKE_OK)
        return name_rank(coupler, YOKE_FAIL(YOKE_ERROR_INPUT, "%s: %s", source, yoke_error_message()));
    YOKE_TRY(share_schedule(coupler, source, &schedule));
    coupler->schedule = schedule;
    for (int64_t sample = 0; sample < coupler->samples; sample++)
        memcpy(sample_in_history(coupler, sample),
               (const char *)buffer + sizeof(struct header) + sample * kept_bytes(coupler),
               schedule.frames * frame_bytes(coupler));
    return YOKE_OK;
}

yoke_status yoke_coupler_restore_state(yoke_coupler *coupler, const void *buffer, int64_t bytes)
{
    YOKE_TRY(runtime_check_thread(coupler->runtime));
    return comm_finish(runtime_comm(coupler->runtime),
                       state_restore(coupler, "the coupler's state", buffer, bytes));
}
