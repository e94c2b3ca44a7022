/* Reads a flow case's INI file. inih parts keys from values; sections are followed here, since inih cuts long
 * names short and does not report empty ones. */
#include "case_keys.h"

#include "apps/shared.h"

#include <ini.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CASE_BYTES = 1 << 20, MAX_LINE_BYTES = 4096 };

struct reader {
    struct flow_case *flow_case;
    char *next; /* in the file's text */
    int line;
    const char *section; /* as in case_keys */
    yoke_status status;
};

/* Of a text that may be in quotes, with a comment after them. */
static char *unquote(char *text)
{
    char *end = *text == '"' || *text == '\'' ? strrchr(text + 1, *text) : NULL;
    if (end && strchr(";#", end[1 + strspn(end + 1, " \t")])) {
        *end = '\0';
        return text + 1;
    }
    for (end = text; *end && !(strchr(";#", *end) && (end == text || strchr(" \t", end[-1])));)
        end++;
    while (end > text && strchr(" \t", end[-1]))
        end--;
    *end = '\0';
    return text;
}

static yoke_status start_boundary(struct reader *reader, const char *name)
{
    struct flow_case *flow_case = reader->flow_case;
    if (!*name)
        return BAD_CASE(flow_case, reader->line, "name one of the mesh's groups, as in [boundary lid]");
    for (int i = 0; i < flow_case->boundary_count; i++)
        if (strcmp(flow_case->boundaries[i].name, name) == 0)
            return BAD_CASE(flow_case, reader->line, "[boundary %s] is on line %d already", name,
                            flow_case->boundaries[i].line);
    struct boundary *boundaries =
        reallocarray(flow_case->boundaries, flow_case->boundary_count + 1, sizeof *boundaries);
    if (!boundaries)
        return NO_MEMORY_FOR_CASE;
    flow_case->boundaries = boundaries;
    struct boundary *boundary = &boundaries[flow_case->boundary_count++];
    *boundary = (struct boundary){strdup(name), reader->line, .notes = calloc(1, sizeof *boundary->notes)};
    return boundary->name && boundary->notes ? YOKE_OK : NO_MEMORY_FOR_CASE;
}

static yoke_status refuse_section(const struct reader *reader, const char *name)
{
    struct name_list list = {0};
    for (const struct key *key = case_keys; key->name; key++)
        if (key == find_key(key->section, NULL))
            list_name(&list, is_boundary_key(key) ? "boundary NAME" : key->section);
    return BAD_CASE(reader->flow_case, reader->line, "unknown section [%.200s]; the sections are %s", name,
                    list.text);
}

/* `text` follows the opening bracket. A group's name may have brackets of its own. */
static yoke_status start_section(struct reader *reader, char *text)
{
    char *end = strchr(text, ']');
    while (end && !strchr(";#", end[1 + strspn(end + 1, " \t")]))
        end = strchr(end + 1, ']');
    if (!end)
        return BAD_CASE(reader->flow_case, reader->line, "a section's line must end with ']'");
    while (end > text && strchr(" \t", end[-1]))
        end--;
    *end = '\0';
    text += strspn(text, " \t");
    const size_t length = strcspn(text, " \t:.");
    char word[32];
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    const struct key *first = find_key(word, NULL);
    if (!first || (!is_boundary_key(first) && text[length]))
        return refuse_section(reader, text);
    reader->section = first->section;
    reader->flow_case->temperature.solved |= strcmp(first->section, "temperature") == 0;
    if (!is_boundary_key(first))
        return YOKE_OK;
    char *name = text + length + (text[length] != '\0');
    name += strspn(name, " \t");
    return start_boundary(reader, *name == '"' || *name == '\'' ? unquote(name) : name);
}

/* Gives inih the next line without its indent, which inih would take for a value that goes on. */
static char *next_line(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    if (!*reader->next || reader->status != YOKE_OK)
        return NULL;
    char *line = reader->next + strspn(reader->next, " \t"), *end = line + strcspn(line, "\r\n");
    reader->next = end + (*end != '\0') + (*end == '\r' && end[1] == '\n');
    reader->line++;
    *end = *buffer = '\0';
    if (*line == '[')
        reader->status = start_section(reader, line + 1);
    else if (strchr(";#", *line))
        return buffer;
    else if (end - line > size - 3)
        reader->status =
            BAD_CASE(reader->flow_case, reader->line, "the line is longer than %d bytes", size - 3);
    else
        snprintf(buffer, size, "%s", line);
    return buffer;
}

