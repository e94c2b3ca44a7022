/* Writes the fusion programme as a CPLEX LP file. GLPK's own writer takes no stream and writes no comments.
 */
#include "schedulers/fusion_programme.h"

#include <inttypes.h>
#include <locale.h>

static const char *const variable_names[FUSION_VARIABLES] = {
    [FUSION_SEND] = "send",   [FUSION_HELD] = "held", [FUSION_SENT] = "sent",
    [FUSION_START] = "start", [FUSION_END] = "done",
};

/* Names appear in comments only. A line break would end the comment, and readers limit a line's length. */
static void write_name(FILE *stream, int64_t layer, const char *name)
{
    enum { MAX_BYTES = 200 };
    fprintf(stream, "\\ layer %" PRId64 ": ", layer);
    const unsigned char *text = (const unsigned char *)name;
    for (int i = 0; text[i]; i++) {
        const bool inside_character = (text[i] & 0xc0) == 0x80;
        if (i >= MAX_BYTES + 3 * inside_character)
            break;
        fputc(text[i] < ' ' || text[i] == 0x7f ? ' ' : text[i], stream);
    }
    fputc('\n', stream);
}

static void write_row(void *context, const struct fusion_row *row)
{
    enum { TERMS_PER_LINE = 4 };
    FILE *stream = context;
    fprintf(stream, " %s_%" PRId64 ":", row->name, row->layer);
    for (int64_t i = 0; i < row->count; i++)
        fprintf(stream, "%s %+.17g %s_%" PRId64, i > 0 && i % TERMS_PER_LINE == 0 ? "\n " : "",
                row->terms[i].factor, variable_names[row->terms[i].variable], row->terms[i].layer);
    fprintf(stream, " >= %.17g\n", row->bound);
}

static void write_programme(const struct fusion_programme *programme, FILE *stream)
{
    const yoke_fusion_problem *problem = programme->problem;
    fputs(
        "\\ Gradient fusion. For layer i: send_i is 1 if a message leaves with it; held_i and sent_i\n"
        "\\ are the transfer times held back and sent; start_i and done_i are the message's start and end.\n"
        "\\ Times are scaled to order 1. The variable finish_seconds is the objective in seconds.\n",
        stream);
    for (int64_t i = 0; i < problem->count; i++)
        if (problem->layers[i].name)
            write_name(stream, i + 1, problem->layers[i].name);
    fprintf(stream, "Minimize\n finish: done_%" PRId64 "\nSubject To\n", problem->count);
    fusion_programme_rows(programme, write_row, stream);
    fprintf(stream, " unscale: finish_seconds %+.17g done_%" PRId64 " = %.17g\nBinary\n",
            -programme->unit_seconds, problem->count, programme->origin_seconds);
    for (int64_t layer = 1; layer <= problem->count; layer++)
        fprintf(stream, " send_%" PRId64 "\n", layer);
    fputs("End\n", stream);
}

yoke_status yoke_fusion_write_lp(const yoke_fusion_problem *problem, FILE *stream)
{
    YOKE_TRY(fusion_check(problem));
    /* The host's locale may have a decimal comma. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return FUSION_OUT_OF_MEMORY();
    struct fusion_programme programme;
    const yoke_status status = fusion_programme_create(problem, &programme);
    if (status == YOKE_OK) {
        const locale_t hosts = uselocale(plain);
        write_programme(&programme, stream);
        uselocale(hosts);
    }
    fusion_programme_free(&programme);
    freelocale(plain);
    return status;
}
