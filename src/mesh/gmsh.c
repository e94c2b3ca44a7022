/* Reads a Gmsh file section by section. */
#include "src/mesh/gmsh.h"

#include "src/io/text.h"

enum { HEAD_BYTES = 65536, MAX_NAME_BYTES = 255 };

static yoke_status read_format(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    scan_to_word(scanner);
    const double version = scan_real(scanner, "the format's version");
    const int32_t binary = scan_int(scanner, "0 for text or 1 for binary"),
                  bytes = scan_int(scanner, "the data size");
    gmsh->version = version == 4.1 ? 4 : 2;
    if (version != 4.1 && !(version >= 2 && version <= 2.2))
        scanner_fail(scanner, "format %g is not read; convert it with `gmsh FILE -save -format msh41`",
                     version);
    if (binary != 0 && (binary != 1 || (bytes != 8 && (bytes != 4 || gmsh->version == 2))))
        scanner_fail(scanner, "Gmsh has no file type %d with data size %d", binary, bytes);
    scanner->size_bytes = gmsh->version == 4 ? bytes : 4;
    if (!binary || !scanning(scanner))
        return YOKE_OK;
    scanner->binary_file = true;
    scan_to_data(scanner);
    const int32_t one = scan_int(scanner, "the mark of the byte order");
    scanner->swapped = one == 1 << 24;
    if (one != 1 && !scanner->swapped)
        scanner_fail(scanner, "the mark of the byte order is %d, not 1", one);
    return YOKE_OK;
}

static bool is_printable(const char *text)
{
    for (const char *next = text; *next; next++)
        if ((unsigned char)*next < ' ' || *next == 127)
            return false;
    return is_utf8(text);
}

static yoke_status read_names(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    struct draft *draft = gmsh->draft;
    scan_to_word(scanner);
    for (int64_t left = scan_count(scanner, "names"); left > 0 && scanning(scanner); left--) {
        scan_end_of_record(scanner);
        const int32_t dimensions = scan_int(scanner, "a dimension"),
                      physical = scan_int(scanner, "a group's number");
        const char *name = skip_blanks(scanner->next), *end = name + strcspn(name, "\r\n");
        scanner->next = end;
        while (end > name && is_blank(end[-1]))
            end--;
        const bool quoted = end - name >= 2 && *name == '"' && end[-1] == '"';
        YOKE_TRY(draft_add_name(draft, dimensions, abs(physical), name + quoted, end - name - 2 * quoted));
        const char *text = draft->names[draft->name_count - 1].text;
        if (strlen(text) > MAX_NAME_BYTES || !is_printable(text))
            scanner_fail(scanner, "a group's name must be printable UTF-8 of at most %d bytes",
                         MAX_NAME_BYTES);
    }
    return YOKE_OK;
}

static yoke_status read_section(struct gmsh *gmsh)
{
    static const struct {
        const char *name;
        yoke_status (*read)(struct gmsh *gmsh);
    } sections[] = {{"$MeshFormat", read_format}, {"$PhysicalNames", read_names},
                    {"$Entities", read_entities}, {"$PartitionedEntities", read_partitioned_entities},
                    {"$Nodes", read_nodes},       {"$Elements", read_elements},
                    {"$Periodic", read_periodic}};
    struct scanner *scanner = &gmsh->scanner;
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++)
        if (strcmp(scanner->section.text, sections[i].name) == 0) {
            if (gmsh->version || sections[i].read == read_format)
                return sections[i].read(gmsh);
            scanner_fail(scanner, "$MeshFormat must come before %s", sections[i].name);
        }
    skip_section(scanner);
    return YOKE_OK;
}

static yoke_status read_sections(struct gmsh *gmsh)
{
    struct scanner *scanner = &gmsh->scanner;
    while (scan_section(scanner)) {
        YOKE_TRY(read_section(gmsh));
        scan_end_of_section(scanner);
    }
    YOKE_TRY(scanner->status);
    if (gmsh->draft->mesh->cells)
        return YOKE_OK;
    if (strcmp(scanner->section.text, "$Elements") != 0)
        return BAD_MESH(gmsh->draft, "ends after %s with no cells: it may be truncated",
                        scanner->section.text);
    return BAD_MESH(gmsh->draft,
                    "has no cells. Mesh it with `gmsh -2` or `-3`, and put the surface or volume in a "
                    "physical group, since Gmsh saves nothing else");
}

/* Looks at the start first, to refuse a large file of another kind at once. */
static yoke_status load(const struct input *input, char **text, struct scanner *scanner)
{
    const int64_t head = input->bytes < HEAD_BYTES ? input->bytes : HEAD_BYTES;
    if (!RESIZE(*text, head))
        return out_of_memory(input->path);
    YOKE_TRY(input_read(input, 0, head, *text));
    if (!memmem(*text, head, "$MeshFormat", strlen("$MeshFormat")))
        return input_refuse(input, "a Gmsh mesh in format 2.2 or 4.1");
    if (!RESIZE(*text, input->bytes + 2 + DECIMAL_LOOKAHEAD))
        return out_of_memory(input->path);
    memset(*text + input->bytes, 0, 2 + DECIMAL_LOOKAHEAD);
    (*text)[input->bytes] = '\n';
    const bool has_mark = strncmp(*text, "\xef\xbb\xbf", 3) == 0;
    *scanner = (struct scanner){input->path, *text, *text + (has_mark ? 3 : 0), .end = *text + input->bytes};
    return input_read(input, head, input->bytes - head, *text + head);
}

static yoke_status read_file(const char *path, struct draft *draft)
{
    struct input input;
    struct gmsh gmsh = {.draft = draft};
    char *text = NULL;
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = load(&input, &text, &gmsh.scanner);
    if (status == YOKE_OK)
        status = read_sections(&gmsh);
    free(gmsh.point_of_tag);
    free(gmsh.nodes);
    free(gmsh.memberships);
    free(text);
    input_close(&input);
    return status;
}

yoke_status yoke_mesh_read(const char *path, yoke_mesh **mesh)
{
    struct draft draft;
    const yoke_status status = draft_open(path, &draft);
    return draft_finish(&draft, status == YOKE_OK ? read_file(path, &draft) : status, mesh);
}