static yoke_status refuse_key(const struct reader *reader, const char *name)
{
    struct name_list keys = {0}, homes = {0};
    for (const struct key *key = case_keys; key->name; key++)
        if (strcmp(key->section, reader->section) == 0)
            list_name(&keys, key->name);
        else if (key == find_key(key->section, name))
            list_name(&homes, key->section);
    return BAD_CASE(reader->flow_case, reader->line, "unknown key '%.200s' in [%s]; its keys are %s%s%s",
                    name, reader->section, keys.text, *homes.text ? ". Sections that have this key: " : "",
                    homes.text);
}

static yoke_status read_key(const struct reader *reader, const char *name, const char *typed)
{
    struct flow_case *flow_case = reader->flow_case;
    if (!reader->section)
        return BAD_CASE(flow_case, reader->line, "'%.200s' comes before any section, such as [mesh]", name);
    const struct key *key = find_key(reader->section, name);
    if (!key)
        return refuse_key(reader, name);
    struct boundary *boundary =
        is_boundary_key(key) ? &flow_case->boundaries[flow_case->boundary_count - 1] : NULL;
    int *line = &(boundary ? boundary->notes : flow_case->notes)->lines[key - case_keys];
    if (*line)
        return BAD_CASE(flow_case, reader->line, "%s is on line %d already", key->name, *line);
    *line = reader->line;
    char copy[MAX_LINE_BYTES];
    snprintf(copy, sizeof copy, "%s", typed);
    const char *value = unquote(copy);
    if (!*value)
        return BAD_CASE(flow_case, *line, "%s has no value", key->name);
    const yoke_status status =
        store_value(flow_case, key, value, *line, boundary ? (void *)boundary : flow_case);
    if (status != YOKE_OK)
        yoke_error_set("%s:%d: %s = %.200s: %s", flow_case->path, *line, key->name, value,
                       yoke_error_message());
    return status;
}

static int take_key(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct reader *reader = context;
    reader->status = read_key(reader, name, value);
    return true;
}

static yoke_status parse(struct flow_case *flow_case, char *text)
{
#if HAVE_DECL_INI_MAX_LINE /* Debian's inih; elsewhere the limit is fixed when it is built */
    ini_max_line = MAX_LINE_BYTES;
    ini_allow_inline_comments = false;
#endif
    struct reader reader = {flow_case, .next = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0)};
    const int bad_line = ini_parse_stream(next_line, &reader, take_key, &reader);
    if (bad_line)
        return BAD_CASE(flow_case, bad_line, "expected 'key = value', a [section] or a comment after ';'");
    return reader.status;
}

static yoke_status load(const char *path, char text[MAX_CASE_BYTES + 1])
{
    FILE *file = fopen(path, "rb");
    const size_t bytes = file ? fread(text, 1, MAX_CASE_BYTES + 1, file) : 0;
    const yoke_status status = !file || ferror(file) ? cannot_read(path) : YOKE_OK;
    if (file)
        fclose(file);
    YOKE_TRY(status);
    if (memmem(text, bytes, "$MeshFormat", strlen("$MeshFormat")))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is a mesh, not a case; name it in a case, under [mesh]",
                         path);
    if (bytes > MAX_CASE_BYTES)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is larger than a case's limit of 1 MiB", path);
    if (memchr(text, 0, bytes))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is UTF-16, or not text; save the case as UTF-8", path);
    return YOKE_OK;
}

yoke_status flow_case_read(const char *path, struct flow_case *flow_case)
{
    *flow_case = (struct flow_case){.path = strdup(path),
                                    .turbulence = {.constant = 0.325, .prandtl = 0.85},
                                    .output = {.reference_velocity = 1,
                                               .reference_length = 1,
                                               .reference_temperature = 1,
                                               .slice_axis = 2,
                                               .slice_position = NAN},
                                    .notes = calloc(1, sizeof *flow_case->notes)};
    char *text = calloc(MAX_CASE_BYTES + 1, 1);
    yoke_status status = text && flow_case->path && flow_case->notes ? load(path, text) : NO_MEMORY_FOR_CASE;
    if (status == YOKE_OK)
        status = parse(flow_case, text);
    free(text);
    return status == YOKE_OK ? complete_case(flow_case) : status;
}

void flow_case_free(struct flow_case *flow_case)
{
    for (int i = 0; i < flow_case->boundary_count; i++)
        free_boundary(&flow_case->boundaries[i]);
    free_values(flow_case, false);
    free(flow_case->boundaries);
    free(flow_case->probe_positions);
    free(flow_case->probe_cells);
    free(flow_case->notes);
    free(flow_case->path);
    *flow_case = (struct flow_case){0};
}
