/* Reading binary input files: opening, exact reads, and naming a file of the wrong kind. */
#include "src/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

yoke_status input_open(const char *path, struct input *input)
{
    *input = (struct input){.path = strdup(path), .descriptor = -1};
    if (!input->path)
        return out_of_memory(path);
    /* Without O_NONBLOCK, opening a pipe that nobody writes to would hang. */
    input->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (input->descriptor < 0 || fstat(input->descriptor, &facts) != 0)
        return input_failure(path);
    if (S_ISDIR(facts.st_mode))
        return BAD_INPUT(input, "is a folder, not a file");
    if (!S_ISREG(facts.st_mode))
        return BAD_INPUT(input, "is a pipe or a device; save its contents to a file first");
    input->bytes = facts.st_size;
    return input->bytes > 0 ? YOKE_OK : BAD_INPUT(input, "is empty");
}

void input_close(struct input *input)
{
    if (input->descriptor >= 0)
        close(input->descriptor);
    free(input->path);
}

yoke_status input_read(const struct input *input, int64_t offset, int64_t bytes, void *buffer)
{
    for (int64_t done = 0; done < bytes;) {
        const ssize_t got = pread(input->descriptor, (char *)buffer + done, bytes - done, offset + done);
        if (got > 0)
            done += got;
        else if (got == 0)
            return BAD_INPUT(input, "is truncated: it ends before byte %" PRId64, offset + bytes);
        else if (errno != EINTR)
            return input_failure(input->path);
    }
    return YOKE_OK;
}

enum { HEAD_BYTES = 128 };

static bool starts_with(const char *head, const char *signature)
{
    return strncmp(head, signature, strlen(signature)) == 0;
}

/* The files that users mix up, known by their first bytes. NULL for any other. */
static const char *describe_mistake(const char *head)
{
    const bool zip = starts_with(head, "PK\3\4");
    if (zip && memmem(head, HEAD_BYTES, "indices.npy", 11))
        return "a SciPy .npz matrix; save it with scipy.io.mmwrite";
    if (zip && memmem(head, HEAD_BYTES, ".npy", 4))
        return "a NumPy .npz archive; save the one array with numpy.save";
    if (zip || starts_with(head, "\x80\x02\x8a\x0a"))
        return "a PyTorch checkpoint or another zip archive; convert a checkpoint with: "
               "yoke-export CHECKPOINT -o MODEL.safetensors --heads H";
    if (starts_with(head, "\x89HDF"))
        return "an HDF5 file; read the data set with h5py and save it with numpy.save";
    if (starts_with(head, "\x1f\x8b"))
        return "a compressed file; unpack it with gunzip";
    if (starts_with(head, "\xff\xfe") || starts_with(head, "\xfe\xff"))
        return "UTF-16 text; save it as UTF-8";
    if (starts_with(head, "MATLAB "))
        return "a MATLAB file; read it with scipy.io.loadmat, and save it with scipy.io.mmwrite or "
               "numpy.save";
    if (starts_with(head, "version ") && memmem(head, HEAD_BYTES, "git-lfs", 7))
        return "a Git LFS pointer; fetch the real file with: git lfs pull";
    if (starts_with(head, "\x93NUMPY"))
        return "a NumPy .npy array; check the order of the arguments";
    if (head[7] == 0 && starts_with(head + 8, "{\""))
        return "a safetensors model; check the order of the arguments";
    /* Protobuf: field 1, a small IR version, then the tag of the producer's name or of the graph. */
    if (head[0] == 0x08 && head[1] > 0 && head[1] < 32 && (head[2] == 0x12 || head[2] == 0x3a))
        return "an ONNX model, which 'yoke infer' runs if its name ends in .onnx";
    return NULL;
}

static yoke_status read_head(const struct input *input, char head[HEAD_BYTES])
{
    memset(head, ' ', HEAD_BYTES);
    return input_read(input, 0, input->bytes < HEAD_BYTES ? input->bytes : HEAD_BYTES, head);
}

yoke_status input_refuse(const struct input *input, const char *wanted)
{
    char head[HEAD_BYTES];
    YOKE_TRY(read_head(input, head));
    const char *mistake = describe_mistake(head);
    return BAD_INPUT(input, "is not %s%s%s", wanted, mistake ? " but " : "", mistake ? mistake : "");
}

yoke_status input_check_text(const struct input *input, const char *wanted)
{
    char head[HEAD_BYTES];
    YOKE_TRY(read_head(input, head));
    return describe_mistake(head) || memchr(head, 0, HEAD_BYTES) ? input_refuse(input, wanted) : YOKE_OK;
}
